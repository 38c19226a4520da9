//! `scripts/tools.sh` on a machine that has none of the tools, with a fake `curl` in place of the network.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
};

use revkeeper_e2e::Output;
use tempfile::TempDir;

const SCRIPT: &str = include_str!("../../scripts/tools.sh");
const PROGRAMS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"];
const BASICS: [&str; 10] = ["sh", "cat", "chmod", "cp", "gzip", "mkdir", "rm", "sha256sum", "tar", "touch"];
/// Notes the URL, which comes last, and saves the served file to the path before it.
const CURL: &str = r#"for word; do file=$url; url=$word; done; echo "$url" >>"$HOME/urls"; cp "$HOME/served" "$file""#;

struct Machine(TempDir);

impl Machine {
    fn new(architecture: &str) -> Self {
        let machine = Self(TempDir::new().unwrap());
        fs::create_dir(machine.path("bin")).unwrap();
        for name in BASICS {
            let path = env::var_os("PATH").unwrap();
            let real = env::split_paths(&path).map(|directory| directory.join(name)).find(|path| path.is_file());
            symlink(real.unwrap_or_else(|| panic!("{name} is not on PATH")), machine.path("bin").join(name)).unwrap();
        }
        machine.fake("uname", &format!("echo Linux {architecture}"));
        fs::write(machine.path("tools.sh"), SCRIPT).unwrap();
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn fake(&self, name: &str, body: &str) {
        // Written by a shell: a file that this process had open could be busy in another test's child.
        self.shell(&format!("printf '#!/bin/sh\\n%s\\n' \"$1\" >bin/{name}; chmod +x bin/{name}"), body).succeeds();
    }

    fn shell(&self, command: &str, argument: &str) -> Output {
        let mut shell = Command::new(self.path("bin/sh"));
        shell.env_clear().env("HOME", self.0.path()).env("PATH", self.path("bin")).current_dir(self.0.path());
        let output = shell.args(["-c", command, "sh", argument]).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { code: output.status.code(), stdout, stderr }
    }

    fn tools(&self, arguments: &str) -> Output {
        self.shell(&format!("sh tools.sh {arguments}"), "")
    }

    /// Has `curl` answer every URL with one archive, laid out like etcd's.
    fn serve_downloads(&self, architecture: &str) {
        let pack = r#"mkdir "$1" && echo etcd >"$1/etcd" && tar -czf served "$1""#;
        self.shell(pack, &format!("etcd-v3.6.5-linux-{architecture}")).succeeds();
        self.fake("curl", CURL);
    }

    /// In this machine's copy of the script, pins the served file for every download but `except`.
    fn pin_served_file(&self, except: &str) {
        let sum = self.shell("sha256sum served", "").succeeds().stdout;
        let repin = |line: &str| match line.split_once(") echo ") {
            Some((pin, _)) if pin.contains("64/") && !pin.ends_with(except) => {
                format!("{pin}) echo {} ;;\n", &sum[..64])
            }
            _ => format!("{line}\n"),
        };
        fs::write(self.path("tools.sh"), SCRIPT.lines().map(repin).collect::<String>()).unwrap();
    }

    fn has_control_plane(&self) -> bool {
        let cached = self.path(".cache/revkeeper/control-plane");
        let runs =
            |name| fs::metadata(cached.join("bin").join(name)).is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        cached.join("installed").exists() && PROGRAMS.into_iter().all(runs)
    }
}

#[test]
fn official_downloads_are_installed_once() {
    for (uname, architecture) in [("x86_64", "amd64"), ("aarch64", "arm64")] {
        let machine = Machine::new(uname);
        machine.serve_downloads(architecture);
        machine.pin_served_file("nothing");

        machine.tools("control-plane").succeeds();
        machine.tools("control-plane").succeeds();

        assert!(machine.has_control_plane());
        let urls = fs::read_to_string(machine.path("urls")).unwrap();
        assert!(urls.lines().count() == 4 && urls.lines().all(|url| url.contains(architecture)), "{urls}");
    }
}

#[test]
fn any_wrong_checksum_leaves_nothing_behind() {
    for program in PROGRAMS {
        let machine = Machine::new("x86_64");
        machine.serve_downloads("amd64");
        machine.pin_served_file(program);

        machine.tools("control-plane").fails(1, "not the pinned");

        assert!(!machine.path(".cache/revkeeper/control-plane").exists(), "after a bad {program}");
    }
}

#[test]
fn an_interrupted_install_is_started_over() {
    let machine = Machine::new("x86_64");
    machine.shell(r#"mkdir -p "$1" && touch "$1/half""#, ".cache/revkeeper/control-plane/bin").succeeds();
    machine.serve_downloads("amd64");
    machine.pin_served_file("nothing");

    machine.tools("control-plane").succeeds();

    assert!(machine.has_control_plane() && !machine.path(".cache/revkeeper/control-plane/bin/half").exists());
}

#[test]
fn a_failing_conda_falls_back_to_the_downloads() {
    let machine = Machine::new("x86_64");
    machine.fake("conda", "exit 1");
    machine.serve_downloads("amd64");
    machine.pin_served_file("nothing");

    machine.tools("control-plane").succeeds().says("conda could not install");

    assert!(machine.has_control_plane());
}

#[test]
fn a_control_plane_on_path_needs_no_cache() {
    let machine = Machine::new("x86_64");
    PROGRAMS.into_iter().for_each(|name| machine.fake(name, ""));

    machine.tools("control-plane").succeeds();

    assert!(!machine.path(".cache").exists());
}

#[test]
fn what_is_missing_is_named() {
    let machine = Machine::new("x86_64");
    machine.fake("kubectl", "");
    let missing = "Missing from PATH: etcd kube-apiserver kube-controller-manager.";

    machine.tools("control-plane").fails(1, missing).says("need curl");
    machine.tools("shellcheck").fails(1, "shellcheck is not on PATH");
    machine.tools("wasm-cargo build").fails(1, "cargo is not on PATH");
    machine.fake("cargo", "");
    machine.tools("wasm-cargo build").fails(1, "rustup target add wasm32-unknown-unknown");
    Machine::new("riscv64").tools("control-plane").fails(1, "no pinned download of kube-apiserver for Linux riscv64");
}
