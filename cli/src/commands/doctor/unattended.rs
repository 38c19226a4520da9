//! What waits for a sidecar that is not coming: opt-ins to config tracking, and pods that a surge has moved.

use std::collections::{BTreeMap, BTreeSet};

use revkeeper_policy::{
    config::ReloaderRequest,
    model::{CONFIG_RECORD_PREFIX, Kind, ON_CONFIG_CHANGE_ANNOTATION, Object, THEIR_OPT_INS, Workload, read::Placed},
    rules,
    settings::{Mode, Settings},
    text::{Text, count, list},
};
use revkeeper_sidecar::cluster::{
    Client, Error, Scope,
    lease::{Found, Seen},
};

use super::Check;
use crate::commands::install::{self, Install};

const OPT_INS: &str = "opt-ins";
const SURGES: &str = "surges";

struct Sidecars<'a> {
    leases: &'a [Seen],
    /// False if a permission was missing to look for Leases everywhere.
    sees_all: bool,
    releases: Vec<Release>,
}

struct Release {
    install: Install,
    settings: Settings,
    /// `None` is all namespaces.
    enforced: Option<BTreeSet<Text>>,
}

/// Why a workload's opt-in has no effect.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unserved {
    TrackingOff,
    TheirsIgnored,
    Excluded,
    NotEnforced,
    NotRecorded,
}

impl Unserved {
    fn cause_and_fix(&self) -> (&'static str, &'static str) {
        match self {
            Self::TrackingOff => (
                "the install has config tracking off",
                "upgrade the chart with --set configTracking.enabled=true, and leave the rule config-change on",
            ),
            Self::TheirsIgnored => (
                "the install ignores Wave's and Reloader's annotations",
                "unless one of those still runs, upgrade the chart with --set settings.rules.config-change.waveAndReloader=true",
            ),
            Self::Excluded => ("the install excludes the namespace", "take the namespace out of excludeNamespaces"),
            Self::NotEnforced => (
                "no sidecar enforces config-change there",
                "unless Wave or Reloader still sees to it, have a sidecar enforce in the namespace",
            ),
            Self::NotRecorded => (
                "no sidecar has recorded the config",
                "read the sidecar's log; Wave's and Reloader's annotations need the setting waveAndReloader",
            ),
        }
    }
}

pub async fn check(client: &Client, scopes: &[Scope], found: Option<&Found>) -> Vec<Check> {
    let mut releases = Vec::new();
    // The checks of each install say what cannot be read of it.
    for install in install::find(client, None).await.unwrap_or_default() {
        if let (Ok((settings, _)), Ok(enforced)) = (install.settings(client).await, install.enforced(client).await) {
            releases.push(Release { install, settings, enforced });
        }
    }
    let leases = found.map_or(&[][..], |found| &found.leases);
    let sidecars = Sidecars { leases, sees_all: found.is_some_and(|found| found.refusal.is_none()), releases };
    let unchecked =
        |name, error| vec![Check::warning(name, error, "run this as someone who may list them, or give -n")];
    let mut checks = opt_ins(client, scopes, &sidecars).await.unwrap_or_else(|error| unchecked(OPT_INS, error));
    checks.extend(moved_pods(client, scopes, &sidecars).await.unwrap_or_else(|error| unchecked(SURGES, error)));
    checks
}

async fn opt_ins(client: &Client, scopes: &[Scope], sidecars: &Sidecars<'_>) -> Result<Vec<Check>, Error> {
    let (mut served, mut unserved) = (0, BTreeMap::<Unserved, BTreeSet<String>>::new());
    for kind in Kind::WORKLOADS {
        each(client, kind, scopes, |namespace, object| {
            let Object::Workload(workload) = object else { return };
            if !has_own_opt_in(&workload) && !has_their_opt_in(&workload) {
                return;
            }
            let name = format!("{}/{} in {namespace}", kind.singular(), workload.meta.name);
            match sidecars.why_unserved(namespace, &workload) {
                Some(why) => _ = unserved.entry(why).or_default().insert(name),
                None => served += 1,
            }
        })
        .await?;
    }
    let warn = |(why, names): (&Unserved, &BTreeSet<String>)| {
        let ((cause, fix), which) = (why.cause_and_fix(), list(names.iter().map(String::as_str)));
        Check::warning(OPT_INS, format!("{} not served, because {cause}: {which}", count(names.len(), "opt-in")), fix)
    };
    let ok = (served > 0).then(|| Check::ok(OPT_INS, format!("{} served", count(served, "opt-in"))));
    Ok(ok.into_iter().chain(unserved.iter().map(warn)).collect())
}

async fn moved_pods(client: &Client, scopes: &[Scope], sidecars: &Sidecars<'_>) -> Result<Vec<Check>, Error> {
    let mut stranded = BTreeMap::new();
    each(client, Kind::Pod, scopes, |namespace, object| {
        let Object::Pod(pod) = object else { return };
        if !pod.is_moved() || !pod.is_live() || sidecars.write_in(namespace) {
            return;
        }
        let detail = format!(
            "pod {} in {namespace} is stranded: a surge moved it out of its ReplicaSet, so no rollout or scaling removes \
             it, and no sidecar that can be seen may write there",
            pod.meta.name
        );
        let fix = format!("unless revkeeper restart is running now, let a sidecar write there, or run: revkeeper sweep -n {namespace}");
        stranded.insert((Text::from(namespace), pod.meta.name.clone()), Check::warning(SURGES, detail, fix));
    })
    .await?;
    Ok(stranded.into_values().collect())
}

async fn each(client: &Client, kind: Kind, scopes: &[Scope], mut take: impl FnMut(&str, Object)) -> Result<(), Error> {
    for scope in scopes {
        let page = |page: Vec<Placed>| page.into_iter().for_each(|placed| take(&placed.namespace, placed.object));
        client.list(kind, scope.as_deref(), "", page).await?;
    }
    Ok(())
}

fn has_own_opt_in(workload: &Workload) -> bool {
    matches!(workload.annotations.get(ON_CONFIG_CHANGE_ANNOTATION), Some("evict" | "rollout"))
}

fn has_their_opt_in(workload: &Workload) -> bool {
    THEIR_OPT_INS.iter().any(|key| workload.annotations.get(key) == Some("true"))
        || ReloaderRequest::all(workload).iter().any(ReloaderRequest::asks_for_any)
}

impl Sidecars<'_> {
    fn release_for(&self, namespace: &str) -> Option<&Release> {
        self.releases.iter().find(|release| release.install.covers(&[Some(namespace.into())]))
    }

    fn enforcing_leases(&self, namespace: &str) -> impl Iterator<Item = &Seen> {
        self.leases.iter().filter(move |lease| lease.enforces && lease.holder.is_some() && lease.covers(namespace))
    }

    fn write_in(&self, namespace: &str) -> bool {
        self.enforcing_leases(namespace).any(|lease| lease.stop.is_none())
            && self.release_for(namespace).is_none_or(|release| release.enforces_in(namespace))
    }

    fn why_unserved(&self, namespace: &str, workload: &Workload) -> Option<Unserved> {
        if let Some(why) = self.release_for(namespace).and_then(|release| release.why_unserved(namespace, workload)) {
            return Some(why);
        }
        if self.sees_all && self.enforcing_leases(namespace).next().is_none() {
            return Some(Unserved::NotEnforced);
        }
        let is_recorded = workload.meta.labels.iter().any(|(label, _)| label.starts_with(CONFIG_RECORD_PREFIX));
        (!is_recorded && !workload.uses.is_empty()).then_some(Unserved::NotRecorded)
    }
}

impl Release {
    fn enforces_in(&self, namespace: &str) -> bool {
        self.enforced.as_ref().is_none_or(|enforced| enforced.contains(namespace))
    }

    fn why_unserved(&self, namespace: &str, workload: &Workload) -> Option<Unserved> {
        let rule = rules::named("config-change")?;
        let settings = self.settings.for_workload(rule, namespace, Some(&workload.meta.labels));
        let follows_theirs = rule.keys.iter().any(|key| key.name == "waveAndReloader" && settings.flag(*key));
        if self.settings.excludes(namespace) {
            return Some(Unserved::Excluded);
        }
        if settings.mode() == Mode::Off {
            return Some(Unserved::TrackingOff);
        }
        if !has_own_opt_in(workload) && !follows_theirs {
            return Some(Unserved::TheirsIgnored);
        }
        (settings.mode() != Mode::Enforce || !self.enforces_in(namespace)).then_some(Unserved::NotEnforced)
    }
}
