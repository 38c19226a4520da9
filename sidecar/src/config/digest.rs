//! From an object's data to the digest that the policy sees and the workload's labels record.
//!
//! Anyone who can read the workload can read that digest. It is made with a key, so it lets them test no guess at a Secret.

use std::{collections::BTreeMap, sync::Arc};

use revkeeper_policy::{
    model::{CONFIG_RECORD_PREFIX, Meta, Use, reloader},
    protocol::Content,
    text::{Text, hex},
    time::Time,
};
use ring::{digest, hmac, rand};
use serde::Deserialize;

use crate::cluster::Metadata;

/// Change this whenever the digest of the same data would change. Older records then count as first observed.
const VERSION: &str = "v1";
const LEAST_KEY_BYTES: usize = 16;

/// A digest key.
#[derive(Clone, PartialEq)]
pub struct Signer(Arc<[u8]>);

#[derive(Debug, thiserror::Error)]
#[error("a digest key needs {LEAST_KEY_BYTES} bytes or more, and this has {0}; make one with: openssl rand -hex 32")]
pub struct TooShort(usize);

/// An object with each value replaced by its hash, which never leaves this process.
#[derive(Default)]
pub struct Hashed {
    values: BTreeMap<String, digest::Digest>,
    pub written: Option<Time>,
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

impl Signer {
    pub fn new(bytes: &[u8]) -> Result<Self, TooShort> {
        // So that it is the same key whether or not an editor added a line break.
        let key = bytes.trim_ascii();
        if key.len() < LEAST_KEY_BYTES {
            return Err(TooShort(key.len()));
        }
        Ok(Self(key.into()))
    }

    pub fn random() -> Self {
        let bytes = rand::generate::<[u8; 32]>(&rand::SystemRandom::new()).expect("the system has randomness");
        Self(hex(&bytes.expose()).as_bytes().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether this record of the workload with this UID was made with this key.
    pub fn has_made(&self, workload: &str, record: &str) -> bool {
        record.split('.').next() == Some(&self.scheme(workload))
    }

    /// Whether the workload has no record of this object, or one of this very content.
    pub fn agrees_with_record(&self, workload: &Meta, of: &Use, object: &Hashed) -> bool {
        let record = workload.labels.get(&format!("{CONFIG_RECORD_PREFIX}{}", of.id()));
        record.is_none_or(|record| record.split('.').nth(1) == Some(&self.digest(&workload.uid, of, object).0))
    }

    /// What this workload consumes of `object`.
    pub fn content(&self, workload: &Meta, of: &Use, object: &Hashed) -> Content {
        let (digest, keys) = self.digest(&workload.uid, of, object);
        Content {
            scheme: self.scheme(&workload.uid).into(),
            digest: digest.into(),
            keys,
            migrated: self.migrate(workload, of, object),
            lacking: of.required_keys.iter().filter(|key| !object.values.contains_key(&***key)).cloned().collect(),
            written: object.written,
            touched: object.touched,
            created: object.created,
            watched: Vec::new(),
            compares_with_pods: false,
            ignored: object.ignored,
            matches: object.matches,
            resource_version: object.resource_version.clone(),
        }
    }

    /// What the workload's record reads under this key, if it was stored without one.
    fn migrate(&self, workload: &Meta, of: &Use, object: &Hashed) -> Option<Text> {
        let (uid, unkeyed) = (&*workload.uid, Self(Arc::default()));
        let record = workload.labels.get(&format!("{CONFIG_RECORD_PREFIX}{}", of.id()))?;
        if !unkeyed.has_made(uid, record) {
            return None;
        }
        let (recorded, keys) = record.split_once('.')?.1.split_once('.')?;
        let digest = if recorded == unkeyed.digest(uid, of, object).0 {
            self.digest(uid, of, object).0
        } else {
            // The content that was recorded is gone. All that counts is that it is not today's.
            "0".repeat(recorded.len())
        };
        Some(format!("{}.{digest}.{keys}", self.scheme(uid)).into())
    }

    /// It has the UID in it, so the labels of a workload that was restored under a new one count as first observed.
    fn scheme(&self, workload: &str) -> String {
        format!("{VERSION}-{}", self.sign([workload.as_bytes()], 4))
    }

    /// Also returns how many of the consumed keys the object has.
    fn digest(&self, workload: &str, of: &Use, object: &Hashed) -> (String, usize) {
        let is_consumed = |key: &str| of.keys.as_ref().is_none_or(|keys| keys.iter().any(|listed| **listed == *key));
        let consumed: Vec<_> = object.values.iter().filter(|(key, _)| is_consumed(key)).collect();
        let id = of.id();
        let values = consumed.iter().flat_map(|(key, hash)| [key.as_bytes(), hash.as_ref()]);
        (self.sign([workload.as_bytes(), id.as_bytes()].into_iter().chain(values), 16), consumed.len())
    }

    fn sign<'a>(&self, parts: impl IntoIterator<Item = &'a [u8]>, bytes: usize) -> String {
        let mut context = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, &self.0));
        for part in parts {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        hex(&context.sign().as_ref()[..bytes])
    }
}

#[cfg(test)]
mod tests {
    use revkeeper_policy::model::{ConfigKind, Uses};
    use serde_json::{Value, json};

    use super::*;

    fn content(key: &[u8], workload: &str, keys: Option<Vec<&str>>, mut object: Value) -> Content {
        let mut uses = Uses::default();
        uses.add(ConfigKind::Secret, "db", keys, true);
        object["metadata"]["name"] = "db".into();
        Signer(key.into()).content(
            &Meta { uid: workload.into(), ..Meta::default() },
            &uses.finish()[0],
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
