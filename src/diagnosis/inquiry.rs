//! What a diagnosis reads beyond the family. Each read asks for its lookup, and notes it if there is no answer.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Health;
use crate::{
    family::Revision,
    model::{
        Event, Meta, Pod, Workload,
        surroundings::{Nodes, PodSpec},
        template::containers,
    },
    pass::Pass,
    protocol::{Fix, FixKind, Found, Lookup, Observed, Snapshot},
    text::Text,
    time::{Time, brief},
};

pub struct Inquiry<'a, 'p, 'q> {
    pub health: &'p Health<'a>,
    pub workload: &'a Workload,
    pub snapshot: &'a Snapshot,
    pub pass: &'p mut Pass<'q>,
    pub unread: BTreeSet<&'static str>,
}

impl<'a, 'p, 'q> Inquiry<'a, 'p, 'q> {
    pub fn new(health: &'p Health<'a>, pass: &'p mut Pass<'q>) -> Self {
        Self { health, workload: health.workload, snapshot: health.family.snapshot, pass, unread: BTreeSet::new() }
    }

    /// `what` names it among the things that were not read, if `answer` finds none.
    pub fn read<T>(
        &mut self,
        lookup: Lookup,
        what: &'static str,
        answer: impl FnOnce(&'a Found) -> Option<T>,
    ) -> Option<T> {
        let answer = answer(self.look_up(lookup));
        if answer.is_none() {
            self.unread.insert(what);
        }
        answer
    }

    /// For a lookup that is not worth a word if it goes unanswered.
    pub fn look_up(&mut self, lookup: Lookup) -> &'a Found {
        self.pass.look_up(lookup);
        &self.snapshot.facts.found
    }

    /// The latest first.
    pub fn events(&mut self, of: &Meta) -> &'a [Event] {
        let events = self.read(Lookup::Events { uid: of.uid.clone() }, "Events", |found| found.events.get(&of.uid));
        events.map_or(&[], Vec::as_slice)
    }

    pub fn nodes(&mut self) -> Option<&'a Nodes> {
        self.read(Lookup::Nodes, "nodes", |found| found.all_nodes.as_ref())
    }

    /// The workload's own.
    pub fn template(&mut self) -> Option<&'a Value> {
        let key = self.workload.template.as_ref()?.key();
        let lookup = Lookup::Spec { uid: self.workload.meta.uid.clone() };
        self.read(lookup, "the pod template", |found| found.templates.get(&key))
    }

    pub fn template_of(&mut self, revision: &Revision<'_>) -> Option<&'a Value> {
        if !revision.standing.is_superseded() {
            return self.template();
        }
        let (lookup, what) = match revision.replica_set {
            Some(set) => (Lookup::Spec { uid: set.meta.uid.clone() }, "earlier pod templates"),
            None => (Lookup::Revisions, "ControllerRevisions"),
        };
        self.read(lookup, what, |found| found.templates.get(&revision.template?.key()))
    }

    /// The template that a pod was made from.
    pub fn template_for(&mut self, pod: &Pod) -> Option<&'a Value> {
        let revisions = self.health.family.revisions();
        match revisions.iter().find(|revision| revision.pods.iter().any(|(it, _)| std::ptr::eq(*it, pod))) {
            Some(revision) => self.template_of(revision),
            None => self.template(),
        }
    }

    /// A container as the pod's template has it. Null if that is not known.
    pub fn container(&mut self, pod: &Pod, name: &str) -> &'a Value {
        let template = self.template_for(pod);
        template.and_then(|template| containers(template).find(|it| it["name"] == name)).unwrap_or(&Value::Null)
    }

    pub fn pod_spec(&mut self, pod: &Pod) -> Option<&'a PodSpec> {
        let uid = &pod.meta.uid;
        self.read(Lookup::Spec { uid: uid.clone() }, "the pod's spec", |found| found.pod_specs.get(uid))
    }

    /// The log of the culprit's run that has failed, or of the one that is not ready. `None` unless logs are wanted.
    pub fn log(&mut self, pod: &Pod) -> Option<&'a [Text]> {
        let culprit = pod.culprit().filter(|_| self.snapshot.extras.log_lines > 0)?;
        let (previous, key) = (wants_previous_log(pod), format!("{}/{}", pod.meta.name, culprit.name));
        let lookup = Lookup::Log { pod: pod.meta.name.clone(), container: culprit.name.clone(), previous };
        self.read(lookup, "the log", |found| found.logs.get(&*key)).map(Vec::as_slice)
    }

    /// `5m ago`. What a sidecar publishes is read later, so there it is a time.
    pub fn when(&self, time: Time) -> String {
        match self.snapshot.observed {
            Observed::Once => format!("{} ago", brief(self.snapshot.now.since(time))),
            Observed::Continuously => format!("at {time}"),
        }
    }

    /// `deployment/web`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.workload.kind.singular(), self.workload.meta.name)
    }

    /// A command for the workload's namespace.
    pub fn kubectl(&self, words: &[&str]) -> Vec<String> {
        command(&[&["kubectl"], words, &["-n", &self.snapshot.namespace]].concat())
    }

    pub fn describe(&self, object: &str) -> Fix {
        Fix::new(FixKind::Look, "see").by(self.kubectl(&["describe", object]))
    }

    /// A change to the workload's manifest, with the place where that is kept.
    pub fn edit(&self, text: impl Into<String>) -> Fix {
        match &self.workload.source {
            Some(source) => Fix::mend(format!("{} (in {source})", text.into())),
            None => Fix::mend(text),
        }
    }

    /// The same with a command, unless a tool keeps the manifest and would take the change back.
    pub fn edit_by(&self, text: impl Into<String>, words: &[&str]) -> Fix {
        let fix = self.edit(text);
        if self.workload.source.is_some() { fix } else { fix.by(self.kubectl(words)) }
    }
}

pub fn command(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(String::from).collect()
}

/// Whether the run that has failed is no longer the container's present state.
pub fn wants_previous_log(pod: &Pod) -> bool {
    pod.culprit()
        .is_some_and(|it| it.exit.is_some() && (it.waiting.is_some() || (it.is_running && has_just_failed(pod))))
}

/// Whether a container that runs is between two crashes, as opposed to one that restarted long ago.
pub fn has_just_failed(pod: &Pod) -> bool {
    let ended = pod.culprit().and_then(|culprit| culprit.exit.as_ref()?.at);
    pod.recent_crash.is_some()
        || ended.zip(pod.unready_since()).is_some_and(|(ended, since)| ended.unix() + 30 >= since.unix())
}
