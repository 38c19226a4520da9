use super::*;
use crate::kubelet::Fate;

const UNPROVEN: &str = "no replacement is proven";

impl Story {
    /// With a `settle` of 20 s, the config changes at second 50.
    fn changed(kind: Kind) -> Self {
        let mut story = Self::of(kind).config(50, "B").record(51, "b");
        story.rules.settle = Some(20);
        story
    }

    /// A pod is added, and is Ready at once.
    fn create(mut self, second: i64, name: &str) -> Self {
        let mut event = self.events.iter().find(|event| event.key.1 == "web-0").unwrap().clone();
        let pod = Arc::make_mut(event.version.as_mut().unwrap());
        (pod.name, pod.uid, pod.born) = (name.into(), name.into(), second as u64);
        (pod.created, pod.ready_since, pod.running_since) = (second, second, second);
        pod.read = self.end().config().map(|config| config.content.clone());
        self.events.push(Event { seen: at(second), key: (Kind::Pod, name.into()), ..event });
        self
    }

    fn remove(self, second: i64, name: &str) -> Self {
        self.then(second, name, |pod| (pod.terminating, pod.ready) = (true, false))
    }

    fn crash(self, second: i64, name: &str) -> Self {
        self.then(second, name, |pod| {
            (pod.ready, pod.running_since, pod.crashes, pod.fate) =
                (false, 0, pod.crashes + 1, Fate::DiesAt(at(second)))
        })
    }

    fn recover(self, second: i64, name: &str) -> Self {
        self.then(second, name, |pod| {
            (pod.ready, pod.ready_since, pod.running_since, pod.fate) = (true, second, second, Fate::Works)
        })
    }

    fn moved(self, second: i64, name: &str) -> Self {
        self.then(second, name, |pod| pod.owner = Some("web".into()))
    }

    fn patch_pod(&self, name: &str, metadata: Value) -> Found {
        self.judge(&[write("patch", "pods", name, json!({"metadata": metadata}))])
    }
}

#[test]
fn the_second_pod_goes_only_once_the_first_replacement_has_stayed_up() {
    for kind in Kind::WORKLOADS {
        let replaced = |second| Story::changed(kind).remove(second, "web-0").create(second, "web-3");
        assert!(Story::changed(kind).evict("web-0").is_ok());
        assert_eq!(replaced(81).evict("web-1"), wrong(UNPROVEN));
        assert!(replaced(80).evict("web-1").is_ok());
        assert!(replaced(60).remove(90, "web-1").create(90, "web-4").evict("web-2").is_ok());
    }
}

#[test]
fn a_crash_starts_the_time_again_even_for_a_write_whose_evidence_is_seconds_old() {
    let story = || Story::changed(Kind::Deployment).remove(78, "web-0").create(78, "web-3");
    assert_eq!(story().crash(96, "web-3").recover(97, "web-3").evict("web-1"), wrong(UNPROVEN));
    assert!(story().crash(98, "web-3").evict("web-1").is_ok());
}

#[test]
fn a_failure_outlasts_an_undo_until_there_is_new_content_or_a_new_request() {
    let undone = || Story::changed(Kind::Deployment).create(60, "web-3").crash(62, "web-3").remove(70, "web-3");
    let failed = wrong("a replacement has failed, and has been removed");
    assert_eq!(undone().evict("web-0"), failed);
    assert_eq!(undone().then(71, "web", |web| web.rolls_out = true).stamp("deployments"), failed);
    assert!(undone().config(80, "C").evict("web-0").is_ok());
    assert!(undone().restart(80, 81).evict("web-0").is_ok());
}

#[test]
fn a_surge_ends_only_once_its_replacement_is_proven() {
    let story = |second| Story::changed(Kind::Deployment).moved(60, "web-0").create(second, "web-3");
    assert_eq!(story(81).evict("web-0"), wrong(UNPROVEN));
    assert_eq!(story(80).evict("web-0"), Ok(vec![Ground::Surge]));
}

#[test]
fn undoing_a_surge_removes_its_replacement_and_no_other_ready_pod() {
    let cost = || json!({"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}});
    let back = || json!({"ownerReferences": [{"kind": "ReplicaSet", "uid": "new"}]});
    let story = Story::changed(Kind::Deployment).moved(60, "web-0").create(61, "web-3");
    assert_eq!(story.patch_pod("web-3", cost()), Ok(vec![Ground::MarkReplacement]));
    assert_eq!(story.patch_pod("web-0", cost()), wrong("it is no surge's replacement"));
    assert_eq!(story.patch_pod("web-1", cost()), wrong("it is no surge's replacement"));
    assert_eq!(story.patch_pod("web-0", back()), wrong("its ReplicaSet may remove another pod than its replacement"));
    let marked = story.then(70, "web-3", |pod| pod.goes_first = true);
    assert_eq!(marked.patch_pod("web-0", back()), Ok(vec![Ground::HandBack]));

    let past_its_budget = || crate::manifest::merged(back(), cost());
    assert_eq!(marked.patch_pod("web-0", past_its_budget()), wrong("it is no surge's replacement"));
    let broken = marked.then(80, "web-0", |pod| pod.ready = false);
    assert_eq!(broken.patch_pod("web-0", past_its_budget()), Ok(vec![Ground::HandBack]));
}

#[test]
fn only_a_moved_pod_that_was_relabelled_is_released() {
    let release = || json!({"ownerReferences": [{"uid": "web", "$patch": "delete"}]});
    assert_eq!(Story::new().patch_pod("web-0", release()), wrong("it has not been moved"));
    let story = Story::new().moved(60, "web-0");
    assert_eq!(story.patch_pod("web-0", release()), Ok(vec![Ground::Release]));
    let selected = story.then(61, "web-0", |pod| label(pod, "never", "matches"));
    assert_eq!(selected.patch_pod("web-0", release()), wrong("a ReplicaSet still selects it"));
}

#[test]
fn a_write_is_not_made_right_by_its_own_effect() {
    let back = json!({"ownerReferences": [{"kind": "ReplicaSet", "uid": "new"}]});
    let surging = Story::changed(Kind::Deployment).moved(60, "web-0").create(61, "web-3");
    let handed_back = surging.then(100, "web-0", |pod| pod.owner = Some("new".into()));
    assert_eq!(
        handed_back.patch_pod("web-0", back),
        wrong("its ReplicaSet may remove another pod than its replacement")
    );

    let unproven = Story::changed(Kind::Deployment).then(71, "web", |web| web.rolls_out = true).create(90, "web-3");
    assert_eq!(unproven.then(100, "web", |web| web.build += STAMP).stamp("deployments"), wrong(UNPROVEN));
}
