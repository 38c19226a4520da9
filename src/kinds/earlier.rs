//! The revisions that a workload could go back to.

use std::collections::BTreeMap;

use crate::{
    config::Use,
    family::Family,
    model::{Pod, Workload, is_object_name},
    standing::Standing,
};

/// A revision that a workload had before.
pub(crate) struct Earlier<'a> {
    /// Such as `revision 3 (web-7cc558855f)`.
    pub title: String,
    pub undo_command: String,
    /// Its live pods.
    pub pods: Vec<&'a Pod>,
    /// How many pods it has, and how many are available. A status can know of more than the snapshot has.
    pub total: usize,
    pub available: usize,
    /// The config that it requires, if its template is known.
    pub uses: &'a [Use],
}

impl<'a> Earlier<'a> {
    /// One for each revision that a workload's outgoing pods are on. `name_of` gives its ControllerRevision's name.
    pub(super) fn of_direct_pods(
        workload: &Workload,
        family: &'a Family<'a>,
        name_of: impl Fn(&str) -> String,
    ) -> Vec<Self> {
        let mut by_revision = BTreeMap::<&str, Vec<&Pod>>::new();
        for (pod, _) in family.loose_with(Standing::Outgoing).filter(|(pod, _)| pod.is_live()) {
            by_revision.entry(family.revision_of(pod).unwrap_or_default()).or_default().push(pod);
        }
        by_revision
            .into_iter()
            .map(|(revision, pods)| Self::stored_as(&name_of(revision), workload, family, pods))
            .collect()
    }

    /// A revision's number is only in its ControllerRevision, which revkeeper does not read, so the command does.
    pub(super) fn stored_as(name: &str, workload: &Workload, family: &Family<'_>, pods: Vec<&'a Pod>) -> Self {
        let (kind, namespace) = (workload.kind.singular(), &family.snapshot.namespace);
        // The name comes from a label, which must not be able to add to a command that someone will paste.
        let name = if is_object_name(name) { name } else { "NAME" };
        let number = format!("$(kubectl get controllerrevision/{name} -n {namespace} -o jsonpath={{.revision}})");
        Self {
            title: format!("revision {name}"),
            undo_command: format!(
                "kubectl rollout undo {kind}/{} -n {namespace} --to-revision={number}",
                workload.meta.name
            ),
            total: pods.len(),
            available: pods.iter().filter(|pod| pod.ready).count(),
            pods,
            uses: &[],
        }
    }
}
