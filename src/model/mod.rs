//! Slim objects, which have only the fields that some rule reads. [`read`] makes them from Kubernetes JSON.

mod config;
mod event;
mod job;
mod keys;
mod kind;
mod labels;
mod meta;
mod node;
mod object;
mod pod;
mod ports;
mod probes;
pub mod read;
mod related;
pub mod reloader;
mod selector_text;
mod service;
mod source;
pub mod stray;
mod surge;
pub mod surroundings;
pub mod template;
mod workload;

pub use self::{
    config::{ConfigKind, EXTRAS, THEIR_OPT_INS, Use, Uses, count_objects, uses_in},
    event::Event,
    job::{Job, JobEnd},
    keys::{
        ALLOW_DOWNTIME_ANNOTATION, CONFIG_BEGAN_LABEL, CONFIG_CHANGED_PREFIX, CONFIG_CHANGING_PREFIX,
        CONFIG_CUTOFF_LABEL, CONFIG_LABEL_PREFIX, CONFIG_POD_PREFIX, CONFIG_RECORD_PREFIX, CONFIG_RESTART_LABEL,
        CONFIG_UNKNOWN_LABEL, CONFIG_WAITING_LABEL, DRAINING_ANNOTATION, FIELD_MANAGER, GENERATION_LABEL, HASH_LABEL,
        KEEP_LABEL, MAX_UNAVAILABLE_ANNOTATION, ON_CONFIG_CHANGE_ANNOTATION, RESTART_LABEL, RESTART_STAMPED_LABEL,
        RESTART_WITH_LABEL, RESTARTED_ANNOTATION, REVISION_LABEL, STAMP_ANNOTATION, STRATEGY_ANNOTATION,
        SURGE_ANNOTATION, TEMPLATE_GENERATION_ANNOTATION, is_config_label,
    },
    kind::{Kind, Role},
    labels::{Labels, Requirement, Selector},
    meta::{Meta, ObjectName, OwnerRef, is_object_name},
    node::{Cordon, Node},
    object::Object,
    pod::{ContainerRole, Culprit, Diagnosis, Exit, Phase, Pod, RecentCrash, Symptom},
    ports::{Port, Ports},
    probes::{Liveness, Probes},
    related::{Budget, ControllerRevision},
    selector_text::BadSelector,
    service::{Backend, Route, Service, ServicePort},
    source::Source,
    surge::{FailedSurge, Moved, Notice},
    template::Template,
    workload::{OwnLabels, Progressing, ReplicaSet, Revisions, Workload},
};

/// Keeps defaults out of snapshots, which have a size limit.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
