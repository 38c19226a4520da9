//! The settings of one lane. The defaults are copied from docs/reference/settings.md, and not from the policy.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const DAY: i64 = 24 * 3600;

/// Times are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub debounce: i64,
    /// For both rules. `None` leaves each its default.
    pub settle: Option<i64>,
    pub max_unavailable: usize,
    pub surge_timeout: i64,
    /// That of requested restarts.
    pub strategy: Option<String>,
    pub canary: bool,
    pub min_interval: i64,
    pub closure: Option<Closure>,
    /// For the lane alone. Zero leaves it to the settings for all lanes.
    pub max_workloads: usize,
    /// Whether the rules are enforced that only report by default.
    pub enforces_all: bool,
    /// The wait of every cleanup rule. `None` leaves each its default.
    pub cleanup_wait: Option<i64>,
    pub keep_newest: usize,
}

/// The part of each day in which the window for config changes is closed, in minutes from midnight UTC.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    pub from: i64,
    pub to: i64,
}

impl Closure {
    /// When it began, if the window is closed at this time.
    pub fn began(self, time: i64) -> Option<i64> {
        let elapsed = (time - self.from * 60).rem_euclid(DAY);
        (elapsed < ((self.to - self.from) * 60).rem_euclid(DAY)).then_some(time - elapsed)
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            debounce: 10,
            settle: None,
            max_unavailable: 1,
            surge_timeout: 600,
            strategy: None,
            canary: true,
            min_interval: 0,
            closure: None,
            max_workloads: 0,
            enforces_all: false,
            cleanup_wait: None,
            keep_newest: 2,
        }
    }
}

impl Rules {
    pub fn settle_after_change(&self) -> i64 {
        self.settle.unwrap_or(30)
    }

    pub fn settle_after_request(&self, is_probed: bool) -> i64 {
        self.settle.unwrap_or(if is_probed { 4 } else { 30 })
    }

    /// The wait of a cleanup rule whose default is so many minutes.
    pub fn cleanup_wait_or(&self, minutes: i64) -> i64 {
        self.cleanup_wait.unwrap_or(minutes * 60)
    }

    /// An override that gives a namespace these settings.
    pub fn as_override(&self, namespace: &str) -> Value {
        let duration = |seconds: i64| Value::from(format!("{seconds}s"));
        let mut both = json!({"maxUnavailable": self.max_unavailable, "surgeTimeout": duration(self.surge_timeout)});
        if let Some(settle) = self.settle {
            both["settle"] = duration(settle);
        }
        if self.max_workloads > 0 {
            both["maxWorkloads"] = self.max_workloads.into();
        }
        let mut rules = json!({"restart": both, "config-change": both, "dead-pod": {"keepNewest": self.keep_newest}});
        rules["drain"] = both;
        rules["drain"].as_object_mut().and_then(|keys| keys.remove("maxUnavailable"));
        if let Some(strategy) = &self.strategy {
            rules["restart"]["strategy"] = json!(strategy);
        }
        let change = &mut rules["config-change"];
        (change["debounce"], change["minInterval"]) = (duration(self.debounce), duration(self.min_interval));
        change["canary"] = self.canary.into();
        if let Some(Closure { from, to }) = self.closure {
            let clock = |minutes: i64| format!("{:02}:{:02}", minutes / 60, minutes % 60);
            change["window"] = json!({"from": clock(to), "to": clock(from)});
        }
        let reporting = ["orphan-replicaset", "orphan-pod", "dangling-owner", "blocking-pod"];
        for rule in reporting.into_iter().chain(["drain"]).filter(|_| self.enforces_all) {
            rules[rule]["mode"] = "enforce".into();
        }
        if let Some(wait) = self.cleanup_wait {
            for rule in reporting.into_iter().chain(["dead-pod", "lingering-pod", "surplus-history"]) {
                rules[rule]["after"] = duration(wait);
            }
            rules["dead-pod"]["supersededAfter"] = duration(wait);
        }
        json!({"namespaces": [namespace], "rules": rules})
    }
}
