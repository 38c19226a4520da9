//! `doctor`: is everything in place for the sidecar and the policy, and if not, what fixes it. Never writes.

mod access;
mod admission;
mod pods;
mod sidecar;
mod unattended;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use revkeeper_policy::{protocol::SCHEMA, settings::Settings, text::printable};
use revkeeper_sidecar::cluster::{
    Client, Error,
    lease::{self, Found, Seen},
};
use serde::Serialize;

use crate::{
    flags::{Connection, Doctor},
    output::{self, Printable},
};

/// `matchConditions`, which keep a slow policy from holding up pods, are stable from this version.
const OLDEST_MINOR: u32 = 30;
const MAY_REVIEW: &str = "run this as someone who may review access";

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

    fn invalid_settings(place: &str, cause: impl std::fmt::Display) -> Self {
        let fix = "correct them; if a later release is installed, run that release's doctor";
        Self::failed("settings", format!("those of {place} are invalid: {cause}"), fix)
    }
}

#[derive(Serialize)]
struct Checks {
    checks: Vec<Check>,
}

pub async fn run(connection: &Connection, args: &Doctor) -> Result<ExitCode> {
    let settings = args.policy.start(connection).await?.settings().clone();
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
            let (namespace, name) = (args.lease.lease_namespace.as_deref(), args.lease.lease_name.as_deref());
            let leases = lease::search(&client, namespace, name).await;
            let seen = leases.as_ref().map_or(&[][..], |found| &found.leases);
            checks.extend(check_permissions(&client, connection, args, &settings, seen).await);
            checks.extend(admission::check(&client).await);
            checks.extend(sidecar::check(&client, args, &settings).await);
            checks.extend(unattended::check(&client, &connection.scopes(None), leases.as_ref().ok()).await);
            checks.extend(leader(leases, args));
        }
    }
    if args.digest.digest_key_file.is_some() {
        checks.push(args.digest.load(&args.policy).map(|_| Check::ok("digest key", "usable"))?);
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

/// Checks the permissions of a sidecar with this command's flags.
async fn check_permissions(
    client: &Client,
    connection: &Connection,
    args: &Doctor,
    settings: &Settings,
    leases: &[Seen],
) -> Vec<Check> {
    let user = args.checked_user.as_deref();
    let own_namespace = user.and_then(access::account_namespace).map_or_else(|| client.default_namespace(), Into::into);
    let lease_namespace = args.lease.lease_namespace.clone().unwrap_or(own_namespace);
    // By default the chart gives a release's Lease and its account the same name.
    let account = user.and_then(|user| user.rsplit(':').next());
    let there: Vec<&str> = leases.iter().filter(|it| *it.namespace == *lease_namespace).map(|it| &*it.name).collect();
    let lease_name = match (args.lease.lease_name.as_deref(), account, &there[..]) {
        (Some(given), _, _) => given,
        (None, Some(account), _) if there.contains(&account) => account,
        (None, _, [only]) => only,
        (None, Some(account), []) if account.starts_with(lease::DEFAULT_NAME) => account,
        _ => lease::DEFAULT_NAME,
    };
    let needs = access::Needs {
        user,
        settings,
        scopes: connection.scopes(None),
        enforce: args.enforce,
        selects_namespaces: args.enforce_namespace_selector.is_some(),
        outlets: args.publishing.outlets(),
        has_key_file: args.digest.digest_key_file.is_some(),
        lease_namespace,
        lease_name,
    };
    let checks = access::check(client, &needs).await;
    checks.unwrap_or_else(|error| vec![Check::failed(access::NAME, error, MAY_REVIEW)])
}

fn leader(found: Result<Found, Error>, args: &Doctor) -> Vec<Check> {
    const NAME: &str = "leader";
    const FIX: &str = "run this as someone who may list leases, or give --lease-namespace and --lease-name";
    let Found { leases, refusal } = match found {
        Ok(found) => found,
        Err(error) => return vec![Check::warning(NAME, error, "run this again once the API server answers")],
    };
    let mut checks = overlaps(&leases);
    for Seen { namespace, name, holder, enforces, stop, watched } in leases {
        let covered = watched.map(|names| format!(" for namespace {}", names.join(", "))).unwrap_or_default();
        if let Some(holder) = holder {
            let only = if enforces { "" } else { ", and only publishes findings" };
            checks.push(Check::ok(NAME, format!("{holder} holds Lease {namespace}/{name}{covered}{only}")));
        }
        if let Some(why) = stop {
            let resume = format!("kubectl annotate lease/{name} -n {namespace} {}-", lease::STOP_ANNOTATION);
            checks.push(Check::warning("stop switch", format!("it is on{covered}: {why}"), resume));
        }
    }
    if checks.iter().any(|check| check.name == NAME) {
        return checks;
    }
    let named = args.lease.lease_name.as_ref().map(|name| format!(" named {name}")).unwrap_or_default();
    let detail = format!("no sidecar holds a Lease{named}, so nothing is being enforced");
    checks.push(match refusal {
        Some(error) => Check::warning(NAME, format!("no sidecar holds a Lease that can be seen: {error}"), FIX),
        None if args.enforce => Check::warning(NAME, detail, "start `revkeeper run --enforce`, or read its log"),
        None => Check::ok(NAME, detail),
    });
    checks
}

/// Sidecars under different Leases know nothing of each other's evictions.
fn overlaps(leases: &[Seen]) -> Vec<Check> {
    let enforcing = Vec::from_iter(leases.iter().filter(|lease| lease.holder.is_some() && lease.enforces));
    let pairs = enforcing.iter().enumerate().flat_map(|(at, one)| enforcing[..at].iter().map(move |it| (it, one)));
    let check = |(one, other): (&&Seen, &&Seen)| {
        let shared = match one.watched.as_ref().or(other.watched.as_ref()) {
            Some(names) => format!("namespace {}", names.iter().find(|name| other.covers(name))?),
            None => "every namespace".into(),
        };
        let [one, other] = [one, other].map(|lease| format!("{}/{}", lease.namespace, lease.name));
        let detail = format!("the sidecars of Leases {one} and {other} both enforce, and both watch {shared}");
        Some(Check::warning("overlap", detail, "give each namespace to one sidecar"))
    };
    pairs.filter_map(check).collect()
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
