//! Builds and runs every program in `abi-tests/`, against our header and against the reference header.
//!
//! `ABI_TEST=queue` chooses one program, and `ABI_TEST=queue:CASE` one case. A failed program's folder is kept.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::support::PATIENCE;
use crate::support::compiler::{Compiler, abi_test_sources};
use crate::support::process::Process;

const PROGRAM_TIME_LIMIT: Duration = Duration::from_secs(600);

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

fn run_programs(compiler: impl Fn() -> Option<Compiler>) {
    let (programs, case) = chosen_programs();
    if programs.is_empty() {
        return;
    }
    let Some(compiler) = compiler().map(Compiler::and_support) else { return };
    let failures = programs.iter().filter_map(|source| {
        failure_in(source, |folder| {
            let mut command = compiler.build(source).command(folder);
            command.args(&case);
            command
        })
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn pass_with_our_header() {
    run_programs(|| Some(Compiler::with_our_header()));
}

#[test]
fn pass_with_the_reference_header() {
    run_programs(Compiler::with_reference_header);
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
