//! Tables as files: finding, cloning and deleting them.

use super::client::{Find, Kind, connection_for, with_connection, with_owner, with_table};
use super::guard::guard;
use super::pointers::{Buffer, Out, answer_handle, path_text};
use super::types::AdsHandle;
use crate::codes::AE_NO_FILE_FOUND;
use crate::dictionary::kind;
use crate::error::Result;
use crate::fail;
use crate::session::{Dictionaries, Files, LinkCall, Listing};

type Text = Buffer<u8, u16>;

/// A name that does not fit stays, so that the caller can ask again.
fn put_next(names: &mut Find, link: Option<&Text>, buffer: &Text) -> Result<()> {
    // Some clients pass the length that the last call returned, which is 0. They get no linked tables, which come last.
    let link = link.filter(|link| link.capacity() > 0);
    let next = names.front().map(|name| name.split_once('\0').unwrap_or(("", name)));
    let Some((link_name, name)) = next.filter(|(link_name, _)| link_name.is_empty() || link.is_some()) else {
        fail!(AE_NO_FILE_FOUND, "no more tables fit the mask")
    };
    buffer.put_path(name)?;
    link.map_or(Ok(()), |link| link.put_text(link_name))?;
    names.pop_front();
    Ok(())
}

unsafe fn find_first(connection: AdsHandle, mask: *const u8, link: Option<Text>, name: Text) -> Result<AdsHandle> {
    let mask = unsafe { path_text(mask) }.unwrap_or_default();
    let (connection, mask) = connection_for(connection, &mask, mask.is_empty())?;
    with_connection(connection, |connection| {
        let mut names = Find::from(match mask.trim() {
            "" if connection.options.is_dictionary => {
                let mut names = connection.session.list(Listing::of(&[kind::TABLE, kind::VIEW]))?;
                if link.is_some() {
                    names.extend(connection.session.dictionary_call(LinkCall::ListTables.into())?.names()?);
                }
                names
            }
            mask => connection.session.find_files(mask)?,
        });
        put_next(&mut names, link.as_ref(), &name)?;
        connection.open_find(names)
    })
}

/// A search knows its connection, which a host that gave handle 0 does not.
unsafe fn find_next(search: AdsHandle, link: Option<Text>, name: *mut u8, length: *mut u16) -> Result<()> {
    let name = unsafe { Buffer::new(name, length) }?;
    if search == 0 {
        fail!(AE_NO_FILE_FOUND, "the search found no table");
    }
    with_owner(search, Kind::Find, |connection| put_next(connection.find(search)?, link.as_ref(), &name))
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
    unsafe { answer_handle(search, || find_first(connection, mask, None, Buffer::new(name, length)?)) }
}

/// After a dictionary's own come the tables of its links.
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
        search.set(find_first(connection, mask, Some(Buffer::new(link, link_length)?), Buffer::new(name, length)?)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindNextTable(
    _connection: AdsHandle,
    search: AdsHandle,
    name: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { find_next(search, None, name, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFindNextTable62(
    _connection: AdsHandle,
    search: AdsHandle,
    link: *mut u8,
    link_length: *mut u16,
    name: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { find_next(search, Some(Buffer::new(link, link_length)?), name, length) })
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
