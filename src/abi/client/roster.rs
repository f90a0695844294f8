//! The local connections of this process, as each of them sees the others.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::handles::try_with_connection;
use crate::abi::types::AdsHandle;
use crate::net::AnySession;
use crate::session::{Client, Roster, Session, Usage};
use crate::sql::management::Totals;

/// For a connection that is in a call. After it, what was last seen of it is listed.
const LISTING_WAIT: Duration = Duration::from_millis(100);

/// Nothing is locked after it.
static KNOWN: Mutex<Vec<(AdsHandle, Client)>> = Mutex::new(Vec::new());
static LAST_ID: AtomicU64 = AtomicU64::new(0);

/// Holds a connection's place on the list.
struct Member(u64);

pub(super) fn enrol(handle: AdsHandle, session: &mut Session) {
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    let client = Client { id, usage: session.usage(), ..Client::local() };
    KNOWN.lock().push((handle, client));
    session.set_roster(std::sync::Arc::new(Member(id)));
}

impl Drop for Member {
    fn drop(&mut self) {
        KNOWN.lock().retain(|(_, client)| client.id != self.0);
    }
}

fn usage_of(handle: AdsHandle) -> Option<Usage> {
    try_with_connection(handle, LISTING_WAIT, |connection| match &mut connection.session {
        AnySession::Local(session) => Some(session.usage()),
        AnySession::Remote(_) => None,
    })
}

impl Roster for Member {
    fn own(&self) -> Client {
        Client { id: self.0, ..Client::local() }
    }

    fn others(&self) -> Vec<Client> {
        let mut others = KNOWN.lock().clone();
        others.retain(|(_, client)| client.id != self.0);
        let refresh = |(handle, client): (AdsHandle, Client)| {
            let Some(usage) = usage_of(handle) else { return client };
            let mut known = KNOWN.lock();
            known.iter_mut().filter(|(_, own)| own.id == client.id).for_each(|(_, own)| own.usage = usage.clone());
            Client { usage, ..client }
        };
        others.into_iter().map(refresh).collect()
    }

    /// A program ends its own connections.
    fn end(&self, _: u64) {}

    fn totals(&self) -> Option<Totals> {
        None
    }
}
