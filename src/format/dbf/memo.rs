//! FPT and DBT memo files: each value is a run of blocks, and the header names the first block that was never used.
//!
//! 1. A value is overwritten where it lies if it needs no more blocks. Otherwise its space is leaked until a pack,
//!    because each program keeps its free list in a form of its own.
//! 2. New space starts beyond both the header's end and the file's last byte.

use crate::codes::{AE_DATA_TOO_LONG, AE_INVALID_MEMO_BLOCK_SIZE, DEUCE_DAMAGED_MEMO, DEUCE_MEMO_FILE_FULL};
use crate::error::Result;
use crate::fail;
use crate::format::adm::{MEMO_LIMIT, MemoRef};
use crate::format::integers::{array_at, put, u32_at};
use crate::format::{Sink, Source};
use crate::value::{Field, FieldType};

/// No file has so many blocks, which leaves the higher numbers for values that are not stored yet.
pub const BLOCK_LIMIT: u32 = 1 << 31;
/// Visual FoxPro's reference is binary, and the others' is text.
pub const SHORT_REFERENCE_LENGTH: usize = 4;
pub const LONG_REFERENCE_LENGTH: usize = 10;

pub const HEADER_LENGTH: u32 = 512;
const BLOCK_SIZE_OFFSET: usize = 6;
const DBT_BLOCK_SIZE: u32 = 512;
const DEFAULT_BLOCK_SIZE: u32 = 64;
/// A requested size up to this counts in units of 512 bytes.
const MULTIPLE_LIMIT: u32 = 32;
const PLAIN_SIZE_LIMIT: u32 = 1024;
/// How far the header's end may lie beyond the file's.
const GAP_LIMIT_BYTES: u64 = 1 << 20;

/// The type and length before each value of an FPT.
const PREAMBLE_LENGTH: usize = 8;
const TYPE_PICTURE: u32 = 0;
const TYPE_TEXT: u32 = 1;
const TYPE_OBJECT: u32 = 2;
/// It ends each value of a DBT. One is enough, and dBase writes two.
const END_MARK: u8 = 0x1A;

/// The vendor starts binary data with one of these, and its length.
const BINARY_LABEL: &[u8] = b"@R_BLOB@\x00\x1A\x0B\x0C";
const IMAGE_LABEL: &[u8] = b"@SIXPIC@\x00\x1A\x0B\x0C";
const LABEL_LENGTH: usize = 16;

/// Text that is no number leads to no value, which reading then reports.
pub fn read_reference(field_bytes: &[u8]) -> MemoRef {
    let block = match field_bytes.len() {
        _ if field_bytes.iter().all(|byte| *byte == b' ') || field_bytes.iter().all(|byte| *byte == 0) => 0,
        SHORT_REFERENCE_LENGTH => u32_at(field_bytes, 0),
        _ => str::from_utf8(field_bytes.trim_ascii()).ok().and_then(|text| text.parse().ok()).unwrap_or(u32::MAX),
    };
    reference_to(block)
}

pub fn reference_to(block: u32) -> MemoRef {
    MemoRef { block, stored_length: block.min(1), length: block.min(1) }
}

pub fn write_reference(memo: MemoRef, field_bytes: &mut [u8]) {
    match field_bytes.len() {
        SHORT_REFERENCE_LENGTH => field_bytes.copy_from_slice(&memo.block.to_le_bytes()),
        _ if memo.is_null() => field_bytes.fill(b' '),
        width => field_bytes.copy_from_slice(format!("{:width$}", memo.block).as_bytes()),
    }
}

/// A larger size is taken if it is one that a smaller number stands for.
pub fn requested_block_size(requested: u32) -> Result<u32> {
    match requested {
        0 => Ok(DEFAULT_BLOCK_SIZE),
        1..=MULTIPLE_LIMIT => Ok(requested * 512),
        size if size <= PLAIN_SIZE_LIMIT || (size.is_multiple_of(512) && size / 512 <= MULTIPLE_LIMIT) => Ok(size),
        _ => fail!(AE_INVALID_MEMO_BLOCK_SIZE, "a memo block size is 1 to {PLAIN_SIZE_LIMIT}, not {requested}"),
    }
}

pub fn create_fpt(block_size: u32) -> Vec<u8> {
    let first = HEADER_LENGTH.div_ceil(block_size);
    let mut file = vec![0; (first * block_size) as usize];
    put(&mut file, 0, &first.to_be_bytes());
    put(&mut file, BLOCK_SIZE_OFFSET, &(block_size as u16).to_be_bytes());
    file
}

pub fn create_dbt() -> Vec<u8> {
    let mut file = vec![0; HEADER_LENGTH as usize];
    put(&mut file, 0, &1u32.to_le_bytes());
    file
}

/// The length that the vendor's label gives, if `start` has one.
fn labelled_length(start: &[u8]) -> Option<usize> {
    let is_labelled =
        start.len() >= LABEL_LENGTH && (start.starts_with(BINARY_LABEL) || start.starts_with(IMAGE_LABEL));
    is_labelled.then(|| u32_at(start, BINARY_LABEL.len()) as usize)
}

/// A value as the file has it.
struct Stored {
    kind: u32,
    /// Of its bytes, which include any label.
    offset: u64,
    length: usize,
}

/// What never changes in a memo file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoFile {
    pub block_size: u32,
    pub is_dbt: bool,
}

impl MemoFile {
    pub fn open(source: &mut impl Source, is_dbt: bool) -> Result<Self> {
        let name = source.name();
        if source.size()? < PREAMBLE_LENGTH as u64 {
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: it ends within its header");
        }
        let stated = u16::from_be_bytes(array_at(source.bytes(0, PREAMBLE_LENGTH)?, BLOCK_SIZE_OFFSET));
        match if is_dbt { DBT_BLOCK_SIZE } else { stated.into() } {
            0 => fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: its block size is 0"),
            block_size => Ok(Self { block_size, is_dbt }),
        }
    }

    pub fn emptied(&self) -> Vec<u8> {
        if self.is_dbt { create_dbt() } else { create_fpt(self.block_size) }
    }

    pub fn read(&self, source: &mut impl Source, memo: MemoRef) -> Result<Vec<u8>> {
        if memo.is_null() {
            return Ok(Vec::new());
        }
        let stored = self.locate(source, memo.block)?;
        let bytes = source.bytes(stored.offset, stored.length)?;
        let is_labelled = labelled_length(bytes).is_some_and(|length| length == bytes.len() - LABEL_LENGTH);
        Ok(bytes[if is_labelled { LABEL_LENGTH } else { 0 }..].to_vec())
    }

    pub fn store(&self, sink: &mut impl Sink, old: MemoRef, field: &Field, content: &[u8]) -> Result<MemoRef> {
        if content.len() > MEMO_LIMIT {
            let (name, length) = (sink.name(), content.len());
            fail!(AE_DATA_TOO_LONG, "{name}: a value of {length} bytes is over the limit of {MEMO_LIMIT}");
        }
        let (is_binary, letter) = (matches!(field.kind, FieldType::Binary | FieldType::Image), field.dbf.letter);
        // A label also saves text that would otherwise be cut short, or be taken for labelled.
        let needs_label = (is_binary && letter == b'M')
            || labelled_length(content).is_some()
            || (self.is_dbt && content.contains(&END_MARK));
        let mut label = Vec::new();
        if needs_label && !content.is_empty() {
            label.extend(if field.kind == FieldType::Image { IMAGE_LABEL } else { BINARY_LABEL });
            label.extend((content.len() as u32).to_le_bytes());
        }
        let kind = match letter {
            b'P' => TYPE_PICTURE,
            b'G' => TYPE_OBJECT,
            _ => TYPE_TEXT,
        };
        self.put(sink, old, kind, [&label, content])
    }

    /// Keeps the value's type, by which Harbour tells text from arrays and numbers.
    pub fn copy(
        &self,
        sink: &mut impl Sink,
        (source, original): (&mut impl Source, Self),
        memo: MemoRef,
    ) -> Result<MemoRef> {
        if memo.is_null() {
            return Ok(memo);
        }
        let stored = original.locate(source, memo.block)?;
        self.put(sink, MemoRef::default(), stored.kind, [&[], source.bytes(stored.offset, stored.length)?])
    }

    pub fn check(&self, source: &mut impl Source, live: &mut [(MemoRef, u32)]) -> Result<Vec<(u32, String)>> {
        let (end, mut faults) = (self.stored_end(source)?, Vec::new());
        live.sort_unstable_by_key(|&(memo, record)| (memo.block, record));
        // Of the values so far, the one that reaches furthest.
        let (mut reach, mut reaching_record) = (0, 0);
        for &(MemoRef { block, .. }, record) in live.iter() {
            let length = match self.locate(source, block) {
                Ok(stored) => stored.length,
                Err(error) => {
                    faults.push((record, error.found_in_content()?));
                    continue;
                }
            };
            if block < reach {
                faults.push((record, format!("the memo at block {block} overlaps a memo of record {reaching_record}")));
            }
            let after = block.saturating_add(self.blocks_owned(length));
            if after > reach {
                (reach, reaching_record) = (after, record);
            }
        }
        if end < reach || !self.is_plausible(end, source.size()?) {
            faults.insert(0, (0, format!("the header counts {end} blocks, and the memos take {reach}")));
        }
        Ok(faults)
    }

    pub fn forget_free_space(&self, sink: &mut impl Sink) -> Result<()> {
        let covered = self.covered(sink.size()?);
        self.write_end(sink, covered)
    }

    fn offset(&self, block: u32) -> u64 {
        u64::from(block) * u64::from(self.block_size)
    }

    /// The first block after the header and a file of `size` bytes.
    fn covered(&self, size: u64) -> u32 {
        size.max(HEADER_LENGTH.into()).div_ceil(self.block_size.into()).try_into().unwrap_or(u32::MAX)
    }

    /// The least that any program takes for a value of this length.
    fn blocks_owned(&self, length: usize) -> u32 {
        (length + if self.is_dbt { 1 } else { PREAMBLE_LENGTH }).div_ceil(self.block_size as usize) as u32
    }

    fn is_plausible(&self, end: u32, size: u64) -> bool {
        self.offset(end) <= size + GAP_LIMIT_BYTES
    }

    fn stored_end(&self, source: &mut impl Source) -> Result<u32> {
        let bytes = array_at(source.bytes(0, 4)?, 0);
        Ok(if self.is_dbt { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) })
    }

    fn write_end(&self, sink: &mut impl Sink, end: u32) -> Result<()> {
        sink.write(0, &if self.is_dbt { end.to_le_bytes() } else { end.to_be_bytes() })
    }

    fn locate(&self, source: &mut impl Source, block: u32) -> Result<Stored> {
        let (offset, size) = (self.offset(block), source.size()?);
        let room = size.saturating_sub(offset);
        let stored = match self.is_dbt {
            _ if offset < HEADER_LENGTH.into() || room == 0 => None,
            true => Some(Stored { kind: TYPE_TEXT, offset, length: dbt_length(source, offset, room)? }),
            false if room < PREAMBLE_LENGTH as u64 => None,
            false => {
                let preamble = source.bytes(offset, PREAMBLE_LENGTH)?;
                let [kind, length] = [0, 4].map(|at| u32::from_be_bytes(array_at(preamble, at)));
                Some(Stored { kind, offset: offset + PREAMBLE_LENGTH as u64, length: length as usize })
            }
        };
        match stored.filter(|stored| stored.offset + stored.length as u64 <= size) {
            None => fail!(DEUCE_DAMAGED_MEMO, "{} holds no value at block {block}", source.name()),
            Some(Stored { length, .. }) if length > MEMO_LIMIT + LABEL_LENGTH => {
                fail!(AE_DATA_TOO_LONG, "{}: the value at block {block} has over {MEMO_LIMIT} bytes", source.name())
            }
            Some(stored) => Ok(stored),
        }
    }

    fn put(&self, sink: &mut impl Sink, old: MemoRef, kind: u32, parts: [&[u8]; 2]) -> Result<MemoRef> {
        let length = parts[0].len() + parts[1].len();
        if length == 0 && kind <= TYPE_OBJECT {
            return Ok(MemoRef::default());
        }
        let blocks = self.blocks_owned(length);
        // A reference that leads nowhere owns no space, but may be overwritten.
        let old_blocks = match (!old.is_null()).then(|| self.locate(sink, old.block)) {
            Some(Ok(stored)) => self.blocks_owned(stored.length),
            Some(Err(error)) => error.found_in_content().map(|_| 0)?,
            None => 0,
        };
        let block = if blocks <= old_blocks { old.block } else { self.allocate(sink, blocks)? };
        let preamble = [kind.to_be_bytes(), (length as u32).to_be_bytes()];
        let preamble = if self.is_dbt { &[] } else { preamble.as_flattened() };
        let mut padding = vec![0; blocks as usize * self.block_size as usize - preamble.len() - length];
        padding.iter_mut().take(if self.is_dbt { 2 } else { 0 }).for_each(|byte| *byte = END_MARK);
        let mut offset = self.offset(block);
        for part in [preamble, parts[0], parts[1], &padding].into_iter().filter(|part| !part.is_empty()) {
            sink.write(offset, part)?;
            offset += part.len() as u64;
        }
        Ok(reference_to(block))
    }

    fn allocate(&self, sink: &mut impl Sink, blocks: u32) -> Result<u32> {
        let (end, size) = (self.stored_end(sink)?, sink.size()?);
        if !self.is_plausible(end, size) {
            let (name, covered) = (sink.name(), self.covered(size));
            fail!(DEUCE_DAMAGED_MEMO, "{name} is damaged: its header counts {end} blocks, and it has {covered}");
        }
        let first = end.max(self.covered(size));
        match first.checked_add(blocks).filter(|end| *end < BLOCK_LIMIT) {
            Some(end) => self.write_end(sink, end).map(|()| first),
            None => fail!(DEUCE_MEMO_FILE_FULL, "{} is full: it has no block numbers left", sink.name()),
        }
    }
}

/// Up to the end mark, or to the end of the file, which is `room` bytes away. The search stops beyond the limit.
fn dbt_length(source: &mut impl Source, offset: u64, room: u64) -> Result<usize> {
    let start = source.bytes(offset, room.min(LABEL_LENGTH as u64) as usize)?;
    if let Some(length) = labelled_length(start).filter(|length| *length as u64 <= room - LABEL_LENGTH as u64) {
        return Ok(length.saturating_add(LABEL_LENGTH));
    }
    let mut length = 0;
    while (length as u64) < room && length <= MEMO_LIMIT + LABEL_LENGTH {
        let piece = source.bytes(offset + length as u64, (room - length as u64).min(DBT_BLOCK_SIZE.into()) as usize)?;
        match piece.iter().position(|byte| *byte == END_MARK) {
            Some(position) => return Ok(length + position),
            None => length += piece.len(),
        }
    }
    Ok(length)
}
