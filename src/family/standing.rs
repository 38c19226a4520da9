//! Where a ReplicaSet or a Pod stands in its workload's history. A Deployment's pod takes its ReplicaSet's standing.
//!
//! "Its revision number is lower, so remove it" causes outages: in a stalled rollout the old pods are the only ones
//! serving, and after a rollback the oldest ReplicaSet is the current one. So the test is Kubernetes' own, the
//! template, and a revision is only retired once its Deployment is complete without it.

use serde::{Deserialize, Serialize};

use crate::{
    family::{
        Family, Set,
        kinds::{self, Wanted},
    },
    model::{HASH_LABEL, Kind, Meta, OwnerRef, Pod, ReplicaSet, Workload},
    protocol::{Coverage, Snapshot},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Controlled by something that is not a workload of a known kind, or never made by one.
    Foreign,
    /// The evidence is missing or conflicts.
    Unknown,
    /// Every owner is gone.
    Dangling,
    /// Made by a Deployment, and now without a controller.
    Orphaned,
    /// It has the workload's template.
    Current,
    /// Replaced, and the Deployment is complete without it.
    Retired,
    /// Not current, but the workload may still need it.
    Outgoing,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Foreign => "foreign",
            Self::Unknown => "unknown",
            Self::Dangling => "dangling",
            Self::Orphaned => "orphaned",
            Self::Current => "current",
            Self::Retired => "retired",
            Self::Outgoing => "outgoing",
        }
    }

    /// It is, or is on, one of a workload's revisions.
    pub fn is_revision(self) -> bool {
        self == Self::Current || self.is_superseded()
    }

    pub fn is_superseded(self) -> bool {
        matches!(self, Self::Retired | Self::Outgoing)
    }
}

/// A standing, and the evidence for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub standing: Standing,
    pub why: String,
}

impl Standing {
    fn because(self, why: impl Into<String>) -> Judgement {
        Judgement { standing: self, why: why.into() }
    }
}

/// The ReplicaSet that the Deployment controller takes as new: among those with its template, the oldest.
pub fn current(snapshot: &Snapshot) -> Option<&ReplicaSet> {
    let workload = snapshot.workload.as_ref()?;
    let wanted = workload.template.as_ref()?;
    (snapshot.replica_sets.iter())
        .filter(|set| set.meta.is_controlled_by(Kind::Deployment, &workload.meta))
        .filter(|set| set.template.as_ref().is_some_and(|template| template.equals(wanted)))
        .min_by_key(|set| (set.template.as_ref() != Some(wanted), set.meta.created, &set.meta.name))
}

/// The first test that fits wins. `current` is the result of [`current`] for the same snapshot.
pub fn of_replica_set(set: &ReplicaSet, current: Option<&ReplicaSet>, snapshot: &Snapshot) -> Judgement {
    let Some(controller) = set.meta.controller() else {
        if set.meta.labels.get(HASH_LABEL).is_none() || set.revision.is_none() {
            return Standing::Foreign.because("it was not made by a Deployment");
        }
        return without_controller(Kind::Deployment, snapshot);
    };
    if controller.known_kind() != Some(Kind::Deployment) {
        return Standing::Foreign.because(format!("it is controlled by {controller}"));
    }
    match &snapshot.workload {
        Some(workload) if controller.names(Kind::Deployment, &workload.meta) => {
            in_history(set, current, workload, snapshot.coverage)
        }
        _ => without_owner(&set.meta, controller, snapshot),
    }
}

/// For a pod that belongs to none of the snapshot's ReplicaSets.
pub fn of_other_pod(pod: &Pod, snapshot: &Snapshot) -> Judgement {
    if pod.meta.direct_workload().is_some() {
        return of_direct_pod(pod, Family::of(snapshot).wanted_revision(), snapshot);
    }
    match pod.meta.controller() {
        Some(controller) if controller.known_kind() == Some(Kind::ReplicaSet) => {
            without_owner(&pod.meta, controller, snapshot)
        }
        Some(controller) => Standing::Foreign.because(format!("it is controlled by {controller}")),
        None if pod.meta.labels.get(HASH_LABEL).is_none() => {
            Standing::Foreign.because("it was not made by a Deployment")
        }
        None => without_controller(Kind::ReplicaSet, snapshot),
    }
}

/// For a pod that a surge has moved out of `origin`. It is never retired, since it may be all that serves.
pub(crate) fn of_moved_pod(origin: Option<&Set<'_>>) -> Judgement {
    let Some(origin) = origin else {
        return Standing::Outgoing.because("a surge has moved it to its Deployment, and its ReplicaSet is gone");
    };
    let standing = if origin.standing() == Standing::Retired { Standing::Outgoing } else { origin.standing() };
    standing.because(format!("a surge has moved it from {} to its Deployment, until it is replaced", origin.title()))
}

/// For a pod whose controller is a workload. `wanted` is the revision that the snapshot's workload wants.
pub(crate) fn of_direct_pod(pod: &Pod, wanted: Wanted<'_>, snapshot: &Snapshot) -> Judgement {
    let owner = snapshot.workload.as_ref().filter(|workload| pod.meta.is_controlled_by(workload.kind, &workload.meta));
    // Such a pod is never dangling: a complete dump need not have these kinds, and reading them is optional.
    let Some(Workload { kind, meta: Meta { name, .. }, .. }) = owner else {
        let controller = pod.meta.controller().map(ToString::to_string).unwrap_or_default();
        return Standing::Unknown.because(format!("its owner {controller} was not among the objects that were read"));
    };
    let Some(own) = kinds::of(*kind).and_then(|implementation| implementation.revision_of(pod)) else {
        return Standing::Unknown.because("it has no revision label");
    };
    match wanted {
        Wanted::Named(wanted) if wanted == own => {
            Standing::Current.because(format!("it is on revision {own}, which has the template of {kind} {name}"))
        }
        Wanted::Named(wanted) => {
            Standing::Outgoing.because(format!("it is on revision {own}, and {kind} {name} has moved on to {wanted}"))
        }
        Wanted::NotStarted => {
            Standing::Outgoing.because(format!("it is on revision {own}, and no pod has the template of {kind} {name}"))
        }
        Wanted::Unknown(why) => Standing::Unknown.because(format!("it is on revision {own}, and {kind} {name} {why}")),
    }
}

fn in_history(set: &ReplicaSet, current: Option<&ReplicaSet>, workload: &Workload, coverage: Coverage) -> Judgement {
    let name = &workload.meta.name;
    if set.template.is_none() || workload.template.is_none() {
        return Standing::Unknown.because(format!("its template or that of Deployment {name} is missing"));
    }
    let successor = match current {
        Some(current) if current.meta.uid == set.meta.uid => {
            return Standing::Current.because(format!("its template is that of Deployment {name}"));
        }
        Some(current) => current.title(),
        // Siblings were not read, so the revision numbers have to show that a later one exists.
        None if coverage == Coverage::Lineage => match set.revision.zip(workload.revision) {
            Some((own, latest)) if own < latest => format!("revision {latest}"),
            _ => return Standing::Outgoing.because(format!("no later revision of Deployment {name} is on record")),
        },
        None => return Standing::Outgoing.because(format!("no ReplicaSet has the template of Deployment {name}")),
    };
    match workload.unsettled() {
        Some(state) => Standing::Outgoing.because(format!("{successor} is current, but Deployment {name} {state}")),
        None => Standing::Retired.because(format!("Deployment {name} is complete on {successor}")),
    }
}

const PARTIAL_DUMP: &str = "pass --complete if the dump leaves nothing out";

fn without_controller(adopter: Kind, snapshot: &Snapshot) -> Judgement {
    if snapshot.coverage == Coverage::Partial {
        return Standing::Unknown
            .because(format!("it has no controller, and a {adopter} outside the dump may adopt it; {PARTIAL_DUMP}"));
    }
    Standing::Orphaned.because("it was made by a Deployment and has no controller")
}

fn without_owner(meta: &Meta, controller: &OwnerRef, snapshot: &Snapshot) -> Judgement {
    let Some(owner) = meta.owners.iter().find(|owner| !is_gone(owner, snapshot)) else {
        let place = match snapshot.facts.elsewhere.get(&controller.uid) {
            Some(namespace) => {
                format!(" in this namespace but in {namespace}, and a reference cannot cross namespaces")
            }
            None => String::new(),
        };
        return Standing::Dangling
            .because(format!("its owner, {controller} with UID {}, does not exist{place}", controller.uid));
    };
    Standing::Unknown.because(match snapshot.coverage {
        Coverage::Partial if let Some(namespace) = snapshot.facts.elsewhere.get(&controller.uid) => {
            format!("its owner {controller} is in namespace {namespace}, and a reference cannot cross namespaces")
        }
        Coverage::Partial => format!("its owner {controller} is not in the dump; {PARTIAL_DUMP}"),
        _ if owner != controller => format!("its controller {controller} was not found, but {owner} owns it too"),
        _ => format!("its owner {controller} was not found, and no live read has shown that it is gone"),
    })
}

fn is_gone(owner: &OwnerRef, snapshot: &Snapshot) -> bool {
    // A snapshot has the family's own line of owners only, so even a complete dump vouches for the controller alone.
    let vouched = snapshot.coverage == Coverage::Complete && owner.is_controller();
    vouched || snapshot.is_absent(owner)
}
