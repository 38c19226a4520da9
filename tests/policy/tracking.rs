//! Config tracking over time: whoever rewrites labels and however a change is made, a pod that may have started with
//! other content is replaced once, no other pod is, and where that cannot be known a finding says so.

use std::collections::BTreeMap;

use fastrand::Rng;
use revkeeper_policy::text::Text;

use crate::world::{DEBOUNCE, World};

#[track_caller]
fn assert_settled(world: &mut World, evictions: usize) {
    world.settle();
    assert_eq!((world.evicted.len(), world.stale(), &*world.findings), (evictions, Vec::new(), &[][..]));
}

#[test]
fn labels_that_are_stripped_with_the_change_are_restored_and_the_change_is_not_lost() {
    let mut world = World::new(true);
    world.write((1, 2));
    world.replace_labels(BTreeMap::new());
    assert_settled(&mut world, 3);
}

#[test]
fn nor_is_the_rest_of_a_restart_when_they_are_stripped_in_the_middle_of_it() {
    let mut world = World::new(true);
    world.write((1, 2));
    while world.evicted.is_empty() {
        world.wait(1);
    }
    world.replace_labels(BTreeMap::new());
    assert_settled(&mut world, 3);
}

#[test]
fn nor_is_it_lost_to_a_sidecar_that_starts_while_the_secret_is_missing() {
    for seconds_until_it_is_back in [0, 5] {
        let mut world = World::new(true);
        world.is_secret_missing = true;
        world.start_sidecar();
        world.wait(5);
        world.replace_labels(BTreeMap::new());
        world.wait(seconds_until_it_is_back);
        world.is_secret_missing = false;
        world.write((1, 2));
        assert_settled(&mut world, 3);
    }
}

#[test]
fn with_no_sidecar_to_see_that_a_finding_says_what_cannot_be_known() {
    for change in [(1, 2), (0, 1)] {
        let mut world = World::new(true);
        world.stop_sidecar();
        world.write(change);
        world.replace_labels(BTreeMap::new());
        world.wait(5);
        world.lose_pod(0);
        world.start_sidecar();
        world.settle();
        assert_eq!((world.evicted.len(), world.stale().len()), (0, 2));
        assert!(world.findings[0].starts_with("2 pods may have outdated config"), "{:?}", world.findings);
    }
}

#[test]
fn so_it_does_where_a_sidecar_remembers_the_record_but_has_missed_a_round_trip() {
    let mut world = World::new(true);
    world.unseen(|world| {
        world.write((1, 2));
        world.lose_pod(0);
        world.wait(5);
        world.write((0, 2));
        world.replace_labels(BTreeMap::new());
    });
    world.settle();
    assert_eq!((world.evicted.len(), world.stale().len()), (0, 1));
    assert!(world.findings[0].starts_with("3 pods may have outdated config"), "{:?}", world.findings);
}

#[test]
fn so_it_does_for_a_pod_that_is_adopted_after_the_first_record() {
    let mut world = World::new(true);
    world.stop_sidecar();
    world.replace_labels(BTreeMap::new());
    let detached = world.detach_pod(0);
    world.wait(5);
    world.write((1, 2));
    world.wait(5);
    (0..3).for_each(|_| world.lose_pod(0));
    world.start_sidecar();
    assert_settled(&mut world, 0);

    world.adopt(detached);
    world.look();

    assert!(world.findings[0].starts_with("1 pod may have outdated config"), "{:?}", world.findings);
}

#[test]
fn a_standby_that_first_reads_a_change_in_a_later_write_spares_the_pods_from_just_after_it() {
    let mut world = World::new(true);
    world.unseen(|world| {
        world.start_sidecar();
        world.write((1, 2));
        world.wait(2);
        world.lose_pod(0);
        world.settle();
        world.write((1, 2));
    });
    assert_settled(&mut world, 2);
}

#[test]
fn a_change_that_another_sidecar_took_for_the_first_content_is_a_restart_like_any_other() {
    let mut world = World::new(true);
    world.lose_pod(0);
    world.wait(2);
    world.unseen(|world| {
        world.replace_labels(BTreeMap::new());
        world.write((1, 2));
        world.start_sidecar();
    });
    world.look();
    assert_eq!(world.evicted, []);
    assert_settled(&mut world, 3);
    assert!(world.export_labels().contains_key("revkeeper/config-restart"));
}

#[test]
fn an_export_that_is_applied_again_and_again_after_a_key_was_removed_gives_one_restart() {
    let mut world = World::new(true);
    let export = world.export_labels();
    world.write((0, 1));
    for _ in 0..3 {
        assert_settled(&mut world, 3);
        world.replace_labels(export.clone());
    }
    world.start_sidecar();
    world.settle();
    assert_eq!(world.evicted.len(), 3, "nor does a new sidecar add one");
}

#[test]
fn an_export_that_takes_the_secret_back_too_is_a_change() {
    let mut world = World::new(true);
    let export = world.export_labels();
    world.write((1, 2));
    assert_settled(&mut world, 3);
    world.write((0, 2));
    world.replace_labels(export);
    assert_settled(&mut world, 6);
}

#[test]
fn a_change_that_is_undone_replaces_just_the_pod_that_started_meanwhile() {
    for is_created_before in [false, true] {
        let mut world = World::new(true);
        if is_created_before {
            world.lose_pod(0);
        }
        world.write((1, 2));
        world.look();
        if !is_created_before {
            world.lose_pod(0);
        }
        world.wait(1);
        let meanwhile = world.names().remove(2);
        world.write((0, 2));
        assert_settled(&mut world, 1);
        assert_eq!(world.evicted[0].0, meanwhile);
    }
}

#[test]
fn with_no_such_pod_it_writes_nothing() {
    let mut world = World::new(true);
    let labels = world.export_labels();
    for value in [1, 0] {
        world.write((value, 2));
        world.wait(1);
    }
    assert_settled(&mut world, 0);
    assert_eq!(world.export_labels(), labels);
}

#[test]
fn content_that_was_gone_before_it_could_be_read_gives_a_finding() {
    let mut world = World::new(true);
    world.write((1, 2));
    world.lose_pod(0);
    world.start_pods();
    world.write((0, 2));
    world.settle();
    assert_eq!(world.evicted, []);
    assert!(world.findings[0].starts_with(&format!("1 pod may have outdated config ({})", world.stale()[0])));
}

#[test]
fn two_pods_from_the_second_of_the_change_are_told_apart() {
    let mut world = World::new(true);
    world.lose_pod(0);
    world.start_pods();
    world.write((1, 2));
    world.lose_pod(0);
    let after = world.names().remove(2);
    assert_settled(&mut world, 2);
    assert!(world.names().contains(&after));
}

#[test]
fn a_time_from_before_the_record_is_not_the_time_of_the_change() {
    let mut world = World::new(true);
    world.stop_sidecar();
    world.write_without_time((1, 2));
    world.touch_pods();
    world.start_sidecar();
    assert_settled(&mut world, 3);
}

/// Several things happen in a burst, and then there is time for a restart.
fn burst(world: &mut World, random: &mut Rng, export: &mut BTreeMap<Text, Text>) {
    for _ in 0..random.usize(1..6) {
        match random.usize(..10) {
            0..3 => world.write((random.u32(..3), random.usize(1..3))),
            3 => world.annotate_secret(),
            4 => world.replace_labels(BTreeMap::new()),
            5 => world.replace_labels(export.clone()),
            6 => *export = world.export_labels(),
            7 => world.start_pods(),
            _ => world.lose_pod(random.usize(..3)),
        }
        world.look();
        world.wait(random.i64(0..DEBOUNCE + 3) * i64::from(random.bool()));
    }
    world.settle();
}

#[test]
fn while_a_sidecar_watches_no_change_is_lost_and_nothing_restarts_without_one() {
    for seed in 0..300 {
        let (mut world, mut random) = (World::new(false), Rng::with_seed(seed));
        let mut export = world.export_labels();
        for round in 0..8 {
            let (changes, evictions) = (world.changes, world.evicted.len());
            burst(&mut world, &mut random, &mut export);
            let (changes, evictions) = (world.changes - changes, world.evicted.len() - evictions);
            assert_eq!((world.stale(), &*world.findings), (Vec::new(), &[][..]), "seed {seed}, round {round}");
            assert!(evictions <= 3 * changes, "seed {seed}, round {round}: {evictions} evictions, {changes} changes");
        }
    }
}

#[test]
fn while_none_does_a_lasting_change_is_acted_on_or_reported() {
    for seed in 0..300 {
        let (mut world, mut random) = (World::new(false), Rng::with_seed(seed));
        let (mut export, mut value) = (world.export_labels(), 100);
        for round in 0..8 {
            world.stop_sidecar();
            burst(&mut world, &mut random, &mut export);
            value += 1;
            world.write((value, 2));
            if random.bool() {
                world.lose_pod(random.usize(..3));
                world.wait(random.i64(0..3));
                world.write((value, 1));
            }
            world.start_sidecar();
            world.settle();
            let is_reported = |pod: &&Text| world.findings.iter().any(|it| it.contains(&***pod));
            let stale = world.stale();
            assert_eq!(stale.iter().find(|pod| !is_reported(pod)), None, "seed {seed}, round {round}");
        }
    }
}
