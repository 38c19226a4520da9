//! What a controller is there to do: the sidecar's whole job, one `sweep` or one `restart`.

use revkeeper_guards::Planned;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::protocol::{Directive, Snapshot};

use super::Findings;
use crate::{metrics::Metrics, writer::Outcome};

pub trait Task: Send + Sync {
    /// Asked before each write. The error says why not.
    fn may_write(&self, family: &FamilyKey) -> Result<(), String>;

    /// Whether this family's writes are made at all, by this process or by another that leads.
    fn enforces(&self, _family: &FamilyKey) -> bool {
        true
    }

    /// Adds what it asks of the policy, and what it has read for that.
    fn prepare(&self, _snapshot: &mut Snapshot) {}

    fn wants(&self, _family: &Planned, _directive: &Directive) -> bool {
        true
    }

    /// Whether nobody will be there to carry on with what is under way.
    fn is_ending(&self) -> bool {
        false
    }

    /// Sets the gauges that describe it.
    fn measure(&self, _metrics: &Metrics) {}

    fn evaluated(&self, _key: &FamilyKey, _family: &Planned) {}

    fn found(&self, _key: &FamilyKey, _findings: &Findings) {}

    fn attempted(&self, _key: &FamilyKey, _directive: &Directive, _outcome: &Outcome) {}
}
