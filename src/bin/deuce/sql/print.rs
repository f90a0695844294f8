//! A result as a table, CSV or JSON.

use std::io::{self, BufWriter, Write};

use ace::format::adm::MemoRef;
use ace::net::AnySession;
use ace::session::{Results, StaticCursor};
use ace::value::Value;
use serde_json::json;

use crate::{Outcome, output};

/// A table is aligned in parts, so that a large result need not fit in memory.
const PART_ROWS: usize = 10_000;
const PART_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns
    Table,
    /// Text in quotes, numbers without, NULL empty
    Csv,
    /// An array of objects
    Json,
}

fn read_row(session: &mut AnySession, cursor: &StaticCursor, number: u32) -> ace::error::Result<Vec<Value>> {
    let (layout, mut record) = (&cursor.layout, Vec::new());
    session.read_result(cursor.id, number, &mut record)?;
    let values = layout.fields.iter().enumerate().map(|(position, field)| match field.kind.is_memo() {
        true => {
            layout.memo_value(position, &session.read_result_memo(cursor.id, MemoRef::read(&record[field.range()]))?)
        }
        false => layout.get(&record, position),
    });
    values.collect()
}

pub fn print(session: &mut AnySession, cursor: &StaticCursor, format: Format) -> Outcome {
    let heading: Vec<_> =
        cursor.layout.fields.iter().map(|field| cell(&Value::Text(field.name.clone()), format)).collect();
    let rows = (1..=cursor.count).map(|number| -> Outcome<Vec<String>> {
        Ok(read_row(session, cursor, number)?.iter().map(|value| cell(value, format)).collect())
    });
    let mut out = BufWriter::new(io::stdout());
    match format {
        Format::Table => print_table(&heading, rows)?,
        Format::Csv => {
            for row in [Ok(heading)].into_iter().chain(rows) {
                writeln!(out, "{}", row?.join(","))?;
            }
        }
        Format::Json => {
            write!(out, "[")?;
            for (index, row) in rows.enumerate() {
                let pairs: Vec<_> = heading.iter().zip(row?).map(|(name, cell)| format!("{name}: {cell}")).collect();
                write!(out, "{}\n  {{{}}}", if index == 0 { "" } else { "," }, pairs.join(", "))?;
            }
            writeln!(out, "\n]")?;
        }
    }
    Ok(out.flush()?)
}

fn print_table(heading: &[String], rows: impl Iterator<Item = Outcome<Vec<String>>>) -> Outcome {
    let (mut part, mut size) = (Vec::new(), 0);
    for row in rows {
        if part.len() == PART_ROWS || size > PART_BYTES {
            output::table(heading, &std::mem::take(&mut part))?;
            size = 0;
        }
        let row = row?;
        size += row.iter().map(String::len).sum::<usize>();
        part.push(row);
    }
    Ok(output::table(heading, &part)?)
}

/// The type decides the quoting, so that the text `007` is never read back as a number.
fn cell(value: &Value, format: Format) -> String {
    let text = match value {
        Value::Null => {
            return match format {
                Format::Table => "NULL".to_owned(),
                Format::Csv => String::new(),
                Format::Json => "null".to_owned(),
            };
        }
        Value::Logical(flag) => return flag.to_string(),
        Value::Integer(_) | Value::Decimal(_) => return value.to_string(),
        Value::Double(number) if number.is_finite() => return value.to_string(),
        Value::Bytes(bytes) => hex::encode(bytes),
        _ => value.to_text().map_or_else(|| value.to_string(), String::from),
    };
    match format {
        Format::Table => text,
        Format::Csv => format!("\"{}\"", text.replace('"', "\"\"")),
        Format::Json => json!(text).to_string(),
    }
}
