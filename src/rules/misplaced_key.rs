//! `misplaced-key`: one of revkeeper's labels or annotations that is misspelt or in the wrong place, and so is ignored.

use super::Check;
use crate::{
    family::{Family, Member},
    model::{
        KEEP_LABEL,
        stray::{self, Place, Stray},
    },
    pass::{Finding, Pass},
    protocol::Severity,
    settings::{Mode, Rule},
    text::clip,
};

pub static RULE: Rule = Rule {
    name: "misplaced-key",
    finds: "revkeeper/ keys that are misspelt or in the wrong place",
    details: "A `revkeeper/` key that is misspelt, is on the pod template, or is an annotation where a label belongs or \
        the reverse. A misplaced `keep` still protects.",
    severity: Severity::Warning,
    mode: Mode::Report,
    keys: &[],
    writes: &[],
    reads: &[],
};

pub const CHECK: Check = Check::Cleanup(check);

fn check(family: &Family<'_>, pass: &mut Pass<'_>) {
    let snapshot = family.snapshot;
    // A misplaced keep protects its object from every other rule, so it must not silence this one.
    let is_kept =
        |member: &Member<'_>| member.meta.labels.get(KEEP_LABEL).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let by_label_alone = |member| Member { is_kept: is_kept(&member), ..member };
    if let Some(workload) = snapshot.workload.as_ref().filter(|workload| !workload.stray_keys.is_empty()) {
        let (faults, fixes): (Vec<_>, Vec<_>) = workload.stray_keys.iter().take(8).filter_map(describe).unzip();
        return pass.add(Finding::new(by_label_alone(workload.into()), faults.join("; ")).fix(fixes.join(", and ")));
    }
    // A Deployment copies its annotations to its ReplicaSets and never takes them off, so those are left out.
    let sets = family.sets.iter().filter(|set| set.meta.controller().is_none()).map(|set| set.member());
    for member in sets.chain(snapshot.pods.iter().map(Member::from)) {
        if member.meta.has_keep_label && !is_kept(&member) && !member.meta.is_terminating() {
            let target = family.target(member);
            let finding = Finding::new(
                by_label_alone(member),
                format!("{KEEP_LABEL} is misspelt or is not a label; it still protects"),
            );
            pass.add(finding.fix(format!("kubectl label {target} -n {} {KEEP_LABEL}=true", snapshot.namespace)));
        }
    }
}

/// What is wrong, and what would put it right.
fn describe(stray: &Stray) -> Option<(String, String)> {
    let (meant, place) = stray::meant(&stray.key)?;
    let effect = if stray.asks_to_keep() { "it still protects" } else { "it has no effect" };
    let fault = if *stray.key == *meant {
        format!("{meant} is {}, and {effect}", name(stray.place))
    } else {
        format!("{} looks like a misspelling, and {effect}", clip(&stray.key, 80))
    };
    Some((fault, format!("set {meant} as {}", name(place))))
}

fn name(place: Place) -> &'static str {
    match place {
        Place::Label => "a label of the workload",
        Place::Annotation => "an annotation of the workload",
        Place::TemplateLabel => "a label of the pod template",
        Place::TemplateAnnotation => "an annotation of the pod template",
    }
}
