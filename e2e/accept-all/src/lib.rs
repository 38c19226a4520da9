//! The least that a Kubewarden policy can be, as the baseline of `make bench BENCH=admission`.

#![cfg(target_arch = "wasm32")]

use wapc_guest::register_function;

#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    register_function("validate", |_| Ok(br#"{"accepted": true}"#.into()));
    register_function("validate_settings", |_| Ok(br#"{"valid": true}"#.into()));
    register_function("protocol_version", |_| Ok(br#""v1""#.into()));
}
