//! A start with the module's machine code in the cache, beside one that has to compile it.

use revkeeper_e2e::{Scratch, tools};

use crate::{Figure, Target, timed};

const ROUNDS: usize = 5;

pub fn measure() -> Vec<Figure> {
    let scratch = Scratch::new();
    let dump = scratch.file("dump.json", r#"{"kind": "List", "items": []}"#);
    let round = |_| {
        let cache = scratch.path("cache");
        [(); 2].map(|()| {
            let mut scan = scratch.command(&tools::revkeeper());
            scan.env("REVKEEPER_CACHE", &cache).args(["scan", "--policy"]).arg(tools::module()).arg("-f").arg(&dump);
            timed(|| scratch.spawn(&mut scan).measure().0.succeeds()).0 * 1000.0
        })
    };
    let rounds = Vec::from_iter((0..ROUNDS).map(round));
    vec![Figure::of_rounds("ms", ["the first scan with the module", "the second"], &rounds, Target::Times(0.1))]
}
