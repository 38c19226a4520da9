//! Docker's credentials, and what `oci-client` leaves undone with them: identity tokens, and keeping them off plain HTTP.

use anyhow::{Result, anyhow, bail};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use http::{HeaderMap, header::WWW_AUTHENTICATE};
use http_auth::ChallengeParser;
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

use super::reference::Reference;

/// A credential, or why there is none. That matters only if the registry then refuses an anonymous pull.
pub struct Login(Result<DockerCredential, String>);

/// Where a registry sends its clients for a token.
pub struct TokenServer {
    pub realm: String,
    service: Option<String>,
}

impl TokenServer {
    pub fn named_in(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let bearer =
            values.flat_map(ChallengeParser::new).flatten().find(|it| it.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |name: &str| {
            let found = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        Some(Self { realm: parameter("realm")?, service: parameter("service") })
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

    pub async fn auth(
        &self,
        http: &reqwest::Client,
        server: Option<TokenServer>,
        at: &Reference,
    ) -> Result<RegistryAuth> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let (identity, TokenServer { realm, service }) = match (&self.0, server) {
            (Ok(DockerCredential::IdentityToken(identity)), Some(server)) => (identity, server),
            (Ok(DockerCredential::UsernamePassword(name, password)), _) => {
                return Ok(RegistryAuth::Basic(name.clone(), password.clone()));
            }
            _ => return Ok(RegistryAuth::Anonymous),
        };
        let form = [
            ("scope", &*format!("repository:{}:pull", at.repository)),
            ("service", &service.unwrap_or_default()),
            ("grant_type", "refresh_token"),
            ("client_id", "revkeeper"),
            ("refresh_token", identity),
        ];
        let answer = http.post(realm).form(&form).send().await.map_err(super::repository::unreachable)?;
        if answer.status().is_client_error() {
            return Err(self.refused(&at.host));
        }
        let status = answer.status();
        match answer.json().await.ok().and_then(|grant: Grant| grant.token.or(grant.access_token)) {
            Some(token) => Ok(RegistryAuth::Bearer(token)),
            None => bail!("the registry's token server answered {status}, and gave no token"),
        }
    }

    pub fn refused(&self, host: &str) -> anyhow::Error {
        match &self.0 {
            Ok(_) => anyhow!("{host} refused your credentials for this repository; run: docker login {host}"),
            Err(cause) => anyhow!("{host} wants credentials, and {cause}; run: docker login {host}"),
        }
    }
}
