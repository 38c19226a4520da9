//! The fields of a pod, and what they mean. Serde fills them from JSON, and `revkeeper_inventory` from protobuf.

use serde::Deserialize;

use super::meta::{Condition, Metadata, cause};
use crate::{
    model::{DRAINING_ANNOTATION, Object, Phase, Pod, Text},
    text::clip,
    time::Time,
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a Pod's spec")]
pub struct Spec {
    pub node_name: Option<Text>,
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

/// The termination message is left unread: it is the program's own output, and may hold anything.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a container's state")]
pub struct Run {
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub exit_code: Option<i64>,
    pub reason: Option<String>,
}

pub fn pod(metadata: Metadata, spec: Spec, status: Status) -> Object {
    let draining = metadata.annotation(DRAINING_ANNOTATION).cloned();
    let meta = metadata.slim();
    let node = if meta.is_terminating() { spec.node_name } else { None };
    let mut pod = Pod { meta, phase: status.phase.unwrap_or_default(), node, draining, ..Pod::default() };
    if pod.is_dead() {
        pod.since = status.latest_time().max(pod.meta.created);
        pod.trouble = status.cause_of_death().map(Into::into);
    } else if let Some(ready) = Condition::find(&status.conditions, "Ready", "True") {
        pod.ready = true;
        pod.since = ready.last_transition_time;
    } else {
        pod.trouble = status.hindrance().map(Into::into);
    }
    Object::Pod(pod)
}

impl Status {
    fn containers(&self) -> impl Iterator<Item = &Container> {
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

    fn hindrance(&self) -> Option<String> {
        let waiting = self.containers().find_map(|container| {
            let waiting = container.state.as_ref()?.waiting.as_ref()?;
            let why = cause(waiting.reason.as_deref(), waiting.message.as_deref())?;
            Some(container.says(&match container.last_state.as_ref().and_then(States::exit) {
                Some((_, exit)) => format!("{exit} and is waiting ({why})"),
                None => format!("is waiting ({why})"),
            }))
        });
        let unmet = |name| Condition::find(&self.conditions, name, "False")?.cause();
        unmet("PodScheduled").or(waiting).or_else(|| unmet("Ready"))
    }
}

impl Container {
    fn says(&self, what: &str) -> String {
        format!("container {} {what}", clip(self.name.as_deref().unwrap_or_default(), 63))
    }
}

impl States {
    fn exit(&self) -> Option<(i64, String)> {
        let run = self.terminated.as_ref()?;
        let code = run.exit_code?;
        let reason = run.reason.as_ref().map(|reason| format!(" ({})", clip(reason, 40))).unwrap_or_default();
        Some((code, format!("exited with code {code}{reason}")))
    }
}
