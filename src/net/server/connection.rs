//! One client of the server, from its first byte to its last.

use std::mem;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use super::gate::{Gate, PendingLogin};
use super::login::{Entry, Login, enter_folder};
use super::served::{Admitted, serve};
use crate::codes::{DEUCE_CONNECTION_LOST, DEUCE_REPLY_TIMED_OUT, DEUCE_TLS_FAILED, DEUCE_TLS_REQUIRED};
use crate::error::{Error, Result};
use crate::fail;
use crate::net::frame::{Kind, TLS_FIRST_BYTE};
use crate::net::messages::{self, Greeting, Message, Refusal};
use crate::net::stop::WAIT_SLICE;
use crate::net::wire::Wire;
use crate::os::Stream;
use crate::replication::{Receiver, Request};
use crate::sql::change::ConflictTriggers;

const REST_AFTER: Duration = Duration::from_millis(500);
/// Closing a socket with unread data resets it, and can destroy the refusal that was just sent.
pub const PARTING_TIME: Duration = Duration::from_secs(1);

enum Phase {
    Opening,
    Greeting,
    Proving(Box<Login>),
    Streaming { receiver: Box<Receiver>, is_rested: bool },
    Session(Box<Admitted>),
    Parting,
}

pub struct Connection {
    gate: Arc<Gate>,
    wire: Wire,
    peer: SocketAddr,
    phase: Phase,
    /// When the connection opened, its latest request was done, or it was refused.
    since: Duration,
    pending: Option<PendingLogin>,
}

impl Connection {
    pub fn new(gate: Arc<Gate>, stream: Box<dyn Stream>, peer: SocketAddr, pending: PendingLogin) -> Self {
        let context = &gate.context;
        let wire = Wire::new(context.os.clone(), stream, context.stop.clone(), gate.config.login_timeout);
        Self { since: context.os.elapsed(), gate, wire, peer, phase: Phase::Opening, pending: Some(pending) }
    }

    pub fn run(mut self) {
        while !self.gate.context.stop.is_requested() && self.step() {}
        if let Phase::Session(admitted) = self.phase {
            serve(&self.gate, self.wire, self.peer, *admitted);
        }
    }

    /// Deals with one frame, or waits a moment for it. False once the connection is over, or has become a session.
    fn step(&mut self) -> bool {
        let outcome = match mem::replace(&mut self.phase, Phase::Parting) {
            session @ Phase::Session(_) => {
                self.phase = session;
                return false;
            }
            Phase::Parting => return self.wire.discard(WAIT_SLICE) && self.age() < PARTING_TIME,
            Phase::Streaming { receiver, is_rested } => self.stream(receiver, is_rested),
            _ if self.age() >= self.gate.config.login_timeout => {
                let limit_s = self.gate.config.login_timeout.as_secs();
                Err(Error::new(DEUCE_REPLY_TIMED_OUT, format!("the login took more than {limit_s} s")))
            }
            Phase::Opening => self.open(),
            Phase::Greeting => self.greet(),
            Phase::Proving(login) => self.prove(login),
        };
        match outcome {
            Ok(phase) => self.phase = phase,
            Err(error) if error.code == DEUCE_CONNECTION_LOST => return false,
            Err(error) => {
                self.gate.report_refusal(self.peer, &error);
                self.since = self.gate.context.os.elapsed();
                return self.wire.send(Kind::Refusal, |out| out.extend(Refusal::of(&error).encode())).is_ok();
            }
        }
        true
    }

    fn age(&self) -> Duration {
        self.gate.context.os.elapsed() - self.since
    }

    fn open(&mut self) -> Result<Phase> {
        match (self.wire.first_byte(WAIT_SLICE)?, &self.gate.identity) {
            (None, _) => return Ok(Phase::Opening),
            (Some(TLS_FIRST_BYTE), Some(identity)) => self.wire.start_tls(identity.accept()?)?,
            (Some(TLS_FIRST_BYTE), None) => fail!(
                DEUCE_TLS_FAILED,
                "this server has no certificate, so it has no TLS; start it with --cert and --key"
            ),
            _ if self.gate.allows_plaintext() => {}
            _ => fail!(DEUCE_TLS_REQUIRED, "this server requires TLS: use a tls:// address"),
        }
        Ok(Phase::Greeting)
    }

    fn greet(&mut self) -> Result<Phase> {
        let Some((kind, payload)) = self.wire.receive(WAIT_SLICE)? else { return Ok(Phase::Greeting) };
        let greeting = Greeting::accept(kind, payload)?;
        if greeting.is_for_folder() {
            return self.welcome(enter_folder(&self.gate, self.peer, &greeting)?, b"{}", "");
        }
        let (login, challenge) = Login::begin(&self.gate, self.peer, greeting, payload)?;
        self.wire.send(Kind::Challenge, |out| out.extend(challenge))?;
        Ok(Phase::Proving(Box::new(login)))
    }

    fn prove(&mut self, login: Box<Login>) -> Result<Phase> {
        let Some((kind, payload)) = self.wire.receive(WAIT_SLICE)? else { return Ok(Phase::Proving(login)) };
        let user = login.user().to_owned();
        let (entry, welcome) = login.finish(&self.gate, kind, payload)?;
        self.welcome(entry, &welcome.encode(), &user)
    }

    fn welcome(&mut self, entry: Entry, welcome: &[u8], user: &str) -> Result<Phase> {
        self.pending = None;
        self.wire.trust(self.gate.config.idle_timeout);
        self.wire.send(Kind::Welcome, |out| out.extend(welcome))?;
        self.since = self.gate.context.os.elapsed();
        match entry {
            // An idle program sends nothing, since the library runs no thread in it.
            Entry::Session(admitted) => {
                self.wire.keep_alive(self.gate.config.idle_timeout).map(|()| Phase::Session(admitted))
            }
            Entry::Replication(site) => {
                self.gate.context.serve_dictionary(site.path());
                let receiver = Box::new(Receiver::new(*site, user, ConflictTriggers::boxed(user)));
                Ok(Phase::Streaming { receiver, is_rested: false })
            }
        }
    }

    fn stream(&mut self, mut receiver: Box<Receiver>, is_rested: bool) -> Result<Phase> {
        let os = &self.gate.context.os;
        if let Some((kind, payload)) = self.wire.receive(WAIT_SLICE)? {
            messages::expect(Kind::Request, kind)?;
            if let Some(reply) = receiver.handle(Request::decode(payload)?) {
                self.wire.send(Kind::Reply, |out| reply.encode(out))?;
            }
            self.since = os.elapsed();
            return Ok(Phase::Streaming { receiver, is_rested: false });
        }
        // A large frame on a slow line is not silence.
        let limit = self.gate.config.idle_timeout;
        if os.elapsed() - self.since.max(self.wire.last_heard()) >= limit {
            fail!(DEUCE_REPLY_TIMED_OUT, "the client was silent for {} s", limit.as_secs());
        }
        let is_idle = self.age() >= REST_AFTER;
        if is_idle && !is_rested {
            receiver.rest();
        }
        Ok(Phase::Streaming { receiver, is_rested: is_idle })
    }
}
