//! The one obstacle that a workload's status names.

use crate::{
    diagnosis::{self, Health},
    family::Family,
    model::Kind,
    pass::Pass,
    protocol::{Code, Directive, Fix, Obstacle, RolloutState},
    rules,
    settings::Mode,
};

pub fn of(family: &Family<'_>, health: &Health<'_>, state: RolloutState, pass: &mut Pass<'_>) -> Option<Obstacle> {
    // Until the controller has seen the change, the pods and conditions are those of the template before.
    if !health.workload.observed && !health.has_refused_replica_set() {
        return stranded_pod(family, health, pass);
    }
    let in_rollout = in_rollout(family, health, state, pass);
    if in_rollout.as_ref().is_some_and(|obstacle| obstacle.code.is_problem()) {
        return in_rollout;
    }
    let checks_services = pass.settings_of(&rules::BROKEN_SERVICE).mode() != Mode::Off;
    (if checks_services { diagnosis::in_services(health, pass) } else { None })
        .or_else(|| missing_config(health, pass))
        .or(in_rollout)
        .or_else(|| stranded_pod(family, health, pass))
        .or_else(|| diagnosis::rollback(health, pass).filter(|_| state == RolloutState::Complete))
}

fn in_rollout(family: &Family<'_>, health: &Health<'_>, state: RolloutState, pass: &mut Pass<'_>) -> Option<Obstacle> {
    let workload = health.workload;
    let plain = |pass: &mut Pass<'_>, code, cause, fix: &str| {
        Some(diagnosis::plain(health, pass, code, cause, Some(Fix::mend(fix))))
    };
    match state {
        RolloutState::Complete if workload.desired == 0 && workload.kind == Kind::DaemonSet => {
            return Some(diagnosis::on_no_node(health, pass));
        }
        RolloutState::Partitioned => {
            return plain(
                pass,
                Code::Partitioned,
                "its partition holds the old pods back",
                "lower the partition to go on",
            );
        }
        RolloutState::Complete if health.dying().is_none() => return None,
        _ => {}
    }
    if let Some(obstacle) = diagnosis::in_pods(health, pass) {
        return Some(obstacle);
    }
    match state {
        RolloutState::Stalled => Some(diagnosis::unexplained(health, pass)),
        RolloutState::Paused => {
            let name = family.target(workload.into()).to_string();
            let resume = ["kubectl", "rollout", "resume", &name, "-n", &family.snapshot.namespace].map(String::from);
            Some(diagnosis::plain(
                health,
                pass,
                Code::Paused,
                "its rollout is paused",
                Some(Fix::mend("to go on").by(resume.into())),
            ))
        }
        RolloutState::OnDelete => {
            plain(pass, Code::OnDelete, "OnDelete replaces no pod by itself", "delete the old pods")
        }
        _ if workload.min_ready > 0 && health.is_short() && !health.new.is_empty() => {
            Some(diagnosis::plain(health, pass, Code::MinReadySeconds, "it waits for minReadySeconds", None))
        }
        _ => None,
    }
}

/// Its pods run, and none that it loses could come back.
fn missing_config(health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    let found = pass.plan().directives.iter().find(|directive| *directive.rule == *rules::MISSING_CONFIG.name)?.clone();
    Some(diagnosis::plain(health, pass, Code::MissingConfig, &found.cause, found.fix.map(Fix::mend)))
}

/// A pod that a surge has moved stays beside its replacement until some process sees to it.
fn stranded_pod(family: &Family<'_>, health: &Health<'_>, pass: &mut Pass<'_>) -> Option<Obstacle> {
    let pod = family.moved().find(|pod| pod.is_live())?;
    let about_it = pass.plan().directives.iter().find(|directive| directive.target.uid == pod.meta.uid);
    let is_due = about_it.is_some_and(|directive| directive.write().is_some() || directive.pending().is_some());
    let name = &pod.meta.name;
    let cause = match about_it {
        Some(directive) if !is_due => format!("a surge has moved pod {name}: {}", directive.reason_without_fix()),
        Some(Directive { obstacle: Some(refusal), .. }) => {
            format!("a surge has moved pod {name}, which cannot be evicted: {refusal}")
        }
        _ => format!("a surge has moved pod {name}, which stays until a sidecar or a command ends that surge"),
    };
    let sweep = ["revkeeper", "sweep", "-n", &family.snapshot.namespace].map(String::from);
    let fix = is_due.then(|| Fix::mend("if no sidecar enforces here").by(sweep.into()));
    Some(diagnosis::plain(health, pass, Code::MovedPod, &cause, fix))
}

pub fn unreadable(cause: String, fix: Option<&str>) -> Obstacle {
    let fixes = Vec::from_iter(fix.map(Fix::mend));
    Obstacle {
        summary: Code::Unreadable.title().into(),
        cause,
        fix: Fix::in_one_line(&fixes),
        fixes,
        ..Obstacle::default()
    }
}
