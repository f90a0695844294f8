//! Mapped words, and waiting for another process to change one.
//!
//! Windows can wait on an address only within a process, so a named event stands in. The event is only a
//! hint: a waiter also looks at its word now and then, and so does without one that it cannot open.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io, slice, thread};

use memmap2::{MmapOptions, MmapRaw};
use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::Threading::{
    CREATE_EVENT_MANUAL_RESET, CreateEventExW, EVENT_MODIFY_STATE, ResetEvent, SYNCHRONIZATION_SYNCHRONIZE, SetEvent,
    WaitForSingleObject,
};

use super::security::Permissions;
use super::{whole_ms, wide};
use crate::os::SharedWords;

/// The longest that a missed signal delays a waiter. One can miss it when another resets the event.
const LOOK_INTERVAL: Duration = Duration::from_millis(50);

pub struct Mapping {
    memory: MmapRaw,
    changed: Option<OwnedHandle>,
}

impl Mapping {
    pub fn new(file: &fs::File, identity: u64, count: usize) -> io::Result<Self> {
        Ok(Self { memory: MmapOptions::new().len(count * 8).map_raw(file)?, changed: open_event(identity) })
    }
}

/// It is global, so that a service hears the programs of every session.
fn open_event(identity: u64) -> Option<OwnedHandle> {
    let rights = SYNCHRONIZATION_SYNCHRONIZE | EVENT_MODIFY_STATE;
    let (permissions, name) =
        (Permissions::for_all_accounts(rights).ok()?, wide(format!(r"Global\deuce-{identity:016x}")));
    // SAFETY: the name ends in a NUL, and the new handle has no other owner.
    let handle = unsafe {
        HandleOrNull::from_raw_handle(CreateEventExW(
            permissions.attributes(),
            name.as_ptr(),
            CREATE_EVENT_MANUAL_RESET,
            rights,
        ))
    };
    handle.try_into().ok()
}

impl SharedWords for Mapping {
    fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is page-aligned, lives as long as `self`, and is only used atomically.
        unsafe { slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len() / 8) }
    }

    fn wait(&self, index: usize, seen: u64, timeout: Duration) {
        let started = Instant::now();
        if let Some(event) = &self.changed {
            // SAFETY: the handle is open.
            unsafe { ResetEvent(event.as_raw_handle()) };
        }
        while self.words()[index].load(Ordering::SeqCst) == seen {
            let Some(left) = timeout.checked_sub(started.elapsed()) else { return };
            let pause = left.min(LOOK_INTERVAL);
            let Some(event) = &self.changed else {
                thread::sleep(pause);
                continue;
            };
            // SAFETY: the handle is open.
            if unsafe { WaitForSingleObject(event.as_raw_handle(), whole_ms(pause) as u32) } != WAIT_TIMEOUT {
                return;
            }
        }
    }

    fn wakes_promptly(&self) -> bool {
        false
    }

    fn wake(&self, _index: usize) {
        if let Some(event) = &self.changed {
            // SAFETY: the handle is open.
            unsafe { SetEvent(event.as_raw_handle()) };
        }
    }
}
