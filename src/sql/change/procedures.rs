//! The built-in procedures that share their work with statements, or act on the connection.

use crate::codes::AE_NOT_IMPLEMENTED;
use crate::dictionary::Given;
use crate::error::Result;
use crate::expr::collated;
use crate::fail;
use crate::format::Layout;
use crate::format::index::name_from_file;
use crate::sql::ResultSet;
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::storage::OrderDefinition;
use crate::value::Value;

/// The vendor's options of an index.
const UNIQUE: u32 = 0x1;
const COMPOUND: u32 = 0x2;
const CUSTOM: u32 = 0x4;
const DESCENDING: u32 = 0x8;
const CANDIDATE: u32 = 0x800;

pub fn set_application_id(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    arguments.text(0)?.clone_into(&mut execution.host.state_mut().application_id);
    Ok(None)
}

pub fn application_id(execution: &mut Execution, _: Arguments) -> Result<Option<ResultSet>> {
    let layout = Layout::parse("ApplicationID,Memo", execution.code_page())?.into();
    Ok(Some(ResultSet { layout, rows: vec![vec![Value::Text(execution.host.state().application_id.clone())]] }))
}

/// Unlike CREATE INDEX, it replaces a tag of the same name.
pub fn create_index(execution: &mut Execution, arguments: Arguments) -> Result<Option<ResultSet>> {
    let (file, tag, options) = (arguments.name(1)?, arguments.name(2)?, arguments.at(5).number()?);
    let unknown = options & !(UNIQUE | COMPOUND | CUSTOM | DESCENDING | CANDIDATE);
    if unknown != 0 {
        fail!(AE_NOT_IMPLEMENTED, "the index options {unknown:#x} are not supported");
    }
    let has = |option| options & option != 0;
    execution.with_table(arguments.name(0)?, false, |execution, table| {
        let format = table.layout.format;
        let definition = OrderDefinition {
            tag: if tag.is_empty() && has(COMPOUND) { name_from_file(file) } else { tag.to_owned() },
            expression: collated(arguments.name(3)?, &table.layout, arguments.name(7)?)?,
            condition: arguments.name(4)?.to_owned(),
            descending: has(DESCENDING),
            custom: has(CUSTOM),
            ..OrderDefinition::default()
        };
        let definition = super::indexes::with_uniqueness(definition, format, has(UNIQUE), has(CANDIDATE));
        let page_size = arguments.at(6).number()? as usize;
        execution.host.administration()?.add_order(table.cursor, file, &definition, page_size).map(|()| None)
    })
}
