//! How a surge may be undone. A ReplicaSet removes pods past any disruption budget, so it must not get to choose.

use super::{Ground, State, Verdict, Version, require};

/// A pod says in whole seconds when it was created, and a moved pod says when it was moved by a clock that may be behind.
const CLOCK_SLACK: i64 = 3;

impl State {
    pub(super) fn may_mark_to_go_first(&self, pod: &Version) -> Result<(), String> {
        let mut moved = self.workload().into_iter().flat_map(|deployment| self.live_pods(deployment));
        require(!pod.ready || moved.any(|moved| self.replaces(pod, moved)), "it is no surge's replacement")
    }

    pub(super) fn may_hand_back(&self, pod: &Version, to: &str) -> Verdict {
        require(self.moves.contains_key(&pod.uid), "it has not been moved")?;
        let Some(set) = self.workload().and_then(|deployment| self.sets(deployment).find(|set| set.uid == to)) else {
            return Err("that is no ReplicaSet of its Deployment".into());
        };
        let ready = || self.live_pods(set).filter(|other| other.ready);
        let costs_a_ready_pod = pod.ready && set.replicas > 0 && ready().count() >= set.replicas;
        let mut replacements = ready().filter(|other| self.replaces(other, pod));
        if costs_a_ready_pod && ready().any(|other| other.created >= self.moves[&pod.uid]) {
            require(
                replacements.any(|it| it.goes_first),
                "its ReplicaSet may remove another pod than its replacement",
            )?;
        }
        Ok(Ground::HandBack)
    }

    pub(super) fn may_release(&self, pod: &Version) -> Verdict {
        let is_selected = |deployment: &Version| self.sets(deployment).any(|set| set.selects(pod));
        require(self.moves.contains_key(&pod.uid), "it has not been moved")?;
        require(!self.workload().is_some_and(is_selected), "a ReplicaSet still selects it").map(|()| Ground::Release)
    }

    fn replaces(&self, pod: &Version, moved: &Version) -> bool {
        self.moves.get(&moved.uid).is_some_and(|moved| pod.created + CLOCK_SLACK >= *moved)
    }
}
