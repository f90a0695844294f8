//! The procedures by which ODBC, JDBC and .NET drivers learn what a database holds.

mod keys;
mod privileges;
mod routines;
mod tables;
mod types;

use wildmatch::WildMatchPattern;

pub use keys::*;
pub use privileges::*;
pub use routines::*;
pub use tables::*;

use super::sheet::{Rows, output, text};
use super::signatures::output_of;
use super::viewer::{Described, Viewer};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::os::paths::resolve;
use crate::sql::ResultSet;
use crate::sql::arguments::Arguments;
use crate::sql::script::Execution;
use crate::value::Value;

/// The catalog of the system tables. The connection's own is named by its path.
const SYSTEM_CATALOG: &str = "system";

/// One call of such a procedure.
pub struct Inquiry<'i, 'e> {
    execution: &'i mut Execution<'e>,
    arguments: Arguments<'i>,
    /// Absent on a connection to a folder.
    viewer: Option<&'i Viewer>,
    catalog: Value,
}

pub type Lister = fn(&mut Inquiry) -> Result<Rows>;

pub fn answer(execution: &mut Execution, arguments: Arguments, name: &str, list: Lister) -> Result<Option<ResultSet>> {
    let viewer = execution.host.dictionary_site().is_some().then(|| Viewer::new(execution)).transpose()?;
    let catalog = text(&execution.host.path().to_string_lossy());
    let rows = list(&mut Inquiry { execution, arguments, viewer: viewer.as_ref(), catalog })?;
    output(execution, output_of(name), rows)
}

/// With `%` and `_`, in any letter case.
struct Pattern(WildMatchPattern<'%', '_'>);

impl Pattern {
    fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }
}

impl Inquiry<'_, '_> {
    /// NULL and an empty text match all.
    fn pattern(&self, index: usize) -> Result<Pattern> {
        let given = self.arguments.name(index)?;
        Ok(Pattern(WildMatchPattern::new_case_insensitive(if given.is_empty() { "%" } else { given })))
    }

    /// Whether argument `index` names no catalog, or the connection's.
    fn is_own_catalog(&self, index: usize) -> Result<bool> {
        let (given, host) = (self.arguments.name(index)?, &self.execution.host);
        let own = host.path();
        Ok(given.is_empty()
            || same_name(given, &own.to_string_lossy())
            || resolve(&**host.os(), host.folder(), given) == own)
    }

    /// The tables that the first three arguments name: a catalog, a schema, and a table or NULL for all.
    fn named_tables(&mut self) -> Result<Vec<Described>> {
        let wanted = self.arguments.name(2)?;
        let mut listed = if self.is_own_catalog(0)? { self.stored_tables()? } else { Vec::new() };
        listed.retain(|table| wanted.is_empty() || same_name(&table.name, wanted));
        self.describe_all(&listed)
    }

    /// Catalog, schema and table, with which most rows begin.
    fn row_of(&self, table: &str) -> Vec<Value> {
        vec![self.catalog.clone(), Value::Null, text(table)]
    }
}

pub fn catalogs(inquiry: &mut Inquiry) -> Result<Rows> {
    Ok(vec![vec![inquiry.catalog.clone()], vec![text(SYSTEM_CATALOG)]])
}

/// There are no schemas, and no types of a user's own.
pub fn nothing(_: &mut Inquiry) -> Result<Rows> {
    Ok(Rows::new())
}

pub fn type_info(_: &mut Inquiry) -> Result<Rows> {
    Ok(types::type_rows())
}

pub fn keywords(_: &mut Inquiry) -> Result<Rows> {
    Ok(crate::sql::syntax::RESERVED.map(|word| vec![text(word)]).into())
}
