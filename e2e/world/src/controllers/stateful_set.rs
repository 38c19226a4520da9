//! The StatefulSet controller, with the policy `OrderedReady`.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;

use super::{controls, is_ready, new_pod, number, replicas, revisions::REVISION_LABEL};
use crate::{Resource, Stored, World};

/// By ordinal.
type Pods = BTreeMap<u64, Arc<Stored>>;

impl World {
    pub(crate) fn sync_stateful_set(&mut self, set: &Arc<Stored>) {
        let update = self.latest_revision(set);
        let named = set["status"]["currentRevision"].as_str().unwrap_or_default();
        let current = self.get(Resource::ControllerRevision, set.namespace(), named).unwrap_or_else(|| update.clone());
        self.take_one_step(set, &current, &update);

        let pods = self.pods_by_ordinal(set);
        let on = |revision: &Stored| {
            pods.values()
                .filter(|pod| !pod.is_terminating() && pod.label(REVISION_LABEL) == Some(revision.name()))
                .count()
        };
        let ready = pods.values().filter(|pod| is_ready(pod)).count();
        let is_complete = is_rolling(set) && on(&update).min(ready) as u64 >= replicas(set);
        let current = if is_complete { &update } else { &current };
        let status = json!({
            "replicas": pods.len(),
            "readyReplicas": ready,
            "availableReplicas": pods.values().filter(|pod| self.is_available(set, pod)).count(),
            "currentReplicas": on(current),
            "updatedReplicas": on(&update),
            "currentRevision": current.name(),
            "updateRevision": update.name(),
        });
        self.set_status(set, status);
    }

    fn pods_by_ordinal(&self, set: &Stored) -> Pods {
        let pods = self.list(Resource::Pod, set.namespace()).into_iter().filter(|pod| controls(set, pod));
        pods.map(|pod| (pod.name()[set.name().len() + 1..].parse().expect("an ordinal"), pod)).collect()
    }

    /// It stops at the first pod that is not as it should be.
    fn take_one_step(&mut self, set: &Stored, current: &Stored, update: &Stored) {
        let mut pods = self.pods_by_ordinal(set);
        let surplus = pods.split_off(&replicas(set));
        let partition = number(&set["spec"]["updateStrategy"]["rollingUpdate"]["partition"]);
        for ordinal in 0..replicas(set) {
            match pods.get(&ordinal) {
                None => return self.create_ordinal(set, ordinal, if ordinal < partition { current } else { update }),
                Some(pod) if pod.is_dead() && !pod.is_terminating() => return self.delete(pod, None, false),
                Some(pod) if !self.is_healthy(set, pod) => return,
                Some(_) => {}
            }
        }
        if let Some(highest) = surplus.values().next_back() {
            let first_unhealthy = surplus.values().find(|pod| !self.is_healthy(set, pod));
            let may_go = first_unhealthy.is_some_and(|pod| pod.born == highest.born) || self.is_healthy(set, highest);
            if may_go && !highest.is_terminating() {
                self.delete(highest, None, false);
            }
            return;
        }
        let mut updatable = pods.range(partition..).rev().map(|(_, pod)| pod).filter(|_| is_rolling(set));
        if let Some(old) = updatable.find(|pod| pod.label(REVISION_LABEL) != Some(update.name())) {
            self.delete(old, None, false);
        }
    }

    fn is_healthy(&mut self, set: &Stored, pod: &Stored) -> bool {
        !pod.is_terminating() && self.is_available(set, pod)
    }

    fn create_ordinal(&mut self, set: &Stored, ordinal: u64, revision: &Stored) {
        let mut pod = new_pod(set, &revision["data"]["spec"]["template"]);
        let metadata = &mut pod["metadata"];
        (metadata["name"], metadata["generateName"]) = (format!("{}-{ordinal}", set.name()).into(), json!(null));
        metadata["labels"][REVISION_LABEL] = revision.name().into();
        self.create(Resource::Pod, set.namespace(), pod);
    }
}

fn is_rolling(set: &Stored) -> bool {
    set["spec"]["updateStrategy"]["type"] != "OnDelete"
}
