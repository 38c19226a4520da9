//! What becomes of each request on its way to the API server and back.

use std::{future::pending, hash::Hash, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{
    Method, Response,
    header::{CONTENT_TYPE, DATE},
    request::Parts,
};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimePrinter};
use revkeeper_e2e_common::{
    api::{Api, Request},
    oracle::Write,
};
use revkeeper_world::{Reply, Resource, Target};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    cluster::{Cluster, State},
    process::{NAMESPACE, Process, Role},
    story::Trouble,
};

type Body = UnsyncBoxBody<Bytes, io::Error>;

/// The share of requests that a flaky API server spoils.
const FLAKINESS: f64 = 0.4;

#[derive(Default)]
struct Passage {
    there: Duration,
    back: Duration,
    /// The answer in place of the API server's, which the request does not reach.
    refusal: Option<u16>,
    is_down: bool,
    /// The request takes effect, and then gets a 500 or no answer.
    fails_after: bool,
    loses_reply: bool,
    date_ahead: i64,
}

struct Sent {
    head: Parts,
    body: Value,
    /// The oldest evidence that it may rest on.
    evidence: Timestamp,
}

pub fn client(cluster: &Cluster, process: &Arc<Process>) -> kube::Client {
    let (cluster, process) = (cluster.clone(), process.clone());
    kube::Client::new(tower::service_fn(move |request| exchange(cluster.clone(), process.clone(), request)), NAMESPACE)
}

async fn exchange(
    cluster: Cluster,
    process: Arc<Process>,
    request: http::Request<kube::client::Body>,
) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect_bytes().await.map_err(io::Error::other)?).unwrap_or_default();
    let (resource, role) = (Target::of(head.uri.path()).resource, process.role);
    let is_last = resource != Resource::Lease && process.is_about_to_crash();
    if process.is_dead() || (is_last && fastrand::bool()) {
        process.kill();
        return pending().await;
    }
    let passage = Passage::draw(&cluster.lock(), role, resource);
    let sent = Sent { head, body, evidence: cluster.now() - cluster.lock().faults.evidence_age(role) };
    if passage.is_down {
        return Err(io::ErrorKind::ConnectionRefused.into());
    }
    let Passage { there, refusal, .. } = passage;
    let arrival = {
        let cluster = cluster.clone();
        async move {
            sleep(there).await;
            refusal.map_or_else(|| cluster.change(|state| answer(state, role, sent)), failure)
        }
    };
    // A request that is held up still arrives if its sender has given up or died meanwhile.
    let mut response = if there.as_secs() > 0 { tokio::spawn(arrival).await? } else { arrival.await };
    let date = DateTimePrinter::new()
        .timestamp_to_rfc9110_string(&(cluster.now() + SignedDuration::from_secs(passage.date_ahead)));
    response.headers_mut().insert(DATE, date.map_err(io::Error::other)?.try_into().map_err(io::Error::other)?);
    if is_last {
        process.kill();
    }
    if is_last || passage.loses_reply {
        return pending().await;
    }
    if !passage.back.is_zero() {
        sleep(passage.back).await;
    }
    Ok(if passage.fails_after { failure(500) } else { response })
}

impl Passage {
    fn draw(state: &State, role: Role, resource: Resource) -> Self {
        let within = |milliseconds| Duration::from_millis(fastrand::u64(..milliseconds));
        let mut passage = Self { there: within(6), ..Self::default() };
        for (trouble, until) in state.faults.troubles(role) {
            let strikes = fastrand::f64() < FLAKINESS;
            match trouble {
                Trouble::Throttle if strikes => passage.refusal = Some(429),
                Trouble::Fail if strikes && fastrand::bool() => passage.refusal = Some(500),
                Trouble::Fail => passage.fails_after |= strikes,
                Trouble::LoseReplies => passage.loses_reply |= strikes,
                Trouble::Slow => {
                    (passage.there, passage.back) = (passage.there + within(1200), passage.back + within(1200))
                }
                Trouble::Freeze if fastrand::bool() => passage.there += until - Instant::now(),
                Trouble::Freeze => passage.back += until - Instant::now(),
                Trouble::Down => passage.is_down = true,
                Trouble::SkewDate(seconds) => passage.date_ahead = seconds,
                Trouble::Forbid(forbidden) if forbidden == resource => passage.refusal = Some(403),
                Trouble::Throttle | Trouble::Forbid(_) | Trouble::Lag(..) => {}
            }
        }
        passage
    }
}

fn answer(state: &mut State, role: Role, Sent { head, body, evidence }: Sent) -> Response<Body> {
    let path = head.uri.path_and_query().expect("a path").as_str();
    let (target, now) = (Target::of(path), state.world.now());
    (now, role, &head.method, path).hash(&mut state.digest);
    if target.parameter("watch").is_some() {
        let number = |name| target.parameter(name).and_then(|it| it.parse().ok()).expect("a number");
        let span = (number("resourceVersion"), Duration::from_secs(number("timeoutSeconds")));
        let lines = state.watches.open(role, path, span, &state.faults);
        return Response::new(StreamBody::new(lines.map_ok(Frame::data)).boxed_unsync());
    }
    if target.namespace.is_empty() && target.resource != Resource::Lease {
        state.watches.expect(target.resource);
    }
    let content_type = head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let reply = state.world.handle(&Request { method: head.method.clone(), path, content_type, body: &body }, &target);
    let verb = match head.method {
        Method::GET => return response(reply),
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        _ => "delete",
    };
    if let (Role::Replica(replica), Resource::Lease, ..300) = (role, target.resource, reply.code) {
        state.faults.note_lead(replica, now.as_second());
    }
    if let Some(history) = state.lanes.get_mut(target.namespace).filter(|_| target.resource != Resource::Event) {
        let resource = Vec::from_iter([target.resource.plural()].into_iter().chain(target.subresource)).join("/");
        let (verb, name) = (verb.into(), target.name.unwrap_or_default().into());
        let write = Write { verb, resource, name, body, code: reply.code, received: now, window: evidence..=now };
        if state.is_traced {
            println!("{} {write} by {role:?}", target.namespace);
        }
        history.writes.push(write);
    }
    response(reply)
}

fn failure(code: u16) -> Response<Body> {
    response(Reply::failure(code, "a simulated fault"))
}

fn response(Reply { code, body }: Reply) -> Response<Body> {
    let body = Full::new(body).map_err(|never| match never {}).boxed_unsync();
    Response::builder().status(code).body(body).expect("a status code")
}
