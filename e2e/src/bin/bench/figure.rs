//! A measurement, its baseline and its target.

use std::time::Instant;

/// Each number comes with what it is of.
pub struct Figure {
    pub unit: &'static str,
    pub baseline: (String, f64),
    pub measured: (String, f64),
    pub target: Target,
}

/// The most that a measurement may be.
pub enum Target {
    Times(f64),
    Plus(f64),
    /// Whatever the baseline.
    Under(f64),
}

impl Figure {
    pub fn new(unit: &'static str, baseline: (&str, f64), measured: (&str, f64), target: Target) -> Self {
        Self { unit, baseline: (baseline.0.into(), baseline.1), measured: (measured.0.into(), measured.1), target }
    }

    /// Prints it, and returns whether the target is met.
    pub fn judge(&self) -> bool {
        let &Self { unit, baseline: (_, baseline), measured: (_, measured), .. } = self;
        for (what, value) in [&self.baseline, &self.measured] {
            println!("  {what:<64} {value:>8.1} {unit}");
        }
        let (outcome, most) = match self.target {
            Target::Times(most) => {
                (format!("{:.2} times the baseline; at most {most}", measured / baseline), baseline * most)
            }
            Target::Plus(most) => {
                (format!("{:+.1} {unit} on the baseline; at most {most}", measured - baseline), baseline + most)
            }
            Target::Under(most) => (format!("at most {most} {unit}"), most),
        };
        println!("  {}: {outcome}", if measured <= most { "met" } else { "MISSED" });
        measured <= most
    }
}

/// How many seconds it took, and what it gave.
pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

/// By nearest rank.
pub fn percentile(samples: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

/// The median of each column.
pub fn medians<const N: usize>(rounds: impl IntoIterator<Item = [f64; N]>) -> [f64; N] {
    let rounds = Vec::from_iter(rounds);
    std::array::from_fn(|column| percentile(rounds.iter().map(|round| round[column]), 50))
}
