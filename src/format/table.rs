//! What the tables of every format have in common. The layers above reach `adt` and `dbf` through this.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::integers::array_at;
use super::{Layout, MemoFormat, Sink, Source, adt, dbf};
use crate::codes::{DEUCE_DAMAGED_TABLE, DEUCE_RECOVERY_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::CodePage;

/// So many bytes at the start of a table give way to a seal while it is being rewritten.
pub const SEAL_LENGTH: usize = 16;

/// The numbers are the vendor's table types. `Ntx` and `Cdx` tables differ only in their other files and their locks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[repr(u16)]
pub enum TableFormat {
    Ntx = 1,
    Cdx = 2,
    #[default]
    Adt = 3,
    Vfp = 4,
}

impl TableFormat {
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::Ntx, Self::Cdx, Self::Adt, Self::Vfp].into_iter().find(|format| u32::from(format.code()) == code)
    }

    pub fn code(self) -> u16 {
        self as u16
    }

    #[inline]
    pub fn is_adt(&self) -> bool {
        *self == Self::Adt
    }

    #[inline]
    pub fn is_dbf(self) -> bool {
        self != Self::Adt
    }

    /// What a file most likely is, by its name and its first bytes. Every DBF is taken for `Cdx`.
    pub fn guess(source: &mut impl Source) -> Result<Self> {
        let (name, length) = (source.name().to_ascii_lowercase(), source.size()?.min(SEAL_LENGTH as u64));
        let start = source.bytes(0, length as usize)?;
        let is_adt = name.ends_with(".adt") || start == adt::SIGNATURE || start.starts_with(adt::SEAL);
        Ok(if !is_adt && (name.ends_with(".dbf") || dbf::could_start(start)) { Self::Cdx } else { Self::Adt })
    }

    pub fn table_extension(self) -> &'static str {
        if self.is_dbf() { "dbf" } else { "adt" }
    }

    /// Of the structural index, which must be maintained whenever it exists.
    pub fn own_index_extension(self) -> &'static str {
        if self.is_dbf() { "cdx" } else { "adi" }
    }

    /// Of every file that may belong to a table by having its stem.
    pub fn companion_extensions(self) -> &'static [&'static str] {
        if self.is_dbf() { &["fpt", "dbt", "cdx"] } else { &["adm", "adi"] }
    }

    /// Of a new table.
    pub fn memo_format(self) -> MemoFormat {
        match self {
            Self::Adt => MemoFormat::Adm,
            Self::Ntx => MemoFormat::Dbt,
            Self::Cdx | Self::Vfp => MemoFormat::Fpt,
        }
    }

    /// No program takes a file that starts so for a table.
    pub fn seal(self, check: u64) -> [u8; SEAL_LENGTH] {
        array_at(&[if self.is_dbf() { dbf::SEAL } else { adt::SEAL }, &check.to_le_bytes()].concat(), 0)
    }

    /// The format of a table that starts with a seal.
    pub fn of_seal(start: &[u8]) -> Option<Self> {
        [(adt::SEAL, Self::Adt), (dbf::SEAL, Self::Cdx)].into_iter().find(|it| start.starts_with(it.0)).map(|it| it.1)
    }
}

/// The part of the header that writes change. It is given as found, even where it contradicts itself.
/// A DBF has no free list and no RowVersion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Deleted ones included.
    pub slots: u32,
    pub free_head: u32,
    pub free_count: u32,
    pub next_auto_inc: u32,
    pub last_row_version: u64,
}

/// The dictionary that a table belongs to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub dictionary: String,
    pub object_id: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub first_record: u64,
    pub layout: Layout,
    /// A DBF has no place for it, so whoever reads the header must supply it.
    pub binding: Option<Binding>,
    pub has_memo: bool,
    /// Also of a table that has no memo yet.
    pub memo_format: MemoFormat,
    pub dbf: Option<dbf::Facts>,
}

impl Header {
    /// Refuses a file that is encrypted, damaged or of another kind than `wanted`. Whether the file's length agrees
    /// with its slots is the caller's question.
    pub fn read(source: &mut impl Source, code_page: CodePage, wanted: Option<TableFormat>) -> Result<Self> {
        let name = source.name();
        if source.size()? >= SEAL_LENGTH as u64 && TableFormat::of_seal(source.bytes(0, SEAL_LENGTH)?).is_some() {
            fail!(
                DEUCE_RECOVERY_FAILED,
                "{name} was being rewritten; finishing that takes the files {name}.rework*, and a user who may write"
            );
        }
        match wanted.map_or_else(|| TableFormat::guess(source), Ok)? {
            TableFormat::Adt => adt::read_header(source, code_page),
            _ => dbf::read_header(source, code_page, wanted),
        }
    }

    /// Slots are numbered from 1.
    #[inline]
    pub fn slot_offset(&self, number: u32) -> u64 {
        self.first_record + u64::from(number.saturating_sub(1)) * self.layout.record_length as u64
    }

    /// The size of the file when it has so many slots, and nothing is left over from an earlier time.
    pub fn size_with(&self, slots: u32) -> u64 {
        self.slot_offset(slots.saturating_add(1)) + u64::from(self.dbf.is_some())
    }

    pub fn counters(&self, source: &mut impl Source) -> Result<Counters> {
        match &self.dbf {
            Some(facts) => dbf::read_counters(source, self, facts),
            None => adt::read_counters(source),
        }
    }

    /// Writes only what changed. Comes after the records that they count.
    pub fn write_counters(&self, sink: &mut impl Sink, counters: &Counters) -> Result<()> {
        match &self.dbf {
            Some(facts) => dbf::write_counters(sink, self, facts, counters),
            None => adt::write_counters(sink, counters),
        }
    }
}

pub(super) fn damaged(file: &str, cause: impl Display) -> Error {
    Error::new(DEUCE_DAMAGED_TABLE, format!("{file} is damaged: {cause}"))
}

pub(super) fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}

/// The first byte of a record.
impl Layout {
    /// Whether the slot holds no record. A DBF has no such slot: its deleted records stay, and keep their keys.
    #[inline]
    pub fn is_vacant(&self, record: &[u8]) -> bool {
        self.format.is_adt() && adt::is_deleted(record)
    }

    #[inline]
    pub fn is_deleted(&self, record: &[u8]) -> bool {
        if self.format.is_dbf() { dbf::is_deleted(record) } else { adt::is_deleted(record) }
    }

    #[inline]
    pub fn is_encrypted(&self, record: &[u8]) -> bool {
        if self.format.is_dbf() { dbf::is_encrypted(record) } else { adt::is_encrypted(record) }
    }

    pub fn set_deleted(&self, record: &mut [u8], is_deleted: bool) {
        match (self.format, is_deleted) {
            (TableFormat::Adt, true) => adt::mark_deleted(record, 0),
            (TableFormat::Adt, false) => adt::mark_live(record),
            _ => dbf::set_deleted(record, is_deleted),
        }
    }

    /// What a DBF holds in a slot whose record is still to come, or never came: a blank record that is deleted.
    pub fn placeholder(&self) -> Vec<u8> {
        let mut record = self.blank_record();
        self.set_deleted(&mut record, true);
        record
    }

    pub fn is_placeholder(&self, record: &[u8]) -> bool {
        self.format.is_dbf() && dbf::is_deleted(record) && record == self.placeholder()
    }
}
