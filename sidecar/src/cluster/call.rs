//! One request, described in the terms that RBAC uses, so that a failure can say which permission is missing.

use std::{fmt, time::Duration};

use http::{HeaderValue, Method, Request, header};
use kube::core::request;
use revkeeper_policy::model::{ConfigKind, Kind};
use serde_json::Value;

use super::Error;

const RETRY_WINDOW: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Resource {
    pub api_version: &'static str,
    pub plural: String,
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        Self { api_version: kind.api_version(), plural: kind.plural() }
    }
}

impl From<ConfigKind> for Resource {
    fn from(kind: ConfigKind) -> Self {
        Self { api_version: "v1", plural: kind.plural().into() }
    }
}

#[derive(Clone)]
pub struct Call<'a> {
    verb: &'static str,
    resource: Resource,
    namespace: Option<&'a str>,
    name: Option<&'a str>,
    subresource: Option<&'static str>,
    query: Vec<(&'static str, String)>,
    body: Option<Value>,
    form: Form,
    is_compressed: bool,
    pub(super) retry_window: Duration,
    /// What kube has built, in place of all that is built here.
    built: Option<Result<Request<Vec<u8>>, String>>,
    /// In place of the resource's, for one that was discovered or for discovery itself.
    root: Option<&'a str>,
}

/// The form in which the answer is asked for.
#[derive(Clone, Copy)]
enum Form {
    Json,
    Metadata,
    Protobuf,
}

impl<'a> Call<'a> {
    pub fn new(verb: &'static str, resource: impl Into<Resource>, namespace: Option<&'a str>) -> Self {
        let resource = resource.into();
        Self {
            verb,
            resource,
            namespace,
            name: None,
            subresource: None,
            query: Vec::new(),
            body: None,
            form: Form::Json,
            is_compressed: false,
            retry_window: RETRY_WINDOW,
            built: None,
            root: None,
        }
    }

    /// A request under `root`, such as `/apis/batch/v1`. Without a `plural` it is for the root itself.
    pub(super) fn under(verb: &'static str, root: &'a str, plural: &str, namespace: Option<&'a str>) -> Self {
        Self { root: Some(root), ..Self::new(verb, Resource { api_version: "", plural: plural.into() }, namespace) }
    }

    #[must_use]
    pub fn name(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    #[must_use]
    pub fn subresource(self, subresource: &'static str) -> Self {
        Self { subresource: Some(subresource), ..self }
    }

    /// Empty values are left out.
    #[must_use]
    pub fn query(mut self, key: &'static str, value: impl ToString) -> Self {
        let value = value.to_string();
        if !value.is_empty() {
            self.query.push((key, value));
        }
        self
    }

    pub(super) fn has_query(&self, key: &str) -> bool {
        self.query.iter().any(|(given, _)| *given == key)
    }

    #[must_use]
    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Asks the API server to leave all but metadata out of its answer.
    #[must_use]
    pub fn metadata_only(self) -> Self {
        Self { form: Form::Metadata, ..self }
    }

    /// The answer may still be JSON.
    #[must_use]
    pub(super) fn prefer_protobuf(self) -> Self {
        Self { form: Form::Protobuf, ..self }
    }

    /// The API server then compresses an answer of more than 128 KiB.
    #[must_use]
    pub(super) fn compressed(self) -> Self {
        Self { is_compressed: true, ..self }
    }

    /// If this is a read, no retry starts later than `retry_window` after the first try.
    #[must_use]
    pub fn retry_within(self, retry_window: Duration) -> Self {
        Self { retry_window, ..self }
    }

    /// Has kube build the request, given the path of the collection.
    #[must_use]
    pub fn built_by(self, build: impl FnOnce(request::Request) -> Result<Request<Vec<u8>>, request::Error>) -> Self {
        let built = build(request::Request::new(self.collection())).map_err(|error| error.to_string());
        Self { built: Some(built), ..self }
    }

    pub(super) fn is_metadata_only(&self) -> bool {
        matches!(self.form, Form::Metadata)
    }

    /// With `whole_objects`, it asks for those even where their metadata would do.
    pub(super) fn request(&self, whole_objects: bool) -> Result<Request<Vec<u8>>, Error> {
        let built = self.built.clone().unwrap_or_else(|| {
            let content = if self.verb == "patch" { "application/merge-patch+json" } else { "application/json" };
            let request = Request::builder().method(self.method()).uri(self.uri());
            let request =
                request.header(header::ACCEPT, self.accept(whole_objects)).header(header::CONTENT_TYPE, content);
            let body = self.body.as_ref().map(|body| body.to_string().into_bytes());
            request.body(body.unwrap_or_default()).map_err(|error| error.to_string())
        });
        let mut request = built.map_err(|cause| self.unreadable(cause))?;
        let agent = HeaderValue::from_static(concat!("revkeeper/", env!("CARGO_PKG_VERSION")));
        request.headers_mut().insert(header::USER_AGENT, agent);
        // kube would ask for gzip every time, which costs the API server dearly on a list of the whole cluster.
        let encoding = if self.is_compressed { "gzip" } else { "identity" };
        request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static(encoding));
        Ok(request)
    }

    fn accept(&self, whole_objects: bool) -> &'static str {
        match (self.form, self.verb) {
            (Form::Json, _) => "application/json",
            (Form::Metadata, _) if whole_objects => "application/json",
            (Form::Protobuf, _) => "application/vnd.kubernetes.protobuf, application/json",
            (Form::Metadata, "list") => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
            (Form::Metadata, _) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
        }
    }

    pub(super) fn method(&self) -> Method {
        match self.verb {
            "create" => Method::POST,
            "update" => Method::PUT,
            "patch" => Method::PATCH,
            "delete" => Method::DELETE,
            _ => Method::GET,
        }
    }

    /// A review is sent as a creation, but only asks a question.
    pub(super) fn is_read(&self) -> bool {
        self.method() == Method::GET || self.resource.plural.ends_with("reviews")
    }

    fn collection(&self) -> String {
        let root = if self.resource.api_version.contains('/') { "apis" } else { "api" };
        let mut uri = self.root.map_or_else(|| format!("/{root}/{}", self.resource.api_version), String::from);
        let namespace = self.namespace.map(|namespace| ["namespaces", namespace]).into_iter().flatten();
        let plural = Some(&*self.resource.plural).filter(|plural| !plural.is_empty());
        namespace.chain(plural).for_each(|segment| push_segment(&mut uri, segment));
        uri
    }

    fn uri(&self) -> String {
        let mut uri = self.collection();
        self.name.into_iter().chain(self.subresource).for_each(|segment| push_segment(&mut uri, segment));
        if !self.query.is_empty() {
            uri.push('?');
            uri += &form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        }
        uri
    }

    pub(super) fn unreadable(&self, cause: impl fmt::Display) -> Error {
        Error::Unreadable {
            what: self.to_string(),
            cause: revkeeper_policy::text::clip(&cause.to_string(), 200).into(),
        }
    }
}

fn push_segment(uri: &mut String, segment: &str) {
    uri.push('/');
    uri.extend(form_urlencoded::byte_serialize(segment.as_bytes()));
}

/// `list pods in namespace shop`.
impl fmt::Display for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(root) = self.root
            && self.resource.plural.is_empty()
        {
            return write!(f, "{} {root}", self.verb);
        }
        write!(f, "{} {}", self.verb, self.resource.plural)?;
        self.subresource.iter().try_for_each(|subresource| write!(f, "/{subresource}"))?;
        match self.namespace {
            Some(namespace) => write!(f, " in namespace {namespace}"),
            None => f.write_str(" in all namespaces"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_place_in_the_path() {
        let call = Call::new("get", Kind::ReplicaSet, Some("shop")).name("../secrets/x?y").query("continue", "a&b");
        assert_eq!(call.uri(), "/apis/apps/v1/namespaces/shop/replicasets/..%2Fsecrets%2Fx%3Fy?continue=a%26b");
    }
}
