//! What a run came to.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::oracle::{Excuse, Judgement};

/// How often each thing happened.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally(BTreeMap<String, usize>);

/// What one lane came to.
#[derive(Default)]
pub struct Outcome {
    pub operations: Tally,
    pub quiet_points: usize,
    /// By UID, the pods that were let pass at a quiet point although they were due to be replaced.
    pub excused: BTreeMap<String, Excuse>,
    pub leftovers: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub operations: Tally,
    pub faults: Tally,
    /// The pods that revkeeper rightly evicted for a restart or a config change: `Restart(DaemonSet)`.
    pub replaced: Tally,
    /// Its other sound writes, by what made them right.
    pub justified: Tally,
    /// How often a lane was checked for lost changes.
    pub quiet_points: usize,
    /// The pods that such a check let pass although they were due to be replaced, by the excuse.
    pub excused: Tally,
    /// Writes that nothing made right.
    pub violations: Vec<String>,
    /// Pods that were left with outdated content or were not restarted, and that nothing excuses.
    pub lost: Vec<String>,
    /// What else should have gone or been done once the faults had stopped, and was not.
    pub garbage: Vec<String>,
}

impl Report {
    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    /// A line for each.
    pub fn failures(&self) -> impl Iterator<Item = String> {
        let kinds = [("violation", &self.violations), ("lost change", &self.lost), ("left over", &self.garbage)];
        kinds.into_iter().flat_map(|(kind, failures)| failures.iter().map(move |failure| format!("{kind}: {failure}")))
    }

    pub fn add_judgement(&mut self, judgement: Judgement) {
        for ground in judgement.grounds {
            let tally = if ground.is_replacement() { &mut self.replaced } else { &mut self.justified };
            tally.add(ground);
        }
        self.violations.extend(judgement.violations);
    }

    pub fn add_lane(&mut self, outcome: Outcome) {
        self.operations.merge(outcome.operations);
        self.quiet_points += outcome.quiet_points;
        outcome.excused.into_values().for_each(|excuse| self.excused.add(excuse));
        self.lost.extend(outcome.lost);
        self.garbage.extend(outcome.leftovers);
    }

    pub fn merge(&mut self, other: Self) {
        self.operations.merge(other.operations);
        self.faults.merge(other.faults);
        self.replaced.merge(other.replaced);
        self.justified.merge(other.justified);
        self.excused.merge(other.excused);
        self.quiet_points += other.quiet_points;
        self.violations.extend(other.violations);
        self.lost.extend(other.lost);
        self.garbage.extend(other.garbage);
    }
}

impl Tally {
    pub fn add(&mut self, thing: impl fmt::Debug) {
        *self.0.entry(format!("{thing:?}")).or_default() += 1;
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(name, count)| *self.0.entry(name).or_default() += count);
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
        self.excused.write(f, &format!("pods excused at {} quiet points", self.quiet_points))?;
        self.failures().try_for_each(|failure| writeln!(f, "{failure}"))
    }
}
