//! Whether a query is no more than some rows and fields of one table.

use std::sync::Arc;

use super::Binder;
use crate::format::Layout;
use crate::sql::query::Column;
use crate::sql::query::bound::{Bound, Reads, Slot};
use crate::sql::query::plan::{Access, Live, Origin, SortKey};
use crate::sql::query::planner::{Item, ItemInput, Region};
use crate::value::Field;

impl Binder<'_, '_> {
    /// Its access is left for the planner.
    pub(super) fn live(
        &self,
        region: &Region,
        columns: &[Column],
        slots: &[Slot],
        (keys, order_reads): (&[SortKey], &Reads),
    ) -> Option<Box<Live>> {
        let [Item { input: ItemInput::Table(id), on: None, .. }] = region.items[..] else { return None };
        let relation = &self.relations[id];
        let table = relation.table.as_ref().filter(|table| table.is_stored)?;
        let (layout, mut fields) = (&table.layout, Vec::new());
        for slot in slots {
            match relation.origin_of(&Bound::Slot(*slot))? {
                // The session blanks what the program's own user may not read, and not what a view's definer may not.
                Origin::Hidden(_) if !self.sources[table.source].views.is_empty() => return None,
                Origin::Field(field) | Origin::Hidden(field) if !fields.contains(&field) => fields.push(field),
                _ => return None,
            }
        }
        let is_tested = |slot: Slot| {
            let is_key = |key: &SortKey| matches!(key.value, Bound::Slot(other) if other == slot);
            let mut reads = region.terms.iter().map(|term| &term.reads).chain([order_reads]);
            reads.any(|reads| reads.columns.contains(&(id, slot))) || keys.iter().any(is_key)
        };
        let tested: Vec<_> = relation.used_columns().into_iter().filter(|(_, slot)| is_tested(*slot)).collect();
        let is_in_record = |origin: Origin| match origin {
            Origin::Field(field) => !layout.fields[field].kind.is_memo(),
            other => other != Origin::RowId,
        };
        if !tested.iter().all(|(origin, _)| is_in_record(*origin)) {
            return None;
        }
        let named =
            |(field, column): (&usize, &Column)| Field { name: column.name.clone(), ..layout.fields[*field].clone() };
        let own = Layout { fields: fields.iter().zip(columns).map(named).collect(), ..**layout };
        Some(Box::new(Live {
            source: table.source,
            filter_layout: with_aliases(layout, &own, &fields),
            layout: Arc::new(own),
            fields,
            columns: tested,
            conditions: region.terms.iter().map(|term| term.bound.clone()).collect(),
            order: keys.to_vec(),
            access: Access::All,
        }))
    }
}

/// A field that is not selected loses its name to an alias.
fn with_aliases(table: &Layout, result: &Layout, fields: &[usize]) -> Arc<Layout> {
    let mut layout = table.clone();
    for (position, field) in layout.fields.iter_mut().enumerate() {
        match fields.iter().position(|own| *own == position) {
            Some(column) => field.name.clone_from(&result.fields[column].name),
            None if result.find(&field.name).is_some() => field.name.clear(),
            None => {}
        }
    }
    Arc::new(layout)
}
