//! The properties of links.

use super::Subject;
use crate::dictionary::{Given, Property, PropertyValue};
use crate::error::Result;
use crate::sql::script::Execution;

pub(super) fn get(_: &mut Execution, _: &Subject, property: Property) -> Result<PropertyValue> {
    Err(property.unbuilt())
}

pub(super) fn set(_: &mut Execution, _: &Subject, property: Property, _: &dyn Given) -> Result<()> {
    Err(property.unbuilt())
}
