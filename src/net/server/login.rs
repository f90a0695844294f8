//! The server's half of a login. Its answers are alike whether or not the user exists.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use ring::hmac;
use serde_json::json;

use super::confined::Confined;
use super::gate::Gate;
use super::served::Admitted;
use super::throttle::Account;
use crate::codes::DEUCE_LOGIN_FAILED;
use crate::dictionary::Verifier;
use crate::dictionary::verifier::{ITERATIONS, random_bytes};
use crate::error::{Error, Result};
use crate::fail;
use crate::net::client::Dialer;
use crate::net::frame::Kind;
use crate::net::messages::{self, Challenge, Greeting, Message, Proof, Welcome};
use crate::replication::{Connector, Site};
use crate::session::Session;
use crate::session::config::PLACE_LIMIT;

/// A challenge that awaits its proof.
pub struct Login {
    site: Site,
    peer: SocketAddr,
    greeting: Greeting,
    account: Account,
    verifier: Verifier,
    /// False when no proof will do.
    is_possible: bool,
    transcript: Vec<u8>,
    /// For a session.
    os: Option<Arc<Confined>>,
}

/// What a connection becomes.
pub enum Entry {
    Replication(Box<Site>),
    Session(Box<Admitted>),
}

fn confine(gate: &Gate, peer: SocketAddr, greeting: &Greeting) -> Arc<Confined> {
    let places = greeting.places.iter().take(PLACE_LIMIT).cloned().collect();
    // From here it could reach what listens on loopback alone, and no network is named for that.
    let is_trusted = peer.ip().to_canonical().is_loopback() && gate.allows_anonymous(peer.ip());
    Arc::new(Confined::new(gate.context.os.clone(), gate.roots.clone(), places, !is_trusted))
}

fn admit(
    gate: &Gate,
    greeting: &Greeting,
    os: Arc<Confined>,
    open: impl FnOnce(Arc<dyn Connector>) -> Result<Session>,
) -> Result<Entry> {
    let (settings, stop) = (gate.client_settings.clone(), gate.context.stop.clone());
    let (passwords, drivers) = (Some(gate.passwords.clone()), gate.context.drivers.clone());
    let session = open(Arc::new(Dialer { os: os.clone(), settings, passwords, stop, drivers }))?;
    Ok(Entry::Session(Box::new(Admitted { session, os, program: messages::printable(&greeting.program) })))
}

/// Free tables have no users, so whoever may log in anonymously may use them.
pub fn enter_folder(gate: &Gate, peer: SocketAddr, greeting: &Greeting) -> Result<Entry> {
    if !gate.allows_anonymous(peer.ip()) {
        fail!(DEUCE_LOGIN_FAILED, "a folder has no logins, so from this address it needs --allow-anonymous-from");
    }
    let (folder, os) =
        (gate.roots.find_folder(&*gate.context.os, &greeting.dictionary)?, confine(gate, peer, greeting));
    let settings = gate.client_settings.clone();
    admit(gate, greeting, os.clone(), |it| Session::connect(os, settings, it, &folder.to_string_lossy(), None, None))
}

impl Login {
    pub fn user(&self) -> &str {
        &self.greeting.user
    }

    /// Also returns the payload of the challenge.
    pub fn begin(gate: &Gate, peer: SocketAddr, greeting: Greeting, payload: &[u8]) -> Result<(Self, Vec<u8>)> {
        let os = &*gate.context.os;
        let now = os.elapsed();
        let found = gate.roots.find(os, &greeting.dictionary);
        // By the file and not by its spelling, of which there are many.
        let account = account(gate, found.as_deref().unwrap_or(Path::new(&greeting.dictionary)), &greeting.user);
        gate.throttle.lock().check(now, peer.ip(), Some(account))?;
        let path = found.inspect_err(|_| gate.throttle.lock().record(now, peer.ip(), None))?;

        // The cause names the server's own paths, so it goes to the log and not to a stranger.
        let conceal = |error: Error| {
            gate.report_refusal(peer, &error);
            Error::new(error.code, format!("{:?} cannot be opened; the server's log says why", greeting.dictionary))
        };
        let confined = greeting.is_session().then(|| confine(gate, peer, &greeting));
        let site = match &confined {
            Some(confined) => Site::open(confined.clone(), gate.client_settings.clone(), &path),
            None => Site::open(gate.context.os.clone(), gate.context.settings.clone(), &path),
        };
        let mut site = site.map_err(conceal)?;
        let dictionary = site.dictionary().map_err(conceal)?;
        site.bind_to_user(&greeting.user);
        let own = dictionary.verifier(&greeting.user, &account).map_err(conceal)?;
        let is_known = if greeting.user.is_empty() { dictionary.log_in(None, None).is_ok() } else { own.is_some() };
        let verifier = match own {
            Some(made) if made.salt == account => made,
            #[cfg(debug_assertions)]
            None if os.omits(crate::os::Safeguard::SlowLogin) => {
                Verifier::derive("", &account, crate::dictionary::verifier::SIMULATED_ITERATIONS)?
            }
            // Deriving a verifier takes a time that can be measured, so every login derives one.
            stored => stored.unwrap_or(Verifier::derive("", &account, ITERATIONS)?),
        };
        let is_possible = is_known && (!verifier.is_blank || gate.allows_anonymous(peer.ip()));

        let challenge =
            Challenge { salt: verifier.salt.clone(), iterations: verifier.iterations, nonce: random_bytes(os)? };
        let challenge = challenge.encode();
        let transcript = messages::transcript(payload, &challenge);
        Ok((Self { site, peer, greeting, account, verifier, is_possible, transcript, os: confined }, challenge))
    }

    pub fn finish(mut self, gate: &Gate, kind: Kind, payload: &[u8]) -> Result<(Entry, Welcome)> {
        let Proof { proof } = Proof::decode(kind, payload)?;
        let now = gate.context.os.elapsed();
        // Under one lock, so that guesses sent side by side are counted like those sent in turn.
        let mut throttle = gate.throttle.lock();
        throttle.check(now, self.peer.ip(), Some(self.account))?;
        if let Some(signature) = self.verifier.check_proof(&self.transcript, &proof).filter(|_| self.is_possible) {
            drop(throttle);
            let entry = match self.os {
                Some(os) => admit(gate, &self.greeting, os, |it| Session::admit(self.site, it, &self.greeting.user))?,
                None => {
                    self.site.dictionary()?.admit(&self.greeting.user)?;
                    Entry::Replication(Box::new(self.site))
                }
            };
            return Ok((entry, Welcome { signature }));
        }
        throttle.record(now, self.peer.ip(), Some(self.account));
        drop(throttle);

        let Greeting { user, dictionary, .. } = &self.greeting;
        self.site
            .log()
            .record("login_failed", json!({ "peer": self.peer.to_string(), "user": messages::printable(user) }));
        let cause = match (user.is_empty(), gate.allows_anonymous(self.peer.ip())) {
            (true, true) => "it requires a user name".to_owned(),
            (true, false) => "an anonymous login from this address needs --allow-anonymous-from".to_owned(),
            (false, true) => format!("wrong user name or password for {user:?}"),
            (false, false) => format!(
                "wrong user name or password for {user:?} (a blank password from this address needs --allow-anonymous-from)"
            ),
        };
        Err(Error::new(DEUCE_LOGIN_FAILED, format!("login to {dictionary:?} failed: {cause}")))
    }
}

/// It also serves as the salt of a user who has none, since it never changes and cannot be foreseen.
fn account(gate: &Gate, dictionary: &Path, user: &str) -> Account {
    let names = format!("{}\0{}", dictionary.display(), user.to_lowercase());
    let digest = hmac::sign(&gate.secret, names.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}
