//! The procedures about the dictionary's stored procedures.

use super::Inquiry;
use super::types::OdbcType;
use crate::dictionary::{Object, kind};
use crate::error::Result;
use crate::sql::change::columns::field_of;
use crate::sql::script::Signature;
use crate::sql::system::sheet::{Rows, number, text};
use crate::value::Value;

/// The numbers of ODBC and JDBC.
const WITHOUT_RESULT: u8 = 1;
const WITH_RESULT: u8 = 2;
const INPUT: u8 = 1;
const OUTPUT: u8 = 4;
const NULLABLE: u8 = 1;

fn matching<'i>(inquiry: &Inquiry<'i, '_>) -> Result<Vec<&'i Object>> {
    let (pattern, is_own) = (inquiry.pattern(2)?, inquiry.is_own_catalog(0)?);
    let all = inquiry.viewer.into_iter().flat_map(|viewer| viewer.objects(kind::PROCEDURE));
    Ok(all.filter(|procedure| is_own && pattern.matches(&procedure.name)).collect())
}

pub fn procedures(inquiry: &mut Inquiry) -> Result<Rows> {
    let rows = matching(inquiry)?.into_iter().map(|procedure| {
        let has_result = !procedure.text("output").trim().is_empty() || procedure.text("varying_output") == "true";
        let mut row = inquiry.row_of(&procedure.name);
        row.resize(6, Value::Null);
        row.extend([text(&procedure.text("comment")), number(if has_result { WITH_RESULT } else { WITHOUT_RESULT })]);
        row
    });
    Ok(rows.collect())
}

pub fn procedure_columns(inquiry: &mut Inquiry) -> Result<Rows> {
    let (pattern, code_page, mut rows) = (inquiry.pattern(3)?, inquiry.execution.host.settings().ansi, Rows::new());
    for procedure in matching(inquiry)? {
        for (key, direction) in [("input", INPUT), ("output", OUTPUT)] {
            for parameter in Signature::read(&procedure.text(key), false)?.0 {
                let field = field_of(&parameter.name.text, &parameter.data_type, code_page)?;
                let (own, mut row) = (OdbcType::of(&field), inquiry.row_of(&procedure.name));
                row.extend([text(&field.name), number(direction), number(own.code), text(own.name), number(own.size)]);
                row.extend([number(own.buffer), number(field.decimals), own.radix(), number(NULLABLE)]);
                rows.extend(pattern.matches(&field.name).then_some(row));
            }
        }
    }
    Ok(rows)
}
