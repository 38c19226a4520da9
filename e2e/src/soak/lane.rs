//! One namespace, with the Deployment `web` and its ConfigMap, and a user who keeps changing them.

use std::{sync::Arc, thread::sleep, time::Duration};

use fastrand::Rng;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::history::{KEEP_LABEL, LANE_PREFIX, RESTART_LABEL};
use crate::{
    cluster::Cluster,
    kubelet::{self, BROKEN_IMAGE, READY_AFTER_LABEL},
    manifest::{self, merged},
    mess::STALL_LABEL,
    namespace::Namespace,
    object::{Object, collection},
    wait::until,
};

/// More than any ReplicaSet has had, so that every orphan has a successor.
const HEALED_REPLICAS: u64 = 8;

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

const WEIGHTS: [(Operation, usize); 17] = [
    (RollOut, 6),
    (BreakRollout, 4),
    (RollBack, 4),
    (Scale, 5),
    (Pause, 1),
    (Resume, 6),
    (LimitHistory, 3),
    (OrphanAll, 2),
    (DeleteAll, 1),
    (KillPod, 5),
    (DetachPod, 5),
    (ReattachPod, 8),
    (StallPod, 5),
    (Keep, 2),
    (Release, 5),
    (Restart, 5),
    (ChangeConfig, 4),
];

pub struct Lane {
    namespace: Namespace,
    number: usize,
    rng: Rng,
    /// The label that tells one Deployment's selector from its successor's.
    line: usize,
    pub done: Vec<Operation>,
}

impl Lane {
    pub fn new(cluster: &Arc<Cluster>, number: usize, rng: Rng) -> Self {
        let namespace = cluster.namespace(&format!("{LANE_PREFIX}{number}"));
        namespace.post(&manifest::config("ConfigMap", "web", &json!({"value": "first"})));
        Self { namespace, number, rng, line: 0, done: Vec::new() }
    }

    /// Tries one operation after a pause, and returns whether the API server took it.
    pub fn step(&mut self) -> bool {
        // The same draws whatever the cluster's state, so that a seed always gives the same sequence.
        let (pause, dice) = (self.rng.f64(), self.rng.usize(..usize::MAX / 2));
        let deck: Vec<Operation> = WEIGHTS.iter().flat_map(|&(operation, weight)| vec![operation; weight]).collect();
        let drawn = deck[self.rng.usize(..deck.len())];
        sleep(Duration::from_millis(1500).mul_f64(pause.powi(2)));

        let Some(deployments) = self.list("Deployment") else { return false };
        let (operation, outcome) = match deployments.first() {
            Some(deployment) => (drawn, self.apply(drawn, deployment, dice)),
            None if dice % 2 == 0 => (Adopt, self.create()),
            None => {
                self.line += 1;
                (Succeed, self.create())
            }
        };
        self.done.extend(outcome.map(|()| operation));
        outcome.is_some()
    }

    /// `dice` makes the operation's own choice. `None` if there was nothing to do it to, or the request failed.
    fn apply(&self, operation: Operation, deployment: &Object, dice: usize) -> Option<()> {
        let pick = |kind, wanted: &dyn Fn(&Object) -> bool| {
            let found: Vec<Object> =
                self.list(kind)?.into_iter().filter(|it| !it.is_terminating() && wanted(it)).collect();
            found.get(dice.checked_rem(found.len())?).cloned()
        };
        let spec = |spec: Value| self.patch(deployment, &json!({"spec": spec}));
        let delete = |policy| self.send(Method::DELETE, &deployment.path(), &json!({"propagationPolicy": policy}));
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
            Adopt | Succeed => None,
            KillPod => {
                let pod = pick("Pod", &Object::is_serving)?;
                self.send(Method::PATCH, &format!("{}/status", pod.path()), &kubelet::death(&pod, "Evicted", 137))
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
        self.send(Method::POST, &collection("Deployment", &self.namespace.name), &deployment)
    }

    /// Takes away every reason to keep garbage, and leaves the garbage.
    pub fn heal(&mut self) {
        until("a lane to be healed", || self.try_heal().is_some());
    }

    fn try_heal(&self) -> Option<()> {
        for kind in ["Deployment", "ReplicaSet", "Pod"] {
            let kept = self.list(kind)?.into_iter().filter(|it| it.label(KEEP_LABEL).is_some());
            kept.map(|it| self.label(&it, KEEP_LABEL, None)).collect::<Option<()>>()?;
        }
        let Some(deployment) = self.list("Deployment")?.pop() else { return self.create().and(None) };
        let mended = if deployment.image().ends_with(BROKEN_IMAGE) { running("web:mended") } else { json!({}) };
        let spec = merged(mended, json!({"paused": false, "replicas": HEALED_REPLICAS}));
        self.patch(Some(&deployment).filter(|it| !it.is_terminating())?, &json!({"spec": spec}))
    }

    /// What keeps a healed lane from being complete.
    pub fn shortfall(&self) -> Option<String> {
        let deployment = self.namespace.find("Deployment", "web").expect("a healed lane has its Deployment");
        let counts = ["replicas", "updatedReplicas", "availableReplicas"].map(|field| deployment.count(field));
        (!deployment.is_observed() || counts != [HEALED_REPLICAS; 3])
            .then(|| format!("{}: the Deployment is not complete: {}", self.namespace.name, deployment["status"]))
    }

    fn list(&self, kind: &str) -> Option<Vec<Object>> {
        let response = self.namespace.api().get(&collection(kind, &self.namespace.name));
        response.is_success().then(|| Object::items(&response.json(), kind))
    }

    fn label(&self, object: &Object, key: &str, value: Option<&str>) -> Option<()> {
        self.patch(object, &json!({"metadata": {"labels": {key: value}}}))
    }

    fn patch(&self, object: &Object, patch: &Value) -> Option<()> {
        self.send(Method::PATCH, &object.path(), patch)
    }

    fn send(&self, method: Method, path: &str, body: &Value) -> Option<()> {
        self.namespace.api().call(method, path, Some(body)).is_success().then_some(())
    }
}

/// The part of a Deployment's spec that sets its image.
fn running(image: &str) -> Value {
    json!({"template": {"spec": {"containers": [{"name": "app", "image": image}]}}})
}
