//! Appending one commit's entries to the current segment, under the commit lock.

use rustc_hash::FxHashSet;

use super::cipher::Cipher;
use super::entry::{Row, Stamp};
use super::frame::{CONTINUED, ENCRYPTED, Header, Kind, PAYLOAD_LIMIT, STAMPED};
use super::keys::{Key, KeyId};
use super::segments::{SegmentFile, Segments};
use crate::codes::{DEUCE_CANNOT_READ, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::format::Packer;
use crate::os::DiskFile;
use crate::replication::ledger::{Head, Position};
use crate::storage::store::{Draft, SIDE_LIMIT_BYTES};

struct Open {
    file: DiskFile,
    identity: u64,
    start: Position,
    key: KeyId,
    cipher: Option<Cipher>,
    /// The shapes that this connection has committed to the segment.
    shapes: FxHashSet<u64>,
}

#[derive(Default)]
pub struct Writer {
    key: Option<Key>,
    open: Option<Open>,
    /// Where the commit's entries start, and how many of their bytes are in the file already.
    offset: u64,
    flushed: u64,
    frames: Vec<u8>,
    payload: Vec<u8>,
    context: Vec<u8>,
    new_shapes: Vec<u64>,
}

impl Writer {
    /// Its error is no failure of the queue: the commit must be refused.
    pub fn take_key(&mut self, segments: &Segments, head: &Head) -> Result<()> {
        if self.key.as_ref().map_or(KeyId::NONE, |key| key.id) != head.key.in_file() {
            self.key = segments.key(head.key)?;
        }
        Ok(())
    }

    /// Gets ready to append at the head's end. False if a new segment must be started first.
    pub fn begin(&mut self, segments: &Segments, head: &Head) -> Result<bool> {
        self.frames.clear();
        self.new_shapes.clear();
        (self.offset, self.flushed) = (head.end, 0);
        self.take_key(segments, head)?;
        let stat = match segments.os().glance(segments.current()) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => None,
            stat => Some(stat.map_err(|cause| Error::file(DEUCE_CANNOT_READ, "examine", segments.current(), &cause))?),
        };
        let Some((identity, size)) = stat.filter(|(_, size)| *size >= head.end) else { return Ok(false) };
        if !self.open.as_ref().is_some_and(|open| {
            open.identity == identity && open.start == head.segment && open.key == head.key.in_file()
        }) {
            self.open = None;
            let Some(found) = segments.open_to_append(segments.current(), head)? else { return Ok(false) };
            if found.key != head.key.in_file() {
                return Ok(false);
            }
            let cipher = found.cipher(segments.os(), self.key.as_ref())?;
            let SegmentFile { file, start, key } = found;
            self.open = Some(Open { file, identity, start, key, cipher, shapes: FxHashSet::default() });
        }
        self.open.iter_mut().flat_map(|open| &mut open.cipher).try_for_each(|cipher| cipher.reseed(segments.os()))?;
        if size > head.end {
            self.file()?.set_size(head.end)?;
        }
        Ok(true)
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    fn file(&self) -> Result<&DiskFile> {
        self.open.as_ref().map(|open| &open.file).ok_or_else(|| Error::new(DEUCE_INTERNAL, "the queue is not open"))
    }

    /// Does nothing for a shape that the segment has.
    pub fn shape(&mut self, id: u64, json: &[u8], lsn: u64) -> Result<()> {
        if self.new_shapes.contains(&id) || self.open.as_ref().is_some_and(|open| open.shapes.contains(&id)) {
            return Ok(());
        }
        self.new_shapes.push(id);
        self.payload.clear();
        self.payload.put_u64(id);
        self.payload.put(json);
        self.put_stamped(Header { kind: Kind::Shape, flags: 0, lsn, transaction: 0 }, None)
    }

    /// A row outside a transaction carries its own stamp.
    pub fn row(&mut self, row: &Row, stamp: Option<Stamp>) -> Result<()> {
        self.payload.clear();
        row.put(&mut self.payload)?;
        self.put_stamped(row.header(), stamp)
    }

    pub fn boundary(&mut self, kind: Kind, lsn: u64, transaction: u64, stamp: Option<Stamp>) -> Result<()> {
        self.payload.clear();
        self.put_stamped(Header { kind, flags: 0, lsn, transaction }, stamp)
    }

    fn put_stamped(&mut self, mut header: Header, stamp: Option<Stamp>) -> Result<()> {
        header.flags |= stamp.map_or(0, |_| STAMPED);
        if let Some(cipher) = self.open.as_mut().and_then(|open| open.cipher.as_mut()) {
            header.flags |= ENCRYPTED;
            header.put_context(self.offset + self.flushed + self.frames.len() as u64, &mut self.context);
            stamp.iter().for_each(|stamp| stamp.put(&mut self.context));
            cipher.seal(&self.context, &mut self.payload)?;
        }
        stamp.iter().for_each(|stamp| stamp.put(&mut self.payload));
        self.put_entry(header)
    }

    fn put_entry(&mut self, header: Header) -> Result<()> {
        let mut start = 0;
        loop {
            let rest = self.payload.len() - start;
            // The last frame has the whole stamp, so that a file ends with a nonce.
            let length = if rest <= PAYLOAD_LIMIT { rest } else { PAYLOAD_LIMIT.min(rest - Stamp::BYTES) };
            let flags = header.flags | if length < rest { CONTINUED } else { 0 };
            Header { flags, ..header }.put(&self.payload[start..start + length], &mut self.frames);
            if self.frames.len() > SIDE_LIMIT_BYTES {
                self.flush()?;
            }
            if length == rest {
                self.payload.clear();
                self.payload.shrink_to(SIDE_LIMIT_BYTES);
                return Ok(());
            }
            start += length;
        }
    }

    fn flush(&mut self) -> Result<()> {
        self.file()?.write_at(self.offset + self.flushed, &self.frames)?;
        self.flushed += self.frames.len() as u64;
        self.frames.clear();
        Ok(())
    }

    /// Makes the entries as durable as the draft will be, and returns where they end.
    pub fn finish(&mut self, draft: &mut Draft) -> Result<u64> {
        let file = self.file()?;
        file.write_at(self.offset + self.flushed, &self.frames)?;
        if self.flushed == 0 {
            draft.vouch_for(file.path(), self.offset, &self.frames);
        } else {
            draft.sync_early(file)?;
        }
        Ok(self.offset + self.flushed + self.frames.len() as u64)
    }

    /// Gives back the space of entries that will not count, which a full disk may need for the commit itself.
    pub fn abandon(&mut self) {
        if let Some(open) = self.open.take() {
            let _ = open.file.set_size(self.offset);
        }
    }

    pub fn committed(&mut self) {
        if let Some(open) = &mut self.open {
            open.shapes.extend(self.new_shapes.drain(..));
        }
    }
}
