//! Finding a sidecar's key, for a command that was given none. Each Lease and Secret is asked for once.

use std::collections::HashMap;

use revkeeper_policy::model::{CONFIG_RECORD_PREFIX, Meta};
use tokio::sync::Mutex;

use super::secret::KeySecret;
use crate::{
    cluster::{
        Client, Scope,
        lease::{self, Found},
    },
    config::digest::Signer,
};

pub struct Finder {
    known: Option<KeySecret>,
    answers: Mutex<Answers>,
}

#[derive(Default)]
struct Answers {
    leases: HashMap<Scope, Found>,
    /// `None` if the Secret is missing, or may not be read.
    keys: HashMap<KeySecret, Option<Signer>>,
}

impl Finder {
    pub(super) fn new(known: Option<KeySecret>) -> Self {
        Self { known, answers: Mutex::default() }
    }

    /// Anyone can make a Lease with a Secret beside it, so a key counts only if the workload's records were made with
    /// it, and with no other.
    pub(super) async fn signer(&self, client: &Client, namespace: &str, workload: &Meta) -> Option<Signer> {
        let labels = workload.labels.iter().filter(|(label, _)| label.starts_with(CONFIG_RECORD_PREFIX));
        let records: Vec<&str> = labels.map(|(_, record)| &**record).collect();
        if records.is_empty() {
            return None;
        }
        let mut answers = self.answers.lock().await;
        let mut secrets = answers.beside_leases(client, namespace).await;
        secrets.extend(self.known.clone());
        let mut fitting = Vec::new();
        for secret in secrets {
            let Some(key) = answers.key(client, secret).await else { continue };
            if records.iter().any(|record| key.has_made(&workload.uid, record)) && !fitting.contains(&key) {
                fitting.push(key);
            }
        }
        if fitting.len() == 1 { fitting.pop() } else { None }
    }
}

impl Answers {
    /// The Secrets of the sidecars that watch this namespace.
    async fn beside_leases(&mut self, client: &Client, namespace: &str) -> Vec<KeySecret> {
        let mut secrets = Vec::new();
        // Someone who may not look everywhere may still see a sidecar that runs beside the workload.
        for scope in [None, Some(namespace.into())] {
            if !self.leases.contains_key(&scope) {
                let found = lease::search(client, scope.as_deref(), None).await.unwrap_or_default();
                self.leases.insert(scope.clone(), found);
            }
            let Found { leases, refusal } = &self.leases[&scope];
            let covering = leases.iter().filter(|lease| lease.covers(namespace));
            secrets.extend(covering.map(|lease| KeySecret::beside_lease(&lease.namespace, &lease.name)));
            if refusal.is_none() {
                break;
            }
        }
        secrets
    }

    async fn key(&mut self, client: &Client, secret: KeySecret) -> Option<Signer> {
        if !self.keys.contains_key(&secret) {
            let key = secret.read(client).await.ok().flatten();
            self.keys.insert(secret.clone(), key);
        }
        self.keys[&secret].clone()
    }
}
