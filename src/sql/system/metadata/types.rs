//! Field types in the terms of ODBC.

use crate::sql::system::sheet::{Rows, number, text};
use crate::sql::types::SqlType;
use crate::value::{CodePage, Field, FieldType, Value};

const LONG_BYTES: usize = 2_147_483_640;
const NULLABLE: u8 = 1;
const SEARCHABLE: u8 = 3;
const SEARCHABLE_BUT_FOR_LIKE: u8 = 2;

pub struct OdbcType {
    kind: FieldType,
    /// As `CREATE TABLE` takes it.
    pub name: &'static str,
    pub code: i16,
    /// In characters or digits. Where a definition gives it, the greatest.
    pub size: usize,
    /// The bytes of its C form.
    pub buffer: usize,
}

impl OdbcType {
    fn of_kind(kind: FieldType) -> Self {
        use FieldType::*;
        let (name, code, size, buffer) = match kind {
            Logical => ("LOGICAL", -7, 1, 1),
            Numeric => ("NUMERIC", 2, 32, 34),
            Money => ("MONEY", 2, 22, 24),
            Integer => ("INTEGER", 4, 10, 4),
            AutoInc => ("AUTOINC", 4, 10, 4),
            ShortInt => ("SHORT", 5, 5, 2),
            LongInt => ("LONGINT", -5, 19, 8),
            RowVersion => ("ROWVERSION", -5, 19, 8),
            Double => ("DOUBLE", 8, 15, 8),
            CurDouble => ("CURDOUBLE", 8, 15, 8),
            Date => ("DATE", 91, 10, 6),
            Time => ("TIME", 92, 12, 6),
            Timestamp => ("TIMESTAMP", 93, 23, 16),
            ModTime => ("MODTIME", 93, 23, 16),
            Character => ("CHAR", 1, 65_530, 0),
            CiCharacter => ("CICHAR", 1, 65_530, 0),
            VarChar => ("VARCHAR", 12, 65_000, 0),
            Memo | ObsoleteVarChar => ("MEMO", -1, LONG_BYTES, LONG_BYTES),
            NChar => ("NCHAR", -8, 32_500, 0),
            NVarChar => ("NVARCHAR", -9, 32_500, 0),
            NMemo => ("NMEMO", -10, LONG_BYTES / 2, LONG_BYTES),
            Raw => ("RAW", -2, 65_530, 0),
            VarBinary => ("VARBINARY", -3, 65_000, 0),
            Binary | Image => ("BLOB", -4, LONG_BYTES, LONG_BYTES),
            Guid => ("GUID", -11, 36, 16),
        };
        Self { kind, name, code, size, buffer }
    }

    pub fn of(field: &Field) -> Self {
        let (general, length) = (Self::of_kind(field.kind), field.declared_length());
        match field.kind {
            FieldType::Numeric => {
                let size = SqlType::of_field(field, CodePage::WESTERN).length;
                Self { size, buffer: size + 2, ..general }
            }
            FieldType::NChar | FieldType::NVarChar => Self { size: length, buffer: length * 2, ..general },
            _ if general.buffer == 0 => Self { size: length, buffer: length, ..general },
            _ => general,
        }
    }

    fn is_number(&self) -> bool {
        matches!(self.code, 2..=8 | -5)
    }

    fn is_text(&self) -> bool {
        matches!(self.code, 1 | 12 | -1 | -10..=-8)
    }

    fn is_binary(&self) -> bool {
        matches!(self.code, -4..=-2)
    }

    pub fn radix(&self) -> Value {
        if self.is_number() { number(10) } else { Value::Null }
    }

    pub fn octets(&self) -> Value {
        if self.is_text() || self.is_binary() { number(self.buffer) } else { Value::Null }
    }

    /// ODBC 3 has one type for dates and times, with a second code.
    pub fn verbose_codes(&self) -> [Value; 2] {
        if self.code > 90 { [number(9), number(self.code - 90)] } else { [number(self.code), Value::Null] }
    }
}

/// In the order of their codes.
pub fn type_rows() -> Rows {
    use FieldType::*;
    let kinds = FieldType::ALL.into_iter().filter(|kind| !matches!(kind, Image | ObsoleteVarChar));
    let mut types: Vec<_> = kinds.map(OdbcType::of_kind).collect();
    types.sort_by_key(|own| own.code);
    let row = |own: OdbcType| {
        let (prefix, suffix) = match own.kind {
            _ if own.is_binary() => ("x'", "'"),
            _ if own.is_number() || own.kind == Logical => ("", ""),
            _ => ("'", "'"),
        };
        let (parameters, scales) = match own.kind {
            Numeric => ("precision,scale", Some([0, 30])),
            Money => ("", Some([4, 4])),
            Time | Timestamp | ModTime => ("", Some([3, 3])),
            Integer | AutoInc | ShortInt | LongInt | RowVersion => ("", Some([0, 0])),
            _ => (if own.buffer == 0 { "length" } else { "" }, None),
        };
        let if_number = |flag| if own.is_number() { Value::Logical(flag) } else { Value::Null };
        let mut row = vec![
            text(own.name),
            number(own.code),
            number(own.size),
            text(prefix),
            text(suffix),
            text(parameters),
            number(if own.kind.is_automatic() { 0 } else { NULLABLE }),
            Value::Logical(own.is_text() && own.kind != CiCharacter),
            number(if own.is_text() { SEARCHABLE } else { SEARCHABLE_BUT_FOR_LIKE }),
            if_number(own.kind.is_automatic()),
            Value::Logical(own.kind == Money),
            if_number(own.kind == AutoInc),
            text(own.name),
        ];
        row.extend(scales.map_or([Value::Null, Value::Null], |scales| scales.map(number)));
        row.extend(own.verbose_codes());
        row.push(own.radix());
        row
    };
    types.into_iter().map(row).collect()
}
