//! One workload of a lane at one moment.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Event, KEEP_LABEL, Kind, RESTART_LABEL, Sight, Strategy, Version, config::Config, trial::Trial, version::Finding,
};
use crate::lane::Rules;

#[derive(Clone)]
pub struct State {
    pub(super) rules: Arc<Rules>,
    objects: BTreeMap<(Kind, String), Arc<Version>>,
    /// By UID, the pods whose ReplicaSet was deleted from over them, and how many it wanted or had.
    pub(super) drained: BTreeMap<String, usize>,
    /// By UID, the pods that a surge has moved, and when.
    pub(super) moves: BTreeMap<String, i64>,
    /// By UID, since when each ReplicaSet or pod has had no owner.
    pub(super) orphaned: BTreeMap<String, i64>,
    /// The open ones of the whole lane, by the name of their Event.
    pub(super) findings: Arc<BTreeMap<String, Finding>>,
    pub(super) config: Config,
    pub(super) trial: Trial,
}

impl Version {
    pub fn is_kept(&self) -> bool {
        self.labels.contains_key(KEEP_LABEL)
    }

    pub(super) fn can_surge(&self) -> bool {
        self.kind == Kind::Deployment && self.strategy != Strategy::Recreate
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
    pub fn new(rules: &Rules) -> Self {
        let (objects, drained, moves, orphaned, findings, trial) = Default::default();
        let config = Config::new(rules.debounce);
        Self { rules: rules.clone().into(), objects, drained, moves, orphaned, findings, config, trial }
    }

    pub fn apply(&mut self, event: &Event, sight: &Sight) {
        let Event { key, version, .. } = event;
        if key.0 == Kind::Event {
            return self.note_finding(&key.1, version.as_ref().and_then(|it| it.finding.as_ref()));
        }
        let old = match version {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(key),
        };
        let (now, old, new) = (event.seen.as_second(), old.as_deref(), version.as_deref());
        let differs = |differs: fn(&Version, &Version) -> bool| old.zip(new).is_none_or(|(old, new)| differs(old, new));
        match key.0 {
            Kind::ConfigMap | Kind::Secret => {
                self.config.note_write(event, old);
                if differs(|old, new| old.content != new.content) {
                    self.trial.lift();
                }
            }
            Kind::ReplicaSet | Kind::Pod => self.note_dependent(event, old),
            _ => {
                self.config.note_workload(now, old, new, sight);
                if differs(|old, new| old.labels.get(RESTART_LABEL) != new.labels.get(RESTART_LABEL)) {
                    self.trial.lift();
                }
                if differs(|old, new| old.image == new.image && old.build != new.build) {
                    (self.trial.stamped, self.trial.unstamped) =
                        (now, old.map(|it| it.build.clone()).unwrap_or_default());
                }
            }
        }
    }

    fn note_finding(&mut self, name: &str, finding: Option<&Finding>) {
        match finding {
            Some(finding) => _ = Arc::make_mut(&mut self.findings).insert(name.into(), finding.clone()),
            None if self.findings.contains_key(name) => _ = Arc::make_mut(&mut self.findings).remove(name),
            None => {}
        }
    }

    fn note_dependent(&mut self, event: &Event, old: Option<&Version>) {
        let (now, Some(new)) = (event.seen.as_second(), event.version.as_deref()) else {
            if let Some(Version { uid, .. }) = old {
                self.drained.remove(uid);
                self.moves.remove(uid);
                self.orphaned.remove(uid);
            }
            return;
        };
        if new.owner.is_none() {
            self.orphaned.entry(new.uid.clone()).or_insert(now);
        } else if self.orphaned.remove(&new.uid).is_some() {
            self.drained.remove(&new.uid);
        }
        if new.kind == Kind::ReplicaSet {
            if new.releasing {
                let size = new.replicas.max(self.live_pods(new).count());
                let pods: Vec<_> = self.live_pods(new).map(|pod| (pod.uid.clone(), size)).collect();
                self.drained.extend(pods);
            }
            return;
        }
        let is_new = new.created > self.config.changed() && new.read.as_ref() == self.config.today();
        self.trial.note_pod(now, old, new, is_new);
        if self.owner_of(new).is_some_and(|owner| owner.kind == Kind::Deployment) {
            self.moves.entry(new.uid.clone()).or_insert(now);
        } else if self.moves.remove(&new.uid).is_some() {
            self.trial.handed_back = now;
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = &Version> {
        self.objects.values().map(|it| &**it)
    }

    pub fn config(&self) -> Option<&Version> {
        self.all(Kind::ConfigMap).chain(self.all(Kind::Secret)).next()
    }

    /// The object, unless it is on its way out.
    pub fn standing(&self, kind: Kind, name: &str) -> Option<&Version> {
        self.objects.get(&(kind, name.into())).map(|it| &**it).filter(|it| !it.terminating)
    }

    /// Those that are not on their way out.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Version> {
        self.objects().filter(move |it| it.kind == kind && !it.terminating)
    }

    pub fn workload(&self) -> Option<&Version> {
        Kind::WORKLOADS.into_iter().find_map(|kind| self.all(kind).next())
    }

    pub(super) fn owner_of(&self, object: &Version) -> Option<&Version> {
        self.objects().find(|owner| owner.owns(object))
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
        let sets = self.sets(workload).filter(|set| set.build == workload.build);
        let direct = self.live_pods(workload).filter(|pod| pod.build == workload.build);
        let serving = sets.flat_map(|set| self.live_pods(set)).chain(direct).filter(|pod| pod.ready);
        workload.replicas > 0 && serving.count() >= workload.replicas
    }
}
