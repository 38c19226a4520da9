//! `explain`, as text.

use std::io::{self, Write};

use revkeeper_inventory::ownership::{Comparison, Explanation, RuleVerdict, Verdict};

use super::{
    Printable,
    style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint},
    table::{self, Cell},
    tree,
};

const INDENT: &str = "  ";

impl Printable for Explanation {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let place = match &*self.object.namespace {
            "" => String::new(),
            namespace => format!(" in namespace {namespace}"),
        };
        writeln!(out, "{}{}, as of {}", paint(&self.object.to_string(), BOLD), paint(&place, PLAIN), self.now)?;

        writeln!(out, "\n{}", paint("Owners", BOLD))?;
        tree::write(out, INDENT, &self.chain, false)?;

        match self.standing {
            Some(it) => writeln!(out, "\n{} {}", paint("Standing:", BOLD), paint(it.name(), style::of_standing(it)))?,
            None if self.evidence.is_empty() => {}
            None => writeln!(out, "\n{}", paint("State", BOLD))?,
        }
        self.evidence.iter().try_for_each(|fact| writeln!(out, "{INDENT}- {}", paint(fact, PLAIN)))?;
        self.template.iter().try_for_each(|comparison| write_comparison(out, comparison))?;

        writeln!(out, "\n{}", paint("Rules", BOLD))?;
        table::write_styled(out, INDENT, &self.rules.iter().map(row).collect::<Vec<_>>())
    }
}

fn write_comparison(out: &mut dyn Write, Comparison { from, to, differences }: &Comparison) -> io::Result<()> {
    writeln!(out, "\n{}", paint("Template", BOLD))?;
    if differences.is_empty() {
        return writeln!(out, "{INDENT}{}", paint(&format!("{from} has the same template as {to}."), PLAIN));
    }
    let side = |value: &Option<String>, style| value.clone().map_or(("(not set)".into(), DIM), |value| (value, style));
    let mut rows = vec![table::titles(&["FIELD", &from.to_string(), &to.to_string()])];
    rows.extend(differences.iter().map(|it| vec![(it.path.clone(), PLAIN), side(&it.from, RED), side(&it.to, GREEN)]));
    table::write_styled(out, INDENT, &rows)
}

fn row(said: &RuleVerdict) -> Vec<Cell> {
    let (text, verdict) = match said.verdict {
        Verdict::Acts => (PLAIN, RED),
        Verdict::Waits | Verdict::Reports => (PLAIN, YELLOW),
        Verdict::Keeps => (PLAIN, GREEN),
        Verdict::Passes | Verdict::Guards | Verdict::Off => (DIM, DIM),
    };
    vec![(said.rule.to_string(), text), (said.verdict.name().into(), verdict), (said.reason.clone(), text)]
}
