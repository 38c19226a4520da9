//! One lane at one moment.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use super::{config::Config, trial::Trial};
use crate::soak::{
    history::Event,
    version::{KEEP_LABEL, Kind, RESTART_LABEL, Version},
};

#[derive(Clone, Default)]
pub struct State {
    pub(super) objects: BTreeMap<(Kind, String), Arc<Version>>,
    /// By UID, the pods whose ReplicaSet was deleted from over them, and how many it wanted or had.
    pub(super) drained: BTreeMap<String, usize>,
    /// By UID, the pods that a surge has moved, and the place of the move in etcd's order.
    pub(super) moves: BTreeMap<String, u64>,
    pub(super) config: Config,
    pub(super) trial: Trial,
}

impl Version {
    pub(super) fn is_kept(&self) -> bool {
        self.labels.contains_key(KEEP_LABEL)
    }

    pub(super) fn selects(&self, other: &Self) -> bool {
        self.selector.iter().all(|(key, value)| other.labels.get(key) == Some(value))
    }

    pub(super) fn owns(&self, other: &Self) -> bool {
        other.owner.as_ref() == Some(&self.uid)
    }

    /// The cutoff of this workload's restart, if the pod is from before it.
    pub(super) fn restarts(&self, pod: &Self) -> Option<i64> {
        let cutoff = self.labels.get(RESTART_LABEL)?.parse().ok()?;
        (pod.created < cutoff).then_some(cutoff)
    }
}

impl State {
    /// `blind` has the Unix seconds in which some sidecar may not have been watching.
    pub(super) fn knowing(blind: &[RangeInclusive<i64>]) -> Self {
        Self { config: Config::knowing(blind), ..Self::default() }
    }

    pub fn apply(&mut self, event: &Event) {
        let Event { key, version, .. } = event;
        let old = match version {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(key),
        };
        self.follow_replacements(event, old.as_deref());
        if matches!(key.0, Kind::ConfigMap | Kind::Secret) {
            return self.config.note_write(event, old.as_deref());
        }
        let Some(new) = version else { return };
        match key.0 {
            Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet => {
                self.config.note_workload(event.seen.as_second(), old.as_deref(), new);
            }
            Kind::ReplicaSet if new.releasing => {
                let size = new.replicas.max(self.live_pods(new).count());
                let pods: Vec<_> = self.live_pods(new).map(|pod| (pod.uid.clone(), size)).collect();
                self.drained.extend(pods);
            }
            Kind::Pod if old.is_some_and(|old| old.owner.is_none()) && new.owner.is_some() => {
                self.drained.remove(&new.uid);
            }
            _ => {}
        }
    }

    fn follow_replacements(&mut self, event: &Event, old: Option<&Version>) {
        let (now, Some(new)) = (event.seen.as_second(), &event.version) else {
            old.and_then(|old| self.moves.remove(&old.uid));
            return;
        };
        if new.kind != Kind::Pod {
            let is_news = |old: &Version| {
                old.content != new.content || old.labels.get(RESTART_LABEL) != new.labels.get(RESTART_LABEL)
            };
            if old.is_some_and(is_news) {
                self.trial = Trial::begin(now);
            }
            return;
        }
        self.trial.note_pod(now, old, new);
        if self.owner_of(new).is_some_and(|owner| owner.kind == Kind::Deployment) {
            self.moves.entry(new.uid.clone()).or_insert(event.order);
        } else {
            self.moves.remove(&new.uid);
        }
    }

    /// The object, unless it is on its way out.
    pub fn standing(&self, kind: Kind, name: &str) -> Option<&Version> {
        self.objects.get(&(kind, name.into())).map(|it| &**it).filter(|it| !it.terminating)
    }

    /// Those that are not on their way out.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Version> {
        self.objects.values().map(|it| &**it).filter(move |it| it.kind == kind && !it.terminating)
    }

    /// A lane has one at most.
    pub fn workload(&self) -> Option<&Version> {
        Kind::WORKLOADS.into_iter().find_map(|kind| self.all(kind).next())
    }

    pub(super) fn owner_of(&self, object: &Version) -> Option<&Version> {
        self.objects.values().map(|it| &**it).find(|owner| owner.owns(object))
    }

    pub(super) fn sets<'a>(&'a self, deployment: &'a Version) -> impl Iterator<Item = &'a Version> {
        self.all(Kind::ReplicaSet).filter(|set| deployment.owns(set))
    }

    pub(super) fn live_pods<'a>(&'a self, owner: &'a Version) -> impl Iterator<Item = &'a Version> {
        self.all(Kind::Pod).filter(|pod| owner.owns(pod) && !pod.dead)
    }

    /// The live pods of a workload of any kind.
    pub fn members<'a>(&'a self, workload: &'a Version) -> impl Iterator<Item = &'a Version> {
        self.sets(workload).chain([workload]).flat_map(|owner| self.live_pods(owner))
    }

    /// Whether the workload has as many Ready pods from its current template as it wants.
    pub fn serves_in_full(&self) -> bool {
        let Some(workload) = self.workload() else { return false };
        let sets = self.sets(workload).filter(|set| set.template == workload.template);
        let direct = self.live_pods(workload).filter(|pod| pod.build == workload.build);
        let serving = sets.flat_map(|set| self.live_pods(set)).chain(direct).filter(|pod| pod.ready);
        workload.replicas > 0 && serving.count() >= workload.replicas
    }
}
