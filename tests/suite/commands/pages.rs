//! Runs the commands of the README and of the getting-started page, as their reader would.
//!
//! Each line of an `sh` block is a command, and a `text` block is part of the output of the command before it, with `…`
//! for what varies. Only the ports and the fingerprint are replaced. Any other block fails the test.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use socket2::Socket;

use super::{Desk, PASSWORD};
use crate::support::compiler::Compiler;
use crate::support::process::{Process, run};
use crate::support::server::reserve_port;
use crate::support::{PATIENCE, check, deuce_path, entries_of, library_path, poll, root, status, wait_until};

const SOURCE: &str = "sales/sales.add";
const BRANCH: &str = "branch/sales.add";
const PORTS: [&str; 2] = [":6262", ":8262"];
/// The reader's own program.
const APP: &str = r#"#include <stdio.h>
    #include "ace.h"
    int main(void) {
        ADSHANDLE table;
        UNSIGNED32 count;
        if (AdsOpenTable(0, (UNSIGNED8 *)"sales/country.adt", 0, ADS_ADT, ADS_ANSI, ADS_PROPRIETARY_LOCKING,
                         ADS_IGNORERIGHTS, ADS_DEFAULT, &table)) return 1;
        return AdsGetRecordCount(table, ADS_IGNOREFILTERS, &count) || count != 18 || AdsCloseTable(table);
    }"#;

struct Step {
    /// Which `sh` block it is in.
    block: usize,
    command: String,
    shown: Vec<String>,
}

fn steps_of(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for (index, part) in page.split("```").enumerate() {
        if index % 2 == 0 {
            let is_code = part.contains("~~~") || part.contains("\n\n    ") || part.contains("<pre");
            assert!(!is_code, "this has a block that would not be run:\n{part}");
            continue;
        }
        match part.split_once('\n').unwrap() {
            ("sh", commands) => steps.extend(commands.lines().filter(|line| !line.is_empty()).map(|line| {
                let command = line.split("  # ").next().unwrap().trim().to_owned();
                Step { block: index, command, shown: Vec::new() }
            })),
            ("text", output) => {
                let step = steps.last_mut().filter(|step| step.block + 2 == index).expect("output follows its command");
                step.shown = output.lines().map(squeezed).collect();
            }
            (kind, _) => panic!("a block of the kind {kind:?} would not be run"),
        }
    }
    steps
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn shows(output: &str, shown: &[String]) -> bool {
    let matches = |line: &str, pattern: &str| wildmatch::WildMatchPattern::<'…', '\0'>::new(pattern).matches(line);
    let mut lines = output.lines().map(squeezed);
    shown.iter().all(|pattern| lines.any(|line| matches(&line, pattern)))
}

fn is_run_by_ci(command: &str) -> bool {
    let script = fs::read_to_string(root().join(".ci/run")).unwrap();
    let mut steps = script.lines().filter(|line| line.starts_with("step "));
    steps.any(|line| format!("{line} ").contains(&format!(" {command} ")))
}

struct Reader {
    /// They end before the folder goes.
    daemons: Vec<Process>,
    desk: Desk,
    ports: [(Socket, SocketAddr); 2],
    /// What `deuce init` said to run next.
    advice: String,
}

impl Reader {
    /// In the unpacked package if there is one, and with a copy of the vendor's samples.
    fn new() -> Option<Self> {
        let desk = Desk::with("adt-vendor-samples")?;
        let name = format!("deuce-{}-linux", env!("CARGO_PKG_VERSION"));
        let package = env::var_os("DEUCE_PACKAGES").map(|folder| root().join(folder).join(name));
        for (name, built) in [("deuce", deuce_path().to_owned()), ("libace.so", library_path())] {
            symlink(package.as_ref().map_or(built, |package| package.join(name)), desk.path(name)).unwrap();
        }
        Some(Self { daemons: Vec::new(), desk, ports: [reserve_port(), reserve_port()], advice: String::new() })
    }

    fn localized(&self, text: &str) -> String {
        let ports = PORTS.iter().zip(&self.ports);
        let text =
            ports.fold(text.to_owned(), |text, (port, (_, own))| text.replace(port, &format!(":{}", own.port())));
        match self.advice.split_once("sha256:") {
            Some((_, rest)) => text.replace("sha256:HEX", &format!("sha256:{}", &rest[..64])),
            None => text,
        }
    }

    fn follow(&mut self, steps: &[Step]) {
        for Step { command, shown, .. } in steps.iter().filter(|step| !is_run_by_ci(&step.command)) {
            let line = self.localized(command);
            assert!(!line.contains(['&', '|']) && !line.split('"').step_by(2).any(|bare| bare.contains(';')), "{line}");
            let mut shell = Command::new("sh");
            shell.current_dir(&self.desk.0).env_remove("LD_LIBRARY_PATH").env_remove("DEUCE_PASSWORD");
            // In place of the prompt.
            shell.envs(line.contains("--user").then_some(("DEUCE_PASSWORD", PASSWORD)));
            shell.args(["-c", &format!("exec env {line}")]);
            let output = match line.split(' ').nth(1) {
                _ if line.contains(" serve ") || line.contains("--watch") => self.start(&mut shell, shown),
                // What they show arrives by itself, a moment later.
                Some("status" | "sql") if line.contains("status") || line.contains("SELECT") => {
                    poll(PATIENCE, || Some(run(&mut shell)).filter(|output| shows(output, shown)))
                        .unwrap_or_else(|| run(&mut shell))
                }
                _ => run(&mut shell),
            };
            assert!(shows(&output, shown), "`{line}` does not show {shown:#?}, but:\n{output}");
            if line.contains("--data") {
                assert!(
                    self.advice.contains(&format!("  {line}\n")),
                    "`{line}` is not what init said:\n{}",
                    self.advice
                );
            }
            if line.contains(" init ") {
                self.advice = output;
            }
        }
    }

    fn start(&mut self, command: &mut Command, shown: &[String]) -> String {
        let mut process = Process::start(command);
        poll(PATIENCE, || {
            assert!(process.status().is_none(), "{command:?} ended: {}", process.errors());
            Some(process.output()).filter(|output| !output.is_empty() && shows(output, shown))
        });
        let output = process.output();
        self.daemons.push(process);
        output
    }

    /// It has the rows that an independent reader found in the samples, and a further change reaches it over TLS.
    fn assert_replica_runs(&mut self) {
        let desk = &self.desk;
        let expected =
            entries_of(&desk.path("sales")).into_iter().filter(|file| file.extension() == Some("json".as_ref()));
        let (mut queries, mut counts) = (Vec::new(), Vec::new());
        for table in expected.map(|file| serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap()) {
            queries.push(format!("SELECT COUNT(*) FROM {}", table["table"].as_str().unwrap().replace(".adt", "")));
            counts
                .push((table["record_count"].as_u64().unwrap() - table["deleted_count"].as_u64().unwrap()).to_string());
        }
        assert_eq!((counts.len(), desk.sql(BRANCH, &queries.join(" UNION ALL "))), (15, counts.join(" ")));
        assert!(desk.sql(SOURCE, "SELECT Target FROM system.subscriptions").starts_with("tls://localhost:"));

        desk.sql(SOURCE, "UPDATE country SET Capital = 'Sucre' WHERE Name = 'Bolivia'");
        wait_until("the change arrives", || {
            desk.sql(BRANCH, "SELECT Capital FROM country WHERE Name = 'Bolivia'") == "Sucre"
        });
        wait_until("it is active", || status(&desk.path(SOURCE))["subscriptions"][0]["state"] == "active");
        desk.run("verify sales/sales.add replica");
        check(&desk.path(BRANCH));

        let (address, mut answer) = (self.ports[1].1, String::new());
        let mut console = TcpStream::connect(address).unwrap();
        let login = r#"{"dictionary": "sales.add", "user": "adssys", "password": ""}"#;
        let head = format!("Host: {address}\r\nContent-Type: application/json\r\nContent-Length: {}", login.len());
        write!(console, "POST /api/login HTTP/1.1\r\n{head}\r\nConnection: close\r\n\r\n{login}").unwrap();
        console.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
        assert!(self.daemons.iter_mut().all(|daemon| daemon.status().is_none()));
    }
}

fn steps_in(file: &str) -> Vec<Step> {
    steps_of(&fs::read_to_string(root().join(file)).unwrap())
}

#[test]
fn the_readme_gives_the_samples_a_running_replica_in_five_commands() {
    let Some(mut reader) = Reader::new() else { return };
    let steps = steps_in("README.md");
    let first = steps.iter().position(|step| step.command.contains(" init ")).unwrap();
    let (before, rest) = steps.split_at(first);
    let (five, after) = rest.split_at(rest.iter().filter(|step| step.block == rest[0].block).count());
    assert!(
        five.len() <= 5
            && five.iter().all(|step| step.command.starts_with("./deuce ") && !step.command.contains(" sql "))
    );
    // They come first, so that they can depend on no other command.
    reader.follow(five);
    reader.assert_replica_runs();
    reader.follow(after);
    Reader::new().unwrap().follow(before);
}

#[test]
fn the_getting_started_page_leads_through_a_clash() {
    let Some(mut reader) = Reader::new() else { return };
    let (compiler, desk) = (Compiler::with_our_header(), &reader.desk);
    fs::write(desk.path("app.c"), APP).unwrap();
    fs::write(desk.path("app"), compiler.build(&desk.path("app.c")).bytes()).unwrap();
    fs::set_permissions(desk.path("app"), fs::Permissions::from_mode(0o755)).unwrap();
    reader.follow(&steps_in("docs/getting-started.md"));
    reader.assert_replica_runs();
}

#[test]
fn a_block_that_would_not_be_run_fails() {
    for page in ["```bash\nls\n```", "```\nls\n```", "Run:\n\n    ls\n", "~~~sh\nls\n~~~", "```text\nls\n```"] {
        assert!(std::panic::catch_unwind(|| steps_of(page)).is_err(), "{page}");
    }
    assert!(is_run_by_ci("cargo test") && !is_run_by_ci("cargo install") && !is_run_by_ci("cargo te"));
}
