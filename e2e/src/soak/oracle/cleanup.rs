//! What may be removed from a lane because nothing wants it.

use super::{Ground, Moment, State, Verdict, require};
use crate::soak::version::{Kind, Version};

impl State {
    pub(super) fn may_delete_pod(pod: &Version) -> Verdict {
        require(!pod.is_kept(), "it has the keep label")?;
        require(pod.dead, "it is live, and was not evicted").map(|()| Ground::DeadPod)
    }

    pub(super) fn may_evict(&self, pod: &Version, moment: &Moment<'_>) -> Verdict {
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
        let Some(owner) = self.owner_of(pod) else { return Ok(Ground::Dangling) };
        if owner.kind == Kind::Deployment {
            return self.may_end_surge(owner, pod, moment);
        }
        if owner.kind != Kind::ReplicaSet {
            return self.may_replace(owner, pod, moment);
        }
        let deployment = self.owner_of(owner).ok_or("its ReplicaSet, which no Deployment owns, wants it")?;
        require(!deployment.paused, "its Deployment is paused")?;
        if owner.template == deployment.template {
            return self.may_replace(deployment, pod, moment);
        }
        let others = self.live_pods(owner).filter(|other| moment.leaves(other, pod));
        require(others.count() >= owner.replicas, "its old ReplicaSet still wants it")?;
        require(self.serves_in_full(), "the current revision does not serve in full").map(|()| Ground::LingeringPod)
    }

    pub(super) fn may_delete_set(&self, set: &Version, spares_pods: bool) -> Verdict {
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

    pub(super) fn not_kept(&self, object: &Version) -> Result<(), String> {
        let mut line = std::iter::successors(Some(object), |it| self.owner_of(it));
        require(!line.any(Version::is_kept), "the keep label covers it")
    }

    fn has_successor(&self, pods: usize) -> Result<(), String> {
        let takes_over = |deployment| self.members(deployment).filter(|pod| pod.ready).count() >= pods;
        require(self.all(Kind::Deployment).any(takes_over), "no Deployment has taken over from it")
    }
}
