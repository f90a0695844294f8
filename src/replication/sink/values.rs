//! Values as sinks take them: their types, and the one form in which they are compared and hashed.

use std::sync::Arc;

use rust_decimal::Decimal;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::{Column, ColumnType, Row};
use crate::codes::{AE_INVALID_FIELD_TYPE, AE_INVALID_REPLICATION_IDENT, AE_PRECISION_LOST, AE_VALUE_OVERFLOW};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Layout, Packer, Unpacker};
use crate::replication::queue::memos_in;
use crate::replication::stream::Plan;
use crate::value::{DbfTraits, Field, FieldType, Value};

const PRECISION_LIMIT: usize = 38;

impl Column {
    pub(in crate::replication) fn of(field: &Field) -> Self {
        use FieldType::*;
        let kind = match field.kind {
            Logical => ColumnType::Logical,
            ShortInt => ColumnType::SmallInt,
            Integer => ColumnType::Integer,
            LongInt | AutoInc | RowVersion => ColumnType::BigInt,
            Double | CurDouble => ColumnType::Double,
            Money => ColumnType::Decimal { precision: 19, scale: 4 },
            // Other programs may leave out the point, and fill the field with whole digits.
            Numeric => ColumnType::Decimal {
                precision: (field.size + usize::from(field.decimals)).min(PRECISION_LIMIT) as u8,
                scale: field.decimals as u8,
            },
            Character | CiCharacter | VarChar | ObsoleteVarChar | NChar | NVarChar | Memo | NMemo => ColumnType::Text,
            Raw | VarBinary | Binary | Image => ColumnType::Bytes,
            Date => ColumnType::Date,
            Time => ColumnType::Time,
            Timestamp | ModTime => ColumnType::Timestamp,
            Guid => ColumnType::Guid,
        };
        Self { name: field.name.clone(), kind, is_required: false, field: Some(field.clone()) }
    }

    /// One of the planner's own. `size` is in bytes, for a type that has none by itself.
    pub(super) fn own(name: &str, kind: FieldType, size: usize) -> Self {
        let size = kind.fixed_size().unwrap_or(size);
        let field = Field { name: name.into(), kind, offset: 0, size, decimals: 0, dbf: DbfTraits::default() };
        Self { is_required: true, ..Self::of(&field) }
    }

    /// Each site makes its own RowVersion and ModTime, so no comparison sees them.
    pub(super) fn is_compared(&self) -> bool {
        self.field.as_ref().is_none_or(|field| !matches!(field.kind, FieldType::RowVersion | FieldType::ModTime))
    }

    pub(super) fn is_memo(&self) -> bool {
        self.field.as_ref().is_some_and(|field| field.kind.is_memo())
    }

    /// The same value in this column's type, or an error.
    pub fn conform(&self, value: Value) -> Result<Value> {
        conform(self.kind, value).map_err(|error| error.within(format_args!("column \"{}\"", self.name)))
    }
}

fn conform(kind: ColumnType, value: Value) -> Result<Value> {
    let out_of_range = || Error::new(AE_VALUE_OVERFLOW, format!("{value} is out of range"));
    let whole = |bits: u32| match value.to_integer()? {
        number if (-1 << (bits - 1)..1 << (bits - 1)).contains(&number) => Ok(Value::Integer(number as i64)),
        _ => Err(out_of_range()),
    };
    Ok(match (kind, &value) {
        (_, Value::Null) | (ColumnType::Text | ColumnType::Json, Value::Text(_)) => value,
        (ColumnType::Bytes, Value::Bytes(_)) => value,
        (ColumnType::Logical, _) => Value::Logical(value.to_logical()?),
        (ColumnType::SmallInt, _) => whole(16)?,
        (ColumnType::Integer, _) => whole(32)?,
        (ColumnType::BigInt, _) => whole(64)?,
        (ColumnType::Double, _) => Value::Double(value.to_double()?),
        (ColumnType::Decimal { precision, scale }, _) => {
            let number = value.to_decimal()?;
            let number = if number.scale() > scale.into() { number.normalize() } else { number };
            if number.scale() > scale.into() {
                fail!(AE_PRECISION_LOST, "{value} has more than {scale} decimals");
            }
            if number.mantissa().unsigned_abs() >= 10u128.pow(u32::from(precision - scale) + number.scale()) {
                return Err(out_of_range());
            }
            Value::Decimal(number)
        }
        (ColumnType::Text | ColumnType::Json, _) if let Some(text) = value.to_text() => Value::Text(text.into_owned()),
        (ColumnType::Text | ColumnType::Json | ColumnType::Bytes, _) => {
            fail!(AE_INVALID_FIELD_TYPE, "{value} cannot be converted between text and bytes")
        }
        (ColumnType::Date, _) => Value::Date(value.to_date()?),
        (ColumnType::Time, _) => Value::Time(value.to_time()?),
        (ColumnType::Timestamp, _) => value.to_timestamp().map(|(day, ms)| Value::Timestamp { day, ms })?,
        (ColumnType::Guid, _) => Value::Guid(value.to_guid()?),
    })
}

/// `None` for a memo that is not NULL, and did not travel.
pub fn value_of(layout: &Layout, image: &[u8], memos: &[u8], field: usize, column: &Column) -> Result<Option<Value>> {
    if !layout.fields[field].kind.is_memo() {
        return column.conform(layout.get(image, field)?).map(Some);
    }
    match memos_in(memos).flatten().find(|memo| memo.field == field) {
        Some(memo) => layout.memo_value(field, memo.content).map(Some),
        None => Ok(layout.is_null(image, field).then_some(Value::Null)),
    }
}

/// The places of the identity's columns among the plan's fields.
pub fn identity_of(plan: &Plan) -> Result<Vec<usize>> {
    if plan.identity.is_empty() {
        fail!(AE_INVALID_REPLICATION_IDENT, "the article has no identity columns");
    }
    let place = |name: &String| {
        let field = plan.layout.find(name).filter(|field| !plan.layout.fields[*field].kind.is_memo());
        field.ok_or_else(|| Error::new(AE_INVALID_REPLICATION_IDENT, format!("column \"{name}\" cannot identify rows")))
    };
    plan.identity.iter().map(place).collect()
}

/// What the row takes in memory.
pub fn size_of_row(row: &[Value]) -> usize {
    let heap = |value: &Value| match value {
        Value::Text(text) => text.len() + 16,
        Value::Bytes(bytes) => bytes.len() + 16,
        _ => 0,
    };
    size_of::<Row>() + size_of_val(row) + row.iter().map(heap).sum::<usize>()
}

/// Equal values give equal bytes.
pub fn pack<'v>(values: impl IntoIterator<Item = &'v Value>, out: &mut Vec<u8>) {
    values.into_iter().for_each(|value| with_bytes(value, &mut |bytes| out.put(bytes)));
}

fn with_bytes(value: &Value, put: &mut impl FnMut(&[u8])) {
    let mut both = |tag: &[u8], bytes: &[u8]| [tag, bytes].into_iter().for_each(&mut *put);
    let counted = |tag: u8, length: usize| {
        let [a, b, c, d] = (length as u32).to_le_bytes();
        [tag, a, b, c, d]
    };
    match value {
        Value::Null => both(&[0], &[]),
        Value::Logical(flag) => both(&[1], &[u8::from(*flag)]),
        Value::Integer(number) => both(&[2], &number.to_le_bytes()),
        Value::Double(number) => both(&[3], &if number.is_nan() { f64::NAN } else { number + 0.0 }.to_le_bytes()),
        Value::Decimal(number) => both(&[4], &number.normalize().serialize()),
        Value::Text(text) => both(&counted(5, text.len()), text.as_bytes()),
        Value::Bytes(bytes) => both(&counted(6, bytes.len()), bytes),
        Value::Date(day) => both(&[7], &day.to_le_bytes()),
        Value::Time(ms) => both(&[8], &ms.to_le_bytes()),
        Value::Timestamp { day, ms } => both(&[9], [day.to_le_bytes(), ms.to_le_bytes()].as_flattened()),
        Value::Guid(bytes) => both(&[10], bytes),
    }
}

/// Reads what [`pack`] wrote.
pub fn unpack(bytes: &[u8]) -> Row {
    let mut fields = Unpacker(bytes);
    let next = || {
        Some(match fields.u8()? {
            0 => Value::Null,
            1 => Value::Logical(fields.u8()? != 0),
            2 => Value::Integer(fields.u64()? as i64),
            3 => Value::Double(f64::from_bits(fields.u64()?)),
            4 => Value::Decimal(Decimal::deserialize(fields.array()?)),
            5 => Value::Text(String::from_utf8_lossy(fields.long_bytes()?).into_owned()),
            6 => Value::Bytes(fields.long_bytes()?.to_vec()),
            7 => Value::Date(fields.u32()? as i32),
            8 => Value::Time(fields.u32()?),
            9 => Value::Timestamp { day: fields.u32()? as i32, ms: fields.u32()? },
            _ => Value::Guid(fields.array()?),
        })
    };
    std::iter::from_fn(next).collect()
}

/// Never 0. It covers the columns that are compared, of as many as there are.
pub fn sum_of(columns: &[Column], row: &[Value], seed: u64) -> u64 {
    let mut hash = Xxh3::with_seed(seed);
    for (_, value) in columns.iter().zip(row).filter(|(column, _)| column.is_compared()) {
        with_bytes(value, &mut |bytes| hash.update(bytes));
    }
    hash.digest().max(1)
}

pub fn id_of(packed_identity: &[u8], seed: u64) -> u64 {
    xxh3_64_with_seed(packed_identity, seed).max(1)
}

/// Hashes the source's rows as a sink would give them back. One that no sink can take matches none.
pub struct ValueHasher {
    layout: Arc<Layout>,
    columns: Vec<Column>,
    identity: Vec<usize>,
    seed: u64,
}

impl ValueHasher {
    pub fn new(plan: &Plan, seed: u64) -> Result<Self> {
        let columns = plan.layout.fields.iter().map(Column::of).collect();
        Ok(Self { layout: plan.layout.clone(), columns, identity: identity_of(plan)?, seed })
    }

    fn values(&self, image: &[u8], memos: &[u8], fields: impl Iterator<Item = usize>) -> Option<Row> {
        fields.map(|field| value_of(&self.layout, image, memos, field, &self.columns[field]).ok()?).collect()
    }

    pub fn id(&self, image: &[u8]) -> u64 {
        let mut bytes = Vec::new();
        match self.values(image, &[], self.identity.iter().copied()) {
            Some(identity) => pack(&identity, &mut bytes),
            None => bytes.put(image),
        }
        id_of(&bytes, self.seed)
    }

    pub fn sum(&self, image: &[u8], memos: &[u8]) -> u64 {
        let row = self.values(image, memos, 0..self.columns.len());
        row.map_or(u64::MAX, |row| sum_of(&self.columns, &row, self.seed))
    }
}
