//! Runs each case in `tests/cases/` as a test of its own, named `FILE::CASE`.

use libtest_mimic::{Arguments, Trial};
use revkeeper_cases::{case::Case, files};
use serde::Deserialize;

fn main() {
    let trials = files::all().into_iter().map(|(name, case)| {
        Trial::test(name, move || {
            Case::deserialize(case)?.run();
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
