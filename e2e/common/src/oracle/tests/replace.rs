use super::*;

const NO_SPARE: &str = "its workload has no pod to spare";
const NOTHING_OLD: &str = "every pod is newer than every restart and config change";
const OTHER_REVISION: &str = "it would come back on another revision";

fn unready(pod: &mut Version) {
    pod.ready = false;
}

#[test]
fn a_restart_takes_older_pods_once_its_time_has_come() {
    for kind in Kind::WORKLOADS {
        let story = Story::of(kind).restart(1, 50).start(50, "web-1");
        assert_eq!(story.evict("web-0"), Ok(vec![Ground::Restart(kind)]));
        assert_eq!(story.evict("web-1"), wrong("it is newer than every restart and config change"));
        assert_eq!(story.restart(60, 101).evict("web-0"), wrong("the time of its restart has not come"));
    }
}

#[test]
fn one_pod_at_most_is_down() {
    for kind in Kind::WORKLOADS {
        let story = Story::of(kind).restart(1, 50);
        assert_eq!(story.judge(&[eviction("web-0"), eviction("web-1")]), wrong(NO_SPARE));
        let story = story.then(2, "web-1", unready);
        assert_eq!(story.evict("web-0"), wrong(NO_SPARE));
        assert_eq!(story.evict("web-1"), Ok(vec![Ground::Restart(kind)]));
    }
}

#[test]
fn a_pod_that_is_evicted_twice_counts_once() {
    let twice = Story::new().restart(1, 50).judge(&[eviction("web-0"), eviction("web-0")]);
    assert_eq!(twice, Ok(vec![Ground::Restart(Kind::Deployment)]));
}

#[test]
fn a_replacement_of_the_same_name_is_judged_by_itself() {
    let story = Story::of(Kind::StatefulSet).restart(1, 50).start(98, "web-0");
    let story = story.then(98, "web-0", |pod| pod.uid = "next".into()).then(101, "web-0", |pod| pod.terminating = true);
    let of_next = Write { name: "web-0".into(), ..eviction("next") };
    assert!(story.evict("web-0").is_ok());
    assert!(story.judge(&[of_next]).is_err());
}

#[test]
fn min_ready_seconds_count_but_never_cost_the_last_ready_pod() {
    let story = || Story::new().restart(1, 50).then(1, "web", |web| web.min_ready = 20);
    assert_eq!(story().start(81, "web-1").evict("web-0"), wrong(NO_SPARE));
    assert!(story().start(80, "web-1").evict("web-0").is_ok());

    let newly_ready = story().then(90, "web-0", |pod| pod.ready_since = 90).then(90, "web-1", unready);
    assert!(newly_ready.evict("web-0").is_ok());
    assert_eq!(newly_ready.then(91, "web-2", unready).evict("web-0"), wrong("it is the last Ready pod"));
}

#[test]
fn on_delete_holds_back_a_pod_of_another_template() {
    for kind in [Kind::StatefulSet, Kind::DaemonSet] {
        let story = Story::of(kind).then(1, "web", |web| web.strategy = Strategy::OnDelete);
        let story = story.then(1, "web-0", |pod| pod.build = "B".into()).config(50, "B");
        assert_eq!(story.evict("web-0"), wrong(OTHER_REVISION));
        assert!(story.evict("web-1").is_ok());
        assert_eq!(story.then(51, "web-0", unready).evict("web-0"), wrong(OTHER_REVISION));
    }
}

#[test]
fn a_pod_below_the_partition_comes_back_on_the_held_revision() {
    let story = Story::of(Kind::StatefulSet).restart(1, 50).then(1, "web", |web| {
        (web.partition, web.held_revision, web.build) = (2, "held".into(), "4".into());
    });
    let story = story.then(1, "web-0", |pod| label(pod, "controller-revision-hash", "held"));
    assert!(story.evict("web-0").is_ok());
    assert_eq!(story.evict("web-1"), wrong(OTHER_REVISION));
    assert_eq!(story.evict("web-2"), wrong(OTHER_REVISION));
}

#[test]
fn in_a_rolling_update_only_an_unready_pod_with_outdated_config_may_go() {
    let rolling = || Story::of(Kind::DaemonSet).then(1, "web", |web| web.build = "4".into());
    assert!(rolling().config(50, "B").then(51, "web-0", unready).evict("web-0").is_ok());
    assert_eq!(rolling().config(50, "B").evict("web-0"), wrong(OTHER_REVISION));
    assert_eq!(rolling().restart(50, 50).then(51, "web-0", unready).evict("web-0"), wrong(OTHER_REVISION));
}

#[test]
fn a_lone_recreate_pod_is_stamped_and_not_evicted() {
    let story = Story::new().then(1, "web", |web| (web.strategy, web.replicas) = (Strategy::Recreate, 1));
    assert_eq!(story.stamp("deployments"), wrong(NOTHING_OLD));
    let story = story.restart(2, 50);
    assert_eq!(story.stamp("deployments"), wrong("it has not opted in to rollouts"));
    let story = story.then(3, "web", |web| web.allows_downtime = true);
    assert_eq!(story.stamp("deployments"), Ok(vec![Ground::Stamp(Kind::Deployment)]));
    assert_eq!(story.evict("web-0"), wrong("its replacement would run beside it under Recreate"));
}

#[test]
fn a_stamp_needs_the_opt_in_and_a_change() {
    let story = || Story::of(Kind::StatefulSet).then(1, "web", |web| web.rolls_out = true);
    assert_eq!(story().config(50, "B").stamp("statefulsets"), Ok(vec![Ground::Stamp(Kind::StatefulSet)]));
    assert_eq!(story().stamp("statefulsets"), wrong(NOTHING_OLD));
    assert_eq!(Story::new().config(50, "B").stamp("deployments"), wrong("it has not opted in to rollouts"));
}

#[test]
fn a_broken_pod_may_go_only_once_its_template_is_mended_and_nothing_holds_it_back() {
    let broken = |object: &mut Version| object.build = "web:broken".into();
    let story = || Story::of(Kind::StatefulSet).then(1, "web-2", broken).then(1, "web-2", unready);
    assert_eq!(story().evict("web-2"), Ok(vec![Ground::BlockingPod]));
    assert!(story().then(1, "web", broken).evict("web-2").is_err());
    assert!(story().then(1, "web", |web| web.partition = 2).evict("web-2").is_ok());
    assert!(story().then(1, "web", |web| web.partition = 3).evict("web-2").is_err());
    assert!(story().then(1, "web", |web| web.strategy = Strategy::OnDelete).evict("web-2").is_err());
}

#[test]
fn a_surge_moves_one_old_pod_and_evicts_it_only_once_it_is_spare() {
    let moving =
        |name| [write("patch", "pods", name, json!({"metadata": {"ownerReferences": [{"kind": "Deployment"}]}}))];
    assert_eq!(Story::new().judge(&moving("web-0")), wrong("it is newer than every restart and config change"));
    let story = Story::new().restart(1, 50);
    assert_eq!(story.judge(&moving("web-0")), Ok(vec![Ground::Move]));

    let mut story = story.then(60, "web-0", |pod| pod.owner = Some("web".into()));
    assert_eq!(story.judge(&moving("web-1")), wrong("another pod has been moved"));
    assert_eq!(story.evict("web-0"), wrong("its replacement is not available"));
    assert!(story.end().unsettled().contains(&"Pod web-0 is under no ReplicaSet".into()));
    story = story.then(61, "web", |web| web.replicas = 2);
    assert_eq!(story.evict("web-0"), Ok(vec![Ground::Surge]));
}

#[test]
fn in_a_closed_window_only_a_restart_goes_on_whose_change_came_before_it_closed() {
    let rules = Rules { closure: Some(crate::lane::Closure { from: 1, to: 2 }), ..Story::new().rules };
    let changed = |second| Story { rules: rules.clone(), ..Story::new() }.config(second, "B").evict("web-0");
    assert!(changed(50).is_ok());
    assert_eq!(changed(70), wrong("its window is closed"));
}
