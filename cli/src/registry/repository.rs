//! Reading from one repository with `oci-client`, and saying what its failures mean.

use std::{io::Cursor, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use oci_client::{
    Client, RegistryOperation,
    client::{ClientConfig, ClientProtocol},
    errors::{DigestError, OciDistributionError as Failure, OciErrorCode as Code},
    manifest,
    secrets::RegistryAuth,
};
use revkeeper_policy::text::clip;
use revkeeper_sidecar::cluster::root_cause;

use super::{
    auth::{Login, TokenServer},
    reference::{Digest, Reference},
};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 32 * 1024 * 1024;
const AGENT: &str = concat!("revkeeper/", env!("CARGO_PKG_VERSION"));
/// Indexes too: a registry would otherwise say that a container image's tag does not exist.
const MANIFESTS: [&str; 4] = [
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];

pub struct Repository<'a> {
    reference: &'a Reference,
    image: oci_client::Reference,
    client: Client,
    login: Login,
    auth: RegistryAuth,
}

impl<'a> Repository<'a> {
    pub async fn connect(reference: &'a Reference, plain_http: bool) -> Result<Self> {
        let (host, repository) = (reference.host.clone(), reference.repository.clone());
        let image = match &reference.digest {
            Some(digest) => oci_client::Reference::with_digest(host, repository, digest.to_string()),
            None => oci_client::Reference::with_tag(host, repository, reference.tag.clone()),
        };
        let (scheme, protocol) =
            if plain_http { ("http", ClientProtocol::Http) } else { ("https", ClientProtocol::Https) };

        let http = reqwest::Client::builder().user_agent(AGENT).timeout(TIMEOUT).build();
        let http = http.context("cannot load trusted certificates")?;
        let greeting =
            http.get(format!("{scheme}://{}/v2/", image.resolve_registry())).send().await.map_err(unreachable)?;
        let server = TokenServer::named_in(greeting.headers());
        if !plain_http && server.as_ref().is_some_and(|server| !server.realm.starts_with("https://")) {
            bail!("the registry's token server is not HTTPS; --policy-plain-http would allow that");
        }
        let login = Login::find(&reference.host).await?;
        let auth = login.auth(&http, server, reference).await?;

        let client = Client::try_from(ClientConfig {
            protocol,
            user_agent: AGENT,
            connect_timeout: Some(TIMEOUT),
            read_timeout: Some(TIMEOUT),
            ..ClientConfig::default()
        })?;
        // A refusal shows when the manifest is asked for, which a public repository may give without a token.
        if let Err(Failure::RequestError(error)) = client.auth(&image, &auth, RegistryOperation::Pull).await {
            return Err(unreachable(error));
        }
        Ok(Self { reference, image, client, login, auth })
    }

    /// It has been checked against the reference's digest, if that has one.
    pub async fn manifest(&self) -> Result<Vec<u8>> {
        let name = self.image.digest().unwrap_or(&self.reference.tag);
        let pulled = self.client.pull_manifest_raw(&self.image, &self.auth, &MANIFESTS).await;
        Ok(pulled.map_err(|failure| self.explain(failure, "manifest", name))?.0.into())
    }

    /// It has been checked against `digest`.
    pub async fn blob(&self, digest: &Digest) -> Result<Vec<u8>> {
        let (digest, mut room) = (digest.to_string(), Cursor::new(vec![0; MOST_BYTES].into_boxed_slice()));
        let pulled = self.client.pull_blob(&self.image, digest.as_str(), &mut room).await;
        pulled.map_err(|failure| self.explain(failure, "blob", &digest))?;
        Ok(room.get_ref()[..usize::try_from(room.position())?].into())
    }

    /// The library's own messages have whole URLs in them, and a storage URL is itself a credential.
    fn explain(&self, failure: Failure, kind: &str, name: &str) -> anyhow::Error {
        let Reference { host, repository, .. } = self.reference;
        let missing = || anyhow!("{host} has no {kind} {name} in {repository}");
        match failure {
            Failure::RequestError(error) => unreachable(error),
            Failure::DigestError(DigestError::VerificationError { expected, actual }) => {
                anyhow!("wrong digest: the {kind} that the registry sent is {actual}, not {expected}")
            }
            Failure::AuthenticationFailure(_)
            | Failure::UnauthorizedError { .. }
            | Failure::ServerError { code: 403, .. } => self.login.refused(host),
            Failure::ServerError { code: 404, .. } => missing(),
            Failure::ServerError { code, message, .. } => {
                anyhow!("{host} answered {code}: {}", clip(message.trim(), 200))
            }
            Failure::RegistryError { envelope, .. } => match envelope.errors.first().map(|error| &error.code) {
                Some(Code::ManifestUnknown | Code::BlobUnknown | Code::NameUnknown | Code::NotFound) => missing(),
                Some(Code::Denied | Code::Unauthorized) => self.login.refused(host),
                _ => anyhow!("{host} answered: {}", clip(&envelope.to_string(), 200)),
            },
            Failure::IoError(_) => anyhow!("the {kind} is over {MOST_BYTES} bytes"),
            other => anyhow!("{}", clip(&other.to_string(), 200)),
        }
    }
}

pub fn unreachable(error: reqwest::Error) -> anyhow::Error {
    let server = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    if error.is_redirect() {
        return anyhow!("{server} redirects more than 10 times");
    }
    let cause = root_cause(&error.without_url());
    let advice = match &cause {
        cause if cause.contains("InvalidContentType") => "; if it speaks plain HTTP, add --policy-plain-http",
        cause if cause.contains("UnknownIssuer") => "; for a private CA, set SSL_CERT_FILE",
        _ => "",
    };
    anyhow!("cannot reach the registry at {server}: {cause}{advice}")
}
