//! Stands between the sidecar and a policy server, to delay or replace the plans that would cause a write.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicUsize, Ordering},
    mpsc,
};

use axum::{Router, routing::post};
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    http::Http,
    kubewarden::{self, PolicyServer},
    net::{Port, Server},
    object::items,
    wait::PATIENCE,
};

const PLAN: &str = "/response/auditAnnotations/plan";

#[derive(Clone)]
pub enum Answer {
    /// In a well-formed response.
    Plan(Value),
    /// An HTTP status and body.
    Raw(u16, String),
}

type Tamper = dyn Fn(Value) -> Answer + Send + Sync;

/// Serves until dropped.
pub struct Relay {
    _server: Server,
    port: Port,
    tampered: Arc<AtomicUsize>,
    heard: Arc<Mutex<String>>,
}

impl Relay {
    /// Answers with `tamper(plan)` whenever the real plan has a write. All else passes unchanged.
    pub fn tampering(upstream: &PolicyServer, tamper: impl Fn(Value) -> Answer + Send + Sync + 'static) -> Self {
        let writes = |plan: &Value| items(&plan["directives"]).any(|directive| directive["action"] != "report");
        Self::start(upstream, writes, tamper)
    }

    /// Answers with `tamper(plan)` whatever the real plan is.
    pub fn forging(upstream: &PolicyServer, tamper: impl Fn(Value) -> Answer + Send + Sync + 'static) -> Self {
        Self::start(upstream, |_| true, tamper)
    }

    fn start(
        upstream: &PolicyServer,
        is_wanted: fn(&Value) -> bool,
        tamper: impl Fn(Value) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let (upstream, tampered) = (upstream.http.clone(), Arc::new(AtomicUsize::new(0)));
        let count = tampered.clone();
        let tamper: Arc<Tamper> = Arc::new(move |plan| {
            if !is_wanted(&plan) {
                return Answer::Plan(plan);
            }
            count.fetch_add(1, Ordering::SeqCst);
            tamper(plan)
        });
        let heard = Arc::<Mutex<String>>::default();
        let log = heard.clone();
        let handler = post(|review: String| async move {
            log.lock().unwrap_or_else(PoisonError::into_inner).push_str(&review);
            let answer = tokio::task::spawn_blocking(move || forward(&upstream, &review, &*tamper));
            let (code, body) = answer.await.expect("the relay failed");
            (StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY), [(CONTENT_TYPE, "application/json")], body)
        });
        let port = Port::reserve();
        let router = Router::new().route(&kubewarden::path("validate_raw"), handler);
        Self { _server: Server::start(&port, router, None), port, tampered, heard }
    }

    /// Calls `start` with the relay's URL, holds back the first plan that has a write while `meanwhile` runs, and
    /// returns what `start` did.
    pub fn holding<T>(upstream: &PolicyServer, start: impl FnOnce(&str) -> T, meanwhile: impl FnOnce()) -> (Self, T) {
        let (arrive, arrived) = mpsc::channel();
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let relay = Self::tampering(upstream, move |plan| {
            _ = arrive.send(());
            _ = released.lock().unwrap_or_else(PoisonError::into_inner).recv();
            Answer::Plan(plan)
        });
        let started = start(&relay.url());
        arrived.recv_timeout(PATIENCE).expect("no plan with a write was asked for");
        meanwhile();
        drop(release);
        (relay, started)
    }

    /// For `--policy`.
    pub fn url(&self) -> String {
        format!("http://{}{}", self.port.address(), kubewarden::path("validate_raw"))
    }

    /// Every request so far, one after the other.
    pub fn heard(&self) -> String {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// How many plans it has stepped in on.
    pub fn tampered(&self) -> usize {
        self.tampered.load(Ordering::SeqCst)
    }
}

fn forward(upstream: &Http, review: &str, tamper: &Tamper) -> (u16, String) {
    let review = serde_json::from_str(review).expect("the sidecar sends JSON");
    let response = upstream.post(&kubewarden::path("validate_raw"), &review);
    let mut envelope: Value = serde_json::from_str(&response.body).unwrap_or_default();
    let Some(slot) = envelope.pointer_mut(PLAN) else { return (response.code, response.body) };
    let plan: Value = serde_json::from_str(slot.as_str().unwrap_or_default()).expect("the policy's plan is JSON");
    match tamper(plan) {
        Answer::Plan(plan) => {
            *slot = plan.to_string().into();
            (response.code, envelope.to_string())
        }
        Answer::Raw(code, body) => (code, body),
    }
}
