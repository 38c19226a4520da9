//! A Deployment that tracks one Secret, and a sidecar, played forward through time. It knows what each pod really
//! started with, which the policy does not.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_cases::{builder, hosts};
use revkeeper_policy::{
    model::{OwnLabels, Pod},
    protocol::{Action, ConfigState, Content, Coverage, Memory, Plan, Snapshot, Write},
    rules,
    text::Text,
    time::Time,
};
use serde_json::{Value, json};

pub const DEBOUNCE: i64 = 3;

/// The consumed content: a value, and how many keys there are.
pub type Data = (u32, usize);

pub struct World {
    family: Snapshot,
    /// The last resourceVersion that was given out.
    version: u64,
    data: Data,
    secret: Content,
    pub is_secret_missing: bool,
    /// Each pod that there is, and what it started with once it has.
    pods: Vec<(Pod, Option<Data>)>,
    labels: BTreeMap<Text, Text>,
    own: OwnLabels,
    sidecar: Option<Sidecar>,
    /// How often the content has changed.
    pub changes: usize,
    /// Whether to ask in bytes, as a host does, which is slower.
    is_thorough: bool,
    pub evicted: Vec<(Text, Option<Data>)>,
    pub findings: Vec<String>,
}

#[derive(Default)]
struct Sidecar {
    since: u64,
    memory: Memory,
}

impl World {
    /// Three pods that have run for a minute, and a sidecar that has recorded the Secret.
    pub fn new(is_thorough: bool) -> Self {
        let objects = builder::objects(&json!({
            "deployment/web": {"replicas": 3, "secrets": ["db"], "annotations": {"revkeeper/on-config-change": "evict"}},
            "replicaset/web-2": {"replicas": 3},
            "pod/web-2-model": {},
        }));
        let index = builder::index(&objects);
        let family = index.snapshot(&index.families()[0], builder::now(), Coverage::Cluster);
        let secret = Content {
            migrated: None,
            scheme: "v1-k".into(),
            digest: Text::default(),
            keys: 0,
            lacking: Vec::new(),
            written: None,
            resource_version: Text::default(),
            touched: None,
            created: Some(family.now),
            watched: Vec::new(),
            compares_with_pods: true,
            ignored: false,
            matches: false,
        };
        let (pods, labels, own, evicted, findings) = Default::default();
        let (version, data, sidecar, changes) = (0, (0, 2), None, 0);
        let mut world = Self {
            is_secret_missing: false,
            family,
            version,
            data,
            secret,
            pods,
            labels,
            own,
            sidecar,
            changes,
            is_thorough,
            evicted,
            findings,
        };
        world.write(data);
        (0..3).for_each(|_| world.create_pod());
        world.wait(60);
        world.start_sidecar();
        world.wait(2);
        world
    }

    pub fn start_sidecar(&mut self) {
        self.sidecar = Some(Sidecar { since: self.version, ..Sidecar::default() });
        self.secret.watched.clear();
        self.look();
    }

    pub fn stop_sidecar(&mut self) {
        self.sidecar = None;
    }

    /// The sidecar keeps its memory, but its watches are down meanwhile, and then start afresh.
    pub fn unseen(&mut self, meanwhile: impl FnOnce(&mut Self)) {
        let sidecar = self.sidecar.take();
        meanwhile(self);
        self.sidecar = sidecar;
        self.secret.watched.clear();
    }

    /// Writes the Secret. Like the API server, it leaves no time if all it does is remove a key.
    pub fn write(&mut self, data: Data) {
        if data.0 != self.data.0 || data.1 >= self.data.1 {
            (self.secret.written, self.secret.touched) = (Some(self.family.now), Some(self.family.now));
        }
        self.write_without_time(data);
    }

    /// As a client does that supplies the managed fields itself.
    pub fn write_without_time(&mut self, data: Data) {
        self.changes += usize::from(data != self.data);
        (self.data, self.secret.digest, self.secret.keys) = (data, format!("{:04}{}", data.0, data.1).into(), data.1);
        self.store_secret();
    }

    pub fn annotate_secret(&mut self) {
        self.secret.touched = Some(self.family.now);
        self.store_secret();
    }

    fn store_secret(&mut self) {
        self.version += 1;
        self.secret.resource_version = self.version.to_string().into();
        self.secret.watched.push(self.version);
    }

    pub fn export_labels(&self) -> BTreeMap<Text, Text> {
        self.labels.clone()
    }

    /// As `kubectl replace` does.
    pub fn replace_labels(&mut self, labels: BTreeMap<Text, Text>) {
        self.own.keys.retain(|key| labels.get(key) == self.labels.get(key));
        self.labels = labels;
    }

    /// A pod goes for a reason of its own, and is replaced.
    pub fn lose_pod(&mut self, at: usize) {
        self.pods.remove(at);
        self.create_pod();
    }

    /// Takes it out of its ReplicaSet, which makes another.
    pub fn detach_pod(&mut self, at: usize) -> (Pod, Option<Data>) {
        let detached = self.pods[at].clone();
        self.lose_pod(at);
        detached
    }

    pub fn adopt(&mut self, pod: (Pod, Option<Data>)) {
        self.pods.push(pod);
    }

    fn create_pod(&mut self) {
        self.version += 1;
        let mut pod = self.family.pods[0].clone();
        (pod.meta.name, pod.meta.uid) = (format!("web-2-{}", self.version).into(), format!("{}", self.version).into());
        (pod.meta.created, pod.meta.resource_version) = (Some(self.family.now), pod.meta.uid.clone());
        (pod.ready, pod.created_version) = (false, self.version.try_into().ok());
        self.pods.push((pod, None));
    }

    pub fn start_pods(&mut self) {
        for (pod, started_with) in self.pods.iter_mut().filter(|(pod, _)| !pod.ready) {
            self.version += 1;
            (pod.ready, pod.since, pod.meta.resource_version) =
                (true, Some(self.family.now), self.version.to_string().into());
            *started_with = Some(self.data);
        }
    }

    /// Gives each pod a resourceVersion later than the Secret's.
    pub fn touch_pods(&mut self) {
        for (pod, _) in &mut self.pods {
            self.version += 1;
            pod.meta.resource_version = self.version.to_string().into();
        }
    }

    /// In each second, pods start and the sidecar looks.
    pub fn wait(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.family.now = Time::from_unix(self.family.now.unix() + 1);
            self.start_pods();
            self.look();
        }
    }

    /// Long enough for a whole restart.
    pub fn settle(&mut self) {
        self.wait(DEBOUNCE + 10);
    }

    pub fn names(&self) -> Vec<Text> {
        self.pods.iter().map(|(pod, _)| pod.meta.name.clone()).collect()
    }

    /// The pods that run with other content than the Secret has.
    pub fn stale(&self) -> Vec<Text> {
        let stale = self.pods.iter().filter(|(_, started_with)| started_with.is_some_and(|data| data != self.data));
        stale.map(|(pod, _)| pod.meta.name.clone()).collect()
    }

    /// The sidecar, if there is one, carries out a plan.
    pub fn look(&mut self) {
        let Some(mut sidecar) = self.sidecar.take() else { return };
        let plan = self.plan(&sidecar);
        sidecar.memory = plan.memory;
        self.sidecar = Some(sidecar);

        self.findings.clear();
        for directive in plan.directives {
            if let Some(patch) = directive.write().and_then(Write::patch) {
                self.own.written = Some(self.family.now);
                for (label, value) in patch.labels {
                    self.own.keys.push(label.clone());
                    _ = match value {
                        Some(value) => self.labels.insert(label, value),
                        None => self.labels.remove(&label),
                    };
                }
            } else if directive.action() == Action::Evict {
                let at = self.pods.iter().position(|(pod, _)| pod.meta.uid == directive.target.uid).unwrap();
                self.evicted.push((directive.target.name, self.pods[at].1));
                self.lose_pod(at);
            } else {
                self.findings.push(directive.reason());
            }
        }
    }

    fn plan(&self, sidecar: &Sidecar) -> Plan {
        let mut snapshot = self.family.clone();
        snapshot.pods = self.pods.iter().map(|(pod, _)| pod.clone()).collect();
        for pod in &mut snapshot.pods {
            pod.created_version.take_if(|version| version.get() <= sidecar.since);
        }
        let workload = snapshot.workload.as_mut().unwrap();
        workload.meta.labels = self.labels.clone().into_iter().collect();
        let own = BTreeSet::from_iter(self.own.keys.iter().filter(|key| self.labels.contains_key(*key)).cloned());
        workload.own_labels = Some(OwnLabels { keys: Vec::from_iter(own), written: self.own.written });
        let secret =
            if self.is_secret_missing { ConfigState::Missing(None) } else { ConfigState::Present(self.secret.clone()) };
        snapshot.facts.config = [(workload.uses[0].id(), secret)].into();
        snapshot.memory.clone_from(&sidecar.memory);

        let settings: Value = json!({"rules": {"config-change": {"debounce": format!("{DEBOUNCE}s"), "settle": "0s"}}});
        if self.is_thorough {
            return hosts::plan(&snapshot, &settings);
        }
        revkeeper_policy::plan(&snapshot, &rules::read_settings(&settings).unwrap())
    }
}
