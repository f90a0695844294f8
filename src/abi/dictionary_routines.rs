//! Views, procedures, functions, packages and triggers.

use super::dictionary::command;
use super::guard::guard;
use super::pointers::{text, text_or_empty, wide_text};
use super::types::{AdsHandle, WideChar};
use crate::codes::AE_INVALID_OPTION;
use crate::dictionary::kind;
use crate::error::Result;
use crate::fail;
use crate::session::ObjectCall;
use crate::sql::objects::{NewFunction, NewProcedure, NewTrigger};

/// Unpublished options.
const CURRENT_USER: u32 = 1;
const ALL_USERS: u32 = 2;

unsafe fn remove(dictionary: AdsHandle, kind: &str, name: *const u8) -> Result<()> {
    command(dictionary, ObjectCall::Drop { kind: kind.into(), name: unsafe { text(name) }?.into() })
}

unsafe fn switch(dictionary: AdsHandle, name: *const u8, parent: *const u8, options: u32, is_on: bool) -> Result<()> {
    if ![0, CURRENT_USER, ALL_USERS].contains(&options) {
        fail!(AE_INVALID_OPTION, "the options are {options}, not 1 (this connection) or 2 (all users)");
    }
    let (name, parent) = unsafe { (text_or_empty(name).into(), text_or_empty(parent).into()) };
    command(dictionary, ObjectCall::SwitchTriggers { name, parent, is_for_all: options == ALL_USERS, is_on })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddView(
    dictionary: AdsHandle,
    name: *const u8,
    comment: *const u8,
    sql: *const u8,
) -> u32 {
    guard(|| unsafe {
        let (name, comment) = (text(name)?.into(), text_or_empty(comment).into());
        command(dictionary, ObjectCall::AddView { name, text: text(sql)?.into(), comment })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddView100(
    dictionary: AdsHandle,
    name: *const u8,
    comment: *const u8,
    sql: *const WideChar,
) -> u32 {
    guard(|| unsafe {
        let (name, comment) = (text(name)?.into(), text_or_empty(comment).into());
        command(dictionary, ObjectCall::AddView { name, text: wide_text(sql, None)?, comment })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveView(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { remove(dictionary, kind::VIEW, name) })
}

unsafe fn add_procedure(
    dictionary: AdsHandle,
    container: String,
    invoke_option: u32,
    [name, function, input, output, comment]: [*const u8; 5],
) -> Result<()> {
    let name = unsafe { text(name) }?.into();
    let [function, input, output, comment] =
        [function, input, output, comment].map(|it| unsafe { text_or_empty(it) }.into());
    let new = NewProcedure { name, container, function, invoke_option, input, output, comment: Some(comment) };
    command(dictionary, ObjectCall::AddProcedure(new))
}

/// Partial: one in a library or COM object is stored, and calling it gives 5042.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddProcedure(
    dictionary: AdsHandle,
    name: *const u8,
    container: *const u8,
    function: *const u8,
    invoke_option: u32,
    input: *const u8,
    output: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| unsafe {
        add_procedure(dictionary, text(container)?.into(), invoke_option, [name, function, input, output, comment])
    })
}

/// Partial: as `AdsDDAddProcedure`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDAddProcedure100(
    dictionary: AdsHandle,
    name: *const u8,
    container: *const WideChar,
    function: *const u8,
    invoke_option: u32,
    input: *const u8,
    output: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| unsafe {
        add_procedure(dictionary, wide_text(container, None)?, invoke_option, [name, function, input, output, comment])
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveProcedure(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { remove(dictionary, kind::PROCEDURE, name) })
}

/// The type and the parameters are spelled as in `CREATE FUNCTION`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateFunction(
    dictionary: AdsHandle,
    name: *const u8,
    returns: *const u8,
    _parameter_count: u16,
    parameters: *const u8,
    body: *const u8,
    comment: *const u8,
) -> u32 {
    guard(|| unsafe {
        let new = NewFunction {
            name: text(name)?.into(),
            returns: text(returns)?.into(),
            parameters: text_or_empty(parameters).into(),
            body: text(body)?.into(),
            comment: text_or_empty(comment).into(),
        };
        command(dictionary, ObjectCall::AddFunction(new))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDropFunction(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { remove(dictionary, kind::FUNCTION, name) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreatePackage(dictionary: AdsHandle, name: *const u8, comment: *const u8) -> u32 {
    guard(|| unsafe {
        command(dictionary, ObjectCall::AddPackage { name: text(name)?.into(), comment: text_or_empty(comment).into() })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDropPackage(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { remove(dictionary, kind::PACKAGE, name) })
}

/// Partial: on tables only. One in a library or COM object is stored, and fails the write that fires it.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateTrigger(
    dictionary: AdsHandle,
    name: *const u8,
    table: *const u8,
    timing: u32,
    event: u32,
    container_type: u32,
    container: *const u8,
    function: *const u8,
    priority: u32,
    comment: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let new = NewTrigger {
            name: text(name)?.into(),
            table: text_or_empty(table).into(),
            timing,
            event,
            container_type,
            container: text(container)?.into(),
            function: text_or_empty(function).into(),
            priority,
            comment: Some(text_or_empty(comment).into()),
            options,
        };
        command(dictionary, ObjectCall::AddTrigger(new))
    })
}

/// Partial: as `AdsDDCreateTrigger`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDCreateTrigger100(
    dictionary: AdsHandle,
    name: *const u8,
    table: *const u8,
    timing: u32,
    event: u32,
    container_type: u32,
    container: *const WideChar,
    function: *const u8,
    priority: u32,
    comment: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe {
        let new = NewTrigger {
            name: text(name)?.into(),
            table: text_or_empty(table).into(),
            timing,
            event,
            container_type,
            container: wide_text(container, None)?,
            function: text_or_empty(function).into(),
            priority,
            comment: Some(text_or_empty(comment).into()),
            options,
        };
        command(dictionary, ObjectCall::AddTrigger(new))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDRemoveTrigger(dictionary: AdsHandle, name: *const u8) -> u32 {
    guard(|| unsafe { command(dictionary, ObjectCall::DropTrigger(text(name)?.into())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDEnableTriggers(
    dictionary: AdsHandle,
    name: *const u8,
    parent: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe { switch(dictionary, name, parent, options, true) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsDDDisableTriggers(
    dictionary: AdsHandle,
    name: *const u8,
    parent: *const u8,
    options: u32,
) -> u32 {
    guard(|| unsafe { switch(dictionary, name, parent, options, false) })
}
