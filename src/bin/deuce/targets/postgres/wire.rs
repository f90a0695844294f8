//! PostgreSQL's messages on a channel, within the limit of their size.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::ops::Range;

use ace::codes::{
    AE_VALUE_OVERFLOW, DEUCE_CONNECTION_LOST, DEUCE_DUPLICATE_KEY, DEUCE_LOGIN_FAILED, DEUCE_MALFORMED_FRAME,
    DEUCE_NOT_PERMITTED, DEUCE_REPLICATION_FAILED,
};
use ace::error::{Error, Result};
use ace::fail;
use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{DataRowBody, ErrorResponseBody, Header, Message};

use crate::targets::channel::{Channel, lost};

/// The server's own limit.
const MESSAGE_LIMIT_BYTES: usize = (1 << 30) - 1;
/// Larger buffers are given up, so that one large value does not stay with the connection.
const KEPT_BYTES: usize = 4 * BUFFER_BYTES;
pub const BUFFER_BYTES: usize = 64 << 10;

pub struct Wire {
    channel: BufReader<Channel>,
    inbox: BytesMut,
    outbox: BytesMut,
    /// As the server last reported.
    pub is_in_transaction: bool,
}

pub fn malformed() -> Error {
    Error::new(DEUCE_MALFORMED_FRAME, "the server's answer is not PostgreSQL's protocol")
}

pub fn require_fit(message_bytes: usize) -> Result<()> {
    if message_bytes > MESSAGE_LIMIT_BYTES {
        fail!(AE_VALUE_OVERFLOW, "PostgreSQL takes no row of more than 1 GB as text");
    }
    Ok(())
}

impl Wire {
    pub fn new(channel: Channel) -> Self {
        let channel = BufReader::with_capacity(BUFFER_BYTES, channel);
        Self { channel, inbox: BytesMut::new(), outbox: BytesMut::new(), is_in_transaction: false }
    }

    pub fn channel(&mut self) -> &mut Channel {
        self.channel.get_mut()
    }

    /// A failure drops all that was not sent.
    pub fn put(&mut self, encode: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> Result<()> {
        let start = self.outbox.len();
        let encoded = encode(&mut self.outbox)
            .map_err(|_| Error::new(DEUCE_REPLICATION_FAILED, "PostgreSQL takes no name with a NUL in it"));
        // Its size is the only other reason for which a message cannot be encoded.
        require_fit(self.outbox.len() - start).and(encoded).inspect_err(|_| self.outbox = BytesMut::new())
    }

    /// For a message that has no content.
    pub fn put_signal(&mut self, encode: fn(&mut BytesMut)) {
        encode(&mut self.outbox);
    }

    pub fn send(&mut self) -> Result<()> {
        let sent = self.channel.get_mut().write_all(&self.outbox);
        self.outbox.clear();
        if self.outbox.capacity() > KEPT_BYTES {
            self.outbox = BytesMut::new();
        }
        sent.map_err(lost)
    }

    /// Notices and reports of settings are passed over.
    pub fn receive(&mut self) -> Result<Message> {
        loop {
            let length = self.await_message()?;
            let message = Message::parse(&mut self.inbox).ok().flatten().ok_or_else(malformed)?;
            if length > KEPT_BYTES {
                self.inbox = self.inbox[..].into();
            }
            match &message {
                Message::NoticeResponse(_) | Message::ParameterStatus(_) | Message::NotificationResponse(_) => continue,
                Message::ReadyForQuery(ready) => self.is_in_transaction = ready.status() != b'I',
                _ => {}
            }
            return Ok(message);
        }
    }

    /// Returns its length. The inbox grows with what comes, where the parser would reserve all that is announced.
    fn await_message(&mut self) -> Result<usize> {
        loop {
            match Header::parse(&self.inbox).map_err(|_| malformed())?.map(|header| header.len() as usize) {
                Some(length) if length > MESSAGE_LIMIT_BYTES => return Err(malformed()),
                Some(length) if length < self.inbox.len() => return Ok(length),
                _ => {}
            }
            let arrived = match self.channel.fill_buf() {
                Ok([]) => return Err(lost(ErrorKind::UnexpectedEof.into())),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                arrived => arrived.map_err(lost)?,
            };
            self.inbox.extend_from_slice(arrived);
            let count = arrived.len();
            self.channel.consume(count);
        }
    }
}

/// Its detail is left out, since that may quote a whole row.
pub fn refusal(report: &ErrorResponseBody) -> Error {
    let field = |tag: u8| {
        let found = report.fields().find(|field| Ok(field.type_() == tag)).ok().flatten();
        found.map(|field| String::from_utf8_lossy(field.value_bytes()).into_owned()).unwrap_or_default()
    };
    let state = field(b'C');
    let code = match &*state {
        "23505" => DEUCE_DUPLICATE_KEY,
        "42501" => DEUCE_NOT_PERMITTED,
        _ if state.starts_with("28") => DEUCE_LOGIN_FAILED,
        _ if state.starts_with("08") || state.starts_with("57P") => DEUCE_CONNECTION_LOST,
        _ => DEUCE_REPLICATION_FAILED,
    };
    let is_from_system = ["08", "40", "53", "55", "57", "58"].iter().any(|class| state.starts_with(class));
    Error { code, message: format!("PostgreSQL: {} (SQLSTATE {state})", field(b'M')), is_from_system }
}

pub fn values(row: &DataRowBody) -> Result<Vec<Option<&str>>> {
    let text = |range: Range<usize>| str::from_utf8(&row.buffer()[range]).map_err(io::Error::other);
    row.ranges().map(|range| range.map(text).transpose()).collect().map_err(|_| malformed())
}
