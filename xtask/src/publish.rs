//! The documents that tie a published image and chart together.

use anyhow::{Context, Result, ensure};
use serde_json::{Deserializer, Value, json};

use crate::generated::VERSION;

/// One index for all architectures, from the `index.json` of each one's archive, given one after another.
pub fn image_index(indexes: &str) -> Result<Value> {
    let mut manifests: Vec<Value> = Vec::new();
    for index in Deserializer::from_str(indexes).into_iter::<Value>() {
        let index = index.context("an image archive's index.json is not JSON")?;
        let mut manifest = index["manifests"][0].as_object().context("an image archive holds no image")?.clone();
        let names = manifest.remove("annotations").unwrap_or_default();
        let tag = &names["org.opencontainers.image.ref.name"];
        ensure!(*tag == format!("v{VERSION}"), "an image archive has the tag {tag}, not v{VERSION}; run `make image`");
        let manifest = Value::Object(manifest);
        let platform = &manifest["platform"];
        ensure!(manifests.iter().all(|it| it["platform"] != *platform), "two image archives are for {platform}");
        manifests.push(manifest);
    }
    ensure!(!manifests.is_empty(), "no image archive was given");
    Ok(json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": manifests}))
}

/// Fills the chart's three empty references in. It edits the text, so that `helm show values` keeps the comments.
pub fn chart_values(values: &str, module: &str, repository: &str, digest: &str) -> Result<String> {
    let mut values = values.to_owned();
    for (key, value) in [("module", module), ("    repository", repository), ("    digest", digest)] {
        let empty = format!("\n{key}: \"\"\n");
        ensure!(values.matches(&empty).count() == 1, "chart/values.yaml must have one line `{}`", empty.trim());
        values = values.replace(&empty, &format!("\n{key}: {}\n", json!(value)));
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(architecture: &str, version: &str) -> String {
        let names = json!({"org.opencontainers.image.ref.name": format!("v{version}")});
        json!({"manifests": [{"platform": {"architecture": architecture}, "annotations": names}]}).to_string()
    }

    #[test]
    fn the_index_takes_one_image_of_this_version_for_each_architecture() {
        let (amd64, arm64) = (index("amd64", VERSION), index("arm64", VERSION));

        let both = image_index(&format!("{amd64}{arm64}")).unwrap();

        let platforms = ["amd64", "arm64"].map(|it| json!({"platform": {"architecture": it}}));
        assert_eq!(both["manifests"], json!(platforms));
        for (indexes, cause) in [
            (amd64.repeat(2), "two image archives"),
            (index("amd64", "0.0.0"), "run `make image`"),
            (String::new(), "no image archive"),
            ("{}".into(), "holds no image"),
        ] {
            let error = image_index(&indexes).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn pinning_changes_three_values_and_nothing_else() {
        let values = include_str!("../../chart/values.yaml");
        let mut expected: Value = serde_saphyr::from_str(values).unwrap();
        expected["module"] = "m".into();
        expected["sidecar"]["image"]["repository"] = "r".into();
        expected["sidecar"]["image"]["digest"] = "d".into();

        let pinned = chart_values(values, "m", "r", "d").unwrap();

        assert_eq!(serde_saphyr::from_str::<Value>(&pinned).unwrap(), expected);
        assert!(chart_values(&pinned, "m", "r", "d").unwrap_err().to_string().contains("one line `module: \"\"`"));
    }
}
