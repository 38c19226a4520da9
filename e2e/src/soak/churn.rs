//! A lane whose Deployment is changed about twice a second, so that it is seldom complete and leaves much garbage.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    client::{Client, running},
    observer::Observer,
    report::Outcome,
    run::Run,
    version::{KEEP_LABEL, RESTART_LABEL},
};
use crate::{
    kubelet::{self, BROKEN_IMAGE, READY_AFTER_LABEL},
    manifest::{self, merged},
    mess::STALL_LABEL,
    object::Object,
    wait::until,
};

pub const LANES: usize = 4;
/// How long a healed lane's current revision may fall short before stalled pods are taken for the cause.
const WEDGED_AFTER: Duration = Duration::from_secs(10);
/// More than any ReplicaSet has had, so that one orphan has a successor.
const HEALED_REPLICAS: u64 = 5;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    RollOut,
    BreakRollout,
    RollBack,
    Scale,
    Pause,
    Resume,
    LimitHistory,
    OrphanAll,
    DeleteAll,
    /// One of several orphans. A successor counts once, so they would otherwise pile up and none be drained.
    DeleteOrphan,
    /// The Deployment again, with the selector that it had.
    Adopt,
    /// The Deployment again, with a new selector.
    Succeed,
    KillPod,
    DetachPod,
    ReattachPod,
    /// The ReplicaSet controller can no longer delete a pod.
    StallPod,
    Keep,
    Release,
    Restart,
    ChangeConfig,
}

use Operation::*;

const WEIGHTS: [(Operation, usize); 18] = [
    (RollOut, 6),
    (BreakRollout, 4),
    (RollBack, 4),
    (Scale, 5),
    (Pause, 1),
    (Resume, 6),
    (LimitHistory, 3),
    (OrphanAll, 2),
    (DeleteAll, 1),
    (DeleteOrphan, 6),
    (KillPod, 5),
    (DetachPod, 5),
    (ReattachPod, 8),
    (StallPod, 5),
    (Keep, 2),
    (Release, 5),
    (Restart, 5),
    (ChangeConfig, 4),
];

pub struct Lane<'a> {
    run: &'a Run,
    client: Client,
    number: usize,
    rng: Rng,
    /// The label that tells one Deployment's selector from its successor's.
    line: usize,
}

impl<'a> Lane<'a> {
    pub fn new(run: &'a Run, number: usize, rng: Rng) -> Self {
        let client = Client::new(&run.cluster, &format!("churn-{number}"));
        client.create(&manifest::config("ConfigMap", "web", &json!({"value": "first"}))).expect("a ConfigMap");
        Self { run, client, number, rng, line: 0 }
    }

    /// Makes changes for as long as there are faults, and then waits for the garbage to go.
    pub fn drive(mut self) -> Outcome {
        while !self.run.faults_have_ended() {
            self.step();
        }
        until("a lane to be healed", || self.try_heal().is_some());
        let mut observer = Observer::new(self.run, self.client.namespace(), "web");
        let mut served = Instant::now();
        observer.await_quiet(|state| {
            let needed = state.orphaned_pods();
            if state.workload().is_some_and(|deployment| deployment.replicas < needed) {
                self.client.patch(&self.client.path("Deployment", "web"), &json!({"spec": {"replicas": needed}}));
                return true;
            }
            if state.serves_in_full() {
                served = Instant::now();
            }
            if served.elapsed() < WEDGED_AFTER {
                return false;
            }
            served = Instant::now();
            self.lift(STALL_LABEL, "Pod").is_some()
        });
        observer.outcome()
    }

    /// Tries one operation after a pause.
    fn step(&mut self) {
        // The same draws whatever the cluster's state, so that a seed always gives the same sequence.
        let (pause, dice) = (self.rng.f64(), self.rng.usize(..usize::MAX / 2));
        let deck: Vec<Operation> = WEIGHTS.iter().flat_map(|&(operation, weight)| vec![operation; weight]).collect();
        let drawn = deck[self.rng.usize(..deck.len())];
        sleep(Duration::from_millis(1500).mul_f64(pause.powi(2)));

        let Some(deployments) = self.client.list("Deployment") else { return };
        let (operation, outcome) = match deployments.first() {
            Some(deployment) => (drawn, self.apply(drawn, deployment, dice)),
            None if dice % 2 == 0 => (Adopt, self.create()),
            None => {
                self.line += 1;
                (Succeed, self.create())
            }
        };
        if outcome.is_some() {
            self.run.count(operation);
        }
    }

    /// `dice` makes the operation's own choice. `None` if there was nothing to do it to, or the request failed.
    fn apply(&self, operation: Operation, deployment: &Object, dice: usize) -> Option<()> {
        let pick = |kind, wanted: &dyn Fn(&Object) -> bool| {
            let found: Vec<Object> =
                self.client.list(kind)?.into_iter().filter(|it| !it.is_terminating() && wanted(it)).collect();
            found.get(dice.checked_rem(found.len())?).cloned()
        };
        let spec = |spec: Value| self.patch(deployment, &json!({"spec": spec}));
        let delete =
            |policy| self.client.send(Method::DELETE, &deployment.path(), &json!({"propagationPolicy": policy}));
        let kind = ["Deployment", "ReplicaSet", "Pod"][dice / 7 % 3];
        match operation {
            RollOut => spec(running(&format!("web:{dice}"))),
            BreakRollout => spec(running(&format!("web-{dice}{BROKEN_IMAGE}"))),
            RollBack => {
                let old = pick("ReplicaSet", &|set| set["metadata"]["ownerReferences"][0]["uid"] == deployment.uid())?;
                let template = &old["spec"]["template"];
                let metadata = json!({"annotations": template["metadata"]["annotations"]});
                spec(json!({"template": {"metadata": metadata, "spec": template["spec"]}}))
            }
            Scale => spec(json!({"replicas": ([0, 1, 2, 2, 3, 3, 4][dice % 7])})),
            Pause => spec(json!({"paused": true})),
            Resume => deployment["spec"].get("paused").and_then(|_| spec(json!({"paused": false}))),
            LimitHistory => spec(json!({"revisionHistoryLimit": dice % 3})),
            OrphanAll => delete("Orphan"),
            DeleteAll => delete(["Background", "Foreground"][dice % 2]),
            DeleteOrphan => {
                let sets = self.client.list("ReplicaSet")?;
                let second = sets.iter().filter(|set| !set.is_owned() && set["spec"]["replicas"] != 0).nth(1)?;
                self.client.send(Method::DELETE, &second.path(), &json!({"propagationPolicy": "Background"}))
            }
            Adopt | Succeed => None,
            KillPod => {
                let pod = pick("Pod", &Object::is_serving)?;
                self.client.send(
                    Method::PATCH,
                    &format!("{}/status", pod.path()),
                    &kubelet::death(&pod, "Evicted", 137),
                )
            }
            DetachPod => self.label(&pick("Pod", &Object::is_owned)?, "app", Some("debug")),
            ReattachPod => self.label(&pick("Pod", &|pod| pod.label("app") == Some("debug"))?, "app", Some("web")),
            StallPod => self.label(&pick("Pod", &Object::is_serving)?, STALL_LABEL, Some("replicaset-controller")),
            Keep => self.label(&pick(kind, &|_| true)?, KEEP_LABEL, Some("true")),
            Release => self.label(&pick(kind, &|it| it.label(KEEP_LABEL).is_some())?, KEEP_LABEL, None),
            Restart => self.label(deployment, RESTART_LABEL, Some(&Timestamp::now().as_second().to_string())),
            ChangeConfig => self.patch(&pick("ConfigMap", &|_| true)?, &json!({"data": {"value": dice.to_string()}})),
        }
    }

    /// Lanes differ in how config changes reach their pods, and in how long those take to start.
    fn create(&self) -> Option<()> {
        let selector = json!({"line": self.line.to_string()});
        let labels =
            merged(selector.clone(), if self.number % 3 == 2 { json!({READY_AFTER_LABEL: "1"}) } else { json!({}) });
        let spec = json!({"selector": {"matchLabels": selector}, "template": {"metadata": {"labels": labels}}});
        let deployment = merged(manifest::deployment("web", 3), json!({"spec": spec}));
        let deployment = manifest::tracking(deployment, ["evict", "rollout"][self.number % 2], &[("ConfigMap", "web")]);
        self.client.create(&deployment)
    }

    /// Takes away every reason to keep garbage, and leaves the garbage.
    fn try_heal(&self) -> Option<()> {
        for kind in ["Deployment", "ReplicaSet", "Pod"] {
            self.lift(KEEP_LABEL, kind)?;
        }
        let Some(deployment) = self.client.list("Deployment")?.pop() else { return self.create().and(None) };
        let fixed = if deployment.image().ends_with(BROKEN_IMAGE) { running("web:fixed") } else { json!({}) };
        let spec = merged(fixed, json!({"paused": false, "replicas": HEALED_REPLICAS}));
        self.patch(Some(&deployment).filter(|it| !it.is_terminating())?, &json!({"spec": spec}))
    }

    fn lift(&self, label: &str, kind: &str) -> Option<()> {
        let labelled = self.client.list(kind)?.into_iter().filter(|it| it.label(label).is_some());
        labelled.map(|it| self.label(&it, label, None)).collect()
    }

    fn label(&self, object: &Object, key: &str, value: Option<&str>) -> Option<()> {
        self.patch(object, &json!({"metadata": {"labels": {key: value}}}))
    }

    fn patch(&self, object: &Object, patch: &Value) -> Option<()> {
        self.client.patch(&object.path(), patch)
    }
}
