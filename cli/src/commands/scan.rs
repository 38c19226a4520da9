//! `scan`: print the plan.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::ExitCode,
};

use anyhow::{Result, bail};
use futures::TryStreamExt;
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{CONFIG_RESTART_LABEL, Kind, Object, Role},
    protocol::{Consumer, Peers, Snapshot, Trial},
    rules,
    settings::Mode,
    text::{Text, list},
};
use revkeeper_sidecar::{cluster::Error, controller::Consumers, evaluator::Evaluator};

use super::{
    names::{self, Typed},
    reloader, source,
};
use crate::{
    failure::bad_input,
    flags::{Connection, Format, Scan},
    listing::{Listing, warn_of_unchecked_config},
    logging,
    output::{self, Report, note},
};

const FINDINGS: u8 = 3;

pub async fn run(connection: &Connection, args: &Scan) -> Result<ExitCode> {
    logging::start(tracing::Level::WARN.into());
    let kinds: Vec<Kind> = Kind::WATCHED.into_iter().filter(|kind| kind.role() != Role::Service).collect();
    let named = Typed::among(&args.objects, &kinds)?;
    let evaluator = args.policy.start(connection).await?;
    let mut found = source::read(connection, &args.source, args.digest.load(&args.policy)?, None).await?;
    if evaluator.settings().strongest_mode(&rules::DRAIN, None) != Mode::Off {
        add_nodes(&mut found, connection).await?;
    }

    let mut report = Report::new(&found, &evaluator);
    report.is_wide = args.output == Format::Wide;
    let mut families = found.cache.index.families();
    let is_narrowed = !named.is_empty() || args.selector.is_some();
    if is_narrowed {
        named.iter().try_for_each(|(kind, name)| names::find(&found.cache.index, *kind, name).map(drop))?;
        let is_wanted = |snapshot: Snapshot| {
            snapshot.members().any(|(kind, meta)| {
                named.contains(&(kind, &meta.name)) || args.selector.as_ref().is_some_and(|it| it.matches(&meta.labels))
            })
        };
        families.retain(|key| is_wanted(found.snapshot(key)));
        let names: Vec<String> = families.iter().map(ToString::to_string).collect();
        if names.is_empty() {
            return Err(bad_input("no workload, ReplicaSet or pod matches"));
        }
        report.narrow_to(list(names.iter().map(String::as_str)));
    }

    let only_pods = args.selector.is_none() && !named.is_empty() && named.iter().all(|(kind, _)| *kind == Kind::Pod);
    let peers = peers_of_failed_canaries(&found, &evaluator).await?;
    let ask = |snapshot: &mut Snapshot| {
        snapshot.extras.all_checks = is_narrowed;
        args.detail.ask(&mut snapshot.extras);
        let heard = snapshot.workload.as_ref().and_then(|workload| peers.get(&workload.meta.uid));
        snapshot.facts.peers = heard.cloned().map(Peers::Known);
    };
    let mut families = std::pin::pin!(found.evaluate_each(&evaluator, families, ask));
    while let Some(mut family) = families.try_next().await? {
        // What is found about a pod's owners bears on it, and what is found about its siblings does not.
        if only_pods {
            let bears = |kind: Kind, name: &str| kind != Kind::Pod || named.contains(&(kind, name));
            family.plan.directives.retain(|it| bears(it.target.kind, &it.target.name));
            family.plan.kept.retain(|it| bears(it.target.kind, &it.target.name));
        }
        if is_narrowed {
            warn_of_unchecked_config(&family);
        }
        report.add(family);
    }
    if !is_narrowed {
        report.not_followed = reloader::not_followed(&found, connection, &evaluator).await;
    }
    let has_findings = !report.directives.is_empty() || !report.not_followed.is_empty();
    output::print(args.output, &report)?;
    match report.unjudged.unread.iter().find(|workload| found.left_out.contains(&workload.kind)) {
        _ if !args.fail_on_findings => Ok(ExitCode::SUCCESS),
        _ if has_findings => Ok(FINDINGS.into()),
        Some(unread) => bail!("{unread} in {} may have findings, but its kind may not be listed", unread.namespace),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// By the canary's UID. The finding about a change that has failed twice names them all, so they are heard first.
async fn peers_of_failed_canaries(found: &Listing, evaluator: &Evaluator) -> Result<BTreeMap<Text, Vec<Consumer>>> {
    let index = &found.cache.index;
    let stage = |key: &FamilyKey| match index.get(&key.namespace, key.kind, &key.name)? {
        Object::Workload(workload) => workload.meta.labels.get(CONFIG_RESTART_LABEL).map(String::from),
        _ => None,
    };
    let staged: Vec<(FamilyKey, String)> =
        index.families().into_iter().filter_map(|key| Some((key.clone(), stage(&key)?))).collect();
    let troubled: BTreeSet<&Text> =
        staged.iter().filter(|(_, stage)| stage.ends_with(".failed")).map(|(key, _)| &key.namespace).collect();

    let (mut consumers, mut failed) = (Consumers::default(), Vec::new());
    for (key, _) in staged.iter().filter(|(key, _)| troubled.contains(&key.namespace)) {
        let family = found.evaluate(evaluator, key, found.snapshot(key)).await?;
        consumers.note(key, &Vec::from_iter(family.plan.consumers().cloned()), None);
        if family.plan.consumers().any(|consumer| consumer.trial == Trial::Failed) {
            failed.extend(family.snapshot.workload.map(|workload| (workload.meta.uid, key)));
        }
    }
    Ok(failed.into_iter().map(|(uid, key)| (uid, consumers.peers_of(key))).collect())
}

/// A role for one namespace cannot grant nodes, so only someone who scans them all is told of a refusal.
async fn add_nodes(found: &mut Listing, connection: &Connection) -> Result<()> {
    let Some(live) = &found.live else { return Ok(()) };
    match live.client.nodes().await {
        Ok(nodes) => found.cache.index.add_nodes(nodes),
        Err(refusal @ Error::Forbidden { .. }) if connection.all_namespaces => {
            note(format!("warning: the rule drain is not checked: {refusal}"));
        }
        Err(Error::Forbidden { .. }) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
