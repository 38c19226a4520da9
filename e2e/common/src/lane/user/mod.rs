//! A lane's user, who turns each operation into requests.

mod config;
mod pods;
mod workload;

use std::collections::BTreeSet;

use http::Method;
use serde_json::{Value, json};

use super::{
    Act, Budget, Lane,
    Operation::{self, *},
    STALL_LABEL, Workload,
};
use crate::{
    api::{Api, JSON, MERGE_PATCH},
    kubelet::{BAD_CONFIG, BROKEN_IMAGE},
    object::{Object, collection},
    oracle::{KEEP_LABEL, Kind, RESTART_LABEL},
    report::Tally,
};

/// More pods than any workload has.
const ALL_PODS: usize = 100;

pub struct User {
    pub lane: Lane,
    /// The writes that the API server has taken.
    pub operations: Tally,
    pub(super) notes: Notes,
}

#[derive(Default)]
pub(super) struct Notes {
    /// Each workload as it was at some earlier time.
    exports: Vec<Value>,
    /// The config's data as it was at some earlier time.
    backup: Value,
    /// The UIDs of the pods that the user has made unready.
    pub failing: BTreeSet<String>,
    /// The workloads whose budgets allow nothing.
    pub tightened: BTreeSet<usize>,
    /// Counts a Deployment's selectors.
    line: usize,
}

/// One operation under way. Each step gives `None` if there was nothing to do it to, or the request was refused.
struct Doing<'a> {
    api: &'a dyn Api,
    lane: &'a Lane,
    notes: &'a mut Notes,
    workload: &'a Workload,
    act: Act,
}

impl User {
    /// Creates the lane's objects.
    pub fn new(lane: Lane, api: &dyn Api) -> Self {
        let exports = lane.workloads.iter().map(|workload| lane.manifest(workload, 0)).collect();
        let mut user = Self { lane, operations: Tally::default(), notes: Notes { exports, ..Notes::default() } };
        let act = |workload| Act { operation: CreateConfig, workload, dice: 0 };
        user.doing(api, act(0)).create_config("first").expect("a ConfigMap or Secret");
        for workload in 0..user.lane.workloads.len() {
            let doing = user.doing(api, act(workload));
            doing.create_budget();
            doing.create_workload().expect("a workload");
        }
        user
    }

    /// Returns whether the API server took it.
    pub fn perform(&mut self, api: &dyn Api, act: Act) -> bool {
        let done = self.doing(api, act).perform();
        done.filter(|operation| operation.is_write()).map(|operation| self.operations.add(operation)).is_some()
    }

    /// Does an operation to the pod of this name and UID.
    pub(super) fn perform_on(&mut self, api: &dyn Api, operation: Operation, name: &str, uid: &str) {
        let doing = self.doing(api, Act { operation, workload: 0, dice: 0 });
        let done = match operation {
            UnstallPod => doing.label(&doing.path(Kind::Pod, name), STALL_LABEL, None),
            _ => doing.delete_pod(name, uid),
        };
        done.inspect(|()| self.operations.add(operation));
    }

    fn doing<'a>(&'a mut self, api: &'a dyn Api, act: Act) -> Doing<'a> {
        Doing { api, lane: &self.lane, notes: &mut self.notes, workload: &self.lane.workloads[act.workload], act }
    }
}

impl Doing<'_> {
    /// Returns the operation that was done, which is another if the workload has been deleted.
    fn perform(&mut self) -> Option<Operation> {
        let Act { operation, dice, .. } = self.act;
        let value = &dice.to_string();
        let done = match operation {
            PatchConfig | CorrectConfig => self.patch_config(value),
            BreakConfig => self.patch_config(&format!("{BAD_CONFIG}-{value}")),
            PutConfig => self.put_config(value),
            ApplyClientSide => self.apply_config_client_side(value),
            ApplyData => self.apply_data(value),
            ApplyStringData => self.apply_string_data(value),
            AddKey => self.add_key(value),
            RemoveKey => self.remove_key(),
            BackUpConfig => self.read_data().map(|data| self.notes.backup = data),
            RevertConfig | RestoreConfig if self.notes.backup.is_null() => None,
            RevertConfig => self.patch_data(&self.notes.backup),
            RestoreConfig => self.restore_config(),
            DeleteConfig => self.delete(&self.config_path(), &json!({})),
            CreateConfig => self.create_config(value),
            ChangeSpareKey => self.change_spare_key(value),
            LabelConfig => self.mark_config("labels", "kubectl-label", value),
            // This manager may own the data too, whose time then moves although it has not changed.
            AnnotateConfig => self.mark_config("annotations", "kubectl-client-side-apply", value),
            TightenBudget | RelaxBudget => self.set_budget(operation == TightenBudget),
            Keep => self.set_keep_label(),
            Release => self.lift_keep_label(),
            DeleteOrphan => self.delete_orphan(),
            DeletePod | DeleteOldestPod | KillPod | FailProbe | PassProbe => self.upset_pod(),
            DetachPod | ReattachPod | StallPod | UnstallPod => self.relabel_pod(),
            _ => match self.api.get(&self.workload_path()) {
                Some(workload) => self.change_workload(Object(workload), value),
                None => return self.make_again(),
            },
        };
        done.map(|()| operation)
    }

    fn change_workload(&mut self, workload: Object, value: &str) -> Option<()> {
        let Act { operation, dice, .. } = self.act;
        let (kind, name) = (self.workload.kind, &self.workload.name);
        let scale = |replicas: usize| self.patch_spec_unless(kind == Kind::DaemonSet, json!({"replicas": replicas}));
        let of_deployment = |spec| self.patch_spec_unless(kind != Kind::Deployment, spec);
        let cascade = |policy| self.delete(&self.workload_path(), &json!({"propagationPolicy": policy}));
        match operation {
            LabelWorkload => self.label(&self.workload_path(), "e2e/mark", Some(value)),
            StripLabels => self.replace_workload(workload, &self.manifest(), value),
            ApplyExport => self.replace_workload(workload, &self.notes.exports[self.act.workload], value),
            TakeExport => {
                self.notes.exports[self.act.workload] = workload.0;
                Some(())
            }
            Restart => {
                let cutoff = self.api.now().as_second() + [1, 1, 0, 3][dice % 4];
                self.label(&self.workload_path(), RESTART_LABEL, Some(&cutoff.to_string()))
            }
            RollOut => self.set_image(&workload, &format!("{name}:{value}")),
            BreakImage => self.set_image(&workload, &format!("{name}-{value}{BROKEN_IMAGE}")),
            RollBack => self.set_image(&workload, &format!("{name}:1")),
            Undo => self.undo(&workload),
            UndoStamp => self.undo_stamp(),
            Partition => self.set_partition(1 + dice % self.workload.replicas),
            LiftPartition => self.set_partition(0),
            Scale => scale([0, 1, 2, 2, 3, 3, 4][dice % 7]),
            ScaleToZero => scale(0),
            ScaleBack => scale(self.workload.replicas),
            ScaleUp => scale(dice),
            Pause => of_deployment(json!({"paused": true})),
            Resume if workload["spec"]["paused"] == true => of_deployment(json!({"paused": false})),
            LimitHistory => of_deployment(json!({"revisionHistoryLimit": dice % 3})),
            OrphanAll => cascade("Orphan"),
            DeleteAll => cascade(["Background", "Foreground"][dice % 2]),
            _ => None,
        }
    }

    fn make_again(&mut self) -> Option<Operation> {
        let adopts = match self.act.operation {
            Adopt => true,
            Succeed => false,
            _ => self.act.dice.is_multiple_of(2),
        };
        self.notes.line += usize::from(!adopts);
        self.create_workload().map(|()| if adopts { Adopt } else { Succeed })
    }

    fn set_budget(&mut self, is_tight: bool) -> Option<()> {
        let usual = self.workload.budget?;
        let budget = if is_tight { Budget::MinAvailable(ALL_PODS) } else { usual };
        let path = format!("{}/{}", collection("PodDisruptionBudget", &self.lane.namespace), self.workload.name);
        self.patch(&path, &json!({"spec": budget.spec()}))?;
        self.notes.tightened.remove(&self.act.workload);
        self.notes.tightened.extend(is_tight.then_some(self.act.workload));
        Some(())
    }

    fn set_keep_label(&self) -> Option<()> {
        let kind = [self.workload.kind, Kind::ReplicaSet, Kind::Pod][self.act.dice / 7 % 3];
        self.label(&self.pick(kind, |_| true)?.path(), KEEP_LABEL, Some("true"))
    }

    fn lift_keep_label(&self) -> Option<()> {
        let mut kinds = [self.workload.kind, Kind::ReplicaSet, Kind::Pod].into_iter();
        let kept = kinds.find_map(|kind| self.pick(kind, |it| it.label(KEEP_LABEL).is_some()))?;
        self.label(&kept.path(), KEEP_LABEL, None)
    }

    /// The workload's objects of one kind that are not on their way out, in an order that does not depend on chance
    /// wherever they differ.
    fn list(&self, kind: Kind) -> Vec<Object> {
        let list = self.api.get(&collection(&kind.name(), &self.lane.namespace)).unwrap_or_default();
        let mut objects = Object::items(&list, &kind.name());
        objects.retain(|it| !it.is_terminating() && self.lane.workload_of(it.name()) == self.act.workload);
        objects.sort_by(|a, b| (a.image(), a.is_serving()).cmp(&(b.image(), b.is_serving())));
        objects
    }

    fn pick(&self, kind: Kind, is_wanted: impl Fn(&Object) -> bool) -> Option<Object> {
        let mut objects = self.list(kind);
        objects.retain(is_wanted);
        Some(objects.swap_remove(self.act.dice.checked_rem(objects.len())?))
    }

    fn path(&self, kind: Kind, name: &str) -> String {
        format!("{}/{name}", collection(&kind.name(), &self.lane.namespace))
    }

    fn create(&self, object: &Value) -> Option<()> {
        let kind = object["kind"].as_str().expect("a kind");
        let path = format!("{}?fieldManager=kubectl-create", collection(kind, &self.lane.namespace));
        self.api.send(Method::POST, &path, JSON, object).map(drop)
    }

    /// As `kubectl replace` does.
    fn replace(&self, path: &str, object: &Value) -> Option<()> {
        self.api.send(Method::PUT, &format!("{path}?fieldManager=kubectl-replace"), JSON, object).map(drop)
    }

    fn patch(&self, path: &str, patch: &Value) -> Option<()> {
        self.patch_as("kubectl-patch", path, patch)
    }

    fn patch_as(&self, manager: &str, path: &str, patch: &Value) -> Option<()> {
        self.api.send(Method::PATCH, &format!("{path}?fieldManager={manager}"), MERGE_PATCH, patch).map(drop)
    }

    fn label(&self, path: &str, key: &str, value: Option<&str>) -> Option<()> {
        self.patch_as("kubectl-label", path, &json!({"metadata": {"labels": {key: value}}}))
    }

    fn delete(&self, path: &str, options: &Value) -> Option<()> {
        self.api.send(Method::DELETE, path, JSON, options).map(drop)
    }
}
