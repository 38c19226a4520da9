//! Finishing or undoing a [surge](crate::protocol::SurgeStep) that has begun. All that this goes by is in the objects.

use std::time::Duration;

use super::{
    Limits, LivePods,
    replacements::Verdict,
    state::{Restart, is_replacement},
};
use crate::{
    family::{Set, Standing, proof::Proof},
    model::{KEEP_LABEL, Kind, Moved, Pod, Symptom},
    protocol::{Action, Grant},
    settings::{Reading, Rule},
    time::{Time, brief},
};

/// A disruption budget can refuse to let a workload's last pod go, which a ReplicaSet would have removed regardless.
const EVICTION_PATIENCE: Duration = Duration::from_secs(15);
/// The clocks of two processes, and the API server's, differ by a second or so.
const CLOCK_SLACK: Duration = Duration::from_secs(2);
/// How long after a replacement is proven its ReplicaSet's status may take to show it.
const STATUS_LAG: Duration = Duration::from_secs(30);

pub struct Surge<'a> {
    pub pod: &'a Pod,
    /// The ReplicaSet that it came from.
    pub set: Option<&'a Set<'a>>,
    pub rule: &'static Rule,
    /// `None` if the annotation cannot be read.
    pub began: Option<Time>,
    /// Whether it was moved in order to leave its node.
    pub is_for_node: bool,
}

/// Each has its reason, and perhaps a time at which that changes.
pub enum Next<'a> {
    Wait(String, Option<Time>),
    /// It waits for a replacement that needs a person, while a drain waits for it.
    Stuck(String, Time),
    Evict(String, Option<Time>),
    /// Its ReplicaSet takes it back, and then has a pod too many. `surplus` is the one that it is to remove.
    HandBack {
        why: String,
        surplus: Option<&'a Pod>,
        ending: Ending,
    },
    /// It was relabelled, and is left without an owner.
    Release,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Undone,
    /// The failure is noted on the pod.
    Failed {
        has_run: bool,
    },
    /// Its ReplicaSet removes the moved pod itself, which no disruption budget holds up.
    Removed,
}

pub fn decide<'a>(
    pods: &'a LivePods<'a>,
    restarts: &[Restart<'a>],
    sources: &[(&'static Rule, Limits)],
) -> Vec<(Surge<'a>, Next<'a>)> {
    let family = pods.family;
    let decide = |pod: &'a Pod| {
        let note = pod.surge.as_deref().and_then(Moved::parse);
        let source = note.and_then(|note| sources.iter().find(|(rule, _)| rule.name == note.rule));
        // Any source can hand back a pod whose annotation cannot be read.
        let (rule, limits) = source.or(sources.first())?;
        let set = family.origin_of(pod).filter(|set| !set.meta.is_terminating());
        let is_for_node = note.is_some_and(|note| note.is_asked_off_node) || rule.reads.contains(&Reading::Cordons);
        let surge = Surge { pod, set, rule, began: source.and(note).map(|note| note.at), is_for_node };
        let may_not_evict = if family.member_of(pod).is_kept {
            Some(format!("the label {KEEP_LABEL} covers it"))
        } else if limits.is_enforced {
            None
        } else {
            Some(format!("the rule {} is not enforced for it", surge.rule.name))
        };
        let next = match set {
            _ if was_relabelled(pods, pod) => Next::Release,
            Some(set) if set.desired > 0 && pod.is_live() => while_wanted(pods, &surge, set, restarts, may_not_evict),
            _ => once_unwanted(pods, &surge, limits.settle, may_not_evict),
        };
        Some((surge, next))
    };
    family.moved().filter(|pod| !pod.meta.is_terminating()).filter_map(decide).collect()
}

/// Whether its ReplicaSet would have released it.
fn was_relabelled(pods: &LivePods<'_>, pod: &Pod) -> bool {
    let is_owner = |set: &&Set<'_>| pod.meta.owners.iter().any(|owner| owner.names(Kind::ReplicaSet, &set.meta));
    !pods.selects(pod)
        || pods.family.sets.iter().find(is_owner).is_some_and(|set| !set.selector.matches(&pod.meta.labels))
}

/// Its ReplicaSet wants pods. Handed back, it stays, and its replacement goes.
fn while_wanted<'a>(
    pods: &'a LivePods<'a>,
    surge: &Surge<'a>,
    set: &Set<'a>,
    restarts: &[Restart<'a>],
    may_not_evict: Option<String>,
) -> Next<'a> {
    let (pod, now) = (surge.pod, pods.now());
    let replacement = replacement(set, surge.began);
    let undo = |why: String, ending| hand_back(pods, replacement, why, ending);
    let Some(began) = surge.began else { return undo("its annotation cannot be read".into(), Ending::Undone) };
    if let Some(why) = may_not_evict {
        return undo(why, Ending::Undone);
    }
    let is_asked_for =
        |it: &&Restart<'_>| it.demand.pods.includes(pod) && it.demand.pods.cutoff <= now.plus(CLOCK_SLACK);
    let is_its_source =
        |it: &&Restart<'_>| it.demand.rule == surge.rule && it.demand.is_for_node() == surge.is_for_node;
    let Some(Restart { demand, .. }) = restarts.iter().find(is_its_source).filter(is_asked_for) else {
        let why = if surge.is_for_node { "its node is no longer cordoned" } else { "its restart was cancelled" };
        return undo(why.into(), Ending::Undone);
    };
    if pods.snapshot().facts.turn == Some(Grant::Withdrawn) {
        return undo("the command that was replacing it has ended".into(), Ending::Undone);
    }
    // Such a rollout waits only for the pods that a ReplicaSet has, and would start its own beside this one.
    if pods.workload.recreate {
        return undo("its Deployment's strategy is now Recreate".into(), Ending::Undone);
    }

    if surge.is_for_node
        && let Some(why) = misplaced(pods, pod, set, replacement)
    {
        return undo(why, Ending::Failed { has_run: true });
    }

    // Config can change again meanwhile, which makes this surge's replacement outdated in its turn.
    let is_this_one = |pod: &Pod| replacement.is_some_and(|it| it.meta.uid == pod.meta.uid);
    let replacements = set.live().filter(|pod| (!surge.is_for_node && is_replacement(demand, pod)) || is_this_one(pod));
    // A pod that leaves its node can also be outdated, and its replacement the first with a change of config.
    let others = restarts.iter().filter(|it| surge.is_for_node && it.demand.pods.includes(pod));
    let settle = others.map(|it| it.demand.limits.settle).fold(demand.limits.settle, Duration::max);
    let timeout = demand.limits.surge_timeout;
    let verdict = Verdict::of(pods, replacements, settle);
    let available = set.live().filter(|pod| pods.is_available(pod)).count().min(set.available as usize);
    let is_replaced = verdict.is_proven() && replacement.is_some_and(|it| pods.is_available(it));
    if is_replaced && pods.is_broken(pod) {
        return remove_broken(pods, pod);
    }
    if verdict.is_proven() && available >= set.desired as usize {
        let gives_up = refused_since(pods, pod).map(|since| since.plus(timeout.max(EVICTION_PATIENCE)));
        if gives_up.is_some_and(|gives_up| now >= gives_up) {
            let why = format!("it could not be evicted within {}", brief(timeout));
            return undo(why, Ending::Failed { has_run: true });
        }
        return Next::Evict("its replacement is proven".into(), gives_up);
    }
    // The rollout has to see that the old revision still serves, and replaces this pod anyway.
    if set.standing() != Standing::Current {
        return undo("a rollout has begun".into(), Ending::Undone);
    }
    // A ReplicaSet that is scaled down removes its unready pods first, which takes the replacement.
    if replacement.is_none() && set.live().count() >= set.desired as usize {
        return undo("it was scaled down, so no replacement will come".into(), Ending::Undone);
    }

    let shortage = match verdict.unproven() {
        Some(unproven) => format!("replacement {} {}", unproven.meta.name, pods.why_unproven(unproven, settle)),
        None => pods.shortage(|pod| demand.pods.includes(pod)),
    };
    let deadline = deadline(pods, began.plus(timeout), replacement, settle);
    if now >= deadline {
        let is_unplaced = |pod: &Pod| matches!(pod.symptom(), Symptom::Unschedulable | Symptom::Unscheduled);
        let why = format!("no replacement was available within {}: {shortage}", brief(timeout));
        return undo(why, Ending::Failed { has_run: !replacement.is_none_or(is_unplaced) });
    }
    let next = verdict.changes_at().map_or(deadline, |at| at.min(deadline));
    let why = format!("it serves until its replacement is proven, or {deadline}; {shortage}");
    let is_stuck = verdict.is_stuck() || verdict.has_failed() || pods.workload.trouble.is_some();
    if surge.is_for_node && is_stuck { Next::Stuck(why, next) } else { Next::Wait(why, Some(next)) }
}

/// Why the replacement is no better off than the moved pod. To go on would replace one pod after another.
fn misplaced(pods: &LivePods<'_>, moved: &Pod, set: &Set<'_>, replacement: Option<&Pod>) -> Option<String> {
    let replacement = replacement.filter(|_| set.live().count() >= set.desired as usize)?;
    let (node, cordon) = (replacement.node.as_ref()?, pods.snapshot().facts.cordon_under(replacement)?);
    // Any other node was cordoned after the replacement came, which is then moved in its turn.
    let would_recur = replacement.node == moved.node || pods.workload.tolerates_cordon;
    would_recur.then(|| format!("its replacement was put on node {node}, which is {cordon}"))
}

/// The pod that the ReplicaSet has started for the moved one.
fn replacement<'a>(set: &Set<'a>, began: Option<Time>) -> Option<&'a Pod> {
    let newest = set.live().max_by_key(|pod| (pod.meta.created, !pod.ready, pod.created_version, &pod.meta.name))?;
    (newest.meta.created.map(|created| created.plus(CLOCK_SLACK)) >= began).then_some(newest)
}

/// A surge's replacement that does not serve, and has been outdated since it started. It goes at once, so that the next
/// can start in time.
pub fn outdated_replacement<'a>(restart: &Restart<'a>) -> Option<&'a Pod> {
    let family = restart.pods.family;
    let moved = family.moved().find(|pod| pod.is_live() && !restart.demand.is_for_node())?;
    let began = Moved::parse(moved.surge.as_deref()?)?.at;
    // Once a rollout has begun, the surge is undone instead.
    let set = family.origin_of(moved).filter(|set| set.standing() == Standing::Current)?;
    let replacement = replacement(set, Some(began))?;
    let is_outdated = restart.is_due() && restart.queue.iter().any(|pod| pod.meta.uid == replacement.meta.uid);
    (is_outdated && !replacement.ready).then_some(replacement)
}

/// A replacement that became Ready in time gets as long as its proof takes, however long `minReadySeconds` is.
fn deadline(pods: &LivePods<'_>, timeout: Time, replacement: Option<&Pod>, settle: Duration) -> Time {
    let Some((pod, since)) = replacement.filter(|pod| pod.ready).and_then(|pod| Some((pod, pod.since?))) else {
        return timeout;
    };
    if since > timeout {
        return timeout;
    }
    let proven = match pods.proof(pod, settle) {
        Proof::Pending { until, .. } => until,
        _ => since.plus(settle.max(Duration::from_secs(pods.workload.min_ready.into()))),
    };
    timeout.max(proven.plus(STATUS_LAG))
}

/// A ReplicaSet removes its unready pods first, whatever their deletion cost. So a Ready replacement is not singled out
/// while another pod is unready for a moment.
fn hand_back<'a>(pods: &'a LivePods<'a>, replacement: Option<&'a Pod>, why: String, ending: Ending) -> Next<'a> {
    let in_a_blip = pods.all().find(|pod| !pod.ready && !pods.is_broken(pod));
    match in_a_blip {
        Some(pod) if replacement.is_some_and(|it| it.ready) => {
            let why = format!("{why}, but its ReplicaSet would now remove pod {}, which is not ready", pod.meta.name);
            Next::Wait(why, pods.next_change())
        }
        _ => Next::HandBack { why, surplus: replacement, ending },
    }
}

/// The moved pod serves nothing, and its replacement does.
fn remove_broken<'a>(pods: &LivePods<'a>, pod: &'a Pod) -> Next<'a> {
    let why = "it does not serve, and its replacement is proven".into();
    if refused_since(pods, pod).is_some() {
        return Next::HandBack { why, surplus: Some(pod), ending: Ending::Removed };
    }
    Next::Evict(why, None)
}

/// It is dead, or its ReplicaSet wants no pods or is gone. In each case here Kubernetes would have removed it by now,
/// had it not been moved, and without asking a disruption budget. That is what happens if it is handed back.
fn once_unwanted<'a>(
    pods: &'a LivePods<'a>,
    surge: &Surge<'a>,
    settle: Duration,
    may_not_evict: Option<String>,
) -> Next<'a> {
    let (pod, workload) = (surge.pod, pods.workload);
    let remove = |why: &str| Next::HandBack { why: why.into(), surplus: None, ending: Ending::Removed };
    if pod.is_dead() && surge.set.is_some() {
        return Next::HandBack { why: "it has ended".into(), surplus: None, ending: Ending::Undone };
    }
    if !workload.observed {
        return Next::Wait("its Deployment has a change that is not seen yet".into(), None);
    }
    // Each second that an eviction waited for a budget would be one more in which two revisions run.
    if workload.recreate && surge.set.is_some() {
        return remove("a Recreate rollout has begun");
    }
    let others: Vec<Proof> = pods.all().filter(|pod| !pod.is_moved()).map(|pod| pods.proof(pod, settle)).collect();
    let proven = others.iter().filter(|proof| **proof == Proof::Proven).count().min(workload.available as usize);
    let why = if workload.desired == 0 {
        "its Deployment was scaled to zero"
    } else if pod.is_dead() || pods.is_broken(pod) {
        "it does not serve, and no ReplicaSet wants it"
    } else if proven >= pods.desired() {
        "its Deployment has all its pods without it"
    } else {
        let pending =
            others.iter().filter_map(|it| if let Proof::Pending { until, .. } = it { Some(*until) } else { None });
        let why =
            format!("no ReplicaSet wants it, but it serves, and {proven} of {} others are proven", pods.desired());
        return Next::Wait(why, pending.chain(pods.next_change()).min());
    };
    let gives_up = refused_since(pods, pod).map(|since| since.plus(EVICTION_PATIENCE));
    let is_over =
        pods.snapshot().facts.turn == Some(Grant::Withdrawn) || gives_up.is_some_and(|gives_up| pods.now() >= gives_up);
    match (surge.set, may_not_evict) {
        (None, Some(obstacle)) => Next::Wait(format!("{why}, but {obstacle}; delete it by hand"), None),
        (None, None) => Next::Evict(why.into(), None),
        (Some(_), None) if !is_over => Next::Evict(why.into(), gives_up),
        (Some(_), _) => remove(why),
    }
}

/// Since when its eviction has been refused.
fn refused_since(pods: &LivePods<'_>, pod: &Pod) -> Option<Time> {
    let mut refusals = pods.snapshot().facts.refusals.iter();
    refusals.find(|refusal| refusal.uid == pod.meta.uid && refusal.action == Action::Evict).map(|refusal| refusal.since)
}
