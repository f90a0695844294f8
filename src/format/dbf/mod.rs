//! The DBF table file: a header, a descriptor for each field, records numbered from 1, and often an end mark.

mod descriptor;
pub mod memo;

pub use descriptor::NAME_LIMIT;
pub(super) use descriptor::letter_for;

use self::descriptor::DESCRIPTOR_LENGTH;
use super::integers::{array_at, put, u16_at, u32_at};
use super::table::damaged;
use super::{Counters, Header, Layout, MemoFormat, Sink, Source, TableFormat};
use crate::codes::{AE_TABLE_ENCRYPTED, DEUCE_NOT_A_DBF};
use crate::error::Result;
use crate::fail;
use crate::value::{CodePage, FieldType, date};

/// A record's status byte.
pub const PREFIX_LENGTH: usize = 1;
/// The vendor's packed date.
pub const SHORT_DATE_SIZE: usize = 3;
/// So that the header's length fits its 16 bits.
pub const FIELD_LIMIT: usize = 2035;

/// With eight more bytes, it stands at the start of a table that is being rewritten.
pub(super) const SEAL: &[u8] = b"Repacked";
const HEADER_LENGTH: usize = 32;
const DESCRIPTORS_END: u8 = 0x0D;
/// After Visual FoxPro's descriptors, the path of the table's `.dbc`.
const BACKLINK_LENGTH: usize = 263;
const END_MARK: u8 = 0x1A;

/// Offsets in the header, which starts with the version.
mod at {
    pub const DATE: usize = 1;
    pub const RECORDS: usize = 4;
    pub const FIRST_RECORD: usize = 8;
    pub const RECORD_LENGTH: usize = 10;
    pub const IS_ENCRYPTED: usize = 15;
    pub const FLAGS: usize = 28;
    pub const CODE_PAGE: usize = 29;
}

const VERSION_PLAIN: u8 = 0x03;
const VERSION_DBT: u8 = 0x83;
const VERSION_FPT: u8 = 0xF5;
const VERSION_VFP: u8 = 0x30;
const VERSION_VFP_AUTO_INC: u8 = 0x31;
const VERSION_VFP_VARIABLE: u8 = 0x32;
const VERSIONS: [u8; 6] =
    [VERSION_PLAIN, VERSION_DBT, VERSION_FPT, VERSION_VFP, VERSION_VFP_AUTO_INC, VERSION_VFP_VARIABLE];
/// Those of the SIx driver.
const ENCRYPTED_VERSIONS: [u8; 4] = [0x06, 0x86, 0xE6, 0xF6];

const FLAG_INDEX: u8 = 0x01;
const FLAG_VFP_MEMO: u8 = 0x02;

const STATUS_LIVE: u8 = b' ';
const STATUS_DELETED: u8 = b'*';
/// The vendor's server sets it while a transaction has the record.
const STATUS_PENDING: u8 = 0x80;

/// What a DBF's header says besides its layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The header announces a structural CDX. There may be none all the same, or one that it does not announce.
    pub announces_index: bool,
    /// It belongs to a Visual FoxPro database, which has its own list of the fields.
    pub is_in_container: bool,
    /// Records that follow the counted ones count too. Programs that append need not update the header at once.
    pub counts_by_size: bool,
    /// Where the next AutoInc value is kept.
    auto_inc_offset: Option<u64>,
}

pub(super) fn could_start(start: &[u8]) -> bool {
    start.starts_with(SEAL) || start.first().is_some_and(|version| VERSIONS.contains(version))
}

/// The file decides whether it is Visual FoxPro's, and `wanted` between the other two formats.
pub(super) fn read_header(
    source: &mut impl Source,
    code_page: CodePage,
    wanted: Option<TableFormat>,
) -> Result<Header> {
    let (name, size) = (source.name(), source.size()?);
    if size <= HEADER_LENGTH as u64 {
        fail!(DEUCE_NOT_A_DBF, "{name} is not a DBF table: it has only {size} bytes");
    }
    let start: [u8; HEADER_LENGTH] = array_at(source.bytes(0, HEADER_LENGTH)?, 0);
    let version = start[0];
    let encrypted = || -> Result<Header> {
        fail!(
            AE_TABLE_ENCRYPTED,
            "{name} is encrypted, which is not supported; decrypt it with the program that made it"
        )
    };
    if ENCRYPTED_VERSIONS.contains(&version) || (VERSIONS.contains(&version) && start[at::IS_ENCRYPTED] == 1) {
        return encrypted();
    }
    let (format, memo_format) = match (version, wanted) {
        (VERSION_VFP..=VERSION_VFP_VARIABLE, _) => (TableFormat::Vfp, MemoFormat::Fpt),
        (VERSION_PLAIN, Some(TableFormat::Ntx)) => (TableFormat::Ntx, MemoFormat::Dbt),
        (VERSION_DBT, None | Some(TableFormat::Ntx)) => (TableFormat::Ntx, MemoFormat::Dbt),
        (VERSION_DBT, _) => (TableFormat::Cdx, MemoFormat::Dbt),
        (VERSION_FPT, Some(TableFormat::Ntx)) => (TableFormat::Ntx, MemoFormat::Fpt),
        (VERSION_PLAIN | VERSION_FPT, _) => (TableFormat::Cdx, MemoFormat::Fpt),
        _ => fail!(
            DEUCE_NOT_A_DBF,
            "{name} is not a DBF table of dBase III, Clipper or FoxPro: its first byte is {version:#04X}"
        ),
    };
    let first_record = usize::from(u16_at(&start, at::FIRST_RECORD));
    if first_record <= HEADER_LENGTH || size < first_record as u64 {
        return Err(damaged(&name, format_args!("its records cannot start at byte {first_record}")));
    }
    let rest = source.bytes(HEADER_LENGTH as u64, first_record - HEADER_LENGTH)?;
    let descriptors = rest.as_chunks::<DESCRIPTOR_LENGTH>().0;
    let descriptors = &descriptors[..descriptors.iter().take_while(|it| it[0] != DESCRIPTORS_END).count()];
    let (layout, auto_inc_offset) = descriptor::read_all(&name, descriptors, format, code_page)?;
    let stated_length = usize::from(u16_at(&start, at::RECORD_LENGTH));
    if layout.record_length != stated_length {
        let length = layout.record_length;
        return Err(damaged(&name, format_args!("its fields end at byte {length} of a record of {stated_length}")));
    }
    layout.validate().map_err(|error| damaged(&name, error))?;
    let backlink = rest.get(descriptors.len() * DESCRIPTOR_LENGTH + 1);
    let mut facts = Facts {
        announces_index: start[at::FLAGS] & FLAG_INDEX != 0,
        is_in_container: format == TableFormat::Vfp && backlink.is_some_and(|first| *first != 0),
        counts_by_size: true,
        auto_inc_offset: auto_inc_offset.map(|offset| (HEADER_LENGTH + offset) as u64),
    };
    let has_memo = layout.fields.iter().any(|field| field.kind.is_memo());
    let header = Header { first_record: first_record as u64, layout, binding: None, has_memo, memo_format, dbf: None };

    // The vendor encrypts a table record by record, and its header does not say so.
    let slots = read_counters(source, &header, &facts)?.slots;
    let mut is_encrypted_at = |number| -> Result<bool> {
        Ok(header.slot_offset(number) < size && is_encrypted(source.bytes(header.slot_offset(number), 1)?))
    };
    if slots > 0 && is_encrypted_at(1)? && is_encrypted_at(slots)? {
        return encrypted();
    }
    facts.counts_by_size = slots != u32_at(&start, at::RECORDS);
    Ok(Header { dbf: Some(facts), ..header })
}

pub(super) fn read_counters(source: &mut impl Source, header: &Header, facts: &Facts) -> Result<Counters> {
    let mut slots = u32_at(source.bytes(0, HEADER_LENGTH)?, at::RECORDS);
    if facts.counts_by_size {
        let room = source.size()?.saturating_sub(header.first_record) / header.layout.record_length as u64;
        // After an end mark comes only what an earlier, longer table left.
        if room > slots.into()
            && matches!(source.bytes(header.slot_offset(slots.saturating_add(1)), 1)?[0], STATUS_LIVE | STATUS_DELETED)
        {
            slots = room.try_into().unwrap_or(u32::MAX);
        }
    }
    let next_auto_inc = facts.auto_inc_offset.map_or(Ok(0), |at| source.bytes(at, 4).map(|it| u32_at(it, 0)))?;
    Ok(Counters { slots, next_auto_inc, ..Counters::default() })
}

pub(super) fn write_counters(sink: &mut impl Sink, header: &Header, facts: &Facts, new: &Counters) -> Result<()> {
    let size = header.size_with(new.slots);
    if write_if_changed(sink, at::RECORDS as u64, &new.slots.to_le_bytes())? || sink.size()? + 1 == size {
        sink.write(size - 1, &[END_MARK])?;
    }
    facts.auto_inc_offset.map_or(Ok(()), |at| write_if_changed(sink, at, &new.next_auto_inc.to_le_bytes()).map(drop))
}

fn write_if_changed(sink: &mut impl Sink, offset: u64, bytes: &[u8]) -> Result<bool> {
    let is_changed = sink.bytes(offset, bytes.len())? != bytes;
    if is_changed { sink.write(offset, bytes).map(|()| true) } else { Ok(false) }
}

/// The Julian day of the last update, or 0. Some programs count years from 1900, and others keep two digits.
pub fn read_date(source: &mut impl Source) -> Result<i32> {
    const FIRST_YEAR: i32 = 80;
    let bytes = source.bytes(at::DATE as u64, 3)?;
    let year = i32::from(bytes[0]);
    Ok(date::to_julian(year + if year < FIRST_YEAR { 2000 } else { 1900 }, bytes[1].into(), bytes[2].into())
        .unwrap_or(0))
}

/// Whether a new field can have this name.
pub fn is_field_name(name: &str) -> bool {
    name.len() <= NAME_LIMIT && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Sets the date of the last update to a Julian day.
pub fn write_date(sink: &mut impl Sink, day: i32) -> Result<()> {
    let (year, month, day) = date::from_julian(day).unwrap_or_default();
    write_if_changed(sink, at::DATE as u64, &[(year - 1900) as u8, month as u8, day as u8]).map(drop)
}

/// As the file says now.
pub fn announces_index(source: &mut impl Source) -> Result<bool> {
    Ok(source.bytes(at::FLAGS as u64, 1)?[0] & FLAG_INDEX != 0)
}

/// Other programs open the structural CDX only if the header announces it.
pub fn announce_index(sink: &mut impl Sink, exists: bool) -> Result<()> {
    let flags = sink.bytes(at::FLAGS as u64, 1)?[0] & !FLAG_INDEX | if exists { FLAG_INDEX } else { 0 };
    write_if_changed(sink, at::FLAGS as u64, &[flags]).map(drop)
}

/// Gives a table that is made in place of another the code page and the index that the other announces.
pub fn inherit(sink: &mut impl Sink, old: &mut impl Source) -> Result<()> {
    announce_index(sink, announces_index(old)?)?;
    sink.write(at::CODE_PAGE as u64, &[read_code_page_mark(old)?])
}

/// What the header tells other programs of its text. Deuce does not go by it.
pub fn read_code_page_mark(source: &mut impl Source) -> Result<u8> {
    Ok(source.bytes(at::CODE_PAGE as u64, 1)?[0])
}

pub fn set_code_page_mark(header: &mut [u8], mark: u8) {
    header[at::CODE_PAGE] = mark;
}

/// The header of an empty table, without a date.
pub fn create(layout: &Layout, memo_format: MemoFormat, first_auto_inc: u32) -> Result<Vec<u8>> {
    layout.validate()?;
    let has = |wanted: fn(FieldType) -> bool| layout.fields.iter().any(|field| wanted(field.kind));
    let is_vfp = layout.format == TableFormat::Vfp;
    let mut file = vec![0; HEADER_LENGTH];
    file[0] = match (is_vfp, has(FieldType::is_memo)) {
        (true, _) if layout.fields.iter().any(|field| b"VQW".contains(&field.dbf.letter)) => VERSION_VFP_VARIABLE,
        (true, _) if has(|kind| kind == FieldType::AutoInc) => VERSION_VFP_AUTO_INC,
        (true, _) => VERSION_VFP,
        (false, true) if memo_format == MemoFormat::Dbt => VERSION_DBT,
        (false, true) => VERSION_FPT,
        (false, false) => VERSION_PLAIN,
    };
    file[at::FLAGS] = if is_vfp && has(FieldType::is_memo) { FLAG_VFP_MEMO } else { 0 };
    file[at::CODE_PAGE] = code_page_mark(layout.code_page);
    descriptor::write_all(layout, first_auto_inc, &mut file)?;
    file.push(DESCRIPTORS_END);
    file.resize(file.len() + if is_vfp { BACKLINK_LENGTH } else { 1 }, 0);
    let first_record = file.len() as u16;
    put(&mut file, at::FIRST_RECORD, &first_record.to_le_bytes());
    put(&mut file, at::RECORD_LENGTH, &(layout.record_length as u16).to_le_bytes());
    Ok(file)
}

/// The bytes of an empty table, without a date.
pub fn create_empty(layout: &Layout, first_auto_inc: u32) -> Result<Vec<u8>> {
    Ok([&create(layout, layout.format.memo_format(), first_auto_inc)?[..], &[END_MARK]].concat())
}

/// FoxPro's number for it, or 0 if it has none.
fn code_page_mark(code_page: CodePage) -> u8 {
    match code_page.number() {
        437 => 0x01,
        850 => 0x02,
        1252 => 0x03,
        852 => 0x64,
        866 => 0x65,
        737 => 0x6A,
        857 => 0x6B,
        1255 => 0x7D,
        1256 => 0x7E,
        1250 => 0xC8,
        1251 => 0xC9,
        1254 => 0xCA,
        1253 => 0xCB,
        1257 => 0xCC,
        _ => 0,
    }
}

/// An end mark is left on a record by an append that never took effect, if another program then appended after it.
#[inline]
pub fn is_deleted(record: &[u8]) -> bool {
    matches!(record[0] & !STATUS_PENDING, STATUS_DELETED | END_MARK)
}

#[inline]
pub(super) fn is_encrypted(record: &[u8]) -> bool {
    matches!(record[0] & !STATUS_PENDING, b'E' | b'D')
}

pub(super) fn set_deleted(record: &mut [u8], is_deleted: bool) {
    record[0] = if is_deleted { STATUS_DELETED } else { STATUS_LIVE };
}
