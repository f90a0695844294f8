//! Reading the queue from a proved position, as far as a head counts.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cipher::Cipher;
use super::entry::{Row, Shape, Stamp};
use super::frame::{CONTINUED, ENCRYPTED, HEADER_BYTES, Header, Kind, STAMPED};
use super::keys::KeyId;
use super::segments::{FIRST_FRAME_BYTES, SegmentFile, Segments, damaged};
use crate::error::{Error, Result};
use crate::format::Unpacker;
use crate::os::DiskFile;
use crate::replication::ledger::{Head, Position};
use crate::storage::make_room;

const READ_AHEAD_BYTES: usize = 256 << 10;

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each row")]
pub enum Next<'a> {
    Row(Row<'a>, &'a Arc<Shape>),
    /// The rows since the last commit count, and the reader's position is after them.
    Commit(Stamp),
    /// They do not count.
    Abort,
    /// All of the history has been read.
    End,
    /// The history goes on, but the queue does not hold what comes next.
    Gap,
}

/// The LSN of a row, and why it cannot be decrypted.
pub struct Locked<'a>(pub u64, pub &'a Error);

type Skimmed<'a> = Result<Next<'a>, Locked<'a>>;

struct Segment {
    file: DiskFile,
    start: Position,
    key: KeyId,
    /// An error if its key is missing.
    cipher: Result<Option<Cipher>>,
    /// Its length, once it is known to be sealed.
    sealed_end: Option<u64>,
    shapes: FxHashMap<u64, Arc<Shape>>,
}

impl Segment {
    fn new(segments: &Segments, found: SegmentFile) -> Self {
        let cipher = segments.key(found.key).and_then(|key| found.cipher(segments.os(), key.as_ref()));
        let SegmentFile { file, start, key } = found;
        Self { file, start, key, cipher, sealed_end: None, shapes: FxHashMap::default() }
    }

    /// Only a segment that had no rows comes back with another key.
    fn reopen(&mut self, segments: &Segments, found: SegmentFile) {
        if found.key == self.key { self.file = found.file } else { *self = Self::new(segments, found) }
    }
}

pub struct Reader {
    segments: Segments,
    /// Absent at a position whose segment has not been started, or opened.
    segment: Option<Segment>,
    position: Position,
    last_lsn: u64,
    /// Of the next frame, and of the entry last read.
    offset: u64,
    entry_offset: u64,
    buffer: Vec<u8>,
    buffer_offset: u64,
    /// The payload of an entry that has several frames, or is decrypted.
    joined: Vec<u8>,
    context: Vec<u8>,
    /// The stamp of the single row that was just returned.
    owed: Option<Stamp>,
}

enum Entry {
    /// Its payload is in the buffer, or else joined.
    Whole(Header, Option<Range<usize>>),
    End,
    Gap,
}

impl Reader {
    fn new(segments: &Segments, position: Position) -> Self {
        Self {
            segments: segments.clone(),
            segment: None,
            position,
            last_lsn: position.lsn,
            offset: 0,
            entry_offset: 0,
            buffer: Vec::new(),
            buffer_offset: 0,
            joined: Vec::new(),
            context: Vec::new(),
            owed: None,
        }
    }

    /// At the start of the segment that begins at `lsn`, if there is one.
    pub fn at_segment(segments: &Segments, head: &Head, lsn: u64) -> Result<Option<Self>> {
        Ok(segments.open(lsn, head)?.map(|found| {
            let mut reader = Self::new(segments, found.start);
            reader.enter(found);
            reader
        }))
    }

    /// `None` unless the position is in this history, and the queue still reaches it.
    pub fn at(segments: &Segments, head: &Head, position: Position) -> Result<Option<Self>> {
        if position.lsn > head.latest.lsn {
            return Ok(None);
        }
        let start = match head.segment.lsn {
            _ if head.end == 0 => None,
            current if current <= position.lsn => Some(current),
            _ => segments.list_sealed()?.into_iter().rfind(|lsn| *lsn <= position.lsn),
        };
        let is_in_queue = position != head.latest || head.latest == head.tail;
        if let Some(start) = start.filter(|_| is_in_queue)
            && let Some(mut reader) = Self::at_segment(segments, head, start)?
        {
            while reader.position.lsn < position.lsn && !matches!(reader.skim(head)?, Ok(Next::End | Next::Gap)) {}
            #[cfg(debug_assertions)]
            if segments.os().omits(crate::os::Safeguard::AncestryCheck) && reader.position.lsn == position.lsn {
                return Ok(Some(reader));
            }
            if reader.position == position {
                return Ok(Some(reader));
            }
        }
        Ok((position == head.latest).then(|| Self::new(segments, position)))
    }

    /// After the last commit that was returned.
    pub fn position(&self) -> Position {
        self.position
    }

    /// Of the next frame in its file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn enter(&mut self, found: SegmentFile) {
        self.segment = Some(Segment::new(&self.segments, found));
        self.buffer.clear();
        (self.offset, self.buffer_offset) = (FIRST_FRAME_BYTES, FIRST_FRAME_BYTES);
    }

    /// `head` may be newer at each call.
    pub fn next(&mut self, head: &Head) -> Result<Next<'_>> {
        self.skim(head)?.map_err(|Locked(_, error)| error.clone())
    }

    /// Like [`Reader::next`], but goes on past rows whose key is missing.
    pub fn skim(&mut self, head: &Head) -> Result<Skimmed<'_>> {
        if let Some(stamp) = self.owed.take() {
            return Ok(self.commit(stamp));
        }
        let (header, range) = loop {
            let (header, range) = match self.next_entry(head)? {
                Entry::Whole(header, range) => (header, range),
                Entry::End => return Ok(Ok(Next::End)),
                Entry::Gap => return Ok(Ok(Next::Gap)),
            };
            let range = self.decrypt(&header, range)?;
            match header.kind {
                Kind::Insert | Kind::Update | Kind::Delete | Kind::Zap | Kind::Alter => break (header, range),
                Kind::Begin => {}
                Kind::Abort => return Ok(Ok(Next::Abort)),
                Kind::Commit if header.lsn == self.last_lsn => {
                    let stamp = Stamp::at_end_of(self.payload(range)).ok_or_else(|| self.damage())?;
                    return Ok(self.commit(stamp));
                }
                Kind::Shape if self.missing_key().is_some() => {}
                Kind::Shape => self.learn_shape(range).ok_or_else(|| self.damage())?,
                Kind::Commit | Kind::Segment => return Err(self.damage()),
            }
        };
        if Some(header.lsn) != self.last_lsn.checked_add(1) {
            return Err(self.damage());
        }
        self.last_lsn = header.lsn;
        if header.flags & STAMPED != 0 {
            self.owed = Stamp::at_end_of(self.payload(range.clone()));
        }
        if let Some(error) = self.missing_key() {
            return Ok(Err(Locked(header.lsn, error)));
        }
        let row = Row::read(&header, self.payload(range)).and_then(|row| {
            let shape = self.segment.as_ref()?.shapes.get(&row.shape)?;
            let fits = |image: &[u8]| image.is_empty() || image.len() == shape.layout.record_length;
            (fits(row.before) && fits(row.after) && row.actions.len() == shape.routes.len())
                .then_some(Next::Row(row, shape))
        });
        row.map(Ok).ok_or_else(|| self.damage())
    }

    fn missing_key(&self) -> Option<&Error> {
        self.segment.as_ref()?.cipher.as_ref().err()
    }

    /// Returns where the payload is now. Without its key it stays as it is.
    fn decrypt(&mut self, header: &Header, range: Option<Range<usize>>) -> Result<Option<Range<usize>>> {
        let cipher = match self.segment.as_ref().map(|segment| &segment.cipher) {
            Some(Ok(Some(cipher))) => cipher,
            Some(Ok(None)) if header.flags & ENCRYPTED != 0 => return Err(self.damage()),
            _ => return Ok(range),
        };
        range.into_iter().for_each(|range| self.joined.extend_from_slice(&self.buffer[range]));
        header.put_context(self.entry_offset, &mut self.context);
        let (stamp_start, stamp_bytes) =
            (self.context.len(), if header.flags & STAMPED == 0 { 0 } else { Stamp::BYTES });
        self.context.extend(self.joined.drain(self.joined.len().saturating_sub(stamp_bytes)..));
        cipher.open(&self.context, &mut self.joined).ok_or_else(|| self.damage())?;
        self.joined.extend_from_slice(&self.context[stamp_start..]);
        Ok(None)
    }

    fn commit(&mut self, stamp: Stamp) -> Skimmed<'static> {
        self.position = Position { lsn: self.last_lsn, nonce: stamp.nonce };
        Ok(Next::Commit(stamp))
    }

    fn payload(&self, range: Option<Range<usize>>) -> &[u8] {
        range.map_or(&self.joined, |range| &self.buffer[range])
    }

    #[cold]
    fn damage(&self) -> Error {
        damaged(self.segment.as_ref().map_or(self.segments.current(), |segment| segment.file.path()), self.entry_offset)
    }

    fn learn_shape(&mut self, range: Option<Range<usize>>) -> Option<()> {
        let mut fields = Unpacker(self.payload(range));
        let id = fields.u64()?;
        if !self.segment.as_ref()?.shapes.contains_key(&id) {
            let shape =
                serde_json::from_slice(fields.0).ok().filter(|shape: &Shape| shape.layout.validate().is_ok())?;
            self.segment.as_mut()?.shapes.insert(id, Arc::new(shape));
        }
        Some(())
    }

    /// Where the segment with the next frame ends, or else what comes instead of a frame.
    fn find_frame(&mut self, head: &Head) -> Result<Result<u64, Entry>> {
        loop {
            let end = match &mut self.segment {
                Some(segment) if segment.start == head.segment => {
                    // A segment that had no rows may have been started afresh, in another file.
                    if self.offset == FIRST_FRAME_BYTES
                        && self.offset < head.end
                        && let Some(found) = self.segments.open(segment.start.lsn, head)?
                    {
                        segment.reopen(&self.segments, found);
                    }
                    Some(head.end)
                }
                Some(Segment { sealed_end: end @ Some(_), .. }) => *end,
                // Only a file that was sealed has been cut to what counts.
                Some(segment) => match self.segments.open(segment.start.lsn, head)? {
                    Some(found) if found.start == segment.start => {
                        segment.reopen(&self.segments, found);
                        segment.sealed_end = Some(segment.file.size()?);
                        segment.sealed_end
                    }
                    _ => None,
                },
                None => None,
            };
            match end {
                Some(end) if self.offset < end => return Ok(Ok(end)),
                _ if self.position == head.latest => return Ok(Err(Entry::End)),
                _ => {}
            }
            let is_new = |start: &Position| self.segment.as_ref().is_none_or(|segment| segment.start != *start);
            let is_between_commits = self.last_lsn == self.position.lsn && self.last_lsn <= head.segment.lsn;
            match self.segments.open(self.position.lsn, head)? {
                Some(found) if found.start == self.position && is_between_commits && is_new(&found.start) => {
                    self.enter(found)
                }
                _ => return Ok(Err(Entry::Gap)),
            }
        }
    }

    fn next_entry(&mut self, head: &Head) -> Result<Entry> {
        let end = match self.find_frame(head)? {
            Ok(end) => end,
            Err(instead) => return Ok(instead),
        };
        self.joined.clear();
        self.joined.shrink_to(READ_AHEAD_BYTES);
        let (first_offset, mut first) = (self.offset, None);
        loop {
            self.entry_offset = self.offset;
            let Some(start) = self.fill(HEADER_BYTES, end)? else { return Ok(Entry::Gap) };
            let length = Header::measure(&self.buffer[start..]);
            let Some(start) = self.fill(length, end)? else { return Ok(Entry::Gap) };
            let header = Header::read(&self.buffer[start..start + length]).ok_or_else(|| self.damage())?;
            let (is_alone, payload) = (first.is_none(), start + HEADER_BYTES..start + length);
            let whole = Header { flags: header.flags & !CONTINUED, ..header };
            if *first.get_or_insert(whole) != whole {
                return Err(self.damage());
            }
            self.offset += length as u64;
            if is_alone && header == whole {
                return Ok(Entry::Whole(whole, Some(payload)));
            }
            make_room(&mut self.joined, payload.len())?;
            self.joined.extend_from_slice(&self.buffer[payload]);
            if header == whole {
                self.entry_offset = first_offset;
                return Ok(Entry::Whole(whole, None));
            }
        }
    }

    /// Where in the buffer `length` bytes at the offset begin. `None` if the file has lost them.
    fn fill(&mut self, length: usize, end: u64) -> Result<Option<usize>> {
        let start = (self.offset - self.buffer_offset) as usize;
        if start + length <= self.buffer.len() {
            return Ok(Some(start));
        }
        let left = end.saturating_sub(self.offset);
        let Some(segment) = self.segment.as_ref().filter(|_| length as u64 <= left) else { return Err(self.damage()) };
        let mut buffer = std::mem::take(&mut self.buffer);
        self.buffer_offset = self.offset;
        buffer.resize(left.min(READ_AHEAD_BYTES as u64) as usize, 0);
        let count = segment.file.read_at(self.offset, &mut buffer)?;
        buffer.truncate(count);
        self.buffer = buffer;
        Ok((count >= length).then_some(0))
    }
}
