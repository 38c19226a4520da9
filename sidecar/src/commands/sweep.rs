//! `sweep`: show the plan, ask, and carry out what was shown and nothing else.
//!
//! One write can outdate the evidence for the next, and a drained ReplicaSet's pods leave in turn. So the work goes in
//! rounds: the namespaces concerned are read and judged again, and a write is made only if it was agreed to and the
//! policy still wants it.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use revkeeper_policy::{
    model::{Kind, Text},
    plan::{Action, Directive, Target},
    text::count,
};
use tokio::time::Instant;

use crate::{
    cli::{Connection, Format, Sweep},
    cluster::{Client, Scope},
    evaluator::Evaluator,
    judge::Judged,
    logging,
    output::{self, Report, SweepResult, note},
    survey::Survey,
    writer::{Outcome, Writer},
};

const FAMILIES_AT_ONCE: usize = 16;
const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
/// An owner that keeps changing is left to settle.
const MOST_IDLE_ROUNDS: u32 = 3;

pub async fn run(connection: &Connection, args: &Sweep) -> Result<ExitCode> {
    logging::start(tracing::Level::ERROR.into());
    let evaluator = args.policy.start(connection).await?;
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let (mut report, mut families) =
        look(&client, &evaluator, &scopes, args, |family| family.writes().count() > 0).await?;

    let mut agreed = Agreed::default();
    families.iter().for_each(|family| family.writes().for_each(|directive| agreed.add(family, directive)));
    if args.output == Format::Table {
        output::print(Format::Table, &report)?;
    } else if !args.yes {
        output::show_on_stderr(&report);
    }
    if !args.no_wait && report.directives.iter().any(|directive| directive.not_before.is_some()) {
        note("Waits that count from first sight start again with each sweep; --no-wait skips them.");
    }

    let mut results = Vec::new();
    if !agreed.0.is_empty() {
        if !args.yes {
            if !output::confirm(&format!("{} on {}. Go ahead?", count(agreed.0.len(), "write"), client.address()))? {
                note("Nothing was changed.");
                return Ok(ExitCode::SUCCESS);
            }
            // Any amount of time may have passed.
            families =
                look(&client, &evaluator, &agreed.scopes(&scopes), args, |family| agreed.concerns(family)).await?.1;
        }
        let writer = Writer::new(client.clone(), &args.limits, Arc::default());
        let (deadline, mut idle_rounds) = (Instant::now() + args.timeout, 0);
        loop {
            let settled = agreed.round(&writer, &families).await;
            idle_rounds = if settled.is_empty() { idle_rounds + 1 } else { 0 };
            results.extend(settled.iter().map(|(directive, outcome)| conclude(args, directive, outcome)));
            let draining = agreed.0.values().any(|write| write.version.is_none());
            if agreed.0.is_empty() || if draining { Instant::now() > deadline } else { idle_rounds >= MOST_IDLE_ROUNDS }
            {
                break;
            }
            tokio::time::sleep(BETWEEN_ROUNDS).await;
            families =
                look(&client, &evaluator, &agreed.scopes(&scopes), args, |family| agreed.concerns(family)).await?.1;
        }
        results.extend(agreed.0.values().map(|write| conclude(args, &write.directive, &write.last)));
    }

    let unfinished =
        results.iter().filter(|result| matches!(result.outcome, "blocked" | "withheld" | "failed")).count();
    if args.output != Format::Table {
        report.results = Some(results);
        output::print(args.output, &report)?;
    } else if !results.is_empty() {
        let done = results.iter().filter(|result| result.outcome == "done").count();
        output::line(&format!("{done} done, {} left alone, {unfinished} not done.", results.len() - done - unfinished));
    }
    Ok(if unfinished == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The whole report, and the families that are `wanted`.
async fn look(
    client: &Client,
    evaluator: &Evaluator,
    scopes: &[Scope],
    args: &Sweep,
    wanted: impl Fn(&Judged) -> bool,
) -> Result<(Report, Vec<Judged>)> {
    let mut survey = Survey::of_cluster(client, scopes, args.digest.load()?).await?;
    survey.no_wait = args.no_wait;
    let (mut report, mut families) = (Report::new(&survey), Vec::new());
    let mut judged = std::pin::pin!(survey.judged(evaluator));
    while let Some(family) = judged.try_next().await? {
        report.add(family.plan.clone());
        families.extend(Some(family).filter(&wanted));
    }
    Ok((report, families))
}

fn conclude(args: &Sweep, directive: &Directive, outcome: &Outcome) -> SweepResult {
    let message = outcome.describe(directive);
    if args.output == Format::Table {
        output::line(&format!("{}: {message} ({})", directive.target.namespace, directive.rule));
    }
    let Directive { rule, action, target, .. } = directive.clone();
    SweepResult { rule, action, target, outcome: outcome.name(), message }
}

/// The writes that were agreed to and are not settled yet, by their target's UID.
#[derive(Default)]
struct Agreed(BTreeMap<Text, Write>);

struct Write {
    directive: Directive,
    /// The target's resourceVersion when it was shown. `None` for a pod that follows its ReplicaSet.
    version: Option<Text>,
    /// What to say if it is never settled.
    last: Outcome,
}

impl Agreed {
    fn add(&mut self, family: &Judged, directive: &Directive) {
        let Some(subject) = family.subject(&directive.target) else { return };
        // A drain that an earlier run began is carried on to its end, like one that this run begins.
        if matches!(subject, crate::judge::Subject::Pod(pod) if pod.draining.is_some() && pod.meta.owners.is_empty()) {
            let waiting = family.plan.directives.iter().filter(|other| other.rule == directive.rule);
            return waiting.for_each(|other| self.follow(directive, other.target.clone()));
        }
        let version = Some(subject.meta().resource_version.clone());
        self.0.insert(
            directive.target.uid.clone(),
            Write { directive: directive.clone(), version, last: Outcome::Changed },
        );
    }

    fn follow(&mut self, lead: &Directive, target: Target) {
        let directive = Directive { action: Action::Evict, target, drain: None, ..lead.clone() };
        let last = Outcome::Withheld("its turn had not come by --timeout; sweep again to carry on".into());
        self.0.insert(directive.target.uid.clone(), Write { directive, version: None, last });
    }

    fn concerns(&self, family: &Judged) -> bool {
        let sets = family.snapshot.replica_sets.iter().map(|set| &set.meta);
        sets.chain(family.snapshot.pods.iter().map(|pod| &pod.meta)).any(|meta| self.0.contains_key(&meta.uid))
    }

    /// What has to be read again: the namespaces concerned, unless one pass over `all` is cheaper.
    fn scopes(&self, all: &[Scope]) -> Vec<Scope> {
        let scopes: BTreeSet<Scope> =
            self.0.values().map(|write| Some(write.directive.target.namespace.clone())).collect();
        if scopes.len() > 20 { all.to_vec() } else { scopes.into_iter().collect() }
    }

    fn covers(&self, family: &Judged, directive: &Directive) -> bool {
        let (Some(write), Some(subject)) = (self.0.get(&directive.target.uid), family.subject(&directive.target))
        else {
            return false;
        };
        let as_shown =
            |version: &Text| *version == subject.meta().resource_version && write.directive.action == directive.action;
        write.directive.rule == directive.rule && write.version.as_ref().is_none_or(as_shown)
    }

    /// Makes the writes that are due, and returns those that are now settled.
    async fn round(&mut self, writer: &Writer, families: &[Judged]) -> Vec<(Directive, Outcome)> {
        let this = &*self;
        let attempts = families.iter().map(|family| async move {
            let wanted = family.writes().filter(|directive| this.covers(family, directive));
            let outcomes = writer.carry_out(family, wanted, &|| Ok(())).await;
            outcomes.into_iter().map(move |(directive, outcome)| (&directive.target.uid, (family, directive, outcome)))
        });
        let attempts: Vec<_> = futures::stream::iter(attempts).buffer_unordered(FAMILIES_AT_ONCE).collect().await;
        let mut attempts: BTreeMap<_, _> = attempts.into_iter().flatten().collect();

        let mut settled = Vec::new();
        for (uid, mut write) in std::mem::take(&mut self.0) {
            let follows = write.version.is_none();
            let Some((family, directive, outcome)) = attempts.remove(&uid) else {
                let target = &write.directive.target;
                let found = families.iter().find_map(|family| Some((family, family.subject(target)?.meta())));
                match found.filter(|(_, meta)| !meta.is_terminating()) {
                    None => settled.push((write.directive, Outcome::Gone)),
                    Some((family, meta)) if follows && is_in_line(family, &write.directive, meta) => {
                        self.0.insert(uid, write);
                    }
                    Some(_) => settled.push((write.directive, Outcome::Changed)),
                }
                continue;
            };
            if matches!(outcome, Outcome::Stale(_))
                || follows && matches!(outcome, Outcome::Changed | Outcome::Blocked(_))
            {
                write.last = outcome;
                self.0.insert(uid, write);
                continue;
            }
            if let (Outcome::Done, Some(set)) = (&outcome, family.subject(&directive.target)) {
                for pod in family.pods_of(set.meta()).filter(|pod| !pod.meta.is_terminating()) {
                    let (name, uid) = (pod.meta.name.clone(), pod.meta.uid.clone());
                    self.follow(directive, Target { kind: Kind::Pod, name, uid, ..directive.target.clone() });
                }
            }
            settled.push((directive.clone(), outcome));
        }
        settled
    }
}

/// Whether a pod that follows its ReplicaSet is still to go: its rule has it waiting, or the garbage collector has yet
/// to release it.
fn is_in_line(family: &Judged, agreed: &Directive, pod: &revkeeper_policy::model::Meta) -> bool {
    let waits = |directive: &Directive| directive.rule == agreed.rule && directive.target.uid == pod.uid;
    family.plan.directives.iter().any(waits) || family.controller_of(pod).is_some_and(|(_, set)| set.is_terminating())
}
