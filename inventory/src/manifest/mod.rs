//! The objects of a manifest, as Helm, Kustomize and people write them, and whether a cluster has them.

mod applier;
mod compare;

use std::io::Read;

use revkeeper_policy::{
    model::{Kind, is_object_name},
    text::Text,
};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

pub use self::applier::difference;
use crate::{decode, dump::Error};

const MAX_BYTES: u64 = 64 << 20;
/// In seconds. A Job that stays this long after it has finished is still there when a pipeline looks.
const SHORT_LIFE: u64 = 300;

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<Text>,
    /// `None` if it has only a `generateName`.
    pub name: Option<Text>,
    pub body: Value,
}

impl Manifest {
    pub fn known_kind(&self) -> Option<Kind> {
        let is_batch = |kind: &Kind| kind.name() == self.kind && kind.api_version() == self.api_version;
        Kind::of(&self.api_version, &self.kind).or(Kind::BATCH.into_iter().find(is_batch))
    }

    /// Whether it is of no group of Kubernetes' own, so that an operator may make pods for it.
    pub fn is_custom(&self) -> bool {
        self.api_version.split_once('/').is_some_and(|(group, _)| group.contains('.') && !group.ends_with(".k8s.io"))
    }

    /// Whether it need not be in the cluster after a release: a hook, or a Job that soon removes itself.
    pub fn is_transient(&self) -> bool {
        let annotations = &self.body["metadata"]["annotations"];
        ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|hook| annotations[hook].is_string())
            || self.body["spec"]["ttlSecondsAfterFinished"].as_u64().is_some_and(|seconds| seconds < SHORT_LIFE)
    }
}

/// Documents that are no objects, such as empty ones or a chart's values, are passed over.
pub fn read(input: impl Read) -> Result<Vec<Manifest>, Error> {
    let mut input = input.take(MAX_BYTES);
    let text = decode::to_string(&mut input).map_err(|cause| Error::new(None, cause))?;
    if input.limit() == 0 {
        return Err(Error::new(None, format!("a manifest may have {} MiB at most", MAX_BYTES >> 20)));
    }
    let mut options = decode::yaml_options(text.len() + decode::MAX_ALIASED_BYTES);
    // Charts often repeat a label, and Helm and kubectl take the last.
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    // To those two, an unquoted `no` is false.
    options.strict_booleans = false;
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
        let (place, cause) = decode::yaml_fault(&error);
        Error::new(place, cause)
    })?;
    let mut manifests = Vec::new();
    for document in documents {
        add(document, &mut manifests).map_err(|cause| {
            Error::new(None, format!("object {}{}: {cause}", manifests.len() + 1, after(&manifests)))
        })?;
    }
    Ok(manifests)
}

fn after(manifests: &[Manifest]) -> String {
    let named = |last: &Manifest| Some(format!(", after {} {}", last.kind, last.name.as_ref()?));
    manifests.last().and_then(named).unwrap_or_default()
}

fn add(mut body: Value, manifests: &mut Vec<Manifest>) -> Result<(), String> {
    let is_list = body["kind"].as_str().is_none_or(|kind| kind.ends_with("List"));
    let items = if body.is_array() { Some(&mut body) } else { body.get_mut("items").filter(|_| is_list) };
    if let Some(items) = items {
        let items = items.as_array_mut().map(std::mem::take).unwrap_or_default();
        return items.into_iter().try_for_each(|item| add(item, manifests));
    }
    let field = |pointer| body.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
    if body["metadata"].is_null() && body["spec"].is_null() {
        return Ok(());
    }
    let kind = field("/kind").ok_or("it has no kind")?;
    let api_version = field("/apiVersion").ok_or_else(|| format!("a {kind} has no apiVersion"))?;
    let (name, namespace) = (field("/metadata/name"), field("/metadata/namespace"));
    let manifest = Manifest {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: namespace.map(Text::from),
        name: name.map(Text::from),
        body: Value::Null,
    };
    let near = Kind::WORKLOADS.into_iter().find(|ours| ours.name().eq_ignore_ascii_case(kind));
    match (manifest.known_kind(), near) {
        (None, Some(near)) if !manifest.is_custom() => {
            return Err(format!("{kind} in {api_version} should be {near} in {}", near.api_version()));
        }
        (Some(_), _) if !name.map_or(field("/metadata/generateName").is_some(), is_object_name) => {
            return Err(format!("a {kind} has no usable metadata.name"));
        }
        (Some(_), _) if !namespace.is_none_or(is_object_name) => {
            return Err(format!("a {kind} has no usable metadata.namespace"));
        }
        _ => {}
    }
    manifests.push(Manifest { body, ..manifest });
    Ok(())
}
