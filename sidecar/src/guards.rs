//! What no policy may ask for.

use anyhow::{Result, bail};
use revkeeper_policy::{
    config::{EXTRAS, Read, State, THEIR_OPT_INS},
    model::{ON_CONFIG_CHANGE_ANNOTATION, Pod, RESTART_LABEL, is_config_label, is_object_name},
    plan::{Action, Directive, Patch},
    time::Time,
    tracking::{Moment, Order},
};

use crate::evaluation::{Evaluated, Subject};

impl Evaluated {
    /// Whether it has revkeeper's opt-in, or Wave's or Reloader's.
    fn has_opted_in(&self) -> bool {
        let mut annotations = self.snapshot.workload.iter().flat_map(|workload| workload.annotations.iter());
        annotations.any(|(key, value)| {
            **key == *ON_CONFIG_CHANGE_ANNOTATION || (THEIR_OPT_INS.contains(&&**key) && **value == *"true")
        })
    }

    /// Only what the workload names, and the content only if it has opted in.
    pub fn may_read(&self, Read { of, content }: &Read) -> bool {
        let Some(workload) = &self.snapshot.workload else { return false };
        let lists = EXTRAS.iter().filter(|(_, kind)| *kind == of.kind);
        let mut extras = lists.filter_map(|(key, _)| workload.annotations.get(key)).flat_map(|list| list.split(','));
        let qualified = format!("{}/{}", self.snapshot.namespace, of.name);
        let is_named = workload.uses.iter().any(|used| used.kind == of.kind && used.name == of.name)
            || extras.any(|name| [&*of.name, &qualified].contains(&name.trim()));
        is_named && is_object_name(&of.name) && (!content || self.has_opted_in())
    }

    /// Whether something that no policy can write asks for this pod to be replaced. The breaker does not count those.
    pub fn is_restarted(&self, pod: &Pod) -> bool {
        let Some(workload) = &self.snapshot.workload else { return false };
        if self.owners_of(&pod.meta).last().is_none_or(|(_, top)| top.uid != workload.meta.uid) {
            return false;
        }
        let cutoff = workload.meta.labels.get(RESTART_LABEL).and_then(Time::from_label);
        if cutoff.is_some_and(|cutoff| cutoff <= self.snapshot.now && pod.meta.created.is_some_and(|it| it < cutoff)) {
            return true;
        }
        // The config labels are the policy's own word, so the objects themselves have to show a later write.
        let mut contents = self.snapshot.config.values().filter_map(State::content);
        contents.any(|content| Moment::of_last_write(content).order(pod) == Order::Before)
    }

    fn check_patch(&self, patch: &Patch) -> Result<()> {
        if let Some(label) = patch.labels.keys().find(|label| !is_config_label(label)) {
            bail!("label {label} is not revkeeper's to write");
        }
        if !self.has_opted_in() && (patch.stamp.is_some() || patch.labels.values().any(Option::is_some)) {
            bail!("that has not opted in");
        }
        if patch.restarted.is_none() {
            return Ok(());
        }
        if !self.snapshot.workload.as_ref().is_some_and(|workload| workload.recreate && workload.desired == 1) {
            bail!("only a Recreate Deployment of one replica is restarted through its template");
        }
        if !self.has_opted_in() && !self.snapshot.pods.iter().any(|pod| pod.is_live() && self.is_restarted(pod)) {
            bail!("no restart of that was asked for");
        }
        Ok(())
    }

    pub fn check_guards(&self, directive: &Directive) -> Result<()> {
        let Some(subject) = self.subject(&directive.target) else { bail!("that was not in the snapshot") };
        if !directive.action.writes() {
            return Ok(());
        }
        let meta = subject.meta();
        if meta.is_terminating() {
            bail!("that is terminating already");
        }
        if meta.has_keep_label() || self.owners_of(meta).any(|(_, owner)| owner.has_keep_label()) {
            bail!("the keep label covers that");
        }
        match (directive.action, subject) {
            (Action::Evict, Subject::Pod(_)) => Ok(()),
            (Action::Delete, Subject::Pod(pod)) if pod.is_dead() => Ok(()),
            (Action::Delete, Subject::Pod(_)) => bail!("a live pod leaves by eviction only"),
            (Action::Delete, Subject::ReplicaSet(_)) if self.pods_of(meta).any(|pod| pod.meta.has_keep_label()) => {
                bail!("one of its pods has the keep label")
            }
            (Action::Delete, Subject::ReplicaSet(set)) => {
                let runs_pods = set.desired > 0 || set.total > 0 || self.pods_of(meta).any(|pod| pod.is_live());
                let drains = directive.drain.is_some() && meta.owners.is_empty();
                if (runs_pods || directive.drain.is_some()) && !drains && !self.is_condemned(meta) {
                    bail!("its live pods would go without an eviction");
                }
                Ok(())
            }
            (Action::Patch, Subject::Workload(_)) => {
                let Some(patch) = &directive.patch else { bail!("it gives no patch") };
                self.check_patch(patch)
            }
            _ => bail!("that is never done to a {}", directive.target.kind),
        }
    }
}
