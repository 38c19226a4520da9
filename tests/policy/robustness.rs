//! Whatever the bytes, the policy answers: Kubewarden turns a trap into a denial.

use std::sync::Arc;

use fastrand::Rng;
use revkeeper_cases::{
    builder::{self, Objects},
    case::request,
    hosts::{self, Cluster},
};
use revkeeper_policy::{
    entry::Reply,
    protocol::{Coverage, SCHEMA, SCHEMA_ANNOTATION},
};
use serde_json::{Value, json};

use crate::template::pointers;

fn objects() -> Objects {
    builder::objects(&json!({
        "deployment/web": {"historyLimit": 0, "pastDeadline": true},
        "replicaset/web-1": {},
        "replicaset/web-2": {"replicas": 2},
        "replicaset/web-3": {"replicas": 1, "owners": [], "app": "old"},
        "pod/web-1-a": {"died": "1h"},
        "pod/web-1-b": {},
        "pod/web-2-a": {"deleted": "1h"},
        "pod/web-4-a": {"owners": [], "draining": "web-4/1"},
        "service/web": {},
    }))
}

fn payloads() -> Vec<Value> {
    let (objects, settings) = (objects(), json!({"rules": {"dead-pod": {"after": "1m", "maxPerOwner": 1}}}));
    let index = builder::index(&objects);
    let families = index.families().into_iter().map(|key| index.snapshot(&key, builder::now(), Coverage::Complete));
    let requests =
        ["create pod/web-1-b", "stored pod/web-1-a", "update replicaset/web-1 0 1", "scale replicaset/web-1 0 1"];
    let admissions = requests.map(|words| json!({"request": request(words, &objects), "settings": settings}));
    families.map(|family| hosts::question(&family, &settings)).chain(admissions).collect()
}

fn mutated(random: &mut Rng, mut value: Value) -> Value {
    let odd = json!([
        null,
        true,
        false,
        0,
        -1,
        1.5,
        u32::MAX,
        u64::MAX,
        i64::MIN,
        "",
        "é/\u{1b}[2J\n",
        "9e999Ei",
        "/",
        [],
        [null],
        {},
        "0000-01-01T00:00:00+23:59",
        "9999-12-31T23:59:60Z",
        "99999999999999999d",
        "uid-replicaset/web-1",
    ]);
    for _ in 0..random.u8(1..3) {
        let Some(pointer) = random.choice(pointers(&value)) else { break };
        let old = value.pointer_mut(&pointer).unwrap();
        // Mostly of the same type, to get past the parser.
        let any = random.u8(..4) == 0;
        let alike = |new: &&Value| any || std::mem::discriminant(*new) == std::mem::discriminant(old);
        *old = random.choice(odd.as_array().unwrap().iter().filter(alike).collect::<Vec<_>>()).unwrap().clone();
    }
    value
}

fn answer(payload: &[u8], cluster: &Arc<Cluster>) -> Reply {
    let (reply, reads) = hosts::validate(payload, cluster);
    let mut texts = reply.message.iter().chain(reply.warnings.iter().flatten());
    assert!(reads <= 2 && texts.all(|text| !text.contains(char::is_control)), "{reads} reads: {reply:?}");
    reply
}

#[test]
fn bytes_that_are_no_request_are_accepted_with_a_warning() {
    let mut random = Rng::with_seed(5);
    let noise = (0..300).map(|length| (0..length).map(|_| random.u8(..)).collect::<Vec<u8>>());
    let whole = payloads().pop().unwrap().to_string().into_bytes();
    let cut = (0..whole.len()).map(|end| whole[..end].to_vec());
    let deep = ["[", "{\"request\":", "{\"settings\":"].map(|open| open.repeat(100_000).into_bytes());
    for payload in noise.chain(cut).chain(deep) {
        let reply = answer(&payload, &Arc::default());
        assert!(reply.accepted && reply.warnings.is_some(), "{reply:?}");
        assert!(hosts::validate_settings(&payload).is_err() || payload.trim_ascii() == b"{}");
    }
}

#[test]
fn a_template_nested_to_any_depth_does_not_overflow_the_stack() {
    let payload = json!({"request": request("update replicaset/web-1 0 1", &objects())}).to_string();
    for depth in [10, 110, 100_000] {
        let nested = format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        let reply = answer(payload.replace("\"app:1\"", &nested).as_bytes(), &Cluster::new(objects(), Objects::new()));
        assert_eq!(reply.accepted, depth > 128, "{depth}: {reply:?}");
    }
}

#[test]
fn odd_values_anywhere_get_an_answer() {
    let (mut random, payloads) = (Rng::with_seed(6), payloads());
    let (mut plans, mut rejections) = (0, 0);
    for payload in payloads.iter().cycle().take(4_000) {
        let mut objects = objects();
        let owner = objects.get_mut(random.choice(["deployment/web", "replicaset/web-1"]).unwrap()).unwrap();
        *owner = mutated(&mut random, owner.take());
        let mut payload = mutated(&mut random, payload.clone()).to_string().into_bytes();
        if random.u8(..8) == 0 {
            let at = random.usize(..payload.len());
            payload[at] = random.u8(..);
        }
        let reply = answer(&payload, &Cluster::new(objects, Objects::new()));
        plans += usize::from(reply.audit_annotations.is_some());
        rejections += usize::from(!reply.accepted && reply.warnings.is_none());
    }
    assert!(plans > 300 && rejections > 300, "too few got as far as the rules: {plans} and {rejections}");
}

#[test]
fn the_policy_names_its_schema_and_refuses_another() {
    let ask =
        |question: Value| answer(json!({"request": {"revkeeper": question}}).to_string().as_bytes(), &Arc::default());
    assert_eq!(ask(json!({"schema": 99})).audit_annotations.unwrap()[SCHEMA_ANNOTATION], SCHEMA.to_string());
    let refused = ask(json!({"schema": 99, "snapshot": {}}));
    assert!(refused.audit_annotations.is_none() && refused.message.unwrap().contains("schema 99"));
    let broken = ask(json!({"schema": SCHEMA, "snapshot": {"pods": 3}}));
    assert!(!broken.accepted && broken.message.unwrap().starts_with("the snapshot has a missing or mistyped field"));
}
