//! Running the program.

use std::{
    io::Write,
    process::{Command, Output, Stdio},
};

use serde_json::Value;
use tempfile::NamedTempFile;

pub const MODULE: &str = "dist/annotated-policy.wasm";
pub const DEAD_PODS: &str = "tests/dumps/dead-pods.json";
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{REPOSITORY}/{path}")).unwrap()
}

pub fn expected() -> Value {
    serde_json::from_str(&read("tests/dumps/expected.json")).unwrap()
}

pub struct File(NamedTempFile);

impl File {
    pub fn with(content: impl AsRef<[u8]>) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(content.as_ref()).unwrap();
        Self(file)
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// `revkeeper scan`, at the time the dumps are judged at.
pub fn command(args: &[&str]) -> Command {
    let mut command = program(&["scan", "--now", expected()["now"].as_str().unwrap()]);
    command.args(args);
    command
}

/// In the repository's root, with no cluster to fall back on.
pub fn program(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_revkeeper"));
    command.current_dir(REPOSITORY).env_clear().env("KUBECONFIG", "/dev/null").args(args);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn scan(args: &[&str]) -> Ran {
    scan_input(args, "")
}

pub fn scan_input(args: &[&str], input: impl AsRef<[u8]>) -> Ran {
    run(&mut command(args), input)
}

pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let mut child = command.spawn().unwrap();
    // The program may refuse the input before it has read it all.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    child.wait_with_output().unwrap().into()
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!((self.code, &*self.stderr), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// It printed no plan, and one error with all these parts.
    #[track_caller]
    pub fn assert_failed(&self, code: i32, parts: &[&str]) {
        assert_eq!((self.code, &*self.stdout), (Some(code), ""), "{}", self.stderr);
        assert!(self.stderr.starts_with("error: ") && !self.stderr.contains("panicked"), "{}", self.stderr);
        assert!(parts.iter().all(|part| self.stderr.contains(part)), "wanted {parts:?} in {}", self.stderr);
    }
}

pub fn directives(plan: &Value) -> &[Value] {
    plan["directives"].as_array().unwrap()
}
