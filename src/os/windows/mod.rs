//! The system on Windows. It asks for nothing newer than Windows 7.

mod file;
mod names;
mod security;
mod words;

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::AsRawSocket;
use std::time::Duration;
use std::{io, ptr};

use windows_sys::Wdk::System::SystemInformation::{NtQuerySystemInformation, SystemTimeOfDayInformation};
use windows_sys::Win32::Globalization::{GetACP, GetOEMCP};
use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, POLLWRNORM, WSAPOLLFD, WSAPoll};
use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_DWORD, RegGetValueW};
use windows_sys::Win32::System::Time::{GetTimeZoneInformation, TIME_ZONE_INFORMATION};
use windows_sys::core::{BOOL, w};

use super::sockets::Readiness;
pub use file::{open, stat, sync_folder};
pub use names::{canonical, is_on_network, remove, rename};

/// `SYSTEM_TIMEOFDAY_INFORMATION`, which has this layout at both widths.
#[derive(Default)]
#[repr(C)]
struct TimeOfDay {
    boot_time: u64,
    _time_and_zone: [u64; 3],
    /// The sum of all changes to the clock since, each of which also moved `boot_time`.
    boot_time_bias: u64,
    _sleep_time_bias: u64,
}

/// The clock's reading at boot, with the count of boots for a machine whose clock always starts alike.
pub fn boot_id() -> Option<u64> {
    let (mut times, size, mut filled) = (TimeOfDay::default(), size_of::<TimeOfDay>() as u32, 0);
    // SAFETY: the buffer has the size given, and any bytes are valid in it.
    let status =
        unsafe { NtQuerySystemInformation(SystemTimeOfDayInformation, (&raw mut times).cast(), size, &mut filled) };
    let booted_at = times.boot_time.wrapping_sub(times.boot_time_bias);
    (status >= 0 && filled == size && booted_at != 0).then(|| booted_at ^ u64::from(boot_count()).reverse_bits())
}

/// Zero where the system keeps none.
fn boot_count() -> u32 {
    let key = w!(r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters");
    let (mut count, mut size) = (0_u32, 4);
    let buffer = (&raw mut count).cast();
    // SAFETY: both names end in a NUL, and the buffer has the size given.
    unsafe {
        RegGetValueW(HKEY_LOCAL_MACHINE, key, w!("BootId"), RRF_RT_REG_DWORD, ptr::null_mut(), buffer, &mut size)
    };
    count
}

pub fn utc_offset_s() -> i32 {
    const STANDARD: u32 = 1;
    const DAYLIGHT: u32 = 2;
    let mut zone = TIME_ZONE_INFORMATION::default();
    // SAFETY: the pointer is to one live structure.
    let season_min = match unsafe { GetTimeZoneInformation(&mut zone) } {
        STANDARD => zone.StandardBias,
        DAYLIGHT => zone.DaylightBias,
        _ => 0,
    };
    -60 * (zone.Bias + season_min)
}

/// The numbers of the ANSI and OEM code pages.
pub fn process_code_pages() -> Option<[u32; 2]> {
    // SAFETY: neither has a precondition.
    Some(unsafe { [GetACP(), GetOEMCP()] })
}

/// Returns when the socket may be ready, or after `timeout`.
pub fn await_socket(socket: &impl AsRawSocket, readiness: Readiness, timeout: Duration) {
    let events = if readiness == Readiness::Read { POLLRDNORM } else { POLLWRNORM };
    let mut wanted = WSAPOLLFD { fd: socket.as_raw_socket() as usize, events, revents: 0 };
    // SAFETY: the pointer is to one live `WSAPOLLFD`.
    unsafe { WSAPoll(&mut wanted, 1, whole_ms(timeout)) };
}

fn whole_ms(time: Duration) -> i32 {
    time.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX)
}

fn checked(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn is_one_of(cause: &io::Error, codes: &[u32]) -> bool {
    cause.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

/// UTF-16 with a NUL at its end.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}
