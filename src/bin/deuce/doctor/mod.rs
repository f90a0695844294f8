//! `deuce doctor`: what stands between a folder, its programs and Deuce. It writes nothing.

mod dictionary;
mod exports;
mod folder;
mod imports;
mod program;
mod report;
mod table;

use std::path::PathBuf;

use report::Report;

use crate::Outcome;
use crate::engine::{Engine, local_path};
use crate::free_tables::Openings;
use crate::output::{counted, say};

const EXAMPLES: &str = "\
Examples:
  deuce doctor /srv/sales
  deuce doctor /srv/sales --program sales.exe --program reports.dll --json
  deuce doctor /srv/stock --oem --index parts=partno.ntx

The exit status is 1 if there is a fault, and 0 if there are only warnings.";

/// Check a folder and its programs before you swap the library. It changes nothing
///
/// It reads every table and index, so run it on a copy, or while no program writes.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A folder of tables and dictionaries
    #[arg(value_parser = local_path, required_unless_present = "program")]
    folder: Option<String>,
    /// An .exe, a .dll or a Linux program, whose imports to check. May be repeated
    #[arg(long, value_name = "FILE")]
    program: Vec<PathBuf>,
    #[command(flatten)]
    openings: Openings,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    // Nothing below can write, whatever it calls.
    let engine = Engine { os: engine.read_only(), ..engine };
    let mut report = Report::default();
    if let Some(given) = &options.folder {
        folder::examine(&engine, &engine.locate(given), &options.openings, &mut report)?;
    }
    for file in &options.program {
        program::examine(&*engine.os, file, &mut report);
    }
    report.findings.sort_by_key(|finding| finding.severity);
    if options.json {
        say!("{}", serde_json::to_string(&report)?)?
    } else {
        report.print()?
    }
    match report.faults {
        0 => Ok(()),
        count => Err(format!("{} to mend before the swap", counted(count, "fault")).into()),
    }
}
