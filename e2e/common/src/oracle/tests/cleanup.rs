use super::*;

#[test]
fn wanted_things_may_not_go() {
    let stalled = Story::new().then(1, "web", |web| web.build = "4".into());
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
fn a_rule_that_only_reports_removes_nothing_and_none_removes_before_its_wait_is_over() {
    let orphan = |rules| Story { rules, ..Story::new() }.then(50, "web-0", |pod| pod.owner = None).evict("web-0");
    let waiting = |seconds| Rules { cleanup_wait: Some(seconds), ..Story::new().rules };
    assert_eq!(orphan(waiting(50)), Ok(vec![Ground::OrphanPod]));
    assert_eq!(orphan(waiting(60)), wrong("its wait is not over"));
    assert_eq!(orphan(Rules { enforces_all: false, ..waiting(0) }), wrong("its rule only reports"));
}

#[test]
fn what_is_left_over_is_named() {
    let left = |story: Story| {
        let end = story.end();
        [end.unsettled(), end.garbage(), end.lost(&story.sight, 0)].concat()
    };
    assert_eq!(left(Story::of(Kind::StatefulSet)), [""; 0]);
    let story = Story::new().then(1, "older", |set| set.owner = None).then(1, "web-0", |pod| pod.dead = true);
    let found = [
        "Deployment web does not serve in full",
        "ReplicaSet older has no owner",
        "Pod web-0 is dead",
        "Pod web-1 has not been restarted",
    ];
    let story = Story { rules: Rules { keep_newest: 0, ..story.rules.clone() }, ..story };
    assert_eq!(left(story.restart(2, 3).start(3, "web-2")), found);
}

#[test]
fn a_command_that_exits_with_0_has_to_be_right_at_some_moment_while_it_ran() {
    let is_true = |claimed, story: &Story, from| {
        let claim = Claim { claimed, workload: 0, span: at(from)..=at(100) };
        claim.judge(&story.lane(), &story.events, &story.sight).is_none()
    };
    let story = Story::new().then(60, "web-0", |pod| pod.ready = false);
    assert_eq!([50, 70].map(|from| is_true(Claimed::Complete, &story, from)), [true, false]);
    let story = Story::new().restart(50, 50).start(60, "web-0").start(70, "web-1");
    assert!(!is_true(Claimed::Restarted, &story, 50));
    assert!(is_true(Claimed::Restarted, &story.start(80, "web-2"), 50));
}
