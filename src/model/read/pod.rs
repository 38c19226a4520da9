//! The fields of a pod, and what they mean. Serde fills them from JSON, and `revkeeper_inventory` from protobuf.

use std::time::Duration;

use serde::Deserialize;

use super::{
    diagnosis,
    meta::{Condition, Metadata, cause},
    node_clock,
};
use crate::{
    model::{DRAINING_ANNOTATION, Object, Phase, Pod, SURGE_ANNOTATION},
    text::{Text, clip},
    time::Time,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a Pod's spec")]
pub struct Spec {
    pub node_name: Option<Text>,
    pub scheduler_name: Option<String>,
    pub scheduling_gates: Option<Vec<Named>>,
    pub init_containers: Option<Vec<Named>>,
}

/// A scheduling gate, or an init container.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "something with a name")]
pub struct Named {
    pub name: Option<String>,
    /// `Always` makes an init container a native sidecar.
    pub restart_policy: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a Pod's status")]
pub struct Status {
    pub phase: Option<Phase>,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub start_time: Option<Time>,
    pub conditions: Option<Vec<Condition>>,
    pub init_container_statuses: Option<Vec<Container>>,
    pub container_statuses: Option<Vec<Container>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a container's status")]
pub struct Container {
    pub name: Option<String>,
    pub state: Option<States>,
    pub last_state: Option<States>,
    pub ready: Option<bool>,
    pub started: Option<bool>,
    pub restart_count: Option<u32>,
}

#[derive(Deserialize)]
#[serde(expecting = "a container's state")]
pub struct States {
    pub waiting: Option<Waiting>,
    pub running: Option<Run>,
    pub terminated: Option<Run>,
}

#[derive(Deserialize)]
#[serde(expecting = "a container's state")]
pub struct Waiting {
    pub reason: Option<String>,
    pub message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a container's state")]
pub struct Run {
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub exit_code: Option<i64>,
    pub reason: Option<String>,
    /// What the program wrote as it ended. It can hold a credential, so only [`Pod::termination_message`] gets it.
    pub message: Option<String>,
}

pub fn pod(metadata: Metadata, spec: Spec, mut status: Status) -> Object {
    node_clock::correct(&mut status, &metadata);
    let draining = metadata.annotation(DRAINING_ANNOTATION).cloned();
    let surge = metadata.annotation(SURGE_ANNOTATION).cloned();
    let is_dead = matches!(status.phase, Some(Phase::Failed | Phase::Succeeded));
    let reported = if is_dead { metadata.status_written() } else { None };
    let meta = metadata.slim();
    let mut pod = Pod { meta, phase: status.phase.unwrap_or_default(), draining, surge, ..Pod::default() };
    if is_dead {
        // A node whose clock is ahead dates conditions that others write too, so those cannot be corrected.
        pod.since = status.latest_time().map(|latest| latest.min(reported.unwrap_or(latest))).max(pod.meta.created);
        pod.trouble = status.cause_of_death().map(Into::into);
        pod.diagnosis = diagnosis::of_dead(&status).map(Into::into);
        let failed = diagnosis::failed_container(&status);
        pod.termination_message = failed.and_then(|(container, _)| diagnosis::termination_message(container));
    } else if let Some(ready) = Condition::find(&status.conditions, "Ready", "True") {
        pod.ready = true;
        pod.since = ready.last_transition_time;
        if let Some((recent_crash, container)) = diagnosis::of_ready(&status) {
            pod.recent_crash = Some(recent_crash.into());
            pod.termination_message = diagnosis::termination_message(container);
        }
    } else {
        let (diagnosis, trouble) = diagnosis::of_unready(&spec, &status, pod.meta.created);
        let name = diagnosis.culprit.as_ref().map(|culprit| &*culprit.name);
        let blamed = status.containers().find(|container| container.name.as_deref() == name);
        pod.termination_message = blamed.and_then(diagnosis::termination_message);
        (pod.diagnosis, pod.trouble) = (Some(diagnosis.into()), trouble.map(Into::into));
    }
    if pod.meta.is_terminating() || !is_dead {
        pod.node = spec.node_name;
    }
    Object::Pod(pod)
}

impl Status {
    pub(super) fn containers(&self) -> impl Iterator<Item = &Container> {
        self.init_container_statuses.iter().chain(&self.container_statuses).flatten()
    }

    fn latest_time(&self) -> Option<Time> {
        let runs = self
            .containers()
            .flat_map(|container| container.state.iter().chain(&container.last_state))
            .flat_map(|states| states.running.iter().chain(&states.terminated))
            .map(|run| run.started_at.max(run.finished_at));
        let transitions = self.conditions.iter().flatten().map(|condition| condition.last_transition_time);
        runs.chain(transitions).fold(self.start_time, Option::max).filter(|time| time.is_real())
    }

    fn cause_of_death(&self) -> Option<String> {
        let exits = || self.containers().filter_map(|container| Some((container, container.state.as_ref()?.exit()?)));
        let exit = exits().find(|(_, (code, _))| *code != 0).or_else(|| exits().last());
        let exit = exit.map(|(container, (_, exit))| container.says(&exit));
        let verdict = cause(self.reason.as_deref(), self.message.as_deref())
            .or_else(|| Condition::find(&self.conditions, "DisruptionTarget", "True")?.cause());
        [verdict, exit].into_iter().flatten().reduce(|verdict, exit| format!("{verdict}; {exit}"))
    }
}

impl Container {
    pub(super) fn says(&self, what: &str) -> String {
        format!("container {} {what}", clip(self.name.as_deref().unwrap_or_default(), 63))
    }
}

impl Run {
    /// `None` if it has not ended, or never started.
    pub(super) fn length(&self) -> Option<Duration> {
        Some(self.finished_at?.since(self.started_at.filter(|at| at.is_real())?))
    }
}

impl States {
    pub(super) fn exit(&self) -> Option<(i64, String)> {
        let run = self.terminated.as_ref()?;
        let code = run.exit_code?;
        let reason = run.reason.as_ref().map(|reason| format!(" ({})", clip(reason, 40))).unwrap_or_default();
        Some((code, format!("exited with code {code}{reason}")))
    }
}
