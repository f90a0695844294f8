//! `deuce queue`: the changes that are not yet delivered.

use std::io::{self, Write};

use ace::replication::QueueEntry;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path};
use crate::output::one_line;

const EXAMPLES: &str = "\
Examples:
  deuce queue sales.add
  deuce queue sales.add --json";

/// List the row changes that some subscription is waiting for
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Print a JSON array, with one entry on each line
    #[arg(long)]
    json: bool,
}

pub fn run(options: Options) -> Outcome {
    let mut site = Engine::load()?.site(&options.dictionary)?;
    let mut out = io::BufWriter::new(io::stdout().lock());
    let (mut count, mut written) = (0u64, Ok(()));
    let read = site.pending(|entry| {
        written = if options.json { write_json(&mut out, &entry, count == 0) } else { write_line(&mut out, &entry) };
        count += 1;
        written.is_ok()
    });
    written?;
    match (options.json, count) {
        (true, 0) => writeln!(out, "[]")?,
        (true, _) => writeln!(out, "\n]")?,
        (false, _) => writeln!(out, "{count} pending")?,
    }
    out.flush()?;
    Ok(read?)
}

fn write_json(out: &mut impl Write, entry: &QueueEntry, is_first: bool) -> io::Result<()> {
    out.write_all(if is_first { b"[\n" } else { b",\n" })?;
    Ok(serde_json::to_writer(out, entry)?)
}

fn write_line(out: &mut impl Write, entry: &QueueEntry) -> io::Result<()> {
    let pairs = entry.identity.iter().map(|(name, value)| format!("{name}={}", value.as_deref().unwrap_or("NULL")));
    let (identity, waiting) = (pairs.collect::<Vec<_>>().join(", "), entry.subscriptions.join(", "));
    writeln!(
        out,
        "{}",
        one_line(&format!("{}  {}  {} ({identity})  for {waiting}", entry.lsn, entry.operation, entry.table))
    )
}
