//! What a plan asks of its caller. The answers come back as the [`Facts`](super::Facts) of the next snapshot.

use serde::{Deserialize, Serialize};

use crate::{
    protocol::{Consumer, Pattern, Read, Turn},
    text::Text,
};

/// A caller may leave any query unanswered. The plan is then more cautious, or less exact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Query {
    /// A plan whose snapshot did not answer exactly its reads and patterns is provisional, and the caller asks again.
    Config(Read),
    Pattern(Pattern),
    Lookup(Lookup),
    /// Whether it may be among the `maxWorkloads` that restart at once.
    Turn(Turn),
    /// How the other consumers of a changed object are getting on. It says the same of itself.
    Peers(Consumer),
}

/// A read of something that is not watched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Lookup {
    /// Whether the node of one of its pods is ready.
    Node {
        name: Text,
    },
    /// The namespace's PodDisruptionBudgets.
    Budgets,
    /// Whether pods on several nodes can mount one of the workload's PersistentVolumeClaims.
    Claim {
        name: Text,
    },
    /// When the liveness probe of the pod with this UID last failed. Its Events are read anew each time.
    Probes {
        uid: Text,
    },
    /// The workload's ControllerRevisions.
    Revisions,
    /// The Events of the family's member with this UID.
    Events {
        uid: Text,
    },
    /// The pod template of the member with this UID or, of a pod, what admission has made of that.
    Spec {
        uid: Text,
    },
    /// The end of a container's log, or of the log of its run before.
    Log {
        pod: Text,
        container: Text,
        previous: bool,
    },
    /// Whether a claim of one of its pods is bound, and the claim's Events.
    ClaimState {
        name: Text,
    },
    /// The pods of the namespace that have been preempted.
    Preemptions,
    /// The pods of the namespace on the node of one of its pods.
    PodsOn {
        node: Text,
    },
    /// Some of the live pods outside the family that one of the snapshot's Services selects.
    Selected {
        service: Text,
    },
    LimitRanges,
    Quotas,
    /// All nodes, summed up.
    Nodes,
    /// The admission webhooks of the cluster.
    Webhooks,
    /// How many ready endpoints the Service of a webhook has that has refused its pods.
    Endpoints {
        namespace: Text,
        service: Text,
    },
    /// The revisions of the Helm release that the workload belongs to.
    HelmHistory,
}

impl Lookup {
    /// Whether a write can rest on the answer, which then has to be fresh. These sort before the others.
    pub fn bears_on_writes(&self) -> bool {
        matches!(self, Self::Node { .. } | Self::Budgets | Self::Claim { .. } | Self::Probes { .. })
    }
}
