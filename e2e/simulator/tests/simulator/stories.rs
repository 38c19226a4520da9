//! Stories of faults that take two replicas, or minutes of waiting, to show. All have the default settings.

use revkeeper_e2e_common::{
    lane::{
        Act, Budget, Lane,
        Operation::{self, *},
        Rules, Symptom, Workload, script,
    },
    oracle::{Kind, Strategy},
    report::Report,
};
use revkeeper_simulator::story::{Drain, Ending, Fault, Part, Step, Story, Trouble, Who};
use revkeeper_world::{Resource, Traits};

use crate::play;

/// Times are in milliseconds. The user begins and ends with a quiet point.
fn tell(workload: Workload, traits: Traits, operations: &[(u64, Operation)], faults: &[(u64, Fault)]) -> Report {
    let (workloads, rules) = (vec![workload], Rules::default());
    let lane = Lane { namespace: "lane-0".into(), config: Kind::Secret, takes_all: true, workloads, rules };
    let act = |&(at, operation): &(u64, _)| {
        (Some(at), Step::Lane(script::Step::Do(Act { operation, workload: 0, dice: at as usize })))
    };
    let steps = [(None, Step::Lane(script::Step::Quiet))].into_iter().chain(operations.iter().map(act)).collect();
    let story = Story {
        seed: 1,
        start: 1_780_272_000_000,
        horizon: u64::MAX,
        traits,
        machine_clock: 0,
        max_workloads: 0,
        parts: vec![Part { lane, steps }],
        faults: faults.into(),
    };
    let report = play(&story).report;
    assert!(report.passed(), "{report}");
    report
}

#[test]
fn a_standby_that_sees_a_change_late_and_then_leads_replaces_no_pod_twice() {
    let lag = Fault::Network { who: Who::Standby, trouble: Trouble::Lag(Resource::Secret, 60_000), lasting: 20_000 };
    let faults = [(100_000, lag), (175_000, Fault::Stop { who: Who::Leader, down_for: 90_000 })];

    let report = tell(Workload::new("web", Kind::Deployment, 3), Traits::default(), &[(110_000, RemoveKey)], &faults);

    assert_eq!(report.replaced.total(), 3, "{report}");
}

/// The user deletes a pod only once an Event names it, and the budget.
#[test]
fn a_broken_pod_that_its_budget_refuses_for_good_is_reported_in_an_event() {
    let database = Workload {
        is_probed: true,
        symptom: Symptom::NeverReady,
        budget: Some(Budget::MaxUnavailable(1)),
        allows_downtime: true,
        ..Workload::new("db", Kind::StatefulSet, 1)
    };

    let report = tell(database, Traits::default(), &[(100_000, BreakConfig), (200_000, CorrectConfig)], &[]);

    assert_eq!((report.replaced.total(), report.operations.count("DeletePod")), (1, 1), "{report}");
}

#[test]
fn on_nodes_whose_clocks_are_behind_bad_config_takes_only_one_pod() {
    let web = Workload {
        symptom: Symptom::DiesAfter(20),
        is_probed: true,
        ready_after: 12,
        ..Workload::new("web", Kind::Deployment, 3)
    };
    let traits = Traits { node_clocks: [-300; 4], ..Traits::default() };

    let report = tell(web, traits, &[(100_000, BreakConfig), (400_000, CorrectConfig)], &[]);

    // One for the mistake, and each of the three for its correction.
    assert_eq!(report.replaced.total(), 4, "{report}");
}

#[test]
fn a_lagging_watch_that_still_shows_a_replaced_pod_leads_to_no_second_stamp() {
    let web =
        Workload { strategy: Strategy::Recreate, allows_downtime: true, ..Workload::new("web", Kind::Deployment, 1) };
    let lag = Fault::Network { who: Who::All, trouble: Trouble::Lag(Resource::Pod, 90_000), lasting: 90_000 };

    let report = tell(web, Traits::default(), &[(100_000, PatchConfig), (160_000, UndoStamp)], &[(105_000, lag)]);

    assert_eq!(report.justified.count("Stamp(Deployment)"), 1, "{report}");
}

#[test]
fn with_pods_in_an_etcd_of_their_own_a_round_trip_replaces_no_pod_from_just_after_it() {
    let traits = Traits { pod_versions_from: Some(1_000), ..Traits::default() };
    let operations = [(90_000, BackUpConfig), (100_100, PatchConfig), (100_400, RevertConfig), (100_700, DeletePod)];

    let report = tell(Workload::new("web", Kind::Deployment, 3), traits, &operations, &[]);

    assert_eq!(report.replaced.total(), 0, "{report}");
}

#[test]
fn a_lagging_watch_that_hides_an_unproven_pod_leads_to_no_stamp() {
    let lag = Fault::Network { who: Who::All, trouble: Trouble::Lag(Resource::Pod, 20_000), lasting: 20_000 };
    // The time of a deletion chooses its pod.
    for at in 105_000..105_003 {
        let web = Workload { rolls_out: true, ..Workload::new("web", Kind::Deployment, 3) };
        let operations = [(100_000, PatchConfig), (at, DeletePod)];

        let report = tell(web, Traits::default(), &operations, &[(102_000, lag)]);

        assert_eq!(report.justified.count("Stamp(Deployment)"), 1, "{report}");
    }
}

#[test]
fn a_lagging_watch_that_hides_a_surges_replacement_does_not_let_the_replica_set_choose() {
    let web = Workload::new("web", Kind::Deployment, 1);
    let lag = Fault::Network { who: Who::All, trouble: Trouble::Lag(Resource::Pod, 2_000), lasting: 60_000 };

    let report = tell(web, Traits::default(), &[(100_000, Restart), (102_000, RollOut)], &[(90_000, lag)]);

    assert_eq!(report.justified.count("HandBack"), 1, "{report}");
}

fn emptying(node: usize) -> Fault {
    let command = Some(Ending::ByItself);
    Fault::Drain(Drain { node, lasting: 200_000, is_taint: false, evicts: false, command, dies: false })
}

#[test]
fn requests_for_several_nodes_at_once_take_one_pod_at_a_time() {
    let slow = Fault::Network { who: Who::All, trouble: Trouble::Slow, lasting: 20_000 };
    let faults = [(99_000, slow), (100_000, emptying(0)), (100_000, emptying(1)), (100_000, emptying(2))];
    for kind in [Kind::Deployment, Kind::StatefulSet] {
        for faults in [&faults[..], &faults[1..]] {
            let report = tell(Workload::new("web", kind, 6), Traits::default(), &[], faults);

            assert!(report.justified.count(&format!("NodeRequest({kind:?})")) >= 1, "{report}");
        }
    }
}

#[test]
fn requests_for_several_nodes_at_once_surge_one_pod_at_a_time() {
    let web = Workload { budget: Some(Budget::MaxUnavailable(0)), ..Workload::new("web", Kind::Deployment, 6) };
    let slow = Fault::Network { who: Who::All, trouble: Trouble::Slow, lasting: 20_000 };

    let report = tell(web, Traits::default(), &[], &[(99_000, slow), (100_000, emptying(0)), (100_000, emptying(1))]);

    assert!(report.justified.count("MoveOffNode") >= 1, "{report}");
}

#[test]
fn a_request_for_a_node_and_a_sidecar_on_a_slow_network_take_one_pod_at_a_time() {
    let slow = Fault::Network { who: Who::Leader, trouble: Trouble::Slow, lasting: 120_000 };
    let mut emptied = 0;
    for (node, at) in (0..4).cycle().zip((82_000..104_000).step_by(1_000)) {
        let faults = [(80_000, slow), (at, emptying(node))];

        let report = tell(Workload::new("web", Kind::Deployment, 3), Traits::default(), &[(100_000, Restart)], &faults);

        emptied += report.justified.count("NodeRequest(Deployment)");
    }
    assert!(emptied > 0);
}
