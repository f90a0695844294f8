//! What all connections of one server share: who may come in, and how many.
//!
//! No lock here is held across a call to the system.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use ring::hmac;

use super::clients::Clients;
use super::roots::Roots;
use super::throttle::{Throttle, origin};
use crate::codes::{DEUCE_BAD_SETTING, DEUCE_TOO_MANY_CONNECTIONS};
use crate::dictionary::verifier::random_bytes;
use crate::error::{Error, Result};
use crate::fail;
use crate::net::context::Context;
use crate::net::messages::printable;
use crate::net::tls::Identity;
use crate::session::config::{Passwords, ServerConfig};
use crate::storage::Settings;

/// Connections from one address that have not logged in yet.
const PENDING_LOGIN_LIMIT: usize = 32;
const REFUSALS_REPORTED_PER_MINUTE: u32 = 100;

pub struct Gate {
    pub context: Arc<Context>,
    pub config: ServerConfig,
    pub roots: Arc<Roots>,
    pub clients: Arc<Clients>,
    /// Those of the sessions, whose caches are smaller.
    pub client_settings: Arc<Settings>,
    pub passwords: Passwords,
    pub identity: Option<Identity>,
    pub throttle: Mutex<Throttle>,
    /// Keys the salts of users who have none, so that they look like the others.
    pub secret: hmac::Key,
    is_loopback: bool,
    pending: Mutex<Vec<IpAddr>>,
    /// The start of this minute, and its refusals so far.
    refusals: Mutex<(Duration, u32)>,
}

impl Gate {
    /// `address` is where the listener is bound.
    pub fn new(
        context: Arc<Context>,
        config: ServerConfig,
        address: SocketAddr,
        passwords: Passwords,
        log: Option<PathBuf>,
    ) -> Result<Self> {
        let identity = match (&config.certificate, &config.key) {
            (Some(certificate), Some(key)) => Some(Identity::load(&context.os, certificate, key)?),
            (None, None) => None,
            _ => fail!(DEUCE_BAD_SETTING, "TLS needs both a certificate and its key"),
        };
        let is_loopback = address.ip().to_canonical().is_loopback();
        if !is_loopback && identity.is_none() && !config.allow_plaintext {
            fail!(
                DEUCE_BAD_SETTING,
                "{} can be reached from other machines, so it needs TLS: give --cert and --key (`deuce cert` makes \
                 them), or --allow-plaintext on a network that you trust",
                address.ip()
            );
        }
        let own_files = [&config.certificate, &config.key, &log].into_iter().flatten();
        Ok(Self {
            roots: Roots::new(&*context.os, &config)?
                .hiding(&*context.os, own_files, &context.settings.queue_keys)
                .into(),
            clients: Clients::new(&*context.os).into(),
            client_settings: Settings { cache_bytes: config.client_cache_bytes, ..(*context.settings).clone() }.into(),
            passwords,
            secret: hmac::Key::new(hmac::HMAC_SHA256, &random_bytes::<32>(&*context.os)?),
            refusals: Mutex::new((context.os.elapsed(), 0)),
            context,
            config,
            identity,
            is_loopback,
            throttle: Mutex::default(),
            pending: Mutex::default(),
        })
    }

    pub fn allows_plaintext(&self) -> bool {
        self.identity.is_none() || self.config.allow_plaintext
    }

    /// Whether `peer` may log in with a blank password, or with no user.
    pub fn allows_anonymous(&self, peer: IpAddr) -> bool {
        self.is_loopback || self.config.allow_anonymous_from.iter().any(|network| network.contains(peer))
    }

    pub fn admit(self: &Arc<Self>, peer: IpAddr, open_connections: usize) -> Result<PendingLogin> {
        let now = self.context.os.elapsed();
        self.throttle.lock().check(now, peer, None)?;
        let limit = self.config.max_connections;
        if open_connections >= limit {
            fail!(DEUCE_TOO_MANY_CONNECTIONS, "the server is full: max_connections is {limit}");
        }
        let address = origin(peer);
        let mut pending = self.pending.lock();
        if pending.iter().filter(|&&other| other == address).count() >= PENDING_LOGIN_LIMIT {
            fail!(DEUCE_TOO_MANY_CONNECTIONS, "{PENDING_LOGIN_LIMIT} logins from this address are unfinished");
        }
        pending.push(address);
        Ok(PendingLogin { gate: self.clone(), address })
    }

    pub fn report_refusal(&self, peer: SocketAddr, error: &Error) {
        let now = self.context.os.elapsed();
        let count = {
            let mut refusals = self.refusals.lock();
            if now.saturating_sub(refusals.0) >= Duration::from_mins(1) {
                *refusals = (now, 0);
            }
            refusals.1 = refusals.1.saturating_add(1);
            refusals.1
        };
        if count <= REFUSALS_REPORTED_PER_MINUTE {
            let last = if count == REFUSALS_REPORTED_PER_MINUTE { " (no more are logged this minute)" } else { "" };
            let text = format!("{peer}: error {}: {}{last}", error.code, printable(&error.message));
            (self.context.report)("connection_refused", &text);
        }
    }
}

/// One of an address's places for connections that have not logged in.
pub struct PendingLogin {
    gate: Arc<Gate>,
    address: IpAddr,
}

impl Drop for PendingLogin {
    fn drop(&mut self) {
        let mut pending = self.gate.pending.lock();
        if let Some(index) = pending.iter().position(|&other| other == self.address) {
            pending.swap_remove(index);
        }
    }
}
