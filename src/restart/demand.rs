//! What a rule asks of the engine: that these pods be replaced, for this reason, in this way.

use std::collections::BTreeSet;

use super::{Limits, OffNode, Stage, own_strategy};
use crate::{
    family::Member,
    model::{Labels, Pod, Use, Workload, is_config_label},
    pass::Pass,
    protocol::{LabelChanges, Snapshot},
    settings::{Rule, Strategy},
    text::{Text, clip, list},
    time::Time,
};

const YEAR_2001: i64 = 978_307_200;

pub struct Demand {
    pub rule: &'static Rule,
    pub pods: Outdated,
    pub cause: Cause,
    /// The error is about a label or annotation that cannot be read.
    pub strategy: Result<Strategy, String>,
    /// Whether the template is stamped where the strategy cannot work.
    pub falls_back: bool,
    pub limits: Limits,
    /// How far it has got, beyond what the pods show.
    pub stage: Stage,
    /// Why its rule wants no pod to go just now.
    pub hold: Option<Hold>,
    /// What has to be on the workload before any pod goes, if it is not yet.
    pub unrecorded: Option<Unrecorded>,
}

/// Which pods are to be replaced.
#[derive(Default)]
pub struct Outdated {
    pub cutoff: Time,
    /// The UIDs of the pods that are to go although the cutoff does not cover them.
    pub named: BTreeSet<Text>,
    /// The UIDs of pods that stay, but prove nothing, since they may have the old config.
    pub doubted: BTreeSet<Text>,
}

pub enum Cause {
    /// The text completes "created before 09:30, when ...".
    Cutoff(&'static str),
    /// With the objects that have changed, where the labels name them.
    Config(Vec<Changed>),
    Node(OffNode),
}

pub struct Changed {
    pub object: Use,
    pub at: Time,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// Further changes are gathered until then. A pod that was replaced now might have to go again.
    Gathering(Time),
    /// The config cannot be read or used. The rule has said why.
    Reported,
}

/// A change that the workload's labels have yet to take in.
pub struct Unrecorded {
    /// Such as `Secret db changed`.
    pub what: String,
    pub labels: LabelChanges,
}

impl Outdated {
    pub fn includes(&self, pod: &Pod) -> bool {
        pod.is_older_than(self.cutoff) || self.named.contains(&pod.meta.uid)
    }
}

impl Demand {
    /// The running rule's demand that the pods from before `cutoff` be evicted, within its limits.
    ///
    /// The cutoff must not move on as time passes, or each replacement would be replaced in its turn.
    pub fn before(cutoff: Time, event: &'static str, workload: &Workload, pass: &mut Pass<'_>) -> Option<Self> {
        Self::new(Outdated { cutoff, ..Outdated::default() }, Cause::Cutoff(event), workload, pass)
    }

    /// `None` where nothing is restarted: in an audit, in a workload that is being deleted, and under the keep label.
    pub(super) fn new(pods: Outdated, cause: Cause, workload: &Workload, pass: &mut Pass<'_>) -> Option<Self> {
        if pass.now().is_none() || workload.meta.is_terminating() {
            return None;
        }
        if let Some(reason) = Member::from(workload).keep_label_reason() {
            pass.keep(workload.into(), reason);
            return None;
        }
        let strategy = own_strategy(workload).and_then(|own| match own {
            None | Some(Strategy::Auto | Strategy::Evict) => Ok(Strategy::Evict),
            Some(other) => Err(format!("it asks for the strategy {}, and this rule can only evict", other.name())),
        });
        Some(Self {
            rule: pass.rule,
            pods,
            cause,
            strategy,
            falls_back: false,
            limits: Limits::of(pass.rule, workload, pass),
            stage: Stage::default(),
            hold: None,
            unrecorded: None,
        })
    }

    pub fn is_for_config(&self) -> bool {
        matches!(self.cause, Cause::Config(_))
    }

    pub fn off_node(&self) -> Option<&OffNode> {
        if let Cause::Node(off_node) = &self.cause { Some(off_node) } else { None }
    }

    pub fn is_for_node(&self) -> bool {
        self.off_node().is_some()
    }

    pub fn is_asked_off_node(&self) -> bool {
        self.off_node().is_some_and(|off_node| off_node.is_asked)
    }

    /// Whether no pod may go for it before its replacement is there.
    pub fn only_surges(&self) -> bool {
        self.off_node().is_some_and(|off_node| !off_node.is_asked)
    }

    pub fn changes(&self) -> &[Changed] {
        match &self.cause {
            Cause::Config(changes) => changes,
            Cause::Cutoff(_) | Cause::Node(_) => &[],
        }
    }

    /// When it was made. What failed before then failed on something else.
    pub fn made(&self) -> Time {
        self.off_node().map(|off_node| off_node.since).or(self.stage.recorded).unwrap_or(self.pods.cutoff)
    }

    /// Completes "a pod ...", or "3 pods ..." with the oldest of them.
    pub fn describe(&self, pod: &Pod, verb: &str, snapshot: &Snapshot) -> String {
        if let Some(off_node) = self.off_node() {
            return off_node.describe(pod, snapshot);
        }
        let cutoff = self.pods.cutoff;
        if let Cause::Cutoff(event) = self.cause {
            return format!("{verb} before {cutoff}, when {event}");
        }
        let objects = match self.changes() {
            [] => String::new(),
            changes => format!(" ({})", Changed::names(changes)),
        };
        if pod.is_older_than(cutoff) {
            return format!("{verb} before {cutoff}, when its config changed{objects}");
        }
        format!("started before its config changed{objects}")
    }
}

impl Changed {
    /// `ConfigMap app, Secret db`.
    pub fn names(changes: &[Self]) -> String {
        let names: BTreeSet<String> = changes.iter().map(|change| change.object.to_string()).collect();
        list(names.iter().map(String::as_str))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("label {label} is \"{}\", which is not a time in Unix seconds, so nothing is restarted", clip(.value, 63))]
pub struct BadCutoff {
    pub label: &'static str,
    pub value: String,
}

/// The time in a label that holds Unix seconds.
pub fn cutoff(labels: &Labels, label: &'static str) -> Result<Option<Time>, BadCutoff> {
    let Some(value) = labels.get(label) else { return Ok(None) };
    // Only revkeeper writes the config labels. In any other, a date such as 20261225 would be a day in 1970,
    // and restart nothing without a word.
    let is_meant = |time: &Time| is_config_label(label) || time.unix() == 0 || time.unix() >= YEAR_2001;
    Time::from_label(value).filter(is_meant).map(Some).ok_or_else(|| BadCutoff { label, value: value.into() })
}

/// The advice for a change that has failed. Nothing shows which of several objects is at fault.
pub fn correction(objects: &str) -> String {
    if objects.contains(',') {
        format!("correct whichever of {objects} is at fault")
    } else {
        format!("correct {objects}")
    }
}
