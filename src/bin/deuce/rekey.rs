//! `deuce rekey`: changing the key of a queue, or doing without one.

use ace::replication::NewKey;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::say;

const EXAMPLES: &str = "\
Examples:
  deuce rekey sales.add
  deuce rekey sales.add --off";

/// Encrypt the queue from now on with the first key in queue_key_file or DEUCE_QUEUE_KEY
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Stop encrypting instead
    #[arg(long)]
    off: bool,
    /// Go on without the present key. Subscriptions that have a backlog then need a snapshot or repair
    #[arg(long)]
    key_is_lost: bool,
}

pub fn run(options: Options) -> Outcome {
    let wanted = if options.off { NewKey::None } else { NewKey::First };
    let key = Engine::load()?.site(&options.dictionary)?.rekey(wanted, options.key_is_lost)?;
    if options.off {
        say!("new entries are not encrypted")?
    } else {
        say!("new entries are encrypted with key {key}")?
    }
    Ok(say!("keep an older key for as long as `deuce status` lists it under queue_keys")?)
}
