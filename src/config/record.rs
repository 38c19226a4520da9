//! The labels in which a workload's config is recorded: `revkeeper/config.ID: SCHEME.DIGEST.KEYS`.
//!
//! They are labels because `kubectl rollout undo` rewinds annotations. There is one for each object, so that a new
//! reference is first observed by itself, and hides no change in another.

use super::{error::Untrackable, marks::Marks};
use crate::{
    model::{CONFIG_CHANGED_PREFIX, CONFIG_CHANGING_PREFIX, CONFIG_RECORD_PREFIX, Use, Workload},
    protocol::Content,
    text::Text,
    time::Time,
};

/// What a workload's label says of one object.
pub enum Label<'a> {
    Absent,
    /// It was made with another key, for another UID, or by another version of the digest.
    OtherScheme,
    /// It is as revkeeper wrote it.
    Own(&'a str),
    /// Another tool wrote it, as applying an exported manifest does, so it may be long out of date.
    Copied(&'a str),
}

pub fn label(config: &Use) -> Text {
    format!("{CONFIG_RECORD_PREFIX}{}", config.id()).into()
}

pub fn text(content: &Content) -> Text {
    format!("{}.{}.{}", content.scheme, content.digest, content.keys).into()
}

/// How many consumed keys the object had when this record was made.
pub fn keys(record: &str) -> Option<usize> {
    record.rsplit_once('.')?.1.parse().ok()
}

/// `last_seen` stands in for a label that has been removed.
pub fn read<'a>(
    workload: &'a Workload,
    label: &str,
    last_seen: Option<&'a Text>,
    content: &'a Content,
) -> Result<Label<'a>, Untrackable> {
    let on_workload = workload.meta.labels.get(label);
    let Some(text) = on_workload.or(last_seen.map(|text| &**text)) else { return Ok(Label::Absent) };
    let text = content.migrated.as_deref().unwrap_or(text);
    let (scheme, rest) = text.split_once('.').unwrap_or((text, ""));
    let is_versioned = scheme.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    if is_versioned && scheme != &*content.scheme {
        return Ok(Label::OtherScheme);
    }
    let is_whole = rest
        .split_once('.')
        .is_some_and(|(digest, keys)| digest.len() == content.digest.len() && keys.parse::<usize>().is_ok());
    if !is_versioned || !is_whole {
        return Err(Untrackable::Record { label: label.into(), value: text.into() });
    }
    Ok(if on_workload.is_some() && is_own(workload, label) { Label::Own(text) } else { Label::Copied(text) })
}

/// Without managed fields, nothing says that it is not revkeeper's.
fn is_own(workload: &Workload, label: &str) -> bool {
    workload.own_labels.as_ref().is_none_or(|own| own.keys.iter().any(|key| **key == *label))
}

/// The label `revkeeper/config-changing.ID: SEEN.CHANGED`, which shows a change from when it is noticed until it is recorded.
#[derive(Clone, Copy)]
pub struct Noticed {
    pub seen: Time,
    pub changed: Time,
}

impl Noticed {
    pub fn label(self, config: &Use) -> (Text, Text) {
        let value = format!("{}.{}", self.seen.unix(), self.changed.unix());
        (format!("{CONFIG_CHANGING_PREFIX}{}", config.id()).into(), value.into())
    }
}

pub fn noticed(workload: &Workload, config: &Use) -> Option<Noticed> {
    let value = workload.meta.labels.get(&format!("{CONFIG_CHANGING_PREFIX}{}", config.id()))?;
    let (seen, changed) = value.split_once('.')?;
    Some(Noticed { seen: Time::from_label(seen)?, changed: Time::from_label(changed)? })
}

/// When the object changed, if the latest restart is for it. A time that another tool has put back is an earlier change's.
pub fn changed(workload: &Workload, config: &Use) -> Option<Time> {
    let label = format!("{CONFIG_CHANGED_PREFIX}{}", config.id());
    Marks::read(&workload.meta.labels).ok()?.changed.remove(&*config.id()).filter(|_| is_own(workload, &label))
}
