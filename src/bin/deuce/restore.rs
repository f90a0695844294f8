//! `deuce restore`

use ace::replication::restore;

use crate::Outcome;
use crate::engine::{Engine, local_path};
use crate::output::say;

const EXAMPLES: &str = "\
Examples:
  deuce restore /backups/monday /srv/office2";

/// Make a dictionary from a backup, in a folder of its own
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A folder that `deuce backup` filled
    #[arg(value_parser = local_path)]
    backup: String,
    /// A new or empty folder
    #[arg(value_parser = local_path)]
    folder: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let (backup, folder) = (engine.locate(&options.backup), engine.locate(&options.folder));
    Ok(say!("Restored {}.", restore(engine.os, engine.settings, &backup, &folder)?.display())?)
}
