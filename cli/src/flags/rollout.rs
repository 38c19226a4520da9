//! The arguments of `status` and `wait`.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use revkeeper_policy::{model::Selector, text::Text};

use super::{Detail, Digest, Format, Policy, Source, duration, node};

#[derive(Args)]
pub struct Status {
    /// Only these: deploy/NAME, sts/NAME, ds/NAME, job/NAME, cronjob/NAME, or the one that pod/NAME belongs to
    #[arg(value_name = "KIND/NAME")]
    pub workloads: Vec<String>,
    /// Only the workloads whose labels match
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// Say what a drain of this node would do, in all namespaces unless -n is given
    #[arg(long, value_name = "NAME", value_parser = node, conflicts_with_all = ["workloads", "selector", "watch"])]
    pub node: Option<Text>,
    /// Only the workloads that have a problem
    #[arg(long)]
    pub problems: bool,
    /// Keep looking, and print the status again whenever it changes
    #[arg(short, long, conflicts_with_all = ["files", "now"])]
    pub watch: bool,
    /// How to print the status
    #[arg(short, long, value_parser = Format::or_name(), default_value = "table")]
    pub output: Format,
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
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true))]
pub struct Wait {
    /// deploy/NAME, sts/NAME, ds/NAME, job/NAME, or cronjob/NAME for its latest Job
    #[arg(value_name = "KIND/NAME", group = "which")]
    pub workloads: Vec<String>,
    /// The workloads and Jobs whose labels match
    #[arg(short = 'l', long, value_name = "SELECTOR", group = "which")]
    pub selector: Option<Selector>,
    /// The objects of a manifest or a directory, once the cluster has what it says; - is standard input; can be repeated
    #[arg(short = 'f', long = "filename", value_name = "MANIFEST", group = "which")]
    pub files: Vec<PathBuf>,
    /// Take only the workloads' names from the manifests, and do not wait for those to be applied
    #[arg(long, requires = "files")]
    pub names_only: bool,
    /// The workloads, Services and hook Jobs of this Helm release
    #[arg(long, value_name = "NAME", group = "which")]
    pub release: Option<String>,
    /// Fail after this long; 0s is never
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub timeout: Duration,
    /// How long a crash loop, a missing image or a refusal may last; what a controller may yet make gets four times that
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub grace: Duration,
    /// How long each new pod has to stay up [default: 30s after a config change or without a readiness probe, else 4s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub stable_for: Option<Duration>,
    /// Also wait until no old pod is left, terminating ones and orphans behind its Services included
    #[arg(long)]
    pub drained: bool,
    /// End at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Also write the outcomes to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// How to print the outcomes
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub detail: Detail,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
}
