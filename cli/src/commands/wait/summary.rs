//! How each object has ended, as text and as data.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use revkeeper_policy::{
    model::Kind,
    protocol::{Line, Obstacle, Status, Target},
    text::printable,
    time::Time,
};
use serde::Serialize;

use super::{
    feeds::Sort,
    follower::{Follower, Outcome, Stage},
    release::Revision,
    select::{Name, NotFollowed},
};
use crate::output::{
    Printable,
    causes::{self, Cause},
    prose,
};

/// Of one kind that is not followed, no more objects than this are named.
const MOST_NAMED: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub workloads: Vec<Ending>,
    /// Services, ConfigMaps, CronJobs, and a Helm release that has failed.
    pub objects: Vec<Ending>,
    pub not_followed: Vec<NotFollowed>,
    /// False if every workload was as it had long been.
    pub rolled_out: bool,
}

#[derive(Serialize)]
pub struct Ending {
    /// `KIND/NAME`, also of an object that does not exist.
    pub name: String,
    pub namespace: String,
    target: Option<Target>,
    pub outcome: Outcome,
    pub seconds: u64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
    /// For one that has gone wrong, its obstacle is the last that it showed.
    status: Option<Status>,
}

impl Summary {
    pub fn of(followers: &[Follower], mut not_followed: Vec<NotFollowed>, now: Time) -> Self {
        let (mut workloads, mut objects) = (Vec::new(), Vec::new());
        for follower in followers {
            let Name { sort, name, .. } = &follower.subject.name;
            match follower.stage {
                Stage::Ended(outcome) if follower.subject.is_judged => {
                    workloads.push(Ending::of(follower, outcome, now))
                }
                Stage::Ended(outcome) => {
                    objects.push(Ending::of(follower, outcome, now).or_failed_service(follower, followers))
                }
                Stage::NotFollowed(why) => {
                    not_followed.push(NotFollowed { kind: sort.name().into(), name: name.clone(), why })
                }
                _ => {}
            }
        }
        let is_unchanged =
            |it: &Follower| if it.subject.is_judged { it.unchanged_for(now).is_some() } else { !it.has_rolled };
        let mut ended = followers.iter().filter(|follower| matches!(follower.stage, Stage::Ended(_)));
        Self { workloads, objects, not_followed, rolled_out: !ended.all(is_unchanged) }
    }

    pub fn endings(&self) -> impl Iterator<Item = &Ending> {
        self.workloads.iter().chain(&self.objects)
    }

    pub fn is_success(&self) -> bool {
        self.endings().all(|ending| ending.outcome == Outcome::Complete)
    }

    /// What there is to say beyond the causes, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let mut by_reason = BTreeMap::<_, BTreeMap<_, Vec<&str>>>::new();
        for NotFollowed { kind, name, why } in &self.not_followed {
            by_reason.entry(why).or_default().entry(kind).or_default().push(name);
        }
        for (why, kinds) in by_reason {
            let of_kind = |(kind, names): (&String, Vec<&str>)| match names.len() {
                ..=MOST_NAMED => {
                    Vec::from_iter(names.iter().map(|name| format!("{}/{name}", kind.to_lowercase()))).join(", ")
                }
                many => format!("{many} of kind {kind}"),
            };
            notes.push(format!(
                "Not followed, since {why}: {}.",
                Vec::from_iter(kinds.into_iter().map(of_kind)).join(", ")
            ));
        }
        if !self.rolled_out && self.is_success() && !self.workloads.is_empty() {
            notes.push(
                "Nothing was rolled out: every workload was complete, and unchanged, before the wait began.".into(),
            );
        }
        let awaits_others =
            |it: &Ending| it.outcome == Outcome::Failed && it.obstacle().is_some_and(|it| it.code.awaits_others());
        if self.workloads.iter().any(awaits_others) {
            notes.push("If what is missing only comes later, as from a controller, give wait a longer --grace.".into());
        }
        notes
    }
}

impl Ending {
    fn of(follower: &Follower, outcome: Outcome, now: Time) -> Self {
        let (Name { namespace, sort, name }, latest) = (&follower.subject.name, follower.latest.as_ref());
        let has_cause = !matches!(outcome, Outcome::Complete | Outcome::Unfinished);
        Self {
            name: format!("{}/{name}", sort.name().to_ascii_lowercase()),
            namespace: namespace.to_string(),
            target: latest.map(|latest| latest.target.clone()),
            outcome,
            seconds: follower.took.as_secs(),
            message: follower.state(now),
            cause: if has_cause { follower.cause() } else { None },
            fix: if has_cause { follower.fix() } else { None },
            status: latest.map(|latest| Status { obstacle: follower.obstacle().cloned(), ..latest.status.clone() }),
        }
    }

    /// The pods that run may all be those of the revision before.
    pub fn of_failed(Revision { release, namespace, number, .. }: Revision) -> Self {
        Self {
            name: format!("release/{release}"),
            message: format!("failed: revision {number}"),
            cause: Some(format!("Helm has recorded revision {number}, its latest, as failed")),
            fix: Some(format!("see why: helm history {release} -n {namespace}")),
            namespace,
            target: None,
            outcome: Outcome::Failed,
            seconds: 0,
            status: None,
        }
    }

    /// A Service fails with the workload that it does not reach, whose report has the cause.
    fn or_failed_service(self, own: &Follower, all: &[Follower]) -> Self {
        let blames_it = |other: &&Follower| {
            own.subject.name.sort == Sort::Of(Kind::Service)
                && other.subject.name.namespace == own.subject.name.namespace
                && other.stage == Stage::Ended(Outcome::Failed)
                && other.obstacle().is_some_and(|it| it.code.is_in_service() && it.objects.contains(&self.name))
        };
        match all.iter().find(blames_it) {
            Some(workload) => {
                Self { outcome: Outcome::Failed, message: format!("failed with {}", workload.subject.name), ..self }
            }
            None => self,
        }
    }

    pub fn title(&self) -> String {
        format!("{} in {}", self.name, self.namespace)
    }

    pub fn has_gone_wrong(&self) -> bool {
        !matches!(self.outcome, Outcome::Complete | Outcome::Unfinished)
    }

    fn obstacle(&self) -> Option<&Obstacle> {
        self.status.as_ref()?.obstacle.as_ref().filter(|_| self.has_gone_wrong())
    }

    fn lines(&self) -> Vec<Line> {
        match (self.obstacle(), &self.cause) {
            (Some(obstacle), _) => obstacle.lines(),
            (None, Some(cause)) => prose::cause_and_fix(cause, self.fix.as_deref()),
            (None, None) => Vec::new(),
        }
    }

    /// Its outcome and its cause, as plain text that stands alone.
    pub fn report(&self) -> String {
        let mut text = Vec::new();
        _ = prose::write_block(&mut text, &format!("{}: {}", self.title(), self.message), &self.lines());
        anstream::adapter::strip_str(&String::from_utf8_lossy(&text)).to_string()
    }
}

impl Printable for Summary {
    /// The outcomes have been shown as they came, so only the causes are left.
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let diagnosed =
            self.endings().filter_map(|ending| Some(Cause::of(ending.target.as_ref()?, ending.obstacle()?)));
        causes::write(out, diagnosed.collect(), "\n", "")?;
        for ending in self.endings().filter(|ending| ending.obstacle().is_none() && ending.cause.is_some()) {
            writeln!(out)?;
            prose::write_block(out, &ending.title(), &ending.lines())?;
        }
        let notes = self.notes();
        if !notes.is_empty() {
            writeln!(out)?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
    }
}
