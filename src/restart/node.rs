//! The demands that pods leave a cordoned node: that of the rule `drain`, and a user's request.
//!
//! Neither has a record on the workload. The node says that it is cordoned, and a moved pod says why it was moved.

use std::collections::BTreeMap;

use super::{
    Block, Cause, Demand, Limits, LivePods, Outdated, limits, notice, own_strategy, replacements::Verdict,
    state::Restart,
};
use crate::{
    family::Family,
    model::{ALLOW_DOWNTIME_ANNOTATION, Kind, Moved, Pod, Workload},
    pass::Pass,
    protocol::{Lookup, Snapshot},
    settings::{Rule, Strategy},
    text::Text,
    time::Time,
};

/// A program may well fail once or twice before what it depends on is there.
const CRASH_LOOP: u32 = 3;

pub struct OffNode {
    /// Only a request may evict a pod that has no replacement yet. A cordon alone asks nobody to.
    pub is_asked: bool,
    /// When the request was made, or the node cordoned.
    pub since: Time,
    /// By UID, for those of the pods that a budget holds.
    pub blocks: BTreeMap<Text, Block>,
    /// By UID, when the period of a pod's notice ends.
    pub(super) notices: BTreeMap<Text, Time>,
}

impl OffNode {
    /// Completes "a pod ...".
    pub(super) fn describe(&self, pod: &Pod, snapshot: &Snapshot) -> String {
        let node = pod.node.as_deref().unwrap_or_default();
        let cordon = snapshot.facts.cordon_under(pod).map(|cordon| format!(", which is {cordon}")).unwrap_or_default();
        let block = self.blocks.get(&pod.meta.uid).map(|block| format!("; no drain can evict it, since {block}"));
        format!("on node {node}{cordon}{}", block.unwrap_or_default())
    }
}

/// For the pods on cordoned nodes that a budget can never let go.
pub fn held_on_cordoned_nodes(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Demand> {
    let (snapshot, rule) = (family.snapshot, pass.rule);
    let mut pods = still_leaving(family, |note| note.rule == rule.name);
    let cordoned = Vec::from_iter(in_place(family).filter(|pod| snapshot.facts.cordon_under(pod).is_some()));
    if !cordoned.is_empty() {
        pass.look_up(Lookup::Budgets);
    }
    pods.extend(cordoned.into_iter().filter(|pod| Block::of(pod, snapshot).is_some()));
    let since = pods.iter().map(|pod| snapshot.facts.cordon_under(pod).and_then(|cordon| cordon.since)).max()?;
    demand(&pods, false, since.unwrap_or_default(), snapshot, pass)
}

/// For the snapshot's request, or for what an earlier one has begun. It is bounded by the settings of `limited_by`.
pub fn asked_off_node(family: &Family<'_>, limited_by: &'static Rule, pass: &mut Pass<'_>) -> Option<Demand> {
    let snapshot = family.snapshot;
    let mut pods = still_leaving(family, |note| note.is_asked_off_node);
    let since = match &snapshot.extras.node_request {
        Some(request) => {
            let is_on_it = |pod: &&Pod| pod.node.as_ref() == Some(&request.node);
            let cordoned =
                snapshot.pods.iter().filter(|pod| pod.is_live() && snapshot.facts.cordon_under(pod).is_some());
            for pod in cordoned.filter(is_on_it) {
                if is_left_to_the_drain(pod, snapshot) {
                    pass.keep(pod.into(), "under Recreate its replacement may not start while it runs".into());
                } else {
                    pods.push(pod);
                }
            }
            pass.look_up(Lookup::Budgets);
            request.since
        }
        None => note_of(pods.first()?)?.at,
    };
    let mut demand = demand(&pods, true, since, snapshot, pass)?;
    demand.limits = Limits::of(limited_by, snapshot.workload.as_ref()?, pass);
    demand.limits.is_enforced = pass.is_enforced();
    Some(demand)
}

/// Its downtime is accepted, and nothing holds it, but a request could only replace it by changing the template.
fn is_left_to_the_drain(pod: &Pod, snapshot: &Snapshot) -> bool {
    let is_only_pod = |it: &&Workload| it.recreate && it.desired == 1 && !pod.is_moved();
    let may_be_down = |it: &Workload| it.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true") || !pod.ready;
    snapshot.workload.as_ref().filter(is_only_pod).is_some_and(may_be_down) && Block::of(pod, snapshot).is_none()
}

/// What the workload's latest pod shows, unless it is proven. It can be the replacement of an earlier run, or of another
/// process. A request has no record, so it cannot tell.
pub(super) fn earlier_verdict<'a>(pods: &LivePods<'a>, demand: &Demand) -> Verdict<'a> {
    let is_recent =
        |pod: &&Pod| pod.meta.created.is_some_and(|created| created.plus(limits::PATIENCE) >= demand.made());
    let others = pods.all().filter(|pod| !demand.pods.includes(pod) && !pod.is_moved());
    let latest = others.filter(is_recent).max_by_key(|pod| (pod.meta.created, &pod.meta.name));
    match Verdict::of(pods, latest.into_iter(), demand.limits.settle) {
        Verdict::Proven => Verdict::Untried,
        verdict => verdict,
    }
}

/// Whether a request for a node should end, and not wait on. Nothing records it, so nobody would carry it on later.
pub(super) fn is_in_vain(restart: &Restart<'_>) -> bool {
    let Restart { pods, demand, queue, verdict } = restart;
    let restarts = verdict.unproven().and_then(Pod::culprit).map_or(0, |culprit| culprit.restarts);
    let is_held_back = !queue.is_empty() && pods.waits_for_a_person();
    // A surge has a timeout of its own.
    let is_overdue = !pods.is_surging() && pods.now() >= limits::patience_ends(restart);
    demand.is_asked_off_node() && (restarts >= CRASH_LOOP || is_held_back || is_overdue)
}

fn note_of(pod: &Pod) -> Option<Moved<'_>> {
    Moved::parse(pod.surge.as_deref()?)
}

/// The moved pods with such a note. Their surge goes on unless their node is known to be no longer cordoned, so that a
/// process which has not read the nodes does not undo it.
fn still_leaving<'a>(family: &Family<'a>, is_its_own: impl Fn(Moved<'_>) -> bool) -> Vec<&'a Pod> {
    let moved = family.moved().filter(|pod| pod.is_live() && note_of(pod).is_some_and(&is_its_own));
    moved.filter(|pod| !family.snapshot.facts.is_on_uncordoned_node(pod)).collect()
}

/// A drain leaves a DaemonSet's pods alone.
fn in_place<'a>(family: &Family<'a>) -> impl Iterator<Item = &'a Pod> {
    let is_drained = family.snapshot.workload.as_ref().is_some_and(|workload| workload.kind != Kind::DaemonSet);
    family.snapshot.pods.iter().filter(move |pod| is_drained && pod.is_live() && !pod.is_moved())
}

fn demand(pods: &[&Pod], is_asked: bool, since: Time, snapshot: &Snapshot, pass: &mut Pass<'_>) -> Option<Demand> {
    let workload = snapshot.workload.as_ref().filter(|workload| workload.kind != Kind::DaemonSet)?;
    let blocks = pods.iter().filter_map(|pod| Some((pod.meta.uid.clone(), Block::of(pod, snapshot)?))).collect();
    let named = pods.iter().map(|pod| pod.meta.uid.clone()).collect();
    let notices = if is_asked { notice::periods(pods, pass) } else { BTreeMap::new() };
    let cause = Cause::Node(OffNode { is_asked, since, blocks, notices });
    let mut demand = Demand::new(Outdated { named, ..Outdated::default() }, cause, workload, pass)?;
    demand.strategy = own_strategy(workload).map(Option::<Strategy>::unwrap_or_default);
    Some(demand)
}
