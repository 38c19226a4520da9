//! The ConfigMaps and Secrets that a workload consumes.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{is_default, is_object_name},
    text::{Text, short_hash},
};

/// Wave's and Reloader's annotations that opt in, with the value `true`.
pub const THEIR_OPT_INS: [&str; 2] = ["wave.pusher.com/update-on-config-change", "reloader.stakater.com/auto"];
/// The annotations that list further objects.
pub const EXTRAS: [(&str, ConfigKind); 4] = [
    ("revkeeper/extra-configmaps", ConfigKind::ConfigMap),
    ("revkeeper/extra-secrets", ConfigKind::Secret),
    ("wave.pusher.com/extra-configmaps", ConfigKind::ConfigMap),
    ("wave.pusher.com/extra-secrets", ConfigKind::Secret),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ConfigKind {
    ConfigMap,
    Secret,
}

impl ConfigKind {
    pub fn as_plural_noun(self) -> &'static str {
        match self {
            Self::ConfigMap => "ConfigMaps",
            Self::Secret => "Secrets",
        }
    }

    /// As URLs and RBAC rules have it.
    pub fn plural(self) -> &'static str {
        match self {
            Self::ConfigMap => "configmaps",
            Self::Secret => "secrets",
        }
    }
}

/// One object, and how much of it the pods consume.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Use {
    pub kind: ConfigKind,
    pub name: Text,
    /// Sorted. `None` is all of them.
    pub keys: Option<Vec<Text>>,
    /// Whether pods cannot start without the object.
    pub required: bool,
    /// The keys that they cannot start without.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_keys: Vec<Text>,
}

impl Use {
    /// Names the object and the keys, so that a digest is only ever compared with one of the same keys.
    pub fn id(&self) -> Text {
        let keys = self.keys.as_ref().map_or("*".into(), |keys| keys.join("/"));
        short_hash(&format!("{self}:{keys}"), 5)
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.kind, self.name)
    }
}

/// Collects references, and merges those to the same object. Objects stay in the order of their first reference.
#[derive(Default)]
pub struct Uses {
    merged: Vec<Use>,
    places: BTreeMap<(ConfigKind, Text), usize>,
}

impl Uses {
    /// `keys` is `None` for a reference to the whole object.
    pub fn add(&mut self, kind: ConfigKind, name: &str, keys: Option<Vec<&str>>, required: bool) {
        let name = Text::from(name);
        let place = *self.places.entry((kind, name.clone())).or_insert(self.merged.len());
        if place == self.merged.len() {
            self.merged.push(Use { kind, name, keys: Some(Vec::new()), required, required_keys: Vec::new() });
        }
        let merged = &mut self.merged[place];
        merged.required |= required;
        let Some(keys) = keys else {
            merged.keys = None;
            return;
        };
        for list in merged.keys.iter_mut().chain(required.then_some(&mut merged.required_keys)) {
            list.extend(keys.iter().copied().map(Text::from));
        }
    }

    pub fn finish(mut self) -> Vec<Use> {
        for config in &mut self.merged {
            for list in config.keys.iter_mut().chain([&mut config.required_keys]) {
                list.sort();
                list.dedup();
            }
        }
        self.merged
    }
}

/// Goes on from references that have been merged already.
impl From<&[Use]> for Uses {
    fn from(merged: &[Use]) -> Self {
        let places = merged.iter().enumerate().map(|(place, config)| ((config.kind, config.name.clone()), place));
        Self { merged: merged.to_vec(), places: places.collect() }
    }
}

/// How many objects these are about. One object can be used twice, with different keys.
pub fn count_objects<'a>(uses: impl IntoIterator<Item = &'a Use>) -> usize {
    uses.into_iter().map(|config| (config.kind, &config.name)).collect::<BTreeSet<_>>().len()
}

/// Every reference in a pod template: volumes, projected volumes, `env` and `envFrom`, in init containers too.
pub fn uses_in(template: &Value) -> Vec<Use> {
    fn each<'a>(value: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        value[field].as_array().into_iter().flatten()
    }
    let spec = &template["spec"];
    let volumes = each(spec, "volumes").flat_map(|volume| each(&volume["projected"], "sources").chain([volume]));
    let variables = each(spec, "initContainers").chain(each(spec, "containers")).flat_map(|container| {
        each(container, "envFrom").chain(each(container, "env").map(|variable| &variable["valueFrom"]))
    });

    let mut uses = Uses::default();
    for (field, reference) in volumes.chain(variables).filter_map(Value::as_object).flatten() {
        let kind = match field.as_str() {
            "configMap" | "configMapRef" | "configMapKeyRef" => ConfigKind::ConfigMap,
            "secret" | "secretRef" | "secretKeyRef" => ConfigKind::Secret,
            _ => continue,
        };
        let name = reference["name"].as_str().or(reference["secretName"].as_str()).filter(|name| is_object_name(name));
        let keys: Vec<&str> = each(reference, "items").chain([reference]).filter_map(|it| it["key"].as_str()).collect();
        if let Some(name) = name {
            uses.add(kind, name, Some(keys).filter(|keys| !keys.is_empty()), reference["optional"] != true);
        }
    }
    uses.finish()
}
