//! `deuce sql`

mod input;
mod print;
mod shell;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use ace::codes::DEUCE_LOGIN_FAILED;
use ace::format::TableFormat;
use ace::net::{AnySession, RemoteSession};
use ace::session::config::{ClientConfig, Environment};
use ace::session::{ResultCursor, Results, Session, StatementOptions, Statements, Tables};
use ace::value::decode_text;
use print::Format;
use zeroize::Zeroizing;

use crate::Outcome;
use crate::engine::{Engine, password};

const SCRIPT_LIMIT_BYTES: u64 = 64 << 20;
const EXAMPLES: &str = r#"Examples:
  deuce sql sales.add
  deuce sql sales.add -c "SELECT * FROM orders WHERE total > 100" --format csv
  deuce sql sales.add --user adssys -f subscribe.sql
  deuce sql "tls://office/sales.add?ca=cert.pem" --user adssys

Without -c or -f it is a shell on a terminal, and otherwise reads a script from standard input.
A script prints its last result. A line that holds only GO ends one script and starts the next.
Others can see a command line, so keep a script with a password in a file."#;

/// Run SQL, from a script or in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A dictionary or a folder of free tables, as a path or a tcp://, tls:// or \\host:port address
    path: String,
    /// The statements, parted by semicolons
    #[arg(short, long, value_name = "TEXT", conflicts_with = "file", allow_hyphen_values = true)]
    command: Option<String>,
    /// A file of statements
    #[arg(short, long)]
    file: Option<PathBuf>,
    /// Be a shell even if the input is not a terminal
    #[arg(short, long, conflicts_with_all = ["command", "file"])]
    interactive: bool,
    /// Log in, with a password from DEUCE_PASSWORD or a prompt
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The type of free tables, and of those that are created
    #[arg(long, value_enum, default_value = "adt")]
    table_type: TableType,
    /// Stop a script that runs longer; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    timeout: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TableType {
    Adt,
    Cdx,
    Ntx,
    Vfp,
}

struct Runner {
    session: AnySession,
    options: StatementOptions,
    format: Format,
}

/// What a script did, apart from what it printed.
enum Effect {
    Printed(u32),
    Changed(u32),
    Other,
}

impl Runner {
    fn run(&mut self, script: &str) -> Outcome<Effect> {
        let prepared = self.session.prepare(script)?.id;
        let outcome = self.session.execute_prepared(prepared, &[], &self.options);
        self.session.close_prepared(prepared);
        let outcome = outcome?;
        self.options.last_auto_inc = outcome.last_auto_inc.or(self.options.last_auto_inc);
        let Some(ResultCursor::Static(cursor)) = outcome.cursor else {
            return Ok(outcome.rows_affected.map_or(Effect::Other, Effect::Changed));
        };
        let printed = print::print(&mut self.session, &cursor, self.format);
        self.session.close_result(cursor.id);
        printed.map(|()| Effect::Printed(cursor.count))
    }

    fn run_batches(&mut self, text: &str) -> Outcome {
        let batches = input::batches(text);
        if batches.is_empty() {
            return Err("the script has no statement".into());
        }
        for (line, batch) in batches {
            self.run(batch).map_err(|failure| match failure.downcast::<ace::error::Error>() {
                Ok(error) if line > 1 => error.within(format_args!("counting from the GO on line {line}")).into(),
                Ok(error) => error,
                Err(other) => other,
            })?;
        }
        Ok(())
    }
}

pub fn run(options: Options) -> Outcome {
    let engine = Engine::load()?;
    let script = match (options.command, &options.file) {
        (Some(text), _) => Some(text),
        (None, Some(path)) => Some(
            File::open(path)
                .and_then(|file| read(&engine, file))
                .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?,
        ),
        (None, None) if options.interactive || io::stdin().is_terminal() => None,
        (None, None) => Some(read(&engine, io::stdin())?),
    };
    let user = options.user.as_deref();
    let password = user.map(|user| password(&format!("Password for {user}: "))).transpose()?.flatten();
    let password = password.as_ref().map(|password| password.as_str());
    let (os, settings) = (engine.os.clone(), engine.settings.clone());
    let format = match options.table_type {
        TableType::Adt => TableFormat::Adt,
        TableType::Cdx => TableFormat::Cdx,
        TableType::Ntx => TableFormat::Ntx,
        TableType::Vfp => TableFormat::Vfp,
    };
    let config = ClientConfig::find(&*os, &Environment::of_process(), settings.ansi)?;
    let session = match config.destination_of(&*os, &config.map(&options.path).unwrap_or(options.path.clone()))? {
        Some(to) => {
            RemoteSession::connect(os, &settings, &to, user.unwrap_or(""), password.unwrap_or("")).map(Into::into)
        }
        None => {
            Session::connect(os, settings, engine.connector(), &options.path, user, password).map(AnySession::Local)
        }
    };
    let session = session.map_err(|error| match (error.code, user, password) {
        (DEUCE_LOGIN_FAILED, Some(_), None) => {
            error.within("no password was given, for want of DEUCE_PASSWORD or a terminal, so a blank one was tried")
        }
        _ => error,
    })?;
    let mut runner = Runner {
        session,
        options: StatementOptions {
            format: Some(format),
            timeout_seconds: options.timeout,
            is_always_static: true,
            ..StatementOptions::default()
        },
        format: options.format,
    };
    match script.map(Zeroizing::new) {
        Some(script) => runner.run_batches(&script)?,
        None => shell::run(&mut runner)?,
    }
    if runner.session.transaction_depth() > 0 {
        runner.session.rollback()?;
        return Err("a transaction was left open, and is rolled back; end it with COMMIT".into());
    }
    Ok(())
}

fn read(engine: &Engine, source: impl Read) -> io::Result<String> {
    let mut bytes = Zeroizing::new(Vec::new());
    if source.take(SCRIPT_LIMIT_BYTES + 1).read_to_end(&mut bytes)? as u64 > SCRIPT_LIMIT_BYTES {
        return Err(io::Error::other(format!("a script may have at most {SCRIPT_LIMIT_BYTES} bytes")));
    }
    Ok(decode_text(&bytes, engine.settings.ansi))
}
