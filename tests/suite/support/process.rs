//! Child processes that cannot outlive their test.

use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::{PATIENCE, poll};

/// A child that writes to files, so that it never blocks on a pipe. It is killed when dropped.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    errors: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let (output, errors) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(output.reopen().unwrap()).stderr(errors.reopen().unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, output, errors }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned()
    }

    /// Waits for the end, or for the limit.
    pub fn peak_mb_until_end(&mut self, limit: Duration) -> f64 {
        let mut peak_mb = 0.0;
        poll(limit, || {
            peak_mb = memory_mb_of(self.id(), "VmHWM").unwrap_or(peak_mb);
            self.status()
        });
        peak_mb
    }

    pub fn errors(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.errors).unwrap()).into_owned()
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// The output if it ends well within `limit`, and otherwise all that is known of the failure.
    pub fn finish(mut self, limit: Duration) -> Result<String, String> {
        let ending = match poll(limit, || self.status()) {
            Some(status) if status.success() => return Ok(self.output()),
            Some(status) => status.to_string(),
            None => format!("still running after {limit:?}"),
        };
        Err(format!("{ending}\n{}{}", self.output(), self.errors()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs a command that must succeed, and returns its output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    match Process::start(command).finish(PATIENCE) {
        Ok(output) => output,
        Err(failure) => panic!("{command:?}: {failure}"),
    }
}

/// Runs a command that must end with status 1, and returns all that it printed.
#[track_caller]
pub fn run_failing(command: &mut Command) -> String {
    let failure = Process::start(command).finish(PATIENCE).expect_err("the command succeeded");
    assert!(failure.starts_with("exit status: 1\n"), "{command:?}: {failure}");
    failure
}

/// A size from the system's account of a process, such as `VmRSS`, or `VmHWM` for its peak.
pub fn memory_mb(process: &Process, key: &str) -> f64 {
    memory_mb_of(process.id(), key).expect("the process has ended")
}

/// `None` once the process has ended.
pub fn memory_mb_of(id: u32, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(key))?;
    Some(line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>().ok()? * 1024.0 / 1e6)
}
