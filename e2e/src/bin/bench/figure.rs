//! A measurement, its baseline and its target.

use std::time::Instant;

/// Each number comes with what it is of.
pub struct Figure {
    unit: &'static str,
    baseline: (String, f64),
    measured: (String, f64),
    target: Target,
    /// What it has reached, if that misses the target. It may not get worse.
    reached: Option<f64>,
    /// Half the spread between rounds, in the terms of the target.
    noise: f64,
}

/// The most that a measurement may be.
#[derive(Clone, Copy)]
pub enum Target {
    Times(f64),
    Plus(f64),
    /// Whatever the baseline.
    Under(f64),
    /// It is only shown, as a ratio to the baseline.
    None,
}

impl Target {
    /// What is held against it.
    fn score(self, [baseline, measured]: [f64; 2]) -> f64 {
        match self {
            Self::Times(_) | Self::None => measured / baseline,
            Self::Plus(_) => measured - baseline,
            Self::Under(_) => measured,
        }
    }
}

impl Figure {
    pub fn new(unit: &'static str, baseline: (&str, f64), measured: (&str, f64), target: Target) -> Self {
        let [baseline, measured] = [baseline, measured].map(|(what, value)| (what.into(), value));
        Self { unit, baseline, measured, target, reached: None, noise: 0.0 }
    }

    /// The medians of rounds that each have a baseline and a measurement.
    pub fn of_rounds(unit: &'static str, what: [&str; 2], rounds: &[[f64; 2]], target: Target) -> Self {
        let [baseline, measured] = medians(rounds.iter().copied());
        Self::new(unit, (what[0], baseline), (what[1], measured), target).with_noise_of(rounds)
    }

    pub fn with_noise_of(self, rounds: &[[f64; 2]]) -> Self {
        let scores = || rounds.iter().map(|round| self.target.score(*round));
        Self { noise: (scores().fold(f64::MIN, f64::max) - scores().fold(f64::MAX, f64::min)) / 2.0, ..self }
    }

    /// For a target that is still missed, in its terms.
    pub fn held_at(self, reached: f64) -> Self {
        Self { reached: Some(reached), ..self }
    }

    /// Prints it. False if it is worse than its target, or than what it is held at, by more than the noise.
    pub fn judge(&self) -> bool {
        let &Self { unit, noise, target, .. } = self;
        for (what, value) in [&self.baseline, &self.measured] {
            println!("  {what:<64} {value:>8.2} {unit}");
        }
        let score = target.score([self.baseline.1, self.measured.1]);
        let (most, terms) = match target {
            Target::Times(most) => (most, "times the baseline".into()),
            Target::Plus(most) => (most, format!("{unit} more")),
            Target::Under(most) => (most, unit.into()),
            Target::None => {
                println!("  {score:.2} ± {noise:.2} times the baseline; no target");
                return true;
            }
        };
        let passes = score <= self.reached.unwrap_or(most) + noise;
        let outcome = match passes {
            true if score <= most => "met",
            true if score <= most + noise => "within the noise",
            true => "missed",
            false => "FAILED",
        };
        let held = self.reached.map(|reached| format!(", held at {reached}")).unwrap_or_default();
        println!("  {outcome}: {score:.2} ± {noise:.2} {terms}; target {most}{held}");
        passes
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
