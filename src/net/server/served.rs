//! One program's session on the server, from its login to its end. However that comes, the session is dropped, which
//! rolls back its transaction and frees its locks.

use std::net::SocketAddr;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::MutexGuard;

use super::clients::Seat;
use super::confined::Confined;
use super::connection::PARTING_TIME;
use super::gate::Gate;
use crate::codes::{DEUCE_CONNECTION_ENDED, DEUCE_CONNECTION_LOST, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::net::frame::Kind;
use crate::net::messages::{self, Message, Refusal, printable};
use crate::net::remote::{STARTS_CANCELLED, answer};
use crate::net::stop::WAIT_SLICE;
use crate::net::wire::{Wire, add_part, reset_message};
use crate::session::{Client, Session, Tables};
use crate::storage::Progress;

/// What a login gave.
pub struct Admitted {
    pub session: Session,
    pub os: Arc<Confined>,
    pub program: String,
}

struct Served<'g> {
    gate: &'g Gate,
    seat: Arc<Seat>,
    os: Arc<Confined>,
    progress: Progress,
    request: Vec<u8>,
    reply: Vec<u8>,
    is_in_transaction: bool,
    is_dictionary: bool,
}

pub fn serve(gate: &Gate, wire: Wire, address: SocketAddr, Admitted { mut session, os, program }: Admitted) {
    let (context, usage) = (&gate.context, session.usage());
    let client = Client { address, program, usage, ..Client::local() };
    let seat = gate.clients.seat(wire, client);
    let mut wire = seat.wire.lock();
    session.set_roster(gate.clients.list(&seat, context.os.clone()));
    *seat.session.lock() = Some(session);

    let (signals, stop) = (seat.signals.clone(), context.stop.clone());
    let progress = Progress::new(move |percent| {
        signals.percent.store(percent as u8, Relaxed);
        let flags = [&signals.is_cancelled, &signals.is_ended, &signals.is_lost];
        !stop.is_requested() && !flags.iter().any(|flag| flag.load(Relaxed))
    });
    let (request, reply) = (Vec::new(), Vec::new());
    let mut served = Served {
        gate,
        seat: seat.clone(),
        os,
        progress,
        request,
        reply,
        is_in_transaction: false,
        is_dictionary: false,
    };
    let outcome = contained(|| served.run(&mut wire));
    let closed = contained(|| {
        drop(seat.session.lock().take());
        Ok(())
    });
    gate.clients.remove(&seat);

    let Err(error) = outcome.and(closed) else { return };
    if error.code != DEUCE_CONNECTION_LOST || served.is_in_transaction {
        let undone = if served.is_in_transaction { "; its transaction is rolled back" } else { "" };
        let text = format!("{address}: error {}: {}{undone}", error.code, printable(&error.message));
        (context.report)("session_ended", &text);
    }
    let deadline = context.os.elapsed() + PARTING_TIME;
    if !seat.signals.is_lost.load(Relaxed) && wire.send_at_once(Kind::Refusal, &Refusal::of(&error).encode()).is_ok() {
        while context.os.elapsed() < deadline && wire.discard(WAIT_SLICE) {}
    }
}

fn contained(work: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
        Err(Error::new(DEUCE_INTERNAL, format!("a fault in Deuce ended the session: {}", text.unwrap_or("no details"))))
    })
}

impl Served<'_> {
    fn run(&mut self, wire: &mut MutexGuard<Wire>) -> Result<()> {
        while self.await_request(wire)? {
            let signals = &self.seat.signals;
            signals.is_cancelled.store(self.request.first() == Some(&STARTS_CANCELLED), Relaxed);
            signals.percent.store(0, Relaxed);
            self.seat.request_count.fetch_add(1, Relaxed);
            MutexGuard::unlocked(wire, || self.perform())?;
            if !self.seat.signals.is_lost.load(Relaxed) {
                wire.send_message(Kind::Reply, &self.reply)?;
            }
            reset_message(&mut self.request);
            reset_message(&mut self.reply);
        }
        Ok(())
    }

    /// False when the client leaves.
    fn await_request(&mut self, wire: &mut Wire) -> Result<bool> {
        let (os, config, signals) = (&self.gate.context.os, &self.gate.config, &self.seat.signals);
        let since = os.elapsed();
        loop {
            if signals.is_ended.load(Relaxed) {
                fail!(DEUCE_CONNECTION_ENDED, "an administrator ended this connection");
            }
            if signals.is_lost.load(Relaxed) {
                fail!(DEUCE_CONNECTION_LOST, "the client went away during a call");
            }
            wire.check_stop()?;
            match wire.receive(WAIT_SLICE)? {
                Some((Kind::Leave, _)) => return Ok(false),
                // It crossed the reply.
                Some((Kind::Cancel, _)) => {}
                Some((Kind::Part, payload)) => add_part(&mut self.request, payload)?,
                Some((kind, payload)) => {
                    messages::expect(Kind::Request, kind)?;
                    return add_part(&mut self.request, payload).map(|()| true);
                }
                None => {
                    let silence = os.elapsed() - since.max(wire.last_heard());
                    let (limit, place) = match !self.request.is_empty() || wire.is_in_frame() {
                        true => (config.idle_timeout, "the middle of a request"),
                        false if self.is_in_transaction => (config.transaction_timeout, "a transaction"),
                        false => continue,
                    };
                    if silence >= limit {
                        fail!(DEUCE_CONNECTION_ENDED, "the client was silent for {} s in {place}", limit.as_secs());
                    }
                }
            }
        }
    }

    fn perform(&mut self) -> Result<()> {
        let mut session = self.seat.session.lock();
        let Some(session) = session.as_mut() else { fail!(DEUCE_CONNECTION_LOST, "the session has ended") };
        session.watch(&self.progress);
        answer(session, self.request.get(1..).unwrap_or_default(), &*self.os, &mut self.reply)?;
        self.is_in_transaction = session.transaction_depth() > 0;
        if !self.is_dictionary && session.is_dictionary() {
            self.is_dictionary = true;
            if self.gate.config.replicates_for_clients {
                self.gate.context.serve_dictionary(session.path());
            }
        }
        Ok(())
    }
}
