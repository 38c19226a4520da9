//! The Deployment controller: its ReplicaSets, their revisions, and its status. `rollout.rs` has how many pods each gets.

use std::sync::Arc;

use jiff::SignedDuration;
use revkeeper_e2e_common::object::{stamp, time};
use serde_json::{Value, json};

use super::{number, reference_to, replicas};
use crate::{Resource, Stored, World, hash};

const HASH: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
const COMPLETE: &str = "NewReplicaSetAvailable";
const STALLED: &str = "ProgressDeadlineExceeded";

/// A Deployment with its ReplicaSets, the oldest first.
pub struct Family {
    pub deployment: Arc<Stored>,
    pub sets: Vec<Arc<Stored>>,
    /// Which of them has the Deployment's template.
    pub current: Option<usize>,
}

impl Family {
    pub fn old(&self) -> impl Iterator<Item = usize> + use<> {
        let current = self.current;
        (0..self.sets.len()).filter(move |at| Some(*at) != current)
    }

    /// The sum of a number in the status of all ReplicaSets.
    pub fn total(&self, field: &str) -> u64 {
        self.sets.iter().map(|set| set.count(field)).sum()
    }

    fn next_revision(&self) -> u64 {
        self.old().map(|at| revision(&self.sets[at])).max().unwrap_or_default() + 1
    }

    fn is_complete(&self) -> bool {
        let updated = self.current.map_or(0, |at| self.sets[at].count("replicas"));
        [updated, self.total("replicas"), self.total("availableReplicas")] == [replicas(&self.deployment); 3]
    }
}

fn revision(object: &Stored) -> u64 {
    object["metadata"]["annotations"][REVISION].as_str().and_then(|it| it.parse().ok()).unwrap_or_default()
}

fn has_template(set: &Stored, deployment: &Stored) -> bool {
    let (own, wanted) = (&set["spec"]["template"], &deployment["spec"]["template"]);
    // The labels of a lane's template never change.
    own["spec"] == wanted["spec"] && own["metadata"]["annotations"] == wanted["metadata"]["annotations"]
}

impl World {
    pub(crate) fn sync_deployment(&mut self, deployment: Arc<Stored>) {
        let mut sets = self.claim(&deployment, self.list(Resource::ReplicaSet, deployment.namespace()));
        sets.sort_by_key(|set| set.born);
        let current = sets.iter().position(|set| has_template(set, &deployment));
        let mut family = Family { deployment, sets, current };
        let is_paused = family.deployment["spec"]["paused"] == true;
        if !family.deployment.is_terminating() {
            self.annotate_current(&mut family);
            if is_paused || family.is_scaling() {
                self.scale(&mut family);
            } else if family.deployment["spec"]["strategy"]["type"] == "Recreate" {
                self.recreate(&mut family);
            } else {
                self.roll(&mut family);
            }
            if is_paused || family.is_complete() {
                self.trim_history(&family);
            }
        }
        self.report(&family, is_paused);
    }

    /// The current ReplicaSet gets the highest revision, and the Deployment's annotations.
    fn annotate_current(&mut self, family: &mut Family) {
        let Some(at) = family.current else { return };
        let (set, deployment) = (&family.sets[at], &family.deployment);
        let number = revision(set).max(family.next_revision());
        let mut annotations = deployment["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.insert(REVISION.into(), number.to_string().into());
        if annotations.iter().any(|(key, value)| set["metadata"]["annotations"][key] != *value) {
            let copy = |set: &mut Value| {
                annotations.into_iter().for_each(|(key, it)| set["metadata"]["annotations"][key] = it)
            };
            family.sets[at] = self.update(set, copy);
        }
        if revision(deployment) != number {
            let renumber = |it: &mut Value| it["metadata"]["annotations"][REVISION] = number.to_string().into();
            family.deployment = self.update(deployment, renumber);
        }
    }

    /// Returns its place in the family.
    pub(super) fn create_current(&mut self, family: &mut Family, pods: u64) -> usize {
        let deployment = &family.deployment;
        let mut template = deployment["spec"]["template"].clone();
        let hashes = (0..).map(|collisions| format!("{:08x}", hash(&format!("{template}{collisions}")) as u32));
        let mut names = hashes.map(|hash| (format!("{}-{hash}", deployment.name()), hash));
        let is_free =
            |(name, _): &(String, String)| self.get(Resource::ReplicaSet, deployment.namespace(), name).is_none();
        let (name, hash) = names.find(is_free).expect("a name");
        let mut selector = deployment["spec"]["selector"].clone();
        (selector["matchLabels"][HASH], template["metadata"]["labels"][HASH]) = (json!(hash), json!(hash));
        let mut set = json!({
            "apiVersion": "apps/v1",
            "metadata": {
                "name": name,
                "labels": template["metadata"]["labels"],
                "annotations": deployment["metadata"]["annotations"],
                "ownerReferences": [reference_to(deployment)],
            },
            "spec": {"minReadySeconds": deployment["spec"]["minReadySeconds"], "selector": selector, "template": template},
        });
        set["metadata"]["annotations"][REVISION] = family.next_revision().to_string().into();
        family.give(&mut set, pods);
        let set = self.create(Resource::ReplicaSet, deployment.namespace(), set);
        family.current = Some(family.sets.len());
        family.sets.push(set);
        self.annotate_current(family);
        family.sets.len() - 1
    }

    fn trim_history(&mut self, family: &Family) {
        let mut old = Vec::from_iter(family.old().map(|at| &family.sets[at]).filter(|set| !set.is_terminating()));
        old.sort_by_key(|set| revision(set));
        let limit = family.deployment["spec"]["revisionHistoryLimit"].as_u64().unwrap_or(10);
        old.truncate(old.len().saturating_sub(limit as usize));
        for set in old.into_iter().filter(|set| replicas(set) == 0 && set.count("replicas") == 0 && set.is_observed()) {
            self.delete(set, None, false);
        }
    }

    fn report(&mut self, family: &Family, is_paused: bool) {
        let deployment = &family.deployment;
        let mut status = json!({
            "replicas": family.total("replicas"),
            "updatedReplicas": family.current.map_or(0, |at| family.sets[at].count("replicas")),
            "readyReplicas": family.total("readyReplicas"),
            "availableReplicas": family.total("availableReplicas"),
        });
        let condition = deployment.condition("Progressing");
        let (last, updated) = (condition["reason"].as_str(), time(&condition["lastUpdateTime"]).unwrap_or(self.now));
        let old_pods = |status: &Value| number(&status["replicas"]).saturating_sub(number(&status["updatedReplicas"]));
        let has_grown = |field| number(&status[field]) > deployment.count(field);
        let has_advanced = ["updatedReplicas", "readyReplicas", "availableReplicas"].into_iter().any(has_grown)
            || old_pods(&status) < old_pods(&deployment["status"]);
        let allowed = SignedDuration::from_secs(number(&deployment["spec"]["progressDeadlineSeconds"]) as i64);
        let (reason, updated) = match last {
            _ if is_paused && last != Some(STALLED) => ("DeploymentPaused", updated),
            Some(COMPLETE) if old_pods(&status) == 0 => (COMPLETE, updated),
            _ if family.is_complete() => (COMPLETE, self.now),
            None | Some(COMPLETE | "DeploymentPaused") => ("ReplicaSetUpdated", self.now),
            Some(_) if has_advanced => ("ReplicaSetUpdated", self.now),
            Some(_) if self.now >= updated + allowed => (STALLED, updated),
            Some(last) => (last, updated),
        };
        if reason == "ReplicaSetUpdated" {
            self.agenda.by(updated + allowed, deployment.task());
        }
        let holds = match reason {
            STALLED => "False",
            "DeploymentPaused" => "Unknown",
            _ => "True",
        };
        status["conditions"] =
            json!([{"type": "Progressing", "status": holds, "reason": reason, "lastUpdateTime": stamp(updated)}]);
        self.set_status(deployment, status);
    }
}
