//! `missing-config`: a revision that could not replace a lost pod, because config that it requires is gone.

use super::Check;
use crate::{
    diagnosis::Health,
    family::{Family, Member},
    model::Use,
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Mode, Reading, Rule},
    text::list,
};

pub static RULE: Rule = Rule {
    name: "missing-config",
    finds: "revisions that want pods and require a ConfigMap or Secret that does not exist",
    details: "A revision that wants pods and requires a ConfigMap or Secret that does not exist, so that a lost pod \
        cannot come back. It is looked up only for a workload that is in trouble, or that a command names.",
    severity: Severity::Critical,
    mode: Mode::Report,
    keys: &[],
    writes: &[],
    reads: &[Reading::ConfigExistence],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let Some(health) = Health::of(family) else { return };
    let workload = health.workload;
    let is_reported =
        pass.plan().directives.iter().any(|it| it.target.uid == workload.meta.uid && it.severity == Severity::Critical);
    if !is_reported && !health.shows_trouble() && !family.snapshot.extras.all_checks {
        return;
    }
    if !workload.kind.uses_replica_sets() && workload.desired > 0 {
        report(workload.into(), &workload.uses, pass);
    }
    for set in family.sets.iter().filter(|set| set.standing().is_revision() && set.desired > 0) {
        report(set.member(), &set.uses, pass);
    }
}

fn report(revision: Member<'_>, uses: &[Use], pass: &mut Pass<'_>) {
    let missing: Vec<String> =
        uses.iter().filter(|config| config.required && pass.is_missing(config)).map(Use::to_string).collect();
    if !missing.is_empty() {
        let names = list(missing.iter().map(String::as_str));
        let reason = format!("it requires {names}, which does not exist, so a pod that it loses cannot come back");
        pass.add(
            Finding::new(revision, reason).fix(format!("create {names}, or roll out a template that does without")),
        );
    }
}
