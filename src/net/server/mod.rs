//! The server: it accepts connections within its limits, and gives each a thread.

mod clients;
mod confined;
mod connection;
mod gate;
mod insider;
mod login;
mod roots;
mod served;
#[cfg(test)]
mod tests;
mod throttle;

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use connection::{Connection, PARTING_TIME};
use gate::Gate;
pub use insider::Insider;
pub use throttle::{Throttle, origin};

use super::context::Context;
use super::frame::Kind;
use super::messages::{Message, Refusal};
use super::stop::WAIT_SLICE;
use super::wire::Wire;
use crate::error::{Error, Result};
use crate::os::{Listener, Stream, Thread};
use crate::session::config::{ListenAddress, Passwords, ServerConfig};

/// Refused sockets that are kept open for a moment, so that their clients can read why.
const PARTING_LIMIT: usize = 64;
/// Between looks at the sessions that are in a long call.
const PULSE_PAUSE: Duration = Duration::from_millis(90);
const ACCEPT_RETRY: Duration = Duration::from_secs(1);

pub struct Server {
    gate: Arc<Gate>,
    listener: Box<dyn Listener>,
    address: SocketAddr,
    connections: Vec<Box<dyn Thread>>,
    parting: VecDeque<(Duration, Wire)>,
    pulsed: Duration,
}

impl Server {
    pub fn bind(
        context: Arc<Context>,
        listen: &ListenAddress,
        config: ServerConfig,
        passwords: Passwords,
        log: Option<PathBuf>,
    ) -> Result<Self> {
        let failed = |cause: io::Error| listen.failure(&cause, "--listen");
        let listener = context.os.listen(&listen.host, listen.port).map_err(failed)?;
        let address = listener.address().map_err(failed)?;
        let gate = Arc::new(Gate::new(context, config, address, passwords, log)?);
        Ok(Self { gate, listener, address, connections: Vec::new(), parting: VecDeque::new(), pulsed: Duration::ZERO })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn fingerprint(&self) -> Option<String> {
        self.gate.identity.as_ref().map(|identity| identity.fingerprint.clone())
    }

    /// Returns after a stop, when every connection has ended.
    pub fn run(mut self) {
        while !self.gate.context.stop.is_requested() {
            self.step();
        }
        drop(self.listener);
        self.connections.into_iter().for_each(Thread::join);
    }

    fn step(&mut self) {
        let accepted = self.listener.accept(WAIT_SLICE);
        self.connections.extract_if(.., |thread| thread.is_finished()).for_each(Thread::join);
        let context = &self.gate.context;
        let now = context.os.elapsed();
        while self.parting.pop_front_if(|(since, _)| now - *since >= PARTING_TIME).is_some() {}
        if now - self.pulsed >= PULSE_PAUSE {
            self.pulsed = now;
            self.gate.clients.pulse();
        }
        match accepted {
            Ok(Some(stream)) => self.take(stream),
            Ok(None) => {}
            Err(cause) if matches!(cause.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::ConnectionReset) => {
            }
            Err(cause) => {
                (context.report)("accept_failed", &format!("cannot accept a connection: {cause}"));
                context.stop.sleep(&*context.os, ACCEPT_RETRY);
            }
        }
    }

    fn take(&mut self, stream: Box<dyn Stream>) {
        // Without an address the client has already gone.
        let Ok(peer) = stream.peer() else { return };
        let pending = match self.gate.admit(peer.ip(), self.connections.len()) {
            Ok(pending) => pending,
            Err(error) => return self.turn_away(stream, peer, &error),
        };
        let connection = Connection::new(self.gate.clone(), stream, peer, pending);
        match self.gate.context.spawn("deuce-client", move || connection.run()) {
            Ok(thread) => self.connections.push(thread),
            Err(error) => self.gate.report_refusal(peer, &error),
        }
    }

    /// In plaintext and without a thread, so that a flood costs little.
    fn turn_away(&mut self, stream: Box<dyn Stream>, peer: SocketAddr, error: &Error) {
        self.gate.report_refusal(peer, error);
        let context = &self.gate.context;
        let mut wire = Wire::new(context.os.clone(), stream, context.stop.clone(), Duration::ZERO);
        if wire.send(Kind::Refusal, |out| out.extend(Refusal::of(error).encode())).is_ok() {
            if self.parting.len() == PARTING_LIMIT {
                self.parting.pop_front();
            }
            self.parting.push_back((context.os.elapsed(), wire));
        }
    }
}
