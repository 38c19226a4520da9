//! Judging an admission request.
//!
//! A rejection rests on live reads alone, at most two. Whatever goes wrong in here accepts with a warning, because
//! the policy's own failure must never keep a pod from being created.

mod lineage;
mod request;

use serde_json::Value;

pub use self::lineage::Host;
use self::lineage::Lineage;
pub(crate) use self::request::{Change, Request};
use crate::{
    error::Error,
    family::Family,
    model::{Kind, ReplicaSet},
    plan::Directive,
    rules::{self, Check},
    settings::{Mode, RuleSettings, Settings},
    snapshot::Snapshot,
};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Verdict {
    pub rejection: Option<String>,
    pub warnings: Vec<String>,
}

/// What an admission rule is shown: the object as it would be, in a family with its owners.
pub(crate) struct Case<'a> {
    pub change: &'a Change,
    pub family: &'a Family<'a>,
    pub deployment_template: Option<&'a Value>,
    pub settings: RuleSettings<'a>,
}

impl Case<'_> {
    pub fn undo_command(&self, set: &ReplicaSet) -> Option<String> {
        Some(set.undo_command(&self.family.deployment()?.meta.name, &self.family.snapshot.namespace))
    }
}

pub(crate) fn review(request: &Request<'_>, settings: &Settings, host: &dyn Host) -> Result<Verdict, Error> {
    let mut verdict = Verdict::default();
    if settings.excludes(request.namespace()) {
        return Ok(verdict);
    }
    let Some(change) = request.change()? else { return Ok(verdict) };
    if let Change::Stored(object) = &change {
        let Lineage { snapshot, .. } = lineage::read(request.namespace(), &change, host)?;
        verdict.rejection = audit(&snapshot, object.kind(), settings);
        return Ok(verdict);
    }

    let mut concerned = Vec::new();
    for rule in rules::ALL {
        if let Check::Admission { concerns, objection } = rule.check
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
    if family.sets.iter().any(|set| set.exempt) {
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
        let Directive { rule, action, target, reason, .. } = directive;
        format!("revkeeper {rule}: {} {target}: {reason}", action.name())
    };
    let messages: Vec<String> =
        crate::plan(snapshot, settings).directives.iter().filter(concerns).map(message).collect();
    (!messages.is_empty()).then(|| messages.join(". "))
}
