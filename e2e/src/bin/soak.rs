//! `soak OPERATIONS [SEED]`. With `REVKEEPER_SABOTAGED` naming another build, it succeeds only if that one is caught.

use std::{env, process::ExitCode};

use revkeeper_e2e::soak::{self, Plan};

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
    let program = env::var_os("REVKEEPER_SABOTAGED").map(Into::into);
    let is_sabotaged = program.is_some();
    let report = soak::run(Plan { seed, operations, program });
    println!("{report}");
    let is_as_expected =
        if is_sabotaged { !report.violations.is_empty() || !report.lost.is_empty() } else { report.passed() };
    if is_as_expected { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
