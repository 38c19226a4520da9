//! The arguments of `tree`, `explain` and `simulate`.

use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use revkeeper_inventory::ownership::Cascade;

use super::{Digest, Format, Policy, Source};

#[derive(Args)]
pub struct Tree {
    /// Only this object, its owners and its dependents: KIND/NAME, or KIND NAME
    #[arg(value_name = "KIND/NAME")]
    pub object: Vec<String>,
    /// List every pod, however many are alike
    #[arg(long)]
    pub no_fold: bool,
    /// How to print the tree
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
}

#[derive(Args)]
pub struct Explain {
    /// KIND/NAME, or KIND NAME
    #[arg(value_name = "KIND/NAME", required = true)]
    pub object: Vec<String>,
    /// Also list the rules that have nothing to say
    #[arg(long)]
    pub all: bool,
    /// How to print the explanation
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub detail: super::Detail,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub policy: Policy,
    #[command(flatten)]
    pub digest: Digest,
}

pub const SIMULATE_EXAMPLES: &str = "Examples:
  revkeeper simulate delete deploy/web -n shop
  revkeeper simulate delete rs web-7cc558855f --cascade=orphan
  kubectl get all,secrets,configmaps -o json | revkeeper simulate delete deploy/web -f - --cascade=foreground";

#[derive(Subcommand)]
pub enum Simulate {
    /// What `kubectl delete` would remove, in which order, what it would orphan, and what would hold it up
    #[command(after_help = SIMULATE_EXAMPLES)]
    Delete(Delete),
}

#[derive(Args)]
pub struct Delete {
    /// KIND/NAME, or KIND NAME
    #[arg(value_name = "KIND/NAME", required = true)]
    pub object: Vec<String>,
    /// What becomes of its dependents
    #[arg(long, default_value = "background", value_parser = cascade())]
    pub cascade: Cascade,
    /// How to print the outcome
    #[arg(short, long, value_enum, default_value = "table")]
    pub output: Format,
    #[command(flatten)]
    pub source: Source,
}

fn cascade() -> impl TypedValueParser<Value = Cascade> {
    PossibleValuesParser::new(Cascade::ALL.iter().map(|cascade| cascade.name())).try_map(|name| name.parse::<Cascade>())
}
