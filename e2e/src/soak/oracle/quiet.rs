//! What a lane has to come to when it is left alone, with no keep label and nothing held back.

use super::{Staleness, State};
use crate::soak::version::{Kind, Version};

impl State {
    /// All that is still to be done, config changes aside.
    pub fn leftovers(&self) -> Vec<String> {
        let describe = |object: &Version| Some(format!("{:?} {} {}", object.kind, object.name, self.flaw(object)?));
        let mut leftovers: Vec<String> = self.objects.values().filter_map(|object| describe(object)).collect();
        if self.workload().is_none() {
            leftovers.push("there is no workload".into());
        }
        leftovers
    }

    /// The pods that may run with other content than today's.
    pub fn stale_pods(&self) -> impl Iterator<Item = (&Version, Staleness)> {
        let pods = self.workload().into_iter().flat_map(|workload| self.members(workload));
        pods.filter_map(|pod| Some((pod, self.config.staleness(pod)?)))
    }

    /// At least as many pods as a successor needs to take over from every orphan at once.
    pub fn orphaned_pods(&self) -> usize {
        let orphans = self.all(Kind::ReplicaSet).filter(|set| set.owner.is_none());
        let sizes = orphans.map(|set| set.replicas.max(self.live_pods(set).count()));
        sizes.chain(self.all(Kind::Pod).filter_map(|pod| self.drained.get(&pod.uid).copied())).sum()
    }

    fn flaw(&self, object: &Version) -> Option<&'static str> {
        let flaws = match (object.kind, self.owner_of(object)) {
            (Kind::ConfigMap | Kind::Secret, _) => return None,
            (Kind::ReplicaSet | Kind::Pod, None) => return Some("has no owner"),
            (Kind::ReplicaSet, Some(deployment)) => {
                let is_old = |set: &Version| set.template != deployment.template;
                let old = self.sets(deployment).filter(|set| is_old(set));
                vec![
                    (old.count() > deployment.history_limit, "is one of too many"),
                    (is_old(object) && object.replicas > 0, "is old, and wants pods"),
                ]
            }
            (Kind::Pod, Some(owner)) => {
                let workload = if owner.kind == Kind::ReplicaSet { self.owner_of(owner)? } else { owner };
                vec![
                    (owner.kind == Kind::Deployment, "is under no ReplicaSet"),
                    (object.dead, "is dead"),
                    (object.terminating, "is terminating"),
                    (owner.template != workload.template || object.build != workload.build, "is of an old revision"),
                    (workload.restarts(object).is_some(), "has not been restarted"),
                ]
            }
            (Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet, _) => vec![
                (!self.serves_in_full(), "does not serve in full"),
                (self.members(object).count() > object.replicas, "has more pods than it wants"),
                (object.record().is_none(), "has no record of its config"),
            ],
        };
        flaws.into_iter().find_map(|(holds, flaw)| holds.then_some(flaw))
    }
}
