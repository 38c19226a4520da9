//! Reading from one repository over the OCI distribution API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http::{
    HeaderValue, Request, Response, StatusCode, Uri,
    header::{ACCEPT, AUTHORIZATION, LOCATION, USER_AGENT},
};
use http_body_util::Full;
use revkeeper_policy::text::clip;
use serde_json::Value;

use super::{
    DOCKER_HUB,
    auth::{self, Challenge, Login},
    reference::Reference,
};
use crate::evaluator::http::Http;

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 32 * 1024 * 1024;
const MOST_REDIRECTS: usize = 5;
/// Indexes too: a registry would otherwise say that a container image's tag does not exist.
const MANIFESTS: &str = "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, \
                         application/vnd.docker.distribution.manifest.v2+json, \
                         application/vnd.docker.distribution.manifest.list.v2+json, */*";

pub struct Repository<'a> {
    reference: &'a Reference,
    plain_http: bool,
    /// Scheme and host.
    origin: String,
    http: Http,
    authorization: Option<HeaderValue>,
}

impl<'a> Repository<'a> {
    pub fn new(reference: &'a Reference, plain_http: bool) -> Result<Self> {
        let host = if reference.host == DOCKER_HUB { "registry-1.docker.io" } else { &reference.host };
        let origin = format!("{}://{host}", if plain_http { "http" } else { "https" });
        Ok(Self { reference, plain_http, origin, http: Http::new(!plain_http, TIMEOUT)?, authorization: None })
    }

    /// `kind` is `manifest` or `blob`. Credentials are looked for only once the registry asks.
    pub async fn get(&mut self, kind: &str, name: &str) -> Result<Response<Bytes>> {
        let Reference { host, repository, .. } = self.reference;
        let url = format!("{}/v2/{repository}/{kind}s/{name}", self.origin);
        let (mut answer, from_registry) = self.follow(&url).await?;
        if answer.status() == StatusCode::UNAUTHORIZED && from_registry {
            let login = Login::find(host).await?;
            self.authorization = self.log_in(&login, &answer).await?;
            (answer, _) = self.follow(&url).await?;
            if is_refusal(&answer) {
                return Err(login.refused(host));
            }
        }
        match answer.status() {
            StatusCode::OK => Ok(answer),
            StatusCode::NOT_FOUND => bail!("{host} has no {kind} {name} in {repository}"),
            _ => Err(unexpected(host, &answer)),
        }
    }

    async fn log_in(&self, login: &Login, refusal: &Response<Bytes>) -> Result<Option<HeaderValue>> {
        let Reference { host, repository, .. } = self.reference;
        let challenge = Challenge::read(refusal.headers());
        match challenge.with_context(|| format!("{host} wants a login other than Basic or Bearer"))? {
            Challenge::Basic => login.basic(),
            Challenge::Bearer { realm, service } => {
                let request = login.token_request(&realm, service.as_deref(), repository);
                match self.send(request.with_context(|| format!("{host} names no usable token server"))?).await? {
                    answer if answer.status().is_success() => auth::bearer(answer.body()).map(Some),
                    answer if is_refusal(&answer) => Err(login.refused(host)),
                    answer => Err(unexpected("the registry's token server", &answer)),
                }
            }
        }
    }

    /// Also says whether the answer is the registry's own. The storage that it redirects to gets no credentials.
    async fn follow(&self, url: &str) -> Result<(Response<Bytes>, bool)> {
        let mut url: Uri = url.parse()?;
        for _ in 0..=MOST_REDIRECTS {
            let at_registry = origin(&url) == self.origin;
            let mut request = Request::get(&url).header(ACCEPT, MANIFESTS).body(Full::default())?;
            let authorization = self.authorization.clone().filter(|_| at_registry);
            request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
            let answer = self.send(request).await?;
            let location = answer.headers().get(LOCATION).filter(|_| answer.status().is_redirection());
            let Some(location) = location.and_then(|value| value.to_str().ok()) else {
                return Ok((answer, at_registry));
            };
            let base = if location.starts_with('/') { origin(&url) } else { String::new() };
            url = format!("{base}{location}").parse().context("the registry redirects to something that is no URL")?;
        }
        bail!("{} redirects more than {MOST_REDIRECTS} times", self.reference.host)
    }

    async fn send(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Bytes>> {
        // Messages leave out the path and query: a storage URL is itself a credential.
        let server = origin(request.uri());
        if !self.plain_http && !server.starts_with("https://") {
            bail!("the registry refers to {server}, which is not HTTPS; --policy-plain-http would allow that");
        }
        let agent = HeaderValue::from_static(concat!("revkeeper/", env!("CARGO_PKG_VERSION")));
        request.headers_mut().insert(USER_AGENT, agent);
        self.http.send(request, MOST_BYTES).await.map_err(|cause| {
            let advice = match &cause {
                cause if cause.contains("InvalidContentType") => "; if it speaks plain HTTP, add --policy-plain-http",
                cause if cause.contains("UnknownIssuer") => "; for a private CA, set SSL_CERT_FILE",
                _ => "",
            };
            anyhow!("cannot reach the registry at {server}: {cause}{advice}")
        })
    }
}

fn origin(url: &Uri) -> String {
    format!("{}://{}", url.scheme_str().unwrap_or_default(), url.authority().map_or("", |it| it.as_str()))
}

fn is_refusal(answer: &Response<Bytes>) -> bool {
    matches!(answer.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn unexpected(server: &str, answer: &Response<Bytes>) -> anyhow::Error {
    let (json, text) = (serde_json::from_slice(answer.body()), String::from_utf8_lossy(answer.body()));
    let json: Value = json.unwrap_or_default();
    let message = json["errors"][0]["message"].as_str().unwrap_or(text.trim());
    anyhow!("{server} answered {}: {}", answer.status(), clip(message, 200))
}
