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
}

impl OneShot {
    /// Empty if there is no such family.
    pub fn snapshot(&self, key: &FamilyKey) -> Snapshot {
        self.cache.snapshot(key, self.now).map(|(snapshot, _)| snapshot).unwrap_or_default()
    }

    pub async fn evaluate(&self, evaluator: &Evaluator, key: &FamilyKey, snapshot: Snapshot) -> Result<Evaluated> {
        let family = evaluate(evaluator, self.live.as_ref(), key, snapshot, &mut Memory::default()).await;
        family.with_context(|| format!("judging {key}"))
    }

    /// Every family with its plan, in order.
    pub fn evaluate_all<'a>(&'a self, evaluator: &'a Evaluator) -> impl Stream<Item = Result<Evaluated>> + 'a {
        let one = async |key: FamilyKey| self.evaluate(evaluator, &key, self.snapshot(&key)).await;
        futures::stream::iter(self.cache.index.families()).map(one).buffered(FAMILIES_AT_ONCE)
    }
}
