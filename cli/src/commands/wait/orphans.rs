//! What `--drained` waits for beyond a workload's family. Only what the workload's Services select is read.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use revkeeper_policy::{
    model::{Kind, Meta, Object, OwnerRef, REVISION_LABEL, Selector, Service, Workload},
    text::Text,
};
use revkeeper_sidecar::cluster::Client;

/// Remembers its reads, so each poll takes a new one.
pub struct Search<'a> {
    client: &'a Client,
    /// By namespace.
    services: BTreeMap<Text, Vec<Service>>,
    /// By UID, whether a ReplicaSet is an orphan.
    sets: BTreeMap<Text, bool>,
}

impl<'a> Search<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, services: BTreeMap::new(), sets: BTreeMap::new() }
    }

    /// The pods that have lost their workload, and that one of this workload's Services selects.
    /// `None` if it has no Service.
    pub async fn beside(&mut self, workload: &Workload, namespace: &Text) -> Result<Option<Vec<Text>>> {
        let (selectors, mut orphans) = (self.selectors_of(workload, namespace).await?, BTreeSet::new());
        if selectors.is_empty() {
            return Ok(None);
        }
        for selector in selectors {
            for object in self.client.list_all(Kind::Pod, namespace, &selector).await? {
                if let Object::Pod(pod) = object
                    && !pod.is_dead()
                    && self.is_orphaned(&pod.meta, namespace).await?
                {
                    orphans.insert(pod.meta.name);
                }
            }
        }
        Ok(Some(Vec::from_iter(orphans)))
    }

    async fn selectors_of(&mut self, workload: &Workload, namespace: &Text) -> Result<BTreeSet<String>> {
        if !self.services.contains_key(namespace) {
            let all = self.client.list_all(Kind::Service, namespace, "").await;
            let all = all.context("--drained cannot see the Services")?.into_iter();
            let services = all.filter_map(|it| if let Object::Service(service) = it { Some(service) } else { None });
            self.services.insert(namespace.clone(), services.collect());
        }
        let own = self.services[namespace].iter().filter(|service| service.selects(&workload.pod_labels));
        Ok(own.map(|it| Selector { match_labels: it.selector.clone(), match_expressions: None }.to_string()).collect())
    }

    async fn is_orphaned(&mut self, pod: &Meta, namespace: &str) -> Result<bool> {
        let is_set = |owner: &&OwnerRef| owner.readable_kind() == Some(Kind::ReplicaSet);
        if pod.controller().is_none() {
            return Ok(pod.is_ownerless() || pod.labels.get(REVISION_LABEL).is_some());
        }
        let Some(owner) = pod.controller().filter(is_set) else { return Ok(false) };
        if !self.sets.contains_key(&owner.uid) {
            let set = self.client.get(Kind::ReplicaSet, namespace, &owner.name).await?;
            self.sets.insert(owner.uid.clone(), set.is_some_and(|set| set.meta().is_ownerless()));
        }
        Ok(self.sets[&owner.uid])
    }
}
