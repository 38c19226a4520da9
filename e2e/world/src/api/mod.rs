//! The API server. Watches are left to whoever carries the requests, from [`World::take_changes`].

mod eviction;
mod patch;
mod target;

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use revkeeper_e2e_common::{
    api::{APPLY_PATCH, Request, STRATEGIC_PATCH},
    object::stamp,
};
use serde_json::{Value, json};

pub use self::target::Target;
use crate::{Resource, Stored, World, fields};

/// What a write to an object cannot change.
const KEPT: [&str; 8] = [
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];

pub struct Reply {
    pub code: u16,
    pub body: Bytes,
}

impl Reply {
    pub fn failure(code: u16, message: &str) -> Self {
        Self::of(code, &json!({"kind": "Status", "code": code, "message": message}))
    }

    fn of(code: u16, body: &Value) -> Self {
        Self { code, body: body.to_string().into() }
    }

    fn with(code: u16, object: &Stored) -> Self {
        Self { code, body: object.json().clone() }
    }

    fn conflict() -> Self {
        Self::failure(409, "the object has been modified")
    }
}

impl World {
    pub fn handle(&mut self, request: &Request<'_>, target: &Target<'_>) -> Reply {
        let Some(name) = target.name else {
            return if request.method == Method::GET {
                self.answer_list(target)
            } else {
                self.post(request.body, target)
            };
        };
        let found = match target.resource {
            Resource::Namespace => return Reply::of(200, &json!({"metadata": {"name": name}})),
            resource => self.get(resource, target.namespace, name),
        };
        let Some(old) = found else {
            if request.content_type == APPLY_PATCH {
                return self.write(None, request, target);
            }
            return Reply::of(
                404,
                &json!({"kind": "Status", "code": 404, "message": "not found", "details": {"name": name}}),
            );
        };
        match request.method {
            Method::GET if old.resource == Resource::Node => Reply::of(200, &self.node(&old)),
            Method::GET => Reply::with(200, &old),
            Method::POST => self.evict(&old, &request.body["deleteOptions"]),
            Method::DELETE => self.answer_delete(&old, request.body),
            _ => self.write(Some(&old), request, target),
        }
    }

    /// It has no pages, and all of each object.
    fn answer_list(&mut self, target: &Target<'_>) -> Reply {
        let version = self.version(target.resource);
        let mut body = format!(r#"{{"metadata":{{"resourceVersion":"{version}"}},"items":["#).into_bytes();
        let objects = self.list(target.resource, target.namespace);
        for (index, object) in objects.iter().filter(|object| target.selects(object)).enumerate() {
            body.extend(if index > 0 { &b","[..] } else { &[] });
            match target.resource {
                Resource::PodDisruptionBudget => body.extend(self.with_budget_status(object).to_string().bytes()),
                _ => body.extend_from_slice(object.json()),
            }
        }
        body.extend(b"]}");
        Reply { code: 200, body: body.into() }
    }

    fn post(&mut self, body: &Value, target: &Target<'_>) -> Reply {
        if target.resource == Resource::SelfSubjectReview {
            return Reply::of(201, &json!({"metadata": {"creationTimestamp": stamp(self.now)}}));
        }
        let name = body["metadata"]["name"].as_str().unwrap_or_default();
        if self.get(target.resource, target.namespace, name).is_some() {
            return Reply::failure(409, "it already exists");
        }
        let mut object = Value::Null;
        patch::merge(&mut object, body);
        fill_defaults(target.resource, &mut object);
        if has_managed_fields(target.resource) {
            fields::note_update(&Value::Null, &mut object, &target.manager(), self.now);
        }
        Reply::with(201, &self.create(target.resource, target.namespace, object))
    }

    /// A PUT or a PATCH. Only a server-side apply comes without an `old` object.
    fn write(&mut self, old: Option<&Arc<Stored>>, request: &Request<'_>, target: &Target<'_>) -> Reply {
        let (before, asked) = (old.map_or(&Value::Null, |old| &old.0), &request.body["metadata"]);
        let differs = |field: &str| asked[field].is_string() && asked[field] != before["metadata"][field];
        if differs("resourceVersion") {
            return Reply::conflict();
        }
        let mut new = if request.method == Method::PUT { Value::Null } else { before.clone() };
        match request.content_type {
            STRATEGIC_PATCH => patch::merge_strategically(&mut new, request.body),
            _ => patch::merge(&mut new, request.body),
        }
        if differs("uid") || (before["immutable"] == true && new["data"] != before["data"]) {
            return Reply::failure(422, "field is immutable");
        }
        if let Some(old) = old.filter(|_| target.subresource == Some("status")) {
            return Reply::with(200, &self.update(old, |object| object["status"] = new["status"].take()));
        }
        fill_defaults(target.resource, &mut new);
        let kept = KEPT.into_iter().filter_map(|field| Some((field, before["metadata"].get(field)?)));
        kept.for_each(|(field, value)| new["metadata"][field] = value.clone());
        before.get("status").into_iter().for_each(|status| new["status"] = status.clone());
        match request.content_type {
            APPLY_PATCH => fields::note_apply(before, &mut new, request.body, &target.manager(), self.now),
            _ if has_managed_fields(target.resource) => {
                fields::note_update(before, &mut new, &target.manager(), self.now)
            }
            _ => {}
        }
        match old {
            Some(old) => Reply::with(200, &self.replace(old, new)),
            None => Reply::with(201, &self.create(target.resource, target.namespace, new)),
        }
    }

    fn answer_delete(&mut self, object: &Arc<Stored>, options: &Value) -> Reply {
        if !meets_preconditions(object, options) {
            return Reply::conflict();
        }
        let finalizer = match options["propagationPolicy"].as_str() {
            Some("Orphan") => Some("orphan"),
            Some("Foreground") => Some("foregroundDeletion"),
            _ => None,
        };
        self.delete(object, finalizer, options["gracePeriodSeconds"] == 0);
        Reply::with(200, object)
    }
}

fn meets_preconditions(object: &Stored, options: &Value) -> bool {
    let holds =
        |field| options["preconditions"].get(field).is_none_or(|it| it.is_null() || *it == object["metadata"][field]);
    holds("uid") && holds("resourceVersion")
}

fn has_managed_fields(resource: Resource) -> bool {
    use Resource::{ConfigMap, DaemonSet, Deployment, Secret, StatefulSet};
    matches!(resource, Deployment | StatefulSet | DaemonSet | ConfigMap | Secret)
}

fn fill_defaults(resource: Resource, object: &mut Value) {
    if resource != Resource::Deployment {
        return;
    }
    let spec = &mut object["spec"];
    if spec["strategy"]["type"] != "Recreate" && spec["strategy"]["rollingUpdate"].is_null() {
        spec["strategy"] =
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}});
    }
    if spec["progressDeadlineSeconds"].is_null() {
        spec["progressDeadlineSeconds"] = 600.into();
    }
}
