//! The annotations with which a workload asks for its config to be followed: revkeeper's, Wave's and Reloader's.

use std::time::Duration;

use super::error::Untrackable;
use crate::{
    config::{ConfigKind, EXTRAS, State, THEIR_OPT_INS, Use, add_use},
    model::{ON_CONFIG_CHANGE_ANNOTATION, Workload, is_object_name},
    reloader::{self, PAUSE_PERIOD, PAUSED_AT, Request},
    text::{clip, list},
};

const WAVE_OPT_IN: &str = THEIR_OPT_INS[0];
const MOST_PATTERNS: usize = 8;
const OWN_PREFIX: &str = "revkeeper/";
/// What Wave and Reloader write for themselves, which asks for nothing.
const THEIR_NOTES: [&str; 3] = ["wave.pusher.com/config-hash", "wave.pusher.com/scheduling-disabled", PAUSED_AT];

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    Rollout,
    Evict,
}

pub struct OptIn {
    pub how: Option<How>,
    pub uses: Vec<(Use, Proviso)>,
    /// How long changes are gathered after the first, in place of the debounce.
    pub pause: Option<Duration>,
    /// Findings about annotations of Wave's or Reloader's that have no effect here.
    pub ignored: Vec<String>,
}

/// What an object's own annotations have to say for it to be followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Proviso {
    None,
    NotIgnored,
    Matching,
}

impl Proviso {
    pub fn is_met(self, state: &State, is_recorded: bool) -> bool {
        match (self, state) {
            (Self::NotIgnored, State::Present(Some(content))) => !content.ignored,
            (Self::Matching, State::Present(Some(content))) => !content.ignored && content.matches,
            // It may be in the middle of being made again, and dropping its record would lose that change.
            (Self::Matching, State::Missing(_)) => is_recorded,
            _ => true,
        }
    }
}

impl OptIn {
    pub fn of(workload: &Workload, namespace: &str, honour_theirs: bool) -> Result<Self, Untrackable> {
        let has_waves = workload.annotations.get(WAVE_OPT_IN) == Some("true");
        // These opt-ins follow every reference, whatever Reloader's annotations say.
        let of_all = match workload.annotations.get(ON_CONFIG_CHANGE_ANNOTATION) {
            Some("rollout") => Some(How::Rollout),
            Some("evict") => Some(How::Evict),
            Some(other) => return Err(Untrackable::OptIn { value: other.into() }),
            None => (has_waves && honour_theirs).then_some(How::Rollout),
        };
        let requests = Request::all(workload);
        let has_reloaders = requests.iter().any(Request::asks_for_any);
        let how = of_all.or((has_reloaders && honour_theirs).then_some(How::Rollout));

        let (mut plain, mut unhonoured) =
            (if of_all.is_some() { workload.uses.to_vec() } else { Vec::new() }, Vec::new());
        let annotations = workload.annotations.iter().chain(workload.template_annotations.iter());
        for (key, value) in annotations.map(|(key, value)| (&**key, &**value)) {
            let is_own = key.starts_with(OWN_PREFIX);
            let is_honoured = match EXTRAS.iter().find(|(extra, _)| *extra == key) {
                Some((_, kind)) if how.is_some() && (is_own || honour_theirs) => {
                    let stray = add_extras(&mut plain, *kind, value, namespace);
                    if is_own && let Some(stray) = stray {
                        return Err(Untrackable::Extra { key: key.into(), entry: stray.into() });
                    }
                    stray.is_none()
                }
                _ if THEIR_OPT_INS.contains(&key) && (value == "false" || (value == "true" && how.is_some())) => true,
                _ if reloader::is_opt_in(key) || key == PAUSE_PERIOD => honour_theirs,
                _ if reloader::is_exclusion(key) => honour_theirs && of_all.is_none(),
                _ => is_own || THEIR_NOTES.contains(&key),
            };
            if !is_honoured && !unhonoured.contains(&key) {
                unhonoured.push(key);
            }
        }

        let hint = match (has_waves || has_reloaders) && !honour_theirs {
            true => "set rules.config-change.waveAndReloader, or use",
            false => "revkeeper follows the template's references, and extra names in the same namespace, given",
        };
        let mut opt_in = Self {
            how,
            uses: plain.into_iter().map(|config| (config, Proviso::None)).collect(),
            pause: None,
            ignored: Vec::new(),
        };
        if !unhonoured.is_empty() {
            opt_in
                .ignored
                .push(format!("annotation {} is not honoured; {hint} {ON_CONFIG_CHANGE_ANNOTATION}", list(unhonoured)));
        }
        if honour_theirs {
            requests.iter().for_each(|request| opt_in.add_reloaders(request, workload));
            opt_in.pause = pause(workload)?;
        }
        Ok(opt_in)
    }

    fn add_reloaders(&mut self, request: &Request<'_>, workload: &Workload) {
        let referenced = || workload.uses.iter().filter(|config| config.kind == request.kind);
        for config in referenced().filter(|config| request.auto && !request.excludes(&config.name)) {
            self.add(config.clone(), Proviso::NotIgnored);
        }
        // Every key of a named object counts. A record of only the consumed keys stays beside that one, since it may
        // hold a change that is still to be acted on.
        for name in &request.names {
            let mut whole = Vec::from_iter(referenced().filter(|config| *config.name == **name).cloned());
            add_use(&mut whole, request.kind, name, None, false);
            whole.into_iter().for_each(|config| self.add(config, Proviso::NotIgnored));
        }
        for config in referenced().filter(|config| request.search && !request.excludes(&config.name)) {
            self.add(config.clone(), Proviso::Matching);
        }
        for pattern in request.patterns.iter().take(MOST_PATTERNS) {
            self.ignored.push(format!(
                "Reloader's list has the pattern \"{}\", and no {:?} is followed by a pattern; list their names instead",
                clip(pattern, 80),
                request.kind,
            ));
        }
    }

    /// The first proviso for an object holds, so the weaker ones have to come first.
    fn add(&mut self, config: Use, proviso: Proviso) {
        if !self
            .uses
            .iter()
            .any(|(known, _)| (known.kind, &known.name, &known.keys) == (config.kind, &config.name, &config.keys))
        {
            self.uses.push((config, proviso));
        }
    }
}

fn pause(workload: &Workload) -> Result<Option<Duration>, Untrackable> {
    // Reloader pauses only Deployments.
    let Some(value) = workload.annotations.get(PAUSE_PERIOD).filter(|_| workload.kind.uses_replica_sets()) else {
        return Ok(None);
    };
    // `5M` would be read as five months.
    let period = humantime::parse_duration(value).ok().filter(|_| !value.contains('M'));
    period.map(Some).ok_or_else(|| Untrackable::Pause { value: value.into() })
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
