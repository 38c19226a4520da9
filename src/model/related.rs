//! The objects beside a family that the policy can ask to have looked up, and that bear on its writes.

use serde::{Deserialize, Serialize};

use crate::{
    model::{Selector, Template, Use, is_default},
    text::Text,
    time::Time,
};

/// A template that a StatefulSet or DaemonSet has or had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerRevision {
    pub name: Text,
    pub number: u64,
    pub created: Option<Time>,
    pub template: Option<Template>,
    /// Only those that its pods cannot start without.
    #[serde(default, skip_serializing_if = "is_default")]
    pub uses: Vec<Use>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub name: Text,
    pub selector: Selector,
    pub allows_ready: bool,
    pub allows_unready: bool,
}
