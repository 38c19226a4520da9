//! `scan -f` of the largest cluster's dump, beside `jq` picking the dead pods out of it.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use revkeeper_e2e::{Scratch, stock::Family, tools};

use crate::{Figure, Target, large, timed};

const DEAD_PODS: &str = r#".items[] | select(.kind == "Pod" and .status.phase == "Failed") | .metadata.name"#;
const ROUNDS: usize = 3;

pub fn measure() -> Vec<Figure> {
    let scratch = Scratch::new();
    let dump = scratch.path("dump.json");
    let megabytes = write(&dump).expect("cannot write the dump") / 1_000_000;

    let (times, peaks): (Vec<_>, Vec<_>) = (0..ROUNDS)
        .map(|_| {
            let mut jq = scratch.command(&tools::cached("jq", "bench"));
            let (jq_seconds, (found, jq_peak)) = timed(|| scratch.spawn(jq.arg(DEAD_PODS).arg(&dump)).measure());
            assert_eq!(found.succeeds().stdout.lines().count(), large::NAMESPACES);

            let mut scan = scratch.command(&tools::revkeeper());
            scan.args(["scan", "-o", "json", "--policy"]).arg(tools::module()).arg("-f").arg(&dump);
            let (seconds, (plan, peak)) = timed(|| scratch.spawn(&mut scan).measure());
            assert_eq!(plan.succeeds().json()["directives"].as_array().map(Vec::len), Some(large::NAMESPACES));
            ([jq_seconds, seconds], [jq_peak, peak])
        })
        .unzip();
    let baseline = format!("jq selecting the dead pods from {megabytes} MB");
    vec![
        Figure::of_rounds("s", [&baseline, "scan -f"], &times, Target::Times(0.333)).held_at(0.45),
        Figure::of_rounds("MiB", [&baseline, "scan -f"], &peaks, Target::Under(256.0)),
    ]
}

/// Laid out as `kubectl get -o json` does it, which at this size would take kubectl minutes. Returns the size.
fn write(path: &Path) -> io::Result<u64> {
    let mut file = BufWriter::new(File::create(path)?);
    write!(file, "{{\n    \"apiVersion\": \"v1\",\n    \"items\": [")?;
    for (number, mut object) in (0..large::NAMESPACES).flat_map(large::families).flat_map(Family::objects).enumerate() {
        object["metadata"]["resourceVersion"] = (1_000_000 + number).to_string().into();
        write!(file, "{}", if number == 0 { "" } else { "," })?;
        for line in format!("{object:#}").lines() {
            // Four spaces to a level instead of two, inside two levels.
            let indent = line.len() - line.trim_start().len();
            write!(file, "\n{:width$}{line}", "", width = indent + 8)?;
        }
    }
    writeln!(file, "\n    ],\n    \"kind\": \"List\"\n}}")?;
    Ok(file.into_inner()?.metadata()?.len())
}
