//! Ten times the Deployments in a dump, each with a disruption budget, take about ten times as long to judge.

use revkeeper_e2e::{Scratch, stock::Family, tools};
use serde_json::{Value, json};

use crate::{Figure, Target, timed};

const SIZES: [usize; 2] = [400, 4_000];
const ROUNDS: usize = 5;

pub fn measure() -> Vec<Figure> {
    let scratch = Scratch::new();
    let with_budget = |number| {
        let family = Family::new("shop", &format!("web{number}"));
        let budget = json!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": format!("web{number}"), "namespace": "shop"},
            "spec": {"minAvailable": 1, "selector": {"matchLabels": family.pod(0)["metadata"]["labels"]}},
        });
        family.objects().chain([budget])
    };
    let dumps =
        SIZES.map(|size| scratch.file("dump.json", Value::from_iter((0..size).flat_map(with_budget)).to_string()));
    let round = |_| {
        dumps.each_ref().map(|dump| {
            let mut scan = scratch.command(&tools::revkeeper());
            timed(|| scratch.spawn(scan.args(["scan", "-f"]).arg(dump)).measure().0.succeeds()).0
        })
    };
    let what = SIZES.map(|size| format!("scan -f of {size} Deployments and as many budgets"));
    vec![Figure::of_rounds("s", [&what[0], &what[1]], &Vec::from_iter((0..ROUNDS).map(round)), Target::Times(12.0))]
}
