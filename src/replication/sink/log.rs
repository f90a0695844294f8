//! `replication_log`: a row for each change, numbered without gaps for each subscription.
//!
//! The numbers go on from the record, so a batch that comes again makes the same rows under the same keys.

use roaring::RoaringTreemap;
use serde_json::{Value as Json, json};

use super::tables::{Lane, missing_columns};
use super::{Column, ColumnType, Condition, Role, Row, Sink, Table};
use crate::codes::AE_INVALID_FIELDNAME;
use crate::error::Result;
use crate::fail;
use crate::replication::queue::Action;
use crate::replication::records::Tally;
use crate::replication::stream::{Commit, DifferenceKind, Findings, RowItem, malformed};
use crate::replication::structure::{Alter, Zap, type_of};
use crate::value::{CodePage, Field, FieldType, Value};

const SUBSCRIPTION: usize = 0;
const SEQUENCE: usize = 1;
const COMMIT_TIME: usize = 4;
const ID_BYTES: usize = 16;
/// Of 200 UTF-16 pairs and their count.
const NAME_BYTES: usize = 802;

pub struct Log {
    pub table: Table,
    subscription: Value,
    source: u64,
}

fn id_text(id: u64) -> Value {
    Value::Text(format!("{id:016x}"))
}

/// Before and after, for a zap or a restructure.
fn notice(lane: &Lane, item: &RowItem) -> Result<[Json; 2]> {
    if item.action == Action::Zap {
        let zap: Zap = serde_json::from_slice(item.memos).map_err(|_| malformed("zap"))?;
        return Ok([Json::Null, json!({ "filter": Some(zap.filter).filter(|filter| !filter.is_empty()) })]);
    }
    let alter: Alter = serde_json::from_slice(item.memos).map_err(|_| malformed("alteration"))?;
    let mut before: Vec<_> = alter.former.iter().flatten().chain(&alter.dropped_fields).collect();
    before.sort_by_key(|field| field.offset);
    let before: Vec<_> = before.iter().map(|field| json!({ "name": field.name, "type": type_of(field) })).collect();
    let show = |(field, former): (&Field, &Option<Field>)| json!({ "name": field.name, "type": type_of(field), "was": former.as_ref().map(|former| &former.name) });
    let after: Vec<_> = lane.plan.layout.fields.iter().zip(&alter.former).map(show).collect();
    Ok([json!({ "columns": before }), json!({ "columns": after })])
}

impl Log {
    pub fn new(subscription: u64, source: u64) -> Self {
        let optional = |column| Column { is_required: false, ..column };
        let json = |name| Column { kind: ColumnType::Json, ..optional(Column::own(name, FieldType::NMemo, 0)) };
        let columns = vec![
            Column::own("subscription", FieldType::Character, ID_BYTES),
            Column::own("sequence", FieldType::LongInt, 0),
            Column::own("lsn", FieldType::LongInt, 0),
            optional(Column::own("tx_id", FieldType::LongInt, 0)),
            Column::own("commit_time", FieldType::Timestamp, 0),
            Column::own("origin", FieldType::Character, ID_BYTES),
            optional(Column::own("user_name", FieldType::NVarChar, NAME_BYTES)),
            Column::own("table_name", FieldType::NVarChar, NAME_BYTES),
            Column::own("operation", FieldType::Character, 1),
            json("identity"),
            json("before"),
            json("after"),
        ];
        let (name, key) = ("replication_log".into(), vec![SUBSCRIPTION, SEQUENCE]);
        let table = Table { name, role: Role::Log, columns, lookup: key.clone(), key, code_page: CodePage::WESTERN };
        Self { table, subscription: id_text(subscription), source }
    }

    /// Whether the target has the log. Another table of its name is an error.
    pub fn exists(&self, sink: &mut dyn Sink) -> Result<bool> {
        let Some(stored) = sink.describe(&self.table.name)? else { return Ok(false) };
        if let Some(missing) = missing_columns(&self.table, &stored).next() {
            let (table, column) = (&self.table.name, &self.table.columns[missing].name);
            fail!(AE_INVALID_FIELDNAME, "table \"{table}\" has no column \"{column}\"");
        }
        sink.prepare(&self.table).map(|()| true)
    }

    pub fn provide(&self, sink: &mut dyn Sink) -> Result<()> {
        if self.exists(sink)? { Ok(()) } else { sink.create(&self.table).and_then(|()| sink.prepare(&self.table)) }
    }

    pub fn row(&self, sequence: u64, lane: &Lane, item: &RowItem, commit: &Commit) -> Result<Row> {
        let json = |is_present: bool, put: &dyn Fn(&mut String)| {
            let mut text = String::with_capacity(if is_present { 128 } else { 0 });
            is_present.then(|| put(&mut text)).map_or(Value::Null, |()| Value::Text(text))
        };
        let (operation, is_copy) = match item.action {
            Action::Insert | Action::Open => ("I", item.action == Action::Open),
            Action::Update => ("U", false),
            Action::Delete => ("D", false),
            Action::Zap => ("Z", false),
            Action::Alter => ("S", false),
        };
        let [identity, before, after] = if item.action.is_structural() {
            let text = |json: Json| if json.is_null() { Value::Null } else { Value::Text(json.to_string()) };
            let [before, after] = notice(lane, item)?.map(text);
            [Value::Null, before, after]
        } else {
            let first = if item.before.is_empty() { item.after } else { item.before };
            [
                json(true, &|out| lane.json.put_columns(first, &lane.identity, out)),
                json(!item.before.is_empty(), &|out| lane.json.put_before(item, out)),
                json(!item.after.is_empty(), &|out| lane.json.put_after(item, out)),
            ]
        };
        Ok(vec![
            self.subscription.clone(),
            Value::Integer(sequence as i64),
            Value::Integer(item.lsn as i64),
            if is_copy { Value::Null } else { Value::Integer(commit.transaction as i64) },
            Value::timestamp_at(commit.time_us),
            id_text(item.origin_site(self.source)),
            if commit.user.is_empty() { Value::Null } else { Value::Text(commit.user.into()) },
            Value::Text(lane.plan.table.clone()),
            Value::Text(operation.into()),
            identity,
            before,
            after,
        ])
    }

    /// The numbers of the subscription's rows.
    pub fn sequences(&self, sink: &mut dyn Sink) -> Result<RoaringTreemap> {
        let (mut found, own) = (RoaringTreemap::new(), Condition::Equal(SUBSCRIPTION, self.subscription.clone()));
        sink.scan(&self.table, &[SEQUENCE], &[own], &mut |row| {
            found.insert(row[0].to_integer()? as u64);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn purge(&self, sink: &mut dyn Sink, before: Value) -> Result<()> {
        let own = Condition::Equal(SUBSCRIPTION, self.subscription.clone());
        sink.purge(&self.table, &[own, Condition::Below(COMMIT_TIME, before)])
    }

    /// The rows that were written since the last snapshot, have not expired, and are gone.
    pub fn gaps(&self, found: &RoaringTreemap, tally: &Tally) -> Findings {
        let (mut findings, last) = (Findings::default(), tally.logged.unwrap_or_default());
        let kept_from = if tally.is_trimmed { found.min().unwrap_or(last + 1) } else { 0 };
        for sequence in (kept_from.max(tally.log_start + 1)..=last).filter(|sequence| !found.contains(*sequence)) {
            findings.add(0, DifferenceKind::Missing, false, || format!("{}.sequence = {sequence}", self.table.name));
        }
        findings
    }
}
