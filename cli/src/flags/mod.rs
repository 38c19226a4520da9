//! The command line. It follows kubectl wherever kubectl has a way.

pub mod ownership;
pub mod rollout;

use std::{collections::BTreeSet, net::SocketAddr, path::PathBuf, sync::OnceLock, time::Duration};

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser},
};
use revkeeper_policy::{
    model::template::Values,
    model::{Selector, is_object_name},
    protocol::Extras,
    settings::{Strategy, is_namespace_name},
    text::Text,
    time::{Time, parse_duration},
};
use revkeeper_sidecar::{cluster::Client, config::KeySecret};
use tokio::sync::OnceCell;
use tracing::level_filters::LevelFilter;

const MODULES_AND_KEYS: &str = "Modules and keys (seldom needed)";

/// Says why a rollout is stuck, clears what old revisions leave behind, and restarts pods exactly once.
#[derive(Parser)]
#[command(name = "revkeeper", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 findings (scan --fail-on-findings) or a rollout that failed (wait)."
)]
pub struct Cli {
    #[command(flatten)]
    pub connection: Connection,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Follow rollouts to their end, and fail early with the cause. Never writes
    #[command(after_help = "Examples:
  revkeeper wait deploy/web sts/db -n shop
  kubectl apply -f app.yaml && revkeeper wait -f app.yaml --timeout 5m")]
    Wait(rollout::Wait),
    /// Show each workload's revision, rollout, restart and obstacle. Never writes
    #[command(after_help = "Examples:
  revkeeper status -n shop
  revkeeper status deploy/web -o json")]
    Status(rollout::Status),
    /// Print the plan for a cluster or a dump. Never writes
    #[command(after_help = "Examples:
  revkeeper scan -A
  revkeeper scan deploy/web -n shop -o wide
  kubectl get deploy,rs,pods,svc -A -o json | revkeeper scan -f - --complete")]
    Scan(Scan),
    /// Show the plan, ask, and carry it out
    #[command(after_help = "Examples:
  revkeeper sweep -n shop
  revkeeper sweep -A --settings settings.yaml --no-wait --yes")]
    Sweep(Sweep),
    /// Watch the cluster and report; with --enforce, act too
    #[command(after_help = "Examples:
  revkeeper run
  revkeeper run --enforce -n shop -n blog --policy annotated-policy.wasm")]
    Run(Run),
    /// Replace each pod of a Deployment, StatefulSet or DaemonSet once, by default without changing its template
    #[command(after_help = "Examples:
  revkeeper restart deploy/web -n shop
  revkeeper restart sts/db --strategy rollout
  revkeeper restart -l tier=front --dry-run
  revkeeper restart --all -A --timeout 1h")]
    Restart(Restart),
    /// Take over from another tool
    #[command(subcommand)]
    Migrate(Migrate),
    /// Check the connection, the permissions that the settings need, what is installed, and who leads
    #[command(after_help = "Examples:
  revkeeper doctor
  revkeeper doctor --enforce --settings settings.yaml --as system:serviceaccount:revkeeper:revkeeper")]
    Doctor(Doctor),
    /// Show who owns what, with each object's revision, standing and directive
    #[command(after_help = "Examples:
  revkeeper tree -n shop
  revkeeper tree deploy/web --no-fold
  revkeeper tree -f dump.json --complete -o json")]
    Tree(ownership::Tree),
    /// Say why an object stays or goes
    #[command(after_help = "Examples:
  revkeeper explain po/web-7cc558855f-x2x9k -n shop
  revkeeper explain rs web-7cc558855f --settings settings.yaml")]
    Explain(ownership::Explain),
    /// Show what Kubernetes would do. Never writes
    #[command(subcommand, after_help = ownership::SIMULATE_EXAMPLES)]
    Simulate(ownership::Simulate),
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  source <(revkeeper completions bash)
  revkeeper completions fish > ~/.config/fish/completions/revkeeper.fish")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Migrate {
    /// Remove Wave's owner references, restore the schedulers it parked, then remove its finalizers
    #[command(after_help = "Examples:
  revkeeper migrate wave -A --dry-run
  revkeeper migrate wave -n shop --yes")]
    Wave(Wave),
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Only this namespace; can be repeated [default: the context's, but all for `run` and for dumps]
    #[arg(short, long, global = true, value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    pub namespace: Vec<Text>,
    /// All namespaces; nothing is written in those that the settings exclude
    #[arg(short = 'A', long, global = true, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// Act as this user, such as system:serviceaccount:NAMESPACE:NAME; `doctor` only checks that user's permissions
    #[arg(long = "as", global = true, value_name = "USER", value_parser = NonEmptyStringValueParser::new())]
    pub as_user: Option<String>,
    /// With --as, a group to act as; can be repeated
    #[arg(long, global = true, value_name = "GROUP")]
    pub as_group: Vec<String>,
    /// With --as, the UID to act as
    #[arg(long, global = true, value_name = "UID")]
    pub as_uid: Option<String>,
    /// How long to wait for each answer from the API server [default: 1m, which is its own limit]
    #[arg(long, global = true, value_name = "DURATION", value_parser = seconds_or_duration)]
    pub request_timeout: Option<Duration>,
    /// Whether a credential plugin must stay off the terminal.
    #[arg(skip)]
    pub is_unattended: bool,
    /// So that credentials are asked for once.
    #[arg(skip)]
    pub client: OnceCell<Client>,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Policy {
    /// The settings document, as YAML or JSON [default: those of the release in the cluster, if one can be seen]
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// Who judges: a .wasm file, registry://HOST/NAME:TAG or @DIGEST, or a policy-server's
    /// http(s)://HOST/validate_raw/ID [default: the built-in policy]
    #[arg(long, value_name = "FILE|URL", help_heading = MODULES_AND_KEYS)]
    pub policy: Option<String>,
    /// Reach the registry without TLS
    #[arg(long, requires = "policy", help_heading = MODULES_AND_KEYS)]
    pub policy_plain_http: bool,
    /// How long to wait for a policy-server that is still starting
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration, help_heading = MODULES_AND_KEYS)]
    pub policy_wait: Duration,
    /// Use not only the settings of the release in the cluster, but its Lease and enforced namespaces. With several, name its Deployment
    #[arg(long, value_name = "NAMESPACE/NAME", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "settings")]
    pub installed: Option<String>,
    /// Ignore any release in the cluster: its settings and, in `sweep`, its stop switch
    #[arg(long, conflicts_with = "installed")]
    pub no_installed: bool,
    #[arg(skip)]
    pub fallback: Fallback,
    /// The release whose settings are in force.
    #[arg(skip)]
    pub install: OnceLock<Installed>,
}

/// Which settings a command takes when no flag names any.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fallback {
    #[default]
    Defaults,
    /// Those of the release that it can see. If they are unclear, the defaults.
    InstallOrDefaults,
    /// The same, but it fails if they are unclear.
    InstallOrFail,
}

#[derive(Clone)]
pub struct Installed {
    pub settings: serde_json::Value,
    /// `None` is all namespaces.
    pub enforced: Option<BTreeSet<Text>>,
    pub key: KeySecret,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Outlet {
    Events,
    Reports,
}

#[derive(Args)]
pub struct Publishing {
    /// Publish findings as Events on their workloads, as OpenReports, or both. It works without --enforce
    #[arg(long, value_enum, value_name = "WHERE", value_delimiter = ',')]
    pub publish: Vec<Outlet>,
}

#[derive(Args)]
#[command(next_help_heading = "Dump")]
pub struct Source {
    /// Read `kubectl get -o json|yaml` output, or a directory of it, instead of a cluster; - is standard input; can be repeated
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The dump has every Deployment, ReplicaSet, Pod and Service of its namespaces, so what it lacks does not exist
    #[arg(long, requires = "files")]
    pub complete: bool,
    /// Judge as of this time, such as 2026-01-31T09:30:00Z
    #[arg(long, value_name = "TIME")]
    pub now: Option<Time>,
    /// Whether a shell has expanded a pattern into these files, which then need not all be dumps.
    #[arg(skip)]
    pub is_glob: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Causes")]
pub struct Detail {
    /// How many lines of a failing container's log to show; 0 reads no log
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u8).range(..=200))]
    pub logs: u8,
    /// Show the values of env, args and command where they have changed; they can hold passwords
    #[arg(long)]
    pub show_values: bool,
}

impl Detail {
    pub fn values(&self) -> Values {
        if self.show_values { Values::Shown } else { Values::Hidden }
    }

    pub fn ask(&self, extras: &mut Extras) {
        (extras.log_lines, extras.values) = (self.logs.into(), self.values());
    }
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// 0 lifts the limit
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub max_writes_per_second: u32,
    /// Live pods removed in any 10 minutes, restarts aside; 0 lifts the limit
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub max_live_removals: usize,
}

#[derive(Args)]
#[command(next_help_heading = MODULES_AND_KEYS)]
pub struct Digest {
    /// A secret of 16 bytes or more that keys the config digests in workloads' labels [default: the Secret
    /// that has the name of the sidecar's Lease, which `run --enforce` makes]
    #[arg(long, value_name = "FILE")]
    pub digest_key_file: Option<PathBuf>,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Lease")]
pub struct Lease {
    /// Where the sidecar's Lease is [default: for `run`, this pod's namespace or the context's; else any]
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub lease_namespace: Option<Text>,
    /// Sidecars that watch different namespaces need different names [default: for `run`, revkeeper; else any
    /// sidecar's]
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub lease_name: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Yaml,
    Wide,
    /// Only for the commands that list objects.
    #[value(skip)]
    Name,
}

impl Format {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Table | Self::Wide)
    }

    fn or_name() -> impl TypedValueParser<Value = Self> {
        let usual = Self::value_variants().iter().filter_map(Self::to_possible_value);
        PossibleValuesParser::new(usual.chain(["name".into()]))
            .map(|it| Self::from_str(&it, false).unwrap_or(Self::Name))
    }
}

#[derive(Args)]
pub struct Scan {
    /// Only these objects and what belongs with them
    #[arg(value_name = "KIND/NAME")]
    pub objects: Vec<String>,
    /// Only the workloads that match, or whose ReplicaSets or pods do
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// How to print the plan
    #[arg(short, long, value_parser = Format::or_name(), default_value = "table")]
    pub output: Format,
    /// Exit with 3 if the plan has any directive
    #[arg(long)]
    pub fail_on_findings: bool,
    #[command(flatten)]
    pub detail: Detail,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
}

#[derive(Args)]
pub struct Sweep {
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Skip the waits that count from when a state was first observed, which a single run can never sit out
    #[arg(long)]
    pub no_wait: bool,
    /// How long to follow a ReplicaSet whose pods leave one at a time
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    pub timeout: Duration,
    /// How to print the plan and what became of it
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
    #[command(flatten)]
    pub lease: Lease,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct Doctor {
    /// Check for `run --enforce`, rather than for reporting only
    #[arg(long)]
    pub enforce: bool,
    /// Check for `run` with this flag
    #[arg(long, value_name = "SELECTOR", requires = "enforce")]
    pub enforce_namespace_selector: Option<String>,
    /// Whose permissions are checked rather than the caller's.
    #[arg(skip)]
    pub checked_user: Option<String>,
    #[command(flatten)]
    pub publishing: Publishing,
    /// How to print the checks
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
    #[command(flatten)]
    pub lease: Lease,
}

#[derive(Args)]
pub struct Run {
    /// Carry plans out. Without this, no workload or pod is written to
    #[arg(long)]
    pub enforce: bool,
    /// Write only in namespaces whose labels match; the rest are still reported on
    #[arg(long, value_name = "SELECTOR", requires = "enforce", value_parser = NonEmptyStringValueParser::new())]
    pub enforce_namespace_selector: Option<String>,
    #[command(flatten)]
    pub publishing: Publishing,
    /// Give the metrics about workloads a namespace label
    #[arg(long)]
    pub metrics_by_namespace: bool,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,
    /// error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,
    /// How to write log lines
    #[arg(long, value_enum, default_value = "text")]
    pub log_format: LogFormat,
    #[command(flatten)]
    pub lease: Lease,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub struct Restart {
    /// deploy/NAME, sts/NAME or ds/NAME
    #[arg(value_name = "KIND/NAME", group = "which")]
    pub workloads: Vec<String>,
    /// The workloads whose labels match
    #[arg(short = 'l', long, value_name = "SELECTOR", group = "which", value_parser = NonEmptyStringValueParser::new())]
    pub selector: Option<String>,
    /// Every workload in the namespaces given
    #[arg(long, group = "which")]
    pub all: bool,
    /// The pods on this cordoned node, in all namespaces unless -n is given
    #[arg(long, value_name = "NAME", group = "which", value_parser = node, conflicts_with_all = ["strategy", "fresh"])]
    pub node: Option<Text>,
    /// auto, evict, surge (a new pod is available before each old one goes) or rollout (stamps the template)
    /// [default: the workload's annotation, or else the settings']
    #[arg(long, value_name = "STRATEGY", value_parser = strategy)]
    pub strategy: Option<Strategy>,
    /// Say what would be replaced, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Start over, even if an earlier restart is unfinished
    #[arg(long)]
    pub fresh: bool,
    /// Stop following after this long; 0s is never
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub timeout: Duration,
    /// How to print the result
    #[arg(short, long, value_parser = Format::or_name(), default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub lease: Lease,
    #[command(flatten)]
    pub limits: Limits,
}

#[derive(Args)]
pub struct Wave {
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Show the steps, and change nothing
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,
    /// How to print the steps
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    /// 0 lifts the limit
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub max_writes_per_second: u32,
}

fn namespace(name: &str) -> Result<Text, &'static str> {
    is_namespace_name(name).then(|| name.into()).ok_or("expected up to 63 lower-case letters, digits and hyphens")
}

/// `kubectl get -o name` puts the kind before it.
fn node(name: &str) -> Result<Text, &'static str> {
    let name = name.strip_prefix("node/").unwrap_or(name);
    is_object_name(name).then(|| name.into()).ok_or("expected the name of a node")
}

fn strategy(name: &str) -> Result<Strategy, String> {
    Strategy::named(name).ok_or_else(|| format!("expected {}", Strategy::EXPECTED))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("expected a duration with its unit, such as 90s or 1h30m")
}

/// kubectl takes a bare number here.
fn seconds_or_duration(text: &str) -> Result<Duration, &'static str> {
    let millis = || text.strip_suffix("ms")?.parse().ok().map(Duration::from_millis);
    text.parse().ok().map(Duration::from_secs).or_else(millis).map_or_else(|| duration(text), Ok)
}
