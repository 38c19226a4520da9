//! What happens next to a workload's pods, given all the demands on them. Nothing here asks, writes or remembers.

use super::{
    Demand, Hold, Limits, LivePods, Stage,
    canary::{self, Gate},
    limits::{self, Delay, Need},
    method::{self, Method, Refusal},
    notice, pace,
    stage::Role,
    state::Restart,
    surge::{self, Next, Surge},
};
use crate::{
    model::Pod,
    protocol::{Action, ConfigState, Observed, Trial, Turn},
    settings::{Rule, Strategy},
    time::{Time, brief},
};

pub struct Decision<'a> {
    /// What becomes of each pod that a surge has moved.
    pub surges: Vec<(Surge<'a>, Next<'a>)>,
    /// One for each demand, of which at most one that is enforced acts.
    pub outcomes: Vec<Outcome<'a>>,
}

pub struct Outcome<'a> {
    pub restart: Restart<'a>,
    pub step: Step<'a>,
    /// What the workload's labels have to say before that step is taken.
    pub stage: Stage,
    pub turn: Option<Turn>,
    /// `None` if it has nothing to tell the other consumers of its config.
    pub trial: Option<Trial>,
    /// Whether it depends on how those are getting on.
    pub heeds_peers: bool,
}

#[derive(Clone)]
pub enum Step<'a> {
    Done,
    Act(Act<'a>),
    Wait(Wait),
}

#[derive(Clone)]
pub struct Act<'a> {
    pub how: Replace<'a>,
    /// Whether it is about pods that serve nothing, so that it puts nothing at risk.
    pub is_repair: bool,
}

#[derive(Clone)]
pub enum Replace<'a> {
    Evict(Vec<&'a Pod>),
    Surge(&'a Pod),
    /// Say that this pod goes next.
    Notice(&'a Pod),
    /// Change the pod template, so that the workload's own controller replaces the pods.
    Stamp,
    /// The same, for an only pod that must stop before the next one starts.
    StampForOnlyPod,
}

#[derive(Clone)]
pub enum Wait {
    /// The cutoff has not passed.
    Scheduled,
    Refused(Refusal),
    /// Its rule holds it back. This is the step that it would take otherwise, if that is a wait.
    Held(Hold, Option<Box<Wait>>),
    Limit(Delay),
    Turn,
    Canary(String),
    /// The change has failed in other workloads.
    FailedElsewhere(String),
    Failed(String),
    /// For a replacement to come up, or to be proven.
    Replacement(String),
    /// For the workload's own controller.
    Controller(&'static str),
    MissingConfig(String),
    /// For the notice that it has given, or for another process's.
    Notice(String),
    Surge,
    /// Another demand is replacing the same pods.
    OtherDemand,
}

/// `demands` has a requested restart first. `sources` are the rules that can have moved a pod, whose demand may have
/// gone since.
pub fn decide<'a>(pods: &'a LivePods<'a>, demands: &'a [Demand], sources: &[(&'static Rule, Limits)]) -> Decision<'a> {
    let old_config = demands.iter().find(|demand| demand.is_for_config()).map(|demand| &demand.pods);
    let restarts: Vec<Restart<'a>> = demands.iter().map(|demand| Restart::new(pods, demand, old_config)).collect();
    let surges = surge::decide(pods, &restarts, sources);

    let mut steps: Vec<Step<'a>> = Vec::new();
    for restart in &restarts {
        let is_taken = restarts.iter().zip(&steps).any(|(earlier, step)| is_replacing_pods(earlier, step));
        steps.push(next_step(restart, &restarts, is_taken));
    }
    let mut outcomes: Vec<Outcome<'a>> = restarts.into_iter().zip(steps).map(Outcome::within_limits).collect();
    let_one_act(&mut outcomes);
    Decision { surges, outcomes }
}

/// What the demand needs next, leaving aside the other workloads. The first test that fits ends it.
fn next_step<'a>(restart: &Restart<'a>, all: &[Restart<'a>], is_taken: bool) -> Step<'a> {
    let Restart { pods, demand, queue, .. } = restart;
    if queue.is_empty() {
        return Step::Done;
    }
    if pods.is_surging() {
        return match (surge::outdated_replacement(restart), restart.unproven()) {
            (Some(pod), _) => evict(vec![pod], true),
            (None, Some(why)) if restart.verdict.has_failed() => Step::Wait(Wait::Failed(why)),
            (None, _) => Step::Wait(Wait::Surge),
        };
    }
    // A drain would evict the old pod as soon as its replacement is Ready, which is before that fails.
    if demand.is_for_node() && all.iter().any(Restart::has_bad_config) {
        let why = "new pods fail on its changed config, so the old ones may be all that works; correct that first";
        return Step::Wait(Wait::Refused(why.to_owned().into()));
    }
    let strategy = match &demand.strategy {
        Ok(strategy) => *strategy,
        Err(why) => return Step::Wait(Wait::Refused(why.clone().into())),
    };
    let method = method::choose(restart, strategy, canary::is_trial(restart));
    // The pod that a failed surge has spared is the only one with config that works, even while it is unready.
    // Only a surge that found no node says nothing against a rollout.
    let is_way_round = matches!(method, Ok(Method::Rollout)) && restart.failed_surge().is_some_and(|it| !it.has_run);
    if !is_way_round && let Some(pause) = method::pause_after_failed_surge(restart) {
        return Step::Wait(Wait::Refused(pause));
    }
    let broken: Vec<&Pod> = restart.broken().collect();
    // Downtime is no reason to refuse where nothing serves, and no strategy keeps a correction from its broken pods.
    let needs_no_method = !broken.is_empty()
        && !demand.is_for_node()
        && (demand.is_for_config() || (strategy != Strategy::Rollout && !queue.iter().any(|pod| pod.ready)));
    let method = match method {
        Err(refusal) if !needs_no_method => return Step::Wait(Wait::Refused(refusal)),
        method => method.unwrap_or(Method::Evict),
    };
    // A replacement that was created before the cutoff would be outdated too, and go in its turn.
    if !restart.is_due() {
        return Step::Wait(Wait::Scheduled);
    }
    // A surge takes no pod until its replacement is proven, so it may be tried again once its pause is over.
    let is_retry = method == Method::Surge && restart.failed_surge().is_some() && restart.verdict.is_untried();
    if restart.has_failed() && !is_retry {
        let why = restart.unproven().unwrap_or_else(|| "a new pod has failed, so the old ones stay".into());
        return Step::Wait(Wait::Failed(why));
    }
    let corrects_broken_pods = !broken.is_empty() && limits::is_correction(restart);
    if !corrects_broken_pods && let Some(delay) = limits::delay(restart) {
        return Step::Wait(Wait::Limit(delay));
    }
    let step = if broken.is_empty() {
        replace_serving_pods(restart, method, all, is_taken)
    } else if demand.is_for_node() && method == Method::Surge {
        Step::Act(Act { how: Replace::Surge(broken[0]), is_repair: true })
    } else {
        replace_broken_pods(restart, strategy == Strategy::Rollout && method == Method::Rollout, broken)
    };
    // A running pod survives the loss of its ConfigMap or Secret, but its replacement would not start.
    match missing_config(pods) {
        Some(missing) if matches!(step, Step::Act(_)) => Step::Wait(Wait::MissingConfig(missing)),
        _ => step,
    }
}

fn replace_serving_pods<'a>(restart: &Restart<'a>, method: Method, all: &[Restart<'a>], is_taken: bool) -> Step<'a> {
    let Restart { pods, queue, .. } = restart;
    if let Some(why) = pods.busy() {
        return Step::Wait(Wait::Controller(why));
    }
    // If the last replacement never works, the old pods are all that serves. It does not matter whose it is.
    let is_idle = |other: &Restart<'_>| other.demand.is_for_node() && !other.demand.limits.is_enforced;
    let mut under_way = all.iter().filter(|other| other.is_due() && !other.queue.is_empty() && !is_idle(other));
    if let Some(why) = restart.unproven().or_else(|| under_way.find_map(Restart::unproven)) {
        return Step::Wait(Wait::Replacement(why));
    }
    if let Some(why) = notice::in_the_way(restart) {
        return Step::Wait(Wait::Notice(why));
    }
    let act = |how| Step::Act(Act { how, is_repair: false });
    match method {
        // The rollout would take its own maxUnavailable on top of the pods that the other demand takes.
        Method::Rollout if is_taken => Step::Wait(Wait::OtherDemand),
        Method::Rollout => act(Replace::Stamp),
        Method::Surge if pods.available() >= pods.desired() => after_notice(restart, Replace::Surge(queue[0])),
        Method::Surge => Step::Wait(Wait::Replacement(restart.shortage())),
        Method::Evict => match pace::room(restart).min(queue.len()) {
            0 => Step::Wait(Wait::Replacement(restart.shortage())),
            _ if must_stop_first(pods) => act(Replace::StampForOnlyPod),
            _ if restart.demand.is_for_node() => after_notice(restart, Replace::Evict(vec![queue[0]])),
            room => evict(queue[..room].to_vec(), false),
        },
    }
}

/// `how` takes the first pod of the queue.
fn after_notice<'a>(restart: &Restart<'a>, how: Replace<'a>) -> Step<'a> {
    let (pod, act) = (restart.queue[0], |how| Step::Act(Act { how, is_repair: false }));
    match notice::progress(restart) {
        notice::Progress::Needed => act(Replace::Notice(pod)),
        notice::Progress::Running => Step::Wait(Wait::Notice(format!(
            "pod {} has a notice of {}, so that no other process takes a second pod",
            pod.meta.name,
            brief(notice::PERIOD)
        ))),
        notice::Progress::Over => act(how),
    }
}

/// Broken pods wait for no proof and no rollout. They may be what both are waiting for.
fn replace_broken_pods<'a>(restart: &Restart<'a>, would_stamp: bool, mut broken: Vec<&'a Pod>) -> Step<'a> {
    let pods = restart.pods;
    let repair = |how| Step::Act(Act { how, is_repair: true });
    let is_refused = pods.refusal(broken[0], Action::Evict).is_some();
    // A stamp takes the serving pods too, so it needs all that a restart needs in order to begin.
    let may_take_all = limits::delay(restart).is_none() && limits::has_turn(restart);
    if would_stamp && may_take_all && (is_refused || !canary::is_trial(restart)) {
        return Step::Act(Act { how: Replace::Stamp, is_repair: false });
    }
    // In a stalled rollout the pods that are down are the rollout's doing, and leave no room by any count.
    let room = if pods.busy().is_some() { restart.demand.limits.max_unavailable } else { pace::room(restart) };
    if room == 0 {
        return Step::Wait(Wait::Replacement(restart.shortage()));
    }
    if must_stop_first(pods) {
        return repair(Replace::StampForOnlyPod);
    }
    // A budget can refuse an unready pod for good, but lets it go once a replacement serves.
    let may_surge = !restart.demand.is_for_node() && pods.busy().is_none();
    if is_refused && may_surge && method::obstacle_to_surge(restart, Strategy::Surge).is_none() {
        return repair(Replace::Surge(broken[0]));
    }
    broken.truncate(room);
    evict(broken, true)
}

fn evict(pods: Vec<&Pod>, is_repair: bool) -> Step<'_> {
    Step::Act(Act { how: Replace::Evict(pods), is_repair })
}

/// Recreate promises that two never run at once, but a ReplicaSet replaces an evicted pod while that still runs.
fn must_stop_first(pods: &LivePods<'_>) -> bool {
    pods.workload.recreate && pods.desired() == 1
}

/// Why a replacement could not start.
fn missing_config(pods: &LivePods<'_>) -> Option<String> {
    let mut required = pods.workload.uses.iter().filter(|config| config.required);
    required.find_map(|config| match pods.snapshot().facts.config.get(&config.id())? {
        ConfigState::Unreadable(error) => Some(format!("{config} could not be read: {error}")),
        ConfigState::Pending => Some(format!("{config} has not been read yet")),
        // Without the permission to look, the first replacement is what shows whether pods can start.
        state => state.shortfall(config),
    })
}

fn is_replacing_pods(restart: &Restart<'_>, step: &Step<'_>) -> bool {
    restart.demand.limits.is_enforced && matches!(step, Step::Act(_) | Step::Wait(Wait::Replacement(_)))
}

/// Two demands that each took their share would take twice the limit. A drain comes first, since the budget that holds
/// it up may refuse the others' evictions for ever. Then comes a repair, and then a request.
///
/// The other keeps its claim to a turn. Without the turn it would not act, and so claim one again, without end.
fn let_one_act(outcomes: &mut [Outcome<'_>]) {
    let mut acting: Vec<&mut Outcome<'_>> = outcomes
        .iter_mut()
        .filter(|it| it.restart.demand.limits.is_enforced && matches!(it.step, Step::Act(_)))
        .collect();
    acting.sort_by_key(|Outcome { restart, step, .. }| {
        (!restart.demand.is_for_node(), !matches!(step, Step::Act(Act { is_repair: true, .. })))
    });
    for outcome in acting.into_iter().skip(1) {
        outcome.step = Step::Wait(Wait::OtherDemand);
        outcome.stage = stage_for(&outcome.restart, &outcome.step, &Gate::Try);
    }
}

impl<'a> Outcome<'a> {
    /// Applies what depends on other workloads, and the rule's own hold, to the step that the demand needs.
    fn within_limits((restart, needed): (Restart<'a>, Step<'a>)) -> Self {
        let trial = canary::trial(&restart, &needed);
        let gate = canary::gate(&restart, trial.unwrap_or(Trial::Unable));
        let allowed = match (&needed, &gate) {
            (Step::Act(_), Gate::Held(why)) => Step::Wait(Wait::FailedElsewhere(why.clone())),
            (Step::Act(act), _) if act.is_repair && limits::is_correction(&restart) => needed,
            // Before the turn, or a workload that waits for the canary could have the turn that the canary waits for.
            (Step::Act(act), Gate::Await(why)) if !act.is_repair => Step::Wait(Wait::Canary(why.clone())),
            (Step::Act(_), _) if !limits::has_turn(&restart) => Step::Wait(Wait::Turn),
            _ => needed,
        };
        let turn = limits::claim(&restart, need_of_turn(&restart, &allowed));
        let step = match (restart.demand.hold, allowed) {
            (None, step) => step,
            (Some(hold), Step::Wait(wait)) => Step::Wait(Wait::Held(hold, Some(wait.into()))),
            (Some(hold), _) => Step::Wait(Wait::Held(hold, None)),
        };
        let stage = stage_for(&restart, &step, &gate);
        let trial = match (trial, &gate) {
            // The others have to learn of it in the same breath, or two would each take themselves for the first.
            _ if stage.is_canary() && !restart.demand.stage.is_canary() => Some(Trial::Running),
            // Otherwise a good change of another of its objects would wait for it for ever.
            (Some(Trial::Able(_)), Gate::Held(_)) => Some(Trial::Unable),
            _ => trial,
        };
        Self { restart, step, stage, turn, trial, heeds_peers: gate != Gate::Open }
    }
}

fn need_of_turn(restart: &Restart<'_>, step: &Step<'_>) -> Need {
    let Demand { hold, stage, .. } = restart.demand;
    let could_act = matches!(step, Step::Act(_) | Step::Wait(Wait::Turn));
    match step {
        Step::Done | Step::Wait(Wait::Scheduled | Wait::Refused(_) | Wait::Canary(_) | Wait::FailedElsewhere(_)) => {
            Need::None
        }
        // A turn that was taken while changes are gathered would keep the others waiting for nothing. But one that is in
        // line keeps its place, or config that keeps changing would send it to the back each time.
        _ if hold.is_some() && (stage.waiting().is_none() || *hold == Some(Hold::Reported)) => Need::None,
        _ if restart.has_begun() => Need::ToGoOn,
        _ if could_act => Need::ToBegin,
        _ => Need::None,
    }
}

/// What the labels of a restart for a change of config have to say for this step.
fn stage_for(restart: &Restart<'_>, step: &Step<'_>, gate: &Gate) -> Stage {
    let (demand, now) = (restart.demand, restart.pods.now());
    let mut stage = demand.stage;
    // A command's reasons to wait may not be the sidecar's, so it notes none, unless it records the change itself.
    let is_silent = restart.pods.snapshot().observed == Observed::Once
        && demand.unrecorded.is_none()
        && !matches!(step, Step::Act(_));
    if !demand.is_for_config() || demand.hold.is_some() || is_silent {
        return stage;
    }
    let is_open = !restart.queue.is_empty() || (stage.is_canary() && limits::is_recent(restart));
    // In a rollout that someone else began, the new template is as likely to be at fault.
    let is_its_own = !restart.pods.is_rolling() || stage.is_stamped;
    if is_open && is_its_own && restart.verdict.has_failed() && !restart.has_proven_replacement() {
        stage.has_failed = true;
    }
    // It has worked after all, so a later outage is not to be blamed on this change.
    if restart.queue.is_empty() && restart.verdict.is_proven() {
        stage.has_failed = false;
    }
    let may_begin = limits::delay(restart).is_none() && limits::has_turn(restart);
    let is_to_begin = !restart.has_begun() && (demand.limits.can_delay() || stage.waiting().is_some());
    match step {
        Step::Done => {}
        Step::Act(_) if is_to_begin && may_begin => stage.begin(now),
        _ if is_to_begin => stage.wait(now, limits::delay(restart).and_then(|delay| delay.until)),
        _ => {}
    }
    match step {
        Step::Act(act) if !act.is_repair => take_part(&mut stage, act, gate, now),
        Step::Wait(Wait::Canary(_)) if restart.pods.snapshot().facts.known_peers().is_some() => {
            stage.role = Some(Role::AwaitsCanary)
        }
        Step::Wait(Wait::FailedElsewhere(_)) => stage.role = Some(Role::Held),
        // Another workload has proven the change, so the fault is this one's own, and it is no canary for the next.
        _ if *gate == Gate::Open && restart.has_failed() && restart.pods.snapshot().facts.known_peers().is_some() => {
            stage.role = None
        }
        _ => {}
    }
    if (stage.has_failed, stage.is_stamped) != (demand.stage.has_failed, demand.stage.is_stamped) {
        stage.recorded.get_or_insert(demand.pods.cutoff);
    }
    stage
}

fn take_part(stage: &mut Stage, act: &Act<'_>, gate: &Gate, now: Time) {
    stage.is_stamped |= matches!(act.how, Replace::Stamp);
    if !stage.is_canary() {
        stage.role = (*gate == Gate::Try).then_some(Role::Canary(now));
    }
}
