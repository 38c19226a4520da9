//! The objects of a Helm release, found by what Helm puts on them. Its own record is in Secrets, which `view` cannot read.
//!
//! Whoever may list those is also told if the latest revision has failed. Only their metadata is read.

use anyhow::Result;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{ConfigKind, Kind, is_object_name},
    text::{list, nearest},
};
use revkeeper_sidecar::cluster::{Call, Client, Scope};
use serde_json::Value;

use super::select::Subject;
use crate::failure::bad_input;

const RELEASE: &str = "meta.helm.sh/release-name";
const HOOK: &str = "helm.sh/hook";
/// Helm marks every object of a release but its hooks. Charts give those one of these.
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/instance", "release"];

/// The latest revision, as Helm has recorded it.
pub struct Revision {
    pub release: String,
    pub namespace: String,
    pub number: u64,
    pub has_failed: bool,
    created: String,
}

/// `None` if Helm's Secrets may not be listed, or Helm keeps its record elsewhere.
pub async fn latest(client: &Client, scopes: &[Scope], release: &str) -> Option<Revision> {
    let revision = |secret: Value| {
        let (metadata, labels) = (&secret["metadata"], &secret["metadata"]["labels"]);
        Some(Revision {
            release: release.into(),
            namespace: metadata["namespace"].as_str()?.into(),
            number: labels["version"].as_str()?.parse().ok()?,
            has_failed: labels["status"] == "failed",
            created: metadata["creationTimestamp"].as_str()?.into(),
        })
    };
    let mut all = Vec::new();
    for scope in scopes.iter().filter(|_| is_object_name(release)) {
        let call = Call::new("list", ConfigKind::Secret, scope.as_deref()).metadata_only();
        let call = call.query("labelSelector", format!("owner=helm,name={release}"));
        all.extend(client.pick(call, revision).await.map(|(found, _)| found).unwrap_or_default());
    }
    all.into_iter().max_by(|a, b| (&a.created, a.number).cmp(&(&b.created, b.number)))
}

pub async fn subjects(
    client: &Client,
    scopes: &[Scope],
    release: &str,
    latest: Option<&Revision>,
) -> Result<Vec<Subject>> {
    let mut all = Vec::new();
    for kind in Kind::WORKLOADS.into_iter().chain([Kind::Service, Kind::Job]) {
        for scope in scopes {
            let labels = if kind == Kind::Job { "" } else { "app.kubernetes.io/managed-by=Helm" };
            let call = Call::new("list", kind, scope.as_deref()).query("labelSelector", labels);
            all.extend(client.pick(call, |object: Value| Some((kind, object))).await?.0);
        }
    }
    let own = || all.iter().filter(|(_, object)| object["metadata"]["annotations"][RELEASE] == release);
    let managers = own().flat_map(|(_, object)| object["metadata"]["managedFields"].as_array()).flatten();
    let written = managers.filter(|manager| manager["manager"] == "helm").filter_map(|it| it["time"].as_str()).max();
    let written = written.max(latest.map(|latest| &*latest.created));
    // A hook that had ended by Helm's last write has either let the release through, or is left from an earlier one.
    let is_current = |job: &Value| ended(job).is_none_or(|ended| Some(ended) >= written);
    let hooks = all.iter().filter(|(kind, job)| *kind == Kind::Job && is_hook_of(job, release) && is_current(job));

    let subject = |(kind, object): &(Kind, Value)| {
        let field = |name| object["metadata"][name].as_str().unwrap_or_default().into();
        Subject::found(FamilyKey { namespace: field("namespace"), kind: *kind, name: field("name") })
    };
    let subjects = Vec::from_iter(own().chain(hooks).map(subject));
    if !subjects.iter().any(|subject| subject.is_judged) {
        let others = all.iter().filter_map(|(_, object)| object["metadata"]["annotations"][RELEASE].as_str());
        let hint = nearest(release, others.filter(|it| *it != release)).map(|near| format!("; did you mean {near}?"));
        let place = list(scopes.iter().map(|scope| scope.as_deref().unwrap_or("any namespace")));
        let hint = hint.unwrap_or_default();
        return Err(bad_input(format!(
            "Helm release {release} has no Deployment, StatefulSet, DaemonSet or Job in {place}{hint}"
        )));
    }
    Ok(subjects)
}

/// Whether it is a hook that no install or upgrade runs, such as a test.
pub fn is_for_another_occasion(object: &Value) -> bool {
    let hooks = object["metadata"]["annotations"][HOOK].as_str();
    hooks.is_some_and(|hooks| !hooks.contains("-install") && !hooks.contains("-upgrade"))
}

fn is_hook_of(job: &Value, release: &str) -> bool {
    let metadata = &job["metadata"];
    let is_named_after_it = || {
        metadata["name"].as_str().and_then(|name| name.strip_prefix(release)).is_some_and(|rest| rest.starts_with('-'))
    };
    let labelled = RELEASE_LABELS.iter().find_map(|label| metadata["labels"][label].as_str());
    metadata["annotations"][HOOK].is_string()
        && !is_for_another_occasion(job)
        && labelled.map_or_else(is_named_after_it, |labelled| labelled == release)
}

fn ended(job: &Value) -> Option<&str> {
    let is_end = |it: &&Value| it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed");
    job["status"]["conditions"].as_array()?.iter().find(is_end)?["lastTransitionTime"].as_str()
}
