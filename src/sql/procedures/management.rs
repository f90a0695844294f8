//! The `sp_mg` procedures. A figure that Deuce does not count is 0, and a text that it does not have is NULL.

use super::Body::Statement;
use super::Procedure;
use crate::codes::AE_INVALID_PATH;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::arguments::Arguments;
use crate::sql::management::{Activity, Connected, InUse, LockKind, Question, Who};
use crate::sql::script::Execution;
use crate::value::{Field, FieldType, Value};

type Rows = Result<Option<ResultSet>>;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_mgGetConnectedUsers", &[0], Statement(connected_users)),
    ("sp_mgGetTableUsers", &[1], Statement(file_users)),
    ("sp_mgGetIndexUsers", &[1], Statement(file_users)),
    ("sp_mgGetAllTables", &[0], Statement(|execution, _| tables(execution, Question::default()))),
    ("sp_mgGetUserTables", &[1], Statement(|execution, given| tables(execution, about_user(given, 0)?))),
    ("sp_mgGetAllIndexes", &[0], Statement(|execution, _| indexes(execution, Question::default()))),
    ("sp_mgGetUserIndexes", &[1], Statement(|execution, given| indexes(execution, about_user(given, 0)?))),
    ("sp_mgGetTableIndexes", &[1], Statement(|execution, given| indexes(execution, about_file(given)?))),
    ("sp_mgGetAllLocks", &[1], Statement(|execution, given| locks(execution, about_file(given)?))),
    ("sp_mgGetUserLocks", &[2], Statement(user_locks)),
    ("sp_mgGetLockOwner", &[2], Statement(lock_owner)),
    ("sp_mgGetWorkerThreadActivity", &[0], Statement(threads)),
    ("sp_mgGetActivityInfo", &[0], Statement(activity_info)),
    ("sp_mgGetUsageInfo", &[0], Statement(usage_info)),
    ("sp_mgGetServerType", &[0], Statement(server_type)),
    ("sp_mgGetInstallInfo", &[0], Statement(install_info)),
    ("sp_mgGetConfigInfo", &[0], Statement(config_info)),
    ("sp_mgGetConfigMemory", &[0], Statement(config_memory)),
    ("sp_mgGetCommStats", &[0], Statement(comm_stats)),
    ("sp_mgResetCommStats", &[0], Statement(|_, _| Ok(None))),
    ("sp_mgKillUser", &[1], Statement(kill_user)),
];

const WHO: &str = "UserName,CIChar,50;ConnNumber,Integer;DictionaryUser,CIChar,50;Address,CIChar,30";
const WHENCE: &str = "OSUserLoginName,CIChar,50;TSAddress,CIChar,30;ApplicationID,CIChar,70";

fn text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { Value::Text(text.to_owned()) }
}

fn number(number: impl Into<u64>) -> Value {
    Value::Integer(number.into().min(i32::MAX as u64) as i64)
}

/// A text is cut to its column, as the vendor's structures cut it. A row that ends early gets zeros and NULLs.
fn rows(execution: &Execution, columns: &str, rows: &mut dyn Iterator<Item = Vec<Value>>) -> Rows {
    let layout = Layout::parse(columns, execution.code_page())?;
    let fit = |field: &Field, value: Option<Value>| match (value, field.kind) {
        (Some(Value::Text(text)), _) => {
            let storable = |letter: char| match layout.code_page.encode(letter.encode_utf8(&mut [0; 4])) {
                Ok(_) => letter,
                Err(_) => '?',
            };
            Value::Text(text.chars().take(field.size).map(storable).collect())
        }
        (None, FieldType::Integer) => Value::Integer(0),
        (None, FieldType::Double) => Value::Double(0.0),
        (value, _) => value.unwrap_or(Value::Null),
    };
    let complete = |row: Vec<Value>| {
        let mut values = row.into_iter();
        layout.fields.iter().map(|field| fit(field, values.next())).collect()
    };
    let rows = rows.map(complete).collect();
    Ok(Some(ResultSet { layout: layout.into(), rows }))
}

fn one_row(execution: &Execution, columns: &str, row: Vec<Value>) -> Rows {
    rows(execution, columns, &mut [row].into_iter())
}

fn ask(execution: &mut Execution, question: Question) -> Result<Activity> {
    execution.host.administration()?.activity(&question)
}

fn about_user(arguments: Arguments, index: usize) -> Result<Question> {
    Ok(Question { who: Who::named(arguments.name(index)?), file: String::new() })
}

fn about_file(arguments: Arguments) -> Result<Question> {
    match arguments.name(0)? {
        "" => fail!(AE_INVALID_PATH, "the name of the file is empty"),
        file => Ok(Question { who: Who::default(), file: file.to_owned() }),
    }
}

fn user_row(user: &Connected) -> Vec<Value> {
    let who = [text(&user.name), number(user.number), text(&user.dictionary_user), text(&user.address)];
    [&who[..], &[Value::Null, Value::Null, text(&user.application)]].concat()
}

fn connected_users(execution: &mut Execution, _: Arguments) -> Rows {
    let activity = ask(execution, Question::default())?;
    rows(execution, &format!("{WHO};{WHENCE};AverageCost,Integer"), &mut activity.connections.iter().map(user_row))
}

fn file_users(execution: &mut Execution, arguments: Arguments) -> Rows {
    let activity = ask(execution, about_file(arguments)?)?;
    rows(execution, &format!("{WHO};{WHENCE}"), &mut activity.connections.iter().map(user_row))
}

fn tables(execution: &mut Execution, question: Question) -> Rows {
    let activity = ask(execution, question)?;
    let row = |(path, locking): (&str, u16)| {
        let name = ["", "ADS", "CDX", "NTX", "ADT"].get(usize::from(locking)).copied().unwrap_or_default();
        vec![text(path), text(name), number(locking)]
    };
    let columns = "TableName,CIChar,255;LockType,CIChar,5;LockTypeValue,Integer";
    rows(execution, columns, &mut activity.tables().into_iter().map(row))
}

fn indexes(execution: &mut Execution, question: Question) -> Rows {
    let activity = ask(execution, question)?;
    rows(execution, "IndexName,CIChar,255", &mut activity.index_files().into_iter().map(|path| vec![text(path)]))
}

fn locks(execution: &mut Execution, question: Question) -> Rows {
    let records = ask(execution, question)?.locked_records();
    rows(execution, "LockedRecNo,Integer", &mut records.into_iter().map(|record| vec![number(record)]))
}

fn user_locks(execution: &mut Execution, arguments: Arguments) -> Rows {
    locks(execution, Question { who: about_user(arguments, 1)?.who, ..about_file(arguments)? })
}

fn lock_owner(execution: &mut Execution, arguments: Arguments) -> Rows {
    let record = crate::dictionary::Given::number(&arguments.at(1))?;
    let activity = ask(execution, about_file(arguments)?)?;
    let (kind, owner) = activity.lock_owner(record);
    let mut row = owner.map_or_else(|| vec![Value::Null, number(0u8), Value::Null, Value::Null], user_row);
    let name = match kind {
        LockKind::None => "No Lock",
        LockKind::Record => "Record Lock",
        LockKind::File => "File Lock",
    };
    row.insert(4, text(name));
    one_row(execution, &format!("{WHO};LockType,CIChar,15;{WHENCE}"), row)
}

/// Each connection has a thread, which bears its number.
fn threads(execution: &mut Execution, _: Arguments) -> Rows {
    let activity = ask(execution, Question::default())?;
    let row = |own: &Connected| vec![number(own.number), number(0u8), text(&own.name), number(own.number)];
    let columns = "ThreadNumber,Integer;OpCode,Integer;UserName,CIChar,50;ConnNumber,Integer;OSUserLoginName,CIChar,50";
    rows(execution, columns, &mut activity.busy().map(row))
}

fn activity_info(execution: &mut Execution, _: Arguments) -> Rows {
    let totals = ask(execution, Question::default())?.totals;
    let [days, hours, minutes, seconds] = totals.up_time();
    let up_time = format!("{days} Days {hours} Hours {minutes} Minutes {seconds} Seconds");
    let columns = "Operations,Integer;LoggedErrors,Integer;UpTime,Char,50;EQThreshold,Integer;\
        EQActiveThreads,Integer;EQOperations,Integer";
    one_row(execution, columns, vec![number(totals.requests), number(0u8), text(&up_time)])
}

fn usage_info(execution: &mut Execution, _: Arguments) -> Rows {
    let activity = ask(execution, Question::default())?;
    let InUse { users, connections, work_areas, tables, indexes, locks, threads } = activity.in_use();
    let counted = [
        ("Users", users, 0),
        ("Connections", connections, activity.totals.most_connections),
        ("Work Areas", work_areas, 0),
        ("Tables", tables, 0),
        ("Indexes", indexes, 0),
        ("Locks", locks, 0),
        ("TPS Header Elems", 0, 0),
        ("TPS Visibility Elems", 0, 0),
        ("TPS Memo Elems", 0, 0),
        ("Worker Threads", threads, 0),
        ("Stateful Users", users, 0),
        ("Stateless Users", 0, 0),
    ];
    let columns = "Item,CIChar,20;InUse,Integer;MaxUsed,Integer;Configured,Integer;Rejected,Integer";
    rows(
        execution,
        columns,
        &mut counted.into_iter().map(|(item, now, most)| vec![text(item), number(now), number(most)]),
    )
}

fn server_type(execution: &mut Execution, _: Arguments) -> Rows {
    let kind = ask(execution, Question::default())?.server_type;
    let name = match kind {
        2 => "Windows Server",
        3 => "Local Server",
        6 => "Linux",
        7 => "Windows 64-bit",
        _ => "Linux 64-bit",
    };
    let columns = "ServerType,CIChar,20;ServerTypeValue,Integer;OSMajor,Integer;OSMinor,Integer";
    one_row(execution, columns, vec![text(name), number(kind)])
}

fn install_info(execution: &mut Execution, _: Arguments) -> Rows {
    let Activity { version, ansi_code_page, oem_code_page, .. } = ask(execution, Question::default())?;
    let [ansi, oem] = [ansi_code_page, oem_code_page].map(|page| text(&page.to_string()));
    let columns = "Owner,CIChar,36;SerialNumber,CIChar,16;UserOption,Integer;Version,CIChar,16;InstallDate,CIChar,16;\
        EvalExpireDate,CIChar,16;ANSI,CIChar,16;OEM,CIChar,16;ReplicationEnabled,Logical;MaxStatefulUsers,Integer;\
        MaxStatelessUsers,Integer";
    let licence = [Value::Null, Value::Null, number(0u8), text(&version), Value::Null, Value::Null];
    one_row(execution, columns, [&licence[..], &[ansi, oem, Value::Logical(true)]].concat())
}

/// Only the items that have a counterpart here.
fn config_info(execution: &mut Execution, _: Arguments) -> Rows {
    let limit_kb = ask(execution, Question::default())?.error_log_kb;
    one_row(execution, "Item,CIChar,30;Value,CIChar,256", vec![text("Error Log Max"), text(&limit_kb.to_string())])
}

/// No memory is set aside for any item.
fn config_memory(execution: &mut Execution, _: Arguments) -> Rows {
    let items = ["Connections", "Work Areas", "Tables", "Indexes", "Locks", "Worker Threads", "Total Memory"];
    let columns = "Item,CIChar,30;Value,Integer;Memory,Integer";
    rows(execution, columns, &mut items.into_iter().map(|item| vec![text(item)]))
}

/// They are those of the vendor's packet protocol.
fn comm_stats(execution: &mut Execution, _: Arguments) -> Rows {
    let columns = "PercentCheckSums,Double,2;TotalPackets,Integer;RcvPktOutOfSeq,Integer;NotLoggedIn,Integer;\
        RcvReqOutOfSeq,Integer;CheckSumFailures,Integer;DisconnectedUsers,Integer;PartialConnects,Integer;\
        InvalidPackets,Integer;RcvFromErrors,Integer;SendToErrors,Integer";
    one_row(execution, columns, Vec::new())
}

fn kill_user(execution: &mut Execution, arguments: Arguments) -> Rows {
    execution.require_no_unit("")?;
    execution.host.administration()?.end_connections(&about_user(arguments, 0)?.who).map(|()| None)
}
