//! Following one kind for ever: list, then watch, and list again when the watch has fallen too far behind.
//!
//! This is not `kube`'s watcher, because that says nothing when a broken watch resumes, and here it matters to the
//! moment whether the index can be trusted.
//!
//! After etcd is restored from a backup, the last resourceVersion is in the future, and a watch from there gets 200 and
//! then silence. A restore breaks every watch, so only a watch that ends before its time is doubted.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use revkeeper_policy::model::{
    Kind, Object,
    read::{Placed, lenient},
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::Instant;
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use super::{Call, Client, Error, Scope, error::Status};
use crate::cluster::root_cause;

/// The server is asked to end a watch after this long. One that outlasts it by `GRACE` has died silently.
const WATCH_FOR: Duration = Duration::from_secs(240);
const GRACE: Duration = Duration::from_secs(20);
/// The server ends a watch by its own clock, which may run a little faster.
const EARLY: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(10);
/// The jitter can double a wait.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_RETRY)
    .with_max_delay(Duration::from_secs(5))
    .without_max_times()
    .with_jitter();
/// Several times the largest object that etcd stores.
const MOST_EVENT_BYTES: usize = 16 * 1024 * 1024;

/// What is followed, and how its objects are read.
pub trait Feed: Copy {
    type Item;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a>;

    /// Returns the resourceVersion to watch from.
    fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        take: impl FnMut(Vec<Self::Item>) + Send,
    ) -> impl Future<Output = Result<String, Error>> + Send;

    /// An object, and its resourceVersion.
    fn decode(self, json: &[u8]) -> serde_json::Result<(Self::Item, String)>;

    /// Notes on an object that this is how it was created.
    fn created(item: Self::Item) -> Self::Item {
        item
    }
}

impl Feed for Kind {
    type Item = Placed;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a> {
        Call::new(verb, self, namespace)
    }

    async fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        take: impl FnMut(Vec<Placed>) + Send,
    ) -> Result<String, Error> {
        client.list(self, namespace, "", take).await
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Placed, String)> {
        let placed = lenient::from_json(self, json)?;
        let version = placed.object.meta().resource_version.to_string();
        Ok((placed, version))
    }

    fn created(mut placed: Placed) -> Placed {
        if let Object::Pod(pod) = &mut placed.object {
            pod.created_version = pod.meta.resource_version.parse().ok();
        }
        placed
    }
}

pub enum Event<T = Placed> {
    /// Until `Listed`, every object that exists is applied.
    Listing,
    Listed,
    Applied(Vec<T>),
    Deleted(Box<T>),
    /// Changes are arriving.
    Watching,
    /// Changes may be going unseen.
    Broken(Error),
}

pub async fn follow<F: Feed>(
    client: &Client,
    feed: F,
    scope: &Scope,
    mut report: impl FnMut(Event<F::Item>) + Send,
) -> ! {
    let (client, mut position) = (&client.for_watch_in(scope), None);
    let mut waits = RETRIES.build();
    loop {
        let began = Instant::now();
        let outcome = list_and_watch(client, feed, scope.as_deref(), &mut position, &mut report).await;
        if began.elapsed() > LAST_RETRY {
            waits = RETRIES.build();
        }
        match outcome {
            Ok(()) if began.elapsed() > FIRST_RETRY => continue,
            Ok(()) => report(Event::Broken(client.unreachable("it closes watches as soon as they open".into()))),
            Err(error) => {
                // The version is too old or too new for the server, or an event could not be read.
                if matches!(error.code(), Some(410 | 504)) || matches!(error, Error::Unreadable { .. }) {
                    position = None;
                }
                report(Event::Broken(error));
            }
        }
        tokio::time::sleep(waits.next().unwrap_or(LAST_RETRY)).await;
    }
}

/// Where the next watch starts.
struct Position {
    version: String,
    /// Whether the last watch ended before its time.
    is_in_doubt: bool,
}

async fn list_and_watch<F: Feed>(
    client: &Client,
    feed: F,
    namespace: Option<&str>,
    position: &mut Option<Position>,
    report: &mut (impl FnMut(Event<F::Item>) + Send),
) -> Result<(), Error> {
    if let Some(Position { version, is_in_doubt: true }) = position {
        let list = feed.call("list", namespace).metadata_only().retry_within(Duration::ZERO);
        let fault = match client.latest_version(list).await {
            Ok(latest) if has_reached(&latest, version) => None,
            Ok(latest) => Some(Error::Rewound { from: version.clone(), to: latest }),
            // The server is away. By its return, a restored etcd may have counted past this version again.
            Err(error) if matches!(error, Error::Unreachable { .. }) || matches!(error.code(), Some(502 | 503)) => {
                Some(error)
            }
            Err(error) => return Err(error),
        };
        if let Some(fault) = fault {
            *position = None;
            return Err(fault);
        }
    }
    let Position { version, is_in_doubt } = match position {
        Some(position) => position,
        None => {
            report(Event::Listing);
            let version = feed.list(client, namespace, |page| report(Event::Applied(page))).await?;
            report(Event::Listed);
            position.insert(Position { version, is_in_doubt: false })
        }
    };
    *is_in_doubt = true;
    let opened = Instant::now();
    let call = (feed.call("watch", namespace).query("watch", true).query("allowWatchBookmarks", true))
        .query("timeoutSeconds", WATCH_FOR.as_secs())
        .query("resourceVersion", &version);
    let body =
        client.stream(&call).await?.into_data_stream().map_err(|error| std::io::Error::other(root_cause(&error)));
    let mut lines = FramedRead::new(StreamReader::new(body), LinesCodec::new_with_max_length(MOST_EVENT_BYTES));
    report(Event::Watching);

    let deadline = Instant::now() + WATCH_FOR + GRACE;
    let silent = |_| client.unreachable(format!("it went silent on a request to {call}"));
    while let Some(line) = tokio::time::timeout_at(deadline, lines.next()).await.map_err(silent)? {
        let line = line.map_err(|error| client.unreachable(error.to_string()))?;
        let Line { r#type, object } = serde_json::from_str(&line).map_err(|error| call.unreadable(error))?;
        if r#type == "ERROR" {
            let status: Status = serde_json::from_str(object.get()).map_err(|error| call.unreadable(error))?;
            return Err(Error::Refused { what: call.to_string(), status });
        }
        let item;
        (item, *version) = feed.decode(object.get().as_bytes()).map_err(|error| call.unreadable(error))?;
        match r#type {
            "ADDED" => report(Event::Applied(vec![F::created(item)])),
            "MODIFIED" => report(Event::Applied(vec![item])),
            "DELETED" => report(Event::Deleted(item.into())),
            // A bookmark: nothing changed, but the watch is alive.
            _ => report(Event::Applied(Vec::new())),
        }
    }
    *is_in_doubt = opened.elapsed() < WATCH_FOR - EARLY;
    Ok(())
}

/// Versions that are not numbers cannot be compared, so they count only if they are equal.
fn has_reached(latest: &str, version: &str) -> bool {
    match (latest.parse::<u128>(), version.parse::<u128>()) {
        (Ok(latest), Ok(version)) => latest >= version,
        _ => latest == version,
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}
