//! The state of each workload in a `restart`, and the task under which the command evicts by itself.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use revkeeper_guards::{Planned, Subject};
use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{KEEP_LABEL, Kind, Moved, Pod, RESTART_LABEL},
    protocol::{Directive, Kept, Plan, Progress, Snapshot, SurgeStep, Target, Write},
    rules,
    text::{Text, count, list},
};
use revkeeper_sidecar::{
    cluster::Error,
    controller::Task,
    writer::{NotWritten, Outcome},
};
use tokio::time::Instant;

use super::node::Request;
use crate::commands::sidecars::Sidecars;

/// The Lease's holder may not enforce in this namespace, or be held up by a disruption budget and unable to tell us.
/// Both evicting is safe, since both choose the same pods.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, PartialEq)]
pub enum Stage {
    Running,
    Done,
    Skipped(String),
    Failed(String),
}

#[derive(Clone)]
pub struct Job {
    pub key: FamilyKey,
    pub uid: Text,
    pub progress: Progress,
    pub resumed: bool,
    pub stage: Stage,
    /// The write that is to be made next, in words, and since when.
    next: Option<(String, Instant)>,
    /// Why it has not been.
    pub hindrance: Option<String>,
    /// Whether this command has moved a pod, so that the surge is for it to finish.
    has_moved: bool,
    /// The pod that it last saw moved.
    pub seen_moved: Option<Target>,
    /// Whether its replicas have changed since then, which is a reason for anyone to hand that pod back.
    was_scaled: bool,
    /// The old pods that stay.
    kept: Vec<Kept>,
}

impl Job {
    pub fn new(key: FamilyKey, uid: Text, progress: Progress, resumed: bool, stage: Stage) -> Self {
        Self {
            key,
            uid,
            progress,
            resumed,
            stage,
            next: None,
            hindrance: None,
            has_moved: false,
            seen_moved: None,
            was_scaled: false,
            kept: Vec::new(),
        }
    }

    pub fn note_kept_pods(&mut self, plan: &Plan) {
        let is_its_own = |it: &&Kept| it.rule.as_deref() == Some(rules::RESTART.name) && it.target.kind == Kind::Pod;
        self.kept = plan.kept.iter().filter(is_its_own).cloned().collect();
        self.kept.sort_by(|a, b| a.target.cmp(&b.target));
        self.kept.dedup();
    }

    /// `None` unless a pod is spared.
    pub fn why_kept(&self) -> Option<String> {
        let why = match &self.kept.first()?.reason {
            reason if reason.contains(KEEP_LABEL) => format!("because of the label {KEEP_LABEL}"),
            reason => format!("since {reason}"),
        };
        Some(format!("not replaced, {why}: {}", list(self.kept.iter().map(|kept| &*kept.target.name))))
    }

    pub fn remark(&self) -> String {
        self.why_kept().map(|why| format!("; {why}")).unwrap_or_default()
    }

    pub fn state(&self) -> String {
        let Progress { outdated, available, desired, waiting, .. } = &self.progress;
        let next = match (waiting.as_ref().or(self.hindrance.as_ref()), &self.next) {
            (Some(why), _) => format!("; waiting: {why}"),
            (None, Some((step, _))) => format!("; {step}"),
            (None, None) => String::new(),
        };
        match &self.stage {
            Stage::Running => {
                format!("{} to go, {available} of {desired} available{next}", count(*outdated, "old pod"))
            }
            Stage::Done => format!("restarted, {available} of {desired} available{}", self.remark()),
            Stage::Skipped(why) => format!("skipped: {why}"),
            Stage::Failed(why) => format!("not restarted: {why}"),
        }
    }
}

pub struct RestartTask {
    jobs: Mutex<BTreeMap<FamilyKey, Job>>,
    pub sidecars: Sidecars,
    /// Without one, each workload's label is the request.
    pub for_node: Option<Request>,
    is_ending: AtomicBool,
}

impl RestartTask {
    pub fn new(jobs: Vec<Job>, sidecars: Sidecars, for_node: Option<Request>) -> Self {
        let jobs = Mutex::new(jobs.into_iter().map(|job| (job.key.clone(), job)).collect());
        Self { jobs, sidecars, for_node, is_ending: AtomicBool::new(false) }
    }

    pub fn jobs(&self) -> Vec<Job> {
        self.jobs.lock().values().cloned().collect()
    }

    pub fn running(&self) -> Vec<Job> {
        self.jobs.lock().values().filter(|job| job.stage == Stage::Running).cloned().collect()
    }

    pub fn is_running(&self, key: &FamilyKey) -> bool {
        self.jobs.lock().get(key).is_some_and(|job| job.stage == Stage::Running)
    }

    /// From now on, nothing is begun.
    pub fn end(&self) {
        self.is_ending.store(true, Ordering::Relaxed);
    }

    /// The jobs that may have a surge for this command to undo.
    pub fn open_surges(&self) -> Vec<Job> {
        let is_ours =
            |job: &Job| job.has_moved || (job.seen_moved.is_some() && !self.sidecars.lead_in(&job.key.namespace));
        self.jobs().into_iter().filter(|job| job.stage != Stage::Done && is_ours(job)).collect()
    }

    /// Whether a request for a node has to do with this pod. A surge that a sidecar has begun is left to that sidecar.
    fn is_on_its_way_off(&self, pod: &Pod, namespace: &str) -> bool {
        if !pod.is_moved() {
            return pod.node.as_ref() == self.for_node.as_ref().map(Request::node);
        }
        let note = pod.surge.as_deref().and_then(Moved::parse);
        note.is_some_and(|note| note.is_asked_off_node) || !self.sidecars.lead_in(namespace)
    }

    pub fn update(&self, key: &FamilyKey, change: impl FnOnce(&mut Job)) {
        self.jobs.lock().get_mut(key).filter(|job| job.stage == Stage::Running).map(change);
    }
}

impl Task for RestartTask {
    fn may_write(&self, key: &FamilyKey) -> Result<(), String> {
        if let Some(why) = self.sidecars.stop(&key.namespace) {
            return Err(why);
        }
        let is_due =
            |job: &Job| job.has_moved || job.next.as_ref().is_some_and(|(_, since)| since.elapsed() >= PATIENCE);
        let is_due = self.jobs.lock().get(key).is_some_and(is_due);
        // No sidecar knows of a request for a node.
        let defers = self.for_node.is_none() && !is_due && self.sidecars.lead_in(&key.namespace);
        if defers { Err("a sidecar holds the Lease".into()) } else { Ok(()) }
    }

    fn prepare(&self, snapshot: &mut Snapshot) {
        self.for_node.iter().for_each(|request| request.add_to(snapshot));
    }

    fn wants(&self, family: &Planned, directive: &Directive) -> bool {
        let pod = if let Some(Subject::Pod(pod)) = family.subject(&directive.target) { Some(pod) } else { None };
        if self.for_node.is_some() && !pod.is_some_and(|pod| self.is_on_its_way_off(pod, &family.snapshot.namespace)) {
            return false;
        }
        // A surge for a change of config stands in the way until someone finishes it.
        let is_moved = pod.is_some_and(Pod::is_moved);
        let key = family.snapshot.workload.as_ref().map(|it| family.snapshot.target(it.kind, &it.meta).object_name());
        let may_begin = !self.is_ending() && key.is_some_and(|key| self.is_running(&key));
        is_moved || (*directive.rule == *rules::RESTART.name && may_begin)
    }

    fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::Relaxed)
    }

    fn evaluated(&self, key: &FamilyKey, family: &Planned) {
        if self.is_ending() {
            return;
        }
        let next = family.plan.due().find(|it| self.wants(family, it));
        self.update(key, |job| {
            let workload = family.snapshot.workload.as_ref().map(|workload| &workload.meta);
            if workload.is_none_or(|meta| meta.uid != job.uid || meta.is_terminating()) {
                return job.stage = Stage::Failed("it was deleted".into());
            }
            if let Some(why) = family.snapshot.unreadable() {
                return job.stage = Stage::Failed(why);
            }
            if workload.is_some_and(|meta| meta.has_keep_label) {
                return job.stage = Stage::Failed(format!("it has been given the label {KEEP_LABEL}"));
            }
            let Some(progress) = family.plan.restart.clone() else {
                return job.stage = Stage::Failed(format!("its label {RESTART_LABEL} was removed or overruled"));
            };
            if let Some(moved) = family.snapshot.pods.iter().find(|pod| pod.is_live() && pod.is_moved()) {
                job.seen_moved = Some(family.snapshot.target(Kind::Pod, &moved.meta));
            }
            job.was_scaled |= progress.desired != job.progress.desired;
            if next.is_some_and(|it| it.begins_surge() && job.seen_moved.as_ref() == Some(&it.target)) {
                if !job.was_scaled {
                    let hint = match self.for_node {
                        Some(_) => ", such as a second command that has ended",
                        None => "; --installed uses the sidecar's settings",
                    };
                    return job.stage = Stage::Failed(format!("something else has undone its surge{hint}"));
                }
                (job.seen_moved, job.was_scaled) = (None, false);
            }
            let next = next.map(in_words);
            if next.as_ref() != job.next.as_ref().map(|(step, _)| step) {
                (job.next, job.hindrance) = (next.map(|step| (step, Instant::now())), None);
            }
            if progress.is_done() {
                job.stage = Stage::Done;
            } else if progress.refused {
                job.stage = Stage::Failed(progress.waiting.clone().unwrap_or_default());
            }
            job.progress = progress;
            job.note_kept_pods(&family.plan);
        });
    }

    fn attempted(&self, key: &FamilyKey, directive: &Directive, outcome: &Outcome) {
        if directive.begins_surge() && !outcome.as_ref().is_err_and(NotWritten::is_certain) {
            self.jobs.lock().entry(key.clone()).and_modify(|job| job.has_moved = true);
        }
        self.update(key, |job| match outcome {
            // Something may hand the pod back before the next round can see it moved.
            Ok(()) if directive.begins_surge() => job.seen_moved = Some(directive.target.clone()),
            Err(NotWritten::Failed(error @ Error::Forbidden { .. })) => job.stage = Stage::Failed(error.to_string()),
            Err(NotWritten::Failed(error)) => job.hindrance = Some(error.to_string()),
            Err(NotWritten::Blocked(budget)) => job.hindrance = Some(budget.clone()),
            _ => {}
        });
    }
}

fn in_words(directive: &Directive) -> String {
    let name = &directive.target.name;
    match directive.write() {
        Some(Write::Surge(SurgeStep::Move { .. })) => format!("starting a pod beside {name}"),
        Some(Write::Surge(SurgeStep::HandBack { .. })) => format!("handing {name} back to its ReplicaSet"),
        Some(Write::Surge(SurgeStep::Release)) => format!("releasing {name}"),
        Some(Write::GiveNotice { .. }) => format!("marking {name} as the next to go"),
        Some(write) if write.starts_rollout() => "starting a rollout".into(),
        _ => format!("evicting {name}"),
    }
}
