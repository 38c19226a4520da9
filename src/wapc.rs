//! The waPC entry points that Kubewarden calls.

use kubewarden_policy_sdk::{protocol_version_guest, settings::SettingsValidationResponse};
use wapc_guest::{CallResult, host_call, register_function};

use crate::{admission::Host, entry};

struct Kubewarden;

impl Host for Kubewarden {
    fn get_resource(&self, request: &[u8]) -> Result<Vec<u8>, String> {
        host_call("kubewarden", "kubernetes", "get_resource", request)
            .map_err(|error| error.to_string().trim_start_matches("Host error: ").into())
    }
}

#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    register_function("validate", validate);
    register_function("validate_settings", validate_settings);
    register_function("protocol_version", protocol_version_guest);
}

fn validate(payload: &[u8]) -> CallResult {
    Ok(serde_json::to_vec(&entry::validate(payload, &Kubewarden))?)
}

fn validate_settings(payload: &[u8]) -> CallResult {
    let message = entry::validate_settings(payload).err();
    Ok(serde_json::to_vec(&SettingsValidationResponse { valid: message.is_none(), message })?)
}
