//! `sp_GetTables` and `sp_GetColumns`.

use std::path::Path;
use std::sync::Arc;

use super::types::OdbcType;
use super::{Inquiry, SYSTEM_CATALOG};
use crate::codes::DEUCE_CANNOT_READ;
use crate::dictionary::{FieldRule, Securable, field_options, kind, same_name};
use crate::error::{Error, Result};
use crate::format::{Layout, TableFormat};
use crate::os::paths::has_extension;
use crate::sql::lexer::quoted_name;
use crate::sql::system::sheet::{Rows, layout, number, text};
use crate::sql::system::viewer::{Described, describe};
use crate::sql::{Located, query, syntax, system};
use crate::value::{Field, Value, quoted_text};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Table,
    View,
    System,
    Temporary,
}

const SORTS: [(Sort, &str); 4] = [
    (Sort::Table, "TABLE"),
    (Sort::View, "VIEW"),
    (Sort::System, "SYSTEM TABLE"),
    (Sort::Temporary, "LOCAL TEMPORARY"),
];

pub(super) struct Listed {
    pub name: String,
    sort: Sort,
    comment: String,
}

impl Listed {
    fn new(sort: Sort, name: &str) -> Self {
        Self { name: name.to_owned(), sort, comment: String::new() }
    }
}

impl Inquiry<'_, '_> {
    fn objects(&self, sort: Sort, kind: &str) -> Vec<Listed> {
        let objects = self.viewer.iter().flat_map(|viewer| viewer.objects(kind));
        objects.map(|object| Listed { comment: object.text("comment"), ..Listed::new(sort, &object.name) }).collect()
    }

    /// The dictionary's tables or those of the statement's type in the folder, and the temporary ones.
    pub(super) fn stored_tables(&mut self) -> Result<Vec<Listed>> {
        let mut tables = self.objects(Sort::Table, kind::TABLE);
        if self.viewer.is_none() {
            let (host, format) = (&self.execution.host, self.execution.options.format.unwrap_or_default());
            let names = host.os().list(host.folder());
            let names = names.map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", host.folder(), &cause))?;
            let files = names.iter().map(Path::new).filter(|file| has_extension(file, format.table_extension()));
            tables.extend(files.filter_map(|file| Some(Listed::new(Sort::Table, file.file_stem()?.to_str()?))));
            tables.sort_by_cached_key(|table| table.name.to_lowercase());
        }
        let temporary = self.execution.host.administration()?.temporary_names();
        tables.extend(temporary.iter().map(|name| Listed::new(Sort::Temporary, name)));
        Ok(tables)
    }

    /// Those that a catalog, a schema and a pattern choose.
    fn matching_tables(&mut self) -> Result<Vec<Listed>> {
        let (catalog, pattern, mut tables) = (self.arguments.name(0)?, self.pattern(2)?, Vec::new());
        if self.is_own_catalog(0)? {
            tables = self.stored_tables()?;
            tables.extend(self.objects(Sort::View, kind::VIEW));
        }
        if self.viewer.is_some() && (catalog.is_empty() || same_name(catalog, SYSTEM_CATALOG)) {
            tables.extend(system::all().map(|table| Listed::new(Sort::System, table.name)));
        }
        tables.retain(|table| pattern.matches(&table.name));
        tables.sort_by_key(|table| table.sort as u8);
        Ok(tables)
    }

    fn describe(&mut self, Listed { name, sort, .. }: &Listed) -> Result<Described> {
        let execution = &mut *self.execution;
        let (layout, orders) = match sort {
            Sort::Table if self.viewer.is_some() => return describe(execution, name),
            Sort::Table | Sort::Temporary => {
                let extension = execution.options.format.unwrap_or_default().table_extension();
                let table = execution
                    .open(&if *sort == Sort::Table { format!("{name}.{extension}") } else { name.clone() }, true)?;
                let orders =
                    execution.host.locate(table.cursor).and_then(|Located { database, id, .. }| database.orders(id));
                execution.close(table.cursor);
                (table.layout, orders?)
            }
            Sort::View => {
                let query = syntax::parse_query(&format!("SELECT * FROM {}", quoted_name(name)))?;
                let fields =
                    query::columns(execution, &query)?.into_iter().map(|it| it.sql_type.plain().to_field(&it.name));
                (Arc::new(Layout::of(fields.collect(), execution.host.settings().ansi, TableFormat::Adt)?), Vec::new())
            }
            Sort::System => (layout(execution, &system::find(name)?.1)?, Vec::new()),
        };
        Ok(Described { name: name.clone(), layout, orders })
    }

    /// One that cannot be opened is left out, unless it is the only one.
    fn describe_among(&mut self, table: &Listed, count: usize) -> Result<Option<Described>> {
        self.execution.require_time()?;
        self.describe(table).map(Some).or_else(|error| if count == 1 { Err(error) } else { Ok(None) })
    }

    pub(super) fn describe_all(&mut self, tables: &[Listed]) -> Result<Vec<Described>> {
        tables.iter().filter_map(|table| self.describe_among(table, tables.len()).transpose()).collect()
    }

    /// Only a table of the dictionary hides columns.
    pub(super) fn sees_column(&self, table: &str, column: &str) -> bool {
        self.viewer.is_none_or(|it| it.dictionary.find(kind::TABLE, table).is_none() || it.sees_column(table, column))
    }

    fn row_of_listed(&self, table: &Listed) -> Vec<Value> {
        match table.sort {
            Sort::System => vec![text(SYSTEM_CATALOG), Value::Null, text(&table.name)],
            _ => self.row_of(&table.name),
        }
    }

    /// The rule, if the user may know it, and the comment.
    fn field_facts(&self, table: &Listed, field: &Field) -> (Option<FieldRule>, String) {
        let Some(viewer) = self.viewer.filter(|_| table.sort == Sort::Table) else {
            return (Some(FieldRule::default()), String::new());
        };
        let (dictionary, table, field) = (&viewer.dictionary, &*table.name, &*field.name);
        let is_shown = viewer.sees_rules(table, Securable::Column(table, field));
        (is_shown.then(|| dictionary.field_rule(table, field)), dictionary.field_comment(table, field))
    }
}

pub fn table_types(_: &mut Inquiry) -> Result<Rows> {
    Ok(SORTS.map(|(_, name)| vec![text(name)]).into())
}

pub fn tables(inquiry: &mut Inquiry) -> Result<Rows> {
    // ODBC's lists have commas and quotes.
    let wanted = inquiry.arguments.text(3)?.split([';', ',']).map(|name| name.trim_matches([' ', '\'']));
    let wanted: Vec<_> = wanted.filter(|name| !name.is_empty()).collect();
    let rows = inquiry.matching_tables()?.into_iter().filter_map(|table| {
        let (_, sort) = SORTS[table.sort as usize];
        let is_wanted = wanted.is_empty() || wanted.iter().any(|name| same_name(name, sort));
        is_wanted.then(|| [inquiry.row_of_listed(&table), vec![text(sort), text(&table.comment)]].concat())
    });
    Ok(rows.collect())
}

/// As SQL would write it.
fn default_of(field: &Field, rule: &FieldRule) -> String {
    let default = &rule.default;
    match default.chars().last() {
        None => "NULL".to_owned(),
        Some(')' | '\'' | '"') => default.clone(),
        _ if OdbcType::of(field).octets() == Value::Null || default.eq_ignore_ascii_case("NULL") => default.clone(),
        _ => quoted_text(default),
    }
}

pub fn columns(inquiry: &mut Inquiry) -> Result<Rows> {
    const UNKNOWN: u8 = 2;
    let (tables, pattern, mut rows) = (inquiry.matching_tables()?, inquiry.pattern(3)?, Rows::new());
    // A system table answers to a name that a user's table may have too.
    let own_count = tables.iter().filter(|table| table.sort != Sort::System).count();
    let wants_system = same_name(inquiry.arguments.name(0)?, SYSTEM_CATALOG);
    for table in tables.iter().filter(|table| table.sort != Sort::System || wants_system) {
        let Some(described) = inquiry.describe_among(table, own_count)? else { continue };
        for (position, field) in (1..).zip(&described.layout.fields).filter(|(_, field)| pattern.matches(&field.name)) {
            if table.sort == Sort::Table && !inquiry.sees_column(&table.name, &field.name) {
                continue;
            }
            let (own, (rule, comment)) = (OdbcType::of(field), inquiry.field_facts(table, field));
            let is_nullable = rule.as_ref().map(|rule| !rule.is_required && !field.kind.is_automatic());
            let mut row = inquiry.row_of_listed(table);
            row.extend([text(&field.name), number(own.code), text(own.name), number(own.size), number(own.buffer)]);
            row.extend([number(field.decimals), own.radix(), number(is_nullable.map_or(UNKNOWN, u8::from))]);
            row.extend([text(&comment), text(&rule.map(|rule| default_of(field, &rule)).unwrap_or_default())]);
            row.extend(own.verbose_codes());
            row.extend([
                own.octets(),
                number(position),
                text(is_nullable.map_or("", |it| if it { "YES" } else { "NO" })),
            ]);
            row.extend([number(u8::from(field.dbf.is_untranslated)), number(field_options(field)), text(own.name)]);
            rows.push(row);
        }
    }
    Ok(rows)
}
