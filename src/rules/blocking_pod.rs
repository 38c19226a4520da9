//! `blocking-pod`: a StatefulSet's broken pod on a revision that is no longer wanted (kubernetes/kubernetes#67250).
//!
//! The controller stops at the first unready pod, so a template that has been fixed or rolled back never reaches it.

use std::time::Duration;

use super::Check;
use crate::{
    diagnosis::Health,
    family::Family,
    model::Pod,
    pass::{Finding, Pass},
    protocol::{Coverage, Severity, Write, WriteKind},
    settings::{Key, Mode, Reading, Rule},
};

const AFTER: Key = Key::minutes("after", 5).about("From when the pod stopped being ready.");
const RECHECK_NODE: Duration = Duration::from_secs(10);

pub static RULE: Rule = Rule {
    name: "blocking-pod",
    finds: "broken StatefulSet pods on an unwanted revision, which their controller will never replace",
    details: "A StatefulSet's pod that has been broken for 5m on a revision that is no longer wanted, and that its \
        controller will never replace. See [the conditions](../use/stuck-rollouts.md#a-statefulset-that-stays-broken).",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[AFTER],
    writes: &[WriteKind::EvictPod],
    reads: &[Reading::Nodes, Reading::ConfigExistence],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(health) = Health::of(family) else { return };
    let workload = health.workload;
    // Under any other strategy, its owner decides when a pod takes the new template.
    if pass.now().is_none() || !workload.observed || workload.on_delete || workload.recreate {
        return;
    }
    let Some(revisions) = &workload.revisions else { return };
    // A pod that runs but is not ready may be replaying a log, so only one that cannot become ready counts.
    let broken = health.old.iter().filter(|pod| pod.symptom().is_hard());
    // The controller starts at the lowest ordinal, and one pod goes at a time.
    let blocking = broken
        .filter_map(|pod| Some((revisions.updated_ordinal(&pod.meta.name)?, *pod)))
        .min_by_key(|(ordinal, _)| *ordinal);
    let Some((_, pod)) = blocking else { return };
    let member = family.member_of(pod);
    if let Some(why) = reason_to_stay(&health, pod, pass) {
        return pass.keep(member, why);
    }

    let Some(since) = pod.unready_since() else { return };
    let reason = format!(
        "{}; it is on revision {}, and StatefulSet {} will not replace it with {} while it is not ready",
        pod.describe_trouble().as_deref().unwrap_or("it is not ready"),
        family.revision_of(pod).unwrap_or_default(),
        workload.meta.name,
        revisions.update,
    );
    let fix = format!("kubectl delete pod/{} -n {}", pod.meta.name, family.snapshot.namespace);
    let due = pass.after(since, pass.settings.wait(AFTER));
    // Only an enforced rule is granted the read of a node. A dump may have it anyway.
    let is_enforced = pass.settings.mode() == Mode::Enforce;
    let mut is_ready = |node| {
        if is_enforced { pass.node_is_ready(node) } else { family.snapshot.facts.found.nodes.get(node).copied() }
    };
    let node = pod.node.as_ref().map(|node| (node, is_ready(node)));
    // Nodes are not watched, so nothing else would tell of one that is back, or retry a read that has failed.
    if is_enforced && family.snapshot.coverage == Coverage::Cluster && matches!(node, Some((_, None | Some(false)))) {
        pass.look_again(family.snapshot.now.plus(RECHECK_NODE));
    }
    match node {
        // What its status says may be long out of date, and an eviction would leave it terminating.
        Some((node, Some(false))) => pass.keep(member, format!("its node {node} is not ready")),
        Some((node, None)) if is_enforced && family.snapshot.coverage == Coverage::Cluster => {
            let reason = format!(
                "{reason}; revkeeper does not evict it until it can get node {node}, which takes that permission"
            );
            pass.add(Finding::new(member, reason).fix(fix).due(due));
        }
        _ => pass.add(Finding::new(member, reason).fix(fix).due(due).write(Write::EvictPod)),
    }
}

fn reason_to_stay(health: &Health<'_>, pod: &Pod, pass: &mut Pass<'_>) -> Option<String> {
    if !pod.does_no_work() {
        let container = pod.running_container().unwrap_or_default();
        return Some(format!("its container {container} runs, and may be at work although the pod is not ready"));
    }
    if pod.waits_for_a_claim() {
        return Some("it waits for a claim to be bound, as its replacement would".into());
    }
    // The template may still be broken, or the last replacement has yet to prove itself.
    if let Some(new) = health.new.iter().find(|new| !new.ready) {
        return Some(format!("pod {}, which is on the wanted revision, is not ready either", new.meta.name));
    }
    if let Some(leaving) = health.leaving.first() {
        return Some(format!("its turn comes after {}, which is terminating", leaving.meta.name));
    }
    let required = health.workload.uses.iter().filter(|config| config.required);
    let missing: Vec<_> = required.filter(|config| pass.is_missing(config)).collect();
    missing.first().map(|config| format!("a new {} could not start, since {config} is missing", pod.meta.name))
}
