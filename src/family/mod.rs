//! A snapshot with its ownership followed and its standings worked out: what every rule starts from.

pub mod kinds;
pub mod proof;
mod revision;
pub mod standing;

use std::{collections::BTreeMap, ops::Deref};

use self::kinds::{Rollout, Wanted};
pub use self::{
    revision::{Revision, undo_command},
    standing::{Judgement, Standing},
};
use crate::{
    model::{KEEP_LABEL, Kind, Meta, Pod, ReplicaSet, Workload},
    protocol::{Omitted, Premise, Snapshot, Target},
};

pub struct Family<'a> {
    pub snapshot: &'a Snapshot,
    pub sets: Vec<Set<'a>>,
    /// The pods that none of the ReplicaSets controls: a StatefulSet's, orphans, and those that a surge has moved.
    pub other_pods: Vec<(&'a Pod, Judgement)>,
    revisions: Vec<Revision<'a>>,
}

/// A ReplicaSet and the pods it controls.
pub struct Set<'a> {
    pub set: &'a ReplicaSet,
    pub judgement: Judgement,
    pub pods: Vec<&'a Pod>,
    pub omitted: Option<&'a Omitted>,
    /// It or its Deployment has the keep label.
    pub is_kept: bool,
}

/// An object that a rule has something to say about.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    /// It or one of its owners has the keep label.
    pub is_kept: bool,
}

impl<'a> Family<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let current = standing::current(snapshot);
        let kept_workload = snapshot.workload.as_ref().filter(|workload| workload.meta.has_keep_label);
        let mut sets: Vec<Set<'a>> = (snapshot.replica_sets.iter())
            .map(|set| Set {
                set,
                judgement: standing::of_replica_set(set, current, snapshot),
                pods: Vec::new(),
                omitted: snapshot.omitted.iter().find(|omitted| omitted.owner == set.meta.uid),
                is_kept: set.meta.has_keep_label
                    || kept_workload.is_some_and(|workload| set.meta.is_controlled_by(workload.kind, &workload.meta)),
            })
            .collect();

        let by_uid: BTreeMap<&str, usize> = snapshot.replica_sets.iter().map(|set| &*set.meta.uid).zip(0..).collect();
        let mut others = Vec::new();
        for pod in &snapshot.pods {
            match pod.meta.controller().and_then(|controller| by_uid.get(&*controller.uid)) {
                Some(&at) if pod.meta.is_controlled_by(Kind::ReplicaSet, &sets[at].set.meta) => sets[at].pods.push(pod),
                _ => others.push(pod),
            }
        }
        let mut family = Self { snapshot, sets, other_pods: Vec::new(), revisions: Vec::new() };
        let wanted = family.wanted_revision();
        for pod in others {
            let judgement = match pod.meta.direct_workload() {
                Some(_) => standing::of_direct_pod(pod, wanted, snapshot),
                None if family.is_moved_here(pod) => standing::of_moved_pod(family.origin_of(pod)),
                None => standing::of_other_pod(pod, snapshot),
            };
            family.other_pods.push((pod, judgement));
        }
        if let Some(why) = snapshot.unreadable() {
            let of_sets = family.sets.iter_mut().map(|set| &mut set.judgement);
            for judgement in of_sets.chain(family.other_pods.iter_mut().map(|(_, judgement)| judgement)) {
                *judgement = Judgement { standing: Standing::Unknown, why: why.clone() };
            }
        }
        family.revisions = revision::all_of(&family);
        family
    }

    /// The workload's revisions, the latest first. Each of its pods is in exactly one.
    pub fn revisions(&self) -> &[Revision<'a>] {
        &self.revisions
    }

    /// The pods whose controller is the workload itself, as with a StatefulSet or DaemonSet.
    pub fn direct_pods(&self) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let workload = self.snapshot.workload.as_ref().filter(|workload| workload.kind.controls_pods_directly());
        let is_its_own = move |pod: &&Pod| workload.is_some_and(|it| pod.meta.is_controlled_by(it.kind, &it.meta));
        self.snapshot.pods.iter().filter(is_its_own)
    }

    /// The pods that a surge has moved to the Deployment. They are among [`Self::other_pods`].
    pub fn moved(&self) -> impl Iterator<Item = &'a Pod> {
        self.other_pods.iter().map(|(pod, _)| *pod).filter(|pod| self.is_moved_here(pod))
    }

    pub(crate) fn is_moved_here(&self, pod: &Pod) -> bool {
        self.snapshot.workload.as_ref().is_some_and(|workload| pod.is_moved_to(workload))
    }

    /// The ReplicaSet that one of [`Self::moved`] came from.
    pub fn origin_of(&self, pod: &Pod) -> Option<&Set<'a>> {
        let deployment = self.snapshot.workload.as_ref()?;
        self.sets.iter().find(|set| set.is_origin_of(&pod.meta, &deployment.meta))
    }

    /// The revision that has the workload's template.
    pub fn wanted_revision(&self) -> Wanted<'a> {
        let Some(workload) = &self.snapshot.workload else { return Wanted::Unknown("was not read") };
        match kinds::of(workload.kind) {
            Some(implementation) => implementation.wanted_revision(workload, self),
            None => Wanted::Unknown("is not a workload"),
        }
    }

    /// The name of the revision that one of [`Self::direct_pods`] is on.
    pub fn revision_of(&self, pod: &'a Pod) -> Option<&'a str> {
        kinds::of(pod.meta.direct_workload()?)?.revision_of(pod)
    }

    pub(crate) fn rollout(&self, workload: &Workload) -> Rollout {
        if workload.paused {
            return Rollout::Paused;
        }
        match kinds::of(workload.kind) {
            Some(implementation) if workload.observed => implementation.rollout(workload, self),
            Some(_) | None => Rollout::Unobserved,
        }
    }

    /// Any of its pods, which an owner's keep label covers too. [`Set::pod`] is quicker for one of a known ReplicaSet.
    pub fn member_of(&self, pod: &'a Pod) -> Member<'a> {
        let is_kept_owner = |it: &Workload| it.meta.has_keep_label && pod.meta.is_controlled_by(it.kind, &it.meta);
        let is_kept_set = |set: &Set<'_>| set.is_kept && pod.meta.is_controlled_by(Kind::ReplicaSet, &set.meta);
        let has_kept_origin = pod.is_moved() && self.origin_of(pod).is_some_and(|set| set.is_kept);
        Member {
            is_kept: pod.meta.has_keep_label
                || has_kept_origin
                || self.sets.iter().any(is_kept_set)
                || self.snapshot.workload.as_ref().is_some_and(is_kept_owner),
            ..pod.into()
        }
    }

    /// The Deployment, unless it is being deleted: then what it owns is the garbage collector's business.
    pub fn deployment(&self) -> Option<&'a Workload> {
        let living = |workload: &&Workload| workload.kind == Kind::Deployment && !workload.meta.is_terminating();
        self.snapshot.workload.as_ref().filter(living)
    }

    pub fn current(&self) -> Option<&Set<'a>> {
        self.with(Standing::Current).next()
    }

    pub fn with(&self, standing: Standing) -> impl Iterator<Item = &Set<'a>> {
        self.sets.iter().filter(move |set| set.standing() == standing)
    }

    pub fn superseded(&self) -> impl Iterator<Item = &Set<'a>> {
        self.sets.iter().filter(|set| set.standing().is_superseded())
    }

    pub fn other_pods_with(&self, standing: Standing) -> impl Iterator<Item = (&'a Pod, &Judgement)> {
        self.other_pods
            .iter()
            .filter(move |(_, judged)| judged.standing == standing)
            .map(|(pod, judged)| (*pod, judged))
    }

    /// Whether a Recreate rollout is waiting for the old pods to go before it starts new ones.
    pub fn awaits_recreate(&self) -> bool {
        self.deployment().is_some_and(|deployment| {
            deployment.recreate
                && deployment.observed
                && !deployment.paused
                && deployment.desired > 0
                && deployment.updated == 0
                && self.current().is_none_or(|current| current.desired == 0)
        })
    }

    /// The premise of an eviction that the workload's other pods make safe.
    pub(crate) fn others_still_ready(&self, workload: &Workload) -> Premise {
        Premise::StillReady { of: self.target(workload.into()) }
    }

    pub fn target(&self, member: Member<'_>) -> Target {
        self.snapshot.target(member.kind, member.meta)
    }
}

impl Deref for Set<'_> {
    type Target = ReplicaSet;

    fn deref(&self) -> &ReplicaSet {
        self.set
    }
}

impl<'a> Set<'a> {
    pub fn standing(&self) -> Standing {
        self.judgement.standing
    }

    pub fn member(&self) -> Member<'a> {
        Member { kind: Kind::ReplicaSet, meta: &self.set.meta, is_kept: self.is_kept }
    }

    pub fn pod(&self, pod: &'a Pod) -> Member<'a> {
        Member { is_kept: self.is_kept || pod.meta.has_keep_label, ..Member::from(pod) }
    }

    pub fn live(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().copied().filter(|pod| pod.is_live())
    }

    pub fn has_pods(&self) -> bool {
        !self.pods.is_empty() || self.omitted.is_some()
    }

    /// Why it may not be deleted, if the keep label is on it, on its Deployment or on one of its pods.
    pub fn keep_label_reason(&self) -> Option<String> {
        let has_kept_pod = self.pods.iter().any(|pod| pod.meta.has_keep_label)
            || self.omitted.is_some_and(|omitted| omitted.has_keep_label);
        if has_kept_pod && !self.is_kept {
            return Some(format!("one of its pods has the label {KEEP_LABEL}"));
        }
        self.member().keep_label_reason()
    }
}

impl Member<'_> {
    /// Why it is left alone, if the keep label covers it.
    pub fn keep_label_reason(self) -> Option<String> {
        let holder = if self.meta.has_keep_label { "it" } else { "its owner" };
        self.is_kept.then(|| format!("{holder} has the label {KEEP_LABEL}"))
    }
}

impl<'a> From<&'a Pod> for Member<'a> {
    fn from(pod: &'a Pod) -> Self {
        Self { kind: Kind::Pod, meta: &pod.meta, is_kept: pod.meta.has_keep_label }
    }
}

impl<'a> From<&'a Workload> for Member<'a> {
    fn from(workload: &'a Workload) -> Self {
        Self { kind: workload.kind, meta: &workload.meta, is_kept: workload.meta.has_keep_label }
    }
}
