//! The daemon: senders for its dictionaries' subscriptions, and a server if one is configured.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use super::client::Dialer;
use super::context::{Context, Report};
use super::server::{Insider, Server};
use super::stop::Stop;
use super::supervisor::Supervisor;
use crate::error::Result;
use crate::os::{Os, Thread};
use crate::replication::Drivers;
use crate::session::config::DaemonConfig;
use crate::storage::{ErrorLog, Settings};

/// Dropping it stops it.
pub struct Daemon {
    context: Arc<Context>,
    threads: Vec<Box<dyn Thread>>,
    address: Option<SocketAddr>,
    fingerprint: Option<String>,
}

impl Daemon {
    pub fn start(os: Arc<dyn Os>, settings: Arc<Settings>, config: DaemonConfig) -> Result<Self> {
        Self::start_reporting(os, settings, config, Arc::new(|_, _| {}), None)
    }

    /// `report` hears all that goes to the daemon's own log.
    pub fn start_reporting(
        os: Arc<dyn Os>,
        settings: Arc<Settings>,
        config: DaemonConfig,
        report: Report,
        drivers: Option<Arc<dyn Drivers>>,
    ) -> Result<Self> {
        let log = config.log.clone().map(|path| ErrorLog::new(os.clone(), path, settings.error_log_bytes));
        let report: Report = Arc::new(move |event, text| {
            log.iter().for_each(|log| log.record(event, serde_json::json!({ "text": text })));
            report(event, text);
        });
        let stop = Stop::default();
        let dialer = Dialer {
            os: os.clone(),
            settings: settings.clone(),
            passwords: Some(config.passwords.clone()),
            stop: stop.clone(),
            drivers: drivers.clone(),
        };
        let (arrivals, served) = (config.dictionaries.into(), Default::default());
        let context = Arc::new(Context { os, settings, report, stop, drivers, arrivals, served });
        let mut daemon = Self { context: context.clone(), threads: Vec::new(), address: None, fingerprint: None };
        if let Some(listen) = config.server.listen.clone() {
            let server = Server::bind(context.clone(), &listen, config.server, config.passwords, config.log)?;
            daemon.address = Some(server.address());
            daemon.fingerprint = server.fingerprint();
            daemon.threads.push(context.spawn("deuce-server", move || server.run())?);
        }
        let supervisor = Supervisor::new(context.clone(), Arc::new(dialer));
        daemon.threads.push(context.spawn("deuce-daemon", move || supervisor.run())?);
        Ok(daemon)
    }

    /// Where the server listens.
    pub fn address(&self) -> Option<SocketAddr> {
        self.address
    }

    /// Of the server's certificate.
    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    pub fn serve_dictionary(&self, add: &Path) {
        self.context.serve_dictionary(add);
    }

    /// `config` is the one with which it was started.
    pub fn insider(&self, config: DaemonConfig) -> Result<Insider> {
        Insider::new(self.context.clone(), config)
    }

    /// Returns when all its threads have ended.
    pub fn stop(self) {}
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.context.stop.request();
        self.threads.drain(..).for_each(Thread::join);
    }
}
