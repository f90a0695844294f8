//! Referential integrity.

use std::ptr::null;

use super::dictionary::command;
use super::guard::guard;
use super::pointers::{path_text, text, text_or_empty};
use super::types::AdsHandle;
use crate::dictionary::{Action, Relation};
use crate::session::ConstraintCall;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateRefIntegrity(
    dictionary: AdsHandle,
    name: *const u8,
    fail_table: *const u8,
    parent: *const u8,
    parent_tag: *const u8,
    child: *const u8,
    child_tag: *const u8,
    on_update: u16,
    on_delete: u16,
) -> u32 {
    unsafe {
        AdsDDCreateRefIntegrity62(
            dictionary,
            name,
            fail_table,
            parent,
            parent_tag,
            child,
            child_tag,
            on_update,
            on_delete,
            null(),
            null(),
        )
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateRefIntegrity62(
    dictionary: AdsHandle,
    name: *const u8,
    fail_table: *const u8,
    parent: *const u8,
    parent_tag: *const u8,
    child: *const u8,
    child_tag: *const u8,
    on_update: u16,
    on_delete: u16,
    no_parent_message: *const u8,
    cascade_message: *const u8,
) -> u32 {
    guard(|| unsafe {
        let relation = Relation {
            name: text(name)?.into(),
            parent: text(parent)?.into(),
            parent_tag: text_or_empty(parent_tag).into(),
            child: text(child)?.into(),
            child_tag: text(child_tag)?.into(),
            on_update: Action::from_number(on_update.into())?,
            on_delete: Action::from_number(on_delete.into())?,
            no_parent_message: text_or_empty(no_parent_message).into(),
            cascade_message: text_or_empty(cascade_message).into(),
        };
        let fail_table = path_text(fail_table).unwrap_or_default().into();
        command(dictionary, ConstraintCall::CreateRelation { relation, fail_table })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveRefIntegrity(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| command(dictionary, ConstraintCall::DropRelation(unsafe { text(name) }?.into())))
}
