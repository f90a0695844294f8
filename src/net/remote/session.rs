//! The client's end of a session: one request at a time, and what a lost server means for each.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::codec::{Input, Output, Pack};
use super::read_ahead::ReadAhead;
use super::shortcuts::Facts;
use crate::codes::{AE_ALLOCATION_FAILED, DEUCE_LOGIN_FAILED, DEUCE_REPLY_TIMED_OUT};
use crate::dictionary::verifier::random_bytes;
use crate::error::{Error, Result};
use crate::fail;
use crate::net::client::{dial, log_in, receive};
use crate::net::frame::{Kind, MESSAGE_LIMIT_BYTES};
use crate::net::messages::{self, Greeting};
use crate::net::stop::{Stop, WAIT_SLICE};
use crate::net::tls;
use crate::net::wire::{Wire, add_part, reset_message};
use crate::os::Os;
use crate::session::config::{Destination, ListenAddress};
use crate::session::{PreparedId, ResultId};
use crate::storage::{CursorId, Progress, Settings};

/// The first byte of a request, if the program has already cancelled the work that it is part of.
pub const STARTS_CANCELLED: u8 = 1;

/// What an operation means for the records that were read ahead, and for the program if its reply never comes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It has no result, and travels with the next request.
    Waits,
    Looks,
    /// It changes where its cursor is, or what that sees.
    Moves,
    /// It may change what any cursor sees, and nothing that outlasts the connection.
    Changes,
    /// Outside a transaction, it may store something.
    Writes,
    Stores,
}

/// As of the latest reply.
#[derive(Default)]
pub struct State {
    pub depth: u32,
    pub rollback_count: u64,
    last_auto_inc: u32,
}

pub struct RemoteSession {
    pub(super) os: Arc<dyn Os>,
    pub(super) server: ListenAddress,
    pub(super) facts: Facts,
    /// The client's, with the server's code pages.
    pub(super) settings: Arc<Settings>,
    pub(super) state: State,
    pub(super) ahead: ReadAhead,
    /// Once it is lost, what every call fails with.
    wire: Result<Wire>,
    timeout: Duration,
    request: Vec<u8>,
    /// Where the latest call starts in the request. Those before it have waited for it.
    call_start: usize,
    reply: Vec<u8>,
    trigger_options: Option<(Vec<u8>, u16, bool)>,
    progress: Progress,
    is_cancelled: bool,
}

impl RemoteSession {
    pub fn connect(os: Arc<dyn Os>, settings: &Settings, to: &Destination, user: &str, password: &str) -> Result<Self> {
        let (user, password) = if user.is_empty() { (&*to.user, to.password.as_str()) } else { (user, password) };
        let open = || {
            let name = to.certificate_name.as_ref().unwrap_or(&to.server.host);
            let tls = to.tls.as_ref().map(|trust| tls::client(&os, Path::new("."), name, trust)).transpose()?;
            let mut wire = dial(&os, Stop::default(), &to.server, tls)?;
            let greeting = Greeting {
                version: messages::VERSION,
                stream: messages::SESSION_STREAM.to_owned(),
                dictionary: to.name.clone(),
                user: user.to_owned(),
                nonce: random_bytes(&*os)?,
                places: to.places.clone(),
                program: to.program.clone(),
            };
            log_in(&mut wire, &greeting, password, to.timeout)?;
            wire.trust(to.timeout);
            Ok(wire)
        };
        let Settings { ansi, oem, .. } = *settings;
        let mut session = Self {
            wire: Ok(open().map_err(|error: Error| error.within(&to.server))?),
            os,
            server: to.server.clone(),
            facts: Facts { path: Default::default(), user: String::new(), is_dictionary: false, ansi, oem },
            settings: Arc::default(),
            state: State::default(),
            ahead: ReadAhead::new(to.cache_records),
            timeout: to.timeout,
            request: vec![0],
            call_start: 1,
            reply: Vec::new(),
            trigger_options: None,
            progress: Progress::default(),
            is_cancelled: false,
        };
        session.facts = session.facts()?;
        let Facts { ansi, oem, .. } = session.facts;
        session.settings = Arc::new(Settings { ansi, oem, ..settings.clone() });
        Ok(session)
    }

    pub fn create_dictionary(
        os: Arc<dyn Os>,
        settings: &Settings,
        to: &Destination,
        description: &str,
    ) -> Result<Self> {
        let (folder, name) = to.name.rsplit_once('/').unwrap_or(("", &to.name));
        let mut session = Self::connect(os, settings, &Destination { name: folder.to_owned(), ..to.clone() }, "", "")?;
        session.facts = session.become_new_dictionary(name, description)?;
        Ok(session)
    }

    /// Whether the server has the folder or file. One that wants a login first is given the benefit of the doubt.
    pub fn finds(os: Arc<dyn Os>, settings: &Settings, to: &Destination) -> bool {
        let (folder, name) = match to.name.rsplit_once('/') {
            Some(parts) => parts,
            None if to.name.contains('.') => ("", &*to.name),
            None => (&*to.name, "."),
        };
        let session = Self::connect(os, settings, &Destination { name: folder.to_owned(), ..to.clone() }, "", "");
        let answer = session.and_then(|mut session| session.file_exists(name));
        answer.unwrap_or_else(|error| error.code == DEUCE_LOGIN_FAILED)
    }

    pub(super) fn watch(&mut self, progress: &Progress) {
        (self.progress, self.is_cancelled) = (progress.clone(), false);
    }

    /// Begins a call, whose arguments follow.
    pub(super) fn start(&mut self, name: &str, effect: Effect, cursor: Option<CursorId>) -> Result<Output<'_>> {
        match effect {
            Effect::Waits | Effect::Moves if cursor.is_some() => self.ahead.drop_records(cursor),
            Effect::Waits | Effect::Moves | Effect::Looks => {}
            _ => self.ahead.drop_records(None),
        }
        // Of a server that has already gone it is certain that it stored nothing.
        if effect >= Effect::Writes
            && let Ok(wire) = &mut self.wire
            && let Err(error) = receive(wire, Duration::ZERO)
        {
            self.lose(error, false);
        }
        self.wire.as_ref().map_err(Error::clone)?;
        self.call_start = self.request.len();
        let mut out = Output { bytes: &mut self.request, spelling: None };
        u8::put_all(name.as_bytes(), &mut out);
        Ok(out)
    }

    /// Sends the call, and returns the rest of its reply, and its failure if it failed.
    pub(super) fn exchange(&mut self, effect: Effect) -> Result<(Input<'_>, Option<Error>)> {
        if effect == Effect::Waits {
            return Ok((Input::new(&[]), None));
        }
        if self.request.len() > MESSAGE_LIMIT_BYTES {
            self.request.truncate(self.call_start);
            fail!(AE_ALLOCATION_FAILED, "a call to a server may carry {MESSAGE_LIMIT_BYTES} bytes");
        }
        // Work that is over in a moment can be cancelled too, as on a local connection.
        self.is_cancelled = self.is_cancelled || effect == Effect::Stores && !self.progress.goes_on(0, 100);
        self.request[0] = if self.is_cancelled { STARTS_CANCELLED } else { 0 };
        let outcome = self.transfer();
        reset_message(&mut self.request);
        self.request.push(0);
        if let Err(error) = outcome {
            let may_have_stored = effect == Effect::Stores || effect == Effect::Writes && self.state.depth == 0;
            return Err(self.lose(error, may_have_stored));
        }
        let mut input = Input::new(&self.reply);
        let ((depth, rollback_count), (last_auto_inc, failure)) = Pack::take(&mut input)?;
        self.state = State { depth, rollback_count, last_auto_inc };
        Ok((input, failure))
    }

    fn transfer(&mut self) -> Result<()> {
        let wire = self.wire.as_mut().map_err(|error| error.clone())?;
        wire.send_message(Kind::Request, &self.request)?;
        reset_message(&mut self.reply);
        let (sent, mut percent) = (self.os.elapsed(), 0);
        loop {
            match receive(wire, WAIT_SLICE)? {
                Some((Kind::Part, payload)) => {
                    add_part(&mut self.reply, payload)?;
                    continue;
                }
                Some((Kind::Working, payload)) => percent = payload.first().copied().unwrap_or(0),
                Some((kind, payload)) => {
                    return messages::expect(Kind::Reply, kind).and_then(|()| add_part(&mut self.reply, payload));
                }
                None => {
                    if self.os.elapsed() - sent.max(wire.last_heard()) >= self.timeout {
                        fail!(DEUCE_REPLY_TIMED_OUT, "the server was silent for {} s", self.timeout.as_secs());
                    }
                }
            }
            if !self.is_cancelled && !self.progress.goes_on(percent.into(), 100) {
                self.is_cancelled = true;
                wire.send(Kind::Cancel, |_| {})?;
            }
        }
    }

    /// Closes the socket, so that the server rolls back. The depth stays, so that a commit fails and is not skipped.
    fn lose(&mut self, cause: Error, may_have_stored: bool) -> Error {
        let cause = cause.within(&self.server);
        let with = |text: &str| Error::new(cause.code, format!("{cause}; {text}; disconnect, and connect again"));
        let error = with(match (may_have_stored, self.state.depth) {
            (true, _) => "the outcome of the last call is unknown: it was stored whole, or not at all",
            (false, 0) => "the connection is closed",
            (false, _) => "the transaction is rolled back",
        });
        self.ahead.drop_records(None);
        self.wire = Err(error.clone());
        error
    }

    /// A server that is lost has closed everything itself.
    pub(super) fn close_if_connected(&mut self, cursor: CursorId) -> Result<()> {
        self.ahead.close(cursor);
        self.close_table(cursor).or_else(|error| if self.wire.is_err() { Ok(()) } else { Err(error) })
    }

    pub(super) fn roll_back_in_any_case(&mut self) -> Result<()> {
        self.rollback().inspect_err(|_| self.state.depth *= u32::from(self.wire.is_ok()))
    }

    pub(super) fn last_auto_inc(&mut self) -> u32 {
        self.state.last_auto_inc
    }

    // These three fail only on a lost connection, which the next call reports.

    pub(super) fn close_prepared_later(&mut self, id: PreparedId) {
        let _ = self.drop_prepared(id);
    }

    pub(super) fn close_result_later(&mut self, id: ResultId) {
        self.ahead.close_result(id);
        let _ = self.drop_result(id);
    }

    pub(super) fn set_trigger_options_later(&mut self, date_format: &[u8], epoch: u16, shows_deleted: bool) {
        let sent = self.trigger_options.as_ref().map(|(format, epoch, shows)| (&format[..], *epoch, *shows));
        if sent != Some((date_format, epoch, shows_deleted)) {
            self.trigger_options = Some((date_format.to_vec(), epoch, shows_deleted));
            let _ = self.keep_trigger_options(date_format, epoch, shows_deleted);
        }
    }
}

/// Waits until the server has rolled back and closed the files, as they are after a local disconnect.
impl Drop for RemoteSession {
    fn drop(&mut self) {
        let Ok(wire) = &mut self.wire else { return };
        let deadline = self.os.elapsed() + self.timeout;
        if wire.send(Kind::Leave, |_| {}).is_ok() {
            while self.os.elapsed() < deadline && wire.discard(WAIT_SLICE) {}
        }
    }
}
