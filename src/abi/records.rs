//! Whole records: appending, writing, cancelling and deleting them, and their images.

use super::client::{Connection, Kind, with_each_or, with_order, with_owner, with_table};
use super::constants::ADS_PRESERVE_ERR;
use super::guard::{guard, guard_keeping_error};
use super::pointers::{Buffer, FieldName, Out, answer, answer_flag, bytes};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_PROPERTY_ID;
use crate::fail;

/// The operations of `AdsAccessVfpSystemField`, which the vendor does not publish.
const GET_NULL_FLAG: u32 = 1;
const SET_NULL_FLAG: u32 = 2;
const SET_FULL_FLAG: u32 = 3;
const GET_FULL_FLAG: u32 = 4;

#[unsafe(no_mangle)]
pub extern "system" fn AdsAppendRecord(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.append()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsWriteRecord(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.write()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsWriteAllRecords() -> u32 {
    guard(|| with_each_or(0, Connection::write_all).map(drop))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsFlushFileBuffers(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.flush()))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCancelUpdate(table: AdsHandle) -> u32 {
    AdsCancelUpdate90(table, 0)
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCancelUpdate90(table: AdsHandle, options: u32) -> u32 {
    // Following a relation would write the edit.
    let cancel = || with_owner(table, Kind::Table, |connection| connection.table(table, Kind::Table)?.cancel());
    if options & ADS_PRESERVE_ERR == 0 { guard(cancel) } else { guard_keeping_error(cancel) }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsRefreshRecord(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.refresh()))
}

/// Partial: the record of an ADT is deleted at once, so `AdsCancelUpdate` cannot bring it back.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDeleteRecord(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.delete()))
}

/// Partial: the deleted record of an ADT cannot be recalled, even before it is written.
#[unsafe(no_mangle)]
pub extern "system" fn AdsRecallRecord(table: AdsHandle) -> u32 {
    guard(|| with_table(table, |open| open.recall()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsRecordDeleted(table: AdsHandle, is_deleted: *mut u16) -> u32 {
    unsafe { answer_flag(is_deleted, || with_table(table, |open| open.is_deleted())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecord(table: AdsHandle, buffer: *mut u8, length: *mut u32) -> u32 {
    guard(|| with_table(table, |open| unsafe { Buffer::new(buffer, length) }?.put(open.table.record()?)))
}

/// Partial: memo and AutoInc fields keep their values.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetRecord(table: AdsHandle, image: *const u8, length: u32) -> u32 {
    let image = || unsafe { bytes(image, length as usize) };
    guard(|| {
        with_order(table, |open, order| match order {
            Some(order) => open.set_key_record(order, image()?),
            None => open.set_record(image()?),
        })
    })
}

unsafe fn put_blank(table: AdsHandle, buffer: *mut u8, mut length: u32, is_null: bool) -> u32 {
    guard(|| {
        let image = with_table(table, |open| open.table.blank_image(length as usize, is_null))?;
        unsafe { Buffer::new(buffer, &raw mut length) }?.put(&image)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsClearRecordBuffer(table: AdsHandle, buffer: *mut u8, length: u32) -> u32 {
    unsafe { put_blank(table, buffer, length, false) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNullRecord(table: AdsHandle, buffer: *mut u8, length: u32) -> u32 {
    unsafe { put_blank(table, buffer, length, true) }
}

/// Reads or sets one of a field's hidden bits in the host's image of a Visual FoxPro record. A field without them is
/// full, and never NULL.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsAccessVfpSystemField(
    table: AdsHandle,
    field: *const u8,
    image: *mut u8,
    operation: u32,
    flag: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let (layout, field) =
            with_table(table, |open| Ok((open.table.layout.clone(), open.table.position(FieldName::new(field)?)?)))?;
        let (out, mut record) = (Out::new(flag)?, bytes(image, layout.record_length)?.to_vec());
        match operation {
            GET_NULL_FLAG => return out.set(layout.is_marked_null(&record, field).into()),
            GET_FULL_FLAG => return out.set((!layout.is_marked_short(&record, field)).into()),
            SET_NULL_FLAG => layout.mark_null(&mut record, field, flag.read_unaligned() != 0),
            SET_FULL_FLAG => layout.mark_short(&mut record, field, flag.read_unaligned() == 0),
            _ => fail!(AE_INVALID_PROPERTY_ID, "{operation} is not an operation on the bits of a field"),
        }
        Buffer::new(image, &mut (record.len() as u32))?.put(&record)
    })
}

/// Partial: equal records have equal numbers, but not the vendor's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetRecordCRC(table: AdsHandle, crc: *mut u32, _options: u32) -> u32 {
    unsafe { answer(crc, || with_table(table, |open| open.record_crc())) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLastAutoinc(object: AdsHandle, value: *mut u32) -> u32 {
    let last = |connection: &mut Connection| match connection.statement(object) {
        Ok(statement) => Ok(statement.last_auto_inc.unwrap_or(0)),
        Err(_) => Ok(connection.table(object, Kind::Any)?.table.last_auto_inc),
    };
    unsafe { answer(value, || with_owner(object, Kind::Any, last)) }
}
