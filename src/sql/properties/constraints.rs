//! The properties of fields and integrity rules, and the validation of a table.

use super::{Change, Subject};
use crate::dictionary::{Property, PropertyValue};
use crate::error::Result;
use crate::sql::script::Execution;

pub(super) fn get(_: &mut Execution, _: &Subject, property: Property) -> Result<PropertyValue> {
    Err(property.unbuilt())
}

pub(super) fn set(_: &mut Execution, _: &Subject, property: Property, _: &Change) -> Result<()> {
    Err(property.unbuilt())
}
