//! The restart engine: the only place that orders an eviction, a surge or a stamp in order to replace a pod.
//!
//! ```text
//! restart label, config change, drain  ->  Demand {pods, why, strategy, limits}
//! decide(pods, demands)                ->  Evict | Surge | Stamp | Wait(reason)
//! ```
//!
//! A rule only produces a [`Demand`]. [`decide`](decide::decide) sees all of a workload's demands together, and keeps
//! four promises:
//!
//! 1. No serving pod goes while the last replacement is unproven or has failed ([`replacements`]).
//! 2. A correction always lands: whatever is stalled, broken pods with outdated config go first.
//! 3. A change that cannot land says so, with the strategy that would work ([`method`]).
//! 4. Undoing a surge removes that surge's replacement, and no other pod ([`surge`]).
//!
//! Nothing happens until the cutoff has passed, so a replacement is never a target, and each pod goes exactly once.
//! What is left to do is read from the pods, and they are chosen in a fixed order ([`pace`]). So two processes, or one
//! with a lagging watch, choose the same ones. A request for a node, which only its command knows of, gives [`notice`].

mod block;
mod canary;
mod decide;
mod demand;
mod directives;
mod limits;
mod method;
mod node;
mod notice;
mod pace;
mod pods;
mod replacements;
mod stage;
mod state;
mod surge;

pub(crate) use self::{
    block::{Block, Covered, cordon_first, shared_budget},
    demand::{BadCutoff, Cause, Changed, Demand, Hold, Outdated, Unrecorded, correction, cutoff},
    limits::{CANARY, Limits, MAX_UNAVAILABLE, MAX_WORKLOADS, MIN_INTERVAL, SETTLE, SURGE_TIMEOUT, WINDOW},
    method::{obstacle_to_surge_off_node, own_strategy},
    node::{OffNode, asked_off_node, held_on_cordoned_nodes},
    pods::LivePods,
    stage::Stage,
};
use self::{
    decide::{Outcome, Step, Wait},
    directives::Rendered,
};
use crate::{
    family::{Family, proof},
    pass::Pass,
    protocol::{Lookup, Observed, Progress, WriteKind},
    settings::Rule,
};

/// How far each demand has got.
#[derive(Default)]
pub struct Summaries(Vec<Summary>);

pub struct Summary {
    rule: &'static Rule,
    is_for_node: bool,
    pub progress: Progress,
    /// Whether it is for a change of config that is due, but that the workload's labels do not show yet.
    pub awaits_record: bool,
}

impl Summaries {
    /// That of the rule's demand that pods leave their node.
    pub fn off_node(&self, rule: &Rule) -> Option<&Summary> {
        self.0.iter().find(|summary| summary.rule == rule && summary.is_for_node)
    }

    /// That of its other demand. `None` if it has made none.
    pub fn of(&self, rule: &Rule) -> Option<&Summary> {
        self.0.iter().find(|summary| summary.rule == rule && !summary.is_for_node)
    }
}

/// Decides what is to happen to the workload's pods, and writes that into the plan. `sources` are all the rules that
/// can make a demand.
///
/// It runs even without a demand and whatever the rules' modes, since nothing else would ever remove a moved pod.
pub fn run(
    family: &Family<'_>,
    demands: &[Demand],
    sources: impl Iterator<Item = &'static Rule>,
    pass: &mut Pass<'_>,
) -> Summaries {
    if (demands.is_empty() && family.moved().next().is_none()) || family.snapshot.unreadable().is_some() {
        return Summaries::default();
    }
    let Some(pods) = LivePods::of(family, pass) else { return Summaries::default() };
    let surging = sources.filter(|rule| rule.writes.contains(&WriteKind::Surge));
    let sources: Vec<_> = surging.map(|rule| (rule, Limits::of(rule, pods.workload, pass))).collect();
    let decision = decide::decide(&pods, demands, &sources);

    let mut rendered = Rendered::default();
    for (surge, next) in &decision.surges {
        pass.set_rule(surge.rule);
        directives::surge(&pods, surge, next, pass);
    }
    for outcome in &decision.outcomes {
        pass.set_rule(outcome.restart.demand.rule);
        ask(&pods, outcome, pass);
        directives::outcome(outcome, &mut rendered, pass);
    }
    let summary = |Outcome { restart, step, .. }: &Outcome<'_>| Summary {
        rule: restart.demand.rule,
        is_for_node: restart.demand.is_for_node(),
        progress: directives::progress(restart, step),
        awaits_record: restart.demand.unrecorded.is_some() && restart.demand.hold.is_none(),
    };
    Summaries(decision.outcomes.iter().map(summary).collect())
}

/// Asks for what would make the decision more exact. The caller looks it up, and has the family judged again.
fn ask(pods: &LivePods<'_>, Outcome { restart, step, .. }: &Outcome<'_>, pass: &mut Pass<'_>) {
    let workload = pods.workload;
    if restart.is_followed() && !restart.verdict.is_proven() {
        for pod in pods.all().filter(|pod| proof::needs_probe_events(pod, workload, pods.now())) {
            pass.look_up(Lookup::Probes { uid: pod.meta.uid.clone() });
        }
    }
    if restart.queue.is_empty() {
        return;
    }
    if workload.surge_obstacle.is_none() {
        workload.claims.iter().for_each(|name| pass.look_up(Lookup::Claim { name: name.clone() }));
    }
    if restart.broken().next().is_some() {
        pass.look_up(Lookup::Budgets);
    }
    if restart.demand.hold.is_none() && matches!(step, Step::Act(_) | Step::Wait(Wait::MissingConfig(_))) {
        for config in workload.uses.iter().filter(|config| config.required) {
            pass.config(config, false);
        }
    }
}

/// Notes that a restart is due, with this many pods to go. It counts as blocked until that number changes.
pub(crate) fn note_blocked(pods: &LivePods<'_>, pods_left: usize, pass: &mut Pass<'_>) {
    if pass.is_enforced() && pods.snapshot().observed != Observed::Once {
        let since = pass.keep_timer(&pods.workload.meta.uid, &limits::pods_left(pods_left));
        pass.blocked_since(since);
    }
}
