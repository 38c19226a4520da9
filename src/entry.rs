//! The two operations that a Kubewarden host calls, from bytes to a reply. Neither panics or fails, whatever the bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    admission::{self, Error, Host, Request, Verdict},
    planner,
    protocol::{PLAN_ANNOTATION, Question, SCHEMA, SCHEMA_ANNOTATION, SETTINGS_ANNOTATION, Snapshot},
    rules,
    settings::Settings,
    text::printable,
};

/// The reply to `validate`, with Kubewarden's field names.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub accepted: bool,
    pub message: Option<String>,
    pub code: Option<u16>,
    pub audit_annotations: Option<BTreeMap<String, String>>,
    pub warnings: Option<Vec<String>>,
}

impl From<Verdict> for Reply {
    fn from(Verdict { rejection, warnings }: Verdict) -> Self {
        let warnings: Vec<String> = warnings.iter().map(|warning| printable(warning).into()).collect();
        Self {
            accepted: rejection.is_none(),
            code: rejection.as_ref().map(|_| 403),
            message: rejection.map(|message| printable(&message).into()),
            audit_annotations: None,
            warnings: Some(warnings).filter(|warnings| !warnings.is_empty()),
        }
    }
}

#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(borrow)]
    request: Request<'a>,
    #[serde(default)]
    settings: Value,
}

pub fn validate(payload: &[u8], host: &dyn Host) -> Reply {
    let unchecked = |cause: Error| Verdict {
        rejection: None,
        warnings: vec![format!("revkeeper accepted this unchecked: {cause}")],
    };
    // As a warning too, because monitor mode drops the message.
    let refused = |cause: Error| Verdict { rejection: Some(cause.to_string()), warnings: vec![cause.to_string()] };
    let Payload { request, settings: document } = match serde_json::from_slice(payload) {
        Ok(payload) => payload,
        Err(error) => {
            return match schema_asked_in(payload) {
                None => unchecked(Error::json("the request", error)),
                Some(SCHEMA) => refused(Error::json("the snapshot", error)),
                Some(other) => refused(Error::Schema(other)),
            }
            .into();
        }
    };
    let settings = rules::read_settings(&document).map_err(Error::from);
    let Some(question) = &request.revkeeper else {
        return settings
            .and_then(|settings| admission::review(&request, &settings, host))
            .unwrap_or_else(unchecked)
            .into();
    };
    match settings.and_then(|settings| answer(question, &settings, &document)) {
        Ok(annotations) => Reply { accepted: true, audit_annotations: Some(annotations), ..Reply::default() },
        Err(cause) => refused(cause).into(),
    }
}

/// For a payload that cannot be read whole. `None` unless it is the sidecar's question about a snapshot.
fn schema_asked_in(payload: &[u8]) -> Option<u32> {
    #[derive(Deserialize)]
    struct Outline {
        request: Asked,
    }
    #[derive(Deserialize)]
    struct Asked {
        revkeeper: Question<IgnoredAny>,
    }
    let question = serde_json::from_slice::<Outline>(payload).ok()?.request.revkeeper;
    question.snapshot.map(|_| question.schema)
}

fn answer(
    question: &Question<Box<Snapshot>>,
    settings: &Settings,
    document: &Value,
) -> Result<BTreeMap<String, String>, Error> {
    let mut annotations = BTreeMap::new();
    match &question.snapshot {
        None => {
            annotations.insert(SCHEMA_ANNOTATION.into(), SCHEMA.to_string());
            annotations.insert(SETTINGS_ANNOTATION.into(), document.to_string());
        }
        Some(_) if question.schema != SCHEMA => return Err(Error::Schema(question.schema)),
        Some(snapshot) => {
            let plan = serde_json::to_string(&planner::plan(snapshot, settings))
                .map_err(|error| Error::json("the plan", error))?;
            annotations.insert(PLAN_ANNOTATION.into(), plan);
        }
    }
    Ok(annotations)
}

/// What is wrong with the settings, if anything.
pub fn validate_settings(payload: &[u8]) -> Result<(), String> {
    let document =
        serde_json::from_slice(payload).map_err(|error| Error::json("the settings document", error).to_string())?;
    rules::read_settings(&document).map(drop).map_err(|invalid| printable(&invalid.to_string()).into())
}
