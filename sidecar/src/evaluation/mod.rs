//! From a family's snapshot to a plan that can be trusted not to reach beyond that family.

mod evaluated;
mod lookups;
mod one_shot;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    config::{Pattern, Read, State},
    model::{OwnerRef, Text},
    snapshot::Snapshot,
    time::Time,
    tracking::Tracking,
};

use self::lookups::Lookups;
pub use self::{
    evaluated::{Evaluated, Subject},
    one_shot::OneShot,
};
use crate::{cluster::Client, config::Configs, evaluator::Evaluator, guards::reads::Readable};

const REFUSED: &str = "the policy's plan is refused";
/// The policy asks what its patterns match, then for what it tracks, then for what a replacement needs in order to start, and its lookups can
/// lead to more of either.
const MOST_ROUNDS: usize = 6;

/// What is remembered about a family between two looks. Losing it delays a write, or turns it into a finding.
#[derive(Default)]
pub struct Memory {
    first_seen: BTreeMap<Text, Time>,
    /// A UID that is gone does not come back, so one read is enough.
    absent: Vec<OwnerRef>,
    /// What the last plan read, and the next is likely to.
    reads: Vec<Read>,
    patterns: Vec<Pattern>,
    tracking: Option<Tracking>,
    lookups: Lookups,
}

impl Memory {
    pub fn is_empty(&self) -> bool {
        self.first_seen.is_empty()
            && self.absent.is_empty()
            && self.reads.is_empty()
            && self.patterns.is_empty()
            && self.tracking.is_none()
            && self.lookups.is_empty()
    }

    pub fn restart_waits(&mut self) {
        self.first_seen.clear();
    }
}

/// With a cluster behind it (`live`), the config that the policy asks about is read, and owners that the snapshot
/// lacks are looked up live, since a watch cannot prove absence.
pub async fn evaluate(
    evaluator: &Evaluator,
    live: Option<&Configs>,
    key: &FamilyKey,
    mut snapshot: Snapshot,
    memory: &mut Memory,
) -> Result<Evaluated> {
    snapshot.first_seen.clone_from(&memory.first_seen);
    snapshot.tracking.clone_from(&memory.tracking);
    snapshot.zones = evaluator.zones.ahead_of(snapshot.now);
    let is_excluded = evaluator.excludes(&snapshot.namespace);
    let mut family = Evaluated::new(snapshot);
    if let Some(live) = live {
        look_up_owners(&mut family, &live.client, memory).await;
        memory.lookups.recall(&mut family);
    }

    for round in 1.. {
        if let Some(live) = live {
            // Without a watch, each answer takes a list.
            if round == 1 || !family.snapshot.matches.iter().map(|(pattern, _)| pattern).eq(&memory.patterns) {
                match_patterns(&mut family, live, key, &mut memory.patterns).await;
            }
            read_config(&mut family, live, key, &mut memory.reads).await;
        }
        family.plan = evaluator.plan(&family.snapshot).await?;
        let writes = family.plan.directives.iter().any(|it| it.action.writes() && !it.undoes_surge());
        if is_excluded && (writes || !family.plan.reads.is_empty() || !family.plan.patterns.is_empty()) {
            bail!("{REFUSED}: namespace {} is in excludeNamespaces", family.snapshot.namespace);
        }
        let Some(live) = live else { break };
        let has_news = round < MOST_ROUNDS && memory.lookups.answer(&mut family, &live.client).await;
        if !has_news && family.plan.reads == memory.reads && family.plan.patterns == memory.patterns {
            break;
        }
        if round == MOST_ROUNDS {
            bail!("{REFUSED}: it keeps asking about other config");
        }
        Readable::of(&family).check(&family.plan.reads, &family.plan.patterns).context(REFUSED)?;
        memory.reads.clone_from(&family.plan.reads);
        memory.patterns.clone_from(&family.plan.patterns);
    }
    family.writes = family.guarded_writes().context(REFUSED)?;

    let first_seen = |mark: &Text| memory.first_seen.get(mark).copied().unwrap_or(family.snapshot.now);
    memory.first_seen = family.plan.marks.iter().map(|mark| (mark.clone(), first_seen(mark))).collect();
    memory.tracking = family.plan.tracking.take();
    Ok(family)
}

async fn look_up_owners(family: &mut Evaluated, client: &Client, memory: &mut Memory) {
    for owner in family.snapshot.missing_owners() {
        if memory.absent.contains(&owner) {
            family.snapshot.absent.push(owner);
            continue;
        }
        match client.is_gone(&family.snapshot.namespace, &owner).await {
            Ok(true) => family.snapshot.absent.push(owner),
            Ok(false) => {}
            Err(error) => {
                family.incomplete = true;
                tracing::warn!("cannot tell whether {owner} exists: {error}");
            }
        }
    }
    memory.absent.clone_from(&family.snapshot.absent);
}

async fn match_patterns(family: &mut Evaluated, live: &Configs, key: &FamilyKey, patterns: &mut Vec<Pattern>) {
    if !patterns.is_empty() {
        let readable = Readable::of(family);
        patterns.retain(|pattern| readable.has_pattern(pattern));
    }
    let uses = family.snapshot.workload.as_ref().map_or(&[][..], |workload| &workload.uses);
    let (matches, has_failed) = live.matches(key, patterns, uses).await;
    family.snapshot.matches = matches;
    family.incomplete |= has_failed;
}

async fn read_config(family: &mut Evaluated, live: &Configs, key: &FamilyKey, reads: &mut Vec<Read>) {
    if !reads.is_empty() {
        let readable = Readable::of(family);
        reads.retain(|read| readable.has_object(read));
    }
    let workload = family.snapshot.workload.as_ref().map(|workload| workload.meta.clone());
    family.snapshot.config = live.read(key, &workload.unwrap_or_default(), reads).await;
    let has_failed = |read: &Read| {
        read.content
            && matches!(family.snapshot.config.get(&read.of.id()), Some(State::Unreadable(_) | State::Forbidden(_)))
    };
    family.incomplete |= reads.iter().any(has_failed);
}
