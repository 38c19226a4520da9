//! Stands between revkeeper and the API server, to fail, delay and count its requests.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use http::{
    StatusCode,
    header::{DATE, HOST},
};
use http_body_util::BodyExt;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, sleep_until},
};

use crate::{
    cluster::Cluster,
    http::Http,
    net::{Port, Server},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// Half of all requests get 429.
    Throttling,
    /// Half of all requests get 500, and half of those are carried out all the same.
    Failing,
    /// Requests take up to a second to arrive, and replies up to six, which is longer than a write waits.
    Slow,
    /// The watch on this resource shows each event so much later.
    Lagging(&'static str, Duration),
}

/// Serves until dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    _server: Server,
    port: Port,
}

struct Shared {
    upstream: Http,
    trouble: watch::Sender<Option<Trouble>>,
    expiry: watch::Sender<()>,
    /// Seconds that the `Date` header of each reply is ahead.
    skew: watch::Sender<i64>,
    requests: Mutex<Vec<String>>,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let plane = &cluster.plane;
        let shared = Arc::new(Shared {
            upstream: Http::new(&plane.url, Some(&plane.certificate), None),
            trouble: watch::Sender::default(),
            expiry: watch::Sender::default(),
            skew: watch::Sender::default(),
            requests: Mutex::default(),
        });
        let (port, router) = (Port::reserve(), Router::new().fallback(handle).with_state(shared.clone()));
        Self { shared, _server: Server::start(&port, router, Some(&plane.certificate)), port }
    }

    pub(crate) fn url(&self) -> String {
        format!("https://{}", self.port.address())
    }

    pub fn set(&self, trouble: Option<Trouble>) {
        self.shared.trouble.send_replace(trouble);
    }

    /// Dates its replies by a clock of its own, which is this many seconds ahead, or behind if negative.
    pub fn skew_date(&self, seconds: i64) {
        self.shared.skew.send_replace(seconds);
    }

    /// Ends every open watch as the API server ends one that is too old, so that its client has to list again.
    pub fn expire_watches(&self) {
        self.shared.expiry.send_replace(());
    }

    /// The requests since the last call: `GET /api/v1/pods?limit=500`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.requests.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let line = format!("{} {}", request.method(), request.uri());
    shared.requests.lock().unwrap_or_else(PoisonError::into_inner).push(line);
    let trouble = *shared.trouble.borrow();
    match trouble {
        Some(Trouble::Throttling) if fastrand::bool() => StatusCode::TOO_MANY_REQUESTS.into_response(),
        Some(Trouble::Failing) if fastrand::bool() => {
            if fastrand::bool() {
                forward(shared, request).await;
            }
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
        Some(Trouble::Slow) => {
            sleep(Duration::from_secs(1).mul_f64(fastrand::f64())).await;
            let response = forward(shared, request).await;
            sleep(Duration::from_secs(6).mul_f64(fastrand::f64().powi(4))).await;
            response
        }
        _ => forward(shared, request).await,
    }
}

async fn forward(shared: Arc<Shared>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let is_watch = head.uri.query().is_some_and(|query| query.contains("watch=true"));
    let resource = head.uri.path().rsplit('/').next().unwrap_or_default().to_owned();
    head.headers.remove(HOST);
    let Ok(body) = body.collect().await else { return StatusCode::BAD_REQUEST.into_response() };
    let skew = SignedDuration::from_secs(*shared.skew.borrow());
    let mut response = match shared.upstream.0.send(Request::from_parts(head, body.to_bytes().into())).await {
        Ok(response) if is_watch && response.status().is_success() => {
            response.map(|body| events(shared, resource, body))
        }
        Ok(response) => response.map(Body::new),
        Err(_) => StatusCode::BAD_GATEWAY.into_response(),
    };
    let date = (Timestamp::now() + skew).strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    response.headers_mut().insert(DATE, date.parse().expect("a header value"));
    response
}

/// A watch's body, in whole lines, each held back by the lag that was set when it came.
fn events(shared: Arc<Shared>, resource: String, body: kube::client::Body) -> Body {
    let (send, mut receive) = mpsc::unbounded_channel();
    let mut expiry = shared.expiry.subscribe();
    tokio::spawn(async move {
        let (mut chunks, mut pending) = (body.into_data_stream(), Vec::new());
        loop {
            tokio::select! {
                chunk = chunks.next() => match chunk {
                    Some(Ok(chunk)) => pending.extend_from_slice(&chunk),
                    _ => return,
                },
                _ = expiry.changed() => {
                    let gone = json!({"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}});
                    return drop(send.send((Instant::now(), Bytes::from(format!("{gone}\n")))));
                }
                () = send.closed() => return,
            }
            let lag = match *shared.trouble.borrow() {
                Some(Trouble::Lagging(lagging, by)) if lagging == resource => by,
                _ => Duration::ZERO,
            };
            if let Some(last) = pending.iter().rposition(|byte| *byte == b'\n') {
                _ = send.send((Instant::now() + lag, pending.drain(..=last).collect()));
            }
        }
    });
    Body::from_stream(stream::poll_fn(move |context| receive.poll_recv(context)).then(|(due, lines)| async move {
        sleep_until(due).await;
        Ok::<_, Infallible>(lines)
    }))
}
