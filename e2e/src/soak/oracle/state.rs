//! One lane at one moment, and what may be removed from it.

use std::{collections::BTreeMap, sync::Arc};

use crate::soak::history::{Event, KEEP_LABEL, Kind, RESTART_LABEL, Version};

/// What makes a write right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ground {
    DeadPod,
    Dangling,
    OrphanPod,
    DrainedPod,
    LingeringPod,
    Restart,
    ConfigChange,
    Stamp,
    OrphanReplicaSet,
    SurplusHistory,
}

type Verdict = Result<Ground, String>;

#[derive(Clone, Default)]
pub struct State {
    objects: BTreeMap<(Kind, String), Arc<Version>>,
    /// By UID, the pods whose ReplicaSet was deleted from over them, and how many it wanted.
    drained: BTreeMap<String, usize>,
    /// When the config last changed.
    changed: Option<i64>,
    /// The latest change that a Deployment, by UID, was tracking already.
    tracked: Option<(String, i64)>,
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

impl Version {
    fn is_kept(&self) -> bool {
        self.labels.contains_key(KEEP_LABEL)
    }

    fn selects(&self, other: &Self) -> bool {
        self.selector.iter().all(|(key, value)| other.labels.get(key) == Some(value))
    }

    fn owns(&self, other: &Self) -> bool {
        other.owner.as_ref() == Some(&self.uid)
    }

    fn restarts(&self, pod: &Self) -> bool {
        self.labels.get(RESTART_LABEL).and_then(|time| time.parse().ok()).is_some_and(|time| pod.created < time)
    }
}

impl State {
    pub fn apply(&mut self, Event { key, version, .. }: &Event) {
        let Some(new) = version else { return drop(self.objects.remove(key)) };
        let old = self.objects.insert(key.clone(), new.clone());
        match key.0 {
            Kind::ConfigMap if old.is_some() => {
                self.changed = Some(new.written);
                let tracks = |it: &&Version| it.labels.keys().any(|label| label.starts_with("revkeeper/config."));
                let tracked = self.all(Kind::Deployment).find(tracks).map(|it| (it.uid.clone(), new.written));
                self.tracked = tracked.or(self.tracked.take());
            }
            Kind::ReplicaSet if new.releasing => {
                let pods: Vec<_> = self.live_pods(new).map(|pod| (pod.uid.clone(), new.replicas)).collect();
                self.drained.extend(pods);
            }
            Kind::Pod if old.is_some_and(|old| old.owner.is_none()) && new.owner.is_some() => {
                self.drained.remove(&new.uid);
            }
            _ => {}
        }
    }

    /// The object, unless it is on its way out.
    pub fn standing(&self, kind: Kind, name: &str) -> Option<&Version> {
        self.objects.get(&(kind, name.into())).map(|it| &**it).filter(|it| !it.terminating)
    }

    /// Those that are not on their way out.
    fn all(&self, kind: Kind) -> impl Iterator<Item = &Version> {
        self.objects.iter().filter(move |(key, it)| key.0 == kind && !it.terminating).map(|(_, it)| &**it)
    }

    fn owner_of(&self, object: &Version) -> Option<&Version> {
        self.objects.values().map(|it| &**it).find(|owner| owner.owns(object))
    }

    fn sets<'a>(&'a self, deployment: &'a Version) -> impl Iterator<Item = &'a Version> {
        self.all(Kind::ReplicaSet).filter(|set| deployment.owns(set))
    }

    fn live_pods<'a>(&'a self, set: &'a Version) -> impl Iterator<Item = &'a Version> {
        self.all(Kind::Pod).filter(|pod| set.owns(pod) && !pod.dead)
    }

    fn serving<'a>(&'a self, sets: impl Iterator<Item = &'a Version>) -> usize {
        sets.flat_map(|set| self.live_pods(set)).filter(|pod| pod.ready).count()
    }

    fn has_successor(&self, pods: usize) -> Result<(), String> {
        let takes_over = |deployment| self.serving(self.sets(deployment)) >= pods;
        require(self.all(Kind::Deployment).any(takes_over), "no Deployment has taken over from it")
    }

    fn not_kept(&self, object: &Version) -> Result<(), String> {
        let mut line = std::iter::successors(Some(object), |it| self.owner_of(it));
        require(!line.any(Version::is_kept), "the keep label covers it")
    }

    /// Times are cut to the second, so a pod from the second of the change may be either side of it.
    fn may_have_old_config(&self, pod: &Version) -> bool {
        self.changed.is_some_and(|changed| pod.created <= changed)
    }

    pub fn may_delete_pod(pod: &Version) -> Verdict {
        require(!pod.is_kept(), "it has the keep label")?;
        require(pod.dead, "it is live, and was not evicted").map(|()| Ground::DeadPod)
    }

    pub fn may_evict(&self, pod: &Version) -> Verdict {
        self.not_kept(pod)?;
        if pod.dead {
            return Ok(Ground::DeadPod);
        }
        if pod.owner.is_none() {
            require(!self.all(Kind::ReplicaSet).any(|set| set.selects(pod)), "a ReplicaSet would adopt it")?;
            return match self.drained.get(&pod.uid) {
                Some(pods) => self.has_successor(*pods).map(|()| Ground::DrainedPod),
                None => Ok(Ground::OrphanPod),
            };
        }
        let Some(set) = self.owner_of(pod) else { return Ok(Ground::Dangling) };
        let deployment = self.owner_of(set).ok_or("its ReplicaSet, which no Deployment owns, wants it")?;
        require(!deployment.paused, "its Deployment is paused")?;
        if set.template != deployment.template {
            require(set.replicas == 0, "its old ReplicaSet still wants pods")?;
            let serving = self.serving(self.sets(deployment).filter(|set| set.template == deployment.template));
            let is_spare = deployment.replicas > 0 && serving >= deployment.replicas;
            return require(is_spare, "the current revision does not serve in full").map(|()| Ground::LingeringPod);
        }
        let is_spare = deployment.replicas > 1 && self.serving(self.sets(deployment)) >= deployment.replicas;
        require(is_spare || !pod.ready, "its Deployment has no pod to spare")?;
        if deployment.restarts(pod) {
            return Ok(Ground::Restart);
        }
        require(self.may_have_old_config(pod), "it is newer than every restart and config change")?;
        Ok(Ground::ConfigChange)
    }

    pub fn may_stamp(&self, deployment: &Version) -> Verdict {
        self.not_kept(deployment)?;
        let is_due = self.sets(deployment).flat_map(|set| self.live_pods(set)).any(|pod| self.may_have_old_config(pod));
        require(is_due, "every pod is newer than the config").map(|()| Ground::Stamp)
    }

    pub fn may_delete_set(&self, set: &Version, spares_pods: bool) -> Verdict {
        self.not_kept(set)?;
        require(!self.all(Kind::Pod).any(|pod| set.owns(pod) && pod.is_kept()), "one of its pods has the keep label")?;
        let is_empty = set.replicas == 0 && self.live_pods(set).next().is_none();
        if set.owner.is_none() {
            require(!self.all(Kind::Deployment).any(|it| it.selects(set)), "a Deployment would adopt it")?;
            require(is_empty || spares_pods, "its pods went with it")?;
            return self.has_successor(set.replicas).map(|()| Ground::OrphanReplicaSet);
        }
        let Some(deployment) = self.owner_of(set) else { return Ok(Ground::Dangling) };
        require(set.template != deployment.template, "it is the current revision")?;
        require(is_empty, "it has pods, or wants some")?;
        let newer =
            self.sets(deployment).filter(|it| it.template != deployment.template && it.revision >= set.revision);
        require(newer.count() > deployment.history_limit, "it is within revisionHistoryLimit")?;
        Ok(Ground::SurplusHistory)
    }

    /// In a lane whose Deployment is complete, with no keep label anywhere.
    pub fn garbage(&self) -> impl Iterator<Item = String> {
        self.objects.iter().filter_map(|((kind, name), it)| Some(format!("{kind:?} {name} {}", self.flaw(*kind, it)?)))
    }

    fn flaw(&self, kind: Kind, object: &Version) -> Option<&'static str> {
        if !matches!(kind, Kind::ReplicaSet | Kind::Pod) {
            return None;
        }
        let Some(owner) = self.owner_of(object) else { return Some("has no owner") };
        if kind == Kind::ReplicaSet {
            let old = self.sets(owner).filter(|set| set.template != owner.template);
            return (old.count() > owner.history_limit).then_some("is one of too many");
        }
        let deployment = self.owner_of(owner)?;
        let is_stale = |(uid, changed): &(String, i64)| *uid == deployment.uid && object.created < *changed;
        let flaws = [
            (object.dead, "is dead"),
            (owner.template != deployment.template, "is of an old revision"),
            (deployment.restarts(object), "has not been restarted"),
            (self.tracked.as_ref().is_some_and(is_stale), "has old config"),
        ];
        flaws.into_iter().find_map(|(holds, flaw)| holds.then_some(flaw))
    }
}
