//! The files in the repository that are derived from others, and the version that they must all have.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{declared, package::Metadata};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const METADATA: &str = "policy-metadata.yml";
const PACKAGE: &str = "artifacthub-pkg.yml";
const CHART: &str = "chart/Chart.yaml";
const CHART_POLICY: &str = "chart/files/policy.json";
const CHART_PERMISSIONS: &str = "chart/files/permissions.yaml";
const RULES_PAGE: &str = "docs/reference/rules.md";
const SETTINGS_PAGE: &str = "docs/reference/settings.md";

/// Gives a file's content by its path in the repository.
type Read<'a> = &'a dyn Fn(&str) -> Result<String>;

pub fn read(path: &str) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {path}; run this in the repository's root"))
}

pub fn metadata(read: Read<'_>) -> Result<Metadata> {
    Metadata::parse(&read(METADATA)?)
}

pub fn write() -> Result<()> {
    files(&read)?
        .into_iter()
        .try_for_each(|(path, content)| fs::write(path, content).with_context(|| format!("cannot write {path}")))
}

/// `tag` is the Git tag of a release.
pub fn check(read: Read<'_>, tag: Option<&str>) -> Result<()> {
    let chart = yaml(read, CHART)?;
    let policy = metadata(read)?;
    for (place, version) in [
        (METADATA, policy.annotation("io.kubewarden.policy.version").ok()),
        ("chart/Chart.yaml (version)", chart["version"].as_str()),
        ("chart/Chart.yaml (appVersion)", chart["appVersion"].as_str()),
    ] {
        ensure!(
            version == Some(VERSION),
            "{place} has version {}, and Cargo.toml {VERSION}",
            version.unwrap_or("none")
        );
    }
    if let Some(tag) = tag {
        ensure!(tag == format!("v{VERSION}"), "the tag is {tag}, and Cargo.toml calls for v{VERSION}");
    }
    for (path, content) in files(read)? {
        ensure!(read(path).is_ok_and(|found| found == content), "{path} is out of date; run `make generate`");
    }
    Ok(())
}

/// A version keeps the date on which its file was first generated.
pub fn artifact_hub(read: Read<'_>, repository: Option<&str>) -> Result<String> {
    let (policy, old) = (metadata(read)?, yaml(read, PACKAGE).unwrap_or_default());
    let now = format!("{:.0}", jiff::Timestamp::now());
    let version = policy.annotation("io.kubewarden.policy.version")?;
    let created_at = old["createdAt"].as_str().filter(|_| old["version"] == version).unwrap_or(&now);
    let package = serde_saphyr::to_string(&policy.artifact_hub(created_at, repository)?)?;
    let lacking =
        if repository.is_none() { "# `make push` leaves a copy in dist/ that says where to pull from.\n" } else { "" };
    Ok(format!("# Generated from {METADATA}.\n{lacking}{package}"))
}

fn files(read: Read<'_>) -> Result<[(&'static str, String); 5]> {
    Ok([
        (PACKAGE, artifact_hub(read, None)?),
        (CHART_POLICY, format!("{:#}\n", metadata(read)?.for_chart())),
        (CHART_PERMISSIONS, declared::permissions()),
        (RULES_PAGE, declared::rules_page(&read(RULES_PAGE)?).context(RULES_PAGE)?),
        (SETTINGS_PAGE, declared::settings_page(&read(SETTINGS_PAGE)?).context(SETTINGS_PAGE)?),
    ])
}

fn yaml(read: Read<'_>, path: &str) -> Result<Value> {
    serde_saphyr::from_str(&read(path)?).with_context(|| format!("{path} is not YAML"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn committed(path: &str) -> Result<String> {
        read(&format!("{}/../{path}", env!("CARGO_MANIFEST_DIR")))
    }

    #[test]
    fn nothing_has_drifted() {
        check(&committed, Some(&format!("v{VERSION}"))).unwrap();
    }

    #[test]
    fn every_drift_is_named() {
        for (file, from, to, cause) in [
            (METADATA, "version: ", "version: 9", "policy-metadata.yml has version 9"),
            (CHART, "\nversion: ", "\nversion: 9", "(version) has version 9"),
            (CHART, "appVersion: ", "appVersion: 9", "(appVersion) has version 9"),
            (PACKAGE, "\nversion: ", "\nversion: 9", "artifacthub-pkg.yml is out of date"),
            (METADATA, "[pods]", "[jobs]", "artifacthub-pkg.yml is out of date"),
            (CHART_POLICY, "enforce", "report", "policy.json is out of date"),
            (CHART_PERMISSIONS, "delete", "patch", "permissions.yaml is out of date"),
            (RULES_PAGE, "| enforce |", "| report |", "rules.md is out of date"),
            (SETTINGS_PAGE, "keepNewest: 2", "keepNewest: 3", "settings.md is out of date"),
        ] {
            let edited = |path: &str| committed(path).map(|it| if path == file { it.replace(from, to) } else { it });
            let error = check(&edited, None).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!(check(&committed, Some("v9.9.9")).unwrap_err().to_string().starts_with("the tag is v9.9.9"));
    }
}
