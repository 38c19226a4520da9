//! One file for each command. These turn flags into calls, and results into output.

pub mod completion;
mod doctor;
mod dumps;
mod follow;
mod forecast;
mod install;
mod migrate;
mod names;
mod node;
mod ownership;
mod reloader;
mod restart;
mod run;
mod scan;
mod sidecars;
mod signals;
mod source;
mod status;
mod sweep;
mod wait;

use std::process::ExitCode;

use anyhow::Result;
use revkeeper_sidecar::{config::DigestKey, evaluator::Evaluator, publish::Outlets, writer};

pub use self::signals::Stop;
use crate::{
    failure::{bad_input, read_small},
    flags::{
        Cli, Command, Connection, Digest, Fallback, Limits, Migrate, Outlet, Policy, Publishing, Scan,
        ownership::{Explain, Simulate, Tree},
        rollout,
    },
    output::note,
    policy,
};

/// Completes the flags from what a shell and the cluster have to say.
async fn prepare(connection: &Connection, command: &mut Command) -> Result<()> {
    match command {
        Command::Wait(args) => {
            dumps::adopt_glob(&mut args.files, &mut args.workloads);
            args.policy.fallback = Fallback::InstallOrDefaults;
            args.policy.adopt_named_install(connection, None).await
        }
        Command::Status(rollout::Status { source, workloads: words, policy, .. })
        | Command::Scan(Scan { source, objects: words, policy, .. })
        | Command::Tree(Tree { source, object: words, policy, .. })
        | Command::Explain(Explain { source, object: words, policy, .. }) => {
            source.adopt_glob(words);
            if source.files.is_empty() {
                policy.fallback = Fallback::InstallOrDefaults;
            }
            policy.adopt_named_install(connection, None).await
        }
        Command::Simulate(Simulate::Delete(args)) => {
            args.source.adopt_glob(&mut args.object);
            Ok(())
        }
        Command::Sweep(args) => {
            args.policy.fallback = Fallback::InstallOrFail;
            args.policy.adopt_named_install(connection, None).await
        }
        Command::Restart(args) => {
            args.policy.fallback = Fallback::InstallOrDefaults;
            args.policy.adopt_named_install(connection, Some(&mut args.lease)).await
        }
        // It checks each install by that install's settings anyway.
        Command::Doctor(args) => args.policy.adopt_named_install(connection, Some(&mut args.lease)).await,
        Command::Run(args) if args.policy.installed.is_some() => {
            Err(bad_input("run is what an install runs, so it takes --settings and not --installed"))
        }
        Command::Run(_) | Command::Migrate(_) | Command::Completions { .. } => Ok(()),
    }
}

pub async fn dispatch(Cli { mut connection, mut command }: Cli, stop: Stop) -> Result<ExitCode> {
    if let Command::Doctor(args) = &mut command {
        args.checked_user = connection.as_user.take();
        if !connection.as_group.is_empty() || connection.as_uid.is_some() {
            return Err(bad_input("doctor checks the permissions of a user, and takes no --as-group or --as-uid"));
        }
    }
    prepare(&connection, &mut command).await?;
    match command {
        Command::Wait(args) => wait::run(&connection, &args).await,
        Command::Status(args) => status::run(&connection, &args).await,
        Command::Scan(args) => scan::run(&connection, &args).await,
        Command::Sweep(args) => sweep::run(&connection, &args, stop).await,
        Command::Restart(args) => restart::run(&connection, &args, stop).await,
        Command::Migrate(Migrate::Wave(args)) => migrate::wave(&connection, &args).await,
        Command::Doctor(args) => doctor::run(&connection, &args).await,
        Command::Run(args) => run::run(&connection, &args, stop).await,
        Command::Tree(args) => ownership::tree(&connection, &args).await,
        Command::Explain(args) => ownership::explain(&connection, &args).await,
        Command::Simulate(Simulate::Delete(args)) => ownership::simulate(&connection, &args).await,
        Command::Completions { shell } => completion::print_script(shell),
    }
}

impl Digest {
    /// Call it once the policy has started, which finds the install.
    fn load(&self, policy: &Policy) -> Result<DigestKey> {
        Ok(self.given()?.unwrap_or_else(|| policy.sidecars_key()))
    }

    fn given(&self) -> Result<Option<DigestKey>> {
        let Some(path) = &self.digest_key_file else { return Ok(None) };
        let key = DigestKey::given(&read_small(path)?);
        key.map(Some).map_err(|short| bad_input(format!("{}: {short}", path.display())))
    }
}

impl Limits {
    fn for_writer(&self) -> writer::Limits {
        writer::Limits {
            writes_per_second: self.max_writes_per_second,
            live_removals: self.max_live_removals,
            live_removals_name: "--max-live-removals",
        }
    }
}

impl Publishing {
    fn outlets(&self) -> Outlets {
        Outlets { events: self.publish.contains(&Outlet::Events), reports: self.publish.contains(&Outlet::Reports) }
    }
}

impl Policy {
    fn sidecars_key(&self) -> DigestKey {
        DigestKey::of_sidecars(self.install.get().map(|install| install.key.clone()))
    }

    async fn start(&self, connection: &Connection) -> Result<Evaluator> {
        self.adopt_visible_install(connection).await?;
        let evaluator = policy::start(self).await?;
        for namespace in connection.namespace.iter().filter(|namespace| evaluator.settings().excludes(namespace)) {
            note(format!(
                "warning: namespace {namespace} is in excludeNamespaces, so nothing in it is cleaned up or restarted"
            ));
        }
        Ok(evaluator)
    }
}
