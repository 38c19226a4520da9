//! The connections to one API server, which are made anew with each new credential.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use jiff::Timestamp;
use kube::Config;
use parking_lot::Mutex;
use revkeeper_policy::text::Text;
use tokio::{sync::OnceCell, time::Instant};

use super::{Scope, multiplex};

/// Each try can open a browser, or count towards a provider's limit.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Gives credentials that do not last, as an exec plugin does.
pub trait Issuer: Send + Sync {
    /// Puts one into `config`, and says when it expires, if it does.
    fn issue<'a>(&'a self, config: &'a mut Config) -> BoxFuture<'a, Result<Option<Timestamp>, String>>;
}

pub(super) struct Link {
    issuer: Option<Box<dyn Issuer>>,
    /// Held while the issuer is asked, so that requests which wait together get one credential. It has the last failure.
    renewing: tokio::sync::Mutex<Option<(Instant, String)>>,
    current: Mutex<Arc<Connections>>,
}

/// Those of one credential.
pub(super) struct Connections {
    config: Option<Config>,
    main: kube::Client,
    /// By namespace, where there are too many for each watch to have a connection.
    shared: HashMap<Text, kube::Client>,
    lookups: OnceCell<Option<kube::Client>>,
    expires: Mutex<Option<Timestamp>>,
}

/// What a client's requests are, which decides the connection that they take.
#[derive(Clone)]
pub(super) enum Traffic {
    Any,
    WatchesIn(Text),
    Lookups,
}

impl Connections {
    fn open(config: Config, shared: &[Text], expires: Option<Timestamp>) -> anyhow::Result<Self> {
        let (main, shared) = (config.clone().try_into()?, multiplex::connections(&config, shared)?);
        Ok(Self { config: Some(config), main, shared, lookups: OnceCell::new(), expires: expires.into() })
    }

    pub fn default_namespace(&self) -> &str {
        self.main.default_namespace()
    }

    pub async fn carrying(&self, traffic: &Traffic) -> &kube::Client {
        let own = match (traffic, &self.config) {
            (Traffic::WatchesIn(namespace), _) => self.shared.get(namespace),
            (Traffic::Lookups, Some(config)) => {
                self.lookups.get_or_init(|| multiplex::for_lookups(config)).await.as_ref()
            }
            _ => None,
        };
        own.unwrap_or(&self.main)
    }

    pub fn expire(&self) {
        *self.expires.lock() = Some(Timestamp::MIN);
    }

    fn has_expired(&self) -> bool {
        self.expires.lock().is_some_and(|expires| expires <= Timestamp::now())
    }
}

impl Link {
    pub async fn open(mut config: Config, issuer: Option<Box<dyn Issuer>>) -> anyhow::Result<Self> {
        let expires = match &issuer {
            Some(issuer) => issuer.issue(&mut config).await.map_err(anyhow::Error::msg)?,
            None => None,
        };
        Ok(Self::of(Connections::open(config, &[], expires)?, issuer))
    }

    pub fn over(main: kube::Client) -> Self {
        let (shared, lookups, expires) = Default::default();
        Self::of(Connections { config: None, main, shared, lookups, expires }, None)
    }

    fn of(connections: Connections, issuer: Option<Box<dyn Issuer>>) -> Self {
        Self { issuer, renewing: None.into(), current: Mutex::new(connections.into()) }
    }

    pub fn can_renew(&self) -> bool {
        self.issuer.is_some()
    }

    pub fn current(&self) -> Arc<Connections> {
        self.current.lock().clone()
    }

    pub async fn valid(self: &Arc<Self>) -> Result<Arc<Connections>, String> {
        let seen = self.current();
        if !self.can_renew() || !seen.has_expired() {
            return Ok(seen);
        }
        // A login can take longer than the request waits, and the next request must not start a second.
        let this = self.clone();
        tokio::spawn(async move { this.renew(&seen).await }).await.map_err(|error| error.to_string())?
    }

    async fn renew(&self, seen: &Arc<Connections>) -> Result<Arc<Connections>, String> {
        let mut failure = self.renewing.lock().await;
        if let Some((_, cause)) = failure.as_ref().filter(|(at, _)| at.elapsed() < REST_AFTER_FAILURE) {
            return Err(cause.clone());
        }
        let current = self.current();
        let (Some(issuer), Some(mut config), true) =
            (&self.issuer, current.config.clone(), Arc::ptr_eq(seen, &current))
        else {
            return Ok(current);
        };
        let expires =
            issuer.issue(&mut config).await.inspect_err(|cause| *failure = Some((Instant::now(), cause.clone())))?;
        let mut shared = Vec::from_iter(current.shared.keys().cloned());
        shared.sort();
        let renewed = Arc::new(Connections::open(config, &shared, expires).map_err(|error| error.to_string())?);
        *self.current.lock() = renewed.clone();
        Ok(renewed)
    }

    /// Has the watches in these namespaces share connections, if that is worth it and possible.
    pub async fn share(&self, scopes: &[Scope]) {
        let _renewing = self.renewing.lock().await;
        let (current, namespaces) = (self.current(), Vec::from_iter(scopes.iter().flatten().cloned()));
        let Some(config) = current.config.clone() else { return };
        if multiplex::is_of_use(&config, namespaces.len()).await {
            let expires = *current.expires.lock();
            if let Ok(shared) = Connections::open(config, &namespaces, expires) {
                *self.current.lock() = shared.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    /// Its first credential has expired, and it gives no other.
    struct Failing(Arc<AtomicUsize>);

    impl Issuer for Failing {
        fn issue<'a>(&'a self, _: &'a mut Config) -> BoxFuture<'a, Result<Option<Timestamp>, String>> {
            let is_first = self.0.fetch_add(1, Ordering::SeqCst) == 0;
            Box::pin(async move { if is_first { Ok(Some(Timestamp::MIN)) } else { Err("down".into()) } })
        }
    }

    #[tokio::test(start_paused = true)]
    async fn an_issuer_that_has_failed_is_left_alone_for_a_while() {
        let (runs, mut config) = (Arc::<AtomicUsize>::default(), Config::new("http://127.0.0.1:1".parse().unwrap()));
        config.root_cert = Some(Vec::new());
        let link = Arc::new(Link::open(config, Some(Box::new(Failing(runs.clone())))).await.unwrap());
        for _ in 0..12 {
            assert_eq!(link.valid().await.err().as_deref(), Some("down"));
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        assert_eq!(runs.load(Ordering::SeqCst), 1 + 3);
    }
}
