//! Benchmarks on a throwaway control plane. Each measures its baseline in the same run, and has a target to meet.
//!
//! With no argument all of them run. To add one, give it a module and a row in [`ALL`].

mod restart;
mod secrets;

use std::{env, process::ExitCode, time::Instant};

struct Benchmark {
    name: &'static str,
    measure: fn() -> Vec<Figure>,
}

const ALL: &[Benchmark] = &[
    Benchmark { name: "restart", measure: restart::measure },
    Benchmark { name: "secrets", measure: secrets::measure },
];

/// A measurement and its baseline, each with what it is of.
struct Figure {
    unit: &'static str,
    baseline: (String, f64),
    measured: (String, f64),
    target: Target,
}

/// The most that a measurement may be, against its baseline.
enum Target {
    Times(f64),
    Plus(f64),
}

impl Figure {
    /// Prints it, and returns whether the target is met.
    fn judge(&self) -> bool {
        let Self { unit, baseline: (_, baseline), measured: (_, measured), .. } = self;
        for (what, value) in [&self.baseline, &self.measured] {
            println!("  {what:<64} {value:>8.1} {unit}");
        }
        let (outcome, met) = match self.target {
            Target::Times(most) => {
                (format!("{:.2} times the baseline; at most {most}", measured / baseline), *measured <= baseline * most)
            }
            Target::Plus(most) => (
                format!("{:+.1} {unit} on the baseline; at most {most}", measured - baseline),
                *measured <= baseline + most,
            ),
        };
        println!("  {}: {outcome}", if met { "met" } else { "MISSED" });
        met
    }
}

fn main() -> ExitCode {
    let wanted: Vec<String> = env::args().skip(1).collect();
    let names: Vec<&str> = ALL.iter().map(|benchmark| benchmark.name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no benchmark {unknown:?}; choose from: {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut all_met = true;
    for benchmark in ALL.iter().filter(|it| wanted.is_empty() || wanted.iter().any(|name| name == it.name)) {
        println!("{}", benchmark.name);
        let start = Instant::now();
        (benchmark.measure)().iter().for_each(|figure| all_met &= figure.judge());
        println!("  ({} s with its setup)", start.elapsed().as_secs());
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
