//! From `--policy` and `--settings` to an evaluator.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use http::Uri;
use revkeeper_inventory::settings_file::{self, SettingsFile};
use revkeeper_policy::rules;
use revkeeper_sidecar::evaluator::{Evaluator, Policy, Remote, SettingsError};

use crate::{
    failure::{bad_input, read_small},
    flags,
};

/// The install that the flags have adopted, if any, gives the settings where no file does.
pub async fn start(flags: &flags::Policy) -> Result<Evaluator> {
    // A mistake in the file is reported before anything is downloaded or waited for.
    let file = match &flags.settings {
        Some(path) => Some((path, parse(path, &read_small(path)?)?)),
        None => None,
    };
    let mut evaluator = match &flags.policy {
        Some(name) => {
            let policy = load(name, flags).await?;
            Evaluator::start(policy).await.with_context(|| format!("policy {name}"))?
        }
        None => Evaluator::start(Policy::Linked).await?,
    };
    let install = flags.install.get();
    evaluator.enforced = install.and_then(|install| install.enforced.clone());
    match (file, install) {
        (Some((path, file)), _) => with_file(&evaluator, path, &file),
        (None, Some(install)) if !evaluator.has_own_settings() => {
            let evaluator = evaluator.with_settings(install.settings.clone());
            evaluator.map_err(|error| anyhow!("the policy refuses the settings: {error}"))
        }
        (None, _) => Ok(evaluator),
    }
}

/// The same policy with the settings in `bytes`, which were read from `path`.
pub fn with_settings(evaluator: &Evaluator, path: &Path, bytes: &[u8]) -> Result<Evaluator> {
    with_file(evaluator, path, &parse(path, bytes)?)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<SettingsFile> {
    let file = settings_file::parse(bytes).map_err(|error| bad_input(format!("{}: {error}", path.display())))?;
    rules::read_settings(&file.document).map_err(|error| invalid(path, &file, &error.to_string()))?;
    Ok(file)
}

fn with_file(evaluator: &Evaluator, path: &Path, file: &SettingsFile) -> Result<Evaluator> {
    evaluator.with_settings(file.document.clone()).map_err(|error| match error {
        SettingsError::Invalid(message) => invalid(path, file, &message),
        SettingsError::ServerDiffers => bad_input(
            "the policy-server judges by its own settings, and they differ from --settings; change them there, or leave \
             --settings out",
        ),
    })
}

fn invalid(path: &Path, file: &SettingsFile, message: &str) -> anyhow::Error {
    bad_input(format!("{}: {}", path.display(), file.locate(message)))
}

/// `name` is a module's path, a `registry://` reference or a policy-server's URL.
async fn load(name: &str, flags: &flags::Policy) -> Result<Policy> {
    if name.contains("://") && !name.starts_with("registry://") {
        let remote = Remote::new(server_url(name)?)?;
        remote.wait(flags.policy_wait).await;
        return Ok(Policy::Remote(remote.into()));
    }
    #[cfg(feature = "wasm")]
    return crate::module::load(name, flags.policy_plain_http).await;
    #[cfg(not(feature = "wasm"))]
    Err(bad_input(
        "this build of revkeeper lacks the feature `wasm`, so it cannot run a module; leave --policy out to use the \
         built-in policy, which has the same rules",
    ))
}

fn server_url(text: &str) -> Result<Uri> {
    let is_usable =
        |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.path().contains("/validate_raw/");
    text.parse().ok().filter(is_usable).ok_or_else(|| {
        bad_input(format!(
            "--policy {text}: expected a .wasm file, registry://HOST/NAME:TAG or http(s)://HOST/validate_raw/ID"
        ))
    })
}
