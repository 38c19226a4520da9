//! The registry behind short image names. Whatever a pod asks for, such as `web:2`, it gets busybox running `serve.sh`.
//!
//! So the manifests that suit the simulated kubelet also run on the real node, and `:broken` fails to pull on both.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use axum::{
    Router,
    http::{StatusCode, Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use crate::{
    BROKEN_IMAGE,
    net::{Port, Server},
    process::Scratch,
    tools,
};

/// The image that holds a pod's namespaces.
pub const PAUSE: &str = "pause";

/// How long an image with the tag `slow` takes to pull. containerd gives up on a request after 30 s.
const SLOW_PULL: Duration = Duration::from_secs(25);

/// Serves until dropped.
pub struct Images {
    _server: Server,
    port: Port,
}

impl Images {
    pub fn serve(scratch: &Scratch) -> Self {
        let root = busybox(scratch);
        let pause = layout(scratch, &root, &json!({"Entrypoint": ["/bin/sleep", "2147483647"]}));
        let app = layout(scratch, &root, &json!({"Cmd": ["/bin/serve"], "Env": ["PATH=/bin"]}));
        let router = Router::new().fallback(async move |uri: Uri| {
            if uri.path().ends_with("/manifests/slow") {
                tokio::time::sleep(SLOW_PULL).await;
            }
            let layout = if uri.path().contains(&format!("/{PAUSE}/")) { &pause } else { &app };
            answer(layout, uri.path()).unwrap_or_else(|| StatusCode::NOT_FOUND.into_response())
        });
        let port = Port::reserve();
        Self { _server: Server::start(&port, router, None), port }
    }

    pub fn host(&self) -> String {
        self.port.address().to_string()
    }
}

/// `path` ends in a tag or a digest.
fn answer(layout: &Path, path: &str) -> Option<Response> {
    let (_, reference) = path.rsplit_once('/')?;
    if BROKEN_IMAGE.strip_prefix(':') == Some(reference) {
        return None;
    }
    let index: Value = serde_json::from_slice(&fs::read(layout.join("index.json")).ok()?).ok()?;
    let manifest = &index["manifests"][0];
    let digest = if reference.starts_with("sha256:") { reference } else { manifest["digest"].as_str()? };
    let blob = fs::read(layout.join("blobs").join(digest.replace(':', "/"))).ok()?;
    let headers = [(CONTENT_TYPE.as_str(), manifest["mediaType"].as_str()?), ("docker-content-digest", digest)];
    Some((headers, blob).into_response())
}

/// A root file system with every busybox command, and `serve`.
fn busybox(scratch: &Scratch) -> PathBuf {
    let (root, program) = (scratch.path("busybox"), tools::busybox());
    let commands = scratch.spawn(scratch.command(&program).arg("--list")).finish().succeeds().stdout;
    let bin = root.join("bin");
    let fill = || {
        fs::create_dir_all(&bin)?;
        fs::copy(&program, bin.join("busybox"))?;
        for command in commands.lines().filter(|command| *command != "busybox") {
            symlink("busybox", bin.join(command))?;
        }
        fs::write(bin.join("serve"), include_str!("serve.sh"))?;
        fs::set_permissions(bin.join("serve"), Permissions::from_mode(0o755))
    };
    fill().expect("cannot lay out the busybox image");
    root
}

/// Makes an image as `make image` does, and unpacks its archive.
fn layout(scratch: &Scratch, root: &Path, config: &Value) -> PathBuf {
    let (archive, layout) = (scratch.path("image.tar"), scratch.path("image"));
    let mut pack = Command::new(tools::workspace().join("scripts/oci.sh"));
    scratch.spawn(pack.arg(root).args(["busybox", "1", &config.to_string()]).arg(&archive)).finish().succeeds();
    fs::create_dir(&layout).expect("cannot create a directory");
    scratch.spawn(Command::new("tar").arg("-xf").arg(&archive).arg("-C").arg(&layout)).finish().succeeds();
    layout
}
