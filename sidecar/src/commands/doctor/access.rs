//! Asking the API server about each right that the settings need.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_policy::settings::Settings;
use serde_json::{Value, json};

use super::Check;
use crate::{
    cli::{Connection, Doctor},
    cluster::{Call, Client, Error, Resource, Scope},
    rights::{self, Place, Right},
};

const NAME: &str = "rights";
/// Rights that only a workload which opts in to config tracking makes necessary.
const ON_OPT_IN: [&str; 1] = ["config-change"];

#[derive(Default)]
struct Group {
    granted: Vec<&'static str>,
    missing: Vec<&'static str>,
    /// What the missing ones are needed for.
    purposes: BTreeSet<&'static str>,
}

/// A check for each resource in each place.
pub async fn check(client: &Client, connection: &Connection, args: &Doctor, settings: &Settings) -> Vec<Check> {
    let user = args.as_user.as_deref();
    let own_namespace = user.and_then(account_namespace).map_or_else(|| client.default_namespace(), Into::into);
    let lease = args.lease.lease_namespace.clone().unwrap_or(own_namespace);
    let mut groups = BTreeMap::<(Scope, &str, String), Group>::new();
    for (right, purposes) in rights::needed(settings, args.enforce, args.enforce_namespace_selector.is_some()) {
        let scopes = match right.place {
            Place::Watched => connection.scopes(None),
            Place::Lease => vec![Some(lease.clone())],
            Place::Cluster => vec![None],
        };
        for scope in scopes {
            let name = Some(&*args.lease.lease_name).filter(|_| right.place == Place::Lease && right.verb != "create");
            let allowed = match is_allowed(client, user, &right, &scope, name).await {
                Ok(allowed) => allowed,
                Err(error) => return vec![Check::failed(NAME, error, "run this as someone who may review access")],
            };
            let group = groups.entry((scope, right.group, right.resource.clone())).or_default();
            if allowed {
                group.granted.push(right.verb);
            } else {
                group.missing.push(right.verb);
                group.purposes.extend(&purposes);
            }
        }
    }
    groups
        .into_iter()
        .map(|((scope, api_group, resource), group)| describe(&scope, api_group, &resource, &group))
        .collect()
}

fn describe(scope: &Scope, api_group: &str, resource: &str, Group { granted, missing, purposes }: &Group) -> Check {
    let (place, role) = match scope {
        Some(namespace) => (format!("in namespace {namespace}"), "Role"),
        None => ("in all namespaces".into(), "ClusterRole"),
    };
    if missing.is_empty() {
        return Check::ok(NAME, format!("may {} {resource} {place}", granted.join(", ")));
    }
    let needed_for = Vec::from_iter(purposes.iter().copied()).join(", ");
    let detail = format!("may not {} {resource} {place}, needed for {needed_for}", missing.join(", "));
    let fix = format!(
        "add to its {role}: {{apiGroups: [\"{api_group}\"], resources: [{resource}], verbs: [{}]}}",
        missing.join(", ")
    );
    match purposes.iter().eq(&ON_OPT_IN) {
        true => Check::warning(NAME, format!("{detail} once a workload opts in"), fix),
        false => Check::failed(NAME, detail, fix),
    }
}

fn account_namespace(user: &str) -> Option<&str> {
    user.strip_prefix("system:serviceaccount:")?.split_once(':').map(|(namespace, _)| namespace)
}

async fn is_allowed(
    client: &Client,
    user: Option<&str>,
    right: &Right,
    scope: &Scope,
    name: Option<&str>,
) -> Result<bool, Error> {
    let (resource, subresource) = right.resource.split_once('/').unwrap_or((&right.resource, ""));
    let mut spec = json!({"resourceAttributes": {
        "verb": right.verb, "group": right.group, "resource": resource, "subresource": subresource,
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
