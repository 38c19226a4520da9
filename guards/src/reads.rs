//! Which ConfigMaps and Secrets a policy may be told about.

use std::collections::HashSet;

use revkeeper_policy::{
    model::{
        ConfigKind, EXTRAS, count_objects, is_object_name,
        reloader::{self, entries},
    },
    protocol::{MOST_FOLLOWED, MOST_PATTERNS, Matches, Pattern, Read, Snapshot},
};

use crate::asked;

/// What one family names.
#[derive(Default)]
pub struct Readable<'a> {
    named: HashSet<(ConfigKind, &'a str)>,
    /// An earlier revision's config is asked about only to see whether it still exists.
    named_earlier: HashSet<(ConfigKind, &'a str)>,
    patterns: HashSet<(ConfigKind, &'a str)>,
    has_opted_in: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Overreach {
    #[error("it asks about {0}, which the workload does not name")]
    Object(String),
    #[error("it asks about a pattern that the workload does not have")]
    Pattern,
    #[error("it asks about more than {MOST_FOLLOWED} objects or {MOST_PATTERNS} patterns")]
    TooMany,
}

impl<'a> Readable<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let Some(workload) = &snapshot.workload else { return Self::default() };
        let mut this = Self { has_opted_in: asked::has_opted_in(workload), ..Self::default() };
        this.named.extend(workload.uses.iter().map(|config| (config.kind, &*config.name)));
        let of_sets = snapshot.replica_sets.iter().flat_map(|set| set.uses.iter());
        let of_revisions = snapshot.facts.found.revisions.values().flatten().flat_map(|revision| &revision.uses);
        this.named_earlier.extend(of_sets.chain(of_revisions).map(|config| (config.kind, &*config.name)));

        let prefix = format!("{}/", snapshot.namespace);
        for (key, kind) in EXTRAS {
            let extras = entries(workload.annotations.get(key));
            this.named.extend(extras.map(|entry| (kind, entry.strip_prefix(&prefix).unwrap_or(entry))));
        }
        for keys in &reloader::KEYS {
            let lists = [&workload.annotations, &workload.template_annotations].map(|it| it.get(keys.reload));
            for entry in lists.into_iter().flat_map(entries) {
                let known = if is_object_name(entry) { &mut this.named } else { &mut this.patterns };
                known.insert((keys.kind, entry));
            }
        }
        for (pattern, matches) in &snapshot.facts.matches {
            if let Matches::Names(names) = matches {
                this.named.extend(names.iter().map(|name| (pattern.kind, &**name)));
            }
        }
        this
    }

    /// Only what the workload names, and the content only if it has opted in.
    pub fn has_object(&self, Read { of, content }: &Read) -> bool {
        let object = (of.kind, &*of.name);
        if !is_object_name(&of.name) {
            return false;
        }
        if *content {
            return self.has_opted_in && self.named.contains(&object);
        }
        self.named.contains(&object) || self.named_earlier.contains(&object)
    }

    pub fn has_pattern(&self, Pattern { kind, text }: &Pattern) -> bool {
        self.patterns.contains(&(*kind, &**text))
    }

    /// Whether a plan's questions may be answered.
    pub fn check(&self, reads: &[Read], patterns: &[Pattern]) -> Result<(), Overreach> {
        if let Some(read) = reads.iter().find(|read| !self.has_object(read)) {
            return Err(Overreach::Object(read.of.to_string()));
        }
        if !patterns.iter().all(|pattern| self.has_pattern(pattern)) {
            return Err(Overreach::Pattern);
        }
        let followed = count_objects(reads.iter().filter(|read| read.content).map(|read| &read.of));
        if followed > MOST_FOLLOWED || patterns.len() > MOST_PATTERNS {
            return Err(Overreach::TooMany);
        }
        Ok(())
    }
}
