//! What the controller remembers about one family between reconciles. Nothing depends on it for safety.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use revkeeper_guards::Planned;
use revkeeper_inventory::Epoch;
use revkeeper_policy::{
    family::{Family, Standing},
    model::Kind,
    protocol::{Action, Directive, Refusal},
    text::Text,
    time::Time,
};
use tokio::time::Instant;
use tracing::debug;

use super::findings::{Findings, Intent};
use crate::{
    metrics::{Metrics, rule_label},
    planning::Carried,
    writer::{NotWritten, Outcome, describe_outcome},
};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// A disruption budget gives no sign when it has room again.
const LAST_BUDGET_RETRY: Duration = Duration::from_secs(10);

/// A refusal that has not been met again in this time no longer counts, so that the write is tried anew.
const REFUSAL_COUNTS_FOR: Duration = Duration::from_secs(55);

#[derive(Default)]
pub struct FamilyState {
    pub carried: Carried,
    /// The listing that the timers date from.
    pub listing: Epoch,
    pub findings: Findings,
    counted: BTreeMap<&'static str, i64>,
    standings: Vec<((Kind, Standing), i64)>,
    /// By the target's UID.
    attempts: HashMap<Text, Attempt>,
    /// Each with when it was last met.
    refusals: Vec<(Refusal, Instant)>,
    /// Looks in a row that gave no full plan.
    pub failures: u32,
}

struct Attempt {
    times: u32,
    /// When to try again if nothing changes.
    retry: Instant,
    /// The target's resourceVersion, if it has moved on from that and the watch has yet to show it.
    outdated: Option<Text>,
}

pub fn backoff(failures: u32) -> Duration {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_RETRY).with_max_delay(LAST_RETRY).with_max_times(8);
    waits.build().nth(failures.saturating_sub(1) as usize).unwrap_or(LAST_RETRY)
}

impl FamilyState {
    pub fn is_empty(&self) -> bool {
        self.carried.is_empty()
            && self.findings.is_empty()
            && self.attempts.is_empty()
            && self.refusals.is_empty()
            && self.failures == 0
            && self.standings.is_empty()
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Takes a new plan into the log and the metrics.
    pub fn take_in(&mut self, family: &Planned, intent: Intent<'_>, metrics: &Metrics) {
        self.findings.update(family, intent);
        let mut counted = BTreeMap::new();
        for directive in &family.plan.directives {
            *counted.entry(rule_label(&directive.rule)).or_default() += 1;
        }
        for kept in family.plan.kept.iter().filter(|kept| kept.rule.is_none()) {
            debug!(namespace = %kept.target.namespace, reason = kept.reason, "keeping {}", kept.target);
        }
        for (counts, sign) in [(&counted, 1), (&self.counted, -1)] {
            for (rule, count) in counts {
                metrics.count_findings(rule, &family.snapshot.namespace, sign * count);
            }
        }
        self.counted = counted;
        self.count_standings(family, metrics);

        let wanted: HashSet<&Text> = family.plan.due().map(|directive| &directive.target.uid).collect();
        self.attempts.retain(|uid, _| wanted.contains(uid));
    }

    fn count_standings(&mut self, family: &Planned, metrics: &Metrics) {
        let Family { sets, other_pods, .. } = Family::of(&family.snapshot);
        let in_sets = sets
            .iter()
            .flat_map(|set| [(Kind::ReplicaSet, set.standing(), 1), (Kind::Pod, set.standing(), set.pods.len())]);
        let mut counts = BTreeMap::<_, i64>::new();
        for (kind, standing, count) in
            in_sets.chain(other_pods.iter().map(|(_, judgement)| (Kind::Pod, judgement.standing, 1)))
        {
            *counts.entry((kind, standing)).or_default() += i64::try_from(count).unwrap_or_default();
        }
        let earlier = std::mem::replace(&mut self.standings, counts.into_iter().collect());
        let changes = earlier.into_iter().map(|(key, count)| (key, -count)).chain(self.standings.iter().copied());
        for ((kind, standing), change) in changes {
            metrics.standings.get_or_create(&[("kind", kind.name()), ("standing", standing.name())]).inc_by(change);
        }
    }

    pub fn should_try(&self, family: &Planned, directive: &Directive) -> bool {
        self.attempts.get(&directive.target.uid).is_none_or(|Attempt { retry, outdated, .. }| {
            *retry <= Instant::now() || outdated.as_ref().is_some_and(|seen| *seen != version_of(family, directive))
        })
    }

    pub fn note(&mut self, family: &Planned, directive: &Directive, outcome: &Outcome) {
        if outcome.as_ref().is_err_and(|not_written| not_written.refusal().is_some()) {
            self.findings.block(directive, &describe_outcome(outcome, directive), family.snapshot.now);
        }
        self.note_refusal(directive, outcome, family.snapshot.now);
        let uid = &directive.target.uid;
        let times = self.attempts.get(uid).map_or(1, |attempt| attempt.times.saturating_add(1));
        let (wait, outdated) = match outcome {
            // The target's own event should bring the next look. But an eviction can answer 409 for a conflict on
            // something else, and then none comes.
            Ok(()) | Err(NotWritten::Gone | NotWritten::Changed) => (LAST_RETRY, Some(version_of(family, directive))),
            // As a rule the watch is only a moment behind.
            Err(NotWritten::Stale(_)) => (backoff(times) / 10, None),
            Err(NotWritten::Blocked(_)) => (backoff(times).min(LAST_BUDGET_RETRY), None),
            Err(NotWritten::Withheld(_) | NotWritten::Failed(_)) => (backoff(times), None),
        };
        self.attempts.insert(uid.clone(), Attempt { times, retry: Instant::now() + wait, outdated });
    }

    /// The writes to pods that have lately been refused. The policy may know another way.
    pub fn refusals(&mut self) -> Vec<Refusal> {
        self.refusals.retain(|(_, met)| met.elapsed() < REFUSAL_COUNTS_FOR);
        self.refusals.iter().map(|(refusal, _)| refusal.clone()).collect()
    }

    fn note_refusal(&mut self, directive: &Directive, outcome: &Outcome, now: Time) {
        let (target, action) = (&directive.target, directive.action());
        let Err(not_written) = outcome else {
            return self.refusals.retain(|(refusal, _)| refusal.uid != target.uid);
        };
        if target.kind != Kind::Pod || action == Action::Delete {
            return;
        }
        let Some(why) = not_written.refusal() else { return };
        let mut same =
            self.refusals.extract_if(.., |(refusal, _)| refusal.uid == target.uid && refusal.action == action);
        let since = same.next().map_or(now, |(earlier, _)| earlier.since);
        drop(same);
        self.refusals.push((Refusal { uid: target.uid.clone(), action, why, since }, Instant::now()));
    }

    pub fn next_retry(&self) -> Option<Duration> {
        self.attempts.values().map(|attempt| attempt.retry.saturating_duration_since(Instant::now())).min()
    }
}

fn version_of(family: &Planned, directive: &Directive) -> Text {
    family.subject(&directive.target).map(|subject| subject.meta().resource_version.clone()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use revkeeper_cases::fixture;
    use revkeeper_policy::protocol::Write;
    use serde_json::json;

    use super::*;
    use crate::cluster::Error;

    #[test]
    fn every_verdict_against_a_write_is_noted_on_its_finding_and_no_passing_fault() {
        let plan = fixture::plan("pods/a", Write::EvictPod, Vec::new());
        let family = revkeeper_guards::check(fixture::snapshot(&fixture::family(), "pods/a"), plan).unwrap();
        let is_blocked = |code: u16, message: &str| {
            let status = serde_json::from_value(json!({"code": code, "message": message})).unwrap();
            let outcome = Err(Error::Refused { what: "evict".into(), status }.into());
            let mut state = FamilyState::default();
            state.findings.update(&family, Intent { is_enforced: true, held_back: None });
            state.note(&family, &family.plan.directives[0], &outcome);
            state.findings.iter().any(|finding| finding.blocked.is_some())
        };

        assert!(is_blocked(500, "This pod has more than one PodDisruptionBudget"));
        assert!(is_blocked(400, "admission webhook denied the request"));
        assert!(!is_blocked(500, "etcdserver: leader changed"));
    }
}
