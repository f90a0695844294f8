//! The memo file of a table of any format.

use super::adm::{self, MemoRef};
use super::dbf::memo as xbase;
use super::{Layout, Sink, Source};
use crate::error::Result;
use crate::value::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoFormat {
    Adm,
    Dbt,
    Fpt,
}

impl MemoFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Adm => "adm",
            Self::Dbt => "dbt",
            Self::Fpt => "fpt",
        }
    }

    /// The bytes of an empty file. The block size is in the vendor's form, where 0 asks for the default.
    pub fn create(self, block_size: u32) -> Result<Vec<u8>> {
        match self {
            Self::Adm => adm::create(block_size),
            Self::Dbt => Ok(xbase::create_dbt()),
            Self::Fpt => xbase::requested_block_size(block_size).map(xbase::create_fpt),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoFile {
    Adm(adm::MemoFile),
    Xbase(xbase::MemoFile),
}

impl MemoFile {
    pub fn open(source: &mut impl Source, format: MemoFormat) -> Result<Self> {
        match format {
            MemoFormat::Adm => adm::MemoFile::open(source).map(Self::Adm),
            _ => xbase::MemoFile::open(source, format == MemoFormat::Dbt).map(Self::Xbase),
        }
    }

    pub fn block_size(&self) -> u32 {
        match self {
            Self::Adm(file) => file.block_size,
            Self::Xbase(file) => file.block_size,
        }
    }

    pub fn header_length(&self) -> u32 {
        match self {
            Self::Adm(file) => file.header_length(),
            Self::Xbase(_) => xbase::HEADER_LENGTH,
        }
    }

    /// The bytes of an empty file that is as like this one as a new file can be.
    pub fn emptied(&self) -> Result<Vec<u8>> {
        match self {
            Self::Adm(file) => adm::create(file.block_size.min(adm::NEW_BLOCK_SIZE_LIMIT)),
            Self::Xbase(file) => Ok(file.emptied()),
        }
    }

    /// NULL gives no bytes.
    pub fn read(&self, source: &mut impl Source, memo: MemoRef) -> Result<Vec<u8>> {
        match self {
            Self::Adm(file) => file.read(source, memo),
            Self::Xbase(file) => file.read(source, memo),
        }
    }

    /// Stores a value of `field`, and frees or reuses `old`. Empty content gives NULL.
    pub fn store(&self, sink: &mut impl Sink, old: MemoRef, field: &Field, content: &[u8]) -> Result<MemoRef> {
        match self {
            Self::Adm(file) => file.store(sink, old, content),
            Self::Xbase(file) => file.store(sink, old, field, content),
        }
    }

    /// Stores a value of another file, with all that other programs have noted about it there.
    pub fn copy(
        &self,
        sink: &mut impl Sink,
        field: &Field,
        (source, original): (&mut impl Source, Self),
        memo: MemoRef,
    ) -> Result<MemoRef> {
        match (self, original) {
            (Self::Xbase(file), Self::Xbase(original)) if file.is_dbt == original.is_dbt => {
                file.copy(sink, (source, original), memo)
            }
            _ => self.store(sink, MemoRef::default(), field, &original.read(source, memo)?),
        }
    }

    /// `live` pairs each reference with its record number, and so does the result with each fault. A fault of the
    /// header has record 0. Leaked space is no fault.
    pub fn check(&self, source: &mut impl Source, live: &mut [(MemoRef, u32)]) -> Result<Vec<(u32, String)>> {
        match self {
            Self::Adm(file) => file.check(source, live),
            Self::Xbase(file) => file.check(source, live),
        }
    }

    /// For after a power cut, when the header may offer space that records still refer to.
    pub fn forget_free_space(&self, sink: &mut impl Sink) -> Result<()> {
        match self {
            Self::Adm(file) => file.forget_free_space(sink),
            Self::Xbase(file) => file.forget_free_space(sink),
        }
    }
}

impl Layout {
    /// From the bytes of a memo field. The reference of a DBF has no lengths, and gives them as 1.
    #[inline]
    pub fn memo_ref(&self, field_bytes: &[u8]) -> MemoRef {
        if self.format.is_dbf() { xbase::read_reference(field_bytes) } else { MemoRef::read(field_bytes) }
    }

    /// Of a record with its memos' contents, wherever the memo file keeps them.
    pub fn record_crc(&self, record: &[u8], read_memo: &mut dyn FnMut(usize) -> Result<Vec<u8>>) -> Result<u32> {
        let (mut record, mut crc) = (record.to_vec(), 0);
        for (position, field) in self.fields.iter().enumerate().filter(|(_, field)| field.kind.is_memo()) {
            let content = read_memo(position)?;
            crc = crc32c::crc32c_append(crc32c::crc32c_append(crc, &(content.len() as u32).to_le_bytes()), &content);
            record[field.range()].fill(0);
        }
        Ok(crc32c::crc32c_append(crc, &record))
    }

    pub fn put_memo_ref(&self, memo: MemoRef, field_bytes: &mut [u8]) {
        if self.format.is_dbf() { xbase::write_reference(memo, field_bytes) } else { memo.write(field_bytes) }
    }
}
