//! The ranges of an index that hold every record for which a comparison can be true.
//!
//! A value that has no certain place among the keys narrows nothing, and the fields before it still do.

use super::Machine;
use crate::error::Result;
use crate::expr::{KeyField, KeyRange};
use crate::sql::query::plan::{Extent, Probe, Sought, Tag};
use crate::sql::types::{Class, SqlType};
use crate::value::Value;

/// Below this many units of its last decimal, two numbers are equal as doubles only if their digits are.
const EXACT_IN_A_DOUBLE: f64 = 1e15;

/// What a value says of a field's part of the key.
enum Piece {
    /// No record can match.
    Impossible,
    Unknown,
    Whole(Value),
    /// The start of a text.
    Start(Value),
}

impl Probe {
    /// Whether it gives a value for the whole key.
    pub fn is_exact(&self) -> bool {
        let is_whole = !self.tag.is_joined && self.equal.len() == self.tag.maker.segments().len();
        is_whole && matches!(self.next, Extent::Any)
    }
}

impl Tag {
    fn key(&self, pieces: &[Value], last: Option<&Value>) -> Vec<u8> {
        let mut values: Vec<_> = pieces.iter().chain(last).cloned().collect();
        if self.is_joined && !values.is_empty() {
            let bytes_of = |value| if let Value::Bytes(bytes) = value { bytes } else { Vec::new() };
            values = vec![Value::Bytes(values.into_iter().flat_map(bytes_of).collect())];
        }
        let mut key = Vec::new();
        if self.maker.seek_prefix(&values, &mut key).is_ok() { key } else { Vec::new() }
    }

    fn range(&self, pieces: &[Value], low: Option<&Value>, high: Option<&Value>) -> KeyRange {
        KeyRange { low: self.key(pieces, low), high: self.key(pieces, high) }
    }

    fn piece(&self, part: &KeyField, value: Value) -> Piece {
        let column = SqlType::of_field(&self.layout.fields[part.field], self.layout.code_page);
        Piece::Whole(match (value, column.class()) {
            (Value::Null, _) => return Piece::Impossible,
            (Value::Text(text), _) => {
                let Some(mut bytes) = self.text_bytes(part, &text) else { return Piece::Unknown };
                bytes.resize(part.width, b' ');
                Value::Bytes(bytes)
            }
            (Value::Timestamp { day, .. }, Class::Date) => Value::Date(day),
            (Value::Double(number), Class::Integer | Class::Decimal)
                if number.is_nan()
                    || number.abs().max(1.0) * 10f64.powi(column.decimals.into()) >= EXACT_IN_A_DOUBLE =>
            {
                return Piece::Unknown;
            }
            (value, _) => value,
        })
    }

    fn start(&self, part: &KeyField, text: &str) -> Piece {
        self.text_bytes(part, text).map_or(Piece::Unknown, |bytes| Piece::Start(Value::Bytes(bytes)))
    }

    fn text_bytes(&self, part: &KeyField, text: &str) -> Option<Vec<u8>> {
        let mut bytes = self.layout.code_page.encode(text).ok()?.into_owned();
        bytes.truncate(part.width);
        match part.is_upper {
            Some(true) => bytes.make_ascii_uppercase(),
            Some(false) => bytes.make_ascii_lowercase(),
            None => {}
        }
        Some(bytes)
    }
}

impl Machine<'_> {
    /// Only a list of values gives more than one.
    pub fn ranges(&mut self, probe: &Probe) -> Result<Vec<KeyRange>> {
        let (tag, mut pieces) = (&*probe.tag, Vec::new());
        let range_of = |pieces: &[Value], last: Piece| match last {
            Piece::Impossible => None,
            Piece::Unknown => Some(tag.range(pieces, None, None)),
            Piece::Whole(value) | Piece::Start(value) => {
                let key = tag.key(pieces, Some(&value));
                Some(KeyRange { low: key.clone(), high: key })
            }
        };
        for (part, sought) in tag.fields.iter().zip(&probe.equal) {
            match self.piece(tag, part, sought)? {
                Piece::Whole(value) => pieces.push(value),
                other => return Ok(range_of(&pieces, other).into_iter().collect()),
            }
        }
        let mut ranges = Vec::new();
        match (&probe.next, tag.fields.get(pieces.len())) {
            (Extent::OneOf(list), Some(part)) => {
                for sought in list {
                    ranges.extend(range_of(&pieces, self.piece(tag, part, sought)?));
                }
            }
            (Extent::StartOf(test), Some(part)) => {
                let start = self.pattern_of(test)?.map_or(Piece::Impossible, |it| tag.start(part, &it.prefix()));
                ranges.extend(range_of(&pieces, start));
            }
            (Extent::Range(low, high), Some(part)) => {
                let mut ends = [None, None];
                for (end, sought) in ends.iter_mut().zip([low, high]) {
                    match sought.as_ref().map(|sought| self.piece(tag, part, sought)).transpose()? {
                        Some(Piece::Impossible) => return Ok(ranges),
                        Some(Piece::Whole(value)) => *end = Some(value),
                        _ => {}
                    }
                }
                ranges.push(tag.range(&pieces, ends[0].as_ref(), ends[1].as_ref()));
            }
            _ => ranges.push(tag.range(&pieces, None, None)),
        }
        Ok(ranges)
    }

    fn piece(&mut self, tag: &Tag, part: &KeyField, sought: &Sought) -> Result<Piece> {
        Ok(match sought {
            Sought::Null => Piece::Whole(Value::Null),
            Sought::Value(rules, value) => tag.piece(part, self.coerced(rules, &value.bound)?),
            Sought::Recased(value) => match self.value(&value.bound)? {
                Value::Text(text) if !text.is_ascii() => {
                    tag.start(part, text.split(|letter: char| !letter.is_ascii()).next().unwrap_or_default())
                }
                value => tag.piece(part, value),
            },
        })
    }
}
