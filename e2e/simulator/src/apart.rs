//! Playing a story in a process of its own.

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use revkeeper_e2e_common::report::Report;

use crate::{
    play::{self, Ending},
    story::Story,
};

/// The first argument of a process that plays the story in the folder that the second names.
pub const PLAY: &str = "play";
const STORY: &str = "story.json";
const ENDING: &str = "ending.json";
const ERRORS: &str = "errors.txt";

/// `program` is `simulate`. A process that panics has failed too. All that happens goes to `trace`, if there is one.
pub fn play(program: &Path, story: &Story, trace: Option<&Path>) -> Result<Ending> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(STORY), serde_json::to_vec(&(story, trace.is_some()))?)?;
    let errors = trace.map_or_else(|| folder.path().join(ERRORS), Path::to_owned);
    let file = File::create(&errors).with_context(|| format!("cannot create {}", errors.display()))?;
    let output = if trace.is_some() { file.try_clone()?.into() } else { Stdio::null() };
    let mut command = Command::new(program);
    command.arg(PLAY).arg(folder.path()).env_clear().stdin(Stdio::null()).stdout(output).stderr(file);
    if command.status()?.success() {
        return Ok(serde_json::from_slice(&fs::read(folder.path().join(ENDING))?)?);
    }
    let errors = fs::read_to_string(errors)?;
    let panic = Vec::from_iter(errors.lines().skip_while(|line| !line.contains("panicked")).take(2)).join(" ");
    let report = Report { violations: vec![format!("the run has crashed: {panic}")], ..Report::default() };
    Ok(Ending { report, ..Ending::default() })
}

pub fn play_here(folder: &Path) -> Result<()> {
    // tokio would otherwise hand a panic to whoever waits for that task, which may be nobody.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        std::process::exit(1);
    }));
    let (story, is_traced) = serde_json::from_slice(&fs::read(folder.join(STORY))?)?;
    Ok(fs::write(folder.join(ENDING), serde_json::to_vec(&play::play(story, folder, is_traced)?)?)?)
}
