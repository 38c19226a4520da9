//! What the policy is told about one family: a workload, its ReplicaSets and their pods, or what is left of one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    config::{Matches, Pattern, State},
    lookup::Found,
    model::{Kind, Meta, OwnerRef, Pod, ReplicaSet, Service, Text, Workload, is_default},
    plan::{Action, Target, Turn},
    restart::canary::Consumer,
    time::Time,
    tracking::Tracking,
    window::Offset,
};

/// The version of [`Snapshot`] and [`crate::plan::Plan`]. Both sides refuse any other.
pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub namespace: Text,
    pub now: Time,
    /// Schema 1 fixes this name.
    pub sight: Coverage,
    pub workload: Option<Workload>,
    pub replica_sets: Vec<ReplicaSet>,
    pub pods: Vec<Pod>,
    /// Dead pods that are in other snapshots of the same family, because one would be too large.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: Vec<Omitted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub neighbours: Neighbours,
    /// Owners that a live read showed absent, or with another UID.
    #[serde(default, skip_serializing_if = "is_default")]
    pub absent: Vec<OwnerRef>,
    /// When each of the last plan's marks was first made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_seen: BTreeMap<Text, Time>,
    /// The answers to the last plan's reads, by [`crate::config::Use::id`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: BTreeMap<Text, State>,
    /// Take every wait that counts from when a state was first observed as over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub no_wait: bool,
    /// The caller looks once and remembers nothing, as `scan` and `sweep` do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_shot: bool,
    /// What the last plan asked to have remembered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tracking: Option<Tracking>,
    /// The answers to the last plan's lookups, or what a dump has of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: Found,
    /// By UID, the namespace of each missing owner that exists in another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub elsewhere: BTreeMap<Text, Text>,
    /// Someone has named this workload, so it is worth lookups even if it is not in trouble.
    #[serde(default, skip_serializing_if = "is_default")]
    pub asked_about: bool,
    /// The plan is to have the workload's [`crate::status::Status`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub wants_status: bool,
    /// The plan is only shown to the person who asked for it, so a cause may quote what a program has printed. A
    /// caller that logs, publishes or writes never sets this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shows_output: bool,
    /// The caller is about to stop, so a surge that cannot be finished now is to be undone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_ending: bool,
    /// The caller enforces here, and answers each plan's [`Turn`] and [`Consumer`]s. Otherwise neither `maxWorkloads` nor
    /// the canary holds anything back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counts_turns: bool,
    /// The workload's last claim, if it was granted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<Turn>,
    /// What the other consumers of its changed config have last said. `None` until all have been heard.
    #[serde(default, skip_serializing_if = "is_default")]
    pub peers: Option<Vec<Consumer>>,
    /// The writes to its pods that the API server has lately refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusals: Vec<Refusal>,
    /// How many seconds a pod has to stay up for the status to call it proven, if not the usual.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stable_for: Option<u64>,
    /// By name, the time zones that the settings have, from now until [`crate::window::DAYS_AHEAD`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub zones: BTreeMap<Text, Vec<Offset>>,
    /// The answers to the last plan's patterns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub matches: Vec<(Pattern, Matches)>,
}

/// A write that a disruption budget, a missing permission or an admission check has refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub uid: Text,
    pub action: Action,
    pub why: String,
    pub since: Time,
}

/// How much of the cluster a snapshot covers, and so what it means when an object is not in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Coverage {
    /// A dump: nothing, since anything may have been left out.
    #[default]
    Partial,
    /// A dump declared complete: it does not exist.
    Complete,
    /// Lists or watches: no adopter was seen, but only [`Snapshot::absent`] shows that an owner is gone.
    Cluster,
    /// Admission: one object and its owners, read live. Siblings, neighbours and the time are not known.
    Lineage,
}

#[deprecated(note = "renamed to `Coverage`")]
pub use self::Coverage as Sight;

/// What else in the namespace bears on an orphan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Neighbours {
    /// Deployments that would adopt it, or have the name of the one that made it.
    pub workloads: Vec<Workload>,
    /// ReplicaSets that would adopt it, or have the name of the one it is drained from.
    pub replica_sets: Vec<ReplicaSet>,
    /// Services that select its pods. `None` when they could not be read.
    pub services: Option<Vec<Service>>,
    /// Other orphaned ReplicaSets that the same Deployment would have to take over from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub orphans: Vec<Orphan>,
    /// Likewise those that were deleted, and whose pods are still being drained.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drains: Vec<Orphan>,
}

/// An orphaned ReplicaSet, and how many pods a successor has to stand in for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Orphan {
    pub name: Text,
    pub pods: u32,
}

/// The dead pods of one ReplicaSet that a snapshot leaves out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Omitted {
    /// The ReplicaSet's UID.
    pub owner: Text,
    pub count: usize,
    /// How many died later than those shown, and are neither kept nor terminating.
    pub newer: usize,
    /// Whether any has the keep label.
    pub kept: bool,
}

impl Snapshot {
    /// Why the family cannot be judged, if one of its objects, or one that bears on its orphans, could not be read.
    pub fn unreadable(&self) -> Option<String> {
        let Neighbours { workloads, replica_sets, services, .. } = &self.neighbours;
        let fault = |kind: Kind, meta: &Meta, role: &str| {
            Some(format!("{kind} {}{role} cannot be read: {}", meta.name, meta.unreadable.as_ref()?))
        };
        let own = (self.workload.iter().map(|it| (it.kind, &it.meta, "")))
            .chain(self.replica_sets.iter().map(|it| (Kind::ReplicaSet, &it.meta, "")))
            .chain(self.pods.iter().map(|it| (Kind::Pod, &it.meta, "")));
        let others = (workloads.iter().map(|it| (it.kind, &it.meta, ", which might adopt or succeed it,")))
            .chain(replica_sets.iter().map(|it| (Kind::ReplicaSet, &it.meta, ", which might adopt it,")))
            .chain(services.iter().flatten().map(|it| (Kind::Service, &it.meta, ", which might send it traffic,")));
        own.chain(others).find_map(|(kind, meta, role)| fault(kind, meta, role))
    }

    /// Its workload, ReplicaSets and pods.
    pub fn members(&self) -> impl Iterator<Item = (Kind, &Meta)> {
        (self.workload.iter().map(|workload| (workload.kind, &workload.meta)))
            .chain(self.replica_sets.iter().map(|set| (Kind::ReplicaSet, &set.meta)))
            .chain(self.pods.iter().map(|pod| (Kind::Pod, &pod.meta)))
    }

    /// `, saying "..."` under [`Self::shows_output`], and otherwise nothing.
    pub fn quote(&self, output: Option<&str>) -> String {
        match output {
            Some(output) if self.shows_output => format!(", saying \"{output}\""),
            _ => String::new(),
        }
    }

    /// [`Pod::trouble`], with the pod's last words if those may be shown.
    pub fn trouble_of(&self, pod: &Pod) -> Option<String> {
        Some(format!("{}{}", pod.trouble.as_ref()?, self.quote(pod.last_words.as_deref())))
    }

    /// Names one of its objects.
    pub fn target(&self, kind: Kind, meta: &Meta) -> Target {
        Target { kind, namespace: self.namespace.clone(), name: meta.name.clone(), uid: meta.uid.clone() }
    }

    /// The owners that have to be looked up live, to tell an object that dangles from one whose owner the watch has
    /// yet to show. The answers go in [`Self::absent`].
    pub fn missing_owners(&self) -> Vec<OwnerRef> {
        let by_uid: BTreeMap<&str, &Meta> = self.replica_sets.iter().map(|set| (&*set.meta.uid, &set.meta)).collect();
        let has_set = |pod: &Meta| {
            let set = pod.controller().and_then(|controller| by_uid.get(&*controller.uid));
            set.is_some_and(|set| pod.is_controlled_by(Kind::ReplicaSet, set))
        };
        let has_workload =
            |set: &Meta| self.workload.as_ref().is_some_and(|it| set.is_controlled_by(it.kind, &it.meta));
        let sets =
            self.replica_sets.iter().filter(|set| !has_workload(&set.meta)).map(|set| (&set.meta, Kind::Deployment));
        let pods = self.pods.iter().filter(|pod| !has_set(&pod.meta)).map(|pod| (&pod.meta, Kind::ReplicaSet));
        let mut missing: Vec<OwnerRef> = Vec::new();
        for (meta, expected) in sets.chain(pods) {
            if meta.controller().and_then(OwnerRef::known_kind) != Some(expected) {
                continue;
            }
            for owner in meta.owners.iter() {
                if !missing.contains(owner) {
                    missing.push(owner.clone());
                }
            }
        }
        missing
    }

    pub fn is_absent(&self, owner: &OwnerRef) -> bool {
        self.absent
            .iter()
            .any(|absent| absent.uid == owner.uid && absent.name == owner.name && absent.kind == owner.kind)
    }
}
