//! Serving the web UI on loopback. Browsers load neither modules nor workers from `file:` addresses.

use std::{collections::HashMap, fs, net::Ipv4Addr, path::Path};

use anyhow::{Context, Result};
use axum::{
    Router,
    body::Bytes,
    http::{StatusCode, Uri, header},
    response::IntoResponse,
};

/// The files are read once, so no request can name any other. Port 0 takes a free one.
pub fn run(directory: &Path, port: &str) -> Result<()> {
    let port: u16 = port.parse().with_context(|| format!("{port} is not a port"))?;
    let mut files = HashMap::new();
    load(directory, "", &mut files).with_context(|| format!("cannot read {}", directory.display()))?;
    let answer = async move |uri: Uri| {
        let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
        let headers = [(header::CONTENT_TYPE, content_type(path)), (header::CACHE_CONTROL, "no-cache")];
        files.get(path).map(|bytes| (headers, bytes.clone())).ok_or(StatusCode::NOT_FOUND).into_response()
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {port}; choose another with PORT="))?;
        println!("The web UI is at http://{}/ until you press Ctrl-C.", listener.local_addr()?);
        Ok(axum::serve(listener, Router::new().fallback(axum::routing::get(answer))).await?)
    })
}

fn load(directory: &Path, prefix: &str, files: &mut HashMap<String, Bytes>) -> std::io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = format!("{prefix}/{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            load(&entry.path(), &name, files)?;
        } else {
            files.insert(name, fs::read(entry.path())?.into());
        }
    }
    Ok(())
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "text/plain; charset=utf-8",
    }
}
