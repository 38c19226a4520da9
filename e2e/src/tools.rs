//! Where the programs are. `scripts/tools.sh` fills the cache, and `make build` makes the rest.

use std::{
    env, fs,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{self, Path, PathBuf},
};

const CONTROL_PLANE: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];

pub fn on_path(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    path::absolute(env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(runs)?).ok()
}

/// All four come from PATH or all from the cache, so that their versions fit together.
pub fn control_plane(name: &str) -> PathBuf {
    let missing: Vec<&str> = CONTROL_PLANE.into_iter().filter(|name| on_path(name).is_none()).collect();
    if let Some(path) = on_path(name).filter(|_| missing.is_empty()) {
        return path;
    }
    let cached = cache().join("control-plane");
    assert!(
        cached.join("installed").exists(),
        "no control plane: PATH lacks {}, and {} is not installed. Run `make control-plane`",
        missing.join(", "),
        cached.display(),
    );
    let newer = cache().join(name);
    if name == "etcd" && newer.join("installed").exists() {
        return newer.join("bin/etcd");
    }
    cached.join("bin").join(name)
}

/// kubelet or kube-scheduler: beside the API server if it is there, so that their versions fit together.
pub fn node(name: &str) -> PathBuf {
    let beside = control_plane("kube-apiserver").with_file_name(name);
    let cached = ["control-plane", "kubelet"].map(|entry| cache().join(entry).join("bin").join(name));
    let found = [beside].into_iter().chain(on_path(name)).chain(cached).find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{name} is neither on PATH nor in the cache. Run `make node-tools`"))
}

/// A path in the unpacked packages of containerd, runc, the CNI plugins and busybox.
pub fn runtime(path: &str) -> PathBuf {
    let runtime = cache().join("runtime");
    assert!(runtime.join("installed").exists(), "{} is not installed. Run `make node-tools`", runtime.display());
    runtime.join(path)
}

pub(crate) fn busybox() -> PathBuf {
    runtime("bin/busybox")
}

/// helm, oras, promtool or docker-registry.
pub fn packaging(name: &str) -> PathBuf {
    cached(name, "packaging")
}

/// A program that this make target installs.
pub fn cached(name: &str, target: &str) -> PathBuf {
    let path = on_path(name).unwrap_or_else(|| cache().join(name).join("bin").join(name));
    assert!(path.exists(), "{name} is neither on PATH nor at {}. Run `make {target}`", path.display());
    path
}

/// A relative path counts from the workspace, where make runs.
pub(crate) fn cache() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = variable("REVKEEPER_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("revkeeper")))
        .or_else(|| Some(variable("HOME")?.join(".cache/revkeeper")));
    workspace().join(cache.expect("none of REVKEEPER_CACHE, XDG_CACHE_HOME and HOME is set"))
}

pub fn module() -> PathBuf {
    built(workspace().join("dist/annotated-policy.wasm"))
}

/// Where every process that the harness starts keeps the module's machine code, so that only the first compiles it.
pub(crate) fn compiled() -> PathBuf {
    let directory = cache().join("compiled");
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&directory).expect("cannot create the cache");
    directory
}

pub fn image() -> PathBuf {
    let path = workspace().join("dist/image.tar");
    assert!(path.exists(), "{} is missing. Run `make image`", path.display());
    path
}

/// The binary of the same profile: beside the demo, or one level above a test. `make bench` names the image's instead.
pub fn revkeeper() -> PathBuf {
    if let Some(program) = env::var_os("REVKEEPER_PROGRAM") {
        return built(workspace().join(program));
    }
    let mut directory = env::current_exe().expect("this program's path");
    directory.pop();
    if directory.ends_with("deps") {
        directory.pop();
    }
    built(directory.join("revkeeper"))
}

fn built(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing. Run `make build`, or `make test` for everything", path.display());
    path
}

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("e2e is inside the workspace")
}
