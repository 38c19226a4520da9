//! Which workloads a `wait` is for.

use std::{collections::BTreeSet, fs::File, io, path::Path};

use anyhow::Result;
use revkeeper_inventory::{FamilyKey, dump::is_json_or_yaml, manifest};
use revkeeper_sidecar::cluster::Client;

use crate::{
    commands::{
        dumps::files_under,
        names::{self, Typed},
    },
    failure::bad_input,
    flags::{Connection, rollout::Wait},
};

/// The workloads in the manifests, which are read before any cluster is asked.
pub fn in_manifests(args: &Wait) -> Result<Vec<manifest::Named>> {
    let mut named = Vec::new();
    for path in &args.files {
        let mut files = vec![path.clone()];
        if path.is_dir() {
            files = files_under(path)?.into_iter().filter(|file| is_json_or_yaml(&file.to_string_lossy())).collect();
        }
        for file in files {
            let unusable = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause}", file.display()));
            let found = if file == Path::new("-") {
                manifest::workloads(io::stdin().lock())
            } else {
                manifest::workloads(File::open(&file).map_err(|error| unusable(&error))?)
            };
            named.extend(found.map_err(|error| unusable(&error))?);
        }
    }
    if let (Some(first), []) = (args.files.first(), &named[..]) {
        return Err(bad_input(format!("{} names no Deployment, StatefulSet or DaemonSet", first.display())));
    }
    Ok(named)
}

pub async fn workloads(
    client: &Client,
    connection: &Connection,
    args: &Wait,
    in_manifests: Vec<manifest::Named>,
) -> Result<Vec<FamilyKey>> {
    let scopes = connection.scopes(Some(client.default_namespace()));
    let mut chosen = BTreeSet::from_iter(names::in_namespace(&Typed::diagnosed(&args.workloads)?, &scopes)?);
    for manifest::Named { kind, namespace, name } in in_manifests {
        match namespace {
            Some(own) if !connection.namespace.is_empty() && !connection.namespace.contains(&own) => {
                return Err(bad_input(format!(
                    "the manifest puts {kind} {name} in namespace {own}, which -n does not name"
                )));
            }
            Some(namespace) => drop(chosen.insert(FamilyKey { namespace, kind, name })),
            None => chosen.extend(names::in_namespace(&[(kind, &name)], &scopes)?),
        }
    }
    if let Some(selector) = &args.selector {
        let matching = names::matching(client, &scopes, &selector.to_string()).await?;
        if matching.is_empty() {
            return Err(bad_input("no Deployment, StatefulSet or DaemonSet matches the selector"));
        }
        chosen.extend(matching);
    }
    Ok(Vec::from_iter(chosen))
}
