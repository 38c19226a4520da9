//! `replicaset-storm`: a Deployment that makes ReplicaSets without end, because something changes their templates.
//!
//! The controller does not recognise the changed ReplicaSet as its own, takes its name for a hash collision, raises
//! `collisionCount`, and makes another. That count never falls, so the refusal rests on the template too: once the
//! templates agree again, the next ReplicaSet is admitted.

use super::Check;
use crate::{
    model::template::{Values, differences},
    pass::{Case, Change},
    protocol::Severity,
    settings::{Key, Mode, Rule},
    text::{count, list},
};

const COLLISIONS: Key = Key::at_least_one("collisions", 5)
    .about("The Deployment's `collisionCount` from which a changed template is refused.");

pub static RULE: Rule = Rule {
    name: "replicaset-storm",
    finds: "the creation of yet another ReplicaSet whose template is not its Deployment's",
    details: "Creating a ReplicaSet whose template differs from its Deployment's, once `collisionCount` has \
        reached 5. See [storms](#storms).",
    severity: Severity::Critical,
    mode: Mode::Enforce,
    keys: &[COLLISIONS],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check =
    Check::Admission { concerns: |change| matches!(change, Change::CreateReplicaSet { .. }), objection };

fn objection(case: &Case<'_>) -> Option<String> {
    let Change::CreateReplicaSet { template, .. } = case.change else { return None };
    let deployment = case.family.deployment().filter(|it| it.collisions as usize >= case.settings.count(COLLISIONS))?;
    let fields = differences(case.deployment_template?, template.as_ref()?, Values::Hidden);
    (!fields.is_empty()).then(|| {
        format!(
            "its template differs from that of Deployment {} in {}, so the Deployment would not recognise it and would \
             make another, after {} so far. Keep mutating webhooks off ReplicaSets, or have them change the Deployment: \
             kubectl get mutatingwebhookconfigurations",
            deployment.meta.name,
            list(fields.iter().map(|field| field.path.as_str())),
            count(deployment.collisions as usize, "collision"),
        )
    })
}
