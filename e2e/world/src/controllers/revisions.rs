//! The ControllerRevisions of StatefulSets and DaemonSets.

use std::sync::Arc;

use serde_json::json;

use super::{controls, number, reference_to};
use crate::{Resource, Stored, World, hash};

pub const REVISION_LABEL: &str = "controller-revision-hash";

impl World {
    /// The one that has the workload's template, which is made or renumbered to be the latest.
    pub(super) fn latest_revision(&mut self, workload: &Stored) -> Arc<Stored> {
        let (namespace, template) = (workload.namespace(), &workload["spec"]["template"]);
        let mut all = self.list(Resource::ControllerRevision, namespace);
        all.retain(|revision| controls(workload, revision));
        all.sort_by_key(|revision| number(&revision["revision"]));
        let next = all.last().map_or(1, |latest| number(&latest["revision"]) + 1);
        match all.iter().rposition(|revision| revision["data"]["spec"]["template"] == *template) {
            Some(at) if at + 1 == all.len() => return all.swap_remove(at),
            Some(at) => return self.update(&all[at], |revision| revision["revision"] = next.into()),
            None => self.trim_revisions(workload, &all),
        }
        let hash = format!("{:08x}", hash(&template.to_string()) as u32);
        let mut metadata =
            json!({"name": format!("{}-{hash}", workload.name()), "ownerReferences": [reference_to(workload)]});
        metadata["labels"] = template["metadata"]["labels"].clone();
        metadata["labels"][REVISION_LABEL] = hash.into();
        let revision = json!({"metadata": metadata, "revision": next, "data": {"spec": {"template": template}}});
        self.create(Resource::ControllerRevision, namespace, revision)
    }

    fn trim_revisions(&mut self, workload: &Stored, all: &[Arc<Stored>]) {
        let pods = self.list(Resource::Pod, workload.namespace());
        let is_in_use = |revision: &Stored| {
            let is_on_it =
                |pod: &Arc<Stored>| pod.label(REVISION_LABEL).is_some_and(|it| revision.name().ends_with(it));
            workload["status"]["currentRevision"] == revision.name() || pods.iter().any(is_on_it)
        };
        let unused = all.iter().rev().filter(|revision| !is_in_use(revision));
        for revision in unused.skip(number(&workload["spec"]["revisionHistoryLimit"]) as usize) {
            self.delete(revision, None, false);
        }
    }
}
