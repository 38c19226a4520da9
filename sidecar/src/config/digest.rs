//! From an object's data to the digest that the policy sees and the workload's labels record.
//!
//! Anyone who can read the workload can read that digest. Made with a key, it lets them test no guess at a Secret.
//! Made with the workload's UID alone, it does, one workload at a time.

use std::{collections::BTreeMap, path::Path, sync::Once};

use anyhow::Result;
use revkeeper_policy::{
    config::{Content, Use},
    model::Text,
    reloader,
    text::hex,
    time::Time,
};
use ring::{digest, hmac};
use serde::Deserialize;

use crate::{cluster::Metadata, failure::bad_input};

/// Change this whenever the digest of the same data would change. Older records then count as first observed.
const VERSION: &str = "v1";
const LEAST_KEY_BYTES: usize = 16;

pub struct DigestKey {
    key: hmac::Key,
    /// Without a key file: the warning that is due on first use.
    warning: Option<Once>,
}

/// An object with each value replaced by its hash, which never leaves this process.
#[derive(Default)]
pub struct Hashed {
    values: BTreeMap<String, digest::Digest>,
    written: Option<Time>,
    touched: Option<Time>,
    created: Option<Time>,
    resource_version: Text,
    ignored: bool,
    matches: bool,
}

impl Hashed {
    /// Gives no cause for failing, since the parser's would quote the data.
    pub fn from_json(json: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Object {
            metadata: Annotated,
            data: Option<BTreeMap<String, Option<String>>>,
            binary_data: Option<BTreeMap<String, Option<String>>>,
        }
        #[derive(Deserialize)]
        struct Annotated {
            annotations: Option<BTreeMap<String, Option<String>>>,
            #[serde(flatten)]
            metadata: Metadata,
        }
        let Object { metadata: Annotated { annotations, metadata }, data, binary_data } =
            serde_json::from_slice(json).ok()?;
        let has = |key: &str| annotations.as_ref().and_then(|all| all.get(key)?.as_deref()) == Some("true");
        let hash = |(key, value): (String, Option<String>)| {
            (key, digest::digest(&digest::SHA256, value.unwrap_or_default().as_bytes()))
        };
        Some(Self {
            values: data.into_iter().chain(binary_data).flatten().map(hash).collect(),
            written: metadata.data_written(),
            touched: metadata.touched(),
            created: metadata.creation_timestamp,
            resource_version: metadata.resource_version,
            ignored: has(reloader::IGNORE),
            matches: has(reloader::MATCH),
        })
    }
}

impl DigestKey {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::new(b"", Some(Once::new()))) };
        let bytes = crate::failure::read_small(path)?;
        // So that it is the same key whether or not an editor added a line break.
        match bytes.trim_ascii() {
            key if key.len() >= LEAST_KEY_BYTES => Ok(Self::new(key, None)),
            key => Err(bad_input(format!(
                "{}: a digest key needs {LEAST_KEY_BYTES} bytes or more, and this has {}; make one with: openssl rand -hex 32",
                path.display(),
                key.len(),
            ))),
        }
    }

    fn new(key: &[u8], warning: Option<Once>) -> Self {
        Self { key: hmac::Key::new(hmac::HMAC_SHA256, key), warning }
    }

    /// What the workload with this UID consumes of `object`.
    pub fn content(&self, workload: &str, of: &Use, object: &Hashed) -> Content {
        if let Some(warning) = &self.warning {
            warning.call_once(|| {
                tracing::warn!(
                    "no --digest-key-file: config digests are only salted, so whoever can read a workload's labels can \
                     test guesses at its Secrets"
                );
            });
        }
        let is_consumed = |key: &str| of.keys.as_ref().is_none_or(|keys| keys.iter().any(|listed| **listed == *key));
        let consumed: Vec<_> = object.values.iter().filter(|(key, _)| is_consumed(key)).collect();
        let id = of.id();
        let values = consumed.iter().flat_map(|(key, hash)| [key.as_bytes(), hash.as_ref()]);
        Content {
            // It has the UID in it, so the labels of a workload that was restored under a new one count as first observed.
            scheme: format!("{VERSION}-{}", self.sign([workload.as_bytes()], 4)).into(),
            digest: self.sign([workload.as_bytes(), id.as_bytes()].into_iter().chain(values), 16).into(),
            keys: consumed.len(),
            lacking: of.required_keys.iter().filter(|key| !object.values.contains_key(&***key)).cloned().collect(),
            written: object.written,
            touched: object.touched,
            created: object.created,
            watched: Vec::new(),
            ignored: object.ignored,
            matches: object.matches,
            resource_version: object.resource_version.clone(),
        }
    }

    fn sign<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>, bytes: usize) -> String {
        let mut context = hmac::Context::with_key(&self.key);
        for part in parts {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        hex(&context.sign().as_ref()[..bytes])
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::config::{ConfigKind, add_use};
    use serde_json::{Value, json};

    use super::*;

    fn content(key: &[u8], workload: &str, keys: Option<Vec<&str>>, mut object: Value) -> Content {
        let mut uses = Vec::new();
        add_use(&mut uses, ConfigKind::Secret, "db", keys, true);
        object["metadata"]["name"] = "db".into();
        DigestKey::new(key, None).content(
            workload,
            &uses[0],
            &Hashed::from_json(object.to_string().as_bytes()).unwrap(),
        )
    }

    /// Labels that earlier releases wrote are compared with this. If it changes, so must `VERSION`.
    #[test]
    fn version_one_is_fixed() {
        let found = content(b"0123456789abcdef", "uid-1", None, json!({"data": {"password": "aHVudGVyMg=="}}));
        assert_eq!((&*found.scheme, &*found.digest), ("v1-15ba0074", "c6ec56c8c7bf1ff45d8704bb38a7ab97"));
    }

    #[test]
    fn only_consumed_keys_count() {
        let digest = |object| content(b"k", "uid", Some(vec!["a"]), object).digest;
        let base = digest(json!({"data": {"a": "1", "b": "2"}}));
        assert_eq!(digest(json!({"data": {"a": "1", "b": "3"}, "metadata": {"labels": {"x": "y"}}})), base);
        assert_ne!(digest(json!({"data": {"a": "2", "b": "2"}})), base);
        assert_ne!(digest(json!({"binaryData": {"a": "AA=="}})), digest(json!({"binaryData": {"a": "AQ=="}})));
        assert_ne!(digest(json!({"data": {"a": ""}})), digest(json!({})), "an empty value is not an absent key");
        assert_eq!(content(b"k", "uid", Some(vec!["a"]), json!({})).lacking, ["a".into()]);
    }

    #[test]
    fn a_change_is_dated_by_the_managers_of_its_data_and_never_before_its_creation() {
        let day = |day: u8| format!("2026-06-0{day}T00:00:00Z");
        let written = |created, managers: &[(&str, u8)]| {
            let manager = |(field, at): &(&str, u8)| json!({"time": day(*at), "fieldsV1": {*field: {}}});
            let managers = Value::from_iter(managers.iter().map(manager));
            let object = json!({"metadata": {"creationTimestamp": day(created), "managedFields": managers}});
            content(b"k", "uid", None, object).written.map(|time| time.to_string())
        };
        assert_eq!(written(1, &[("f:data", 2), ("f:binaryData", 3), ("f:metadata", 4)]), Some(day(3)));
        assert_eq!(written(1, &[("f:data", 2), ("f:stringData", 3)]), Some(day(3)), "applied on the server");
        assert_eq!(written(5, &[("f:data", 2)]), Some(day(5)), "restored from a backup");
        assert_eq!(written(1, &[("f:metadata", 4)]), None);
    }

    #[test]
    fn another_key_or_workload_is_another_scheme() {
        let of = |key: &[u8], workload| content(key, workload, None, json!({"data": {"a": "1"}}));
        for other in [of(b"other", "uid"), of(b"k", "other"), of(b"", "uid")] {
            assert!(other.scheme != of(b"k", "uid").scheme && other.digest != of(b"k", "uid").digest);
        }
    }
}
