//! SQL statements. The `AdsSet*` calls bind their parameters.

use super::client::{Connection, Kind, Statement, with_connection, with_owner};
use super::constants::*;
use super::guard::guard;
use super::host;
use super::pointers::{Out, set_optional, terminated, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::{
    AE_CURSOR_NOT_CLOSED, AE_INVALID_CHARSETTYPE, AE_INVALID_CONSTRAIN_TYPE, AE_INVALID_LOCKTYPE, AE_INVALID_OPTION,
    AE_INVALID_READONLY_OPTION, AE_INVALID_RIGHTSOPTION, AE_INVALID_TABLETYPE, AE_NOT_PREPARED, AE_UNICODE_CONVERSION,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::session::parameter_names;

/// The byte order mark of UTF-16 text whose bytes are the other way round.
const SWAPPED_MARK: WideChar = 0xFFFE;

/// ANSI text, unless it starts with the mark of UTF-8, as a script from a file may.
unsafe fn sql_text(sql: *const u8) -> Result<String> {
    let bytes = unsafe { terminated(sql) }?;
    if !bytes.starts_with("\u{FEFF}".as_bytes()) {
        return Ok(host::ansi().decode(bytes).into_owned());
    }
    let text = str::from_utf8(bytes).map(str::to_owned);
    text.map_err(|cause| Error::new(AE_UNICODE_CONVERSION, format!("the SQL is marked as UTF-8, but is not: {cause}")))
}

unsafe fn wide_sql_text(sql: *const WideChar) -> Result<String> {
    if sql.is_null() || unsafe { sql.read_unaligned() } != SWAPPED_MARK {
        return unsafe { wide_text(sql, None) };
    }
    let units = (0..).map(|at| unsafe { sql.add(at).read_unaligned() }.swap_bytes());
    let units: Vec<_> = units.take_while(|unit| *unit != 0).collect();
    unsafe { wide_text(units.as_ptr(), Some(units.len())) }
}

fn with_statement<T>(handle: AdsHandle, work: impl FnOnce(&mut Statement) -> Result<T>) -> Result<T> {
    with_owner(handle, Kind::Statement, |connection| work(connection.statement(handle)?))
}

fn require_no_cursor(statement: &Statement) -> Result<()> {
    if statement.cursor().is_some() {
        fail!(AE_CURSOR_NOT_CLOSED, "the statement's cursor is still open; close it with AdsCloseTable");
    }
    Ok(())
}

fn prepared_text(statement: &Statement) -> Result<&str> {
    statement.text.as_deref().ok_or_else(|| Error::new(AE_NOT_PREPARED, "the statement is not prepared"))
}

/// The values that were bound pass to the new parameters from left to right, as the vendor documents.
fn prepare(statement: &mut Statement, text: String) -> Result<()> {
    require_no_cursor(statement)?;
    statement.text = None;
    let names = parameter_names(&text)?;
    let earlier = std::mem::take(&mut statement.parameters);
    statement.prepare(text, names);
    statement.parameters.iter_mut().zip(earlier).for_each(|(parameter, earlier)| parameter.value = earlier.value);
    Ok(())
}

/// The cursor, or 0 when there is no result or none is wanted.
fn execute(connection: &mut Connection, handle: AdsHandle, wants_cursor: bool) -> Result<AdsHandle> {
    let statement = connection.statement(handle)?;
    require_no_cursor(statement)?;
    let text = prepared_text(statement)?.to_owned();
    let bound: Vec<_> = statement.parameters.iter().map_while(|parameter| parameter.value.clone()).collect();
    match connection.session.execute(&text, &bound)? {
        Some(result) if wants_cursor => connection.open_cursor(Some(handle), result.layout, &result.rows),
        _ => Ok(0),
    }
}

/// Runs `text`, or without one what was prepared.
unsafe fn run(handle: AdsHandle, text: Option<Result<String>>, cursor: *mut AdsHandle) -> Result<()> {
    unsafe { set_optional(cursor, 0) };
    let opened = with_owner(handle, Kind::Statement, |connection| {
        if let Some(text) = text {
            prepare(connection.statement(handle)?, text?)?;
        }
        execute(connection, handle, !cursor.is_null())
    })?;
    unsafe { set_optional(cursor, opened) };
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateSQLStatement(connection: AdsHandle, statement: *mut AdsHandle) -> u32 {
    guard(|| unsafe { Out::cleared(statement) }?.set(with_connection(connection, Connection::open_statement)?))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseSQLStatement(statement: AdsHandle) -> u32 {
    guard(|| with_owner(statement, Kind::Statement, |connection| connection.close_statement(statement)))
}

/// Partial: only `EXECUTE PROCEDURE`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQL(statement: AdsHandle, sql: *const u8) -> u32 {
    guard(|| with_statement(statement, |statement| prepare(statement, unsafe { sql_text(sql) }?)))
}

/// Partial: only `EXECUTE PROCEDURE`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQLW(statement: AdsHandle, sql: *const WideChar) -> u32 {
    guard(|| with_statement(statement, |statement| prepare(statement, unsafe { wide_sql_text(sql) }?)))
}

/// Partial: only the procedures in docs/procedures.md.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExecuteSQL(statement: AdsHandle, cursor: *mut AdsHandle) -> u32 {
    guard(|| unsafe { run(statement, None, cursor) })
}

/// Partial: only the procedures in docs/procedures.md.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExecuteSQLDirect(statement: AdsHandle, sql: *const u8, cursor: *mut AdsHandle) -> u32 {
    guard(|| unsafe { run(statement, Some(sql_text(sql)), cursor) })
}

/// Partial: only the procedures in docs/procedures.md.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExecuteSQLDirectW(
    statement: AdsHandle,
    sql: *const WideChar,
    cursor: *mut AdsHandle,
) -> u32 {
    guard(|| unsafe { run(statement, Some(wide_sql_text(sql)), cursor) })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearSQLParams(statement: AdsHandle) -> u32 {
    guard(|| {
        with_statement(statement, |statement| {
            statement.parameters.iter_mut().for_each(|parameter| parameter.value = None);
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumParams(statement: AdsHandle, count: *mut u16) -> u32 {
    guard(|| {
        let count = unsafe { Out::new(count) }?;
        with_statement(statement, |statement| {
            prepared_text(statement).and_then(|_| count.set(statement.parameters.len() as u16))
        })
    })
}

/// For a setting that governs only the tables that a query opens. No procedure opens one that way.
fn check_setting(statement: AdsHandle, value: u16, last: u16, code: u32) -> u32 {
    guard(|| {
        with_statement(statement, |_| match value <= last {
            true => Ok(()),
            false => fail!(code, "{value} is not among the values of this setting, which end at {last}"),
        })
    })
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableType(statement: AdsHandle, table_type: u16) -> u32 {
    check_setting(statement, table_type, ADS_VFP, AE_INVALID_TABLETYPE)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableCharType(statement: AdsHandle, character_type: u16) -> u32 {
    check_setting(statement, character_type, ADS_MAX_CHAR_SETS, AE_INVALID_CHARSETTYPE)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableLockType(statement: AdsHandle, lock_type: u16) -> u32 {
    check_setting(statement, lock_type, ADS_PROPRIETARY_LOCKING, AE_INVALID_LOCKTYPE)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableRights(statement: AdsHandle, rights: u16) -> u32 {
    check_setting(statement, rights, ADS_IGNORERIGHTS, AE_INVALID_RIGHTSOPTION)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtSetTableReadOnly(statement: AdsHandle, read_only: u16) -> u32 {
    check_setting(statement, read_only, ADS_CURSOR_READWRITE, AE_INVALID_READONLY_OPTION)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtConstrainUpdates(statement: AdsHandle, constrain: u16) -> u32 {
    check_setting(statement, constrain, ADS_NO_CONSTRAIN, AE_INVALID_CONSTRAIN_TYPE)
}

/// Partial: checked, but no statement depends on it yet.
#[unsafe(no_mangle)]
pub extern "system" fn AdsStmtReadAllColumns(statement: AdsHandle, columns: u16) -> u32 {
    check_setting(statement, columns, ADS_READ_SELECT_COLUMNS, AE_INVALID_OPTION)
}
