//! A label selector as `kubectl -l` and the API server take it: `app=web,tier in (a,b),!canary`.

use std::{fmt, str::FromStr};

use super::{Requirement, Selector};
use crate::text::{Text, clip};

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut terms: Vec<String> = self.match_labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        for Requirement { key, operator, values } in self.match_expressions.iter().flatten() {
            let values = values.as_deref().unwrap_or_default().join(",");
            match &**operator {
                "In" => terms.push(format!("{key} in ({values})")),
                "NotIn" => terms.push(format!("{key} notin ({values})")),
                "Exists" => terms.push(key.to_string()),
                "DoesNotExist" => terms.push(format!("!{key}")),
                // An unknown operator matches everything, as in `matches`.
                _ => {}
            }
        }
        f.write_str(&terms.join(","))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("\"{}\" is not a requirement such as app=web, app!=web, app in (a,b) or !app", clip(.0, 80))]
pub struct BadSelector(String);

impl FromStr for Selector {
    type Err = BadSelector;

    fn from_str(text: &str) -> Result<Self, BadSelector> {
        let mut is_inside = false;
        let ends_term = |c: char| {
            is_inside = c == '(' || (is_inside && c != ')');
            c == ',' && !is_inside
        };
        let terms = text.split(ends_term).map(|term| requirement(term.trim()).ok_or_else(|| BadSelector(term.into())));
        Ok(Self { match_expressions: Some(terms.collect::<Result<_, _>>()?), ..Self::default() })
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let (key, operator, values): (&str, &str, Vec<&str>) = if let Some((head, list)) = term.split_once('(') {
        let (key, operator) = match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, "In"),
            [key, "notin"] => (key, "NotIn"),
            _ => return None,
        };
        (key, operator, list.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = term.split_once("==").or(term.split_once('=')) {
        (key, "In", vec![value])
    } else {
        term.strip_prefix('!').map_or((term, "Exists", Vec::new()), |key| (key, "DoesNotExist", Vec::new()))
    };
    let word = |word: &str| {
        let word = word.trim();
        word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)).then(|| Text::from(word))
    };
    let values = values.into_iter().map(word).collect::<Option<_>>()?;
    Some(Requirement { key: word(key).filter(|key| !key.is_empty())?, operator: operator.into(), values: Some(values) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_selects_what_kubectl_would_and_survives_being_printed() {
        let labels =
            [("app", "web"), ("tier", "a")].into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let matching = ["app=web", "app == web, tier", "app!=db", "x!=y", "tier in (a, b),!x", "tier notin (b,c)"];
        for (texts, matches) in [(&matching[..], true), (&["app=", "app=web,x", "!app", "tier in (b)"], false)] {
            for text in texts {
                let selector: Selector = text.parse().unwrap();
                assert_eq!(selector.matches(&labels), matches, "{text}");
                assert_eq!(selector.to_string().parse(), Ok(selector));
            }
        }
        for text in ["", "a=b,", "=b", "a=b c", "a in b", "a in (b", "a within (b)", "a===b"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
