//! The 32 bytes that describe each field of a DBF.

use super::{PREFIX_LENGTH, SHORT_DATE_SIZE};
use crate::codes::{AE_INVALID_FIELDDEF, DEUCE_UNKNOWN_FIELD_TYPE};
use crate::error::Result;
use crate::fail;
use crate::format::integers::{put, u16_at};
use crate::format::table::{before_nul, damaged};
use crate::format::{Layout, TableFormat};
use crate::value::{CodePage, DbfTraits, Field, FieldType};

pub const DESCRIPTOR_LENGTH: usize = 32;
/// Bytes in a field's name.
pub const NAME_LIMIT: usize = 10;

/// Offsets in a descriptor, which starts with the name.
mod at {
    pub const LETTER: usize = 11;
    pub const OFFSET: usize = 12;
    pub const SIZE: usize = 16;
    pub const DECIMALS: usize = 17;
    pub const FLAGS: usize = 18;
    pub const NEXT_AUTO_INC: usize = 19;
    /// The vendor's `B` or `I`, for a memo that is Binary or Image.
    pub const MEMO_KIND: usize = 19;
    pub const STEP: usize = 23;
}

const FLAG_HIDDEN: u8 = 0x01;
const FLAG_NULLABLE: u8 = 0x02;
const FLAG_BINARY: u8 = 0x04;
const FLAG_AUTO_INC: u8 = 0x08;

/// Visual FoxPro's hidden field, with a bit for each nullable field and each of variable length.
const BITS_NAME: &[u8] = b"_NullFlags";
const BITS_LETTER: u8 = b'0';

/// The type byte of a new field, or `None` if the format has no such type.
pub fn letter_for(format: TableFormat, field: &Field) -> Option<u8> {
    let is_vfp = format == TableFormat::Vfp;
    Some(match field.kind {
        FieldType::Character => b'C',
        FieldType::Numeric if field.dbf.letter == b'F' => b'F',
        FieldType::Numeric => b'N',
        FieldType::Logical => b'L',
        FieldType::Date if field.size == SHORT_DATE_SIZE && !is_vfp => b'V',
        FieldType::Date => b'D',
        FieldType::Integer => b'I',
        FieldType::Double => b'B',
        FieldType::Binary if field.dbf.letter == b'G' => b'G',
        FieldType::Binary if is_vfp => b'W',
        FieldType::Image if is_vfp || field.dbf.letter == b'P' => b'P',
        FieldType::Memo | FieldType::Binary | FieldType::Image => b'M',
        FieldType::AutoInc if is_vfp => b'I',
        FieldType::Money if is_vfp || field.dbf.letter == b'Y' => b'Y',
        FieldType::Timestamp if is_vfp || field.dbf.letter == b'T' => b'T',
        FieldType::VarChar if is_vfp => b'V',
        FieldType::VarBinary if is_vfp => b'Q',
        // The vendor's extensions have the numbers of their types.
        FieldType::LongInt | FieldType::Guid | FieldType::NChar | FieldType::NVarChar | FieldType::NMemo => {
            field.kind.code() as u8
        }
        _ => return None,
    })
}

fn kind_of(descriptor: &[u8; DESCRIPTOR_LENGTH], is_vfp: bool) -> Option<FieldType> {
    Some(match (descriptor[at::LETTER], descriptor[at::SIZE]) {
        (b'C', _) => FieldType::Character,
        (b'N' | b'F', _) => FieldType::Numeric,
        (b'L', _) => FieldType::Logical,
        (b'D', 8) => FieldType::Date,
        (b'V', _) if is_vfp => FieldType::VarChar,
        (b'V', 3) => FieldType::Date,
        (b'Q', _) if is_vfp => FieldType::VarBinary,
        (b'I', 4) if is_vfp && descriptor[at::FLAGS] & FLAG_AUTO_INC != 0 => FieldType::AutoInc,
        (b'I', 4) => FieldType::Integer,
        (b'B', 8) => FieldType::Double,
        (b'Y', 8) => FieldType::Money,
        (b'T', 8) => FieldType::Timestamp,
        (b'M', _) if descriptor[at::MEMO_KIND] == b'B' => FieldType::Binary,
        (b'M', _) if descriptor[at::MEMO_KIND] == b'I' => FieldType::Image,
        (b'M', _) => FieldType::Memo,
        (b'G' | b'W', _) => FieldType::Binary,
        (b'P', _) => FieldType::Image,
        (code @ (0x13 | 0x1A..=0x1D), _) => FieldType::from_code(code.into())?,
        _ => return None,
    })
}

/// Whether the byte for decimals continues the size.
fn has_wide_size(kind: FieldType) -> bool {
    matches!(kind, FieldType::Character | FieldType::NChar | FieldType::NVarChar)
}

/// Also gives the place of the next AutoInc value, from the first descriptor on.
pub fn read_all(
    file: &str,
    descriptors: &[[u8; DESCRIPTOR_LENGTH]],
    format: TableFormat,
    code_page: CodePage,
) -> Result<(Layout, Option<usize>)> {
    let is_vfp = format == TableFormat::Vfp;
    let mut layout = Layout { fields: Vec::new(), record_length: PREFIX_LENGTH, code_page, format };
    let (mut bits, mut auto_inc_offset) = (0..0, None);
    for (index, descriptor) in descriptors.iter().enumerate() {
        let name = code_page.decode(before_nul(&descriptor[..at::LETTER]).trim_ascii_end()).into_owned();
        let (letter, offset, size) = (descriptor[at::LETTER], layout.record_length, descriptor[at::SIZE].into());
        if is_vfp && letter == BITS_LETTER && bits.is_empty() {
            layout.record_length += size;
            bits = offset..layout.record_length;
            continue;
        }
        let Some(kind) = kind_of(descriptor, is_vfp) else {
            let letter = letter.escape_ascii();
            fail!(DEUCE_UNKNOWN_FIELD_TYPE, "{file}: field {name} has the unknown type '{letter}' with {size} bytes");
        };
        if kind == FieldType::AutoInc
            && auto_inc_offset.replace(index * DESCRIPTOR_LENGTH + at::NEXT_AUTO_INC).is_some()
        {
            fail!(DEUCE_UNKNOWN_FIELD_TYPE, "{file}: field {name} is a second AutoInc, which is not supported");
        }
        let flags = if is_vfp { descriptor[at::FLAGS] } else { 0 };
        let dbf = DbfTraits {
            letter,
            null_bit: (flags & FLAG_NULLABLE != 0).then_some(0),
            length_bit: None,
            is_untranslated: flags & FLAG_BINARY != 0 && kind.has_code_page(),
            step: if kind == FieldType::AutoInc { descriptor[at::STEP] } else { 0 },
        };
        let size = if has_wide_size(kind) { u16_at(descriptor, at::SIZE).into() } else { size };
        let has_decimals = matches!(kind, FieldType::Numeric | FieldType::Double | FieldType::Money);
        let decimals = if has_decimals { descriptor[at::DECIMALS].into() } else { 0 };
        layout.fields.push(Field { name, kind, offset, size, decimals, dbf });
        layout.record_length += size;
    }
    if layout.assign_bits(bits.start) > bits.len() {
        return Err(damaged(file, "its field _NullFlags is missing or too short"));
    }
    Ok((layout, auto_inc_offset))
}

/// The layout has its fields one after the other, and any bits last.
pub fn write_all(layout: &Layout, first_auto_inc: u32, file: &mut Vec<u8>) -> Result<()> {
    let is_vfp = layout.format == TableFormat::Vfp;
    let mut end = PREFIX_LENGTH;
    let begin = |name: &[u8], letter: u8, offset: usize, size: usize| {
        let mut descriptor = [0; DESCRIPTOR_LENGTH];
        put(&mut descriptor, 0, name);
        descriptor[at::LETTER] = letter;
        put(&mut descriptor, at::OFFSET, &(offset as u32).to_le_bytes());
        put(&mut descriptor, at::SIZE, &(size as u16).to_le_bytes());
        descriptor
    };
    for field in &layout.fields {
        let (name, DbfTraits { letter, .. }) = (layout.code_page.encode(&field.name)?, field.dbf);
        if name.len() > NAME_LIMIT || field.offset != end || letter_for(layout.format, field) != Some(letter) {
            fail!(AE_INVALID_FIELDDEF, "field {} cannot be described in a DBF", field.name);
        }
        let mut descriptor = begin(&name, letter, field.offset, field.size);
        if !has_wide_size(field.kind) {
            descriptor[at::DECIMALS] = field.decimals as u8;
        }
        let flag = |is_set: bool, flag: u8| if is_set && is_vfp { flag } else { 0 };
        descriptor[at::FLAGS] = flag(field.dbf.null_bit.is_some(), FLAG_NULLABLE)
            | flag(field.dbf.is_untranslated || b"IBYTQW".contains(&letter), FLAG_BINARY)
            | flag(field.kind == FieldType::AutoInc, FLAG_AUTO_INC);
        match (field.kind, letter) {
            (FieldType::AutoInc, _) => {
                put(&mut descriptor, at::NEXT_AUTO_INC, &first_auto_inc.to_le_bytes());
                descriptor[at::STEP] = field.dbf.step.max(1);
            }
            (FieldType::Binary, b'M') => descriptor[at::MEMO_KIND] = b'B',
            (FieldType::Image, b'M') => descriptor[at::MEMO_KIND] = b'I',
            _ => {}
        }
        file.extend(descriptor);
        end += field.size;
    }
    if end < layout.record_length {
        let Ok(size) = u8::try_from(layout.record_length - end) else {
            fail!(AE_INVALID_FIELDDEF, "too many fields are nullable or of variable length");
        };
        let mut descriptor = begin(BITS_NAME, BITS_LETTER, end, size.into());
        descriptor[at::FLAGS] = FLAG_HIDDEN | FLAG_BINARY;
        file.extend(descriptor);
    }
    Ok(())
}
