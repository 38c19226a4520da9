//! Objects as they are typed: `KIND/NAME ...` or `KIND NAME ...`, as kubectl takes them.

use anyhow::Result;
use revkeeper_inventory::{FamilyKey, Index};
use revkeeper_policy::{
    model::{Kind, ObjectName, is_object_name},
    text::{clip, nearest},
};
use revkeeper_sidecar::cluster::{Call, Client, Error, Partial, Scope};

use crate::failure::bad_input;

pub struct Typed<'a> {
    pub kind: &'a str,
    pub name: &'a str,
}

impl<'a> Typed<'a> {
    pub fn one(words: &'a [String]) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::split(words)) {
            Ok([only]) if only.is_whole() => Ok(only),
            _ => Err(bad_input(format!(
                "expected one object, as KIND/NAME or KIND NAME, such as deploy/web; found {}",
                clip(&words.join(" "), 100),
            ))),
        }
    }

    pub fn workloads(words: &'a [String]) -> Result<Vec<(Kind, &'a str)>> {
        Self::among(words, &Kind::WORKLOADS)
    }

    /// Workloads, Jobs and CronJobs.
    pub fn diagnosed(words: &'a [String]) -> Result<Vec<(Kind, &'a str)>> {
        Self::among(words, &[&Kind::WORKLOADS[..], &Kind::BATCH].concat())
    }

    pub fn among(words: &'a [String], kinds: &[Kind]) -> Result<Vec<(Kind, &'a str)>> {
        Self::split(words).iter().map(|typed| Ok((typed.kind_among(kinds)?, typed.name))).collect()
    }

    fn split(words: &'a [String]) -> Vec<Self> {
        match words {
            [kind, names @ ..] if !kind.contains('/') && !names.is_empty() => {
                names.iter().map(|name| Self { kind, name }).collect()
            }
            _ => {
                let pairs = words.iter().map(|word| word.split_once('/').unwrap_or((word, "")));
                pairs.map(|(kind, name)| Self { kind, name }).collect()
            }
        }
    }

    fn is_whole(&self) -> bool {
        [self.kind, self.name].iter().all(|part| !part.is_empty() && !part.contains('/'))
    }

    pub fn kind_among(&self, kinds: &[Kind]) -> Result<Kind> {
        let typed = self.kind.to_ascii_lowercase();
        let is_spelt = |kind: &Kind| {
            let word = typed.strip_suffix(&format!(".{}", kind.group())).unwrap_or(&typed);
            let word = word.strip_suffix(".v1").unwrap_or(word);
            word == kind.short_name() || word == kind.singular() || word == kind.plural()
        };
        match kinds.iter().copied().find(is_spelt) {
            Some(kind) if is_object_name(self.name) => Ok(kind),
            _ => {
                let mut others: Vec<String> = kinds.iter().map(|kind| format!("{}/NAME", kind.short_name())).collect();
                let last = others.pop().unwrap_or_default();
                let typed = format!("{}/{}", self.kind, self.name);
                Err(bad_input(format!("{}: expected {} or {last}", typed.trim_end_matches('/'), others.join(", "))))
            }
        }
    }
}

/// The named objects, which must all be in the one namespace that was given.
pub fn in_namespace(named: &[(Kind, &str)], scopes: &[Scope]) -> Result<Vec<ObjectName>> {
    let name = |(kind, name): &(Kind, &str)| match scopes {
        [Some(namespace)] => Ok(ObjectName { namespace: namespace.clone(), kind: *kind, name: (*name).into() }),
        _ => Err(bad_input("a workload is named within one namespace; give one -n")),
    };
    named.iter().map(name).collect()
}

/// The objects of this kind and name in any namespace of the index. It is an error if there is none.
pub fn find(index: &Index, kind: Kind, name: &str) -> Result<Vec<ObjectName>> {
    let namespaces = index
        .namespaces()
        .filter(|(namespace, _)| Kind::WATCHED.contains(&kind) && index.get(namespace, kind, name).is_some());
    let mut found: Vec<_> =
        namespaces.map(|(it, _)| ObjectName { namespace: it.clone(), kind, name: name.into() }).collect();
    let batch = || index.batch().map(|(key, _)| key.clone());
    found.extend(batch().filter(|key| key.kind == kind && *key.name == *name));
    if found.is_empty() {
        let families = Vec::from_iter(index.families().into_iter().chain(batch()));
        let near =
            nearest(name, families.iter().filter(|key| key.kind == kind && *key.name != *name).map(|key| &*key.name));
        let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
        return Err(bad_input(format!("{}/{name} was not found{hint}", kind.singular())));
    }
    Ok(found)
}

/// The objects whose labels match, apart from a CronJob's Jobs. The API server does the matching.
pub async fn matching(client: &Client, scopes: &[Scope], kinds: &[Kind], selector: &str) -> Result<Vec<FamilyKey>> {
    let mut found = Vec::new();
    for (kind, scope) in kinds.iter().flat_map(|kind| scopes.iter().map(move |scope| (*kind, scope))) {
        let call = Call::new("list", kind, scope.as_deref()).metadata_only().query("labelSelector", selector);
        let key = |Partial { metadata }| {
            let is_scheduled = metadata.owner_references.iter().any(|owner| owner["kind"] == Kind::CronJob.name());
            (!is_scheduled).then_some(FamilyKey { namespace: metadata.namespace, kind, name: metadata.name })
        };
        match client.pick(call, key).await {
            Err(error @ Error::Refused { .. }) if error.code() == Some(400) => {
                return Err(bad_input(format!("-l {selector}: {error}")));
            }
            outcome => found.extend(outcome?.0),
        }
    }
    Ok(found)
}
