//! Reloader's annotations, read in Reloader's order of precedence.

use std::collections::BTreeSet;

use crate::{
    config::ConfigKind,
    model::{Labels, Workload, is_object_name},
};

/// On a ConfigMap or Secret, with the value `true`: no annotation of Reloader's follows it.
pub const IGNORE: &str = "reloader.stakater.com/ignore";
/// On a ConfigMap or Secret, with the value `true`: the workloads that search, and that refer to it, follow it.
pub const MATCH: &str = "reloader.stakater.com/match";
pub const PAUSE_PERIOD: &str = "deployment.reloader.stakater.com/pause-period";
pub const PAUSED_AT: &str = "deployment.reloader.stakater.com/paused-at";
pub const ROLLOUT_STRATEGY: &str = "reloader.stakater.com/rollout-strategy";

/// Reloader does not follow these SecretProviderClasses, so revkeeper does not report them.
pub const EXCLUDE_PROVIDERS: &str = "secretproviderclasses.exclude.reloader.stakater.com/reload";
const PROVIDER_OPT_INS: [&str; 2] =
    ["secretproviderclass.reloader.stakater.com/reload", "secretproviderclass.reloader.stakater.com/auto"];

const AUTO: &str = "reloader.stakater.com/auto";
const SEARCH: &str = "reloader.stakater.com/search";

/// The annotations that exist once for each kind.
struct Keys {
    kind: ConfigKind,
    reload: &'static str,
    auto: &'static str,
    exclude: &'static str,
}

const KEYS: [Keys; 2] = [
    Keys {
        kind: ConfigKind::ConfigMap,
        reload: "configmap.reloader.stakater.com/reload",
        auto: "configmap.reloader.stakater.com/auto",
        exclude: "configmaps.exclude.reloader.stakater.com/reload",
    },
    Keys {
        kind: ConfigKind::Secret,
        reload: "secret.reloader.stakater.com/reload",
        auto: "secret.reloader.stakater.com/auto",
        exclude: "secrets.exclude.reloader.stakater.com/reload",
    },
];

impl Keys {
    fn opt_ins(&self) -> [&'static str; 4] {
        [self.reload, self.auto, AUTO, SEARCH]
    }
}

/// Whether Reloader also reads this annotation on a pod template.
pub fn counts_on_template(key: &str) -> bool {
    is_opt_in(key) || PROVIDER_OPT_INS.contains(&key)
}

/// Whether this annotation asks for ConfigMaps or Secrets to be followed.
pub fn is_opt_in(key: &str) -> bool {
    KEYS.iter().any(|keys| keys.opt_ins().contains(&key))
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

pub fn is_exclusion(key: &str) -> bool {
    KEYS.iter().any(|keys| keys.exclude == key)
}

/// What a workload asks of Reloader for one kind of config. The ways add up.
pub struct Request<'a> {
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

impl<'a> Request<'a> {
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

/// The entries of an annotation that lists names, or patterns for names.
pub fn entries(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
