//! The rounds of a `restart`: those that replace pods, and those that undo its surges when it ends early.

use std::time::Duration;

use anyhow::Result;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::protocol::{Observed, Snapshot, Target};
use revkeeper_sidecar::{cluster::Scope, controller::Controller};

use super::{
    display::rows,
    task::{Job, RestartTask, Stage},
};
use crate::{
    commands::follow::{Rounds, Subjects},
    listing::Listing,
    output::live::Display,
};

/// Above this many, their namespaces are listed whole, which takes fewer requests.
const MOST_READ_SINGLY: usize = 10;

pub struct Replacing<'a> {
    pub controller: &'a Controller,
    pub task: &'a RestartTask,
    pub scopes: &'a [Scope],
    pub display: Display,
}

impl Replacing<'_> {
    pub fn show(&mut self, failure: Option<String>) {
        let stop = self.task.running().iter().find_map(|job| self.task.sidecars.stop(&job.key.namespace));
        self.display.show(rows(&self.task.jobs(), stop.or(failure), false));
    }
}

impl Rounds for Replacing<'_> {
    const PAUSE: Duration = Duration::from_millis(250);

    fn open(&self) -> Option<Subjects> {
        let jobs = self.task.running();
        if jobs.len() > MOST_READ_SINGLY {
            return Some(Subjects::namespaces(jobs.iter().map(|job| &job.key.namespace), self.scopes));
        }
        workloads_of(&jobs)
    }

    async fn take(&mut self, Listing { mut cache, live, .. }: Listing) -> Result<()> {
        if let Some((request, live)) = self.task.for_node.as_ref().zip(live)
            && let Some(why) = request.refresh(&live.client).await?
        {
            for job in self.task.running() {
                self.task.update(&job.key, |job| job.stage = Stage::Failed(why.clone()));
            }
        }
        // The rounds follow each other closely, and what the policy remembers is carried from one to the next.
        cache.observed = Observed::Continuously;
        let keys = keys_of(&self.task.running());
        self.controller.run_once(cache, keys.clone()).await?;
        for key in keys.iter().filter(|key| !self.task.is_running(key)) {
            self.controller.coordination.lock().forget(key);
        }
        self.show(None);
        Ok(())
    }

    fn goes_on_after(&mut self, error: &anyhow::Error) -> bool {
        self.show(Some(format!("{error:#}")));
        true
    }
}

pub struct Undoing<'a> {
    pub controller: &'a Controller,
    /// The jobs that may still have a moved pod.
    pub left: Vec<Job>,
}

impl Rounds for Undoing<'_> {
    const PAUSE: Duration = Duration::from_millis(100);

    fn open(&self) -> Option<Subjects> {
        workloads_of(&self.left)
    }

    async fn take(&mut self, found: Listing) -> Result<()> {
        self.left.retain(|job| has_moved_pod(&found.snapshot(&job.key)));
        self.controller.run_once(found.cache, keys_of(&self.left)).await.map(drop)
    }
}

fn keys_of(jobs: &[Job]) -> Vec<FamilyKey> {
    jobs.iter().map(|job| job.key.clone()).collect()
}

/// A moved pod is read by its name, since it has to be released if someone relabels it.
fn workloads_of(jobs: &[Job]) -> Option<Subjects> {
    let also = jobs.iter().filter_map(|job| job.seen_moved.as_ref()).map(Target::object_name).collect();
    (!jobs.is_empty()).then(|| Subjects::Workloads { keys: keys_of(jobs), also })
}

fn has_moved_pod(snapshot: &Snapshot) -> bool {
    snapshot.pods.iter().any(|pod| pod.is_live() && pod.is_moved())
}
