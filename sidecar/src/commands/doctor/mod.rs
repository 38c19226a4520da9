//! `doctor`: is everything in place for the sidecar and the policy, and if not, what mends it. Never writes.

mod access;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use revkeeper_policy::{rules, settings::Mode, snapshot::SCHEMA, text::printable};
use serde::Serialize;
use serde_json::Value;

use crate::{
    cli::{Connection, Doctor},
    cluster::{Call, Client, Resource, lease},
    output::{self, Printable},
};

/// `matchConditions`, which keep a slow policy from holding up pods, are stable from this version.
const OLDEST_MINOR: u32 = 30;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Check {
    fn ok(name: &'static str, detail: impl ToString) -> Self {
        Self { name, status: Status::Ok, detail: detail.to_string(), fix: None }
    }

    fn warning(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { name, status: Status::Warning, detail: detail.to_string(), fix: Some(fix.to_string()) }
    }

    fn failed(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { status: Status::Failed, ..Self::warning(name, detail, fix) }
    }
}

#[derive(Serialize)]
struct Checks {
    checks: Vec<Check>,
}

pub async fn run(connection: &Connection, args: &Doctor) -> Result<ExitCode> {
    let settings = args.policy.start(connection).await?.settings().unwrap_or_default();
    let policy = args.policy.policy.as_deref().unwrap_or("the built-in policy");
    let own = format!(
        "revkeeper {}; {policy} answers in schema {SCHEMA} and accepts the settings",
        env!("CARGO_PKG_VERSION")
    );
    let mut checks = vec![Check::ok("version", own)];

    match connect(connection).await {
        Err(error) => checks.push(Check::failed(
            "connection",
            format!("{error:#}"),
            "check --kubeconfig and --context; `kubectl cluster-info` should work with the same ones",
        )),
        Ok((client, version)) => {
            checks.extend([Check::ok("connection", client.address()), kubernetes(&version)]);
            checks.extend(access::check(&client, connection, args, &settings).await);
            checks.push(admission(&client).await);
            checks.extend(leader(&client, args).await);
        }
    }
    let tracks_config = rules::named("config-change").is_some_and(|rule| settings.of(rule).mode() != Mode::Off);
    if args.digest.digest_key_file.is_some() {
        checks.push(args.digest.load().map(|_| Check::ok("digest key", "usable"))?);
    } else if tracks_config && args.enforce && args.as_user.is_none() {
        let detail = "there is none, so a workload's labels would let a reader test guesses at its Secrets";
        checks.push(Check::warning(
            "digest key",
            detail,
            "give --digest-key-file; make one with: openssl rand -hex 32",
        ));
    }

    let failed = checks.iter().any(|check| check.status == Status::Failed);
    output::print(args.output, &Checks { checks })?;
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn connect(connection: &Connection) -> Result<(Client, String)> {
    let client = connection.connect().await?;
    let version = client.version().await?;
    Ok((client, version))
}

fn kubernetes(version: &str) -> Check {
    match version.split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok()) {
        Some(OLDEST_MINOR..) => Check::ok("kubernetes", version),
        _ => Check::warning(
            "kubernetes",
            format!("{version} is not supported"),
            format!("use 1.{OLDEST_MINOR} or later"),
        ),
    }
}

async fn admission(client: &Client) -> Check {
    const NAME: &str = "admission";
    let resource = Resource { api_version: "policies.kubewarden.io/v1", plural: "clusteradmissionpolicies".into() };
    let mut ours: Vec<Value> = Vec::new();
    let take = |policy: Value| {
        let is_ours = |name: &Value| name.as_str().is_some_and(|name| name.contains("revkeeper"));
        if is_ours(&policy["metadata"]["name"]) || is_ours(&policy["spec"]["module"]) {
            ours.push(policy);
        }
    };
    match client.each(Call::new("list", resource, None), take).await {
        Err(error) if error.code() == Some(404) => {
            let detail = "Kubewarden is not installed, so no admission rule runs; the sidecar works without it";
            return Check::warning(NAME, detail, "install Kubewarden, then the chart's admission half");
        }
        Err(error) => return Check::warning(NAME, error, "run this as someone who may list clusteradmissionpolicies"),
        Ok(_) => {}
    }
    let is_active = |policy: &&Value| policy["status"]["policyStatus"] == "active";
    let Some(policy) = ours.iter().find(is_active).or(ours.first()) else {
        return Check::warning(NAME, "no ClusterAdmissionPolicy loads revkeeper", "install the chart's admission half");
    };
    let text = |value: &Value, unset| value.as_str().unwrap_or(unset).to_string();
    let (name, state) =
        (text(&policy["metadata"]["name"], ""), text(&policy["status"]["policyStatus"], "without a status"));
    let detail =
        format!("ClusterAdmissionPolicy {name} is {state}, in {} mode", text(&policy["spec"]["mode"], "protect"));
    if is_active(&policy) {
        return Check::ok(NAME, detail);
    }
    let server = text(&policy["spec"]["policyServer"], "default");
    Check::failed(
        NAME,
        detail,
        format!("see kubectl describe clusteradmissionpolicy {name}, and the log of PolicyServer {server}"),
    )
}

async fn leader(client: &Client, args: &Doctor) -> Vec<Check> {
    const NAME: &str = "leader";
    let name = &args.lease.lease_name;
    let leases = match lease::find(client, args.lease.lease_namespace.as_deref(), name).await {
        Ok(leases) => leases,
        Err(error) => return vec![Check::warning(NAME, error, "run this as someone who may get leases")],
    };
    let mut checks = Vec::new();
    for lease::Seen { namespace, holder, stop } in leases {
        checks.extend(holder.map(|holder| Check::ok(NAME, format!("{holder} holds Lease {namespace}/{name}"))));
        let resume = format!("kubectl annotate lease/{name} -n {namespace} {}-", lease::STOP_ANNOTATION);
        checks.extend(stop.map(|why| Check::warning("stop switch", format!("it is on: {why}"), resume)));
    }
    if !checks.iter().any(|check| check.name == NAME) {
        let detail = format!("no sidecar holds a Lease named {name}, so nothing is being enforced");
        checks.push(match args.enforce {
            true => Check::warning(NAME, detail, "start `revkeeper run --enforce`, or read its log"),
            false => Check::ok(NAME, detail),
        });
    }
    checks
}

impl Printable for Checks {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for Check { name, status, detail, fix } in &self.checks {
            let status = match status {
                Status::Ok => "ok",
                Status::Warning => "warning",
                Status::Failed => "FAILED",
            };
            writeln!(out, "{status:<9}{name:<13}{}", printable(detail))?;
            fix.iter().try_for_each(|fix| writeln!(out, "{:22}fix: {}", "", printable(fix)))?;
        }
        Ok(())
    }
}
