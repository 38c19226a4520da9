//! A dump's disruption budgets, filed so that finding a pod's takes no longer for the budgets of other workloads.

use std::collections::{BTreeSet, HashMap};

use revkeeper_policy::{
    model::{Budget, Pod},
    text::Text,
};

type Label = (Text, Text);

/// Those of one namespace.
#[derive(Default)]
pub struct Budgets {
    all: Vec<Budget>,
    /// Each is filed under one label that it demands, or under `None`.
    by_label: HashMap<Option<Label>, Vec<usize>>,
}

impl Budgets {
    pub fn add(&mut self, budget: Budget) {
        // A label such as the release's name is in every selector.
        let crowd = |label: &Label| self.by_label.get(&Some(label.clone())).map_or(0, Vec::len);
        let label = budget.selector.match_labels.iter().cloned().min_by_key(crowd);
        self.by_label.entry(label).or_default().push(self.all.len());
        self.all.push(budget);
    }

    /// Those that select any of these pods, in the dump's order.
    pub fn over(&self, pods: &[Pod]) -> Vec<Budget> {
        let labels = BTreeSet::from_iter(pods.iter().flat_map(|pod| pod.meta.labels.iter()));
        let files = labels.into_iter().cloned().map(Some).chain([None]).filter_map(|label| self.by_label.get(&label));
        let candidates = BTreeSet::from_iter(files.flatten()).into_iter().map(|at| &self.all[*at]);
        candidates.filter(|budget| pods.iter().any(|pod| budget.selector.matches(&pod.meta.labels))).cloned().collect()
    }
}
