//! A workload's revisions: its ReplicaSets, or the ControllerRevisions that its pods are labelled with.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    family::{
        Family, Member, Set, Standing,
        kinds::{self, Wanted, WorkloadKind},
    },
    model::{ControllerRevision, HASH_LABEL, Pod, ReplicaSet, Template, Use, Workload},
    time::Time,
};

/// One template that a workload has or had, and the pods that were made from it.
pub struct Revision<'a> {
    /// That of its ReplicaSet or ControllerRevision. It is empty for the pods that name no revision.
    pub name: String,
    /// As `kubectl rollout history` shows it.
    pub number: Option<u64>,
    /// When its template was first rolled out.
    pub created: Option<Time>,
    /// `Unknown` if it may or may not be the one that the workload wants.
    pub standing: Standing,
    /// Dead and terminating pods too, and those that a surge has moved.
    pub pods: Vec<(&'a Pod, Member<'a>)>,
    pub template: Option<&'a Template>,
    /// The config that its pods cannot start without. It is empty if its template is not known.
    pub uses: &'a [Use],
    /// Only a Deployment's revision has one, and it can be gone while a moved pod stays.
    pub replica_set: Option<&'a ReplicaSet>,
}

impl<'a> Revision<'a> {
    fn named(name: String, standing: Standing) -> Self {
        Self {
            name,
            number: None,
            created: None,
            standing,
            pods: Vec::new(),
            template: None,
            uses: &[],
            replica_set: None,
        }
    }

    fn of_set(set: &Set<'a>) -> Self {
        let replica_set = set.set;
        Self {
            name: replica_set.meta.name.to_string(),
            number: replica_set.revision,
            created: replica_set.meta.created,
            standing: set.standing(),
            pods: set.pods.iter().map(|pod| (*pod, set.pod(pod))).collect(),
            template: replica_set.template.as_ref(),
            uses: &replica_set.uses,
            replica_set: Some(replica_set),
        }
    }

    /// Its pods that are neither dead nor terminating.
    pub fn live(&self) -> impl Iterator<Item = (&'a Pod, Member<'a>)> {
        self.pods.iter().copied().filter(|(pod, _)| pod.is_live())
    }

    /// How many live pods it has. A ReplicaSet's status can know of more than the snapshot has.
    pub fn total(&self) -> usize {
        self.live().count().max(self.replica_set.map_or(0, |set| set.total as usize))
    }

    pub fn available(&self) -> usize {
        let ready = self.live().map(|(pod, _)| pod).filter(|pod| pod.ready);
        match self.replica_set {
            // Its status leaves out a pod that a surge has moved.
            Some(set) => (set.available as usize).saturating_add(ready.filter(|pod| pod.is_moved()).count()),
            None => ready.count(),
        }
    }

    /// `revision 3 (web-7cc558855f)`.
    pub fn title(&self) -> String {
        match (self.replica_set, self.number) {
            (Some(set), _) => set.title(),
            (None, Some(number)) => format!("revision {number} ({})", self.name),
            (None, None) => format!("revision {}", self.name),
        }
    }

    /// `revision 3`.
    pub fn short_title(&self) -> String {
        self.number.map_or_else(|| self.title(), |number| format!("revision {number}"))
    }

    /// Whether `kubectl rollout undo` could go back to it.
    pub fn can_be_restored(&self, workload: &Workload) -> bool {
        let is_stored = match self.replica_set {
            Some(set) => !set.meta.is_terminating(),
            None => !workload.kind.uses_replica_sets(),
        };
        is_stored && self.standing.is_superseded()
    }
}

/// The command that makes a revision the current one again. Without a number, that is the one before.
pub fn undo_command(workload: &Workload, namespace: &str, number: Option<u64>) -> Vec<String> {
    let name = format!("{}/{}", workload.kind.singular(), workload.meta.name);
    let words = ["kubectl", "rollout", "undo", &name, "-n", namespace].map(String::from);
    words.into_iter().chain(number.map(|number| format!("--to-revision={number}"))).collect()
}

/// The latest first, as far as their numbers are known.
pub(crate) fn all_of<'a>(family: &Family<'a>) -> Vec<Revision<'a>> {
    let Some(workload) = &family.snapshot.workload else { return Vec::new() };
    let Some(kind) = kinds::of(workload.kind) else { return Vec::new() };
    let mut revisions = if workload.kind.uses_replica_sets() {
        of_replica_sets(workload, family)
    } else {
        of_controller_revisions(workload, kind, family)
    };
    revisions.sort_by(|a, b| (Reverse(a.number), &a.name).cmp(&(Reverse(b.number), &b.name)));
    revisions
}

fn of_replica_sets<'a>(workload: &Workload, family: &Family<'a>) -> Vec<Revision<'a>> {
    let sets = family.sets.iter().filter(|set| set.standing().is_revision());
    let mut revisions: Vec<Revision<'a>> = sets.map(Revision::of_set).collect();
    for (pod, judgement) in family.other_pods.iter().filter(|(pod, _)| family.is_moved_here(pod)) {
        let name = match family.origin_of(pod) {
            Some(set) => set.meta.name.to_string(),
            None => format!("{}-{}", workload.meta.name, pod.meta.labels.get(HASH_LABEL).unwrap_or_default()),
        };
        let at = revisions.iter().position(|revision| revision.name == name).unwrap_or_else(|| {
            revisions.push(Revision::named(name, judgement.standing));
            revisions.len() - 1
        });
        revisions[at].pods.push((pod, family.member_of(pod)));
        // The Deployment's status leaves the pod out, and it may be all that serves.
        if revisions[at].standing == Standing::Retired && pod.is_live() {
            revisions[at].standing = Standing::Outgoing;
        }
    }
    revisions
}

/// A revision with pods stands as they do, so that no standing changes once the ControllerRevisions have been read.
fn of_controller_revisions<'a>(
    workload: &'a Workload,
    kind: &dyn WorkloadKind,
    family: &Family<'a>,
) -> Vec<Revision<'a>> {
    let mut by_name = BTreeMap::<String, Revision<'a>>::new();
    let own_pods = family.other_pods.iter().filter(|(pod, _)| pod.meta.is_controlled_by(workload.kind, &workload.meta));
    for (pod, judgement) in own_pods {
        let name = kind.revision_of(pod).map(|label| kind.revision_name(label, workload)).unwrap_or_default();
        let revision = by_name.entry(name).or_insert_with_key(|name| Revision::named(name.clone(), judgement.standing));
        revision.pods.push((pod, family.member_of(pod)));
    }

    let stored: &[ControllerRevision] =
        family.snapshot.facts.found.revisions.get(&workload.meta.uid).map_or(&[], Vec::as_slice);
    let wanted = match family.wanted_revision() {
        Wanted::Named(label) => Some(kind.revision_name(label, workload)),
        // The controller gives the highest number to the revision that it wants, after a rollback too.
        _ if workload.observed => stored.first().map(|latest| latest.name.to_string()),
        _ => None,
    };
    let standing = |name: &str| match &wanted {
        None => Standing::Unknown,
        Some(wanted) if wanted == name => Standing::Current,
        Some(_) if workload.unsettled().is_some() => Standing::Outgoing,
        Some(_) => Standing::Retired,
    };
    let in_status = workload.revisions.iter().flat_map(|revisions| [&revisions.current, &revisions.update]);
    for name in in_status.chain(stored.iter().map(|it| &it.name)).filter(|name| !name.is_empty()) {
        by_name.entry(name.to_string()).or_insert_with_key(|name| Revision::named(name.clone(), standing(name)));
    }
    for record in stored {
        let Some(revision) = by_name.get_mut(&*record.name) else { continue };
        revision.number = Some(record.number);
        revision.created = record.created;
        revision.template = record.template.as_ref();
        revision.uses = &record.uses;
    }
    by_name.into_values().collect()
}
