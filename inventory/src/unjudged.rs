//! What was read and not judged, so that "no finding" does not pass for "all is well".

use revkeeper_policy::{
    family::{Family, Standing},
    model::Role,
    protocol::{Plan, Snapshot},
    settings::Settings,
    text::{count, list},
};

use crate::Index;

#[derive(Default)]
pub struct Unjudged {
    passed_over: Vec<String>,
    other_pods: usize,
    /// Workloads of which only the pods were read.
    unread: Vec<String>,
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
            self.unread.push(format!("{}/{} in {}", kind.singular(), owner.name, snapshot.namespace));
        }
    }

    pub fn passed_over(&self) -> Option<String> {
        let pods =
            (self.other_pods > 0).then(|| format!("{} of other controllers or none", count(self.other_pods, "pod")));
        let all: Vec<String> = self.passed_over.iter().cloned().chain(pods).collect();
        (!all.is_empty()).then(|| format!("Passed over: {}.", all.join("; ")))
    }

    /// `kubectl cluster-info dump`, for one, has a StatefulSet's pods and leaves out the StatefulSet.
    pub fn not_judged(&self) -> Option<String> {
        let names = list(self.unread.iter().map(String::as_str));
        (!names.is_empty())
            .then(|| format!("Not judged: {names}. Only the pods were found, and not the workload itself."))
    }
}
