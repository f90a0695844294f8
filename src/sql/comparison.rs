//! The procedures for snapshot, verification and repair.

use std::sync::Arc;

use super::ResultSet;
use super::arguments::Arguments;
use super::procedures::Context;
use crate::error::Result;
use crate::format::Layout;
use crate::replication::{Errand, Report};
use crate::value::Value;

fn errand(context: &mut Context, arguments: Arguments) -> Result<Errand> {
    context.editor.require_subscribed_rows(arguments.name(0)?)?;
    Errand::begin(context.editor.site, &context.connector, arguments.name(0)?)
}

fn result(context: &Context, columns: &str, rows: Vec<Vec<Value>>) -> Result<Option<ResultSet>> {
    Ok(Some(ResultSet { layout: Arc::new(Layout::parse(columns, context.code_page)?), rows }))
}

/// A row for each table.
pub fn snapshot(context: &mut Context, arguments: Arguments) -> Result<Option<ResultSet>> {
    const COLUMNS: &str =
        "table_name,NVarChar,400;source_rows,LongInt;missing,LongInt;different,LongInt;extra,LongInt;remaining,LongInt";
    let deletes = arguments.optional_flag(1)?;
    let rows = errand(context, arguments)?.snapshot(deletes)?.tables.into_iter().map(|own| {
        let counts =
            [own.rows, own.missing, own.different, own.extra, own.remaining].map(|count| Value::Integer(count as i64));
        [Value::Text(own.table)].into_iter().chain(counts).collect()
    });
    result(context, COLUMNS, rows.collect())
}

/// A row for each difference that is listed, so none when the two sides are equal.
pub fn verify(context: &mut Context, arguments: Arguments) -> Result<Option<ResultSet>> {
    const COLUMNS: &str = "table_name,NVarChar,400;identity,NMemo;difference,VarChar,20;repaired,Logical";
    let (repairs, deletes) = (arguments.optional_flag(1)?, arguments.optional_flag(2)?);
    let mut errand = errand(context, arguments)?;
    let Report { tables, .. } = if repairs { errand.repair(deletes)? } else { errand.verify()? };
    let rows = tables.iter().flat_map(|table| {
        table.differences.iter().map(|own| {
            let kind = serde_json::json!(own.kind).as_str().unwrap_or_default().to_owned();
            vec![
                Value::Text(table.table.clone()),
                Value::Text(own.identity.clone()),
                Value::Text(kind),
                Value::Logical(own.is_repaired),
            ]
        })
    });
    result(context, COLUMNS, rows.collect())
}
