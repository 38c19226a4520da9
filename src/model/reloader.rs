//! Reloader's annotations, by name.

use crate::model::ConfigKind;

/// On a ConfigMap or Secret, with the value `true`: no annotation of Reloader's follows it.
pub const IGNORE: &str = "reloader.stakater.com/ignore";
/// On a ConfigMap or Secret, with the value `true`: the workloads that search, and that refer to it, follow it.
pub const MATCH: &str = "reloader.stakater.com/match";
pub const PAUSE_PERIOD: &str = "deployment.reloader.stakater.com/pause-period";
pub const PAUSED_AT: &str = "deployment.reloader.stakater.com/paused-at";
pub const ROLLOUT_STRATEGY: &str = "reloader.stakater.com/rollout-strategy";

/// Reloader does not follow these SecretProviderClasses, so revkeeper does not report them.
pub const EXCLUDE_PROVIDERS: &str = "secretproviderclasses.exclude.reloader.stakater.com/reload";
pub const PROVIDER_OPT_INS: [&str; 2] =
    ["secretproviderclass.reloader.stakater.com/reload", "secretproviderclass.reloader.stakater.com/auto"];

pub const AUTO: &str = "reloader.stakater.com/auto";
pub const SEARCH: &str = "reloader.stakater.com/search";

/// The annotations that exist once for each kind.
pub struct Keys {
    pub kind: ConfigKind,
    pub reload: &'static str,
    pub auto: &'static str,
    pub exclude: &'static str,
}

pub const KEYS: [Keys; 2] = [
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
    pub fn opt_ins(&self) -> [&'static str; 4] {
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

pub fn is_exclusion(key: &str) -> bool {
    KEYS.iter().any(|keys| keys.exclude == key)
}

/// The entries of an annotation that lists names, or patterns for names.
pub fn entries(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
