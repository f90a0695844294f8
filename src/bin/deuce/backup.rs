//! `deuce backup`

use ace::replication::Backup;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path, local_path};
use crate::output::say;

const EXAMPLES: &str = "\
Examples:
  deuce backup office/sales.add /backups/monday";

/// Copy a dictionary with its tables, queue and key, while programs go on writing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// A new or empty folder
    #[arg(value_parser = local_path)]
    folder: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let folder = engine.locate(&options.folder);
    let Backup { lsn, file_count, bytes, pause } = engine.site(&options.dictionary)?.back_up(&folder)?;
    say!("Copied {file_count} files with {bytes} bytes to {}, as of LSN {lsn}.", folder.display())?;
    Ok(say!("Writers were paused for {} ms.", pause.as_millis())?)
}
