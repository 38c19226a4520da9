//! Plays the releases in `e2e/releases` on the real node, and scores `wait` beside kubectl and Helm.
//!
//! Usage: `gate [--busy] [TEXT...]`. It plays those whose names have one of the texts. `--busy` keeps every core busy
//! meanwhile, and then only the outcomes count, and not the times.

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    process::ExitCode,
    sync::Mutex,
    thread,
    time::Duration,
};

use revkeeper_e2e::{
    Cluster,
    gate::{self, Ended, Played, Release},
};

/// They mostly wait for the kubelet. They begin one after the other, so that their times are not those of a crowd.
const AT_ONCE: usize = 28;
const APART: Duration = Duration::from_secs(2);
const MOST_AFTER_KUBECTL: Duration = Duration::from_secs(10);
const MOST_AFTER_CRASH: Duration = Duration::from_secs(45);

struct Row {
    name: String,
    is_good: bool,
    release: Release,
}

fn main() -> ExitCode {
    let (flags, texts): (Vec<String>, _) = env::args().skip(1).partition(|argument| argument == "--busy");
    let is_busy = !flags.is_empty();
    let of = |is_good| gate::releases(is_good).into_iter().map(move |(name, release)| Row { name, is_good, release });
    let is_wanted = |row: &Row| texts.is_empty() || texts.iter().any(|text| row.name.contains(text));
    let rows = Vec::from_iter(of(false).chain(of(true)).filter(is_wanted));
    let cluster = Cluster::with_node();
    for _ in 0..if is_busy { thread::available_parallelism().map_or(2, usize::from) } else { 0 } {
        thread::spawn(|| {
            loop {
                std::hint::spin_loop()
            }
        });
    }

    let results = Mutex::new(Vec::new());
    let play = |row: &Row| {
        let played = panic::catch_unwind(AssertUnwindSafe(|| {
            let namespace = cluster.namespace(&row.name);
            let played = row.release.play(&namespace, !is_busy);
            namespace.try_kubectl(&format!("delete namespace {} --wait=false", row.name));
            played
        }));
        if let Ok(Played { wait, .. }) = &played {
            println!("== {}\n{}{}", row.name, wait.output.stdout, wait.output.stderr);
        }
        results.lock().expect("no panic holds it").push((row.name.clone(), played.ok()));
    };
    let (alone, together): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.release.restarts_api_server);
    let queue = Mutex::new(together.into_iter());
    let next = || {
        let mut queue = queue.lock().expect("no panic holds it");
        queue.next().inspect(|_| thread::sleep(APART))
    };
    thread::scope(|scope| (0..AT_ONCE).for_each(|_| drop(scope.spawn(|| std::iter::from_fn(next).for_each(play)))));
    alone.into_iter().for_each(play);

    let results = results.into_inner().expect("no panic holds it");
    let played = |row: &Row| results.iter().find(|(name, _)| *name == row.name).and_then(|(_, played)| played.as_ref());
    let faults = Vec::from_iter(rows.iter().flat_map(|row| report(row, played(row), is_busy)));
    for is_good in [false, true] {
        let all = Vec::from_iter(rows.iter().filter(|row| row.is_good == is_good).filter_map(played));
        let score = |of: fn(&Played) -> Option<&Ended>| {
            let ran = Vec::from_iter(all.iter().filter_map(|played| of(played)));
            format!("{} of {}", ran.iter().filter(|it| (it.output.code == Some(0)) == is_good).count(), ran.len())
        };
        let scores = [score(|it| Some(&it.wait)), score(|it| it.kubectl.as_ref()), score(|it| it.helm.as_ref())];
        let what = if is_good { "good releases passed" } else { "broken releases failed" };
        println!("{what}: wait {}, kubectl {}, Helm {}", scores[0], scores[1], scores[2]);
    }
    faults.iter().for_each(|fault| println!("WRONG: {fault}"));
    if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints a row of the table, and returns what is wrong with it.
fn report(Row { name, is_good, release }: &Row, played: Option<&Played>, is_busy: bool) -> Vec<String> {
    let Some(played) = played else { return vec![format!("{name}: it could not be played")] };
    let cell = |ended: Option<&Ended>| {
        let said = |it: &Ended| {
            format!("{} in {} s", if it.output.code == Some(0) { "passed" } else { "failed" }, it.took.as_secs())
        };
        ended.map_or("-".into(), said)
    };
    let kubectl = played.kubectl.as_ref().filter(|it| *is_good && !release.takes_longer && it.output.code == Some(0));
    let after_kubectl = kubectl.map(|kubectl| played.wait.took.saturating_sub(kubectl.took));
    let times = [
        (after_kubectl, "kubectl", MOST_AFTER_KUBECTL),
        (played.after_first_crash, "the first crash", MOST_AFTER_CRASH),
    ];
    let times = Vec::from_iter(times.into_iter().filter_map(|(took, what, most)| Some((took?, what, most))));
    let said = |(took, what, _): &(Duration, &str, _)| format!("{took:.1?} after {what}");
    let cells = [Some(&played.wait), played.kubectl.as_ref(), played.helm.as_ref()].map(cell).join(" | ");
    println!("| {name} | {cells} | {} |", String::from_iter(times.iter().map(said)));

    let late = times.iter().filter(|(took, _, most)| !is_busy && took > most).map(said);
    release.faults(played, *is_good).into_iter().chain(late).map(|fault| format!("{name}: {fault}")).collect()
}
