//! The two changes of a pod's controller that a policy may ask for. Neither may cost a serving pod.

use revkeeper_policy::{
    model::{Kind, Pod, Text},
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
        Ok(Operation::Reown(Handover { from: set.uid.clone(), stays_owner: true, to, note: Some(note.clone()) }))
    }

    pub(super) fn hand_back(&self, pod: &Pod, to: &Target, note: Option<&Text>) -> Result<Operation, Breach> {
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
        let from = deployment.meta.uid.clone();
        Ok(Operation::Reown(Handover { from, stays_owner: false, to: to.clone(), note: note.cloned() }))
    }
}
