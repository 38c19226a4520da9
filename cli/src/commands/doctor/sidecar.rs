//! The sidecars that the chart installed: their pods, their settings, and the permissions that those settings need.

use revkeeper_policy::settings::Settings;
use revkeeper_sidecar::cluster::{Client, lease};

use super::{Check, MAY_REVIEW, Status, access};
use crate::{
    commands::install::{Deployment, Unusable},
    flags::Doctor,
};

const NAME: &str = "sidecar";

/// `given` are the settings of this command.
pub async fn check(client: &Client, args: &Doctor, given: &Settings) -> Vec<Check> {
    let namespace = args.lease.lease_namespace.as_deref();
    let deployments = match Deployment::sidecars(client, namespace).await {
        Ok(deployments) => deployments,
        Err(error) => {
            let fix = "run this as someone who may list deployments, or give the install's --lease-namespace";
            return vec![Check::warning(NAME, format!("no install is checked: {error}"), fix)];
        }
    };
    if deployments.is_empty() {
        let place = namespace.map(|name| format!(" in namespace {name}")).unwrap_or_default();
        return vec![Check::ok(NAME, format!("the chart has installed none{place}"))];
    }
    let mut checks = Vec::new();
    for deployment in deployments {
        checks.push(deployment.check_pods(client).await);
        let installed = match settings(client, &deployment).await {
            Ok(installed) => installed,
            Err(check) => {
                checks.push(check);
                continue;
            }
        };
        let detail = format!("those of {} are valid", deployment.title());
        if args.policy.settings.is_some() && installed != *given {
            let fix = "upgrade the chart with these settings, or leave --settings out";
            checks.push(Check::warning("settings", format!("{detail}, but differ from --settings"), fix));
        } else {
            checks.push(Check::ok("settings", detail));
        }
        checks.extend(check_permissions(client, &deployment, &installed).await);
    }
    checks
}

/// The settings in its ConfigMap, or the check that says why they cannot be had.
async fn settings(client: &Client, deployment: &Deployment) -> Result<Settings, Check> {
    match deployment.settings(client).await {
        Ok((settings, _)) => Ok(settings),
        Err(Unusable::NotTheCharts) => Err(not_the_charts(deployment, "settings")),
        Err(missing @ Unusable::Missing { .. }) => {
            Err(Check::failed("settings", missing, "upgrade the chart to put it back"))
        }
        Err(Unusable::Unreadable(error)) => {
            Err(Check::warning("settings", error, "run this as someone who may get configmaps"))
        }
        Err(Unusable::Invalid { place, cause }) => Err(Check::invalid_settings(&place, cause)),
    }
}

/// Checks its own account against its own flags and settings.
async fn check_permissions(client: &Client, deployment: &Deployment, settings: &Settings) -> Vec<Check> {
    let Some((connection, run)) = deployment.flags() else { return vec![not_the_charts(deployment, "flags")] };
    let user = deployment.user();
    let needs = access::Needs {
        user: Some(&user),
        settings,
        scopes: connection.scopes(None),
        enforce: run.enforce,
        selects_namespaces: run.enforce_namespace_selector.is_some(),
        outlets: run.publishing.outlets(),
        has_key_file: run.digest.digest_key_file.is_some(),
        lease_namespace: run.lease.lease_namespace.unwrap_or_else(|| deployment.namespace().into()),
        lease_name: run.lease.lease_name.as_deref().unwrap_or(lease::DEFAULT_NAME),
    };
    let mut checks = match access::check(client, &needs).await {
        Ok(checks) => checks,
        Err(error) => return vec![Check::warning(NAME, error, MAY_REVIEW)],
    };
    checks.retain(|check| check.status != Status::Ok);
    if checks.is_empty() {
        let job = if run.enforce { "enforce" } else { "report" };
        return vec![Check::ok(NAME, format!("{user} has the permissions to {job} with the installed settings"))];
    }
    checks.into_iter().map(|check| Check { name: NAME, detail: format!("{user} {}", check.detail), ..check }).collect()
}

fn not_the_charts(deployment: &Deployment, what: &str) -> Check {
    let detail = format!("the {what} of {} are not as this release's chart gives them", deployment.title());
    Check::warning(NAME, detail, "give this command the sidecar's flags, and --as its account")
}
