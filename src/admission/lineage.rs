//! Following an object's owners through Kubewarden's `get_resource` host call.

use serde_json::{Value, json};

use crate::{
    admission::Error,
    model::{Kind, Meta, Object, OwnerRef, Pod, ReplicaSet, read},
    pass::{Change, Scaled},
    protocol::{Coverage, Snapshot},
};

const MAX_READS: u8 = 2;

/// Kubewarden's `kubernetes/get_resource` capability. Both sides are JSON; an error is the host's own text.
pub trait Host {
    fn get_resource(&self, request: &[u8]) -> Result<Vec<u8>, String>;
}

/// The changed object and its owners. Empty if the object has the keep label, which no owner can undo.
pub struct Lineage {
    pub snapshot: Snapshot,
    pub deployment_template: Option<Value>,
}

pub fn read(namespace: &str, change: &Change, host: &dyn Host) -> Result<Lineage, Error> {
    let snapshot = Snapshot { namespace: namespace.into(), coverage: Coverage::Lineage, ..Snapshot::default() };
    let mut reader = Reader { host, reads: 0, snapshot, deployment_template: None };
    match change {
        Change::CreatePod(pod) => reader.add_pod(pod)?,
        Change::Stored(object) => match &**object {
            Object::Pod(pod) => reader.add_pod(pod)?,
            Object::ReplicaSet(set) => reader.add(set.clone())?,
            Object::Workload(_) | Object::Service(_) => {}
        },
        Change::CreateReplicaSet { set, .. } | Change::DeleteReplicaSet { set, .. } => reader.add(set.clone())?,
        Change::ScaleUp(Scaled::Directly(set)) => reader.add((**set).clone())?,
        Change::ScaleUp(Scaled::ByName(name)) => {
            if let Some(Object::ReplicaSet(set)) = reader.get(Kind::ReplicaSet, name)? {
                reader.add(set)?;
            }
        }
    }
    Ok(Lineage { snapshot: reader.snapshot, deployment_template: reader.deployment_template })
}

struct Reader<'a> {
    host: &'a dyn Host,
    reads: u8,
    snapshot: Snapshot,
    deployment_template: Option<Value>,
}

impl Reader<'_> {
    fn add_pod(&mut self, pod: &Pod) -> Result<(), Error> {
        if pod.meta.has_keep_label {
            return Ok(());
        }
        self.snapshot.pods.push(pod.clone());
        match self.controller(&pod.meta, Kind::ReplicaSet)? {
            Some(Object::ReplicaSet(set)) => self.add(set),
            _ => Ok(()),
        }
    }

    fn add(&mut self, set: ReplicaSet) -> Result<(), Error> {
        if !set.meta.has_keep_label
            && let Some(Object::Workload(workload)) = self.controller(&set.meta, Kind::Deployment)?
        {
            self.snapshot.workload = Some(workload);
        }
        self.snapshot.replica_sets.push(set);
        Ok(())
    }

    /// The controller, if it is of this kind and exists. If it is gone, the other owners are looked up too.
    fn controller(&mut self, meta: &Meta, kind: Kind) -> Result<Option<Object>, Error> {
        let Some(controller) = meta.controller().filter(|controller| controller.readable_kind() == Some(kind)) else {
            return Ok(None);
        };
        let found = self.owner(controller)?;
        if found.is_none() {
            for other in meta.owners.iter().filter(|owner| *owner != controller) {
                self.owner(other)?;
            }
        }
        Ok(found)
    }

    /// Records the owner as absent only if a read shows that.
    fn owner(&mut self, owner: &OwnerRef) -> Result<Option<Object>, Error> {
        let Some(kind) = owner.readable_kind() else { return Ok(None) };
        if self.reads >= MAX_READS {
            return Ok(None);
        }
        let found = self.get(kind, &owner.name)?.filter(|found| found.meta().uid == owner.uid);
        if found.is_none() {
            self.snapshot.facts.absent.push(owner.clone());
        }
        Ok(found)
    }

    fn get(&mut self, kind: Kind, name: &str) -> Result<Option<Object>, Error> {
        self.reads += 1;
        // Kubewarden's cache can be five seconds old, and a rollback starts its first pod within fifty milliseconds.
        let request = json!({
            "api_version": kind.api_version(),
            "kind": kind.name(),
            "name": name,
            "namespace": &*self.snapshot.namespace,
            "disable_cache": true,
        });
        match self.host.get_resource(request.to_string().as_bytes()) {
            Ok(json) => match read::with_template(kind, &mut serde_json::Deserializer::from_slice(&json)) {
                Ok((found, _)) if found.object.meta().uid.is_empty() => Err(Error::NoUid { kind, name: name.into() }),
                Ok((found, template)) => {
                    if kind == Kind::Deployment {
                        self.deployment_template = template;
                    }
                    Ok(Some(found.object))
                }
                Err(error) => Err(Error::json(format!("{kind} {name}"), error)),
            },
            // The kind and name matter: a failed discovery says "Cannot find" too.
            Err(error) if error.contains(&format!("Cannot find {}/{kind} named '{name}'", kind.api_version())) => {
                Ok(None)
            }
            Err(cause) => Err(Error::Host { kind, name: name.into(), cause }),
        }
    }
}
