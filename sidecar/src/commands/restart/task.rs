//! The state of each workload in a `restart`, and the task under which the command evicts by itself.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::Mutex;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{RESTART_LABEL, Text},
    plan::{Directive, Progress},
    rules,
    text::count,
};
use tokio::{sync::Notify, time::Instant};

use super::sidecars::Sidecars;
use crate::{cluster::Error, controller::Task, evaluation::Evaluated, writer::Outcome};

/// The Lease's holder may not enforce in this namespace, or be held up by a disruption budget and unable to tell us.
/// Both evicting is safe, since both choose the same pods.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq)]
pub enum Stage {
    Running,
    Done,
    Skipped(String),
    Failed(String),
}

#[derive(Clone)]
pub struct Job {
    pub key: FamilyKey,
    pub uid: Text,
    pub progress: Progress,
    pub resumed: bool,
    pub stage: Stage,
    /// The pod that is to be evicted next, and since when.
    next: Option<(Text, Instant)>,
    /// Why it has not been.
    hindrance: Option<String>,
}

impl Job {
    pub fn new(key: FamilyKey, uid: Text, progress: Progress, resumed: bool, stage: Stage) -> Self {
        Self { key, uid, progress, resumed, stage, next: None, hindrance: None }
    }

    pub fn state(&self) -> String {
        let Progress { outdated, available, desired, waiting, .. } = &self.progress;
        let next = match (waiting.as_ref().or(self.hindrance.as_ref()), &self.next) {
            (Some(why), _) => format!("; waiting: {why}"),
            (None, Some((name, _))) if *name == self.key.name => "; starting a rollout".into(),
            (None, Some((pod, _))) => format!("; evicting {pod}"),
            (None, None) => String::new(),
        };
        match &self.stage {
            Stage::Running => {
                format!("{} to go, {available} of {desired} available{next}", count(*outdated, "old pod"))
            }
            Stage::Done => format!("restarted, {available} of {desired} available"),
            Stage::Skipped(why) => format!("skipped: {why}"),
            Stage::Failed(why) => format!("not restarted: {why}"),
        }
    }
}

#[derive(Default)]
pub struct RestartTask {
    jobs: Mutex<BTreeMap<FamilyKey, Job>>,
    pub sidecars: Mutex<Sidecars>,
    pub changed: Notify,
}

impl RestartTask {
    pub fn new(jobs: Vec<Job>) -> Self {
        Self { jobs: Mutex::new(jobs.into_iter().map(|job| (job.key.clone(), job)).collect()), ..Self::default() }
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.jobs.lock().values().cloned().collect()
    }

    pub fn update(&self, key: &FamilyKey, change: impl FnOnce(&mut Job)) {
        self.jobs.lock().get_mut(key).filter(|job| job.stage == Stage::Running).map(change);
        self.changed.notify_one();
    }
}

impl Task for RestartTask {
    fn may_write(&self, key: &FamilyKey) -> Result<(), String> {
        if let Some(why) = self.sidecars.lock().stop(&key.namespace) {
            return Err(why);
        }
        let since = self.jobs.lock().get(key).and_then(|job| Some(job.next.as_ref()?.1));
        let defers =
            self.sidecars.lock().lead_in(&key.namespace) && since.is_none_or(|since| since.elapsed() < PATIENCE);
        if defers { Err("a sidecar holds the Lease".into()) } else { Ok(()) }
    }

    fn covers(&self, key: &FamilyKey) -> bool {
        self.jobs.lock().get(key).is_some_and(|job| job.stage == Stage::Running)
    }

    fn wants(&self, _: &Evaluated, directive: &Directive) -> bool {
        *directive.rule == *rules::RESTART.name
    }

    fn evaluated(&self, key: &FamilyKey, family: &Evaluated) {
        self.update(key, |job| {
            let workload = family.snapshot.workload.as_ref().map(|workload| &workload.meta);
            if workload.is_none_or(|meta| meta.uid != job.uid || meta.is_terminating()) {
                return job.stage = Stage::Failed("it was deleted".into());
            }
            if let Some(why) = family.snapshot.unreadable() {
                return job.stage = Stage::Failed(why);
            }
            let Some(progress) = family.plan.restart.clone() else {
                return job.stage = Stage::Failed(format!("its label {RESTART_LABEL} was removed or overruled"));
            };
            let next = family.writes.iter().map(|write| &write.directive).find(|it| self.wants(family, it));
            let next = next.map(|directive| directive.target.name.clone());
            if next.as_ref() != job.next.as_ref().map(|(pod, _)| pod) {
                (job.next, job.hindrance) = (next.map(|pod| (pod, Instant::now())), None);
            }
            if progress.is_done() {
                job.stage = Stage::Done;
            } else if progress.refused {
                job.stage = Stage::Failed(progress.waiting.clone().unwrap_or_default());
            }
            job.progress = progress;
        });
    }

    fn attempted(&self, key: &FamilyKey, _: &Directive, outcome: &Outcome) {
        self.update(key, |job| match outcome {
            Outcome::Failed(error @ Error::Forbidden { .. }) => job.stage = Stage::Failed(error.to_string()),
            Outcome::Failed(error) => job.hindrance = Some(error.to_string()),
            Outcome::Blocked(budget) => job.hindrance = Some(budget.clone()),
            _ => {}
        });
    }
}
