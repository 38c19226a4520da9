//! The catalog with its owner references followed, the way the garbage collector follows them: group, kind, name and
//! UID must all agree, and the owner must be in the same namespace or in none.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fmt,
};

use revkeeper_policy::{
    model::{Kind, Object},
    text::Text,
};
use serde::Serialize;

use super::catalog::{Catalog, Key, Record, Type};

/// An object's place in one graph.
pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    Present,
    /// Named as an owner, and not among all the objects of its kind.
    Gone,
    /// Named as an owner, and not in the input, which may have left it out.
    Unread,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Reference {
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
    pub uid: Text,
}

/// As kubectl takes it: `pod/web-7cc558855f-x2x9k`.
impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_ascii_lowercase(), self.name)
    }
}

pub(super) struct Node {
    pub record: Record,
    pub presence: Presence,
    /// One for each of its owner references.
    pub owners: Vec<Id>,
    /// In the order in which they are shown.
    pub dependents: Vec<Id>,
    /// Where it is drawn: under its controller, or else its first owner. Parents form no loop.
    pub parent: Option<Id>,
}

pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) aliases: Vec<(String, Type)>,
    pub(super) whole: HashSet<Type>,
    /// The objects that are present.
    pub(super) by_key: HashMap<Key, Id>,
}

impl Node {
    fn new(record: Record, presence: Presence) -> Self {
        Self { record, presence, owners: Vec::new(), dependents: Vec::new(), parent: None }
    }

    pub fn object(&self) -> Option<&Object> {
        self.record.object.as_deref()
    }

    pub fn revision(&self) -> Option<u64> {
        match self.object()? {
            Object::Workload(workload) => workload.revision,
            Object::ReplicaSet(set) => set.revision,
            _ => None,
        }
    }

    pub fn controller(&self) -> Option<Id> {
        self.record.meta.owners.iter().position(|owner| owner.is_controller()).map(|at| self.owners[at])
    }

    /// Workloads, then ReplicaSets from the latest, then pods from the live, then the rest.
    pub fn order(&self) -> impl Ord + use<> {
        let rank = match self.object() {
            Some(Object::Workload(_)) => (0, None),
            Some(Object::ReplicaSet(set)) => (1, Some(Reverse(set.revision))),
            Some(Object::Pod(_)) => (3, None),
            _ if self.dependents.is_empty() => (4, None),
            _ => (2, None),
        };
        (self.record.namespace.clone(), rank, self.record.of.clone(), self.record.meta.name.clone())
    }
}

impl From<Catalog> for Graph {
    fn from(Catalog { records, whole, aliases, .. }: Catalog) -> Self {
        let mut records: Vec<_> = records.into_iter().collect();
        records.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let mut graph = Self { nodes: Vec::new(), aliases, whole, by_key: HashMap::new() };
        // Some objects, such as Events, are served by two API groups.
        let mut seen = HashSet::new();
        for (key, record) in records {
            if record.meta.uid.is_empty() || seen.insert((key.0.clone(), key.2.clone(), record.meta.uid.clone())) {
                graph.by_key.insert(key, graph.nodes.len());
                graph.nodes.push(Node::new(record, Presence::Present));
            }
        }
        graph.link();
        graph.cut_loops();
        for id in graph.ids() {
            let mut dependents = graph.nodes[id].dependents.clone();
            dependents.sort_by_cached_key(|dependent| graph.nodes[*dependent].order());
            graph.nodes[id].dependents = dependents;
        }
        graph
    }
}

impl Graph {
    fn link(&mut self) {
        let mut missing = HashMap::new();
        for id in self.ids() {
            let Record { meta, namespace, .. } = &self.nodes[id].record;
            let named: Vec<_> = meta.owners.iter().map(|owner| Record::named_by(owner, namespace)).collect();
            for record in named {
                let (key, uid) = (record.key(), record.meta.uid.clone());
                let places = [key.clone(), (Text::default(), key.1.clone(), key.2.clone())];
                let mut found = places.iter().filter_map(|place| self.by_key.get(place).copied());
                let owner = found.find(|owner| self.nodes[*owner].record.meta.uid == uid).unwrap_or_else(|| {
                    *missing.entry((key, uid)).or_insert_with(|| {
                        let presence = if self.whole.contains(&record.of) { Presence::Gone } else { Presence::Unread };
                        self.nodes.push(Node::new(record, presence));
                        self.nodes.len() - 1
                    })
                });
                if !self.nodes[id].owners.contains(&owner) {
                    self.nodes[owner].dependents.push(id);
                }
                self.nodes[id].owners.push(owner);
            }
            let node = &mut self.nodes[id];
            node.parent = node.controller().or(node.owners.first().copied());
        }
    }

    /// Nothing stops two objects from owning each other. One of them is then drawn as the root.
    fn cut_loops(&mut self) {
        let mut reached_from = vec![None; self.nodes.len()];
        for start in self.ids() {
            let mut next = Some(start);
            while let Some(id) = next {
                match reached_from[id] {
                    None => reached_from[id] = Some(start),
                    Some(earlier) => {
                        if earlier == start {
                            self.nodes[id].parent = None;
                        }
                        break;
                    }
                }
                next = self.nodes[id].parent;
            }
        }
    }

    /// For a graph of dumps: whether they were declared complete, which vouches for the four kinds of a dump.
    pub fn set_complete_dump(&mut self, complete: bool) {
        let vouched = [Kind::Deployment, Kind::ReplicaSet, Kind::Pod, Kind::Service];
        for node in self.nodes.iter_mut().filter(|node| node.presence != Presence::Present) {
            let gone = complete && vouched.iter().any(|kind| node.record.of.is(*kind));
            node.presence = if gone { Presence::Gone } else { Presence::Unread };
        }
    }

    pub fn ids(&self) -> std::ops::Range<Id> {
        0..self.nodes.len()
    }

    pub fn reference(&self, id: Id) -> Reference {
        let Record { of, namespace, meta, .. } = &self.nodes[id].record;
        Reference {
            kind: of.kind.clone(),
            namespace: namespace.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone(),
        }
    }

    /// From its root down to the object itself.
    pub(super) fn chain(&self, id: Id) -> Vec<Id> {
        let mut chain: Vec<Id> = std::iter::successors(Some(id), |id| self.nodes[*id].parent).collect();
        chain.reverse();
        chain
    }

    /// The first few, as kubectl takes them.
    pub(super) fn list(&self, ids: impl IntoIterator<Item = Id>) -> String {
        let names: Vec<String> = ids.into_iter().map(|id| self.reference(id).to_string()).collect();
        revkeeper_policy::text::list(names.iter().map(String::as_str))
    }

    /// An error for an owner that is known only from references to it.
    pub(super) fn present(&self, id: Id) -> Result<(), String> {
        let fault = match self.nodes[id].presence {
            Presence::Present => return Ok(()),
            Presence::Gone => "does not exist",
            Presence::Unread => "was not read",
        };
        Err(format!("{} is named as an owner, but {fault}", self.reference(id)))
    }
}
