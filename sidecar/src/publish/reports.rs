//! One OpenReports `Report` for each namespace that has open findings.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use kube::api::{Patch, PatchParams};
use revkeeper_policy::{
    model::FIELD_MANAGER,
    protocol::Severity,
    text::{Text, clip, printable},
};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Publisher;
use crate::{
    cluster::{Call, Error, Partial, Resource},
    controller::Finding,
    writer::reference_to,
};

/// With messages of the greatest length, so many results take under a third of what etcd stores.
const MOST_RESULTS: usize = 200;
const MOST_CHARS: usize = 1000;
/// A report that keeps changing is rewritten this often.
const LEAST_AGE: Duration = Duration::from_secs(5);
/// Kubewarden's scanner deletes the reports that have its own name here.
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// By namespace, each report as it was last written, and when. `None` until those in the cluster have been listed.
#[derive(Default)]
pub struct Reports(Option<BTreeMap<Text, (Value, Option<Instant>)>>);

impl Reports {
    pub async fn publish(&mut self, publisher: &Publisher, findings: &[&Finding]) -> Result<(), Error> {
        let written = match &mut self.0 {
            Some(written) => written,
            unread => {
                unread.insert(list(publisher).await?.into_iter().map(|name| (name, Default::default())).collect())
            }
        };
        let mut open = BTreeMap::<&Text, Vec<&Finding>>::new();
        for finding in findings.iter().filter(|finding| finding.opened.is_some()) {
            open.entry(&finding.owner.namespace).or_default().push(finding);
        }

        let mut outcome = Ok(());
        for namespace in Vec::from_iter(written.keys().filter(|namespace| !open.contains_key(namespace)).cloned()) {
            match publisher.send(&Call::new("delete", reports(), Some(&namespace)).name(&publisher.name)).await {
                Ok(false) => return Ok(()),
                Err(error) if error.code() != Some(404) => outcome = Err(error),
                _ => drop(written.remove(&namespace)),
            }
        }
        for (namespace, findings) in open {
            let report = report(&publisher.name, findings);
            let (last, at) = written.entry(namespace.clone()).or_default();
            if *last == report || at.is_some_and(|at| at.elapsed() < LEAST_AGE) {
                continue;
            }
            let params = PatchParams::apply(FIELD_MANAGER).force().validation_strict();
            let call = Call::new("patch", reports(), Some(namespace));
            let call =
                call.built_by(|request| request.patch_metadata(&publisher.name, &params, &Patch::Apply(&report)));
            match publisher.send(&call).await {
                Ok(false) => return Ok(()),
                Ok(true) => (*last, *at) = (report, Some(Instant::now())),
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }
}

/// The namespaces that have this install's report.
async fn list(publisher: &Publisher) -> Result<Vec<Text>, Error> {
    let mut namespaces = Vec::new();
    for scope in &publisher.scopes {
        let call = Call::new("list", reports(), scope.as_deref()).metadata_only();
        let call = call.query("labelSelector", format!("{MANAGED_BY}=revkeeper"));
        let own = |Partial { metadata }| (metadata.name == publisher.name).then_some(metadata.namespace);
        namespaces.extend(publisher.client.pick(call, own).await?.0);
    }
    Ok(namespaces)
}

/// The summary counts every finding. Where there are too many to list, the least severe are left out.
fn report(name: &str, mut findings: Vec<&Finding>) -> Value {
    findings.sort_by_key(|finding| (Reverse(finding.directive.severity), &finding.directive.target));
    let failed = findings.iter().filter(|finding| finding.directive.severity == Severity::Critical).count();
    json!({
        "apiVersion": reports().api_version,
        "kind": "Report",
        "metadata": {"name": name, "labels": {MANAGED_BY: "revkeeper"}},
        "source": "revkeeper",
        "summary": {"pass": 0, "fail": failed, "warn": findings.len() - failed, "error": 0, "skip": 0},
        "results": Vec::from_iter(findings.iter().take(MOST_RESULTS).map(|finding| result(finding))),
    })
}

fn result(finding: &Finding) -> Value {
    let Finding { directive, opened, .. } = finding;
    let (result, severity) = match directive.severity {
        Severity::Critical => ("fail", "high"),
        Severity::Warning => ("warn", "medium"),
        Severity::Info => ("warn", "info"),
    };
    let text = |text: &str| clip(&printable(text), MOST_CHARS).into_owned();
    // Policy Reporter notifies once for each result ID, which it would otherwise make from the message.
    let mut properties = json!({"resultID": directive.id.clone()});
    if let Some(fix) = &directive.fix {
        properties["fix"] = text(fix).into();
    }
    json!({
        "source": "revkeeper",
        "policy": directive.rule,
        "rule": directive.rule,
        "result": result,
        "severity": severity,
        "timestamp": {"seconds": opened.unwrap_or_default().unix(), "nanos": 0},
        "resources": [reference_to(&directive.target)],
        "message": text(&finding.with_refusal(&directive.reason_without_fix())),
        "properties": properties,
    })
}

fn reports() -> Resource {
    Resource { api_version: "openreports.io/v1alpha1", plural: "reports".into() }
}
