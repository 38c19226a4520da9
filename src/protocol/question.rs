//! How a snapshot and its plan travel through Kubewarden's `validate` call.

use serde::{Deserialize, Serialize};

/// The audit annotation that carries a plan, as JSON. Kubewarden passes annotations on even in monitor mode.
pub const PLAN_ANNOTATION: &str = "plan";
/// The audit annotations that answer a question without a snapshot: the schema version, and the settings in force.
pub const SCHEMA_ANNOTATION: &str = "schema";
pub const SETTINGS_ANNOTATION: &str = "settings";

/// What the sidecar sends in place of an admission request, under the key `revkeeper`.
#[derive(Serialize, Deserialize)]
pub struct Question<S> {
    pub schema: u32,
    pub snapshot: Option<S>,
}
