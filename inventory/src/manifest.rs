//! The workloads that a manifest names, as `kubectl rollout status -f` finds them.

use std::io::Read;

use revkeeper_policy::{
    model::{Kind, Role, is_object_name},
    text::Text,
};
use serde_json::Value;

use crate::{decode, dump::Error, settings_file::documents};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, PartialEq)]
pub struct Named {
    pub kind: Kind,
    pub namespace: Option<Text>,
    pub name: Text,
}

/// Objects of other kinds are passed over.
pub fn workloads(input: impl Read) -> Result<Vec<Named>, Error> {
    let mut input = input.take(MAX_BYTES);
    let text = decode::to_string(&mut input).map_err(|cause| Error::new(None, cause))?;
    if input.limit() == 0 {
        return Err(Error::new(None, format!("a manifest may have {} MiB at most", MAX_BYTES >> 20)));
    }
    let mut named = Vec::new();
    for document in documents::<Value>(&text)? {
        let items = document["items"].as_array().or(document.as_array());
        for object in items.map_or(std::slice::from_ref(&document), Vec::as_slice) {
            let field = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
            let Some(kind) =
                Kind::of(field("/apiVersion"), field("/kind")).filter(|kind| kind.role() == Role::Workload)
            else {
                continue;
            };
            if !is_object_name(field("/metadata/name")) {
                return Err(Error::new(None, format!("a {kind} has no usable metadata.name")));
            }
            let namespace = Some(field("/metadata/namespace")).filter(|name| !name.is_empty());
            named.push(Named { kind, namespace: namespace.map(Text::from), name: field("/metadata/name").into() });
        }
    }
    Ok(named)
}
