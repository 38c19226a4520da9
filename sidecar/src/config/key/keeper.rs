//! The sidecar's own key: made when a workload first needs it, shared through a Secret, and put back if that is deleted.
//!
//! A process never changes its key, since what it remembers of a workload's config was signed with it.

use std::{sync::OnceLock, time::Duration};

use parking_lot::Mutex;
use revkeeper_policy::text::Text;
use tokio::sync::OnceCell;
use tracing::{info, warn};

use super::secret::{Error, KeySecret};
use crate::{
    cluster::{self, Client, lease::Leadership},
    config::digest::Signer,
};

const RETRY_EVERY: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(10);

pub struct Keeper {
    client: Client,
    secret: KeySecret,
    /// `None` for a sidecar that only reports, which never writes the Secret.
    leadership: Option<Leadership>,
    key: OnceLock<Signer>,
    /// Set once a workload has needed the key.
    first_look: OnceCell<()>,
    last_warning: Mutex<Text>,
}

impl Keeper {
    pub fn new(client: Client, secret: KeySecret, leadership: Option<Leadership>) -> Self {
        let (key, first_look, last_warning) = Default::default();
        Self { client, secret, leadership, key, first_look, last_warning }
    }

    pub(super) async fn signer(&self) -> Option<Signer> {
        self.first_look.get_or_init(|| self.look()).await;
        self.key.get().cloned()
    }

    /// Tries until it has the key, which it tells `on_gain`, and from then on sees that the Secret stays.
    pub async fn keep(&self, on_gain: impl Fn()) -> ! {
        while self.key.get().is_none() {
            tokio::time::sleep(RETRY_EVERY).await;
            if self.first_look.initialized() && self.key.get().is_none() {
                self.look().await;
                self.key.get().inspect(|_| on_gain());
            }
        }
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            self.restore().await;
        }
    }

    /// Stores the key again if its Secret is gone.
    pub async fn restore(&self) {
        let (Some(key), Some(_)) = (self.key.get(), &self.leadership) else { return };
        let stored = match self.secret.read(&self.client).await {
            Ok(None) => {
                info!("{} is gone, so the digest key is stored again", self.secret);
                self.secret.create(&self.client, key).await
            }
            Ok(Some(stored)) => Ok(stored),
            Err(error) => Err(error),
        };
        match stored {
            Ok(stored) if stored == *key => *self.last_warning.lock() = Text::default(),
            Ok(_) => self.warn_once(&format!("{} has another digest key, which applies after a restart", self.secret)),
            Err(error) => self.warn_once(&format!("cannot check that {} has the digest key: {error}", self.secret)),
        }
    }

    async fn look(&self) {
        match self.obtain().await {
            Ok(Some(key)) => _ = self.key.set(key),
            Ok(None) => {}
            Err(error) => self.warn_once(&format!(
                "config changes are not tracked until there is a digest key, which needs get, create and patch on {}, \
                 or a digest key file: {error}",
                self.secret
            )),
        }
    }

    async fn obtain(&self) -> Result<Option<Signer>, Error> {
        let stored = self.secret.read(&self.client).await;
        let Some(leadership) = &self.leadership else {
            return match stored {
                // It records nothing, so any key shows it the changes that are made while it runs.
                Ok(None) | Err(Error::Request(cluster::Error::Forbidden { .. })) => Ok(Some(Signer::random())),
                stored => stored,
            };
        };
        match stored? {
            // A standby leaves this to the leader, which may have the key of a Secret that was just deleted.
            None if leadership.holds() => {
                let key = self.secret.create(&self.client, &Signer::random()).await?;
                info!("made a digest key, which {} keeps", self.secret);
                Ok(Some(key))
            }
            stored => Ok(stored),
        }
    }

    fn warn_once(&self, warning: &str) {
        if *std::mem::replace(&mut *self.last_warning.lock(), warning.into()) != *warning {
            warn!("{warning}");
        }
    }
}
