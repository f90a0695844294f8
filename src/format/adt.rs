//! The table file: a header, a descriptor for each field, then record slots numbered from 1.

use std::ops::Range;

use super::adm::COMPRESSED_REFERENCE_LENGTH;
use super::integers::{array_at, put, u16_at, u32_at};
use super::table::{before_nul, damaged};
use super::{Binding, Counters, Header, Layout, MemoFormat, Sink, Source, TableFormat};
use crate::codes::{AE_INVALID_PATH, AE_TABLE_ENCRYPTED, DEUCE_DAMAGED_TABLE, DEUCE_UNKNOWN_FIELD_TYPE};
use crate::error::Result;
use crate::fail;
use crate::value::{CodePage, DbfTraits, Field, FieldType};

/// A record's status byte and free-list link.
pub const PREFIX_LENGTH: usize = 5;
/// Bytes in a field's name.
pub const NAME_LIMIT: usize = 128;

pub const SIGNATURE: &[u8] = b"Advantage Table\0";
/// With eight more bytes, it stands in place of the signature while a table is being rewritten.
pub(super) const SEAL: &[u8] = b"Reworked";
pub const HEADER_LENGTH: usize = 400;
const DESCRIPTOR_LENGTH: usize = 200;
/// With the NUL that ends it.
const DICTIONARY_PATH_LENGTH: usize = 260;

/// Offsets in the header.
mod at {
    pub const VERSION: usize = 0x014;
    pub const SLOTS: usize = 0x018;
    pub const FIRST_RECORD: usize = 0x020;
    pub const RECORD_LENGTH: usize = 0x024;
    pub const FREE_HEAD: usize = 0x028;
    pub const FREE_COUNT: usize = 0x030;
    pub const CIPHER: usize = 0x04C;
    pub const NEXT_AUTO_INC: usize = 0x050;
    pub const FLAGS: usize = 0x058;
    pub const DICTIONARY_PATH: usize = 0x05C;
    pub const OBJECT_ID: usize = 0x160;
    pub const ALWAYS_FOUR: usize = 0x164;
    pub const FIELD_COUNT: usize = 0x166;
    pub const LAST_ROW_VERSION: usize = 0x168;
    pub const EXTENSION_LENGTH: usize = 0x170;
}

/// Offsets in a field's descriptor, which starts with the name.
mod descriptor_at {
    pub const TYPE: usize = 129;
    pub const OFFSET: usize = 131;
    pub const SIZE: usize = 135;
    pub const DECIMALS: usize = 139;
}

const VERSION_FREE: u32 = 1;
const VERSION_BOUND: u32 = 2;
const VERSION_AES: u32 = 3;

const FLAG_MEMO: u32 = 0x01;
const FLAG_AUTO_INC: u32 = 0x02;
const FLAGS_ENCRYPTED: u32 = 0x04 | 0x08;
const FLAG_NEWER_ENGINE: u32 = 0x10;
const FLAG_ROW_VERSION: u32 = 0x20;
const FLAG_MOD_TIME: u32 = 0x40;

/// In place of a memo field's decimals.
const COMPRESSED_MARK: u16 = 0x1000;

const STATUS_DELETED: u8 = 0x01;
const STATUS_ENCRYPTED: u8 = 0x02;
const STATUS_WRITTEN: u8 = 0x04;

pub(super) fn read_counters(source: &mut impl Source) -> Result<Counters> {
    let header = source.bytes(0, HEADER_LENGTH)?;
    Ok(Counters {
        slots: u32_at(header, at::SLOTS),
        free_head: u32_at(header, at::FREE_HEAD),
        free_count: u32_at(header, at::FREE_COUNT),
        next_auto_inc: u32_at(header, at::NEXT_AUTO_INC),
        last_row_version: u64::from_le_bytes(array_at(header, at::LAST_ROW_VERSION)),
    })
}

pub(super) fn write_counters(sink: &mut impl Sink, new: &Counters) -> Result<()> {
    let old = read_counters(sink)?;
    for (offset, before, after) in [
        (at::SLOTS, old.slots, new.slots),
        (at::FREE_HEAD, old.free_head, new.free_head),
        (at::FREE_COUNT, old.free_count, new.free_count),
        (at::NEXT_AUTO_INC, old.next_auto_inc, new.next_auto_inc),
    ] {
        if before != after {
            sink.write(offset as u64, &after.to_le_bytes())?;
        }
    }
    if old.last_row_version != new.last_row_version {
        sink.write(at::LAST_ROW_VERSION as u64, &new.last_row_version.to_le_bytes())?;
    }
    Ok(())
}

pub(super) fn read_header(source: &mut impl Source, code_page: CodePage) -> Result<Header> {
    let (name, size) = (source.name(), source.size()?);
    if size < HEADER_LENGTH as u64 {
        fail!(DEUCE_DAMAGED_TABLE, "{name} is not an ADT table: it has only {size} bytes");
    }
    let header: [u8; HEADER_LENGTH] = array_at(source.bytes(0, HEADER_LENGTH)?, 0);
    if !header.starts_with(SIGNATURE) {
        fail!(DEUCE_DAMAGED_TABLE, "{name} is not an ADT table: it does not start with \"Advantage Table\"");
    }
    let (version, flags) = (u32_at(&header, at::VERSION), u32_at(&header, at::FLAGS));
    let has_cipher = header[at::CIPHER] != 0 || u32_at(&header, at::EXTENSION_LENGTH) != 0;
    if version == VERSION_AES || flags & FLAGS_ENCRYPTED != 0 || has_cipher {
        fail!(AE_TABLE_ENCRYPTED, "{name} is encrypted, which is not supported");
    }
    let binding = match version {
        VERSION_FREE => None,
        VERSION_BOUND => Some(read_binding(&header)),
        _ => return Err(damaged(&name, format_args!("its version, {version}, is unknown"))),
    };

    let field_count = usize::from(u16_at(&header, at::FIELD_COUNT));
    let descriptors_length = field_count * DESCRIPTOR_LENGTH;
    let first_record = u64::from(u32_at(&header, at::FIRST_RECORD));
    if first_record != (HEADER_LENGTH + descriptors_length) as u64 {
        return Err(damaged(&name, format_args!("records cannot start at {first_record} after {field_count} fields")));
    }
    if size < first_record {
        return Err(damaged(&name, "it ends within its field descriptors"));
    }
    let descriptors = source.bytes(HEADER_LENGTH as u64, descriptors_length)?.chunks(DESCRIPTOR_LENGTH);
    let fields = descriptors.map(|descriptor| read_field(&name, descriptor, code_page)).collect::<Result<_>>()?;
    let layout = Layout {
        fields,
        record_length: u32_at(&header, at::RECORD_LENGTH) as usize,
        code_page,
        format: TableFormat::Adt,
    };
    layout.validate().map_err(|error| damaged(&name, error))?;

    let may_spill = |kind| kind == FieldType::ObsoleteVarChar && flags & FLAG_MEMO != 0;
    let has_memo = layout.fields.iter().any(|field| field.kind.is_memo() || may_spill(field.kind));
    Ok(Header { first_record, layout, binding, has_memo, memo_format: MemoFormat::Adm, dbf: None })
}

fn read_field(file: &str, descriptor: &[u8], code_page: CodePage) -> Result<Field> {
    let name = code_page.decode(before_nul(&descriptor[..NAME_LIMIT])).into_owned();
    let code = u16_at(descriptor, descriptor_at::TYPE);
    let Some(kind) = FieldType::from_code(code) else {
        fail!(DEUCE_UNKNOWN_FIELD_TYPE, "{file}: field {name} has the unknown type {code}");
    };
    let size = usize::from(u16_at(descriptor, descriptor_at::SIZE));
    let mut decimals = u16_at(descriptor, descriptor_at::DECIMALS);
    if kind.is_memo() {
        if (decimals == COMPRESSED_MARK) != (size == COMPRESSED_REFERENCE_LENGTH) {
            return Err(damaged(file, format_args!("the size of field {name} disagrees with its compression")));
        }
        decimals = 0;
    }
    Ok(Field {
        name,
        kind,
        offset: u16_at(descriptor, descriptor_at::OFFSET).into(),
        size,
        decimals,
        dbf: DbfTraits::default(),
    })
}

/// The bytes of an empty, free table.
pub fn create(layout: &Layout) -> Result<Vec<u8>> {
    create_with_first_auto_inc(layout, 1)
}

pub fn create_with_first_auto_inc(layout: &Layout, first_auto_inc: u32) -> Result<Vec<u8>> {
    layout.validate()?;
    let first_record = HEADER_LENGTH + layout.fields.len() * DESCRIPTOR_LENGTH;
    let mut file = vec![0; first_record];
    let (header, descriptors) = file.split_at_mut(HEADER_LENGTH);
    let mut flags = FLAG_NEWER_ENGINE;
    for (field, descriptor) in layout.fields.iter().zip(descriptors.chunks_mut(DESCRIPTOR_LENGTH)) {
        let is_compressed = field.kind.is_memo() && field.size == COMPRESSED_REFERENCE_LENGTH;
        let decimals = if is_compressed { COMPRESSED_MARK } else { field.decimals };
        let name = layout.code_page.encode(&field.name).map_err(|error| error.within(&field.name))?;
        put(descriptor, 0, &name);
        put(descriptor, descriptor_at::TYPE, &field.kind.code().to_le_bytes());
        put(descriptor, descriptor_at::OFFSET, &(field.offset as u16).to_le_bytes());
        put(descriptor, descriptor_at::SIZE, &(field.size as u16).to_le_bytes());
        put(descriptor, descriptor_at::DECIMALS, &decimals.to_le_bytes());
        flags |= match field.kind {
            FieldType::AutoInc => FLAG_AUTO_INC,
            FieldType::RowVersion => FLAG_ROW_VERSION,
            FieldType::ModTime => FLAG_MOD_TIME,
            kind if kind.is_memo() || kind == FieldType::ObsoleteVarChar => FLAG_MEMO,
            _ => 0,
        };
    }
    put(header, 0, SIGNATURE);
    put(header, at::VERSION, &VERSION_FREE.to_le_bytes());
    put(header, at::FIRST_RECORD, &(first_record as u32).to_le_bytes());
    put(header, at::RECORD_LENGTH, &(layout.record_length as u32).to_le_bytes());
    if flags & FLAG_AUTO_INC != 0 {
        put(header, at::NEXT_AUTO_INC, &first_auto_inc.to_le_bytes());
    }
    put(header, at::FLAGS, &flags.to_le_bytes());
    put(header, at::ALWAYS_FOUR, &4u16.to_le_bytes());
    put(header, at::FIELD_COUNT, &(layout.fields.len() as u16).to_le_bytes());
    Ok(file)
}

/// Also answers for a table that is being rewritten, which leaves its binding as it is.
pub fn binding_of(source: &mut impl Source) -> Result<Option<Binding>> {
    match source.bytes(0, HEADER_LENGTH) {
        Ok(header) if header.starts_with(SEAL) => {
            Ok((u32_at(header, at::VERSION) == VERSION_BOUND).then(|| read_binding(header)))
        }
        _ => Ok(Header::read(source, CodePage::WESTERN, Some(TableFormat::Adt))?.binding),
    }
}

fn read_binding(header: &[u8]) -> Binding {
    let path = before_nul(&header[at::DICTIONARY_PATH..][..DICTIONARY_PATH_LENGTH]);
    let dictionary = str::from_utf8(path).map_or_else(|_| CodePage::WESTERN.decode(path).into_owned(), str::to_owned);
    Binding { dictionary, object_id: u32_at(header, at::OBJECT_ID) }
}

/// The parts of the header that [`write_binding`] writes.
const BINDING_PARTS: [Range<usize>; 2] = [at::VERSION..at::VERSION + 4, at::DICTIONARY_PATH..at::OBJECT_ID + 4];

/// The binding exactly as it is stored.
pub fn binding_bytes(header: &[u8; HEADER_LENGTH]) -> Vec<u8> {
    BINDING_PARTS.map(|part| &header[part]).concat()
}

/// False, with nothing changed, if `bytes` cannot have come from [`binding_bytes`].
pub fn put_binding_bytes(header: &mut [u8; HEADER_LENGTH], bytes: &[u8]) -> bool {
    let places = || BINDING_PARTS.into_iter().flatten();
    let fits = places().count() == bytes.len();
    places().zip(bytes).filter(|_| fits).for_each(|(place, byte)| header[place] = *byte);
    fits
}

/// Binds the table to a dictionary, or frees it.
pub fn write_binding(sink: &mut impl Sink, binding: Option<&Binding>) -> Result<()> {
    let mut bytes = [0; DICTIONARY_PATH_LENGTH + size_of::<u32>()];
    if let Some(Binding { dictionary, object_id }) = binding {
        // ANSI, as the vendor reads it, unless that loses characters or could be taken for UTF-8.
        let ansi = CodePage::WESTERN.encode(dictionary).ok().filter(|path| str::from_utf8(path).is_err());
        let path = ansi.as_deref().unwrap_or(dictionary.as_bytes());
        if path.len() >= DICTIONARY_PATH_LENGTH || path.contains(&0) {
            let (name, limit) = (sink.name(), DICTIONARY_PATH_LENGTH - 1);
            fail!(AE_INVALID_PATH, "{name} cannot record the path {dictionary:?}: it takes {limit} bytes, none NUL");
        }
        put(&mut bytes, 0, path);
        put(&mut bytes, DICTIONARY_PATH_LENGTH, &object_id.to_le_bytes());
    }
    sink.write(at::DICTIONARY_PATH as u64, &bytes)?;
    let version = if binding.is_some() { VERSION_BOUND } else { VERSION_FREE };
    sink.write(at::VERSION as u64, &version.to_le_bytes())
}

pub fn is_deleted(record: &[u8]) -> bool {
    record[0] & STATUS_DELETED != 0
}

pub(super) fn is_encrypted(record: &[u8]) -> bool {
    record[0] & STATUS_ENCRYPTED != 0
}

/// The slot after this one on the free list, or 0.
pub fn free_link(record: &[u8]) -> u32 {
    u32_at(record, 1)
}

pub(super) fn mark_live(record: &mut [u8]) {
    put(record, 0, &[STATUS_WRITTEN, 0, 0, 0, 0]);
}

pub fn mark_deleted(record: &mut [u8], next_free: u32) {
    record[0] = STATUS_WRITTEN | STATUS_DELETED;
    put(record, 1, &next_free.to_le_bytes());
}

#[cfg(test)]
mod tests;
