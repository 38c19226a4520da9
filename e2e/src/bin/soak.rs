//! `soak OPERATIONS [SEED]`.

use std::{env, process::ExitCode};

use revkeeper_e2e::soak;

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = env::args().skip(1).map(|argument| argument.parse()).collect();
    let (operations, seed) = match numbers.as_deref() {
        Ok(&[operations]) => (operations as usize, fastrand::u32(..).into()),
        Ok(&[operations, seed]) => (operations as usize, seed),
        _ => {
            eprintln!("usage: soak OPERATIONS [SEED], both whole numbers");
            return ExitCode::from(2);
        }
    };
    let soaked = soak::run(seed, operations);
    println!("{soaked}");
    if soaked.report.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
