//! The search for the shortest story, with a failure whose cause is known.

use revkeeper_e2e_common::{
    lane::{Act, Operation, script},
    report::Report,
};
use revkeeper_simulator::{
    draw,
    play::Ending,
    shorten::{Failure, shorten},
    story::{Fault, Step, Story},
};

const FAILURE: &str = "lane-3: Pod web-0 has not been restarted";

/// It fails if lane 3 asks for a restart and the watches expire.
fn play(story: &Story) -> anyhow::Result<Ending> {
    let is_restart =
        |step: &Step| matches!(step, Step::Lane(script::Step::Do(Act { operation: Operation::Restart, .. })));
    let mut steps = story.parts.iter().filter(|part| part.lane.namespace == "lane-3").flat_map(|part| &part.steps);
    let expires = story.faults.iter().any(|(_, fault)| matches!(fault, Fault::ExpireWatches));
    let lost = Vec::from_iter((expires && steps.any(|(_, step)| is_restart(step))).then(|| FAILURE.into()));
    Ok(Ending { report: Report { lost, ..Report::default() }, ..Ending::default() })
}

#[test]
fn only_what_the_failure_needs_is_left() {
    let mut story = draw::story(1);
    story.faults.push((3_000_000, Fault::ExpireWatches));
    let times =
        Vec::from_iter(story.parts.iter().map(|part| Vec::from_iter((0..).step_by(1000).take(part.steps.len()))));

    let shortest = shorten(story, &times, &Failure::of(&format!("lost change: {FAILURE}")), play).unwrap();

    assert!(!play(&shortest).unwrap().report.passed());
    let [part] = &shortest.parts[..] else { panic!("{shortest}") };
    assert_eq!((part.steps.len(), part.lane.workloads.len(), shortest.faults.len()), (1, 1, 1), "{shortest}");
    assert_eq!(shortest.settings(), None);
}
