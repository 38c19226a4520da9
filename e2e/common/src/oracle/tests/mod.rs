mod cleanup;
mod config;
mod replace;
mod trial;

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::lane::{Rules, Workload};

/// A lane's history, in which `web` has three serving pods, `web-0` to `web-2`, and the ConfigMap `config`.
///
/// A Deployment's pods are under the ReplicaSet `new`, beside the empty `old` and `older`.
struct Story {
    events: Vec<Event>,
    rules: Rules,
    sight: Sight,
}

const STAMP: &str = "second 100";

/// The grounds of some writes, or what is wrong with the last unsound one.
type Found = Result<Vec<Ground>, String>;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn content(value: &str) -> version::Content {
    [("value".into(), value.into())].into()
}

fn label(object: &mut Version, key: &str, value: &str) {
    object.labels.insert(key.into(), value.into());
}

fn wrong(why: &str) -> Found {
    Err(why.into())
}

/// A write at second 100, whose evidence may be seven seconds old.
fn write(verb: &str, resource: &str, name: &str, body: Value) -> Write {
    let (verb, resource, name) = (verb.into(), resource.into(), name.into());
    Write { verb, resource, name, received: at(100), body, code: 200, window: at(93)..=at(105) }
}

fn eviction(name: &str) -> Write {
    write("create", "pods/eviction", name, json!({"deleteOptions": {"preconditions": {"uid": name}}}))
}

impl Story {
    fn new() -> Self {
        Self::of(Kind::Deployment)
    }

    fn of(kind: Kind) -> Self {
        let rules = Rules { settle: Some(0), enforces_all: true, cleanup_wait: Some(0), ..Rules::default() };
        let mut story = Self { events: Vec::new(), rules, sight: Sight::default() };
        story.add(Kind::ConfigMap, "config", None, 0, 0);
        story.add(kind, "web", None, 3, 3);
        let mut owner = "web";
        if kind == Kind::Deployment {
            story.add(Kind::ReplicaSet, "older", Some("web"), 1, 0);
            story.add(Kind::ReplicaSet, "old", Some("web"), 2, 0);
            story.add(Kind::ReplicaSet, "new", Some("web"), 3, 3);
            owner = "new";
        }
        for pod in ["web-0", "web-1", "web-2"] {
            story.add(Kind::Pod, pod, Some(owner), 3, 0);
        }
        story.config(0, "A").record(0, "a")
    }

    fn add(&mut self, kind: Kind, name: &str, owner: Option<&str>, revision: u64, replicas: usize) {
        let version = Version {
            kind,
            name: name.into(),
            uid: name.into(),
            owner: owner.map(Into::into),
            build: revision.to_string(),
            replicas,
            revision,
            selector: [("never".into(), "matches".into())].into(),
            content: content("A"),
            read: (kind == Kind::Pod).then(|| content("A")),
            ready: true,
            history_limit: 1,
            ..Version::default()
        };
        self.events.push(Event { seen: at(0), key: (kind, name.into()), version: Some(version.into()) });
    }

    fn then(mut self, second: i64, name: &str, change: impl FnOnce(&mut Version)) -> Self {
        let mut event = self.events.iter().rfind(|event| event.key.1 == name).unwrap().clone();
        change(Arc::make_mut(event.version.as_mut().unwrap()));
        self.events.push(Event { seen: at(second), ..event });
        self
    }

    /// The pod is replaced by one that is Ready at once.
    fn start(self, second: i64, name: &str) -> Self {
        let read = self.end().config().map(|config| config.content.clone());
        self.then(second, name, |pod| {
            (pod.created, pod.started, pod.running_since, pod.ready_since) = (second, second, second, second);
            (pod.born, pod.read) = (second as u64, read);
        })
    }

    fn config(self, second: i64, value: &str) -> Self {
        self.then(second, "config", |config| (config.content, config.written) = (content(value), second))
    }

    /// revkeeper records a digest.
    fn record(self, second: i64, digest: &str) -> Self {
        self.then(second, "web", |web| label(web, "revkeeper/config.x", digest))
    }

    fn restart(self, second: i64, cutoff: i64) -> Self {
        self.then(second, "web", |web| label(web, "revkeeper/restart-before", &cutoff.to_string()))
    }

    /// No sidecar has ever seen anything at once.
    fn unwatched(self) -> Self {
        Self { sight: Sight::none(), ..self }
    }

    /// An open Event on `web`.
    fn finding(mut self, second: i64, reason: &str, message: &str) -> Self {
        let finding = Some(version::Finding { about: "web".into(), reason: reason.into(), message: message.into() });
        let version = Some(Version { kind: Kind::Event, finding, ..Version::default() }.into());
        self.events.push(Event { seen: at(second), key: (Kind::Event, reason.into()), version });
        self
    }

    fn lane(&self) -> Lane {
        let (workloads, rules) = (vec![Workload::new("web", Kind::Deployment, 3)], self.rules.clone());
        Lane { namespace: "lane-0".into(), config: Kind::ConfigMap, takes_all: true, workloads, rules }
    }

    fn judge(&self, writes: &[Write]) -> Found {
        let Judgement { grounds, mut violations } = judge(&self.lane(), &self.events, writes, &self.sight);
        violations.pop().map_or(Ok(grounds), |violation| wrong(violation.rsplit_once(": ").unwrap().1))
    }

    fn evict(&self, name: &str) -> Found {
        self.judge(&[eviction(name)])
    }

    fn delete(&self, resource: &str, name: &str) -> Found {
        self.judge(&[write("delete", resource, name, json!({"propagationPolicy": "Background"}))])
    }

    fn stamp(&self, resource: &str) -> Found {
        self.judge(&[write(
            "patch",
            resource,
            "web",
            json!({"spec": {"template": {"metadata": {"annotations": {"at": STAMP}}}}}),
        )])
    }

    fn end(&self) -> State {
        let mut state = State::new(&self.rules);
        self.events.iter().for_each(|event| state.apply(event, &self.sight));
        state
    }
}
