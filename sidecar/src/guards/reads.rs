//! Which ConfigMaps and Secrets a policy may be told about.

use revkeeper_policy::{
    config::{EXTRAS, Matches, Pattern, Read},
    model::is_object_name,
    reloader::Request,
};

use crate::evaluation::Evaluated;

impl Evaluated {
    /// Only what the workload names, and the content only if it has opted in.
    pub(crate) fn may_read(&self, Read { of, content }: &Read) -> bool {
        let Some(workload) = &self.snapshot.workload else { return false };
        let lists = EXTRAS.iter().filter(|(_, kind)| *kind == of.kind);
        let mut extras = lists.filter_map(|(key, _)| workload.annotations.get(key)).flat_map(|list| list.split(','));
        let qualified = format!("{}/{}", self.snapshot.namespace, of.name);
        // An earlier revision's config is asked about only to see whether it still exists.
        let of_sets = self.snapshot.replica_sets.iter().flat_map(|set| set.uses.iter());
        let of_revisions = self.snapshot.found.revisions.values().flatten().flat_map(|revision| &revision.uses);
        let mut uses = workload.uses.iter().chain(of_sets.chain(of_revisions).filter(|_| !content));
        let is_matched = |(pattern, matches): &(Pattern, Matches)| {
            pattern.kind == of.kind && matches!(matches, Matches::Names(names) if names.contains(&of.name))
        };
        let is_named = uses.any(|used| used.kind == of.kind && used.name == of.name)
            || self.snapshot.matches.iter().any(is_matched)
            || extras.any(|name| [&*of.name, &qualified].contains(&name.trim()))
            || Request::all(workload)
                .iter()
                .any(|request| request.kind == of.kind && request.names.contains(&&*of.name));
        is_named && is_object_name(&of.name) && (!content || self.has_opted_in())
    }

    /// Only a pattern that the workload has.
    pub(crate) fn may_match(&self, Pattern { kind, text }: &Pattern) -> bool {
        let mut requests = self.snapshot.workload.iter().flat_map(Request::all);
        requests.any(|request| request.kind == *kind && request.patterns.contains(&&**text))
    }
}
