//! What is kept of each object: enough to follow ownership, and to show a line about it.

use std::collections::{HashMap, HashSet};

use revkeeper_policy::{
    model::{Kind, Labels, Meta, Object, OwnerRef, read::Placed},
    text::{Text, clip},
    time::Time,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    index::ConfigFacts,
    managers::{self, Manager},
};

/// A kind within its API group. Versions are only views of the same objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub kind: Text,
    pub group: Text,
}

impl Type {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { kind: kind.into(), group: api_version.rsplit_once('/').map_or("", |(group, _)| group).into() }
    }

    pub fn is(&self, kind: Kind) -> bool {
        *self.kind == *kind.name() && *self.group == *kind.group()
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self::new(kind.api_version(), kind.name())
    }
}

/// An object of any kind. Nothing else of it is read: a Secret's data is in its annotations too.
#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
pub struct Other {
    metadata: Option<OtherMeta>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "metadata")]
struct OtherMeta {
    name: Option<Text>,
    namespace: Option<Text>,
    uid: Option<Text>,
    creation_timestamp: Option<Time>,
    deletion_timestamp: Option<Time>,
    owner_references: Option<Vec<OwnerRef>>,
    finalizers: Option<Vec<Text>>,
    labels: Option<Value>,
    managed_fields: Option<Vec<Manager>>,
}

impl Other {
    pub(crate) fn as_config(&self) -> ConfigFacts {
        let Some(meta) = &self.metadata else { return ConfigFacts::default() };
        let labels = meta.labels.as_ref().and_then(|labels| Labels::deserialize(labels).ok()).unwrap_or_default();
        let written =
            managers::data_written(meta.managed_fields.as_deref().unwrap_or_default(), meta.creation_timestamp);
        ConfigFacts { labels, created: meta.creation_timestamp, written }
    }
}

#[derive(Clone, Debug)]
pub struct Record {
    pub(super) of: Type,
    /// Empty for an object that is in no namespace.
    pub namespace: Text,
    pub(super) meta: Meta,
    /// For the kinds that the policy reads.
    pub(super) object: Option<Box<Object>>,
    /// As JSON, which is a tenth the size of its tree.
    pub(super) template: Option<Box<str>>,
}

impl Record {
    pub fn of(placed: &Placed, template: Option<&Value>) -> Self {
        let mut object = placed.object.clone();
        if let Object::Pod(pod) = &mut object {
            pod.meta.labels = Labels::default();
        }
        Self {
            of: object.kind().into(),
            namespace: placed.namespace.clone(),
            meta: object.meta().clone(),
            object: Some(object.into()),
            template: template.map(|template| template.to_string().into()),
        }
    }

    /// `None` without a name and a UID: then it is not a stored object, and can neither own nor be collected.
    pub fn other(of: Type, other: Other) -> Option<Self> {
        let metadata = other.metadata?;
        let meta = Meta {
            name: metadata.name?,
            uid: metadata.uid?,
            created: metadata.creation_timestamp.filter(|time| time.is_real()),
            deleted: metadata.deletion_timestamp,
            owners: metadata.owner_references.unwrap_or_default().into(),
            finalizers: metadata.finalizers.unwrap_or_default().into(),
            ..Meta::default()
        };
        Some(Self { of, namespace: metadata.namespace.unwrap_or_default(), meta, object: None, template: None })
    }

    /// An owner that is known only from a reference to it.
    pub(super) fn named_by(owner: &OwnerRef, namespace: &Text) -> Self {
        Self {
            of: Type::new(&owner.api_version, &owner.kind),
            namespace: namespace.clone(),
            meta: Meta { name: owner.name.clone(), uid: owner.uid.clone(), ..Meta::default() },
            object: None,
            template: None,
        }
    }

    pub fn name(&self) -> &Text {
        &self.meta.name
    }

    pub(super) fn key(&self) -> Key {
        (self.namespace.clone(), self.of.clone(), self.meta.name.clone())
    }
}

/// Namespace, type and name.
pub(super) type Key = (Text, Type, Text);

#[derive(Default)]
pub struct Catalog {
    pub(super) records: HashMap<Key, Record>,
    pub(super) whole: HashSet<Type>,
    pub(super) aliases: Vec<(String, Type)>,
    keeps_templates: bool,
    /// One handle on each type and list of owners, which thousands of pods have in common.
    types: HashSet<Type>,
    owners: HashSet<std::sync::Arc<[OwnerRef]>>,
}

fn shared<T: Clone + Eq + std::hash::Hash>(known: &mut HashSet<T>, value: &T) -> T {
    known.get(value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value.clone()
    })
}

impl Catalog {
    /// One that also keeps whole templates, to compare them.
    pub fn with_templates() -> Self {
        Self { keeps_templates: true, ..Self::default() }
    }

    /// Adds or replaces an object.
    pub fn insert(&mut self, mut record: Record) {
        if !self.keeps_templates {
            record.template = None;
        }
        record.of = shared(&mut self.types, &record.of);
        record.meta.owners = shared(&mut self.owners, &record.meta.owners);
        if let Some(Object::Pod(pod)) = record.object.as_deref_mut() {
            pod.meta.owners.clone_from(&record.meta.owners);
        }
        self.records.insert(record.key(), record);
    }

    /// Adds an object from a dump, where a second, different version of it leaves no way to tell which is true.
    pub fn insert_once(&mut self, record: Record) -> Result<(), String> {
        let ties = |meta: &Meta| (meta.uid.clone(), meta.owners.clone(), meta.finalizers.clone(), meta.deleted);
        if self.records.get(&record.key()).is_some_and(|earlier| ties(&earlier.meta) != ties(&record.meta)) {
            let (kind, name) = (clip(&record.of.kind, 63), clip(&record.meta.name, 253));
            return Err(format!("{kind} {name} appears twice, in different states; take a single dump"));
        }
        self.insert(record);
        Ok(())
    }

    /// Says that every object of this type was added, so that an owner of that type which is not here is gone.
    pub fn mark_whole(&mut self, of: Type) {
        self.whole.insert(of);
    }

    /// Another name for a type, such as a short name that the API server gives.
    pub fn alias(&mut self, name: &str, of: Type) {
        self.aliases.push((name.into(), of));
    }
}
