//! `explain`, as text.

use std::io::{self, Write};

use revkeeper_inventory::ownership::{Comparison, Explanation, RuleVerdict, Verdict};
use serde::Serialize;

use super::{
    Printable, prose,
    style::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW, paint},
    table::{self, Cell},
    tree,
};

const INDENT: &str = "  ";

#[derive(Serialize)]
#[serde(transparent)]
pub struct ExplanationView {
    pub explanation: Explanation,
    /// Whether to list the rules that have nothing to say.
    #[serde(skip)]
    pub all: bool,
}

impl Printable for ExplanationView {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let it = &self.explanation;
        let place = match &*it.object.namespace {
            "" => String::new(),
            namespace => format!(" in namespace {namespace}"),
        };
        writeln!(out, "{}{}, as of {}", paint(&it.object.to_string(), BOLD), paint(&place, PLAIN), it.now)?;

        writeln!(out, "\n{}", paint("Owners", BOLD))?;
        tree::write(out, INDENT, &it.chain, false)?;

        match it.standing {
            Some(standing) => writeln!(
                out,
                "\n{} {}",
                paint("Standing:", BOLD),
                paint(standing.name(), style::of_standing(standing))
            )?,
            None if it.evidence.is_empty() => {}
            None => writeln!(out, "\n{}", paint("State", BOLD))?,
        }
        it.evidence.iter().try_for_each(|fact| writeln!(out, "{INDENT}- {}", paint(fact, PLAIN)))?;
        it.template.iter().try_for_each(|comparison| write_comparison(out, comparison))?;

        writeln!(out, "\n{}", paint("Rules", BOLD))?;
        let diagnosed = it.rules.iter().filter_map(|said| said.diagnosis.as_deref());
        let (shown, silent): (Vec<_>, Vec<_>) =
            it.rules.iter().partition(|said| self.all || said.verdict < Verdict::Passes);
        table::write_styled(out, INDENT, &shown.iter().copied().map(row).collect::<Vec<_>>())?;
        let rest = match silent.first() {
            None => String::new(),
            // As in an excluded namespace.
            Some(first) if silent.iter().all(|said| said.reason == first.reason) => {
                format!("No rule looks at it: {}.", first.reason)
            }
            Some(_) if shown.is_empty() => "No rule has anything to say; --all lists what each looks for.".into(),
            Some(_) => format!("{} other rules have nothing to say; --all lists them.", silent.len()),
        };
        if !rest.is_empty() {
            writeln!(out, "{INDENT}{}", paint(&rest, DIM))?;
        }
        diagnosed.into_iter().try_for_each(|obstacle| {
            writeln!(out)?;
            prose::write_block(out, &format!("{}: {}", it.object, obstacle.summary), &obstacle.lines())
        })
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
    // The block under the table has the rest.
    let lead = said.diagnosis.as_ref().and_then(|it| Some((said.reason.split_once(&it.cause)?.0, &it.summary)));
    let reason = lead.map_or(said.reason.clone(), |(lead, summary)| format!("{lead}{summary}"));
    vec![(said.rule.to_string(), text), (said.verdict.name().into(), verdict), (reason, text)]
}
