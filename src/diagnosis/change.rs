//! The differences between two templates: how well each fits a cause, and each in words.

use std::cmp::Reverse;

use serde_json::Value;

use super::{
    Cause, Inquiry,
    cause::Blame,
    history::{Earlier, History},
};
use crate::{
    model::{
        template::{Difference, Stamp, containers},
        uses_in,
    },
    protocol::{FieldChange, FixKind},
    text::between,
};

/// A change that rewrites a whole template is no better told at length.
const MOST_FIELDS: usize = 50;

/// How well a change of the template explains a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It cannot.
    None,
    /// It is in another container, or in the metadata.
    Remote,
    Possible,
    Likely,
    /// The cause or the log names it.
    Named,
}

/// Charts put a digest of their config in an annotation, so that a change of it starts a rollout.
pub fn is_checksum(difference: &Difference) -> bool {
    let key = difference.path.strip_prefix("metadata.annotations").unwrap_or_default().to_lowercase();
    key.contains("checksum") || key.contains("hash")
}

/// Without the stamps, and the best fit first. `templates` are the earlier one and the present.
pub fn ranked(
    differences: Vec<Difference>,
    cause: &Cause<'_>,
    printed: &str,
    templates: Option<(&Value, &Value)>,
) -> Vec<(Fit, Difference)> {
    let real = differences.into_iter().filter(|difference| Stamp::of(difference).is_none());
    let mut ranked: Vec<_> = real.map(|difference| (fit(&difference, cause, printed, templates), difference)).collect();
    let place = |difference: &Difference| match &cause.blame {
        Blame::Only(fields) | Blame::Likely(fields) => fields.iter().position(|it| difference.path.contains(it)),
        Blame::Nothing | Blame::Reference(_) => None,
    };
    ranked.sort_by_key(|(fit, difference)| (Reverse(*fit), place(difference)));
    ranked
}

fn fit(difference: &Difference, cause: &Cause<'_>, printed: &str, templates: Option<(&Value, &Value)>) -> Fit {
    let (container, field) = split(&difference.path);
    let culprit = cause.pod.and_then(|pod| pod.culprit()).map(|culprit| &*culprit.name);
    let is_elsewhere = container.zip(culprit).is_some_and(|(changed, culprit)| changed != culprit);
    let is_among = |fields: &[&str]| {
        // A container that is new brings all its fields.
        let is_whole_container = container.is_some() && field.is_empty();
        !is_elsewhere && (is_whole_container || fields.iter().any(|it| difference.path.contains(it)))
    };
    match &cause.blame {
        Blame::Only(fields) if is_among(fields) => Fit::Likely,
        Blame::Reference(name) if templates.is_some_and(|(old, new)| !refers_to(old, name) && refers_to(new, name)) => {
            let is_reference = ["env", "volumes", "Name"].iter().any(|it| difference.path.contains(it));
            match difference.to.as_deref() {
                Some(value) if value == name => Fit::Named,
                Some(_) if is_reference || field.is_empty() => Fit::Likely,
                _ => Fit::Remote,
            }
        }
        Blame::Nothing | Blame::Only(_) | Blame::Reference(_) => Fit::None,
        Blame::Likely(_) if !is_elsewhere && is_printed(difference, field, printed) => Fit::Named,
        Blame::Likely(fields) if is_among(fields) => Fit::Likely,
        Blame::Likely(_) if is_checksum(difference) => Fit::Possible,
        Blame::Likely(_) if is_elsewhere || difference.path.starts_with("metadata") => Fit::Remote,
        Blame::Likely(_) => Fit::Possible,
    }
}

/// Whether a template names an object or a key anywhere that it could need one.
fn refers_to(template: &Value, name: &str) -> bool {
    let spec = &template["spec"];
    let mut volumes = spec["volumes"].as_array().into_iter().flatten();
    uses_in(template)
        .iter()
        .any(|it| it.required && (*it.name == *name || it.required_keys.iter().any(|key| **key == *name)))
        || ["serviceAccountName", "priorityClassName", "runtimeClassName"].iter().any(|field| spec[field] == name)
        || volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == name)
}

/// Whether a program has named the variable that has changed, or a path that was mounted.
fn is_printed(difference: &Difference, field: &str, printed: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if let Some(variable) = between(field, "env[", "]") {
        return printed.split(|c| !is_word(c)).any(|word| word == variable);
    }
    let mut paths = [&difference.from, &difference.to].into_iter().flatten();
    field.ends_with("mountPath") && paths.any(|path| path.len() > 1 && printed.contains(path))
}

/// The container that a path is in, and the rest of the path.
fn split(path: &str) -> (Option<&str>, &str) {
    let below = ["spec.containers[", "spec.initContainers["].iter().find_map(|list| path.strip_prefix(list));
    match below.and_then(|below| below.split_once(']')) {
        Some((container, field)) => (Some(container), field.trim_start_matches('.')),
        None => (None, path.strip_prefix("spec.").or(path.strip_prefix("metadata.")).unwrap_or(path)),
    }
}

pub fn described<'d>(
    differences: impl Iterator<Item = &'d Difference>,
    inquiry: &Inquiry<'_, '_, '_>,
) -> Vec<FieldChange> {
    let template =
        inquiry.workload.template.as_ref().and_then(|it| inquiry.snapshot.facts.found.templates.get(&it.key()));
    let has_several = template.is_some_and(|template| containers(template).count() > 1);
    let describe = |difference: &Difference| {
        let subject = subject(&difference.path, has_several);
        let is_told = |value: &&str| ![Difference::HIDDEN, Difference::SET].contains(value);
        let text = match (difference.from.as_deref(), difference.to.as_deref()) {
            (Some(from), Some(to)) if is_told(&from) && is_told(&to) => format!("{subject} {from} -> {to}"),
            (Some(_), Some(_)) => format!("{subject} was changed"),
            (None, Some(to)) if is_told(&to) => format!("{subject} was set to {to}"),
            (None, _) => format!("{subject} was added"),
            (Some(from), None) if is_told(&from) => format!("{subject} was removed (it was {from})"),
            (Some(_), None) => format!("{subject} was removed"),
        };
        FieldChange { difference: difference.clone(), text }
    };
    differences.take(MOST_FIELDS).map(describe).collect()
}

/// `env QUEUE_URL`, `init container migrate`, `memory limit of proxy`.
fn subject(path: &str, has_several_containers: bool) -> String {
    let (container, field) = split(path);
    if let (Some(name), "") = (container, field) {
        let init = if path.starts_with("spec.init") { "init " } else { "" };
        return format!("{init}container {name}");
    }
    let key_in = |map: &str| Some(field.strip_prefix(map)?.trim_start_matches(['.', '[']).trim_end_matches(']'));
    let item_in = |list: &str, word: &str| {
        let (name, rest) = field.strip_prefix(list)?.strip_prefix('[')?.split_once(']')?;
        let rest = if rest == ".value" { "" } else { rest };
        Some(format!("{word} {name}{}", rest.replacen('.', "'s ", 1)))
    };
    let named = (item_in("env", "env").or_else(|| item_in("volumes", "volume")))
        .or_else(|| item_in("volumeMounts", "mount"))
        .or_else(|| key_in("resources.limits").map(|resource| format!("{resource} limit")))
        .or_else(|| key_in("resources.requests").map(|resource| format!("{resource} request")))
        .or_else(|| key_in("labels").map(|key| format!("label {key}")))
        .or_else(|| key_in("annotations").map(|key| format!("annotation {key}")))
        .unwrap_or_else(|| field.into());
    match container {
        Some(name) if has_several_containers => format!("{named} of {name}"),
        _ => named,
    }
}

/// Where the cause itself says nothing of what to do, or the log singles out one change, the fix is that change.
pub fn advise(inquiry: &Inquiry<'_, '_, '_>, cause: &mut Cause<'_>, history: &History<'_>, has_config_changed: bool) {
    let changes = history.best().and_then(|best| best.changes.as_deref()).unwrap_or_default();
    let Some((fit, difference)) = changes.first() else { return };
    let has_fix = cause.fixes.iter().any(|fix| fix.kind == FixKind::Mend);
    let may_be_older = history.best().is_some_and(Earlier::is_doubtful) && history.usable().count() > 1;
    let is_singled_out =
        *fit == Fit::Named || (changes.len() == 1 && *fit > Fit::Remote && !may_be_older && !has_config_changed);
    if has_fix || !is_singled_out || is_checksum(difference) {
        return;
    }
    let subject = subject(&difference.path, false);
    cause.fixes.push(inquiry.edit(match (&difference.from, &difference.to) {
        (Some(_), None) => format!("put {subject} back"),
        (None, _) => format!("correct or remove {subject}"),
        (Some(_), Some(_)) if subject == "image" => "roll out an image without this fault".into(),
        (Some(_), Some(_)) => format!("correct {subject}"),
    }));
}
