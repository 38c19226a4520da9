//! Telling one of revkeeper's labels or annotations that is misspelt, or is not where it belongs.

use serde::{Deserialize, Serialize};

use super::{
    ALLOW_DOWNTIME_ANNOTATION, CONFIG_BEGAN_LABEL, CONFIG_CUTOFF_LABEL, CONFIG_RESTART_LABEL, CONFIG_UNKNOWN_LABEL,
    CONFIG_WAITING_LABEL, KEEP_LABEL, MAX_UNAVAILABLE_ANNOTATION, ON_CONFIG_CHANGE_ANNOTATION, RESTART_LABEL,
    RESTART_STAMPED_LABEL, RESTART_WITH_LABEL, RESTARTED_ANNOTATION, STAMP_ANNOTATION, STRATEGY_ANNOTATION,
    is_config_label,
};
use crate::{
    model::EXTRAS,
    text::{Text, nearest},
};

const DOMAIN: &str = "revkeeper";

/// Where on a workload a key can stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    Label,
    Annotation,
    TemplateLabel,
    TemplateAnnotation,
}

const KEYS: [(&str, Place); 17] = [
    (CONFIG_RESTART_LABEL, Place::Label),
    (RESTART_WITH_LABEL, Place::Label),
    (RESTART_STAMPED_LABEL, Place::Label),
    (CONFIG_WAITING_LABEL, Place::Label),
    (CONFIG_BEGAN_LABEL, Place::Label),
    (STRATEGY_ANNOTATION, Place::Annotation),
    (MAX_UNAVAILABLE_ANNOTATION, Place::Annotation),
    (KEEP_LABEL, Place::Label),
    (RESTART_LABEL, Place::Label),
    (CONFIG_CUTOFF_LABEL, Place::Label),
    (CONFIG_UNKNOWN_LABEL, Place::Label),
    (ALLOW_DOWNTIME_ANNOTATION, Place::Annotation),
    (ON_CONFIG_CHANGE_ANNOTATION, Place::Annotation),
    (EXTRAS[0].0, Place::Annotation),
    (EXTRAS[1].0, Place::Annotation),
    (STAMP_ANNOTATION, Place::TemplateAnnotation),
    (RESTARTED_ANNOTATION, Place::TemplateAnnotation),
];

/// A key that is misspelt, or is not where it belongs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stray {
    pub place: Place,
    pub key: Text,
    pub value: Text,
}

impl Stray {
    /// `None` if the key is right, or is like none of revkeeper's.
    pub fn of(place: Place, key: &str, value: &str) -> Option<Self> {
        (meant(key)? != (key, place)).then(|| Self { place, key: key.into(), value: value.into() })
    }

    pub fn asks_to_keep(&self) -> bool {
        meant(&self.key).is_some_and(|(key, _)| key == KEEP_LABEL) && self.value.eq_ignore_ascii_case("true")
    }
}

/// The key that this is or was probably meant to be, and its place.
pub fn meant(key: &str) -> Option<(&'static str, Place)> {
    let (domain, name) = key.split_once('/').filter(|(domain, _)| domain.starts_with("rev"))?;
    // Nearly all are spelt right, and measuring the distance to every key is slow.
    if let Some(known) = KEYS.into_iter().find(|(known, _)| *known == key) {
        return Some(known);
    }
    if is_config_label(key) {
        return None;
    }
    nearest(domain.split('.').next()?, [DOMAIN])?;
    let name_of = |key: &'static str| &key[DOMAIN.len() + 1..];
    let name = nearest(name, KEYS.map(|(key, _)| name_of(key)))?;
    KEYS.into_iter().find(|(key, _)| name_of(key) == name)
}
