//! Finding out, without running it, whether the SQL of a dictionary's object can be read.

use super::Program;
use super::routines::{StoredFunction, StoredProcedure};
use crate::dictionary::{Object, kind};
use crate::error::Result;
use crate::sql::syntax::parse_query;

/// The vendor's `ADS_TRIG_SCRIPT`.
const SCRIPT_CONTAINER: &str = "3";

/// Only the syntax is checked, and not the names that it uses. An object without SQL passes.
pub fn check_stored(object: &Object) -> Result<()> {
    match object.kind.as_str() {
        kind::VIEW => parse_query(&object.text("sql")).map(drop),
        kind::FUNCTION => StoredFunction::read(object).map(drop),
        kind::PROCEDURE if object.text("container").is_empty() => StoredProcedure::read(object).map(drop),
        kind::TRIGGER if object.text("container_type") == SCRIPT_CONTAINER => {
            Program::parse_body(&object.text("container")).map(drop)
        }
        _ => Ok(()),
    }
}
