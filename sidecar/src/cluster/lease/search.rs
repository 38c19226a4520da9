//! Finding the sidecars' Leases from outside, whatever their releases are called.

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};

use super::{DEFAULT_NAME, NAMESPACES_ANNOTATION, REPORTING_ANNOTATION, STOP_ANNOTATION, leases, read, stop_of};
use crate::cluster::{Call, Client, Error, client::BRIEF_RETRY_WINDOW};

/// A sidecar's Lease, as others see it.
pub struct Seen {
    pub namespace: String,
    pub name: String,
    /// `None` if it was released or has run out.
    pub holder: Option<String>,
    /// False if its holder only publishes findings.
    pub enforces: bool,
    /// The value of the stop switch, if that is on.
    pub stop: Option<String>,
    /// The namespaces that its sidecar watches. `None` is all, which is also assumed of a Lease that does not say.
    pub watched: Option<Vec<String>>,
}

impl Seen {
    pub fn covers(&self, namespace: &str) -> bool {
        self.watched.as_ref().is_none_or(|watched| watched.iter().any(|name| name == namespace))
    }

    fn of(lease: Lease, client: &Client) -> Self {
        let holder = |spec: LeaseSpec| {
            let ends = spec.renew_time?.0.as_second() + i64::from(spec.lease_duration_seconds?);
            spec.holder_identity.filter(|holder| !holder.is_empty() && client.now().unix() <= ends)
        };
        let annotation = lease.metadata.annotations.as_ref().and_then(|all| all.get(NAMESPACES_ANNOTATION));
        let watched = match annotation.map(String::as_str) {
            None | Some("" | "*") => None,
            Some(names) => Some(names.split(',').map(String::from).collect()),
        };
        Self {
            stop: stop_of(&lease),
            enforces: lease.metadata.annotations.as_ref().is_none_or(|all| !all.contains_key(REPORTING_ANNOTATION)),
            watched,
            namespace: lease.metadata.namespace.unwrap_or_default(),
            name: lease.metadata.name.unwrap_or_default(),
            holder: lease.spec.and_then(holder),
        }
    }
}

#[derive(Default)]
pub struct Found {
    pub leases: Vec<Seen>,
    /// The permission that was missing, if there may be other Leases than these.
    pub refusal: Option<Error>,
}

/// The sidecars' Leases in `namespace` and with `name`, or in any and with any.
///
/// Without the permission to look everywhere, it looks where an install is likely to be, and says so in
/// [`Found::refusal`]. Every other failure is an error.
pub async fn search(client: &Client, namespace: Option<&str>, name: Option<&str>) -> Result<Found, Error> {
    let refusal = match read_leases(client, namespace, name).await {
        Ok(leases) => return Ok(Found { leases, refusal: None }),
        Err(error @ Error::Forbidden { .. }) => error,
        Err(error) => return Err(error),
    };
    let own = client.default_namespace();
    let mut places = namespace.map_or_else(|| vec![&*own, DEFAULT_NAME], |namespace| vec![namespace]);
    places.dedup();
    let mut leases = Vec::new();
    for place in places {
        let mut seen = Err(refusal.clone());
        if namespace.is_none() {
            seen = read_leases(client, Some(place), name).await;
        }
        if name.is_none() && matches!(seen, Err(Error::Forbidden { .. })) {
            seen = read_leases(client, Some(place), Some(DEFAULT_NAME)).await;
        }
        match seen {
            Ok(seen) => leases.extend(seen),
            Err(Error::Forbidden { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Found { leases, refusal: Some(refusal) })
}

async fn read_leases(client: &Client, namespace: Option<&str>, name: Option<&str>) -> Result<Vec<Seen>, Error> {
    let found = if let (Some(namespace), Some(name)) = (namespace, name) {
        Vec::from_iter(read(client, namespace, name, BRIEF_RETRY_WINDOW).await?)
    } else {
        // Each node has a Lease, so those would be nearly all of the answer.
        let fields = name.map_or("metadata.namespace!=kube-node-lease".into(), |name| format!("metadata.name={name}"));
        let call = Call::new("list", leases(), namespace).query("fieldSelector", fields);
        let choose = |lease: Lease| (name.is_some() || is_a_sidecars(&lease)).then_some(lease);
        client.pick(call.retry_within(BRIEF_RETRY_WINDOW), choose).await?.0
    };
    Ok(found.into_iter().map(|lease| Seen::of(lease, client)).collect())
}

/// A Lease that the first release stored has no list of namespaces, so its name or a stop switch counts too.
fn is_a_sidecars(lease: &Lease) -> bool {
    let mut annotations = lease.metadata.annotations.iter().flatten();
    annotations.any(|(key, _)| key == NAMESPACES_ANNOTATION || key == STOP_ANNOTATION)
        || lease.metadata.name.as_ref().is_some_and(|name| name.starts_with(DEFAULT_NAME))
}
