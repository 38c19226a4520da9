//! Replacing the pods of a workload that were created before a cutoff, for `restart` and `config-change` alike.
//!
//! Nothing happens until the cutoff has passed, so a replacement is never a target, and each pod goes exactly once.
//! No progress is stored: what is left to do is read from the pods. Pods are chosen in a fixed order, so two
//! processes, or one with a lagging watch, choose the same ones.

use std::{cmp::Reverse, time::Duration};

use crate::{
    config::State,
    family::{Family, Member},
    model::{ALLOW_DOWNTIME_ANNOTATION, Kind, Pod, Workload},
    order::sort_by_key,
    pass::Pass,
    plan::{Action, Progress},
    settings::Key,
    text::{clip, count},
    time::Time,
};

pub const MAX_UNAVAILABLE: Key = Key::at_least_one("maxUnavailable", 1);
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

/// A workload and the live pods that count towards it.
pub struct Fleet<'a> {
    pub workload: &'a Workload,
    pub pods: Vec<(&'a Pod, Member<'a>)>,
    family: &'a Family<'a>,
}

impl<'a> Fleet<'a> {
    /// `None` without a workload, or without a clock.
    pub fn of(family: &'a Family<'a>, pass: &Pass<'_>) -> Option<Self> {
        pass.now()?;
        let workload = family.snapshot.workload.as_ref().filter(|workload| !workload.meta.is_terminating())?;
        let revisions = family.sets.iter().filter(|set| set.standing().is_revision());
        let direct = (family.loose.iter().map(|(pod, _)| *pod))
            .filter(|pod| workload.kind != Kind::Deployment && pod.meta.is_controlled_by(workload.kind, &workload.meta))
            .filter(|pod| pod.is_live())
            .map(|pod| (pod, Member { exempt: workload.meta.kept || pod.meta.kept, ..pod.into() }));
        let pods = revisions.flat_map(|set| set.live().map(|pod| (pod, set.pod(pod)))).chain(direct).collect();
        Some(Self { workload, pods, family })
    }

    pub fn outdated(&self, cutoff: Time) -> impl Iterator<Item = (&'a Pod, Member<'a>)> {
        self.pods.iter().copied().filter(move |(pod, member)| !member.exempt && is_older(pod, cutoff))
    }

    /// Why its own controller has to be left to it for now.
    pub fn busy(&self) -> Option<&'static str> {
        let Self { workload, family, .. } = self;
        let has_old_revisions = workload.kind == Kind::Deployment
            && (family.current().is_none_or(|current| current.set.meta.is_terminating())
                || family.superseded().any(|set| set.set.desired > 0 || set.live().next().is_some()));
        if workload.paused {
            Some("it is paused")
        } else if !workload.observed {
            Some("its controller has not seen its latest change")
        } else if workload.rolling && workload.on_delete {
            Some("it has a template change that its OnDelete strategy is holding back")
        } else if workload.rolling || has_old_revisions {
            Some("it is in the middle of a rollout")
        } else if self.pods.len() <= workload.desired as usize {
            None
        } else if workload.kind == Kind::DaemonSet {
            Some("it has pods on nodes where it would not replace them")
        } else {
            Some("it is scaling down")
        }
    }

    /// Evicts as many outdated pods as may go now, or reports what that waits for.
    pub fn replace(&self, pass: &mut Pass<'_>, cutoff: Time, cause: &str) -> Progress {
        let mut outdated: Vec<_> = self.outdated(cutoff).collect();
        for (_, member) in self.pods.iter().filter(|(pod, member)| member.exempt && is_older(pod, cutoff)) {
            pass.exempts(*member);
        }
        let now = self.family.snapshot.now;
        let (desired, available) = (self.workload.desired as usize, self.available());
        let mut progress = Progress { cutoff, outdated: outdated.len(), desired, available, ..Progress::default() };
        let next = self.pods.iter().filter_map(|(pod, _)| self.available_at(pod)).filter(|at| *at > now).min();
        next.into_iter().for_each(|next| pass.look_again(next));
        if outdated.is_empty() {
            progress.waiting = (available < desired).then(|| self.shortage(cutoff));
            return progress;
        }

        // Pods that are down anyway go first, lowest ordinal first, since an ordered StatefulSet brings up no pod
        // while an earlier one is down. The rest go highest ordinal first, as in its own rollouts.
        sort_by_key(&mut outdated, |&(pod, _)| {
            let ordinal = (pod.meta.name.len(), &pod.meta.name);
            if self.is_available(pod) { (Some(Reverse(ordinal)), None) } else { (None, Some(ordinal)) }
        });
        let refusal = self.refusal();
        progress.refused = refusal.is_some();
        let due = Some(cutoff).filter(|cutoff| now < *cutoff);
        let turn = (refusal.or_else(|| due.map(|_| format!("the cutoff, {cutoff}, has not passed"))))
            .or_else(|| self.busy().map(String::from))
            .map_or_else(|| self.room(pass, &outdated, cutoff), Err);
        match turn {
            Ok(room) => {
                for (_, member) in &outdated[..room] {
                    pass.find(*member, Action::Evict, None, format!("created before {cutoff}, {cause}"));
                }
            }
            Err(why) => {
                let reason = format!("{} from before {cutoff}, {cause}; waiting: {why}", count(outdated.len(), "pod"));
                pass.find(self.workload.into(), Action::Report, due, reason);
                progress.waiting = Some(why);
            }
        }
        progress
    }

    fn allows_downtime(&self) -> bool {
        self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) == Some("true")
    }

    /// What no amount of waiting will change.
    fn refusal(&self) -> Option<String> {
        let (kind, name, namespace) =
            (self.workload.kind.singular(), &self.workload.meta.name, &self.family.snapshot.namespace);
        match self.workload.annotations.get(ALLOW_DOWNTIME_ANNOTATION) {
            Some(value) if value != "true" && value != "false" => {
                Some(format!("annotation {ALLOW_DOWNTIME_ANNOTATION} is \"{}\", not true or false", clip(value, 40)))
            }
            _ if self.workload.desired == 1 && !self.allows_downtime() => Some(format!(
                "evicting its only pod means downtime; use kubectl rollout restart {kind}/{name} -n {namespace}, \
                 or annotate it {ALLOW_DOWNTIME_ANNOTATION}=true",
            )),
            _ => None,
        }
    }

    /// How many of `outdated` may go now.
    fn room(&self, pass: &mut Pass<'_>, outdated: &[(&Pod, Member<'_>)], cutoff: Time) -> Result<usize, String> {
        let desired = self.workload.desired as usize;
        let limit = pass.settings.count(MAX_UNAVAILABLE).min(desired.saturating_sub((!self.allows_downtime()).into()));
        let down = desired.saturating_sub(self.available());
        // Evicting a pod that is down costs nothing, but its replacement has to prove itself like any other.
        let down_anyway = outdated.iter().take_while(|(pod, _)| !self.is_available(pod)).count();
        let room = match limit.checked_sub(down) {
            Some(spare) => down_anyway + spare,
            None => limit.saturating_sub(down.saturating_sub(down_anyway)).min(down_anyway),
        };
        if room == 0 {
            return Err(self.shortage(cutoff));
        }
        // Every use is asked for before any is judged, so that the plan's reads do not depend on the answers.
        let required = self.workload.uses.iter().filter(|config| config.required);
        let states: Vec<_> = required.map(|config| (config, pass.config(config, false))).collect();
        let obstacle = states.iter().find_map(|(config, state)| match (*state)? {
            State::Unreadable(error) => Some(format!("{config} could not be read: {error}")),
            State::Pending => Some(format!("{config} has not been read yet")),
            // Without the right to look, the first replacement is what shows whether pods can start.
            state => state.shortfall(config),
        });
        if let Some(obstacle) = obstacle {
            pass.look_again(self.family.snapshot.now.plus(LOOK_FOR_CONFIG));
            return Err(obstacle);
        }
        Ok(room.min(outdated.len()))
    }

    fn available_at(&self, pod: &Pod) -> Option<Time> {
        match self.workload.min_ready {
            0 => pod.ready.then(Time::default),
            // The time of readiness is cut to the second, hence one more.
            seconds => Some(pod.since.filter(|_| pod.ready)?.plus(Duration::from_secs(u64::from(seconds) + 1))),
        }
    }

    fn is_available(&self, pod: &Pod) -> bool {
        self.available_at(pod).is_some_and(|at| at <= self.family.snapshot.now)
    }

    /// The status still looks complete just after an eviction, and the pods do while their watch lags: so the lower.
    fn available(&self) -> usize {
        self.pods.iter().filter(|(pod, _)| self.is_available(pod)).count().min(self.workload.available as usize)
    }

    /// Which pod is being waited for.
    fn shortage(&self, cutoff: Time) -> String {
        let down = self.pods.iter().map(|(pod, _)| *pod).filter(|pod| !self.is_available(pod));
        let Some(pod) = down.min_by_key(|pod| (is_older(pod, cutoff), pod.ready, &pod.meta.name)) else {
            let Workload { kind, meta, trouble, desired, .. } = self.workload;
            // Unlike a ReplicaSet, a StatefulSet or DaemonSet makes no replacement until the old pod has gone.
            let mut leaving = self.family.loose.iter().map(|(pod, _)| &pod.meta);
            return match (trouble, leaving.find(|pod| pod.is_terminating() && pod.is_controlled_by(*kind, meta))) {
                (Some(trouble), _) => format!("a replacement cannot be created ({trouble})"),
                _ if self.pods.len() >= *desired as usize => {
                    "its status does not show enough pods available yet".into()
                }
                (None, Some(pod)) => format!("pod {} is still terminating", pod.name),
                (None, None) => "a replacement is yet to be created".into(),
            };
        };
        let which = if is_older(pod, cutoff) { "pod" } else { "replacement" };
        match &pod.trouble {
            _ if pod.ready => format!("{which} {} has not been ready for minReadySeconds yet", pod.meta.name),
            Some(trouble) => format!("{which} {} is not ready: {trouble}", pod.meta.name),
            None => format!("{which} {} is not ready", pod.meta.name),
        }
    }
}

fn is_older(pod: &Pod, cutoff: Time) -> bool {
    pod.meta.created.is_some_and(|created| created < cutoff)
}
