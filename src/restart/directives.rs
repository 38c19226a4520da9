//! A decision, put into the plan as writes and findings.

use std::time::Duration;

use super::{
    Changed, Hold, LivePods, Unrecorded, canary, correction,
    decide::{Outcome, Replace, Step, Wait},
    limits::{self, Delay},
    node, note_blocked, notice,
    state::Restart,
    surge::{Ending, Next, Surge},
};
use crate::{
    model::{FailedSurge, Moved, Pod},
    pass::{Finding, Pass},
    protocol::{Premise, Progress, Severity, SurgeStep, Write},
    text::{Text, clip, count, list},
};

/// How often to look for missing config, which may not be watched.
const LOOK_FOR_CONFIG: Duration = Duration::from_secs(3);
/// A change has one finding from when it is seen until it is recorded.
const CHANGED: &str = "changed";

/// What earlier demands have said that they wait for.
#[derive(Default)]
pub struct Rendered(Vec<String>);

pub fn outcome(outcome: &Outcome<'_>, rendered: &mut Rendered, pass: &mut Pass<'_>) {
    let Outcome { restart, step, stage, .. } = outcome;
    let Restart { pods, demand, .. } = restart;
    for pod in pods.all().filter(|pod| pods.is_kept(pod) && demand.pods.includes(pod)) {
        let member = pods.member(pod);
        pass.keep(member, member.keep_label_reason().unwrap_or_default());
    }
    keep_time(outcome, pass);
    coordinate(outcome, pass);
    if let Some(change) = &demand.unrecorded {
        return record_change(outcome, change, pass);
    }
    if stage.labels() != demand.stage.labels() {
        note_stage(outcome, pass);
        // The labels come first, so that no process sees a pod go that it cannot account for.
        if matches!(step, Step::Act(_)) {
            return;
        }
    }
    match step {
        Step::Done => {}
        Step::Act(act) => replace_pods(restart, &act.how, pass),
        Step::Wait(wait) => say_what_it_waits_for(restart, wait, rendered, pass),
    }
}

/// Says when to look again, and since when the restart has not advanced.
fn keep_time(Outcome { restart, step, turn, .. }: &Outcome<'_>, pass: &mut Pass<'_>) {
    let pods = restart.pods;
    let retry = match step {
        Step::Wait(Wait::Refused(refusal)) => refusal.retry,
        Step::Wait(Wait::MissingConfig(_)) => Some(pods.now().plus(LOOK_FOR_CONFIG)),
        Step::Wait(Wait::Notice(_)) => notice::changes_at(restart),
        _ => None,
    };
    let mut times = vec![retry, limits::correction_at(restart).filter(|at| *at > pods.now())];
    if restart.is_followed() {
        times.extend([pods.next_change(), restart.verdict.changes_at(), canary::gives_way_at(restart)]);
    }
    for time in times.into_iter().flatten() {
        pass.look_again(time);
    }
    let is_blocked = match step {
        Step::Done => turn.is_some() || (restart.demand.is_asked_off_node() && pods.is_in_flux()),
        Step::Wait(Wait::Limit(delay)) => delay.until.is_none(),
        Step::Wait(Wait::Held(hold, _)) => *hold == Hold::Reported || turn.as_ref().is_some_and(|it| it.is_under_way),
        Step::Wait(Wait::Turn) => turn.as_ref().is_some_and(|turn| turn.is_under_way) && limits::has_turn(restart),
        Step::Wait(Wait::Canary(_)) => false,
        Step::Wait(_) | Step::Act(_) => restart.is_due(),
    };
    if is_blocked {
        note_blocked(pods, restart.queue.len(), pass);
        if turn.is_some() && !restart.demand.is_for_node() {
            pass.look_again(limits::patience_ends(restart));
        }
    }
}

/// Says what the other workloads depend on.
fn coordinate(Outcome { restart, turn, trial, heeds_peers, .. }: &Outcome<'_>, pass: &mut Pass<'_>) {
    if let Some(turn) = turn {
        pass.claim(turn.clone());
    }
    let Some(trial) = *trial else { return };
    for change in restart.demand.changes() {
        pass.tell_peers(canary::consumer(restart, change, trial, *heeds_peers));
    }
    if let Some(alarm) = canary::alarm(restart, trial) {
        let cause = restart.unproven().map(|cause| format!(" ({cause})")).unwrap_or_default();
        let fix = format!(
            "{}, and every workload follows; revkeeper restart on a held workload overrules this",
            correction(&Changed::names(restart.demand.changes()))
        );
        let finding = Finding::new(restart.pods.workload, alarm + &cause).topic("canary").fix(fix);
        pass.add(finding.severity(Severity::Critical));
    }
}

pub fn progress(restart: &Restart<'_>, step: &Step<'_>) -> Progress {
    let Restart { pods, demand, queue, .. } = restart;
    let (desired, available) = (pods.desired(), pods.available());
    let unproven = if restart.is_followed() { restart.unproven() } else { None };
    let waiting = match step {
        Step::Done => unproven.or_else(|| (available < desired).then(|| restart.shortage())),
        Step::Wait(Wait::Surge) => {
            unproven.or_else(|| (pods.workload.available < pods.workload.desired).then(|| restart.shortage()))
        }
        Step::Wait(wait) => reason_for(restart, wait),
        Step::Act(_) => None,
    };
    let refused = matches!(step, Step::Wait(Wait::Refused(_))) || (waiting.is_some() && node::is_in_vain(restart));
    let cutoff = demand.off_node().map_or(demand.pods.cutoff, |off_node| off_node.since);
    Progress { cutoff, outdated: queue.len(), desired, available, waiting, refused }
}

/// `None` where another finding says it.
fn reason_for(restart: &Restart<'_>, wait: &Wait) -> Option<String> {
    Some(match wait {
        Wait::Scheduled => format!("the cutoff, {}, has not passed", restart.demand.pods.cutoff),
        Wait::Refused(refusal) => refusal.why.clone(),
        Wait::Limit(delay) => delay.why.clone(),
        Wait::Turn => restart.demand.limits.waiting_for_turn(),
        Wait::Controller(why) => (*why).into(),
        Wait::Canary(why) | Wait::FailedElsewhere(why) | Wait::Failed(why) => why.clone(),
        Wait::Replacement(why) | Wait::MissingConfig(why) | Wait::Notice(why) => why.clone(),
        Wait::Held(Hold::Gathering(_), _) => "further changes are being gathered".into(),
        Wait::Held(Hold::Reported, _) | Wait::Surge | Wait::OtherDemand => return None,
    })
}

/// `3 pods from before ...`.
fn outdated_pods(Restart { pods, demand, queue, .. }: &Restart<'_>) -> String {
    let oldest = queue.iter().min_by_key(|pod| pod.meta.created);
    let which = oldest.map(|pod| demand.describe(pod, "from", pods.snapshot())).unwrap_or_default();
    format!("{} {which}", count(queue.len(), "pod"))
}

fn say_what_it_waits_for(restart: &Restart<'_>, wait: &Wait, rendered: &mut Rendered, pass: &mut Pass<'_>) {
    let Restart { pods, demand, .. } = restart;
    let Some(why) = reason_for(restart, wait) else { return };
    // Waiting for a pod to start or a rollout to end is routine. Anything else needs a person.
    let (topic, is_routine, due) = match wait {
        Wait::Scheduled => ("scheduled", true, Some(demand.pods.cutoff)),
        Wait::Limit(delay) => ("limits", true, delay.until),
        Wait::Held(..) => (CHANGED, true, None),
        Wait::Turn => ("turn", true, None),
        Wait::Canary(_) => ("awaits canary", true, None),
        Wait::Failed(_) => ("failed", false, None),
        Wait::FailedElsewhere(_) => ("held", false, None),
        Wait::Replacement(_) if restart.verdict.is_stuck() => ("stuck", false, None),
        Wait::Replacement(_) => ("replacement", true, None),
        Wait::Notice(_) => ("notice", true, None),
        Wait::Controller(why) => (*why, pods.is_rolling(), None),
        _ => (&*why, false, None),
    };
    // A warning is not left to the other demand, or its Event would end while its pods are still outdated.
    if is_routine && rendered.0.contains(&why) {
        return;
    }
    let severity = if is_routine && !is_left_to_a_person(restart, pass) { Severity::Info } else { Severity::Warning };
    let reason = format!("{}; waiting: {why}", outdated_pods(restart));
    let mut finding = Finding::new(pods.workload, reason).due(due).topic(topic).severity(severity);
    if matches!(wait, Wait::Failed(_) | Wait::FailedElsewhere(_)) && !demand.changes().is_empty() {
        let correct = correction(&Changed::names(demand.changes()));
        finding = finding.fix(format!("{correct}, or try it here all the same: {}", pods.restart_command()));
    }
    pass.add(finding);
    rendered.0.push(why);
}

/// Whether a drain is held up, and revkeeper only says so.
fn is_left_to_a_person(restart: &Restart<'_>, pass: &Pass<'_>) -> bool {
    restart.demand.only_surges() && !pass.is_carried_out()
}

fn replace_pods(restart: &Restart<'_>, how: &Replace<'_>, pass: &mut Pass<'_>) {
    let Restart { pods, demand, queue, .. } = restart;
    let about = |pod, more: &str| {
        Finding::new(pods.member(pod), demand.describe(pod, "created", pods.snapshot()) + more).severity(Severity::Info)
    };
    match how {
        Replace::Evict(evicted) => {
            for pod in evicted {
                let finding = about(pod, "").write(Write::EvictPod).resting_on(premises_of_eviction(pods));
                pass.add(finding.resting_on(still_cordoned(restart, pod)));
            }
        }
        Replace::Surge(pod) => {
            let is_asked_off_node = demand.is_asked_off_node();
            let note = Moved { rule: demand.rule.name, is_asked_off_node, at: pods.now() }.to_string().into();
            let finding = match &pod.node {
                Some(node) if is_left_to_a_person(restart, pass) => {
                    about(pod, "").severity(Severity::Warning).fix(format!(
                        "start its replacement first: revkeeper restart --node {node} -n {}",
                        pods.snapshot().namespace
                    ))
                }
                _ => about(pod, "; a surge moves it to its Deployment, where it serves until it is replaced"),
            };
            let finding = finding.topic("move").write(Write::Surge(SurgeStep::Move { note }));
            pass.add(finding.resting_on(still_cordoned(restart, pod)));
        }
        Replace::Notice(pod) => {
            let finding = about(pod, "; a notice on it says that it goes next").topic("notice");
            pass.add(finding.write(Write::GiveNotice { at: pods.now() }).resting_on(still_cordoned(restart, pod)));
        }
        // For a change of config, the stamp goes with the labels.
        Replace::Stamp => {
            let write = Write::StampForRequest { cutoff: demand.pods.cutoff, stamp: pods.now() };
            let reason = format!("{}; its template is stamped to start a rollout", outdated_pods(restart));
            pass.add(Finding::new(pods.workload, reason).write(write).resting_on(premises_of_stamp(restart)));
        }
        Replace::StampForOnlyPod => {
            let reason = format!(
                "its only pod was {}; its template is stamped, so that two never run at once, and no disruption budget \
                 applies",
                demand.describe(queue[0], "created", pods.snapshot())
            );
            let write = Write::StampForOnlyPod { stamp: pods.now() };
            pass.add(Finding::new(pods.workload, reason).write(write).resting_on(premises_of_stamp(restart)));
        }
    }
}

fn still_cordoned(restart: &Restart<'_>, pod: &Pod) -> Option<Premise> {
    restart.demand.off_node().and(pod.node.clone()).map(|node| Premise::Cordon { node, is_cordoned: true })
}

/// A proven replacement vouches only for the config that it started with, and the next pod may start with another.
fn premises_of_eviction(pods: &LivePods<'_>) -> impl Iterator<Item = Premise> {
    let knows_content = pods.snapshot().facts.config.values().any(|state| state.content().is_some());
    knows_content.then_some(Premise::ConfigUnchanged).into_iter().chain([pods.family.others_still_ready(pods.workload)])
}

/// A lagging watch still shows the pods that an earlier stamp or someone's rollout has replaced, and hides their replacements,
/// or a keep label.
fn premises_of_stamp(Restart { pods, queue, .. }: &Restart<'_>) -> impl Iterator<Item = Premise> {
    let first = queue.first().map(|pod| Premise::Unchanged { object: pods.family.target(pods.member(pod)) });
    first.into_iter().chain([pods.family.others_still_ready(pods.workload), all_pods_seen(pods)])
}

fn all_pods_seen(pods: &LivePods<'_>) -> Premise {
    Premise::AllPodsSeen { of: pods.family.target(pods.workload.into()) }
}

/// One patch, so that the record, the stage and the stamp land together or not at all.
fn with_record<'a>(finding: Finding<'a>, Outcome { restart, step, stage, .. }: &Outcome<'_>) -> Finding<'a> {
    let mut labels = restart.demand.unrecorded.as_ref().map(|change| change.labels.clone()).unwrap_or_default();
    for (label, value) in stage.labels() {
        labels.remove(label);
        if restart.pods.workload.meta.labels.get(label) != value.as_deref() {
            labels.insert(Text::from(label), value);
        }
    }
    let stamps = matches!(step, Step::Act(act) if matches!(act.how, Replace::Stamp));
    let write = Write::RecordConfig { labels, stamp: stamps.then_some(restart.pods.now()) };
    if stamps {
        return finding.write(write).resting_on(premises_of_stamp(restart));
    }
    // No cutoff covers a pod from the second of the change, so a record that does not name it vouches for it.
    finding.write(write).resting_on(restart.demand.unrecorded.is_some().then(|| all_pods_seen(restart.pods)))
}

fn record_change(outcome: &Outcome<'_>, Unrecorded { what, .. }: &Unrecorded, pass: &mut Pass<'_>) {
    let Outcome { restart, step, .. } = outcome;
    let workload = restart.pods.workload;
    let (finding, is_stale) = match step {
        Step::Wait(Wait::Held(Hold::Gathering(until), then)) => {
            let obstacle = then.as_deref().filter(|wait| !matches!(wait, Wait::Turn | Wait::Canary(_)));
            let obstacle = obstacle.and_then(|wait| reason_for(restart, wait));
            let obstacle = obstacle.map(|why| format!("; the restart will wait: {why}")).unwrap_or_default();
            let reason = format!("{what}; further changes are being gathered{obstacle}");
            (Finding::new(workload, reason).due(Some(*until)).topic(CHANGED), false)
        }
        Step::Done => (Finding::new(workload, format!("{what}; {}", what_follows(outcome))).topic(what), false),
        _ => (Finding::new(workload, format!("{what}; {}", what_follows(outcome))).topic(CHANGED), true),
    };
    // Where nobody records it, this is all that is ever said about pods with outdated config.
    let severity = if is_stale && !pass.is_carried_out() { Severity::Warning } else { Severity::Info };
    pass.add(with_record(finding.severity(severity), outcome));
}

fn note_stage(outcome: &Outcome<'_>, pass: &mut Pass<'_>) {
    let Outcome { restart, step, stage, .. } = outcome;
    let objects = match restart.demand.changes() {
        [] => "its config".into(),
        changes => Changed::names(changes),
    };
    let reason = match step {
        _ if stage.has_failed && !restart.demand.stage.has_failed => {
            format!("{objects} changed, and {}", restart.unproven().unwrap_or_default())
        }
        Step::Act(_) => format!("{objects} changed, and the wait is over; {}", what_follows(outcome)),
        _ => format!("{objects} changed; {}", what_follows(outcome)),
    };
    let finding = Finding::new(restart.pods.workload, reason).topic("stage").severity(Severity::Info);
    pass.add(with_record(finding, outcome));
}

fn what_follows(Outcome { restart, step, .. }: &Outcome<'_>) -> String {
    let pods =
        format!("{}: {}", count(restart.queue.len(), "pod"), list(restart.queue.iter().map(|it| &*it.meta.name)));
    let wait = match step {
        Step::Done => return "no pod started before that, so nothing is restarted".into(),
        Step::Act(act) if matches!(act.how, Replace::Stamp) => {
            return format!("its template is stamped to start a rollout ({pods})");
        }
        Step::Act(_) => return format!("the pods that started before that will be evicted ({pods})"),
        Step::Wait(wait) => wait,
    };
    match (wait, reason_for(restart, wait)) {
        (Wait::Limit(Delay { until: Some(until), why }), _) => format!("its restart waits until {until}, since {why}"),
        (_, Some(why)) => {
            format!("the pods that started before that are outdated ({pods}); the restart will wait: {why}")
        }
        (_, None) => format!("the pods that started before that are outdated ({pods})"),
    }
}

pub fn surge(pods: &LivePods<'_>, surge: &Surge<'_>, next: &Next<'_>, pass: &mut Pass<'_>) {
    let family = pods.family;
    let about = |reason: String| Finding::new(family.member_of(surge.pod), reason).severity(Severity::Info);
    let finding = match next {
        Next::Wait(why, until) => {
            until.iter().for_each(|until| pass.look_again(*until));
            about(why.clone()).topic("surge")
        }
        Next::Stuck(why, until) => {
            pass.look_again(*until);
            let node = surge.pod.node.as_deref().unwrap_or_default();
            about(format!("it is to leave node {node}, but {why}")).topic("stuck surge").severity(Severity::Warning)
        }
        Next::Evict(why, until) => {
            until.iter().for_each(|until| pass.look_again(*until));
            let finding = about(format!("a surge has moved it, and {why}")).write(Write::EvictPod);
            finding.resting_on(premises_of_eviction(pods))
        }
        Next::Release => {
            let reason =
                "a surge has moved it, and it was relabelled, so it is released as its ReplicaSet would release it";
            about(reason.into()).topic("release").write(Write::Surge(SurgeStep::Release))
        }
        Next::HandBack { why, surplus, ending } => match hand_back(pods, surge, why, *surplus, *ending) {
            Some(finding) => finding,
            None => return,
        },
    };
    pass.add_whatever_the_mode(finding);
}

fn hand_back<'a>(
    pods: &LivePods<'a>,
    surge: &Surge<'a>,
    why: &str,
    surplus: Option<&'a Pod>,
    ending: Ending,
) -> Option<Finding<'a>> {
    let (family, set, at) = (pods.family, surge.set?, pods.now());
    let (note, severity, then) = match ending {
        Ending::Undone => (None, Severity::Info, ""),
        Ending::Removed => (None, Severity::Info, "; that removes it without asking a disruption budget"),
        Ending::Failed { has_run } => {
            let failure = FailedSurge { began: surge.began.unwrap_or(at), at, has_run, cause: &clip(why, 400) };
            (Some(failure.to_string().into()), Severity::Warning, "")
        }
    };
    let to = family.target(set.member());
    // With a reference to a ReplicaSet that has just gone, the garbage collector would take it.
    let mut premises = vec![Premise::Unchanged { object: to.clone() }];
    // A lagging watch can hide the replacement, and the ReplicaSet would then choose the pod that goes. That cannot be
    // confirmed while some of its dead pods are left out of the snapshot.
    if surplus.is_none() && surge.pod.ready && set.desired > 0 && pods.snapshot().omitted.is_empty() {
        premises.push(Premise::NoOtherPods { of: to.clone() });
    }
    // A lagging watch on nodes would undo what a command has begun just after a cordon.
    if surge.is_for_node && pods.snapshot().facts.is_on_uncordoned_node(surge.pod) {
        premises.extend(surge.pod.node.clone().map(|node| Premise::Cordon { node, is_cordoned: false }));
    }
    let step = SurgeStep::HandBack { to, note, surplus: surplus.map(|pod| family.target(pod.into())) };
    let reason = format!("it is handed back to {}, since {why}{then}", set.title());
    let finding = Finding::new(family.member_of(surge.pod), reason).topic("hand back").severity(severity);
    Some(finding.write(Write::Surge(step)).resting_on(premises))
}
