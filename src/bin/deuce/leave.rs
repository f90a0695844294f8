//! `deuce leave`

use ace::replication::migration::{Left, leave, plan_leave};

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::{list, say};

const EXAMPLES: &str = "\
Close every program and daemon first. If it is interrupted, run it again.

Examples:
  deuce leave sales.add --dry-run
  deuce leave sales.add";

/// Put back the vendor's dictionary from before `deuce import`, and list the schema changes since
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The .add file
    #[arg(value_parser = dictionary_path)]
    pub dictionary: String,
    /// Only list the changes
    #[arg(long)]
    pub dry_run: bool,
    /// Leave although a table has moved, or changes are not delivered. The queue is kept, but the vendor's server will not send it
    #[arg(long)]
    pub force: bool,
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let add = engine.locate(&options.dictionary);
    let Left { changes, warnings, folder, was_done } = match options.dry_run {
        true => plan_leave(engine.os, engine.settings, &add)?,
        false => leave(engine.os, engine.settings, &add, options.force)?,
    };
    match (was_done, options.dry_run) {
        (true, _) => say!("{} is the vendor's dictionary already.", add.display())?,
        (_, true) => say!("{} is left as it is.", add.display())?,
        _ => say!("{} is the vendor's dictionary again. The rows of its tables stay as they are.", add.display())?,
    }
    folder.iter().try_for_each(|folder| say!("Deuce's dictionary and queue are kept in {}.", folder.display()))?;
    if changes.is_empty() && !was_done {
        say!("The schema has not changed since the import.")?;
    }
    list("The vendor's dictionary knows nothing of these changes since the import:", &changes)?;
    Ok(list("Take note:", &warnings)?)
}
