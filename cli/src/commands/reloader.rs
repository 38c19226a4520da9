//! The part of `scan` that finds Reloader's annotations on the kinds that Reloader restarts and revkeeper does not.

use revkeeper_policy::{
    config::ReloaderRequest,
    model::{Labels, OwnerRef},
    rules,
    settings::{Mode, Settings},
    text::Text,
};
use revkeeper_sidecar::{
    cluster::{Call, Client, Error, Resource},
    evaluator::Evaluator,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    flags::Connection,
    listing::Listing,
    output::{NotFollowed, note},
};

struct OtherKind {
    name: &'static str,
    api_version: &'static str,
    plural: &'static str,
    /// Completes "Reloader ... when its config changes".
    reloader_does: &'static str,
}

const KINDS: [OtherKind; 3] = [
    OtherKind { name: "CronJob", api_version: "batch/v1", plural: "cronjobs", reloader_does: "starts a Job from it" },
    OtherKind { name: "Job", api_version: "batch/v1", plural: "jobs", reloader_does: "runs it again" },
    OtherKind {
        name: "Rollout",
        api_version: "argoproj.io/v1alpha1",
        plural: "rollouts",
        reloader_does: "restarts it",
    },
];

/// An object of one of those kinds, or a template in one, with only the way to the annotations of its pods.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Annotated {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Metadata {
    namespace: Text,
    name: Text,
    labels: Labels,
    annotations: Labels,
    owner_references: Vec<OwnerRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(alias = "jobTemplate")]
    template: Option<Box<Annotated>>,
}

impl Annotated {
    fn asks_for_reloads(&self) -> bool {
        let templates = std::iter::successors(Some(self), |outer| outer.spec.template.as_deref());
        let pod = templates.last().unwrap_or(self);
        ReloaderRequest::of(&self.metadata.annotations, &pod.metadata.annotations)
            .iter()
            .any(ReloaderRequest::asks_for_any)
    }

    /// Its annotations are then those of its CronJob's template, which is reported.
    fn is_from_cron_job(&self) -> bool {
        self.metadata.owner_references.iter().any(|owner| *owner.kind == *"CronJob")
    }
}

/// It lists nothing unless the settings honour Reloader's annotations, and a list that fails is only a warning.
pub async fn not_followed(found: &Listing, connection: &Connection, evaluator: &Evaluator) -> Vec<NotFollowed> {
    let Some(live) = &found.live else { return Vec::new() };
    let settings = evaluator.settings();
    let mut all = Vec::new();
    for scope in connection.scopes(Some(live.client.default_namespace())) {
        let is_honoured = match &scope {
            Some(namespace) => honours(settings, namespace, None),
            None => {
                let mut namespaces = found.cache.index.namespaces();
                honours(settings, "", None) || namespaces.any(|(namespace, _)| honours(settings, namespace, None))
            }
        };
        if !is_honoured {
            continue;
        }
        for kind in &KINDS {
            match kind.opted_in(&live.client, scope.as_deref(), settings).await {
                Ok(objects) => all.extend(objects),
                Err(_) if kind.is_not_served(&live.client).await => {}
                Err(error) => note(format!("warning: Reloader's annotations on {}s go unseen: {error}", kind.name)),
            }
        }
    }
    all
}

fn honours(settings: &Settings, namespace: &str, labels: Option<&Labels>) -> bool {
    let Some(rule) = rules::named(NotFollowed::RULE) else { return false };
    let Some(&key) = rule.keys.iter().find(|key| key.name == "waveAndReloader") else { return false };
    let of_rule = settings.for_workload(rule, namespace, labels);
    !settings.excludes(namespace) && of_rule.mode() != Mode::Off && of_rule.flag(key)
}

impl OtherKind {
    async fn opted_in(
        &self,
        client: &Client,
        namespace: Option<&str>,
        settings: &Settings,
    ) -> Result<Vec<NotFollowed>, Error> {
        let choose = |object: Annotated| {
            let Metadata { namespace, name, labels, .. } = &object.metadata;
            if !object.asks_for_reloads() || object.is_from_cron_job() || !honours(settings, namespace, Some(labels)) {
                return None;
            }
            let reason = format!(
                "Reloader {} when its config changes, and revkeeper follows no {}; keep Reloader for it, or remove \
                 Reloader's annotations",
                self.reloader_does, self.name
            );
            Some(NotFollowed { kind: self.name, namespace: namespace.clone(), name: name.clone(), reason })
        };
        let resource = Resource { api_version: self.api_version, plural: self.plural.into() };
        client.pick(Call::new("list", resource, namespace), choose).await.map(|(objects, _)| objects)
    }

    /// Without the permission, a list is refused even if the cluster has no such kind. Anyone may ask which it has.
    async fn is_not_served(&self, client: &Client) -> bool {
        let group = Resource { api_version: self.api_version, plural: "".into() };
        match client.send(&Call::new("get", group, None)).await {
            Ok(json) => {
                let served: Value = serde_json::from_slice(&json).unwrap_or_default();
                served["resources"].as_array().is_some_and(|all| all.iter().all(|it| it["name"] != self.plural))
            }
            Err(error) => error.code() == Some(404),
        }
    }
}
