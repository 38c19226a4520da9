//! What a workload has to come to when it is left alone, with no keep label and nothing held back.

use super::{Kind, Sight, Staleness, State, Strategy, Version};

const CONFIG_CHANGE: &str = "ConfigChange";
const BLOCKING_POD: &str = "BlockingPod";
const RESTART: &str = "Restart";

/// Why a pod may stay although it has other content than today's, or is older than a restart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Excuse {
    /// The change has left no trace.
    Traceless,
    /// It cannot be known whether the pod is outdated, and a finding says so.
    Doubt,
    /// A new pod has failed, or a surge or a rollout was undone, and a finding says so.
    Failure,
    /// No strategy that the workload allows can replace the pod, and a finding says so.
    Refusal,
}

impl State {
    /// What keeps the workload from being complete.
    pub fn unsettled(&self) -> Vec<String> {
        let Some(workload) = self.workload() else { return vec!["there is no workload".into()] };
        let is_old = |object: &Version| object.build != workload.build;
        let mut flaws = vec![
            (workload, !self.serves_in_full(), "does not serve in full"),
            (workload, self.members(workload).count() > workload.replicas, "has more pods than it wants"),
            (workload, workload.record().is_none(), "has no record of its config"),
        ];
        flaws.extend(self.sets(workload).map(|set| (set, is_old(set) && set.replicas > 0, "is old, and wants pods")));
        for pod in self.members(workload) {
            let is_moved = workload.kind == Kind::Deployment && workload.owns(pod);
            flaws.push((pod, is_moved, "is under no ReplicaSet"));
            flaws.push((pod, is_old(pod), "is of an old revision"));
            flaws.push((pod, pod.is_crash_looping(), "is in a crash loop"));
        }
        flaws.extend(self.objects().map(|object| (object, object.terminating, "is terminating")));
        describe(flaws)
    }

    /// What an enforced rule should have removed, or another should have reported.
    pub fn garbage(&self) -> Vec<String> {
        let mut flaws = Vec::new();
        for object in self.all(Kind::ReplicaSet).chain(self.all(Kind::Pod)) {
            let is_reported = !self.rules.enforces_all && self.findings.values().any(|it| it.about == object.uid);
            flaws.push((object, self.owner_of(object).is_none() && !is_reported, "has no owner"));
        }
        let Some(workload) = self.workload() else { return describe(flaws) };
        let old = || self.sets(workload).filter(|set| set.build != workload.build);
        flaws.extend(old().map(|set| (set, old().count() > workload.history_limit, "is one of too many")));
        for owner in self.sets(workload).chain([workload]) {
            let dead = || self.all(Kind::Pod).filter(|pod| owner.owns(pod) && pod.dead);
            let is_current_set = owner.kind == Kind::ReplicaSet && owner.build == workload.build;
            let spared = if is_current_set { self.rules.keep_newest } else { 0 };
            flaws.extend(dead().map(|pod| (pod, dead().count() > spared, "is dead")));
        }
        describe(flaws)
    }

    /// The pods that should have been replaced. `failed_workloads` counts those of the lane that have had trouble.
    pub fn lost(&self, sight: &Sight, failed_workloads: usize) -> Vec<String> {
        let lost = self.due(sight, failed_workloads).into_iter();
        describe(lost.map(|(pod, flaw, excuse)| (pod, excuse.is_none(), flaw)).collect())
    }

    /// By UID.
    pub fn excused(&self, sight: &Sight, failed_workloads: usize) -> Vec<(String, Excuse)> {
        let due = self.due(sight, failed_workloads).into_iter();
        due.filter_map(|(pod, _, excuse)| Some((pod.uid.clone(), excuse?))).collect()
    }

    fn due(&self, sight: &Sight, failed_workloads: usize) -> Vec<(&Version, &'static str, Option<Excuse>)> {
        let Some(workload) = self.workload() else { return Vec::new() };
        let mut due = Vec::new();
        for pod in self.members(workload) {
            if self.config.staleness(pod, sight).is_some() {
                let is_held = failed_workloads >= 2 && self.says(workload, CONFIG_CHANGE, "it is held");
                let excuse = self.excuse_for_config(pod, sight);
                let excuse = excuse.or_else(|| self.obstacle(workload, CONFIG_CHANGE, self.config.changed()));
                let flaw = "runs with outdated config, and no finding excuses it";
                due.push((pod, flaw, excuse.or(is_held.then_some(Excuse::Failure))));
            }
            if let Some(cutoff) = workload.restarts(pod) {
                due.push((pod, "has not been restarted", self.obstacle(workload, RESTART, cutoff)));
            }
        }
        due
    }

    /// Why revkeeper need not know that this pod has other content than today's.
    pub fn excuse_for_config(&self, pod: &Version, sight: &Sight) -> Option<Excuse> {
        match self.config.staleness(pod, sight)? {
            Staleness::Traceless => Some(Excuse::Traceless),
            Staleness::Doubtful if self.says(self.workload()?, CONFIG_CHANGE, "may have outdated config") => {
                Some(Excuse::Doubt)
            }
            _ => None,
        }
    }

    /// A finding counts only if what it tells of has happened since the change or the request.
    fn obstacle(&self, workload: &Version, rule: &str, since: i64) -> Option<Excuse> {
        let says = |words| self.says(workload, rule, words);
        let trial = &self.trial;
        let has_failed = (trial.troubled >= since && says("has failed"))
            || (trial.handed_back >= since && says("its surge was undone"))
            || (trial.stamped >= since && says("its rollout was undone"));
        if has_failed {
            return Some(Excuse::Failure);
        }
        let means_downtime = workload.replicas == 1 && !workload.allows_downtime;
        let is_refused = (means_downtime && says("means downtime"))
            || (!workload.can_surge() && says("it cannot surge"))
            || (workload.strategy == Strategy::OnDelete && says("would ignore a rollout"))
            || (workload.partition > 0 && says("its partition would keep"));
        is_refused.then_some(Excuse::Refusal)
    }

    /// An Event has only the first of a rule's findings on a workload, so any words may be among the others.
    fn says(&self, workload: &Version, rule: &str, words: &str) -> bool {
        let mut findings = self.findings.values().filter(|it| it.about == workload.uid && it.reason == rule);
        findings.any(|it| it.message.contains(words) || it.message.ends_with("more like this)"))
    }

    /// Whether a finding leaves this broken pod to the user: its rule only reports, or its budget refuses and it cannot surge.
    pub fn is_left_to_user(&self, workload: &Version, pod: &Version) -> bool {
        let names_it = |rule| self.says(workload, rule, &format!("{}:", pod.name));
        let is_refused = |rule| names_it(rule) && self.says(workload, rule, "disruption budget");
        let can_surge = workload.can_surge() && self.members(workload).all(|it| it.build == workload.build);
        // An Event that sums up several findings names no pod, and a replacement that is starting is not among them.
        let is_due =
            self.config.may_be_outdated(pod) || workload.restarts(pod).is_some() || pod.build != workload.build;
        (!self.rules.enforces_all && pod.cannot_start && names_it(BLOCKING_POD))
            || (is_due && !can_surge && [CONFIG_CHANGE, RESTART, BLOCKING_POD].into_iter().any(is_refused))
    }

    /// At least as many pods as a successor needs to take over from every orphan at once.
    pub fn orphaned_pods(&self) -> usize {
        let orphans = self.all(Kind::ReplicaSet).filter(|set| set.owner.is_none());
        let sizes = orphans.map(|set| set.replicas.max(self.live_pods(set).count()));
        sizes.chain(self.all(Kind::Pod).filter_map(|pod| self.drained.get(&pod.uid).copied())).sum()
    }
}

/// Each flaw comes with whether it holds.
fn describe(flaws: Vec<(&Version, bool, &str)>) -> Vec<String> {
    let held = flaws.into_iter().filter(|(_, holds, _)| *holds);
    held.map(|(object, _, flaw)| format!("{:?} {} {flaw}", object.kind, object.name)).collect()
}
