//! `status --node`: a row for each workload on the node, the worst first, and then the causes.

use std::io::{self, Write};

use revkeeper_policy::{
    model::Cordon,
    protocol::{DrainOutcome, Forecast},
    text::{Text, count, list, printable},
};
use serde::Serialize;

use super::{Printable, prose, table};

#[derive(Serialize)]
pub struct Drain {
    node: Text,
    /// `None` if a dump does not have the node.
    cordoned: Option<bool>,
    workloads: Vec<DrainEntry>,
    #[serde(skip)]
    cordon: Option<Cordon>,
    /// Empty for all.
    #[serde(skip)]
    pub namespaces: Vec<Text>,
    /// How many were left out for having no problem.
    #[serde(skip)]
    fine: usize,
}

#[derive(Serialize)]
pub struct DrainEntry {
    pub target: Subject,
    #[serde(flatten)]
    pub forecast: Forecast,
}

/// A controller of any kind, or a pod that has none.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Subject {
    pub namespace: Text,
    pub kind: Text,
    pub name: Text,
}

impl Subject {
    fn title(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

impl Drain {
    pub fn new(
        node: &Text,
        cordon: Option<Option<Cordon>>,
        mut workloads: Vec<DrainEntry>,
        only_problems: bool,
    ) -> Self {
        let all = workloads.len();
        workloads.retain(|entry| !only_problems || entry.forecast.outcome.is_problem());
        workloads.sort_by(|a, b| (a.forecast.outcome, &a.target).cmp(&(b.forecast.outcome, &b.target)));
        let (cordoned, fine) = (cordon.as_ref().map(Option::is_some), all - workloads.len());
        Self { node: node.clone(), cordoned, cordon: cordon.flatten(), namespaces: Vec::new(), workloads, fine }
    }

    fn summary(&self) -> String {
        let node = &self.node;
        let state = match (&self.cordon, self.cordoned) {
            (Some(cordon), _) => format!("Node {node} is {cordon}."),
            (None, Some(_)) => format!("Node {node} is not cordoned."),
            (None, None) => format!("The dump does not show whether node {node} is cordoned."),
        };
        let effects = [
            (DrainOutcome::Held, "be blocked by", "workload"),
            (DrainOutcome::Lost, "lose", "pod"),
            (DrainOutcome::Down, "take down", "workload"),
            (DrainOutcome::Waits, "wait for", "workload"),
            (DrainOutcome::Unknown, "have an unknown effect on", "workload"),
        ];
        let said = |(outcome, verb, noun)| {
            let number = self.workloads.iter().filter(|entry| entry.forecast.outcome == outcome).count();
            (number > 0).then(|| format!("{verb} {}", count(number, noun)))
        };
        let verdict = match &Vec::from_iter(effects.into_iter().filter_map(said))[..] {
            [] if self.workloads.len() + self.fine == 0 => "No pod was found on it.".into(),
            [] => "No budget would block a drain, and no workload would go down.".into(),
            [only] => format!("A drain would {only}."),
            [first @ .., last] => format!("A drain would {}, and {last}.", first.join(", ")),
        };
        if self.namespaces.is_empty() {
            return format!("{state} {verdict}");
        }
        format!("{state} {verdict} That covers only {}.", list(self.namespaces.iter().map(|name| &**name)))
    }
}

impl Printable for Drain {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", printable(&self.summary()))?;
        if self.workloads.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        let row = |DrainEntry { target, forecast }: &DrainEntry| {
            [
                target.namespace.to_string(),
                target.title(),
                forecast.pods.len().to_string(),
                forecast.outcome.title().into(),
            ]
        };
        table::write(out, ["NAMESPACE", "WORKLOAD", "PODS", "IN A DRAIN"], self.workloads.iter().map(row))?;
        for DrainEntry { target, forecast } in self.workloads.iter().filter(|entry| entry.forecast.outcome.is_problem())
        {
            writeln!(out)?;
            let title = format!("{} in {}: {}", target.title(), target.namespace, forecast.outcome.title());
            prose::write_block(out, &title, &prose::cause_and_fix(&forecast.cause, forecast.fix.as_deref()))?;
        }
        Ok(())
    }
}
