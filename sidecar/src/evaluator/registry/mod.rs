//! Pulling the module from an OCI registry, in the form that Kubewarden publishes policies in.
//!
//! Every byte is checked against a digest: the module against the manifest's, and the manifest against the
//! reference's. A tag is looked up at every start, so a digest that is cached is the only way to start offline.

mod auth;
mod cache;
mod reference;
mod repository;

use anyhow::{Context, Result, anyhow, bail, ensure};
use revkeeper_policy::text::clip;
use serde::Deserialize;

pub use self::reference::SCHEME;
use self::{
    reference::{Digest, Reference},
    repository::Repository,
};
use crate::failure::bad_input;

const DOCKER_HUB: &str = "docker.io";
const LAYER_TYPE: &str = "application/vnd.wasm.content.layer.v1+wasm";

pub async fn pull(text: &str, plain_http: bool) -> Result<Vec<u8>> {
    // The text is not quoted, since the mistake may be a password in it.
    let reference: Reference = text.parse().map_err(|cause| bad_input(format!("--policy: {cause}")))?;
    module(&reference, plain_http).await.with_context(|| format!("policy {text}"))
}

async fn module(reference: &Reference, plain_http: bool) -> Result<Vec<u8>> {
    let mut repository = Repository::new(reference, plain_http)?;
    let manifest = match &reference.digest {
        Some(digest) => by_digest(&mut repository, "manifest", digest).await?,
        None => by_tag(&mut repository, &reference.tag).await?,
    };
    let module = by_digest(&mut repository, "blob", &layer(&manifest)?).await?;
    tracing::info!(repository = %reference.repository, digest = %Digest::of(&manifest), "pulled the policy");
    Ok(module)
}

async fn by_digest(repository: &mut Repository<'_>, kind: &str, digest: &Digest) -> Result<Vec<u8>> {
    match cache::read(digest) {
        Some(bytes) => Ok(bytes),
        None => keep(kind, repository.get(kind, &digest.to_string()).await?.body(), digest),
    }
}

async fn by_tag(repository: &mut Repository<'_>, tag: &str) -> Result<Vec<u8>> {
    let answer = repository.get("manifest", tag).await?;
    let claimed = answer.headers().get("docker-content-digest").and_then(|value| value.to_str().ok()?.parse().ok());
    keep("manifest", answer.body(), &claimed.unwrap_or_else(|| Digest::of(answer.body())))
}

fn keep(kind: &str, bytes: &[u8], wanted: &Digest) -> Result<Vec<u8>> {
    let found = Digest::of(bytes);
    ensure!(found == *wanted, "wrong digest: the {kind} that the registry sent is {found}, not {wanted}");
    cache::write(wanted, bytes);
    Ok(bytes.into())
}

fn layer(manifest: &[u8]) -> Result<Digest> {
    #[derive(Deserialize)]
    struct Manifest {
        #[serde(default)]
        layers: Vec<Layer>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Layer {
        media_type: String,
        digest: String,
    }
    let Manifest { layers } = serde_json::from_slice(manifest)
        .map_err(|error| anyhow!("the registry's manifest is unreadable: {}", clip(&error.to_string(), 200)))?;
    match &*layers {
        [layer] if layer.media_type == LAYER_TYPE => {
            layer.digest.parse().map_err(|cause| anyhow!("the registry's manifest is unreadable: {cause}"))
        }
        _ => bail!("this is not a Kubewarden policy, which has one layer of type {LAYER_TYPE}; is it the image?"),
    }
}
