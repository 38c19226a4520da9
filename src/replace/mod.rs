//! Replacing the outdated pods of a workload, for `restart` and `config-change` alike.
//!
//! Nothing happens until the cutoff has passed, so a replacement is never a target, and each pod goes exactly once.
//! No progress is stored: what is left to do is read from the pods. Pods are chosen in a fixed order, so two
//! processes, or one with a lagging watch, choose the same ones.
//!
//! [`method`] decides how pods go, [`turn`] and [`gate`] whether any may now, and [`pace`] which ones and how many.
//! [`settle`] takes over once a surge has begun.

mod gate;
mod live_pods;
mod method;
mod pace;
mod settle;
mod turn;

use std::collections::BTreeSet;

use self::gate::{Hold, Step};
pub use self::{
    live_pods::LivePods,
    method::{Method, own_strategy},
    settle::settle_surges,
    turn::waiting_for_turn,
};
use crate::{
    family::Member,
    finding::Finding,
    model::{Pod, RESTART_LABEL, RESTART_STAMPED_LABEL, Workload},
    pass::Pass,
    plan::{Patch, Progress},
    remedy::Remedy,
    rules::Severity,
    settings::Key,
    surge::{self, Note},
    text::{clip, count},
    time::Time,
};

pub const MAX_UNAVAILABLE: Key = Key::share("maxUnavailable", 1)
    .about("How many pods of one workload may be down at once while it evicts. It takes a percentage too.");
pub const SURGE_TIMEOUT: Key =
    Key::minutes("surgeTimeout", 10).about("How long a surge waits for the replacement before it is undone.");
pub const MAX_WORKLOADS: Key =
    Key::count("maxWorkloads", 0).about("How many workloads restart at once. 0 is no limit.");

const YEAR_2001: i64 = 978_307_200;

#[derive(Debug, thiserror::Error)]
#[error("label {label} is \"{}\", which is not a time in Unix seconds, so nothing is restarted", clip(.value, 63))]
pub struct BadCutoff {
    pub label: &'static str,
    pub value: String,
}

/// The time in a label that holds Unix seconds.
pub fn cutoff(workload: &Workload, label: &'static str) -> Result<Option<Time>, BadCutoff> {
    let Some(value) = workload.meta.labels.get(label) else { return Ok(None) };
    // A date such as 20261225 would be a day in 1970, and restart nothing without a word.
    let is_meant = |time: &Time| label != RESTART_LABEL || time.unix() == 0 || time.unix() >= YEAR_2001;
    Time::from_label(value).filter(is_meant).map(Some).ok_or_else(|| BadCutoff { label, value: value.into() })
}

pub fn is_older(pod: &Pod, cutoff: Time) -> bool {
    pod.meta.created.is_some_and(|created| created < cutoff)
}

/// Which pods are to be replaced.
pub struct Outdated<'a> {
    pub cutoff: Time,
    /// The UIDs of later pods that are outdated too.
    pub named: BTreeSet<&'a str>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Request,
    Config,
}

impl Outdated<'_> {
    fn includes(&self, pod: &Pod) -> bool {
        is_older(pod, self.cutoff) || self.named.contains(&*pod.meta.uid)
    }

    /// Completes "a pod ...", or "3 pods ..." with the oldest of them.
    fn describe(&self, pod: &Pod, verb: &str) -> String {
        match self.cause {
            Cause::Request => format!("{verb} before {}, when a restart was asked for", self.cutoff),
            Cause::Config if is_older(pod, self.cutoff) => {
                format!("{verb} before {}, when its config changed", self.cutoff)
            }
            Cause::Config => "started before its config changed".into(),
        }
    }
}

/// A live pod, and whether the keep label covers it.
type Candidate<'a> = (&'a Pod, Member<'a>);

impl<'a> LivePods<'a> {
    /// Those that the keep label does not cover.
    pub fn outdated(&self, outdated: &Outdated<'_>) -> impl Iterator<Item = Candidate<'a>> {
        self.members.iter().copied().filter(|(pod, member)| !member.exempt && outdated.includes(pod))
    }

    /// Evicts as many outdated pods as may go now, or reports what that waits for.
    pub fn replace(&self, pass: &mut Pass<'_>, outdated: &Outdated<'_>) -> Progress {
        for (_, member) in self.members.iter().filter(|(pod, member)| member.exempt && outdated.includes(pod)) {
            pass.exempts(*member);
        }
        if let Some(next) = self.next_available() {
            pass.look_again(next);
        }
        let queue = self.queue(outdated);
        let (cutoff, desired, available) = (outdated.cutoff, self.workload.desired as usize, self.available());
        let mut progress = Progress { cutoff, outdated: queue.len(), desired, available, ..Progress::default() };
        let Some(oldest) = queue.iter().map(|(pod, _)| *pod).min_by_key(|pod| pod.meta.created) else {
            if available < desired {
                progress.waiting = Some(self.shortage(outdated));
            }
            return progress;
        };

        let step = match self.method(pass, outdated) {
            _ if self.is_surging() => {
                self.go_on_surging(pass, outdated, &queue);
                progress.waiting =
                    Some(self.surge_shortage()).filter(|_| self.workload.available < self.workload.desired);
                return progress;
            }
            Ok(method) => self.next_step(pass, outdated, method, queue),
            Err(refusal) => {
                progress.refused = true;
                if cutoff <= self.now() {
                    self.is_due(pass, progress.outdated);
                }
                Step::Wait(Hold::Other(refusal))
            }
        };
        let pods = format!("{} {}", count(progress.outdated, "pod"), outdated.describe(oldest, "from"));
        match step {
            Step::Stamp => self.stamp(pass, outdated.describe(oldest, "created")),
            Step::Evict(pods) => pods.into_iter().for_each(|pod| self.evict(pass, outdated, pod)),
            Step::Move((pod, member)) => {
                let note = Note::Moved { rule: pass.rule(), at: self.now() }.to_string().into();
                let found = outdated.describe(pod, "created");
                let reason =
                    format!("{found}; a surge moves it to its Deployment, where it serves until it is replaced");
                let finding = Finding::new(member, reason).topic("move").severity(Severity::Info);
                pass.add(finding.remedy(Remedy::Surge(surge::Step::Move { note })));
            }
            Step::Rollout => {
                let labels = [(RESTART_STAMPED_LABEL.into(), Some(cutoff.unix().to_string().into()))].into();
                let patch = Patch { labels, restarted: Some(self.now()), stamp: None };
                let reason = format!("{pods}; its template is stamped to start a rollout");
                pass.add(Finding::new(self.workload, reason).remedy(Remedy::Rollout(patch)));
            }
            Step::Wait(hold) => {
                // Waiting for a pod to start or a rollout to end is routine. Anything else needs a person.
                let is_failing = self.pods().any(|pod| !outdated.includes(pod) && pod.symptom().is_hard());
                let is_passing = self.now() < cutoff || self.is_rolling();
                let (topic, is_routine, why) = match hold {
                    Hold::Replacement(why) => (format!("replacement, failing: {is_failing}"), !is_failing, why),
                    Hold::Turn(why) => ("turn".into(), true, why),
                    Hold::Other(why) => (why.clone(), is_passing && !progress.refused, why),
                };
                let severity = if is_routine { Severity::Info } else { Severity::Warning };
                let due = if self.now() < cutoff { Some(cutoff) } else { None };
                pass.add(
                    Finding::new(self.workload, format!("{pods}; waiting: {why}"))
                        .due(due)
                        .topic(topic)
                        .severity(severity),
                );
                progress.waiting = Some(why);
            }
        }
        progress
    }

    fn evict(&self, pass: &mut Pass<'_>, outdated: &Outdated<'_>, (pod, member): Candidate<'_>) {
        let finding = Finding::new(member, outdated.describe(pod, "created")).severity(Severity::Info);
        pass.add(finding.remedy(Remedy::EvictPod).resting_on([self.family.others_still_ready(self.workload)]));
    }

    /// The moved pod is [`settle`]'s business. But a replacement that fails on config which has been corrected since
    /// goes, so that the next can start in time.
    fn go_on_surging(&self, pass: &mut Pass<'_>, outdated: &Outdated<'_>, queue: &[Candidate<'_>]) {
        self.take_turn(pass, queue.len(), true);
        let is_failing = |pod: &Pod| !pod.is_moved() && !pod.ready && pod.symptom().is_hard();
        if let Some(failing) = queue.iter().find(|(pod, _)| outdated.cause == Cause::Config && is_failing(pod)) {
            self.evict(pass, outdated, *failing);
        }
    }

    fn stamp(&self, pass: &mut Pass<'_>, found: String) {
        let reason = format!(
            "its only pod was {found}; its template is stamped, so that two never run at once, and no disruption \
             budget applies"
        );
        pass.add(Finding::new(self.workload, reason).remedy(Remedy::RestartByRollout(self.now())));
    }
}
