//! What a user does to a workload and its ReplicaSets.

use serde_json::{Value, json};

use super::Doing;
use crate::{
    manifest::{self, merged},
    object::Object,
    oracle::{Kind, REPLACED_LABEL, Strategy},
};

const STAMPS: [&str; 2] = ["revkeeper/config-changed-at", "revkeeper/restarted-at"];

impl Doing<'_> {
    pub(super) fn manifest(&self) -> Value {
        self.lane.manifest(self.workload, self.notes.line)
    }

    pub(super) fn create_workload(&self) -> Option<()> {
        self.create(&self.manifest())
    }

    pub(super) fn create_budget(&self) {
        if let Some(budget) = self.workload.budget {
            let budget = merged(manifest::budget(&self.workload.name), json!({"spec": budget.spec()}));
            self.create(&budget).expect("a disruption budget");
        }
    }

    pub(super) fn workload_path(&self) -> String {
        self.path(self.workload.kind, &self.workload.name)
    }

    pub(super) fn patch_spec_unless(&self, lacks_the_field: bool, spec: Value) -> Option<()> {
        if lacks_the_field { None } else { self.patch_spec(spec) }
    }

    pub(super) fn set_image(&self, workload: &Object, image: &str) -> Option<()> {
        let mut containers = workload["spec"]["template"]["spec"]["containers"].clone();
        containers[0]["image"] = image.into();
        self.patch_spec(json!({"template": {"spec": {"containers": containers}}}))
    }

    pub(super) fn set_partition(&self, partition: usize) -> Option<()> {
        let has_one = (self.workload.kind, self.workload.strategy) == (Kind::StatefulSet, Strategy::RollingUpdate);
        self.patch_spec_unless(!has_one, json!({"updateStrategy": {"rollingUpdate": {"partition": partition}}}))
    }

    pub(super) fn undo(&self, deployment: &Object) -> Option<()> {
        let old = self.pick(Kind::ReplicaSet, |set| set.controller()["uid"] == deployment.uid())?;
        self.patch_spec(json!({"template": merged(stamps_of(&old), json!({"spec": old["spec"]["template"]["spec"]}))}))
    }

    pub(super) fn undo_stamp(&self) -> Option<()> {
        self.patch_spec(json!({"template": stamps_of(&self.notes.exports[self.act.workload])}))
    }

    /// Replaces the workload with one that has the labels and template stamps of `source`, and no others.
    pub(super) fn replace_workload(&self, Object(mut workload): Object, source: &Value, mark: &str) -> Option<()> {
        let annotations = workload["metadata"]["annotations"].take();
        workload["metadata"] =
            json!({"name": self.workload.name, "annotations": annotations, "labels": source["metadata"]["labels"]});
        workload["metadata"]["labels"][REPLACED_LABEL] = mark.into();
        let labels = workload["spec"]["template"]["metadata"]["labels"].take();
        workload["spec"]["template"]["metadata"] = source["spec"]["template"]["metadata"].clone();
        workload["spec"]["template"]["metadata"]["labels"] = labels;
        self.replace(&self.workload_path(), &workload)
    }

    pub(super) fn delete_orphan(&self) -> Option<()> {
        let sets = self.list(Kind::ReplicaSet);
        let second = sets.iter().filter(|set| !set.is_owned() && set["spec"]["replicas"] != 0).nth(1)?;
        self.delete(&second.path(), &json!({"propagationPolicy": "Background"}))
    }

    fn patch_spec(&self, spec: Value) -> Option<()> {
        self.patch(&self.workload_path(), &json!({"spec": spec}))
    }
}

/// The patch that gives a template the stamps of this workload or ReplicaSet.
fn stamps_of(source: &Value) -> Value {
    let annotations = &source["spec"]["template"]["metadata"]["annotations"];
    json!({"metadata": {"annotations": Value::from_iter(STAMPS.map(|stamp| (stamp, annotations[stamp].clone())))}})
}
