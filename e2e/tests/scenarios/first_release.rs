//! What the first release stored, worked out from its formats and without the product's code.

use revkeeper_e2e::{Namespace, Object};
use ring::{digest, hmac};
use serde_json::{Value, json};

/// The label and the record of a workload that mounts the whole of `secret`, whose only key is `key`.
/// `digest_key` is empty for a sidecar that was given none.
pub fn record(digest_key: &str, workload_uid: &str, secret: &Value) -> (String, String) {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let sha256 = |text: &str| digest::digest(&digest::SHA256, text.as_bytes());
    let sign = |parts: &[&[u8]], bytes: usize| {
        let message =
            Vec::from_iter(parts.iter().flat_map(|part| [&(part.len() as u64).to_be_bytes(), *part].concat()));
        hex(&hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, digest_key.as_bytes()), &message).as_ref()[..bytes])
    };
    let id = hex(&sha256(&format!("Secret {}:*", secret["metadata"]["name"].as_str().unwrap())).as_ref()[..5]);
    let (uid, value) = (workload_uid.as_bytes(), sha256(secret["data"]["key"].as_str().unwrap()));
    let digest = sign(&[uid, id.as_bytes(), b"key", value.as_ref()], 16);
    (format!("revkeeper/config.{id}"), format!("v1-{}.{digest}.1", sign(&[uid], 4)))
}

/// Merges this into an object's metadata, as revkeeper's field manager.
#[track_caller]
pub fn store(shop: &Namespace, object: &Object, metadata: &Value) {
    let patch = shop.file("patch.json", &json!({"metadata": metadata}).to_string());
    shop.kubectl(&format!("patch {object} --type=merge --field-manager=revkeeper --patch-file={}", patch.display()));
}
