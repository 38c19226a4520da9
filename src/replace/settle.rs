//! Finishing or undoing a [surge](crate::surge) that has begun.
//!
//! This runs before the rules and whatever their modes, since nothing else would ever remove a moved pod. All that it
//! goes by is in the objects. Its timers only end a wait for a disruption budget.

use std::time::Duration;

use super::{LivePods, SURGE_TIMEOUT, cutoff, is_older};
use crate::{
    family::{Family, Set},
    finding::Finding,
    model::{KEEP_LABEL, Pod, RESTART_LABEL},
    pass::Pass,
    premise::Premise,
    remedy::{Remedy, RemedyKind},
    rules::{self, Severity},
    standing::Standing,
    surge::{Note, Step},
    text::clip,
    time::{Time, brief},
    tracking::{Mark, Marks},
};

/// A disruption budget can refuse to let a workload's last pod go, which a ReplicaSet would have removed regardless.
const EVICTION_PATIENCE: Duration = Duration::from_secs(15);

/// Each has its reason.
enum Next {
    Wait(String),
    Evict(String),
    HandBack(String),
    /// Hand it back, and note why on the pod.
    Fail(String),
}

pub fn settle_surges(family: &Family<'_>, pass: &mut Pass<'_>) {
    if family.moved().next().is_none() || family.snapshot.unreadable().is_some() {
        return;
    }
    let Some(live) = LivePods::of(family, pass) else { return };
    for pod in family.moved().filter(|pod| !pod.meta.is_terminating()) {
        let (rule, began) = match pod.surge.as_deref().and_then(Note::parse) {
            Some(Note::Moved { rule, at }) if rule.remedies.contains(&RemedyKind::Surge) => (rule, Some(at)),
            _ => (&rules::RESTART, None),
        };
        pass.speak_for(rule);
        let home = family.home_of(pod).filter(|home| !home.meta.is_terminating());
        let surge = Surge { live: &live, pod, home, began };
        let next = match home {
            Some(home) if home.desired > 0 && pod.is_live() => surge.while_wanted(home, pass),
            _ => surge.once_unwanted(pass),
        };
        surge.order(next, pass);
    }
}

struct Surge<'a> {
    live: &'a LivePods<'a>,
    pod: &'a Pod,
    home: Option<&'a Set<'a>>,
    /// `None` if the annotation cannot be read.
    began: Option<Time>,
}

impl Surge<'_> {
    /// Its ReplicaSet wants pods. Handed back, it stays, and the ReplicaSet removes the newer or less ready one.
    fn while_wanted(&self, home: &Set<'_>, pass: &mut Pass<'_>) -> Next {
        let Some(began) = self.began else { return Next::HandBack("its annotation cannot be read".into()) };
        if let Some(why) = self.may_not_evict(pass) {
            return Next::HandBack(why);
        }
        if !self.is_still_asked_for(pass) {
            return Next::HandBack("its restart was cancelled".into());
        }
        let timeout = pass.settings.wait(SURGE_TIMEOUT);
        let is_ending = self.live.family.snapshot.is_ending;
        if self.proven(home.live(), pass).min(home.available) >= home.desired && !is_ending {
            if self.has_tried_for(timeout.max(EVICTION_PATIENCE), pass) {
                return Next::Fail(format!("it could not be evicted within {}", brief(timeout)));
            }
            return Next::Evict("its replacement is available".into());
        }
        if is_ending {
            return Next::HandBack("the command that was replacing it has ended".into());
        }
        // The rollout has to see that the old revision still serves, and replaces this pod anyway.
        if home.standing() != Standing::Current {
            return Next::HandBack("a rollout has begun".into());
        }
        let shortage = self.live.surge_shortage();
        match pass.after(began, timeout) {
            Some(deadline) => {
                pass.look_again(deadline);
                Next::Wait(format!("it serves until its replacement is available, or {deadline}; {shortage}"))
            }
            None => Next::Fail(format!("no replacement was available within {}: {shortage}", brief(timeout))),
        }
    }

    /// It is dead, or its ReplicaSet wants no pods or is gone. Handed back, it would be removed without an eviction.
    fn once_unwanted(&self, pass: &mut Pass<'_>) -> Next {
        let workload = self.live.workload;
        let others = self.live.pods().filter(|pod| !pod.is_moved());
        let why = match () {
            () if self.pod.is_dead() && self.home.is_some() => return Next::HandBack("it has ended".into()),
            () if !workload.observed => return Next::Wait("its Deployment has a change that is not seen yet".into()),
            () if workload.desired == 0 => "its Deployment was scaled to zero",
            () if workload.recreate && self.home.is_some() => "a Recreate rollout has begun",
            () if !self.pod.is_serving() => "it does not serve, and no ReplicaSet wants it",
            () if self.proven(others, pass).min(workload.available) >= workload.desired => {
                "its Deployment has all its pods without it"
            }
            () => return Next::Wait(format!("no ReplicaSet wants it, but it serves; {}", self.live.surge_shortage())),
        };
        let obstacle = self.may_not_evict(pass);
        let is_ending = self.live.family.snapshot.is_ending;
        match (self.home, obstacle) {
            (None, Some(obstacle)) => Next::Wait(format!("{why}, but {obstacle}; delete it by hand")),
            (Some(_), Some(_)) => Next::HandBack(why.into()),
            (Some(_), None) if is_ending || self.has_tried_for(EVICTION_PATIENCE, pass) => Next::HandBack(why.into()),
            (_, None) => Next::Evict(why.into()),
        }
    }

    fn may_not_evict(&self, pass: &Pass<'_>) -> Option<String> {
        if self.live.family.loose_member(self.pod).exempt {
            return Some(format!("the label {KEEP_LABEL} covers it"));
        }
        (!pass.is_enforced()).then(|| format!("the rule {} is not enforced for it", pass.rule().name))
    }

    fn is_still_asked_for(&self, pass: &Pass<'_>) -> bool {
        let workload = self.live.workload;
        if pass.rule().name == rules::RESTART.name {
            let cutoff = cutoff(workload, RESTART_LABEL).ok().flatten();
            // Clocks differ by a second or so between processes.
            let is_due = |cutoff: Time| cutoff <= self.live.now().plus(Duration::from_secs(5));
            return cutoff.is_some_and(|cutoff| is_due(cutoff) && is_older(self.pod, cutoff));
        }
        Marks::read(workload).is_ok() && self.live.config_marks().of(self.pod) == Some(Mark::Outdated)
    }

    /// How many of these are available, and have outlived any crash.
    fn proven<'a>(&self, pods: impl Iterator<Item = &'a Pod>, pass: &mut Pass<'_>) -> u32 {
        let mut proven = 0;
        for pod in pods {
            let probation = pod.probation.as_ref().map(|probation| probation.until).unwrap_or_default();
            match self.live.available_at(pod).map(|at| at.max(probation)) {
                Some(at) if at > self.live.now() => pass.look_again(at),
                Some(_) => proven += 1,
                None => {}
            }
        }
        proven
    }

    fn has_tried_for(&self, patience: Duration, pass: &mut Pass<'_>) -> bool {
        if self.live.is_one_shot() {
            return false;
        }
        let since = pass.keep_timer(&self.pod.meta.uid, "evicting");
        pass.after(since, patience).inspect(|end| pass.look_again(*end)).is_none()
    }

    fn order(&self, next: Next, pass: &mut Pass<'_>) {
        let family = self.live.family;
        let finding = |reason| Finding::new(family.loose_member(self.pod), reason).severity(Severity::Info);
        let hand_back = |why: &str, note: Option<Note<'_>>| {
            let home = self.home?;
            let (to, note) = (family.target(home.member()), note.map(|note| note.to_string().into()));
            let finding = finding(format!("it is handed back to {}, since {why}", home.title())).topic("hand back");
            // With a reference to a ReplicaSet that has just gone, the garbage collector would take it.
            let premise = Premise::Unchanged { object: to.clone() };
            Some(finding.remedy(Remedy::Surge(Step::HandBack { to, note })).resting_on([premise]))
        };
        let finding = match next {
            Next::Wait(reason) => Some(finding(reason).topic("surge")),
            Next::Evict(why) => Some(
                finding(format!("a surge has moved it, and {why}"))
                    .remedy(Remedy::EvictPod)
                    .resting_on([family.others_still_ready(self.live.workload)]),
            ),
            Next::HandBack(why) => hand_back(&why, None),
            Next::Fail(why) => {
                let at = self.live.now();
                let note = Note::Failed { began: self.began.unwrap_or(at), at, cause: &clip(&why, 400) };
                hand_back(&why, Some(note)).map(|finding| finding.severity(Severity::Warning))
            }
        };
        finding.into_iter().for_each(|finding| pass.add(finding));
    }
}
