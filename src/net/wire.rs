//! Frames over one socket, in plaintext or through TLS. What has arrived of a frame outlives a timeout.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use super::frame::{self, FRAME_LIMIT_BYTES, HEADER_LENGTH, Kind, LOGIN_FRAME_LIMIT_BYTES, MESSAGE_LIMIT_BYTES};
use super::stop::{Stop, WAIT_SLICE};
use super::tls;
use crate::codes::{DEUCE_BAD_FRAME_LENGTH, DEUCE_CONNECTION_LOST, DEUCE_REPLY_TIMED_OUT};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Os, Stream};

const READ_BYTES: usize = 64 << 10;
/// Small, so that one large memo does not leave a connection with large buffers.
const PART_BYTES: usize = 96 << 10;

pub struct Wire {
    os: Arc<dyn Os>,
    stream: Box<dyn Stream>,
    stop: Stop,
    tls: Option<Box<rustls::Connection>>,
    /// Plaintext that has arrived. The first `taken` bytes were handed out.
    inbox: Vec<u8>,
    taken: usize,
    chunk: Vec<u8>,
    outbox: Vec<u8>,
    frame_limit: usize,
    /// How long the peer may take none of what is sent.
    patience: Duration,
    last_heard: Duration,
}

impl Wire {
    pub fn new(os: Arc<dyn Os>, stream: Box<dyn Stream>, stop: Stop, patience: Duration) -> Self {
        Self {
            last_heard: os.elapsed(),
            os,
            stream,
            stop,
            tls: None,
            inbox: Vec::new(),
            taken: 0,
            chunk: vec![0; READ_BYTES],
            outbox: Vec::new(),
            frame_limit: LOGIN_FRAME_LIMIT_BYTES,
            patience,
        }
    }

    /// Lifts the limits that hold before a login.
    pub fn trust(&mut self, patience: Duration) {
        self.frame_limit = FRAME_LIMIT_BYTES;
        self.patience = patience;
    }

    /// When a byte last came.
    pub fn last_heard(&self) -> Duration {
        self.last_heard
    }

    /// Looks at the first byte of the connection without taking it.
    pub fn first_byte(&mut self, wait: Duration) -> Result<Option<u8>> {
        if self.inbox.is_empty() {
            self.fill(wait)?;
        }
        Ok(self.inbox.first().copied())
    }

    /// Sends a client's first TLS message, which may be answered by a refusal in plaintext.
    pub fn offer_tls(&mut self, tls: &mut rustls::Connection) -> Result<()> {
        self.outbox.clear();
        take_output(tls, &mut self.outbox)?;
        self.write_outbox()
    }

    /// All that has arrived, and all that follows, goes through `tls`.
    pub fn start_tls(&mut self, mut tls: rustls::Connection) -> Result<()> {
        tls.set_buffer_limit(None);
        self.tls = Some(Box::new(tls));
        let count = self.inbox.len();
        self.chunk[..count].copy_from_slice(&self.inbox);
        self.inbox.clear();
        self.absorb(count)
    }

    pub fn send(&mut self, kind: Kind, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        frame::encode(kind, &mut self.outbox, fill)?;
        if let Some(tls) = &mut self.tls {
            tls.writer().write_all(&self.outbox).map_err(lost)?;
            self.outbox.clear();
            take_output(tls, &mut self.outbox)?;
        }
        self.write_outbox()
    }

    /// As parts, of which the last has `kind`.
    pub fn send_message(&mut self, kind: Kind, mut message: &[u8]) -> Result<()> {
        while message.len() > PART_BYTES {
            self.send(Kind::Part, |out| out.extend_from_slice(&message[..PART_BYTES]))?;
            message = &message[PART_BYTES..];
        }
        self.send(kind, |out| out.extend_from_slice(message))
    }

    /// Fails, and leaves the wire unfit for more, if the peer has no room for the frame.
    pub fn send_at_once(&mut self, kind: Kind, payload: &[u8]) -> Result<()> {
        let patience = std::mem::take(&mut self.patience);
        let sent = self.send(kind, |out| out.extend_from_slice(payload));
        self.patience = patience;
        sent
    }

    /// Fails the wire once the peer's machine has been silent for about `limit`, also while nothing is sent.
    pub fn keep_alive(&mut self, limit: Duration) -> Result<()> {
        self.stream.keep_alive(limit).map_err(lost)
    }

    /// Whether a frame has begun to arrive.
    pub fn is_in_frame(&self) -> bool {
        self.inbox.len() > self.taken
    }

    /// `None` when no whole frame came within `wait`. A `wait` of zero takes only what has arrived.
    pub fn receive(&mut self, wait: Duration) -> Result<Option<(Kind, &[u8])>> {
        let deadline = self.os.elapsed() + wait;
        let mut has_time = true;
        loop {
            if let Some((kind, length)) = frame::measure(&self.inbox[self.taken..], self.frame_limit)? {
                let start = self.taken;
                self.taken += length;
                return Ok(Some((kind, &self.inbox[start + HEADER_LENGTH..self.taken])));
            }
            if !has_time {
                return Ok(None);
            }
            let left = deadline.saturating_sub(self.os.elapsed());
            has_time = !left.is_zero();
            self.fill(left)?;
        }
    }

    /// Throws away what the peer still sends. False once it has closed.
    pub fn discard(&mut self, wait: Duration) -> bool {
        self.read(wait).is_ok()
    }

    fn fill(&mut self, wait: Duration) -> Result<()> {
        self.inbox.drain(..self.taken);
        self.taken = 0;
        match self.read(wait)? {
            0 => Ok(()),
            count => self.absorb(count),
        }
    }

    /// How many bytes came into `chunk`.
    fn read(&mut self, wait: Duration) -> Result<usize> {
        self.stream.set_read_timeout(wait.min(WAIT_SLICE)).map_err(lost)?;
        match self.stream.read(&mut self.chunk) {
            Ok(0) => fail!(DEUCE_CONNECTION_LOST, "the other side closed the connection"),
            Ok(count) => {
                self.last_heard = self.os.elapsed();
                Ok(count)
            }
            Err(cause) if is_passing(&cause) => self.check_stop().map(|()| 0),
            Err(cause) => Err(lost(cause)),
        }
    }

    fn absorb(&mut self, count: usize) -> Result<()> {
        let mut bytes = &self.chunk[..count];
        let Some(tls) = &mut self.tls else {
            self.inbox.extend_from_slice(bytes);
            return Ok(());
        };
        let mut outcome = Ok(());
        while outcome.is_ok() && !bytes.is_empty() && tls.read_tls(&mut bytes).map_err(lost)? > 0 {
            outcome = tls.process_new_packets().map_err(tls::describe).and_then(|state| {
                let end = self.inbox.len();
                self.inbox.resize(end + state.plaintext_bytes_to_read(), 0);
                tls.reader().read_exact(&mut self.inbox[end..]).map_err(lost)
            });
        }
        // After a failure this is the alert that tells the peer why.
        self.outbox.clear();
        take_output(tls, &mut self.outbox)?;
        outcome.and(self.write_outbox())
    }

    fn write_outbox(&mut self) -> Result<()> {
        let mut done = 0;
        let mut last_progress = self.os.elapsed();
        while done < self.outbox.len() {
            self.stream.set_write_timeout(WAIT_SLICE).map_err(lost)?;
            match self.stream.write(&self.outbox[done..]) {
                Ok(0) => return Err(lost(ErrorKind::WriteZero.into())),
                Ok(count) => (done, last_progress) = (done + count, self.os.elapsed()),
                Err(cause) if !is_passing(&cause) => return Err(lost(cause)),
                Err(_) if self.os.elapsed() - last_progress >= self.patience => {
                    fail!(DEUCE_REPLY_TIMED_OUT, "the other side took no data for {} s", self.patience.as_secs());
                }
                Err(_) => {}
            }
            if done < self.outbox.len() {
                self.check_stop()?;
            }
        }
        Ok(())
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.stop.is_requested() {
            fail!(DEUCE_CONNECTION_LOST, "the daemon is stopping");
        }
        Ok(())
    }
}

/// Adds the payload of a frame to the message that it is part of.
pub fn add_part(message: &mut Vec<u8>, part: &[u8]) -> Result<()> {
    if message.len() + part.len() > MESSAGE_LIMIT_BYTES || message.try_reserve(part.len()).is_err() {
        fail!(DEUCE_BAD_FRAME_LENGTH, "a message has more than {MESSAGE_LIMIT_BYTES} bytes, or than memory holds");
    }
    message.extend_from_slice(part);
    Ok(())
}

pub fn reset_message(message: &mut Vec<u8>) {
    message.clear();
    message.shrink_to(2 * PART_BYTES);
}

fn take_output(tls: &mut rustls::Connection, out: &mut Vec<u8>) -> Result<()> {
    while tls.wants_write() {
        tls.write_tls(out).map_err(lost)?;
    }
    Ok(())
}

fn is_passing(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted)
}

fn lost(cause: io::Error) -> Error {
    Error::new(DEUCE_CONNECTION_LOST, format!("the connection was lost: {cause}"))
}
