//! Users, groups and permissions.

use std::ffi::c_void;

use super::constants::ADS_DD_CURRENT_USER_PASSWORD;
use super::dictionary::command;
use super::dictionary_properties::{get, host_value, set};
use super::guard::guard;
use super::pointers::{text, text_or_empty};
use super::types::AdsHandle;
use crate::dictionary::Given;
use crate::session::RightsCall;
use crate::sql::properties::Subject;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateUser(
    dictionary: AdsHandle,
    group: *const u8,
    name: *const u8,
    password: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| unsafe {
        let (group, name) = (text_or_empty(group).into(), text(name)?.into());
        let (password, comment) = (text_or_empty(password).into(), text_or_empty(comment).into());
        command(dictionary, RightsCall::CreateUser { group, name, password, comment })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteUser(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { command(dictionary, RightsCall::DeleteUser(text(name)?.into())) })
}

/// Partial: the comment.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetUserProperty(
    dictionary: AdsHandle,
    user: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::User(text(user)?.into()), id, value, length) })
}

/// For `ADS_DD_CURRENT_USER_PASSWORD`, `user` holds the old password.
///
/// Partial: the comment and the password.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetUserProperty(
    dictionary: AdsHandle,
    user: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe {
        if id != ADS_DD_CURRENT_USER_PASSWORD {
            return set(dictionary, Subject::User(text(user)?.into()), id, value, length);
        }
        let (old, new) = (text_or_empty(user).into(), host_value(id, value, length)?.text()?);
        command(dictionary, RightsCall::ChangeOwnPassword { old, new })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetUserGroupProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *mut c_void,
    length: *mut u16,
) -> u32 {
    guard(|| unsafe { get(dictionary, Subject::Group(text(name)?.into()), id, value, length) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetUserGroupProperty(
    dictionary: AdsHandle,
    name: *const u8,
    id: u16,
    value: *const c_void,
    length: u16,
) -> u32 {
    guard(|| unsafe { set(dictionary, Subject::Group(text(name)?.into()), id, value, length) })
}
