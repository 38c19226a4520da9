//! What registries and the chart say of the policy, derived from its metadata and its rules.

use anyhow::{Context, Result};
use revkeeper_policy::{
    rules,
    settings::{EXCLUDED_BY_DEFAULT, Key, Rule},
};
use serde_json::{Map, Value, json};

pub struct Metadata(Value);

impl Metadata {
    pub fn parse(yaml: &str) -> Result<Self> {
        serde_saphyr::from_str(yaml).map(Self).context("the metadata is not YAML")
    }

    pub fn annotation(&self, key: &str) -> Result<&str> {
        self.0["annotations"][key].as_str().with_context(|| format!("the metadata has no annotation {key}"))
    }

    /// For the manifest in `repository`, as oras takes them. OCI allows no line break in one.
    pub fn oci_annotations(&self, repository: &str) -> Value {
        let mut annotations = self.0["annotations"].as_object().cloned().unwrap_or_default();
        annotations.retain(|_, value| value.as_str().is_some_and(|text| !text.contains('\n')));
        annotations.insert("io.kubewarden.policy.ociUrl".into(), repository.into());
        json!({"$manifest": annotations})
    }

    /// Without a `repository` it does not say where to get the policy, which Artifact Hub insists on.
    pub fn artifact_hub(&self, created_at: &str, repository: Option<&str>) -> Result<Value> {
        let of_policy = |key| self.annotation(&format!("io.kubewarden.policy.{key}"));
        let keywords: Vec<&str> = self.annotation("io.artifacthub.keywords")?.split(',').map(str::trim).collect();
        let mut package = json!({
            "version": of_policy("version")?,
            "name": of_policy("title")?,
            "displayName": self.annotation("io.artifacthub.displayName")?,
            "createdAt": created_at,
            "description": of_policy("description")?,
            "license": of_policy("license")?,
            "keywords": keywords,
            "annotations": {
                "kubewarden/mutation": self.0["mutating"].to_string(),
                "kubewarden/resources": self.annotation("io.artifacthub.resources")?,
                "kubewarden/rules": serde_saphyr::to_string(&self.0["rules"])?,
                "kubewarden/contextAwareResources": serde_saphyr::to_string(&self.0["contextAwareResources"])?,
            },
        });
        if let Some(repository) = repository {
            let image = format!("{repository}:v{}", of_policy("version")?);
            package["install"] = format!(
                "```console\nkwctl pull registry://{image}\n```\n\
                 Install it with revkeeper's Helm chart, which adds the permissions and match conditions that it needs.\n"
            )
            .into();
            package["containersImages"] = json!([{"name": "policy", "image": image}]);
        }
        Ok(package)
    }

    /// What the chart's templates need to know.
    pub fn for_chart(&self) -> Value {
        json!({
            "rules": self.0["rules"],
            "contextAwareResources": self.0["contextAwareResources"],
            "annotations": self.0["annotations"],
            "excludeNamespaces": EXCLUDED_BY_DEFAULT,
            "settings": rules::all().map(|rule| (rule.name.into(), describe(rule))).collect::<Map<_, _>>(),
        })
    }
}

fn describe(rule: &Rule) -> Value {
    let form = |key: &Key| format!("{:?}", key.form).to_lowercase();
    let keys = rule.keys.iter().map(|key| (key.name, form(key))).chain([("mode", "mode".into())]);
    json!({"admission": !rules::is_cleanup(rule), "mode": rule.mode.name(), "keys": keys.collect::<Value>()})
}
