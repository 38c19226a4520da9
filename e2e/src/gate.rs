//! Playing the releases in `e2e/releases` on a real node, with `wait`, kubectl and Helm each following the same one.

use std::{
    thread,
    time::{Duration, Instant},
};

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Mutator, Namespace, Output, Process,
    situation::{self, Shape, Situation, chart, manifest, scripted, shell},
    tools, until,
};

/// For all three commands. It is the one flag of `wait` that is not at its default.
const TIMEOUT: &str = "150s";
const POLL: Duration = Duration::from_millis(250);

/// A release of a workload called `web`. Each script runs in `sh`, where `k` is kubectl in the namespace and
/// `$MANIFEST` the release's file.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Release {
    /// `Deployment` unless given.
    kind: Option<String>,
    /// The release before, which is rolled out in full unless `is_old_broken`. With `is_first` there is none.
    old: Shape,
    old_objects: Vec<Value>,
    is_old_broken: bool,
    is_first: bool,
    before: String,
    /// An operation of a JSON patch that a webhook makes on each pod, or on the Deployment.
    mutates_pods: Option<Value>,
    mutates_deployment: Option<Value>,
    /// Whether a sidecar enforces, and tracks config.
    has_sidecar: bool,

    /// What is merged over the old workload. The image changes too, unless `keeps_image`.
    new: Shape,
    keeps_image: bool,
    objects: Vec<Value>,
    /// Objects that only the file has which `wait` is given.
    unapplied: Vec<Value>,
    by: Applier,
    /// Whether `wait` is given `--release`, and not the manifest.
    by_release: bool,
    /// It runs beside the commands.
    during: String,
    pub restarts_api_server: bool,

    /// Words that the output of `wait` must have.
    says: Vec<String>,
    /// Whether CI plays it.
    pub is_quick: bool,
    /// Whether the time from the first crash is measured, and whether the time after kubectl's end is not.
    is_crash_loop: bool,
    pub takes_longer: bool,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Applier {
    #[default]
    Helm,
    Kubectl,
    /// Only `during` may apply it.
    Nobody,
}

pub struct Ended {
    pub output: Output,
    /// From when the release was applied.
    pub took: Duration,
}

pub struct Played {
    pub wait: Ended,
    /// `None` where it was not run.
    pub kubectl: Option<Ended>,
    pub helm: Option<Ended>,
    pub after_first_crash: Option<Duration>,
}

/// Those of `good.yaml` or `broken.yaml`.
pub fn releases(are_good: bool) -> Vec<(String, Release)> {
    let file = if are_good { "e2e/releases/good.yaml" } else { "e2e/releases/broken.yaml" };
    Vec::from_iter(situation::read(&tools::workspace().join(file)))
}

impl Release {
    /// What is wrong with the answer of `wait`.
    pub fn faults(&self, played: &Played, is_good: bool) -> Vec<String> {
        let Output { code, stdout, .. } = &played.wait.output;
        let unsaid =
            self.says.iter().filter(|words| !stdout.contains(*words)).map(|it| format!("it does not say {it}"));
        let exit = (*code != Some(if is_good { 0 } else { 3 })).then(|| format!("it exits with {code:?}"));
        exit.into_iter().chain(unsaid).collect()
    }

    fn situation(&self) -> Situation {
        Situation { kind: self.kind.clone(), ..Situation::default() }
    }

    fn workload_name(&self) -> String {
        self.situation().subject()
    }

    fn apply(&self, namespace: &Namespace, objects: Vec<Value>, helm_flags: &str) -> String {
        match self.by {
            Applier::Helm => {
                format!("exec helm upgrade --install shop {} -n $NS {helm_flags}", chart(namespace, objects).display())
            }
            Applier::Kubectl => format!("k apply -f {}", manifest(namespace, objects).display()),
            Applier::Nobody => format!("k apply --server-side -f {}", manifest(namespace, objects).display()),
        }
    }

    fn roll_out_old(&self, namespace: &Namespace) {
        let objects = self.old_objects.iter().cloned().chain([self.situation().workload([&self.old])]);
        shell(namespace, &self.apply(namespace, objects.collect(), "")).succeeds();
        if !self.is_old_broken {
            shell(namespace, &format!("k rollout status {} --timeout=110s", self.workload_name())).succeeds();
        }
    }

    fn new_objects(&self) -> Vec<Value> {
        let image = if self.keeps_image { json!({}) } else { json!({"image": "web:2"}) };
        let marked = json!({"container": image, "metadata": {"annotations": {"e2e/release": "new"}}});
        let marked: Shape = serde_json::from_value(marked).expect("a shape");
        self.objects.iter().cloned().chain([self.situation().workload([&self.old, &marked, &self.new])]).collect()
    }

    /// Without `compares`, neither Helm nor kubectl waits.
    pub fn play(&self, namespace: &Namespace, compares: bool) -> Played {
        let _rewriter = self.mutates_deployment.as_ref().map(|operation| Mutator::of_deployments(namespace, operation));
        let _injector = self.mutates_pods.as_ref().map(|operation| Mutator::of_pods(namespace, operation));
        let viewer = namespace.revkeeper_without_rights().viewing().policy(None);
        if !self.is_first {
            self.roll_out_old(namespace);
        }
        let tracker = self.has_sidecar.then(|| namespace.revkeeper().tracking().policy(None));
        let _sidecar = tracker.as_ref().map(|tracker| tracker.run("--enforce"));
        let workload =
            || namespace.find(self.situation().kind(), "web").map(|it| it["metadata"].to_string()).unwrap_or_default();
        until("its config to be recorded", || !self.has_sidecar || workload().contains("revkeeper/config."));

        let file = manifest(namespace, self.new_objects().into_iter().chain(self.unapplied.iter().cloned()));
        let start = |script: &str| {
            namespace.cluster.spawn("/bin/sh".as_ref(), |sh| scripted(sh, namespace, script).env("MANIFEST", &file))
        };
        start(&self.before).finish().succeeds();
        let helm_flags = if compares { format!("--wait --wait-for-jobs --timeout {TIMEOUT}") } else { String::new() };
        let mut applier =
            (self.by != Applier::Nobody).then(|| start(&self.apply(namespace, self.new_objects(), &helm_flags)));
        if let Some(applier) = &mut applier {
            until("the release to be applied", || {
                thread::sleep(POLL);
                applier.status().is_some() || (self.by == Applier::Helm && workload().contains("e2e/release"))
            });
        }

        let which = if self.by_release { "--release shop".into() } else { format!("-f {}", file.display()) };
        let wait = viewer.spawn(&format!("wait {which} --timeout {TIMEOUT}"));
        let kubectl = compares.then(|| {
            start(&format!("exec kubectl -n $NS rollout status {} --timeout={TIMEOUT}", self.workload_name()))
        });
        let during = start(&self.during);
        let helm = applier.take_if(|_| compares && self.by == Applier::Helm);
        let played = self.await_all(namespace, [Some(wait), kubectl, helm]);
        during.finish().succeeds();
        played
    }

    fn await_all(&self, namespace: &Namespace, mut running: [Option<Process>; 3]) -> Played {
        let (began, mut ended) = (Instant::now(), [None, None, None]);
        let (mut first_crash, mut after_first_crash) = (None, None);
        thread::scope(|scope| {
            if self.restarts_api_server {
                scope.spawn(|| {
                    thread::sleep(Duration::from_secs(4));
                    namespace.cluster.kill_api_server();
                    namespace.cluster.start_api_server();
                });
            }
            while running.iter().any(Option::is_some) {
                thread::sleep(POLL);
                if self.is_crash_loop && first_crash.is_none() {
                    first_crash = first_crash_in(namespace);
                }
                for (at, process) in running.iter_mut().enumerate() {
                    let Some(process) = process.take_if(|process| process.status().is_some()) else { continue };
                    ended[at] = Some(Ended { took: began.elapsed(), output: process.finish() });
                    if at == 0 {
                        after_first_crash =
                            first_crash.map(|crash| Timestamp::now().duration_since(crash).unsigned_abs());
                    }
                }
            }
        });
        let [wait, kubectl, helm] = ended;
        Played { wait: wait.expect("it has ended"), kubectl, helm, after_first_crash }
    }
}

fn first_crash_in(namespace: &Namespace) -> Option<Timestamp> {
    let mut ends = Vec::new();
    for pod in namespace.pods().iter().filter(|pod| pod["spec"]["containers"][0]["image"] == "web:2") {
        let containers = ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].as_array());
        for container in containers.into_iter().flatten().flatten() {
            let finished = ["lastState", "state"].map(|state| container[state]["terminated"]["finishedAt"].as_str());
            ends.extend(finished.into_iter().flatten().filter_map(|time| time.parse::<Timestamp>().ok()));
        }
    }
    ends.into_iter().min()
}
