//! Functions of dates and times. Most are those of the expression language.

use jiff::Span;
use jiff::civil::Date;

use super::call::Wants::{Clock, Keyword, Moment, Unpadded, Whole};
use super::call::as_expression;
use super::{Argument, Call, Definition, Gives, gives};
use crate::error::{Error, Result};
use crate::expr::Routine;
use crate::fail;
use crate::sql::types::SqlType;
use crate::sql::types::codes::{SQL_OUT_OF_RANGE, SQL_RESULT_OUT_OF_RANGE, SQL_WRONG_ARGUMENT};
use crate::value::Value;
use crate::value::date::{DAY_MS, FIRST_DAY, LAST_DAY, from_julian, to_julian};

const DAY: i64 = DAY_MS as i64;
const PARTS: [&str; 7] = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "FRAC_SECOND"];
const INTERVALS: [(&str, Interval); 9] = [
    ("SQL_TSI_FRAC_SECOND", Interval::Ms(1)),
    ("SQL_TSI_SECOND", Interval::Ms(1_000)),
    ("SQL_TSI_MINUTE", Interval::Ms(60_000)),
    ("SQL_TSI_HOUR", Interval::Ms(3_600_000)),
    ("SQL_TSI_DAY", Interval::Ms(DAY)),
    ("SQL_TSI_WEEK", Interval::Ms(7 * DAY)),
    ("SQL_TSI_MONTH", Interval::Months(1)),
    ("SQL_TSI_QUARTER", Interval::Months(3)),
    ("SQL_TSI_YEAR", Interval::Months(12)),
];

#[derive(Clone, Copy)]
enum Interval {
    Ms(i64),
    Months(i64),
}

pub static ALL: &[Definition] = &[
    day_part("YEAR"),
    day_part("QUARTER"),
    day_part("MONTH"),
    day_part("WEEK"),
    day_part("ISOWEEK"),
    day_part("DAY DAYOFMONTH"),
    day_part("DAYOFYEAR"),
    day_part("DAYOFWEEK"),
    clock_part("HOUR"),
    clock_part("MINUTE"),
    clock_part("SECOND"),
    clock_part("FRAC_SECOND"),
    Definition::new("DAYNAME", &[Moment], gives::character::<9>(), name),
    Definition::new("MONTHNAME", &[Moment], gives::character::<9>(), name),
    Definition::new("EXTRACT", &[Keyword, Clock], EXTRACTED, extract),
    Definition::new("CREATETIMESTAMP", &[Whole; 7], gives::TIMESTAMP, as_expression),
    Definition::new("TSTOD", &[Moment], gives::DATE, as_expression),
    Definition::new("DTOS", &[Moment], gives::character::<8>(), as_expression),
    Definition::new("DTOC", &[Moment, Whole], PRINTED_DATE, print_date).requiring(1),
    Definition::new("TTOC", &[Moment, Whole], PRINTED_TIMESTAMP, as_expression),
    Definition::new("STOD", &[Unpadded], gives::DATE, as_expression),
    Definition::new("STOTS", &[Unpadded], gives::TIMESTAMP, as_expression),
    Definition::new("CTOT", &[Unpadded], gives::TIME, |call| match as_expression(call)? {
        Value::Time(DAY_MS..) => Ok(Value::Time(0)),
        time => Ok(time),
    }),
    Definition::new("CTOD", &[Unpadded], gives::DATE, in_program_format),
    Definition::new("CTOTS", &[Unpadded], gives::TIMESTAMP, in_program_format),
    Definition::new("TIMESTAMPADD", &[Keyword, Whole, Moment], SUM, add),
    Definition::new("TIMESTAMPDIFF", &[Keyword, Moment, Moment], DIFFERENCE, difference),
];

const fn day_part(names: &'static str) -> Definition {
    Definition::new(names, &[Moment], gives::INTEGER, as_expression)
}

const fn clock_part(names: &'static str) -> Definition {
    Definition::new(names, &[Clock], gives::INTEGER, as_expression)
}

const SUM: Gives = |arguments| interval(&arguments[0].keyword()).map(|_| SqlType::TIMESTAMP);
const DIFFERENCE: Gives = |arguments| interval(&arguments[0].keyword()).map(|_| SqlType::INTEGER);

const EXTRACTED: Gives = |arguments| match PARTS.contains(&&*arguments[0].keyword()) {
    true => Ok(SqlType::INTEGER),
    false => fail!(SQL_WRONG_ARGUMENT, "the part is one of {}", PARTS.join(", ")),
};

const PRINTED_DATE: Gives = |arguments| match arguments.get(1).map(Argument::count) {
    None => Ok(SqlType::character(10)),
    Some(Some(1)) => Ok(SqlType::character(8)),
    Some(_) => fail!(SQL_WRONG_ARGUMENT, "the second argument can only be 1"),
};

const PRINTED_TIMESTAMP: Gives = |arguments| match arguments[1].count() {
    Some(format @ 1..=3) => Ok(SqlType::character([14, 6, 19][format - 1])),
    _ => fail!(SQL_WRONG_ARGUMENT, "the second argument must be 1, 2 or 3"),
};

fn interval(name: &str) -> Result<Interval> {
    match INTERVALS.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) {
        Some((_, interval)) => Ok(*interval),
        None => fail!(SQL_WRONG_ARGUMENT, "the interval is one of {}", INTERVALS.map(|(name, _)| name).join(", ")),
    }
}

fn name(call: &mut Call) -> Result<Value> {
    Ok(Value::Text(as_expression(call)?.to_text().unwrap_or_default().trim_end().to_owned()))
}

fn extract(call: &mut Call) -> Result<Value> {
    Routine::find(call.text(0)).map_or(Ok(Value::Null), |part| part.run(&call.values[1..]))
}

fn date_format(call: &Call) -> Value {
    Value::Text(call.environment.formats().date_pattern())
}

fn print_date(call: &mut Call) -> Result<Value> {
    let format = if call.values.len() > 1 { Value::Text("YYYYMMDD".into()) } else { date_format(call) };
    call.as_expression_on(&[call.values[0].clone(), format])
}

fn in_program_format(call: &mut Call) -> Result<Value> {
    let epoch = Value::Integer(call.environment.formats().epoch.into());
    call.as_expression_on(&[call.values[0].clone(), date_format(call), epoch])
}

/// Milliseconds since the start of the Julian days. `None` for an empty date.
fn moment_ms(value: &Value) -> Option<i64> {
    match *value {
        Value::Timestamp { day: day @ FIRST_DAY..=LAST_DAY, ms } => Some(i64::from(day) * DAY + i64::from(ms)),
        _ => None,
    }
}

/// A day that the new month lacks becomes its last.
fn months_later(moment_ms: i64, months: i64) -> Option<i64> {
    let (year, month, day) = from_julian((moment_ms / DAY) as i32)?;
    let date = Date::new(year as i16, month as i8, day as i8).ok()?;
    let date = date.checked_add(Span::new().try_months(months).ok()?).ok()?;
    Some(i64::from(to_julian(date.year().into(), date.month() as u32, date.day() as u32)?) * DAY + moment_ms % DAY)
}

fn add(call: &mut Call) -> Result<Value> {
    let (Some(count), Some(start)) = (call.whole(1), moment_ms(&call.values[2])) else { return Ok(Value::Null) };
    let end = match interval(call.text(0))? {
        Interval::Ms(ms) => count.checked_mul(ms).and_then(|span| start.checked_add(span)),
        Interval::Months(months) => months_later(start, count.saturating_mul(months)),
    };
    match end.filter(|end| (FIRST_DAY.into()..=LAST_DAY.into()).contains(&(end / DAY))) {
        Some(end) => Ok(Value::Timestamp { day: (end / DAY) as i32, ms: (end % DAY) as u32 }),
        None => fail!(SQL_OUT_OF_RANGE, "the result is outside the years 1 to 9999"),
    }
}

/// Counts whole intervals.
fn difference(call: &mut Call) -> Result<Value> {
    let (Some(start), Some(end)) = (moment_ms(&call.values[1]), moment_ms(&call.values[2])) else {
        return Ok(Value::Null);
    };
    let count = match interval(call.text(0))? {
        Interval::Ms(ms) => (end - start) / ms,
        Interval::Months(months) => whole_months(start.min(end), start.max(end)) / months * (end - start).signum(),
    };
    let found = SqlType::INTEGER.holding_whole(count.into());
    found.ok_or_else(|| Error::new(SQL_RESULT_OUT_OF_RANGE, format!("{count} is outside the range of Integer")))
}

fn whole_months(start_ms: i64, end_ms: i64) -> i64 {
    let month = |ms: i64| from_julian((ms / DAY) as i32).map_or(0, |it| i64::from(it.0) * 12 + i64::from(it.1));
    let months = month(end_ms) - month(start_ms);
    months - i64::from(months_later(start_ms, months) > Some(end_ms))
}
