//! The rounds of a `wait`.
//!
//! Watches drive them. A failure, and the end of the whole release, count only once a round of lists has borne them out.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use revkeeper_policy::{
    model::{ConfigKind, Kind, Role, Route},
    protocol::{Gate, Snapshot},
};
use revkeeper_sidecar::{
    cluster::{self, Client},
    config::DigestKey,
    evaluator::Evaluator,
};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::{
    feeds::Sort,
    follower::{Follower, Outcome, Stage},
    orphans,
    select::Name,
    view::{Reader, View},
};
use crate::{
    failure::bad_input,
    flags::rollout::Wait,
    listing::{FAMILIES_AT_ONCE, Listing},
    output::{Entry, live::Display, note},
};

const PAUSE: Duration = Duration::from_secs(1);
/// How long the round after the deadline may take. It brings each cause up to date.
pub const LAST_ROUND: Duration = Duration::from_secs(5);
/// For how many rounds a lookup's answer is kept, and for how many that about a ConfigMap or Secret.
const KEEP_LOOKUPS: u32 = 5;
const KEEP_CONFIG: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Look {
    Watched,
    Sure,
    Last,
}

pub struct Waiter<'a> {
    pub client: &'a Client,
    pub evaluator: Evaluator,
    pub key: DigestKey,
    pub args: &'a Wait,
    pub began: Instant,
    pub followers: Vec<Follower>,
    pub has_custom_resources: bool,
    pub display: Display,
}

impl Waiter<'_> {
    /// Returns once every follower has ended. If that is only because the cluster could not be read, it says why not.
    pub async fn follow(&mut self, deadline: Instant) -> Result<Option<String>> {
        let (mut reader, mut last_failure) = (Reader::new(self.client), None);
        for number in 1.. {
            let began = Instant::now();
            let Ok(outcome) = timeout_at(deadline, self.round(&mut reader, number)).await else { break };
            if self.ride_out(outcome, &mut last_failure)? {
                self.end(Outcome::Unfinished);
                return Ok(None);
            }
            self.show();
            // Where it has to list large namespaces, it does so for a third of the time at most.
            let rest = PAUSE.max(began.elapsed().min(LAST_ROUND) * 2);
            sleep_until(deadline.min(Instant::now() + rest)).await;
            if Instant::now() >= deadline {
                break;
            }
        }
        match timeout(LAST_ROUND, self.look(&mut reader, Look::Last)).await {
            Ok(outcome) => drop(self.ride_out(outcome.map(|()| true), &mut last_failure)?),
            Err(_) => note(format!("warning: the API server at {} does not answer", self.client.address())),
        }
        let has_failed = self.followers.iter().any(Follower::has_gone_wrong);
        self.end(Outcome::TimedOut);
        Ok(last_failure.filter(|failure| !failure.is_empty() && !has_failed))
    }

    /// Returns whether the wait is over.
    async fn round(&mut self, reader: &mut Reader, number: u32) -> Result<bool> {
        if number.is_multiple_of(KEEP_LOOKUPS) {
            self.followers.iter_mut().for_each(|it| it.carried.forget_answers(number.is_multiple_of(KEEP_CONFIG)));
        }
        self.look(reader, Look::Watched).await?;
        let is_content = |followers: &[Follower]| followers.iter().all(Follower::is_content);
        if is_content(&self.followers) || self.followers.iter().any(|follower| follower.stage == Stage::Failing) {
            self.look(reader, Look::Sure).await?;
        }
        Ok(is_content(&self.followers) || (self.args.fail_fast && self.followers.iter().any(Follower::has_gone_wrong)))
    }

    /// A control plane that is away for a moment, or that refuses everyone while it starts, must not fail a pipeline.
    ///
    /// `last_failure` is `None` until a round has worked, and empty while the latest has.
    fn ride_out(&mut self, outcome: Result<bool>, last_failure: &mut Option<String>) -> Result<bool> {
        match (outcome, last_failure.as_mut()) {
            (Ok(is_over), _) => {
                *last_failure = Some(String::new());
                Ok(is_over)
            }
            (Err(error), Some(last)) if error.is::<cluster::Error>() => {
                if std::mem::replace(last, error.to_string()) != *last {
                    self.display.show([]);
                    note(format!("warning: {error}"));
                }
                // What only a watch has shown must not pass at the deadline.
                for follower in self.followers.iter_mut().filter(|it| it.stage == Stage::Passed { is_fresh: true }) {
                    follower.stage = Stage::Running;
                }
                Ok(false)
            }
            (Err(error), _) => Err(error),
        }
    }

    fn end(&mut self, otherwise: Outcome) {
        for follower in &mut self.followers {
            if !follower.is_content() || follower.stage == (Stage::Passed { is_fresh: true }) {
                (follower.stage, follower.took) = (Stage::Running, self.began.elapsed());
            }
            follower.end(otherwise);
        }
        self.show();
    }

    fn show(&mut self) {
        self.display.show(self.followers.iter().filter_map(|follower| follower.row(self.client.now())));
    }

    async fn look(&mut self, reader: &mut Reader, look: Look) -> Result<()> {
        // Those that have ended stay in the queries, since another set of them would take other watches.
        let subjects = Vec::from_iter(self.followers.iter().map(|follower| &follower.subject));
        let view = reader.read(&subjects, look != Look::Watched).await?;
        let was_content = Vec::from_iter(self.followers.iter().map(|it| it.is_content() && it.has_arrived()));
        for follower in self.followers.iter_mut().filter(|follower| follower.is_open()) {
            let (name, seen) = (&follower.subject.name, view.get(&follower.subject.name));
            let is_expected = follower.subject.manifest.is_none() && !follower.subject.is_transient;
            match seen {
                None if !view.covers(name) => follower.stage = Stage::NotFollowed("that kind may not be read"),
                None if is_expected && !follower.has_arrived() => return Err(bad_input(format!("there is no {name}"))),
                // Only the watch shows how a Job ended that has just been deleted.
                None if look == Look::Sure && follower.is_batch() => {}
                seen => follower.see(seen),
            }
        }
        self.judge(&view, look).await?;
        for (follower, was_content) in self.followers.iter_mut().zip(was_content) {
            if !was_content || !follower.is_content() {
                follower.took = self.began.elapsed();
            }
        }
        Ok(())
    }

    async fn judge(&mut self, view: &View, look: Look) -> Result<()> {
        let mut found = Listing::live(self.client, view.cache(), self.key.clone());
        found.shared.known = Some(view.known());
        let names = |is_chosen: &dyn Fn(&Follower) -> bool| {
            Vec::from_iter(self.followers.iter().filter(|it| is_chosen(it)).map(|it| it.subject.name.clone()))
        };
        let services = names(&|it| it.subject.name.sort == Sort::Of(Kind::Service) && it.has_arrived());
        let awaited = BTreeSet::from_iter(names(&|it| it.subject.name.sort == Sort::ConfigMap && !it.is_content()));
        let workloads = names(&|it| it.subject.is_judged);
        let is_whole = !self.has_custom_resources && names(&|it| !it.has_arrived() && !it.is_content()).is_empty();
        let workloads = Vec::from_iter(workloads.iter());
        let strays = Vec::from_iter(services.iter().filter(|_| is_whole).filter_map(|it| view.stray(it, &workloads)));

        let (mut search, mut questions) = (orphans::Search::new(self.client), Vec::new());
        for follower in self.followers.iter_mut().filter(|it| it.subject.is_judged && it.is_open() && it.has_arrived())
        {
            let name = &follower.subject.name;
            let Some(key) = name.family() else { continue };
            let mut snapshot = found.snapshot(&key);
            let Some(workload) = &snapshot.workload else { continue };
            // Until its ConfigMaps have arrived, its pods show nothing of this release.
            let mut config_maps = workload.uses.iter().filter(|it| it.kind == ConfigKind::ConfigMap);
            if config_maps
                .any(|it| awaited.contains(&Name { sort: Sort::ConfigMap, name: it.name.clone(), ..name.clone() }))
            {
                continue;
            }
            let has_passed = follower.stage == Stage::Passed { is_fresh: false };
            if self.args.drained && !has_passed && key.kind.role() == Role::Workload && workload.unsettled().is_none() {
                follower.orphans = search.beside(workload, &key.namespace).await?;
            }
            // The report gets its checked advice, and a log that is not seconds old.
            if (look == Look::Last && !has_passed) || (look == Look::Sure && follower.stage == Stage::Failing) {
                snapshot.extras.all_checks = true;
                follower.carried.forget_answers(true);
            }
            let own = strays.iter().filter(|(workload, _)| *workload == name).map(|(_, route)| route.clone());
            ask(&mut snapshot, self.args, follower, &services, own.collect());
            questions.push((follower, key, snapshot));
        }

        let (found, evaluator) = (&found, &self.evaluator);
        let mut answers = Vec::new();
        for (follower, key, snapshot) in questions {
            answers.push(async move {
                let family = found.evaluate_again(evaluator, &key, snapshot, &mut follower.carried).await?;
                // What a sidecar has noted of the config is in the labels, and this command goes by those.
                follower.carried.memory.config = None;
                if let Some((workload, entry)) = family.snapshot.workload.as_ref().zip(Entry::of(&key, &family)?) {
                    follower.judge(workload, entry, look != Look::Watched);
                }
                Ok(())
            });
        }
        futures::stream::iter(answers).buffer_unordered(FAMILIES_AT_ONCE).try_collect().await
    }
}

/// `services` are those of the whole release, and `strays` those among them that are taken to be meant for this workload.
fn ask(snapshot: &mut Snapshot, args: &Wait, follower: &Follower, services: &[Name], strays: Vec<Route>) {
    let services = services.iter().filter(|service| service.namespace == snapshot.namespace);
    let services = Vec::from_iter(services.map(|service| service.name.clone()));
    snapshot.routes.retain(|route| !strays.contains(route));
    snapshot.routes.extend(strays);
    // The status names only the first Service that is broken.
    snapshot.routes.sort_by_key(|route| !services.contains(&route.service.meta.name));
    let has_orphans = follower.orphans.as_ref().is_some_and(|orphans| !orphans.is_empty());
    let extras = &mut snapshot.extras;
    extras.gate = Some(Gate { grace: args.grace.as_secs(), drained: args.drained, has_orphans, services });
    (extras.status, extras.stable_for) = (true, args.stable_for.map(|time| time.as_secs()));
    args.detail.ask(extras);
}
