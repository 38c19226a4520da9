//! Asking the policy, wherever it runs. All three evaluators give the same plan.

mod module;
mod registry;
mod remote;
mod zones;

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use revkeeper_inventory::{
    exchange, is_one_page, merge, pages,
    settings_file::{self, SettingsFile},
};
use revkeeper_policy::{
    entry::{PLAN_ANNOTATION, Reply, SCHEMA_ANNOTATION, SETTINGS_ANNOTATION},
    model::Text,
    plan::{Directive, Plan},
    settings::Settings,
    snapshot::{SCHEMA, Snapshot},
    text::clip,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::Semaphore,
};

pub use self::module::Module;
use self::{remote::Remote, zones::Zones};
use crate::failure::{bad_input, read_small};

/// Bounds the memory that module instances take together.
const MOST_AT_ONCE: usize = 4;

const SERVER_DIFFERS: &str = "the policy-server judges by its own settings, and they differ from --settings; change them there, or leave --settings out";

/// Which policy to ask, and with which settings.
#[derive(Default)]
pub(crate) struct Options<'a> {
    /// A module's path, a `registry://` reference or a policy-server's URL. `None` is the built-in policy.
    pub policy: Option<&'a str>,
    pub settings: Option<&'a Path>,
    /// Whether the registry is reached without TLS.
    pub plain_http: bool,
    /// How long a policy-server may take to start.
    pub patience: Duration,
    /// Settings that are in no file.
    pub document: Option<&'a Value>,
    /// The only namespaces in which a plan may have writes. `None` is all.
    pub enforced: Option<BTreeSet<Text>>,
}

pub struct Evaluator {
    backend: Backend,
    /// The settings in force, which for a policy-server are its own.
    document: Value,
    /// The default settings, but for `excludeNamespaces`.
    exclusions: Settings,
    enforced: Option<BTreeSet<Text>>,
    pub(crate) zones: Zones,
    turns: Arc<Semaphore>,
}

#[derive(Clone)]
enum Backend {
    Linked(Settings),
    Module(Arc<Module>),
    Remote(Arc<Remote>),
}

impl Evaluator {
    /// Loads the policy, has it check the settings, and refuses one that speaks another schema.
    pub(crate) async fn start(
        Options { policy, settings, plain_http, patience, document, enforced }: Options<'_>,
    ) -> Result<Self> {
        let file = settings.map(read_settings).transpose()?;
        let document = file.as_ref().map(|file| &file.document).or(document).cloned().unwrap_or_default();
        let invalid = |message: String| match settings.zip(file.as_ref()) {
            Some((path, file)) => bad_input(format!("{}: {}", path.display(), file.locate(&message))),
            None => anyhow!("the policy refuses the settings: {message}"),
        };
        let understood = Settings::read(&document).map_err(|error| invalid(error.to_string()));

        let (backend, expected) = match policy {
            None => (Backend::Linked(understood?), None),
            Some(url) if url.contains("://") && !url.starts_with(registry::SCHEME) => {
                let understood = understood?;
                let expected = if file.is_some() { Some(understood) } else { None };
                let remote = Remote::new(url)?;
                remote.wait(patience).await;
                (Backend::Remote(remote.into()), expected)
            }
            // The module checks the settings itself: it may know keys that this build does not.
            Some(path) => {
                let bytes = match path.starts_with(registry::SCHEME) {
                    true => registry::pull(path, plain_http).await?,
                    false => std::fs::read(path).map_err(|error| bad_input(format!("{path}: {error}")))?,
                };
                let module = Module::load(&bytes).map_err(|error| bad_input(format!("{path}: {error:#}")))?;
                if let Some(message) = objection(&module, &document).with_context(|| format!("policy {path}"))? {
                    return Err(invalid(message));
                }
                (Backend::Module(module.into()), None)
            }
        };

        let exclusions = exclusions_in(&document);
        let mut evaluator = Self {
            backend,
            document,
            exclusions,
            enforced,
            zones: Zones::default(),
            turns: Semaphore::new(MOST_AT_ONCE).into(),
        };
        if let Some(policy) = policy {
            evaluator.document = evaluator.greet().await.with_context(|| format!("policy {policy}"))?;
        }
        // A module is told its settings, and has no say in them.
        if let Backend::Remote(_) = evaluator.backend {
            evaluator.exclusions = exclusions_in(&evaluator.document);
        }
        if expected.is_some_and(|expected| evaluator.settings() != Some(expected)) {
            return Err(bad_input(SERVER_DIFFERS));
        }
        evaluator.zones = Zones::of(&evaluator.document).map_err(invalid)?;
        Ok(evaluator)
    }

    /// The same policy with the settings in `bytes`, which were read from `path`.
    pub fn with_settings(&self, path: &Path, bytes: &[u8]) -> Result<Self> {
        let file = settings_file::parse(bytes).map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let invalid = |message: String| anyhow!("{}: {}", path.display(), file.locate(&message));
        let understood = Settings::read(&file.document).map_err(|error| invalid(error.to_string()));
        let backend = match &self.backend {
            Backend::Linked(_) => Backend::Linked(understood?),
            Backend::Module(module) if let Some(message) = objection(module, &file.document)? => {
                return Err(invalid(message));
            }
            Backend::Remote(_) if self.settings().as_ref() != understood.as_ref().ok() => bail!(SERVER_DIFFERS),
            same => same.clone(),
        };
        Ok(Self {
            backend,
            exclusions: exclusions_in(&file.document),
            zones: Zones::of(&file.document).map_err(invalid)?,
            document: file.document,
            enforced: self.enforced.clone(),
            turns: self.turns.clone(),
        })
    }

    /// The settings in force, if this build understands them.
    pub fn settings(&self) -> Option<Settings> {
        Settings::read(&self.document).ok()
    }

    /// Goes by that one key, since a newer module may take settings that this build does not understand.
    pub(crate) fn excludes(&self, namespace: &str) -> bool {
        self.exclusions.excludes(namespace)
    }

    pub(crate) fn enforces_in(&self, namespace: &str) -> bool {
        self.enforced.as_ref().is_none_or(|enforced| enforced.contains(namespace))
    }

    pub async fn plan(&self, snapshot: &Snapshot) -> Result<Plan> {
        let mut plan = self.policys_plan(snapshot).await?;
        if !self.enforces_in(&snapshot.namespace) {
            plan.directives.iter_mut().for_each(Directive::hold_back);
        }
        Ok(plan)
    }

    async fn policys_plan(&self, snapshot: &Snapshot) -> Result<Plan> {
        if let Backend::Linked(settings) = &self.backend {
            return Ok(beside_other_tasks(|| revkeeper_policy::plan(snapshot, settings)));
        }
        // An older module would take what is left of an unreadable object for the whole of it.
        if snapshot.unreadable().is_some() {
            return Ok(revkeeper_policy::plan(snapshot, &self.settings().unwrap_or_default()));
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

    /// Returns the settings that the policy says it has.
    async fn greet(&self) -> Result<Value> {
        let reply = self.ask(None).await?;
        check_schema(annotation(&reply, SCHEMA_ANNOTATION)?)?;
        annotation(&reply, SETTINGS_ANNOTATION)
            .map_or(Ok(self.document.clone()), |settings| serde_json::from_str(settings).map_err(nonsense))
    }

    async fn ask(&self, snapshot: Option<&Snapshot>) -> Result<Reply> {
        let _turn = self.turns.acquire().await?;
        match &self.backend {
            Backend::Linked(_) => bail!("the built-in policy is called directly"),
            Backend::Remote(remote) => remote.post(exchange::question(snapshot, None)?).await,
            Backend::Module(module) => {
                let payload = exchange::question(snapshot, Some(&self.document))?;
                let module = module.clone();
                let reply = tokio::task::spawn_blocking(move || module.call("validate", &payload, None)).await??;
                serde_json::from_slice(&reply).map_err(nonsense)
            }
        }
    }
}

/// Hands this thread's other tasks to another first, so that a large family holds up no watch, Lease or other family.
fn beside_other_tasks<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(work),
        _ => work(),
    }
}

fn cache_directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("REVKEEPER_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("revkeeper")))
        .or_else(|| Some(variable("HOME")?.join(".cache/revkeeper")))
}

fn exclusions_in(document: &Value) -> Settings {
    const KEY: &str = "excludeNamespaces";
    let only = Value::from_iter(document.get(KEY).map(|namespaces| (KEY, namespaces.clone())));
    Settings::read(&only).unwrap_or_default()
}

fn read_settings(path: &Path) -> Result<SettingsFile> {
    settings_file::parse(&read_small(path)?).map_err(|error| bad_input(format!("{}: {error}", path.display())))
}

fn objection(module: &Module, settings: &Value) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Verdict {
        valid: bool,
        message: Option<String>,
    }
    let reply = module.call("validate_settings", settings.to_string().as_bytes(), None)?;
    let verdict: Verdict = serde_json::from_slice(&reply).map_err(nonsense)?;
    Ok((!verdict.valid).then(|| clip(&verdict.message.unwrap_or_default(), 500).into_owned()))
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
