//! The arguments of a procedure, read as the types that it wants. No error quotes a value.

use rust_decimal::prelude::ToPrimitive;

use crate::codes::{AE_INVALID_PROPERTY_ID, AE_INVALID_PROPERTY_LENGTH, AE_NOT_IMPLEMENTED, DEUCE_SQL_BAD_CONVERSION};
use crate::dictionary::{Given, Property, TEXT_LIMIT_BYTES, check_text};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::Value;

/// The names that one procedure takes for properties.
pub struct PropertyNames {
    pub built: &'static [(&'static str, Property)],
    /// The vendor's other names, split by spaces.
    pub unbuilt: &'static str,
}

#[derive(Clone, Copy)]
pub struct Arguments<'v>(pub &'v [&'v Value]);

impl<'v> Arguments<'v> {
    /// An optional argument that is left out reads as NULL.
    pub fn at(self, index: usize) -> Argument<'v> {
        Argument { value: self.0.get(index).unwrap_or(&&Value::Null), number: index + 1 }
    }

    pub fn count(self) -> usize {
        self.0.len()
    }

    /// NULL is empty.
    pub fn text(self, index: usize) -> Result<&'v str> {
        self.at(index).borrowed_text()
    }

    /// Without the padding that a value from a fixed-width field has.
    pub fn name(self, index: usize) -> Result<&'v str> {
        Ok(self.text(index)?.trim_end_matches(' '))
    }

    /// NULL is false.
    pub fn optional_flag(self, index: usize) -> Result<bool> {
        Ok(*self.at(index).value != Value::Null && self.at(index).flag()?)
    }

    pub fn property(self, index: usize, names: &PropertyNames) -> Result<Property> {
        let given = self.text(index)?.trim();
        if let Some((_, property)) = names.built.iter().find(|(name, _)| name.eq_ignore_ascii_case(given)) {
            return Ok(*property);
        }
        if let Some(name) = names.unbuilt.split_whitespace().find(|name| name.eq_ignore_ascii_case(given)) {
            fail!(AE_NOT_IMPLEMENTED, "the property {name} is not implemented yet");
        }
        let known: Vec<_> = names.built.iter().map(|(name, _)| *name).collect();
        fail!(AE_INVALID_PROPERTY_ID, "argument {} must name a property: {}", index + 1, known.join(", "))
    }
}

#[derive(Clone, Copy)]
pub struct Argument<'v> {
    pub value: &'v Value,
    number: usize,
}

impl<'v> Argument<'v> {
    /// The value, when it is a whole number of any numeric type.
    pub fn integer(self) -> Option<i64> {
        match self.value {
            Value::Integer(number) => Some(*number),
            Value::Decimal(number) if number.is_integer() => number.to_i64(),
            Value::Double(number) if number.fract() == 0.0 => number.to_i64(),
            _ => None,
        }
    }

    fn borrowed_text(self) -> Result<&'v str> {
        match self.value {
            Value::Null => Ok(""),
            Value::Text(text) => check_text(&format!("string in argument {}", self.number), text).map(|()| &**text),
            _ => Err(self.must_be("a string")),
        }
    }

    fn must_be(self, what: &str) -> Error {
        Error::new(DEUCE_SQL_BAD_CONVERSION, format!("argument {} must be {what}", self.number))
    }
}

impl Given for Argument<'_> {
    fn text(&self) -> Result<String> {
        self.borrowed_text().map(str::to_owned)
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        match self.value {
            Value::Bytes(bytes) if bytes.len() > TEXT_LIMIT_BYTES => {
                fail!(AE_INVALID_PROPERTY_LENGTH, "a property may have {TEXT_LIMIT_BYTES} bytes")
            }
            Value::Bytes(bytes) => Ok(bytes.clone()),
            _ => self.text().map(String::into_bytes),
        }
    }

    fn flag(&self) -> Result<bool> {
        let word = match self.value {
            Value::Logical(flag) => return Ok(*flag),
            Value::Text(text) => text.trim().to_ascii_lowercase(),
            _ => self.integer().map(|number| number.to_string()).unwrap_or_default(),
        };
        match &*word {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(self.must_be("true or false, yes or no, on or off, 1 or 0")),
        }
    }

    fn number(&self) -> Result<u32> {
        let number = match self.value {
            Value::Null => Some(0),
            Value::Text(text) => text.trim().parse().ok(),
            _ => self.integer().and_then(|number| number.try_into().ok()),
        };
        number.ok_or_else(|| self.must_be("a whole number that is not negative"))
    }
}
