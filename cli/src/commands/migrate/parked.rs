//! Pods that wait for Wave's scheduler, and that restoring their workload's scheduler does not replace.
//!
//! A pod's scheduler cannot be changed. A StatefulSet stops at its first unready pod, so the restored template never
//! reaches that one, and under OnDelete nothing is replaced at all.

use std::fmt;

use revkeeper_policy::{
    model::{Kind, Object, read::Placed},
    text::Text,
};
use revkeeper_sidecar::cluster::{Call, Client, Error, Scope};
use serde::Serialize;

use super::PARKING_SCHEDULER;

#[derive(Serialize)]
pub struct Parked {
    namespace: Text,
    name: Text,
    /// Its controller, such as `StatefulSet db`.
    owner: String,
}

pub async fn find(client: &Client, scopes: &[Scope]) -> Result<Vec<Parked>, Error> {
    let mut parked = Vec::new();
    for scope in scopes {
        let call = Call::new("list", Kind::Pod, scope.as_deref())
            .query("fieldSelector", format!("spec.schedulerName={PARKING_SCHEDULER}"));
        for Placed { namespace, object } in client.gather(Kind::Pod, call).await? {
            let meta = object.meta();
            let Some(owner) = meta.controller() else { continue };
            let stays = match meta.direct_workload() {
                None => false,
                Some(Kind::StatefulSet) => true,
                Some(kind) => {
                    let found = client.get(kind, &namespace, &owner.name).await?;
                    matches!(found, Some(Object::Workload(workload)) if workload.on_delete)
                }
            };
            if stays && !meta.is_terminating() {
                parked.push(Parked { namespace, name: meta.name.clone(), owner: owner.to_string() });
            }
        }
    }
    Ok(parked)
}

impl fmt::Display for Parked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { namespace, name, owner } = self;
        write!(f, "  pod {name} has to go before {owner} can start it: kubectl delete pod/{name} -n {namespace}")
    }
}
