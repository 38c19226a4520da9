//! The ConfigMaps and Secrets that a workload consumes, and what the policy is told about them: digests, never values.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    model::{Text, is_default, is_object_name},
    text::short_hash,
    time::Time,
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

/// How many ConfigMaps and Secrets one workload can follow. Each takes a label, and a read before every patch.
pub const MOST_FOLLOWED: usize = 250;
/// How many of Reloader's regular expressions one workload can have. Each is compiled, and tried on every new name.
pub const MOST_PATTERNS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ConfigKind {
    ConfigMap,
    Secret,
}

impl ConfigKind {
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

/// The policy's request to be told about an object in the next snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Read {
    #[serde(rename = "use")]
    pub of: Use,
    /// Its digest, now and whenever it changes. Otherwise only whether it exists.
    pub content: bool,
}

/// The policy's request for the names of the objects that one of Reloader's regular expressions matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    pub kind: ConfigKind,
    pub text: Text,
}

/// The answer to a [`Pattern`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Matches {
    /// Those that exist, and those that the workload refers to.
    Names(Vec<Text>),
    /// Why it cannot be followed.
    Refused(String),
    /// Its watch is still starting.
    Pending,
}

/// The answer to a [`Read`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// With the content if that was asked for.
    Present(Option<Content>),
    /// With the content of an object that has no keys, which is how pods see a missing optional one.
    Missing(Option<Content>),
    Forbidden(String),
    Unreadable(String),
    /// Its watch is still starting.
    Pending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    /// Names the version of the digest and the key it was made with. Digests of different schemes say nothing.
    pub scheme: Text,
    /// Of the keys that are consumed.
    pub digest: Text,
    /// How many of those there are.
    pub keys: usize,
    /// What the workload's label reads under this scheme, if it holds a record that was made without a key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub migrated: Option<Text>,
    /// Required keys that it does not have.
    pub lacking: Vec<Text>,
    /// When its data was last written to, if its managed fields say.
    pub written: Option<Time>,
    pub resource_version: Text,
    /// When anything in it was last written to, its metadata included, if its managed fields say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touched: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: Option<Time>,
    /// The latest resourceVersions that a watch has shown for it, oldest first. That of its deletion counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub watched: Vec<u64>,
    /// Whether it has [`crate::reloader::IGNORE`], and whether it has [`crate::reloader::MATCH`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignored: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub matches: bool,
}

impl Content {
    /// The resourceVersion of the write that left it as it is.
    pub fn version(&self) -> Option<u64> {
        self.resource_version.parse().ok().or(self.watched.last().copied())
    }
}

impl State {
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::Present(content) | Self::Missing(content) => content.as_ref(),
            _ => None,
        }
    }

    /// Why a new pod could not start, if this shows that it could not.
    pub fn shortfall(&self, of: &Use) -> Option<String> {
        match self {
            Self::Missing(_) if of.required => Some(format!("{of} is required and missing")),
            Self::Present(Some(content)) => content.lacking.first().map(|key| format!("{of} lacks required key {key}")),
            _ => None,
        }
    }
}
