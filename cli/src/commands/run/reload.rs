//! Taking up changes to the settings file.
//!
//! It is read rather than watched, which works the same for an editor's rename and a ConfigMap volume's symlink swap.

use std::{path::Path, time::Duration};

use anyhow::Result;
use revkeeper_inventory::settings_file;
use revkeeper_sidecar::controller::Controller;
use tracing::{error, info};

use crate::{
    failure::{bad_input, read_small},
    policy,
};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The file's bytes, or why they cannot be read.
pub type Content = Result<Vec<u8>, String>;

pub fn content(path: &Path) -> Content {
    read_small(path).map_err(|error| error.to_string())
}

/// `handled` is the content from before the evaluator was started.
pub async fn follow(controller: &Controller, path: &Path, mut handled: Content) -> ! {
    let mut seen = handled.clone();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        // Half of a file can be valid, and what it lacks would fall back to defaults that delete things.
        // So a change counts once it has stayed the same for two looks.
        let before = std::mem::replace(&mut seen, content(path));
        if seen != before || seen == handled {
            continue;
        }
        handled.clone_from(&seen);
        let outcome = apply(controller, path, &seen);
        controller.metrics.settings_valid.set(outcome.is_ok().into());
        match outcome {
            Ok(()) => info!("reloaded the settings from {}", path.display()),
            Err(error) => error!("keeping the last good settings: {error:#}"),
        }
    }
}

fn apply(controller: &Controller, path: &Path, content: &Content) -> Result<()> {
    let bytes = content.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?;
    refuse_empty(path, bytes)?;
    controller.replace_evaluator(policy::with_settings(&controller.evaluator(), path, bytes)?);
    Ok(())
}

/// A file that was blanked or commented out would mean the defaults, which enforce and exclude little.
pub fn refuse_empty(path: &Path, bytes: &[u8]) -> Result<()> {
    if settings_file::parse(bytes).is_ok_and(|file| file.document.is_null()) {
        return Err(bad_input(format!(
            "{} is empty, or holds only comments, --- or null; for the defaults, write {{}}",
            path.display()
        )));
    }
    Ok(())
}
