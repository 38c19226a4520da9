//! The requests behind each lookup. None is retried: the plan can do without its answer.

use std::time::Duration;

use revkeeper_policy::{
    model::{
        Kind, Labels, Source,
        surroundings::{Claim, HelmRevision, Nodes, PodSpec},
    },
    protocol::{Found, Lookup, Snapshot},
    text::{Text, log},
    time::Time,
};
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::{Call, Client, Error, Partial, Resource};

/// The kubelet cuts a log at its end, so one that is this long is read again with fewer lines.
const LOG_BYTES: usize = 1 << 20;
const FEWER_LINES: [usize; 2] = [10, 1];
/// A kubelet that is down does not even refuse the connection.
const LOG_WITHIN: Duration = Duration::from_secs(5);
/// The kubelet answers this, with status 200, for a container that it has removed.
const NO_LOG: &str = "unable to retrieve container logs for";

fn list<'a>(api_version: &'static str, plural: &str, namespace: Option<&'a str>) -> Call<'a> {
    Call::new("list", Resource { api_version, plural: plural.into() }, namespace).retry_within(Duration::ZERO)
}

fn get<'a>(resource: impl Into<Resource>, namespace: Option<&'a str>, name: &'a str) -> Call<'a> {
    Call::new("get", resource, namespace).name(name).retry_within(Duration::ZERO)
}

fn core(plural: &str) -> Resource {
    Resource { api_version: "v1", plural: plural.into() }
}

fn as_selector(labels: &Labels) -> String {
    Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}"))).join(",")
}

pub async fn fetch(lookup: &Lookup, snapshot: &Snapshot, client: &Client) -> Result<Found, Error> {
    let here = Some(&*snapshot.namespace);
    let events = |fields: String| list("v1", "events", here).query("fieldSelector", fields);
    let pods = || list("v1", "pods", here).metadata_only();
    let mut found = Found::default();
    match lookup {
        Lookup::Node { name } => match client.read(&get(core("nodes"), None, name)).await {
            Err(error) if error.shows_absent(name) => drop(found.nodes.insert(name.clone(), false)),
            node => found.add_node(&node?),
        },
        Lookup::Budgets => {
            add_all(client, list("policy/v1", "poddisruptionbudgets", here), "PodDisruptionBudget", &mut found).await?;
            found.budgets.get_or_insert_default();
        }
        Lookup::Claim { name } => {
            found.add_claim(&client.read(&get(core("persistentvolumeclaims"), here, name)).await?)
        }
        Lookup::Probes { uid } => {
            let warnings = events(format!("involvedObject.uid={uid},type=Warning"));
            client.each(warnings, |event: Value| found.add_probe_event(&event)).await?;
            found.probes.entry(uid.clone()).or_default();
        }
        Lookup::Revisions => revisions(snapshot, client, &mut found).await?,
        Lookup::Events { uid } => add_events(client, here, uid, &mut found).await?,
        Lookup::Spec { uid } => {
            let Some((kind, meta)) = snapshot.members().find(|(_, meta)| meta.uid == *uid) else { return Ok(found) };
            let object: Value = client.read(&get(kind, here, &meta.name)).await?;
            if kind != Kind::Pod {
                found.add_template(&object["spec"]["template"]);
            } else if object["metadata"]["uid"] == **uid {
                found.pod_specs.insert(uid.clone(), PodSpec::read(&meta.name, &object["spec"]));
            }
        }
        Lookup::Log { pod, container, previous } => {
            let call =
                get(Kind::Pod, here, pod).subresource("log").query("container", container).query("previous", previous);
            let lines = tokio::time::timeout(LOG_WITHIN, end_of_log(client, call)).await.unwrap_or(Ok(None))?;
            found.logs.extend(lines.map(|lines| (format!("{pod}/{container}").into(), lines)));
        }
        Lookup::ClaimState { name } => {
            let call =
                list("v1", "persistentvolumeclaims", here).query("fieldSelector", format!("metadata.name={name}"));
            let Some(claim) = client.pick(call, |claim: Value| Some(Claim::read(&claim))).await?.0.pop() else {
                return Ok(found);
            };
            // The claim alone still says something.
            _ = add_events(client, here, &claim.uid, &mut found).await;
            found.claim_states.insert(name.clone(), claim);
        }
        Lookup::Preemptions => {
            client.each(events("reason=Preempted".into()), |event: Value| found.add_event(&event)).await?;
            found.preemptions.retain(|pod, _| snapshot.workload.iter().any(|it| pod.starts_with(&*it.meta.name)));
        }
        Lookup::PodsOn { node } => {
            let call = pods().query("fieldSelector", format!("spec.nodeName={node}"));
            let (names, _) = client.pick(call, |Partial { metadata }| Some(metadata.name)).await?;
            found.pods_on.insert(node.clone(), names.into_iter().collect());
        }
        Lookup::Selected { service } => {
            let Some(route) = snapshot.routes.iter().find(|route| route.service.meta.name == *service) else {
                return Ok(found);
            };
            let live = pods().query("fieldSelector", "status.phase!=Failed,status.phase!=Succeeded");
            let foreign = |Partial { metadata }| {
                snapshot.pods.iter().all(|it| it.meta.uid != metadata.uid).then_some(metadata.name)
            };
            let (names, _) =
                client.pick(live.query("labelSelector", as_selector(&route.service.selector)), foreign).await?;
            found.selected.insert(service.clone(), names.into_iter().take(1).collect());
        }
        Lookup::LimitRanges => {
            add_all(client, list("v1", "limitranges", here), "LimitRange", &mut found).await?;
            found.limit_ranges.get_or_insert_default();
        }
        Lookup::Quotas => {
            add_all(client, list("v1", "resourcequotas", here), "ResourceQuota", &mut found).await?;
            found.quotas.get_or_insert_default();
        }
        Lookup::Nodes => found.all_nodes = Some(all_nodes(client).await?),
        Lookup::Webhooks => {
            for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
                let plural = format!("{}s", kind.to_ascii_lowercase());
                add_all(client, list("admissionregistration.k8s.io/v1", &plural, None), kind, &mut found).await?;
            }
            found.webhooks.get_or_insert_default();
        }
        Lookup::Endpoints { namespace, service } => {
            let call = list("discovery.k8s.io/v1", "endpointslices", Some(namespace));
            let call = call.query("labelSelector", format!("kubernetes.io/service-name={service}"));
            add_all(client, call, "EndpointSlice", &mut found).await?;
        }
        Lookup::HelmHistory => found.helm_history = helm_history(snapshot, client).await?,
    }
    Ok(found)
}

async fn add_all(client: &Client, call: Call<'_>, kind: &str, found: &mut Found) -> Result<(), Error> {
    client.each(call, |object: Value| found.add(kind, &object)).await.map(drop)
}

async fn add_events(client: &Client, namespace: Option<&str>, uid: &Text, found: &mut Found) -> Result<(), Error> {
    let call = list("v1", "events", namespace).query("fieldSelector", format!("involvedObject.uid={uid}"));
    client.each(call, |event: Value| found.add_event(&event)).await?;
    found.events.entry(uid.clone()).or_default();
    Ok(())
}

async fn revisions(snapshot: &Snapshot, client: &Client, found: &mut Found) -> Result<(), Error> {
    /// A history can be unlimited, and a diagnosis compares only the latest templates.
    const WITH_TEMPLATE: usize = 12;
    let Some(workload) = &snapshot.workload else { return Ok(()) };
    let call = list("apps/v1", "controllerrevisions", Some(&snapshot.namespace));
    add_all(
        client,
        call.query("labelSelector", as_selector(&workload.selector.match_labels)),
        "ControllerRevision",
        found,
    )
    .await?;
    // The selector can match another workload's too.
    found.revisions.retain(|owner, _| *owner == workload.meta.uid);
    let latest = found.revisions.entry(workload.meta.uid.clone()).or_default().iter().take(WITH_TEMPLATE);
    let keys: Vec<Text> = latest.filter_map(|revision| Some(revision.template.as_ref()?.key())).collect();
    found.templates.retain(|key, _| keys.contains(key));
    Ok(())
}

async fn end_of_log(client: &Client, call: Call<'_>) -> Result<Option<Vec<Text>>, Error> {
    let mut log = bytes::Bytes::new();
    for lines in [log::LINES_READ].into_iter().chain(FEWER_LINES) {
        log = client.send(&call.clone().query("tailLines", lines).query("limitBytes", LOG_BYTES)).await?;
        if log.len() < LOG_BYTES {
            break;
        }
    }
    let text = String::from_utf8_lossy(&log);
    Ok((!text.starts_with(NO_LOG)).then(|| log::lines(&text)))
}

/// Most of a node is its list of images, which is passed over as it is read.
async fn all_nodes(client: &Client) -> Result<Nodes, Error> {
    #[derive(Deserialize, serde::Serialize)]
    struct Node {
        metadata: Named,
        spec: Option<Value>,
        status: Option<Status>,
    }
    #[derive(Deserialize, serde::Serialize)]
    struct Named {
        name: Text,
        #[serde(default)]
        labels: Labels,
    }
    #[derive(Deserialize, serde::Serialize)]
    struct Status {
        conditions: Option<Value>,
        allocatable: Option<Value>,
    }
    let mut nodes = Nodes::default();
    client.each(list("v1", "nodes", None), |node: Node| nodes.add(&serde_json::json!(node))).await?;
    Ok(nodes)
}

/// Only the metadata of Helm's Secrets is read.
async fn helm_history(snapshot: &Snapshot, client: &Client) -> Result<Option<Vec<HelmRevision>>, Error> {
    #[derive(Deserialize)]
    struct Secret {
        metadata: Labelled,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Labelled {
        #[serde(default)]
        labels: Labels,
        creation_timestamp: Option<Time>,
    }
    let source = snapshot.workload.as_ref().and_then(|workload| workload.source.as_deref());
    let Some(Source::Helm { release, namespace, .. }) = source else { return Ok(None) };
    let call = list("v1", "secrets", Some(namespace))
        .metadata_only()
        .query("labelSelector", format!("owner=helm,name={release}"));
    let revision = |Secret { metadata }| Some(HelmRevision::read(&metadata.labels, metadata.creation_timestamp)?.1);
    Ok(Some(client.pick(call, revision).await?.0))
}
