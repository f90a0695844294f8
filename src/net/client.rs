//! Reaching a server and logging in, and a source's stream of requests to it.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use zeroize::Zeroizing;

use super::frame::{self, Kind};
use super::messages::{self, Challenge, Greeting, Message, Proof, Refusal, Welcome};
use super::stop::Stop;
use super::tls;
use super::wire::Wire;
use crate::codes::{
    DEUCE_BAD_ADDRESS, DEUCE_CONNECTION_LOST, DEUCE_LOGIN_FAILED, DEUCE_REPLY_TIMED_OUT, DEUCE_SERVER_UNREACHABLE,
    DEUCE_TLS_FAILED,
};
use crate::dictionary::ClientProof;
use crate::dictionary::verifier::random_bytes;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::os::paths::{folder_of, resolve};
use crate::replication::catalog::{self, DatabaseAddress, Subscription, TargetAddress};
use crate::replication::{Connector, DatabaseLogin, Drivers, LocalTarget, Reply, Request, Target, needs_program};
use crate::session::config::{DaemonConfig, Environment, ListenAddress, Passwords};
use crate::sql::change::ConflictTriggers;
use crate::storage::Settings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// For each of the server's answers during a login.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// A target reads nothing while it commits, and a large transaction takes long.
const STALL_TIMEOUT: Duration = Duration::from_secs(600);

/// Reaches dictionaries, here or on a server.
pub fn connector(os: Arc<dyn Os>, settings: Arc<Settings>) -> Arc<dyn Connector> {
    Arc::new(Dialer { os, settings, passwords: None, stop: Stop::default(), drivers: None })
}

/// Reaches other databases too.
pub fn connector_with(os: Arc<dyn Os>, settings: Arc<Settings>, drivers: Arc<dyn Drivers>) -> Arc<dyn Connector> {
    Arc::new(Dialer { os, settings, passwords: None, stop: Stop::default(), drivers: Some(drivers) })
}

pub(super) struct Dialer {
    pub os: Arc<dyn Os>,
    pub settings: Arc<Settings>,
    /// They come before a subscription's own. Outside a daemon, `deuce.ini` is read for each connection.
    pub passwords: Option<Passwords>,
    pub stop: Stop,
    pub drivers: Option<Arc<dyn Drivers>>,
}

impl Dialer {
    fn password(&self, source: &Path, subscription: &Subscription) -> Result<Zeroizing<String>> {
        let configured =
            || DaemonConfig::find(&*self.os, &Environment::of_process(), self.settings.ansi).map(|own| own.passwords);
        let passwords = self.passwords.clone().map_or_else(configured, Ok)?;
        match passwords.find(source, &subscription.name).filter(|_| subscription.own_password_only != Some(true)) {
            Some(password) => Ok(password.clone()),
            None => catalog::password(&*self.os, source, subscription),
        }
    }

    fn drive<T>(
        &self,
        source: &Path,
        subscription: &Subscription,
        address: DatabaseAddress,
        work: impl FnOnce(&dyn Drivers, &DatabaseLogin) -> Result<T>,
    ) -> Result<T> {
        let drivers = self.drivers.as_deref().ok_or_else(needs_program)?;
        let (address, password) =
            (address.located(&*self.os, folder_of(source))?, &self.password(source, subscription)?);
        work(drivers, &DatabaseLogin { os: &self.os, source, subscription, address, password })
    }
}

impl Connector for Dialer {
    fn serves(&self, subscription: &Subscription) -> bool {
        self.drivers.is_some() || !DatabaseAddress::is_named_by(&subscription.target_uri)
    }

    fn tear_down(&self, source: &Path, subscription: &Subscription) -> Result<Vec<String>> {
        let TargetAddress::Database(address) = subscription.address()? else {
            fail!(DEUCE_BAD_ADDRESS, "only a target in PostgreSQL, DuckDB or ClickHouse can be torn down");
        };
        self.drive(source, subscription, address, |drivers, login| drivers.tear_down(login))
    }

    fn connect(&self, source: &Path, subscription: &Subscription) -> Result<Box<dyn Target>> {
        let (folder, user) = (folder_of(source), &subscription.user);
        match subscription.address()? {
            TargetAddress::Database(address) => {
                self.drive(source, subscription, address, |drivers, login| drivers.connect(login))
            }
            TargetAddress::Path(path) => {
                let (path, password) = (resolve(&*self.os, folder, &path), self.password(source, subscription)?);
                Ok(Box::new(LocalTarget::open(
                    self.os.clone(),
                    self.settings.clone(),
                    &path,
                    user,
                    &password,
                    ConflictTriggers::boxed(user),
                )?))
            }
            TargetAddress::Server { host, port, tls, dictionary } => {
                let password = self.password(source, subscription)?;
                let name = subscription.certificate_name().unwrap_or_else(|| host.clone());
                let tls = tls.map(|trust| tls::client(&self.os, folder, &name, &trust)).transpose()?;
                let server = ListenAddress { host, port };
                let greeting = Greeting {
                    version: messages::VERSION,
                    stream: messages::REPLICATION_STREAM.to_owned(),
                    dictionary,
                    user: user.clone(),
                    nonce: random_bytes(&*self.os)?,
                    places: Vec::new(),
                    program: String::new(),
                };
                let mut wire =
                    dial(&self.os, self.stop.clone(), &server, tls).map_err(|error| error.within(&server))?;
                log_in(&mut wire, &greeting, &password, ANSWER_TIMEOUT).map_err(|error| error.within(&server))?;
                wire.trust(STALL_TIMEOUT);
                Ok(Box::new(RemoteTarget { wire, server }))
            }
        }
    }
}

pub(super) fn dial(
    os: &Arc<dyn Os>,
    stop: Stop,
    server: &ListenAddress,
    tls: Option<rustls::Connection>,
) -> Result<Wire> {
    let stream = os.connect(&server.host, server.port, CONNECT_TIMEOUT);
    let stream = stream.map_err(|cause| {
        let error = Error::new(DEUCE_SERVER_UNREACHABLE, format!("cannot connect: {cause}"));
        match cause.kind() {
            ErrorKind::ConnectionRefused => {
                error.advising("start `deuce serve --data DIR` there, or check its --listen")
            }
            _ => error,
        }
    })?;
    let mut wire = Wire::new(os.clone(), stream, stop, ANSWER_TIMEOUT);
    let Some(mut tls) = tls else { return Ok(wire) };
    wire.offer_tls(&mut tls)?;
    let deadline = os.elapsed() + ANSWER_TIMEOUT;
    loop {
        match wire.first_byte(ANSWER_TIMEOUT)? {
            // A server that is full, or has no certificate, says so without TLS. Nothing is sent back.
            Some(byte) if byte == Kind::Refusal as u8 => {
                let (kind, payload) = wire.receive(ANSWER_TIMEOUT)?.ok_or_else(|| no_answer(ANSWER_TIMEOUT))?;
                return Err(Refusal::decode(kind, payload)?.into_error());
            }
            Some(frame::HTTP_FIRST_BYTE) => fail!(DEUCE_TLS_FAILED, "{}", frame::WEB_SERVER),
            Some(_) => return wire.start_tls(tls).map(|()| wire),
            None if os.elapsed() >= deadline => return Err(no_answer(ANSWER_TIMEOUT)),
            None => {}
        }
    }
}

fn no_answer(wait: Duration) -> Error {
    Error::new(DEUCE_REPLY_TIMED_OUT, format!("no Deuce server answered within {} s", wait.as_secs()))
}

/// `wait` is for each of the server's answers.
pub(super) fn log_in(wire: &mut Wire, greeting: &Greeting, password: &str, wait: Duration) -> Result<()> {
    let sent = greeting.encode();
    wire.send(Kind::Greeting, |out| out.extend(&sent))?;

    let (kind, payload) = receive(wire, wait)?.ok_or_else(|| no_answer(wait))?;
    if greeting.is_for_folder() {
        return messages::expect(Kind::Welcome, kind);
    }
    let Challenge { salt, iterations, .. } = Challenge::decode(kind, payload)?;
    let password = if greeting.user.is_empty() { "" } else { password };
    let client = ClientProof::new(password, &salt, iterations, &messages::transcript(&sent, payload))?;
    wire.send(Kind::Proof, |out| out.extend(Proof { proof: client.proof }.encode()))?;

    let (kind, payload) = receive(wire, wait)?.ok_or_else(|| no_answer(wait))?;
    if !client.accepts_server(&Welcome::decode(kind, payload)?.signature) {
        fail!(DEUCE_LOGIN_FAILED, "login failed: the server could not prove that it knows this user's password");
    }
    Ok(())
}

/// A refusal becomes the error.
pub(super) fn receive(wire: &mut Wire, wait: Duration) -> Result<Option<(Kind, &[u8])>> {
    match wire.receive(wait)? {
        Some((Kind::Refusal, payload)) => Err(Refusal::decode(Kind::Refusal, payload)?.into_error()),
        frame => Ok(frame),
    }
}

struct RemoteTarget {
    wire: Wire,
    server: ListenAddress,
}

impl RemoteTarget {
    /// A server that ends a connection says why, and that tells more than a failed write does.
    fn parting_word(&mut self) -> Option<Error> {
        loop {
            if let Err(error) = receive(&mut self.wire, Duration::ZERO).transpose()? {
                return (error.code != DEUCE_CONNECTION_LOST).then_some(error);
            }
        }
    }
}

impl Target for RemoteTarget {
    fn send(&mut self, request: Request) -> Result<()> {
        let sent = self.wire.send(Kind::Request, |out| request.encode(out));
        sent.map_err(|error| self.parting_word().unwrap_or(error).within(&self.server))
    }

    fn receive(&mut self, wait: Duration) -> Result<Option<Reply>> {
        let decode = |(kind, payload)| messages::expect(Kind::Reply, kind).and_then(|()| Reply::decode(payload));
        let reply = receive(&mut self.wire, wait).and_then(|frame| frame.map(decode).transpose());
        reply.map_err(|error| error.within(&self.server))
    }
}
