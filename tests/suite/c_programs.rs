//! Builds and runs every program in `abi-tests/`, against our header and against the reference header.
//!
//! `ABI_TEST=queue` chooses one program, and `ABI_TEST=queue:CASE` one case. A failed program's folder is kept.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use crate::support::PATIENCE;
use crate::support::compiler::{Compiler, abi_test_sources};
use crate::support::process::Process;

const PROGRAM_TIME_LIMIT: Duration = Duration::from_secs(600);
/// With more, a login under Wine can be starved beyond its time limit.
const SIDE_BY_SIDE: usize = 2;

/// What went wrong, if anything, when the program of `source` ran in a new folder.
pub fn failure_in(source: &Path, command: impl FnOnce(&Path) -> Command) -> Option<String> {
    let folder = TempDir::new().unwrap();
    match Process::start(&mut command(folder.path())).finish(PROGRAM_TIME_LIMIT) {
        Ok(output) => {
            print!("{}\n{output}", source.display());
            None
        }
        Err(failure) => Some(format!("{} in {}: {failure}", source.display(), folder.keep().display())),
    }
}

/// The programs and the case that `ABI_TEST` leaves.
pub fn chosen_programs() -> (Vec<PathBuf>, Option<String>) {
    let choice = env::var("ABI_TEST").ok();
    let mut choice = choice.iter().flat_map(|choice| choice.split(':'));
    let (_, mut programs) = abi_test_sources();
    if let Some(name) = choice.next() {
        programs.retain(|source| source.file_stem() == Some(name.as_ref()));
        assert!(!programs.is_empty(), "there is no abi-tests/{name}.c");
    }
    (programs, choice.next().map(str::to_owned))
}

/// Runs a few side by side, since they spend much of their time waiting.
pub fn assert_all_pass(programs: &[PathBuf], failure_of: impl Fn(&Path) -> Option<String> + Sync) {
    let (waiting, failures) = (Mutex::new(programs.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..SIDE_BY_SIDE {
            scope.spawn(|| {
                while let Some(source) = next() {
                    let failure = failure_of(source);
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn pass_with_our_header_and_the_reference_header() {
    let (programs, case) = chosen_programs();
    let compilers = [Some(Compiler::with_our_header()), Compiler::with_reference_header()];
    let compilers: Vec<_> = compilers.into_iter().flatten().map(Compiler::and_support).collect();
    assert_all_pass(&programs, |source| {
        let mut builds: Vec<_> = compilers.iter().map(|compiler| compiler.build(source)).collect();
        // Where the headers give the very same program, one run speaks for both.
        builds.dedup_by_key(|program| program.bytes());
        builds.iter().find_map(|program| {
            failure_in(source, |folder| {
                let mut command = program.command(folder);
                command.args(&case);
                command
            })
        })
    });
}

#[test]
fn a_failed_check_or_a_crash_fails_its_case_and_the_program() {
    let Some(compiler) = Compiler::with_reference_header().map(Compiler::and_support) else { return };
    let folder = TempDir::new().unwrap();
    let source = folder.path().join("faulty.c");
    let text = r#"#include "support.h"
        static void wrong(void) { CHECK_NUMBER(3, 1 + 1); }
        static void crashes(void) { abort(); }
        static void right(void) { CHECK_NUMBER(1, count_threads()); }
        RUN_CASES(CASE(wrong), CASE(crashes), CASE(right))"#;
    fs::write(&source, text).unwrap();
    let failure = Process::start(&mut compiler.build(&source).command(folder.path())).finish(PATIENCE).unwrap_err();
    for expected in ["faulty.c:2: 1 + 1 is 2, not 3", "wrong: FAILED", "crashes: FAILED", "right: ok"] {
        assert!(failure.contains(expected), "{expected} is not in {failure}");
    }
}
