//! Who is logged in. A token is no cookie, so a browser never sends it unasked.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ace::dictionary::Dictionary;
use ace::dictionary::verifier::random_bytes;
use ace::os::Os;
use hyper::StatusCode;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::reply::{Answer, Failure};
use super::sampler::Watch;

const SESSION_LIMIT: usize = 1024;
/// Of one user of one dictionary. One more ends the one that has been idle longest.
const USER_LIMIT: usize = 16;
const IDLE_TIME: Duration = Duration::from_mins(30);
const LIFETIME: Duration = Duration::from_hours(12);

/// The digest of a token.
type Key = Vec<u8>;

pub struct Session {
    pub watch: Arc<Watch>,
    /// As the dictionary spells it. Empty for an anonymous login.
    pub user: String,
    /// As it was at the login.
    dictionary: Arc<Dictionary>,
    key: Key,
    began: Instant,
}

/// Each with the time of its last use.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<Key, (Arc<Session>, Instant)>>);

/// The time that a lookup takes then tells nothing of any token.
fn key_of(token: &str) -> Key {
    digest(&SHA256, token.as_bytes()).as_ref().to_vec()
}

fn is_alive(session: &Session, used: Instant, now: Instant) -> bool {
    now - used < IDLE_TIME && now - session.began < LIFETIME && !session.watch.is_stopped()
}

impl Sessions {
    /// Returns the token.
    pub fn add(&self, os: &dyn Os, watch: Arc<Watch>, user: String, dictionary: Arc<Dictionary>) -> Answer<String> {
        let (token, now) = (hex::encode(random_bytes::<32>(os)?), Instant::now());
        let mut all = self.0.lock();
        all.retain(|_, (session, used)| is_alive(session, *used, now));
        let own = || all.values().filter(|(other, _)| other.user == user && other.watch.path == watch.path);
        let idlest = own().min_by_key(|(_, used)| *used).filter(|_| own().count() >= USER_LIMIT);
        if let Some(key) = idlest.map(|(session, _)| session.key.clone()) {
            all.remove(&key);
        }
        if all.len() >= SESSION_LIMIT {
            return Err(Failure::busy(format!("the console has {SESSION_LIMIT} sessions, and takes no more")));
        }
        let session = Session { watch, user, dictionary, key: key_of(&token), began: now };
        all.insert(session.key.clone(), (session.into(), now));
        Ok(token)
    }

    pub fn find(&self, token: &str) -> Answer<Arc<Session>> {
        let (mut all, now) = (self.0.lock(), Instant::now());
        let Some((session, used)) = all.get_mut(&key_of(token)).filter(|(own, used)| is_alive(own, *used, now)) else {
            return Err(Failure::new(
                StatusCode::UNAUTHORIZED,
                "log in: the token is missing, or its session has ended",
            ));
        };
        *used = now;
        Ok(session.clone())
    }

    pub fn end(&self, session: &Session) {
        self.0.lock().remove(&session.key);
    }

    /// Ends a session whose login would no longer succeed.
    pub fn hold_against(&self, session: &Session, now: &Dictionary) -> Answer<()> {
        let Session { user, dictionary: then, .. } = session;
        let admitted = if user.is_empty() { now.log_in(None, None) } else { now.admit(user) };
        let failure = match admitted {
            Ok(_) if now.identity_of(user) == then.identity_of(user) && now.has_same_password(then, user) => {
                return Ok(());
            }
            Ok(_) => Failure::new(StatusCode::UNAUTHORIZED, "log in again: the user or the password was changed"),
            Err(error) => Failure::of(StatusCode::UNAUTHORIZED, error),
        };
        self.end(session);
        Err(failure)
    }
}
