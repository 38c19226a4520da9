//! One workload that is waited for: when it has succeeded, and when there is no point in waiting on.

use std::time::Duration;

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Role, Template, Workload},
    protocol::{Outlook, RolloutState, Status, Unproven},
    text::{Text, count},
};
use serde::Serialize;
use tokio::time::Instant;

use crate::output::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Complete,
    Failed,
    Superseded,
    Deleted,
    TimedOut,
}

pub struct Follower {
    pub key: FamilyKey,
    pub outcome: Option<Outcome>,
    /// From the start of the command to the outcome.
    pub took: Duration,
    pub latest: Option<Entry>,
    /// Old pods beyond its family that `--drained` waits for.
    pub orphans: Vec<Text>,
    /// Whether `--drained` found no Service behind which to look for them.
    pub has_no_service: bool,
    /// The UID and template that were wanted at the start.
    followed: Option<(Text, Option<Template>)>,
    /// The obstacles that are unlikely to pass, by where each lies, and since when.
    suspects: Vec<(Suspect, Instant)>,
}

#[derive(PartialEq)]
enum Suspect {
    Pod(Text),
    /// A quota can refuse one pod after another and still let the rollout through, so each advance starts anew.
    Workload {
        updated: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub grace: Duration,
    pub drained: bool,
}

impl Follower {
    pub fn new(key: FamilyKey) -> Self {
        let (outcome, took, latest, orphans, followed, suspects) = Default::default();
        Self { key, outcome, took, latest, orphans, has_no_service: false, followed, suspects }
    }

    /// Takes in the workload as it is now, and returns the outcome if there is one.
    pub fn observe(&mut self, seen: Option<(&Workload, Entry)>, terms: Terms) -> Option<Outcome> {
        let Some((workload, entry)) = seen else { return Some(Outcome::Deleted) };
        // A restart or a change of config may stamp the template, which is the very rollout that is waited for.
        let was_replacing = self.latest.as_ref().is_some_and(|latest| is_replacing(&latest.status));
        let status = &self.latest.insert(entry).status;
        let (uid, template) =
            self.followed.get_or_insert_with(|| (workload.meta.uid.clone(), workload.template.clone()));
        // A CronJob's next run takes the place of the one that was followed.
        if *uid != workload.meta.uid && self.key.kind != workload.kind {
            return Some(Outcome::Superseded);
        }
        if *uid != workload.meta.uid || status.state == RolloutState::Deleting {
            return Some(Outcome::Deleted);
        }
        if std::mem::replace(template, workload.template.clone()) != workload.template && !was_replacing {
            return Some(Outcome::Superseded);
        }
        if matches!(status.state, RolloutState::Complete | RolloutState::Partitioned) {
            let is_drained = !terms.drained || (status.terminating == 0 && status.old == 0 && self.orphans.is_empty());
            return (status.unproven.is_none() && is_drained && !is_replacing(status)).then_some(Outcome::Complete);
        }
        if matches!(status.state, RolloutState::Unknown | RolloutState::Failed) {
            return Some(Outcome::Failed);
        }
        let obstacle = status.obstacle.as_ref()?;
        match obstacle.outlook {
            Outlook::Never => Some(Outcome::Failed),
            Outlook::Open => None,
            // A crash loop shows only now and then, so the time counts from when it first did.
            Outlook::Unlikely => {
                let suspect =
                    obstacle.pod_uid.clone().map_or(Suspect::Workload { updated: status.updated }, Suspect::Pod);
                let since = self.suspects.iter().find(|(known, _)| *known == suspect).map(|(_, since)| *since);
                if since.is_none() {
                    self.suspects.push((suspect, Instant::now()));
                }
                (since.map_or(Duration::ZERO, |since| since.elapsed()) >= terms.grace).then_some(Outcome::Failed)
            }
        }
    }

    /// How much is left to do.
    pub fn left(&self) -> usize {
        let Some(Entry { status, .. }) = &self.latest else { return 0 };
        let replacing: usize = status.restart.iter().chain(&status.config).map(|it| it.pods_left).sum();
        (status.desired as usize).saturating_sub(status.updated) + status.old + replacing
    }

    /// Its state in one line, without the obstacle.
    pub fn progress(&self) -> String {
        let Some(Entry { status, .. }) = &self.latest else { return "not read yet".into() };
        if self.key.kind.role() == Role::Batch {
            return format!("{} of {} completions", status.available, status.desired);
        }
        let revision = status.revision.as_ref().map_or("the new revision".into(), |it| format!("revision {it}"));
        let mut parts = vec![format!("{revision} has {} of {} ready", status.updated, status.desired)];
        let to_restart = status.restart.iter().chain(&status.config).filter(|it| !it.done).map(|it| it.pods_left).max();
        let may_surge = self.key.kind.uses_replica_sets() && is_replacing(status);
        let is_surging = may_surge && status.old == 0 && status.available as usize > status.updated;
        let counts = [
            (status.old, "old pod", "left"),
            (usize::from(is_surging), "pod", "serving during a surge"),
            (status.terminating, "pod", "terminating"),
            (to_restart.unwrap_or_default(), "pod", "to be restarted"),
            (self.orphans.len(), "orphaned pod", "behind its Services"),
        ];
        parts.extend(
            counts
                .iter()
                .filter(|(pods, ..)| *pods > 0)
                .map(|(pods, noun, what)| format!("{} {what}", count(*pods, noun))),
        );
        parts.join(", ")
    }

    /// What it waits for, or failed on.
    pub fn cause(&self) -> Option<String> {
        let latest = self.latest.as_ref()?;
        let Status { obstacle, restart, config, unproven, .. } = &latest.status;
        let under_way = || restart.iter().chain(config).filter(|it| !it.done);
        if let Some(obstacle) = obstacle {
            return Some(obstacle.cause.clone());
        }
        if under_way().next().is_some() {
            let note = under_way().find_map(|it| it.note.clone());
            return note.or_else(|| {
                Some("its next pod is due to be evicted, which a sidecar or revkeeper restart does".into())
            });
        }
        if let Some(Unproven { pod, why, .. }) = unproven {
            return Some(format!("pod {pod} {why}"));
        }
        self.orphans.first().map(|pod| format!("orphaned pod {pod} is still behind one of its Services"))
    }

    pub fn fix(&self) -> Option<String> {
        let status = &self.latest.as_ref()?.status;
        if let Some(obstacle) = &status.obstacle {
            return Some(obstacle.fix.clone());
        }
        if is_replacing(status) {
            return None;
        }
        let (pod, namespace) = (self.orphans.first()?, &self.key.namespace);
        Some(format!(
            "if it is no longer needed, delete its ReplicaSet, or the pod if it has none; see revkeeper explain pod/{pod} -n {namespace}"
        ))
    }
}

fn is_replacing(status: &Status) -> bool {
    status.restart.iter().chain(&status.config).any(|replacement| !replacement.done)
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::{model::Kind, protocol::Obstacle};

    use super::*;
    use revkeeper_cases::fixture;

    const TERMS: Terms = Terms { grace: Duration::from_secs(30), drained: false };

    /// Shows a follower each status after so many seconds, and returns its outcomes.
    async fn outcomes(steps: Vec<(u64, Status)>) -> Vec<Option<Outcome>> {
        let snapshot = fixture::snapshot(&fixture::family(), "deployments/web");
        let workload = snapshot.workload.as_ref().unwrap();
        let target = snapshot.target(Kind::Deployment, &workload.meta);
        let (mut follower, mut outcomes) = (Follower::new(target.object_name()), Vec::new());
        for (seconds, status) in steps {
            tokio::time::advance(Duration::from_secs(seconds)).await;
            outcomes
                .push(follower.observe(Some((workload, Entry { target: target.clone(), job: None, status })), TERMS));
        }
        outcomes
    }

    fn held(outlook: Outlook, pod: Option<&str>, updated: usize) -> Status {
        let obstacle = Obstacle { outlook, pod_uid: pod.map(Text::from), ..Obstacle::default() };
        Status { state: RolloutState::Progressing, obstacle: Some(obstacle), updated, ..Status::default() }
    }

    #[tokio::test(start_paused = true)]
    async fn the_grace_counts_for_each_pod_and_through_a_crash_loops_quiet_moments() {
        let (failing, starting) = (|pod| held(Outlook::Unlikely, Some(pod), 0), held(Outlook::Open, Some("a"), 0));
        let steps = vec![(0, failing("a")), (40, starting), (0, failing("b")), (29, failing("b")), (0, failing("a"))];
        assert_eq!(outcomes(steps).await, [None, None, None, None, Some(Outcome::Failed)]);
        assert_eq!(outcomes(vec![(0, held(Outlook::Never, None, 0))]).await, [Some(Outcome::Failed)]);
    }

    #[tokio::test(start_paused = true)]
    async fn refusals_fail_only_a_rollout_that_does_not_advance() {
        let refused = |updated| held(Outlook::Unlikely, None, updated);
        let steps = vec![(0, refused(0)), (31, refused(1)), (29, refused(1)), (1, refused(1))];
        assert_eq!(outcomes(steps).await, [None, None, None, Some(Outcome::Failed)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pod_that_is_not_proven_does_not_complete_a_rollout() {
        let pending = Unproven { pod: "a".into(), why: String::new(), until: fixture::NOW.parse().unwrap() };
        let complete = |unproven| Status { state: RolloutState::Complete, unproven, ..Status::default() };
        let steps = vec![(0, complete(Some(pending))), (0, complete(None))];
        assert_eq!(outcomes(steps).await, [None, Some(Outcome::Complete)]);
    }
}
