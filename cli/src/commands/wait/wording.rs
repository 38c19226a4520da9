//! What is said of a follower, while it is waited for and at the end.

use std::time::Duration;

use revkeeper_policy::{
    protocol::{Obstacle, Status, Unproven},
    text::count,
    time::{Time, brief},
};

use super::{
    feeds::Sort,
    follower::{Follower, Outcome, Stage},
};
use crate::output::live::Row;

/// A revision that is older than this, and that had nothing left to do, did not come with this release.
const JUST_NOW: Duration = Duration::from_secs(30);

impl Follower {
    fn status(&self) -> Option<&Status> {
        self.latest.as_ref().map(|latest| &latest.status)
    }

    /// What stands in its way, or stood there when someone replaced or deleted it.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        match self.stage {
            Stage::Ended(Outcome::Superseded | Outcome::Deleted) => self.evidence.as_ref(),
            _ => self.status()?.obstacle.as_ref(),
        }
    }

    /// How long ago its revision was rolled out, if that was well before the wait began.
    pub fn unchanged_for(&self, now: Time) -> Option<Duration> {
        let age = now.since(self.status()?.rolled_out?);
        (!self.has_rolled && age > self.took + JUST_NOW).then_some(age)
    }

    /// `None` for a Service or ConfigMap that is simply there.
    pub fn row(&self, now: Time) -> Option<Row> {
        let is_running = !self.is_content();
        let is_worth_a_line = self.subject.is_judged || self.is_batch() || self.has_rolled || self.has_gone_wrong();
        let is_absent = matches!(self.stage, Stage::NotFollowed(_)) || (self.stage == Stage::Awaited && !is_running);
        let (subject, left) = (self.subject.name.to_string(), is_running.then(|| self.left()));
        (is_worth_a_line && !is_absent).then(|| Row { subject, state: self.state(now), is_running, left })
    }

    pub fn state(&self, now: Time) -> String {
        let (took, progress) = (brief(self.took), self.progress());
        match self.stage {
            Stage::Passed { .. } | Stage::Ended(Outcome::Complete) => {
                let remark = self.remark(now).map(|remark| format!("; {remark}")).unwrap_or_default();
                format!("complete after {took}: {progress}{remark}")
            }
            Stage::Ended(Outcome::Failed) => format!("failed after {took}: {progress}"),
            Stage::Ended(Outcome::TimedOut) => format!("timed out after {took}: {progress}"),
            Stage::Ended(Outcome::Unfinished) => format!("unfinished after {took}: {progress}"),
            Stage::Ended(Outcome::Superseded) => {
                format!("superseded after {took}: someone has changed its template again")
            }
            Stage::Ended(Outcome::Deleted) => format!("deleted after {took}"),
            _ => self.cause().map_or(progress.clone(), |cause| format!("{progress}; {cause}")),
        }
    }

    fn remark(&self, now: Time) -> Option<String> {
        if let Some(obstacle) = self.obstacle() {
            return Some(obstacle.cause.clone());
        }
        if self.orphans.is_none() {
            return Some("no Service selects it, so no orphans were looked for".into());
        }
        // In whole minutes beyond the first, so that the line stays as it is.
        let age = self.unchanged_for(now)?.as_secs();
        let age = Duration::from_secs((age / 60 * 60).max(JUST_NOW.as_secs()));
        Some(format!("it is unchanged, and was rolled out over {} ago", brief(age)))
    }

    /// How much is left to do.
    fn left(&self) -> usize {
        let Some(status) = self.status() else { return usize::MAX };
        let replacing: usize = status.restart.iter().chain(&status.config).map(|it| it.pods_left).sum();
        (status.desired as usize).saturating_sub(status.updated) + status.old + replacing
    }

    /// Its state in one line, without the obstacle.
    fn progress(&self) -> String {
        let Some(status) = self.status() else {
            return match (self.has_arrived(), &self.subject.manifest) {
                (false, Some(_)) => "not applied yet".into(),
                (true, Some(_)) => "applied".into(),
                (true, None) if !self.subject.is_judged => "it exists".into(),
                (_, None) => "not read yet".into(),
            };
        };
        if self.is_batch() {
            return format!("{} of {} completions", status.available, status.desired);
        }
        let revision = status.revision.as_ref().map_or("the new revision".into(), |it| format!("revision {it}"));
        let mut parts = vec![format!("{revision} has {} of {} ready", status.updated, status.desired)];
        let to_restart = status.restart.iter().chain(&status.config).filter(|it| !it.done).map(|it| it.pods_left).max();
        let may_surge =
            matches!(self.subject.name.sort, Sort::Of(kind) if kind.uses_replica_sets()) && status.is_replacing();
        let is_surging = may_surge && status.old == 0 && status.available as usize > status.updated;
        let counts = [
            (status.old, "old pod", "left"),
            (usize::from(is_surging), "pod", "serving during a surge"),
            (status.terminating, "pod", "terminating"),
            (to_restart.unwrap_or_default(), "pod", "to be restarted"),
            (self.orphans.as_ref().map_or(0, Vec::len), "orphaned pod", "behind its Services"),
        ];
        let some = counts.iter().filter(|(pods, ..)| *pods > 0);
        parts.extend(some.map(|(pods, noun, what)| format!("{} {what}", count(*pods, noun))));
        parts.join(", ")
    }

    /// What it waits for, or failed on.
    pub fn cause(&self) -> Option<String> {
        if let Some(obstacle) = self.obstacle() {
            return Some(obstacle.cause.clone());
        }
        if !self.has_arrived() && self.subject.manifest.is_some() {
            return Some(
                self.difference.as_ref().map_or("it does not exist".into(), |it| format!("in the cluster, {it}")),
            );
        }
        let Status { restart, config, unproven, .. } = self.status().filter(|_| self.may_go_on())?;
        let under_way = || restart.iter().chain(config).filter(|it| !it.done);
        if under_way().next().is_some() {
            let due = "its next pod is due to be evicted, which a sidecar or revkeeper restart does";
            return Some(under_way().find_map(|it| it.note.clone()).unwrap_or(due.into()));
        }
        if let Some(Unproven { pod, why, .. }) = unproven {
            return Some(format!("pod {pod} {why}"));
        }
        Some(format!("orphaned pod {} is still behind one of its Services", self.orphans.as_ref()?.first()?))
    }

    fn may_go_on(&self) -> bool {
        !matches!(self.stage, Stage::Ended(Outcome::Superseded | Outcome::Deleted))
    }

    pub fn fix(&self) -> Option<String> {
        let namespace = &self.subject.name.namespace;
        if let Some(obstacle) = self.obstacle() {
            return Some(obstacle.fix.clone());
        }
        if !self.has_arrived() && self.subject.manifest.is_some() {
            return Some(match self.difference {
                None => format!("apply the manifest, and check that it is meant for namespace {namespace}"),
                Some(_) => "apply the manifest; if something rewrites that field on the way, give --names-only".into(),
            });
        }
        if self.status()?.is_replacing() || !self.may_go_on() {
            return None;
        }
        let pod = self.orphans.as_ref()?.first()?;
        Some(format!(
            "if it is no longer needed, delete its ReplicaSet, or the pod if it has none; see revkeeper explain pod/{pod} -n {namespace}"
        ))
    }
}
