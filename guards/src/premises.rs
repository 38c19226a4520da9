//! The premises that follow from the kind of write alone, whichever rule orders it.

use revkeeper_policy::{
    model::Meta,
    protocol::{Premise, SurgeStep, Write},
};

use crate::{Planned, Subject};

pub fn implied_by(family: &Planned, write: &Write, subject: Subject<'_>) -> Vec<Premise> {
    let (snapshot, meta) = (&family.snapshot, subject.meta());
    match write {
        // A live pod is spare only while the workload's others serve.
        Write::EvictPod | Write::Surge(SurgeStep::Move { .. }) => match (subject, &snapshot.workload) {
            (Subject::Pod(pod), Some(workload)) if pod.is_live() => {
                let others = Premise::StillReady { of: snapshot.target(workload.kind, &workload.meta) };
                [vec![others], about_owners(family, meta)].concat()
            }
            _ => about_owners(family, meta),
        },
        Write::Surge(SurgeStep::HandBack { .. } | SurgeStep::Release) | Write::GiveNotice { .. } => {
            about_owners(family, meta)
        }
        // No change to its owners brings a dead pod back to life. In a pod storm their status changes all the time, so
        // only the keep label counts.
        Write::DeletePod if family.controller_of(meta).is_some() => {
            let not_kept = |(kind, owner)| Premise::NotKept { object: snapshot.target(kind, owner) };
            family.owners_of(meta).map(not_kept).collect()
        }
        Write::DeletePod => about_owners(family, meta),
        // A pod that has just been adopted or started would go with its ReplicaSet, without an eviction.
        Write::DeleteReplicaSet | Write::DrainReplicaSet { .. } => {
            let pods = Premise::NoOtherPods { of: snapshot.target(subject.kind(), meta) };
            [about_owners(family, meta), vec![pods]].concat()
        }
        // Content from a lagging watch would overwrite a newer record, and then pass for a change.
        Write::RecordConfig { .. } | Write::StampForRequest { .. } | Write::StampForOnlyPod { .. } => {
            vec![Premise::ConfigUnchanged]
        }
    }
}

/// A rollback or a keep label changes an owner. An orphan can be adopted, and an owner can be restored.
fn about_owners(family: &Planned, meta: &Meta) -> Vec<Premise> {
    let snapshot = &family.snapshot;
    let mut premises = Vec::new();
    let mut top = meta;
    for (kind, owner) in family.owners_of(meta) {
        premises.push(Premise::Unchanged { object: snapshot.target(kind, owner) });
        top = owner;
    }
    for owner in top.owners.iter().filter(|owner| snapshot.is_absent(owner)) {
        premises.push(Premise::Absent { owner: owner.clone() });
    }
    let is_workload = snapshot.workload.as_ref().is_some_and(|workload| workload.meta.uid == top.uid);
    if top.is_ownerless() && !is_workload {
        premises.push(Premise::NeighboursUnchanged);
    }
    premises
}
