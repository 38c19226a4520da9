//! What no policy may ask for.
//!
//! This is the sidecar's one second opinion, and the only part of it that knows what the rules are for. It turns each
//! directive into a [`Write`], or refuses the whole plan.

pub(crate) mod reads;
mod surge;
#[cfg(test)]
mod tests;

use revkeeper_policy::{
    config::{State, THEIR_OPT_INS},
    model::{
        Meta, ON_CONFIG_CHANGE_ANNOTATION, OwnerRef, Pod, RESTART_LABEL, RESTART_STAMPED_LABEL, ReplicaSet, Text,
        Workload, is_config_label,
    },
    plan::{Action, Directive, Patch, Plan, Target},
    premise::{Implied, Premise},
    reloader::Request,
    snapshot::{Coverage, Snapshot},
    surge::Step,
    time::Time,
};

use crate::{
    evaluation::{Evaluated, Subject},
    writer::{Operation, Write},
};

/// A directive that the guards do not let through.
#[derive(Debug, thiserror::Error)]
#[error("it would {} {target}", .action.name())]
pub struct Refusal {
    action: Action,
    target: Target,
    #[source]
    pub cause: Breach,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Breach {
    #[error("that was not in the snapshot")]
    NotInSnapshot,
    #[error("that is terminating already")]
    Terminating,
    #[error("the keep label covers that")]
    KeepLabel,
    #[error("one of its pods has the keep label")]
    KeepLabelOnPod,
    #[error("a live pod leaves by eviction only")]
    LivePod,
    #[error("its live pods would go without an eviction")]
    LivePods,
    #[error("it gives no patch")]
    NoPatch,
    #[error("label {0} is not revkeeper's to write")]
    ForeignLabel(Text),
    #[error("that has not opted in")]
    NoOptIn,
    #[error("only a Recreate Deployment of one replica is restarted through its template")]
    NotASingleton,
    #[error("no restart of that was asked for")]
    NoRestart,
    #[error("its template was stamped for this request already")]
    StampedAlready,
    #[error("only one pod of a Deployment that can surge is moved at a time")]
    CannotSurge,
    #[error("that was not moved from this ReplicaSet")]
    NotLent,
    #[error("the pod that it would have removed is not that surge's replacement")]
    NotTheReplacement,
    #[error("that still matches its ReplicaSet's selector")]
    StillSelected,
    #[error("that is never done to a {0}")]
    WrongKind(&'static str),
}

/// Whether the guards let this plan through.
pub fn check(snapshot: Snapshot, plan: Plan) -> Result<(), Refusal> {
    let mut family = Evaluated::new(snapshot);
    family.plan = plan;
    family.guarded_writes().map(drop)
}

impl Evaluated {
    /// One impossible directive discredits the rest.
    pub(crate) fn guarded_writes(&self) -> Result<Vec<Write>, Refusal> {
        let implied = Implied::new(&self.snapshot);
        let mut writes = Vec::new();
        for directive in &self.plan.directives {
            let refuse = |cause| Refusal { action: directive.action, target: directive.target.clone(), cause };
            let subject = self.subject(&directive.target).ok_or_else(|| refuse(Breach::NotInSnapshot))?;
            if directive.action.writes() {
                let operation = self.operation(directive, subject).map_err(refuse)?;
                let rests_on = self.premises(directive, subject, &implied);
                writes.push(Write { directive: directive.clone(), operation, rests_on });
            }
        }
        Ok(writes)
    }

    fn operation(&self, directive: &Directive, subject: Subject<'_>) -> Result<Operation, Breach> {
        let meta = subject.meta();
        if meta.is_terminating() {
            return Err(Breach::Terminating);
        }
        // It undoes a write of revkeeper's own, so the keep label asks for it.
        match (directive.action, &directive.surge, subject) {
            (Action::Patch, Some(Step::HandBack { to, note, surplus }), Subject::Pod(pod)) => {
                return self.hand_back(pod, to, note.as_ref(), surplus.as_ref());
            }
            (Action::Patch, Some(Step::Release), Subject::Pod(pod)) => return self.release(pod),
            _ => {}
        }
        if meta.has_keep_label() || self.owners_of(meta).any(|(_, owner)| owner.has_keep_label()) {
            return Err(Breach::KeepLabel);
        }
        match (directive.action, subject) {
            (Action::Evict, Subject::Pod(pod)) => {
                Ok(Operation::Evict { is_counted: pod.is_live() && !self.is_restarted(pod), is_ready: pod.ready })
            }
            (Action::Delete, Subject::Pod(pod)) if pod.is_dead() => {
                Ok(Operation::DeleteDeadPod { version: meta.resource_version.clone() })
            }
            (Action::Delete, Subject::Pod(_)) => Err(Breach::LivePod),
            (Action::Delete, Subject::ReplicaSet(set)) => self.removal(set, directive.drain.as_ref()),
            (Action::Patch, Subject::Pod(pod)) if let Some(Step::Move { note }) = &directive.surge => {
                self.move_pod(pod, note)
            }
            (Action::Patch, Subject::Workload(_)) => {
                let patch = directive.patch.as_ref().ok_or(Breach::NoPatch)?;
                self.check_patch(patch)?;
                Ok(Operation::Patch(patch.clone()))
            }
            _ => Err(Breach::WrongKind(directive.target.kind.name())),
        }
    }

    fn removal(&self, set: &ReplicaSet, drain: Option<&Text>) -> Result<Operation, Breach> {
        let pods = || self.pods_of(&set.meta);
        if pods().any(|pod| pod.meta.has_keep_label()) {
            return Err(Breach::KeepLabelOnPod);
        }
        let live_pods: Vec<Text> = pods().filter(|pod| pod.is_live()).map(|pod| pod.meta.uid.clone()).collect();
        let is_harmless = match drain {
            // An owner would make the ReplicaSet again, or take it back in the middle of the drain.
            Some(_) => set.meta.owners.is_empty(),
            None => set.desired == 0 && set.total == 0 && live_pods.is_empty(),
        };
        if !is_harmless && !self.is_condemned(&set.meta) {
            return Err(Breach::LivePods);
        }
        let Some(origin) = drain else { return Ok(Operation::DeleteReplicaSet { live_pods }) };
        let unmarked = pods().filter(|pod| !pod.meta.is_terminating() && pod.draining.as_ref() != Some(origin));
        Ok(Operation::Drain {
            origin: origin.clone(),
            unmarked: unmarked.map(|pod| pod.meta.clone()).collect(),
            first_live_pod: live_pods.into_iter().next(),
        })
    }

    fn check_patch(&self, patch: &Patch) -> Result<(), Breach> {
        // A rollout replaces every pod.
        let is_kept =
            |pod: &Pod| pod.meta.has_keep_label() || self.owners_of(&pod.meta).any(|(_, it)| it.has_keep_label());
        if patch.starts_rollout() && self.snapshot.pods.iter().any(|pod| pod.is_live() && is_kept(pod)) {
            return Err(Breach::KeepLabelOnPod);
        }
        if let (Some(Some(cutoff)), 1, None) =
            (patch.labels.get(RESTART_STAMPED_LABEL), patch.labels.len(), patch.stamp)
        {
            return self.check_rollout(cutoff);
        }
        if let Some(label) = patch.labels.keys().find(|label| !is_config_label(label)) {
            return Err(Breach::ForeignLabel(label.clone()));
        }
        if !self.has_opted_in() && (patch.stamp.is_some() || patch.labels.values().any(Option::is_some)) {
            return Err(Breach::NoOptIn);
        }
        if patch.restarted.is_none() {
            return Ok(());
        }
        if !self.snapshot.workload.as_ref().is_some_and(|workload| workload.recreate && workload.desired == 1) {
            return Err(Breach::NotASingleton);
        }
        if !self.has_opted_in() && !self.snapshot.pods.iter().any(|pod| pod.is_live() && self.is_restarted(pod)) {
            return Err(Breach::NoRestart);
        }
        Ok(())
    }

    /// Each request is good for one rollout.
    fn check_rollout(&self, cutoff: &str) -> Result<(), Breach> {
        let label = |key| self.snapshot.workload.as_ref().and_then(|workload| workload.meta.labels.get(key));
        let time = |key| label(key).and_then(Time::from_label);
        let is_asked_for = self.snapshot.pods.iter().any(|pod| pod.is_live() && self.is_requested(pod));
        if !is_asked_for || time(RESTART_LABEL) != Time::from_label(cutoff) {
            return Err(Breach::NoRestart);
        }
        if time(RESTART_STAMPED_LABEL) == time(RESTART_LABEL) { Err(Breach::StampedAlready) } else { Ok(()) }
    }

    /// The directive's own, and those that follow from the kind of write, which no policy can leave out.
    fn premises(&self, directive: &Directive, subject: Subject<'_>, implied: &Implied<'_>) -> Vec<Premise> {
        let mut implied = implied.by(directive.action, directive.target.kind, subject.meta());
        let target = |kind, meta| self.snapshot.target(kind, meta);
        if let (Subject::Pod(pod), Some(workload)) = (subject, &self.snapshot.workload)
            && pod.is_live()
            && !directive.undoes_surge()
        {
            implied.insert(0, Premise::StillReady { of: target(workload.kind, &workload.meta) });
        }
        let mut premises = directive.rests_on.clone();
        // A module of the first release names none, so it may have counted on any successor that it was shown.
        if premises.is_empty() && implied.contains(&Premise::NeighboursUnchanged) {
            for successor in &self.snapshot.neighbours.workloads {
                let pods = successor.available.min(successor.desired);
                premises.push(Premise::AtLeastReady { of: target(successor.kind, &successor.meta), pods });
            }
        }
        for premise in implied {
            if !premises.contains(&premise) {
                premises.push(premise);
            }
        }
        premises
    }

    /// Whether all its owners were shown to be gone, so that Kubernetes itself has condemned it.
    fn is_condemned(&self, meta: &Meta) -> bool {
        // A complete dump, which is never written to, vouches for the controller alone.
        let is_not_in_dump = self.snapshot.sight == Coverage::Complete && self.controller_of(meta).is_none();
        let is_gone = |owner: &OwnerRef| self.snapshot.is_absent(owner) || (is_not_in_dump && owner.is_controller());
        meta.controller().is_some() && meta.owners.iter().all(is_gone)
    }

    /// Whether it has revkeeper's opt-in, or Wave's or Reloader's.
    fn has_opted_in(&self) -> bool {
        let mut annotations = self.snapshot.workload.iter().flat_map(|workload| workload.annotations.iter());
        annotations.any(|(key, value)| {
            **key == *ON_CONFIG_CHANGE_ANNOTATION || (THEIR_OPT_INS.contains(&&**key) && **value == *"true")
        }) || self.snapshot.workload.iter().flat_map(Request::all).any(|request| request.asks_for_any())
    }

    /// The family's workload, if this is one of its pods.
    fn workload_of(&self, pod: &Pod) -> Option<&Workload> {
        let (_, top) = self.owners_of(&pod.meta).last()?;
        self.snapshot.workload.as_ref().filter(|workload| workload.meta.uid == top.uid)
    }

    fn is_requested(&self, pod: &Pod) -> bool {
        let cutoff = self.workload_of(pod).and_then(|it| it.meta.labels.get(RESTART_LABEL)).and_then(Time::from_label);
        cutoff.is_some_and(|cutoff| cutoff <= self.snapshot.now && pod.meta.created.is_some_and(|it| it < cutoff))
    }

    /// Whether something that no policy can write asks for this pod to be replaced. The breaker does not count those.
    fn is_restarted(&self, pod: &Pod) -> bool {
        if self.workload_of(pod).is_none() {
            return false;
        }
        if self.is_requested(pod) {
            return true;
        }
        // The config labels are the policy's own word, so the objects themselves have to show a later write.
        let mut contents = self.snapshot.config.values().filter_map(State::content);
        let Some(created) = pod.meta.created else { return false };
        // Only times are compared, since pods and config need not share an etcd, and so resourceVersions.
        contents.any(|content| content.written.or(content.created).is_some_and(|written| created <= written))
    }
}
