//! What a request's path and query ask for.

use std::borrow::Cow;

use serde_json::Value;

use crate::{Resource, Stored};

pub struct Target<'a> {
    pub resource: Resource,
    /// Empty for all.
    pub namespace: &'a str,
    pub name: Option<&'a str>,
    pub subresource: Option<&'a str>,
    query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Target<'a> {
    pub fn of(path: &'a str) -> Self {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let segments: Vec<&str> = path.split('/').skip(if path.starts_with("/apis/") { 4 } else { 3 }).collect();
        let (namespace, rest) = match &segments[..] {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            rest => ("", rest),
        };
        Self {
            resource: Resource::of_plural(rest.first().unwrap_or(&path)),
            namespace,
            name: rest.get(1).copied(),
            subresource: rest.get(2).copied(),
            query: form_urlencoded::parse(query.as_bytes()).collect(),
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| &**value)
    }

    /// Without one, the API server goes by the user agent.
    pub(super) fn manager(&self) -> String {
        self.parameter("fieldManager").unwrap_or("revkeeper").into()
    }

    /// Whether a watch of this one namespace shows an object. It does not show one that has lost the labels leave.
    pub fn covers(&self, object: &Stored) -> bool {
        object.0["metadata"]["namespace"] == self.namespace && self.selects(object)
    }

    pub(super) fn selects(&self, object: &Stored) -> bool {
        let field = |path: &str| path.split('.').fold(&object.0, |value, step| &value[step]);
        self.meets("labelSelector", |key| &object["metadata"]["labels"][key]) && self.meets("fieldSelector", field)
    }

    /// Selectors have only the terms `KEY`, `KEY=VALUE` and `KEY!=VALUE` here.
    fn meets<'o>(&self, selector: &str, look_up: impl Fn(&str) -> &'o Value) -> bool {
        let holds = |term: &str| match (term.split_once("!="), term.split_once('=')) {
            (Some((key, value)), _) => look_up(key) != value,
            (None, Some((key, value))) => look_up(key) == value,
            (None, None) => !look_up(term).is_null(),
        };
        self.parameter(selector).is_none_or(|terms| terms.split(',').all(holds))
    }
}
