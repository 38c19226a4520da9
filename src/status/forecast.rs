//! What a drain of one node would do to a family, and what to do about that.

use crate::{
    family::Family,
    model::{KEEP_LABEL, Kind, OwnerRef, Pod, Role},
    pass::Pass,
    protocol::{DrainOutcome, Forecast, Lookup, Snapshot},
    restart::{self, Block, LivePods},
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
                Err(why) => (DrainOutcome::Held, format!("{cause}; {why}"), Some(block.fix(pod, snapshot))),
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
            return (DrainOutcome::Waits, objection, Some(fix));
        }
        match &snapshot.workload {
            _ if controller.known_kind() == Some(Kind::Job) => {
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

    fn serving_elsewhere(&self) -> usize {
        let serving = self.family.snapshot.pods.iter().filter(|pod| pod.is_serving());
        serving.filter(|pod| pod.node.as_deref() != Some(self.node)).count()
    }

    /// A budget that is shared with other workloads may have enough pods without any of this one's.
    fn takes_all_that_serve(&self) -> bool {
        let snapshot: &Snapshot = self.family.snapshot;
        let serving = Vec::from_iter(self.pods.iter().filter(|pod| pod.ready));
        let keeps_one = |pod: &&&Pod| {
            let spare = |budget| restart::replicas_under(budget, snapshot).saturating_sub(budget.wants) as usize;
            snapshot.facts.found.budgets_over(pod).into_iter().any(|budget| spare(budget) < serving.len())
        };
        snapshot.workload.as_ref().is_some_and(|workload| workload.kind.role() == Role::Workload)
            && !serving.is_empty()
            && self.serving_elsewhere() == 0
            && !serving.iter().any(keeps_one)
    }

    fn goes_down(&self, pass: &mut Pass<'_>) -> Verdict {
        let desired = self.family.snapshot.workload.as_ref().map_or(0, |workload| workload.desired);
        let (cause, fix) = if desired > 1 {
            let fix = self.restartable(pass).map(|_| format!("replace them one at a time: {}", self.commands()));
            ("all its ready pods are on this node, and no budget keeps one", fix)
        } else {
            ("its only pod is on this node, and no budget keeps it", self.by_surge(None, pass))
        };
        match fix {
            Ok(fix) => (DrainOutcome::Down, cause.into(), Some(fix)),
            Err(why) => {
                let fix = "drain when it can be down until it has started on another node";
                (DrainOutcome::Down, format!("{cause}; {why}"), Some(fix.into()))
            }
        }
    }

    /// The error says why `restart --node` would not replace them.
    fn restartable(&self, pass: &Pass<'_>) -> Result<LivePods<'_>, String> {
        let pods = LivePods::of(self.family, pass).filter(|pods| pods.workload.kind.role() == Role::Workload);
        let Some(pods) = pods else {
            return Err("revkeeper replaces only a Deployment's or StatefulSet's pods".into());
        };
        let why = if self.is_excluded {
            "its namespace is in excludeNamespaces".into()
        } else if self.pods.iter().any(|pod| pods.is_kept(pod)) {
            format!("the label {KEEP_LABEL} covers it")
        } else if let Some(why) = pods.busy().filter(|_| self.family.moved().next().is_none()) {
            why.into()
        } else {
            return Ok(pods);
        };
        Err(format!("revkeeper does not replace it, since {why}"))
    }

    /// How to have it surged, or why it cannot be.
    fn by_surge(&self, block: Option<&Block>, pass: &mut Pass<'_>) -> Result<String, String> {
        let pods = self.restartable(pass)?;
        if pods.workload.surge_obstacle.is_none() {
            pods.workload.claims.iter().for_each(|name| pass.look_up(Lookup::Claim { name: name.clone() }));
        }
        if let Some(why) = restart::obstacle_to_surge_off_node(&pods, block) {
            return Err(format!("it cannot surge, since {why}"));
        }
        if self.pods.iter().any(|pod| pod.is_moved()) {
            return Ok(format!("a surge is under way, which this follows: {}", self.commands()));
        }
        if block.is_some() && pass.enforces(&rules::DRAIN) {
            return Ok(format!("an enforcing sidecar surges it, by the rule drain; without one: {}", self.commands()));
        }
        Ok(format!("start its replacement first: {}", self.commands()))
    }

    fn commands(&self) -> String {
        let (node, is_cordoned) = (self.node, self.family.snapshot.facts.cordon_under(self.pods[0]).is_some());
        let cordon = if is_cordoned { String::new() } else { format!("kubectl cordon {node} && ") };
        format!("{cordon}revkeeper restart --node {node}")
    }
}
