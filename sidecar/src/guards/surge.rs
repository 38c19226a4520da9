//! The changes of a pod's controller that a policy may ask for. None may cost a serving pod.

use revkeeper_policy::{
    model::{Kind, OwnerRef, Pod, Text},
    plan::Target,
};

use super::Breach;
use crate::{
    evaluation::{Evaluated, Subject},
    writer::{Handover, Operation},
};

impl Evaluated {
    pub(super) fn move_pod(&self, pod: &Pod, note: &Text) -> Result<Operation, Breach> {
        let deployment = self.workload_of(pod).filter(|it| it.kind == Kind::Deployment && it.can_surge);
        let (Some(deployment), Some((Kind::ReplicaSet, set))) = (deployment, self.controller_of(&pod.meta)) else {
            return Err(Breach::CannotSurge);
        };
        let moves = self.plan.directives.iter().filter(|it| it.begins_surge());
        let moved = self.snapshot.pods.iter().filter(|pod| pod.is_live() && pod.is_moved());
        if !pod.is_live() || moves.count() + moved.count() > 1 {
            return Err(Breach::CannotSurge);
        }
        if !self.has_opted_in() && !self.is_requested(pod) {
            return Err(Breach::NoRestart);
        }
        let to = self.snapshot.target(deployment.kind, &deployment.meta);
        Ok(Operation::Reown(Handover {
            from: set.uid.clone(),
            stays_owner: true,
            to,
            note: Some(note.clone()),
            surplus: None,
        }))
    }

    pub(super) fn hand_back(
        &self,
        pod: &Pod,
        to: &Target,
        note: Option<&Text>,
        surplus: Option<&Target>,
    ) -> Result<Operation, Breach> {
        let (Some(deployment), Some(Subject::ReplicaSet(set))) = (self.workload_of(pod), self.subject(to)) else {
            return Err(Breach::NotLent);
        };
        if !pod.is_moved() || !set.has_lent(&pod.meta, &deployment.meta) || set.meta.is_terminating() {
            return Err(Breach::NotLent);
        }
        // A ReplicaSet that wants no pods deletes it, so the Deployment must be able to do without it.
        let others = self.snapshot.pods.iter().filter(|other| other.is_serving() && other.meta.uid != pod.meta.uid);
        let is_spare = !pod.is_serving() || deployment.recreate || others.count() >= deployment.desired as usize;
        if set.desired == 0 && !is_spare {
            return Err(Breach::LivePod);
        }
        // Only the newest pod of that ReplicaSet can be the replacement. The moved pod itself goes only if it does not serve.
        let may_go = |target: &Target| match self.subject(target) {
            Some(Subject::Pod(it)) if it.meta.uid == pod.meta.uid => !pod.is_serving(),
            Some(Subject::Pod(it)) => {
                let mut siblings = self.pods_of(&set.meta).filter(|other| other.is_live());
                it.meta.is_controlled_by(Kind::ReplicaSet, &set.meta)
                    && siblings.all(|other| other.meta.created <= it.meta.created)
            }
            _ => false,
        };
        if !surplus.is_none_or(may_go) {
            return Err(Breach::NotTheReplacement);
        }
        let (from, to) = (deployment.meta.uid.clone(), to.clone());
        Ok(Operation::Reown(Handover { from, stays_owner: false, to, note: note.cloned(), surplus: surplus.cloned() }))
    }

    pub(super) fn release(&self, pod: &Pod) -> Result<Operation, Breach> {
        let deployment = self.workload_of(pod).filter(|_| pod.is_moved()).ok_or(Breach::NotLent)?;
        let set =
            self.snapshot.replica_sets.iter().find(|set| pod.meta.owners.iter().any(|owner| owner.uid == set.meta.uid));
        if deployment.selector.matches(&pod.meta.labels) && set.is_none_or(|set| set.selector.matches(&pod.meta.labels))
        {
            return Err(Breach::StillSelected);
        }
        let is_ours = |owner: &&OwnerRef| matches!(owner.known_kind(), Some(Kind::Deployment | Kind::ReplicaSet));
        Ok(Operation::Release {
            owners: pod.meta.owners.iter().filter(is_ours).map(|owner| owner.uid.clone()).collect(),
        })
    }
}
