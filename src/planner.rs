//! From a snapshot to its plan: the rules run, then the restart engine, and then the status is worked out.

use crate::{
    family::{Family, Standing},
    model::Role,
    pass::Pass,
    protocol::{Observed, Plan, Severity, Snapshot},
    restart::{self, Demand},
    rules::{self, Check},
    settings::{Mode, Settings},
    status,
};

pub fn plan(snapshot: &Snapshot, settings: &Settings) -> Plan {
    let family = Family::of(snapshot);
    let mut pass = Pass::new(&family, settings, &rules::STALLED_ROLLOUT);
    if let Some(node) = &snapshot.extras.forecast {
        return Plan { forecast: status::forecast(&family, node, settings, &mut pass), ..pass.into_plan() };
    }
    if snapshot.workload.as_ref().is_some_and(|workload| workload.kind.role() == Role::Batch) {
        return Plan { status: status::of_job(&family, &mut pass), ..pass.into_plan() };
    }
    let demands = if settings.excludes(&snapshot.namespace) {
        diagnose_only(&family, &mut pass);
        Vec::new()
    } else {
        run_rules(&family, &mut pass)
    };

    let sources = rules::CHECKS.iter().filter(|(_, check)| matches!(check, Check::Restart(_))).map(|(rule, _)| *rule);
    let restarts = restart::run(&family, &demands, sources, &mut pass);

    let status = if snapshot.extras.status { status::of(&family, &restarts, &mut pass) } else { None };
    let asked_for = match snapshot.extras.node_request {
        Some(_) => restarts.off_node(&rules::RESTART),
        None => restarts.of(&rules::RESTART),
    };
    let restart = asked_for.map(|summary| summary.progress.clone());
    Plan { status, restart, ..pass.into_plan() }
}

/// An exclusion stops writes, and a sidecar's Events are writes too. Someone who asks is still told what is failing.
fn diagnose_only(family: &Family<'_>, pass: &mut Pass<'_>) {
    if family.snapshot.observed != Observed::Once || family.snapshot.unreadable().is_some() {
        return;
    }
    for (rule, check) in
        rules::CHECKS.iter().filter(|(rule, _)| rule.writes.is_empty() && rule.severity == Severity::Critical)
    {
        pass.set_rule(rule);
        if let Check::Cleanup(check) = check
            && pass.settings.mode() != Mode::Off
        {
            check(family, pass);
        }
    }
}

/// Returns what the rules ask of the restart engine.
fn run_rules(family: &Family<'_>, pass: &mut Pass<'_>) -> Vec<Demand> {
    let snapshot = family.snapshot;
    if let Some(reason) = snapshot.unreadable() {
        pass.remember_config(snapshot.memory.config.clone());
        match &snapshot.workload {
            Some(workload) => pass.keep_as_unknown(workload.into(), reason),
            None => keep_unknown(family, pass),
        }
        return Vec::new();
    }
    keep_unknown(family, pass);

    let mut demands = Vec::new();
    for (rule, check) in rules::CHECKS {
        pass.set_rule(rule);
        if pass.settings.mode() == Mode::Off {
            continue;
        }
        match check {
            Check::Admission { .. } => {}
            Check::Cleanup(check) => check(family, pass),
            Check::Restart(sources) => demands.extend(sources.iter().filter_map(|source| source(family, pass))),
        }
    }
    demands
}

fn keep_unknown(family: &Family<'_>, pass: &mut Pass<'_>) {
    for set in family.with(Standing::Unknown) {
        pass.keep_as_unknown(set.member(), set.judgement.why.clone());
    }
    for (pod, judgement) in family.other_pods_with(Standing::Unknown) {
        // No cleanup rule removes a StatefulSet's or DaemonSet's pod, so an unknown revision is not why one stays.
        if pod.meta.direct_workload().is_none() {
            pass.keep_as_unknown(pod.into(), judgement.why.clone());
        }
    }
}
