//! One transaction that inserts a million rows, and one that updates them all: each is written, recovered as after a
//! power cut, and drained. No process may pass 512 MB, or take twice the processor time per row that a tenth of the
//! rows took.
//!
//!     cargo bench --bench large_transaction [-- ROWS] [ACE32.DLL]
//!
//! The target is `deuce serve`. With a DLL, each step runs under Wine, and the target is a path, so that one 32-bit
//! process is both ends.

#[path = "../../tests/suite/support/mod.rs"]
pub mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use support::compiler::{Compiler, abi_test_sources};
use support::library::Connection;
use support::process::{Process, memory_mb, run};
use support::server::Server;
use support::{check, poll, root};

const FIELDS: &str = "id,Integer;name,Character,30;city,Character,20;amount,Double,12,2;since,Date;note,Character,19;";
const INDEXES: [(&str, &str, bool); 2] = [("id", "id", true), ("name", "UPPER(name)", false)];
const MEMORY_LIMIT_MB: f64 = 512.0;
const STEP_TIME_LIMIT: Duration = Duration::from_secs(1800);
/// Linux counts processor time in these.
const TICK_S: f64 = 0.01;

struct Cost {
    step: String,
    wall_s: f64,
    processor_s: f64,
    peak_mb: f64,
}

impl Cost {
    fn of(step: String, process: &Process, started: Instant) -> Self {
        let stat = fs::read_to_string(format!("/proc/{}/stat", process.id())).unwrap();
        let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        let processor_s = user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() * TICK_S).sum();
        Self { step, wall_s: started.elapsed().as_secs_f64(), processor_s, peak_mb: memory_mb(process, "VmHWM") }
    }
}

fn measure(rows: u32, program: &dyn Fn(&Path) -> Command, has_server: bool) -> Vec<Cost> {
    let folder = tempfile::tempdir().unwrap();
    let [head, branch] = ["head", "branch"].map(|site| folder.path().join(site).join("shop.add"));
    for dictionary in [&head, &branch] {
        Connection::create_dictionary(dictionary).create_table("customers", FIELDS, &INDEXES);
    }
    let mut server = has_server.then(|| Server::start(branch.parent().unwrap()));
    let target = server.as_ref().map_or("../branch/shop.add".into(), |server| server.target("shop.add"));
    Connection::open(&head).replicate(&[("customers", "id")], &target);
    let step = |name: String, argument: &str| {
        let (mut command, started) = (program(folder.path()), Instant::now());
        // Without a checkpoint, the whole transaction is left for recovery.
        command.args([argument, &rows.to_string()]).env("DEUCE_CHECKPOINT_KB", "1048576");
        let mut process = Process::start(&mut command);
        poll(STEP_TIME_LIMIT, || (process.output().contains("done") || process.status().is_some()).then_some(()));
        assert!(process.output().contains("done"), "{name} failed: {}", process.errors());
        Cost::of(name, &process, started)
    };
    let mut costs = Vec::new();
    for change in ["insert", "update"] {
        costs.push(step(format!("{change}: write"), change));
        // Without it, nothing says that the journal was applied.
        fs::remove_file(head.with_extension("control")).unwrap();
        costs.push(step(format!("{change}: recover"), "open"));
        server.iter_mut().for_each(Server::kill_and_restart);
        let started = Instant::now();
        costs.push(step(format!("{change}: drain"), "drain"));
        costs.extend(server.iter().map(|server| Cost::of(format!("{change}: apply"), &server.process, started)));
    }
    check(&branch);
    let [source, target] = [&head, &branch].map(|site| Connection::open(site));
    assert!(source.table("customers").rows() == target.table("customers").rows(), "the sites differ");
    costs
}

fn build_for_wine(source: &Path, dll: &Path, folder: &Path) -> PathBuf {
    let program = folder.join("step.exe");
    fs::copy(dll, folder.join("ace32.dll")).unwrap();
    let mut compiler = Command::new("i686-w64-mingw32-gcc");
    compiler.current_dir(root()).args(["-O1", "-static", "-Iinclude", "-Iabi-tests"]).arg(source);
    run(compiler.args(abi_test_sources().0).arg(dll.with_extension("lib")).args(["-lws2_32", "-o"]).arg(&program));
    program
}

fn main() {
    let rows = env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let dll = env::args().find(|argument| argument.ends_with(".dll")).map(|dll| root().join(dll));
    let (source, tools) = (root().join("benches/large_transaction/step.c"), tempfile::tempdir().unwrap());
    let compiler = Compiler::with_our_header().and_support();
    let (native, windows) = (compiler.build(&source), dll.map(|dll| build_for_wine(&source, &dll, tools.path())));
    let program = |folder: &Path| {
        let Some(windows) = &windows else { return native.command(folder) };
        let mut command = Command::new(root().join("scripts/wine"));
        command.arg(windows).current_dir(folder);
        command
    };
    let [small, large] = [rows / 10, rows].map(|rows| measure(rows, &program, windows.is_none()));
    println!("                 seconds, {:>8} rows  seconds, {rows:>8} rows  per row, ratio", rows / 10);
    println!("step                    wall  processor         wall  processor   wall  processor  peak MB");
    let mut faults = Vec::new();
    for (small, Cost { step, wall_s, processor_s, peak_mb }) in small.iter().zip(&large) {
        let (wall_ratio, ratio) = (wall_s / small.wall_s / 10.0, processor_s / small.processor_s / 10.0);
        print!("{step:<16} {:>11.2} {:>10.2} {wall_s:>12.2} {processor_s:>10.2}", small.wall_s, small.processor_s);
        println!(" {wall_ratio:>6.2} {ratio:>10.2} {peak_mb:>8.0}");
        faults.extend((ratio > 2.0 || *peak_mb >= MEMORY_LIMIT_MB).then_some(step));
    }
    assert!(faults.is_empty(), "over a limit: {faults:?}");
}
