//! Tables as files: finding, cloning and deleting them.

use super::client::{Find, Kind, connection_for, with_connection, with_owner, with_table};
use super::guard::guard;
use super::pointers::{Buffer, Out, answer_handle, path_text};
use super::types::AdsHandle;
use crate::codes::AE_NO_FILE_FOUND;
use crate::dictionary::kind;
use crate::error::Result;
use crate::fail;
use crate::session::{Dictionaries, Files, Listing};

/// A name that does not fit stays, so that the caller can ask again.
fn put_next(names: &mut Find, buffer: &Buffer<u8, u16>) -> Result<()> {
    let Some(name) = names.front() else { fail!(AE_NO_FILE_FOUND, "no more tables fit the mask") };
    buffer.put_path(name)?;
    names.pop_front();
    Ok(())
}

unsafe fn find_first(connection: AdsHandle, mask: *const u8, name: Buffer<u8, u16>) -> Result<AdsHandle> {
    let mask = unsafe { path_text(mask) }.unwrap_or_default();
    let (connection, mask) = connection_for(connection, &mask, mask.is_empty())?;
    with_connection(connection, |connection| {
        let mut names = Find::from(match mask.trim() {
            "" if connection.options.is_dictionary => {
                connection.session.list(Listing::of(&[kind::TABLE, kind::VIEW]))?
            }
            mask => connection.session.find_files(mask)?,
        });
        put_next(&mut names, &name)?;
        connection.open_find(names)
    })
}

/// A search knows its connection, which a host that gave handle 0 does not.
unsafe fn find_next(search: AdsHandle, name: *mut u8, length: *mut u16) -> Result<()> {
    let name = unsafe { Buffer::new(name, length) }?;
    if search == 0 {
        fail!(AE_NO_FILE_FOUND, "the search found no table");
    }
    with_owner(search, Kind::Find, |connection| put_next(connection.find(search)?, &name))
}

/// Without a mask, a dictionary's tables and views. Otherwise the names of files, without their folder.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindFirstTable(
    connection: AdsHandle,
    mask: *const u8,
    name: *mut u8,
    length: *mut u16,
    search: *mut AdsHandle,
) -> u32 {
    unsafe { answer_handle(search, || find_first(connection, mask, Buffer::new(name, length)?)) }
}

/// Partial: links to other dictionaries are not followed.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindFirstTable62(
    connection: AdsHandle,
    mask: *const u8,
    link: *mut u8,
    link_length: *mut u16,
    name: *mut u8,
    length: *mut u16,
    search: *mut AdsHandle,
) -> u32 {
    guard(|| unsafe {
        let search = Out::cleared(search)?;
        put_no_link(link, link_length)?;
        search.set(find_first(connection, mask, Buffer::new(name, length)?)?)
    })
}

/// Clients pass the length that the last call returned, which is 0.
unsafe fn put_no_link(link: *mut u8, length: *mut u16) -> Result<()> {
    let link = unsafe { Buffer::new(link, length) }?;
    if link.capacity() == 0 { Ok(()) } else { link.put_text("") }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindNextTable(
    _connection: AdsHandle,
    search: AdsHandle,
    name: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { find_next(search, name, length) })
}

/// Partial: as `AdsFindFirstTable62`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindNextTable62(
    _connection: AdsHandle,
    search: AdsHandle,
    link: *mut u8,
    link_length: *mut u16,
    name: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { put_no_link(link, link_length).and_then(|()| find_next(search, name, length)) })
}

/// Programs also close a search that found nothing, so the handle 0 is accepted.
#[unsafe(no_mangle)]
pub extern "system" fn AdsFindClose(_connection: AdsHandle, search: AdsHandle) -> u32 {
    guard(|| if search == 0 { Ok(()) } else { with_owner(search, Kind::Find, |owner| owner.close_find(search)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCloneTable(table: AdsHandle, clone: *mut AdsHandle) -> u32 {
    unsafe { answer_handle(clone, || with_owner(table, Kind::Table, |connection| connection.clone_table(table))) }
}

/// Partial: only a free table.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDeleteTable(table: AdsHandle) -> u32 {
    guard(|| with_owner(table, Kind::Table, |connection| connection.delete_table(table)))
}

/// Refuses the files of a table that is open or in a dictionary.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDeleteFile(connection: AdsHandle, name: *const u8) -> u32 {
    guard(|| {
        let (connection, name) = connection_for(connection, &unsafe { path_text(name) }?, false)?;
        with_connection(connection, |connection| {
            let path = connection.resolve(name.trim())?;
            connection.session.delete_file(&path)
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetLastTableUpdate(table: AdsHandle, buffer: *mut u8, length: *mut u16) -> u32 {
    guard(|| unsafe { Buffer::new(buffer, length) }?.put_terminated(&with_table(table, |open| open.last_update())?))
}
