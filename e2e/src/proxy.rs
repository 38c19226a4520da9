//! Stands between revkeeper and the API server, to fail, delay and count its requests.

use std::{
    io,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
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
    header::{ACCEPT, CONTENT_LENGTH, DATE, HOST, RETRY_AFTER, TRANSFER_ENCODING},
};
use http_body_util::BodyExt;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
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
    /// A request for metadata alone is refused, as Teleport does it.
    OnlyWholeObjects,
}

type Refuser = dyn Fn(&str) -> Option<u16> + Send + Sync;

/// Serves until dropped.
pub struct Proxy {
    shared: Arc<Shared>,
    _server: Server,
    port: Port,
}

struct Shared {
    upstream: Http,
    trouble: watch::Sender<Option<Trouble>>,
    /// The event with which every open watch is to end.
    ending: watch::Sender<Value>,
    /// The resource whose open watches are to be cut.
    cut: watch::Sender<&'static str>,
    refuser: watch::Sender<Option<Arc<Refuser>>>,
    /// A text, and what is put in its place.
    swap: watch::Sender<Option<(String, String)>>,
    /// Seconds that the `Date` header of each reply is ahead.
    skew: watch::Sender<i64>,
    requests: Mutex<Vec<String>>,
    bytes: AtomicUsize,
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let plane = &cluster.plane;
        let shared = Arc::new(Shared {
            upstream: Http::new(&plane.url, Some(&plane.certificate), None),
            trouble: watch::Sender::default(),
            ending: watch::Sender::default(),
            cut: watch::Sender::default(),
            refuser: watch::Sender::default(),
            swap: watch::Sender::default(),
            skew: watch::Sender::default(),
            requests: Mutex::default(),
            bytes: AtomicUsize::default(),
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
        let gone = json!({"type": "ERROR", "object": {"code": 410, "message": "too old resource version"}});
        self.shared.ending.send_replace(gone);
    }

    /// Breaks the connections of the open watches on this resource, as a proxy does with those that are idle.
    pub fn cut_watches(&self, resource: &'static str) {
        self.shared.cut.send_replace(resource);
    }

    /// Ends every open watch at a resourceVersion that the API server has not reached, as a restore of etcd would.
    pub fn end_watches_in_the_future(&self) {
        let object = json!({"metadata": {"resourceVersion": "900000000000"}});
        self.shared.ending.send_replace(json!({"type": "BOOKMARK", "object": object}));
    }

    /// Shows `refuser` each request, as [`Self::take_requests`] gives it, and answers with the code that it returns.
    /// It may block. A 429 asks for a second's wait.
    pub fn refuse(&self, refuser: impl Fn(&str) -> Option<u16> + Send + Sync + 'static) {
        self.shared.refuser.send_replace(Some(Arc::new(refuser)));
    }

    /// Puts `to` in place of `from` in every URL and every answer in JSON.
    pub fn swap(&self, from: &str, to: &str) {
        self.shared.swap.send_replace(Some((from.into(), to.into())));
    }

    /// The requests since the last call: `GET /api/v1/pods?limit=500`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.requests.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The size of the answers since the last call, as they were sent. Watches do not count.
    pub fn take_bytes(&self) -> usize {
        self.shared.bytes.swap(0, Ordering::Relaxed)
    }
}

impl Shared {
    fn swapped(&self, text: &str) -> String {
        self.swap.borrow().as_ref().map_or_else(|| text.into(), |(from, to)| text.replace(from, to))
    }

    /// Protobuf is left as it is.
    fn swapped_json(&self, body: Bytes) -> Bytes {
        if body.starts_with(b"{") { self.swapped(&String::from_utf8_lossy(&body)).into() } else { body }
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let line = format!("{} {}", request.method(), request.uri());
    shared.requests.lock().unwrap_or_else(PoisonError::into_inner).push(line.clone());
    let refuser = shared.refuser.borrow().clone();
    if let Some(refuser) = refuser
        && let Some(code) = tokio::task::spawn_blocking(move || refuser(&line)).await.expect("the refuser failed")
    {
        let mut response = StatusCode::from_u16(code).expect("an HTTP status").into_response();
        if code == 429 {
            response.headers_mut().insert(RETRY_AFTER, 1.into());
        }
        return response;
    }
    let trouble = *shared.trouble.borrow();
    match trouble {
        Some(Trouble::Throttling) if fastrand::bool() => StatusCode::TOO_MANY_REQUESTS.into_response(),
        Some(Trouble::Failing) if fastrand::bool() => {
            if fastrand::bool() {
                forward(shared, request).await;
            }
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
        Some(Trouble::OnlyWholeObjects) if format!("{:?}", request.headers().get(ACCEPT)).contains(";as=") => {
            let message = "unexpected type received; got *v1.PartialObjectMetadataList";
            (StatusCode::BAD_REQUEST, json!({"kind": "Status", "code": 400, "message": message}).to_string())
                .into_response()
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
    head.uri = shared.swapped(&head.uri.to_string()).parse().expect("a URL");
    let Ok(body) = body.collect().await else { return StatusCode::BAD_REQUEST.into_response() };
    let skew = SignedDuration::from_secs(*shared.skew.borrow());
    let mut response = match shared.upstream.0.send(Request::from_parts(head, body.to_bytes().into())).await {
        Ok(response) if is_watch && response.status().is_success() => {
            response.map(|body| events(shared, resource, body))
        }
        Ok(response) if shared.swap.borrow().is_some() => {
            let (mut head, body) = response.into_parts();
            head.headers.remove(CONTENT_LENGTH);
            head.headers.remove(TRANSFER_ENCODING);
            Response::from_parts(head, shared.swapped_json(body.collect_bytes().await.unwrap_or_default()).into())
        }
        Ok(response) => response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                shared.bytes.fetch_add(frame.data_ref().map_or(0, Bytes::len), Ordering::Relaxed);
                frame
            }))
        }),
        Err(_) => StatusCode::BAD_GATEWAY.into_response(),
    };
    let date = (Timestamp::now() + skew).strftime("%a, %d %b %Y %H:%M:%S GMT").to_string();
    response.headers_mut().insert(DATE, date.parse().expect("a header value"));
    response
}

/// A watch's body, in whole lines, each held back by the lag that was set when it came.
fn events(shared: Arc<Shared>, resource: String, body: kube::client::Body) -> Body {
    let (send, mut receive) = mpsc::unbounded_channel();
    let (mut ending, mut cut) = (shared.ending.subscribe(), shared.cut.subscribe());
    tokio::spawn(async move {
        let (mut chunks, mut pending) = (body.into_data_stream(), Vec::new());
        loop {
            tokio::select! {
                chunk = chunks.next() => match chunk {
                    Some(Ok(chunk)) => pending.extend_from_slice(&chunk),
                    _ => return,
                },
                _ = ending.changed() => {
                    return drop(send.send((Instant::now(), Ok(Bytes::from(format!("{}\n", *ending.borrow()))))));
                }
                _ = cut.changed() => if *cut.borrow() == resource {
                    return drop(send.send((Instant::now(), Err(io::Error::from(io::ErrorKind::ConnectionReset)))));
                },
                () = send.closed() => return,
            }
            let lag = match *shared.trouble.borrow() {
                Some(Trouble::Lagging(lagging, by)) if lagging == resource => by,
                _ => Duration::ZERO,
            };
            if let Some(last) = pending.iter().rposition(|byte| *byte == b'\n') {
                _ = send.send((Instant::now() + lag, Ok(shared.swapped_json(pending.drain(..=last).collect()))));
            }
        }
    });
    Body::from_stream(stream::poll_fn(move |context| receive.poll_recv(context)).then(|(due, lines)| async move {
        sleep_until(due).await;
        lines
    }))
}
