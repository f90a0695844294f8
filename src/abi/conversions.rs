//! Between dates as text and Julian days, which clients keep as doubles.

use super::client::{DateFormat, Dates, dates_of};
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, answer, short_bytes};
use super::types::AdsHandle;
use crate::codes::AE_INVALID_DATE;
use crate::error::Result;
use crate::fail;
use crate::value::date;

/// A blank date is day 0.
unsafe fn julian_of(dates: Dates, text: *const u8, length: u16) -> Result<f64> {
    let text = host::ansi().decode(unsafe { short_bytes(text, length) }?);
    Ok(dates.parse_date(text.split('\0').next().unwrap_or_default())?.unwrap_or(0).into())
}

/// From `CCYYMMDD`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertStringToJulian(text: *const u8, length: u16, julian: *mut f64) -> u32 {
    unsafe { answer(julian, || julian_of(Dates { format: DateFormat::UNPUNCTUATED, ..Dates::DEFAULT }, text, length)) }
}

/// From the connection's date format.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertDateToJulian(
    connection: AdsHandle,
    date: *const u8,
    length: u16,
    julian: *mut f64,
) -> u32 {
    unsafe { answer(julian, || julian_of(dates_of(connection)?, date, length)) }
}

/// To `CCYYMMDD`, which is blank for day 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertJulianToString(julian: f64, text: *mut u8, length: *mut u16) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(text, length) }?;
        if julian != 0.0 && date::from_julian(julian as i32).is_none() {
            fail!(AE_INVALID_DATE, "Julian day {julian} is not in the years 1 to 9999");
        }
        buffer.put_terminated(&DateFormat::UNPUNCTUATED.text(julian as i32))
    })
}
