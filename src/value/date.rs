//! Julian day numbers, on the Gregorian calendar throughout.

use jiff::SignedDuration;
use jiff::civil::Date;

/// 0001-01-01.
pub const FIRST_DAY: i32 = 1_721_426;
/// 9999-12-31.
pub const LAST_DAY: i32 = 5_373_484;
/// 1970-01-01.
pub const UNIX_EPOCH_DAY: i32 = 2_440_588;
pub const DAY_MS: u32 = 86_400_000;

const FIRST_DATE: Date = Date::constant(1, 1, 1);

/// `None` unless it is a real date in the years 1 to 9999.
pub fn to_julian(year: i32, month: u32, day: u32) -> Option<i32> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    (year >= 1).then(|| FIRST_DAY + (date.duration_since(FIRST_DATE).as_hours() / 24) as i32)
}

/// Year, month and day; `None` outside the years 1 to 9999.
pub fn from_julian(day: i32) -> Option<(i32, u32, u32)> {
    if !(FIRST_DAY..=LAST_DAY).contains(&day) {
        return None;
    }
    let date = FIRST_DATE.checked_add(SignedDuration::from_hours(i64::from(day - FIRST_DAY) * 24)).ok()?;
    Some((date.year().into(), date.month() as u32, date.day() as u32))
}
