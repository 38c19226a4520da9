//! What a workload asks of Reloader, read in Reloader's order of precedence.

use std::collections::BTreeSet;

use crate::model::{
    ConfigKind, Labels, Workload, is_object_name,
    reloader::{AUTO, EXCLUDE_PROVIDERS, KEYS, PROVIDER_OPT_INS, SEARCH, entries},
};

/// What a workload asks of Reloader for one kind of config. The ways add up.
pub struct ReloaderRequest<'a> {
    pub kind: ConfigKind,
    /// Every object that the template refers to.
    pub auto: bool,
    /// Those of them that have [`MATCH`].
    pub search: bool,
    /// These, whether or not the template refers to them.
    pub names: BTreeSet<&'a str>,
    /// The entries of its list that are no plain names, which Reloader takes as regular expressions.
    pub patterns: BTreeSet<&'a str>,
    /// The annotation that has the list.
    pub list: &'static str,
    excluded: BTreeSet<&'a str>,
}

impl<'a> ReloaderRequest<'a> {
    pub fn all(workload: &'a Workload) -> [Self; 2] {
        Self::of(&workload.annotations, &workload.template_annotations)
    }

    /// From the annotations of an object of any kind, and those of its pod template.
    pub fn of(own: &'a Labels, template: &'a Labels) -> [Self; 2] {
        KEYS.each_ref().map(|keys| {
            let has_own = keys.opt_ins().iter().any(|key| own.get(key).is_some());
            let source = if has_own { own } else { template };
            let excluded: BTreeSet<&str> = entries(own.get(keys.exclude)).collect();
            let listed = entries(source.get(keys.reload)).filter(|name| !excluded.contains(name));
            let (names, patterns) = listed.partition(|entry| is_object_name(entry));
            // Only these two are read as Go reads a boolean.
            let is_on = |key| source.get(key).and_then(go_boolean) == Some(true);
            let (auto, search) = (is_on(AUTO) || is_on(keys.auto), source.get(SEARCH) == Some("true"));
            Self { kind: keys.kind, auto, search, names, patterns, list: keys.reload, excluded }
        })
    }

    pub fn asks_for_any(&self) -> bool {
        self.auto || self.search || !self.names.is_empty() || !self.patterns.is_empty()
    }

    pub fn excludes(&self, name: &str) -> bool {
        self.excluded.contains(name)
    }
}

/// The SecretProviderClasses whose rotation Reloader would follow for this workload, given `--enable-csi-integration`.
pub fn followed_providers(workload: &Workload) -> Vec<&str> {
    let has_own = [AUTO, SEARCH].iter().chain(&PROVIDER_OPT_INS).any(|key| workload.annotations.get(key).is_some());
    let source = if has_own { &workload.annotations } else { &workload.template_annotations };
    if source.get(AUTO).and_then(go_boolean) != Some(true) {
        return Vec::new();
    }
    let excluded: BTreeSet<&str> = entries(workload.annotations.get(EXCLUDE_PROVIDERS)).collect();
    workload.secret_providers.iter().map(|name| &**name).filter(|name| !excluded.contains(name)).collect()
}

/// Whether this is an `auto` with a value that Go does not read as a boolean. Reloader takes it as false in silence.
pub fn is_unreadable_switch(key: &str, value: &str) -> bool {
    (key == AUTO || KEYS.iter().any(|keys| keys.auto == key)) && go_boolean(value).is_none()
}

fn go_boolean(value: &str) -> Option<bool> {
    match value {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
