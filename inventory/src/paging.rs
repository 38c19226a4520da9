//! Keeping snapshots under Kubewarden's 2 MiB, however many dead pods a family has.
//!
//! Every page has all that is not a dead pod, a run of the dead ones in order of death, and a count of the rest. So
//! the pages' plans add up to exactly the plan for the whole family.

use std::collections::{BTreeMap, HashSet};

use revkeeper_policy::{
    model::{Kind, Pod},
    protocol::{Omitted, Plan, Snapshot, Timer},
    text::Text,
};

/// What a snapshot may take as JSON, leaving room for what it is wrapped in.
const PAGE_BYTES: usize = 2 * 1024 * 1024 - 4096;
/// Dead pods get this much even if the rest of the family fills a page by itself.
const LEAST_BYTES: usize = 64 * 1024;
/// More would save nothing, and take more of the module's memory.
const MOST_BYTES: usize = 512 * 1024;
/// No less than an [`Omitted`], or a [`Timer`], takes.
const ENTRY_BYTES: usize = 192;
/// With so few dead pods, a family is not even measured.
const FEW: usize = 20;

/// Whether [`pages`] would give the family as it is.
pub fn is_one_page(family: &Snapshot) -> bool {
    family.pods.iter().filter(|pod| pod.is_dead()).count() <= FEW
}

pub fn pages(family: &Snapshot) -> impl Iterator<Item = Snapshot> + use<> {
    let mut base = family.clone();
    let mut dead = Vec::new();
    if !is_one_page(family) {
        dead = base.pods.extract_if(.., |pod| pod.is_dead()).collect();
        dead.sort_unstable_by(Pod::latest_death_first);
    }
    let mut timers = take_timers(&mut base, &dead);
    let room = match dead.len() {
        0 => 0,
        _ => PAGE_BYTES.saturating_sub(json_len(&base) + ENTRY_BYTES * base.replica_sets.len()),
    };

    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let mut used = 0;
        let fits = |pod: &&Pod| {
            used += json_len(pod) + ENTRY_BYTES;
            used <= room.clamp(LEAST_BYTES, MOST_BYTES)
        };
        let end = (start + dead[start..].iter().take_while(fits).count().max(1)).min(dead.len());
        next = Some(end).filter(|end| *end < dead.len());

        let mut page = if next.is_some() { base.clone() } else { std::mem::take(&mut base) };
        page.omitted = omitted(&page, &dead[..start], &dead[end..]);
        page.memory.timers.extend(dead[start..end].iter().filter_map(|pod| timers.remove(&pod.meta.uid)).flatten());
        page.pods.extend_from_slice(&dead[start..end]);
        Some(page)
    })
}

/// Moves the timers that are about a dead pod out of `base`, to travel with that pod. They are by its UID.
fn take_timers(base: &mut Snapshot, dead: &[Pod]) -> BTreeMap<Text, Vec<Timer>> {
    let uids: HashSet<&Text> = dead.iter().map(|pod| &pod.meta.uid).collect();
    let mut timers = BTreeMap::<Text, Vec<Timer>>::new();
    for timer in base.memory.timers.extract_if(.., |timer| uids.contains(&timer.object)) {
        timers.entry(timer.object.clone()).or_default().push(timer);
    }
    timers
}

fn omitted(page: &Snapshot, newer: &[Pod], older: &[Pod]) -> Vec<Omitted> {
    let sets: BTreeMap<&str, _> = page.replica_sets.iter().map(|set| (&*set.meta.uid, &set.meta)).collect();
    let mut omitted = BTreeMap::<&str, Omitted>::new();
    for (pod, is_newer) in newer.iter().map(|pod| (pod, true)).chain(older.iter().map(|pod| (pod, false))) {
        let set = pod.meta.controller().and_then(|controller| sets.get(&*controller.uid));
        let Some(set) = set.filter(|set| pod.meta.is_controlled_by(Kind::ReplicaSet, set)) else { continue };
        let entry = omitted.entry(&set.uid).or_insert_with(|| Omitted { owner: set.uid.clone(), ..Omitted::default() });
        entry.count += 1;
        entry.newer += usize::from(is_newer && !pod.meta.has_keep_label && !pod.meta.is_terminating());
        entry.has_keep_label |= pod.meta.has_keep_label;
    }
    omitted.into_values().collect()
}

fn json_len(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The plan for a whole family from those of its pages, which all repeat what does not concern dead pods.
pub fn merge(plans: impl IntoIterator<Item = Plan>) -> Plan {
    let mut plans = plans.into_iter().peekable();
    let mut whole = plans.next().unwrap_or_default();
    if plans.peek().is_none() {
        return whole;
    }
    for plan in plans {
        let new_queries = Vec::from_iter(plan.queries.into_iter().filter(|query| !whole.queries.contains(query)));
        whole.queries.extend(new_queries);
        whole.directives.extend(plan.directives);
        whole.kept.extend(plan.kept);
        whole.memory.timers.extend(plan.memory.timers);
        whole.look_again = whole.look_again.into_iter().chain(plan.look_again).min();
        whole.status = whole.status.or(plan.status);
        whole.forecast = whole.forecast.or(plan.forecast);
    }
    let (mut directives, mut kept) = (HashSet::new(), HashSet::new());
    whole.directives.retain(|directive| directives.insert((directive.id.clone(), directive.target.clone())));
    whole.kept.retain(|note| kept.insert((note.rule.clone(), note.target.clone())));
    whole
}
