//! The bytes of the redo journal: a header, then commits, each of one or more chunks of steps.
//!
//! `docs/formats.md` has the layout. A position counts journal bytes since the store was made, so it
//! rises across checkpoints.

use crate::codes::DEUCE_RECOVERY_FAILED;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Packer, Unpacker};
use crate::os::DiskFile;

/// What a disk writes whole or not at all.
pub const BLOCK: usize = 512;
/// A chunk is closed once it holds this much.
pub const CHUNK_BYTES: usize = 1 << 20;
const CHUNK_LIMIT: usize = 4 * CHUNK_BYTES;
const CHUNK_HEADER: usize = 36;
const MAGIC: &[u8; 12] = b"DeuceJournal";
const VERSION: u32 = 1;
const HEADER_FIELDS: usize = 40;
const READ_AHEAD: usize = 256 << 10;

const STEP_FILE: u8 = 1;
const STEP_WRITE: u8 = 2;
const STEP_MARK: u8 = 3;

/// The chunk ends its commit.
pub const LAST: u32 = 1;
/// The caller was promised that the commit is on the disk.
pub const PROMISED: u32 = 2;
/// The commit must be applied before another is built.
pub const BARRIER: u32 = 4;
/// Other programs may write the commit's files.
pub const EXPOSED: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Tells the chunks written since the last checkpoint from older ones.
    pub salt: u64,
    /// The position of the first chunk.
    pub base: u64,
    /// Takes a new random value whenever captured writes may have gone missing.
    pub loss: u64,
}

impl Header {
    /// `None` for a journal that was never begun.
    pub fn read(file: &DiskFile) -> Result<Option<Self>> {
        let mut block = [0; BLOCK];
        file.read_at(0, &mut block)?;
        if block == [0; BLOCK] {
            return Ok(None);
        }
        let path = file.path().display();
        let mut fields = Unpacker(&block);
        let is_ours = fields.take(MAGIC.len()) == Some(MAGIC);
        if is_ours && fields.u32() > Some(VERSION) {
            return Err(Error::from_later_release(path));
        }
        match (fields.u64(), fields.u64(), fields.u64(), fields.u32()) {
            (Some(salt), Some(base), Some(loss), Some(crc))
                if is_ours && base < 1 << 62 && crc == crc32c::crc32c(&block[..HEADER_FIELDS]) =>
            {
                Ok(Some(Self { salt, base, loss }))
            }
            _ => fail!(DEUCE_RECOVERY_FAILED, "the header of the journal {path} is damaged"),
        }
    }

    pub fn write_and_sync(&self, file: &DiskFile) -> Result<()> {
        let mut block = Vec::with_capacity(BLOCK);
        block.put(MAGIC);
        block.put_u32(VERSION);
        block.put_u64(self.salt);
        block.put_u64(self.base);
        block.put_u64(self.loss);
        block.put_u32(crc32c::crc32c(&block));
        block.resize(BLOCK, 0);
        file.write_at(0, &block)?;
        file.sync()
    }

    pub fn offset(&self, position: u64) -> u64 {
        BLOCK as u64 + position.saturating_sub(self.base)
    }
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// The file of the writes that follow. One without a unit was written before the commit was,
    /// and is in the journal only in case of a power cut.
    File {
        unit: Option<&'a str>,
        name: &'a str,
    },
    Write(Write<'a>),
    /// From here on the unit may be written in place before the journal is synced.
    Mark {
        unit: &'a str,
        captured: bool,
        description: &'a [u8],
    },
}

#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub offset: u64,
    /// How many of the bytes lie inside the file as it was. The rest grow it.
    pub inside: usize,
    /// For each touched block that the file had, the CRC of that much of it before and after. Then, if the
    /// last of those was not whole, its length.
    pub guards: &'a [u8],
    pub bytes: &'a [u8],
}

/// What a write says of the bytes that one of its blocks had before it. The default is for a block that had none.
#[derive(Clone, Copy, Default)]
pub struct Guard {
    pub length: usize,
    pub before: u32,
    pub after: u32,
}

impl Write<'_> {
    /// One for each touched block, and more without end.
    pub fn guards(&self) -> impl Iterator<Item = Guard> {
        let mut fields = Unpacker(self.guards);
        std::iter::repeat_with(move || {
            let Some((before, after)) = fields.u32().zip(fields.u32()) else { return Guard::default() };
            let short = if fields.0.len() == size_of::<u16>() { fields.u16() } else { None };
            Guard { length: short.map_or(BLOCK, |length| BLOCK.min(length.into())), before, after }
        })
    }

    pub fn end(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub flags: u32,
    /// The position after it.
    pub end: u64,
    body: &'a [u8],
}

impl<'a> Chunk<'a> {
    pub fn start(&self) -> u64 {
        self.end - (CHUNK_HEADER + self.body.len()) as u64
    }

    pub fn steps(&self) -> impl Iterator<Item = Result<Step<'a>>> + use<'a> {
        let mut fields = Unpacker(self.body);
        let end = self.end;
        std::iter::from_fn(move || {
            let kind = fields.u8()?;
            Some(unpack_step(kind, &mut fields).ok_or_else(|| {
                fields = Unpacker(&[]);
                Error::new(DEUCE_RECOVERY_FAILED, format!("the journal has a malformed commit before position {end}"))
            }))
        })
    }
}

fn unpack_step<'a>(kind: u8, fields: &mut Unpacker<'a>) -> Option<Step<'a>> {
    match kind {
        STEP_FILE => {
            Some(Step::File { unit: Some(fields.text()?).filter(|unit| !unit.is_empty()), name: fields.text()? })
        }
        STEP_WRITE => {
            let (offset, inside) = (fields.u64()?, fields.u32()? as usize);
            let write = Write { offset, inside, guards: fields.long_bytes()?, bytes: fields.long_bytes()? };
            (offset < 1 << 60 && inside <= write.bytes.len()).then_some(Step::Write(write))
        }
        STEP_MARK => {
            Some(Step::Mark { unit: fields.text()?, captured: fields.u8()? != 0, description: fields.long_bytes()? })
        }
        _ => None,
    }
}

/// Builds the chunks of one commit in a reused buffer.
#[derive(Default)]
pub struct ChunkBuilder {
    bytes: Vec<u8>,
    /// Each chunk's CRC starts from that of the one before it in the commit, so that leftovers of an
    /// abandoned attempt cannot complete a later one.
    chain: u32,
}

impl ChunkBuilder {
    pub fn begin_commit(&mut self) {
        self.chain = 0;
        self.begin_chunk();
    }

    pub fn begin_chunk(&mut self) {
        self.bytes.clear();
        self.bytes.resize(CHUNK_HEADER, 0);
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= CHUNK_BYTES
    }

    pub fn push(&mut self, step: Step) {
        let out = &mut self.bytes;
        match step {
            Step::File { unit, name } => {
                out.put_u8(STEP_FILE);
                out.put_text(unit.unwrap_or(""));
                out.put_text(name);
            }
            Step::Write(write) => {
                out.put_u8(STEP_WRITE);
                out.put_u64(write.offset);
                out.put_u32(write.inside as u32);
                out.put_long_bytes(write.guards);
                out.put_long_bytes(write.bytes);
            }
            Step::Mark { unit, captured, description } => {
                out.put_u8(STEP_MARK);
                out.put_text(unit);
                out.put_u8(captured.into());
                out.put_long_bytes(description);
            }
        }
    }

    /// `durable` is how far the journal is known to be synced, which lets recovery tell damage from a torn tail.
    pub fn seal(&mut self, salt: u64, position: u64, durable: u64, flags: u32) {
        let length = (self.bytes.len() - CHUNK_HEADER) as u32;
        self.bytes[4..8].copy_from_slice(&length.to_le_bytes());
        self.bytes[8..16].copy_from_slice(&salt.to_le_bytes());
        self.bytes[16..24].copy_from_slice(&position.to_le_bytes());
        self.bytes[24..32].copy_from_slice(&durable.to_le_bytes());
        self.bytes[32..36].copy_from_slice(&flags.to_le_bytes());
        self.chain = crc32c::crc32c_append(self.chain, &self.bytes[4..]);
        self.bytes[..4].copy_from_slice(&self.chain.to_le_bytes());
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The chunk last sealed.
    pub fn chunk(&self) -> Chunk<'_> {
        let header = ChunkHeader::read(&self.bytes).unwrap_or_default();
        Chunk { flags: header.flags, end: header.position + self.bytes.len() as u64, body: &self.bytes[CHUNK_HEADER..] }
    }
}

#[derive(Default)]
struct ChunkHeader {
    crc: u32,
    length: u32,
    salt: u64,
    position: u64,
    durable: u64,
    flags: u32,
}

impl ChunkHeader {
    fn read(bytes: &[u8]) -> Option<Self> {
        let mut fields = Unpacker(bytes);
        Some(Self {
            crc: fields.u32()?,
            length: fields.u32()?,
            salt: fields.u64()?,
            position: fields.u64()?,
            durable: fields.u64()?,
            flags: fields.u32()?,
        })
    }
}

/// Reads chunks in order, from the start of a commit.
pub struct ChunkReader {
    header: Header,
    position: u64,
    limit: u64,
    /// Whether the chunks may stop before the limit.
    is_open_ended: bool,
    chain: u32,
    buffer: Vec<u8>,
    buffer_position: u64,
}

impl ChunkReader {
    pub fn new(header: Header, from: u64, limit: u64) -> Self {
        Self {
            header,
            position: from,
            limit,
            is_open_ended: false,
            chain: 0,
            buffer: Vec::new(),
            buffer_position: from,
        }
    }

    /// A reader of whatever the file holds from `from` on.
    pub fn open_ended(file: &DiskFile, header: Header, from: u64) -> Result<Self> {
        let limit = header.base + file.size()?.saturating_sub(BLOCK as u64);
        Ok(Self { is_open_ended: true, ..Self::new(header, from, limit) })
    }

    /// Where in the buffer `length` bytes at the position begin, if the journal has that many.
    fn fill(&mut self, file: &DiskFile, length: usize) -> Result<Option<usize>> {
        let left = self.limit.saturating_sub(self.position);
        if length as u64 > left {
            return Ok(None);
        }
        let start = (self.position - self.buffer_position) as usize;
        if start + length <= self.buffer.len() {
            return Ok(Some(start));
        }
        self.buffer.resize(left.min(length.max(READ_AHEAD) as u64) as usize, 0);
        let count = file.read_at(self.header.offset(self.position), &mut self.buffer)?;
        self.buffer.truncate(count);
        self.buffer_position = self.position;
        Ok((count >= length).then_some(0))
    }

    fn header_here(&mut self, file: &DiskFile) -> Result<Option<ChunkHeader>> {
        let found = self.fill(file, CHUNK_HEADER)?.and_then(|start| ChunkHeader::read(&self.buffer[start..]));
        Ok(found.filter(|found| {
            found.salt == self.header.salt && found.position == self.position && found.length as usize <= CHUNK_LIMIT
        }))
    }

    /// `None` at the limit, and at the first chunk that is not whole.
    fn next_whole(&mut self, file: &DiskFile) -> Result<Option<Chunk<'_>>> {
        let Some(header) = self.header_here(file)? else { return Ok(None) };
        let length = CHUNK_HEADER + header.length as usize;
        let Some(start) = self.fill(file, length)? else { return Ok(None) };
        let bytes = &self.buffer[start..start + length];
        let is_whole = crc32c::crc32c_append(self.chain, &bytes[4..]) == header.crc;
        #[cfg(debug_assertions)]
        let is_whole = is_whole || file.omits_crc;
        if !is_whole {
            return Ok(None);
        }
        self.chain = if header.flags & LAST == 0 { header.crc } else { 0 };
        self.position += length as u64;
        Ok(Some(Chunk { flags: header.flags, end: self.position, body: &bytes[CHUNK_HEADER..] }))
    }

    /// `None` at the end. Unless the reader is open-ended, every chunk before the limit must be whole.
    pub fn next(&mut self, file: &DiskFile) -> Result<Option<Chunk<'_>>> {
        if self.is_open_ended || self.position >= self.limit {
            return self.next_whole(file);
        }
        let offset = self.header.offset(self.position);
        self.next_whole(file)?.map(Some).ok_or_else(|| damaged(file, offset))
    }

    /// The position after the last whole commit. What follows it must be a torn tail: if a later chunk
    /// says that it had been synced, the journal is damaged.
    pub fn find_end(mut self, file: &DiskFile) -> Result<u64> {
        let mut end = self.position;
        while let Some(chunk) = self.next_whole(file)? {
            if chunk.flags & LAST != 0 {
                end = chunk.end;
            }
        }
        let broken = self.position;
        let salt = self.header.salt.to_le_bytes();
        while let Some(start) = self.fill(file, CHUNK_HEADER)? {
            let rest = &self.buffer[start..];
            match rest.windows(CHUNK_HEADER).position(|window| window[8..16] == salt) {
                None => self.position += (rest.len() - CHUNK_HEADER + 1) as u64,
                Some(skip) => {
                    self.position += skip as u64;
                    let here = self.position;
                    let vouches = self.header_here(file)?.is_some_and(|found| found.durable > broken);
                    self.chain = 0;
                    if vouches && self.next_whole(file)?.is_some() {
                        return Err(damaged(file, self.header.offset(broken)));
                    }
                    self.position = here + 1;
                }
            }
        }
        Ok(end)
    }
}

fn damaged(file: &DiskFile, offset: u64) -> Error {
    Error::new(DEUCE_RECOVERY_FAILED, format!("the journal {} is damaged at byte {offset}", file.path().display()))
}

/// Makes the chunk at `position` invalid for good.
pub fn strike_out(file: &DiskFile, header: &Header, position: u64) -> Result<()> {
    let offset = header.offset(position);
    let length = file.size()?.saturating_sub(offset).min(CHUNK_HEADER as u64);
    file.write_at(offset, &[0; CHUNK_HEADER][..length as usize])?;
    file.sync()
}
