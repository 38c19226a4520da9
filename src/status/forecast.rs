//! What a drain of one node would do to a family, and what to do about that.

use crate::{
    family::Family,
    model::{FailedSurge, KEEP_LABEL, Kind, OwnerRef, Pod, Role},
    pass::Pass,
    protocol::{DrainOutcome, Forecast, Lookup},
    restart::{self, Block, Covered, LivePods},
    rules,
    settings::Settings,
    text::{Text, count},
};

/// One node, and the family's live pods on it, of which there is at least one.
struct Drain<'a> {
    family: &'a Family<'a>,
    node: &'a str,
    pods: Vec<&'a Pod>,
    is_excluded: bool,
}

/// Why revkeeper would not replace the pods.
struct Obstacle {
    why: String,
    /// `None` if there is no way round it without downtime.
    fix: Option<String>,
}

/// An outcome, its cause and its fix.
type Verdict = (DrainOutcome, String, Option<String>);

pub fn forecast<'a>(
    family: &'a Family<'a>,
    node: &'a Text,
    settings: &Settings,
    pass: &mut Pass<'_>,
) -> Option<Forecast> {
    let snapshot = family.snapshot;
    let pods = Vec::from_iter(snapshot.pods.iter().filter(|pod| pod.is_live() && pod.node.as_ref() == Some(node)));
    let controller = pods.first()?.meta.controller();
    let drain = Drain { family, node, pods, is_excluded: settings.excludes(&snapshot.namespace) };
    let (outcome, cause, fix) = drain.verdict(controller, pass);
    let pods = drain.pods.iter().map(|pod| pod.meta.name.clone()).collect();
    Some(Forecast { outcome, pods, cause, fix: if pass.has_plain_names() { fix } else { None } })
}

impl Drain<'_> {
    fn verdict(&self, controller: Option<&OwnerRef>, pass: &mut Pass<'_>) -> Verdict {
        let snapshot = self.family.snapshot;
        let plain = |outcome, cause: &str| (outcome, cause.to_owned(), None);
        match controller {
            Some(owner) if owner.known_kind() == Some(Kind::DaemonSet) => {
                return plain(DrainOutcome::Stays, "a drain leaves a DaemonSet's pod, with --ignore-daemonsets");
            }
            Some(owner) if &*owner.kind == "Node" => return plain(DrainOutcome::Stays, "it is a static pod"),
            _ => pass.look_up(Lookup::Budgets),
        }
        if let Some(why) = snapshot.unreadable() {
            return (DrainOutcome::Unknown, why, None);
        }
        if let Some((pod, block)) = self.pods.iter().find_map(|pod| Some((pod, Block::of(pod, snapshot)?))) {
            let cause = format!("no drain can evict pod {}, since {block}", pod.meta.name);
            return match self.by_surge(Some(&block), pass) {
                Ok(fix) => (DrainOutcome::Held, cause, Some(fix)),
                Err(Obstacle { why, fix }) => (
                    DrainOutcome::Held,
                    format!("{cause}; {why}"),
                    Some(fix.unwrap_or_else(|| block.fix(pod, snapshot))),
                ),
            };
        }
        let Some(controller) = controller else {
            let cause = "it has no controller, so nothing makes it again; a drain takes it only with --force";
            return (DrainOutcome::Lost, cause.into(), Some("make it again on another node, if it is needed".into()));
        };
        if snapshot.facts.found.budgets.is_none() {
            let cause = "the PodDisruptionBudgets of its namespace were not read, so one may hold it";
            let down = if self.takes_all_that_serve() { "; if none does, it goes down" } else { "" };
            return (DrainOutcome::Unknown, format!("{cause}{down}"), None);
        }
        if self.takes_all_that_serve() {
            return self.goes_down(pass);
        }
        if let Some(objection) = self.pods.iter().find_map(|pod| snapshot.facts.found.objection_to_evicting(pod)) {
            let fix =
                format!("have the other pods under it ready: revkeeper status --problems -n {}", snapshot.namespace);
            let unready = snapshot
                .pods
                .iter()
                .filter(|pod| pod.is_live())
                .find_map(|pod| Some(format!("; pod {} is not ready: {}", pod.meta.name, pod.trouble.as_ref()?)));
            return (DrainOutcome::Waits, objection + &unready.unwrap_or_default(), Some(fix));
        }
        match &snapshot.workload {
            _ if (&*controller.kind, &*controller.api_version) == ("Job", Kind::Job.api_version()) => {
                plain(DrainOutcome::Evicted, "its work is interrupted, which can count against the Job's backoffLimit")
            }
            Some(_) if self.serving_elsewhere() > 0 => (
                DrainOutcome::Evicted,
                format!("it has {} on other nodes", count(self.serving_elsewhere(), "ready pod")),
                None,
            ),
            Some(_) if self.pods.iter().any(|pod| pod.ready) => {
                plain(DrainOutcome::Evicted, "its budget keeps a pod serving until a replacement is ready")
            }
            Some(_) => plain(DrainOutcome::Evicted, "it has no ready pod to lose"),
            None => {
                let cause = format!(
                    "it is evicted, and it is not known how {} {} fares without it",
                    controller.kind, controller.name
                );
                (DrainOutcome::Unknown, cause, None)
            }
        }
    }

    fn ready_elsewhere(&self) -> impl Iterator<Item = &Pod> {
        self.family.snapshot.pods.iter().filter(|pod| pod.is_serving() && pod.node.as_deref() != Some(self.node))
    }

    /// A pod in a crash loop is Ready for part of each run. It does not count here, although it does for a budget.
    fn serving_elsewhere(&self) -> usize {
        self.ready_elsewhere().filter(|pod| pod.recent_crash.is_none()).count()
    }

    fn takes_all_that_serve(&self) -> bool {
        let snapshot = self.family.snapshot;
        let mut budgets =
            self.pods.iter().filter(|pod| pod.ready).flat_map(|pod| snapshot.facts.found.budgets_over(pod));
        snapshot.workload.as_ref().is_some_and(|workload| workload.kind.role() == Role::Workload)
            && self.pods.iter().any(|pod| pod.ready)
            && self.serving_elsewhere() == 0
            && budgets.all(|budget| {
                Covered::by(budget, snapshot).others as usize + self.ready_elsewhere().count() >= budget.wants as usize
            })
    }

    fn goes_down(&self, pass: &mut Pass<'_>) -> Verdict {
        let snapshot = self.family.snapshot;
        let (which, fix) = if snapshot.workload.as_ref().is_some_and(|workload| workload.desired > 1) {
            let fix = self.restartable(pass).map(|_| format!("replace them one at a time: {}", self.commands()));
            ("all its ready pods are", fix)
        } else {
            ("its only pod is", self.by_surge(None, pass))
        };
        let budget = match snapshot.facts.found.budgets_over(self.pods[0]).first() {
            Some(budget) => format!("PodDisruptionBudget {} is met without it", budget.name),
            None => "it has no budget".into(),
        };
        let cause = format!("{which} on this node, and {budget}");
        match fix {
            Ok(fix) => (DrainOutcome::Down, cause, Some(fix)),
            Err(Obstacle { why, fix }) => {
                let fix = fix.unwrap_or("drain when it can be down until it has started on another node".into());
                (DrainOutcome::Down, format!("{cause}; {why}"), Some(fix))
            }
        }
    }

    /// The error is about `restart --node`.
    fn restartable(&self, pass: &Pass<'_>) -> Result<LivePods<'_>, Obstacle> {
        let pods = LivePods::of(self.family, pass).filter(|pods| pods.workload.kind.role() == Role::Workload);
        let Some(pods) = pods else {
            return Err(Obstacle {
                why: "revkeeper replaces only a Deployment's or StatefulSet's pods".into(),
                fix: None,
            });
        };
        let (workload, target) = (pods.workload, format!("{} -n {}", pods.name(), self.family.snapshot.namespace));
        let (why, fix) = if self.pods.iter().any(|pod| pods.is_kept(pod)) {
            (format!("the label {KEEP_LABEL} covers it"), Some("remove that label once it may go".into()))
        } else if workload.paused {
            ("it is paused".into(), Some(format!("once it may go on: kubectl rollout resume {target}")))
        } else if let Some(why) = pods.busy().filter(|_| self.family.moved().next().is_none()) {
            (why.into(), Some(format!("let that end first; this says what it waits for: revkeeper status {target}")))
        } else if self.is_excluded {
            let starts_first = workload.surge_obstacle.is_none() && workload.max_unavailable < workload.desired;
            let fix = format!("start a rollout: {}kubectl rollout restart {target}", self.cordon_first());
            (
                "its namespace is in excludeNamespaces".into(),
                (starts_first && workload.claims.is_empty()).then_some(fix),
            )
        } else {
            return Ok(pods);
        };
        Err(Obstacle { why: format!("revkeeper does not replace it, since {why}"), fix })
    }

    /// How to have it surged.
    fn by_surge(&self, block: Option<&Block>, pass: &mut Pass<'_>) -> Result<String, Obstacle> {
        let (pods, commands) = (self.restartable(pass)?, self.commands());
        if pods.workload.surge_obstacle.is_none() {
            pods.workload.claims.iter().for_each(|name| pass.look_up(Lookup::Claim { name: name.clone() }));
        }
        if let Some(why) = restart::obstacle_to_surge_off_node(&pods, block) {
            return Err(Obstacle { why: format!("it cannot surge, since {why}"), fix: None });
        }
        if self.pods.iter().any(|pod| pod.is_moved()) {
            return Ok(format!("a surge is under way, which this follows: {commands}"));
        }
        if let Some(failure) = self.pods.iter().find_map(|pod| FailedSurge::parse(pod.surge.as_deref()?)) {
            let why = format!("its last surge was undone at {}, since {}", failure.at, failure.cause);
            return Err(Obstacle { why, fix: Some(format!("once that is mended: {commands}")) });
        }
        let is_the_rules = block.is_some() && restart::shared_budget(self.pods[0], self.family.snapshot).is_none();
        if is_the_rules && pass.enforces(&rules::DRAIN) {
            return Ok(format!("an enforcing sidecar surges it, by the rule drain; without one: {commands}"));
        }
        Ok(format!("start its replacement first: {commands}"))
    }

    fn cordon_first(&self) -> String {
        restart::cordon_first(self.pods[0], self.family.snapshot)
    }

    fn commands(&self) -> String {
        format!("{}revkeeper restart --node {}", self.cordon_first(), self.node)
    }
}
