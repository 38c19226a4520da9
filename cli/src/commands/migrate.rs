//! `migrate wave`: undo what Wave did to objects, so that it can be uninstalled.
//!
//! Up to 0.6, Wave made each workload an owner of its ConfigMaps and Secrets, and gave it a finalizer so that it could
//! take that back before a deletion. Without Wave, removing just the finalizer would let the garbage collector delete
//! the config. So the references go first, and the finalizer only once a fresh read shows none. Every step is worked
//! out from the objects, so it can be interrupted anywhere and run again.

mod parked;

use std::{
    collections::{BTreeSet, HashSet},
    io::{self, Write},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, bail};
use revkeeper_policy::{
    model::{ConfigKind, Kind},
    text::{Text, count, printable},
};
use revkeeper_sidecar::{
    cluster::{Call, Client, Error, Metadata, Partial, Resource, Scope},
    writer::{Limits, Writer},
};
use serde::Serialize;
use serde_json::{Value, json};

use self::parked::Parked;
use crate::{
    flags::{Connection, Wave},
    output::{self, Printable, note, table},
};

const FINALIZER: &str = "wave.pusher.com/finalizer";
const OPT_IN: &str = "wave.pusher.com/update-on-config-change";
const REAL_SCHEDULER: &str = "wave.pusher.com/scheduling-disabled";
const PARKING_SCHEDULER: &str = "wave.pusher.com/invalid";
/// Rounds in which objects that changed under us are tried again.
const MOST_ROUNDS: usize = 8;

#[derive(Clone, Serialize)]
struct Step {
    action: Action,
    kind: String,
    namespace: Text,
    name: Text,
    detail: String,
    #[serde(skip)]
    resource: Resource,
    #[serde(skip)]
    uid: Text,
    #[serde(skip)]
    patch: Value,
}

/// In the order in which they are done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    RemoveOwners,
    RestoreScheduler,
    RemoveFinalizer,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Steps {
    steps: Vec<Step>,
    parked_pods: Vec<Parked>,
}

pub async fn wave(connection: &Connection, args: &Wave) -> Result<ExitCode> {
    let client = connection.connect().await?;
    let scopes = connection.scopes(Some(client.default_namespace()));
    let parked_pods = match parked::find(&client, &scopes).await {
        Err(error @ Error::Forbidden { .. }) => {
            note(format!("warning: a pod that waits for Wave's scheduler would go unseen: {error}"));
            Vec::new()
        }
        outcome => outcome?,
    };
    let shown = Steps { steps: find(&client, &scopes).await?, parked_pods };
    output::print(args.output, &shown)?;
    if shown.steps.is_empty() || args.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    if !args.yes
        && !output::confirm(&format!("{} on {}. Go ahead?", count(shown.steps.len(), "step"), client.address()))?
    {
        note("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    }

    let agreed: HashSet<_> = shown.steps.iter().map(|step| (&step.uid, step.action)).collect();
    let scopes: BTreeSet<Scope> = shown.steps.iter().map(|step| Some(step.namespace.clone())).collect();
    let limits = Limits { writes_per_second: args.max_writes_per_second, ..Limits::default() };
    let (scopes, writer) = (Vec::from_iter(scopes), Writer::new(client.clone(), limits, Arc::default()));
    for _ in 0..MOST_ROUNDS {
        let steps = find(&client, &scopes).await?;
        // One kind of step to a round: each rests on a read made after the kind before it was done.
        let Some(action) = steps.first().map(|step| step.action) else {
            if shown.parked_pods.is_empty() {
                note("Nothing of Wave's is left.");
            } else {
                note("The steps are done, but these pods still wait for Wave's scheduler:");
                shown.parked_pods.iter().for_each(|pod| note(pod.to_string()));
            }
            return Ok(ExitCode::SUCCESS);
        };
        for step in steps.into_iter().filter(|step| step.action == action) {
            if !agreed.contains(&(&step.uid, action)) {
                bail!("{} {} has a new mark of Wave's; stop Wave, then run this again", step.kind, step.name);
            }
            match writer.merge(step.resource, &step.namespace, &step.name, &step.patch).await {
                Ok(()) if args.output.is_text() => {
                    output::line(&format!(
                        "{}: {}/{}: done: {}",
                        step.namespace,
                        step.kind.to_lowercase(),
                        step.name,
                        step.detail
                    ));
                }
                Err(error) if !matches!(error.code(), Some(404 | 409)) => return Err(error.into()),
                _ => {}
            }
        }
    }
    bail!("Wave's marks keep coming back, or the objects keep changing; stop Wave, then run this again")
}

/// Sorted by action.
async fn find(client: &Client, scopes: &[Scope]) -> Result<Vec<Step>, Error> {
    let mut steps = Vec::new();
    // Only references to these are taken for Wave's: others may own config on purpose.
    let (mut owners, mut namespaces) = (HashSet::<Text>::new(), BTreeSet::new());
    for (scope, kind) in scopes.iter().flat_map(|scope| Kind::WORKLOADS.map(|kind| (scope, kind))) {
        let choose = |workload: Value| {
            let meta: Metadata = serde_json::from_value(workload["metadata"].clone()).unwrap_or_default();
            let own = workload_steps(kind, &meta, &workload);
            let is_waves = !own.is_empty() || workload["metadata"]["annotations"][OPT_IN].is_string();
            is_waves.then_some((meta.namespace, meta.uid, own))
        };
        for (namespace, uid, own) in client.pick(Call::new("list", kind, scope.as_deref()), choose).await?.0 {
            owners.insert(uid);
            namespaces.insert(namespace);
            steps.extend(own);
        }
    }
    for (namespace, kind) in
        namespaces.iter().flat_map(|name| [(name, ConfigKind::ConfigMap), (name, ConfigKind::Secret)])
    {
        let choose = |Partial { metadata }| config_step(kind, &metadata, &owners);
        steps.extend(client.pick(Call::new("list", kind, Some(namespace)).metadata_only(), choose).await?.0);
    }
    steps.sort_by_key(|step| step.action);
    Ok(steps)
}

fn step(action: Action, kind: String, resource: Resource, meta: &Metadata, detail: String, mut patch: Value) -> Step {
    // A merge patch replaces a list whole, so it must not land on a newer one.
    patch["metadata"]["resourceVersion"] = json!(meta.resource_version);
    let (namespace, name, uid) = (meta.namespace.clone(), meta.name.clone(), meta.uid.clone());
    Step { action, kind, namespace, name, detail, resource, uid, patch }
}

fn workload_steps(kind: Kind, meta: &Metadata, workload: &Value) -> Vec<Step> {
    let step = |action, detail, patch| step(action, kind.to_string(), kind.into(), meta, detail, patch);
    let mut steps = Vec::new();
    if workload["spec"]["template"]["spec"]["schedulerName"] == PARKING_SCHEDULER {
        let real = workload["metadata"]["annotations"][REAL_SCHEDULER].as_str();
        let real = real.filter(|name| !["", PARKING_SCHEDULER].contains(name)).unwrap_or("default-scheduler");
        let patch = json!({
            "metadata": {"annotations": {REAL_SCHEDULER: null}},
            "spec": {"template": {"spec": {"schedulerName": real}}},
        });
        steps.push(step(Action::RestoreScheduler, format!("restore scheduler {real}, which starts a rollout"), patch));
    }
    let finalizers = workload["metadata"]["finalizers"].as_array().into_iter().flatten();
    let (waves, others): (Vec<_>, Vec<_>) = finalizers.partition(|finalizer| *finalizer == FINALIZER);
    if !waves.is_empty() {
        let ends =
            if workload["metadata"]["deletionTimestamp"].is_null() { "" } else { ", which lets its deletion finish" };
        let patch = json!({"metadata": {"finalizers": others}});
        steps.push(step(Action::RemoveFinalizer, format!("remove finalizer {FINALIZER}{ends}"), patch));
    }
    steps
}

fn config_step(kind: ConfigKind, meta: &Metadata, owners: &HashSet<Text>) -> Option<Step> {
    let is_waves = |owner: &&Value| {
        owner["controller"] != true
            && owner["blockOwnerDeletion"] == true
            && owner["uid"].as_str().is_some_and(|uid| owners.contains(uid))
    };
    let (waves, others): (Vec<_>, Vec<_>) = meta.owner_references.iter().partition(is_waves);
    let name = |owner: &&Value| Some(format!("{} {}", owner["kind"].as_str()?, owner["name"].as_str()?));
    let detail = format!("remove owner {}", waves.iter().filter_map(name).collect::<Vec<_>>().join(", "));
    let patch = json!({"metadata": {"ownerReferences": others}});
    (!waves.is_empty()).then(|| step(Action::RemoveOwners, format!("{kind:?}"), kind.into(), meta, detail, patch))
}

impl Printable for Steps {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.steps.is_empty() && self.parked_pods.is_empty() {
            return writeln!(out, "Nothing of Wave's is here.");
        }
        let row = |step: &Step| {
            [step.namespace.to_string(), format!("{}/{}", step.kind.to_lowercase(), step.name), step.detail.clone()]
        };
        if !self.steps.is_empty() {
            table::write(out, ["NAMESPACE", "OBJECT", "STEP"], self.steps.iter().map(row))?;
            writeln!(out)?;
        }
        if !self.parked_pods.is_empty() {
            let when = if self.steps.is_empty() { "" } else { " once the steps are done" };
            writeln!(out, "These pods wait for Wave's scheduler, and are left for you to delete{when}:")?;
        }
        self.parked_pods.iter().try_for_each(|pod| writeln!(out, "{}", printable(&pod.to_string())))
    }
}
