//! Which Services of a namespace select which of its workloads, without a look at each pair.

use std::collections::HashMap;

use revkeeper_policy::{
    model::{Kind, Service, Workload},
    protocol::Snapshot,
    text::Text,
};

pub type Name = (Kind, Text);

#[derive(Default)]
pub struct Routes {
    services_of: HashMap<Name, Vec<Text>>,
    workloads_of: HashMap<Text, Vec<Name>>,
    /// The Services that have a selector, and select no workload's template.
    idle: Vec<Text>,
}

impl Routes {
    pub fn new<'a>(services: impl Iterator<Item = &'a Service>, workloads: impl Iterator<Item = &'a Workload>) -> Self {
        let mut by_label = HashMap::<_, Vec<&Workload>>::new();
        for workload in workloads {
            workload.pod_labels.iter().for_each(|label| by_label.entry(label).or_default().push(workload));
        }
        let mut routes = Self::default();
        for service in services.filter(|service| service.meta.unreadable.is_none()) {
            let having = |label| by_label.get(label).map_or(&[][..], Vec::as_slice);
            let Some(candidates) = service.selector.iter().map(having).min_by_key(|candidates| candidates.len()) else {
                continue;
            };
            let selected = candidates.iter().filter(|workload| service.selects(&workload.pod_labels));
            let mut selected: Vec<Name> =
                selected.map(|workload| (workload.kind, workload.meta.name.clone())).collect();
            selected.sort();
            for workload in &selected {
                routes.services_of.entry(workload.clone()).or_default().push(service.meta.name.clone());
            }
            if selected.is_empty() {
                routes.idle.push(service.meta.name.clone());
            } else {
                routes.workloads_of.insert(service.meta.name.clone(), selected);
            }
        }
        routes
    }

    pub fn services_of(&self, workload: &Workload) -> impl Iterator<Item = &Text> {
        self.services_of.get(&(workload.kind, workload.meta.name.clone())).into_iter().flatten()
    }

    pub fn workloads_of(&self, service: &str) -> impl Iterator<Item = &Name> {
        self.workloads_of.get(service).into_iter().flatten()
    }

    pub fn idle(&self) -> impl Iterator<Item = &Text> {
        self.idle.iter()
    }
}

/// Whether a Service that selects no workload is named after this one, or selected its revision before or its old pods.
pub fn is_meant_for(service: &Service, family: &Snapshot) -> bool {
    let Some(workload) = &family.workload else { return false };
    let before =
        family.replica_sets.iter().filter(|set| set.revision < workload.revision).max_by_key(|set| set.revision);
    service.is_named_after(&workload.meta.name)
        || before.is_some_and(|set| service.selects(&set.pod_labels))
        || family.pods.iter().any(|pod| pod.is_live() && service.selects(&pod.meta.labels))
}
