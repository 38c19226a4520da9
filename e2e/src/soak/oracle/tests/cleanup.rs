use super::*;
use crate::soak::version::KEEP_LABEL;

#[test]
fn wanted_things_may_not_go() {
    let stalled = Story::new().then(1, "web", |web| web.template = "4".into());
    let kept = Story::new().restart(1, 50).then(2, "new", |set| label(set, KEEP_LABEL, "true"));
    for (verdict, why) in [
        (Story::new().delete("pods", "web-0"), "it is live, and was not evicted"),
        (Story::new().delete("replicasets", "new"), "it is the current revision"),
        (Story::new().delete("replicasets", "old"), "it is within revisionHistoryLimit"),
        (Story::new().delete("deployments", "web"), "revkeeper never does that"),
        (stalled.evict("web-0"), "its old ReplicaSet still wants it"),
        (stalled.then(2, "new", |set| set.replicas = 0).evict("web-0"), "the current revision does not serve in full"),
        (kept.evict("web-0"), "the keep label covers it"),
        (Story::new().then(1, "new", |set| set.owner = None).delete("replicasets", "new"), "its pods went with it"),
    ] {
        assert_eq!(verdict, wrong(why));
    }
    assert_eq!(Story::new().delete("replicasets", "older"), Ok(vec![Ground::SurplusHistory]));
}

#[test]
fn only_the_surplus_of_an_old_replicaset_may_go() {
    let mut story = Story::new();
    story.add(Kind::Pod, "x", Some("old"), 2, 0);
    story.add(Kind::Pod, "y", Some("old"), 2, 0);
    let story = story.then(1, "old", |set| set.replicas = 1);
    assert_eq!(story.evict("x"), Ok(vec![Ground::LingeringPod]));
    assert_eq!(story.judge(&[eviction("x"), eviction("y")]), wrong("its old ReplicaSet still wants it"));
    let short = story.then(2, "web-0", |pod| pod.ready = false);
    assert_eq!(short.evict("x"), wrong("the current revision does not serve in full"));
}

#[test]
fn evidence_counts_for_a_few_seconds_only() {
    let adopted_at = |second| {
        let released = Story::new().then(1, "web-0", |pod| pod.owner = None);
        released.then(second, "web-0", |pod| pod.owner = Some("new".into()))
    };
    assert_eq!(adopted_at(94).evict("web-0"), Ok(vec![Ground::OrphanPod]));
    assert!(adopted_at(92).evict("web-0").is_err());
    assert_eq!(adopted_at(92).then(99, "web-0", |pod| pod.terminating = true).evict("web-0"), Ok(Vec::new()));
    assert!(adopted_at(92).then(101, "web-0", |pod| pod.terminating = true).evict("web-0").is_err());
}

#[test]
fn leftovers_are_named() {
    assert_eq!(Story::of(Kind::StatefulSet).end().leftovers(), [""; 0]);
    let story = Story::new().then(1, "older", |set| set.owner = None).then(1, "web-0", |pod| pod.dead = true);
    let found = [
        "Deployment web does not serve in full",
        "ReplicaSet older has no owner",
        "Pod web-0 is dead",
        "Pod web-1 has not been restarted",
    ];
    assert_eq!(story.restart(2, 3).start(3, "web-2").end().leftovers(), found);
}
