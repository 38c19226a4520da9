//! Playing one story to its end, and having the oracle judge it.

use std::{cell::Cell, fs, hash::Hasher, path::Path, rc::Rc, thread, time::Duration};

use anyhow::Result;
use http::Method;
use revkeeper_e2e_common::{
    api::{Api, JSON},
    manifest,
    object::collection,
    oracle,
    report::Report,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{
    runtime::Builder,
    task::{LocalSet, spawn_local},
};
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::{
    chance,
    cluster::Cluster,
    drains, faults,
    process::{Fleet, NAMESPACE, RIVAL},
    story::{Part, Story},
    users::{Played, User},
};

/// In real time. A whole run takes less.
const STANDSTILL: Duration = Duration::from_secs(30);

#[derive(Default, Serialize, Deserialize)]
pub struct Ending {
    pub report: Report,
    pub digest: u64,
    /// In milliseconds.
    pub length: u64,
    /// For each lane, when each step was taken.
    pub times: Vec<Vec<u64>>,
}

/// A process can play one story. If it `is_traced`, all that happens is printed, with revkeeper's log.
pub fn play(story: Story, folder: &Path, is_traced: bool) -> Result<Ending> {
    let level = if is_traced { tracing::Level::INFO.into() } else { tracing::level_filters::LevelFilter::OFF };
    let log = tracing_subscriber::fmt::layer().without_time().with_target(false);
    tracing_subscriber::registry().with(Targets::new().with_target("revkeeper", level)).with(log).init();
    let settings = story.settings().map(|settings| (folder.join("settings.json"), settings.to_string()));
    settings.iter().try_for_each(|(path, text)| fs::write(path, text))?;
    if is_traced {
        println!(
            "{}",
            Story { faults: Vec::new(), parts: story.parts.iter().map(Part::without_steps).collect(), ..story.clone() }
        );
    }
    let run = move || {
        chance::seed_this_thread(story.seed);
        let runtime = Builder::new_current_thread().enable_all().start_paused(true).build()?;
        let settings = settings.as_ref().map(|(path, _)| &**path);
        Ok(LocalSet::new().block_on(&runtime, unfold(story.into(), settings, is_traced)))
    };
    thread::Builder::new().stack_size(64 << 20).spawn(run)?.join().map_err(|_| anyhow::anyhow!("it panicked"))?
}

/// Simulated time moves only once every task waits, so a loop that never does would go on for ever.
fn watch_for_spinning(cluster: &Cluster) {
    let cluster = cluster.clone();
    thread::spawn(move || {
        let mut last = None;
        loop {
            thread::sleep(STANDSTILL);
            let now = cluster.lock().world.now();
            assert!(last.replace(now) != Some(now), "something has been spinning since {now:.3}");
        }
    });
}

async fn unfold(story: Rc<Story>, settings: Option<&Path>, is_traced: bool) -> Ending {
    let cluster = Cluster::new(&story, is_traced);
    // Two keys would overwrite each other's records, and one that a sidecar made would not come from the seed.
    for lease in [NAMESPACE, RIVAL] {
        let secret = manifest::config("Secret", lease, &json!({"key": format!("{:032}", story.seed)}));
        cluster.send(Method::POST, &collection("Secret", NAMESPACE), JSON, &secret).expect("a Secret");
    }
    watch_for_spinning(&cluster);
    let fleet = Fleet::new(&cluster, &story, settings);
    spawn_local(cluster.clone().run());
    for replica in 0..2 {
        spawn_local(fleet.clone().keep_running(replica));
    }
    for &(at, fault) in &story.faults {
        spawn_local(faults::befall(cluster.clone(), fleet.clone(), at, fault));
    }
    let waiting: Rc<[_]> = story.parts.iter().map(|_| Cell::new(None)).collect();
    let user = |index| User {
        cluster: cluster.clone(),
        fleet: fleet.clone(),
        story: story.clone(),
        index,
        waiting: waiting.clone(),
    };
    let users = Vec::from_iter((0..story.parts.len()).map(|index| spawn_local(user(index).play())));
    let played = futures::future::try_join_all(users).await.expect("a user who could go on");

    let is_quiet = played.iter().all(|it| it.outcome.lost.is_empty() && it.outcome.leftovers.is_empty());
    let undrained = if is_quiet { drains::last(&cluster, &story).await } else { Vec::new() };

    let mut ending = Ending { length: cluster.elapsed(), ..Ending::default() };
    let (state, report) = (cluster.lock(), &mut ending.report);
    report.violations = [fleet.failures(), undrained].concat();
    story.faults.iter().for_each(|(_, fault)| report.faults.add(format_args!("{}", fault.name())));
    for (part, Played { outcome, times, claims }) in story.parts.iter().zip(played) {
        let (lane, history, sight) = (&part.lane, &state.lanes[&part.lane.namespace], &state.faults.sight);
        report.add_judgement(oracle::judge(lane, &history.events, &history.writes, sight));
        report.violations.extend(claims.iter().filter_map(|claim| claim.judge(lane, &history.events, sight)));
        report.add_lane(outcome);
        ending.times.push(times);
    }
    ending.digest = state.digest.finish();
    ending
}
