//! `deuce restore`

use ace::replication::restore;

use crate::Outcome;
use crate::engine::Engine;
use crate::output::say;

/// Makes a dictionary from a backup, in a folder of its own
#[derive(clap::Args)]
pub struct Options {
    /// A folder that `deuce backup` filled
    backup: String,
    /// A new or empty folder
    folder: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let (backup, folder) = (engine.locate(&options.backup), engine.locate(&options.folder));
    Ok(say!("Restored {}.", restore(engine.os, engine.settings, &backup, &folder)?.display())?)
}
