//! The types that cross the network. Each list is exhaustive, so a new field or variant does not compile until it is
//! here. A change to one needs a new `SESSION_STREAM` once a release has had the old.

use std::sync::Arc;

use rust_decimal::Decimal;

use super::codec::{Input, Output, Pack, malformed, put_json, take_json};
use super::shortcuts::Facts;
use crate::codes::DEUCE_MALFORMED_FRAME;
use crate::error::{Error, Result};
use crate::expr::{Dialect, GivenField, Optimization, Reach};
use crate::format::adm::MemoRef;
use crate::format::index::TagSpec;
use crate::format::{FieldLists, Layout, TableFormat};
use crate::session::{
    DictionaryCall, LiveCursor, NewTable, Outcome, Prepared, PreparedId, Reply, ResultCursor, ResultId,
    StatementOptions, StaticCursor, TableInfo,
};
use crate::storage::{
    AofKind, AofReport, Condition, CursorId, Customization, MemoEdit, Move, OpenOptions, OrderDefinition, OrderId,
    OrderInfo, Respect, Rework, Row, ScopeEnd, SeekMode,
};
use crate::value::{CodePage, FieldType, Value};

macro_rules! structs {
    ($($name:ident { $($field:tt),* })*) => {$(
        impl Pack for $name {
            fn put(&self, out: &mut Output) {
                $(self.$field.put(out);)*
            }

            fn take(input: &mut Input) -> Result<Self> {
                Ok(Self { $($field: Pack::take(input)?),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($tag:literal $variant:ident $(($value:ident))? $({ $($field:ident),* })?),* })*) => {$(
        impl Pack for $name {
            fn put(&self, out: &mut Output) {
                match self {$(
                    Self::$variant $(($value))? $({ $($field),* })? => {
                        u8::put(&$tag, out);
                        $($value.put(out);)?
                        $($($field.put(out);)*)?
                    }
                )*}
            }

            fn take(input: &mut Input) -> Result<Self> {
                match u8::take(input)? {
                    $($tag => {
                        $(let $value = Pack::take(input)?;)?
                        Ok(Self::$variant $(($value))? $({ $($field: Pack::take(input)?),* })?)
                    })*
                    _ => Err(malformed(concat!("an unknown ", stringify!($name)))),
                }
            }
        }
    )*};
}

macro_rules! as_json {
    ($($name:ty),*) => {$(
        impl Pack for $name {
            fn put(&self, out: &mut Output) {
                put_json(self, out);
            }

            fn take(input: &mut Input) -> Result<Self> {
                take_json(input)
            }
        }
    )*};
}

structs! {
    CursorId { 0 }
    OrderId { 0 }
    PreparedId { 0 }
    ResultId { 0 }
    Row { number, record, at_bof, at_eof, found, is_new }
    MemoEdit { field, content }
    MemoRef { block, stored_length, length }
    OpenOptions { exclusive, read_only, oem, format }
    TableInfo { cursor, name, path, row_id, layout, options, memo_block_size, in_dictionary }
    NewTable { file, object_name, fields, layout, text_from, oem, format, memo_block_size, free, never_replaces }
    FieldLists { add, delete, change }
    OrderInfo { id, definition, path, page_size, key_length, segments, spec, is_compound, is_full_text }
    TagSpec {
        name, expression, condition, key_length, pad, unique, skips_duplicates, nullable, partial, is_named, decimals,
        descending, custom
    }
    GivenField { field, text_length }
    Condition { text, dialect }
    AofReport { level, rest }
    StatementOptions {
        format, oem, read_only, constrains_updates, shows_deleted, is_always_static, discards_result, timeout_seconds,
        date_format, epoch, last_auto_inc
    }
    Prepared { id, parameters }
    Outcome { cursor, rows_affected, last_auto_inc }
    StaticCursor { id, layout, count }
    LiveCursor { table, layout, fields }
    Facts { path, user, is_dictionary, ansi, oem }
}

enums! {
    TableFormat { 1 Ntx, 2 Cdx, 3 Adt, 4 Vfp }
    Move { 0 Top, 1 Bottom, 2 Skip(count), 3 SkipKeys(count), 4 Record(number), 5 Bof, 6 Eof }
    SeekMode { 0 Hard, 1 Soft, 2 Last, 3 After }
    AofKind { 0 Dynamic, 1 Lazy, 2 Keyset, 3 Fixed }
    Customization { 0 Add, 1 Remove, 2 Toggle }
    Optimization { 0 None, 1 Part, 2 Full }
    ScopeEnd { 0 Top, 1 Bottom }
    Respect { 0 Nothing, 1 Scopes, 2 Filters }
    Reach { 0 Given, 1 Field, 2 Whole }
    ResultCursor { 0 Static(cursor), 1 Live(cursor) }
    Value {
        0 Null, 1 Logical(value), 2 Integer(value), 3 Double(value), 4 Decimal(value), 5 Text(value), 6 Bytes(value),
        7 Date(day), 8 Time(ms), 9 Timestamp { day, ms }, 10 Guid(bytes)
    }
}

// A layout in an `Arc` is the server's, and may be a query's, which is no table's.
as_json!(Arc<Layout>, OrderDefinition, FieldType, DictionaryCall, Reply);

impl Pack for Layout {
    fn put(&self, out: &mut Output) {
        put_json(self, out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        take_json(input).and_then(|layout: Self| layout.validate().map(|()| layout))
    }
}

impl Pack for CodePage {
    fn put(&self, out: &mut Output) {
        self.number().put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        Self::from_number(u16::take(input)?).ok_or_else(|| malformed("an unknown code page"))
    }
}

impl Pack for Decimal {
    fn put(&self, out: &mut Output) {
        self.mantissa().to_le_bytes().put(out);
        self.scale().put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        let (mantissa, scale) = Pack::take(input)?;
        Self::try_from_i128_with_scale(i128::from_le_bytes(mantissa), scale).map_err(|_| malformed("a bad decimal"))
    }
}

/// The server supplies its own surroundings.
impl Pack for Dialect {
    fn put(&self, out: &mut Output) {
        let Self { is_exact, date_format, epoch, surroundings: _, knows_record_number } = self;
        (*is_exact, *knows_record_number).put(out);
        date_format.put(out);
        epoch.put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        let ((is_exact, knows_record_number), (date_format, epoch)) = Pack::take(input)?;
        Ok(Self { is_exact, date_format, epoch, surroundings: None, knows_record_number })
    }
}

/// A client restructures by the lists of fields, so that the server works out the alteration.
impl Pack for Rework {
    fn put(&self, out: &mut Output) {
        match *self {
            Self::Zap => (0_u8, 0_usize),
            Self::Pack { memo_block_size } => (1, memo_block_size as usize),
            Self::Reindex { page_size } => (2, page_size),
            Self::Restructure { .. } => (3, 0),
        }
        .put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        match <(u8, usize)>::take(input)? {
            (0, _) => Ok(Self::Zap),
            (1, size) => Ok(Self::Pack { memo_block_size: size.try_into().unwrap_or(u32::MAX) }),
            (2, page_size) => Ok(Self::Reindex { page_size }),
            _ => Err(malformed("an unknown Rework")),
        }
    }
}

impl Pack for Error {
    fn put(&self, out: &mut Output) {
        (self.code, self.is_from_system).put(out);
        self.message.put(out);
    }

    /// No peer can make a failure read as success.
    fn take(input: &mut Input) -> Result<Self> {
        let ((code, is_from_system), message) = Pack::take(input)?;
        Ok(Self { code: if code == 0 { DEUCE_MALFORMED_FRAME } else { code }, message, is_from_system })
    }
}
