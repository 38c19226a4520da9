//! What a write rests on.
//!
//! A snapshot comes from watches, and any watch can lag without knowing it. So each directive lists the facts that
//! made it right, and the sidecar confirms them with live reads just before it writes. It needs to know no rule for
//! that. A rule lists only what is particular to it, and the guards add what follows from the kind of write. Every write
//! also rests on its own target being unchanged, which is not listed.

use std::{collections::BTreeSet, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{model::OwnerRef, protocol::Target, text::Text};

/// A slow answer, or a frozen process, makes a live read as stale as any watch. So no older evidence is used.
pub const SHELF_LIFE: Duration = Duration::from_secs(5);
/// A sidecar abandons a write that takes longer, so that it is over before another process can take the Lease.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// From the first read that confirms the premises of a sidecar's write.
pub const WRITE_LANDS_WITHIN: Duration = SHELF_LIFE.saturating_add(WRITE_TIMEOUT);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "that", rename_all = "camelCase")]
pub enum Premise {
    /// This object is as the snapshot has it. In a workload, only what a rule reads counts.
    Unchanged { object: Target },
    /// This owner is still the same object, and has no keep label. Anything else about it may have changed.
    NotKept { object: Target },
    /// This owner does not exist.
    Absent { owner: OwnerRef },
    /// This workload's pods that are ready in the snapshot have been ever since, apart from those that the plan removes.
    /// The snapshot lacks no surge, no notice and no crash.
    StillReady { of: Target },
    /// This workload, which is one of the snapshot's neighbours, has at least so many ready pods.
    AtLeastReady { of: Target, pods: u32 },
    /// This ReplicaSet has no pods but those in the snapshot, and they are unchanged.
    NoOtherPods { of: Target },
    /// The snapshot has each live pod of this workload that was created before the second in which it was taken, and
    /// none has gained the keep label.
    AllPodsSeen { of: Target },
    /// Nothing has become an adopter, a successor or a Service of the family's orphans, or stopped being one.
    NeighboursUnchanged,
    /// The ConfigMaps and Secrets whose content the snapshot has are unchanged.
    ConfigUnchanged,
    /// This node, which one of the snapshot's pods is on, is cordoned or is not.
    Cordon { node: Text, is_cordoned: bool },
    /// This workload has the same values for these labels, by which overrides select it.
    SameLabels { of: Target, keys: BTreeSet<Text> },
}
