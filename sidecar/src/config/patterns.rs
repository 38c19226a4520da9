//! Which ConfigMaps and Secrets one of Reloader's regular expressions stands for. Only their names are kept.

use std::{collections::BTreeSet, sync::Arc};

use regex::{Regex, RegexBuilder};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    config::{Matches, Pattern, State, Use},
    model::Text,
};

use super::{Configs, failed, interest::ObjectKey};
use crate::cluster::{Call, Partial};

/// Each takes a label on the workload.
const MOST_NAMES: usize = 100;
const MOST_REGEX_BYTES: usize = 256 * 1024;

pub struct Matched {
    regex: Regex,
    names: BTreeSet<Text>,
}

impl Matched {
    /// Whether the names are still right, given that an object of this name exists or does not.
    pub fn agrees(&self, name: &str, exists: bool) -> bool {
        self.names.contains(name) == (exists && self.regex.is_match(name))
    }

    /// A referenced object counts even while it is missing, so that making it again is a change like any other.
    fn with(&self, pattern: &Pattern, uses: &[Use]) -> Matches {
        let referenced = uses.iter().filter(|it| it.kind == pattern.kind && self.regex.is_match(&it.name));
        let names: BTreeSet<&Text> = self.names.iter().chain(referenced.map(|it| &it.name)).collect();
        if names.len() > MOST_NAMES {
            return Matches::Refused(format!("it matches {} objects, and {MOST_NAMES} can be followed", names.len()));
        }
        Matches::Names(names.into_iter().cloned().collect())
    }
}

enum Fault {
    Invalid(String),
    Unread(Box<State>),
}

impl Configs {
    /// Answers `patterns` for a workload with these `uses`, and says whether a read has failed.
    pub async fn matches(
        &self,
        family: &FamilyKey,
        patterns: &[Pattern],
        uses: &[Use],
    ) -> (Vec<(Pattern, Matches)>, bool) {
        let key =
            |it: &Pattern| ObjectKey { kind: it.kind, namespace: family.namespace.clone(), name: it.text.clone() };
        if let Some(tracker) = &self.tracker {
            tracker.follow_patterns(family, patterns.iter().map(key).collect());
        }
        let (mut answers, mut has_failed) = (Vec::new(), false);
        for pattern in patterns {
            let answer = match self.matched(&key(pattern)).await {
                Ok(matched) => matched.with(pattern, uses),
                Err(Fault::Invalid(cause)) => Matches::Refused(cause),
                Err(Fault::Unread(state)) => match *state {
                    State::Forbidden(cause) | State::Unreadable(cause) => {
                        has_failed = true;
                        Matches::Refused(cause)
                    }
                    _ => Matches::Pending,
                },
            };
            answers.push((pattern.clone(), answer));
        }
        (answers, has_failed)
    }

    async fn matched(&self, key: &ObjectKey) -> Result<Arc<Matched>, Fault> {
        let Some(tracker) = &self.tracker else { return self.list(key).await };
        tracker.pattern(key).map_err(Fault::Unread)?.get_or_try_init(|| self.list(key)).await.cloned()
    }

    async fn list(&self, key: &ObjectKey) -> Result<Arc<Matched>, Fault> {
        // Anchored as Reloader does it, without a group: in `a|b`, each anchor holds for one side.
        let regex =
            RegexBuilder::new(&format!("^{}$", key.name)).size_limit(MOST_REGEX_BYTES).build().map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Fault::Invalid(format!("it is no regular expression ({cause})"))
            })?;
        let call = Call::new("list", key.kind, Some(&key.namespace)).metadata_only();
        let listed =
            self.client.pick(call, |Partial { metadata }| Some(metadata.name).filter(|name| regex.is_match(name)));
        let (names, _) = listed.await.map_err(|error| Fault::Unread(failed(&error).into()))?;
        Ok(Arc::new(Matched { regex, names: names.into_iter().collect() }))
    }
}
