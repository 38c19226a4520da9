//! Taking from a failed story all that it can do without.

use anyhow::Result;
use jiff::Timestamp;
use revkeeper_e2e_common::lane::{Rules, script};
use revkeeper_world::Traits;

use crate::{
    play::Ending,
    story::{Step, Story},
};

/// No more operations than this are played, so that the result does not depend on the machine's speed.
const BUDGET: usize = 120_000;
/// What a story without operations costs of that.
const OVERHEAD: usize = 150;
/// What a lane gets to become complete before its first step, in milliseconds.
const PRELUDE: u64 = 180_000;
/// Timing decides some failures, so a lane is played alone with up to so many seeds.
const SEEDS: u64 = 3;

/// What has to stay wrong. Names and times may change.
pub struct Failure {
    namespace: Option<String>,
    /// That of a wrong write.
    time: Option<Timestamp>,
    sort: String,
}

impl Failure {
    /// Such as `lost change: lane-3: Pod web-0 has not been restarted`.
    pub fn of(line: &str) -> Self {
        let namespace = line.split([' ', ':', '/']).find(|word| word.starts_with("lane-")).map(String::from);
        let last = line.rsplit(": ").next().unwrap_or(line);
        let names_an_object = last.starts_with(char::is_uppercase);
        let sort = if names_an_object { last.splitn(3, ' ').last().unwrap_or(last) } else { last };
        Self { namespace, time: line.split(' ').find_map(|word| word.parse().ok()), sort: sort.into() }
    }
}

struct Search<'a, P> {
    story: Story,
    failure: &'a Failure,
    play: P,
    spent: usize,
}

/// `times` has when each step was taken.
pub fn shorten(
    story: Story,
    times: &[Vec<u64>],
    failure: &Failure,
    play: impl Fn(&Story) -> Result<Ending>,
) -> Result<Story> {
    let mut search = Search { story, failure, play, spent: 0 };
    // Once each step has a time of its own, taking one out leaves the others where they were among the faults.
    search.try_with(|story| {
        for (part, times) in story.parts.iter_mut().zip(times) {
            let steps = std::mem::take(&mut part.steps).into_iter().zip(times);
            part.steps = steps.map(|((_, step), at)| (Some(*at), step)).collect();
        }
    })?;
    if let Some(time) = failure.time {
        search.try_with(|story| end_after(story, (time.as_millisecond() - story.start).unsigned_abs()))?;
    }
    if let Some(namespace) = &failure.namespace {
        for seed in 0..SEEDS {
            if search.story.parts.len() > 1 {
                search.try_with(|story| {
                    story.parts.retain(|part| part.lane.namespace == *namespace);
                    story.seed ^= seed << 32;
                })?;
            }
        }
    }
    search.thin(|story| &mut story.parts)?;
    search.try_with(|story| {
        let is_a_wait = |step: &Step| matches!(step, Step::Lane(script::Step::Wait(_) | script::Step::AwaitFailure));
        story.parts.iter_mut().for_each(|part| part.steps.retain(|(at, step)| at.is_none() || !is_a_wait(step)));
    })?;
    for _ in 0..2 {
        search.thin(|story| &mut story.faults)?;
        for part in 0..search.story.parts.len() {
            search.thin(|story| &mut story.parts[part].steps)?;
        }
        search.simplify()?;
    }
    Ok(search.story)
}

impl<P: Fn(&Story) -> Result<Ending>> Search<'_, P> {
    /// Keeps the change if the story still fails in the same way, and returns whether it has.
    fn try_with(&mut self, change: impl FnOnce(&mut Story)) -> Result<bool> {
        let mut story = self.story.clone();
        change(&mut story);
        if self.spent >= BUDGET || serde_json::to_vec(&story)? == serde_json::to_vec(&self.story)? {
            return Ok(false);
        }
        let report = (self.play)(&story)?.report;
        self.spent += OVERHEAD + report.operations.total();
        let still_fails = report.failures().any(|line| Failure::of(&line).sort == self.failure.sort);
        if still_fails {
            self.story = story;
        }
        Ok(still_fails)
    }

    /// Takes ever smaller runs out of a list, from its end.
    fn thin<T>(&mut self, list: impl Fn(&mut Story) -> &mut Vec<T>) -> Result<()> {
        let mut run = list(&mut self.story).len();
        while run > 0 {
            let mut end = list(&mut self.story).len();
            while end > 0 {
                let start = end.saturating_sub(run);
                self.try_with(|story| drop(list(story).drain(start..end)))?;
                end = start;
            }
            run = (run / 2).min(list(&mut self.story).len());
        }
        Ok(())
    }

    fn simplify(&mut self) -> Result<()> {
        self.try_with(begin_sooner)?;
        self.try_with(|story| story.traits.pod_versions_from = None)?;
        self.try_with(|story| story.traits.node_clocks = Traits::default().node_clocks)?;
        self.try_with(|story| story.machine_clock = 0)?;
        self.try_with(|story| story.max_workloads = 0)?;
        for part in 0..self.story.parts.len() {
            self.try_with(|story| story.parts[part].lane.rules = Rules::default())?;
            for workload in (0..self.story.parts[part].lane.workloads.len()).rev() {
                self.try_with(|story| remove_workload(story, part, workload))?;
            }
        }
        Ok(())
    }
}

/// Nothing that comes later can have led to the failure.
fn end_after(story: &mut Story, end: u64) {
    story.faults.retain(|(at, _)| *at <= end);
    story.parts.iter_mut().for_each(|part| part.steps.retain(|(at, _)| at.is_some_and(|at| at <= end)));
}

/// By whole minutes, so that each step keeps its place within its second, and in the day.
fn begin_sooner(story: &mut Story) {
    let steps = story.parts.iter_mut().flat_map(|part| &mut part.steps).filter_map(|(at, _)| at.as_mut());
    let mut times = Vec::from_iter(steps.chain(story.faults.iter_mut().map(|(at, _)| at)));
    let idle = times.iter().map(|at| **at).min().unwrap_or_default().saturating_sub(PRELUDE) / 60_000 * 60_000;
    times.iter_mut().for_each(|at| **at -= idle);
    story.start += idle.cast_signed();
}

/// Its steps go to the workload before it, since those on the config concern all.
fn remove_workload(story: &mut Story, part: usize, removed: usize) {
    let part = &mut story.parts[part];
    if part.lane.workloads.len() == 1 {
        return;
    }
    part.lane.workloads.remove(removed);
    for (_, step) in &mut part.steps {
        let workload = match step {
            Step::Lane(script::Step::Do(act)) => &mut act.workload,
            Step::Run { workload, .. } => workload,
            _ => continue,
        };
        if *workload >= removed {
            *workload = workload.saturating_sub(1);
        }
    }
}
