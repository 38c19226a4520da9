//! Objects as they are typed: `KIND/NAME ...` or `KIND NAME ...`, as kubectl takes them.

use anyhow::Result;
use revkeeper_policy::{
    model::{Kind, is_object_name},
    text::clip,
};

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
        Self::split(words).iter().map(|typed| Ok((typed.workload_kind()?, typed.name))).collect()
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

    fn workload_kind(&self) -> Result<Kind> {
        let spelt = self.kind.to_ascii_lowercase();
        let is_spelt = |kind: &Kind| {
            let word = spelt.strip_suffix(&format!(".{}", kind.group())).unwrap_or(&spelt);
            let word = word.strip_suffix(".v1").unwrap_or(word);
            word == kind.short_name() || word == kind.singular() || word == kind.plural()
        };
        match Kind::WORKLOADS.into_iter().find(is_spelt) {
            Some(kind) if is_object_name(self.name) => Ok(kind),
            _ => {
                let [others @ .., last] = Kind::WORKLOADS.map(|kind| format!("{}/NAME", kind.short_name()));
                let typed = format!("{}/{}", self.kind, self.name);
                Err(bad_input(format!("{}: expected {} or {last}", typed.trim_end_matches('/'), others.join(", "))))
            }
        }
    }
}
