//! What a run came to.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use super::oracle::{Judgement, Staleness};

/// How often each thing happened.
#[derive(Clone, Default)]
pub struct Tally(BTreeMap<String, usize>);

/// What one lane came to.
#[derive(Default)]
pub struct Outcome {
    pub quiet_points: usize,
    /// By UID, the pods that were let pass at a quiet point although they may have had other content.
    pub excused: BTreeMap<String, Staleness>,
    pub leftovers: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Default)]
pub struct Report {
    pub seed: u64,
    pub took: Duration,
    pub operations: Tally,
    pub faults: Tally,
    /// The pods that revkeeper rightly evicted for a restart or a config change: `Restart(DaemonSet)`.
    pub replaced: Tally,
    /// Its other sound writes, by what made them right.
    pub justified: Tally,
    /// How often a lane was checked for lost changes.
    pub quiet_points: usize,
    /// The pods that such a check let pass although they may have had other content, by the excuse.
    pub excused: Tally,
    /// Writes that nothing made right.
    pub violations: Vec<String>,
    /// Pods that were left with outdated content, and with no finding.
    pub lost: Vec<String>,
    /// What else should have gone or been done once the faults had stopped, and was not.
    pub garbage: Vec<String>,
    /// Where each lane's history was saved, if the run failed.
    pub traces: Option<PathBuf>,
}

impl Report {
    pub fn passed(&self) -> bool {
        self.violations.is_empty() && self.lost.is_empty() && self.garbage.is_empty()
    }

    pub(super) fn add_judgement(&mut self, judgement: Judgement) {
        for ground in judgement.grounds {
            let tally = if ground.is_replacement() { &mut self.replaced } else { &mut self.justified };
            tally.add(ground);
        }
        self.violations.extend(judgement.violations);
    }

    pub(super) fn add_lane(&mut self, outcome: Outcome) {
        self.quiet_points += outcome.quiet_points;
        for staleness in outcome.excused.into_values() {
            match staleness {
                Staleness::Outdated => self.excused.add(format_args!("Finding")),
                _ => self.excused.add(staleness),
            }
        }
        self.lost.extend(outcome.lost);
        self.garbage.extend(outcome.leftovers);
    }
}

impl Tally {
    pub fn add(&mut self, thing: impl fmt::Debug) {
        *self.0.entry(format!("{thing:?}")).or_default() += 1;
    }

    pub fn count(&self, name: &str) -> usize {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }

    pub fn kinds(&self) -> usize {
        self.0.len()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, what: &str) -> fmt::Result {
        let parts: Vec<String> = self.0.iter().map(|(name, count)| format!("{name} {count}")).collect();
        let colon = if parts.is_empty() { "" } else { ": " };
        writeln!(f, "{} {what}{colon}{}", self.total(), parts.join(", "))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operations.write(f, "operations")?;
        self.faults.write(f, "faults")?;
        self.replaced.write(f, "restart and config evictions")?;
        self.justified.write(f, "other sound writes")?;
        writeln!(f, "{} quiet points, {} pods excused by a finding", self.quiet_points, self.excused.count("Finding"))?;
        self.excused.write(f, "pods excused in all")?;
        self.violations.iter().try_for_each(|violation| writeln!(f, "violation: {violation}"))?;
        self.lost.iter().try_for_each(|lost| writeln!(f, "lost change: {lost}"))?;
        self.garbage.iter().try_for_each(|garbage| writeln!(f, "left over: {garbage}"))?;
        if let Some(traces) = &self.traces {
            writeln!(f, "each lane's history is in {}", traces.display())?;
        }
        let verdict = if self.passed() { "passed" } else { "FAILED" };
        write!(f, "{verdict} with seed {} in {} s", self.seed, self.took.as_secs())
    }
}
