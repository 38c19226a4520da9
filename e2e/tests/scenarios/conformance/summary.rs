//! What revkeeper can observe of a lane, without the names, times and versions that are left to chance.

use revkeeper_e2e::Object;
use revkeeper_e2e_common::{
    kubelet::Run,
    object::{items, text},
};

use super::pair::Side;

const KINDS: [(&str, &[&str]); 6] = [
    ("Deployment", &["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"]),
    ("ReplicaSet", &["replicas", "readyReplicas", "availableReplicas"]),
    ("StatefulSet", &["replicas", "updatedReplicas", "currentReplicas", "readyReplicas", "availableReplicas"]),
    ("DaemonSet", &["desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"]),
    ("PodDisruptionBudget", &["currentHealthy", "desiredHealthy", "disruptionsAllowed", "expectedPods"]),
    ("Pod", &[]),
];

/// A line for each object.
pub fn of(side: &Side<'_>) -> String {
    let mut lines = Vec::new();
    for (kind, counts) in KINDS {
        for object in side.all(kind) {
            let counts = String::from_iter(counts.iter().map(|field| format!(" {field} {}", object.count(field))));
            let owners = Vec::from_iter(items(&object["metadata"]["ownerReferences"]).map(|it| text(&it["kind"])));
            let (image, is_going) = (object.image(), object.is_terminating());
            lines.push(format!("{kind} {image}{counts} {} owners {owners:?} terminating {is_going}", more(&object)));
        }
    }
    lines.sort();
    lines.join("\n")
}

fn more(object: &Object) -> String {
    let (status, observed) = (&object["status"], object.is_observed());
    let revision = &object["metadata"]["annotations"]["deployment.kubernetes.io/revision"];
    match object.kind() {
        "Deployment" => {
            format!("revision {revision} observed {observed} {}", object.condition("Progressing")["reason"])
        }
        "ReplicaSet" => format!("revision {revision} observed {observed} wants {}", object["spec"]["replicas"]),
        "StatefulSet" => {
            format!("observed {observed} at one revision {}", status["currentRevision"] == status["updateRevision"])
        }
        "DaemonSet" => format!("observed {observed}"),
        "Pod" => {
            let name = if object.controller()["kind"] == "StatefulSet" { object.name() } else { "" };
            let read = Run::of(&status["containerStatuses"][0]).read;
            format!(
                "{name} {} ready {} app {:?} read {read:?}",
                status["phase"],
                object.is_serving(),
                object.label("app")
            )
        }
        _ => String::new(),
    }
}
