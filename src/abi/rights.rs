//! Users, groups and permissions.

use std::ffi::c_void;

use super::client::{OpenTable, with_table};
use super::constants::{
    ADS_DD_CURRENT_USER_PASSWORD, ADS_GET_PERMISSIONS_CREATE, ADS_GET_PERMISSIONS_CREATE_WITH_GRANT,
    ADS_GET_PERMISSIONS_WITH_GRANT,
};
use super::dictionary::{call, command};
use super::dictionary_properties::{get, host_value, set};
use super::guard::guard;
use super::pointers::{FieldName, answer, text, text_or_empty};
use super::types::AdsHandle;
use crate::dictionary::Given;
use crate::error::Result;
use crate::session::RightsCall;
use crate::sql::permissions::NumberedObject;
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

/// Partial: no count of bad logins, and none of the old `ADS_DD_*_RIGHTS` lists.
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

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateUserGroup(dictionary: AdsHandle, name: *const u8, comment: *const u8) -> u32 {
    guard(|| unsafe {
        command(
            dictionary,
            RightsCall::CreateGroup { name: text(name)?.into(), comment: text_or_empty(comment).into() },
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDeleteUserGroup(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { command(dictionary, RightsCall::DeleteGroup(text(name)?.into())) })
}

unsafe fn set_membership(dictionary: AdsHandle, group: *const u8, user: *const u8, is_member: bool) -> u32 {
    guard(|| unsafe {
        command(
            dictionary,
            RightsCall::SetMembership { group: text(group)?.into(), user: text(user)?.into(), is_member },
        )
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddUserToGroup(dictionary: AdsHandle, group: *const u8, user: *const u8) -> u32 {
    unsafe { set_membership(dictionary, group, user, true) }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveUserFromGroup(
    dictionary: AdsHandle,
    group: *const u8,
    user: *const u8,
) -> u32 {
    unsafe { set_membership(dictionary, group, user, false) }
}

unsafe fn numbered(object_type: u16, name: *const u8, parent: *const u8) -> NumberedObject {
    let [name, parent] = [name, parent].map(|given| unsafe { text_or_empty(given) }.into());
    NumberedObject { object_type: object_type.into(), name, parent }
}

unsafe fn change(
    dictionary: AdsHandle,
    object: NumberedObject,
    grantee: *const u8,
    bits: u32,
    is_revoked: bool,
) -> Result<()> {
    command(dictionary, RightsCall::Change { object, grantee: unsafe { text(grantee) }?.into(), bits, is_revoked })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGrantPermission(
    dictionary: AdsHandle,
    object_type: u16,
    name: *const u8,
    parent: *const u8,
    grantee: *const u8,
    permissions: u32,
) -> u32 {
    guard(|| unsafe { change(dictionary, numbered(object_type, name, parent), grantee, permissions, false) })
}

/// With `ADS_PERMISSION_WITH_GRANT` it takes only the right to pass the others on.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRevokePermission(
    dictionary: AdsHandle,
    object_type: u16,
    name: *const u8,
    parent: *const u8,
    grantee: *const u8,
    permissions: u32,
) -> u32 {
    guard(|| unsafe { change(dictionary, numbered(object_type, name, parent), grantee, permissions, true) })
}

/// On entry, `permissions` may hold one of the `ADS_GET_PERMISSIONS_*` values.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDGetPermissions(
    dictionary: AdsHandle,
    grantee: *const u8,
    object_type: u16,
    name: *const u8,
    parent: *const u8,
    with_inherited: u16,
    permissions: *mut u32,
) -> u32 {
    unsafe {
        // `answer` has refused a null pointer by then.
        answer(permissions, || {
            let (asked, mut object) = (permissions.read_unaligned(), numbered(object_type, name, parent));
            if matches!(asked, ADS_GET_PERMISSIONS_CREATE | ADS_GET_PERMISSIONS_CREATE_WITH_GRANT) {
                object.name.clear();
            }
            let only_grantable =
                matches!(asked, ADS_GET_PERMISSIONS_WITH_GRANT | ADS_GET_PERMISSIONS_CREATE_WITH_GRANT);
            let (grantee, with_inherited) = (text(grantee)?.into(), with_inherited != 0);
            call(dictionary, RightsCall::Ask { object, grantee, with_inherited, only_grantable })?.number()
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDSetObjectAccessRights(
    dictionary: AdsHandle,
    name: *const u8,
    grantee: *const u8,
    letters: *const u8,
) -> u32 {
    guard(|| unsafe {
        let (object, grantee, letters) = (text(name)?.into(), text(grantee)?.into(), text_or_empty(letters).into());
        command(dictionary, RightsCall::SetByLetters { object, grantee, letters })
    })
}

/// The `ADS_PERMISSION_*` bits that the connection's user has on the rows of a table or view.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDVerifyUserRights(dictionary: AdsHandle, table: *const u8, rights: *mut u32) -> u32 {
    unsafe { answer(rights, || call(dictionary, RightsCall::AskOfTable(text(table)?.into()))?.number()) }
}

/// `ADS_PERMISSION_READ`, `ADS_PERMISSION_UPDATE` and `ADS_PERMISSION_INSERT`. A static cursor's columns have all three.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetColumnPermissions(table: AdsHandle, field: u16, permissions: *mut u8) -> u32 {
    let ask = |open: &mut OpenTable| open.field_rights(FieldName::Number(field.into()));
    unsafe { answer(permissions, || with_table(table, ask).map(|bits| bits as u8)) }
}
