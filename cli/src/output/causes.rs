//! The causes under a table, with those that are one written once.

use std::io::{self, Write};

use revkeeper_policy::{
    protocol::{Directive, Line, Obstacle, Target},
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
    shared: Option<&'a str>,
}

impl<'a> Cause<'a> {
    pub fn of(target: &'a Target, obstacle: &'a Obstacle) -> Self {
        Self {
            target,
            summary: format!(": {}", obstacle.summary),
            lines: obstacle.lines(),
            shared: obstacle.shared.as_deref(),
        }
    }

    pub fn plain(target: &'a Target, cause: &str, fix: Option<&str>) -> Self {
        Self { target, summary: String::new(), lines: prose::cause_and_fix(cause, fix), shared: None }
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
    Ok(())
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
