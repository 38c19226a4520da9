//! Replacing the outdated pods of a workload, for `restart` and `config-change` alike.
//!
//! Nothing happens until the cutoff has passed, so a replacement is never a target, and each pod goes exactly once.
//! No progress is stored: what is left to do is read from the pods. Pods are chosen in a fixed order, so two
//! processes, or one with a lagging watch, choose the same ones.

mod live_pods;
mod pace;

use std::{collections::BTreeSet, time::Duration};

pub use self::live_pods::LivePods;
use crate::{
    config::State,
    family::Member,
    kinds::Rollout,
    model::{ALLOW_DOWNTIME_ANNOTATION, Pod, Workload},
    pass::Pass,
    plan::Progress,
    remedy::Remedy,
    settings::Key,
    text::{clip, count},
    time::Time,
};

pub const MAX_UNAVAILABLE: Key =
    Key::at_least_one("maxUnavailable", 1).about("How many pods of one workload may be down at once while it evicts.");
/// How often to look for missing config, which may not be watched.
const LOOK_FOR_CONFIG: Duration = Duration::from_secs(3);

/// The time in a label that holds Unix seconds. The error is a finding's reason.
pub fn cutoff(workload: &Workload, label: &str) -> Result<Option<Time>, String> {
    let Some(value) = workload.meta.labels.get(label) else { return Ok(None) };
    Time::from_label(value).map(Some).ok_or_else(|| {
        format!(
            "label {label} is \"{}\", which is not a time in Unix seconds, so nothing is restarted",
            clip(value, 63)
        )
    })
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

        progress.refused = self.refusal(outdated).is_some();
        match self.turn(pass, outdated, queue) {
            // Its ReplicaSet would start the replacement while the evicted pod still runs. Only a rollout waits.
            Ok(_) if self.workload.recreate && desired == 1 => self.stamp(pass, outdated.describe(oldest, "created")),
            Ok(pods) => {
                for (pod, member) in pods {
                    pass.find(member, Remedy::EvictPod, None, outdated.describe(pod, "created"));
                }
            }
            Err(why) => {
                let pods = format!("{} {}", count(progress.outdated, "pod"), outdated.describe(oldest, "from"));
                let due = if self.now() < cutoff { Some(cutoff) } else { None };
                pass.report(self.workload.into(), due, format!("{pods}; waiting: {why}"));
                progress.waiting = Some(why);
            }
        }
        progress
    }

    /// What would keep these pods from being replaced, however many others are available.
    pub fn obstacle(&self, outdated: &Outdated<'_>) -> Option<String> {
        if let Some(refusal) = self.refusal(outdated) {
            return Some(refusal);
        }
        if self.now() < outdated.cutoff {
            return Some(format!("the cutoff, {}, has not passed", outdated.cutoff));
        }
        if self.stalling_rollout(outdated).next().is_some() {
            return None;
        }
        self.busy().map(String::from)
    }

    /// The pods that may go now, or what they wait for.
    fn turn(
        &self,
        pass: &mut Pass<'_>,
        outdated: &Outdated<'_>,
        mut queue: Vec<Candidate<'a>>,
    ) -> Result<Vec<Candidate<'a>>, String> {
        if let Some(obstacle) = self.obstacle(outdated) {
            return Err(obstacle);
        }
        let most = pass.settings.count(MAX_UNAVAILABLE);
        let room = if self.busy().is_some() {
            queue = self.stalling_rollout(outdated).collect();
            most
        } else {
            self.room(most, &queue)
        };
        if room == 0 {
            return Err(self.shortage(outdated));
        }
        if let Some(missing) = self.missing_config(pass) {
            pass.look_again(self.now().plus(LOOK_FOR_CONFIG));
            return Err(missing);
        }
        queue.truncate(room);
        Ok(queue)
    }

    /// The unready pods with which outdated config holds up a rollout. They serve nothing, and come back on the
    /// revision that is being rolled out, so they may go although the rollout is not over.
    pub fn stalling_rollout(&self, outdated: &Outdated<'_>) -> impl Iterator<Item = Candidate<'a>> {
        let applies = outdated.cause == Cause::Config && self.rollout == Rollout::InProgress;
        self.outdated(outdated).filter(move |(pod, _)| applies && !pod.ready && self.has_been_rolled(pod))
    }

    fn stamp(&self, pass: &mut Pass<'_>, found: String) {
        let reason = format!(
            "its only pod was {found}; its template is stamped, so that two never run at once, and no disruption \
             budget applies"
        );
        pass.find(self.workload.into(), Remedy::RestartByRollout(self.now()), None, reason);
    }

    fn allows_downtime(&self) -> bool {
        self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true")
    }

    /// What no amount of waiting will change.
    fn refusal(&self, outdated: &Outdated<'_>) -> Option<String> {
        if let Some(value) = self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION)
            && value != "true"
            && value != "false"
        {
            return Some(format!(
                "annotation {ALLOW_DOWNTIME_ANNOTATION} is \"{}\", not true or false",
                clip(value, 40)
            ));
        }
        // A pod that is down already costs no downtime.
        let is_serving = self.outdated(outdated).any(|(pod, _)| pod.ready);
        if self.workload.desired != 1 || !is_serving || self.allows_downtime() {
            return None;
        }
        if self.stalling_rollout(outdated).next().is_some() {
            return None;
        }
        Some(format!(
            "evicting its only pod means downtime; use kubectl rollout restart {}, or annotate it \
             {ALLOW_DOWNTIME_ANNOTATION}=true",
            self.as_argument(),
        ))
    }

    /// Why a replacement could not start.
    fn missing_config(&self, pass: &mut Pass<'_>) -> Option<String> {
        // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
        let required = self.workload.uses.iter().filter(|config| config.required);
        let states: Vec<_> = required.map(|config| (config, pass.config(config, false))).collect();
        states.iter().find_map(|(config, state)| match (*state)? {
            State::Unreadable(error) => Some(format!("{config} could not be read: {error}")),
            State::Pending => Some(format!("{config} has not been read yet")),
            // Without the permission to look, the first replacement is what shows whether pods can start.
            state => state.shortfall(config),
        })
    }
}
