//! What was read and not judged, so that "no finding" does not pass for "all is well".

use revkeeper_policy::{
    family::{Family, Standing},
    model::Role,
    protocol::{Plan, Snapshot, Target},
    settings::Settings,
    text::{count, list},
};
use serde::Serialize;

use crate::Index;

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Unjudged {
    #[serde(skip)]
    passed_over: Vec<String>,
    #[serde(skip)]
    other_pods: usize,
    /// Workloads of which only the pods were read.
    pub unread: Vec<Target>,
}

impl Unjudged {
    /// `other_files` is how many files of a directory were no dumps.
    pub fn of(index: &Index, settings: &Settings, other_files: usize) -> Self {
        let mut passed_over = Vec::new();
        let excluded = || index.namespaces().filter(|(name, objects)| *objects > 0 && settings.excludes(name));
        if excluded().next().is_some() {
            let (objects, names) =
                (excluded().map(|(_, objects)| objects).sum(), list(excluded().map(|(name, _)| &**name)));
            passed_over
                .push(format!("{} in {names}, which are only diagnosed (excludeNamespaces)", count(objects, "object")));
        }
        if other_files > 0 {
            passed_over.push(format!("{} with no Kubernetes objects", count(other_files, "file")));
        }
        Self { passed_over, other_pods: index.passed_over(), unread: Vec::new() }
    }

    pub fn add(&mut self, snapshot: &Snapshot, plan: &Plan) {
        if snapshot.workload.is_some() {
            return;
        }
        if plan.directives.is_empty() {
            self.other_pods += Family::of(snapshot).with(Standing::Foreign).map(|set| set.pods.len()).sum::<usize>();
        }
        let owner = snapshot.pods.first().and_then(|pod| pod.meta.controller());
        if let Some((owner, kind)) =
            owner.and_then(|it| Some((it, it.known_kind().filter(|kind| kind.role() == Role::Workload)?)))
        {
            let (namespace, name, uid) = (snapshot.namespace.clone(), owner.name.clone(), owner.uid.clone());
            self.unread.push(Target { kind, namespace, name, uid });
        }
    }

    pub fn lacks_no_workload(&self) -> bool {
        self.unread.is_empty()
    }

    pub fn passed_over(&self) -> Option<String> {
        let pods =
            (self.other_pods > 0).then(|| format!("{} of other controllers or none", count(self.other_pods, "pod")));
        let all: Vec<String> = self.passed_over.iter().cloned().chain(pods).collect();
        (!all.is_empty()).then(|| format!("Passed over: {}.", all.join("; ")))
    }

    /// `kubectl cluster-info dump`, for one, has a StatefulSet's pods and leaves out the StatefulSet.
    pub fn not_judged(&self) -> Option<String> {
        let names = Vec::from_iter(self.unread.iter().map(|it| format!("{it} in {}", it.namespace)));
        let names = list(names.iter().map(String::as_str));
        (!names.is_empty())
            .then(|| format!("Not judged: {names}. Only the pods were found, and not the workload itself."))
    }
}
