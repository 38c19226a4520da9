//! Lookups that a command answers from what it watches, without a request.

use std::{collections::BTreeMap, sync::Arc};

use revkeeper_policy::{
    protocol::{Found, Lookup},
    text::Text,
};
use serde_json::Value;

#[derive(Default)]
pub struct Known {
    /// For each namespace of which all are known, by the UID of the object that they are about.
    pub events: BTreeMap<Text, BTreeMap<Text, Vec<Arc<Value>>>>,
    /// Objects that have a pod template, by their UID.
    pub templated: BTreeMap<Text, Arc<Value>>,
}

impl Known {
    pub(super) fn answer(&self, lookup: &Lookup, namespace: &str) -> Option<Found> {
        let events = |uid| Some(self.events.get(namespace)?.get(uid).into_iter().flatten());
        let mut found = Found::default();
        match lookup {
            Lookup::Events { uid } => {
                events(uid)?.for_each(|event| found.add_event(event));
                found.events.entry(uid.clone()).or_default();
            }
            Lookup::Probes { uid } => {
                events(uid)?.for_each(|event| found.add_probe_event(event));
                found.probes.entry(uid.clone()).or_default();
            }
            Lookup::Spec { uid } => found.add_template(&self.templated.get(uid)?["spec"]["template"]),
            _ => return None,
        }
        Some(found)
    }
}
