//! SQL statements. The `AdsSet*` calls bind their parameters.

use super::client::{Kind, Statement, with_connection, with_owner};
use super::guard::guard;
use super::host;
use super::pointers::{Out, answer, answer_handle, answer_text, overwrite, set_optional, terminated, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_NOT_IMPLEMENTED, AE_UNICODE_CONVERSION};
use crate::error::{Error, Result};
use crate::fail;
use crate::sql::lexer::{self, Lexer};

/// The byte order mark of UTF-16 text whose bytes are the other way round.
const SWAPPED_MARK: WideChar = 0xFFFE;

/// ANSI text, unless it starts with the mark of UTF-8, as a script from a file may.
pub(super) unsafe fn sql_text(sql: *const u8) -> Result<String> {
    let bytes = unsafe { terminated(sql) }?;
    if !bytes.starts_with("\u{FEFF}".as_bytes()) {
        return Ok(host::ansi().decode(bytes).into_owned());
    }
    let text = str::from_utf8(bytes).map(str::to_owned);
    text.map_err(|cause| Error::new(AE_UNICODE_CONVERSION, format!("the SQL is marked as UTF-8, but is not: {cause}")))
}

pub(super) unsafe fn wide_sql_text(sql: *const WideChar) -> Result<String> {
    if sql.is_null() || unsafe { sql.read_unaligned() } != SWAPPED_MARK {
        return unsafe { wide_text(sql, None) };
    }
    let units = (0..).map(|at| unsafe { sql.add(at).read_unaligned() }.swap_bytes());
    let units: Vec<_> = units.take_while(|unit| *unit != 0).collect();
    unsafe { wide_text(units.as_ptr(), Some(units.len())) }
}

pub(super) fn with_statement<T>(handle: AdsHandle, work: impl FnOnce(&mut Statement) -> Result<T>) -> Result<T> {
    with_owner(handle, Kind::Statement, |connection| work(connection.statement(handle)?))
}

fn prepare(handle: AdsHandle, text: Result<String>) -> Result<()> {
    with_owner(handle, Kind::Statement, |connection| connection.prepare(handle, text?))
}

fn verify(handle: AdsHandle, text: Result<String>) -> Result<()> {
    with_owner(handle, Kind::Statement, |connection| connection.verify(handle, &text?))
}

fn prepare_now(handle: AdsHandle, text: Result<String>, field_info: *mut u8) -> Result<()> {
    if !field_info.is_null() {
        fail!(AE_NOT_IMPLEMENTED, "a statement's columns are known only once it has run");
    }
    verify(handle, text.clone()).and_then(|()| prepare(handle, text))
}

/// Runs `text`, or without one what was prepared.
unsafe fn run(handle: AdsHandle, text: Option<Result<String>>, cursor: *mut AdsHandle) -> Result<()> {
    unsafe { set_optional(cursor, 0) };
    let opened = with_owner(handle, Kind::Statement, |connection| {
        if let Some(text) = text {
            connection.prepare(handle, text?)?;
        }
        connection.execute(handle, !cursor.is_null())
    })?;
    unsafe { set_optional(cursor, opened) };
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCreateSQLStatement(connection: AdsHandle, statement: *mut AdsHandle) -> u32 {
    guard(|| unsafe { Out::cleared(statement) }?.set(with_connection(connection, |it| it.open_statement())?))
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCloseSQLStatement(statement: AdsHandle) -> u32 {
    guard(|| with_owner(statement, Kind::Statement, |connection| connection.close_statement(statement)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQL(statement: AdsHandle, sql: *const u8) -> u32 {
    guard(|| prepare(statement, unsafe { sql_text(sql) }))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQLW(statement: AdsHandle, sql: *const WideChar) -> u32 {
    guard(|| prepare(statement, unsafe { wide_sql_text(sql) }))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExecuteSQL(statement: AdsHandle, cursor: *mut AdsHandle) -> u32 {
    guard(|| unsafe { run(statement, None, cursor) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExecuteSQLDirect(statement: AdsHandle, sql: *const u8, cursor: *mut AdsHandle) -> u32 {
    guard(|| unsafe { run(statement, Some(sql_text(sql)), cursor) })
}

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
    let markers = |statement: &mut Statement| statement.require_prepared().map(|()| statement.parameters.len() as u16);
    unsafe { answer(count, || with_statement(statement, markers)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsVerifySQL(statement: AdsHandle, sql: *const u8) -> u32 {
    guard(|| verify(statement, unsafe { sql_text(sql) }))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsVerifySQLW(statement: AdsHandle, sql: *const WideChar) -> u32 {
    guard(|| verify(statement, unsafe { wide_sql_text(sql) }))
}

/// Partial: checks the names and prepares. A buffer for the columns, whose form is not published, is refused.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQLNow(
    statement: AdsHandle,
    sql: *const u8,
    field_info: *mut u8,
    _field_info_length: *mut u16,
) -> u32 {
    guard(|| prepare_now(statement, unsafe { sql_text(sql) }, field_info))
}

/// Partial: as `AdsPrepareSQLNow`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsPrepareSQLNowW(
    statement: AdsHandle,
    sql: *const WideChar,
    field_info: *mut u8,
    _field_info_length: *mut u16,
) -> u32 {
    guard(|| prepare_now(statement, unsafe { wide_sql_text(sql) }, field_info))
}

/// Partial: there is no pool, so each call prepares a new statement.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCachePrepareSQL(
    connection: AdsHandle,
    sql: *const u8,
    statement: *mut AdsHandle,
) -> u32 {
    unsafe { answer_handle(statement, || with_connection(connection, |it| it.open_prepared(sql_text(sql)?))) }
}

/// Partial: as `AdsCachePrepareSQL`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCachePrepareSQLW(
    connection: AdsHandle,
    sql: *const WideChar,
    statement: *mut AdsHandle,
) -> u32 {
    unsafe { answer_handle(statement, || with_connection(connection, |it| it.open_prepared(wide_sql_text(sql)?))) }
}

/// Partial: accepted, but there is no pool to clear.
#[unsafe(no_mangle)]
pub extern "system" fn AdsClearCachePool(_connection_string: *const u8) -> u32 {
    guard(|| Ok(()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSQLStatement(statement: AdsHandle, sql: *mut u8, length: *mut u16) -> u32 {
    unsafe { answer_text(sql, length, || with_statement(statement, |statement| Ok(statement.text.clone()))) }
}

/// Writes spaces over the comments, up to the first fault in the text.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsRemoveSQLComments(statement: *mut u8) -> u32 {
    guard(|| {
        let mut bytes = unsafe { terminated(statement) }?.to_vec();
        // A letter for each byte keeps the offsets, whatever the code page.
        let plain: String = bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '_' }).collect();
        let (mut lexer, mut end) = (Lexer::new(&plain)?, 0);
        while let Ok(token) = lexer.next_token() {
            bytes[end..token.start].iter_mut().filter(|byte| !byte.is_ascii_whitespace()).for_each(|byte| *byte = b' ');
            end = token.end;
            if token.kind == lexer::Kind::End {
                break;
            }
        }
        unsafe { overwrite(statement, &bytes) }
    })
}

/// Partial: its rules are not published. It writes spaces over the comments, so that no colon in one is taken for a
/// parameter.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetSQLStmtParams(statement: *mut u8) -> u32 {
    unsafe { AdsRemoveSQLComments(statement) }
}
