//! Evaluating a cache that was filled once, for the commands that only show a plan.

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{snapshot::Snapshot, time::Time};

use super::{Evaluated, Memory, evaluate};
use crate::{cache::Cache, config::Configs, evaluator::Evaluator};

const FAMILIES_AT_ONCE: usize = 8;

pub struct OneShot {
    pub cache: Cache,
    /// `None` for a dump.
    pub live: Option<Configs>,
    pub now: Time,
    /// How many files of a directory were no dumps.
    pub other_files: usize,
}

impl OneShot {
    /// Empty if there is no such family.
    pub fn snapshot(&self, key: &FamilyKey) -> Snapshot {
        self.cache.snapshot(key, self.now).map(|(snapshot, _)| snapshot).unwrap_or_default()
    }

    pub async fn evaluate(&self, evaluator: &Evaluator, key: &FamilyKey, snapshot: Snapshot) -> Result<Evaluated> {
        let snapshot = Snapshot { shows_output: true, ..snapshot };
        let family = evaluate(evaluator, self.live.as_ref(), key, snapshot, &mut Memory::default()).await;
        family.with_context(|| format!("judging {key}"))
    }

    /// These families with their plans, in order. `ask` sets what is asked of the policy beyond a plan.
    pub fn evaluate_each<'a>(
        &'a self,
        evaluator: &'a Evaluator,
        families: Vec<FamilyKey>,
        ask: impl Fn(&mut Snapshot) + 'a,
    ) -> impl Stream<Item = Result<Evaluated>> + 'a {
        let one = move |key: FamilyKey| {
            let mut snapshot = self.snapshot(&key);
            ask(&mut snapshot);
            async move { self.evaluate(evaluator, &key, snapshot).await }
        };
        futures::stream::iter(families).map(one).buffered(FAMILIES_AT_ONCE)
    }
}
