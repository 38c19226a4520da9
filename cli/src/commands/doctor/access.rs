//! Asking the API server about each permission that the settings need.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_policy::{settings::Settings, text::Text};
use revkeeper_sidecar::{
    cluster::{Call, Client, Error, Resource, Scope},
    publish::Outlets,
};
use serde_json::{Value, json};

use super::Check;
use crate::permissions::{self, Permission, Place};

pub const NAME: &str = "rights";
/// Permissions that only a workload which opts in to config tracking makes necessary.
const ON_OPT_IN: [&str; 2] = ["config-change", permissions::DIGEST_KEY];

#[derive(Default)]
struct Group {
    granted: Vec<&'static str>,
    missing: Vec<&'static str>,
    /// What the missing ones are needed for.
    purposes: BTreeSet<&'static str>,
}

/// How a sidecar runs, as far as that decides which permissions it needs.
pub struct Needs<'a> {
    /// `None` is whoever runs this command.
    pub user: Option<&'a str>,
    pub settings: &'a Settings,
    pub scopes: Vec<Scope>,
    pub enforce: bool,
    pub selects_namespaces: bool,
    pub outlets: Outlets,
    pub has_key_file: bool,
    pub lease_namespace: Text,
    pub lease_name: &'a str,
}

/// A check for each resource in each place.
pub async fn check(client: &Client, needs: &Needs<'_>) -> Result<Vec<Check>, Error> {
    let mut groups = BTreeMap::<(Scope, &str, String, Option<&str>), Group>::new();
    for (permission, purposes) in permissions::needed(
        needs.settings,
        needs.enforce,
        needs.scopes == [None],
        needs.selects_namespaces,
        needs.outlets,
        needs.has_key_file,
    ) {
        let scopes = match permission.place {
            Place::Watched => needs.scopes.clone(),
            Place::Lease => vec![Some(needs.lease_namespace.clone())],
            Place::Cluster => vec![None],
        };
        for scope in scopes {
            // The Secret is created by an apply, which has a name. The Lease is created by a request that has none.
            let only =
                (permission.place == Place::Lease && permission.resource == "secrets").then_some(needs.lease_name);
            let name =
                only.or((permission.place == Place::Lease && permission.verb != "create").then_some(needs.lease_name));
            let allowed = is_allowed(client, needs.user, &permission, &scope, name).await?;
            let group = groups.entry((scope, permission.group, permission.resource.clone(), only)).or_default();
            if allowed {
                group.granted.push(permission.verb);
            } else {
                group.missing.push(permission.verb);
                group.purposes.extend(&purposes);
            }
        }
    }
    Ok(groups
        .iter()
        .map(|((scope, api_group, resource, only), group)| describe(scope, api_group, resource, *only, group))
        .collect())
}

/// `only` is the name of the one object that the permissions are for.
fn describe(
    scope: &Scope,
    api_group: &str,
    resource: &str,
    only: Option<&str>,
    Group { granted, missing, purposes }: &Group,
) -> Check {
    let (place, role) = match scope {
        Some(namespace) => (format!("in namespace {namespace}"), "Role"),
        None => ("in all namespaces".into(), "ClusterRole"),
    };
    let (place, names) = match only {
        Some(name) => (format!("named {name} {place}"), format!(", resourceNames: [{name}]")),
        None => (place, String::new()),
    };
    if missing.is_empty() {
        return Check::ok(NAME, format!("may {} {resource} {place}", granted.join(", ")));
    }
    let needed_for = Vec::from_iter(purposes.iter().copied()).join(", ");
    let detail = format!("may not {} {resource} {place}, needed for {needed_for}", missing.join(", "));
    let fix = format!(
        "add to its {role}: {{apiGroups: [\"{api_group}\"], resources: [{resource}]{names}, verbs: [{}]}}",
        missing.join(", ")
    );
    if purposes.iter().all(|purpose| ON_OPT_IN.contains(purpose)) {
        Check::warning(NAME, format!("{detail} once a workload opts in"), fix)
    } else if purposes.iter().all(|purpose| permissions::OPTIONAL.contains(purpose)) {
        Check::warning(NAME, detail, fix)
    } else {
        Check::failed(NAME, detail, fix)
    }
}

pub fn account_namespace(user: &str) -> Option<&str> {
    user.strip_prefix("system:serviceaccount:")?.split_once(':').map(|(namespace, _)| namespace)
}

pub async fn is_allowed(
    client: &Client,
    user: Option<&str>,
    permission: &Permission,
    scope: &Scope,
    name: Option<&str>,
) -> Result<bool, Error> {
    let (resource, subresource) = permission.resource.split_once('/').unwrap_or((&permission.resource, ""));
    let mut spec = json!({"resourceAttributes": {
        "verb": permission.verb, "group": permission.group, "resource": resource, "subresource": subresource,
        "namespace": scope, "name": name,
    }});
    if let Some(user) = user {
        // The groups that authentication would have added.
        let accounts = account_namespace(user)
            .map(|namespace| ["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]);
        spec["groups"] = accounts.into_iter().flatten().chain(["system:authenticated".into()]).collect();
        spec["user"] = user.into();
    }
    let plural = if user.is_some() { "subjectaccessreviews" } else { "selfsubjectaccessreviews" };
    let reviews = Resource { api_version: "authorization.k8s.io/v1", plural: plural.into() };
    let answer = client.send(&Call::new("create", reviews, None).body(json!({"spec": spec}))).await?;
    Ok(serde_json::from_slice::<Value>(&answer).is_ok_and(|review| review["status"]["allowed"] == true))
}
