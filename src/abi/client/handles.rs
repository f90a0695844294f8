//! Handles, and the way from one to its connection.
//!
//! 1. A handle is a position in `OWNERS` with a generation above it. It fits 31 bits, and is never 0.
//! 2. `OWNERS` only says which connection to ask. A handle is valid if that connection holds it.
//! 3. A call locks its own connection and nothing else, and never waits long for a second one.
//! 4. `POOL` is locked only to make or free a handle, and nothing is locked after it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::connection::{ConnectOptions, Connection, Kind, Object};
use super::table::{OpenTable, Table};
use crate::abi::types::AdsHandle;
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_INTERNAL, DEUCE_TOO_MANY_CONNECTIONS};
use crate::error::{Error, Result};
use crate::fail;
use crate::net::AnySession;
use crate::storage::{OrderId, OrderInfo};

/// Open at once in one process, of all kinds together.
pub const HANDLE_LIMIT: usize = 1 << 16;
pub const CONNECTION_LIMIT: usize = 4096;
const LAST_GENERATION: usize = (1 << 15) - 1;
/// A position rests until this many others are free, so a number comes back only after 33 million more.
const RESTING_COUNT: usize = 1024;

/// A cache line each, so that threads with their own connections share none.
#[repr(align(64))]
struct Seat(Mutex<Option<Box<Connection>>>);

static SEATS: [Seat; CONNECTION_LIMIT] = [const { Seat(Mutex::new(None)) }; CONNECTION_LIMIT];
static OWNERS: [AtomicU16; HANDLE_LIMIT] = [const { AtomicU16::new(0) }; HANDLE_LIMIT];
static POOL: Mutex<Pool> = Mutex::new(Pool::new());

pub(super) struct Pool {
    used_positions: usize,
    freed: VecDeque<AdsHandle>,
    /// Each connection's handle and seat, oldest first.
    connections: Vec<(AdsHandle, u16)>,
}

impl Pool {
    pub(super) const fn new() -> Self {
        Self { used_positions: 0, freed: VecDeque::new(), connections: Vec::new() }
    }

    pub(super) fn take(&mut self) -> Result<AdsHandle> {
        if self.freed.len() < RESTING_COUNT && self.used_positions < HANDLE_LIMIT {
            self.used_positions += 1;
            return Ok(HANDLE_LIMIT + self.used_positions - 1);
        }
        match self.freed.pop_front() {
            Some(old) => Ok((old / HANDLE_LIMIT % LAST_GENERATION + 1) * HANDLE_LIMIT + old % HANDLE_LIMIT),
            None => fail!(AE_ALLOCATION_FAILED, "the process already has {HANDLE_LIMIT} open handles"),
        }
    }

    pub(super) fn give_back(&mut self, handle: AdsHandle) {
        self.freed.push_back(handle);
    }

    fn free_seat(&self) -> Result<u16> {
        let mut is_taken = [false; CONNECTION_LIMIT];
        self.connections.iter().for_each(|&(_, seat)| is_taken[usize::from(seat)] = true);
        match is_taken.iter().position(|taken| !taken) {
            Some(seat) => Ok(seat as u16),
            None => fail!(DEUCE_TOO_MANY_CONNECTIONS, "the process already has {CONNECTION_LIMIT} connections"),
        }
    }
}

/// A handle in use. Dropping it frees the number.
pub(super) struct Ticket(AdsHandle);

impl Ticket {
    /// Another handle that leads to the same connection.
    pub(super) fn sibling(&self) -> Result<Self> {
        let handle = POOL.lock().take()?;
        owner_of(handle).store(owner_of(self.0).load(Ordering::Relaxed), Ordering::Release);
        Ok(Self(handle))
    }

    pub(super) fn handle(&self) -> AdsHandle {
        self.0
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut pool = POOL.lock();
        pool.connections.retain(|&(handle, _)| handle != self.0);
        pool.give_back(self.0);
    }
}

#[inline]
fn owner_of(handle: AdsHandle) -> &'static AtomicU16 {
    &OWNERS[handle % HANDLE_LIMIT]
}

#[inline]
fn seat_of(handle: AdsHandle) -> &'static Mutex<Option<Box<Connection>>> {
    &SEATS[usize::from(owner_of(handle).load(Ordering::Acquire)) % CONNECTION_LIMIT].0
}

/// Gives a new session its connection handle.
pub(super) fn register(mut session: AnySession, options: ConnectOptions) -> Result<AdsHandle> {
    let handle = {
        let mut pool = POOL.lock();
        let (seat, handle) = (pool.free_seat()?, pool.take()?);
        pool.connections.push((handle, seat));
        owner_of(handle).store(seat, Ordering::Release);
        handle
    };
    if let AnySession::Local(session) = &mut session {
        super::roster::enrol(handle, session);
    }
    *seat_of(handle).lock() = Some(Box::new(Connection::new(Ticket(handle), session, options)));
    Ok(handle)
}

/// Ends a connection and all its handles, even when it reports an error. Handle 0 ends them all.
pub fn disconnect(handle: AdsHandle) -> Result<()> {
    let end = |handle| {
        let connection = seat_of(handle).lock().take_if(|connection| connection.handle() == handle);
        connection.map(|connection| connection.end())
    };
    match handle {
        0 => connection_handles().into_iter().filter_map(end).collect::<Vec<_>>().into_iter().collect(),
        _ => end(handle).unwrap_or_else(|| Err(Kind::Connection.refusal(handle))),
    }
}

fn connection_handles() -> Vec<AdsHandle> {
    POOL.lock().connections.iter().map(|&(handle, _)| handle).collect()
}

/// `None` if no connection holds the handle. `work` must check the handle itself unless `is_held` did.
#[inline(always)]
fn enter<T>(
    handle: AdsHandle,
    is_held: impl FnOnce(&Connection) -> bool,
    work: impl FnOnce(&mut Connection) -> Result<T>,
) -> Option<Result<T>> {
    let mut seat = seat_of(handle).lock();
    let connection = seat.as_deref_mut().filter(|connection| is_held(connection))?;
    if connection.is_mid_call {
        return connection.holds(handle).then(|| Err(broken()));
    }
    // Only a panic leaves this set.
    connection.is_mid_call = true;
    let outcome = work(connection);
    connection.is_mid_call = false;
    Some(outcome)
}

#[cold]
fn broken() -> Error {
    Error::new(DEUCE_INTERNAL, "an earlier call on this connection hit a fault in Deuce; disconnect, and connect again")
}

/// Works on the connection of a handle of any kind. `kind` gives the error for a handle that is not open.
pub fn with_owner<T>(handle: AdsHandle, kind: Kind, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    enter(handle, |connection| connection.holds(handle), work).unwrap_or_else(|| Err(kind.refusal(handle)))
}

pub fn with_connection<T>(handle: AdsHandle, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    enter(handle, |connection| connection.handle() == handle, work)
        .unwrap_or_else(|| Err(Kind::Connection.refusal(handle)))
}

/// For a look at another connection from inside a call. `None` if that one is busy for longer than `patience`.
pub(super) fn try_with_connection<T>(
    handle: AdsHandle,
    patience: Duration,
    look: impl FnOnce(&mut Connection) -> Option<T>,
) -> Option<T> {
    let mut seat = seat_of(handle).try_lock_for(patience)?;
    seat.as_deref_mut().filter(|connection| connection.handle() == handle && !connection.is_mid_call).and_then(look)
}

/// Works on every connection, oldest first, also after one of them fails.
pub fn with_each<T>(mut work: impl FnMut(&mut Connection) -> Result<T>) -> Vec<Result<T>> {
    let handles = connection_handles().into_iter();
    handles.filter_map(|handle| enter(handle, |connection| connection.handle() == handle, &mut work)).collect()
}

/// Works on one connection, or for handle 0 on every one. The first error is returned.
pub fn with_each_or<T>(handle: AdsHandle, work: impl FnMut(&mut Connection) -> Result<T>) -> Result<Vec<T>> {
    if handle == 0 { with_each(work) } else { vec![with_connection(handle, work)] }.into_iter().collect()
}

/// Works on a table or a cursor.
#[inline(always)]
pub fn with_table<T>(handle: AdsHandle, work: impl FnOnce(&mut OpenTable) -> Result<T>) -> Result<T> {
    let opened = |connection: &mut Connection| {
        connection.follow(handle)?;
        work(&mut connection.table(handle, Kind::Table)?)
    };
    enter(handle, |_| true, opened).unwrap_or_else(|| Err(Kind::Table.refusal(handle)))
}

/// For a look at the current record that changes nothing. `None` if [`with_table`] would have more to do, or to say.
#[inline(always)]
pub fn look_at_table<T>(handle: AdsHandle, look: impl FnOnce(&Table, &ConnectOptions) -> Option<T>) -> Option<T> {
    let seat = seat_of(handle).try_lock()?;
    let connection = seat.as_deref().filter(|it| !it.is_mid_call && it.relations.is_empty())?;
    match connection.object(handle)? {
        Object::Table(table) => look(table, &connection.options),
        _ => None,
    }
}

/// Works on a table in the order that the handle stands for: an index's, or else the natural one.
#[inline(always)]
pub fn with_order<T>(handle: AdsHandle, work: impl FnOnce(&mut OpenTable, Option<OrderId>) -> Result<T>) -> Result<T> {
    let ordered = |connection: &mut Connection| {
        connection.follow(handle)?;
        let index = connection.index(handle);
        let table = index.map_or(handle, |index| index.table);
        work(&mut connection.table(table, Kind::Any)?, index.map(|index| index.order))
    };
    enter(handle, |_| true, ordered).unwrap_or_else(|| Err(Kind::Any.refusal(handle)))
}

pub fn with_index<T>(handle: AdsHandle, work: impl FnOnce(&mut OpenTable, &OrderInfo) -> Result<T>) -> Result<T> {
    let indexed = |connection: &mut Connection| {
        connection.follow(handle)?;
        let (mut table, info) = connection.table_of_index(handle)?;
        work(&mut table, &info)
    };
    enter(handle, |_| true, indexed).unwrap_or_else(|| Err(Kind::Index.refusal(handle)))
}
