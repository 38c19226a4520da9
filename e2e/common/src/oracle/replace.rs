//! When a pod that its workload wants may be replaced, for a restart or a config change.

use super::{Ground, Kind, Moment, State, Strategy, Verdict, Version, require};
use crate::kubelet::BROKEN_IMAGE;

/// A restart for a change of config that no sidecar watched can cover pods that are so many seconds newer.
const NOTICED_WITHIN: i64 = 600;
/// revkeeper counts a pod as available a second later than Kubernetes does, by a clock that may be a second behind.
const CAUTION: i64 = 2;

impl State {
    /// A Deployment's pod must be of its current revision.
    pub(super) fn may_replace(&self, workload: &Version, pod: &Version, moment: &Moment<'_>) -> Verdict {
        if self.rules.enforces_all && blocks(workload, pod) {
            return Ok(Ground::BlockingPod);
        }
        let is_asked = workload.kind != Kind::DaemonSet && self.is_asked_off_node(pod, moment);
        let grounds = match self.reasons_to_replace(workload, pod, moment) {
            grounds if is_asked => [grounds.unwrap_or_default(), vec![Ground::NodeRequest(workload.kind)]].concat(),
            grounds => grounds?,
        };
        if !comes_back_the_same(workload, pod) {
            // Its controller is about to do the same, and may be waiting for this very pod.
            let is_rolling = workload.strategy == Strategy::RollingUpdate && workload.partition == 0;
            let is_in_the_way = is_rolling && !pod.ready && self.config.may_be_outdated(pod);
            require(is_in_the_way, "it would come back on another revision")?;
        }
        require(!is_lone_recreate(workload) || !pod.ready, "its replacement would run beside it under Recreate")?;
        if pod.ready {
            self.can_spare(workload, pod, moment)?;
        }
        if !serves(pod) {
            return Ok(grounds[0]);
        }
        first_sound(grounds, |ground| self.may_put_at_risk(workload, pod, ground, moment))
    }

    pub(super) fn may_move(&self, pod: &Version, moment: &Moment<'_>) -> Verdict {
        self.not_kept(pod)?;
        let deployment = self.owner_of(pod).and_then(|set| self.owner_of(set)).ok_or("it is under no ReplicaSet")?;
        require(deployment.strategy != Strategy::Recreate, "its replacement would run beside it under Recreate")?;
        require(self.live_pods(deployment).next().is_none(), "another pod has been moved")?;
        if self.may_move_off_node(pod, moment) {
            return Ok(Ground::MoveOffNode);
        }
        let grounds = self.reasons_to_replace(deployment, pod, moment)?;
        if !pod.ready {
            return Ok(Ground::MoveUnready);
        }
        first_sound(grounds, |ground| self.is_within_window(pod, ground, moment)).map(|_| Ground::Move)
    }

    pub(super) fn may_end_surge(&self, deployment: &Version, pod: &Version, moment: &Moment<'_>) -> Verdict {
        let is_available = |other: &&Version| other.ready && other.ready_since + deployment.min_ready <= moment.arrival;
        let others = || self.members(deployment).filter(is_available).filter(|other| moment.leaves(other, pod));
        // A rollout that has begun meanwhile may have scaled the pod's ReplicaSet down.
        let origin = self.sets(deployment).find(|set| set.build == pod.build && set.replicas > 0);
        let is_replaced = origin.is_some_and(|set| others().filter(|other| set.owns(other)).count() >= set.replicas);
        require(
            !pod.ready || is_replaced || others().count() >= deployment.replicas,
            "its replacement is not available",
        )?;
        if serves(pod) && deployment.replicas > 0 {
            let is_request = matches!(pod.moved_by.as_deref(), Some("restart" | "restart.node" | "drain"));
            let settle = self.settle(deployment, is_request);
            // After a round trip, that can be an older pod.
            let has_the_change =
                |other: &Version| other.read.as_ref() == self.config.today() && (!is_request || other.read != pod.read);
            let is_newer =
                |other: &&Version| other.born > pod.born || other.build != pod.build || has_the_change(other);
            let mut replacements = others().filter(is_newer);
            require(
                settle == 0 || replacements.any(|it| it.has_stayed_up(settle, moment.until)),
                "no replacement is proven",
            )?;
        }
        Ok(Ground::Surge)
    }

    pub(super) fn may_stamp(&self, workload: &Version, stamp: &str, moment: &Moment<'_>) -> Verdict {
        self.not_kept(workload)?;
        require(!self.members(workload).any(Version::is_kept), "one of its pods has the keep label")?;
        require(workload.strategy != Strategy::OnDelete, "OnDelete ignores a stamp")?;
        require(workload.partition == 0, "its partition keeps some pods from a stamp")?;
        // The rollout that this very write has begun is no excuse for it.
        let template = if workload.build.contains(stamp) { &self.trial.unstamped } else { &workload.build };
        let mut verdict = Err("every pod is newer than every restart and config change".into());
        for pod in self.members(workload) {
            let Ok(grounds) = self.reasons_to_replace(workload, pod, moment) else { continue };
            verdict = first_sound(grounds, |ground| {
                require(self.has_asked_for_stamps(workload, ground), "it has not opted in to rollouts")?;
                // A rollout goes by Ready alone, so one that is stalled or under way is only given the newer template.
                let is_at_rest = self.members(workload).all(|it| it.build == *template);
                if serves(pod) && is_at_rest { self.may_put_at_risk(workload, pod, ground, moment) } else { Ok(()) }
            });
            if verdict.is_ok() {
                break;
            }
        }
        verdict.map(|_| Ground::Stamp(workload.kind))
    }

    fn has_asked_for_stamps(&self, workload: &Version, ground: Ground) -> bool {
        let with_request = workload.labels.get("revkeeper/restart-with").is_some_and(|it| it.starts_with("rollout."));
        let has_chosen = match ground {
            Ground::Restart(_) => with_request || self.rules.strategy.as_deref() == Some("rollout"),
            _ => workload.rolls_out,
        };
        has_chosen || (is_lone_recreate(workload) && (workload.allows_downtime || !self.members(workload).any(serves)))
    }

    /// At least one.
    fn reasons_to_replace(
        &self,
        workload: &Version,
        pod: &Version,
        moment: &Moment<'_>,
    ) -> Result<Vec<Ground>, String> {
        let cutoff = workload.restarts(pod);
        let request = cutoff.is_some_and(|cutoff| cutoff <= moment.arrival).then_some(Ground::Restart(workload.kind));
        let change = self.config.may_be_outdated(pod).then_some(Ground::ConfigChange(workload.kind));
        match (request.or(change), cutoff) {
            (Some(_), _) => Ok(request.into_iter().chain(change).collect()),
            (None, Some(_)) => Err("the time of its restart has not come".into()),
            (None, None) => Err("it is newer than every restart and config change".into()),
        }
    }

    fn may_put_at_risk(
        &self,
        workload: &Version,
        pod: &Version,
        ground: Ground,
        moment: &Moment<'_>,
    ) -> Result<(), String> {
        // The pods on other nodes stay, so nothing marks one as a replacement. That enough are available is checked.
        if matches!(ground, Ground::NodeRequest(_)) {
            return Ok(());
        }
        self.is_within_window(pod, ground, moment)?;
        self.is_proven(workload, pod, ground, moment)
    }

    /// While the window is closed, only a restart goes on whose change came before it closed.
    fn is_within_window(&self, pod: &Version, ground: Ground, moment: &Moment<'_>) -> Result<(), String> {
        let closure = self.rules.closure.filter(|_| matches!(ground, Ground::ConfigChange(_)));
        let Some(closed) = closure.and_then(|closure| closure.began(moment.arrival)) else { return Ok(()) };
        require(self.config.has_changed_in(&(pod.created - NOTICED_WITHIN..=closed + CAUTION)), "its window is closed")
    }

    fn can_spare(&self, workload: &Version, pod: &Version, moment: &Moment<'_>) -> Result<(), String> {
        let others: Vec<_> = self.members(workload).filter(|other| other.ready && moment.leaves(other, pod)).collect();
        require(workload.allows_downtime || !others.is_empty(), "it is the last Ready pod")?;
        if workload.min_ready > 0 && moment.time < pod.ready_since + workload.min_ready + CAUTION {
            return Ok(());
        }
        let available = others
            .iter()
            .filter(|it| !it.shows_crash_loop(moment.until) && it.ready_since + workload.min_ready <= moment.arrival);
        require(
            !serves(pod) || available.count() + self.rules.max_unavailable >= workload.replicas,
            "its workload has no pod to spare",
        )
    }
}

/// A pod in a crash loop is broken even while it is Ready.
fn serves(pod: &Version) -> bool {
    pod.ready && !pod.is_crash_looping()
}

/// The first ground that passes the check, or what is wrong with the last.
fn first_sound(grounds: Vec<Ground>, check: impl Fn(Ground) -> Result<(), String>) -> Verdict {
    let verdicts = grounds.into_iter().map(|ground| check(ground).map(|()| ground));
    verdicts.reduce(Result::or).expect("a ground")
}

/// Whether the pod can never start, its replacement could, and its StatefulSet will not see to that.
fn blocks(workload: &Version, pod: &Version) -> bool {
    let is_broken = |object: &Version| object.build.contains(BROKEN_IMAGE);
    let is_rolling = workload.strategy == Strategy::RollingUpdate && !is_below_partition(workload, pod);
    workload.kind == Kind::StatefulSet
        && is_rolling
        && !pod.ready
        && (is_broken(pod) || pod.cannot_start || pod.is_crash_looping())
        && pod.build != workload.build
}

fn is_lone_recreate(workload: &Version) -> bool {
    workload.strategy == Strategy::Recreate && workload.replicas == 1
}

fn comes_back_the_same(workload: &Version, pod: &Version) -> bool {
    if workload.kind == Kind::Deployment {
        return true;
    }
    if is_below_partition(workload, pod) {
        return pod.labels.get("controller-revision-hash") == Some(&workload.held_revision);
    }
    pod.build == workload.build
}

fn is_below_partition(workload: &Version, pod: &Version) -> bool {
    let ordinal = pod.name.rsplit('-').next().and_then(|ordinal| ordinal.parse::<usize>().ok());
    ordinal.is_some_and(|ordinal| ordinal < workload.partition)
}
