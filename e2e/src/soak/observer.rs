//! Follows one workload of a lane through the history, which costs the API server nothing, and waits for it to fall quiet.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    history::part_of,
    oracle::{Staleness, State},
    report::Outcome,
    run::Run,
};

pub const POLL: Duration = Duration::from_millis(100);
/// How long outdated pods are waited for before `scan` is asked about them, and asked again.
const SCAN_EVERY: Duration = Duration::from_secs(8);
/// What a finding says when it leaves outdated pods to the user.
const EXCUSES: [&str; 2] = ["may have outdated config", "was undone before a new pod was proven"];

pub struct Observer<'a> {
    run: &'a Run,
    namespace: String,
    part: &'a str,
    state: State,
    known: usize,
    outcome: Outcome,
}

impl<'a> Observer<'a> {
    pub fn new(run: &'a Run, namespace: &str, workload: &'a str) -> Self {
        let part = part_of(namespace, workload);
        Self { run, namespace: namespace.into(), part, state: State::default(), known: 0, outcome: Outcome::default() }
    }

    /// The lane, with every write that was made before this call.
    pub fn look(&mut self) -> &State {
        self.run.history.catch_up();
        self.glance()
    }

    /// The lane, as far as the history has come.
    pub fn glance(&mut self) -> &State {
        self.read_news();
        &self.state
    }

    /// Waits until nothing is left to do and no change is lost, and returns false if that never came.
    ///
    /// `help` does whatever is the user's part, and returns whether it had to.
    pub fn await_quiet(&mut self, mut help: impl FnMut(&State) -> bool) -> bool {
        self.look();
        let mut busy = Instant::now();
        while !self.run.is_out_of_patience() {
            if help(&self.state) {
                self.run.history.catch_up();
                busy = Instant::now();
            } else if !self.state.leftovers().is_empty() {
                busy = Instant::now();
            } else if self.outdated().is_empty() {
                return self.note_quiet();
            } else if busy.elapsed() > SCAN_EVERY {
                if self.has_finding() {
                    return self.note_quiet();
                }
                busy = Instant::now();
            }
            sleep(POLL);
            self.read_news();
        }
        if !self.run.is_abandoned() {
            let place = |what: String| format!("{}: {what}", self.namespace);
            self.outcome.leftovers = self.state.leftovers().into_iter().map(place).collect();
            self.outcome.lost = self.outdated().into_iter().map(place).collect();
        }
        false
    }

    pub fn outcome(self) -> Outcome {
        self.outcome
    }

    fn read_news(&mut self) {
        for event in self.run.history.news(&self.namespace, self.known) {
            if event.is_in(&self.namespace, self.part) {
                self.state.apply(&event);
            }
            self.known += 1;
        }
    }

    fn outdated(&self) -> Vec<String> {
        let pods = self.state.stale_pods().filter(|(_, staleness)| *staleness == Staleness::Outdated);
        pods.map(|(pod, _)| format!("Pod {} runs with outdated config, and no finding excuses it", pod.name)).collect()
    }

    fn note_quiet(&mut self) -> bool {
        self.outcome.quiet_points += 1;
        self.outcome.excused.extend(self.state.stale_pods().map(|(pod, staleness)| (pod.uid.clone(), staleness)));
        true
    }

    /// Whether `scan` says that the workload's pods may have outdated config, and has nothing more to do about it.
    fn has_finding(&self) -> bool {
        let Some(workload) = self.state.workload() else { return false };
        // A scan is costly, and under faults most lanes are merely waiting. These labels show where one is worth it.
        let mut labels = workload.labels.iter();
        let is_doubtful =
            labels.any(|(key, value)| key.contains("unknown") || value == "unknown" || value.contains(".stamped"));
        if !is_doubtful && !self.run.faults_have_ended() {
            return false;
        }
        let arguments = ["scan", "-o", "json", "-n", &self.namespace];
        let output = self.run.cluster.exec(&self.run.program, |scan| scan.args(arguments));
        // The API server may be down.
        let Ok(report) = serde_json::from_str::<Value>(&output.stdout) else { return false };
        let directives = report["directives"].as_array().into_iter().flatten();
        let is_own = |it: &Value| part_of(&self.namespace, it["target"]["name"].as_str().unwrap_or("")) == self.part;
        let about_config: Vec<&Value> = directives.filter(|it| it["rule"] == "config-change" && is_own(it)).collect();
        let excuses = |it: &&Value| {
            let says_so = it["reason"].as_str().is_some_and(|reason| EXCUSES.iter().any(|it| reason.contains(it)));
            says_so && it["action"] == "report" && it["target"]["uid"] == *workload.uid
        };
        !about_config.is_empty() && about_config.iter().all(excuses)
    }
}
