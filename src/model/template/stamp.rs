//! Changes of a template that only make its pods start anew.

use super::Difference;
use crate::model::{RESTARTED_ANNOTATION, STAMP_ANNOTATION};

#[derive(Clone, Copy, PartialEq)]
pub enum Stamp {
    Restart,
    Config,
}

impl Stamp {
    pub fn of(difference: &Difference) -> Option<Self> {
        let has = |words: &[&str]| words.iter().any(|word| difference.path.contains(word));
        if has(&["kubectl.kubernetes.io/restartedAt", RESTARTED_ANNOTATION]) {
            return Some(Self::Restart);
        }
        let of_config = [STAMP_ANNOTATION, "wave.pusher.com/config-hash", "/last-reloaded-from", ".env[STAKATER_"];
        has(&of_config).then_some(Self::Config)
    }
}
