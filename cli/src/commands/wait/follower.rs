//! One object that is waited for, from its arrival in the cluster to its outcome. The verdict on its pods is the policy's.

use std::{sync::Arc, time::Duration};

use revkeeper_inventory::manifest;
use revkeeper_policy::{
    model::{
        Kind, Role, Workload,
        template::{Stamp, Values, differences},
    },
    protocol::{Obstacle, RolloutState, Verdict},
    text::Text,
};
use revkeeper_sidecar::planning::Carried;
use serde::Serialize;
use serde_json::Value;

use super::{
    feeds::{Seen, Sort},
    select::Subject,
};
use crate::output::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Complete,
    Failed,
    Superseded,
    Deleted,
    TimedOut,
    /// `--fail-fast` has ended the wait for it.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// The cluster does not have it yet.
    Awaited,
    Running,
    /// The policy has failed it on what a watch showed, and a list has yet to bear that out.
    Failing,
    /// It is watched until the whole release has passed. Until a list has borne this out, it `is_fresh`.
    Passed {
        is_fresh: bool,
    },
    Ended(Outcome),
    /// Completes "it is not followed, since".
    NotFollowed(&'static str),
}

pub struct Follower {
    pub subject: Subject,
    pub stage: Stage,
    /// From the start of the command to its outcome, or to the present.
    pub took: Duration,
    /// How it differs from its manifest, if it exists and has not arrived.
    pub difference: Option<String>,
    pub latest: Option<Entry>,
    /// The last problem that it showed, which a rollback would otherwise take with it.
    pub evidence: Option<Obstacle>,
    /// Whether it has been seen with anything still to do.
    pub has_rolled: bool,
    /// Old pods beyond its family that `--drained` waits for. `None` if it has no Service to look behind.
    pub orphans: Option<Vec<Text>>,
    pub carried: Carried,
    /// The object as it was when it arrived.
    followed: Option<Arc<Value>>,
    /// For a CronJob, the UID of the Job that is followed.
    job: Option<Text>,
}

impl Follower {
    pub fn new(subject: Subject) -> Self {
        let (took, difference, latest, evidence, has_rolled, carried, followed, job) = Default::default();
        let (stage, orphans) = (Stage::Awaited, Some(Vec::new()));
        Self { subject, stage, took, difference, latest, evidence, has_rolled, orphans, carried, followed, job }
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Ended(_) | Stage::NotFollowed(_))
    }

    pub fn has_arrived(&self) -> bool {
        self.followed.is_some()
    }

    /// Whether the release can end without a further wait for it. A transient object may never come.
    pub fn is_content(&self) -> bool {
        match self.stage {
            Stage::Awaited => self.subject.is_transient && self.difference.is_none(),
            Stage::Running | Stage::Failing => false,
            Stage::Passed { .. } | Stage::Ended(_) | Stage::NotFollowed(_) => true,
        }
    }

    pub fn has_gone_wrong(&self) -> bool {
        matches!(self.stage, Stage::Ended(outcome) if outcome != Outcome::Complete)
    }

    pub fn is_batch(&self) -> bool {
        matches!(self.subject.name.sort, Sort::Of(kind) if kind.role() == Role::Batch)
    }

    /// Takes in the object as it is now.
    pub fn see(&mut self, seen: Option<&Seen>) {
        let Some(followed) = &self.followed else { return self.await_arrival(seen) };
        match seen {
            Some(Seen { json, .. }) if json["metadata"]["uid"] == followed["metadata"]["uid"] => {
                // A restart stamps the template, and what it rolls out is still this release.
                let [from, to] = [followed, json].map(|object| &object["spec"]["template"]);
                if from != to && differences(from, to, Values::Hidden).iter().any(|it| Stamp::of(it).is_none()) {
                    self.stage = Stage::Ended(Outcome::Superseded);
                }
            }
            _ if self.subject.is_transient && !self.subject.is_judged => {}
            _ => self.stage = Stage::Ended(Outcome::Deleted),
        }
    }

    fn await_arrival(&mut self, seen: Option<&Seen>) {
        self.difference =
            seen.zip(self.subject.manifest.as_ref()).and_then(|(seen, it)| manifest::difference(it, &seen.json));
        // One that is being deleted is that of the release before.
        let is_leaving =
            |seen: &&Seen| self.subject.manifest.is_some() && seen.json["metadata"]["deletionTimestamp"].is_string();
        let Some(seen) = seen.filter(|seen| self.difference.is_none() && !is_leaving(seen)) else {
            self.has_rolled |= !self.subject.is_transient;
            return;
        };
        self.followed = Some(seen.json.clone());
        self.stage = if self.subject.is_judged { Stage::Running } else { Stage::Passed { is_fresh: false } };
    }

    /// Takes in the policy's answer. With `is_sure`, that rests on lists and not on watches.
    pub fn judge(&mut self, workload: &Workload, entry: Entry, is_sure: bool) {
        // A CronJob's next run takes the place of the one that was followed.
        if workload.kind == Kind::Job && *self.job.get_or_insert_with(|| workload.meta.uid.clone()) != workload.meta.uid
        {
            self.stage = Stage::Ended(Outcome::Superseded);
            return;
        }
        let status = &self.latest.insert(entry).status;
        let problem = status.obstacle.as_ref().filter(|obstacle| obstacle.code.is_problem());
        if let Some(problem) = problem.filter(|it| {
            it.log.is_some() || self.evidence.as_ref().is_none_or(|kept| kept.code != it.code || kept.log.is_none())
        }) {
            self.evidence = Some(problem.clone());
        }
        self.has_rolled |= !matches!(status.state, RolloutState::Complete | RolloutState::Partitioned)
            || status.is_replacing()
            || status.unproven.is_some();
        if status.verdict == Some(Verdict::Passed) {
            self.evidence = None;
        }
        let has_job_ended = workload.job.as_ref().is_some_and(|job| job.end.is_some());
        self.stage = match (status.verdict, &self.stage) {
            _ if status.state == RolloutState::Deleting => Stage::Ended(Outcome::Deleted),
            (Some(Verdict::Passed), _) if has_job_ended => Stage::Ended(Outcome::Complete),
            (Some(Verdict::Failed), _) if is_sure || has_job_ended => Stage::Ended(Outcome::Failed),
            (Some(Verdict::Failed), _) => Stage::Failing,
            (Some(Verdict::Passed), stage) => {
                Stage::Passed { is_fresh: !is_sure && !matches!(stage, Stage::Passed { .. }) }
            }
            // An autoscaler must not keep a release from ever being complete all at once.
            (_, Stage::Passed { is_fresh })
                if !(*is_fresh && is_sure) && problem.is_none() && !status.is_replacing() =>
            {
                Stage::Passed { is_fresh: false }
            }
            _ => Stage::Running,
        };
    }

    /// `otherwise` is for one that has not passed.
    pub fn end(&mut self, otherwise: Outcome) {
        self.stage = match &self.stage {
            Stage::Awaited if self.is_content() => Stage::NotFollowed("it removes itself, and was not there"),
            Stage::Passed { .. } => Stage::Ended(Outcome::Complete),
            Stage::Ended(_) | Stage::NotFollowed(_) => return,
            Stage::Awaited | Stage::Running | Stage::Failing => Stage::Ended(otherwise),
        };
    }
}
