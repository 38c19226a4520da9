//! What the oracle is told of a lane: each version of each object, each of revkeeper's writes, and when a sidecar could
//! not be counted on to see things.

use std::{collections::BTreeMap, fmt, ops::RangeInclusive, sync::Arc};

use jiff::Timestamp;
use serde_json::Value;

use super::{Kind, Version};
use crate::lane::Lane;

#[derive(Clone)]
pub struct Event {
    /// When it happened, or on a real cluster a little later.
    pub seen: Timestamp,
    pub key: (Kind, String),
    /// `None` once it is gone.
    pub version: Option<Arc<Version>>,
}

/// One of revkeeper's attempts to write, whatever came of it.
#[derive(Clone)]
pub struct Write {
    pub verb: String,
    /// With the subresource: `pods/eviction`.
    pub resource: String,
    pub name: String,
    pub body: Value,
    /// Zero if that is not known.
    pub code: u16,
    pub received: Timestamp,
    /// From the oldest evidence that its process may rightly have gone by, until the history has surely shown the write.
    pub window: RangeInclusive<Timestamp>,
}

/// In Unix seconds.
pub type Span = RangeInclusive<i64>;

/// What the processes could see.
#[derive(Clone, Default)]
pub struct Sight {
    /// When no sidecar was at work, or the one that was saw things late or not at all.
    pub late: Vec<Span>,
    /// When a process was at work that had not followed the workloads all along.
    pub forgetful: Vec<Span>,
    /// Whether the resourceVersions of pods and of config come from different counters.
    pub has_split_versions: bool,
    /// By node, when it was cordoned, and when `restart --node` ran for it.
    pub cordons: BTreeMap<String, Vec<Span>>,
    pub node_requests: BTreeMap<String, Vec<Span>>,
}

pub(super) fn overlaps(spans: &[Span], span: &Span) -> bool {
    spans.iter().rev().any(|other| other.start() <= span.end() && span.start() <= other.end())
}

impl Sight {
    /// Nothing can be counted on to have been seen at once.
    pub fn none() -> Self {
        Self { late: vec![i64::MIN..=i64::MAX], ..Self::default() }
    }

    pub(super) fn is_prompt(&self, span: &Span) -> bool {
        !overlaps(&self.late, span)
    }

    pub(super) fn is_unbroken(&self, span: &Span) -> bool {
        !overlaps(&self.forgetful, span)
    }
}

impl Event {
    /// The config and the findings concern every workload of their lane.
    pub fn concerns(&self, lane: &Lane, workload: usize) -> bool {
        let (kind, name) = &self.key;
        matches!(kind, Kind::ConfigMap | Kind::Secret | Kind::Event) || lane.workload_of(name) == workload
    }
}

impl Write {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = &self.key;
        write!(f, "{:.3} {} {kind:?} {name} ", self.seen, self.seen.as_second())?;
        match &self.version {
            Some(version) => version.fmt(f),
            None => f.write_str("is gone"),
        }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { received, verb, resource, name, code, body, .. } = self;
        write!(f, "{received:.3} {} REVKEEPER {verb} {resource} {name}: {code} {body}", received.as_second())
    }
}
