//! Publications, articles and subscriptions. What these calls create follows the vendor's rules.

use std::ffi::c_void;

use super::dictionary::command;
use super::dictionary_properties::{get, set};
use super::guard::guard;
use super::pointers::{path_text, text, text_or_empty, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::session::ReplicationCall::*;
use crate::sql::properties::Subject;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreatePublication(
    dictionary: AdsHandle,
    name: *const u8,
    comment: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        command(
            dictionary,
            CreatePublication { name: text(name)?.into(), comment: text_or_empty(comment).into(), options },
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetPublicationProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Publication(text(name)?.into()), id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetPublicationProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Publication(text(name)?.into()), id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeletePublication(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { command(dictionary, DropPublication(text(name)?.into())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateArticle(
    dictionary: AdsHandle,
    publication: *const u8,
    table: *const u8,
    identity: *const u8,
    filter: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let (publication, table) = (text(publication)?.into(), text(table)?.into());
        let (identity, filter) = (text_or_empty(identity).into(), text_or_empty(filter).into());
        command(dictionary, CreateArticle { publication, table, identity, filter, options })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateArticle100(
    dictionary: AdsHandle,
    publication: *const u8,
    table: *const u8,
    identity: *const u8,
    filter: *const WideChar,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let (publication, table) = (text(publication)?.into(), text(table)?.into());
        let (identity, filter) = (text_or_empty(identity).into(), wide_text(filter, filter.is_null().then_some(0))?);
        command(dictionary, CreateArticle { publication, table, identity, filter, options })
    })
}

/// Partial: the lists of column numbers and the short filter are not implemented.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetArticleProperty(
    dictionary: AdsHandle,
    publication: *const u8,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe {
        get(
            dictionary,
            Subject::Article { publication: text(publication)?.into(), name: text(name)?.into() },
            id,
            value,
            length,
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetArticleProperty(
    dictionary: AdsHandle,
    publication: *const u8,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe {
        set(
            dictionary,
            Subject::Article { publication: text(publication)?.into(), name: text(name)?.into() },
            id,
            value,
            length,
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteArticle(
    dictionary: AdsHandle,
    publication: *const u8,
    name: *const u8,
) -> u32 {
    guard(|| unsafe {
        command(dictionary, DropArticle { publication: text(publication)?.into(), name: text(name)?.into() })
    })
}

/// Partial: `ADS_SUBSCR_AIS_TARGET` is refused. The queue's name is only stored.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateSubscription(
    dictionary: AdsHandle,
    name: *const u8,
    publication: *const u8,
    target: *const u8,
    user: *const u8,
    password: *const u8,
    queue: *const u8,
    forward: u16,
    comment: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let subscription = CreateSubscription {
            name: text(name)?.into(),
            publication: text(publication)?.into(),
            target: path_text(target)?.into(),
            user: text_or_empty(user).into(),
            password: text_or_empty(password).into(),
            queue: text_or_empty(queue).into(),
            forward: forward != 0,
            comment: text_or_empty(comment).into(),
            options,
        };
        command(dictionary, subscription)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetSubscriptionProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Subscription(text(name)?.into()), id, value, length) })
}

/// Partial: other transports and `ADS_SUBSCR_AIS_TARGET` cannot be turned on.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetSubscriptionProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Subscription(text(name)?.into()), id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteSubscription(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { command(dictionary, DropSubscription(text(name)?.into())) })
}
