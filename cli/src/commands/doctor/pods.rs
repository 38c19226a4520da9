//! Whether the pods of an install's Deployment are ready.

use revkeeper_policy::model::{Kind, Object};
use revkeeper_sidecar::cluster::Client;

use super::Check;
use crate::commands::install::Deployment;

impl Deployment {
    pub(super) async fn check_pods(&self, client: &Client) -> Check {
        const NAME: &str = "pods";
        let labels = self.0["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let labels: Vec<_> = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
        let found = match client.list_all(Kind::Pod, self.namespace(), &labels.join(",")).await {
            Ok(found) => found,
            Err(error) => return Check::warning(NAME, error, "run this as someone who may list pods"),
        };
        let (mut ready, mut trouble) = (0, None);
        for object in &found {
            match object {
                Object::Pod(pod) if pod.is_serving() => ready += 1,
                Object::Pod(pod) if pod.is_live() => {
                    let why = pod.trouble.as_deref().unwrap_or("it has not started");
                    trouble = Some(format!("; {} is not: {why}", pod.meta.name));
                }
                _ => {}
            }
        }
        let wanted = self.0["spec"]["replicas"].as_u64().unwrap_or(1);
        let detail =
            format!("{} has {ready} of {wanted} ready{}", self.title(), trouble.as_deref().unwrap_or_default());
        let fix = format!("see kubectl describe deployment,pods -n {} -l {}", self.namespace(), labels.join(","));
        if wanted == 0 {
            let scale = format!("kubectl scale deployment/{} -n {} --replicas=2", self.name(), self.namespace());
            Check::failed(NAME, detail, scale)
        } else if ready == 0 {
            Check::failed(NAME, detail, fix)
        } else if ready < wanted || trouble.is_some() {
            Check::warning(NAME, detail, fix)
        } else {
            Check::ok(NAME, detail)
        }
    }
}
