//! Reading an object that has a value which its slim form cannot hold.
//!
//! Such an object is marked [`Meta::unreadable`](crate::model::Meta::unreadable), and keeps enough to be placed in its
//! family. One odd object then stops that family alone. Admission does not read this way: it judges one object.

use std::{fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, IgnoredAny},
};
use serde_json::{Map, Value, json, value::RawValue};

use super::{Placed, Whole, meta::Metadata, pod, service, workload};
use crate::model::{Kind, Object, Role, surroundings::PodSpec};

/// For a dump, where metadata that cannot be read, or a spec that is no map, shows a broken file.
/// It also gives the pod template of a workload or ReplicaSet, and what a diagnosis may need of a pod's spec.
pub fn read<'de, D: Deserializer<'de>>(kind: Kind, input: D) -> Result<(Placed, Option<Value>), D::Error> {
    parts::<Metadata, D>(kind, input)
}

/// For what an API server sent. It fails only if the object cannot even be named.
pub fn from_json(kind: Kind, json: &[u8]) -> serde_json::Result<Placed> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        metadata: &'a RawValue,
    }
    let error = match super::from_json(kind, json) {
        Ok(placed) => return Ok(placed),
        Err(error) => error,
    };
    let read = |json: &[u8]| parts::<Part<Metadata>, _>(kind, &mut serde_json::Deserializer::from_slice(json));
    let mut placed = match read(json) {
        Ok((placed, _)) => placed,
        Err(_) => {
            let Head { metadata } = serde_json::from_slice(json)?;
            read(format!("{{\"metadata\":{metadata}}}").as_bytes())?.0
        }
    };
    let meta = placed.object.meta_mut();
    if meta.name.is_empty() {
        return Err(error);
    }
    meta.unreadable.get_or_insert_with(|| "its spec or status has an unexpected form".into());
    Ok(placed)
}

fn parts<'de, M, D>(kind: Kind, input: D) -> Result<(Placed, Option<Value>), D::Error>
where
    M: Deserialize<'de> + Into<Part<Metadata>>,
    D: Deserializer<'de>,
{
    match kind.role() {
        Role::Pod => {
            let mut parts = Parts::<M, _, _>::deserialize(input)?;
            let spec = parts.spec.as_mut().map(|spec| Value::Object(std::mem::take(&mut spec.fields)));
            Ok((parts.slim(pod::pod), spec))
        }
        Role::Service => Ok((Parts::<M, _, _>::deserialize(input)?.slim(service), None)),
        Role::Workload | Role::ReplicaSet | Role::Batch => {
            let mut parts = Parts::<M, workload::Spec, _>::deserialize(input)?;
            let template = parts.spec.as_mut().and_then(|spec| spec.fields.remove("template"));
            let placed =
                parts.slim(|metadata, spec, status| workload::workload_or_replica_set(kind, metadata, spec, status));
            Ok((placed, template))
        }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
#[serde(bound = "M: Deserialize<'de>, Spec: DeserializeOwned + Default, Status: DeserializeOwned + Default")]
struct Parts<M, Spec, Status> {
    metadata: M,
    spec: Option<Part<Spec>>,
    status: Option<Part<Status>>,
}

impl<M: Into<Part<Metadata>>, Spec: Default, Status: Default> Parts<M, Spec, Status> {
    fn slim(self, slim: impl FnOnce(Metadata, Spec, Status) -> Object) -> Placed {
        let (metadata, spec, status) =
            (self.metadata.into(), self.spec.unwrap_or_default(), self.status.unwrap_or_default());
        let faults = [("metadata", metadata.bad_field), ("spec", spec.bad_field), ("status", status.bad_field)];
        // The value is not quoted, since it could be anything.
        let cause = faults.into_iter().find_map(|(part, key)| Some(format!("{part}.{} has an unexpected value", key?)));
        // Without a status it is neither dead nor serving, so nothing takes it for spare or relies on it.
        let status = if cause.is_some() { None } else { Some(status.value) };
        let mut placed = Whole { metadata: metadata.value, spec: Some(spec.value), status }.slim(slim);
        placed.object.meta_mut().unreadable = cause.map(Into::into);
        placed
    }
}

/// The metadata, spec or status, without the fields that cannot be read.
#[derive(Default)]
struct Part<T> {
    value: T,
    bad_field: Option<String>,
    /// Those that were set aside, as they came.
    fields: Map<String, Value>,
}

impl From<Metadata> for Part<Metadata> {
    fn from(value: Metadata) -> Self {
        Self { value, bad_field: None, fields: Map::new() }
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(PartVisitor(PhantomData))
    }
}

struct PartVisitor<T>(PhantomData<T>);

impl<'de, T: DeserializeOwned> de::Visitor<'de> for PartVisitor<T> {
    type Value = Part<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    /// A stream cannot go on after an error, so the fields that `T` reads are set aside first. The rest are skipped.
    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Part<T>, A::Error> {
        let mut wanted: &[&str] = &[];
        let _ = T::deserialize(FieldNames(&mut wanted));
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            match wanted.iter().chain(&PodSpec::FIELDS).chain(&["hostNetwork"]).find(|name| **name == key) {
                Some(name) if fields.contains_key(*name) => return Err(de::Error::duplicate_field(name)),
                Some(_) => drop(fields.insert(key, map.next_value()?)),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if let Ok(value) = T::deserialize(&fields) {
            return Ok(Part { value, bad_field: None, fields });
        }
        let mut bad_field = None;
        fields.retain(|key, value| {
            let is_readable = T::deserialize(json!({key: value})).is_ok();
            if !is_readable {
                bad_field.get_or_insert_with(|| key.clone());
            }
            is_readable
        });
        Ok(Part { value: T::deserialize(&fields).map_err(de::Error::custom)?, bad_field, fields })
    }
}

/// Learns the names of a struct's fields, by being asked for that struct.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: de::Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no data"))
    }

    fn deserialize_struct<V: de::Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_object_without_a_name_is_an_error_from_a_cluster() {
        let cause = |json: &str| from_json(Kind::Pod, json.as_bytes()).map(|it| it.object.meta().unreadable.clone());
        // A huge grace period gives such a year.
        let far = r#"{"metadata": {"name": "a", "deletionTimestamp": "33658-09-27T01:46:40Z"}}"#;
        assert_eq!(cause(far).unwrap().as_deref(), Some("metadata.deletionTimestamp has an unexpected value"));
        assert!(cause(r#"{"metadata": {"name": "a"}, "status": 3}"#).unwrap().is_some());
        assert_eq!(cause(r#"{"metadata": {"name": "a"}}"#).unwrap(), None);
        assert!(cause(r#"{"metadata": {"name": 3}}"#).is_err());
    }
}
