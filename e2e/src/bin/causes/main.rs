//! Plays the situations in `e2e/causes` on the real node, and scores what `status` says of each.
//!
//! Usage: `causes [--save] [TEXT...]`. It plays those whose names have one of the texts, and `--save` writes their dumps
//! to `tests/causes/played`. The text `triage` stands for the many faults at once.

mod play;
mod save;
mod triage;

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
    sync::Mutex,
    thread,
};

use revkeeper_e2e::{
    Cluster,
    situation::{self, Situation},
};

use self::play::Outcome;

/// They mostly wait for the kubelet.
const AT_ONCE: usize = 10;
/// In percent: of how many failures the cause has to be named.
const LEAST_NAMED: usize = 95;
const MOST_MEDIAN_BYTES: usize = 1200;

fn main() -> ExitCode {
    let (flags, texts): (Vec<String>, _) = env::args().skip(1).partition(|argument| argument == "--save");
    let is_wanted = |name: &str| texts.is_empty() || texts.iter().any(|text| name.contains(text));
    let all: Vec<(String, Situation)> = situation::all().into_iter().filter(|(name, _)| is_wanted(name)).collect();
    let cluster = Cluster::with_node();

    let outcomes = Mutex::new(Vec::new());
    let play = |(name, situation): &(String, Situation)| {
        let played = panic::catch_unwind(AssertUnwindSafe(|| play::play(&cluster, name, situation, !flags.is_empty())));
        let outcome = played.unwrap_or_else(|_| Outcome::unplayed(situation));
        println!("== {name}: {}\n{}", outcome.verdict(), outcome.output);
        outcomes.lock().expect("no panic holds it").push((name.clone(), outcome));
    };
    let (alone, together): (Vec<_>, Vec<_>) = all.iter().partition(|(_, situation)| situation.restore.is_some());
    let queue = Mutex::new(together.into_iter());
    let next = || queue.lock().expect("no panic holds it").next();
    thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(|| std::iter::from_fn(next).for_each(play)))));
    alone.into_iter().for_each(play);

    let is_scored = all.is_empty() || score(&outcomes.into_inner().expect("no panic holds it"));
    let is_triaged = !is_wanted("triage") || triage::run(&cluster);
    if is_scored && is_triaged { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn score(outcomes: &[(String, Outcome)]) -> bool {
    for (name, outcome) in outcomes.iter().filter(|(_, it)| !it.misses.is_empty() || !it.misleads.is_empty()) {
        println!("{name}: {}", outcome.verdict());
    }
    let (healthy, failures): (Vec<_>, Vec<_>) = outcomes.iter().map(|(_, it)| it).partition(|it| it.is_healthy);
    let named = failures.iter().filter(|it| it.misses.is_empty()).count();
    let misleading = failures.iter().filter(|it| !it.misleads.is_empty()).count();
    let silent = healthy.iter().filter(|it| it.misleads.is_empty() && it.misses.is_empty()).count();
    let mut sizes: Vec<usize> = failures.iter().map(|it| it.output.len()).collect();
    sizes.sort_unstable();
    let median = sizes.get(sizes.len() / 2).copied().unwrap_or_default();
    println!(
        "{} failures: {named} named, {misleading} misleading, a median of {median} bytes, {} healed by the advised command",
        failures.len(),
        failures.iter().filter(|it| it.is_healed).count(),
    );
    println!("{} healthy situations: {silent} without a finding", healthy.len());
    100 * named >= LEAST_NAMED * failures.len()
        && misleading == 0
        && median < MOST_MEDIAN_BYTES
        && silent == healthy.len()
}
