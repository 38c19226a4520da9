//! Pulling the module from an OCI registry, in the form that Kubewarden publishes policies in.
//!
//! Every byte is checked against a digest: the module against the manifest's, and the manifest against the
//! reference's. A tag is looked up at every start, so a digest that is cached is the only way to start offline.

mod auth;
mod cache;
mod reference;
mod repository;

use std::{env, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use revkeeper_policy::text::clip;
use serde::Deserialize;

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
    let cached = |manifest: Vec<u8>| Some((cache::read(&layer(&manifest).ok()?)?, manifest));
    let (module, manifest) = match reference.digest.as_ref().and_then(cache::read).and_then(cached) {
        Some(both) => both,
        None => download(&Repository::connect(reference, plain_http).await?).await?,
    };
    tracing::info!(repository = %reference.repository, digest = %Digest::of(&manifest), "pulled the policy");
    Ok(module)
}

/// Returns the module and its manifest.
async fn download(repository: &Repository<'_>) -> Result<(Vec<u8>, Vec<u8>)> {
    let manifest = repository.manifest().await?;
    let digest = layer(&manifest)?;
    cache::write(&Digest::of(&manifest), &manifest);
    if let Some(module) = cache::read(&digest) {
        return Ok((module, manifest));
    }
    let module = repository.blob(&digest).await?;
    cache::write(&digest, &module);
    Ok((module, manifest))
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

/// Where pulled modules, and their machine code, are kept.
pub fn cache_directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("REVKEEPER_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("revkeeper")))
        .or_else(|| Some(env::home_dir()?.join(".cache/revkeeper")))
}
