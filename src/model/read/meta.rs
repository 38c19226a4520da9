//! Metadata and conditions, which several kinds share.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Deserializer, de};

use crate::{
    model::{
        FIELD_MANAGER, KEEP_LABEL, Labels, Meta, ON_CONFIG_CHANGE_ANNOTATION, OwnLabels, OwnerRef, Source,
        TEMPLATE_GENERATION_ANNOTATION, THEIR_OPT_INS, reloader,
        stray::{self, Place, Stray},
    },
    text::{LONGEST_MESSAGE, Text, clip},
    time::Time,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, expecting = "metadata")]
pub struct Metadata {
    pub name: Option<Text>,
    pub namespace: Option<Text>,
    pub uid: Option<Text>,
    pub resource_version: Option<Text>,
    pub generation: Option<i64>,
    pub creation_timestamp: Option<Time>,
    pub deletion_timestamp: Option<Time>,
    pub labels: Labels,
    pub annotations: Option<Annotations>,
    pub owner_references: Option<Vec<OwnerRef>>,
    pub finalizers: Option<Vec<Text>>,
    pub managed_fields: Option<Vec<Manager>>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "an entry of managedFields")]
pub struct Manager {
    manager: Option<Text>,
    time: Option<Time>,
    subresource: Option<Text>,
    #[serde(rename = "fieldsV1")]
    fields: Option<Fields>,
}

impl Manager {
    /// All that is read of a pod's.
    pub fn of_subresource(subresource: Option<Text>, time: Option<Time>) -> Self {
        Self { subresource, time, ..Self::default() }
    }

    fn has_pod_spec(&self) -> bool {
        let template = self.fields.as_ref().and_then(|fields| fields.spec.as_ref()?.template.as_ref());
        template.is_some_and(|template| template.spec.is_some())
    }
}

/// A node in a manager's tree of fields, with only the ways to the labels and to the pod spec.
#[derive(Deserialize)]
#[serde(expecting = "a set of fields")]
struct Fields {
    #[serde(rename = "f:metadata")]
    metadata: Option<Box<Fields>>,
    #[serde(rename = "f:labels")]
    labels: Option<BTreeMap<String, de::IgnoredAny>>,
    #[serde(rename = "f:spec")]
    spec: Option<Box<Fields>>,
    #[serde(rename = "f:template")]
    template: Option<Box<Fields>>,
}

/// Only those that some rule reads. Others can be large, or hold a Secret's data.
#[derive(Default)]
pub struct Annotations(pub Vec<(Text, Text)>);

const REVISION: &str = "deployment.kubernetes.io/revision";
const HELM_RELEASE: &str = "meta.helm.sh/release-name";
const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub(super) const HELM_HOOK: &str = "helm.sh/hook";
const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
/// The labels that Flux puts on what it applies, and the kind of object that each names.
const FLUX_LABELS: [(&str, &str); 2] =
    [("helm.toolkit.fluxcd.io/name", "HelmRelease"), ("kustomize.toolkit.fluxcd.io/name", "Kustomization")];

/// Whether some rule reads this annotation.
pub fn is_read(key: &str) -> bool {
    [REVISION, TEMPLATE_GENERATION_ANNOTATION, HELM_RELEASE, HELM_NAMESPACE, HELM_HOOK, ARGO_TRACKING].contains(&key)
        || is_request(key)
        || stray::meant(key).is_some()
}

fn is_request(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    domain == "revkeeper" || domain == "wave.pusher.com" || domain.ends_with("reloader.stakater.com")
}

impl<'de> Deserialize<'de> for Annotations {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Annotations {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("annotations")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match is_read(&key) {
                true => self.0.push((key.into(), map.next_value::<Option<Text>>()?.unwrap_or_default())),
                false => drop(map.next_value::<de::IgnoredAny>()?),
            }
        }
        Ok(self)
    }
}

impl Metadata {
    fn annotations(&self) -> impl Iterator<Item = &(Text, Text)> {
        self.annotations.iter().flat_map(|annotations| &annotations.0)
    }

    pub fn annotation(&self, key: &str) -> Option<&Text> {
        self.annotations().find(|(name, _)| **name == *key).map(|(_, value)| value)
    }

    /// The annotations with which users ask something of revkeeper, Wave or Reloader.
    pub fn requests(&self) -> Labels {
        self.annotations().filter(|(key, _)| is_request(key)).cloned().collect()
    }

    /// The key of the annotation that opts in to restarts on config changes, revkeeper's before any other.
    pub(super) fn opt_in(&self) -> Option<Text> {
        let is_own = |key: &str| key == ON_CONFIG_CHANGE_ANNOTATION;
        let is_theirs = |key: &str| THEIR_OPT_INS.contains(&key) || reloader::is_opt_in(key);
        let opt_ins = self.annotations().filter(|(key, value)| is_own(key) || (is_theirs(key) && &**value != "false"));
        opt_ins.map(|(key, _)| key).min_by_key(|key| !is_own(key)).cloned()
    }

    pub(super) fn stray_keys(&self) -> impl Iterator<Item = Stray> {
        let labels = self.labels.iter().map(|entry| (Place::Label, entry));
        let all = labels.chain(self.annotations().map(|entry| (Place::Annotation, entry)));
        all.filter_map(|(place, (key, value))| Stray::of(place, key, value))
    }

    pub fn own_labels(&self) -> Option<OwnLabels> {
        let managers = self.managed_fields.as_ref().filter(|managers| !managers.is_empty())?;
        let Some(own) = managers.iter().find(|entry| entry.manager.as_deref() == Some(FIELD_MANAGER)) else {
            return Some(OwnLabels::default());
        };
        let labels = own.fields.as_ref().and_then(|fields| fields.metadata.as_ref()?.labels.as_ref());
        let keys = labels.into_iter().flatten().filter_map(|(field, _)| field.strip_prefix("f:"));
        Some(OwnLabels { keys: keys.map(Text::from).collect(), written: own.time })
    }

    /// The outermost tool that keeps a workload's manifest: Flux and Argo CD can both drive Helm.
    pub(super) fn source(&self) -> Option<Source> {
        if let Some(owner) = self.owner_references.iter().flatten().find(|owner| owner.is_controller()) {
            return Some(Source::Operator { kind: owner.kind.clone(), name: owner.name.clone() });
        }
        if let Some((name, kind)) = FLUX_LABELS.iter().find_map(|(label, kind)| Some((self.labels.get(label)?, *kind)))
        {
            return Some(Source::Flux { kind: kind.into(), name: name.into() });
        }
        let writers = |name: &'static str| {
            let managers = self.managed_fields.iter().flatten();
            managers.filter(move |entry| entry.manager.as_ref().is_some_and(|manager| manager.starts_with(name)))
        };
        let tracked = self.annotation(ARGO_TRACKING).and_then(|id| id.split(':').next());
        let application = tracked.or(self.labels.get("argocd.argoproj.io/instance"));
        if application.is_some() || writers("argocd").next().is_some() {
            return Some(Source::ArgoCd { application: application.map(Text::from) });
        }
        let (release, namespace) = (self.annotation(HELM_RELEASE)?.clone(), self.annotation(HELM_NAMESPACE)?.clone());
        let written = writers("helm").filter_map(|entry| entry.time).max();
        let is_edited = writers("kubectl").any(|entry| entry.has_pod_spec() && entry.time >= written);
        Some(Source::Helm { release, namespace, written, is_edited })
    }

    /// When the status was last written to, on the API server's clock.
    pub(super) fn status_written(&self) -> Option<Time> {
        let managers = self.managed_fields.iter().flatten();
        managers.filter(|it| it.subresource.as_deref() == Some("status")).filter_map(|it| it.time).max()
    }

    pub fn revision(&self) -> Option<u64> {
        self.annotation(REVISION)?.parse().ok()
    }

    pub fn slim(self) -> Meta {
        let has_label = self.labels.get(KEEP_LABEL).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        // Whoever misplaces or misspells that label still means it.
        let has_keep_label = has_label || self.stray_keys().any(|stray| stray.asks_to_keep());
        Meta {
            name: self.name.unwrap_or_default(),
            uid: self.uid.unwrap_or_default(),
            resource_version: self.resource_version.unwrap_or_default(),
            created: self.creation_timestamp.filter(|time| time.is_real()),
            deleted: self.deletion_timestamp,
            has_keep_label,
            labels: self.labels,
            owners: self.owner_references.map(Into::into).unwrap_or_default(),
            finalizers: self.finalizers.map(Into::into).unwrap_or_default(),
            unreadable: None,
        }
    }
}

/// Reads an object as far as the end of its metadata, which Kubernetes writes before the spec.
pub(crate) fn only<'de, D: Deserializer<'de>>(input: D) -> Result<Meta, D::Error> {
    struct Finder<'a>(&'a mut Option<Metadata>);
    impl<'de> de::Visitor<'de> for Finder<'_> {
        type Value = ();
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a Kubernetes object")
        }
        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while map.next_key::<String>()?.ok_or_else(|| de::Error::missing_field("metadata"))? != "metadata" {
                map.next_value::<de::IgnoredAny>()?;
            }
            map.next_value().map(|metadata| *self.0 = Some(metadata))
        }
    }
    let mut found = None;
    // The parser objects to a map that is left unfinished.
    let outcome = input.deserialize_map(Finder(&mut found));
    found.map(Metadata::slim).ok_or_else(|| outcome.err().unwrap_or_else(|| de::Error::missing_field("metadata")))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a condition")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub last_transition_time: Option<Time>,
    pub last_update_time: Option<Time>,
}

impl Condition {
    pub fn find<'a>(conditions: &'a Option<Vec<Self>>, name: &str, status: &str) -> Option<&'a Self> {
        conditions.iter().flatten().find(|condition| condition.r#type == name && condition.status == status)
    }

    pub fn cause(&self) -> Option<String> {
        cause(self.reason.as_deref(), self.message.as_deref())
    }

    /// For a refusal, whose deciding words can come last.
    pub fn whole_cause(&self) -> Option<String> {
        joined(self.reason.as_deref(), self.message.as_deref(), LONGEST_MESSAGE)
    }
}

/// `Reason: message`, with whichever is there, cut to a length that suits a log line.
pub fn cause(reason: Option<&str>, message: Option<&str>) -> Option<String> {
    joined(reason, message, 400)
}

fn joined(reason: Option<&str>, message: Option<&str>, chars: usize) -> Option<String> {
    let parts: Vec<&str> = [reason, message].into_iter().flatten().map(str::trim).filter(|s| !s.is_empty()).collect();
    (!parts.is_empty()).then(|| clip(&parts.join(": "), chars).into_owned())
}
