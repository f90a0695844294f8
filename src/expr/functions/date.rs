//! The parts of dates and times. Every part of the empty date is 0.

use jiff::civil::Date;

use super::{Function, NUMBER, gives};
use crate::codes::DEUCE_KEY_INVALID_DATE;
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::tree::Kind;
use crate::fail;
use crate::value::date::{from_julian, to_julian};

const DAY: &[&[Kind]] = &[&[Kind::Date, Kind::Timestamp]];
const TIME: &[&[Kind]] = &[&[Kind::Time, Kind::Timestamp]];
/// Names are padded to the longest.
const NAME_LENGTH: usize = 9;

pub static ALL: &[Function] = &[
    Function::new("YEAR", DAY, gives::NUMBER, |day| part(day, Date::year)),
    Function::new("QUARTER", DAY, gives::NUMBER, |day| part(day, |date| (date.month() + 2) / 3)),
    Function::new("MONTH", DAY, gives::NUMBER, |day| part(day, Date::month)),
    Function::new("WEEK", DAY, gives::NUMBER, |day| part(day, |date| (date.day_of_year() + 6) / 7)),
    Function::new("ISOWEEK", DAY, gives::NUMBER, |day| part(day, |date| date.iso_week_date().week())),
    Function::new("DAY", DAY, gives::NUMBER, |day| part(day, Date::day)),
    Function::new("DAYOFYEAR", DAY, gives::NUMBER, |day| part(day, Date::day_of_year)),
    Function::new("DAYOFWEEK", DAY, gives::NUMBER, |day| part(day, |date| date.weekday().to_sunday_one_offset())),
    Function::new("DAYNAME", DAY, gives::text::<NAME_LENGTH>(), |day| name(day, "%A")),
    Function::new("MONTHNAME", DAY, gives::text::<NAME_LENGTH>(), |day| name(day, "%B")),
    Function::new("HOUR", TIME, gives::NUMBER, |time| Ok(Datum::Whole(clock(&time[0])[0].into()))),
    Function::new("MINUTE", TIME, gives::NUMBER, |time| Ok(Datum::Whole(clock(&time[0])[1].into()))),
    Function::new("SECOND", TIME, gives::NUMBER, |time| Ok(Datum::Whole(clock(&time[0])[2].into()))),
    Function::new("FRAC_SECOND", TIME, gives::NUMBER, |time| Ok(Datum::Whole(clock(&time[0])[3].into()))),
    Function::new("TSTOD", &[&[Kind::Timestamp]], gives::DATE, |stamp| Ok(Datum::Date(stamp[0].day()))),
    Function::new("CREATETIMESTAMP", &[NUMBER; 7], gives::TIMESTAMP, create_timestamp),
];

fn civil(day: &Datum) -> Option<Date> {
    let (year, month, day) = from_julian(day.day())?;
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

fn part<'a, T: Into<i64>>(day: &[Datum], part: fn(Date) -> T) -> Result<Datum<'a>> {
    Ok(Datum::Whole(civil(&day[0]).map_or(0, |date| part(date).into())))
}

fn name<'a>(day: &[Datum], format: &str) -> Result<Datum<'a>> {
    let name = civil(&day[0]).map(|date| date.strftime(format).to_string()).unwrap_or_default();
    Ok(Datum::owned(format!("{name:NAME_LENGTH$}")))
}

/// Hour, minute, second and millisecond.
pub fn clock(time: &Datum) -> [u32; 4] {
    let ms = time.time_ms();
    [ms / 3_600_000, ms / 60_000 % 60, ms / 1_000 % 60, ms % 1_000]
}

/// The reverse of `clock`. A part that is too large carries over.
pub fn time_ms(parts: [u32; 4]) -> u32 {
    parts.into_iter().zip([1, 60, 60, 1_000]).fold(0, |sum, (part, base)| sum.wrapping_mul(base).wrapping_add(part))
}

fn create_timestamp<'a>(parts: &mut [Datum<'a>]) -> Result<Datum<'a>> {
    let parts: [u32; 7] = std::array::from_fn(|index| parts[index].whole().try_into().unwrap_or(u32::MAX));
    let [year, month, day, time @ ..] = parts;
    match (to_julian(year.cast_signed(), month, day), time) {
        (Some(day), [..24, ..60, ..60, ..1_000]) => Ok(Datum::Timestamp(day, time_ms(time))),
        _ => fail!(DEUCE_KEY_INVALID_DATE, "the arguments of CREATETIMESTAMP() are not a date and a time"),
    }
}
