//! The outcomes as a JUnit file, which GitLab, Jenkins and others show as test results.

use std::{fmt::Write, fs, path::Path};

use anyhow::Result;
use revkeeper_policy::text::printable;

use super::{follower::Outcome, summary::Summary};
use crate::failure::bad_input;

/// One test case, with the XML that is inside it.
struct Case {
    class: String,
    name: String,
    seconds: u64,
    verdict: Option<&'static str>,
    inside: String,
}

pub fn write(path: &Path, summary: &Summary) -> Result<()> {
    let mut cases = Vec::new();
    for ending in summary.endings() {
        let report = escaped(&ending.report());
        let message = escaped(&printable(ending.cause.as_ref().unwrap_or(&ending.message)));
        let (verdict, inside) = match ending.outcome {
            Outcome::Complete => (None, format!("<system-out>{report}</system-out>")),
            Outcome::Unfinished => (Some("skipped"), format!(r#"<skipped message="{message}"/>"#)),
            _ => (Some("failure"), format!(r#"<failure message="{message}">{report}</failure>"#)),
        };
        cases.push(Case {
            class: ending.namespace.clone(),
            name: ending.name.clone(),
            seconds: ending.seconds,
            verdict,
            inside,
        });
    }
    for object in &summary.not_followed {
        let name = format!("{}/{}", object.kind.to_lowercase(), object.name);
        let inside = format!(r#"<skipped message="it is not followed, since {}"/>"#, escaped(object.why));
        cases.push(Case { class: "not followed".into(), name, seconds: 0, verdict: Some("skipped"), inside });
    }
    save(path, &cases)
}

/// For a wait that has no outcomes. It is also written at the start, so that a killed job leaves no earlier run's file.
pub fn write_error(path: &Path, cause: &str) -> Result<()> {
    let inside = format!(r#"<error message="{}"/>"#, escaped(&printable(cause)));
    save(path, &[Case { class: "revkeeper".into(), name: "wait".into(), seconds: 0, verdict: Some("error"), inside }])
}

fn save(path: &Path, cases: &[Case]) -> Result<()> {
    let count = |verdict| cases.iter().filter(|case| case.verdict == Some(verdict)).count();
    let (tests, time) = (cases.len(), cases.iter().map(|case| case.seconds).max().unwrap_or_default());
    let totals =
        format!(r#"tests="{tests}" failures="{}" errors="{}" time="{time}""#, count("failure"), count("error"));
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    writeln!(xml, "<testsuites {totals}>")?;
    writeln!(xml, r#"  <testsuite name="revkeeper wait" {totals} skipped="{}">"#, count("skipped"))?;
    for Case { class, name, seconds, inside, .. } in cases {
        let [class, name] = [class, name].map(|text| escaped(&printable(text)));
        writeln!(xml, r#"    <testcase classname="{class}" name="{name}" time="{seconds}">{inside}</testcase>"#)?;
    }
    xml.push_str("  </testsuite>\n</testsuites>\n");
    fs::write(path, xml).map_err(|error| bad_input(format!("--junit {}: {error}", path.display())))
}

/// The text has no control characters left but line feeds. XML allows neither U+FFFE nor U+FFFF, even as a reference.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}
