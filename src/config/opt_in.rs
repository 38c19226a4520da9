//! The annotations with which a workload asks for its config to be followed: revkeeper's, Wave's and Reloader's.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{
    Options,
    error::Untrackable,
    reloader::{ReloaderRequest, followed_providers, is_unreadable_switch},
};
use crate::{
    model::{
        ConfigKind, EXTRAS, ON_CONFIG_CHANGE_ANNOTATION, STRATEGY_ANNOTATION, THEIR_OPT_INS, Use, Uses, Workload,
        count_objects, is_object_name,
        reloader::{self, EXCLUDE_PROVIDERS, PAUSE_PERIOD, PAUSED_AT, ROLLOUT_STRATEGY},
    },
    pass::Pass,
    protocol::{ConfigState, MOST_FOLLOWED, MOST_PATTERNS, Matches, Pattern},
    restart::own_strategy,
    settings::Strategy,
    text::{Text, list},
    time::parse_duration,
};

const WAVE_OPT_IN: &str = THEIR_OPT_INS[0];
const OWN_PREFIX: &str = "revkeeper/";
/// What Wave and Reloader write for themselves, which asks for nothing.
const THEIR_NOTES: [&str; 3] = ["wave.pusher.com/config-hash", "wave.pusher.com/scheduling-disabled", PAUSED_AT];

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    Rollout,
    /// The template is left alone. The strategy says whether a surge comes before each eviction.
    Evict,
    /// Wave and Reloader restart any workload, so one that cannot be restarted otherwise gets a rollout.
    EvictOrRollout,
}

pub struct OptIn {
    pub how: Option<How>,
    pub uses: Vec<(Use, Proviso)>,
    /// How long changes are gathered after the first, in place of the debounce.
    pub pause: Option<Duration>,
    /// Findings about annotations of Wave's or Reloader's that have no effect here.
    pub ignored: Vec<String>,
    /// A pattern whose objects are not known yet.
    pub unlisted: Option<Text>,
}

/// What an object's own annotations have to say for it to be followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Proviso {
    None,
    NotIgnored,
    Matching,
}

impl Proviso {
    pub fn is_met(self, state: &ConfigState, is_recorded: bool) -> bool {
        match (self, state) {
            (Self::NotIgnored, ConfigState::Present(content)) => !content.ignored,
            (Self::Matching, ConfigState::Present(content)) => !content.ignored && content.matches,
            // It may be in the middle of being made again, and dropping its record would lose that change.
            (Self::Matching, ConfigState::Missing(_)) => is_recorded,
            _ => true,
        }
    }
}

impl OptIn {
    pub fn of(
        workload: &Workload,
        namespace: &str,
        options: Options,
        pass: &mut Pass<'_>,
    ) -> Result<Self, Untrackable> {
        let honour_theirs = options.honours_wave_and_reloader;
        let theirs = match pass.settings.strategy() {
            None | Some(Strategy::Rollout) => How::Rollout,
            Some(Strategy::Auto) => How::EvictOrRollout,
            Some(Strategy::Evict | Strategy::Surge) => How::Evict,
        };
        let has_waves = workload.annotations.get(WAVE_OPT_IN) == Some("true");
        // These opt-ins follow every reference, whatever Reloader's annotations say.
        let of_all = match workload.annotations.get(ON_CONFIG_CHANGE_ANNOTATION) {
            Some("rollout") => Some(How::Rollout),
            Some("evict") => Some(How::Evict),
            Some(other) => return Err(Untrackable::OptIn { value: other.into() }),
            None => (has_waves && honour_theirs).then_some(theirs),
        };
        let requests = ReloaderRequest::all(workload);
        let has_reloaders = requests.iter().any(ReloaderRequest::asks_for_any);
        let how = of_all.or((has_reloaders && honour_theirs).then_some(theirs));
        let how = how.map(|how| overruled(how, workload)).transpose()?;

        let mut plain = if of_all.is_some() { Uses::from(&*workload.uses) } else { Uses::default() };
        let (mut unhonoured, mut ignored) = (BTreeSet::new(), Vec::new());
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
                _ if honour_theirs && is_unreadable_switch(key, value) => {
                    ignored.push(format!("annotation {key} is neither true nor false, so it counts as false"));
                    continue;
                }
                _ if honour_theirs && key == ROLLOUT_STRATEGY => {
                    ignored.push(format!("annotation {key} is not honoured; use {STRATEGY_ANNOTATION}"));
                    continue;
                }
                _ if THEIR_OPT_INS.contains(&key) && (value == "false" || (value == "true" && how.is_some())) => true,
                _ if reloader::is_opt_in(key) || key == PAUSE_PERIOD || key == EXCLUDE_PROVIDERS => honour_theirs,
                _ if reloader::is_exclusion(key) => honour_theirs && of_all.is_none(),
                _ => is_own || THEIR_NOTES.contains(&key),
            };
            if !is_honoured {
                unhonoured.insert(key);
            }
        }

        let hint = match (has_waves || has_reloaders) && !honour_theirs {
            true => "set rules.config-change.waveAndReloader, or use",
            false => "revkeeper follows the template's references, and extra names in the same namespace, given",
        };
        let mut opt_in = Self {
            how,
            uses: plain.finish().into_iter().map(|config| (config, Proviso::None)).collect(),
            pause: None,
            ignored,
            unlisted: None,
        };
        if !unhonoured.is_empty() {
            opt_in
                .ignored
                .push(format!("annotation {} is not honoured; {hint} {ON_CONFIG_CHANGE_ANNOTATION}", list(unhonoured)));
        }
        if honour_theirs {
            opt_in.follow_reloaders(&requests, workload, pass)?;
        }
        let objects = count_objects(opt_in.uses.iter().map(|(config, _)| config));
        if objects > MOST_FOLLOWED {
            return Err(Untrackable::TooManyObjects(objects));
        }
        Ok(opt_in)
    }

    fn follow_reloaders(
        &mut self,
        requests: &[ReloaderRequest<'_>; 2],
        workload: &Workload,
        pass: &mut Pass<'_>,
    ) -> Result<(), Untrackable> {
        let patterns = requests.iter().map(|request| request.patterns.len()).sum();
        if patterns > MOST_PATTERNS {
            return Err(Untrackable::TooManyPatterns(patterns));
        }
        // Every pattern is asked about before any is judged, so that the plan does not depend on the answers.
        let matched = requests.each_ref().map(|request| self.matched(request, pass));
        for (request, matched) in requests.iter().zip(matched) {
            self.add_reloaders(request, workload, &matched?);
        }
        // The first proviso for an object holds, and the weaker ones were added first.
        let mut seen = BTreeSet::new();
        self.uses.retain(|(config, _)| seen.insert((config.kind, config.name.clone(), config.keys.clone())));
        self.pause = pause(workload)?;

        let providers = followed_providers(workload);
        if !providers.is_empty() {
            self.ignored.push(format!(
                "Reloader can follow its secrets-store volume (SecretProviderClass {}), and revkeeper does not; have the \
                 class sync a Secret and follow that, and list the class in {EXCLUDE_PROVIDERS}",
                list(providers)
            ));
        }
        Ok(())
    }

    /// The names that the request's patterns stand for.
    fn matched<'a>(&mut self, request: &ReloaderRequest<'_>, pass: &mut Pass<'a>) -> Result<Vec<&'a str>, Untrackable> {
        let ask = |text: &&str| (Text::from(*text), pass.matches(Pattern { kind: request.kind, text: (*text).into() }));
        let mut names = Vec::new();
        for (pattern, answer) in request.patterns.iter().map(ask).collect::<Vec<_>>() {
            match answer {
                Some(Matches::Names(all)) => names.extend(all.iter().map(|name| &**name)),
                Some(Matches::Refused(cause)) => {
                    return Err(Untrackable::Pattern { key: request.list, pattern, cause: cause.clone() });
                }
                Some(Matches::Pending) | None => self.unlisted = Some(pattern),
            }
        }
        names.retain(|name| !request.excludes(name));
        Ok(names)
    }

    fn add_reloaders(&mut self, request: &ReloaderRequest<'_>, workload: &Workload, matched: &[&str]) {
        let referenced = || workload.uses.iter().filter(|config| config.kind == request.kind);
        let included = || referenced().filter(|config| !request.excludes(&config.name)).cloned();
        if request.auto {
            self.uses.extend(included().map(|config| (config, Proviso::NotIgnored)));
        }
        // Every key of a named object counts. A record of only the consumed keys stays beside that one, since it may
        // hold a change that is still to be acted on.
        let by_name: BTreeMap<&str, &Use> = referenced().map(|config| (&*config.name, config)).collect();
        for name in request.names.iter().chain(matched) {
            let reference = by_name.get(name).copied().map(std::slice::from_ref);
            let mut whole = Uses::from(reference.unwrap_or_default());
            whole.add(request.kind, name, None, false);
            self.uses.extend(whole.finish().into_iter().map(|config| (config, Proviso::NotIgnored)));
        }
        if request.search {
            self.uses.extend(included().map(|config| (config, Proviso::Matching)));
        }
    }
}

/// The workload's own strategy comes before its opt-in and the settings.
fn overruled(how: How, workload: &Workload) -> Result<How, Untrackable> {
    // Evictions check their annotations for themselves, and a rollout depends on no other.
    if workload.annotations.get(STRATEGY_ANNOTATION).is_none() {
        return Ok(how);
    }
    let strategy = own_strategy(workload).map_err(Untrackable::Annotation)?;
    Ok(if strategy == Some(Strategy::Rollout) { How::Rollout } else { How::Evict })
}

fn pause(workload: &Workload) -> Result<Option<Duration>, Untrackable> {
    // Reloader pauses only Deployments.
    if !workload.kind.uses_replica_sets() {
        return Ok(None);
    }
    let Some(value) = workload.annotations.get(PAUSE_PERIOD) else { return Ok(None) };
    parse_duration(value).map(Some).ok_or_else(|| Untrackable::Pause { value: value.into() })
}

/// Adds the objects in a list of `name` or `namespace/name`. Returns an entry that could not be added.
fn add_extras<'a>(uses: &mut Uses, kind: ConfigKind, list: &'a str, namespace: &str) -> Option<&'a str> {
    let mut stray = None;
    for entry in reloader::entries(Some(list)) {
        match entry.split_once('/').unwrap_or((namespace, entry)) {
            (own, name) if own == namespace && is_object_name(name) => uses.add(kind, name, None, false),
            _ => stray = Some(entry),
        }
    }
    stray
}
