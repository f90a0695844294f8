//! What the dictionary asks of each write to a table, as of its latest change by any process.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Site;
use super::files::View;
use super::keeper::Keeper;
use crate::dictionary::{FieldRules, Trigger};
use crate::error::Result;
use crate::format::Layout;
use crate::storage::CursorId;
use crate::storage::store::Store;

/// By the table's path, for one view.
#[derive(Default)]
pub struct CompiledRules {
    view: Option<Arc<View>>,
    tables: FxHashMap<PathBuf, Arc<FieldRules>>,
}

impl Keeper {
    pub fn field_rules(
        &mut self,
        store: &mut Store,
        path: &Path,
        layout: &Arc<Layout>,
    ) -> Result<Option<Arc<FieldRules>>> {
        let view = self.files.view(store)?;
        let table = view.has_rules.then(|| view.table_at(path)).flatten();
        let Some(table) = table.filter(|table| table.has_record_rules()) else { return Ok(None) };
        if !self.rules.view.as_ref().is_some_and(|known| Arc::ptr_eq(known, &view)) {
            self.rules = CompiledRules { view: Some(view.clone()), ..CompiledRules::default() };
        }
        if let Some(rules) = self.rules.tables.get(path).filter(|rules| rules.layout() == layout) {
            return Ok(Some(rules.clone()));
        }
        let mut rules = FieldRules::compile(&table.field_rules, layout, store.os())?;
        rules.is_discreet = store.discretion.covers(path);
        let rules = Arc::new(rules.with_validation(&table.validation, store.os())?);
        self.rules.tables.insert(path.to_owned(), rules.clone());
        Ok(Some(rules))
    }
}

/// Of one table.
#[derive(Default)]
pub struct WriteRules {
    pub fields: Option<Arc<FieldRules>>,
    /// Those that fire, in their order.
    pub triggers: Option<Arc<[Trigger]>>,
}

impl Site {
    pub fn write_rules(&mut self, cursor: CursorId) -> Result<WriteRules> {
        let view = self.view()?;
        if !view.has_rules {
            return Ok(WriteRules::default());
        }
        let Some(table) = view.table_at(self.database.path(cursor)?) else { return Ok(WriteRules::default()) };
        let layout = self.database.facts(cursor)?.layout;
        Ok(WriteRules {
            fields: self.keeper.field_rules(&mut self.database.store, &table.path, &layout)?,
            triggers: Some(table.triggers.clone()).filter(|triggers| !triggers.is_empty()),
        })
    }
}
