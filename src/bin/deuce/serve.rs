//! `deuce serve`

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ace::net::Daemon;
use ace::session::config::{DaemonConfig, Environment, ListenAddress, Network};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::engine::{Engine, dictionary_path};
use crate::output::say;
use crate::{Outcome, wrong_usage};

const SIGNAL_POLL: Duration = Duration::from_millis(50);
const EXAMPLES: &str = "\
Examples:
  deuce serve --replicate /srv/office/sales.add
  deuce serve --data /srv/branch --listen 0.0.0.0:6262 --cert cert.pem --key key.pem
  deuce serve --config /etc/deuce.ini

It stops on SIGTERM or Ctrl-C. A second signal ends it at once, which loses nothing.";

/// Serve programs, send the changes of dictionaries to their targets, and receive those of others
#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A folder that programs and replication may reach. Without one or a share, no port is opened
    #[arg(long, value_name = "DIR")]
    data: Vec<PathBuf>,
    /// Port 0 takes a free one [default: 127.0.0.1:6262]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<ListenAddress>,
    /// [default: deuce.ini, where ads.ini is sought]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A dictionary whose subscriptions to serve
    #[arg(long, value_name = "DICT", value_parser = dictionary_path)]
    replicate: Vec<String>,
    /// The certificate for TLS, in PEM form, followed by its chain
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The certificate's private key, in PEM form
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// Accept connections without TLS off loopback, or beside TLS
    #[arg(long)]
    allow_plaintext: bool,
    /// Off loopback, accept blank passwords, anonymous logins and free tables from here, such as 192.168.1.0/24
    #[arg(long, value_name = "NETWORK", value_delimiter = ',')]
    allow_anonymous_from: Vec<Network>,
    /// [default: 256]
    #[arg(long, value_name = "COUNT")]
    max_connections: Option<NonZeroU16>,
    /// Also stop when standard input ends, as it does when the program that started this one dies
    #[arg(long)]
    stop_with_input: bool,
}

#[cfg(windows)]
impl Options {
    pub fn of_file(config: &std::path::Path) -> Self {
        Self { config: Some(config.to_owned()), ..Self::default() }
    }
}

pub fn run(options: Options) -> Outcome {
    let is_stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        flag::register_conditional_shutdown(signal, 1, is_stopping.clone())?;
        flag::register(signal, is_stopping.clone())?;
    }
    if options.stop_with_input {
        let is_stopping = is_stopping.clone();
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            is_stopping.store(true, Ordering::SeqCst);
        });
    }
    run_while(options, || {
        while !is_stopping.load(Ordering::SeqCst) {
            thread::sleep(SIGNAL_POLL);
        }
    })
}

/// Calls `await_stop` once the daemon is ready, and stops the daemon when it returns.
pub fn run_while(options: Options, await_stop: impl FnOnce()) -> Outcome {
    #[cfg(unix)]
    ace::os::raise_open_file_limit();
    let engine = Engine::load()?;
    let config = configure(&engine, options)?;
    let dictionaries = config.dictionaries.clone();
    let report = |event: &str, text: &str| {
        let _ = writeln!(io::stderr(), "{:.0} {event}: {text}", jiff::Timestamp::now());
    };
    let daemon = Daemon::start_reporting(engine.os, engine.settings, config, Arc::new(report))?;

    // The work goes on whether or not anybody reads these. The address comes last: it means "ready".
    let lines = dictionaries.iter().map(|add| match add.exists() {
        true => format!("replicating {}", add.display()),
        false => format!("waiting for {}, which does not exist", add.display()),
    });
    let lines = lines.chain(daemon.fingerprint().map(|fingerprint| format!("fingerprint {fingerprint}")));
    for line in lines.chain(daemon.address().map(|address| format!("listening on {address}"))) {
        let _ = say!("{line}");
    }
    await_stop();
    daemon.stop();
    let _ = say!("stopped");
    Ok(())
}

/// Options add to the file's lists, and replace its single values.
pub fn configure(engine: &Engine, options: Options) -> Outcome<DaemonConfig> {
    let mut config = match &options.config {
        Some(path) => DaemonConfig::read(&*engine.os, path, engine.settings.ansi)?,
        None => DaemonConfig::find(&*engine.os, &Environment::of_process(), engine.settings.ansi)?,
    };
    config.dictionaries.extend(options.replicate.iter().map(|given| engine.locate(given)));
    let server = &mut config.server;
    server.data_roots.extend(options.data);
    server.allow_anonymous_from.extend(options.allow_anonymous_from);
    server.allow_plaintext |= options.allow_plaintext;
    server.max_connections = options.max_connections.map_or(server.max_connections, |count| count.get().into());
    server.listen = options.listen.or(server.listen.take());
    if options.cert.is_some() {
        (server.certificate, server.key) = (options.cert, options.key);
    }
    if !server.data_roots.is_empty() || !server.shares.is_empty() {
        server.listen.get_or_insert_default();
    } else if server.listen.is_some() {
        return Err(wrong_usage("a server needs a folder to serve: give --data DIR"));
    } else if config.dictionaries.is_empty() {
        return Err(wrong_usage("there is nothing to serve: give --data DIR, --replicate DICT or --config FILE"));
    }
    Ok(config)
}
