//! From what someone typed, in any of kubectl's spellings, to an object.

use std::collections::BTreeSet;

use revkeeper_policy::text::{clip, list, nearest};

use super::{Graph, Id, Presence, Type};

/// Those of built-in kinds, which a dump does not carry.
const SHORT_NAMES: [(&str, &str); 18] = [
    ("cj", "CronJob"),
    ("cm", "ConfigMap"),
    ("crd", "CustomResourceDefinition"),
    ("deploy", "Deployment"),
    ("ds", "DaemonSet"),
    ("ep", "Endpoints"),
    ("hpa", "HorizontalPodAutoscaler"),
    ("ing", "Ingress"),
    ("no", "Node"),
    ("ns", "Namespace"),
    ("pdb", "PodDisruptionBudget"),
    ("po", "Pod"),
    ("pvc", "PersistentVolumeClaim"),
    ("rc", "ReplicationController"),
    ("rs", "ReplicaSet"),
    ("sa", "ServiceAccount"),
    ("sts", "StatefulSet"),
    ("svc", "Service"),
];
const SUGGESTIONS: usize = 3;

impl Graph {
    /// The one object of that kind and name, or why there is none.
    pub fn find(&self, kind: &str, name: &str) -> Result<Id, String> {
        let types = self.types(kind)?;
        let of_kind = || self.ids().filter(|id| types.contains(&&self.nodes[*id].record.of));
        let mut found: Vec<Id> = of_kind().filter(|id| self.name(*id) == name).collect();
        // A Deployment that was made again shares its name with the owner that its old ReplicaSets refer to.
        if found.iter().any(|id| self.nodes[*id].presence == Presence::Present) {
            found.retain(|id| self.nodes[*id].presence == Presence::Present);
        }
        let typed = format!("{}/{}", types[0].kind.to_ascii_lowercase(), clip(name, 253));
        let namespaces: BTreeSet<&str> = found.iter().map(|id| &*self.nodes[*id].record.namespace).collect();
        let groups: BTreeSet<&str> = found.iter().map(|id| &*self.nodes[*id].record.of.group).collect();
        match found.first() {
            _ if namespaces.len() > 1 => Err(format!("{typed} is in namespaces {}; choose with -n", list(namespaces))),
            // As in kubectl, the core group wins: it has no name to choose it by.
            _ if groups.len() > 1 && !groups.contains("") => {
                Err(format!("{typed} is in API groups {}; choose with KIND.GROUP/NAME", list(groups)))
            }
            Some(id) => Ok(*id),
            None => {
                let namesakes = self.ids().filter(|id| self.name(*id) == name);
                let near: Vec<Id> = self.near(name, of_kind()).chain(namesakes).take(SUGGESTIONS).collect();
                let hint = if near.is_empty() { String::new() } else { format!("; did you mean {}?", self.list(near)) };
                Err(format!("{typed} was not found{hint}"))
            }
        }
    }

    fn name(&self, id: Id) -> &str {
        &self.nodes[id].record.meta.name
    }

    /// Slips of the finger, then names that start with what was typed.
    fn near(&self, typed: &str, among: impl Iterator<Item = Id>) -> impl Iterator<Item = Id> {
        let typed = clip(typed, 253).to_ascii_lowercase();
        let mut near: Vec<_> = among
            .map(|id| (strsim::osa_distance(&typed, &clip(self.name(id), 253)), self.name(id), id))
            .filter(|(distance, name, _)| *distance <= (name.len() / 3).max(1) || name.starts_with(&typed))
            .collect();
        near.sort_unstable();
        near.dedup_by_key(|(_, name, _)| *name);
        near.into_iter().map(|(_, _, id)| id)
    }

    /// Never empty. `deploy`, `Deployment`, `deployments.apps` and `deployments.v1.apps` are all the same.
    fn types(&self, typed: &str) -> Result<Vec<&Type>, String> {
        let lower = typed.to_ascii_lowercase();
        let (word, group) = lower.split_once('.').unwrap_or((&lower, ""));
        let (version, after_version) = group.split_once('.').unwrap_or((group, ""));
        let is_version = version.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let in_group =
            |of: &Type| group.is_empty() || *of.group == *group || (is_version && *of.group == *after_version);

        let known: BTreeSet<&Type> = self.nodes.iter().map(|node| &node.record.of).chain(&self.whole).collect();
        let types: Vec<&Type> =
            known.iter().copied().filter(|of| in_group(of) && self.spellings(of).iter().any(|it| it == word)).collect();
        if !types.is_empty() {
            return Ok(types);
        }
        let spellings: Vec<String> = known.iter().flat_map(|of| self.spellings(of)).collect();
        let kinds: BTreeSet<String> = known.iter().map(|of| of.kind.to_ascii_lowercase()).collect();
        let hint = match nearest(word, spellings.iter().map(String::as_str)) {
            Some(near) if !SHORT_NAMES.iter().any(|(short, _)| *short == word) => format!("; did you mean {near}?"),
            _ if kinds.is_empty() => String::new(),
            _ => format!("; the kinds are {}", list(kinds.iter().map(String::as_str))),
        };
        Err(format!("nothing of kind {} was read{hint}", clip(typed, 63)))
    }

    fn spellings(&self, of: &Type) -> Vec<String> {
        let singular = of.kind.to_ascii_lowercase();
        let plural = match singular.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
            Some(stem) => format!("{stem}ies"),
            None if singular.ends_with('s') => format!("{singular}es"),
            None => format!("{singular}s"),
        };
        let short = SHORT_NAMES.iter().filter(|(_, kind)| **kind == *of.kind).map(|(short, _)| short.to_string());
        let given = self.aliases.iter().filter(|(_, aliased)| aliased == of).map(|(alias, _)| alias.clone());
        [singular, plural].into_iter().chain(short).chain(given).collect()
    }
}
