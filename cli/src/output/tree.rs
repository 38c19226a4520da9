//! `tree`, as text.

use std::io::{self, Write};

use revkeeper_inventory::ownership::{Entry, Fold, Presence, Tree};
use revkeeper_policy::text::list;
use serde::Serialize;

use super::{
    Printable,
    style::{self, BOLD, DIM, PLAIN, RED, YELLOW},
    table::{self, Cell},
};

/// Deeper objects are drawn at this depth, so that a long chain of owners does not fill the screen with lines.
const DEEPEST: usize = 20;

#[derive(Serialize)]
#[serde(transparent)]
pub struct TreeView {
    pub tree: Tree,
    #[serde(skip)]
    pub fold: bool,
}

impl Printable for TreeView {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.tree.objects.is_empty() {
            return writeln!(out, "No workloads or pods were found.");
        }
        write(out, "", &self.tree.objects, self.fold)
    }
}

pub fn write(out: &mut dyn Write, indent: &str, entries: &[Entry], fold: bool) -> io::Result<()> {
    let shown: Vec<&Entry> = entries.iter().filter(|entry| !fold || entry.fold != Fold::Rest).collect();
    let mut rows = vec![table::titles(&["NAMESPACE", "NAME", "REVISION", "STANDING", "STATUS", "AGE", "PLAN"])];
    rows.extend(shown.iter().zip(branches(&shown)).map(|(entry, branch)| row(entry, &branch, fold)));
    if entries.iter().all(|entry| entry.object.namespace == entries[0].object.namespace) {
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table::write_styled(out, indent, &rows)
}

/// The lines before each name. Going upwards, it is known at each depth whether a sibling follows.
fn branches(entries: &[&Entry]) -> Vec<String> {
    let mut continues = [false; DEEPEST + 1];
    let mut branches = Vec::new();
    for depth in entries.iter().rev().map(|entry| entry.depth.min(DEEPEST)) {
        let piece = |level: usize| match (level == depth, continues[level]) {
            (true, true) => "├─ ",
            (true, false) => "└─ ",
            (false, true) => "│  ",
            (false, false) => "   ",
        };
        branches.push((1..=depth).map(piece).collect());
        continues[depth] = true;
        continues[depth + 1..].fill(false);
    }
    branches.reverse();
    branches
}

fn row(entry: &Entry, branch: &str, fold: bool) -> Vec<Cell> {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let owners: Vec<String> = entry.other_owners.iter().map(ToString::to_string).collect();
    let shared = (!owners.is_empty()).then(|| format!(" (also under {})", list(owners.iter().map(String::as_str))));
    let emphasis = match entry.presence {
        Presence::Present if entry.depth == 0 => BOLD,
        Presence::Present => PLAIN,
        _ => DIM,
    };
    let (name, age, plan) = match entry.fold {
        Fold::First(pods) if fold => {
            ((format!("{branch}... {pods} more like these"), DIM), String::new(), String::new())
        }
        _ => ((format!("{branch}{}{}", entry.object, text(&shared)), emphasis), text(&entry.age), text(&entry.plan)),
    };
    let revision = entry.revision.map(|number| number.to_string()).or(entry.revision_hash.as_deref().map(String::from));
    let urgency = match entry.directives.len() {
        0 => DIM,
        _ if entry.is_due() => RED,
        _ => YELLOW,
    };
    vec![
        (entry.object.namespace.to_string(), PLAIN),
        name,
        (text(&revision), PLAIN),
        entry.standing.map(|standing| (standing.name().into(), style::of_standing(standing))).unwrap_or_default(),
        (text(&entry.status), PLAIN),
        (age, PLAIN),
        (plan, urgency),
    ]
}
