//! One family's findings from plan to plan. Each opens once and ends once, however its text changes in between.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use revkeeper_guards::Planned;
use revkeeper_policy::{
    protocol::{Directive, Effect, Severity, Target},
    text::Text,
    time::Time,
};
use tokio::time::Instant;
use tracing::{debug, info, warn};

/// A pod in a crash loop is Ready for a moment at each restart, which must not end the finding about it.
const LINGER: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Findings(BTreeMap<Text, Finding>);

#[derive(Clone, PartialEq)]
pub struct Finding {
    pub directive: Directive,
    /// The topmost owner of its target.
    pub owner: Target,
    /// Since when it has been due and left to people. `None` while it waits, or is about to be acted on.
    pub opened: Option<Time>,
    /// The refusal that its write last met from a disruption budget or an admission check, or for lack of a permission.
    pub blocked: Option<String>,
    /// What the log has said of it.
    said: Vec<Said>,
    missing_since: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Said {
    Waiting,
    Found,
    Would,
    HeldBack,
    Blocked,
}

/// Whether this process is going to make the plan's writes.
#[derive(Clone, Copy)]
pub struct Intent<'a> {
    /// Whether writes are ever made in this namespace, by this process or by the one that leads.
    pub is_enforced: bool,
    /// Why this process makes none now.
    pub held_back: Option<&'a str>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.values()
    }

    pub fn update(&mut self, family: &Planned, intent: Intent<'_>) {
        let mut earlier = std::mem::take(&mut self.0);
        for directive in &family.plan.directives {
            let id = directive.id.clone();
            let (opened, blocked, said) =
                earlier.remove(&id).map(|it| (it.opened, it.blocked, it.said)).unwrap_or_default();
            let owner = family.top_of(&directive.target);
            let mut finding =
                Finding { directive: directive.clone(), owner, opened, blocked, said, missing_since: None };
            let is_left_to_people = match &directive.effect {
                Effect::Waiting { .. } => false,
                Effect::Due { .. } => !intent.is_enforced,
                Effect::NotEnforced(_) | Effect::Informational => true,
            };
            if is_left_to_people {
                finding.opened.get_or_insert(family.snapshot.now);
            }
            finding.log(intent);
            self.0.insert(id, finding);
        }
        let waiting = family.plan.directives.iter().filter(|it| it.waits_until().is_some());
        let waiting: BTreeSet<(&Text, &Text)> = waiting.map(|it| (&it.rule, &it.target.uid)).collect();
        for (id, mut finding) in earlier {
            let Directive { rule, target, .. } = &finding.directive;
            let severity = finding.directive.severity;
            if finding.opened.is_none() || severity == Severity::Info {
                continue;
            }
            // While a further change of config is gathered, the pods that were in doubt are no better off.
            if waiting.contains(&(rule, &target.uid)) {
                finding.missing_since = None;
                self.0.insert(id, finding);
                continue;
            }
            let may_return = severity == Severity::Critical && family.has_member(&target.uid);
            if may_return && finding.missing_since.get_or_insert_with(Instant::now).elapsed() < LINGER {
                self.0.insert(id, finding);
            } else {
                info!(%rule, namespace = %target.namespace, "the finding on {target} has ended");
            }
        }
    }

    /// Notes that this write has been refused.
    pub fn block(&mut self, directive: &Directive, message: &str, now: Time) {
        let Some(finding) = self.0.get_mut(&directive.id) else { return };
        finding.opened.get_or_insert(now);
        finding.blocked = Some(message.into());
        if finding.is_news(Said::Blocked) {
            let Directive { rule, target, .. } = directive;
            warn!(%rule, namespace = %target.namespace, reason = directive.reason(), "{message}");
        }
    }

    /// When the next finding that is missing from the plans will have ended.
    pub fn next_end(&self) -> Option<Duration> {
        self.iter().filter_map(|finding| Some(LINGER.saturating_sub(finding.missing_since?.elapsed()))).min()
    }
}

impl Finding {
    /// `text`, led by the refusal if there is one.
    pub fn with_refusal(&self, text: &str) -> String {
        self.blocked.as_ref().map_or_else(|| text.into(), |refusal| format!("{refusal}; {text}"))
    }

    fn is_news(&mut self, said: Said) -> bool {
        let is_news = !self.said.contains(&said);
        if is_news {
            self.said.push(said);
        }
        is_news
    }

    fn log(&mut self, Intent { is_enforced, held_back }: Intent<'_>) {
        let said = match self.directive.effect {
            // The writer logs it.
            Effect::Due { .. } if held_back.is_none() => return,
            Effect::Due { .. } => Said::HeldBack,
            Effect::Waiting { .. } => Said::Waiting,
            Effect::NotEnforced(_) => Said::Would,
            Effect::Informational => Said::Found,
        };
        if !self.is_news(said) {
            return;
        }
        let Directive { rule, target, effect, .. } = &self.directive;
        let (namespace, reason) = (&target.namespace, self.directive.reason());
        match effect {
            // Every rollout makes a few of these for a moment, so they are only for those who preview.
            Effect::Waiting { until, .. } if is_enforced => {
                debug!(%rule, %namespace, reason, "waiting until {until} on {target}")
            }
            Effect::Waiting { until, .. } => info!(%rule, %namespace, reason, "waiting until {until} on {target}"),
            Effect::Due { write, .. } => {
                info!(%rule, %namespace, reason, held_back, "would {} {target}", write.action().name())
            }
            Effect::NotEnforced(action) => info!(%rule, %namespace, reason, "would {} {target}", action.name()),
            Effect::Informational => info!(%rule, %namespace, reason, "found {target}"),
        }
    }
}
