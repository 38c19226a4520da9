//! Judging an admission request.
//!
//! A rejection rests on live reads alone, at most two. Whatever goes wrong in here accepts with a warning, because
//! the policy's own failure must never keep a pod from being created.

mod error;
mod lineage;
mod request;

pub use self::lineage::Host;
use self::lineage::Lineage;
pub(crate) use self::{error::Error, request::Request};
use crate::{
    family::Family,
    model::Kind,
    pass::{Case, Change},
    planner,
    protocol::{Directive, Snapshot},
    rules::{self, Check},
    settings::{Mode, Settings},
};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub rejection: Option<String>,
    pub warnings: Vec<String>,
}

pub(crate) fn review(request: &Request<'_>, settings: &Settings, host: &dyn Host) -> Result<Verdict, Error> {
    let mut verdict = Verdict::default();
    if settings.excludes(request.namespace()) {
        return Ok(verdict);
    }
    let Some(change) = request.change()? else { return Ok(verdict) };
    if let Change::Stored(object) = &change {
        let Lineage { mut snapshot, .. } = lineage::read(request.namespace(), &change, host)?;
        // The message ends up in a report.
        snapshot.remove_output();
        verdict.rejection = audit(&snapshot, object.kind(), settings);
        return Ok(verdict);
    }

    let mut concerned = Vec::new();
    for &(rule, check) in rules::CHECKS {
        if let Check::Admission { concerns, objection } = check
            && settings.strongest_mode(rule, Some(request.namespace())) != Mode::Off
            && concerns(&change)
        {
            concerned.push((rule, objection));
        }
    }
    if concerned.is_empty() {
        return Ok(verdict);
    }

    let Lineage { snapshot, deployment_template } = lineage::read(request.namespace(), &change, host)?;
    let family = Family::of(&snapshot);
    if family.sets.iter().any(|set| set.is_kept) {
        return Ok(verdict);
    }
    for (rule, objection) in concerned {
        let (deployment_template, settings) = (deployment_template.as_ref(), settings.for_family(rule, &snapshot));
        let Some(objection) = objection(&Case { change: &change, family: &family, deployment_template, settings })
        else {
            continue;
        };
        let message = format!("revkeeper {}: {objection}", rule.name);
        match settings.mode() {
            Mode::Off => {}
            Mode::Enforce if verdict.rejection.is_none() => verdict.rejection = Some(message),
            _ => verdict.warnings.push(message),
        }
    }
    Ok(verdict)
}

/// What the cleanup rules say of a stored object. The audit scanner keeps only the message, so that carries it all.
fn audit(snapshot: &Snapshot, kind: Kind, settings: &Settings) -> Option<String> {
    // The scanner is not sent Deployments, so a finding about one is given for its ReplicaSet.
    let concerns = |directive: &&Directive| (directive.target.kind == Kind::Pod) == (kind == Kind::Pod);
    let message = |directive: &Directive| {
        let Directive { rule, target, .. } = directive;
        format!("revkeeper {rule}: {} {target}: {}", directive.action().name(), directive.reason())
    };
    let messages: Vec<String> =
        planner::plan(snapshot, settings).directives.iter().filter(concerns).map(message).collect();
    (!messages.is_empty()).then(|| messages.join(". "))
}
