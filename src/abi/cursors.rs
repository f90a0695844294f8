//! What only a cursor can be asked. For all else it is a table.

use super::client::{Connection, Kind, OpenTable, with_owner, with_table};
use super::guard::guard;
use super::pointers::{Buffer, FieldName, Out, answer, answer_handle, answer_text};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_TABLE_HANDLE;
use crate::fail;

/// The rest of a ROWID is the record's number.
const ROW_ID_PREFIX_LENGTH: usize = 12;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSQLStatementHandle(cursor: AdsHandle, statement: *mut AdsHandle) -> u32 {
    unsafe { answer_handle(statement, || with_owner(cursor, Kind::Cursor, |owner| owner.statement_of(cursor))) }
}

/// Takes a cursor, or a statement that has one open.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSqlPeekStatement(sql: AdsHandle, is_live: *mut u8) -> u32 {
    let peek = |connection: &mut Connection| {
        let cursor = connection.statement(sql).ok().and_then(|statement| statement.cursor()).unwrap_or(sql);
        Ok(u8::from(connection.table(cursor, Kind::Cursor)?.table.is_live()))
    };
    unsafe { answer(is_live, || with_owner(sql, Kind::Cursor, peek)) }
}

/// A column of a static cursor is its own base.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBaseFieldNum(
    cursor: AdsHandle,
    column_name: *const u8,
    base_field_number: *mut u16,
) -> u32 {
    let number = |open: &mut OpenTable| {
        let position = open.table.position(unsafe { FieldName::new(column_name) }?)?;
        Ok(open.table.base_position(position) as u16 + 1)
    };
    unsafe { answer(base_field_number, || with_table(cursor, number)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBaseFieldName(
    table: AdsHandle,
    field: u16,
    name: *mut u8,
    buffer_length: *mut u16,
) -> u32 {
    let base_name = |open: &mut OpenTable| {
        let position = open.table.base_position(open.table.position(FieldName::Number(field.into()))?);
        Ok(open.table.base_layout().fields[position].name.clone())
    };
    unsafe { answer_text(name, buffer_length, || with_table(table, base_name)) }
}

/// While it is on, a live cursor has all the fields of its table, under their own names.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetBaseTableAccess(table: AdsHandle, access_base: u16) -> u32 {
    guard(|| {
        with_table(table, |open| {
            open.table.show_base_fields(access_base != 0);
            Ok(())
        })
    })
}

/// What the ROWIDs of a table or a live cursor start with.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetROWIDPrefix(table: AdsHandle, row_id_prefix: *mut u8, buffer_length: u16) -> u32 {
    let mut length = buffer_length;
    guard(|| {
        let row_id = with_table(table, |open| match open.table.public_file() {
            Some(info) => Ok(info.row_id.clone()),
            None => fail!(AE_INVALID_TABLE_HANDLE, "the rows of a static cursor have no ROWID"),
        })?;
        unsafe { Buffer::new(row_id_prefix, &raw mut length) }?
            .put_text(row_id.get(..ROW_ID_PREFIX_LENGTH).unwrap_or(&row_id))
    })
}

/// Runs the cursor's statement again, and replaces the handle.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRefreshView(cursor: *mut AdsHandle) -> u32 {
    guard(|| {
        let (out, old) = unsafe { (Out::new(cursor)?, cursor.read_unaligned()) };
        out.set(with_owner(old, Kind::Cursor, |connection| connection.execute_again(old))?)
    })
}
