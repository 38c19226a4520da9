//! How many pods a Deployment gives each of its ReplicaSets.

use std::cmp::Reverse;

use serde_json::Value;

use super::{controls, deployment::Family, replicas};
use crate::{Resource, Stored, World};

/// On a ReplicaSet: what its Deployment wanted when it last scaled that, without and with `maxSurge`.
const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
const MOST: &str = "deployment.kubernetes.io/max-replicas";

fn noted(set: &Stored, annotation: &str) -> Option<u64> {
    set["metadata"]["annotations"][annotation].as_str()?.parse().ok()
}

impl Family {
    fn wanted(&self) -> u64 {
        replicas(&self.deployment)
    }

    /// In hundredths of a pod.
    fn allowance(&self, field: &str) -> u64 {
        match &self.deployment["spec"]["strategy"]["rollingUpdate"][field] {
            Value::String(share) => share.trim_end_matches('%').parse::<u64>().expect("a percentage") * self.wanted(),
            pods => pods.as_u64().unwrap_or_default() * 100,
        }
    }

    fn most(&self) -> u64 {
        self.wanted() + self.allowance("maxSurge").div_ceil(100)
    }

    fn least_available(&self) -> u64 {
        self.wanted().saturating_sub(self.allowance("maxUnavailable") / 100)
    }

    fn planned(&self) -> u64 {
        self.sets.iter().map(|set| replicas(set)).sum()
    }

    fn active(&self) -> Vec<usize> {
        (0..self.sets.len()).filter(|at| replicas(&self.sets[*at]) > 0).collect()
    }

    pub(super) fn is_scaling(&self) -> bool {
        self.active().into_iter().any(|at| noted(&self.sets[at], DESIRED).is_some_and(|it| it != self.wanted()))
    }

    pub(super) fn give(&self, set: &mut Value, pods: u64) {
        set["spec"]["replicas"] = pods.into();
        set["metadata"]["annotations"][DESIRED] = self.wanted().to_string().into();
        set["metadata"]["annotations"][MOST] = self.most().to_string().into();
    }
}

impl World {
    /// Returns whether that has changed how many pods it wants.
    fn resize(&mut self, family: &mut Family, at: usize, pods: u64) -> bool {
        let set = family.sets[at].clone();
        if replicas(&set) != pods || noted(&set, DESIRED) != Some(family.wanted()) {
            family.sets[at] = self.update(&set, |set| family.give(set, pods));
        }
        replicas(&set) != pods
    }

    /// A change of `replicas` is shared among the ReplicaSets that have pods, by their sizes.
    pub(super) fn scale(&mut self, family: &mut Family) {
        let (mut active, wanted) = (family.active(), family.wanted());
        if active.len() <= 1 {
            let only = active.pop().or(family.current).or(family.sets.len().checked_sub(1));
            only.into_iter().for_each(|at| _ = self.resize(family, at, wanted));
            return;
        }
        let is_full = |set: &Stored| {
            [Some(replicas(set)), noted(set, DESIRED), Some(set.count("availableReplicas"))] == [Some(wanted); 3]
        };
        if family.current.is_some_and(|at| is_full(&family.sets[at])) {
            return family.old().filter(|at| active.contains(at)).for_each(|at| _ = self.resize(family, at, 0));
        }
        let most = if wanted == 0 { 0 } else { family.most() as i64 };
        let mut left = most - family.planned() as i64;
        // The larger come first, and of equals the newer when adding, and the older when removing.
        active.sort_by_key(|at| (Reverse(replicas(&family.sets[*at])), *at as i64 * -left.signum()));
        let mut sizes = Vec::new();
        for set in active.iter().map(|at| &family.sets[*at]) {
            let (size, earlier_most) = (replicas(set) as i64, noted(set, MOST).unwrap_or(1).max(1));
            let share = ((size * most) as f64 / earlier_most as f64).round() as i64 - size;
            let share = match left.signum() {
                0 => 0,
                1 => share.min(left),
                _ => share.max(left),
            };
            left -= share;
            sizes.push(size + share);
        }
        sizes[0] += left;
        for (at, size) in active.into_iter().zip(sizes) {
            self.resize(family, at, size.max(0) as u64);
        }
    }

    pub(super) fn recreate(&mut self, family: &mut Family) {
        let active = family.active();
        let old = Vec::from_iter(family.old().filter(|at| active.contains(at)));
        old.iter().for_each(|at| _ = self.resize(family, *at, 0));
        let pods = self.list(Resource::Pod, family.deployment.namespace());
        let has_pods =
            |set: &Stored| set.count("replicas") > 0 || pods.iter().any(|pod| controls(set, pod) && !pod.is_dead());
        if !old.is_empty() || family.old().any(|at| has_pods(&family.sets[at])) {
            return;
        }
        let current = family.current.unwrap_or_else(|| self.create_current(family, family.wanted()));
        self.resize(family, current, family.wanted());
    }

    pub(super) fn roll(&mut self, family: &mut Family) {
        let room = family.most().saturating_sub(family.planned());
        let grown = |size: u64| (size + room).min(replicas(&family.deployment));
        let Some(current) = family.current else {
            let pods = grown(0);
            self.create_current(family, pods);
            return;
        };
        let size = replicas(&family.sets[current]);
        let pods = grown(size);
        if size != family.wanted() && self.resize(family, current, pods) {
            return;
        }
        let is_short_by = size.saturating_sub(family.sets[current].count("availableReplicas"));
        let mut spare = family.planned().saturating_sub(family.least_available() + is_short_by);
        if spare == 0 {
            return;
        }
        // First go the old pods that are not available, and then as many of the others as can be spared.
        for at in family.old() {
            let (size, available) = (replicas(&family.sets[at]), family.sets[at].count("availableReplicas"));
            if size > 0 && available > size && spare > 0 {
                return;
            }
            spare -= self.shrink(family, at, size.saturating_sub(available).min(spare));
        }
        let mut spare = family.total("availableReplicas").saturating_sub(family.least_available());
        for at in family.old() {
            spare -= self.shrink(family, at, replicas(&family.sets[at]).min(spare));
        }
    }

    /// Returns `by`.
    fn shrink(&mut self, family: &mut Family, at: usize, by: u64) -> u64 {
        if by > 0 {
            self.resize(family, at, replicas(&family.sets[at]) - by);
        }
        by
    }
}
