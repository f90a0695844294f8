//! Filling the vendor's management structures, whose size the caller states.

use super::host;
use super::pointers::{Out, encode_lossy, null_pointer, overwrite};
use super::types::*;
use crate::error::Result;

pub trait Report: Copy {
    fn empty() -> Self {
        // SAFETY: the structures below hold only numbers.
        unsafe { std::mem::zeroed() }
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: they are packed, so they have no padding.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

impl Report for ADS_MGMT_ACTIVITY_INFO {}
impl Report for ADS_MGMT_COMM_STATS {}
impl Report for ADS_MGMT_CONFIG_MEMORY {}
impl Report for ADS_MGMT_CONFIG_PARAMS {}
impl Report for ADS_MGMT_INDEX_INFO {}
impl Report for ADS_MGMT_INSTALL_INFO {}
impl Report for ADS_MGMT_RECORD_INFO {}
impl Report for ADS_MGMT_TABLE_INFO {}
impl Report for ADS_MGMT_THREAD_ACTIVITY {}
impl Report for ADS_MGMT_USER_INFO {}

/// The caller's structure may be shorter or longer than ours. It is told our size.
pub unsafe fn put_one<T: Report>(place: *mut T, size: *mut u16, report: T) -> Result<()> {
    unsafe { put_all(place, &mut 1, size, [report].into_iter()) }
}

/// As many as there is room for.
pub unsafe fn put_all<T: Report>(
    array: *mut T,
    length: *mut u16,
    size: *mut u16,
    reports: impl Iterator<Item = T>,
) -> Result<()> {
    unsafe {
        let (new_length, new_size) = (Out::new(length)?, Out::new(size)?);
        let (room, step, mut count) = (length.read_unaligned(), usize::from(size.read_unaligned()), 0);
        if array.is_null() && room > 0 {
            return Err(null_pointer());
        }
        for report in reports.take(room.into()) {
            overwrite(array.cast::<u8>().add(usize::from(count) * step), &report.bytes()[..step.min(size_of::<T>())])?;
            count += 1;
        }
        new_length.set(count).and(new_size.set(size_of::<T>() as u16))
    }
}

/// Cut so that its NUL fits.
pub fn fixed<const LENGTH: usize>(text: &str) -> [u8; LENGTH] {
    let mut field = [0; LENGTH];
    field[..LENGTH - 1].iter_mut().zip(encode_lossy(host::ansi(), text).iter()).for_each(|(to, from)| *to = *from);
    field
}
