//! The labels in which a workload's config is recorded: `revkeeper/config.ID: SCHEME.DIGEST.KEYS`.
//!
//! They are labels because `kubectl rollout undo` rewinds annotations. There is one for each object, so that a new
//! reference is a first sight of that object alone, and hides no change in another.

use crate::{
    config::{Content, Use},
    model::{CONFIG_LABEL_PREFIX, Text, Workload},
    text::clip,
};

pub struct Record<'a> {
    pub digest: &'a str,
    pub keys: usize,
}

pub fn label(config: &Use) -> Text {
    format!("{CONFIG_LABEL_PREFIX}.{}", config.id()).into()
}

impl<'a> Record<'a> {
    pub fn text(content: &Content) -> Text {
        format!("{}.{}.{}", content.scheme, content.digest, content.keys).into()
    }

    /// `None` is first sight: there is no record, or it was made with another key or version of the digest.
    pub fn read(workload: &'a Workload, label: &str, content: &Content) -> Result<Option<Self>, String> {
        let Some(text) = workload.meta.labels.get(label) else { return Ok(None) };
        let (scheme, rest) = text.split_once('.').unwrap_or((text, ""));
        let is_versioned = scheme.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if is_versioned && scheme != &*content.scheme {
            return Ok(None);
        }
        let record = rest.split_once('.').and_then(|(digest, keys)| Some(Self { digest, keys: keys.parse().ok()? }));
        match record.filter(|record| is_versioned && record.digest.len() == content.digest.len()) {
            Some(record) => Ok(Some(record)),
            None => Err(format!(
                "label {label} is \"{}\", which is not a record of revkeeper's, so nothing is restarted; remove it",
                clip(text, 63),
            )),
        }
    }
}
