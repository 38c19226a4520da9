//! The annotations with which a workload asks for its config to be followed: revkeeper's, Wave's and Reloader's.

use super::error::Untrackable;
use crate::{
    config::{ConfigKind, EXTRAS, THEIR_OPT_INS, Use, add_use},
    model::{ON_CONFIG_CHANGE_ANNOTATION, Workload, is_object_name},
    text::list,
};

const OWN_PREFIX: &str = "revkeeper/";
/// What Wave writes for itself, which asks for nothing.
const THEIR_NOTES: [&str; 2] = ["wave.pusher.com/config-hash", "wave.pusher.com/scheduling-disabled"];

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    Rollout,
    Evict,
}

pub struct OptIn {
    pub how: Option<How>,
    pub uses: Vec<Use>,
    /// A finding about annotations of Wave's or Reloader's that have no effect here.
    pub ignored: Option<String>,
}

impl OptIn {
    pub fn of(workload: &Workload, namespace: &str, honour_theirs: bool) -> Result<Self, Untrackable> {
        let theirs = THEIR_OPT_INS.iter().any(|key| workload.annotations.get(key) == Some("true"));
        let how = match workload.annotations.get(ON_CONFIG_CHANGE_ANNOTATION) {
            Some("rollout") => Some(How::Rollout),
            Some("evict") => Some(How::Evict),
            Some(other) => return Err(Untrackable::OptIn { value: other.into() }),
            None => (theirs && honour_theirs).then_some(How::Rollout),
        };

        let (mut uses, mut ignored) = (workload.uses.to_vec(), Vec::new());
        for (key, value) in workload.annotations.iter().map(|(key, value)| (&**key, &**value)) {
            let is_own = key.starts_with(OWN_PREFIX);
            let honoured = match EXTRAS.iter().find(|(extra, _)| *extra == key) {
                Some((_, kind)) if how.is_some() && (is_own || honour_theirs) => {
                    let stray = add_extras(&mut uses, *kind, value, namespace);
                    if is_own && let Some(stray) = stray {
                        return Err(Untrackable::Extra { key: key.into(), entry: stray.into() });
                    }
                    stray.is_none()
                }
                _ if THEIR_OPT_INS.contains(&key) => value == "false" || (value == "true" && how.is_some()),
                _ => is_own || THEIR_NOTES.contains(&key),
            };
            if !honoured {
                ignored.push(key);
            }
        }

        let hint = match theirs && how.is_none() {
            true => "set rules.config-change.waveAndReloader, or use",
            false => "revkeeper follows the template's references, and extra names in the same namespace, given",
        };
        let ignored = (!ignored.is_empty())
            .then(|| format!("annotation {} is not honoured; {hint} {ON_CONFIG_CHANGE_ANNOTATION}", list(ignored)));
        Ok(Self { how, uses, ignored })
    }
}

/// Adds the objects in a list of `name` or `namespace/name`. Returns an entry that could not be added.
fn add_extras<'a>(uses: &mut Vec<Use>, kind: ConfigKind, list: &'a str, namespace: &str) -> Option<&'a str> {
    let mut stray = None;
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        match entry.split_once('/').unwrap_or((namespace, entry)) {
            (own, name) if own == namespace && is_object_name(name) => add_use(uses, kind, name, None, false),
            _ => stray = Some(entry),
        }
    }
    stray
}
