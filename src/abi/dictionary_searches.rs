//! Listing the objects of a dictionary.

use super::client::{Find, with_connection};
use super::constants::*;
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, Out, encode_lossy, text_or_empty};
use super::types::AdsHandle;
use crate::codes::{AE_INVALID_OBJECT_TYPE, AE_NO_OBJECT_FOUND};
use crate::dictionary::kind;
use crate::error::Result;
use crate::fail;
use crate::session::{Dictionaries, Listing};

fn listing(object_type: u16, parent: String) -> Result<Listing> {
    Ok(match object_type {
        ADS_DD_TABLE_OBJECT => Listing::of(&[kind::TABLE]),
        ADS_DD_RELATION_OBJECT => Listing::of(&[kind::RELATION]),
        ADS_DD_INDEX_FILE_OBJECT => Listing::IndexFiles(parent),
        ADS_DD_FIELD_OBJECT => Listing::Fields(parent),
        ADS_DD_INDEX_OBJECT => Listing::Indexes(parent),
        ADS_DD_VIEW_OBJECT => Listing::of(&[kind::VIEW]),
        ADS_DD_VIEW_OR_TABLE_OBJECT => Listing::of(&[kind::TABLE, kind::VIEW]),
        ADS_DD_USER_OBJECT => Listing::Users(parent),
        ADS_DD_USER_GROUP_OBJECT => Listing::Groups,
        ADS_DD_PROCEDURE_OBJECT => Listing::of(&[kind::PROCEDURE]),
        ADS_DD_LINK_OBJECT => Listing::of(&[kind::LINK]),
        ADS_DD_TABLE_VIEW_OR_LINK_OBJECT => Listing::of(&[kind::TABLE, kind::VIEW, kind::LINK]),
        ADS_DD_TRIGGER_OBJECT => Listing::Triggers { table: parent, qualified: false },
        ADS_DD_QUALIFIED_TRIGGER_OBJ => Listing::Triggers { table: parent, qualified: true },
        ADS_DD_PUBLICATION_OBJECT => Listing::of(&[kind::PUBLICATION]),
        ADS_DD_ARTICLE_OBJECT => Listing::Articles(parent),
        ADS_DD_SUBSCRIPTION_OBJECT => Listing::of(&[kind::SUBSCRIPTION]),
        ADS_DD_FUNCTION_OBJECT => Listing::Functions(parent),
        ADS_DD_PACKAGE_OBJECT => Listing::of(&[kind::PACKAGE]),
        ADS_DD_DATABASE_TRIGGER_OBJ => Listing::DatabaseTriggers,
        _ => fail!(AE_INVALID_OBJECT_TYPE, "{object_type} is not a type of object that can be listed"),
    })
}

/// Its length counts the NUL. A name that does not fit stays, so that the caller can ask again.
fn put_next(names: &mut Find, buffer: &Buffer<u8, u16>) -> Result<()> {
    let Some(name) = names.front() else { fail!(AE_NO_OBJECT_FOUND, "there are no more objects") };
    let name = encode_lossy(host::ansi(), name);
    buffer.put_terminated(&name)?;
    buffer.set_length(name.len() + 1)?;
    names.pop_front();
    Ok(())
}

/// A failed call makes no search, and gives the handle 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDFindFirstObject(
    dictionary: AdsHandle,
    object_type: u16,
    parent: *const u8,
    name: *mut u8,
    length: *mut u16,
    search: *mut AdsHandle,
) -> u32 {
    guard(|| unsafe {
        let (search, buffer) = (Out::cleared(search)?, Buffer::new(name, length)?);
        with_connection(dictionary, |connection| {
            let mut names = connection.session.list(listing(object_type, text_or_empty(parent).into())?)?.into();
            put_next(&mut names, &buffer)?;
            search.set(connection.open_find(names)?)
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDFindNextObject(
    dictionary: AdsHandle,
    search: AdsHandle,
    name: *mut u8,
    length: *mut u16,
) -> u32 {
    guard(|| {
        let buffer = unsafe { Buffer::new(name, length) }?;
        with_connection(dictionary, |connection| put_next(connection.find(search)?, &buffer))
    })
}

/// Programs also close a search that found nothing, so the handle 0 is accepted.
#[unsafe(no_mangle)]
pub extern "system" fn AdsDDFindClose(dictionary: AdsHandle, search: AdsHandle) -> u32 {
    guard(|| with_connection(dictionary, |connection| if search == 0 { Ok(()) } else { connection.close_find(search) }))
}
