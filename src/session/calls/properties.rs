//! The calls that read and set properties.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::codes::{AE_INVALID_PROPERTY_LENGTH, AE_UNICODE_CONVERSION};
use crate::dictionary::{Given, Property, TEXT_LIMIT_BYTES, check_text};
use crate::error::{Error, Result};
use crate::fail;
use crate::session::Session;
use crate::sql::properties::{self, Change, Subject};

#[derive(Serialize, Deserialize)]
pub enum PropertyCall {
    Get(Subject, Property),
    Set { subject: Subject, property: Property, value: RawValue, validation: u16, fail_table: String },
}

/// A value as a program gave it. Only the property says whether it is text, and only the client knows its encoding.
#[derive(Serialize, Deserialize)]
pub struct RawValue {
    pub bytes: Vec<u8>,
    /// `None` when the bytes are not text.
    pub text: Option<String>,
}

impl RawValue {
    fn exactly<const SIZE: usize>(&self) -> Result<[u8; SIZE]> {
        self.bytes[..].try_into().map_err(|_| wrong_size(SIZE, self.bytes.len()))
    }
}

pub fn wrong_size(size: usize, given: usize) -> Error {
    Error::new(AE_INVALID_PROPERTY_LENGTH, format!("the property is a number of {size} bytes, not {given}"))
}

impl Given for RawValue {
    fn text(&self) -> Result<String> {
        let Some(text) = &self.text else { fail!(AE_UNICODE_CONVERSION, "the text is not UTF-16") };
        check_text("property", text).map(|()| text.clone())
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        if self.bytes.len() > u16::MAX.into() {
            fail!(AE_INVALID_PROPERTY_LENGTH, "a property may have {TEXT_LIMIT_BYTES} bytes");
        }
        Ok(self.bytes.clone())
    }

    fn flag(&self) -> Result<bool> {
        Ok(self.exactly()? != [0, 0])
    }

    fn short(&self) -> Result<u16> {
        self.exactly().map(u16::from_le_bytes)
    }

    fn number(&self) -> Result<u32> {
        self.exactly().map(u32::from_le_bytes)
    }
}

impl Session {
    pub(super) fn property_call(&mut self, call: PropertyCall) -> Result<Reply> {
        self.execute_with(|execution| match call {
            PropertyCall::Get(subject, property) => properties::get(execution, &subject, property).map(Reply::Property),
            PropertyCall::Set { subject, property, value, validation, fail_table } => {
                let change = Change { value: &value, validation, fail_table: &fail_table };
                properties::set(execution, &subject, property, &change).map(Reply::from)
            }
        })
    }
}
