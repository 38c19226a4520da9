//! The policy and the ownership logic, for the web UI. Answers are JSON, in the shapes that `-o json` prints.

#![cfg(target_arch = "wasm32")]

use revkeeper_inventory::{
    Index, Unjudged, Zones, dump,
    ownership::{self, Catalog, Entry, Findings, Fold, Graph, Id},
    settings_file,
};
use revkeeper_policy::{
    model::template::Values,
    protocol::{Coverage, Observed, Obstacle, Plan, Snapshot, Target, Timer},
    rules,
    settings::{Key, Rule, Setting, Settings},
    text::printable,
    time::{Time, brief},
};
use serde::Serialize;
use serde_json::{Value, json};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

/// As `--logs` by default.
const LOG_LINES: usize = 10;

fn fault(cause: impl ToString) -> JsError {
    JsError::new(&printable(&cause.to_string()))
}

fn to_json(value: &impl Serialize) -> Result<String, JsError> {
    serde_json::to_string(value).map_err(fault)
}

fn read_settings(text: &str) -> Result<(Settings, Zones), JsError> {
    let file = settings_file::parse(text.as_bytes()).map_err(fault)?;
    let settings = rules::read_settings(&file.document).map_err(|invalid| fault(file.locate(&invalid.to_string())))?;
    let zones = Zones::of(&settings).map_err(|invalid| fault(file.locate(&invalid)))?;
    Ok((settings, zones))
}

/// The plan for one snapshot, which is JSON, under a settings document.
#[wasm_bindgen]
pub fn plan(snapshot: &str, settings: &str) -> Result<String, JsError> {
    to_json(&revkeeper_policy::plan(&serde_json::from_str(snapshot).map_err(fault)?, &read_settings(settings)?.0))
}

/// An obstacle, which is JSON, in the labelled lines that the terminal prints.
#[wasm_bindgen]
pub fn lines(obstacle: &str) -> Result<String, JsError> {
    to_json(&serde_json::from_str::<Obstacle>(obstacle).map_err(fault)?.lines())
}

/// The cleanup rules with their keys and defaults, from which the web UI makes its form.
///
/// A key that has no default, such as `window`, is set in the file alone.
#[wasm_bindgen]
pub fn rules() -> Result<String, JsError> {
    let as_json = |setting| match setting {
        Setting::Mode(mode) => json!(mode.name()),
        Setting::Wait(wait) => json!(brief(wait)),
        Setting::Count(count) => json!(count),
        Setting::Flag(flag) => json!(flag),
    };
    let describe = |rule: &Rule| {
        let field = |key: &Key| Some(json!({"name": key.name, "default": as_json(key.shown_default()?)}));
        let keys: Value = rule.keys.iter().filter_map(field).collect();
        json!({"name": rule.name, "finds": rule.finds, "mode": rule.mode.name(), "keys": keys})
    };
    to_json(&rules::all().filter(|rule| rules::is_cleanup(rule)).map(describe).collect::<Value>())
}

/// A settings document as JSON. Unknown keys and bad values stay in it, and are reported when a dump is judged.
#[wasm_bindgen(js_name = parseSettings)]
pub fn parse_settings(text: &str) -> Result<String, JsError> {
    to_json(&settings_file::parse(text.as_bytes()).map_err(fault)?.document)
}

/// Dumps that are being read.
#[wasm_bindgen]
pub struct Loader {
    collection: dump::Collection,
    /// How many of several files were no dumps.
    other_files: usize,
}

#[wasm_bindgen]
impl Loader {
    pub fn start() -> Self {
        let collection = dump::Collection { catalog: Some(Catalog::with_templates()), ..dump::Collection::default() };
        Self { collection, other_files: 0 }
    }

    /// After an error, what was read is incomplete and must be dropped.
    pub fn read(&mut self, name: &str, bytes: &[u8]) -> Result<(), JsError> {
        self.collection
            .read(bytes, dump::Duplicates::Refuse)
            .map(drop)
            .map_err(|error| fault(format!("{name}: {error}")))
    }

    /// Reads one of several files, as those of a directory are read, and returns whether it was a dump.
    #[wasm_bindgen(js_name = readOneOfMany)]
    pub fn read_one_of_many(&mut self, name: &str, bytes: &[u8]) -> Result<bool, JsError> {
        let is_dump = self.collection.read_one_of_many(name, || Ok(bytes)).map_err(fault)?;
        self.other_files += usize::from(!is_dump);
        Ok(is_dump)
    }

    pub fn finish(self) -> Session {
        let findings = Findings::new(Time::default(), Settings::default());
        let dump::Collection { index, catalog, .. } = self.collection;
        Session { index, graph: catalog.unwrap_or_default().into(), findings, other_files: self.other_files }
    }
}

/// Dumps that were read, and the latest judgement of them.
#[wasm_bindgen]
pub struct Session {
    index: Index,
    graph: Graph,
    findings: Findings,
    other_files: usize,
}

#[derive(Serialize)]
struct Judgement<'a> {
    rows: Vec<Row<'a>>,
    /// What `status` names, for each workload and Job that has an obstacle.
    obstacles: Vec<Held>,
    /// What `scan` says was not judged.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Held {
    target: Target,
    obstacle: Obstacle,
}

/// An entry of the tree, with what the terminal uses and does not print.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    id: Id,
    /// How many pods fold into this one, itself included; zero if it folds into another.
    #[serde(skip_serializing_if = "Option::is_none")]
    stands_for: Option<usize>,
    #[serde(flatten)]
    entry: &'a Entry,
}

#[wasm_bindgen]
impl Session {
    /// The tree as it would be `later` seconds after `start`, had a sidecar been watching since then.
    pub fn judge(&mut self, settings: &str, complete: bool, start: &str, later: u32) -> Result<String, JsError> {
        let ((settings, zones), start) = (read_settings(settings)?, start.parse::<Time>().map_err(fault)?);
        let now = start.plus(std::time::Duration::from_secs(later.into()));
        let coverage = if complete { Coverage::Complete } else { Coverage::Partial };
        self.graph.set_complete_dump(complete);
        self.findings = Findings::new(now, settings.clone());
        let (mut unjudged, mut obstacles, mut notes) =
            (Unjudged::of(&self.index, &settings, self.other_files), Vec::new(), Vec::new());
        let jobs = self.index.batch().filter(|(_, job)| !job.is_past_or_scheduled_job()).map(|(key, _)| key.clone());
        for key in self.index.families().into_iter().chain(jobs) {
            let mut snapshot = self.index.snapshot(&key, now, coverage);
            (snapshot.observed, snapshot.facts.zones) = (Observed::Once, zones.ahead_of(now));
            (snapshot.extras.status, snapshot.extras.log_lines) = (true, LOG_LINES);
            let mut plan = watched_since(start, &mut snapshot, &settings);
            unjudged.add(&snapshot, &plan);
            match snapshot.workload.as_ref().zip(plan.status.take().and_then(|status| status.obstacle)) {
                Some((workload, obstacle)) => {
                    obstacles.push(Held { target: snapshot.target(workload.kind, &workload.meta), obstacle })
                }
                None => notes.extend(snapshot.unreadable()),
            }
            self.findings.add(&snapshot, plan);
        }
        notes.extend(unjudged.not_judged().into_iter().chain(unjudged.passed_over()));

        let tree = ownership::tree(&self.graph, &self.findings, None);
        let rows = tree.objects.iter().map(|entry| {
            let stands_for = match entry.fold {
                Fold::Shown => None,
                Fold::First(pods) => Some(pods),
                Fold::Rest => Some(0),
            };
            Row { id: entry.id, stands_for, entry }
        });
        to_json(&Judgement { rows: rows.collect(), obstacles, notes })
    }

    pub fn explain(&self, id: Id) -> Result<String, JsError> {
        to_json(&ownership::explain(&self.graph, &self.findings, self.known(id)?, Values::Hidden).map_err(fault)?)
    }

    pub fn simulate(&self, id: Id, cascade: &str) -> Result<String, JsError> {
        to_json(&ownership::simulate(&self.graph, self.known(id)?, cascade.parse().map_err(fault)?).map_err(fault)?)
    }

    fn known(&self, id: Id) -> Result<Id, JsError> {
        self.graph.ids().contains(&id).then_some(id).ok_or_else(|| fault("that object is not in this dump"))
    }
}

/// Waits that count from when a state was first observed would otherwise start anew wherever the clock is set, and never end.
fn watched_since(start: Time, snapshot: &mut Snapshot, settings: &Settings) -> Plan {
    let plan = revkeeper_policy::plan(snapshot, settings);
    if plan.memory.timers.is_empty() || snapshot.now == start {
        return plan;
    }
    snapshot.memory.timers = plan.memory.timers.into_iter().map(|timer| Timer { since: start, ..timer }).collect();
    revkeeper_policy::plan(snapshot, settings)
}
