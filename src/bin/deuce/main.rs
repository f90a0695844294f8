//! The `deuce` program: the daemon's host and the operator's tool.

mod backup;
mod cert;
mod check;
mod compare;
mod demo;
mod engine;
mod import;
mod init;
mod leave;
mod output;
mod password;
mod queue;
mod rekey;
mod restore;
mod serve;
#[cfg(windows)]
mod service;
mod sql;
mod status;
mod steer;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const AFTER_HELP: &str = "\
Examples:
  deuce demo
  deuce serve --data /srv/branch
  deuce status sales.add

Exit status: 0 fine, 1 a fault was found or the work failed, 2 wrong usage.";

/// Replicates Advantage tables between data dictionaries.
#[derive(Parser)]
#[command(name = "deuce", version, after_help = AFTER_HELP)]
struct Program {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Options),
    Init(init::Options),
    Import(import::Options),
    Leave(leave::Options),
    Password(password::Options),
    Sql(sql::Options),
    Serve(serve::Options),
    #[cfg(windows)]
    Service(service::Options),
    Cert(cert::Options),
    Status(status::Options),
    Queue(queue::Options),
    Check(check::Options),
    Backup(backup::Options),
    Restore(restore::Options),
    Rekey(rekey::Options),
    Snapshot(compare::Snapshot),
    Verify(compare::Verify),
    /// Stop sending a subscription's changes. They wait in the queue
    Pause(steer::Chosen),
    /// End a pause
    Resume(steer::Chosen),
    /// Deliver a subscription's backlog now, without waiting for its backoff
    Retry(steer::Chosen),
    /// Put aside the transaction at which a subscription is blocked. It is kept, and can be replayed
    Skip(steer::Chosen),
    Skipped(steer::Skipped),
}

fn main() -> ExitCode {
    let outcome = match Program::parse().command {
        Command::Demo(options) => demo::run(options),
        Command::Init(options) => init::run(options),
        Command::Import(options) => import::run(options),
        Command::Leave(options) => leave::run(options),
        Command::Password(options) => password::run(options),
        Command::Sql(options) => sql::run(options),
        Command::Serve(options) => serve::run(options),
        #[cfg(windows)]
        Command::Service(options) => service::run(options),
        Command::Cert(options) => cert::run(options),
        Command::Status(options) => status::run(options),
        Command::Queue(options) => queue::run(options),
        Command::Check(options) => check::run(options),
        Command::Backup(options) => backup::run(options),
        Command::Restore(options) => restore::run(options),
        Command::Rekey(options) => rekey::run(options),
        Command::Snapshot(options) => compare::snapshot(options),
        Command::Verify(options) => compare::verify(options),
        Command::Pause(chosen) => steer::set_paused(chosen, true),
        Command::Resume(chosen) => steer::set_paused(chosen, false),
        Command::Retry(chosen) => steer::retry(chosen),
        Command::Skip(chosen) => steer::skip(chosen),
        Command::Skipped(options) => steer::skipped(options),
    };
    let Err(failure) = outcome else { return ExitCode::SUCCESS };
    if let Some(usage) = failure.downcast_ref::<clap::Error>() {
        usage.exit();
    }
    // A reader such as `head` that has seen enough needs no message.
    if failure.downcast_ref::<io::Error>().is_none_or(|cause| cause.kind() != io::ErrorKind::BrokenPipe) {
        report(&*failure);
    }
    ExitCode::FAILURE
}

fn report(failure: &(dyn std::error::Error + 'static)) {
    let code = failure.downcast_ref::<ace::error::Error>().map(|error| format!("error {}: ", error.code));
    let _ = writeln!(io::stderr(), "deuce: {}{failure}", code.unwrap_or_default());
}

fn wrong_usage(text: &str) -> Box<dyn std::error::Error> {
    clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, format!("{text}\n")).into()
}
