//! Following objects in rounds, as `restart` and `sweep` do: list them, take in what is there, and pause.
//!
//! A command lists and does not watch. So it needs no permission to watch, and each round sees the present.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use revkeeper_inventory::{FamilyKey, Index};
use revkeeper_policy::{model::ObjectName, text::Text};
use revkeeper_sidecar::{
    cache::Cache,
    cluster::{self, Client, Scope},
    config::DigestKey,
    controller::{Controller, Setup, Task},
    evaluator::Evaluator,
};
use tokio::time::Instant;

use crate::{flags::Limits, listing::Listing};

/// With this pause for each workload, a command stays near 30 requests a second.
const PAUSE_PER_WORKLOAD: Duration = Duration::from_millis(100);
/// Above this many, one pass over everything is cheaper than one for each namespace.
const MOST_NAMESPACES: usize = 20;
/// How long a round has to finish the writes that it has sent, once the command is told to stop.
const STOP_WITHIN: Duration = Duration::from_secs(8);

/// What a command does in each round.
pub trait Rounds {
    /// The shortest pause between two rounds.
    const PAUSE: Duration;

    /// What the next round reads. `None` once nothing is left to follow.
    fn open(&self) -> Option<Subjects>;

    async fn take(&mut self, found: Listing) -> Result<()>;

    /// Is told of a round that has failed for a reason that may pass.
    fn goes_on_after(&mut self, _error: &anyhow::Error) -> bool {
        false
    }
}

pub enum Subjects {
    /// These workloads with what they select, and the objects in `also`.
    Workloads {
        keys: Vec<FamilyKey>,
        also: Vec<ObjectName>,
    },
    Namespaces(Vec<Scope>),
}

impl Subjects {
    /// These namespaces, which lie within `all`.
    pub fn namespaces<'a>(names: impl Iterator<Item = &'a Text>, all: &[Scope]) -> Self {
        let scopes: BTreeSet<Scope> = names.cloned().map(Some).collect();
        Self::Namespaces(if scopes.len() > MOST_NAMESPACES { all.to_vec() } else { Vec::from_iter(scopes) })
    }
}

pub struct Follow<'a> {
    pub client: &'a Client,
    pub key: &'a DigestKey,
    /// One more round begins at this time, and is the last.
    pub deadline: Option<Instant>,
}

impl Follow<'_> {
    /// For a command that writes. It hands each round to [`Controller::run_once`].
    pub fn controller(&self, evaluator: Evaluator, task: Arc<dyn Task>, limits: &Limits) -> Arc<Controller> {
        let (client, key) = (self.client.clone(), self.key.clone());
        let setup = Setup { client, evaluator, key, task, scopes: Vec::new(), tracks_config: false };
        Controller::new(setup, limits.for_writer())
    }

    /// Returns once nothing is open, or after the last round. The first takes `listed`, if it is given.
    pub async fn to_the_end(&self, rounds: &mut impl Rounds, listed: Option<Listing>) -> Result<()> {
        self.until(std::future::pending(), rounds, listed).await.map(|_: Option<()>| ())
    }

    /// The same, unless `stop` completes first. Then its output is returned.
    pub async fn until<T, R: Rounds>(
        &self,
        stop: impl Future<Output = T>,
        rounds: &mut R,
        mut listed: Option<Listing>,
    ) -> Result<Option<T>> {
        let mut stop = std::pin::pin!(stop);
        while let Some(subjects) = rounds.open() {
            let began = Instant::now();
            let is_last = self.deadline.is_some_and(|deadline| began >= deadline);
            let found = tokio::select! {
                why = &mut stop => return Ok(Some(why)),
                found = self.read(&subjects, listed.take()) => found,
            };
            let rest = match &subjects {
                Subjects::Workloads { keys, .. } => PAUSE_PER_WORKLOAD.saturating_mul(keys.len().try_into()?),
                // However large the namespaces are, it lists them for a third of the time at most.
                Subjects::Namespaces(_) => began.elapsed() * 2,
            };

            let outcome = {
                let mut round = std::pin::pin!(async { rounds.take(found?).await });
                tokio::select! {
                    outcome = &mut round => outcome,
                    why = &mut stop => {
                        _ = tokio::time::timeout(STOP_WITHIN, round).await;
                        return Ok(Some(why));
                    }
                }
            };
            if let Err(error) = outcome
                && !(may_pass(&error) && rounds.goes_on_after(&error))
            {
                return Err(error);
            }
            if is_last || rounds.open().is_none() {
                break;
            }

            let next = Instant::now() + rest.max(R::PAUSE);
            tokio::select! {
                why = &mut stop => return Ok(Some(why)),
                () = tokio::time::sleep_until(self.deadline.map_or(next, |deadline| next.min(deadline))) => {}
            }
        }
        Ok(None)
    }

    async fn read(&self, subjects: &Subjects, listed: Option<Listing>) -> Result<Listing> {
        if let Some(listed) = listed {
            return Ok(listed);
        }
        let cache = match subjects {
            Subjects::Workloads { keys, also } => Cache::of_workloads(self.client, keys, also).await?,
            // The command's first listing has warned of any kind that may not be listed.
            Subjects::Namespaces(scopes) => {
                Cache::list(self.client, scopes, Index::default(), None, &|_, _| {}).await?.0
            }
        };
        Ok(Listing::live(self.client, cache, self.key.clone()))
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(|error: &cluster::Error| !error.is_definite() || error.code() == Some(429))
}
