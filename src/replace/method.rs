//! How a workload's pods are replaced: the strategy that applies to it, or why that cannot work and which would.

use std::time::Duration;

use super::{Cause, LivePods, MAX_UNAVAILABLE, Outdated, SURGE_TIMEOUT};
use crate::{
    kinds::Rollout,
    model::{
        ALLOW_DOWNTIME_ANNOTATION, KEEP_LABEL, MAX_UNAVAILABLE_ANNOTATION, RESTART_STAMPED_LABEL, RESTART_WITH_LABEL,
        STRATEGY_ANNOTATION, Workload,
    },
    pass::Pass,
    strategy::{Share, Strategy},
    surge::Note,
    text::clip,
    time::Time,
};

/// A surge that has failed is tried again after this many timeouts.
const TIMEOUTS_BETWEEN_TRIES: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// At most so many pods are down at once.
    Evict(usize),
    Surge,
    Rollout,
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

/// The strategy that the workload asks for itself. The error is about any of its annotations that bear on a restart.
pub fn own_strategy(workload: &Workload) -> Result<Option<Strategy>, String> {
    annotated(workload, ALLOW_DOWNTIME_ANNOTATION, |value| value.parse::<bool>().ok(), "true or false")?;
    annotated(workload, MAX_UNAVAILABLE_ANNOTATION, Share::parse, Share::EXPECTED)?;
    annotated(workload, STRATEGY_ANNOTATION, Strategy::named, Strategy::EXPECTED)
}

impl LivePods<'_> {
    /// The error is what no amount of waiting will change.
    pub fn method(&self, pass: &mut Pass<'_>, outdated: &Outdated<'_>) -> Result<Method, String> {
        let own = own_strategy(self.workload)?;
        let mut strategy = self.requested(outdated)?.or(own).or(pass.settings.strategy()).unwrap_or_default();
        // The template is stamped once. Pods that are left after that, as when it is reverted, go as they would anyway.
        let is_stamped = outdated.cause == Cause::Config || self.is_stamped_for(outdated.cutoff);
        if strategy == Strategy::Rollout && is_stamped {
            strategy = Strategy::Auto;
        }
        let share = self.workload.annotations.get(MAX_UNAVAILABLE_ANNOTATION).and_then(Share::parse);
        let evict = Method::Evict(share.unwrap_or(pass.settings.share(MAX_UNAVAILABLE)).of(self.workload.desired));
        // A pod that is down already costs no downtime. In a stalled rollout only such pods go, and one that is still
        // moving may replace them all.
        let is_free = !self.outdated(outdated).any(|(pod, _)| pod.ready)
            || self.stalling_rollout(outdated).next().is_some()
            || (is_stamped && self.is_rolling());
        let means_downtime = self.workload.desired == 1 && !self.allows_downtime();
        const DOWNTIME: &str = "evicting its only pod means downtime";
        match strategy {
            Strategy::Rollout => match self.obstacle_to_stamp(outdated) {
                Some(why) => Err(format!("{why}; use the strategy evict")),
                None => Ok(Method::Rollout),
            },
            _ if is_free => Ok(evict),
            Strategy::Surge => match self.obstacle_to_surge(pass) {
                Some(why) => Err(format!("it cannot surge, since {why}; {}", self.alternatives(outdated, false))),
                None => self.surge_unless_failed(pass, outdated),
            },
            Strategy::Auto | Strategy::Evict if !means_downtime => Ok(evict),
            Strategy::Auto => match self.obstacle_to_surge(pass) {
                Some(why) => {
                    Err(format!("{DOWNTIME}, and it cannot surge, since {why}; {}", self.alternatives(outdated, false)))
                }
                None => self.surge_unless_failed(pass, outdated),
            },
            Strategy::Evict => {
                let can_surge = self.obstacle_to_surge(pass).is_none();
                Err(format!("{DOWNTIME}; {}", self.alternatives(outdated, can_surge)))
            }
        }
    }

    pub(super) fn allows_downtime(&self) -> bool {
        self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true")
    }

    pub(super) fn is_stamped_for(&self, cutoff: Time) -> bool {
        self.workload.meta.labels.get(RESTART_STAMPED_LABEL).and_then(Time::from_label) == Some(cutoff)
    }

    /// The strategy that came with the request.
    fn requested(&self, outdated: &Outdated<'_>) -> Result<Option<Strategy>, String> {
        let label = self.workload.meta.labels.get(RESTART_WITH_LABEL);
        let Some(value) = label.filter(|_| outdated.cause == Cause::Request) else { return Ok(None) };
        match value.split_once('.').and_then(|(name, cutoff)| Strategy::named(name).zip(Time::from_label(cutoff))) {
            Some((strategy, cutoff)) => Ok(Some(strategy).filter(|_| cutoff == outdated.cutoff)),
            None => {
                Err(format!("label {RESTART_WITH_LABEL} is \"{}\", not STRATEGY.CUTOFF; remove it", clip(value, 63)))
            }
        }
    }

    fn obstacle_to_stamp(&self, outdated: &Outdated<'_>) -> Option<String> {
        if self.workload.on_delete {
            return Some("its OnDelete strategy would ignore a rollout".into());
        }
        if self.rollout == Rollout::Complete && self.workload.revisions.as_ref().is_some_and(|it| it.partition > 0) {
            return Some("its partition would keep some pods out of a rollout".into());
        }
        let (kept, _) = self.members.iter().find(|(pod, member)| member.exempt && outdated.includes(pod))?;
        Some(format!("a rollout would also replace pod {}, which has the label {KEEP_LABEL}", kept.meta.name))
    }

    fn obstacle_to_surge(&self, pass: &mut Pass<'_>) -> Option<String> {
        if !self.kind.uses_replica_sets() {
            return Some("only a Deployment can".into());
        }
        if !self.workload.can_surge {
            return Some(
                self.workload.surge_obstacle.as_deref().unwrap_or("this program is older than its policy").into(),
            );
        }
        // Every claim is asked about before any is judged, so that the plan's lookups do not depend on the answers.
        let claims: Vec<_> = self.workload.claims.iter().map(|name| (name, pass.claim_is_shareable(name))).collect();
        claims.into_iter().find_map(|(name, is_shareable)| match is_shareable {
            Some(true) => None,
            Some(false) => Some(format!("its claim {name} is not ReadWriteMany")),
            None => Some(format!("its claim {name} could not be read, and may not be ReadWriteMany")),
        })
    }

    /// When a surge of one of its pods last failed, when that one had begun, and why it failed.
    pub fn failed_surge(&self) -> Option<(Time, Time, &str)> {
        let failure = |note| if let Note::Failed { began, at, cause } = note { Some((at, began, cause)) } else { None };
        self.pods().filter_map(|pod| failure(Note::parse(pod.surge.as_deref()?)?)).max()
    }

    fn surge_unless_failed(&self, pass: &mut Pass<'_>, outdated: &Outdated<'_>) -> Result<Method, String> {
        // A change that came while it was under way may be the correction, which has not been tried.
        let Some((at, _, cause)) = self.failed_surge().filter(|(_, began, _)| *began >= outdated.cutoff) else {
            return Ok(Method::Surge);
        };
        let pause =
            pass.settings.wait(SURGE_TIMEOUT).max(Duration::from_secs(60)).saturating_mul(TIMEOUTS_BETWEEN_TRIES);
        let Some(retry) = pass.after(at, pause) else { return Ok(Method::Surge) };
        pass.look_again(retry);
        Err(format!(
            "its surge was undone at {at}, since {}; it is tried again at {retry}, or on a new request or change",
            clip(cause, 400)
        ))
    }

    /// What would work where the strategy in force does not.
    fn alternatives(&self, outdated: &Outdated<'_>, can_surge: bool) -> String {
        let is_single = self.workload.desired == 1 && !self.allows_downtime();
        let strategy = match () {
            () if !is_single => Some(Strategy::Evict),
            () if can_surge => Some(Strategy::Surge),
            () => self.obstacle_to_stamp(outdated).is_none().then_some(Strategy::Rollout),
        };
        let accept = format!("annotate it {ALLOW_DOWNTIME_ANNOTATION}=true");
        let Some(strategy) = strategy else { return format!("to accept downtime, {accept} and use the strategy auto") };
        let (name, how) = match outdated.cause {
            Cause::Request => (strategy.name(), "--strategy ".into()),
            Cause::Config => (strategy.name(), format!("annotation {STRATEGY_ANNOTATION}=")),
        };
        // Its own controller stops the pod before it starts the next.
        let has_gap = strategy == Strategy::Rollout && (self.workload.recreate || !self.kind.uses_replica_sets());
        let cost = if has_gap { ", with the downtime of any rollout of it" } else { "" };
        let otherwise = if is_single { format!(", or {accept}") } else { String::new() };
        format!("use the strategy {name} ({how}{name}){cost}{otherwise}")
    }
}
