//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use revkeeper_policy::{model::Kind, text::printable};

use super::Controller;

pub fn router(controller: Arc<Controller>) -> Router {
    Router::new()
        // A restart would not bring the API server back, so a broken watch is not ill health.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(controller)
}

/// A standby is ready too, or a rolling update of two replicas could never finish.
async fn ready(State(controller): State<Arc<Controller>>) -> (StatusCode, String) {
    match controller.cache.lock().fault() {
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", printable(&fault))),
        None => (StatusCode::OK, "ok\n".into()),
    }
}

async fn metrics(State(controller): State<Arc<Controller>>) -> impl IntoResponse {
    let metrics = &controller.metrics;
    controller.task.measure(metrics);
    metrics.breaker_open.set(controller.writer.breaker.is_open().into());
    let seconds = |since| controller.client.now().since(since).as_secs().try_into().unwrap_or(i64::MAX);
    let blocked = controller.blocked.lock().clone();
    let blocked = blocked.iter().map(|(family, since)| (&*family.namespace, seconds(*since)));
    metrics.set_split(&metrics.restart_blocked, blocked, i64::max);
    let failed = controller.coordination.lock().failed_canaries();
    metrics.set_split(
        &metrics.failed_canaries,
        failed.iter().map(|family| (&*family.namespace, 1)),
        i64::saturating_add,
    );
    let cache = controller.cache.lock();
    metrics.ready.set(cache.fault().is_none().into());
    for kind in Kind::WATCHED {
        let count = cache.index.count(kind).try_into().unwrap_or(i64::MAX);
        metrics.objects.get_or_create(&[("kind", kind.name())]).set(count);
        let (in_sync, silence) = cache.health(kind);
        metrics.watch_synced.get_or_create(&[("kind", kind.name())]).set(in_sync.into());
        metrics.watch_age.get_or_create(&[("kind", kind.name())]).set(silence.as_secs().try_into().unwrap_or(i64::MAX));
    }
    drop(cache);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], metrics.text())
}
