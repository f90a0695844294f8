//! `deuce changes`: the queue as JSON lines, in Debezium's envelope.

use std::fs::File;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ace::replication::{Change, ChangeFeed, Content, FeedOptions, Position, Start};
use serde::Serialize;
use serde_json::json;

use crate::Outcome;
use crate::engine::{Engine, dictionary_path, stop_on_signal};
use crate::output::{one_line, say};

/// What Debezium shows for a large value that an update left alone.
const UNAVAILABLE: &str = "__debezium_unavailable_value";
/// Also the longest that a signal waits to be seen.
const SAVE_INTERVAL: Duration = Duration::from_millis(200);
const BUFFER_BYTES: usize = 64 << 10;
const EXAMPLES: &str = "\
Examples:
  deuce changes sales.add --from 1200
  deuce changes sales.add --reader search --follow
  deuce changes sales.add --drop-reader search";

/// Print the changes of published tables as JSON lines, in Debezium's envelope
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The source's .add file
    #[arg(value_parser = dictionary_path)]
    dictionary: String,
    /// Start with this change [default: where the reader stands, or the oldest that is kept]
    #[arg(long, value_name = "LSN", group = "start")]
    from: Option<u64>,
    /// Start after the transaction with this source.position, and fail if it is not in the history
    #[arg(long, value_name = "POSITION", group = "start", value_parser = position)]
    after: Option<Position>,
    /// Wait for more, until SIGTERM or Ctrl-C
    #[arg(long)]
    follow: bool,
    /// Keep the position under this name, and the queue from there on
    #[arg(long, value_name = "NAME")]
    reader: Option<String>,
    /// Only the tables, rows and columns of this publication
    #[arg(long, value_name = "NAME")]
    publication: Option<String>,
    /// Forget a reader, so that the queue is no longer kept for it
    #[arg(long, value_name = "NAME", conflicts_with_all = ["start", "follow", "reader", "publication"])]
    drop_reader: Option<String>,
}

fn position(given: &str) -> Result<Position, &'static str> {
    let parse = |(lsn, nonce): (&str, &str)| {
        Some(Position { lsn: lsn.parse().ok()?, nonce: u64::from_str_radix(nonce, 16).ok()? })
    };
    given.split_once(':').and_then(parse).ok_or("a position is an LSN, a colon and 16 hexadecimal digits")
}

pub fn run(options: Options) -> Outcome {
    let mut site = Engine::load()?.site(&options.dictionary)?;
    if let Some(name) = &options.drop_reader {
        site.drop_reader(name)?;
        return Ok(say!("dropped reader {}", one_line(name))?);
    }
    let is_stopping = if options.follow { stop_on_signal()? } else { Default::default() };
    let database = site.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let feed_options = FeedOptions {
        start: options.from.map(Start::From).or(options.after.map(Start::After)),
        reader: options.reader.as_deref(),
        publication: options.publication.as_deref(),
        placeholder: UNAVAILABLE,
    };
    let feed = ChangeFeed::open(site, &feed_options)?;
    let mut printer = Printer { feed, database, out: BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()) };
    match printer.print(options.follow, &is_stopping) {
        // What became of the output is not known, so the position stays.
        Err(failure) if failure.is::<io::Error>() => Err(failure),
        printed => printed.and(printer.settle()),
    }
}

struct Printer {
    feed: ChangeFeed,
    database: String,
    out: BufWriter<StdoutLock<'static>>,
}

impl Printer {
    fn print(&mut self, follows: bool, is_stopping: &AtomicBool) -> Outcome {
        let mut settled_at = Instant::now();
        while !is_stopping.load(Ordering::SeqCst) {
            let Self { feed, database, out } = self;
            if !feed.read(|change| -> Outcome { Ok(write_event(out, database, change)?) })? {
                if !follows {
                    break;
                }
                out.flush()?;
                feed.wait(SAVE_INTERVAL)?;
            }
            if settled_at.elapsed() >= SAVE_INTERVAL {
                self.settle()?;
                settled_at = Instant::now();
            }
        }
        Ok(())
    }

    /// The position is saved after the lines are out, so a crash repeats some and loses none.
    fn settle(&mut self) -> Outcome {
        self.out.flush()?;
        if self.feed.is_unsaved() {
            sync_if_file()?;
            self.feed.save()?;
        }
        Ok(())
    }
}

fn sync_if_file() -> io::Result<()> {
    #[cfg(unix)]
    let output = File::from(std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?);
    #[cfg(windows)]
    let output = File::from(std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?);
    match output.metadata().is_ok_and(|it| it.is_file() && it.len() > 0).then(|| output.sync_data()) {
        // Windows may take a pipe or console for a file.
        Some(Err(cause)) if cfg!(unix) || cause.kind() == io::ErrorKind::StorageFull => Err(cause),
        _ => Ok(()),
    }
}

#[derive(Serialize)]
struct Source<'a> {
    version: &'static str,
    connector: &'static str,
    name: &'a str,
    ts_ms: i64,
    ts_us: i64,
    snapshot: &'static str,
    db: &'a str,
    table: &'a str,
    #[serde(rename = "txId")]
    transaction: Option<u64>,
    lsn: u64,
    position: std::fmt::Arguments<'a>,
    origin: std::fmt::Arguments<'a>,
    user: Option<&'a str>,
}

fn write_event(out: &mut impl Write, database: &str, change: &Change) -> io::Result<()> {
    let (operation, before, after) = match change.content {
        Content::Row { before: None, after, .. } => ('c', None, after),
        Content::Row { before, after: None, .. } => ('d', before, None),
        Content::Row { before, after, .. } => ('u', before, after),
        Content::Zap { .. } => ('t', None, None),
        Content::Alter { .. } => ('m', None, None),
    };
    let (before, after) = (before.unwrap_or("null"), after.unwrap_or("null"));
    write!(out, r#"{{"op":"{operation}","before":{before},"after":{after},"#)?;
    match &change.content {
        Content::Row { identity, .. } => write!(out, r#""key":{identity},"source":"#)?,
        Content::Zap { filter } => write!(out, r#""filter":{},"source":"#, json!(filter))?,
        Content::Alter { columns } => {
            write!(out, r#""message":{},"source":"#, json!({ "prefix": "alter", "columns": columns }))?;
        }
    }
    serde_json::to_writer(
        &mut *out,
        &Source {
            version: env!("CARGO_PKG_VERSION"),
            connector: "deuce",
            name: database,
            ts_ms: change.time_us.div_euclid(1000),
            ts_us: change.time_us,
            snapshot: "false",
            db: database,
            table: change.table,
            transaction: Some(change.transaction).filter(|id| *id != 0),
            lsn: change.lsn,
            position: format_args!("{}:{:016x}", change.commit.lsn, change.commit.nonce),
            origin: format_args!("{:016x}", change.origin_site),
            user: Some(change.user).filter(|user| !user.is_empty()),
        },
    )?;
    writeln!(out, r#","ts_ms":{}}}"#, jiff::Timestamp::now().as_millisecond())
}
