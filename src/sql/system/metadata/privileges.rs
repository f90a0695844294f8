//! The procedures about rights on tables and columns. They count what comes from groups.

use super::Inquiry;
use crate::dictionary::{Authority, Rights, Securable, kind};
use crate::error::Result;
use crate::sql::system::accounts::grantees;
use crate::sql::system::sheet::{Rows, text};
use crate::value::Value;

/// A row for each right on rows that someone holds, after the cells of `start`. Who granted it is not recorded.
fn add_rights(rows: &mut Rows, start: &[Value], grantees: &[Authority], on: Securable) {
    for grantee in grantees {
        let held = grantee.effective(on);
        for (name, right) in Rights::NAMED.into_iter().filter(|(_, right)| (held.rights & Rights::ON_ROWS).has(*right))
        {
            let is_grantable = if held.grantable.has(right) { "YES" } else { "NO" };
            rows.push([start, &["", grantee.name(), name, is_grantable].map(text)].concat());
        }
    }
}

pub fn table_privileges(inquiry: &mut Inquiry) -> Result<Rows> {
    let (pattern, mut rows) = (inquiry.pattern(2)?, Rows::new());
    let (Some(viewer), true) = (inquiry.viewer, inquiry.is_own_catalog(0)?) else { return Ok(rows) };
    let grantees = grantees(viewer);
    for kind in [kind::TABLE, kind::VIEW] {
        for table in viewer.objects(kind).filter(|table| pattern.matches(&table.name)) {
            add_rights(&mut rows, &inquiry.row_of(&table.name), &grantees, Securable::Object(kind, &table.name));
        }
    }
    Ok(rows)
}

pub fn column_privileges(inquiry: &mut Inquiry) -> Result<Rows> {
    let (pattern, mut rows) = (inquiry.pattern(3)?, Rows::new());
    let Some(viewer) = inquiry.viewer else { return Ok(rows) };
    let grantees = grantees(viewer);
    for table in inquiry.named_tables()?.iter().filter(|it| viewer.dictionary.find(kind::TABLE, &it.name).is_some()) {
        let columns = table.layout.fields.iter().map(|field| &field.name);
        for column in columns.filter(|column| pattern.matches(column) && viewer.sees_column(&table.name, column)) {
            let start = [inquiry.row_of(&table.name), vec![text(column)]].concat();
            add_rights(&mut rows, &start, &grantees, Securable::Column(&table.name, column));
        }
    }
    Ok(rows)
}
