//! `make simulate` runs this.

use std::{env, process::ExitCode};

use revkeeper_simulator::{apart, batch};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "usage: simulate [--keep-going | --until WORDS] OPERATIONS [SEED], both whole numbers";

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    let outcome = match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [apart::PLAY, folder] => apart::play_here(folder.as_ref()).map(|()| true),
        ["--keep-going", numbers @ ..] if let Some((operations, seed)) = read(numbers) => {
            batch::run(operations, seed, true)
        }
        ["--until", words, numbers @ ..] if let Some((operations, seed)) = read(numbers) => {
            batch::look_for(words, operations, seed)
        }
        numbers if let Some((operations, seed)) = read(numbers) => batch::run(operations, seed, false),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// The operations and the first seed.
fn read(numbers: &[&str]) -> Option<(usize, u64)> {
    match numbers {
        [operations] => Some((operations.parse().ok()?, fastrand::u32(..).into())),
        [operations, seed] => Some((operations.parse().ok()?, seed.parse().ok()?)),
        _ => None,
    }
}
