//! The causes under a table, with those that are one written once.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
};

use revkeeper_policy::{
    protocol::{Directive, Fix, FixKind, Line, Obstacle, Target},
    text::count,
};

use super::prose;

/// A group of more workloads than this names only so many. The table has them all.
const MOST_NAMED: usize = 20;

pub struct Cause<'a> {
    target: &'a Target,
    /// It follows the target's name in the headline.
    summary: String,
    lines: Vec<Line>,
    fixes: &'a [Fix],
    shared: Option<&'a str>,
}

impl<'a> Cause<'a> {
    pub fn of(target: &'a Target, obstacle: &'a Obstacle) -> Self {
        Self {
            target,
            summary: format!(": {}", obstacle.summary),
            lines: obstacle.lines(),
            fixes: &obstacle.fixes,
            shared: obstacle.shared.as_deref(),
        }
    }

    pub fn plain(target: &'a Target, cause: &str, fix: Option<&str>) -> Self {
        Self { target, summary: String::new(), lines: prose::cause_and_fix(cause, fix), fixes: &[], shared: None }
    }

    pub fn of_directive(directive: &'a Directive) -> Self {
        let Directive { target, rule, fix, diagnosis, .. } = directive;
        match diagnosis {
            Some(obstacle) => Self::of(target, obstacle),
            None => Self {
                summary: format!(" ({rule})"),
                ..Self::plain(target, &directive.reason_without_fix(), fix.as_deref())
            },
        }
    }
}

/// In their order, where a group takes the place of its first. Each block comes between `before` and `after`.
pub fn write(out: &mut dyn Write, causes: Vec<Cause<'_>>, before: &str, after: &str) -> io::Result<()> {
    let earliest = earliest_rollbacks(&causes);
    let mut groups: Vec<Vec<Cause<'_>>> = Vec::new();
    let mut places = std::collections::HashMap::new();
    for cause in causes {
        let place = cause.shared.map_or(groups.len(), |shared| *places.entry(shared).or_insert(groups.len()));
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(cause);
    }
    for group in groups {
        let [first, others @ ..] = &group[..] else { continue };
        write!(out, "{before}")?;
        match first.shared {
            Some(shared) if !others.is_empty() => write_group(out, shared, first, &group)?,
            _ => prose::write_block(out, &format!("{}{}", first.target.object_name(), first.summary), &first.lines)?,
        }
        write!(out, "{after}")?;
    }
    for ((release, namespace), number) in earliest {
        let headline =
            format!("Helm release {release} in {namespace}: its workloads were broken by different upgrades");
        let command = Some(format!("helm rollback {release} {number} -n {namespace}"));
        write!(out, "{before}")?;
        prose::write_block(
            out,
            &headline,
            &[Line { command, ..Line::new("fix", "go back once, to before the first:") }],
        )?;
        write!(out, "{after}")?;
    }
    Ok(())
}

/// For each release to which the causes give more than one revision, the earliest. A later one leaves a workload broken.
fn earliest_rollbacks<'a>(causes: &[Cause<'a>]) -> Vec<((&'a str, &'a str), u64)> {
    let mut advised: BTreeMap<_, BTreeSet<u64>> = BTreeMap::new();
    let ways_back = causes.iter().flat_map(|cause| cause.fixes).filter(|fix| fix.kind == FixKind::WayBack);
    for command in ways_back.flat_map(|fix| &fix.commands) {
        if let ["helm", "rollback", release, number, "-n", namespace] =
            Vec::from_iter(command.iter().map(String::as_str))[..]
        {
            advised.entry((release, namespace)).or_default().extend(number.parse::<u64>());
        }
    }
    let in_conflict = advised.into_iter().filter(|(_, numbers)| numbers.len() > 1);
    in_conflict.filter_map(|(release, numbers)| Some((release, *numbers.first()?))).collect()
}

/// The first stands for them all.
fn write_group(out: &mut dyn Write, shared: &str, first: &Cause<'_>, group: &[Cause<'_>]) -> io::Result<()> {
    let mut names: Vec<String> = group.iter().take(MOST_NAMED).map(|it| it.target.object_name().to_string()).collect();
    names.extend((group.len() > MOST_NAMED).then(|| format!("and {} more", group.len() - MOST_NAMED)));
    let mut lines = vec![
        Line::new("affects", names.join(", ")),
        Line::new("example", format!("{}{}", first.target, first.summary)),
    ];
    lines.extend(first.lines.iter().cloned());
    prose::write_block(out, &format!("{shared}: {}", count(group.len(), "workload")), &lines)
}
