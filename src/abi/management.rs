//! Reports on connections, tables and locks: a server's, or for a local connection those of this process.
//!
//! Any connection serves as a management handle. A figure that Deuce does not count is 0.

use std::ffi::c_void;

use super::client::{ConnectOptions, connect, disconnect, with_connection};
use super::constants::ADS_RESTRICT_KILL;
use super::dictionary::{call, command};
use super::guard::guard;
use super::pointers::{answer, answer_handle, path_text, text_or_empty};
use super::reports::{Report, fixed, put_all, put_one};
use super::types::*;
use crate::codes::{AE_INVALID_PATH, AE_NOT_IMPLEMENTED};
use crate::error::Result;
use crate::fail;
use crate::session::ManagementCall;
use crate::sql::management::{Activity, Connected, Question, Who};

fn user_info(user: &Connected) -> ADS_MGMT_USER_INFO {
    ADS_MGMT_USER_INFO {
        aucUserName: fixed(&user.name),
        usConnNumber: user.number,
        aucAuthUserName: fixed(&user.dictionary_user),
        aucAddress: fixed(&user.address),
        aucApplicationID: fixed(&user.application),
        ..Report::empty()
    }
}

unsafe fn who(name: *const u8, number: u16) -> Who {
    Who { name: unsafe { text_or_empty(name) }.into_owned(), number }
}

/// A null `file` asks about all.
unsafe fn ask(handle: AdsHandle, file: *const u8, who: Who) -> Result<Box<Activity>> {
    let file = if file.is_null() { String::new() } else { unsafe { path_text(file) }?.into_owned() };
    call(handle, ManagementCall::Ask(Question { who, file }))?.management()
}

unsafe fn ask_about_table(handle: AdsHandle, table: *const u8, who: Who) -> Result<Box<Activity>> {
    if unsafe { path_text(table) }?.trim().is_empty() {
        fail!(AE_INVALID_PATH, "the table has no name");
    }
    unsafe { ask(handle, table, who) }
}

fn ask_all(handle: AdsHandle) -> Result<Box<Activity>> {
    call(handle, ManagementCall::Ask(Question::default()))?.management()
}

/// An ordinary connection. The user and password count if `server` names a dictionary.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgConnect(
    server: *const u8,
    user: *const u8,
    password: *const u8,
    handle: *mut AdsHandle,
) -> u32 {
    unsafe {
        answer_handle(handle, || {
            let (path, user) = (path_text(server)?.into_owned(), text_or_empty(user).into_owned());
            connect(ConnectOptions { path, user, ..ConnectOptions::default() }, Some(&text_or_empty(password)))
        })
    }
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsMgDisconnect(handle: AdsHandle) -> u32 {
    guard(|| with_connection(handle, |_| Ok(())).and_then(|()| disconnect(handle)))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetServerType(handle: AdsHandle, server_type: *mut u16) -> u32 {
    unsafe { answer(server_type, || Ok(ask_all(handle)?.server_type)) }
}

/// Partial: a user's name is its IP address, or `local`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetUserNames(
    handle: AdsHandle,
    file: *const u8,
    users: *mut ADS_MGMT_USER_INFO,
    length: *mut u16,
    size: *mut u16,
) -> u32 {
    guard(|| unsafe {
        put_all(users, length, size, ask(handle, file, Who::default())?.connections.iter().map(user_info))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetOpenTables(
    handle: AdsHandle,
    user: *const u8,
    connection_number: u16,
    tables: *mut ADS_MGMT_TABLE_INFO,
    length: *mut u16,
    size: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let activity = ask(handle, std::ptr::null(), who(user, connection_number))?;
        let info = |(path, locking)| ADS_MGMT_TABLE_INFO { aucTableName: fixed(path), usLockType: locking };
        put_all(tables, length, size, activity.tables().into_iter().map(info))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetOpenIndexes(
    handle: AdsHandle,
    table: *const u8,
    user: *const u8,
    connection_number: u16,
    indexes: *mut ADS_MGMT_INDEX_INFO,
    length: *mut u16,
    size: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let activity = ask(handle, table, who(user, connection_number))?;
        let info = |path| ADS_MGMT_INDEX_INFO { aucIndexName: fixed(path) };
        put_all(indexes, length, size, activity.index_files().into_iter().map(info))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetLocks(
    handle: AdsHandle,
    table: *const u8,
    user: *const u8,
    connection_number: u16,
    records: *mut ADS_MGMT_RECORD_INFO,
    length: *mut u16,
    size: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let locked = ask_about_table(handle, table, who(user, connection_number))?.locked_records();
        put_all(records, length, size, locked.into_iter().map(|record| ADS_MGMT_RECORD_INFO { ulRecordNumber: record }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetLockOwner(
    handle: AdsHandle,
    table: *const u8,
    record: u32,
    owner: *mut ADS_MGMT_USER_INFO,
    size: *mut u16,
    lock_type: *mut u16,
) -> u32 {
    unsafe {
        answer(lock_type, || {
            let activity = ask_about_table(handle, table, Who::default())?;
            let (kind, user) = activity.lock_owner(record);
            put_one(owner, size, user.map_or_else(Report::empty, user_info)).map(|()| kind as u16)
        })
    }
}

/// Partial: the operation's code is 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetWorkerThreadActivity(
    handle: AdsHandle,
    threads: *mut ADS_MGMT_THREAD_ACTIVITY,
    length: *mut u16,
    size: *mut u16,
) -> u32 {
    let info = |user: &Connected| ADS_MGMT_THREAD_ACTIVITY {
        ulThreadNumber: user.number.into(),
        aucUserName: fixed(&user.name),
        usConnNumber: user.number,
        ..Report::empty()
    };
    guard(|| unsafe { put_all(threads, length, size, ask_all(handle)?.busy().map(info)) })
}

/// Partial: errors, rejections, queries, and every peak but that of connections, are 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetActivityInfo(
    handle: AdsHandle,
    info: *mut ADS_MGMT_ACTIVITY_INFO,
    size: *mut u16,
) -> u32 {
    guard(|| {
        let activity = ask_all(handle)?;
        let (in_use, totals) = (activity.in_use(), activity.totals);
        let [days, hours, minutes, seconds] = totals.up_time();
        let usage = |count| ADS_MGMT_USAGE_INFO { ulInUse: count, ulMaxUsed: 0, ulRejected: 0 };
        let report = ADS_MGMT_ACTIVITY_INFO {
            ulOperations: totals.requests as u32,
            stUpTime: ADS_MGMT_UPTIME_INFO { usDays: days, usHours: hours, usMinutes: minutes, usSeconds: seconds },
            stUsers: usage(in_use.users),
            stConnections: ADS_MGMT_USAGE_INFO { ulMaxUsed: totals.most_connections, ..usage(in_use.connections) },
            stWorkAreas: usage(in_use.work_areas),
            stTables: usage(in_use.tables),
            stIndexes: usage(in_use.indexes),
            stLocks: usage(in_use.locks),
            stWorkerThreads: usage(in_use.threads),
            stStatefulUsers: usage(in_use.users),
            ..Report::empty()
        };
        unsafe { put_one(info, size, report) }
    })
}

/// Partial: the version and the code pages. There is no licence.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetInstallInfo(
    handle: AdsHandle,
    info: *mut ADS_MGMT_INSTALL_INFO,
    size: *mut u16,
) -> u32 {
    guard(|| {
        let activity = ask_all(handle)?;
        let report = ADS_MGMT_INSTALL_INFO {
            aucVersionStr: fixed(&activity.version),
            aucAnsiCharName: fixed(&activity.ansi_code_page.to_string()),
            aucOemCharName: fixed(&activity.oem_code_page.to_string()),
            ..Report::empty()
        };
        unsafe { put_one(info, size, report) }
    })
}

/// Partial: only the size of the error log. The rest is 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetConfigInfo(
    handle: AdsHandle,
    values: *mut ADS_MGMT_CONFIG_PARAMS,
    values_size: *mut u16,
    memory: *mut ADS_MGMT_CONFIG_MEMORY,
    memory_size: *mut u16,
) -> u32 {
    guard(|| unsafe {
        let report = ADS_MGMT_CONFIG_PARAMS { ulErrorLogMax: ask_all(handle)?.error_log_kb, ..Report::empty() };
        put_one(values, values_size, report)?;
        put_one(memory, memory_size, Report::empty())
    })
}

/// Partial: all figures are 0, since they count the packets of the vendor's protocol.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgGetCommStats(
    handle: AdsHandle,
    statistics: *mut ADS_MGMT_COMM_STATS,
    size: *mut u16,
) -> u32 {
    guard(|| with_connection(handle, |_| unsafe { put_one(statistics, size, Report::empty()) }))
}

/// Partial: there is nothing to reset.
#[unsafe(no_mangle)]
pub extern "system" fn AdsMgResetCommStats(handle: AdsHandle) -> u32 {
    guard(|| with_connection(handle, |_| Ok(())))
}

/// Writes the connections and their tables to the error log.
#[unsafe(no_mangle)]
pub extern "system" fn AdsMgDumpInternalTables(handle: AdsHandle) -> u32 {
    guard(|| command(handle, ManagementCall::Dump))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgKillUser(handle: AdsHandle, user: *const u8, connection_number: u16) -> u32 {
    guard(|| command(handle, ManagementCall::End(unsafe { who(user, connection_number) })))
}

/// Partial: no `ADS_DONT_KILL_APPID`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsMgKillUser90(
    handle: AdsHandle,
    user: *const u8,
    connection_number: u16,
    property_id: u16,
    _property: *const c_void,
    _property_length: u16,
) -> u32 {
    guard(|| {
        if ![0, ADS_RESTRICT_KILL].contains(&property_id) {
            fail!(AE_NOT_IMPLEMENTED, "sparing the connections of an application is not implemented");
        }
        command(handle, ManagementCall::End(unsafe { who(user, connection_number) }))
    })
}
