use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{state::Ground, *};
use crate::soak::history::{KEEP_LABEL, RESTART_LABEL, Version};

/// A Deployment with two serving pods, `a` and `b`, under `new`, and the empty ReplicaSets `old` and `older`.
struct Story(Vec<Event>);

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn label(object: &mut Version, key: &str, value: &str) {
    object.labels.insert(key.into(), value.into());
}

impl Story {
    fn new() -> Self {
        let object = |kind, name: &str, owner: Option<&str>, template: &str, replicas, revision| {
            let (uid, owner, template) = (name.into(), owner.map(Into::into), template.into());
            let selector = [("never".into(), "matches".into())].into();
            let version = Version {
                uid,
                owner,
                template,
                replicas,
                revision,
                selector,
                ready: true,
                history_limit: 1,
                ..Version::default()
            };
            Event { seen: at(0), namespace: "lane-0".into(), key: (kind, name.into()), version: Some(version.into()) }
        };
        Self(vec![
            object(Kind::ConfigMap, "config", None, "", 0, 0),
            object(Kind::Deployment, "web", None, "3", 2, 3),
            object(Kind::ReplicaSet, "older", Some("web"), "1", 0, 1),
            object(Kind::ReplicaSet, "old", Some("web"), "2", 0, 2),
            object(Kind::ReplicaSet, "new", Some("web"), "3", 2, 3),
            object(Kind::Pod, "a", Some("new"), "", 0, 0),
            object(Kind::Pod, "b", Some("new"), "", 0, 0),
        ])
    }

    fn then(mut self, second: i64, name: &str, change: impl FnOnce(&mut Version)) -> Self {
        let mut event = self.0.iter().rfind(|event| event.key.1 == name).unwrap().clone();
        change(std::sync::Arc::make_mut(event.version.as_mut().unwrap()));
        self.0.push(Event { seen: at(second), ..event });
        self
    }

    /// The verdict on a write at second 100.
    fn judge(&self, verb: &str, resource: &str, name: &str, body: Value) -> Result<Vec<Ground>, String> {
        let (verb, resource, name, namespace) = (verb.into(), resource.into(), name.into(), "lane-0".into());
        let (user, message) = Default::default();
        let write = Write { user, verb, resource, namespace, name, received: at(100), body, code: 200, message };
        let (grounds, mut violations) = judge(&self.0, &[write]);
        violations.pop().map_or(Ok(grounds), |violation| Err(violation.rsplit_once(": ").unwrap().1.into()))
    }

    fn evict(&self, name: &str) -> Result<Vec<Ground>, String> {
        self.judge("create", "pods/eviction", name, Value::Null)
    }

    fn delete(&self, resource: &str, name: &str) -> Result<Vec<Ground>, String> {
        self.judge("delete", resource, name, json!({"propagationPolicy": "Background"}))
    }
}

#[test]
fn wanted_things_may_not_go() {
    let restarting = || Story::new().then(1, "web", |web| label(web, RESTART_LABEL, "50"));
    let stalled = Story::new().then(1, "web", |web| web.template = "4".into());
    let stamp = json!({"spec": {}});
    for (verdict, why) in [
        (Story::new().delete("pods", "a"), "it is live, and was not evicted"),
        (Story::new().delete("replicasets", "new"), "it is the current revision"),
        (Story::new().delete("replicasets", "old"), "it is within revisionHistoryLimit"),
        (Story::new().delete("deployments", "web"), "revkeeper never does that"),
        (Story::new().judge("patch", "deployments", "web", stamp), "every pod is newer than the config"),
        (stalled.evict("a"), "its old ReplicaSet still wants pods"),
        (stalled.then(2, "new", |set| set.replicas = 0).evict("a"), "the current revision does not serve in full"),
        (
            restarting().then(2, "a", |pod| pod.created = 50).evict("a"),
            "it is newer than every restart and config change",
        ),
        (restarting().then(2, "b", |pod| pod.ready = false).evict("a"), "its Deployment has no pod to spare"),
        (restarting().then(2, "new", |set| label(set, KEEP_LABEL, "true")).evict("a"), "the keep label covers it"),
        (Story::new().then(1, "new", |set| set.owner = None).delete("replicasets", "new"), "its pods went with it"),
    ] {
        assert_eq!(verdict, Err(why.into()));
    }
    assert_eq!(restarting().evict("a"), Ok(vec![Ground::Restart]));
    assert_eq!(Story::new().delete("replicasets", "older"), Ok(vec![Ground::SurplusHistory]));
}

#[test]
fn evidence_counts_for_a_few_seconds_only() {
    let adopted_at = |second| {
        Story::new().then(1, "a", |pod| pod.owner = None).then(second, "a", |pod| pod.owner = Some("new".into()))
    };
    assert_eq!(adopted_at(94).evict("a"), Ok(vec![Ground::OrphanPod]));
    assert!(adopted_at(92).evict("a").is_err());
    assert_eq!(adopted_at(92).then(99, "a", |pod| pod.terminating = true).evict("a"), Ok(Vec::new()));
    assert!(adopted_at(92).then(101, "a", |pod| pod.terminating = true).evict("a").is_err());
}

#[test]
fn leftovers_are_garbage() {
    let story = Story::new().then(1, "older", |set| set.owner = None).then(1, "a", |pod| pod.dead = true);
    let story =
        story.then(2, "web", |web| label(web, "revkeeper/config.x", "v1")).then(3, "config", |it| it.written = 3);
    let found = ["ReplicaSet older has no owner", "Pod a is dead", "Pod b has old config"];
    assert_eq!(garbage(&story.0), found.map(|what| format!("lane-0: {what}")));
}
