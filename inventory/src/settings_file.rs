//! Reading a settings file, in YAML or JSON. What its keys mean is the policy's business.

use std::fmt;

use revkeeper_policy::text::{clip, printable};
use serde::{
    Deserialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::decode::{self, Place};
pub use crate::dump::Error;

pub const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct SettingsFile {
    /// Null for an empty file.
    pub document: Value,
    keys: Keys,
}

pub fn parse(bytes: &[u8]) -> Result<SettingsFile, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(None, format!("a settings file may have {} MiB at most", MAX_BYTES >> 20)));
    }
    let text = decode::to_string(bytes).map_err(|cause| Error::new(None, cause))?;

    let mut values = documents::<Spanned<Value>>(&text)?.into_iter();
    let document = values.next().map(|first| first.value).unwrap_or_default();
    if let Some(second) = values.next() {
        return Err(Error::new(Some(place(&second)), "a second document starts here; settings are one document"));
    }
    Ok(SettingsFile { document, keys: documents(&text)?.pop().unwrap_or_default() })
}

impl SettingsFile {
    /// Puts the line and column before a message of the form `rules.dead-pod.after: cause`, if the file has that key.
    pub fn locate(&self, message: &str) -> String {
        // A key that is missing has the place of the map that should have it.
        let message_with_dot = format!(".{message}");
        let leads_to_it =
            |path: &str| message_with_dot.strip_prefix(path).is_some_and(|rest| rest.starts_with([':', '.']));
        let named = self.keys.0.iter().filter(|(path, _)| leads_to_it(path));
        Error::new(named.max_by_key(|(path, _)| path.len()).map(|(_, place)| *place), message).to_string()
    }
}

/// Those that are not empty.
pub(crate) fn documents<'de, T: Deserialize<'de>>(text: &'de str) -> Result<Vec<T>, Error> {
    serde_saphyr::from_multiple_with_options(text, decode::yaml_options(text.len() + decode::MAX_ALIASED_BYTES))
        .map_err(|error| {
            let (place, cause) = decode::yaml_fault(&error);
            Error::new(place, cause)
        })
}

fn place<T>(spanned: &Spanned<T>) -> Place {
    (spanned.referenced.line(), spanned.referenced.column())
}

/// The path of every key, written as in the policy's messages but after a dot, and its place.
#[derive(Clone, Debug, Default)]
struct Keys(Vec<(String, Place)>);

impl<'de> Deserialize<'de> for Keys {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Keys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("settings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, Self(below))) = map.next_entry::<Spanned<String>, Self>()? {
            let name = printable(&clip(&key.value, 60)).into_owned();
            self.0.extend(below.into_iter().map(|(path, place)| (format!(".{name}{path}"), place)));
            self.0.push((format!(".{name}"), place(&key)));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        for at in 0.. {
            let Some(item) = items.next_element::<Spanned<Self>>()? else { break };
            self.0.push((format!("[{at}]"), place(&item)));
            self.0.extend(item.value.0.into_iter().map(|(path, place)| (format!("[{at}]{path}"), place)));
        }
        Ok(self)
    }

    crate::dump::visit_scalars!(|keys| Ok(keys));
}
