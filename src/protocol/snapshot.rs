//! What the policy is told about one family: a workload, its ReplicaSets and their pods, or what is left of one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    model::{
        Kind, Meta, OwnerRef, Pod, ReplicaSet, Route, Service, Workload, is_default,
        surroundings::Webhook,
        template::{Values, conceal},
    },
    protocol::{Facts, Gate, Memory, NodeRequest, Plan, Target, Timer},
    text::Text,
    time::Time,
};

/// The version of [`Snapshot`] and [`super::Plan`]. Both sides refuse any other.
pub const SCHEMA: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub namespace: Text,
    pub now: Time,
    pub coverage: Coverage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed: Observed,
    pub workload: Option<Workload>,
    pub replica_sets: Vec<ReplicaSet>,
    pub pods: Vec<Pod>,
    /// Dead pods that are in other snapshots of the same family, because one would be too large.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: Vec<Omitted>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub neighbours: Neighbours,
    #[serde(default, skip_serializing_if = "is_default")]
    pub routes: Vec<Route>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub facts: Facts,
    /// That of the last plan, if the caller has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Memory,
    #[serde(default, skip_serializing_if = "is_default")]
    pub extras: Extras,
}

/// For how long the family has been looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Observed {
    /// Over time, so a state is first observed at about the time that it begins.
    #[default]
    Continuously,
    /// Only now. What a sidecar has noted in the labels may rest on more than this snapshot shows, and is left as it is.
    Once,
}

/// What the plan is to have besides its directives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Extras {
    pub status: bool,
    /// How many seconds a pod has to stay up for the status to call it proven, if not the usual.
    pub stable_for: Option<u64>,
    /// The checks that take extra reads, even if the workload shows no trouble.
    pub all_checks: bool,
    /// How many lines of a container's log a cause may quote.
    pub log_lines: usize,
    pub values: Values,
    /// The pod that was asked about, whose trouble comes before that of the others.
    pub pod: Option<Text>,
    /// With this the status has a verdict. It rests on timers, so the caller has to hand back each plan's memory.
    pub gate: Option<Gate>,
    /// With this the plan has nothing but a forecast for a drain of that node.
    pub forecast: Option<Text>,
    pub node_request: Option<NodeRequest>,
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
    /// Lists or watches: no adopter was seen, but only [`Facts::absent`] shows that an owner is gone.
    Cluster,
    /// Admission: one object and its owners, read live. Siblings, neighbours and the time are not known.
    Lineage,
}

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
    pub has_keep_label: bool,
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

    /// By namespace and name, the Services of the webhooks that the API server could not call for this workload.
    pub fn refusing_services(&self) -> Vec<(Text, Text)> {
        let of_workload = self
            .workload
            .iter()
            .flat_map(|it| it.trouble.iter().chain(it.progressing.iter().flat_map(|it| &it.refusal)));
        let of_events = self.facts.found.events.values().flatten().map(|event| &event.message);
        let services = of_workload.chain(of_events).filter_map(|message| Webhook::service_in(message));
        services.map(|(namespace, name)| (namespace.into(), name.into())).collect()
    }

    /// Removes what programs have printed or are given, so that no cause quotes it. Masking can miss a password, so every caller
    /// that logs or publishes a plan does this first.
    pub fn remove_output(&mut self) {
        for pod in &mut self.pods {
            pod.termination_message = None;
        }
        let found = &mut self.facts.found;
        for event in found.events.values_mut().flatten() {
            event.output = None;
        }
        found.logs.clear();
        found.templates.values_mut().for_each(conceal);
    }

    /// The same family, as if it had been observed for so long that this plan's waits are over. `None` if they are.
    pub fn with_waits_over(&self, plan: &Plan) -> Option<Self> {
        let timers = &plan.memory.timers;
        if !timers.iter().any(|timer| timer.is_wait && timer.since > Time::LONG_AGO) {
            return None;
        }
        let mut later = self.clone();
        let waits = timers.iter().filter(|timer| timer.is_wait);
        later.memory.timers.extend(waits.map(|timer| Timer { since: Time::LONG_AGO, ..timer.clone() }));
        Some(later)
    }

    /// Names one of its objects.
    pub fn target(&self, kind: Kind, meta: &Meta) -> Target {
        Target { kind, namespace: self.namespace.clone(), name: meta.name.clone(), uid: meta.uid.clone() }
    }

    /// The owners that have to be looked up live, to tell an object that dangles from one whose owner the watch has
    /// yet to show. The answers go in [`Facts::absent`].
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
        self.facts
            .absent
            .iter()
            .any(|absent| absent.uid == owner.uid && absent.name == owner.name && absent.kind == owner.kind)
    }
}
