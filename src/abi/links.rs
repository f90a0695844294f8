//! Links to other dictionaries.

use super::dictionary::{call, command};
use super::guard::guard;
use super::pointers::{Buffer, answer, path_text, text, text_or_empty};
use super::types::AdsHandle;
use crate::error::Result;
use crate::session::LinkCall;
use crate::sql::LinkChange;

unsafe fn put(
    handle: AdsHandle,
    [name, path, user, password]: [*const u8; 4],
    options: u32,
    replaces: bool,
) -> Result<()> {
    let change = unsafe {
        let (user, password) = (text_or_empty(user).into(), text_or_empty(password).into());
        LinkChange::Put { name: text(name)?.into(), path: path_text(path)?.into(), user, password, options, replaces }
    };
    command(handle, LinkCall::Change(change))
}

/// Partial: the other dictionary is reached by its files, not through a server.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateLink(
    connection: AdsHandle,
    name: *const u8,
    path: *const u8,
    user: *const u8,
    password: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe { put(connection, [name, path, user, password], options, false) })
}

/// Partial: as `AdsDDCreateLink`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDModifyLink(
    connection: AdsHandle,
    name: *const u8,
    path: *const u8,
    user: *const u8,
    password: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe { put(connection, [name, path, user, password], options, true) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDropLink(connection: AdsHandle, name_or_path: *const u8, is_global: u16) -> u32 {
    guard(|| {
        let name = unsafe { text(name_or_path) }?;
        let is_path = name.contains(['/', '\\']);
        let name = if is_path { unsafe { path_text(name_or_path) }? } else { name }.into();
        command(connection, LinkCall::Change(LinkChange::Drop { name, is_global: is_global != 0 }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetNumActiveLinks(connection: AdsHandle, count: *mut u16) -> u32 {
    unsafe { answer(count, || Ok(call(connection, LinkCall::CountActive)?.number()? as u16)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetActiveLinkInfo(
    connection: AdsHandle,
    number: u16,
    info: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| {
        unsafe { Buffer::new(info, length) }?.put_path(&call(connection, LinkCall::DescribeActive(number))?.text()?)
    })
}
