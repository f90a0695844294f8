//! A driver's statements and their parameters. A value is copied when it is bound.

use super::connections::{DriverConnection, handle_of};
use super::types::{BoundParameter, DIRECTION_INPUT, DataType, DataValue, ParameterInfo};
use super::{count, status, value_or};
use crate::abi::client::{Connection, Input, Kind, Parameter, Statement, Text, with_connection, with_owner};
use crate::abi::host;
use crate::abi::pointers::{FieldName, Out, bytes, encode_lossy, null_pointer};
use crate::abi::sql::{sql_text, wide_sql_text, with_statement};
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MEMO_LIMIT;
use crate::storage::make_room;
use crate::value::Value;

pub(super) fn terminated_name(name: &str) -> Vec<u8> {
    [&encode_lossy(host::ansi(), name)[..], &[0]].concat()
}

fn close_cursor(connection: &mut Connection, statement: AdsHandle) -> Result<()> {
    connection.statement(statement)?.cursor().map_or(Ok(()), |cursor| connection.close_table(cursor))
}

fn execute(connection: &mut Connection, statement: AdsHandle) -> Result<()> {
    close_cursor(connection, statement)?;
    let fields = match connection.execute(statement, true)? {
        0 => Vec::new(),
        cursor => connection.table(cursor, Kind::Cursor)?.table.layout.fields.clone(),
    };
    let state = &mut connection.statement(statement)?.driver;
    state.has_fetched = false;
    state.cells = fields.iter().map(|_| Default::default()).collect();
    state.column_names = fields.iter().map(|field| terminated_name(&field.name)).collect();
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_prepare(
    connection: *const DriverConnection,
    sql: *const u8,
    is_unicode: u8,
) -> AdsHandle {
    value_or(0, || {
        let text = unsafe { if is_unicode == 0 { sql_text(sql) } else { wide_sql_text(sql.cast()) } }?;
        with_connection(handle_of(connection)?, |connection| connection.open_prepared(text))
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_execute(statement: AdsHandle) -> u32 {
    status(|| with_owner(statement, Kind::Statement, |connection| execute(connection, statement)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_execute_direct(connection: *const DriverConnection, sql: *const u8) -> AdsHandle {
    value_or(0, || {
        with_connection(handle_of(connection)?, |connection| {
            let statement = connection.open_prepared(unsafe { sql_text(sql) }?)?;
            let outcome = execute(connection, statement).map(|()| statement);
            outcome.or_else(|error| connection.close_statement(statement).and(Err(error)))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_execute_immediate(connection: *const DriverConnection, sql: *const u8) -> u32 {
    status(|| {
        with_connection(handle_of(connection)?, |connection| {
            let statement = connection.open_prepared(unsafe { sql_text(sql) }?)?;
            connection.execute(statement, false).and(connection.close_statement(statement))
        })
    })
}

/// Closes its cursor, and forgets what was bound.
#[unsafe(no_mangle)]
pub extern "system" fn ads_reset(statement: AdsHandle) -> u32 {
    status(|| {
        with_owner(statement, Kind::Statement, |connection| {
            connection.statement(statement)?.parameters.iter_mut().for_each(|parameter| parameter.value = None);
            close_cursor(connection, statement)
        })
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_free_stmt(statement: AdsHandle) -> u32 {
    status(|| with_owner(statement, Kind::Statement, |connection| connection.close_statement(statement)))
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_affected_rows(statement: AdsHandle) -> u32 {
    count(|| with_statement(statement, |statement| Ok(statement.rows_affected.unwrap_or(u32::MAX))))
}

#[unsafe(no_mangle)]
pub extern "system" fn ads_num_params(statement: AdsHandle) -> u32 {
    value_or(0, || with_statement(statement, |statement| Ok(statement.parameters.len() as u32)))
}

fn parameter(statement: &mut Statement, index: u32) -> Result<&mut Parameter> {
    let missing =
        || Error::new(AE_INVALID_SQL_PARAM_NUMBER, format!("the statement has no parameter at index {index}"));
    statement.parameters.get_mut(index as usize).ok_or_else(missing)
}

/// It lasts as long as the statement.
fn parameter_name(statement: AdsHandle, index: u32) -> Result<*const u8> {
    with_statement(statement, |statement| {
        parameter(statement, index)?;
        let Statement { parameters, driver, .. } = statement;
        let unnamed = parameters.iter().skip(driver.parameter_names.len());
        driver.parameter_names.extend(unnamed.map(|it| terminated_name(it.name.as_deref().unwrap_or("?"))));
        Ok(driver.parameter_names[index as usize].as_ptr())
    })
}

/// The type is left invalid, for the driver to choose.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_describe_bind_param(
    statement: AdsHandle,
    index: u32,
    out: *mut BoundParameter,
) -> u32 {
    status(|| {
        let name = parameter_name(statement, index)?;
        unsafe { Out::new(out) }?.set(BoundParameter { direction: DIRECTION_INPUT, value: DataValue::UNSET, name })
    })
}

/// Partial: the name and the direction. The bound value was copied, and is not given back.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_get_bind_param_info(
    statement: AdsHandle,
    index: u32,
    out: *mut ParameterInfo,
) -> u32 {
    status(|| {
        let (name, unset) = (parameter_name(statement, index)?, DataValue::UNSET);
        let info = ParameterInfo { name, direction: DIRECTION_INPUT, input_value: unset, output_value: unset };
        unsafe { Out::new(out) }?.set(info)
    })
}

/// Python's text has a byte order mark, and one driver counts a NUL after it.
fn from_utf16(bytes: &[u8]) -> Result<String> {
    let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
    let text: String = char::decode_utf16(units)
        .collect::<Result<_, _>>()
        .map_err(|cause| Error::new(AE_UNICODE_CONVERSION, format!("the text is not UTF-16: {cause}")))?;
    Ok(text.strip_prefix('\u{FEFF}').map_or(&*text, |rest| rest.strip_suffix('\0').unwrap_or(rest)).to_owned())
}

fn number_from(data_type: DataType, bytes: &[u8]) -> Value {
    let mut whole = [0; 8];
    whole[..bytes.len()].copy_from_slice(bytes);
    let (bits, unused) = (u64::from_le_bytes(whole), 64 - 8 * bytes.len());
    match data_type {
        DataType::Double => Value::Double(f64::from_bits(bits)),
        DataType::Signed64 | DataType::Signed32 | DataType::Signed16 | DataType::Signed8 => {
            Value::Integer((bits << unused).cast_signed() >> unused)
        }
        _ => i64::try_from(bits).map_or_else(|_| Value::Decimal(bits.into()), Value::Integer),
    }
}

unsafe fn bind(connection: &mut Connection, statement: AdsHandle, index: u32, value: DataValue) -> Result<()> {
    parameter(connection.statement(statement)?, index)?;
    let mut set = |input| connection.set(statement, FieldName::Number(index as usize + 1), input);
    let given = |pointer: *mut u32| (!pointer.is_null()).then(|| unsafe { pointer.read_unaligned() });
    if given(value.is_null).is_some_and(|is_null| is_null != 0) {
        return set(Input::Null);
    }
    let Some(data_type) = DataType::from_code(value.data_type) else {
        fail!(AE_INVALID_DATA_TYPE, "{} is not a type of value", value.data_type);
    };
    let length =
        data_type.fixed_size().unwrap_or_else(|| given(value.length).unwrap_or(value.buffer_size as u32) as usize);
    let content = unsafe { bytes(value.buffer, length) }?;
    let (text, wide) =
        (Text::Ansi(content), (data_type == DataType::WideString).then(|| from_utf16(content)).transpose()?);
    set(match data_type {
        DataType::Binary => Input::Raw(content),
        DataType::String | DataType::WideString => Input::String(wide.as_deref().map_or(text, Text::Unicode)),
        DataType::Decimal => {
            Input::Number(Value::Decimal(Value::Text(host::ansi().decode(content).into()).to_decimal()?))
        }
        DataType::Date => Input::Date(text),
        DataType::Time => Input::Time(text),
        DataType::Timestamp => Input::Timestamp(text),
        _ => Input::Number(number_from(data_type, content)),
    })
}

/// Partial: only input parameters. A procedure's output comes as its cursor.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_bind_param(statement: AdsHandle, index: u32, given: *const BoundParameter) -> u32 {
    status(|| {
        let given = (!given.is_null()).then(|| unsafe { given.read_unaligned() }).ok_or_else(null_pointer)?;
        if given.direction > DIRECTION_INPUT {
            fail!(AE_NOT_IMPLEMENTED, "a parameter cannot be an output; a procedure's output is its cursor");
        }
        with_owner(statement, Kind::Statement, |connection| unsafe { bind(connection, statement, index, given.value) })
    })
}

/// Adds to a parameter: ANSI text to one that is bound as text, and otherwise bytes.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn ads_send_param_data(
    statement: AdsHandle,
    index: u32,
    buffer: *const u8,
    size: u32,
) -> u32 {
    status(|| {
        with_statement(statement, |statement| {
            let (piece, value) = (unsafe { bytes(buffer, size as usize) }?, &mut parameter(statement, index)?.value);
            let fits = |length: usize| piece.len() <= MEMO_LIMIT.saturating_sub(length);
            match value {
                Some(Value::Text(text)) if fits(text.len()) => text.push_str(&host::ansi().decode(piece)),
                Some(Value::Bytes(content)) if fits(content.len()) => {
                    make_room(content, piece.len())?;
                    content.extend(piece);
                }
                None | Some(Value::Null) if fits(0) => *value = Some(Value::Bytes(piece.to_vec())),
                _ => fail!(AE_DATA_TOO_LONG, "only text or bytes can be added to, up to {MEMO_LIMIT} bytes"),
            }
            Ok(())
        })
    })
}
