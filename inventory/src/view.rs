//! A directive as users see it in JSON. The command line and the web UI both print this, and never the plan itself.

use revkeeper_policy::{
    protocol::{Action, Directive, Obstacle, Patch, Premise, Severity, SurgeStep, Target, Write},
    time::Time,
};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DirectiveView<'a> {
    rule: &'a str,
    action: Action,
    reason: String,
    target: &'a Target,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<Action>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drain: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<Patch>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    rests_on: &'a [Premise],
    id: &'a str,
    severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    surge: Option<&'a SurgeStep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<&'a Obstacle>,
}

/// For `#[serde(serialize_with)]`.
pub fn directives<S: Serializer>(directives: &[Directive], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(directives.iter().map(DirectiveView::of))
}

impl<'a> DirectiveView<'a> {
    fn of(directive: &'a Directive) -> Self {
        let write = directive.write();
        Self {
            rule: &directive.rule,
            action: directive.action(),
            reason: directive.reason(),
            target: &directive.target,
            pending: directive.pending(),
            not_before: directive.waits_until(),
            drain: if let Some(Write::DrainReplicaSet { origin }) = write { Some(origin) } else { None },
            patch: write.and_then(Write::patch),
            rests_on: directive.rests_on(),
            diagnosis: directive.diagnosis.as_deref(),
            id: &directive.id,
            severity: directive.severity,
            fix: directive.fix.as_deref(),
            obstacle: directive.obstacle.as_deref(),
            surge: if let Some(Write::Surge(step)) = write { Some(step) } else { None },
        }
    }
}
