//! Stored columns of other types than ours. A user made them, or the source's have changed since the rows were queued.
//!
//! A database would round or cut a value to make it fit, so values are converted here, exactly or with an error.

use std::borrow::Cow;

use ace::codes::AE_INVALID_FIELD_TYPE;
use ace::error::Result;
use ace::fail;
use ace::replication::sink::{Column, ColumnType, Row, StoredColumn, Table, Write};
use ace::value::{FieldType, Value};

use super::database::Database;

const PRECISION_LIMIT: u8 = 38;

/// What a stored type holds of the column's values without changing any, if that is known.
pub fn kind_of(type_name: &str, column: &Column) -> Option<ColumnType> {
    let type_name = type_name.to_ascii_lowercase();
    let (name, rest) = type_name.split_once('(').unwrap_or((&type_name, ")"));
    let (numbers, suffix) = rest.split_once(')')?;
    let numbers: Vec<u32> = numbers.split_terminator(',').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let name = format!("{name}{suffix}");
    Some(match (name.trim_end_matches(" without time zone"), &numbers[..]) {
        ("boolean", []) => ColumnType::Logical,
        ("smallint", []) => ColumnType::SmallInt,
        ("integer", []) => ColumnType::Integer,
        ("bigint", []) => ColumnType::BigInt,
        ("double" | "double precision", []) => ColumnType::Double,
        ("numeric", []) if matches!(column.kind, ColumnType::Decimal { .. }) => column.kind,
        ("numeric", []) => ColumnType::Decimal { precision: PRECISION_LIMIT, scale: 18 },
        ("numeric" | "decimal", &[precision, scale]) if scale <= precision.min(PRECISION_LIMIT.into()) => {
            ColumnType::Decimal { precision: precision.min(PRECISION_LIMIT.into()) as u8, scale: scale as u8 }
        }
        ("text" | "varchar" | "character varying", []) => ColumnType::Text,
        ("character varying", &[length]) if !may_lose_blanks(column, length) => ColumnType::Text,
        ("json", []) if column.kind == ColumnType::Json => ColumnType::Json,
        ("bytea" | "blob", []) => ColumnType::Bytes,
        ("date", []) => ColumnType::Date,
        ("time", [] | [3..=6]) => ColumnType::Time,
        ("timestamp", [] | [3..=6]) => ColumnType::Timestamp,
        ("uuid", []) => ColumnType::Guid,
        _ => return None,
    })
}

/// PostgreSQL refuses text that is too long, unless the excess is blanks.
fn may_lose_blanks(column: &Column, length: u32) -> bool {
    column.field.as_ref().is_some_and(|field| match field.kind {
        FieldType::VarChar | FieldType::NVarChar => field.declared_length() > length as usize,
        kind => kind.is_memo(),
    })
}

/// Whether a database's cast spells the result as the source does.
pub fn casts_alike(one: ColumnType, other: ColumnType) -> bool {
    use ColumnType::*;
    let holds = |pair| match pair {
        (SmallInt | Integer | BigInt, Text) | (Date, Timestamp) => true,
        (one, other) => {
            [one, other].iter().all(|it| matches!(it, SmallInt | Integer | BigInt | Double | Decimal { .. }))
        }
    };
    one == other || holds((one, other)) || holds((other, one))
}

/// The table with the types of `stored`, or `None` if those are its own.
pub fn as_stored(database: &impl Database, table: &Table, stored: &[StoredColumn]) -> Result<Option<Table>> {
    let mut fitted = Cow::Borrowed(table);
    for (index, column) in table.columns.iter().enumerate() {
        let wanted = database.type_name(column.kind);
        let Some(own) = stored.iter().find(|own| own.name == column.name && own.type_name != wanted) else { continue };
        let Some(kind) = kind_of(&own.type_name, column) else {
            let place = format!("column \"{}\" of \"{}\"", own.name, table.name);
            fail!(AE_INVALID_FIELD_TYPE, "{place} is {}, which may change values; make it {wanted}", own.type_name);
        };
        fitted.to_mut().columns[index].kind = kind;
    }
    Ok((*fitted != *table).then(|| fitted.into_owned()))
}

/// `row` has a value for each of `columns`.
pub fn convert(table: &Table, columns: &[usize], row: &Row) -> Result<Row> {
    columns.iter().zip(row).map(|(&column, value)| table.columns[column].conform(value.clone())).collect()
}

/// A stored value that the source cannot have stays as it is, and so equals none of the source's.
pub fn convert_back(table: &Table, columns: &[usize], row: Row) -> Row {
    let own = |(&column, value): (&usize, Value)| table.columns[column].conform(value.clone()).unwrap_or(value);
    columns.iter().zip(row).map(own).collect()
}

pub fn convert_write<'w>(fitted: Option<&Table>, write: &'w Write) -> Result<Cow<'w, Write>> {
    let Some(table) = fitted else { return Ok(Cow::Borrowed(write)) };
    let all: Vec<_> = (0..table.columns.len()).collect();
    let each = |columns, rows: &[Row]| rows.iter().map(|row| convert(table, columns, row)).collect::<Result<_>>();
    let (inserts, updates) = (each(&all, &write.inserts)?, each(&all, &write.updates)?);
    Ok(Cow::Owned(Write { inserts, updates, deletes: each(&table.key, &write.deletes)?, mark: write.mark }))
}
