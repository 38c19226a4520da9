//! Docker's credentials, and the two ways in which a registry asks for them.

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use http::{
    HeaderMap, HeaderValue, Request,
    header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use http_auth::ChallengeParser;
use http_body_util::Full;
use serde::Deserialize;

/// A credential, or why there is none. That matters only if the registry then refuses an anonymous pull.
pub struct Login(Result<DockerCredential, String>);

pub enum Challenge {
    Basic,
    /// Fetch a token from `realm` first.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    pub fn read(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        values.flat_map(ChallengeParser::new).flatten().find_map(|challenge| {
            let parameter = |name: &str| {
                let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
                found.map(|(_, value)| value.to_unescaped())
            };
            match &*challenge.scheme.to_ascii_lowercase() {
                "basic" => Some(Self::Basic),
                "bearer" => Some(Self::Bearer { realm: parameter("realm")?, service: parameter("service") }),
                _ => None,
            }
        })
    }
}

impl Login {
    pub async fn find(host: &str) -> Result<Self> {
        // Docker files Docker Hub's login under this key, in credential helpers too.
        let server = if host == super::DOCKER_HUB { "https://index.docker.io/v1/" } else { host }.to_owned();
        let found = tokio::task::spawn_blocking(move || docker_credential::get_credential(&server)).await?;
        Ok(Self(found.map_err(|failure| match failure {
            Failure::NoCredentialConfigured => "Docker's config.json has none for it".into(),
            Failure::ConfigNotFound | Failure::ConfigReadError => {
                "no valid config.json is in $DOCKER_CONFIG or ~/.docker".into()
            }
            // What a helper printed may hold a secret.
            Failure::HelperFailure { helper, .. } => format!("{helper} gave none"),
            other => other.to_string(),
        })))
    }

    pub fn basic(&self) -> Result<Option<HeaderValue>> {
        let Ok(DockerCredential::UsernamePassword(name, password)) = &self.0 else { return Ok(None) };
        authorization("Basic", &BASE64_STANDARD.encode(format!("{name}:{password}"))).map(Some)
    }

    pub fn token_request(&self, realm: &str, service: Option<&str>, repository: &str) -> Result<Request<Full<Bytes>>> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("scope", &format!("repository:{repository}:pull"));
        form.extend_pairs(service.map(|service| ("service", service)));
        if let Ok(DockerCredential::IdentityToken(token)) = &self.0 {
            form.extend_pairs([("grant_type", "refresh_token"), ("client_id", "revkeeper"), ("refresh_token", token)]);
            let request = Request::post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            return Ok(request.body(form.finish().into())?);
        }
        let separator = if realm.contains('?') { '&' } else { '?' };
        let mut request = Request::get(format!("{realm}{separator}{}", form.finish())).body(Full::default())?;
        request.headers_mut().extend(self.basic()?.map(|basic| (AUTHORIZATION, basic)));
        Ok(request)
    }

    pub fn refused(&self, host: &str) -> anyhow::Error {
        match &self.0 {
            Ok(_) => anyhow!("{host} refused your credentials for this repository; run: docker login {host}"),
            Err(cause) => anyhow!("{host} wants credentials, and {cause}; run: docker login {host}"),
        }
    }
}

/// Reads a token server's answer.
pub fn bearer(answer: &[u8]) -> Result<HeaderValue> {
    #[derive(Deserialize)]
    struct Grant {
        token: Option<String>,
        access_token: Option<String>,
    }
    match serde_json::from_slice(answer).ok().and_then(|grant: Grant| grant.token.or(grant.access_token)) {
        Some(token) => authorization("Bearer", &token),
        None => bail!("the registry's token server gave no token"),
    }
}

fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}"))?;
    value.set_sensitive(true);
    Ok(value)
}
