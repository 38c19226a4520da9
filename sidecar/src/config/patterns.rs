//! Which ConfigMaps and Secrets Reloader's regular expressions stand for. Only their names are kept.
//!
//! All the patterns of one namespace and kind are tried on one list of names.

use std::{collections::BTreeSet, sync::Arc};

use regex::bytes::{Regex, RegexBuilder};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{ConfigKind, Use},
    protocol::{ConfigState, Matches, Pattern},
    text::Text,
};

use super::{
    Configs, failed,
    interest::{ObjectKey, Slot},
};
use crate::cluster::{Call, Partial};

/// Each takes a label on the workload.
const MOST_NAMES: usize = 100;
const MOST_REGEX_BYTES: usize = 256 * 1024;

/// The names of all objects of one kind in one namespace.
pub type Names = Arc<BTreeSet<Text>>;

pub enum Matched {
    Valid {
        regex: Regex,
        names: BTreeSet<Text>,
    },
    /// Why it cannot be followed. That is kept too, so that it is not compiled again at each look.
    Invalid(String),
}

impl Matched {
    fn new(pattern: &str, all: &Names) -> Self {
        match compile(pattern) {
            Ok(regex) => {
                let names = all.iter().filter(|name| regex.is_match(name.as_bytes())).cloned().collect();
                Self::Valid { regex, names }
            }
            Err(regex::Error::CompiledTooBig(_)) => Self::Invalid("it is too large; repeat less in it".into()),
            Err(error) => {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Self::Invalid(format!("it is no regular expression ({cause})"))
            }
        }
    }

    /// Whether the names are still right, given that an object of this name exists or does not.
    pub fn agrees(&self, name: &str, exists: bool) -> bool {
        let Self::Valid { regex, names } = self else { return true };
        names.contains(name) == (exists && regex.is_match(name.as_bytes()))
    }

    /// A referenced object counts even while it is missing, so that making it again is a change like any other.
    fn with(&self, kind: ConfigKind, uses: &[Use]) -> Matches {
        let (regex, names) = match self {
            Self::Valid { regex, names } => (regex, names),
            Self::Invalid(cause) => return Matches::Refused(cause.clone()),
        };
        let referenced = uses.iter().filter(|it| it.kind == kind && regex.is_match(it.name.as_bytes()));
        let names: BTreeSet<&Text> = names.iter().chain(referenced.map(|it| &it.name)).collect();
        if names.len() > MOST_NAMES {
            return Matches::Refused(format!("it matches {} objects, and {MOST_NAMES} can be followed", names.len()));
        }
        Matches::Names(names.into_iter().cloned().collect())
    }
}

/// Names are ASCII, as `\w` and `\d` are in Go. Unicode's would make `\w{10}` too large, so only `\pL` and its like get them.
fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    // Anchored as Reloader does it, without a group: in `a|b`, each anchor holds for one side.
    let mut builder = RegexBuilder::new(&format!("^{pattern}$"));
    builder.size_limit(MOST_REGEX_BYTES).dfa_size_limit(MOST_REGEX_BYTES);
    match builder.unicode(false).build() {
        Err(regex::Error::Syntax(_)) => builder.unicode(true).build(),
        outcome => outcome,
    }
}

impl Configs {
    /// Answers `patterns` for a workload with these `uses`, in their order, and says whether a read has failed.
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
        for of_kind in patterns.chunk_by(|a, b| a.kind == b.kind) {
            let (kind, keys) = (of_kind[0].kind, Vec::from_iter(of_kind.iter().map(key)));
            let matches = match self.matched(&ObjectKey::all(kind, &family.namespace), &keys).await {
                Ok(matched) => matched.iter().map(|matched| matched.with(kind, uses)).collect(),
                Err(ConfigState::Forbidden(cause) | ConfigState::Unreadable(cause)) => {
                    has_failed = true;
                    vec![Matches::Refused(cause); keys.len()]
                }
                Err(_) => vec![Matches::Pending; keys.len()],
            };
            answers.extend(of_kind.iter().cloned().zip(matches));
        }
        (answers, has_failed)
    }

    async fn matched(&self, all: &ObjectKey, patterns: &[ObjectKey]) -> Result<Vec<Arc<Matched>>, ConfigState> {
        let (names, slots) = match &self.tracker {
            Some(tracker) => tracker.patterns(all, patterns).map_err(|fault| *fault)?,
            None => (Slot::default(), patterns.iter().map(|_| Slot::default()).collect()),
        };
        let mut matched = Vec::new();
        for (pattern, slot) in patterns.iter().zip(slots) {
            matched.push(slot.get_or_try_init(|| self.match_afresh(pattern.name.clone(), all, &names)).await?.clone());
        }
        Ok(matched)
    }

    async fn match_afresh(
        &self,
        pattern: Text,
        all: &ObjectKey,
        names: &Slot<Names>,
    ) -> Result<Arc<Matched>, ConfigState> {
        let names = names.get_or_try_init(|| self.list(all)).await?.clone();
        let matched = tokio::task::spawn_blocking(move || Matched::new(&pattern, &names)).await;
        matched.map(Arc::new).map_err(|error| ConfigState::Unreadable(error.to_string()))
    }

    async fn list(&self, all: &ObjectKey) -> Result<Names, ConfigState> {
        let call = Call::new("list", all.kind, Some(&all.namespace)).metadata_only();
        let listed = self.client.pick(call, |Partial { metadata }| Some(metadata.name)).await;
        let (names, _) = listed.map_err(|error| failed(&error))?;
        Ok(Arc::new(names.into_iter().collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str) -> Matches {
        let names = Arc::new(["app-config-7f9k2m4b8c", "app-config-7f", "tls"].map(Text::from).into());
        Matched::new(pattern, &names).with(ConfigKind::ConfigMap, &[])
    }

    #[test]
    fn classes_are_those_of_go_and_can_be_repeated_for_the_length_of_a_name() {
        let cases = [
            (r"app-config-\w{10}", "app-config-7f9k2m4b8c"),
            (r"(?i)APP-\D+-\S{3,253}", "app-config-7f9k2m4b8c"),
            (r"[^.]{1,3}", "tls"),
            (r"\pL+", "tls"),
        ];
        for (pattern, name) in cases {
            assert_eq!(matches(pattern), Matches::Names(vec![name.into()]), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_cannot_be_followed_is_refused_with_the_true_cause() {
        for (pattern, cause) in [("tls-(", "no regular expression (unclosed group)"), ("(a{999}){999}", "too large")] {
            assert!(matches!(matches(pattern), Matches::Refused(said) if said.contains(cause)), "{pattern}");
        }
    }
}
