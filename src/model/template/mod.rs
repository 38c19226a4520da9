//! Comparing pod templates the way the Deployment controller does, without keeping them.
//!
//! The digest is taken over JSON, so fields that are newer than this crate count too. It leaves out the
//! `pod-template-hash` label, reads quantities by value, and takes null, empty and absent as the same.
//!
//! Kubernetes makes one distinction that this cannot see without the schema: for a few optional fields, such as a
//! container's `securityContext` or a claim's `storageClassName`, `{}` or `""` differs from absent and starts a rollout.
//! A second digest keeps empty objects and strings, and picks the right ReplicaSet when two are otherwise equal.

mod diff;
mod normal;
mod quantity;
mod stamp;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::normal::{Empty, Normal};
pub use self::{
    diff::{Difference, Values, conceal, differences},
    quantity::{nanos, shown},
    stamp::Stamp,
};
use crate::text::{Text, short_hash};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    digest: Text,
    shape: Text,
}

impl Template {
    pub fn of(template: &Value) -> Self {
        Self { digest: digest(template, Empty::Drop, 16), shape: digest(template, Empty::Keep, 4) }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.digest == other.digest
    }

    /// Stands for the template wherever that is kept whole.
    pub fn key(&self) -> Text {
        format!("{}{}", self.digest, self.shape).into()
    }
}

/// Its init containers, and then the others.
pub fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers"].into_iter().filter_map(|field| template["spec"][field].as_array()).flatten()
}

fn normal_form(template: &Value, empty: Empty) -> Value {
    serde_json::to_value(Normal::of(template, empty)).unwrap_or_default()
}

fn digest(template: &Value, empty: Empty, bytes: usize) -> Text {
    short_hash(&serde_json::to_string(&Normal::of(template, empty)).unwrap_or_default(), bytes)
}
