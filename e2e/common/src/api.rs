//! An API server, real or simulated, as a user sees it.

use http::Method;
use jiff::Timestamp;
use serde_json::Value;

use crate::object::Object;

pub const JSON: &str = "application/json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

pub struct Request<'a> {
    pub method: Method,
    /// With its query.
    pub path: &'a str,
    pub content_type: &'a str,
    pub body: &'a Value,
}

pub trait Api {
    /// The status code and the body of the answer.
    fn call(&self, request: &Request<'_>) -> (u16, Value);

    fn now(&self) -> Timestamp;

    /// The time on the clock of this pod's node.
    fn node_time(&self, _pod: &Object) -> Timestamp {
        self.now()
    }

    /// `None` if the request was refused.
    fn send(&self, method: Method, path: &str, content_type: &str, body: &Value) -> Option<Value> {
        let (code, answer) = self.call(&Request { method, path, content_type, body });
        (200..300).contains(&code).then_some(answer)
    }

    fn get(&self, path: &str) -> Option<Value> {
        self.send(Method::GET, path, JSON, &Value::Null)
    }
}
