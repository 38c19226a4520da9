//! The simulator as `make test` runs it.

mod seeds;
mod shortening;
mod stories;

use revkeeper_simulator::{apart, play::Ending, story::Story};

const SIMULATE: &str = env!("CARGO_BIN_EXE_simulate");

fn play(story: &Story) -> Ending {
    apart::play(SIMULATE.as_ref(), story, None).unwrap()
}
