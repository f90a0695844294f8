//! The `deuce` program: the daemon's host and the operator's tool.

mod backup;
mod cert;
mod changes;
mod check;
mod compare;
mod completions;
mod console;
mod demo;
mod doctor;
mod engine;
mod free_tables;
#[cfg(test)]
mod help_tests;
mod identity;
mod import;
mod init;
mod leave;
mod output;
mod password;
mod publish;
mod queue;
mod rekey;
mod restore;
mod serve;
#[cfg(windows)]
mod service;
mod sql;
mod status;
mod steer;
mod subscribe;
mod targets;
mod twins;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const AFTER_HELP: &str = "\
Examples:
  deuce demo
  deuce doctor /srv/sales --program sales.exe
  deuce publish /srv/sales
  deuce status /srv/sales/sales.add --watch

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
    Doctor(doctor::Options),
    Init(init::Options),
    Publish(publish::Options),
    Subscribe(subscribe::Options),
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
    Changes(changes::Options),
    Check(check::Options),
    Backup(backup::Options),
    Restore(restore::Options),
    Rekey(rekey::Options),
    Snapshot(compare::Snapshot),
    Verify(compare::Verify),
    /// Stop sending a subscription's changes. They wait in the queue
    #[command(after_help = "Examples:\n  deuce pause sales.add north")]
    Pause(steer::Chosen),
    /// End a pause
    #[command(after_help = "Examples:\n  deuce resume sales.add north")]
    Resume(steer::Chosen),
    /// Deliver a subscription's backlog now, without waiting for its backoff
    #[command(after_help = "Examples:\n  deuce retry sales.add north")]
    Retry(steer::Chosen),
    Drain(steer::Drain),
    /// Put aside the transaction at which a subscription is blocked. It is kept, and can be replayed
    #[command(after_help = "Examples:\n  deuce skip sales.add north")]
    Skip(steer::Chosen),
    Skipped(steer::Skipped),
    Teardown(steer::Teardown),
    Completions(completions::Options),
}

fn main() -> ExitCode {
    let outcome = match Program::parse().command {
        Command::Demo(options) => demo::run(options),
        Command::Doctor(options) => doctor::run(options),
        Command::Completions(options) => completions::run(options),
        Command::Init(options) => init::run(options),
        Command::Publish(options) => publish::run(options),
        Command::Subscribe(options) => subscribe::run(options),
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
        Command::Changes(options) => changes::run(options),
        Command::Check(options) => check::run(options),
        Command::Backup(options) => backup::run(options),
        Command::Restore(options) => restore::run(options),
        Command::Rekey(options) => rekey::run(options),
        Command::Snapshot(options) => compare::snapshot(options),
        Command::Verify(options) => compare::verify(options),
        Command::Pause(chosen) => steer::set_paused(chosen, true),
        Command::Resume(chosen) => steer::set_paused(chosen, false),
        Command::Retry(chosen) => steer::retry(chosen),
        Command::Drain(options) => steer::drain(options),
        Command::Teardown(options) => steer::tear_down(options),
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
