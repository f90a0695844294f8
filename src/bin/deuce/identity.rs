//! Choosing the columns that tell a table's rows apart.

use std::sync::Arc;

use ace::dictionary::same_name;
use ace::expr::KeyMaker;
use ace::format::Layout;
use ace::replication::catalog::unfit_for_identity;
use ace::storage::{OrderDefinition, OrderInfo};
use ace::value::FieldType;

use crate::Outcome;

/// The names of its columns, and where they come from.
pub type Identity = (Vec<String>, String);

pub struct Structure {
    pub layout: Arc<Layout>,
    pub orders: Vec<OrderInfo>,
    /// The name of a tag.
    pub primary_key: Option<String>,
}

impl Structure {
    pub fn identity(&self, table: &str, given: Option<&str>, takes_whole_rows: bool) -> Outcome<Option<Identity>> {
        if let Some(list) = given {
            let find = |name: &str| {
                let unknown = || format!("{table} has no column \"{name}\" that can identify its rows");
                self.layout.find(name.trim()).filter(|column| self.is_fit(*column)).ok_or_else(unknown)
            };
            let columns = list.split([',', ';']).map(find).collect::<Result<Vec<_>, _>>()?;
            return Ok(Some((self.names(columns), "--identity".into())));
        }
        let whole = Some(self.fit_columns()).filter(|columns| takes_whole_rows && !columns.is_empty());
        Ok(self.key().or(whole.map(|columns| (columns, "--whole-rows".into()))))
    }

    /// The primary key, or else the shortest unique index, or else an AutoInc column.
    pub fn key(&self) -> Option<Identity> {
        let is_primary = |tag: &str| self.primary_key.as_ref().is_some_and(|primary| same_name(primary, tag));
        let orders = self.orders.iter().map(|order| &order.definition);
        let keys = orders.filter_map(|order| Some((self.unique_columns(order)?, &order.tag)));
        let key = keys.min_by_key(|(columns, tag)| (!is_primary(tag), columns.len()));
        let counter = self.layout.fields.iter().position(|field| field.kind == FieldType::AutoInc);
        let found = key.map(|(columns, tag)| (self.names(columns), format!("index {tag}")));
        found.or(counter.map(|column| (self.names([column]), "AutoInc".into())))
    }

    /// Those that may be part of an identity.
    pub fn fit_columns(&self) -> Vec<String> {
        self.names((0..self.layout.fields.len()).filter(|column| self.is_fit(*column)))
    }

    fn is_fit(&self, column: usize) -> bool {
        unfit_for_identity(self.layout.fields[column].kind).is_none()
    }

    fn names(&self, columns: impl IntoIterator<Item = usize>) -> Vec<String> {
        columns.into_iter().map(|column| self.layout.fields[column].name.clone()).collect()
    }

    /// A computed key does not count, since it may depend on more than its columns, such as the record number.
    fn unique_columns(&self, order: &OrderDefinition) -> Option<Vec<usize>> {
        let covers_all_rows = order.unique && order.condition.is_empty() && !order.custom;
        let maker = KeyMaker::compile(&order.expression, &self.layout).ok().filter(|_| covers_all_rows)?;
        maker.plain_fields().filter(|columns| columns.iter().all(|column| self.is_fit(*column)))
    }
}
