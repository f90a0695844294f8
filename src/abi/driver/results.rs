//! The rows of a driver's statement. A value's buffer lasts until the next fetch.

use super::types::{ColumnInfo, DataInfo, DataType, DataValue, types_of};
use super::{count, status, value_or};
use crate::abi::client::{Cell, Connection, Kind, OpenTable, TextForm, with_owner};
use crate::abi::pointers::{FieldName, Length, Out, overwrite};
use crate::abi::types::AdsHandle;
use crate::codes::AE_INVALID_SQLCURSOR_HANDLE;
use crate::error::{Error, Result};
use crate::format::adm::MEMO_LIMIT;
use crate::storage::{Move, Respect};
use crate::value::{Field, FieldType};

const GUID_TEXT_LENGTH: usize = 36;
const MONEY_DIGITS: (usize, u16) = (19, 4);

fn cursor_of(connection: &mut Connection, statement: AdsHandle) -> Result<OpenTable<'_>> {
    let cursor = connection.statement(statement)?.cursor();
    let cursor = cursor.ok_or_else(|| Error::new(AE_INVALID_SQLCURSOR_HANDLE, "the statement has no result"))?;
    connection.table(cursor, Kind::Cursor)
}

fn with_result<T>(statement: AdsHandle, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    with_owner(statement, Kind::Statement, work)
}

fn column(index: u32) -> FieldName<'static> {
    FieldName::Number((index as usize).saturating_add(1))
}

/// 0 for a statement without a result.
#[unsafe(no_mangle)]
pub extern "system" fn ads_num_cols(statement: AdsHandle) -> u32 {
    count(|| {
        with_result(statement, |connection| match connection.statement(statement)?.cursor() {
            Some(_) => Ok(cursor_of(connection, statement)?.table.layout.fields.len() as u32),
            None => Ok(0),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_num_rows(statement: AdsHandle) -> u32 {
    count(|| with_result(statement, |connection| cursor_of(connection, statement)?.count_seen(None, Respect::Filters)))
}

/// `moves` is told whether a row was fetched before. Past an end it gives 0, and no error.
fn fetch(statement: AdsHandle, moves: impl FnOnce(&mut OpenTable, bool) -> Result<()>) -> u32 {
    value_or(0, || {
        with_result(statement, |connection| {
            let state = &mut connection.statement(statement)?.driver;
            state.cells.iter_mut().for_each(|cell| cell.bytes.clear());
            let has_fetched = std::mem::replace(&mut state.has_fetched, true);
            let mut open = cursor_of(connection, statement)?;
            moves(&mut open, has_fetched)?;
            Ok(u32::from(!open.table.row.at_bof && !open.table.row.at_eof))
        })
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_fetch_next(statement: AdsHandle) -> u32 {
    fetch(statement, |open, has_fetched| match has_fetched && !open.table.row.at_eof {
        true => open.go(None, Move::Skip(1)),
        false => Ok(()),
    })
}

/// Rows count from 1, and from -1 at the end. 0 is before the first.
#[unsafe(no_mangle)]
pub extern "system" fn ads_fetch_absolute(statement: AdsHandle, row: u32) -> u32 {
    fetch(statement, |open, _| {
        let row = row.cast_signed();
        open.go(None, if row < 0 { Move::Bottom } else { Move::Top })?;
        let steps = if row < 0 { row + 1 } else { row - 1 };
        if open.table.row.at_eof { Ok(()) } else { open.go(None, Move::Skip(steps)) }
    })
}

/// A statement has one result at most, so it gives 0.
#[unsafe(no_mangle)]
pub extern "system" fn ads_get_next_result(statement: AdsHandle) -> u32 {
    value_or(0, || with_result(statement, |connection| connection.statement(statement).map(|_| 0)))
}

/// The most bytes that a value has, or for an exact number its digits, and its decimals.
fn size_of(field: &Field) -> (usize, u16) {
    match field.kind {
        kind if kind.is_memo() => (MEMO_LIMIT, 0),
        FieldType::NChar | FieldType::NVarChar => (field.declared_length() * 2, 0),
        FieldType::Guid => (GUID_TEXT_LENGTH, 0),
        FieldType::Money => MONEY_DIGITS,
        _ => (field.declared_length(), field.decimals),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_get_column_info(statement: AdsHandle, index: u32, out: *mut ColumnInfo) -> u32 {
    status(|| {
        with_result(statement, |connection| {
            let name = connection.statement(statement)?.driver.column_names.get(index as usize).map(|it| it.as_ptr());
            let table = &*cursor_of(connection, statement)?.table;
            let field = table.field(column(index))?;
            let ((data_type, native_type), (size, scale)) = (types_of(field.kind), size_of(field));
            unsafe { Out::new(out) }?.set(ColumnInfo {
                name: name.ok_or_else(not_run_by_driver)?,
                data_type: data_type as i32,
                native_type: native_type as i32,
                precision: u16::saturate(size),
                scale,
                max_size: u32::saturate(size),
                is_nullable: u32::from(table.layout.format.is_adt() || field.dbf.null_bit.is_some()),
            })
        })
    })
}

fn not_run_by_driver() -> Error {
    Error::new(AE_INVALID_SQLCURSOR_HANDLE, "the statement's result is not from ads_execute")
}

fn read(open: &mut OpenTable, name: FieldName, data_type: DataType, bytes: &mut Vec<u8>) -> Result<()> {
    let mut keep = |given: &[u8]| {
        bytes.extend(given);
        Ok(())
    };
    match (data_type, data_type.fixed_size()) {
        (DataType::Double, _) => keep(&open.table.double(name)?.to_le_bytes()),
        (DataType::Unsigned8, _) => keep(&[open.table.logical(name)?.into()]),
        (_, Some(size)) => keep(&open.table.integer(name, i64::from)?.to_le_bytes()[..size]),
        (DataType::Binary, _) => keep(open.raw(name)?),
        (DataType::WideString, _) => open
            .wide_text(name, TextForm::Field, 0, |units| units.iter().try_for_each(|unit| keep(&unit.to_le_bytes()))),
        (DataType::Decimal, _) => open.narrow_text(name, TextForm::Field, 0, |text, _| keep(text.trim_ascii())),
        _ => open.narrow_text(name, TextForm::Field, 0, |text, _| keep(text)),
    }
}

fn cell_of(connection: &mut Connection, statement: AdsHandle, index: u32) -> Result<&mut Cell> {
    connection.statement(statement)?.driver.cells.get_mut(index as usize).ok_or_else(not_run_by_driver)
}

/// A value is read once for each row, however many pieces it is taken in.
fn with_cell<T>(statement: AdsHandle, index: u32, take: impl FnOnce(&mut Cell, DataType) -> Result<T>) -> Result<T> {
    with_result(statement, |connection| {
        let name = column(index);
        let (data_type, _) = types_of(cursor_of(connection, statement)?.table.field(name)?.kind);
        if cell_of(connection, statement, index)?.bytes.is_empty() {
            let (mut open, mut bytes) = (cursor_of(connection, statement)?, Vec::new());
            let is_null = open.table.is_null(name)?;
            if !is_null {
                read(&mut open, name, data_type, &mut bytes)?;
            }
            let length = bytes.len() as u64;
            bytes.extend([0, 0]);
            *cell_of(connection, statement, index)? = Cell { bytes, length, is_null: is_null.into() };
        }
        take(cell_of(connection, statement, index)?, data_type)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_get_column(statement: AdsHandle, index: u32, out: *mut DataValue) -> u32 {
    status(|| {
        with_cell(statement, index, |cell, data_type| {
            unsafe { Out::new(out) }?.set(DataValue {
                buffer: cell.bytes.as_mut_ptr(),
                buffer_size: cell.bytes.len(),
                length: (&raw mut cell.length).cast(),
                data_type: data_type as i32,
                is_null: (&raw mut cell.is_null).cast(),
            })
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_get_data_info(statement: AdsHandle, index: u32, out: *mut DataInfo) -> u32 {
    status(|| {
        with_cell(statement, index, |cell, data_type| {
            let info =
                DataInfo { data_type: data_type as i32, is_null: cell.is_null as u32, data_size: cell.length as u32 };
            unsafe { Out::new(out) }?.set(info)
        })
    })
}

/// Gives the number of bytes copied, which is 0 past the end of the value.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_get_data(
    statement: AdsHandle,
    index: u32,
    offset: u32,
    buffer: *mut u8,
    size: u32,
) -> u32 {
    count(|| {
        with_cell(statement, index, |cell, _| {
            let rest = cell.bytes.get(offset as usize..cell.length as usize).unwrap_or_default();
            let piece = &rest[..rest.len().min(size as usize)];
            unsafe { overwrite(buffer, piece) }.map(|()| piece.len() as u32)
        })
    })
}
