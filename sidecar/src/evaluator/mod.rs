//! Asking the policy, wherever it runs. All three kinds of [`Policy`] give the same plan.

mod remote;

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, anyhow, bail};
use revkeeper_inventory::{Zones, is_one_page, merge, pages};
use revkeeper_policy::{
    entry::Reply,
    protocol::{Effect, PLAN_ANNOTATION, Plan, Question, SCHEMA, SCHEMA_ANNOTATION, SETTINGS_ANNOTATION, Snapshot},
    rules,
    settings::Settings,
    text::{Text, clip},
};
use serde::Serialize;
use serde_json::Value;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::Semaphore,
};

pub use self::remote::Remote;

/// Bounds the memory that module instances take together.
const MOST_AT_ONCE: usize = 4;

/// The policy as a WebAssembly module, in this process.
pub trait Module: Send + Sync {
    /// Calls a fresh instance, which can reach nothing outside itself.
    fn validate(&self, payload: &[u8]) -> Result<Vec<u8>>;
}

#[derive(Clone)]
pub enum Policy {
    /// The policy crate, in this program.
    Linked,
    Module(Arc<dyn Module>),
    /// A policy-server, which has settings of its own.
    Remote(Arc<Remote>),
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    /// It starts with the path of the key.
    #[error("{0}")]
    Invalid(String),
    #[error("the policy-server judges by its own settings, and they differ from these")]
    ServerDiffers,
}

#[derive(Clone)]
pub struct Evaluator {
    policy: Policy,
    document: Value,
    settings: Settings,
    pub(crate) zones: Zones,
    /// The only namespaces in which a plan may have writes. `None` is all.
    pub enforced: Option<BTreeSet<Text>>,
    /// Whether waits that count from when a state was first observed are taken as over.
    pub skips_waits: bool,
    slots: Arc<Semaphore>,
}

impl Evaluator {
    /// Refuses a policy that speaks another schema. The settings are the defaults, or a policy-server's own.
    pub async fn start(policy: Policy) -> Result<Self> {
        let mut evaluator = Self {
            policy,
            document: Value::Null,
            settings: Settings::default(),
            zones: Zones::default(),
            enforced: None,
            skips_waits: false,
            slots: Semaphore::new(MOST_AT_ONCE).into(),
        };
        if let Policy::Linked = evaluator.policy {
            return Ok(evaluator);
        }
        let greeting = evaluator.ask(None).await?;
        check_schema(annotation(&greeting, SCHEMA_ANNOTATION)?)?;
        if let Policy::Remote(_) = evaluator.policy {
            let document = serde_json::from_str(annotation(&greeting, SETTINGS_ANNOTATION)?).map_err(nonsense)?;
            evaluator.take_settings(document).map_err(|error| anyhow!("its settings cannot be used here: {error}"))?;
        }
        Ok(evaluator)
    }

    /// The same policy with these settings.
    pub fn with_settings(&self, document: Value) -> Result<Self, SettingsError> {
        let mut next = self.clone();
        next.take_settings(document)?;
        if self.has_own_settings() && next.settings != self.settings {
            return Err(SettingsError::ServerDiffers);
        }
        Ok(next)
    }

    fn take_settings(&mut self, document: Value) -> Result<(), SettingsError> {
        self.settings = rules::read_settings(&document).map_err(|error| SettingsError::Invalid(error.to_string()))?;
        self.zones = Zones::of(&self.settings).map_err(SettingsError::Invalid)?;
        self.document = document;
        Ok(())
    }

    pub fn has_own_settings(&self) -> bool {
        matches!(self.policy, Policy::Remote(_))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn enforces_in(&self, namespace: &str) -> bool {
        self.enforced.as_ref().is_none_or(|enforced| enforced.contains(namespace))
    }

    pub async fn plan(&self, snapshot: &Snapshot) -> Result<Plan> {
        let mut plan = self.policys_plan(snapshot).await?;
        if self.skips_waits
            && let Some(later) = snapshot.with_waits_over(&plan)
        {
            plan = self.policys_plan(&later).await?;
        }
        if !self.enforces_in(&snapshot.namespace) {
            for directive in plan.directives.iter_mut().filter(|directive| directive.write().is_some()) {
                directive.effect = Effect::NotEnforced(directive.action());
            }
        }
        Ok(plan)
    }

    async fn policys_plan(&self, snapshot: &Snapshot) -> Result<Plan> {
        if let Policy::Linked = self.policy {
            return Ok(beside_other_tasks(|| revkeeper_policy::plan(snapshot, &self.settings)));
        }
        if is_one_page(snapshot) {
            return self.plan_of_page(snapshot).await;
        }
        // A policy-server limits the size of a request, and a module has little memory.
        let mut plans = Vec::new();
        for page in pages(snapshot) {
            plans.push(self.plan_of_page(&page).await?);
        }
        Ok(merge(plans))
    }

    async fn plan_of_page(&self, page: &Snapshot) -> Result<Plan> {
        let reply = self.ask(Some(page)).await?;
        let plan: Plan = serde_json::from_str(annotation(&reply, PLAN_ANNOTATION)?).map_err(nonsense)?;
        check_schema(&plan.schema.to_string())?;
        Ok(plan)
    }

    async fn ask(&self, snapshot: Option<&Snapshot>) -> Result<Reply> {
        let _slot = self.slots.acquire().await?;
        let request = Request { revkeeper: Question { schema: SCHEMA, snapshot } };
        match &self.policy {
            Policy::Linked => bail!("the built-in policy is called directly"),
            Policy::Remote(remote) => remote.post(serde_json::to_vec(&Payload { request, settings: None })?).await,
            Policy::Module(module) => {
                let payload = serde_json::to_vec(&Payload { request, settings: Some(&self.document) })?;
                let module = module.clone();
                let reply = tokio::task::spawn_blocking(move || module.validate(&payload)).await??;
                serde_json::from_slice(&reply).map_err(nonsense)
            }
        }
    }
}

/// The payload of a `validate` call. A policy-server adds its own `settings`.
#[derive(Serialize)]
struct Payload<'a> {
    request: Request<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<&'a Value>,
}

#[derive(Serialize)]
struct Request<'a> {
    revkeeper: Question<&'a Snapshot>,
}

/// Hands this thread's other tasks to another first, so that a large family holds up no watch, Lease or other family.
fn beside_other_tasks<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn annotation<'a>(reply: &'a Reply, key: &str) -> Result<&'a str> {
    let value = reply.audit_annotations.as_ref().and_then(|annotations| annotations.get(key));
    if let (true, Some(value)) = (reply.accepted, value) {
        return Ok(value);
    }
    match reply.message.iter().chain(reply.warnings.iter().flatten()).next() {
        Some(message) => bail!("the policy gave no {key}: {}", clip(message, 300)),
        None => bail!("the policy gave no {key}; is it revkeeper's?"),
    }
}

fn check_schema(theirs: &str) -> Result<()> {
    if theirs != SCHEMA.to_string() {
        bail!(
            "the policy speaks schema {}, and this program schema {SCHEMA}; use both from one release",
            clip(theirs, 20)
        );
    }
    Ok(())
}

fn nonsense(error: serde_json::Error) -> anyhow::Error {
    anyhow!("the policy's answer is unreadable: {}", clip(&error.to_string(), 200))
}
