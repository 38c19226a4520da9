//! What an admission rule is given.

use serde_json::Value;

use crate::{
    family::{Family, undo_command},
    model::{Object, Pod, ReplicaSet, Source},
    settings::RuleSettings,
    text::{Text, command_line},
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
    Stored(Box<Object>),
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
    /// How to make `set` the current revision again.
    pub fn way_back(&self, set: &ReplicaSet) -> Option<String> {
        let deployment = self.family.deployment()?;
        Some(match deployment.source.as_deref() {
            None => command_line(&undo_command(deployment, &self.family.snapshot.namespace, set.revision)),
            Some(Source::Helm { release, namespace, .. }) => {
                format!("use helm rollback, with a revision from helm history {release} -n {namespace}")
            }
            Some(source) => format!("revert the change in {source}"),
        })
    }
}
