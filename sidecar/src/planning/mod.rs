//! From a family's snapshot to a plan that the guards have passed.
//!
//! A plan's queries are answered and the policy is asked again, until it has nothing new to ask.

mod fetch;
mod known;
mod lookups;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use revkeeper_guards::{Planned, Readable};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{CONFIG_RECORD_PREFIX, OwnerRef},
    protocol::{ConfigState, Memory, Pattern, Plan, Read, Snapshot},
    text::Text,
};

use self::lookups::Lookups;
pub use self::{known::Known, lookups::Shared};
use crate::{
    cluster::Client,
    config::{Configs, DigestKey},
    evaluator::Evaluator,
};

const REFUSED: &str = "the policy's plan is refused";
/// The policy asks what its patterns match, then for what it tracks, and then for what a replacement needs in order to
/// start. Its lookups can lead to more of each.
const MOST_ROUNDS: usize = 10;

pub struct Planner<'a> {
    pub evaluator: &'a Evaluator,
    /// What answers queries, and looks up missing owners. `None` for a dump.
    pub live: Option<&'a Configs>,
    /// With this, a cause may quote what a program has printed. Nothing that logs or publishes a plan has it.
    pub shows_causes: Option<&'a Shared>,
}

/// What is carried from one plan for a family to the next. Losing it delays a write, or turns it into a finding.
#[derive(Default)]
pub struct Carried {
    /// The policy's own.
    pub memory: Memory,
    /// Whether a live read that the last plan needed has failed, so that it is worth trying again.
    pub is_incomplete: bool,
    /// A UID that is gone does not come back, so one read is enough.
    absent: Vec<OwnerRef>,
    /// What the last plan read, and the next is likely to.
    reads: Vec<Read>,
    patterns: Vec<Pattern>,
    lookups: Lookups,
    /// The values of the workload's config records.
    records: Vec<Text>,
    /// By the object's ID, the answers that a command which follows a rollout has had.
    config: BTreeMap<Text, ConfigState>,
}

impl Carried {
    /// Has the next plan look everything up again. With `and_config`, it also asks again about ConfigMaps and Secrets.
    pub fn forget_answers(&mut self, and_config: bool) {
        self.lookups = Lookups::default();
        self.config.retain(|_, state| !and_config || matches!(state, ConfigState::Forbidden(_)));
    }
}

impl Carried {
    pub fn is_empty(&self) -> bool {
        self.memory == Memory::default()
            && self.absent.is_empty()
            && self.reads.is_empty()
            && self.patterns.is_empty()
            && self.lookups.is_empty()
    }
}

impl Planner<'_> {
    pub async fn plan(&self, key: &FamilyKey, mut snapshot: Snapshot, carried: &mut Carried) -> Result<Planned> {
        carried.is_incomplete = false;
        snapshot.memory.clone_from(&carried.memory);
        snapshot.facts.zones = self.evaluator.zones.ahead_of(snapshot.now);
        let plan = match self.live {
            Some(live) => self.ask_until_answered(live, key, &mut snapshot, carried).await?,
            None => self.ask(&mut snapshot).await?,
        };
        let family = revkeeper_guards::check(snapshot, plan).context(REFUSED)?;
        carried.memory.clone_from(&family.plan.memory);
        Ok(family)
    }

    async fn ask_until_answered(
        &self,
        live: &Configs,
        key: &FamilyKey,
        snapshot: &mut Snapshot,
        carried: &mut Carried,
    ) -> Result<Plan> {
        let (taken, began) = (snapshot.now, live.client.now());
        look_up_owners(snapshot, &live.client, carried).await;
        carried.lookups.recall(snapshot);
        match_patterns(snapshot, live, key, carried).await;
        for round in 1..=MOST_ROUNDS {
            if self.shows_causes.is_some_and(|shared| shared.known.is_some()) {
                read_config_once(snapshot, live, key, carried).await;
            } else {
                read_config(snapshot, live, key, carried).await;
            }
            // A read can take a minute. A change that it shows would otherwise pass for one from before the snapshot.
            snapshot.now = taken.plus(live.client.now().since(began));
            let plan = self.ask(snapshot).await?;

            let mut has_news = false;
            if round < MOST_ROUNDS {
                let answered = carried.lookups.answer(&plan, snapshot, &live.client, self.shows_causes).await;
                has_news = answered.has_news;
                carried.is_incomplete |= answered.is_incomplete;
            }
            let has_same_patterns = plan.patterns().eq(&carried.patterns);
            if !has_news && has_same_patterns && plan.reads().eq(&carried.reads) {
                return Ok(plan);
            }

            let (reads, patterns) = (Vec::from_iter(plan.reads().cloned()), Vec::from_iter(plan.patterns().cloned()));
            Readable::of(snapshot).check(&reads, &patterns).context(REFUSED)?;
            (carried.reads, carried.patterns) = (reads, patterns);
            // Without a watch, each answer takes a list.
            if !has_same_patterns {
                match_patterns(snapshot, live, key, carried).await;
            }
        }
        bail!("{REFUSED}: it keeps asking about other config")
    }

    async fn ask(&self, snapshot: &mut Snapshot) -> Result<Plan> {
        if self.shows_causes.is_none() {
            snapshot.remove_output();
        }
        let plan = self.evaluator.plan(snapshot).await?;
        let writes = plan.due().any(|directive| !directive.undoes_surge());
        let reads_config = plan.reads().next().is_some() || plan.patterns().next().is_some();
        if (writes || reads_config) && self.evaluator.settings().excludes(&snapshot.namespace) {
            bail!("{REFUSED}: namespace {} is in excludeNamespaces", snapshot.namespace);
        }
        Ok(plan)
    }
}

/// A watch cannot prove that an owner is absent, and a live read can.
async fn look_up_owners(snapshot: &mut Snapshot, client: &Client, carried: &mut Carried) {
    for owner in snapshot.missing_owners() {
        if carried.absent.contains(&owner) {
            snapshot.facts.absent.push(owner);
            continue;
        }
        match client.is_gone(&snapshot.namespace, &owner).await {
            Ok(true) => snapshot.facts.absent.push(owner),
            Ok(false) => {}
            Err(error) => {
                carried.is_incomplete = true;
                tracing::warn!("cannot tell whether {owner} exists: {error}");
            }
        }
    }
    carried.absent.clone_from(&snapshot.facts.absent);
}

async fn match_patterns(snapshot: &mut Snapshot, live: &Configs, key: &FamilyKey, carried: &mut Carried) {
    if !carried.patterns.is_empty() {
        let readable = Readable::of(snapshot);
        carried.patterns.retain(|pattern| readable.has_pattern(pattern));
    }
    let uses = snapshot.workload.as_ref().map_or(&[][..], |workload| &workload.uses);
    let (matches, has_failed) = live.matches(key, &carried.patterns, uses).await;
    snapshot.facts.matches = matches;
    carried.is_incomplete |= has_failed;
}

/// For a command that writes nothing, and would otherwise fetch each Secret, or be refused it, every second.
async fn read_config_once(snapshot: &mut Snapshot, live: &Configs, key: &FamilyKey, carried: &mut Carried) {
    let readable = Readable::of(snapshot);
    carried.reads.retain(|read| readable.has_object(read));
    // Without a key, the workload's labels say all there is to say of tracked config.
    let goes_by_labels = matches!(live.key, DigestKey::Unused) && !snapshot.extras.all_checks;
    let is_new = |read: &&Read| !(carried.config.contains_key(&read.of.id()) || (read.content && goes_by_labels));
    let new = Vec::from_iter(carried.reads.iter().filter(is_new).cloned());
    let workload = snapshot.workload.as_ref().map(|workload| workload.meta.clone()).unwrap_or_default();
    carried.config.extend(live.read(key, &workload, &new, false).await);
    let state = |id: &Text| carried.config.get(id).cloned().unwrap_or(ConfigState::Exists(None));
    snapshot.facts.config = carried.reads.iter().map(|read| (read.of.id(), state(&read.of.id()))).collect();
}

async fn read_config(snapshot: &mut Snapshot, live: &Configs, key: &FamilyKey, carried: &mut Carried) {
    if !carried.reads.is_empty() {
        let readable = Readable::of(snapshot);
        carried.reads.retain(|read| readable.has_object(read));
    }
    let workload = snapshot.workload.as_ref().map(|workload| workload.meta.clone()).unwrap_or_default();
    let records = workload.labels.iter().filter(|(label, _)| label.starts_with(CONFIG_RECORD_PREFIX));
    let earlier = std::mem::replace(&mut carried.records, records.map(|(_, record)| record.clone()).collect());
    let has_new_record = carried.records.iter().any(|record| !earlier.contains(record));
    let config = live.read(key, &workload, &carried.reads, has_new_record).await;
    let has_failed = |read: &Read| {
        read.content
            && matches!(config.get(&read.of.id()), Some(ConfigState::Unreadable(_) | ConfigState::Forbidden(_)))
    };
    carried.is_incomplete |= carried.reads.iter().any(has_failed);
    snapshot.facts.config = config;
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use revkeeper_cases::fixture;
    use revkeeper_policy::model::Kind;
    use serde_json::json;

    use super::*;
    use crate::{cluster::fake::Fake, config::DigestKey, evaluator::Policy};

    #[tokio::test(start_paused = true)]
    async fn a_plan_is_made_for_the_time_at_which_its_config_has_been_read() {
        let mut objects = fixture::family();
        let uses = json!([{"image": "web", "envFrom": [{"secretRef": {"name": "db"}}]}]);
        fixture::set(&mut objects, "deployments/web spec.template.spec.containers", &uses);
        fixture::set(&mut objects, "deployments/web metadata.annotations.revkeeper/on-config-change", &json!("evict"));
        let (snapshot, server) = (fixture::snapshot(&objects, "deployments/web"), Fake::default());
        server.0.lock().latency = Duration::from_secs(8);
        let Ok(key) = DigestKey::given(&[7; 32]) else { panic!("a key") };
        let live = Configs { client: server.client(), key, tracker: None };
        let evaluator = Evaluator::start(Policy::Linked).await.unwrap();
        let planner = Planner { evaluator: &evaluator, live: Some(&live), shows_causes: None };
        let web = FamilyKey { namespace: "shop".into(), kind: Kind::Deployment, name: "web".into() };

        let planned = planner.plan(&web, snapshot.clone(), &mut Carried::default()).await.unwrap();

        assert!(server.take_lines().contains(&"GET secrets/db".into()));
        assert!(planned.snapshot.now.since(snapshot.now) >= Duration::from_secs(8));
    }
}
