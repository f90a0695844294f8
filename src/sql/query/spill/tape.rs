//! Entries of a key and a payload, written one after another and read in that order.

use std::ops::Range;

use super::codec::damaged;
use crate::error::Result;
use crate::format::Unpacker;
use crate::storage::Spool;

const HEADER_BYTES: usize = 2 * size_of::<usize>();
const READ_AHEAD_BYTES: usize = 32 << 10;

pub struct Tape(Spool);

impl Tape {
    pub fn new(spool: Spool) -> Self {
        Self(spool)
    }

    pub fn size(&self) -> u64 {
        self.0.size()
    }

    pub fn push(&mut self, key: &[u8], payload: &[u8]) -> Result<()> {
        let header = [key.len().to_le_bytes(), payload.len().to_le_bytes()];
        [header.as_flattened(), key, payload].into_iter().try_for_each(|part| self.0.keep(part).map(drop))
    }
}

/// A place on a tape. It starts before its first entry.
pub struct Reader {
    /// What is not in the buffer yet.
    unread: Range<u64>,
    buffer: Vec<u8>,
    key: Range<usize>,
    payload: Range<usize>,
    read_ahead_bytes: usize,
}

impl Reader {
    pub fn new(part: Range<u64>) -> Self {
        Self { unread: part, buffer: Vec::new(), key: 0..0, payload: 0..0, read_ahead_bytes: READ_AHEAD_BYTES }
    }

    pub fn reading_ahead(self, read_ahead_bytes: usize) -> Self {
        Self { read_ahead_bytes, ..self }
    }

    pub fn key(&self) -> &[u8] {
        &self.buffer[self.key.clone()]
    }

    pub fn payload(&self) -> &[u8] {
        &self.buffer[self.payload.clone()]
    }

    /// Where the entry ends, which tells it from all others.
    pub fn position(&self) -> u64 {
        self.unread.start - (self.buffer.len() - self.payload.end) as u64
    }

    /// False at the end.
    pub fn advance(&mut self, tape: &Tape) -> Result<bool> {
        if self.position() == self.unread.end {
            return Ok(false);
        }
        self.require(tape, HEADER_BYTES)?;
        let mut header = Unpacker(&self.buffer[self.payload.end..]);
        let mut length = || header.array().map(usize::from_le_bytes).ok_or_else(damaged);
        let (key_length, payload_length) = (length()?, length()?);
        self.require(tape, HEADER_BYTES.saturating_add(key_length).saturating_add(payload_length))?;
        let start = self.payload.end + HEADER_BYTES;
        self.key = start..start + key_length;
        self.payload = self.key.end..self.key.end + payload_length;
        Ok(true)
    }

    /// Has the buffer hold so many bytes after the entry.
    fn require(&mut self, tape: &Tape, length: usize) -> Result<()> {
        if self.buffer.len() - self.payload.end >= length {
            return Ok(());
        }
        let start = self.position();
        let available = (self.unread.end - start).min(length.max(self.read_ahead_bytes) as u64) as usize;
        if available < length {
            return Err(damaged());
        }
        (self.key, self.payload, self.unread.start) = (0..0, 0..0, start + available as u64);
        tape.0.fetch(start, available, &mut self.buffer)
    }
}
