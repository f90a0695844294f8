//! The properties of indexes, views, procedures and triggers, and of any object by its type.

use std::ffi::c_void;
use std::ptr::null;

use super::constants::*;
use super::dictionary_properties::{get, set};
use super::guard::guard;
use super::pointers::text_or_empty;
use super::types::AdsHandle;
use crate::codes::AE_INVALID_OBJECT_TYPE;
use crate::dictionary::kind;
use crate::error::Result;
use crate::fail;
use crate::sql::properties::Subject;

unsafe fn subject(object_type: u16, parent: *const u8, name: *const u8) -> Result<Subject> {
    let (parent, name) = unsafe { (text_or_empty(parent).into_owned(), text_or_empty(name).into_owned()) };
    let within = |separator| if parent.is_empty() { name.clone() } else { format!("{parent}{separator}{name}") };
    Ok(match object_type {
        ADS_DD_DATABASE_OBJECT => Subject::Database,
        ADS_DD_TABLE_OBJECT => Subject::Table(name),
        ADS_DD_FIELD_OBJECT => Subject::Field { table: parent, name },
        ADS_DD_INDEX_OBJECT => Subject::Index { table: parent, name },
        ADS_DD_INDEX_FILE_OBJECT => Subject::IndexFile { table: parent, name },
        ADS_DD_RELATION_OBJECT => Subject::Relation(name),
        ADS_DD_VIEW_OBJECT => Subject::routine(kind::VIEW, &name),
        ADS_DD_PROCEDURE_OBJECT => Subject::routine(kind::PROCEDURE, &name),
        ADS_DD_FUNCTION_OBJECT => Subject::routine(kind::FUNCTION, &within(".")),
        ADS_DD_PACKAGE_OBJECT => Subject::routine(kind::PACKAGE, &name),
        ADS_DD_TRIGGER_OBJECT | ADS_DD_QUALIFIED_TRIGGER_OBJ | ADS_DD_DATABASE_TRIGGER_OBJ => {
            Subject::Trigger(within("::"))
        }
        ADS_DD_USER_OBJECT => Subject::User(name),
        ADS_DD_USER_GROUP_OBJECT => Subject::Group(name),
        ADS_DD_LINK_OBJECT => Subject::Link(name),
        ADS_DD_PUBLICATION_OBJECT => Subject::Publication(name),
        ADS_DD_ARTICLE_OBJECT => Subject::Article { publication: parent, name },
        ADS_DD_SUBSCRIPTION_OBJECT => Subject::Subscription(name),
        _ => fail!(AE_INVALID_OBJECT_TYPE, "{object_type} is not a type of object that has properties"),
    })
}

/// A function has the properties of a procedure. Its output is the type that it returns.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetObjectProperty(
    dictionary: AdsHandle,
    object_type: u16,
    parent: *const u8,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, subject(object_type, parent, name)?, id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetObjectProperty(
    dictionary: AdsHandle,
    object_type: u16,
    parent: *const u8,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, subject(object_type, parent, name)?, id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetIndexProperty(
    dictionary: AdsHandle,
    table: *const u8,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    unsafe { AdsDDGetObjectProperty(dictionary, ADS_DD_INDEX_OBJECT, table, name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetIndexProperty(
    dictionary: AdsHandle,
    table: *const u8,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    unsafe { AdsDDSetObjectProperty(dictionary, ADS_DD_INDEX_OBJECT, table, name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetIndexFileProperty(
    dictionary: AdsHandle,
    table: *const u8,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    unsafe { AdsDDGetObjectProperty(dictionary, ADS_DD_INDEX_FILE_OBJECT, table, name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetViewProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    unsafe { AdsDDGetObjectProperty(dictionary, ADS_DD_VIEW_OBJECT, null(), name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetViewProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    unsafe { AdsDDSetObjectProperty(dictionary, ADS_DD_VIEW_OBJECT, null(), name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetProcedureProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    unsafe { AdsDDGetObjectProperty(dictionary, ADS_DD_PROCEDURE_OBJECT, null(), name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetProcedureProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    unsafe { AdsDDSetObjectProperty(dictionary, ADS_DD_PROCEDURE_OBJECT, null(), name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetTriggerProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    unsafe { AdsDDGetObjectProperty(dictionary, ADS_DD_TRIGGER_OBJECT, null(), name, id, value, length) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetTriggerProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const u8,
    length: u16,
) -> u32 {
    unsafe { AdsDDSetObjectProperty(dictionary, ADS_DD_TRIGGER_OBJECT, null(), name, id, value.cast(), length) }
}
