//! The JSON that comes in bulk: pages of the API server's lists, and questions for the policy.
//!
//! Nothing here is generic, so that serde's code for it is compiled in this crate, which is built for speed.

use revkeeper_policy::{
    entry::Question,
    model::Kind,
    snapshot::{SCHEMA, Snapshot},
    wire::{Placed, lenient},
};
use serde::{Deserialize, Serialize};
use serde_json::{Result, Value, value::RawValue};

/// A family of a dozen pods.
const USUAL_QUESTION_BYTES: usize = 16 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: String,
    #[serde(default)]
    pub r#continue: String,
}

pub fn list_meta(page: &[u8]) -> Result<ListMeta> {
    #[derive(Deserialize)]
    struct Page {
        metadata: ListMeta,
    }
    serde_json::from_slice(page).map(|Page { metadata }| metadata)
}

pub fn list_objects(kind: Kind, page: &[u8]) -> Result<Vec<Placed>> {
    #[derive(Deserialize)]
    struct Page<'a> {
        /// It may be null, but an answer without it must not pass for an empty list.
        #[serde(borrow, deserialize_with = "Option::deserialize")]
        items: Option<Vec<&'a RawValue>>,
    }
    let Page { items } = serde_json::from_slice(page)?;
    items.into_iter().flatten().map(|item| lenient::from_json(kind, item.get().as_bytes())).collect()
}

/// The payload of a `validate` call. A policy-server adds its own `settings`.
pub fn question(snapshot: Option<&Snapshot>, settings: Option<&Value>) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Payload<'a> {
        request: Request<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        settings: Option<&'a Value>,
    }
    #[derive(Serialize)]
    struct Request<'a> {
        revkeeper: Question<&'a Snapshot>,
    }
    let (request, mut json) =
        (Request { revkeeper: Question { schema: SCHEMA, snapshot } }, Vec::with_capacity(USUAL_QUESTION_BYTES));
    serde_json::to_writer(&mut json, &Payload { request, settings })?;
    Ok(json)
}
