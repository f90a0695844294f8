//! Custom keys, and what programs ask of an index beyond its definition: segments, primary keys and full text.

use std::ffi::c_void;

use super::client::{Kind, with_index, with_owner, with_table};
use super::constants::ADS_FTS_INDEX;
use super::guard::guard;
use super::host;
use super::pointers::*;
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_INVALID_INDEX_TYPE, AE_INVALID_OPTION, AE_NOT_IMPLEMENTED};
use crate::error::{Error, Result};
use crate::fail;

fn set_custom_key(index: AdsHandle, is_wanted: bool) -> u32 {
    guard(|| with_index(index, |open, info| open.set_custom_key(info, is_wanted)))
}

/// Partial: not inside a transaction.
#[unsafe(no_mangle)]
pub extern "system" fn AdsAddCustomKey(index: AdsHandle) -> u32 {
    set_custom_key(index, true)
}

/// Partial: not inside a transaction.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDeleteCustomKey(index: AdsHandle) -> u32 {
    set_custom_key(index, false)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexNullable(index: AdsHandle, is_nullable: *mut u16) -> u32 {
    unsafe { answer_flag(is_nullable, || with_index(index, |_, info| Ok(info.spec.nullable))) }
}

/// No index is, since Deuce evaluates every key itself.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexUserDefined(index: AdsHandle, is_user_defined: *mut u16) -> u32 {
    unsafe { answer_flag(is_user_defined, || with_index(index, |_, _| Ok(false))) }
}

/// Partial: gives that of the table. A national order shows in the expression.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetIndexCollation(index: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || with_index(index, |open, _| Ok(open.table.options.collation.clone()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexPrimaryKey(index: AdsHandle, is_primary: *mut u16) -> u32 {
    unsafe { answer_flag(is_primary, || with_index(index, |open, info| open.is_primary_key(info))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetKeyColumn(table: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(buffer, length, || with_table(table, |open| open.key_columns())) }
}

/// Each field of a key, with the offset of its part.
fn segments(index: AdsHandle) -> Result<Vec<(usize, usize)>> {
    with_index(index, |open, info| Ok(info.maker(open.table.base_layout())?.field_offsets()))
}

fn segment(index: AdsHandle, number: u16) -> Result<(usize, usize)> {
    let found = segments(index)?.get(usize::from(number).wrapping_sub(1)).copied();
    found.ok_or_else(|| Error::new(AE_INVALID_OPTION, format!("the index has no segment {number}")))
}

/// A segment is a field of the key.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumSegments(index: AdsHandle, count: *mut u16) -> u32 {
    unsafe { answer(count, || Ok(u16::saturate(segments(index)?.len()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSegmentFieldname(
    index: AdsHandle,
    number: u16,
    buffer: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe {
        answer_text(buffer, length, || {
            let (field, _) = segment(index, number)?;
            with_index(index, |open, _| Ok(open.table.base_layout().fields[field].name.clone()))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSegmentOffset(index: AdsHandle, number: u16, offset: *mut u16) -> u32 {
    unsafe { answer(offset, || Ok(u16::saturate(segment(index, number)?.1))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSegmentFieldNumbers(index: AdsHandle, count: *mut u16, numbers: *mut u16) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(numbers, count) }?;
        buffer.put(&segments(index)?.iter().map(|(field, _)| u16::saturate(field + 1)).collect::<Vec<_>>())
    })
}

/// Every segment has the direction of its index.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsSegmentDescending(index: AdsHandle, number: u16, is_descending: *mut u16) -> u32 {
    let direction = |_| with_index(index, |_, info| Ok(info.definition.descending));
    unsafe { answer_flag(is_descending, || segment(index, number).and_then(direction)) }
}

fn full_text_handles(table: AdsHandle) -> Result<Vec<AdsHandle>> {
    let indexes = with_owner(table, Kind::Table, |connection| connection.indexes(table))?;
    Ok(indexes.into_iter().filter(|(_, info)| info.is_full_text).map(|(handle, _)| handle).collect())
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumFTSIndexes(table: AdsHandle, count: *mut u16) -> u32 {
    unsafe { answer(count, || Ok(u16::saturate(full_text_handles(table)?.len()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFTSIndexes(table: AdsHandle, indexes: *mut AdsHandle, count: *mut u16) -> u32 {
    guard(|| unsafe { Buffer::new(indexes, count) }?.put(&full_text_handles(table)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexFTS(index: AdsHandle, is_full_text: *mut u16) -> u32 {
    unsafe { answer_flag(is_full_text, || with_index(index, |_, info| Ok(info.is_full_text))) }
}

/// Refused: 5042. Deuce does not build full-text indexes.
#[unsafe(no_mangle)]
pub extern "system" fn AdsCreateFTSIndex(
    table: AdsHandle,
    _file_name: *mut u8,
    _tag: *mut u8,
    _field: *mut u8,
    _page_size: u32,
    _min_word_length: u32,
    _max_word_length: u32,
    _use_default_delim: u16,
    _delimiters: *mut c_void,
    _use_default_noise: u16,
    _noise_words: *mut c_void,
    _use_default_drop: u16,
    _drop_chars: *mut c_void,
    _use_default_conditionals: u16,
    _conditional_chars: *mut c_void,
    _collation: *mut u8,
    _reserved1: *mut u8,
    _options: u32,
) -> u32 {
    guard(|| {
        with_table(table, |_| {
            fail!(AE_NOT_IMPLEMENTED, "Deuce cannot build a full-text index; CONTAINS searches a field without one")
        })
    })
}

/// Partial: succeeds only on a table without a full-text index, where there is nothing to do.
#[unsafe(no_mangle)]
pub extern "system" fn AdsReindexFTS(table: AdsHandle, _page_size: u32) -> u32 {
    guard(|| match full_text_handles(table)?.len() {
        0 => Ok(()),
        _ => fail!(AE_NOT_IMPLEMENTED, "Deuce cannot build a full-text index; delete it with AdsDeleteIndex"),
    })
}

/// The first of `texts` receives the field's name, and the others the empty text that ends it.
unsafe fn answer_full_text<T: Copy + Default>(
    index: AdsHandle,
    (output, length): (*mut T, *mut u32),
    texts: [*mut *mut T; 7],
    [shortest_word, longest_word, options]: [*mut u32; 3],
    encode: impl Fn(&str) -> Vec<T>,
) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(output, length) }?;
        let (mut name, key_length) = with_index(index, |_, info| match info.is_full_text {
            true => Ok((encode(&info.definition.expression), info.spec.key_length)),
            false => fail!(AE_INVALID_INDEX_TYPE, "{} is not a full-text index", info.definition.tag),
        })?;
        name.push(T::default());
        buffer.put(&name)?;
        for (position, text) in texts.into_iter().enumerate() {
            unsafe { set_optional(text, output.add(if position == 0 { 0 } else { name.len() - 1 })) };
        }
        for (out, number) in [(shortest_word, 0), (longest_word, key_length as u32), (options, ADS_FTS_INDEX)] {
            unsafe { set_optional(out, number) };
        }
        Ok(())
    })
}

/// Partial: gives the field and the longest word. The shortest is 0, and the lists are empty.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFTSIndexInfo(
    index: AdsHandle,
    output: *mut u8,
    length: *mut u32,
    field: *mut *mut u8,
    shortest_word: *mut u32,
    longest_word: *mut u32,
    delimiters: *mut *mut u8,
    noise_words: *mut *mut u8,
    dropped: *mut *mut u8,
    conditional: *mut *mut u8,
    reserved1: *mut *mut u8,
    reserved2: *mut *mut u8,
    options: *mut u32,
) -> u32 {
    let texts = [field, delimiters, noise_words, dropped, conditional, reserved1, reserved2];
    let encode = |name: &str| encode_lossy(host::ansi(), name).into_owned();
    unsafe { answer_full_text(index, (output, length), texts, [shortest_word, longest_word, options], encode) }
}

/// Partial: as `AdsGetFTSIndexInfo`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFTSIndexInfoW(
    index: AdsHandle,
    output: *mut WideChar,
    length: *mut u32,
    field: *mut *mut WideChar,
    shortest_word: *mut u32,
    longest_word: *mut u32,
    delimiters: *mut *mut WideChar,
    noise_words: *mut *mut WideChar,
    dropped: *mut *mut WideChar,
    conditional: *mut *mut WideChar,
    reserved1: *mut *mut WideChar,
    reserved2: *mut *mut WideChar,
    options: *mut u32,
) -> u32 {
    let texts = [field, delimiters, noise_words, dropped, conditional, reserved1, reserved2];
    let encode = |name: &str| name.encode_utf16().collect();
    unsafe { answer_full_text(index, (output, length), texts, [shortest_word, longest_word, options], encode) }
}
