//! One situation, from its first revision to the workload healed by the command that was advised.

use std::{sync::Arc, thread, time::Duration};

use revkeeper_e2e::{
    Cluster, Mutator, Namespace, Output,
    situation::{Shape, Situation, chart, manifest, shell},
    within,
};
use serde_json::Value;

use crate::save;

const PATIENCE: Duration = Duration::from_secs(300);
/// Ten situations poll at once, beside a kubelet on the same cores.
const POLL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Outcome {
    pub output: String,
    pub is_healthy: bool,
    /// What the answer lacks, and what it has that is wrong.
    pub misses: Vec<String>,
    pub misleads: Vec<String>,
    pub is_healed: bool,
}

impl Outcome {
    pub fn unplayed(situation: &Situation) -> Self {
        Self { is_healthy: situation.healthy, misses: vec!["it could not be played".into()], ..Self::default() }
    }

    pub fn verdict(&self) -> String {
        let faults = [&self.misses[..], &self.misleads].concat();
        match (faults.is_empty(), self.is_healed) {
            (false, _) => format!("WRONG: {}", faults.join("; ")),
            (true, true) => "right, and healed".into(),
            (true, false) => "right".into(),
        }
    }

    pub fn of(situation: &Situation, output: String) -> Self {
        // The terminal folds lines anywhere.
        let text = Vec::from_iter(output.split_whitespace()).join(" ").to_lowercase();
        let has = |words: &&String| text.contains(&words.to_lowercase());
        let (says, never) = situation.words();
        Self {
            is_healthy: situation.healthy,
            misses: says.iter().filter(|words| !has(words)).map(|words| format!("it does not say {words}")).collect(),
            misleads: never.iter().filter(has).map(|words| format!("it says {words}")).collect(),
            output,
            is_healed: false,
        }
    }
}

pub fn play(cluster: &Arc<Cluster>, name: &str, situation: &Situation, saves: bool) -> Outcome {
    let namespace = cluster.namespace(name);
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        set_up(&namespace, situation);
        let _mutator = break_it(&namespace, situation);
        ask(&namespace, situation, saves)
    }));
    situation.restore.iter().for_each(|script| drop(shell(&namespace, script).succeeds()));
    shell(&namespace, "kubectl delete namespace $NS --wait=false").succeeds();
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn set_up(namespace: &Namespace, situation: &Situation) {
    if situation.good.is_empty() && !situation.helm && !situation.objects.is_empty() {
        apply(namespace, situation, None);
    }
    for revisions in 1..=situation.good.len() {
        apply(namespace, situation, Some(situation.workload(&situation.good[..revisions])));
        await_rollout(namespace, situation).succeeds();
    }
}

pub fn break_it(namespace: &Namespace, situation: &Situation) -> Option<Mutator> {
    shell(namespace, &situation.before).succeeds();
    let mutator = situation.mutates.as_ref().map(|operation| Mutator::of_pods(namespace, operation));
    if let Some(bad) = &situation.bad {
        apply(namespace, situation, Some(situation.workload(situation.good.iter().chain([bad]))));
    }
    shell(namespace, &situation.after).succeeds();
    let mut lacking = situation.shows.clone();
    lacking.extend(situation.waits.iter().map(|reason| format!(r#""waiting":{{"reason":"{reason}""#)));
    within(PATIENCE, &format!("{} to show {lacking:?}", namespace.name), || {
        let read = |plural| namespace.api().get(&format!("/api/v1/namespaces/{}/{plural}", namespace.name)).body;
        let seen = read("pods") + &read("events");
        lacking.retain(|text| !seen.contains(text));
        if !lacking.is_empty() {
            thread::sleep(POLL);
        }
        lacking.is_empty().then_some(())
    });
    thread::sleep(Duration::from_secs(situation.lasts));
    mutator
}

fn apply(namespace: &Namespace, situation: &Situation, workload: Option<Value>) {
    let objects = situation.objects.iter().cloned().chain(workload);
    let script = match situation.helm {
        true => format!("helm upgrade --install shop {} -n $NS", chart(namespace, objects).display()),
        false => format!("k apply --server-side --validate=false -f {}", manifest(namespace, objects).display()),
    };
    shell(namespace, &script).succeeds();
}

fn await_rollout(namespace: &Namespace, situation: &Situation) -> Output {
    shell(namespace, &format!("k rollout status {}/web --timeout=110s", situation.kind().to_lowercase()))
}

fn ask(namespace: &Namespace, situation: &Situation, saves: bool) -> Outcome {
    let status = format!("revkeeper status {} -n $NS", situation.subject());
    let answer = shell(namespace, &status).succeeds();
    let mut outcome = Outcome::of(situation, answer.stdout + &answer.stderr);
    if situation.healthy {
        let problems =
            shell(namespace, "revkeeper status --problems -n $NS && revkeeper scan --fail-on-findings -n $NS");
        if problems.code != Some(0) || !problems.stdout.starts_with("No problem") {
            outcome.misleads.push(format!("it has a finding: {}", problems.stdout));
        }
    }
    let listing = shell(namespace, &format!("{status} -o json")).succeeds().json();
    if saves {
        save::dump(namespace, situation);
    }
    let fixes = listing["workloads"][0]["obstacle"]["fixes"].as_array().into_iter().flatten();
    let mut cures = fixes.filter(|fix| fix["kind"] == "mend" || fix["kind"] == "wayBack");
    if let Some(commands) = cures.find_map(|fix| fix["commands"].as_array()) {
        outcome.is_healed = heals(namespace, situation, commands);
        outcome.misleads.extend((!outcome.is_healed).then(|| format!("{commands:?} does not heal it")));
    }
    outcome
}

fn heals(namespace: &Namespace, situation: &Situation, commands: &[Value]) -> bool {
    let quoted = |word: &Value| format!("'{}'", word.as_str().expect("a word"));
    let line = |command: &Value| Vec::from_iter(command.as_array().into_iter().flatten().map(quoted)).join(" ");
    let script = Vec::from_iter(commands.iter().map(line)).join(" && ");
    if shell(namespace, &script).code != Some(0) || await_rollout(namespace, situation).code != Some(0) {
        return false;
    }
    if situation.helm {
        let next: Shape = serde_json::from_str(r#"{"container": {"image": "web:next"}}"#).expect("a shape");
        apply(namespace, situation, Some(situation.workload(situation.good.iter().chain([&next]))));
        await_rollout(namespace, situation).succeeds();
    }
    // What the pods and a Service's endpoints say, and not what revkeeper does.
    let has_endpoints = |service: &revkeeper_e2e::Object| {
        let slices =
            shell(namespace, &format!("k get endpointslices -l kubernetes.io/service-name={} -o json", service.name()));
        let slice = &slices.json()["items"][0];
        slice["endpoints"][0]["conditions"]["ready"] == true && slice["ports"][0]["port"] == 80
    };
    (0..30).any(|_| {
        let is_well = namespace.list("Service").iter().all(has_endpoints);
        if !is_well {
            thread::sleep(POLL);
        }
        is_well
    })
}
