//! What a controller is there to do: the sidecar's whole job, or one `restart`.

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::plan::Directive;

use crate::{cluster::lease::Leadership, judge::Judged, writer::Outcome};

pub trait Mandate: Send + Sync {
    /// Asked before each write. The error says why not.
    fn may_write(&self, family: &FamilyKey) -> Result<(), String>;

    fn covers(&self, _family: &FamilyKey) -> bool {
        true
    }

    fn wants(&self, _directive: &Directive) -> bool {
        true
    }

    fn is_leader(&self) -> bool {
        false
    }

    fn judged(&self, _key: &FamilyKey, _family: &Judged) {}

    fn attempted(&self, _key: &FamilyKey, _directive: &Directive, _outcome: &Outcome) {}
}

/// The sidecar's: everything, while it holds the Lease. `None` is without `--enforce`.
impl Mandate for Option<Leadership> {
    fn may_write(&self, _: &FamilyKey) -> Result<(), String> {
        if self.is_leader() { Ok(()) } else { Err("this process does not hold the Lease".into()) }
    }

    fn is_leader(&self) -> bool {
        self.as_ref().is_some_and(Leadership::holds)
    }
}
