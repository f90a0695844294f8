//! SQL's types, and what its operators do to values of them.
//!
//! An operator is checked once against its operands' types, and then applied to many values. Any value may be NULL.

mod arithmetic;
mod cast;
pub mod codes;
mod collation;
mod comparison;
mod formats;
mod like;
pub mod number;
mod unify;

pub use arithmetic::{Arithmetic, BinaryOperator, Unary, UnaryOperator};
pub use cast::{bytes_of, cast, convert};
pub use collation::{Authority, Collation};
pub use comparison::Comparison;
pub use formats::Formats;
pub use like::{Like, Pattern};

use std::fmt;

use crate::value::{CodePage, DbfTraits, Field, FieldType, Value};

/// Digits of an exact number's type. A value holds 28 of them.
pub const PRECISION_LIMIT: usize = 30;
/// Bytes of a computed text or binary value.
pub const VALUE_LIMIT: usize = 64 << 20;
/// A computed text that can be longer is a memo.
const INLINE_LIMIT: usize = 32_000;
/// The least length of a parameter's text.
pub const PARAMETER_LENGTH: usize = 1_024;
const NUMERIC_FIELD_LIMIT: usize = 32;

/// The types whose values have one form. Each is named after its variant of [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Of the literal NULL, which goes with any other.
    Null,
    Logical,
    Integer,
    Decimal,
    Double,
    Text,
    Bytes,
    Date,
    Time,
    Timestamp,
    Guid,
}

impl Class {
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Double)
    }
}

/// The type of a column or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SqlType {
    pub kind: FieldType,
    /// Characters of a text, bytes of binary data, or digits of an exact number. 0 for a memo.
    pub length: usize,
    pub decimals: u16,
    pub collation: Collation,
    /// A value stands for itself with spaces up to `length`, as one read from a fixed-width field does.
    pub is_padded: bool,
    /// A CAST named the length, and so cuts a text to it.
    cuts_text: bool,
    emptiness: Emptiness,
    is_null: bool,
}

/// What `EMPTY` holds for, which depends on the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Emptiness {
    Null,
    NullOrBlank,
    Blank,
}

impl SqlType {
    pub const NULL: Self = Self { is_null: true, ..Self::sized(FieldType::Character, 1) };
    pub const LOGICAL: Self = Self::of(FieldType::Logical);
    pub const INTEGER: Self = Self::of(FieldType::Integer);
    pub const LONG_INTEGER: Self = Self::of(FieldType::LongInt);
    pub const DOUBLE: Self = Self::of(FieldType::Double);
    pub const MONEY: Self = Self::of(FieldType::Money);
    pub const DATE: Self = Self::of(FieldType::Date);
    pub const TIME: Self = Self::of(FieldType::Time);
    pub const TIMESTAMP: Self = Self::of(FieldType::Timestamp);
    pub const GUID: Self = Self::of(FieldType::Guid);
    pub const MEMO: Self = Self::of(FieldType::Memo);

    /// For a type that needs no length.
    pub const fn of(kind: FieldType) -> Self {
        let length = match kind {
            FieldType::Logical => 1,
            FieldType::ShortInt => 5,
            FieldType::Integer | FieldType::AutoInc => 10,
            FieldType::Guid => 16,
            FieldType::LongInt | FieldType::RowVersion | FieldType::Money => 19,
            _ => 0,
        };
        let decimals = match kind {
            FieldType::Money => 4,
            // They matter only to a program that reads the number as text.
            FieldType::Double => 15,
            _ => 0,
        };
        Self { decimals, ..Self::sized(kind, length) }
    }

    /// Text or binary data, whose values are taken as they are.
    pub const fn sized(kind: FieldType, length: usize) -> Self {
        let (collation, emptiness) = (Collation::DEFAULT, Emptiness::Null);
        Self { kind, length, decimals: 0, collation, is_padded: false, cuts_text: false, emptiness, is_null: false }
    }

    pub const fn character(length: usize) -> Self {
        Self::sized(FieldType::Character, length)
    }

    pub const fn varchar(length: usize) -> Self {
        Self::sized(FieldType::VarChar, length)
    }

    pub fn numeric(precision: usize, decimals: u16) -> Self {
        let precision = precision.max(decimals.into()).clamp(1, PRECISION_LIMIT);
        Self { decimals, ..Self::sized(FieldType::Numeric, precision) }
    }

    /// `code_page` is that of the field's table, and orders its text.
    pub fn of_field(field: &Field, code_page: CodePage) -> Self {
        use FieldType::*;
        let kind = if field.kind == ObsoleteVarChar { Memo } else { field.kind };
        let mut found = Self::of(kind);
        match kind {
            // An ADT keeps a position for the sign.
            Numeric => {
                let marks = usize::from(field.dbf.is_absent()) + usize::from(field.decimals > 0);
                found = Self::numeric(field.size.saturating_sub(marks), field.decimals);
            }
            Double | CurDouble => found.decimals = field.decimals,
            _ if kind.fixed_size().is_none() => found.length = field.declared_length(),
            _ => {}
        }
        if found.class() == Class::Text {
            found.is_padded = matches!(kind, Character | CiCharacter | NChar);
            let code_page = kind.has_code_page().then_some(code_page);
            found.collation = Collation { ignores_case: kind == CiCharacter, authority: Authority::Column, code_page };
        }
        if !field.dbf.is_absent() {
            found.emptiness = if field.dbf.null_bit.is_some() { Emptiness::Blank } else { Emptiness::NullOrBlank };
        }
        found
    }

    /// The field of an ADT that holds every value of this type. `Layout::of` gives it its offset.
    pub fn to_field(&self, name: &str) -> Field {
        let length = self.length.max(1);
        let size = self.kind.fixed_size().unwrap_or(match self.kind {
            FieldType::Numeric => (length + 1 + usize::from(self.decimals > 0)).min(NUMERIC_FIELD_LIMIT),
            FieldType::NChar => length * 2,
            FieldType::NVarChar => length * 2 + 2,
            FieldType::VarChar | FieldType::VarBinary | FieldType::ObsoleteVarChar => length + 2,
            _ => length,
        });
        let (kind, decimals) = (self.kind, self.decimals);
        Field { name: name.to_owned(), kind, offset: 0, size, decimals, dbf: DbfTraits::default() }
    }

    /// The type of a literal or a parameter's value in a result. A text is Unicode if the code page lacks a character.
    pub fn of_literal(value: &Value, code_page: CodePage) -> Self {
        match value {
            Value::Text(text) if code_page.encode(text).is_err() => {
                Self::of(FieldType::NChar).with_length(length_of(text))
            }
            _ => Self::of_value(value),
        }
    }

    /// An integer beyond 32 bits is a Numeric in either form.
    pub fn of_value(value: &Value) -> Self {
        let digits = |number: u128| number.checked_ilog10().map_or(1, |log| log as usize + 1);
        match value {
            Value::Null => Self::NULL,
            Value::Logical(_) => Self::LOGICAL,
            Value::Integer(number) => {
                let fits = number.unsigned_abs() <= i32::MAX as u64;
                let kind = if fits { FieldType::Integer } else { FieldType::Numeric };
                Self::sized(kind, digits(number.unsigned_abs().into()))
            }
            Value::Decimal(number) => {
                let precision = digits(number.mantissa().unsigned_abs()).max(number.scale() as usize + 1);
                Self::numeric(precision, number.scale() as u16)
            }
            Value::Double(_) => Self::DOUBLE,
            Value::Text(text) => Self::character(0).with_length(length_of(text)),
            Value::Bytes(bytes) => Self::of(FieldType::VarBinary).with_length(bytes.len()),
            Value::Date(_) => Self::DATE,
            Value::Time(_) => Self::TIME,
            Value::Timestamp { .. } => Self::TIMESTAMP,
            Value::Guid(_) => Self::GUID,
        }
    }

    /// The type of a parameter that stands beside an operand of this type.
    pub fn for_parameter(self) -> Self {
        match self.class() {
            Class::Text => {
                let collation = Collation { authority: Authority::Literal, ..self.collation };
                Self { collation, ..self.varying().with_length(self.longest().max(PARAMETER_LENGTH)) }
            }
            Class::Integer => Self::of(self.plain().kind),
            _ => self.plain(),
        }
    }

    pub fn class(&self) -> Class {
        use FieldType::*;
        match self.kind {
            _ if self.is_null => Class::Null,
            Logical => Class::Logical,
            ShortInt | Integer | AutoInc | LongInt | RowVersion => Class::Integer,
            Numeric | Money => Class::Decimal,
            Double | CurDouble => Class::Double,
            Character | CiCharacter | VarChar | ObsoleteVarChar | Memo | NChar | NVarChar | NMemo => Class::Text,
            Raw | VarBinary | Binary | Image => Class::Bytes,
            Date => Class::Date,
            Time => Class::Time,
            Timestamp | ModTime => Class::Timestamp,
            Guid => Class::Guid,
        }
    }

    /// That of a text's table, or else the program's.
    pub fn code_page(&self, formats: &Formats) -> CodePage {
        self.collation.code_page.unwrap_or(formats.code_page)
    }

    pub fn is_unicode(&self) -> bool {
        matches!(self.kind, FieldType::NChar | FieldType::NVarChar | FieldType::NMemo)
    }

    /// The same values in a type that the engine does not fill by itself, and that can be NULL.
    pub fn plain(self) -> Self {
        match self.kind {
            FieldType::AutoInc => Self::INTEGER,
            FieldType::RowVersion => Self::LONG_INTEGER,
            FieldType::ModTime => Self::TIMESTAMP,
            _ => Self { cuts_text: false, emptiness: Emptiness::Null, ..self },
        }
    }

    /// The greatest length of a text or binary value.
    pub fn longest(&self) -> usize {
        if self.kind.is_memo() { VALUE_LIMIT } else { self.length }
    }

    /// Text or binary data of this kind with another length. A long one is a memo.
    pub fn with_length(self, length: usize) -> Self {
        use FieldType::*;
        let kind = match (self.kind, length > INLINE_LIMIT) {
            (Raw | VarBinary | Binary | Image, true) => Binary,
            (NChar | NVarChar | NMemo, true) => NMemo,
            (_, true) => Memo,
            (Memo, false) => VarChar,
            (NMemo, false) => NVarChar,
            (Binary | Image, false) => VarBinary,
            (kind, false) => kind,
        };
        Self { kind, length: if kind.is_memo() { 0 } else { length }, is_padded: false, is_null: false, ..self }
    }

    /// Text or binary data of this kind whose values differ in length.
    pub fn varying(self) -> Self {
        let kind = match self.kind {
            FieldType::Character | FieldType::CiCharacter => FieldType::VarChar,
            FieldType::NChar => FieldType::NVarChar,
            FieldType::Raw => FieldType::VarBinary,
            kind => kind,
        };
        Self { kind, is_padded: false, is_null: false, ..self }
    }

    /// Gives a text the trailing spaces that it stands for.
    pub fn pad(&self, value: &mut Value) {
        if let (true, Value::Text(text)) = (self.is_padded, value) {
            text.extend(std::iter::repeat_n(' ', self.length.saturating_sub(length_of(text))));
        }
    }

    /// NULL is empty in an ADT, and a blank or zero is in a DBF.
    pub fn is_empty(&self, value: &Value) -> bool {
        match value {
            Value::Null => self.emptiness != Emptiness::Blank,
            _ if self.emptiness == Emptiness::Null => false,
            Value::Text(text) => text.trim_ascii().is_empty(),
            Value::Bytes(bytes) => bytes.iter().all(|byte| *byte == 0),
            Value::Date(day) | Value::Timestamp { day, .. } => *day == 0,
            _ => number::double_of(value) == Ok(0.0),
        }
    }

    /// Digits before the point.
    pub fn whole_digits(&self) -> usize {
        self.length.saturating_sub(self.decimals.into())
    }
}

impl fmt::Display for SqlType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            _ if self.is_null => out.write_str("NULL"),
            FieldType::Numeric => write!(out, "Numeric({},{})", self.length, self.decimals),
            kind if kind.fixed_size().is_none() => write!(out, "{}({})", kind.name(), self.length),
            kind => out.write_str(kind.name()),
        }
    }
}

/// In UTF-16 units, which for the text of a code page are its bytes.
pub fn length_of(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// After so many units, or before a character that would be cut in two.
pub fn split(text: &str, count: usize) -> (&str, &str) {
    let mut units = 0;
    let end = text.find(|character: char| {
        units += character.len_utf16();
        units > count
    });
    text.split_at(end.unwrap_or(text.len()))
}
