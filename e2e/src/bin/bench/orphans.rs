//! Four times the orphans and Deployments in one namespace take four times as long to judge.

use revkeeper_e2e::{Scratch, stock::Family, tools};
use serde_json::Value;

use crate::{Figure, Target, timed};

const SIZES: [usize; 2] = [400, 1_600];
const ROUNDS: usize = 5;

pub fn measure() -> Vec<Figure> {
    let scratch = Scratch::new();
    let dumps = SIZES.map(|size| {
        let orphan = |number| Family { revisions: 1, ..Family::new("shop", &format!("old{number}")) }.orphaned();
        let pair = |number| Family::new("shop", &format!("web{number}")).objects().chain(orphan(number));
        (size, scratch.file("dump.json", Value::from_iter((0..size).flat_map(pair)).to_string()))
    });
    let round = |_| {
        dumps.each_ref().map(|(size, dump)| {
            let mut scan = scratch.command(&tools::revkeeper());
            scan.args(["scan", "--complete", "-o", "json", "--policy"]).arg(tools::module()).arg("-f").arg(dump);
            let (seconds, (plan, _)) = timed(|| scratch.spawn(&mut scan).measure());
            assert_eq!(plan.succeeds().json()["directives"].as_array().map(Vec::len), Some(*size));
            seconds
        })
    };
    let what = SIZES.map(|size| format!("scan -f of {size} orphans and as many Deployments"));
    vec![Figure::of_rounds("s", [&what[0], &what[1]], &Vec::from_iter((0..ROUNDS).map(round)), Target::Times(4.0))]
}
