//! When a pod may be taken off its node, and when it may stay on one that is being drained.

use std::collections::BTreeMap;

use super::{Kind, Moment, Span, State, Version, history::overlaps};

fn holds(spans: &BTreeMap<String, Vec<Span>>, pod: &Version, moment: &Moment<'_>) -> bool {
    spans.get(&pod.node).is_some_and(|spans| overlaps(spans, &(moment.time..=moment.arrival)))
}

impl State {
    pub(super) fn is_asked_off_node(&self, pod: &Version, moment: &Moment<'_>) -> bool {
        holds(&moment.sight.cordons, pod, moment) && holds(&moment.sight.node_requests, pod, moment)
    }

    pub(super) fn may_move_off_node(&self, pod: &Version, moment: &Moment<'_>) -> bool {
        self.is_asked_off_node(pod, moment) || (self.rules.enforces_all && holds(&moment.sight.cordons, pod, moment))
    }

    /// The pods that a drain has not got off this node, each with what is wrong with that unless a finding excuses it.
    pub fn left_on(&self, node: &str) -> Vec<Result<(), String>> {
        let Some(workload) = self.workload().filter(|workload| workload.kind != Kind::DaemonSet) else {
            return Vec::new();
        };
        let is_reported = self.findings.values().any(|it| it.about == workload.uid && it.reason == "Drain");
        let should_surge = self.rules.enforces_all && workload.can_surge() && !self.has_had_trouble_since_change();
        let judge = |pod: &Version| match (is_reported, should_surge) {
            (true, false) => Ok(()),
            (_, true) => Err(format!("Pod {} holds up the drain of {node}, and is not surged", pod.name)),
            (false, false) => Err(format!("Pod {} holds up the drain of {node}, and no finding says so", pod.name)),
        };
        self.members(workload).filter(|pod| pod.node == node).map(judge).collect()
    }
}
