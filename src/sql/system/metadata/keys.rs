//! The procedures about indexes, and primary and foreign keys.

use super::Inquiry;
use super::types::OdbcType;
use crate::dictionary::{Relation, kind, same_name};
use crate::error::Result;
use crate::sql::system::sheet::{Rows, number, text};
use crate::sql::system::viewer::{Described, describe};
use crate::storage::OrderInfo;
use crate::value::{Field, FieldType, Value};

/// ODBC's numbers.
const INDEX_OF_OTHER_TYPE: u8 = 3;
const SCOPE_OF_SESSION: u8 = 2;
const NOT_PSEUDO: u8 = 1;
const NOT_DEFERRABLE: u8 = 7;

impl Described {
    fn order(&self, tag: &str) -> Option<&OrderInfo> {
        self.orders.iter().find(|order| same_name(&order.definition.tag, tag))
    }

    /// `None` for a key that is computed.
    fn key_fields(&self, order: &OrderInfo) -> Option<Vec<&Field>> {
        let names = order.definition.expression.split([';', '+']);
        names.map(|name| Some(&self.layout.fields[self.layout.find(name.trim())?])).collect()
    }

    /// A computed key is one column, named by its expression.
    fn key_names(&self, order: &OrderInfo) -> Vec<String> {
        let names = self.key_fields(order).map(|fields| fields.iter().map(|field| field.name.clone()).collect());
        names.unwrap_or_else(|| vec![order.definition.expression.clone()])
    }
}

impl Inquiry<'_, '_> {
    fn primary_key<'t>(&self, table: &'t Described) -> Option<&'t OrderInfo> {
        match self.viewer.and_then(|viewer| viewer.dictionary.table(&table.name)) {
            Some(entry) => table.order(&entry.primary_key?),
            None => table.order("PRIMARY").filter(|order| order.definition.unique),
        }
    }

    fn inspects(&self, table: &str) -> bool {
        self.viewer.is_none_or(|it| it.dictionary.find(kind::TABLE, table).is_none() || it.inspects(kind::TABLE, table))
    }

    /// Whether the key is made of columns that the user sees, or its expression may be known.
    fn sees_key(&self, table: &Described, order: &OrderInfo) -> bool {
        let sees_all = |fields: Vec<&Field>| fields.iter().all(|field| self.sees_column(&table.name, &field.name));
        self.inspects(&table.name) || table.key_fields(order).is_some_and(sees_all)
    }

    /// A row for each column of the rules between two tables. An empty name is any.
    fn foreign_keys(&mut self, parent: &str, child: &str, name: &str) -> Result<Rows> {
        let is_named = |own: &str, wanted: &str| wanted.is_empty() || same_name(own, wanted);
        let mut rules =
            if self.is_own_catalog(0)? { self.viewer.map(|it| it.relations()).unwrap_or_default() } else { Vec::new() };
        rules.retain(|rule| {
            is_named(&rule.parent, parent) && is_named(&rule.child, child) && is_named(&rule.name, name)
        });
        let mut rows = Rows::new();
        for Relation { name, parent, parent_tag, child, child_tag, on_update, on_delete, .. } in rules {
            let mut names_of = |table: &str, tag: &str| {
                describe(self.execution, table)
                    .map(|it| it.order(tag).map(|order| it.key_names(order)).unwrap_or_default())
            };
            let pairs = names_of(&parent, &parent_tag)?.into_iter().zip(names_of(&child, &child_tag)?);
            for (sequence, (parent_column, child_column)) in (1..).zip(pairs) {
                let mut row = [self.row_of(&parent), vec![text(&parent_column)], self.row_of(&child)].concat();
                row.extend([text(&child_column), number(sequence)]);
                // The vendor counts cascade, restrict, set NULL and set default from 1. ODBC has them as 0, 1, 2 and 4.
                row.extend([on_update, on_delete].map(|action| number([0, 1, 2, 4][action as usize - 1])));
                row.extend([text(&child_tag), text(&parent_tag), number(NOT_DEFERRABLE), text(&name)]);
                rows.push(row);
            }
        }
        Ok(rows)
    }
}

pub fn primary_keys(inquiry: &mut Inquiry) -> Result<Rows> {
    let mut rows = Rows::new();
    for table in &inquiry.named_tables()? {
        let Some(order) = inquiry.primary_key(table).filter(|order| inquiry.sees_key(table, order)) else { continue };
        rows.extend((1..).zip(table.key_names(order)).map(|(sequence, column)| {
            [inquiry.row_of(&table.name), vec![text(&column), number(sequence), text(&order.definition.tag)]].concat()
        }));
    }
    Ok(rows)
}

pub fn index_info(inquiry: &mut Inquiry) -> Result<Rows> {
    let (only_unique, mut rows) = (inquiry.arguments.optional_flag(3)?, Rows::new());
    for table in &inquiry.named_tables()? {
        let mut orders: Vec<_> = table.orders.iter().filter(|order| inquiry.sees_key(table, order)).collect();
        orders.retain(|order| !order.is_full_text && (order.definition.unique || !only_unique));
        orders.sort_by_key(|order| (!order.definition.unique, order.definition.tag.to_lowercase()));
        for order in orders {
            let own = &order.definition;
            for (position, column) in (1..).zip(table.key_names(order)) {
                let mut row = inquiry.row_of(&table.name);
                row.extend([Value::Logical(!own.unique), Value::Null, text(&own.tag), number(INDEX_OF_OTHER_TYPE)]);
                row.extend([number(position), text(&column), text(if own.descending { "D" } else { "A" })]);
                row.extend([Value::Null, Value::Null]);
                row.extend(inquiry.inspects(&table.name).then(|| text(&own.condition)));
                rows.push(row);
            }
        }
    }
    Ok(rows)
}

fn special_column(scope: Value, field: &Field) -> Vec<Value> {
    let own = OdbcType::of(field);
    let sizes = [own.size, own.buffer, field.decimals.into(), NOT_PSEUDO.into()].map(number);
    [scope, text(&field.name), number(own.code), text(own.name)].into_iter().chain(sizes).collect()
}

/// The primary key, or else a unique index over all rows, or else an AutoInc column.
pub fn row_identifier(inquiry: &mut Inquiry) -> Result<Rows> {
    let (allows_null, mut rows) = (inquiry.arguments.optional_flag(4)?, Rows::new());
    for table in &inquiry.named_tables()? {
        let is_required = |field: &&Field| {
            let is_ruled =
                inquiry.viewer.is_some_and(|it| it.dictionary.field_rule(&table.name, &field.name).is_required);
            is_ruled || field.kind.is_automatic()
        };
        let unique = table.orders.iter().filter(|order| order.definition.unique && order.is_complete());
        let unique =
            unique.filter_map(|order| table.key_fields(order)).filter(|key| allows_null || key.iter().all(is_required));
        let counter =
            table.layout.fields.iter().find(|field| field.kind == FieldType::AutoInc).map(|field| vec![field]);
        let primary = inquiry.primary_key(table).and_then(|order| table.key_fields(order));
        let mut keys = primary.into_iter().chain(unique).chain(counter);
        let key = keys.find(|key| key.iter().all(|field| inquiry.sees_column(&table.name, &field.name)));
        rows.extend(key.into_iter().flatten().map(|field| special_column(number(SCOPE_OF_SESSION), field)));
    }
    Ok(rows)
}

pub fn version_columns(inquiry: &mut Inquiry) -> Result<Rows> {
    let mut rows = Rows::new();
    for Described { name, layout, .. } in &inquiry.named_tables()? {
        let versions = layout.fields.iter().filter(|it| matches!(it.kind, FieldType::RowVersion | FieldType::ModTime));
        rows.extend(
            versions.filter(|it| inquiry.sees_column(name, &it.name)).map(|it| special_column(Value::Null, it)),
        );
    }
    Ok(rows)
}

/// The keys that the table refers to.
pub fn imported_keys(inquiry: &mut Inquiry) -> Result<Rows> {
    inquiry.foreign_keys("", inquiry.arguments.name(2)?, "")
}

/// The keys that refer to the table.
pub fn exported_keys(inquiry: &mut Inquiry) -> Result<Rows> {
    inquiry.foreign_keys(inquiry.arguments.name(2)?, "", "")
}

pub fn cross_reference(inquiry: &mut Inquiry) -> Result<Rows> {
    inquiry.foreign_keys(inquiry.arguments.name(2)?, inquiry.arguments.name(5)?, "")
}

pub fn foreign_key_columns(inquiry: &mut Inquiry) -> Result<Rows> {
    inquiry.foreign_keys("", inquiry.arguments.name(2)?, inquiry.arguments.name(3)?)
}
