//! The programs that have a session on the server: listing them, ending one, and telling each that its call goes on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Result;
use crate::net::frame::Kind;
use crate::net::messages;
use crate::net::wire::Wire;
use crate::os::Os;
use crate::session::{Client, Roster, Session, Usage};
use crate::sql::management::Totals;

/// For a session that is in a call. After it, what was last seen of it is listed.
const LISTING_WAIT: Duration = Duration::from_millis(20);
const ENDING_WAIT: Duration = Duration::from_secs(5);
const ENDING_POLL: Duration = Duration::from_millis(10);

/// What the thread of one session shares with the others.
pub struct Seat {
    /// Its thread holds this at all times but while it performs a request.
    pub wire: Mutex<Wire>,
    pub session: Mutex<Option<Session>>,
    pub known: Mutex<Client>,
    pub request_count: AtomicU64,
    pub signals: Arc<Signals>,
    /// The request count at the last pulse.
    pulsed: AtomicU64,
}

#[derive(Default)]
pub struct Signals {
    pub percent: AtomicU8,
    /// For the current request.
    pub is_cancelled: AtomicBool,
    /// By an administrator.
    pub is_ended: AtomicBool,
    pub is_lost: AtomicBool,
}

impl Seat {
    fn id(&self) -> u64 {
        self.known.lock().id
    }

    fn describe(&self) -> Client {
        self.known.lock().clone()
    }

    /// Never waits for the client, since all are served in turn.
    fn pulse(&self) -> Result<()> {
        let count = self.request_count.load(Ordering::Relaxed);
        let is_long = self.pulsed.swap(count, Ordering::Relaxed) == count;
        let Some(mut wire) = self.wire.try_lock().filter(|_| is_long) else { return Ok(()) };
        if let Some((kind, _)) = wire.receive(Duration::ZERO)? {
            messages::expect(Kind::Cancel, kind)?;
            self.signals.is_cancelled.store(true, Ordering::Relaxed);
        }
        wire.send_at_once(Kind::Working, &[self.signals.percent.load(Ordering::Relaxed)])
    }
}

pub struct Clients {
    seats: Mutex<Vec<Arc<Seat>>>,
    last_id: AtomicU64,
    started: Duration,
    /// Its requests are those of the clients that have left.
    totals: Mutex<Totals>,
}

impl Clients {
    pub fn new(os: &dyn Os) -> Self {
        Self { seats: Mutex::default(), last_id: AtomicU64::new(0), started: os.elapsed(), totals: Mutex::default() }
    }

    /// Gives the client its id. It is listed from [`Clients::list`] on.
    pub fn seat(&self, wire: Wire, client: Client) -> Arc<Seat> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        Arc::new(Seat {
            wire: wire.into(),
            session: Mutex::default(),
            known: Client { id, ..client }.into(),
            request_count: AtomicU64::new(0),
            signals: Arc::default(),
            pulsed: AtomicU64::new(u64::MAX),
        })
    }

    pub fn list(self: &Arc<Self>, seat: &Arc<Seat>, os: Arc<dyn Os>) -> Arc<dyn Roster> {
        let (mut seats, mut totals) = (self.seats.lock(), self.totals.lock());
        seats.push(seat.clone());
        totals.most_connections = totals.most_connections.max(seats.len() as u32);
        Arc::new(View { clients: self.clone(), own: seat.describe(), os })
    }

    pub fn remove(&self, seat: &Arc<Seat>) {
        let mut seats = self.seats.lock();
        seats.retain(|other| !Arc::ptr_eq(other, seat));
        self.totals.lock().requests += seat.request_count.load(Ordering::Relaxed);
    }

    pub fn pulse(&self) {
        for seat in self.all() {
            if !seat.signals.is_lost.load(Ordering::Relaxed) && seat.pulse().is_err() {
                seat.signals.is_lost.store(true, Ordering::Relaxed);
            }
        }
    }

    fn all(&self) -> Vec<Arc<Seat>> {
        self.seats.lock().clone()
    }

    fn find(&self, id: u64) -> Option<Arc<Seat>> {
        self.all().into_iter().find(|seat| seat.id() == id)
    }
}

/// The list as one session has it.
struct View {
    clients: Arc<Clients>,
    own: Client,
    os: Arc<dyn Os>,
}

impl Roster for View {
    fn own(&self) -> Client {
        let own = self.clients.find(self.own.id).map_or_else(|| self.own.clone(), |seat| seat.describe());
        Client { usage: Usage::default(), ..own }
    }

    fn others(&self) -> Vec<Client> {
        let describe = |seat: Arc<Seat>| {
            let usage = seat.session.try_lock_for(LISTING_WAIT).and_then(|mut it| it.as_mut().map(Session::usage));
            let is_busy = usage.map(|usage| seat.known.lock().usage = usage).is_none();
            Client { is_busy, ..seat.describe() }
        };
        self.clients.all().into_iter().filter(|seat| seat.id() != self.own.id).map(describe).collect()
    }

    fn totals(&self) -> Option<Totals> {
        let (seats, totals) = (self.clients.seats.lock(), *self.clients.totals.lock());
        let requests = seats.iter().map(|seat| seat.request_count.load(Ordering::Relaxed)).sum::<u64>();
        let up_seconds = (self.os.elapsed() - self.clients.started).as_secs();
        Some(Totals { up_seconds, requests: totals.requests + requests, ..totals })
    }

    fn end(&self, id: u64) {
        let Some(signals) = self.clients.find(id).map(|seat| seat.signals.clone()) else { return };
        signals.is_ended.store(true, Ordering::Relaxed);
        let deadline = self.os.elapsed() + ENDING_WAIT;
        while id != self.own.id && self.clients.find(id).is_some() && self.os.elapsed() < deadline {
            self.os.sleep(ENDING_POLL);
        }
    }
}
