//! The policy in Kubewarden: is it active, are its settings valid, and can its PolicyServer read what it needs.

use std::collections::BTreeSet;

use revkeeper_policy::{model::Kind, rules};
use revkeeper_sidecar::cluster::{Call, Client, Resource, Scope};
use serde_json::Value;

use super::{Check, MAY_REVIEW, access};
use crate::{
    commands::install::{Deployment, items},
    permissions::{Permission, Place},
};

const NAME: &str = "admission";
const SERVER: &str = "policyserver";

pub async fn check(client: &Client) -> Vec<Check> {
    let resource = Resource { api_version: "policies.kubewarden.io/v1", plural: "clusteradmissionpolicies".into() };
    let choose = |policy: Value| {
        let is_ours = |name: &Value| name.as_str().is_some_and(|name| name.contains("revkeeper"));
        (is_ours(&policy["metadata"]["name"]) || is_ours(&policy["spec"]["module"])).then_some(Policy(policy))
    };
    let ours = match client.pick(Call::new("list", resource, None), choose).await {
        Ok((ours, _)) => ours,
        Err(error) if error.code() == Some(404) => {
            let detail = "Kubewarden is not installed, so no admission rule runs; the sidecar works without it";
            return vec![Check::warning(NAME, detail, "install Kubewarden, then the chart with admission.enabled")];
        }
        Err(error) => {
            return vec![Check::warning(NAME, error, "run this as someone who may list clusteradmissionpolicies")];
        }
    };
    let Some(shown) = ours.iter().find(|policy| policy.state() == "active").or(ours.first()) else {
        let fix = "install the chart with admission.enabled";
        return vec![Check::warning(NAME, "no ClusterAdmissionPolicy loads revkeeper", fix)];
    };
    let mut checks = vec![shown.check_state()];
    checks.extend(ours.iter().map(Policy::check_settings));
    for server in BTreeSet::from_iter(ours.iter().map(Policy::server)) {
        let scopes = ours.iter().filter(|policy| policy.server() == server).flat_map(Policy::scopes).collect();
        checks.extend(check_server(client, server, &scopes).await);
    }
    checks
}

struct Policy(Value);

impl Policy {
    fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn state(&self) -> &str {
        self.0["status"]["policyStatus"].as_str().unwrap_or("without a status")
    }

    fn server(&self) -> &str {
        self.0["spec"]["policyServer"].as_str().unwrap_or("default")
    }

    /// The namespaces that its selector names, as the chart's does, or else all.
    fn scopes(&self) -> Vec<Scope> {
        let mut requirements = items(&self.0["spec"]["namespaceSelector"]["matchExpressions"]);
        match requirements.find(|it| it["key"] == "kubernetes.io/metadata.name" && it["operator"] == "In") {
            Some(named) => items(&named["values"]).filter_map(Value::as_str).map(|name| Some(name.into())).collect(),
            None => vec![None],
        }
    }

    fn check_state(&self) -> Check {
        let (name, mode) = (self.name(), self.0["spec"]["mode"].as_str().unwrap_or("protect"));
        let detail = format!("ClusterAdmissionPolicy {name} is {}, in {mode} mode", self.state());
        if self.state() == "active" {
            return Check::ok(NAME, detail);
        }
        let server = self.server();
        let fix = format!("see kubectl describe clusteradmissionpolicy {name}, and the log of PolicyServer {server}");
        Check::failed(NAME, detail, fix)
    }

    fn check_settings(&self) -> Check {
        let title = format!("ClusterAdmissionPolicy {}", self.name());
        match rules::read_settings(&self.0["spec"]["settings"]) {
            Ok(_) => Check::ok("settings", format!("those of {title} are valid")),
            Err(error) => Check::invalid_settings(&title, error),
        }
    }
}

/// The Deployment that Kubewarden made for it shows the namespace and the account that it really runs under.
async fn check_server(client: &Client, server: &str, scopes: &BTreeSet<Scope>) -> Vec<Check> {
    let selector = format!("metadata.name=policy-server-{server}");
    let deployments = match Deployment::find(client, None, ("fieldSelector", &selector)).await {
        Ok(deployments) => deployments,
        Err(error) => return vec![Check::warning(SERVER, error, "run this as someone who may list deployments")],
    };
    if deployments.is_empty() {
        let detail = format!("there is no Deployment policy-server-{server}, so its permissions are not checked");
        return vec![Check::warning(SERVER, detail, format!("see kubectl describe policyserver {server}"))];
    }
    let mut checks = Vec::new();
    for deployment in deployments {
        checks.push(check_reads(client, server, &deployment, scopes).await);
        checks.push(deployment.check_pods(client).await);
    }
    checks
}

async fn check_reads(client: &Client, server: &str, deployment: &Deployment, scopes: &BTreeSet<Scope>) -> Check {
    let user = deployment.user();
    for (scope, kind) in scopes.iter().flat_map(|scope| [(scope, Kind::Deployment), (scope, Kind::ReplicaSet)]) {
        let permission =
            Permission { group: kind.group(), resource: kind.plural(), verb: "get", place: Place::Watched };
        match access::is_allowed(client, Some(&user), &permission, scope, None).await {
            Ok(true) => {}
            Ok(false) => {
                let place = scope.as_ref().map_or("all namespaces".into(), |name| format!("namespace {name}"));
                let detail = format!(
                    "PolicyServer {server} runs as {user}, who may not get {} in {place}, so admission lets everything pass",
                    permission.resource
                );
                let fix = format!(
                    "upgrade the chart with --set admission.serviceAccount.namespace={} --set admission.serviceAccount.name={}",
                    deployment.namespace(),
                    deployment.account()
                );
                return Check::failed(SERVER, detail, fix);
            }
            Err(error) => return Check::warning(SERVER, error, MAY_REVIEW),
        }
    }
    Check::ok(SERVER, format!("PolicyServer {server} runs as {user}, who may get deployments and replicasets"))
}
