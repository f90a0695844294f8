//! Testing and evaluating expressions, searching by one, and how they compare text.

use super::client::{Connection, Kind, preferences, with_each_or, with_owner, with_table};
use super::constants::{ADS_LOGICAL, ADS_NUMERIC, ADS_RAW, ADS_STRING};
use super::guard::{guard, succeed_leaving};
use super::host;
use super::pointers::{Buffer, Length, Out, answer, answer_flag, encode_lossy, text, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_INVALID_EXPRESSION, AE_INVALID_OPTION};
use crate::error::{Error, Result};
use crate::expr::{self, KeyMaker};
use crate::fail;
use crate::format::Layout;
use crate::value::{FieldType, Value};

/// The vendor numbers the faults that a test finds from 3400, and those of an evaluation from 3500.
const TEST_CODES: u32 = 3400;

fn evaluate(table: AdsHandle, expression: &str, types: &[FieldType]) -> Result<Vec<Value>> {
    with_table(table, |open| open.evaluate(expression, types))
}

fn is_true(table: AdsHandle, expression: &str) -> Result<bool> {
    Ok(evaluate(table, expression, &[FieldType::Logical])? == [Value::Logical(true)])
}

/// Succeeds for an invalid expression too, and leaves the reason as the last error.
unsafe fn answer_validity(is_valid: *mut u16, fault: impl FnOnce() -> Result<Option<Error>>) -> u32 {
    succeed_leaving(|| {
        let (is_valid, fault) = (unsafe { Out::cleared(is_valid) }?, fault()?);
        is_valid.set(fault.is_none().into())?;
        Ok(fault.map(|error| match error.code {
            3000..4000 => Error { code: TEST_CODES + error.code % 100, ..error },
            _ => error,
        }))
    })
}

unsafe fn translate(
    table: AdsHandle,
    given: *const u8,
    out: *mut u8,
    length: *mut impl Length,
    how: fn(&str, &Layout) -> Result<String>,
) -> u32 {
    guard(|| {
        let (given, out) = unsafe { (text(given)?, Buffer::new(out, length)?) };
        out.put_text(&with_table(table, |open| how(&given, &open.table.layout))?)
    })
}

fn shortened(text: &str, layout: &Layout) -> Result<String> {
    Ok(layout.code_page.decode(&expr::to_stored(text, layout)?).into_owned())
}

fn lengthened(text: &str, layout: &Layout) -> Result<String> {
    expr::from_stored(&layout.code_page.encode(text)?, layout)
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsExprValid(table: AdsHandle, expression: *const u8, is_valid: *mut u16) -> u32 {
    unsafe { answer_validity(is_valid, || with_table(table, |open| Ok(open.formula(&text(expression)?).err()))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsIsIndexExprValid(table: AdsHandle, expression: *const u8, is_valid: *mut u16) -> u32 {
    let fault =
        || with_table(table, |open| Ok(KeyMaker::compile(&unsafe { text(expression) }?, &open.table.layout).err()));
    unsafe { answer_validity(is_valid, fault) }
}

/// A date counts as a number.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalTestExpr(table: AdsHandle, expression: *const u8, kind: *mut u16) -> u32 {
    let result_type = || match with_table(table, |open| open.formula(&unsafe { text(expression) }?))?.result_type() {
        Some(FieldType::Logical) => Ok(ADS_LOGICAL),
        Some(FieldType::Double | FieldType::Date) => Ok(ADS_NUMERIC),
        Some(FieldType::Character) => Ok(ADS_STRING),
        Some(_) => Ok(ADS_RAW),
        None => fail!(AE_INVALID_EXPRESSION, "an expression that is always NULL has no type"),
    };
    unsafe { answer(kind, result_type) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalLogicalExpr(table: AdsHandle, expression: *const u8, result: *mut u16) -> u32 {
    unsafe { answer_flag(result, || is_true(table, &text(expression)?)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalLogicalExprW(
    table: AdsHandle,
    expression: *const WideChar,
    result: *mut u16,
) -> u32 {
    unsafe { answer_flag(result, || is_true(table, &wide_text(expression, None)?)) }
}

/// NULL gives 0, and a date its Julian day.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalNumericExpr(table: AdsHandle, expression: *const u8, result: *mut f64) -> u32 {
    let number = || {
        Ok(match evaluate(table, &unsafe { text(expression) }?, &[FieldType::Double, FieldType::Date])?[..] {
            [Value::Double(number)] => number,
            [Value::Integer(whole)] => whole as f64,
            [Value::Date(day)] => day.into(),
            _ => 0.0,
        })
    };
    unsafe { answer(result, number) }
}

/// NULL gives no text, and what is neither text, a number nor a logical gives its key.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsEvalStringExpr(
    table: AdsHandle,
    expression: *const u8,
    result: *mut u8,
    length: *mut u16,
) -> u32 {
    use FieldType::{Character, Date, Raw, Time, Timestamp};
    guard(|| {
        let (expression, result) = unsafe { (text(expression)?, Buffer::new(result, length)?) };
        with_table(table, |open| {
            let mut key = Vec::new();
            match &open.evaluate(&expression, &[Character, Raw, Date, Time, Timestamp])?[..] {
                [Value::Text(text)] => key.extend_from_slice(&encode_lossy(host::ansi(), text)),
                [Value::Bytes(bytes)] => key.extend_from_slice(bytes),
                [Value::Null] => {}
                _ => KeyMaker::compile(&expression, &open.table.layout)?.key(open.table.record()?, &mut key)?,
            }
            result.put_terminated(&key)
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExpressionLongToShort(
    table: AdsHandle,
    named: *const u8,
    numbered: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe { translate(table, named, numbered, length, shortened) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExpressionLongToShort90(
    table: AdsHandle,
    named: *const u8,
    numbered: *mut u8,
    length: *mut u32,
) -> u32 {
    unsafe { translate(table, named, numbered, length, shortened) }
}

/// Partial: no option is known, so `options` must be 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExpressionLongToShort100(
    table: AdsHandle,
    named: *const u8,
    numbered: *mut u8,
    length: *mut u32,
    options: u32,
) -> u32 {
    match options {
        0 => unsafe { translate(table, named, numbered, length, shortened) },
        _ => guard(|| fail!(AE_INVALID_OPTION, "{options:#x} is not an option for shortening an expression")),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExpressionShortToLong(
    table: AdsHandle,
    numbered: *const u8,
    named: *mut u8,
    length: *mut u16,
) -> u32 {
    unsafe { translate(table, numbered, named, length, lengthened) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsExpressionShortToLong90(
    table: AdsHandle,
    numbered: *const u8,
    named: *mut u8,
    length: *mut u32,
) -> u32 {
    unsafe { translate(table, numbered, named, length, lengthened) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsLocate(table: AdsHandle, expression: *const u8, forward: u16, found: *mut u16) -> u32 {
    unsafe { answer_flag(found, || with_table(table, |open| open.locate(&text(expression)?, forward != 0))) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsContinue(table: AdsHandle, found: *mut u16) -> u32 {
    unsafe { answer_flag(found, || with_table(table, |open| open.search(None))) }
}

/// Partial: as `AdsSetExact22`.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetExact(is_exact: u16) -> u32 {
    AdsSetExact22(0, is_exact)
}

/// Partial: the expressions of an index ignore it, so that every program gives a record the same key.
#[unsafe(no_mangle)]
pub extern "system" fn AdsSetExact22(object: AdsHandle, is_exact: u16) -> u32 {
    let is_exact = is_exact != 0;
    let set = |connection: &mut Connection| match connection.handle() == object {
        true => connection.set_exact(Some(is_exact)),
        false => connection.table(object, Kind::Any).map(|mut open| open.set_exact(is_exact)),
    };
    guard(|| match object {
        0 => {
            preferences::change(|all| all.is_exact = is_exact)?;
            with_each_or(0, |connection| connection.set_exact(None)).map(drop)
        }
        _ => with_owner(object, Kind::Any, set),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetExact(is_exact: *mut u16) -> u32 {
    unsafe { AdsGetExact22(0, is_exact) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetExact22(object: AdsHandle, is_exact: *mut u16) -> u32 {
    let own = |connection: &mut Connection| match connection.handle() == object {
        true => Ok(connection.options.is_exact),
        false => connection.table(object, Kind::Any).map(|open| Some(open.is_exact())),
    };
    let setting = || {
        let own = if object == 0 { None } else { with_owner(object, Kind::Any, own)? };
        Ok(own.unwrap_or_else(|| preferences::get().is_exact))
    };
    unsafe { answer_flag(is_exact, setting) }
}
