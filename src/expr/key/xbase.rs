//! Where the keys of a CDX, IDX or NTX differ from those of an ADI.

use super::{KeyMaker, Segment};
use crate::codes::{AE_KEY_CANNOT_BE_NULL, DEUCE_KEY_UNKNOWN_OPERATOR, DEUCE_KEY_WRONG_OPERAND};
use crate::error::Result;
use crate::expr::datum::Datum;
use crate::expr::evaluate::Row;
use crate::expr::key_form::Form;
use crate::expr::tree::{Kind, Node};
use crate::fail;
use crate::format::index::TagSpec;
use crate::format::{Layout, TableFormat};
use crate::value::{FieldType, Value};

/// Starts each key of a nullable tag, but that of NULL.
pub const NOT_NULL: u8 = 0x80;

/// The places before the point that Clipper gives a computed number, unless its fields need more.
const USUAL_PLACES: usize = 10;
const WIDE_PLACES: usize = 20;
/// Of a number that has no decimals of its own to go by.
const USUAL_DECIMALS: u16 = 2;

/// The form of any key but a text.
pub fn form(node: &Node, layout: &Layout) -> Result<Form> {
    let field = node.field().map(|index| layout.fields[index].kind);
    Ok(match (node.shape.kind, layout.format) {
        (Kind::Logical, _) => Form::Logical,
        (Kind::Number, TableFormat::Ntx) => digits(node, layout),
        (Kind::Date, TableFormat::Ntx) => Form::DateText,
        (Kind::Number, TableFormat::Vfp) if matches!(field, Some(FieldType::Integer | FieldType::AutoInc)) => {
            Form::Short
        }
        (Kind::Number, TableFormat::Vfp) if field == Some(FieldType::Money) => Form::Integer { decimals: 4 },
        (Kind::Number, _) => Form::Double,
        (Kind::Date, _) => Form::Date,
        (Kind::Timestamp, TableFormat::Cdx | TableFormat::Vfp) => Form::Days,
        (kind, _) => fail!(DEUCE_KEY_WRONG_OPERAND, "this index of a DBF has no key for {kind}"),
    })
}

fn digits(node: &Node, layout: &Layout) -> Form {
    if let Some(field) = node.field().map(|index| &layout.fields[index]).filter(|it| it.kind == FieldType::Numeric) {
        return Form::Digits { length: field.size, decimals: field.decimals };
    }
    let (places, decimals) = (places(node, layout), decimals(node, layout));
    Form::Digits { length: places + if decimals == 0 { 0 } else { usize::from(decimals) + 1 }, decimals }
}

fn places(node: &Node, layout: &Layout) -> usize {
    let is_wide = |node: &Node| {
        node.field().map(|index| &layout.fields[index]).is_some_and(|field| match field.kind {
            FieldType::Numeric => {
                field.size.saturating_sub(field.decimals.into()) > USUAL_PLACES + field.decimals.min(1) as usize
            }
            kind => matches!(kind, FieldType::Integer | FieldType::LongInt | FieldType::Double),
        })
    };
    if node.find(&is_wide).is_some() { WIDE_PLACES } else { USUAL_PLACES }
}

/// As Clipper works them out: a product has those of both factors, and anything else the most among its operands.
fn decimals(node: &Node, layout: &Layout) -> u16 {
    let numbers = node.operands.iter().filter(|it| it.shape.kind == Kind::Number).map(|it| decimals(it, layout));
    let decimals = match (node.field(), node.constant(), node.called()) {
        (Some(index), ..) => layout.fields[index].decimals,
        (_, Some(Datum::Number(number)), _) => number.to_string().split_once('.').map_or(0, |(_, it)| it.len() as u16),
        (.., Some("*")) => numbers.sum(),
        (.., Some("/" | "^" | "VAL")) => numbers.fold(USUAL_DECIMALS, u16::max),
        _ => numbers.max().unwrap_or(0),
    };
    decimals.min(WIDE_PLACES as u16)
}

impl KeyMaker {
    pub(super) fn for_dbf(mut self) -> Result<Self> {
        let [segment] = &self.segments[..] else {
            fail!(DEUCE_KEY_UNKNOWN_OPERATOR, "only an ADI joins segments with `;`: join texts with `+`");
        };
        let may_be_null = |node: &Node| node.field().is_some_and(|it| self.layout.fields[it].dbf.null_bit.is_some());
        self.is_nullable = segment.node.find(&may_be_null).is_some();
        self.key_length += usize::from(self.is_nullable);
        Ok(self)
    }

    /// For a candidate tag, whose keys cannot be NULL.
    pub fn without_nulls(self) -> Self {
        Self { key_length: self.key_length - usize::from(self.is_nullable), is_nullable: false, ..self }
    }

    /// Takes what an existing tag has settled: the width of a number, and whether a key can be NULL.
    pub fn fitted_to(mut self, spec: &TagSpec) -> Result<Self> {
        if let ([segment], true) = (&mut self.segments[..], self.layout.format.is_dbf()) {
            let length = spec.key_length.saturating_sub(spec.nullable.into());
            segment.form = match segment.form {
                Form::Digits { .. } if length > 0 => Form::Digits { length, decimals: spec.decimals },
                Form::Short if length == size_of::<f64>() => Form::Double,
                Form::Double if length == size_of::<i32>() => Form::Short,
                form => form,
            };
            segment.length = segment.form.length().unwrap_or(segment.length);
            (self.is_nullable, self.key_length) = (spec.nullable, segment.length + usize::from(spec.nullable));
        }
        self.with_length(spec.key_length)
    }

    /// Gives a new tag all that its keys decide.
    pub fn describe(&self, spec: &mut TagSpec) {
        (spec.key_length, spec.pad, spec.nullable) = (self.key_length, self.pad(), self.is_nullable);
        spec.decimals =
            if let [Segment { form: Form::Digits { decimals, .. }, .. }] = self.segments[..] { decimals } else { 0 };
    }

    /// Starts a sought key, and gives the value that the rest is made of. Where no key is NULL, that means blank.
    pub(super) fn begin_sought<'v>(&self, value: &'v Value, key: &mut Vec<u8>) -> &'v Value {
        if self.is_nullable {
            key.push(if *value == Value::Null { 0 } else { NOT_NULL });
        }
        match self.segments[0].node.shape.kind {
            _ if *value != Value::Null || self.is_nullable || self.layout.format.is_adt() => value,
            Kind::Date | Kind::Timestamp => &Value::Date(0),
            Kind::Number => &Value::Integer(0),
            Kind::Logical => &Value::Logical(false),
            _ => value,
        }
    }

    /// Marks a key that is not NULL, if the tag tells them apart.
    pub(super) fn mark_presence(&self, row: Row, key: &mut [u8]) -> Result<()> {
        if self.layout.format == TableFormat::Vfp {
            match (row.evaluate(&self.segments[0].node)?.is_null(), self.is_nullable) {
                (false, true) => key[0] = NOT_NULL,
                (true, false) => fail!(AE_KEY_CANNOT_BE_NULL, "it is NULL, which its tag does not allow"),
                _ => {}
            }
        }
        Ok(())
    }
}
