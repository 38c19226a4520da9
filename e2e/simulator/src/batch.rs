//! Playing seed after seed, each in a process of its own, until there have been enough operations or one has failed.

use std::{
    collections::BTreeMap,
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
    sync::{
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Instant,
};

use anyhow::Result;
use revkeeper_e2e_common::report::Report;

use crate::{
    apart, draw,
    play::Ending,
    shorten::{self, Failure},
    story::Story,
};

/// Returns whether every run passed. The result does not depend on how many are played side by side.
pub fn run(operations: usize, first_seed: u64, keeps_going: bool) -> Result<bool> {
    println!("seed {first_seed}");
    let (began, mut total) = (Instant::now(), Report::default());
    let (mut digest, mut seeds, mut defaults, mut milliseconds) = (DefaultHasher::new(), 0, 0, 0);
    let mut failed = None;
    let play = if keeps_going { play_traced } else { play };
    play_in_order(first_seed, operations, play, |story, ending| {
        (seeds, milliseconds) = (seeds + 1, milliseconds + ending.length);
        defaults += usize::from(story.settings().is_none());
        ending.digest.hash(&mut digest);
        if keeps_going {
            ending.report.failures().for_each(|failure| println!("seed {}: {failure}", story.seed));
        } else if !ending.report.passed() {
            failed = Some((story, ending.times, ending.report.failures().next().expect("a failure")));
        }
        total.merge(ending.report);
        failed.is_none() && total.operations.total() < operations
    })?;
    let passed = total.passed();
    if keeps_going {
        // They have been printed with their seeds.
        (total.violations, total.lost, total.garbage) = Default::default();
    }
    print!("{total}");
    println!("{seeds} runs, {defaults} of them at the default settings, of {} hours in all", milliseconds / 3_600_000);
    println!("digest {:016x}", digest.finish());
    if let Some((story, times, failure)) = failed {
        tell(story, &times, &failure)?;
    }
    println!("{} in {} s", if passed { "passed" } else { "FAILED" }, began.elapsed().as_secs());
    Ok(passed)
}

/// Returns whether a failure with these words came within so many operations.
pub fn look_for(words: &str, operations: usize, first_seed: u64) -> Result<bool> {
    let (mut played, mut found) = (0, None);
    play_in_order(first_seed, operations, play, |story, ending| {
        played += ending.report.operations.total();
        found = ending.report.failures().find(|failure| failure.contains(words)).map(|failure| (story.seed, failure));
        found.is_none() && played < operations
    })?;
    match &found {
        Some((seed, failure)) => println!("seed {seed}, within {played} operations: {failure}"),
        None => println!("no failure with the words {words:?} in {played} operations"),
    }
    Ok(found.is_some())
}

/// Hands each ending to `take`, for as long as that returns true.
fn play_in_order(
    first_seed: u64,
    operations: usize,
    play: fn(&Story) -> Result<Ending>,
    mut take: impl FnMut(Story, Ending) -> bool,
) -> Result<()> {
    let looks_ahead = operations > 1;
    let cores = if looks_ahead { thread::available_parallelism()?.get() } else { 1 };
    let (next_seed, is_over, (endings, received)) =
        (AtomicU64::new(first_seed), AtomicBool::new(false), mpsc::channel());
    thread::scope(|scope| {
        for endings in vec![endings; cores] {
            let (next_seed, is_over) = (&next_seed, &is_over);
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    let story = draw::story(next_seed.fetch_add(1, Relaxed));
                    let ending = play(&story);
                    if endings.send((story, ending)).is_err() || !looks_ahead {
                        return;
                    }
                }
            });
        }
        let (mut early, mut due) = (BTreeMap::new(), first_seed);
        for (story, ending) in received {
            early.insert(story.seed, (story, ending));
            while let Some((story, ending)) = early.remove(&due) {
                due += 1;
                if !take(story, ending?) {
                    is_over.store(true, Relaxed);
                    return Ok(());
                }
            }
        }
        Ok(())
    })
}

fn tell(story: Story, times: &[Vec<u64>], failure: &str) -> Result<()> {
    let seed = story.seed;
    println!("\nSeed {seed} has failed. To play it again: make simulate SEED={seed} OPERATIONS=1");
    let shortest = shorten::shorten(story, times, &Failure::of(failure), play)?;
    let (trace, ending) = (trace_of(shortest.seed)?, play_traced(&shortest)?);
    print!("The shortest story that was found:\n\n{shortest}");
    ending.report.failures().for_each(|failure| println!("{failure}"));
    println!("\nEvery change, request and log line of it is in {}", trace.display());
    Ok(())
}

fn trace_of(seed: u64) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(format!("simulation-{seed}.txt")))
}

fn play(story: &Story) -> Result<Ending> {
    apart::play(&env::current_exe()?, story, None)
}

/// The trace is kept if the story fails.
fn play_traced(story: &Story) -> Result<Ending> {
    let trace = trace_of(story.seed)?;
    let ending = apart::play(&env::current_exe()?, story, Some(&trace))?;
    if ending.report.passed() {
        fs::remove_file(trace)?;
    }
    Ok(ending)
}
