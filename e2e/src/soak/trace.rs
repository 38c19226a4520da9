//! Writes down what happened in each lane of a run that failed, since a seed does not repeat the interleaving.

use std::{fs, path::Path};

use super::{
    history::Event,
    version::{Kind, Version},
};
use crate::audit::Write;

/// One line for each version of an object and each of revkeeper's writes, in order of time.
pub fn save(file: &Path, events: &[Event], writes: &[&Write]) {
    let mut lines = Vec::new();
    for Event { seen, order, key: (kind, name), version } in events {
        let state = version.as_deref().map_or("gone".into(), describe);
        lines.push((*seen, format!("#{order} {kind:?} {name} {state}")));
    }
    for Write { received, verb, resource, name, code, body, .. } in writes {
        lines.push((*received, format!("REVKEEPER {verb} {resource} {name}: {code} {body}")));
    }
    lines.sort_by_key(|(time, _)| *time);
    let text: String = lines.iter().map(|(time, line)| format!("{time:.3} {} {line}\n", time.as_second())).collect();
    fs::write(file, text).unwrap_or_else(|error| panic!("cannot write {}: {error}", file.display()));
}

fn describe(object: &Version) -> String {
    let Version { uid, owner, labels, build, replicas, partition, created, ready_since, written, content, .. } = object;
    let flags = [
        ("ready", object.ready),
        ("dead", object.dead),
        ("goes first", object.goes_first),
        ("paused", object.paused),
        ("terminating", object.terminating),
    ];
    let flags: Vec<&str> = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect();
    match object.kind {
        Kind::ConfigMap | Kind::Secret => format!("written {written} {content:?}"),
        Kind::Pod => {
            let times = format!("created {created} running {} since {ready_since}", object.running_since);
            format!("{uid} {flags:?} {times} crashes {} {build} {owner:?} {labels:?}", object.crashes)
        }
        _ => format!("{uid} {flags:?} replicas {replicas} partition {partition} {build} {owner:?} {labels:?}"),
    }
}
