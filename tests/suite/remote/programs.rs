//! The programs of `abi-tests/`, unchanged, with their folder mapped to a server.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use tempfile::TempDir;

use crate::c_programs::{chosen_programs, failure_in};
use crate::support::compiler::Compiler;
use crate::support::process::Process;
use crate::support::server::Server;
use crate::support::{PATIENCE, note_skip};

const SIDE_BY_SIDE: usize = 3;
const OWN_SETTINGS: &str = "it sets the engine's settings in its own process, and a server has its own";
const OWN_SERVER: &str = "it starts servers and connects to them itself";

/// A program, its cases (none for all of them), and why they are not run over a remote connection.
const LEFT_OUT: &[(&str, &[&str], &str)] = &[("remote", &[], OWN_SERVER), ("remote_paths", &[], OWN_SERVER)];

/// As [`failure_in`], with all that lies in the program's folder reached through a server. `spell` gives a path as the
/// program sees it.
pub fn failure_on_server(
    source: &Path,
    more_roots: &[&Path],
    spell: impl Fn(&Path) -> String,
    command: impl FnOnce(&Path) -> Command,
) -> Option<String> {
    let left_out = LEFT_OUT.iter().filter(|(program, ..)| source.file_stem() == Some(program.as_ref()));
    let mut cases_left_out = Vec::new();
    for (program, cases, reason) in left_out {
        note_skip(&format!("{program} {}: {reason}", cases.join(", ")));
        if cases.is_empty() {
            return None;
        }
        cases_left_out.extend_from_slice(cases);
    }
    // The programs count what waits in the queue, so nothing may deliver it unasked.
    let (own, mut server) = (TempDir::new().unwrap(), None);
    let config = own.path().join("deuce.ini");
    fs::write(&config, "[server]\nreplicate_for_clients = no\nmax_connections = 1000\n").unwrap();
    failure_in(source, |folder| {
        let roots = more_roots.iter().flat_map(|root| ["--data".as_ref(), root.as_os_str()]);
        let server = server.insert(Server::start_with(folder, |serve| serve.args(roots).arg("--config").arg(config)));
        let mut command = command(folder);
        command.env("DEUCE_REMOTE_PATH", format!("{}={}", spell(folder), server.target("")));
        command.env("CASES_LEFT_OUT", cases_left_out.join(","));
        command
    })
}

#[test]
fn pass_over_a_remote_connection() {
    let ((programs, case), compiler) = (chosen_programs(), Compiler::with_our_header().and_support());
    let (waiting, failures) = (Mutex::new(programs.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    let run = |source| {
        failure_on_server(
            source,
            &[compiler.folder()],
            |path| path.display().to_string(),
            |folder| {
                let mut command = compiler.build(source).command(folder);
                command.args(&case);
                command
            },
        )
    };
    thread::scope(|scope| {
        for _ in 0..SIDE_BY_SIDE {
            scope.spawn(|| {
                while let Some(source) = next() {
                    let failure = run(source);
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Otherwise the test above could pass on local connections.
#[test]
fn fail_when_their_server_is_absent() {
    let (compiler, folder) = (Compiler::with_our_header().and_support(), TempDir::new().unwrap());
    let (_reservation, address) = crate::support::server::reserve_port();
    let mut command = compiler.build(&crate::support::root().join("abi-tests/fields.c")).command(folder.path());
    command.env("DEUCE_REMOTE_PATH", format!("{}=tcp://{address}/", folder.path().display()));
    let failure = Process::start(&mut command).finish(PATIENCE).unwrap_err();
    assert!(failure.contains("gave 6420") && !failure.contains(": ok"), "{failure}");
}
