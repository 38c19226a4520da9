//! Whether a rollout has succeeded, has failed, or is worth waiting for. Nothing else decides that.
//!
//! A fault is timed from when it is first observed, so a rollout always gets its grace, whatever a node's clock says.

use std::time::Duration;

use crate::{
    diagnosis::Health,
    model::Pod,
    pass::Pass,
    protocol::{Code, Gate, Obstacle, Outlook, RolloutState, Snapshot, Status, Verdict},
};

/// A kubelet that has missed a Secret for 45 s looks again after about 65, so waiting on others takes this many graces.
const GRACES_FOR_OTHERS: u32 = 4;
/// How long a sidecar is given to mark a change of config that came with the release.
const TO_NOTICE: Duration = Duration::from_secs(5);
/// The kinds of fault that a pod is timed for. Each has its own timer, so a crash after a late Secret starts afresh.
const FAULTS: [&str; 3] = ["crashes", "awaits others", "cannot start"];

pub fn of(gate: &Gate, health: &Health<'_>, status: &Status, snapshot: &Snapshot, pass: &mut Pass<'_>) -> Verdict {
    keep_timers(health, snapshot, pass);
    let to_notice = snapshot.extras.stable_for.map_or(TO_NOTICE, |seconds| TO_NOTICE.min(Duration::from_secs(seconds)));
    let may_have_unseen_change = status.config.is_some()
        && snapshot.now < pass.keep_timer(&health.workload.meta.uid, "followed").plus(to_notice);

    let is_rolled_out = matches!(status.state, RolloutState::Complete | RolloutState::Partitioned);
    match status.obstacle.as_ref().filter(|obstacle| counts(obstacle, gate, is_rolled_out)) {
        _ if status.state == RolloutState::Failed => return Verdict::Failed,
        Some(obstacle) if has_failed(obstacle, gate, health, snapshot, pass) => return Verdict::Failed,
        Some(_) => return Verdict::Pending,
        None => {}
    }
    let is_drained = !gate.drained || (status.terminating == 0 && status.old == 0 && !gate.has_orphans);
    let is_settled = status.unproven.is_none() && !status.is_replacing() && !may_have_unseen_change;
    if is_rolled_out && is_drained && is_settled { Verdict::Passed } else { Verdict::Pending }
}

/// A workload that has all its pods is held up only by what its release has broken beyond them.
fn counts(obstacle: &Obstacle, gate: &Gate, is_rolled_out: bool) -> bool {
    if obstacle.code.is_in_service() {
        let mut services = obstacle.objects.iter().filter_map(|object| object.strip_prefix("service/"));
        return services.any(|name| gate.services.iter().any(|own| **own == *name));
    }
    !is_rolled_out || has_lost_its_nodes(obstacle)
}

/// A DaemonSet may match no node on purpose. Its obstacle shows fields only if its last change has taken them away.
fn has_lost_its_nodes(obstacle: &Obstacle) -> bool {
    obstacle.code == Code::MatchesNoNode && obstacle.change.as_ref().is_some_and(|change| !change.fields.is_empty())
}

/// A crash loop shows only now and then, so a pod's timers run until it is well.
fn keep_timers(health: &Health<'_>, snapshot: &Snapshot, pass: &mut Pass<'_>) {
    let is_unwell = |uid: &str| live_pod(health, uid).is_some_and(|pod| !pod.ready || pod.recent_crash.is_some());
    for timer in snapshot.memory.timers.iter().filter(|timer| FAULTS.contains(&&*timer.detail)) {
        if is_unwell(&timer.object) {
            pass.keep_timer(&timer.object, &timer.detail);
        }
    }
}

fn live_pod<'a>(health: &Health<'a>, uid: &str) -> Option<&'a Pod> {
    health.new.iter().chain(&health.old).copied().find(|pod| *pod.meta.uid == *uid)
}

fn has_failed(obstacle: &Obstacle, gate: &Gate, health: &Health<'_>, snapshot: &Snapshot, pass: &mut Pass<'_>) -> bool {
    let (code, workload) = (obstacle.code, health.workload);
    // A Job has its own limit on crashes.
    let crashes = code.is_crash() && workload.job.is_none();
    let is_beyond_pods = code.is_in_service() || code == Code::MatchesNoNode;
    let is_late = workload.past_deadline && !workload.paused;
    match obstacle.outlook {
        Outlook::Never => return true,
        Outlook::Open if !crashes && !is_beyond_pods && !is_late => return false,
        Outlook::Open | Outlook::Unlikely => {}
    }
    let pod = obstacle.pod_uid.as_deref().and_then(|uid| live_pod(health, uid));
    let since = match pod {
        Some(pod) => {
            let [crash, others, start] = FAULTS;
            pass.keep_timer(
                &pod.meta.uid,
                if crashes {
                    crash
                } else if code.awaits_others() {
                    others
                } else {
                    start
                },
            )
        }
        None if !is_beyond_pods && advances(health, code) => return false,
        // A quota can refuse one pod after another and still let the rollout through, so each advance starts afresh.
        None => pass.keep_timer(&workload.meta.uid, &format!("{code:?} with {} ready", health.updated())),
    };
    let grace =
        Duration::from_secs(gate.grace).saturating_mul(if code.awaits_others() { GRACES_FOR_OTHERS } else { 1 });
    let has_crashed_only_once =
        crashes && pod.is_some_and(|pod| pod.culprit().is_none_or(|it| it.is_running && it.restarts < 2));
    snapshot.now >= since.plus(grace) && !has_crashed_only_once
}

/// Whether pods are on their way, whatever is refused or has died meanwhile.
fn advances(health: &Health<'_>, code: Code) -> bool {
    if code == Code::PodsKeepDying {
        return health.updated() >= health.workload.desired as usize;
    }
    let awaits_min_ready = health.updated() > 0 && (health.available() as usize) < health.updated() + health.old.len();
    let is_coming = health.new.iter().any(|pod| !pod.ready && health.is_starting(pod));
    let is_leaving = !health.leaving.is_empty() && code != Code::StuckTerminating;
    is_coming || is_leaving || (awaits_min_ready && health.workload.min_ready > 0)
}
