//! What `kubectl delete` would do to an object and to all that it owns.

use std::{collections::BTreeSet, str::FromStr};

use revkeeper_policy::{
    model::Object,
    text::{clip, count},
};
use serde::Serialize;

use super::{
    Graph, Id, Presence, Reference,
    collector::{Collector, State},
    named,
};

named!(Cascade {
    Background = "background",
    Foreground = "foreground",
    Orphan = "orphan",
});

named!(Event {
    /// It gets a deletion timestamp, and stays while the collector deals with its dependents.
    Marked = "marked",
    Deleted = "deleted",
    /// It would be gone, but for a finalizer.
    Held = "held",
    /// It loses its last owner.
    Orphaned = "orphaned",
    /// It loses an owner, and has another.
    Released = "released",
});

named!(
    /// Where an object is when the collector has done all that it can.
    Fate {
        Deleted = "deleted",
        /// Terminating, until a finalizer on it or on a dependent is removed.
        Held = "held",
        /// Untouched so far, and deleted once those finalizers are removed.
        Deferred = "deferred",
        Orphaned = "orphaned",
        /// It has another owner.
        Kept = "kept",
    }
);

impl FromStr for Cascade {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().copied().find(|cascade| cascade.name() == text);
        found.ok_or_else(|| format!("expected background, foreground or orphan, found {}", clip(text, 40)))
    }
}

#[derive(Debug, Serialize)]
pub struct Simulation {
    pub target: Reference,
    pub cascade: Cascade,
    pub summary: String,
    pub steps: Vec<Step>,
    /// One for each object in the steps.
    pub outcomes: Vec<Outcome>,
    /// What follows that is not the collector's doing, and what the input could not show.
    pub notes: Vec<String>,
    /// For the caller to fill in: kinds that it could not list, which may hold more dependents.
    pub unread: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    #[serde(skip)]
    pub id: Id,
    /// From 1. What shares a number can happen in any order.
    pub step: usize,
    pub event: Event,
    pub object: Reference,
    pub why: String,
    /// It happens only once the finalizers that hold the deletion up are removed.
    pub after_finalizers: bool,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    pub object: Reference,
    pub fate: Fate,
    pub why: String,
}

pub fn simulate(graph: &Graph, target: Id, cascade: Cascade) -> Result<Simulation, String> {
    graph.present(target)?;
    let of = &graph.nodes[target].record.of;
    if matches!((&*of.group, &*of.kind), ("", "Namespace") | ("apiextensions.k8s.io", "CustomResourceDefinition")) {
        return Err(format!(
            "deleting a {} removes all that is in it, whoever owns that, and is not simulated",
            of.kind
        ));
    }
    let mut collector = Collector::deleting(graph, target, cascade);
    let mut fates: Vec<Option<(Fate, String)>> = vec![None; graph.nodes.len()];
    for step in &collector.steps {
        fates[step.id] = Some(fate(graph, &collector, step));
    }
    collector.lift_finalizers();
    for step in collector.steps.iter().filter(|step| step.after_finalizers) {
        let (fate, why) = fate(graph, &collector, step);
        if fate == Fate::Deleted && !matches!(fates[step.id], Some((Fate::Held, _))) {
            fates[step.id] = Some((Fate::Deferred, why));
        }
        fates[step.id].get_or_insert((fate, format!("once the finalizers are removed, {}", step.why)));
    }

    let mut steps = collector.steps;
    steps.sort_by_cached_key(|step| (step.step, step.event, graph.nodes[step.id].order()));
    let mut affected: Vec<_> = steps.iter().filter_map(|step| Some((step.id, fates[step.id].take()?))).collect();
    affected.sort_by_key(|(_, (fate, _))| *fate);
    let notes = notes(graph, target, &affected);
    let outcome = |(id, (fate, why))| Outcome { object: graph.reference(id), fate, why };
    let outcomes: Vec<Outcome> = affected.into_iter().map(outcome).collect();
    Ok(Simulation {
        target: graph.reference(target),
        cascade,
        summary: summary(&outcomes),
        steps,
        outcomes,
        notes,
        unread: Vec::new(),
    })
}

fn fate(graph: &Graph, collector: &Collector<'_>, step: &Step) -> (Fate, String) {
    match collector.states[step.id] {
        State::Gone => (Fate::Deleted, step.why.clone()),
        State::Held => {
            let finalizers = collector.finalizers(step.id).unwrap_or_default();
            (Fate::Held, format!("the finalizer {finalizers} must be removed by whatever added it"))
        }
        State::Marked(_) => (Fate::Held, format!("it waits for {}", graph.list(collector.blockers(step.id)))),
        State::Untouched if collector.owners_of(step.id).next().is_none() => (Fate::Orphaned, step.why.clone()),
        State::Untouched => (Fate::Kept, collector.still_owned(step.id)),
    }
}

fn summary(outcomes: &[Outcome]) -> String {
    let parts = outcomes.chunk_by(|a, b| a.fate == b.fate).map(|alike| {
        let what = match alike[0].fate {
            Fate::Deleted => "deleted",
            Fate::Held => "held up",
            Fate::Deferred => "deleted after that",
            Fate::Orphaned => "left without an owner",
            Fate::Kept => "kept by another owner",
        };
        format!("{} {what}", alike.len())
    });
    format!("{}: {}.", count(outcomes.len(), "object"), parts.collect::<Vec<_>>().join(", "))
}

fn notes(graph: &Graph, target: Id, affected: &[(Id, (Fate, String))]) -> Vec<String> {
    let with =
        |wanted: &'static [Fate]| affected.iter().filter(|(_, (fate, _))| wanted.contains(fate)).map(|(id, _)| *id);
    let lost = || with(&[Fate::Deleted, Fate::Held, Fate::Deferred]);
    let mut notes = Vec::new();

    let live = lost().filter(|id| matches!(graph.nodes[*id].object(), Some(Object::Pod(pod)) if pod.is_live())).count();
    if live > 0 {
        notes.push(format!(
            "{} would stop without an eviction, so no disruption budget applies.",
            count(live, "live pod")
        ));
    }
    let holds_data =
        |id: &Id| matches!(&*graph.nodes[*id].record.of.kind, "Secret" | "ConfigMap" | "PersistentVolumeClaim");
    let data: Vec<Id> = lost().filter(|id| *id != target).filter(holds_data).collect();
    if !data.is_empty() {
        notes.push(format!("Data would be lost with {}.", graph.list(data)));
    }
    let living = |id: &Id| graph.nodes[*id].presence != Presence::Gone && !lost().any(|lost| lost == *id);
    if let Some(controller) = graph.nodes[target].controller().filter(living) {
        notes.push(format!("Its controller, {}, may replace it.", graph.reference(controller)));
    }
    let owners = with(&[Fate::Kept]).flat_map(|id| graph.nodes[id].owners.iter().copied());
    let unread: BTreeSet<Id> = owners.filter(|id| graph.nodes[*id].presence == Presence::Unread).collect();
    if !unread.is_empty() {
        notes.push(format!("Owners that were not read are taken to exist: {}.", graph.list(unread)));
    }
    notes
}
