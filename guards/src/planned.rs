//! A family whose plan the guards have passed, and finding the objects that the plan names.

use std::collections::HashMap;

use revkeeper_policy::{
    model::{Kind, Meta, Pod, ReplicaSet, Role, Workload},
    protocol::{Plan, Snapshot, Target},
    text::Text,
};

pub struct Planned {
    pub snapshot: Snapshot,
    pub plan: Plan,
    /// By UID: the kind, and the place in the snapshot's list of that kind.
    places: HashMap<Text, (Kind, usize)>,
}

impl Planned {
    pub(crate) fn new(snapshot: Snapshot, plan: Plan) -> Self {
        let workloads = snapshot.workload.iter().map(|workload| (workload.meta.uid.clone(), (workload.kind, 0)));
        let sets =
            snapshot.replica_sets.iter().enumerate().map(|(at, set)| (set.meta.uid.clone(), (Kind::ReplicaSet, at)));
        let pods = snapshot.pods.iter().enumerate().map(|(at, pod)| (pod.meta.uid.clone(), (Kind::Pod, at)));
        let places = workloads.chain(sets).chain(pods).collect();
        Self { snapshot, plan, places }
    }

    /// The member's kind, its place in the snapshot's list of that kind, and its metadata.
    fn member(&self, uid: &str) -> Option<(Kind, usize, &Meta)> {
        let (kind, at) = *self.places.get(uid)?;
        let meta = match kind.role() {
            Role::Pod => &self.snapshot.pods[at].meta,
            Role::ReplicaSet => &self.snapshot.replica_sets[at].meta,
            Role::Workload => &self.snapshot.workload.as_ref()?.meta,
            Role::Service | Role::Batch => return None,
        };
        Some((kind, at, meta))
    }

    pub fn has_member(&self, uid: &str) -> bool {
        self.places.contains_key(uid)
    }

    /// The topmost owner that there is of the object that `target` names, or else that object.
    pub fn top_of(&self, target: &Target) -> Target {
        let top = self.subject(target).and_then(|subject| self.owners_of(subject.meta()).last());
        top.map_or_else(|| target.clone(), |(kind, meta)| self.snapshot.target(kind, meta))
    }

    /// The object that `target` names, if namespace, kind, name and UID all agree.
    pub fn subject(&self, target: &Target) -> Option<Subject<'_>> {
        let (kind, at, meta) = self.member(&target.uid)?;
        let agrees = kind == target.kind && meta.name == target.name && self.snapshot.namespace == target.namespace;
        if !agrees {
            return None;
        }
        match kind.role() {
            Role::Pod => Some(Subject::Pod(&self.snapshot.pods[at])),
            Role::ReplicaSet => Some(Subject::ReplicaSet(&self.snapshot.replica_sets[at])),
            Role::Workload => self.snapshot.workload.as_ref().map(Subject::Workload),
            Role::Service | Role::Batch => None,
        }
    }

    /// The controller of `meta`, if that is in the snapshot.
    pub fn controller_of(&self, meta: &Meta) -> Option<(Kind, &Meta)> {
        let (kind, _, owner) = self.member(&meta.controller()?.uid)?;
        meta.is_controlled_by(kind, owner).then_some((kind, owner))
    }

    /// Its controller, and that one's. Bounded, because references can form a loop.
    pub fn owners_of<'a>(&'a self, meta: &Meta) -> impl Iterator<Item = (Kind, &'a Meta)> + use<'a> {
        std::iter::successors(self.controller_of(meta), |(_, owner)| self.controller_of(owner)).take(2)
    }

    /// The family's workload, if this is one of its pods.
    pub fn workload_of(&self, pod: &Pod) -> Option<&Workload> {
        let (_, top) = self.owners_of(&pod.meta).last()?;
        self.snapshot.workload.as_ref().filter(|workload| workload.meta.uid == top.uid)
    }

    pub fn pods_of<'a>(&'a self, set: &'a Meta) -> impl Iterator<Item = &'a Pod> {
        self.snapshot.pods.iter().filter(|pod| pod.meta.is_controlled_by(Kind::ReplicaSet, set))
    }
}

/// What a directive is about.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Pod(&'a Pod),
    ReplicaSet(&'a ReplicaSet),
    Workload(&'a Workload),
}

impl<'a> Subject<'a> {
    pub fn meta(self) -> &'a Meta {
        match self {
            Self::Pod(pod) => &pod.meta,
            Self::ReplicaSet(set) => &set.meta,
            Self::Workload(workload) => &workload.meta,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Pod(_) => Kind::Pod,
            Self::ReplicaSet(_) => Kind::ReplicaSet,
            Self::Workload(workload) => workload.kind,
        }
    }
}
