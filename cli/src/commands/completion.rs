//! Completing a command line, for a shell or for kubectl. Names come from the cluster that the line itself chooses.

use std::{
    collections::BTreeSet,
    env,
    ffi::{OsStr, OsString},
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Command, CommandFactory, FromArgMatches};
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate, Shell, env::Shells};
use revkeeper_policy::{model::Kind, text::printable};
use revkeeper_sidecar::cluster::{Call, Partial, Resource};

use super::names::Typed;
use crate::{
    flags::{Cli, Connection},
    kubeconfig, output,
};

/// Set by a completion script when it calls this program.
const VARIABLE: &str = "REVKEEPER_COMPLETE";
/// Its value if the arguments are the words of the line.
const AS_KUBECTL_ASKS: &str = "words";
/// The name under which kubectl looks for the program that completes `kubectl revkeeper`.
const FOR_KUBECTL: &str = "kubectl_complete-revkeeper";
/// The line that ends an answer to kubectl: offer no files, or also put no space after the word.
const NO_FILES: &str = ":4";
const NO_FILES_OR_SPACE: &str = ":6";
/// The shell waits meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn print_script(shell: Shell) -> Result<ExitCode> {
    if shell == Shell::Bash {
        return output::to_stdout(|out| out.write_all(include_bytes!("completion.bash"))).map(|()| ExitCode::SUCCESS);
    }
    let shells = Shells::builtins();
    let shell = shells.completer(&shell.to_string()).context("this shell has no completion")?;
    output::to_stdout(|out| shell.write_registration(VARIABLE, "revkeeper", "revkeeper", "revkeeper", out))?;
    Ok(ExitCode::SUCCESS)
}

/// Answers if this process was started to complete a line, and says whether it was. No thread may be running yet.
pub fn answer(called_as: &OsStr) -> Result<bool> {
    if called_as != FOR_KUBECTL && env::var_os(VARIABLE).is_none_or(|asker| asker != AS_KUBECTL_ASKS) {
        let command = || command(&Vec::from_iter(env::args_os().skip_while(|word| word != "--").skip(1)));
        let here = env::current_dir().ok();
        return Ok(CompleteEnv::with_factory(command).var(VARIABLE).try_complete(env::args_os(), here.as_deref())?);
    }
    let words = Vec::from_iter(env::args_os());
    let (last, here) = (words.len() - 1, env::current_dir().ok());
    let found = clap_complete::engine::complete(&mut command(&words), words, last, here.as_deref()).unwrap_or_default();
    let found = Vec::from_iter(found.iter().map(|candidate| candidate.get_value().to_string_lossy()));
    let end = if found.iter().any(|word| word.ends_with('/')) { NO_FILES_OR_SPACE } else { NO_FILES };
    found.iter().for_each(|word| output::line(word));
    output::line(end);
    Ok(true)
}

#[derive(Clone, Copy)]
enum Wanted {
    Contexts,
    ClusterWide(&'static str),
    Objects(&'static [Kind]),
}

fn wanted(command: &str, argument: &str) -> Option<Wanted> {
    use Kind::{CronJob, DaemonSet, Deployment, Job, Pod, ReplicaSet, StatefulSet};
    Some(match (command, argument) {
        (_, "context") => Wanted::Contexts,
        (_, "namespace" | "lease_namespace") => Wanted::ClusterWide("namespaces"),
        (_, "node") => Wanted::ClusterWide("nodes"),
        ("restart", "workloads") => Wanted::Objects(&Kind::WORKLOADS),
        ("wait", "workloads") => Wanted::Objects(&[Deployment, StatefulSet, DaemonSet, Job, CronJob]),
        (_, "workloads") => Wanted::Objects(&[Deployment, StatefulSet, DaemonSet, Job, CronJob, Pod]),
        (_, "object" | "objects") => Wanted::Objects(&[Deployment, StatefulSet, DaemonSet, ReplicaSet, Pod]),
        _ => return None,
    })
}

/// The program's arguments, with completers for this line, which starts with the program's name.
fn command(line: &[OsString]) -> Command {
    fn equip(command: Command, line: &Arc<[OsString]>) -> Command {
        let name = command.get_name().to_owned();
        command.mut_subcommands(|command| equip(command, line)).mut_args(|argument| {
            let (Some(wanted), line) = (wanted(&name, argument.get_id().as_str()), line.clone()) else {
                return argument;
            };
            argument
                .add(ArgValueCompleter::new(move |typed: &OsStr| candidates(&line, wanted, &typed.to_string_lossy())))
        })
    }
    equip(Cli::command(), &line.into())
}

/// There are none if anything fails, since a message would land in the middle of the line.
fn candidates(line: &[OsString], wanted: Wanted, typed: &str) -> Vec<CompletionCandidate> {
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return Vec::new() };
    let found = runtime.block_on(async { tokio::time::timeout(PATIENCE, names(line, wanted, typed)).await });
    runtime.shutdown_background();
    let found = BTreeSet::from_iter(found.into_iter().flatten().flatten());
    found
        .into_iter()
        .filter(|name| name.starts_with(typed) && printable(name) == **name)
        .map(CompletionCandidate::new)
        .collect()
}

async fn names(line: &[OsString], wanted: Wanted, typed: &str) -> Result<Vec<String>> {
    // The word that is being typed would be an error, at which the parser stops.
    let unfinished = line.iter().rposition(|word| word == typed);
    let finished = line.iter().enumerate().filter(|(at, _)| Some(*at) != unfinished).map(|(_, word)| word);
    let given = Cli::command().ignore_errors(true).try_get_matches_from(finished)?;
    let connection = Connection { is_unattended: true, ..Connection::from_arg_matches(&given)? };
    match wanted {
        Wanted::Contexts => Ok(kubeconfig::load(connection.kubeconfig.as_deref(), None).await?.contexts),
        Wanted::ClusterWide(plural) => {
            listed(&connection, Resource { api_version: "v1", plural: plural.into() }, None, "").await
        }
        Wanted::Objects(kinds) => {
            let mut innermost = &given;
            while let Some((_, matches)) = innermost.subcommand() {
                innermost = matches;
            }
            let mut earlier = ["workloads", "objects", "object"]
                .into_iter()
                .filter_map(|id| innermost.try_get_one::<String>(id).ok()?);
            let (kind, prefix) = match (typed.split_once('/'), earlier.next_back().filter(|first| !first.contains('/')))
            {
                (Some((kind, _)), _) => (kind, format!("{kind}/")),
                (None, Some(kind)) => (&**kind, String::new()),
                (None, None) => return Ok(kinds.iter().map(|kind| format!("{}/", kind.singular())).collect()),
            };
            let kind = Typed { kind, name: "any" }.kind_among(kinds)?;
            let scopes = connection.scopes(Some(connection.connect().await?.default_namespace()));
            listed(&connection, kind.into(), scopes[0].as_deref(), &prefix).await
        }
    }
}

async fn listed(connection: &Connection, of: Resource, namespace: Option<&str>, prefix: &str) -> Result<Vec<String>> {
    let call = Call::new("list", of, namespace).metadata_only().retry_within(Duration::ZERO);
    let name = |Partial { metadata }| Some(format!("{prefix}{}", metadata.name));
    Ok(connection.connect().await?.pick(call, name).await?.0)
}
