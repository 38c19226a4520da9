//! Prometheus metrics. No label names an object, so their number is bounded.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};
use revkeeper_policy::rules;

type Labels<const N: usize> = [(&'static str, &'static str); N];

type Split = Family<Vec<(&'static str, String)>, Gauge>;

pub struct Metrics {
    registry: Registry,
    pub actions: Family<Labels<3>, Counter>,
    findings: Split,
    /// Whether a `Split` has a series for each namespace. It is held while a series changes.
    by_namespace: Mutex<bool>,
    pub objects: Family<Labels<1>, Gauge>,
    pub standings: Family<Labels<2>, Gauge>,
    pub watch_synced: Family<Labels<1>, Gauge>,
    pub watch_age: Family<Labels<1>, Gauge>,
    pub enforcing: Gauge,
    pub stopped: Gauge,
    pub settings_valid: Gauge,
    pub evaluation_seconds: Histogram,
    pub evaluation_errors: Counter,
    pub leader: Gauge,
    pub ready: Gauge,
    pub breaker_open: Gauge,
    pub restart_blocked: Split,
    pub failed_canaries: Split,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("revkeeper");
        let to = &mut registry;
        let seconds = Histogram::new(exponential_buckets(0.000_25, 4.0, 8));
        let metrics = Self {
            actions: add(to, "actions", "Writes attempted, by rule, action and outcome", Family::default()),
            findings: add(to, "findings", "Directives in the latest plans, by rule", Family::default()),
            objects: add(to, "indexed_objects", "Objects in the index, by kind", Family::default()),
            standings: add(to, "objects", "ReplicaSets and Pods, by standing", Family::default()),
            watch_synced: add(to, "watch_synced", "1 while the watch on this kind is in sync", Family::default()),
            watch_age: add(to, "watch_age_seconds", "Time since the watch on this kind showed life", Family::default()),
            enforcing: add(to, "enforcing", "1 if it makes the writes that the policy orders", Gauge::default()),
            stopped: add(to, "stopped", "1 while the stop switch is on", Gauge::default()),
            settings_valid: add(to, "settings_valid", "0 while the settings file is refused", Gauge::default()),
            evaluation_seconds: add(to, "evaluation_seconds", "Time to get one family's plan", seconds),
            evaluation_errors: add(to, "evaluation_errors", "Families that got no usable plan", Counter::default()),
            leader: add(to, "leader", "1 while this process holds the Lease", Gauge::default()),
            ready: add(to, "ready", "1 while every watch is in sync", Gauge::default()),
            breaker_open: add(
                to,
                "breaker_open",
                "1 while the limit on live removals holds removals back",
                Gauge::default(),
            ),
            restart_blocked: add(
                to,
                "restart_blocked_seconds",
                "The longest that a restart which is due has not advanced",
                Family::default(),
            ),
            failed_canaries: add(
                to,
                "failed_canaries",
                "Workloads whose failure holds a config change back",
                Family::default(),
            ),
            registry,
            by_namespace: Mutex::new(false),
        };
        metrics.settings_valid.set(1);
        for rule in rules::all().filter(|rule| rules::is_cleanup(rule)) {
            metrics.count_findings(rule.name, "", 0);
        }
        metrics
    }
}

impl Metrics {
    /// Call it before any finding is counted.
    pub fn split_findings_by_namespace(&self) {
        *self.by_namespace.lock() = true;
        self.findings.clear();
    }

    pub fn count_findings(&self, rule: &'static str, namespace: &str, change: i64) {
        let by_namespace = self.by_namespace.lock();
        let mut labels = vec![("rule", rule.to_owned())];
        if *by_namespace {
            labels.push(("namespace", namespace.into()));
        }
        let count = self.findings.get_or_create(&labels).inc_by(change) + change;
        // Namespaces come and go, and their series must not pile up.
        if *by_namespace && count == 0 {
            self.findings.remove(&labels);
        }
    }

    /// Replaces a gauge's series. `values` are by namespace, and those of one series are combined. None at all is a zero.
    pub fn set_split<'a>(
        &self,
        gauge: &Split,
        values: impl Iterator<Item = (&'a str, i64)>,
        combine: fn(i64, i64) -> i64,
    ) {
        let (by_namespace, mut series) = (self.by_namespace.lock(), BTreeMap::new());
        for (namespace, value) in values {
            let combined = series.entry(by_namespace.then_some(namespace)).or_default();
            *combined = combine(*combined, value);
        }
        if series.is_empty() {
            series.insert(None, 0);
        }
        gauge.clear();
        for (namespace, value) in series {
            gauge.get_or_create(&Vec::from_iter(namespace.map(|it| ("namespace", it.to_owned())))).set(value);
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}

/// A policy could name any number of rules, so those that this build does not know share a label.
pub fn rule_label(name: &str) -> &'static str {
    rules::named(name).map_or("other", |rule| rule.name)
}
