//! The console's server: its pages, the JSON API, `/metrics` and `/health`.
//!
//! 1. One thread does all the HTTP, and never calls the engine. So `/health` answers whatever else is stuck.
//! 2. Figures come from one sampler for each dictionary, however many ask. It opens no table.
//! 3. Every call opens the dictionary anew, and holds the session against it.

mod backlog;
mod call;
mod dispatch;
mod errands;
mod guards;
mod health;
mod jobs;
mod listener;
mod log_files;
mod login;
mod logs;
mod metrics;
mod pages;
mod picture;
mod publications;
mod reply;
mod routes;
mod sample;
mod sampler;
mod sessions;
mod subscriptions;
mod verdict;
mod watchlist;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ace::net::{Insider, Throttle, TlsIdentity};
use ace::os::Os;
use ace::session::config::DaemonConfig;
use guards::Hosts;
use jobs::Jobs;
use parking_lot::Mutex;
use sessions::Sessions;
use tokio::sync::{Semaphore, oneshot};
use watchlist::Watchlist;

use crate::engine::Engine;
use crate::{Outcome, wrong_usage};

const API_VERSION: u32 = 1;
/// Calls that the engine works on at once. Logins are slow by design and open to anyone, so they have places of their own.
const CALL_LIMIT: usize = 16;
const LOGIN_LIMIT: usize = 2;
/// For work that is under way at a stop. To end the process in the middle of it loses nothing.
const PARTING_TIME: Duration = Duration::from_secs(5);

/// The socket, bound before the daemon starts so that a wrong setting starts nothing.
pub struct Door {
    listener: TcpListener,
    hosts: Hosts,
    tls: Option<Arc<rustls::ServerConfig>>,
}

struct Shared {
    engine: Arc<Engine>,
    daemon: Arc<Insider>,
    hosts: Hosts,
    /// Unless a request shows a proxy, only this machine reaches it, whose programs could open the files anyway.
    is_local: bool,
    watchlist: Arc<Watchlist>,
    sessions: Sessions,
    throttle: Mutex<Throttle>,
    jobs: Jobs,
    calls: Arc<Semaphore>,
    logins: Arc<Semaphore>,
}

/// Dropping it stops it.
pub struct Console {
    pub url: String,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Door {
    /// `None` if no console is configured.
    pub fn bind(os: &Arc<dyn Os>, config: &DaemonConfig) -> Outcome<Option<Self>> {
        let Some(listen) = &config.console.listen else { return Ok(None) };
        let identity = match (&config.server.certificate, &config.server.key) {
            (Some(certificate), Some(key)) => Some(TlsIdentity::load(os, certificate, key)?),
            (None, None) => None,
            _ => return Err(wrong_usage("TLS needs both a certificate and its key")),
        };
        let listener = TcpListener::bind((&*listen.host, listen.port))
            .map_err(|cause| listen.failure(&cause, "--console").within("the console"))?;
        if identity.is_none() && !listener.local_addr()?.ip().to_canonical().is_loopback() {
            let advice = "give --cert and --key (`deuce cert` makes them)";
            return Err(
                format!("a console on {listen} can be reached from other machines, so it needs TLS: {advice}").into()
            );
        }
        let (certificate, tls) = identity.map(|own| (own.certificate, own.config)).unzip();
        Ok(Some(Self { listener, hosts: Hosts::new(&listen.host, &config.console.hosts, certificate)?, tls }))
    }

    pub fn open(self, engine: Engine, daemon: Insider) -> Outcome<Console> {
        let (address, engine, daemon) = (self.listener.local_addr()?, Arc::new(engine), Arc::new(daemon));
        let url = format!("{}://{address}", if self.tls.is_some() { "https" } else { "http" });
        let shared = Arc::new(Shared {
            // Another name for a loopback address means a proxy.
            is_local: address.ip().to_canonical().is_loopback() && daemon.config.console.hosts.is_empty(),
            watchlist: Watchlist::start(engine.clone(), daemon.clone())?,
            engine,
            daemon,
            hosts: self.hosts,
            sessions: Sessions::default(),
            throttle: Mutex::default(),
            jobs: Jobs::default(),
            calls: Semaphore::new(CALL_LIMIT).into(),
            logins: Semaphore::new(LOGIN_LIMIT).into(),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        self.listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(self.listener) })?;
        runtime.spawn(listener::accept(listener, self.tls, shared.clone()));
        let (stop, stop_request) = oneshot::channel();
        let thread = thread::Builder::new().name("deuce-console".into()).spawn(move || {
            let _ = runtime.block_on(stop_request);
            runtime.shutdown_timeout(PARTING_TIME);
        })?;
        Ok(Console { url, shared, running: Some((stop, thread)) })
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
        let threads: Vec<_> = self.shared.jobs.cancel_all().into_iter().chain(self.shared.watchlist.stop()).collect();
        let deadline = Instant::now() + PARTING_TIME;
        while !threads.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

/// To the millisecond.
fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(jiff::Timestamp::now().as_millisecond()).unwrap_or_default()
}
