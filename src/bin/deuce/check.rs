//! `deuce check`: tables against their indexes and memos, and the queue against its checksums.

use ace::os::paths::has_extension;
use ace::storage::check_free;

use crate::Outcome;
use crate::engine::Engine;
use crate::output::{one_line, say};

/// Check tables against their indexes and memos, and a dictionary's queue
#[derive(clap::Args)]
pub struct Options {
    /// A dictionary, a free table, or a folder of free tables
    path: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let path = engine.locate(&options.path);
    let findings = match has_extension(&path, "add") {
        true => engine.site(&options.path)?.check()?,
        false => check_free(engine.os, engine.settings, &path)?,
    };
    findings.iter().try_for_each(|finding| say!("{}", one_line(&finding.to_string())))?;
    match findings.len() {
        0 => Ok(say!("No faults in {}", path.display())?),
        1 => Err("1 fault was found".into()),
        count => Err(format!("{count} faults were found").into()),
    }
}
