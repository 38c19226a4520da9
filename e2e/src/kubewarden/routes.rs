//! policy-server's three endpoints.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    response::{IntoResponse, Response},
    routing::post,
};
use http::{HeaderMap, StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json};

use super::{host::Host, path};

const MAX_BODY: usize = 2 << 20;
const JSON: &str = "application/json";

pub fn router(host: Host) -> Router {
    let admission = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"});
    let endpoint = |envelope: Value| post(|State(host), headers, body| review(host, envelope, headers, body));
    Router::new()
        .route(&path("validate"), endpoint(admission.clone()))
        .route(&path("audit"), endpoint(admission))
        .route(&path("validate_raw"), endpoint(json!({})))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(Arc::new(host))
}

async fn review(host: Arc<Host>, mut envelope: Value, headers: HeaderMap, body: Bytes) -> Response {
    if !headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(JSON.as_bytes())) {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("expected Content-Type: {JSON}")).into_response();
    }
    let request = match serde_json::from_slice::<Value>(&body) {
        Ok(mut review) if review.get("request").is_some() => review["request"].take(),
        Ok(_) => return (StatusCode::UNPROCESSABLE_ENTITY, "missing field `request`").into_response(),
        Err(error) => return (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    };
    match tokio::task::spawn_blocking(move || host.validate(&request)).await {
        Ok(response) => envelope["response"] = response,
        Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
    ([(CONTENT_TYPE, JSON)], envelope.to_string()).into_response()
}
