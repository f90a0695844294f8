//! `deuce backup`

use ace::replication::Backup;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::say;

/// Copies a dictionary with its tables, queue and key, while programs go on writing
#[derive(clap::Args)]
pub struct Options {
    /// The .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// A new or empty folder
    folder: String,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let folder = engine.locate(&options.folder);
    let Backup { lsn, file_count, bytes, pause } = engine.site(&options.dictionary)?.back_up(&folder)?;
    say!("Copied {file_count} files with {bytes} bytes to {}, as of LSN {lsn}.", folder.display())?;
    Ok(say!("Writers were paused for {} ms.", pause.as_millis())?)
}
