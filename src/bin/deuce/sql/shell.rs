//! Reads statements with line editing and history, and goes on after an error.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ace::session::Tables;
use ace::storage::Progress;
use clap::ValueEnum;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::print::Format;
use super::{Effect, Runner, input};
use crate::output::say;
use crate::{Outcome, report};

const HISTORY_ENTRIES: usize = 1000;
const HELP: &str = "\
A statement runs when a line ends it with a semicolon. A line that holds GO runs whatever was typed,
and is needed after DECLARE.
Ctrl-C drops what you typed, or stops a statement. The prompt has a * inside a transaction.
  .format table|csv|json
  .help
  .quit, or Ctrl-D";

/// An empty `DEUCE_HISTORY` keeps none.
fn history_path() -> Option<PathBuf> {
    match env::var_os("DEUCE_HISTORY") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => env::home_dir().map(|home| home.join(".deuce_history")),
    }
}

pub fn run(runner: &mut Runner) -> Outcome {
    let mut editor = DefaultEditor::with_config(Config::builder().max_history_size(HISTORY_ENTRIES)?.build())?;
    let mut history = history_path();
    if let Some(path) = &history {
        // There is none at first.
        let _ = editor.load_history(path);
    }
    let is_interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, is_interrupted.clone())?;
    let seen = is_interrupted.clone();
    runner.session.watch(&Progress::new(move |_| !seen.load(Ordering::Relaxed)));

    while let Some(entry) = read_entry(&mut editor, runner.session.transaction_depth() > 0)? {
        if !input::may_hold_password(&entry) {
            editor.add_history_entry(entry.trim())?;
        }
        if let Some(Err(cause)) = history.as_ref().map(|path| editor.append_history(path)) {
            report(&*Box::<dyn std::error::Error>::from(format!("the history is not kept: {cause}")));
            history = None;
        }
        is_interrupted.store(false, Ordering::Relaxed);
        let outcome = match command_in(&entry).as_deref() {
            Some([".quit" | ".exit" | "quit" | "exit"]) => break,
            Some([".help" | "help"]) => say!("{HELP}").map_err(Into::into),
            Some([".format", name]) => Format::from_str(name, true)
                .map(|format| runner.format = format)
                .map_err(|_| "the formats are table, csv and json".into()),
            Some(_) => Err("there is no such command; try .help".into()),
            None => input::batches(&entry).into_iter().try_for_each(|(_, script)| run_script(runner, script)),
        };
        if let Err(failure) = outcome {
            report(&*failure);
        }
    }
    Ok(())
}

/// The words of a line that speaks to the shell itself.
fn command_in(entry: &str) -> Option<Vec<&str>> {
    let line = entry.trim().trim_end_matches(';');
    (line.starts_with('.') || ["quit", "exit", "help"].contains(&line)).then(|| line.split_whitespace().collect())
}

/// `None` at the end of the input.
fn read_entry(editor: &mut DefaultEditor, is_in_transaction: bool) -> Outcome<Option<String>> {
    let mut entry = String::new();
    loop {
        let prompt = match entry.is_empty() {
            true if is_in_transaction => "sql*> ",
            true => "sql> ",
            false => "...> ",
        };
        match editor.readline(prompt) {
            Ok(line) => entry.extend([&line, "\n"]),
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) if entry.is_empty() => return Ok(None),
            Err(ReadlineError::Eof) => return Err("the input ends inside a statement, which is not run".into()),
            Err(cause) => return Err(cause.into()),
        }
        if input::is_blank(&entry) {
            entry.clear();
        } else if command_in(&entry).is_some() || input::is_complete(&entry) {
            return Ok(Some(entry));
        }
    }
}

fn run_script(runner: &mut Runner, script: &str) -> Outcome {
    let rows = |count: u32| format!("{count} {}", if count == 1 { "row" } else { "rows" });
    match runner.run(script)? {
        Effect::Printed(count) if matches!(runner.format, Format::Table) => say!("({})", rows(count))?,
        Effect::Changed(count) => say!("{} changed", rows(count))?,
        Effect::Printed(_) | Effect::Other => {}
    }
    Ok(())
}
