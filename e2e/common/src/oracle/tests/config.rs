use super::*;

impl Story {
    /// Whether each of the three pods may be evicted.
    fn may_go(&self) -> [bool; 3] {
        ["web-0", "web-1", "web-2"].map(|pod| self.evict(pod).is_ok())
    }

    fn stale(&self) -> Vec<(String, Staleness)> {
        let end = self.end();
        end.all(Kind::Pod).filter_map(|pod| Some((pod.name.clone(), end.config.staleness(pod, &self.sight)?))).collect()
    }

    fn remove_key(self, second: i64) -> Self {
        self.then(second, "config", |config| config.content.clear())
    }

    /// A user applies an export that has this record.
    fn revert(self, second: i64, digest: &str) -> Self {
        self.then(second, "web", |web| {
            label(web, "revkeeper/config.x", digest);
            label(web, REPLACED_LABEL, &second.to_string());
        })
    }
}

#[test]
fn a_change_covers_the_pods_from_before_it() {
    let story = Story::new().start(50, "web-1").config(50, "B").start(54, "web-2").record(55, "b");
    assert_eq!(story.evict("web-0"), Ok(vec![Ground::ConfigChange(Kind::Deployment)]));
    assert_eq!(story.may_go(), [true, true, false]);
    assert_eq!(story.stale(), ["web-0", "web-1"].map(|pod| (pod.into(), Staleness::Outdated)));
}

#[test]
fn a_pod_from_the_same_second_is_excused_only_by_a_finding_and_only_if_nobody_could_tell() {
    let story =
        || Story::new().start(50, "web-1").config(50, "B").record(55, "b").start(60, "web-0").start(70, "web-2");
    let reported = || story().finding(56, "ConfigChange", "1 pod may have outdated config");
    let split = Story { sight: Sight { has_split_versions: true, ..Sight::default() }, ..reported() };
    let lost = |story: Story| story.end().lost(&story.sight, 0).len();
    assert_eq!([reported(), story().unwatched(), reported().unwatched(), split].map(lost), [1, 1, 0, 0]);
}

#[test]
fn a_write_that_changes_nothing_covers_no_pod() {
    let story = Story::new().config(50, "A").record(55, "made up");
    assert_eq!(story.may_go(), [false; 3]);
    assert_eq!(story.stale(), []);
}

#[test]
fn a_round_trip_covers_the_pods_that_started_during_it() {
    let story = Story::new().start(40, "web-2").config(50, "B").start(51, "web-1");
    let story = story.then(52, "web-2", |pod| pod.ready_since = 52).config(53, "A");
    assert_eq!(story.may_go(), [false, true, true]);
    assert_eq!(story.stale(), [("web-1".into(), Staleness::Outdated)]);
    assert_eq!(story.unwatched().stale(), [("web-1".into(), Staleness::Traceless)]);
}

#[test]
fn a_recorded_round_trip_covers_every_older_pod() {
    let story = Story::new().config(50, "B").record(51, "b").start(52, "web-1").config(60, "A").record(61, "a");
    let story = story.start(63, "web-2");
    assert_eq!(story.may_go(), [true, true, false]);
    assert_eq!(story.stale(), [("web-1".into(), Staleness::Outdated)]);
}

#[test]
fn a_removal_covers_the_pods_from_before_its_record_once() {
    let watched = Story::new().remove_key(50).start(55, "web-1").record(60, "none");
    assert_eq!(watched.may_go(), [true, false, true]);

    let story = || Story::new().remove_key(50).start(55, "web-1").record(60, "none").start(62, "web-2").unwatched();
    assert_eq!(story().may_go(), [true, true, false]);
    assert_eq!(story().stale(), [("web-0".into(), Staleness::Outdated)]);

    let reverted = story().revert(70, "a").record(71, "none");
    assert_eq!(reverted.may_go(), [true, true, false]);
    assert_eq!(Story { sight: Sight { forgetful: vec![65..=80], ..Sight::none() }, ..reverted }.may_go(), [true; 3]);
}

#[test]
fn a_record_does_not_excuse_a_pod_that_was_never_replaced() {
    let story = Story::new().config(50, "B").record(51, "b").start(52, "web-0").start(53, "web-1");
    assert_eq!(story.stale(), [("web-2".into(), Staleness::Outdated)]);
}

#[test]
fn labels_that_are_stripped_in_the_middle_of_a_restart_leave_a_doubt_only_if_no_sidecar_was_watching() {
    let story = Story::new().config(50, "B").record(61, "b").start(62, "web-0").start(95, "web-1");
    let story = story.revert(300, "none").record(320, "b");
    assert_eq!(story.stale(), [("web-2".into(), Staleness::Outdated)]);
    let story = Story { sight: Sight { late: vec![290..=320], ..Sight::default() }, ..story };
    assert_eq!(story.stale(), [("web-2".into(), Staleness::Doubtful)]);
}

#[test]
fn labels_from_before_a_round_trip_leave_no_trace_of_it_only_if_no_sidecar_was_watching() {
    let story = Story::new().config(50, "B").record(61, "b").start(62, "web-0").config(200, "A").record(211, "a");
    let story = story.revert(300, "a");
    assert_eq!(story.stale(), [("web-0".into(), Staleness::Outdated)]);
    let story = Story { sight: Sight { late: vec![290..=320], ..Sight::default() }, ..story };
    assert_eq!(story.stale(), [("web-0".into(), Staleness::Traceless)]);
}

#[test]
fn pods_from_after_a_round_trip_may_be_named_only_if_no_sidecar_saw_its_end() {
    let story = || {
        let story = Story::new().config(50, "B").config(53, "A").start(60, "web-1").config(70, "A");
        story.then(80, "web", |web| label(web, "revkeeper/config-pod.web-1", "outdated"))
    };
    assert!(!story().may_go()[1]);
    assert!(story().unwatched().may_go()[1]);
}

#[test]
fn an_unwatched_removal_covers_later_pods_only_until_it_has_had_a_restart() {
    let story = |earlier_restart: &str| {
        let restart = |story: Story, second, at: &str| {
            story.then(second, "web", |web| label(web, "revkeeper/config-restart", at))
        };
        let story = Story::new().remove_key(50).record(60, "none");
        restart(restart(story, 60, earlier_restart).start(70, "web-1"), 80, "80")
    };
    let blind = || Sight { late: vec![45..=80], ..Sight::default() };
    assert!(Story { sight: blind(), ..story("10") }.may_go()[1]);
    assert!(!Story { sight: blind(), ..story("60") }.may_go()[1]);
    assert!(!story("10").may_go()[1]);
}
