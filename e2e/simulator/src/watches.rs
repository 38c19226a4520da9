//! Watches: each shows the changes of one resource, in order, and as late as the faults have it.

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    time::Duration,
};

use bytes::Bytes;
use futures::Stream;
use revkeeper_world::{Change, Resource, Target};
use tokio::{
    sync::mpsc::{self, UnboundedSender},
    time::{Instant, sleep_until, timeout_at},
};

use crate::{faults::Faults, process::Role};

/// So many changes of each resource are kept for a watch to resume from.
const HISTORY: usize = 300;
const EXPIRED: &str = "{\"type\":\"ERROR\",\"object\":{\"code\":410,\"message\":\"too old resource version\"}}\n";

#[derive(Default)]
pub struct Watches(BTreeMap<Resource, Feed>);

#[derive(Default)]
struct Feed {
    history: VecDeque<Change>,
    /// The latest resourceVersion that is no longer in the history.
    forgotten: u64,
    watchers: Vec<Watcher>,
}

struct Watcher {
    role: Role,
    /// The request's path, if it is for one namespace.
    narrowed_to: Option<String>,
    lines: UnboundedSender<(Instant, io::Result<Bytes>)>,
}

impl Watcher {
    /// Returns whether it is still open.
    fn send(&self, change: &Change, faults: &Faults) -> bool {
        if self.narrowed_to.as_ref().is_some_and(|path| !Target::of(path).covers(&change.object)) {
            return !self.lines.is_closed();
        }
        let head = format!("{{\"type\":\"{}\",\"object\":", change.kind);
        let line = [head.as_bytes(), change.object.json(), b"}\n"].concat();
        self.lines.send((faults.arrival(self.role, change.object.resource), Ok(line.into()))).is_ok()
    }
}

impl Watches {
    pub fn send(&mut self, change: Change, faults: &Faults) {
        let Some(feed) = self.0.get_mut(&change.object.resource) else { return };
        feed.watchers.retain(|watcher| watcher.send(&change, faults));
        feed.history.push_back(change);
        if feed.history.len() > HISTORY {
            feed.forgotten = feed.history.pop_front().expect("a change").object.version;
        }
    }

    /// The history of a resource begins when it is first listed.
    pub fn expect(&mut self, resource: Resource) {
        self.0.entry(resource).or_default();
    }

    pub fn open(
        &mut self,
        role: Role,
        path: &str,
        (version, lasting): (u64, Duration),
        faults: &Faults,
    ) -> impl Stream<Item = io::Result<Bytes>> + use<> {
        let target = Target::of(path);
        let (feed, (lines, received)) = (self.0.entry(target.resource).or_default(), mpsc::unbounded_channel());
        let watcher = Watcher { role, narrowed_to: (!target.namespace.is_empty()).then(|| path.into()), lines };
        if version < feed.forgotten {
            _ = watcher.lines.send((Instant::now(), Ok(EXPIRED.into())));
        } else {
            feed.history
                .iter()
                .filter(|change| change.object.version > version)
                .for_each(|it| _ = watcher.send(it, faults));
            feed.watchers.retain(|watcher| !watcher.lines.is_closed());
            feed.watchers.push(watcher);
        }
        let end = Instant::now() + lasting;
        futures::stream::unfold(received, move |mut received| async move {
            let (arrival, line) = match received.try_recv() {
                Ok(next) => next,
                Err(_) => timeout_at(end, received.recv()).await.ok()??,
            };
            if arrival > Instant::now() {
                sleep_until(arrival).await;
            }
            Some((line, received))
        })
    }

    /// Breaks the connections that `is_cut` picks.
    pub fn cut(&mut self, is_cut: impl Fn(Role, Resource) -> bool) {
        for (resource, feed) in &mut self.0 {
            for watcher in feed.watchers.extract_if(.., |watcher| is_cut(watcher.role, *resource)) {
                _ = watcher.lines.send((Instant::now(), Err(io::ErrorKind::ConnectionReset.into())));
            }
        }
    }

    pub fn expire(&mut self) {
        for feed in self.0.values_mut() {
            feed.forgotten = feed.history.drain(..).next_back().map_or(feed.forgotten, |last| last.object.version);
            feed.watchers.drain(..).for_each(|watcher| _ = watcher.lines.send((Instant::now(), Ok(EXPIRED.into()))));
        }
    }
}
