//! A stand-in for the API server in tests. It records every request, and takes only paused time.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Method, Request, Response};
use http_body::Frame;
use http_body_util::StreamBody;
use kube::client::Body;
use parking_lot::Mutex;
use revkeeper_cases::fixture::NOW;
use serde_json::{Value, json};

use super::{Client, Clock};

#[derive(Clone, Default)]
pub struct Fake(pub Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// By `RESOURCE/NAME`. A PUT or POST of a Lease changes it, and no other write changes anything.
    pub objects: BTreeMap<String, Value>,
    /// The answers to give instead, by the start of a request's line.
    pub refusals: Vec<(&'static str, u16, Value)>,
    pub latency: Duration,
    /// `METHOD RESOURCE[/NAME][?QUERY]`, and the body.
    pub requests: Vec<(String, Value)>,
}

impl Fake {
    pub fn client(&self) -> Client {
        let fake = self.clone();
        let service = tower::service_fn(move |request: Request<Body>| {
            let fake = fake.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
                let (_, path) =
                    ["/namespaces/shop/", "/v1/"].iter().find_map(|it| head.uri.path().split_once(it)).unwrap();
                let query = head
                    .uri
                    .query()
                    .unwrap_or_default()
                    .replace("%3D", "=")
                    .replace("limit=5000", "")
                    .replace("limit=500", "");
                let (code, answer) = fake.0.lock().answer(&head.method, path, query.trim_matches('&'), body);
                let latency = fake.0.lock().latency;
                tokio::time::sleep(latency).await;
                // A watch stays open, and shows nothing.
                let frame = Ok::<_, Infallible>(Frame::data(Bytes::from(answer.to_string())));
                let frames =
                    if query.contains("watch=") { stream::pending().boxed() } else { stream::iter([frame]).boxed() };
                let answer = StreamBody::new(frames);
                Ok::<_, Infallible>(Response::builder().status(code).body(answer).unwrap())
            }
        });
        Client::over(kube::Client::new(service, "shop"), Clock::starting_at(NOW.parse().unwrap()))
    }

    /// The lines of the requests since the last call.
    pub fn take_lines(&self) -> Vec<String> {
        self.0.lock().requests.drain(..).map(|(line, _)| line).collect()
    }
}

impl State {
    fn answer(&mut self, method: &Method, path: &str, query: &str, body: Value) -> (u16, Value) {
        let line = format!("{method} {path}?{query}").trim_end_matches('?').to_owned();
        self.requests.push((line.clone(), body.clone()));
        if let Some((_, code, status)) = self.refusals.iter().find(|(start, ..)| line.starts_with(start)) {
            return (*code, status.clone());
        }
        if method != Method::GET {
            if path.starts_with("leases") {
                self.objects.insert(format!("leases/{}", body["metadata"]["name"].as_str().unwrap()), body);
            }
            return (200, json!({}));
        }
        match (path.split_once('/'), self.objects.get(path)) {
            (_, Some(object)) => (200, object.clone()),
            (Some((_, name)), None) => (404, json!({"details": {"name": name}})),
            (None, None) => {
                let items = self.objects.iter().filter(|(key, _)| key.starts_with(path)).map(|(_, object)| object);
                (200, json!({"metadata": {"resourceVersion": "9"}, "items": Vec::from_iter(items)}))
            }
        }
    }
}
