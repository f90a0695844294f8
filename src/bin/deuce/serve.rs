//! `deuce serve`

use std::io::{self, Write};
use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use ace::net::Daemon;
use ace::session::config::{DaemonConfig, Environment, ListenAddress, Network};

use crate::console::Door;
use crate::engine::{Engine, OtherDatabases, dictionary_path, stop_on_signal};
use crate::output::say;
use crate::{Outcome, wrong_usage};

const SIGNAL_POLL: Duration = Duration::from_millis(100);
const EXAMPLES: &str = "\
Examples:
  deuce serve --replicate /srv/office/sales.add
  deuce serve --data /srv/branch --listen 0.0.0.0:6262 --cert cert.pem --key key.pem
  deuce serve --replicate /srv/office/sales.add --console 127.0.0.1:8262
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
    /// Serve the web console, its API, /metrics and /health. Off loopback it needs --cert and --key
    #[arg(long, value_name = "HOST:PORT")]
    console: Option<ListenAddress>,
    /// A name by which the console is reached, besides its address and those of the certificate
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    console_host: Vec<String>,
    /// /health fails when a change has waited longer [default: 300]
    #[arg(long, value_name = "SECONDS")]
    max_lag: Option<NonZeroU32>,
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
    let is_stopping = stop_on_signal()?;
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
    let door = Door::bind(&engine.os, &config)?;
    let report = |event: &str, text: &str| {
        let _ = writeln!(io::stderr(), "{:.0} {event}: {text}", jiff::Timestamp::now());
    };
    let (os, settings) = (engine.os.clone(), engine.settings.clone());
    let daemon =
        Daemon::start_reporting(os, settings, config.clone(), Arc::new(report), Some(Arc::new(OtherDatabases)))?;
    let console = door.map(|door| door.open(engine, daemon.insider(config.clone())?)).transpose()?;

    // The work goes on whether or not anybody reads these. The address comes last: it means "ready".
    let lines = config.dictionaries.iter().map(|add| match add.exists() {
        true => format!("replicating {}", add.display()),
        false => format!("waiting for {}, which does not exist", add.display()),
    });
    let lines = lines.chain(daemon.fingerprint().map(|fingerprint| format!("fingerprint {fingerprint}")));
    let lines = lines.chain(console.iter().map(|console| format!("console on {}", console.url)));
    for line in lines.chain(daemon.address().map(|address| format!("listening on {address}"))) {
        let _ = say!("{line}");
    }
    await_stop();
    drop(console);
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
    let DaemonConfig { server, console, .. } = &mut config;
    console.listen = options.console.or(console.listen.take());
    console.hosts.extend(options.console_host);
    console.max_lag = options.max_lag.map(|seconds| Duration::from_secs(seconds.get().into())).or(console.max_lag);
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
