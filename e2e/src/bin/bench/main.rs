//! Benchmarks on a throwaway control plane. Each measures its baseline in the same run, and has a target to meet.
//!
//! With no argument all of them run. To add one, give it a module and a row in [`ALL`].

mod admission;
mod budgets;
mod deletes;
mod dump;
mod figure;
mod large;
mod latency;
mod nodes;
mod orphans;
mod restart;
mod rotation;
mod secrets;
mod start;

use std::{env, process::ExitCode};

use self::figure::{Figure, Target, timed};

type Measure = fn() -> Vec<Figure>;

const ALL: &[(&str, Measure)] = &[
    ("admission", admission::measure),
    ("budgets", budgets::measure),
    ("deletes", deletes::measure),
    ("dump", dump::measure),
    ("heavy", large::measure_heavy),
    ("large", large::measure),
    ("nodes", nodes::measure),
    ("orphans", orphans::measure),
    ("restart", restart::measure),
    ("rotation", rotation::measure),
    ("secrets", secrets::measure),
    ("start", start::measure),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = env::args().skip(1).collect();
    let names: Vec<&str> = ALL.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no benchmark {unknown:?}; choose from: {}", names.join(", "));
        return ExitCode::from(2);
    }
    let mut all_met = true;
    for (name, measure) in ALL.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("{name}");
        let (seconds, figures) = timed(measure);
        figures.iter().for_each(|figure| all_met &= figure.judge());
        println!("  ({seconds:.0} s with its setup)");
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
