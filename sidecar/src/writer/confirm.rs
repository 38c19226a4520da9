//! Confirming with live reads what a write rests on.
//!
//! Any watch can lag without knowing it. These checks judge nothing: they only confirm that what the policy saw is
//! still so. If it is not, the family is evaluated again.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use revkeeper_guards::{Planned, Subject};
use revkeeper_inventory::neighbours;
use revkeeper_policy::{
    model::{ConfigKind, Kind, Meta, Object, OwnerRef, Pod, Selector, Workload},
    protocol::{ConfigState, Premise, SHELF_LIFE, Target},
    text::Text,
};
use tokio::{sync::OnceCell, time::Instant};

use super::{Cached, NotWritten};
use crate::{
    cluster::{Call, Client, Metadata},
    config::READS_AT_ONCE,
};

/// Runs `checks`, and refuses their result if the first of them is too old by the end.
pub async fn fresh<T>(checks: impl Future<Output = Result<T, NotWritten>>) -> Result<T, NotWritten> {
    let began = Instant::now();
    let confirmed = checks.await?;
    if began.elapsed() > SHELF_LIFE {
        return Err(NotWritten::Withheld(format!("reading the evidence again took over {} s", SHELF_LIFE.as_secs())));
    }
    Ok(confirmed)
}

/// The latest read of each owner of dead pods, by its UID.
#[derive(Default)]
pub struct OwnerReads(Mutex<HashMap<Text, OwnerRead>>);

/// Filled by the first deletion that needs it, while the others wait.
type OwnerRead = Arc<OnceCell<Result<(), NotWritten>>>;

impl OwnerReads {
    /// Deletions that go side by side share a read, but none rests on one that had ended before it began.
    fn under_way(&self, uid: &Text) -> OwnerRead {
        let mut reads = self.0.lock();
        let read = reads.entry(uid.clone()).or_default();
        if read.initialized() {
            *read = OwnerRead::default();
        }
        read.clone()
    }
}

/// The cluster as it is now, beside the family as it was judged.
pub struct Live<'a> {
    pub client: &'a Client,
    pub family: &'a Planned,
    pub cached: Cached<'a>,
    pub owners: &'a OwnerReads,
}

impl Live<'_> {
    pub async fn premises(&self, premises: &[Premise]) -> Result<(), NotWritten> {
        for premise in premises {
            match premise {
                Premise::Unchanged { object } => {
                    let role = if object.kind == Kind::Pod { "its" } else { "its owner" };
                    let name = format!("{role} {} {}", object.kind, object.name);
                    self.unchanged(object).await.map_err(|outcome| outcome.as_evidence(&name))?;
                }
                Premise::NotKept { object } => {
                    self.owners.under_way(&object.uid).get_or_init(|| self.not_kept(object)).await.clone()?;
                }
                Premise::Absent { owner } => self.absent(owner).await?,
                Premise::StillReady { of } => self.still_ready(self.workload(of)?).await?,
                Premise::AtLeastReady { of, pods } => self.at_least_ready(self.workload(of)?, *pods).await?,
                Premise::NoOtherPods { of } => self.no_other_pods(of).await?,
                Premise::AllPodsSeen { of } => self.all_pods_seen(self.workload(of)?).await?,
                Premise::NeighboursUnchanged => self.neighbours_unchanged().await?,
                Premise::ConfigUnchanged => self.config_unchanged().await?,
                Premise::Cordon { node, is_cordoned } => self.cordon(node, *is_cordoned).await?,
                Premise::SameLabels { of, keys } => self.same_labels(self.workload(of)?, keys).await?,
            }
        }
        Ok(())
    }

    /// Returns the object's resourceVersion now.
    pub async fn unchanged(&self, object: &Target) -> Result<Text, NotWritten> {
        let judged = self.family.subject(object).ok_or_else(unconfirmable)?.meta();
        let live = self.client.get(object.kind, &object.namespace, &object.name).await.map_err(NotWritten::Failed)?;
        let Some(live) = live else { return Err(NotWritten::Gone) };
        let is_same = match (&live, &self.family.snapshot.workload) {
            // A workload that some tool labels every second would otherwise never be the same after a wait under the rate limit.
            (Object::Workload(live), Some(workload)) => live.is_same_to_rules(workload),
            _ => is_same_version(judged, live.meta()),
        };
        if is_same { Ok(live.meta().resource_version.clone()) } else { Err(NotWritten::Changed) }
    }

    async fn not_kept(&self, owner: &Target) -> Result<(), NotWritten> {
        let judged = self.family.subject(owner).ok_or_else(unconfirmable)?.meta();
        let live = self.client.get(owner.kind, &owner.namespace, &owner.name).await.map_err(NotWritten::Failed)?;
        let holds = |live: &Meta| live.uid == judged.uid && live.unreadable.is_none() && !live.has_keep_label;
        // After a rollback, the dead pods of an old revision are those of the current one, which are kept for longer.
        let has_same_template = |live: &Object| match (live, &self.family.snapshot.workload) {
            (Object::Workload(live), Some(judged)) => live.template == judged.template,
            _ => true,
        };
        if !live.is_some_and(|live| holds(live.meta()) && has_same_template(&live)) {
            return Err(NotWritten::Stale(format!("its owner {} {}", owner.kind, owner.name)));
        }
        Ok(())
    }

    async fn same_labels(
        &self,
        Workload { kind, meta, .. }: &Workload,
        keys: &BTreeSet<Text>,
    ) -> Result<(), NotWritten> {
        let live = self.client.get(*kind, self.namespace(), &meta.name).await.map_err(NotWritten::Failed)?;
        if !live.is_some_and(|live| keys.iter().all(|key| live.meta().labels.get(key) == meta.labels.get(key))) {
            return Err(NotWritten::Stale(format!("a label of {kind} {}", meta.name)));
        }
        Ok(())
    }

    async fn cordon(&self, node: &Text, is_cordoned: bool) -> Result<(), NotWritten> {
        if !self.family.snapshot.facts.cordons.contains_key(node) {
            return Err(unconfirmable());
        }
        let live = self.client.node(node).await.map_err(NotWritten::Failed)?;
        if live.is_some_and(|live| live.cordon.is_some()) != is_cordoned {
            return Err(NotWritten::Stale(format!("node {node}")));
        }
        Ok(())
    }

    async fn absent(&self, owner: &OwnerRef) -> Result<(), NotWritten> {
        if !self.client.is_gone(self.namespace(), owner).await.map_err(NotWritten::Failed)? {
            return Err(NotWritten::Stale(format!("its owner {owner}")));
        }
        Ok(())
    }

    /// The pods themselves are read, because a workload's status freezes with the controller manager.
    async fn still_ready(&self, workload: &Workload) -> Result<(), NotWritten> {
        let found = self.pods(&workload.selector).await?;
        let serving: HashMap<&Text, &Pod> =
            found.iter().filter(|it| it.is_serving()).map(|it| (&it.meta.uid, it)).collect();
        let leaving: HashSet<&Text> = self.family.plan.due().map(|directive| &directive.target.uid).collect();
        for pod in &self.family.snapshot.pods {
            // One that was relabelled and is yet to be released may have been counted too, and is not found.
            let is_its_own = workload.selector.matches(&pod.meta.labels)
                || self.family.owners_of(&pod.meta).any(|(_, owner)| owner.uid == workload.meta.uid);
            let was_counted_on = pod.is_serving() && is_its_own && !leaving.contains(&pod.meta.uid);
            // One that has crashed and is Ready again has not stayed up, which its proof rests on.
            let is_same_run = |live: &&Pod| live.since == pod.since && live.recent_crash == pod.recent_crash;
            let stays = |live: &&Pod| is_same_run(live) && live.notice() == pod.notice();
            if was_counted_on && !serving.get(&pod.meta.uid).is_some_and(stays) {
                return Err(NotWritten::Stale(format!("pod {}", pod.meta.name)));
            }
        }
        // A surge that the watch has yet to show would be followed by a second one, or by an eviction. And where several
        // pods go together, the first replacement can crash before the last of them has gone.
        let is_moved = |pod: &Pod| pod.is_moved_to(workload);
        let has_crashed = |pod: &Pod| pod.has_crashed() && self.family.workload_of(pod).is_some();
        let judged = HashMap::<_, _>::from_iter(self.family.snapshot.pods.iter().map(|pod| (&pod.meta.uid, pod)));
        let is_news = |pod: &Pod, is_so: &dyn Fn(&Pod) -> bool| {
            is_so(pod) && !judged.get(&pod.meta.uid).is_some_and(|judged| is_so(judged))
        };
        match found.iter().find(|pod| pod.is_live() && (is_news(pod, &is_moved) || is_news(pod, &has_crashed))) {
            Some(pod) => Err(NotWritten::Stale(format!("pod {}", pod.meta.name))),
            None => Ok(()),
        }
    }

    async fn at_least_ready(&self, workload: &Workload, pods: u32) -> Result<(), NotWritten> {
        let found = self.pods(&workload.selector).await?;
        let is_its_own = |pod: &Pod| pod.meta.controller().is_some() && workload.selector.matches(&pod.meta.labels);
        if found.iter().filter(|pod| pod.is_serving() && is_its_own(pod)).count() < pods as usize {
            return Err(NotWritten::Stale(format!("a pod of {} {}", workload.kind, workload.meta.name)));
        }
        Ok(())
    }

    async fn no_other_pods(&self, of: &Target) -> Result<(), NotWritten> {
        let Some(Subject::ReplicaSet(set)) = self.family.subject(of) else { return Err(unconfirmable()) };
        let judged: HashMap<_, _> = self.family.pods_of(&set.meta).map(|pod| (&pod.meta.uid, &pod.meta)).collect();
        for Pod { meta, .. } in self.pods(&set.selector).await? {
            let is_as_judged = judged.get(&meta.uid).is_some_and(|judged| is_same_version(judged, &meta));
            if meta.is_controlled_by(Kind::ReplicaSet, &set.meta) && !is_as_judged {
                return Err(NotWritten::Stale(format!("its pod {}", meta.name)));
            }
        }
        Ok(())
    }

    async fn all_pods_seen(&self, workload: &Workload) -> Result<(), NotWritten> {
        let snapshot = &self.family.snapshot;
        let seen: HashMap<&Text, &Meta> = snapshot.members().map(|(_, meta)| (&meta.uid, meta)).collect();
        for pod in self.pods(&workload.selector).await? {
            let is_its_own = pod.meta.controller().is_some_and(|controller| seen.contains_key(&controller.uid));
            let is_as_judged = match seen.get(&pod.meta.uid) {
                Some(judged) => judged.has_keep_label || !pod.meta.has_keep_label,
                None => !pod.is_older_than(snapshot.now),
            };
            if is_its_own && pod.is_live() && !is_as_judged {
                return Err(NotWritten::Stale(format!("its pod {}", pod.meta.name)));
            }
        }
        Ok(())
    }

    async fn neighbours_unchanged(&self) -> Result<(), NotWritten> {
        let snapshot = &self.family.snapshot;
        let knew_services = snapshot.neighbours.services.is_some();
        let (mut workloads, mut sets, mut services) = (Vec::new(), Vec::new(), Vec::new());
        let read = |kind| async move {
            match kind {
                // They are small, and a role needs no `get` on them.
                Kind::Service => self.client.list_all(kind, self.namespace(), "").await,
                _ => self.client.refresh_all(kind, self.namespace(), |name| (self.cached)(kind, name)).await,
            }
        };
        let kinds = neighbours::KINDS.into_iter().filter(|kind| knew_services || *kind != Kind::Service);
        let found = futures::future::try_join_all(Vec::from_iter(kinds.map(read))).await.map_err(NotWritten::Failed)?;
        for object in found.into_iter().flatten() {
            match object {
                Object::Workload(workload) => workloads.push(workload),
                Object::ReplicaSet(set) => sets.push(set),
                Object::Service(service) => services.push(service),
                Object::Pod(_) => {}
            }
        }
        let mut live = neighbours::among(snapshot, workloads.iter(), sets.iter(), services.iter());
        if !knew_services {
            live.services = None;
        }
        for (live, judged) in live.workloads.iter_mut().zip(&snapshot.neighbours.workloads) {
            if live.is_same_to_rules(judged) {
                live.clone_from(judged);
            }
        }
        if live != snapshot.neighbours {
            return Err(NotWritten::Stale("an adopter, successor or Service".into()));
        }
        Ok(())
    }

    /// The objects are read side by side. One after another, a few dozen would outlast [`SHELF_LIFE`].
    async fn config_unchanged(&self) -> Result<(), NotWritten> {
        let mut judged = BTreeSet::new();
        for config in self.family.plan.reads().map(|read| &read.of) {
            if let Some(content) = self.family.snapshot.facts.config.get(&config.id()).and_then(ConfigState::content) {
                judged.insert((config.kind, &config.name, &content.resource_version));
            }
        }
        let checks =
            Vec::from_iter(judged.into_iter().map(|(kind, name, version)| self.config_is_at(kind, name, version)));
        futures::stream::iter(checks).buffer_unordered(READS_AT_ONCE).try_collect().await
    }

    /// The resourceVersion of an object that does not exist is empty.
    async fn config_is_at(&self, kind: ConfigKind, name: &str, judged: &str) -> Result<(), NotWritten> {
        let call = Call::new("get", kind, Some(self.namespace())).name(name).metadata_only();
        let version = match self.client.send(&call).await {
            Ok(json) => Metadata::versioned(&json).ok().map(|(_, version)| version),
            Err(error) if error.shows_absent(name) => Some(String::new()),
            Err(error) => return Err(NotWritten::Failed(error)),
        };
        if version.as_deref() != Some(judged) {
            return Err(NotWritten::Stale(format!("{kind:?} {name}")));
        }
        Ok(())
    }

    /// The family's own workload, or a neighbour.
    fn workload(&self, named: &Target) -> Result<&Workload, NotWritten> {
        let mut known = self.family.snapshot.workload.iter().chain(&self.family.snapshot.neighbours.workloads);
        known.find(|workload| workload.meta.uid == named.uid).ok_or_else(unconfirmable)
    }

    async fn pods(&self, selector: &Selector) -> Result<Vec<Pod>, NotWritten> {
        let found = self
            .client
            .list_all(Kind::Pod, self.namespace(), &selector.to_string())
            .await
            .map_err(NotWritten::Failed)?;
        Ok(found
            .into_iter()
            .filter_map(|object| if let Object::Pod(pod) = object { Some(pod) } else { None })
            .collect())
    }

    fn namespace(&self) -> &str {
        &self.family.snapshot.namespace
    }
}

pub fn unconfirmable() -> NotWritten {
    NotWritten::Withheld("it rests on an object that was not in the snapshot".into())
}

fn is_same_version(judged: &Meta, live: &Meta) -> bool {
    judged.uid == live.uid && judged.resource_version == live.resource_version
}
