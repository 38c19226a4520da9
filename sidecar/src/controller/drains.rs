//! Watching nodes and disruption budgets, for as long as the rule `drain` is on and may.
//!
//! Only a family with a pod on a cordoned node is ever woken. It reads its budgets live, so none is kept here.

use std::{sync::Arc, time::Duration};

use revkeeper_inventory::FamilyKey;
use revkeeper_policy::{
    model::{Node, Selector},
    rules,
    settings::Mode,
    text::Text,
};
use serde::Deserialize;
use tokio::sync::Notify;
use tracing::{info, warn};

use super::Controller;
use crate::cluster::{
    Call, Client, Error, Nodes, Resource, Scope,
    watch::{self, Event, Feed},
};

/// How often a watch that is forbidden is tried again.
const RETRY_FORBIDDEN: Duration = Duration::from_secs(300);

impl Controller {
    pub(super) async fn follow_drains(self: Arc<Self>) {
        loop {
            self.until_drain_rule_is(true).await;
            let budgets = self
                .scopes
                .iter()
                .map(|scope| self.follow_while_permitted(Budgets, scope, |event| self.take_in_budgets(event)));
            let mut is_listing = false;
            let nodes = self.follow_while_permitted(Nodes, &None, |event| self.take_in_nodes(event, &mut is_listing));
            tokio::select! {
                () = self.until_drain_rule_is(false) => {}
                _ = futures::future::join(nodes, futures::future::join_all(budgets)) => {}
            }
            let dirty = self.cache.lock().index.replace_nodes([]);
            self.queue.add(dirty);
        }
    }

    fn drain_mode(&self) -> Mode {
        self.evaluator().settings().strongest_mode(&rules::DRAIN, None)
    }

    async fn until_drain_rule_is(&self, on: bool) {
        while (self.drain_mode() != Mode::Off) != on {
            self.reloaded.notified().await;
        }
    }

    /// It never returns. `take` gives the families that need a look.
    async fn follow_while_permitted<F: Feed + Send>(
        &self,
        feed: F,
        scope: &Scope,
        mut take: impl FnMut(Event<F::Item>) -> Vec<FamilyKey> + Send,
    ) {
        let (is_forbidden, mut last_said) = (Notify::new(), None);
        loop {
            let following = watch::follow(&self.client, feed, scope, |event| {
                match &event {
                    Event::Broken(error) => {
                        if last_said.replace(error.to_string()) != last_said {
                            self.say_that_drains_go_unseen(error);
                        }
                        if matches!(error, Error::Forbidden { .. }) {
                            is_forbidden.notify_one();
                        }
                    }
                    Event::Watching => last_said = None,
                    _ => {}
                }
                self.queue.add(take(event));
            });
            tokio::select! {
                never = following => never,
                () = is_forbidden.notified() => tokio::time::sleep(RETRY_FORBIDDEN).await,
            }
        }
    }

    /// The rule is on by default and its permissions are optional, so only an enforced one is worth a warning.
    fn say_that_drains_go_unseen(&self, error: &Error) {
        if self.drain_mode() == Mode::Enforce {
            warn!("the rule drain may miss a pod that a budget holds on its node: {error}");
        } else {
            info!("the rule drain may miss a pod that a budget holds on its node: {error}");
        }
    }

    fn take_in_nodes(&self, event: Event<Node>, is_listing: &mut bool) -> Vec<FamilyKey> {
        let index = &mut self.cache.lock().index;
        match event {
            Event::Listing | Event::Listed => {
                *is_listing = matches!(event, Event::Listing);
                Vec::new()
            }
            Event::Applied(nodes) if *is_listing => index.replace_nodes(nodes),
            Event::Applied(nodes) => nodes.into_iter().flat_map(|node| index.insert_node(node)).collect(),
            Event::Deleted(node) => index.remove_node(&node.name),
            Event::Broken(Error::Forbidden { .. }) => index.replace_nodes([]),
            Event::Broken(_) | Event::Watching => Vec::new(),
        }
    }

    fn take_in_budgets(&self, event: Event<Budget>) -> Vec<FamilyKey> {
        let index = &self.cache.lock().index;
        let covered = |Budget { metadata, spec }: &Budget| match &spec.selector {
            Some(selector) => index.families_under_budget(&metadata.namespace, selector),
            None => Vec::new(),
        };
        match event {
            Event::Applied(budgets) => budgets.iter().flat_map(covered).collect(),
            Event::Deleted(budget) => covered(&budget),
            // Any budget may have come, gone or changed meanwhile.
            Event::Listed => index.families_on_cordoned_nodes(),
            Event::Listing | Event::Broken(_) | Event::Watching => Vec::new(),
        }
    }
}

#[derive(Clone, Copy)]
struct Budgets;

#[derive(Deserialize)]
struct Budget {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    #[serde(default)]
    namespace: Text,
    resource_version: String,
}

#[derive(Default, Deserialize)]
struct Spec {
    selector: Option<Selector>,
}

impl Feed for Budgets {
    type Item = Budget;

    fn call<'a>(self, verb: &'static str, namespace: Option<&'a str>) -> Call<'a> {
        Call::new(verb, Resource { api_version: "policy/v1", plural: "poddisruptionbudgets".into() }, namespace)
    }

    /// Only the changes are of use.
    async fn list(
        self,
        client: &Client,
        namespace: Option<&str>,
        _: impl FnMut(Vec<Budget>) + Send,
    ) -> Result<String, Error> {
        client.latest_version(self.call("list", namespace).metadata_only()).await
    }

    fn decode(self, json: &[u8]) -> serde_json::Result<(Budget, String)> {
        let budget: Budget = serde_json::from_slice(json)?;
        let version = budget.metadata.resource_version.clone();
        Ok((budget, version))
    }
}
