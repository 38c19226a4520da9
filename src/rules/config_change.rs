//! `config-change`: pods that started with ConfigMap or Secret content that has changed since.
//!
//! [`crate::config`] works out which pods those are, and the restart engine replaces them.

use super::Check;
use crate::{
    config,
    family::{Family, proof::SETTLE_UNWATCHED},
    pass::Pass,
    protocol::{Severity, WriteKind},
    restart::{self, CANARY, Demand, MAX_UNAVAILABLE, MAX_WORKLOADS, MIN_INTERVAL, SURGE_TIMEOUT, WINDOW},
    settings::{Key, Mode, Reading, Rule},
};

pub const SETTLE: Key = Key::seconds(restart::SETTLE, SETTLE_UNWATCHED.as_secs())
    .about("How long the first replacement has to stay up to be [proven](../use/restarts.md#proven-pods).");
const DEBOUNCE: Key = Key::seconds("debounce", 10).about("How long changes are gathered.");
const WAVE_AND_RELOADER: Key =
    Key::flag("waveAndReloader", false).about("Honour Wave's and Reloader's opt-in annotations.");
const STRATEGY: Key = Key::STRATEGY.about(
    "As for `restart`. Unset, it is `rollout` for Wave's and Reloader's opt-ins, and `auto` for the opt-in `evict`.",
);

pub static RULE: Rule = Rule {
    name: "config-change",
    finds: "changed ConfigMaps and Secrets of workloads that opted in, and the pods that still have the old content",
    details: "Pods with outdated ConfigMap or Secret content, only in workloads annotated \
        `revkeeper/on-config-change`. See [restarts](../use/restarts.md#when-config-changes).",
    severity: Severity::Warning,
    mode: Mode::Enforce,
    keys: &[
        DEBOUNCE,
        STRATEGY,
        SETTLE,
        CANARY,
        MAX_UNAVAILABLE,
        SURGE_TIMEOUT,
        MAX_WORKLOADS,
        MIN_INTERVAL,
        WINDOW,
        WAVE_AND_RELOADER,
    ],
    writes: &[WriteKind::RecordConfig, WriteKind::EvictPod, WriteKind::Surge, WriteKind::StampForOnlyPod],
    reads: &[Reading::Config],
};

pub const CHECK: Check = Check::Restart(&[demand]);

fn demand(family: &Family<'_>, pass: &mut Pass<'_>) -> Option<Demand> {
    let options = config::Options {
        debounce: pass.settings.wait(DEBOUNCE),
        honours_wave_and_reloader: pass.settings.flag(WAVE_AND_RELOADER),
    };
    config::demand(family, options, pass)
}
