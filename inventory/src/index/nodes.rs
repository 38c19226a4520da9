//! Which nodes are cordoned, and whose pods are on them.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_policy::{
    model::{Cordon, Node, Pod, Selector},
    protocol::Snapshot,
    text::Text,
};

use super::{FamilyKey, Index, compact::StoredPod};

/// Each node that is known. Nothing else is kept of it, so a heartbeat changes nothing.
pub type Cordons = BTreeMap<Text, Option<Cordon>>;

impl Index {
    /// `None` if the node is not known.
    pub fn cordon_of(&self, node: &str) -> Option<&Option<Cordon>> {
        self.cordons.get(node)
    }

    /// For a caller that will look at every family anyway.
    pub fn add_nodes(&mut self, nodes: impl IntoIterator<Item = Node>) {
        self.cordons.extend(nodes.into_iter().map(|node| (node.name, node.cordon)));
    }

    /// Returns the families whose plans may have changed, as the next two do.
    pub fn insert_node(&mut self, Node { name, cordon, .. }: Node) -> Vec<FamilyKey> {
        let earlier = self.cordons.insert(name.clone(), cordon.clone());
        if earlier.flatten() == cordon { Vec::new() } else { self.families_on(&name) }
    }

    pub fn remove_node(&mut self, name: &Text) -> Vec<FamilyKey> {
        self.cordons.remove(name).flatten().map(|_| self.families_on(name)).unwrap_or_default()
    }

    /// These are all that are known from now on.
    pub fn replace_nodes(&mut self, nodes: impl IntoIterator<Item = Node>) -> Vec<FamilyKey> {
        let new = nodes.into_iter().map(|node| (node.name, node.cordon)).collect();
        let earlier = std::mem::replace(&mut self.cordons, new);
        let has_changed = |name: &&Text| earlier.get(*name) != self.cordons.get(*name);
        let changed = earlier.keys().chain(self.cordons.keys()).filter(has_changed);
        // A node that turns out not to be cordoned matters too, to a surge that began while nobody watched.
        let matters = |node: &str, is_moved: bool| {
            is_moved || [&earlier, &self.cordons].iter().any(|cordons| cordons.get(node).is_some_and(Option::is_some))
        };
        let changed: BTreeSet<&str> = changed.map(|name| &**name).collect();
        self.families_with(|node, pod| changed.contains(node) && matters(node, pod.whole().is_some_and(Pod::is_moved)))
    }

    /// Sorted.
    pub fn families_on(&self, name: &str) -> Vec<FamilyKey> {
        self.families_with(|node, _| node == name)
    }

    /// The live pods on it that are in no family, each with its namespace. Only an index that keeps Jobs has those.
    pub fn other_pods_on(&self, node: &str) -> Vec<(Text, Pod)> {
        self.unowned.iter().flat_map(|unowned| unowned.live_on(node)).collect()
    }

    pub fn families_on_cordoned_nodes(&self) -> Vec<FamilyKey> {
        if self.has_cordons() { self.families_with(|node, _| self.is_cordoned(node)) } else { Vec::new() }
    }

    fn has_cordons(&self) -> bool {
        self.cordons.values().any(Option::is_some)
    }

    fn is_cordoned(&self, node: &str) -> bool {
        self.cordons.get(node).is_some_and(Option::is_some)
    }

    fn families_with(&self, is_wanted: impl Fn(&str, &StoredPod) -> bool) -> Vec<FamilyKey> {
        self.spaces.values().flat_map(|space| space.families_with(&is_wanted)).collect()
    }

    /// Those with a pod on a cordoned node that a budget with this selector covers.
    pub fn families_under_budget(&self, namespace: &str, selector: &Selector) -> Vec<FamilyKey> {
        let Some(space) = self.spaces.get(namespace).filter(|_| self.has_cordons()) else {
            return Vec::new();
        };
        Vec::from_iter(space.families_with(|node, pod| self.is_cordoned(node) && selector.matches(pod.common().0)))
    }

    pub(super) fn fill_cordons(&self, snapshot: &mut Snapshot) {
        for pod in snapshot.pods.iter().filter(|pod| pod.is_live()) {
            let known = pod.node.as_ref().and_then(|node| self.cordons.get_key_value(node));
            if let Some((node, cordon)) = known.filter(|(_, cordon)| cordon.is_some() || pod.is_moved()) {
                snapshot.facts.cordons.insert(node.clone(), cordon.clone());
            }
        }
    }
}
