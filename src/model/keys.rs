//! The labels and annotations that revkeeper reads and writes.

/// Put on ReplicaSets and their pods by the Deployment controller.
pub const HASH_LABEL: &str = "pod-template-hash";
/// Put on its pods by a StatefulSet or DaemonSet.
pub const REVISION_LABEL: &str = "controller-revision-hash";
/// Put on its pods by a DaemonSet: the [`TEMPLATE_GENERATION_ANNOTATION`] that it had when it made them.
pub const GENERATION_LABEL: &str = "pod-template-generation";
/// On a DaemonSet. The API server raises it whenever the template changes.
pub const TEMPLATE_GENERATION_ANNOTATION: &str = "deprecated.daemonset.template.generation";
/// The field manager of revkeeper's patches.
pub const FIELD_MANAGER: &str = "revkeeper";
/// With the value `true`, exempts an object and all it owns.
pub const KEEP_LABEL: &str = "revkeeper/keep";
/// On a pod whose orphaned ReplicaSet was deleted from over it: `NAME/PODS`, that ReplicaSet and how many pods it had.
pub const DRAINING_ANNOTATION: &str = "revkeeper/draining";
/// On a workload, in Unix seconds: pods created before this are replaced.
pub const RESTART_LABEL: &str = "revkeeper/restart-before";
/// On a workload: `STRATEGY.CUTOFF`, the strategy of the request that has this [`RESTART_LABEL`].
pub const RESTART_WITH_LABEL: &str = "revkeeper/restart-with";
/// On a workload: the [`RESTART_LABEL`] for which its template has been stamped.
pub const RESTART_STAMPED_LABEL: &str = "revkeeper/restart-stamped";
/// On a workload: the strategy of all its restarts.
pub const STRATEGY_ANNOTATION: &str = "revkeeper/restart-strategy";
/// On a workload: how many of its pods a restart may take at once, as a number or a percentage.
pub const MAX_UNAVAILABLE_ANNOTATION: &str = "revkeeper/max-unavailable";
/// On a pod: a [`super::Moved`] or a [`super::FailedSurge`].
pub const SURGE_ANNOTATION: &str = "revkeeper/surge";
/// On a workload, with the value `true`: its only pod may be evicted.
pub const ALLOW_DOWNTIME_ANNOTATION: &str = "revkeeper/allow-downtime";
/// On a workload: `rollout` or `evict`.
pub const ON_CONFIG_CHANGE_ANNOTATION: &str = "revkeeper/on-config-change";
/// Starts every label in which a workload's config is recorded, and may start other people's: see [`is_config_label`].
pub const CONFIG_LABEL_PREFIX: &str = "revkeeper/config";
/// On a workload, in Unix seconds: pods created before this have outdated config.
pub const CONFIG_CUTOFF_LABEL: &str = "revkeeper/config-before";
/// On a workload, in Unix seconds: of pods created before this, it cannot be known which config they have.
pub const CONFIG_UNKNOWN_LABEL: &str = "revkeeper/config-unknown-before";
/// On a workload: `SINCE.UNTIL` in Unix seconds, while the restart for a recorded change waits. `UNTIL` is zero where
/// it waits for no time.
pub const CONFIG_WAITING_LABEL: &str = "revkeeper/config-waiting";
/// On a workload that has limits, in Unix seconds: when its last restart for a change of config began.
pub const CONFIG_BEGAN_LABEL: &str = "revkeeper/config-began";
/// On a workload: how far the restart for its latest change of config has got. See `crate::restart::Stage`.
pub const CONFIG_RESTART_LABEL: &str = "revkeeper/config-restart";
/// On a workload, before the ID of an object whose change is seen and not yet recorded: `SEEN.CHANGED` in Unix seconds.
pub const CONFIG_CHANGING_PREFIX: &str = "revkeeper/config-changing.";
/// On a workload, before the ID of an object that its latest restart is for: when that changed, in Unix seconds.
pub const CONFIG_CHANGED_PREFIX: &str = "revkeeper/config-changed.";
/// On a workload, before the ID of a ConfigMap or Secret: the record of its content.
pub const CONFIG_RECORD_PREFIX: &str = "revkeeper/config.";
/// On a workload, before the UID of a pod that no cutoff singles out: `outdated` or `unknown`.
pub const CONFIG_POD_PREFIX: &str = "revkeeper/config-pod.";
/// On a pod template, to start a rollout for a change of config.
pub const STAMP_ANNOTATION: &str = "revkeeper/config-changed-at";
/// On a pod template, to restart a workload whose pod must not be evicted.
pub const RESTARTED_ANNOTATION: &str = "revkeeper/restarted-at";

/// Whether this is one of the labels in which revkeeper records a workload's config.
pub fn is_config_label(label: &str) -> bool {
    let is_id = |id: &str| id.len() == 10 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let of_one_object = [CONFIG_RECORD_PREFIX, CONFIG_CHANGING_PREFIX, CONFIG_CHANGED_PREFIX];
    [CONFIG_CUTOFF_LABEL, CONFIG_UNKNOWN_LABEL, CONFIG_WAITING_LABEL, CONFIG_BEGAN_LABEL, CONFIG_RESTART_LABEL]
        .contains(&label)
        || of_one_object.iter().any(|prefix| label.strip_prefix(prefix).is_some_and(is_id))
        || label.starts_with(CONFIG_POD_PREFIX)
}
