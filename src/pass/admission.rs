//! What an admission rule is given.

use serde_json::Value;

use crate::{
    family::Family,
    model::{Object, Pod, ReplicaSet},
    settings::RuleSettings,
    text::Text,
};

/// The requests that some rule may have an opinion on.
pub enum Change {
    CreatePod(Pod),
    CreateReplicaSet {
        set: ReplicaSet,
        template: Option<Value>,
    },
    DeleteReplicaSet {
        set: ReplicaSet,
        user: String,
        spares_pods: bool,
    },
    ScaleUp(Scaled),
    /// No change at all: Kubewarden's audit scanner asks about an object that exists.
    Stored(Object),
}

pub enum Scaled {
    /// As it would be after the update.
    Directly(Box<ReplicaSet>),
    /// Through `/scale`, which gives only the name.
    ByName(Text),
}

/// What an admission rule is shown: the object as it would be, in a family with its owners.
pub struct Case<'a> {
    pub change: &'a Change,
    pub family: &'a Family<'a>,
    pub deployment_template: Option<&'a Value>,
    pub settings: RuleSettings<'a>,
}

impl Case<'_> {
    pub fn undo_command(&self, set: &ReplicaSet) -> Option<String> {
        Some(set.undo_command(&self.family.deployment()?.meta.name, &self.family.snapshot.namespace))
    }
}
