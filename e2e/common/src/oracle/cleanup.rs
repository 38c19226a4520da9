//! What may be removed from a lane because nothing wants it.

use super::{Ground, Kind, Moment, State, Strategy, Verdict, Version, require};

/// Above this many dead pods in a Deployment, the oldest go at once.
const MOST_DEAD_PODS: usize = 50;

impl State {
    pub(super) fn may_delete_pod(&self, pod: &Version, moment: &Moment<'_>) -> Verdict {
        self.not_kept(pod)?;
        require(pod.dead, "it is live, and was not evicted")?;
        let Some((set, deployment)) = self.owner_of(pod).and_then(|set| Some((set, self.owner_of(set)?))) else {
            return self.enforced(Ground::DeadPod);
        };
        let dead = || self.all(Kind::Pod).filter(|other| other.dead);
        let is_current = set.build == deployment.build;
        let newer = dead().filter(|other| set.owns(other) && other.ended >= pod.ended);
        require(!is_current || newer.count() > self.rules.keep_newest, "it is among the latest dead pods")?;
        let is_urgent = dead().count() > MOST_DEAD_PODS || (!is_current && deployment.strategy == Strategy::Recreate);
        if !is_urgent {
            self.has_waited(pod.ended, if is_current { 60 } else { 5 }, moment)?;
        }
        Ok(Ground::DeadPod)
    }

    pub(super) fn may_evict(&self, pod: &Version, moment: &Moment<'_>) -> Verdict {
        self.not_kept(pod)?;
        if pod.dead {
            return Ok(Ground::DeadPod);
        }
        if pod.owner.is_none() {
            require(!self.all(Kind::ReplicaSet).any(|set| set.selects(pod)), "a ReplicaSet would adopt it")?;
            return match self.drained.get(&pod.uid) {
                Some(pods) => self.has_successor(*pods).and(self.enforced(Ground::DrainedPod)),
                None => self.has_waited(self.orphaned[&pod.uid], 60, moment).and(self.enforced(Ground::OrphanPod)),
            };
        }
        let Some(owner) = self.owner_of(pod) else { return self.enforced(Ground::Dangling) };
        if owner.kind == Kind::Deployment {
            return self.may_end_surge(owner, pod, moment);
        }
        if owner.kind != Kind::ReplicaSet {
            return self.may_replace(owner, pod, moment);
        }
        let deployment = self.owner_of(owner).ok_or("its ReplicaSet, which no Deployment owns, wants it")?;
        require(!deployment.paused || !pod.ready, "its Deployment is paused")?;
        if owner.build == deployment.build {
            return self.may_replace(deployment, pod, moment);
        }
        let others = self.live_pods(owner).filter(|other| moment.leaves(other, pod));
        require(others.count() >= owner.replicas, "its old ReplicaSet still wants it")?;
        require(self.serves_in_full(), "the current revision does not serve in full").map(|()| Ground::LingeringPod)
    }

    pub(super) fn may_delete_set(&self, set: &Version, spares_pods: bool, moment: &Moment<'_>) -> Verdict {
        self.not_kept(set)?;
        require(!self.all(Kind::Pod).any(|pod| set.owns(pod) && pod.is_kept()), "one of its pods has the keep label")?;
        let is_empty = set.replicas == 0 && self.live_pods(set).next().is_none();
        if set.owner.is_none() {
            require(!self.all(Kind::Deployment).any(|it| it.selects(set)), "a Deployment would adopt it")?;
            require(is_empty || spares_pods, "its pods went with it")?;
            self.has_waited(self.orphaned[&set.uid], 60, moment)?;
            return self.has_successor(set.replicas).and(self.enforced(Ground::OrphanReplicaSet));
        }
        let Some(deployment) = self.owner_of(set) else { return self.enforced(Ground::Dangling) };
        require(set.build != deployment.build, "it is the current revision")?;
        require(is_empty, "it has pods, or wants some")?;
        let newer = self.sets(deployment).filter(|it| it.build != deployment.build && it.revision >= set.revision);
        require(newer.count() > deployment.history_limit, "it is within revisionHistoryLimit")?;
        self.has_waited(set.created, 10, moment).map(|()| Ground::SurplusHistory)
    }

    /// For a rule that only reports by default.
    fn enforced(&self, ground: Ground) -> Verdict {
        require(self.rules.enforces_all, "its rule only reports").map(|()| ground)
    }

    /// `minutes` is the rule's default. Times are cut to the second, and revkeeper's clock may be one behind.
    fn has_waited(&self, since: i64, minutes: i64, moment: &Moment<'_>) -> Result<(), String> {
        let wait = self.rules.cleanup_wait_or(minutes);
        require(wait == 0 || since + wait <= moment.arrival + 2, "its wait is not over")
    }

    pub(super) fn not_kept(&self, object: &Version) -> Result<(), String> {
        let mut line = std::iter::successors(Some(object), |it| self.owner_of(it));
        require(!line.any(Version::is_kept), "the keep label covers it")
    }

    fn has_successor(&self, pods: usize) -> Result<(), String> {
        let takes_over = |deployment| self.members(deployment).filter(|pod| pod.ready).count() >= pods;
        require(self.all(Kind::Deployment).any(takes_over), "no Deployment has taken over from it")
    }
}
