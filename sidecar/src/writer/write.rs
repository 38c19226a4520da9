//! A write that the guards have passed, with all that it takes to make it.

use revkeeper_policy::{
    model::{Meta, Text},
    plan::{Directive, Patch, Target},
    premise::Premise,
};

#[derive(Clone, Debug)]
pub struct Write {
    pub directive: Directive,
    pub operation: Operation,
    /// In the order in which they are confirmed.
    pub rests_on: Vec<Premise>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// `version` is the resourceVersion that the pod was judged at.
    DeleteDeadPod {
        version: Text,
    },
    /// `is_counted` is whether it counts towards `--max-live-removals`.
    Evict {
        is_counted: bool,
        is_ready: bool,
    },
    /// `live_pods` has the UIDs of the pods that the garbage collector would then take without an eviction.
    DeleteReplicaSet {
        live_pods: Vec<Text>,
    },
    /// Annotates the `unmarked` pods with `origin`, and deletes their ReplicaSet without them.
    Drain {
        origin: Text,
        unmarked: Vec<Meta>,
        first_live_pod: Option<Text>,
    },
    Patch(Patch),
    Reown(Handover),
    /// Removes a moved pod's references to the owners with these UIDs.
    Release {
        owners: Vec<Text>,
    },
}

/// A change of a pod's controller.
#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    /// The UID of its controller until now, and whether that is to stay among its owners.
    pub from: Text,
    pub stays_owner: bool,
    pub to: Target,
    /// Its surge annotation afterwards.
    pub note: Option<Text>,
    /// The pod that is given the lowest deletion cost first.
    pub surplus: Option<Target>,
}
