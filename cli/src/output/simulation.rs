//! `simulate delete`, as text.

use std::io::{self, Write};

use revkeeper_inventory::ownership::{Event, Fate, Reference, Simulation, Step, shown_of_run};

use super::{
    Printable,
    style::{BOLD, DIM, GREEN, MAGENTA, PLAIN, RED, YELLOW, paint},
    table::{self, Cell},
};

impl Printable for Simulation {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (target, cascade) = (&self.target, self.cascade.name());
        let namespace = if target.namespace.is_empty() { String::new() } else { format!(" -n {}", target.namespace) };
        writeln!(
            out,
            "If you ran: {}\n",
            paint(&format!("kubectl delete {target}{namespace} --cascade={cascade}"), BOLD)
        )?;

        let (now, later) = self.steps.split_at(self.steps.partition_point(|step| !step.after_finalizers));
        let mut rows = vec![table::titles(&["STEP", "EVENT", "OBJECT", "WHY"])];
        rows.extend(step_rows(now));
        table::write_styled(out, "", &rows)?;

        write_fate(out, self, Fate::Orphaned, "Left without an owner")?;
        write_fate(out, self, Fate::Kept, "Kept by another owner")?;
        write_fate(out, self, Fate::Held, "Held up")?;
        if !later.is_empty() {
            writeln!(out, "\n{}", paint("Once the finalizers are removed", BOLD))?;
            table::write_styled(out, "  ", &step_rows(later))?;
        }

        writeln!(out, "\n{}", self.summary)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{}", paint(note, YELLOW)))?;
        if !self.unread.is_empty() {
            let unread =
                format!("These could not be listed, and may hold more dependents: {}.", self.unread.join(", "));
            writeln!(out, "{}", paint(&unread, YELLOW))?;
        }
        Ok(())
    }
}

fn write_fate(out: &mut dyn Write, simulation: &Simulation, fate: Fate, title: &str) -> io::Result<()> {
    let outcomes: Vec<_> = simulation.outcomes.iter().filter(|outcome| outcome.fate == fate).collect();
    if outcomes.is_empty() {
        return Ok(());
    }
    let runs = outcomes.chunk_by(|a, b| (&a.object.kind, &a.why) == (&b.object.kind, &b.why));
    let rows = runs.flat_map(|run| folded(&[], run.iter().map(|outcome| &outcome.object), &run[0].why));
    writeln!(out, "\n{}", paint(title, BOLD))?;
    table::write_styled(out, "  ", &rows.collect::<Vec<_>>())
}

fn step_rows(steps: &[Step]) -> Vec<Vec<Cell>> {
    let runs =
        steps.chunk_by(|a, b| (a.step, a.event, &a.object.kind, &a.why) == (b.step, b.event, &b.object.kind, &b.why));
    let rows = runs.flat_map(|run| {
        let style = match run[0].event {
            Event::Deleted => RED,
            Event::Marked | Event::Held => YELLOW,
            Event::Orphaned => MAGENTA,
            Event::Released => GREEN,
        };
        let lead = [(run[0].step.to_string(), PLAIN), (run[0].event.name().into(), style)];
        folded(&lead, run.iter().map(|step| &step.object), &run[0].why)
    });
    rows.collect()
}

/// Rows for objects of one kind that share a reason. Only pods fold: each of anything else may be missed.
fn folded<'a>(lead: &[Cell], objects: impl Iterator<Item = &'a Reference>, why: &str) -> Vec<Vec<Cell>> {
    let objects: Vec<_> = objects.collect();
    let shown = if *objects[0].kind == *"Pod" { shown_of_run(objects.len()) } else { objects.len() };
    let named = objects[..shown].iter().map(|object| vec![(object.to_string(), PLAIN), (why.into(), PLAIN)]);
    let rest = (shown < objects.len()).then(|| vec![(format!("... {} more like these", objects.len() - shown), DIM)]);
    named.chain(rest).map(|cells| [lead, &cells].concat()).collect()
}
