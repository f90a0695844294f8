//! A subscription's backlog as the table `__<subscription>`, and the state of all as `system.replicationstatus`.

use super::sheet::{Rows, Sheet, local_time, number, text};
use super::viewer::Viewer;
use crate::dictionary::kind;
use crate::error::Result;
use crate::replication::Waiting;
use crate::sql::script::Execution;
use crate::value::Value;

pub const PREFIX: &str = "__";
pub const STATUS_COLUMNS: &str = "Name,Character,200;State,Character,20;Last_LSN,LongInt;Pending,LongInt;\
    Lag_Seconds,Double,3;Last_Error,Memo;Has_Sender,Logical;Held_Bytes,LongInt;Warning,Memo;Inserts,LongInt;\
    Updates,LongInt;Deletes,LongInt;Enqueue_Failures,LongInt;Mode,Character,10;History_Retention_Seconds,LongInt";

/// The vendor's ids are Integers, and ours are for as long as they fit one.
pub fn id_type(last_lsn: u64) -> &'static str {
    if last_lsn <= i32::MAX as u64 { "Integer" } else { "LongInt" }
}

pub fn backlog(execution: &mut Execution, subscription: &str) -> Result<Sheet> {
    let offset_s = execution.host.os().utc_offset_s();
    let mut editor = execution.editor()?;
    editor.require_subscribed_rows(subscription)?;
    let last_lsn = editor.site.last_lsn()?;
    let id = id_type(last_lsn);
    let columns = format!(
        "UpdateTime,TimeStamp;EntryID,{id};TxnID,{id};TableName,Character,200;RecordNumber,Integer;\
         UpdateType,ShortInt;ErrorCode,Integer;ErrorInfo,Memo;ErrorInfo2,Memo"
    );
    let mut sheet = Sheet::new(execution, &columns)?;
    execution.editor()?.site.each_waiting(subscription, last_lsn, &mut |waiting: Waiting| {
        let unless_zero = |value: u64| if value == 0 { Value::Null } else { number(value) };
        let mut row = vec![
            local_time(waiting.time_us, offset_s),
            number(waiting.lsn),
            unless_zero(waiting.transaction),
            text(waiting.table),
            unless_zero(waiting.record_number.into()),
            number(waiting.action),
        ];
        if let Some((error, identity)) = &waiting.failure {
            row.extend([number(error.code), text(&error.message), text(identity)]);
        }
        sheet.push(row)
    })?;
    Ok(sheet)
}

pub fn status(execution: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let mut editor = execution.editor()?;
    let status = editor.site.status()?;
    let seen = status.subscriptions.iter().filter(|own| viewer.inspects(kind::SUBSCRIPTION, &own.name));
    let rows = seen.map(|own| {
        let last_error = own.last_error.as_deref().map(|error| editor.error_stand_in(&own.name).unwrap_or(error));
        vec![
            text(&own.name),
            text(own.state),
            number(own.last_lsn),
            number(own.pending),
            Value::Double(own.lag_seconds),
            text(last_error.unwrap_or_default()),
            Value::Logical(own.has_sender),
            number(own.held_bytes),
            text(own.warning.as_deref().unwrap_or_default()),
            number(own.counts.inserts),
            number(own.counts.updates),
            number(own.counts.deletes),
            number(status.repl_enqueue_failures),
            text(own.mode.name()),
            number(own.history_retention_s),
        ]
    });
    Ok(rows.collect())
}
