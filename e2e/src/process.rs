//! Child processes and scratch files that never outlive this process, even when it is killed.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::Write,
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{tools, wait::eventually};

/// A shell that runs a command once its input closes, which the kernel sees to if this process dies.
/// Dropping it calls that off.
struct Reaper(Child);

impl Reaper {
    fn new(command: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {command}"), "reaper"]).arg(argument);
        // In a group of its own, so that Ctrl-C does not end it too.
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(shell.spawn().expect("cannot start sh"))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// A temporary directory, and the home of the programs that run in it.
pub struct Scratch {
    directory: TempDir,
    _reaper: Reaper,
}

impl Scratch {
    #[expect(clippy::new_without_default, reason = "it makes a directory and starts a process")]
    pub fn new() -> Self {
        let directory = TempDir::with_prefix("revkeeper-e2e-").expect("cannot create a temporary directory");
        let cache = directory.path().join(".cache/revkeeper");
        let shared = fs::create_dir_all(&cache).and_then(|()| symlink(tools::compiled(), cache.join("compiled")));
        shared.expect("cannot share the compiled modules");
        // The pause lets the other reapers end the programs that still write here.
        Self { _reaper: Reaper::new(r#"sleep 1; rm -rf "$1""#, directory.path()), directory }
    }

    /// A path that no other call gives, ending in `name`.
    pub fn path(&self, name: &str) -> PathBuf {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        self.directory.path().join(format!("{}-{name}", NEXT.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, content).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path
    }

    /// With an empty environment, so that no kubeconfig, proxy or setting of the user's reaches the program.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.directory.path()).current_dir(self.directory.path());
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let (stdout, stderr) = (self.path(&format!("{name}.out")), self.path(&format!("{name}.err")));
        let log = |path| File::create(path).expect("cannot create a log file");
        let child = command.stdin(Stdio::piped()).stdout(log(&stdout)).stderr(log(&stderr)).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let reaper = Some(Reaper::new(r#"kill -KILL "$1""#, child.id().to_string()));
        Process { name, child, reaper, stdout, stderr, is_finished: false }
    }
}

/// Killed when dropped. If that is because a test failed, it shows the end of its log.
pub struct Process {
    name: String,
    child: Child,
    reaper: Option<Reaper>,
    stdout: PathBuf,
    stderr: PathBuf,
    /// Its output has been handed to the caller.
    is_finished: bool,
}

impl Process {
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    /// The most memory that it has had resident so far, in MiB.
    pub fn peak_memory(&self) -> f64 {
        self.peak_so_far().expect("the process is running")
    }

    fn peak_so_far(&self) -> Option<f64> {
        let status = read(Path::new(&format!("/proc/{}/status", self.child.id())));
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
        Some(kibibytes.trim().parse::<f64>().ok()? / 1024.0)
    }

    /// Waits for the end, however long that takes, and notices it at once. Also gives the peak memory.
    pub fn measure(mut self) -> (Output, f64) {
        let mut peak = 0.0;
        while self.status().is_none() {
            peak = self.peak_so_far().unwrap_or(peak);
            thread::sleep(Duration::from_millis(5));
        }
        (self.finish(), peak)
    }

    pub fn type_in(&mut self, text: &str) {
        let stdin = self.child.stdin.as_mut().expect("standard input is open");
        stdin.write_all(text.as_bytes()).unwrap_or_else(|error| panic!("cannot write to {}: {error}", self.name));
    }

    /// As [`eventually`], but fails at once if the program ends first.
    #[track_caller]
    pub fn eventually<T>(&mut self, what: &str, mut ask: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(what, || {
            let status = self.status();
            ask(self).or_else(|| status.map(|status| panic!("waiting for {what}, but {} ended: {status}", self.name)))
        })
    }

    /// The first line on standard error that contains `text`.
    #[track_caller]
    pub fn await_line(&mut self, text: &str) -> String {
        let find = |process: &Self| process.stderr().lines().find(|line| line.contains(text)).map(String::from);
        self.eventually(&format!("{} to say {text:?}", self.name), find)
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(mut self) -> Output {
        assert_eq!(self.status(), None, "{} had already ended", self.name);
        self.signal("TERM");
        self.finish()
    }

    pub fn signal(&self, signal: &str) {
        let sent = Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.child.id())]).status();
        assert!(sent.is_ok_and(|status| status.success()), "cannot signal {}", self.name);
    }

    /// Closes standard input and waits for the end.
    pub fn finish(mut self) -> Output {
        drop(self.child.stdin.take());
        let status = eventually(&format!("{} to end", self.name), || self.status());
        self.is_finished = true;
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    pub(crate) fn status(&mut self) -> Option<ExitStatus> {
        let status = self.child.try_wait().expect("cannot ask after a child process");
        // From here on the id may be given to another process.
        self.reaper.take_if(|_| status.is_some());
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        self.reaper = None;
        _ = self.child.wait();
        if thread::panicking() && !self.is_finished {
            let log = self.stdout() + &self.stderr();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("--- the last output of {}\n{}", self.name, lines[lines.len().saturating_sub(20)..].join("\n"));
        }
    }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

#[derive(Debug)]
pub struct Output {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "wrong exit code after:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn fails(self, code: i32, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "no {cause:?} on standard error:\n{}", self.stderr);
        self.exits(code)
    }

    /// Checks for `text` on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "no {text:?} in:\n{said}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}):\n{}", self.stdout))
    }
}
