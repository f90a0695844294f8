//! The settings that a host makes for its whole process.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::Mutex;

use super::connection::ConnectOptions;
use super::dates::Dates;
use super::handles::with_connection;
use crate::abi::types::AdsHandle;
use crate::error::Result;

#[derive(Clone)]
pub struct Preferences {
    pub dates: Dates,
    pub decimals: u16,
    pub is_exact: bool,
    /// 0 until the host chooses.
    pub server_types: u16,
    pub allows_local_server: bool,
    pub respects_rights: bool,
    /// Folders, parted by semicolons.
    pub search_path: String,
    /// Where a table without a folder is sought. Empty for none.
    pub default_folder: String,
}

static PREFERENCES: Mutex<Preferences> = Mutex::new(Preferences {
    dates: Dates::DEFAULT,
    decimals: 2,
    server_types: 0,
    allows_local_server: true,
    respects_rights: false,
    search_path: String::new(),
    is_exact: false,
    default_folder: String::new(),
});
static CHANGE_COUNT: AtomicU32 = AtomicU32::new(0);
/// Apart from the others, since every call on a DBF reads it.
pub static SHOWS_DELETED: AtomicBool = AtomicBool::new(true);

pub fn get() -> Preferences {
    PREFERENCES.lock().clone()
}

/// Never fails. It returns a `Result` so that it can end an export.
pub fn change(edit: impl FnOnce(&mut Preferences)) -> Result<()> {
    edit(&mut PREFERENCES.lock());
    CHANGE_COUNT.fetch_add(1, Ordering::Release);
    Ok(())
}

/// A connection's, or for handle 0 those of the process.
pub fn dates_of(connection: AdsHandle) -> Result<Dates> {
    if connection == 0 { Ok(get().dates) } else { with_connection(connection, |it| Ok(it.dates())) }
}

/// A connection's copy of the date settings, so that reading a date takes no shared lock.
#[derive(Default)]
pub(super) struct ConnectionDates(Option<(u32, Dates)>);

impl ConnectionDates {
    pub fn current(&mut self, own: &ConnectOptions) -> Dates {
        let change_count = CHANGE_COUNT.load(Ordering::Acquire);
        self.0.take_if(|(seen, _)| *seen != change_count);
        let (_, shared) = *self.0.get_or_insert_with(|| (change_count, PREFERENCES.lock().dates));
        Dates { format: own.date_format.unwrap_or(shared.format), epoch: own.epoch.unwrap_or(shared.epoch) }
    }
}
