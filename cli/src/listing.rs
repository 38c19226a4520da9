//! Evaluating a cache that was filled once, for the commands that only show a plan.

use std::sync::Once;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::Kind,
    protocol::{ConfigState, Snapshot},
    time::Time,
};
use revkeeper_sidecar::{
    cache::Cache,
    cluster::Client,
    config::{Configs, DigestKey},
    evaluator::Evaluator,
    planning::{Carried, Planner, Shared},
};

use crate::output::note;

/// Plans come in order, so the lookups of two workloads in trouble overlap only if both are among this many.
pub const FAMILIES_AT_ONCE: usize = 64;

pub struct Listing {
    pub cache: Cache,
    /// `None` for a dump.
    pub live: Option<Configs>,
    pub shared: Shared,
    pub now: Time,
    /// How many files of a directory were no dumps.
    pub other_files: usize,
    /// The kinds that may not be listed.
    pub left_out: Vec<Kind>,
}

impl Listing {
    /// For a cache that lists of this cluster have just filled.
    pub fn live(client: &Client, cache: Cache, key: DigestKey) -> Self {
        let live = Some(Configs { client: client.clone(), key, tracker: None });
        Self { cache, live, shared: Shared::default(), now: client.now(), other_files: 0, left_out: Vec::new() }
    }

    /// Empty if there is no such family.
    pub fn snapshot(&self, key: &FamilyKey) -> Snapshot {
        self.cache.snapshot(key, self.now).map(|(snapshot, _)| snapshot).unwrap_or_default()
    }

    pub async fn evaluate(&self, evaluator: &Evaluator, key: &FamilyKey, snapshot: Snapshot) -> Result<Planned> {
        self.evaluate_again(evaluator, key, snapshot, &mut Carried::default()).await
    }

    /// For a command that judges the same family in one listing after another.
    pub async fn evaluate_again(
        &self,
        evaluator: &Evaluator,
        key: &FamilyKey,
        snapshot: Snapshot,
        carried: &mut Carried,
    ) -> Result<Planned> {
        let planner = Planner { evaluator, live: self.live.as_ref(), shows_causes: Some(&self.shared) };
        planner.plan(key, snapshot, carried).await.with_context(|| format!("judging {key}"))
    }

    /// These families with their plans, in order. `ask` sets what is asked of the policy beyond a plan.
    pub fn evaluate_each<'a>(
        &'a self,
        evaluator: &'a Evaluator,
        families: Vec<FamilyKey>,
        ask: impl Fn(&mut Snapshot) + 'a,
    ) -> impl Stream<Item = Result<Planned>> + 'a {
        let one = move |key: FamilyKey| {
            let mut snapshot = self.snapshot(&key);
            ask(&mut snapshot);
            async move { self.evaluate(evaluator, &key, snapshot).await }
        };
        futures::stream::iter(families).map(one).buffered(FAMILIES_AT_ONCE)
    }
}

/// For a command that checks a workload's config even if nothing else is wrong with it, so that no cause says what was unread.
pub fn warn_of_unchecked_config(family: &Planned) {
    static SAID: Once = Once::new();
    for state in family.snapshot.facts.config.values() {
        if let ConfigState::Forbidden(why) | ConfigState::Unreadable(why) = state {
            SAID.call_once(|| note(format!("warning: a ConfigMap or Secret that is missing may go unnoticed: {why}")));
        }
    }
}
