//! The local time, as tables record it.

use crate::os::Os;
use crate::value::Value;

pub fn now(os: &dyn Os) -> Value {
    Value::timestamp_at(os.now_us() + i64::from(os.utc_offset_s()) * 1_000_000)
}

/// A Julian day.
pub fn today(os: &dyn Os) -> i32 {
    now(os).to_timestamp().map_or(0, |(day, _)| day)
}
