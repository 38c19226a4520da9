//! Reading Kubernetes objects into slim ones. Fields that no rule needs are skipped without being built.
//!
//! Works with any serde format. Null and absent are the same, as they are to Kubernetes.

mod diagnosis;
mod kinds;
pub mod lenient;
pub mod meta;
mod node_clock;
pub mod pod;
mod workload;

use serde::{Deserialize, Deserializer};

pub(crate) use self::meta::only as metadata;
use crate::{
    model::{Kind, Labels, Object, Port, Role, Service, ServicePort},
    text::Text,
};

/// A slim object and its namespace, which is empty if the object named none.
#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    pub namespace: Text,
    pub object: Object,
}

/// Reads one object whose kind is already known.
pub fn object<'de, D: Deserializer<'de>>(kind: Kind, input: D) -> Result<Placed, D::Error> {
    match kind.role() {
        Role::Workload | Role::Batch => Whole::deserialize(input)
            .map(|whole| whole.slim(|metadata, spec, status| workload::workload(kind, metadata, spec, status))),
        Role::ReplicaSet => Whole::deserialize(input).map(|whole| whole.slim(workload::replica_set)),
        Role::Pod => Whole::deserialize(input).map(|whole| whole.slim(pod::pod)),
        Role::Service => Whole::deserialize(input).map(|whole| whole.slim(service)),
    }
}

/// Like [`object`], and also gives the whole pod template of a Deployment or ReplicaSet.
pub fn with_template<'de, D: Deserializer<'de>>(
    kind: Kind,
    input: D,
) -> Result<(Placed, Option<serde_json::Value>), D::Error> {
    if !kind.uses_replica_sets() && kind != Kind::ReplicaSet {
        return object(kind, input).map(|placed| (placed, None));
    }
    let slim = |metadata, spec, status| workload::workload_or_replica_set(kind, metadata, spec, status);
    let whole = Whole::<workload::Spec, _>::deserialize(input)?;
    let template = whole.spec.as_ref().and_then(|spec| spec.template.clone());
    Ok((whole.slim(slim), template))
}

pub fn from_json(kind: Kind, json: &[u8]) -> serde_json::Result<Placed> {
    object(kind, &mut serde_json::Deserializer::from_slice(json))
}

#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
struct Whole<Spec, Status> {
    metadata: meta::Metadata,
    spec: Option<Spec>,
    status: Option<Status>,
}

impl<Spec: Default, Status: Default> Whole<Spec, Status> {
    fn slim(mut self, slim: impl FnOnce(meta::Metadata, Spec, Status) -> Object) -> Placed {
        let namespace = self.metadata.namespace.take().unwrap_or_default();
        Placed {
            namespace,
            object: slim(self.metadata, self.spec.unwrap_or_default(), self.status.unwrap_or_default()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Service's spec")]
struct ServiceSpec {
    selector: Labels,
    ports: Option<Vec<PortSpec>>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<String>,
    r#type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a Service's port")]
struct PortSpec {
    port: u16,
    target_port: Option<Port>,
}

fn service(metadata: meta::Metadata, spec: ServiceSpec, _: serde::de::IgnoredAny) -> Object {
    let mut meta = metadata.slim();
    meta.labels = Labels::default();
    let port = |PortSpec { port, target_port }| ServicePort { port, target: target_port.unwrap_or(Port::Number(port)) };
    // An ExternalName Service's selector is ignored.
    let is_external = spec.r#type.as_deref() == Some("ExternalName");
    Object::Service(Service {
        meta,
        selector: if is_external { Labels::default() } else { spec.selector },
        ports: spec.ports.into_iter().flatten().map(port).collect(),
        is_headless: spec.cluster_ip.as_deref() == Some("None"),
    })
}
