//! A model of Kubernetes' garbage collector, and of what the API server does with its requests.
//!
//! It runs in steps. Every decision in a step is taken on the state before that step, so each event comes one
//! step after its cause. The real collector keeps that order along a line of owners, but not between two lines.

use std::collections::BTreeSet;

use super::{Cascade, Event, Graph, Id, Presence, Step};

const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Not reached by this deletion, though it may be terminating already.
    Untouched,
    /// It has the collector's finalizer, until its dependents are gone or released.
    Marked(Cascade),
    /// Only other finalizers are left.
    Held,
    Gone,
}

enum Move {
    Delete(Cascade, String),
    /// Remove its references to these owners.
    Release(Vec<Id>),
    Orphan,
    Finish(&'static str),
}

pub(super) struct Collector<'a> {
    graph: &'a Graph,
    pub states: Vec<State>,
    /// The references that each object still has: the owner, and whether it blocks that owner's deletion.
    owners: Vec<Vec<(Id, bool)>>,
    queue: BTreeSet<Id>,
    pub steps: Vec<Step>,
    step: usize,
    /// Whether finalizers have been taken as removed, to see what they held up.
    lifted: bool,
}

impl<'a> Collector<'a> {
    pub fn deleting(graph: &'a Graph, target: Id, cascade: Cascade) -> Self {
        let state = |presence| if presence == Presence::Gone { State::Gone } else { State::Untouched };
        let references = |id: Id| {
            let blocks =
                graph.nodes[id].record.meta.owners.iter().map(|owner| owner.block_owner_deletion == Some(true));
            graph.nodes[id].owners.iter().copied().zip(blocks).collect()
        };
        let mut collector = Self {
            graph,
            states: graph.nodes.iter().map(|node| state(node.presence)).collect(),
            owners: graph.ids().map(references).collect(),
            queue: BTreeSet::new(),
            steps: Vec::new(),
            step: 1,
            lifted: false,
        };
        collector.apply(target, Move::Delete(cascade, "you delete it".into()));
        collector.settle();
        collector
    }

    /// Goes on as if each finalizer were removed by whatever added it.
    pub fn lift_finalizers(&mut self) {
        self.lifted = true;
        self.queue = self.graph.ids().filter(|id| self.states[*id] == State::Held).collect();
        self.settle();
    }

    fn settle(&mut self) {
        while !self.queue.is_empty() {
            self.step = self.steps.last().map_or(1, |last| last.step + 1);
            let queue = std::mem::take(&mut self.queue);
            let moves: Vec<_> = queue.into_iter().filter_map(|id| Some((id, self.decide(id)?))).collect();
            moves.into_iter().for_each(|(id, next)| self.apply(id, next));
        }
    }

    fn decide(&self, id: Id) -> Option<Move> {
        match self.states[id] {
            State::Gone => None,
            State::Held => self.lifted.then_some(Move::Finish("its finalizers are removed")),
            State::Marked(Cascade::Foreground) => {
                self.blockers(id).next().is_none().then_some(Move::Finish("no dependent blocks it"))
            }
            State::Marked(_) if self.dependents(id).next().is_some() => Some(Move::Orphan),
            State::Marked(_) => Some(Move::Finish("its dependents are released")),
            // The collector leaves it alone, references and all, even if it has another owner.
            State::Untouched if self.graph.nodes[id].record.meta.is_terminating() => {
                Some(Move::Delete(self.own_cascade(id), "it is being deleted already".into()))
            }
            State::Untouched => self.decide_by_owners(id),
        }
    }

    fn decide_by_owners(&self, id: Id) -> Option<Move> {
        let (lost, solid): (Vec<Id>, Vec<Id>) =
            self.owners_of(id).partition(|owner| self.states[*owner] == State::Gone || self.is_waiting(*owner));
        let waiting = lost.iter().copied().find(|owner| self.is_waiting(*owner));
        Some(match waiting {
            _ if lost.is_empty() => return None,
            _ if !solid.is_empty() => Move::Release(lost),
            Some(owner) => {
                let cascade = self.dependents(id).next().map_or(self.own_cascade(id), |_| Cascade::Foreground);
                Move::Delete(cascade, format!("its owner {} is being deleted", self.graph.reference(owner)))
            }
            None if lost.len() == 1 => {
                Move::Delete(self.own_cascade(id), format!("its owner {} is gone", self.graph.list(lost)))
            }
            None => Move::Delete(self.own_cascade(id), format!("its owners {} are gone", self.graph.list(lost))),
        })
    }

    fn apply(&mut self, id: Id, next: Move) {
        match next {
            Move::Delete(cascade, why) if cascade == Cascade::Background || self.dependents(id).next().is_none() => {
                self.finish(id, &why);
            }
            Move::Delete(cascade, why) => self.mark(id, cascade, &why),
            Move::Finish(why) => self.finish(id, why),
            Move::Release(owners) => self.release(id, &owners),
            Move::Orphan => {
                for dependent in self.dependents(id).collect::<Vec<_>>() {
                    self.release(dependent, &[id]);
                    // Its other owners may all be gone.
                    self.queue.extend(Some(dependent).filter(|id| !self.graph.nodes[*id].record.meta.is_terminating()));
                }
            }
        }
    }

    fn mark(&mut self, id: Id, cascade: Cascade, why: &str) {
        let mut until = "its dependents are released";
        if cascade == Cascade::Foreground {
            // The collector's way out of a loop of owners, which it takes without checking that there is one.
            let by_collector = self.step > 1 && !self.graph.nodes[id].record.meta.is_terminating();
            if by_collector && self.dependents(id).any(|dependent| self.is_waiting(dependent)) {
                self.owners[id].iter_mut().for_each(|(_, blocks)| *blocks = false);
                self.wake_owners(id);
            }
            self.wake_dependents(id);
            until = "the dependents that block it are gone";
        }
        self.states[id] = State::Marked(cascade);
        self.queue.insert(id);
        self.record(id, Event::Marked, format!("{why}; it stays until {until}"));
    }

    fn finish(&mut self, id: Id, why: &str) {
        if !self.lifted
            && let Some(finalizers) = self.finalizers(id)
        {
            self.states[id] = State::Held;
            return self.record(id, Event::Held, format!("{why}, but it has the finalizer {finalizers}"));
        }
        self.states[id] = State::Gone;
        self.wake_dependents(id);
        self.wake_owners(id);
        self.record(id, Event::Deleted, why.into());
    }

    fn release(&mut self, id: Id, owners: &[Id]) {
        self.wake_owners(id);
        self.owners[id].retain(|(owner, _)| !owners.contains(owner));
        let lost = format!("its reference to {} is removed", self.graph.list(owners.iter().copied()));
        if self.owners[id].is_empty() {
            self.record(id, Event::Orphaned, lost);
        } else {
            self.record(id, Event::Released, format!("{lost}; {}", self.still_owned(id)));
        }
    }

    fn wake_dependents(&mut self, id: Id) {
        self.queue.extend(self.dependents(id).collect::<Vec<_>>());
    }

    fn wake_owners(&mut self, id: Id) {
        let marked = |owner: &Id| matches!(self.states[*owner], State::Marked(_));
        self.queue.extend(self.owners_of(id).filter(marked).collect::<Vec<_>>());
    }

    fn record(&mut self, id: Id, event: Event, why: String) {
        let object = self.graph.reference(id);
        self.steps.push(Step { id, step: self.step, event, object, why, after_finalizers: self.lifted });
    }

    pub fn owners_of(&self, id: Id) -> impl Iterator<Item = Id> {
        self.owners[id].iter().map(|(owner, _)| *owner)
    }

    pub fn still_owned(&self, id: Id) -> String {
        format!("it is still owned by {}", self.graph.list(self.owners_of(id)))
    }

    fn dependents(&self, id: Id) -> impl Iterator<Item = Id> {
        let all = self.graph.nodes[id].dependents.iter().copied();
        all.filter(move |it| self.states[*it] != State::Gone && self.owners_of(*it).any(|owner| owner == id))
    }

    pub fn blockers(&self, id: Id) -> impl Iterator<Item = Id> {
        self.dependents(id).filter(move |dependent| self.owners[*dependent].contains(&(id, true)))
    }

    /// Whether it is being deleted in the foreground, by this deletion or an earlier one.
    fn is_waiting(&self, id: Id) -> bool {
        match self.states[id] {
            State::Untouched => {
                self.graph.nodes[id].record.meta.is_terminating() && self.own_cascade(id) == Cascade::Foreground
            }
            state => state == State::Marked(Cascade::Foreground),
        }
    }

    /// An object can choose how it is deleted, by carrying one of the collector's finalizers.
    fn own_cascade(&self, id: Id) -> Cascade {
        let has = |name: &str| self.graph.nodes[id].record.meta.finalizers.iter().any(|it| **it == *name);
        match (has(ORPHAN), has(FOREGROUND)) {
            (true, _) => Cascade::Orphan,
            (_, true) => Cascade::Foreground,
            _ => Cascade::Background,
        }
    }

    /// Those that are not the collector's own.
    pub fn finalizers(&self, id: Id) -> Option<String> {
        let all = self.graph.nodes[id].record.meta.finalizers.iter().map(|name| &**name);
        let others = revkeeper_policy::text::list(all.filter(|name| ![FOREGROUND, ORPHAN].contains(name)));
        Some(others).filter(|others| !others.is_empty())
    }
}
