//! Which objects a `wait` is for.

use std::{collections::BTreeMap, fmt, fs::File, io, path::Path};

use anyhow::Result;
use revkeeper_inventory::{
    FamilyKey,
    dump::is_json_or_yaml,
    manifest::{self, Manifest},
};
use revkeeper_policy::{
    model::{Kind, Role},
    text::Text,
};
use revkeeper_sidecar::cluster::{Client, Error, Scope};
use serde::Serialize;
use serde_json::Value;

use super::{feeds::Sort, release};
use crate::{
    commands::{
        dumps::files_under,
        names::{self, Typed},
    },
    failure::bad_input,
    flags::{Connection, rollout::Wait},
    output::note,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub namespace: Text,
    pub sort: Sort,
    pub name: Text,
}

pub struct Subject {
    pub name: Name,
    /// What the cluster has to have first. Without this, the object has to exist already.
    pub manifest: Option<Value>,
    /// Whether it has pods that the policy judges. Of the others it is only asked that they are applied.
    pub is_judged: bool,
    /// Whether it is an error if its kind may not be read.
    pub is_needed: bool,
    /// Whether it is followed only while it is there.
    pub is_transient: bool,
}

#[derive(Serialize)]
pub struct NotFollowed {
    pub kind: String,
    pub name: Text,
    /// Completes "it is not followed, since".
    pub why: &'static str,
}

#[derive(Default)]
pub struct Selection {
    pub subjects: BTreeMap<Name, Subject>,
    pub not_followed: Vec<NotFollowed>,
    /// Whether an operator may make pods for the release, so that a Service may be for those.
    pub has_custom_resources: bool,
    pub revision: Option<release::Revision>,
}

impl Name {
    pub fn family(&self) -> Option<FamilyKey> {
        let Sort::Of(kind) = self.sort else { return None };
        Some(FamilyKey { namespace: self.namespace.clone(), kind, name: self.name.clone() })
    }
}

/// `deployment/web in shop`.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} in {}", self.sort.name().to_ascii_lowercase(), self.name, self.namespace)
    }
}

impl Subject {
    pub fn existing(FamilyKey { namespace, kind, name }: FamilyKey) -> Self {
        let name = Name { namespace, sort: Sort::Of(kind), name };
        Self { name, manifest: None, is_judged: kind != Kind::Service, is_needed: true, is_transient: false }
    }

    /// One that a search has turned up. Such a Job may remove itself when it ends.
    pub fn found(key: FamilyKey) -> Self {
        Self { is_transient: key.kind == Kind::Job, ..Self::existing(key) }
    }
}

/// The manifests are read before any cluster is asked.
pub fn manifests(args: &Wait) -> Result<Vec<Manifest>> {
    let mut all = Vec::new();
    for path in &args.files {
        let mut files = vec![path.clone()];
        if path.is_dir() {
            files = files_under(path)?.into_iter().filter(|file| is_json_or_yaml(&file.to_string_lossy())).collect();
        }
        for file in files {
            let unusable = |cause: &dyn fmt::Display| bad_input(format!("{}: {cause}", file.display()));
            let found = if file == Path::new("-") {
                manifest::read(io::stdin().lock())
            } else {
                manifest::read(File::open(&file).map_err(|error| unusable(&error))?)
            };
            all.extend(found.map_err(|error| unusable(&error))?);
        }
    }
    // Otherwise it would pass a release of which it has seen nothing run.
    let has_pods = |it: &Manifest| matches!(sort_of(it, args), Ok(Sort::Of(kind)) if kind != Kind::Service);
    let has_others = !args.workloads.is_empty() || args.selector.is_some() || args.release.is_some();
    match args.files.first() {
        Some(first) if all.is_empty() || !(has_others || all.iter().any(has_pods)) => {
            let kinds =
                if args.names_only { "StatefulSet or DaemonSet" } else { "StatefulSet, DaemonSet, Job or CronJob" };
            Err(bad_input(format!("{} names no Deployment, {kinds}", first.display())))
        }
        _ => Ok(all),
    }
}

/// As what an object is followed, or why it is not.
fn sort_of(manifest: &Manifest, args: &Wait) -> Result<Sort, &'static str> {
    match manifest.known_kind() {
        _ if manifest.name.is_none() => Err("its name is generated"),
        Some(kind) if kind.role() == Role::Workload => Ok(Sort::Of(kind)),
        _ if args.names_only => Err("--names-only was given"),
        _ if release::is_for_another_occasion(&manifest.body) => Err("it is a hook of another Helm command"),
        Some(kind @ (Kind::Job | Kind::CronJob | Kind::Service)) => Ok(Sort::Of(kind)),
        None if manifest.kind == "ConfigMap" && manifest.api_version == "v1" => Ok(Sort::ConfigMap),
        _ => Err("revkeeper does not judge that kind"),
    }
}

pub async fn all(client: &Client, connection: &Connection, args: &Wait, manifests: Vec<Manifest>) -> Result<Selection> {
    let scopes = connection.scopes(Some(client.default_namespace()));
    let mut subjects = Vec::from_iter(
        names::in_namespace(&Typed::diagnosed(&args.workloads)?, &scopes)?.into_iter().map(Subject::existing),
    );
    if let Some(selector) = &args.selector {
        subjects.extend(matching(client, &scopes, &selector.to_string()).await?);
    }
    let mut revision = None;
    if let Some(name) = &args.release {
        revision = release::latest(client, &scopes, name).await;
        subjects.extend(release::subjects(client, &scopes, name, revision.as_ref()).await?);
    }
    let mut selection =
        Selection { has_custom_resources: manifests.iter().any(Manifest::is_custom), revision, ..Selection::default() };
    for manifest in manifests {
        match sort_of(&manifest, args) {
            Ok(sort) => subjects.push(in_manifest(manifest, sort, connection, &scopes, args)?),
            Err(why) => {
                let generated = || manifest.body["metadata"]["generateName"].as_str().unwrap_or_default().into();
                let name = manifest.name.clone().unwrap_or_else(generated);
                selection.not_followed.push(NotFollowed { kind: manifest.kind, name, why });
            }
        }
    }
    // With nothing else to wait for, it would pass at once.
    if subjects.iter().all(|subject| subject.is_transient || !subject.is_judged) {
        subjects.iter_mut().filter(|subject| subject.is_judged).for_each(|subject| subject.is_transient = false);
    }
    // As with kubectl, the last manifest of an object counts.
    selection.subjects = subjects.into_iter().map(|subject| (subject.name.clone(), subject)).collect();
    Ok(selection)
}

async fn matching(client: &Client, scopes: &[Scope], selector: &str) -> Result<Vec<Subject>> {
    let mut keys = names::matching(client, scopes, &Kind::WORKLOADS, selector).await?;
    match names::matching(client, scopes, &[Kind::Job], selector).await {
        Err(refusal) if matches!(refusal.downcast_ref(), Some(Error::Forbidden { .. })) => {
            note(format!("warning: Jobs are left out: {refusal}"));
        }
        jobs => keys.extend(jobs?),
    }
    if keys.is_empty() {
        return Err(bad_input("no Deployment, StatefulSet, DaemonSet or Job matches the selector"));
    }
    Ok(keys.into_iter().map(Subject::found).collect())
}

fn in_manifest(
    manifest: Manifest,
    sort: Sort,
    connection: &Connection,
    scopes: &[Scope],
    args: &Wait,
) -> Result<Subject> {
    let name = manifest.name.clone().unwrap_or_default();
    let namespace = match (&manifest.namespace, scopes) {
        (Some(own), _) if !connection.namespace.is_empty() && !connection.namespace.contains(own) => {
            let kind = sort.name();
            return Err(bad_input(format!(
                "the manifest puts {kind} {name} in namespace {own}, which -n does not name"
            )));
        }
        (Some(namespace), _) | (None, [Some(namespace)]) => namespace.clone(),
        (None, _) => {
            return Err(bad_input(format!("the manifest gives {} {name} no namespace; give one -n", sort.name())));
        }
    };
    let is_workload = matches!(sort, Sort::Of(kind) if kind.role() == Role::Workload);
    Ok(Subject {
        name: Name { namespace, sort, name },
        // A CronJob's latest Job is still one of the release before.
        is_judged: is_workload || sort == Sort::Of(Kind::Job),
        is_needed: is_workload,
        is_transient: manifest.is_transient(),
        manifest: (!args.names_only).then_some(manifest.body),
    })
}
