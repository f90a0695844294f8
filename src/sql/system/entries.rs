//! The vendor's `sp_GetReplicationEntryDetails`: one queued row as two temporary tables, and as SQL.

use super::queue::id_type;
use super::sheet::{number, output, text};
use super::signatures::output_of;
use crate::error::Result;
use crate::format::{Layout, TableFormat};
use crate::replication::EntryDetails;
use crate::sql::lexer::quoted_name;
use crate::sql::script::{Execution, Program};
use crate::sql::types::SqlType;
use crate::sql::{NewTable, ResultSet};
use crate::value::{FieldType, Value, quoted_text};

/// A longer value is always a parameter.
const LITERAL_LIMIT_BYTES: usize = 64 << 10;

/// A column in a statement.
struct Term {
    column: usize,
    name: String,
    /// A literal or a parameter.
    operand: String,
    is_null: bool,
}

fn literal(value: &Value) -> Option<String> {
    Some(match value {
        Value::Text(text) if text.len() > LITERAL_LIMIT_BYTES || text.contains('\0') => return None,
        Value::Bytes(bytes) if bytes.len() > LITERAL_LIMIT_BYTES => return None,
        Value::Double(number) if !number.is_finite() => return None,
        Value::Text(text) => quoted_text(text),
        Value::Bytes(bytes) => format!("x'{}'", hex::encode(bytes)),
        short => short.to_string(),
    })
}

/// A parameter is named after its column's place in the temporary table.
fn terms(layout: &Layout, cells: &[(usize, Value)], prefix: char, are_parameters: bool) -> Vec<Term> {
    let term = |(place, (column, value)): (usize, &(usize, Value))| Term {
        column: *column,
        name: quoted_name(&layout.fields[*column].name),
        operand: literal(value).filter(|_| !are_parameters).unwrap_or_else(|| format!(":{prefix}{}", place + 1)),
        is_null: *value == Value::Null,
    };
    cells.iter().enumerate().map(term).collect()
}

fn joined(terms: &[Term], separator: &str, show: fn(&Term) -> String) -> String {
    terms.iter().map(show).collect::<Vec<_>>().join(separator)
}

fn equation(term: &Term) -> String {
    format!("{} = {}", term.name, term.operand)
}

fn condition(terms: &[Term]) -> String {
    joined(terms, " AND ", |term| if term.is_null { format!("{} IS NULL", term.name) } else { equation(term) })
}

/// In the order of their columns. One that the entry gives no means for is empty.
fn statements(entry: &EntryDetails, marks_identity: bool, marks_values: bool) -> [String; 6] {
    let EntryDetails { layout, identity_columns, .. } = entry;
    let (source, target) = (quoted_name(&entry.source_table), quoted_name(&entry.target_table));
    let mut new_identity = terms(layout, &entry.values, 'v', marks_identity);
    new_identity.retain(|term| identity_columns.contains(&term.column));
    let (old, new) = (condition(&terms(layout, &entry.identity, 'i', marks_identity)), condition(&new_identity));
    let (at_target, at_source) = (if old.is_empty() { &new } else { &old }, if new.is_empty() { &old } else { &new });
    if at_target.is_empty() {
        return Default::default();
    }
    // The target makes its own RowVersion and ModTime, and an update cannot set an AutoInc.
    let mut values = terms(layout, &entry.values, 'v', marks_values);
    values.retain(|term| !matches!(layout.fields[term.column].kind, FieldType::RowVersion | FieldType::ModTime));
    let (names, operands) =
        (joined(&values, ", ", |it| it.name.clone()), joined(&values, ", ", |it| it.operand.clone()));
    values.retain(|term| !layout.fields[term.column].kind.is_automatic());
    let (new_row, changes) = (format!("({names}) VALUES ({operands})"), joined(&values, ", ", equation));
    let given = |needed: &str, statement: String| if needed.is_empty() { String::new() } else { statement };
    let matched = given(&changes, format!(" WHEN MATCHED THEN UPDATE SET {changes}"));
    [
        format!("SELECT * FROM {source} WHERE {at_source}"),
        format!("SELECT * FROM {target} WHERE {at_target}"),
        given(&names, format!("INSERT INTO {target} {new_row}")),
        given(&changes, format!("UPDATE {target} SET {changes} WHERE {at_target}")),
        format!("DELETE FROM {target} WHERE {at_target}"),
        given(&names, format!("MERGE {target} ON ({at_target}){matched} WHEN NOT MATCHED THEN INSERT {new_row}")),
    ]
}

/// The table has a row if there are `cells`, and otherwise only the identity's columns. Returns its name.
fn make_table(
    execution: &mut Execution,
    name: String,
    entry: &EntryDetails,
    cells: &[(usize, Value)],
) -> Result<Value> {
    let (mut columns, values): (Vec<_>, Vec<_>) = cells.iter().cloned().unzip();
    if columns.is_empty() {
        columns.clone_from(&entry.identity_columns);
    }
    if columns.is_empty() {
        return Ok(Value::Null);
    }
    let (fields, code_page) = (columns.iter().map(|column| &entry.layout.fields[*column]), entry.layout.code_page);
    let fields = fields.map(|field| SqlType::of_field(field, code_page).plain().to_field(&field.name));
    let layout = Some((Layout::of(fields.collect(), code_page, TableFormat::Adt)?, 1));
    let oem = code_page != execution.host.settings().ansi;
    let new = NewTable { file: name.clone(), layout, oem, format: TableFormat::Adt, ..NewTable::default() };
    let created = execution.host.administration()?.add_table(&new)?;
    execution.host.close_cursor(created.cursor)?;
    if !values.is_empty() {
        let insert = format!("INSERT INTO {} VALUES ({})", quoted_name(&name), vec!["?"; values.len()].join(", "));
        Execution::new(&mut *execution.host, &Default::default()).run(&Program::parse(&insert)?, &values)?;
    }
    Ok(Value::Text(name))
}

pub fn entry_details(
    execution: &mut Execution,
    (subscription, lsn): (&str, u64),
    marks_identity: bool,
    marks_values: bool,
) -> Result<Option<ResultSet>> {
    let mut editor = execution.editor()?;
    editor.require_subscribed_rows(subscription)?;
    let entry = editor.site.entry_details(subscription, lsn)?;
    // The tables of an earlier call may still be open.
    let serial = &mut execution.host.state_mut().detail_count;
    *serial += 1;
    let [values, identity] = ["values", "identity"].map(|kind| format!("#entry_{kind}_{serial}"));
    let mut row = vec![
        number(lsn),
        make_table(execution, values, &entry, &entry.values)?,
        make_table(execution, identity, &entry, &entry.identity)?,
    ];
    row.extend(statements(&entry, marks_identity, marks_values).map(|statement| text(&statement)));
    output(execution, &output_of("sp_GetReplicationEntryDetails").replacen("INTEGER", id_type(lsn), 1), vec![row])
}
