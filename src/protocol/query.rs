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
    /// The Warning Events of the family's member with this UID.
    Warnings { uid: Text },
    /// Whether the node of one of its pods is ready.
    Node { name: Text },
    /// The namespace's PodDisruptionBudgets.
    Budgets,
    /// Whether pods on several nodes can mount one of the workload's PersistentVolumeClaims.
    Claim { name: Text },
    /// The workload's ControllerRevisions.
    Revisions,
    /// When the liveness probe of the pod with this UID last failed. Its Warning Events are read anew each time.
    Probes { uid: Text },
}
