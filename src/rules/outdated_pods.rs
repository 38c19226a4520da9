//! `outdated-pods`: an OnDelete workload whose pods are not on its template. Someone may have forgotten them.

use super::Check;
use crate::{
    diagnosis::Health,
    family::Family,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Mode, Rule},
    text::{count, list},
};

pub static RULE: Rule = Rule {
    name: "outdated-pods",
    finds: "OnDelete workloads with pods on an old revision",
    details: "An OnDelete workload with pods on an old revision. There is one finding for the workload.",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(Health { workload, old, .. }) = Health::of(family) else { return };
    let Some(last) = old.last() else { return };
    if !workload.on_delete || !workload.observed {
        return;
    }
    let reason = format!(
        "it has {} on an old revision ({}), and OnDelete replaces none by itself",
        count(old.len(), "pod"),
        list(old.iter().map(|pod| &*pod.meta.name)),
    );
    let fix = format!("delete them in turn: kubectl delete pod/{} -n {}", last.meta.name, family.snapshot.namespace);
    pass.add(Finding::new(workload, reason).fix(fix));
}
