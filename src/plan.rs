//! What the policy answers to a snapshot.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::{
    config::{Pattern, Read},
    lookup::Lookup,
    model::{Kind, ObjectName, Text, is_default},
    premise::Premise,
    restart::canary::Consumer,
    rules,
    status::Status,
    surge,
    text::short_hash,
    time::Time,
    tracking::Tracking,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub schema: u32,
    pub directives: Vec<Directive>,
    /// What stays although a rule looked at it, or because the evidence is unclear.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kept: Vec<Kept>,
    /// The [timers](crate::timer) that are running. The caller notes when it first saw each, returns those times in
    /// the next snapshot, and forgets those that a plan no longer has.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marks: Vec<Text>,
    /// When the answer changes even if no object does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub look_again: Option<Time>,
    /// The ConfigMaps and Secrets that the answer depends on. A plan whose snapshot did not answer exactly these is
    /// provisional: the caller reads them, and asks again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads: Vec<Read>,
    /// How far the restart that the workload's label asks for has got.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restart: Option<Progress>,
    /// What is known of the workload's config beyond its labels. The caller returns it in the next snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tracking: Option<Tracking>,
    /// What would make the answer more exact. The caller looks up what it can, and asks again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lookups: BTreeSet<Lookup>,
    /// Only if the snapshot asks for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    /// Like `reads`, for the objects that the workload names by a pattern.
    #[serde(default, skip_serializing_if = "is_default")]
    pub patterns: Vec<Pattern>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<Turn>,
    /// How the workload is getting on with each changed ConfigMap and Secret. The caller shows it to their other consumers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub consumes: Vec<Consumer>,
    /// Since when a restart that is due, on request or for a change of config, has not advanced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blocked_since: Option<Time>,
}

/// A workload's claim to be among those that restart at once. It lasts until a plan no longer has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    /// Names the workloads that share the limit.
    pub pool: Text,
    pub limit: usize,
    /// Whether its objects show that it has begun, so that it comes before those that have not.
    pub is_under_way: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub cutoff: Time,
    /// Live pods from before the cutoff.
    pub outdated: usize,
    pub desired: usize,
    pub available: usize,
    /// What the next step waits for.
    pub waiting: Option<String>,
    /// Whether that is for someone to change the workload.
    pub refused: bool,
}

impl Progress {
    pub fn is_done(&self) -> bool {
        self.outdated == 0 && self.waiting.is_none()
    }
}

/// All that a policy can change in a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// `None` removes the label.
    pub labels: BTreeMap<Text, Option<Text>>,
    /// The value for [`crate::model::STAMP_ANNOTATION`] in the pod template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stamp: Option<Time>,
    /// The value for [`crate::model::RESTARTED_ANNOTATION`] in the pod template.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restarted: Option<Time>,
}

impl Patch {
    pub fn starts_rollout(&self) -> bool {
        self.stamp.is_some() || self.restarted.is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Directive {
    pub rule: Text,
    pub action: Action,
    pub reason: String,
    pub target: Target,
    /// On a report: the write that it would be, once its wait is over and its rule is enforced.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pending: Option<Action>,
    /// On a report: when its wait is over.
    #[serde(default, skip_serializing_if = "is_default")]
    pub not_before: Option<Time>,
    /// On deleting a ReplicaSet: leave its pods running, with this as their draining annotation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drain: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub patch: Option<Patch>,
    /// On a write: what the sidecar has to confirm first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rests_on: Vec<Premise>,
    /// It stays the same for as long as the finding lasts, however the reason changes. See [`Self::id`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub severity: Option<Severity>,
    /// What to do about it. The reason ends with this too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fix: Option<String>,
    /// On an eviction: why a disruption budget would refuse it now. The reason has this too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub obstacle: Option<String>,
    /// On patching a pod.
    #[serde(default, skip_serializing_if = "is_default")]
    pub surge: Option<surge::Step>,
}

/// What a [`Directive`] amounts to. Schema 1 spells the last three as the action `report`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// The write is to be made now.
    Due(Action),
    /// Its wait is not over. It then becomes this action, which may be a report, if its rule is enforced.
    Waiting { until: Time, then: Action },
    /// The write would be made now, if its rule were enforced.
    NotEnforced(Action),
    /// There is nothing to write.
    Informational,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Routine upkeep.
    Info,
    /// Something runs that nobody meant to, or does not go.
    Warning,
    /// The workload is failing, or is about to.
    Critical,
}

pub(crate) fn finding_id(rule: &str, uid: &str, topic: &str) -> Text {
    short_hash(&format!("{rule}/{uid}/{topic}"), 8)
}

impl Directive {
    /// A module of the first release gives none, so its findings are told apart by rule and target.
    pub fn id(&self) -> Text {
        self.id.clone().unwrap_or_else(|| finding_id(&self.rule, &self.target.uid, ""))
    }

    pub fn severity(&self) -> Severity {
        self.severity.or(rules::named(&self.rule).map(|rule| rule.severity)).unwrap_or(Severity::Warning)
    }

    /// The reason without the fix.
    pub fn cause(&self) -> &str {
        let cause = self.fix.as_ref().and_then(|fix| self.reason.strip_suffix(fix)?.strip_suffix("; "));
        cause.unwrap_or(&self.reason)
    }

    /// Turns a write into the report that it is where nothing is enforced.
    pub fn hold_back(&mut self) {
        if self.action.writes() {
            self.pending = Some(std::mem::replace(&mut self.action, Action::Report));
            (self.drain, self.patch, self.surge, self.rests_on) = (None, None, None, Vec::new());
        }
    }

    /// Whether it takes back the move of a pod, which is a write of revkeeper's own.
    pub fn undoes_surge(&self) -> bool {
        self.action == Action::Patch && self.surge.is_some() && !self.begins_surge()
    }

    pub fn begins_surge(&self) -> bool {
        matches!(self.surge, Some(surge::Step::Move { .. }))
    }

    pub fn disposition(&self) -> Disposition {
        if self.action.writes() {
            return Disposition::Due(self.action);
        }
        match (self.not_before, self.pending) {
            (Some(until), pending) => Disposition::Waiting { until, then: pending.unwrap_or(Action::Report) },
            (None, Some(pending)) if pending.writes() => Disposition::NotEnforced(pending),
            (None, _) => Disposition::Informational,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Delete,
    Evict,
    Patch,
    Report,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Evict => "evict",
            Self::Patch => "patch",
            Self::Report => "report",
        }
    }

    pub fn writes(self) -> bool {
        self != Self::Report
    }
}

/// An [`ObjectName`] with a UID, which tells the object from an earlier or later one of that name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Target {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
    pub uid: Text,
}

impl Target {
    pub fn new(ObjectName { namespace, kind, name }: ObjectName, uid: Text) -> Self {
        Self { kind, namespace, name, uid }
    }

    pub fn object_name(&self) -> ObjectName {
        ObjectName { namespace: self.namespace.clone(), kind: self.kind, name: self.name.clone() }
    }
}

/// As kubectl takes it: `pod/web-7cc558855f-x2x9k`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.singular(), self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// `None` when its standing is unknown, so that no rule looks at it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<Text>,
    pub reason: String,
    pub target: Target,
}
