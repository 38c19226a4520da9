//! Why a workload's config cannot be tracked. Each is reported, and nothing is restarted.

use crate::{
    model::{ON_CONFIG_CHANGE_ANNOTATION, Use, reloader::PAUSE_PERIOD},
    protocol::{MOST_FOLLOWED, MOST_PATTERNS},
    restart::BadCutoff,
    text::{Text, clip},
};

#[derive(Debug, thiserror::Error)]
pub enum Untrackable {
    #[error(
        "annotation {ON_CONFIG_CHANGE_ANNOTATION} is \"{}\", not rollout or evict, so nothing is restarted",
        clip(.value, 40)
    )]
    OptIn { value: Text },
    #[error(
        "annotation {key} lists \"{}\", which is not a name in this namespace, so nothing is restarted",
        clip(.entry, 60)
    )]
    Extra { key: Text, entry: Text },
    #[error(
        "label {label} is \"{}\", which is not a record of revkeeper's, so nothing is restarted; remove it",
        clip(.value, 63)
    )]
    Record { label: Text, value: Text },
    #[error("annotation {PAUSE_PERIOD} is \"{}\", not a duration such as 5m, so nothing is restarted", clip(.value, 40))]
    Pause { value: Text },
    #[error("{0}, so nothing is restarted")]
    Annotation(String),
    #[error("annotation {key} has the pattern \"{}\", so nothing is restarted: {cause}", clip(.pattern, 80))]
    Pattern { key: &'static str, pattern: Text, cause: String },
    #[error(
        "it asks to follow {0} ConfigMaps and Secrets, and a workload can follow {MOST_FOLLOWED}, so nothing is \
         restarted; name fewer in its annotations, or merge some"
    )]
    TooManyObjects(usize),
    #[error(
        "Reloader's annotations on it have {0} patterns, and a workload can have {MOST_PATTERNS}, so nothing is \
         restarted; use names or wider patterns"
    )]
    TooManyPatterns(usize),
    #[error(transparent)]
    Cutoff(#[from] BadCutoff),
    #[error("{config} could not be read, so nothing is restarted: {cause}")]
    Unreadable { config: Box<Use>, cause: String },
}
