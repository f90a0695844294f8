//! The procedures that measure a table or one of its records.

use super::Body::Statement;
use super::Procedure;
use crate::codes::AE_INVALID_RECORD_NUMBER;
use crate::dictionary::Given;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::sql::{Located, ResultSet, TableInfo};
use crate::storage::Row;
use crate::value::Value;

pub(super) const PROCEDURES: &[Procedure] =
    &[("sp_GetTableSizeInfo", &[1], Statement(table_size)), ("sp_GetRecordCRC", &[2], Statement(record_crc))];

/// For a user who may read all of the table.
fn one_row(
    execution: &mut Execution,
    table: &str,
    columns: &str,
    measure: &dyn Fn(Located, &TableInfo) -> Result<Vec<Value>>,
) -> Result<Option<ResultSet>> {
    let table = execution.open(table, true)?;
    let restriction = execution.host.restriction()?.filter(|_| table.in_dictionary);
    let allowed = restriction.map_or(Ok(()), |authority| authority.require_whole_rows(&table.name));
    let row = allowed.and_then(|()| measure(execution.host.locate(table.cursor)?, &table));
    execution.close(table.cursor);
    Ok(Some(ResultSet { layout: Layout::parse(columns, execution.code_page())?.into(), rows: vec![row?] }))
}

fn table_size(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    let columns = "TableHeaderSize,Integer;RecordLength,Integer;RawRecordCount,Integer;DeletedRecordCount,Integer;\
        MemoHeaderSize,Integer;MemoBlockSize,Integer;MemoBlockCount,Integer";
    one_row(execution, arguments.name(0)?, columns, &|at, _| {
        let sizes = at.database.sizes(at.id)?;
        let table = [sizes.header_bytes, sizes.record_bytes, sizes.slots.into(), sizes.deleted.into()];
        let memos = [sizes.memo_header_bytes.into(), sizes.memo_block_bytes.into(), sizes.memo_blocks];
        Ok(table.into_iter().chain(memos).map(|number| Value::Integer(number as i64)).collect())
    })
}

fn record_crc(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    let number = arguments.at(1).number()?;
    one_row(execution, arguments.name(0)?, "CRCInteger,Integer;CRCString,Char,10", &|at, table| {
        let mut row = Row::default();
        if !at.database.fetch(at.id, number, &mut row)? {
            fail!(AE_INVALID_RECORD_NUMBER, "table \"{}\" has no record {number}", table.name);
        }
        let crc = table.layout.record_crc(&row.record, &mut |field| at.database.read_memo(at.id, field, &row))?;
        // The lowest integer is how NULL is stored.
        let integer =
            Some(crc as i32).filter(|crc| *crc != i32::MIN).map_or(Value::Null, |crc| Value::Integer(crc.into()));
        Ok(vec![integer, Value::Text(crc.to_string())])
    })
}
