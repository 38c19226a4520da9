//! Jobs, CronJobs, and the pods that are in no family. Only a command that looks once keeps them.

use std::collections::BTreeMap;

use revkeeper_policy::{
    model::{Kind, Phase, Pod, Service, Workload},
    protocol::Snapshot,
    text::Text,
};

use super::{FamilyKey, compact::StoredPod};

#[derive(Default)]
pub struct Unowned {
    batch: BTreeMap<FamilyKey, Workload>,
    /// By their Job and their name, unless they have succeeded.
    job_pods: BTreeMap<FamilyKey, BTreeMap<Text, Pod>>,
    /// By namespace and name, the live ones. A Service may select those, and a drain evict them.
    live: BTreeMap<Text, BTreeMap<Text, StoredPod>>,
}

impl Unowned {
    pub fn add_batch(&mut self, namespace: Text, workload: Workload) {
        self.batch.insert(FamilyKey { namespace, kind: workload.kind, name: workload.meta.name.clone() }, workload);
    }

    pub fn add_pod(&mut self, namespace: &Text, pod: &Pod) {
        if pod.is_live() {
            self.live.entry(namespace.clone()).or_default().insert(pod.meta.name.clone(), StoredPod::new(pod.clone()));
        }
        if let Some(job) = pod.meta.controller_name(Kind::Job).filter(|_| pod.phase != Phase::Succeeded) {
            let job = FamilyKey { namespace: namespace.clone(), kind: Kind::Job, name: job.clone() };
            self.job_pods.entry(job).or_default().insert(pod.meta.name.clone(), pod.clone());
        }
    }

    pub fn batch(&self) -> &BTreeMap<FamilyKey, Workload> {
        &self.batch
    }

    /// A CronJob stands for its latest Job, if it has any.
    pub fn gather(&self, key: &FamilyKey, snapshot: &mut Snapshot) {
        let Some(named) = self.batch.get(key) else { return };
        let first_job = FamilyKey { kind: Kind::Job, name: Text::default(), ..key.clone() };
        let jobs =
            self.batch.range(first_job..).take_while(|(it, _)| it.namespace == key.namespace && it.kind == Kind::Job);
        let is_made_by_it = |job: &Workload| job.meta.controller().is_some_and(|owner| owner.uid == named.meta.uid);
        let latest = match key.kind {
            Kind::CronJob => jobs.filter(|(_, job)| is_made_by_it(job)).max_by_key(|(_, job)| job.meta.created),
            _ => None,
        };
        let (key, workload) = latest.unwrap_or((key, named));
        // A Job that was made anew under its name can still have the pods of the one before.
        let is_its_own = |pod: &&Pod| pod.meta.controller().is_some_and(|owner| owner.uid == workload.meta.uid);
        snapshot.pods =
            self.job_pods.get(key).into_iter().flat_map(BTreeMap::values).filter(is_its_own).cloned().collect();
        snapshot.workload = Some(workload.clone());
    }

    /// Each with its namespace.
    pub fn live_on<'a>(&'a self, node: &'a str) -> impl Iterator<Item = (Text, Pod)> {
        self.live.iter().flat_map(move |(namespace, pods)| {
            let on_it = pods.iter().filter(move |(_, pod)| pod.node().is_some_and(|it| **it == *node));
            on_it.map(|(name, pod)| (namespace.clone(), pod.pod(name)))
        })
    }

    pub fn selected_by<'a>(&'a self, namespace: &str, service: &'a Service) -> impl Iterator<Item = &'a Text> {
        self.live
            .get(namespace)
            .into_iter()
            .flatten()
            .filter(|(_, pod)| service.selects(pod.common().0))
            .map(|(name, _)| name)
    }
}
