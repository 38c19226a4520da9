//! How a workload's serving pods are replaced: the strategy that applies to it, or why that cannot work and which would.

use std::time::Duration;

use super::{
    Block, LivePods, OffNode, shared_budget,
    state::{Restart, is_replacement},
};
use crate::{
    family::kinds::Rollout,
    model::{ALLOW_DOWNTIME_ANNOTATION, KEEP_LABEL, MAX_UNAVAILABLE_ANNOTATION, STRATEGY_ANNOTATION, Workload},
    protocol::{Action, WriteKind},
    settings::{Share, Strategy},
    text::clip,
    time::Time,
};

/// A surge that has failed is tried again after this many timeouts, each of at least a minute.
const TIMEOUTS_BETWEEN_TRIES: u32 = 6;
/// A refusal that a write has met is forgotten within this time, and the write is then tried again.
const RETRY_REFUSED: Duration = Duration::from_secs(60);
const DOWNTIME: &str = "evicting its only pod means downtime";

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Evict,
    Surge,
    Rollout,
}

/// Why no pod can be replaced. No amount of waiting changes that, unless there is a time to try again.
#[derive(Clone)]
pub struct Refusal {
    pub why: String,
    pub retry: Option<Time>,
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self { why, retry: None }
    }
}

/// The strategy that the workload asks for itself. The error is about any of its annotations that bear on a restart.
pub fn own_strategy(workload: &Workload) -> Result<Option<Strategy>, String> {
    annotated(workload, ALLOW_DOWNTIME_ANNOTATION, |value| value.parse::<bool>().ok(), "true or false")?;
    annotated(workload, MAX_UNAVAILABLE_ANNOTATION, Share::parse, Share::EXPECTED)?;
    annotated(workload, STRATEGY_ANNOTATION, Strategy::named, Strategy::EXPECTED)
}

/// The value of an annotation. A misspelt one is taken as no answer at all, and gives the reason to restart nothing.
fn annotated<T>(
    workload: &Workload,
    key: &str,
    parse: impl Fn(&str) -> Option<T>,
    expected: &str,
) -> Result<Option<T>, String> {
    let read =
        |value| parse(value).ok_or_else(|| format!("annotation {key} is \"{}\", not {expected}", clip(value, 40)));
    workload.annotations.get(key).map(read).transpose()
}

/// `is_trial` is whether other workloads wait to see what becomes of this one.
pub fn choose(restart: &Restart<'_>, strategy: Strategy, is_trial: bool) -> Result<Method, Refusal> {
    let Restart { pods, demand, .. } = restart;
    if let Some(off_node) = demand.off_node() {
        return off_its_node(restart, off_node);
    }
    if strategy != Strategy::Rollout {
        return match without_stamp(restart, strategy) {
            Err(_) if demand.falls_back && may_fall_back(restart) => Ok(Method::Rollout),
            method => method,
        };
    }
    if demand.stage.is_stamped {
        return after_stamp(restart);
    }
    match obstacle_to_stamp(pods) {
        // Nobody is there to choose another strategy, and evictions reach the pods that a stamp would not.
        Some(_) if demand.is_for_config() && has_partition(pods) && !pods.workload.on_delete => {
            without_stamp(restart, Strategy::Auto)
        }
        Some(why) if demand.is_for_config() => Err(format!("{why}; opt in with evict instead").into()),
        Some(why) => Err(format!("{why}; use the strategy evict").into()),
        // A rollout goes by Ready alone, so a pod that crashes after its first probe would take all the others with it.
        None if is_trial || (demand.stage.is_canary() && !restart.verdict.is_untried()) => in_place_of_stamp(restart),
        None if demand.is_for_config() && is_half_done(restart) => in_place_of_stamp(restart),
        None => Ok(Method::Rollout),
    }
}

/// By surge wherever an eviction would be refused or mean downtime. A stamp would change the template, so there is none.
fn off_its_node(restart: &Restart<'_>, off_node: &OffNode) -> Result<Method, Refusal> {
    let (pods, pod) = (restart.pods, restart.queue[0]);
    if off_node.is_asked && !pod.is_older_than(off_node.since) {
        return Err(format!("pod {} has been put on the node in spite of the cordon", pod.meta.name).into());
    }
    let block = off_node.blocks.get(&pod.meta.uid);
    let objection = pods.refusal(pod, Action::Evict).or(pods.snapshot().facts.found.objection_to_evicting(pod));
    let means_downtime = means_downtime(pods) && !pods.is_broken(pod);
    let may_evict = !restart.demand.only_surges() && block.is_none() && !means_downtime;
    let obstacle = obstacle_to_surge_off_node(pods, block).map(Refusal::from).or_else(|| refused_move(restart));
    // A surge costs no pod if the replacement comes back to the node, or if this is the only one.
    let is_better_surged = objection.is_some() || pods.workload.tolerates_cordon || (pods.desired() == 1 && pod.ready);
    match obstacle {
        None if !off_node.is_asked && let Some(budget) = shared_budget(pod, pods.snapshot()) => Err(format!(
            "PodDisruptionBudget {budget} covers other workloads too, so a drain could spend the room that a surge makes on \
             one of theirs; give each its own budget, or stop the drain and run: revkeeper restart --node {}",
            pod.node.as_deref().unwrap_or_default()
        ).into()),
        None if is_better_surged || !may_evict => surge_unless_failed(restart),
        Some(Refusal { why, retry }) if !may_evict => {
            let why = match block {
                Some(block) => format!("it cannot surge, since {why}; {}", block.fix(pod, pods.snapshot())),
                None => format!(
                    "{DOWNTIME}, and it cannot surge, since {why}; leave it to the drain, or annotate it \
                     {ALLOW_DOWNTIME_ANNOTATION}=true"
                ),
            };
            Err(Refusal { why, retry })
        }
        _ => Ok(Method::Evict),
    }
}

/// `block` is what keeps a drain from evicting the pod.
pub fn obstacle_to_surge_off_node(pods: &LivePods<'_>, block: Option<&Block>) -> Option<String> {
    if block.is_some_and(|block| !block.yields_to_surge()) {
        return Some("one more pod would not let it go".into());
    }
    match own_strategy(pods.workload) {
        Err(why) => Some(why),
        Ok(Some(Strategy::Evict)) => Some(format!("its annotation {STRATEGY_ANNOTATION} is evict")),
        Ok(strategy) => obstacle_in_workload(pods, strategy.unwrap_or_default()),
    }
}

/// A stamp would replace the pods that have the change already, as those of a rollout that has resumed by itself do.
fn is_half_done(Restart { pods, demand, queue, .. }: &Restart<'_>) -> bool {
    pods.busy().is_none() && pods.all().filter(|pod| is_replacement(demand, pod)).count() >= queue.len()
}

fn without_stamp(restart: &Restart<'_>, strategy: Strategy) -> Result<Method, Refusal> {
    let pods = restart.pods;
    if strategy != Strategy::Surge && !means_downtime(pods) {
        return Ok(Method::Evict);
    }
    let obstacle = obstacle_to_surge(restart, strategy);
    let instead = alternatives(restart, obstacle.is_none());
    match (strategy, obstacle) {
        (Strategy::Evict, _) => Err(format!("{DOWNTIME}; {instead}").into()),
        (_, None) => surge_unless_failed(restart),
        (Strategy::Surge, Some(Refusal { why, retry })) => {
            Err(Refusal { why: format!("it cannot surge, since {why}; {instead}"), retry })
        }
        (_, Some(Refusal { why, retry })) => {
            Err(Refusal { why: format!("{DOWNTIME}, and it cannot surge, since {why}; {instead}"), retry })
        }
    }
}

/// A surge whose replacement ran and failed is no reason for a rollout, which would spread that failure.
fn may_fall_back(restart: &Restart<'_>) -> bool {
    let has_failed = restart.has_failed() || restart.failed_surge().is_some_and(|failure| failure.has_run);
    !has_failed && !restart.demand.stage.is_stamped && obstacle_to_stamp(restart.pods).is_none()
}

/// The safest way that works, for a workload that would take a rollout.
fn in_place_of_stamp(restart: &Restart<'_>) -> Result<Method, Refusal> {
    let pods = restart.pods;
    if obstacle_to_surge(restart, Strategy::Auto).is_none() {
        return match surge_unless_failed(restart) {
            Err(_) if may_fall_back(restart) => Ok(Method::Rollout),
            method => method,
        };
    }
    // It has chosen a strategy that no disruption budget holds up.
    let is_refused = restart.queue.first().is_some_and(|pod| pods.refusal(pod, Action::Evict).is_some());
    Ok(if pods.desired() == 1 || is_refused { Method::Rollout } else { Method::Evict })
}

/// The template is stamped once. Pods are left after that if the stamp was reverted, or the rollout undone.
fn after_stamp(restart: &Restart<'_>) -> Result<Method, Refusal> {
    let pods = restart.pods;
    if pods.busy().is_some() {
        return Ok(Method::Evict);
    }
    if !restart.verdict.is_untried() || restart.has_failed() {
        return without_stamp(restart, Strategy::Auto);
    }
    // Whoever undid it may have seen it fail, and its pods have gone with it. A surge finds out at no pod's cost.
    match obstacle_to_surge(restart, Strategy::Auto) {
        None => surge_unless_failed(restart),
        Some(Refusal { retry, .. }) => {
            let why = format!(
                "its rollout was undone before a new pod was proven, so the old ones stay; to try again: {}",
                pods.restart_command()
            );
            Err(Refusal { why, retry })
        }
    }
}

fn surge_unless_failed(restart: &Restart<'_>) -> Result<Method, Refusal> {
    pause_after_failed_surge(restart).map_or(Ok(Method::Surge), Err)
}

/// Why no pod goes for now, if a surge for this demand has failed.
pub fn pause_after_failed_surge(restart: &Restart<'_>) -> Option<Refusal> {
    let failure = restart.failed_surge()?;
    let timeout = restart.demand.limits.surge_timeout.max(Duration::from_secs(60));
    // Whoever drains a node may add another at any moment, and a pod that gets no node costs nothing.
    let is_for_node = restart.demand.is_for_node();
    let pause =
        if is_for_node && !failure.has_run { RETRY_REFUSED } else { timeout.saturating_mul(TIMEOUTS_BETWEEN_TRIES) };
    let retry = failure.at.plus(pause);
    if restart.pods.now() >= retry {
        return None;
    }
    if restart.demand.is_asked_off_node() {
        return Some(format!("its surge was undone, since {}", clip(failure.cause, 400)).into());
    }
    // A surge that finds no room for its pod never works, however often it is tried.
    let instead = match (failure.has_run, is_for_node) {
        (true, _) => String::new(),
        (false, true) => "; make room for it on another node".into(),
        (false, false) => format!("; or {}", alternatives(restart, false)),
    };
    let occasion = if is_for_node { "cordon" } else { "change" };
    let why = format!(
        "its surge was undone at {}, since {}; it is tried again at {retry}, or on a new request or {occasion}{instead}",
        failure.at,
        clip(failure.cause, 400)
    );
    Some(Refusal { why, retry: Some(retry) })
}

fn means_downtime(pods: &LivePods<'_>) -> bool {
    pods.desired() == 1 && !pods.allows_downtime()
}

/// Whether nothing serves for a while if its pods are replaced in this way.
pub fn has_downtime(pods: &LivePods<'_>, method: Method) -> bool {
    let workload = pods.workload;
    match method {
        Method::Surge => false,
        Method::Evict => pods.desired() == 1,
        Method::Rollout if workload.kind.uses_replica_sets() => {
            workload.recreate || workload.max_unavailable >= workload.desired
        }
        Method::Rollout => pods.desired() == 1,
    }
}

fn has_partition(pods: &LivePods<'_>) -> bool {
    pods.rollout == Rollout::Complete && pods.workload.revisions.as_ref().is_some_and(|it| it.partition > 0)
}

fn obstacle_to_stamp(pods: &LivePods<'_>) -> Option<String> {
    if pods.workload.on_delete {
        return Some("its OnDelete strategy would ignore a rollout".into());
    }
    if has_partition(pods) {
        return Some("its partition would keep some pods out of a rollout".into());
    }
    let kept = pods.all().find(|pod| pods.is_kept(pod))?;
    Some(format!("a rollout would also replace pod {}, which has the label {KEEP_LABEL}", kept.meta.name))
}

pub fn obstacle_to_surge(restart: &Restart<'_>, strategy: Strategy) -> Option<Refusal> {
    obstacle_in_workload(restart.pods, strategy).map(Refusal::from).or_else(|| refused_move(restart))
}

fn obstacle_in_workload(pods: &LivePods<'_>, strategy: Strategy) -> Option<String> {
    let workload = pods.workload;
    if let Some(obstacle) = &workload.surge_obstacle {
        return Some(obstacle.to_string());
    }
    if workload.is_operator() && strategy != Strategy::Surge {
        return Some(
            "it would not be Available for a moment, on which Operator Lifecycle Manager fails an operator".into(),
        );
    }
    workload.claims.iter().find_map(|name| match pods.snapshot().facts.found.claims.get(name) {
        Some(true) => None,
        Some(false) => Some(format!("its claim {name} is not ReadWriteMany")),
        None => Some(format!("its claim {name} could not be read, and may not be ReadWriteMany")),
    })
}

fn refused_move(Restart { pods, queue, .. }: &Restart<'_>) -> Option<Refusal> {
    let why = queue.iter().find_map(|pod| pods.refusal(pod, Action::Patch))?;
    Some(Refusal { why: format!("moving its pod was refused ({why})"), retry: Some(pods.now().plus(RETRY_REFUSED)) })
}

/// What would work where the strategy in force does not.
fn alternatives(restart: &Restart<'_>, can_surge: bool) -> String {
    let pods = restart.pods;
    let accept = format!("annotate it {ALLOW_DOWNTIME_ANNOTATION}=true");
    if !restart.demand.rule.writes.contains(&WriteKind::Surge) {
        return format!("to accept downtime, {accept}");
    }
    let strategy = if !means_downtime(pods) {
        Strategy::Evict
    } else if can_surge {
        Strategy::Surge
    } else if obstacle_to_stamp(pods).is_none() && !restart.demand.stage.is_stamped {
        Strategy::Rollout
    } else {
        return format!("to accept downtime, {accept} and use the strategy auto");
    };
    let name = strategy.name();
    let how = if restart.demand.is_for_config() {
        format!("annotation {STRATEGY_ANNOTATION}=")
    } else {
        "--strategy ".into()
    };
    let has_gap = strategy == Strategy::Rollout && has_downtime(pods, Method::Rollout);
    let cost = if has_gap { ", with the downtime of any rollout of it" } else { "" };
    let otherwise = if means_downtime(pods) { format!(", or {accept}") } else { String::new() };
    format!("use the strategy {name} ({how}{name}){cost}{otherwise}")
}
