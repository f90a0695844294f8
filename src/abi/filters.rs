//! Filters, plain and optimised.

use std::ffi::c_void;

use super::client::{OpenTable, with_order, with_table};
use super::constants::*;
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, Length, Out, answer_flag, bytes, terminated, text, wide_text};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_OPTION, AE_UNICODE_CONVERSION};
use crate::error::{Error, Result};
use crate::expr::Optimization;
use crate::fail;
use crate::storage::{AofChange, AofKind, Customization};

#[derive(Clone, Copy)]
enum Encoding {
    Ansi,
    Utf8,
    Utf16,
}

impl Encoding {
    /// `options` may have no other bits than an encoding's and those of `others`.
    fn of(options: u32, others: u32) -> Result<Self> {
        match options & !others {
            0 => Ok(Self::Ansi),
            ADS_ENCODE_UTF8 => Ok(Self::Utf8),
            ADS_ENCODE_UTF16 => Ok(Self::Utf16),
            _ => fail!(AE_INVALID_OPTION, "{options:#x} is not a set of options for a filter"),
        }
    }

    unsafe fn read(self, start: *const c_void) -> Result<String> {
        match self {
            Self::Ansi => Ok(unsafe { text(start.cast()) }?.into_owned()),
            Self::Utf16 => unsafe { wide_text(start.cast(), None) },
            Self::Utf8 => String::from_utf8(unsafe { terminated(start.cast()) }?.to_vec())
                .map_err(|cause| Error::new(AE_UNICODE_CONVERSION, format!("the filter is not UTF-8: {cause}"))),
        }
    }

    /// Programs tell by the length whether there is a filter, so a failure makes that 0.
    unsafe fn put(self, buffer: *mut c_void, length: *mut impl Length, text: Result<String>) -> Result<()> {
        let narrow = unsafe { Buffer::new(buffer.cast::<u8>(), length) }?;
        let text = text.or_else(|error| narrow.set_length(0).and(Err(error)))?;
        match self {
            Self::Ansi => narrow.put_terminated(&host::ansi().encode(&text)?),
            Self::Utf8 => narrow.put_terminated(text.as_bytes()),
            Self::Utf16 => unsafe { Buffer::new(buffer.cast::<u16>(), length) }?
                .put_terminated(&text.encode_utf16().collect::<Vec<_>>()),
        }
    }
}

const AOF_OPTIONS: u32 =
    ADS_RESOLVE_IMMEDIATE | ADS_RESOLVE_DYNAMIC | ADS_KEYSET_AOF | ADS_FIXED_AOF | ADS_KEEP_AOF_PLAN;

fn aof_kind(options: u32) -> Result<AofKind> {
    match (options & (ADS_RESOLVE_IMMEDIATE | ADS_RESOLVE_DYNAMIC), options & (ADS_KEYSET_AOF | ADS_FIXED_AOF)) {
        (ADS_RESOLVE_IMMEDIATE, ADS_DYNAMIC_AOF) => Ok(AofKind::Dynamic),
        (ADS_RESOLVE_DYNAMIC, ADS_DYNAMIC_AOF) => Ok(AofKind::Lazy),
        (ADS_RESOLVE_IMMEDIATE | ADS_RESOLVE_DYNAMIC, ADS_KEYSET_AOF) => Ok(AofKind::Keyset),
        (ADS_RESOLVE_IMMEDIATE | ADS_RESOLVE_DYNAMIC, ADS_FIXED_AOF) => Ok(AofKind::Fixed),
        _ => fail!(AE_INVALID_OPTION, "the options {options:#x} need one way to resolve, and at most one type"),
    }
}

fn level_number(level: Optimization) -> u16 {
    match level {
        Optimization::Full => ADS_OPTIMIZED_FULL,
        Optimization::Part => ADS_OPTIMIZED_PART,
        Optimization::None => ADS_OPTIMIZED_NONE,
    }
}

fn text_of(table: AdsHandle, filter: for<'o> fn(&'o OpenTable) -> Result<&'o str>) -> Result<String> {
    with_table(table, |open| filter(open).map(str::to_owned))
}

unsafe fn report(table: AdsHandle, level: *mut u16, rest: *mut c_void, length: *mut impl Length, options: u32) -> u32 {
    guard(|| {
        let (encoding, level) = (Encoding::of(options, 0)?, unsafe { Out::cleared(level) }?);
        let text = with_table(table, |open| open.explain_aof(None))
            .and_then(|report| level.set(level_number(report.level)).map(|()| report.rest));
        if rest.is_null() { text.map(drop) } else { unsafe { encoding.put(rest, length, text) } }
    })
}

/// Partial: as `AdsSetFilter100`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetFilter(table: AdsHandle, filter: *const u8) -> u32 {
    unsafe { AdsSetFilter100(table, filter.cast(), 0) }
}

/// Partial: the expression must be logical, and may name no memo field.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetFilter100(table: AdsHandle, filter: *const c_void, options: u32) -> u32 {
    guard(|| with_table(table, |open| open.set_filter(Some(&unsafe { Encoding::of(options, 0)?.read(filter) }?))))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetFilter(table: AdsHandle, filter: *mut u8, length: *mut u16) -> u32 {
    guard(|| unsafe { Encoding::Ansi.put(filter.cast(), length, text_of(table, |open| open.filter_text())) })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearFilter(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.set_filter(None)))
}

/// Partial: as `AdsSetAOF100`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetAOF(table: AdsHandle, filter: *const u8, options: u16) -> u32 {
    unsafe { AdsSetAOF100(table, filter.cast(), options.into()) }
}

/// Partial: the expression may name no memo field.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetAOF100(table: AdsHandle, filter: *const c_void, options: u32) -> u32 {
    guard(|| {
        with_table(table, |open| {
            let text = unsafe { Encoding::of(options, AOF_OPTIONS)?.read(filter) }?;
            open.set_aof(Some((&text, aof_kind(options)?)))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAOF(table: AdsHandle, filter: *mut u8, length: *mut u16) -> u32 {
    guard(|| unsafe { Encoding::Ansi.put(filter.cast(), length, text_of(table, |open| open.aof_text())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAOF100(
    table: AdsHandle,
    options: u32,
    filter: *mut c_void,
    length: *mut u32,
) -> u32 {
    guard(|| unsafe { Encoding::of(options, 0)?.put(filter, length, text_of(table, |open| open.aof_text())) })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearAOF(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.set_aof(None)))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsRefreshAOF(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.refresh_aof()))
}

/// Partial: not on a static cursor that has no index.
#[unsafe(no_mangle)]
pub extern "system" fn AdsActivateAOF(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.change_aof(AofChange::Activate(true))))
}

/// Partial: not on a static cursor that has no index.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDeactivateAOF(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.change_aof(AofChange::Activate(false))))
}

/// Partial: not on a static cursor that has no index.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCustomizeAOF(table: AdsHandle, count: u32, records: *const u32, option: u16) -> u32 {
    guard(|| {
        let how = match option {
            ADS_AOF_ADD_RECORD => Customization::Add,
            ADS_AOF_REMOVE_RECORD => Customization::Remove,
            ADS_AOF_TOGGLE_RECORD => Customization::Toggle,
            _ => fail!(AE_INVALID_OPTION, "{option} is not a way to customise a filter"),
        };
        let given = unsafe { bytes(records.cast(), (count as usize).saturating_mul(size_of::<u32>())) }?;
        let numbers: Vec<_> = given.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect();
        with_table(table, |open| open.change_aof(AofChange::Customize(&numbers, how)))
    })
}

/// Partial: not on a static cursor that has no index.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsRecordInAOF(table: AdsHandle, record_number: u32, is_in_aof: *mut u16) -> u32 {
    unsafe { answer_flag(is_in_aof, || with_table(table, |open| open.is_in_aof(record_number))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalAOF(table: AdsHandle, filter: *const u8, level: *mut u16) -> u32 {
    unsafe { AdsEvalAOF100(table, filter.cast(), 0, level) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalAOF100(
    table: AdsHandle,
    filter: *const c_void,
    options: u32,
    level: *mut u16,
) -> u32 {
    guard(|| {
        let (level, text) = unsafe { (Out::new(level)?, Encoding::of(options, AOF_OPTIONS)?.read(filter)?) };
        level.set(ADS_OPTIMIZED_NONE)?;
        level.set(level_number(with_table(table, |open| open.explain_aof(Some(&text)))?.level))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAOFOptLevel(
    table: AdsHandle,
    level: *mut u16,
    rest: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe { report(table, level, rest.cast(), length, 0) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetAOFOptLevel100(
    table: AdsHandle,
    level: *mut u16,
    rest: *mut c_void,
    length: *mut u32,
    options: u32,
) -> u32 {
    unsafe { report(table, level, rest, length, options) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsRecordVisible(object: AdsHandle, is_visible: *mut u16) -> u32 {
    unsafe { answer_flag(is_visible, || with_order(object, |open, order| open.is_visible(order))) }
}
