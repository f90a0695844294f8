//! Making a table's missing files again when it is opened, from the structure that the dictionary has recorded.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Site;
use super::files::{Listed, View};
use crate::codes::{
    AE_DD_REQUEST_NOT_COMPLETED, AE_INFO_AUTO_CREATION_OCCURRED, DEUCE_CANNOT_OPEN, DEUCE_OPEN_MODE_CONFLICT,
};
use crate::dictionary::{TableNumber, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::os::paths::sibling;
use crate::os::remove_if_present;
use crate::storage::{CursorId, NewFiles, OpenOptions, OrderDefinition};

#[derive(Serialize, Deserialize)]
struct Structure {
    layout: Arc<Layout>,
    indexes: Vec<Index>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    /// From the dictionary's folder. `None` for the table's own, which follows its name.
    file: Option<String>,
    definition: OrderDefinition,
    is_compound: bool,
    page_size: usize,
}

fn recorded(view: &View, table: &Listed) -> Option<Structure> {
    let stored = view.dictionary.structure(&table.entry.name)?;
    Structure::deserialize(stored).ok().filter(|structure| structure.layout.validate().is_ok())
}

impl Site {
    /// Comes before a table is opened.
    pub(super) fn auto_create(&mut self, name: &str) -> Result<()> {
        let mut view = self.view()?;
        let is_due = self.store().is_writable() && view.dictionary.is_auto_created(name);
        if !is_due || self.database.is_open(&view.table(name)?.path) {
            return Ok(());
        }
        if self.os().stat(&view.table(name)?.path).is_err() {
            // The file may have arrived since, in another letter case.
            self.keeper.files.forget_view();
            view = self.view()?;
        }
        let table = view.table(name)?;
        let structure = recorded(&view, table);
        if let Some(structure) = structure.as_ref().filter(|_| self.os().stat(&table.path).is_err()) {
            self.create_again(&view, table, &structure.layout)?;
        }
        self.with_own_cursor(table, |site, cursor| {
            structure.iter().try_for_each(|structure| site.build_missing_indexes(table, cursor, structure))?;
            site.record(table, cursor)
        })
    }

    /// A write to a table needs those with which it shares an integrity rule.
    pub(super) fn auto_create_relatives(&mut self, name: &str) -> Result<()> {
        let view = self.view()?;
        if view.references.is_empty() {
            return Ok(());
        }
        let references = view.table(name)?.references.iter().flat_map(|all| all.iter());
        for other in references.flat_map(|it| [&it.parent, &it.child]).filter_map(|path| view.table_at(path)) {
            if view.dictionary.is_auto_created(&other.entry.name) && self.os().stat(&other.path).is_err() {
                // The table can be read without it, and a write says what is missing.
                let _ = self.auto_create(&other.entry.name);
            }
        }
        Ok(())
    }

    /// The name of a table whose rows may need those of `parent`.
    fn child_with_rows(&mut self, view: &View, parent: &Listed) -> Result<Option<String>> {
        let references = view.references.iter().filter(|it| it.parent == parent.path && it.child != parent.path);
        for child in references.filter_map(|it| view.table_at(&it.child)) {
            if self.os().stat(&child.path).is_ok()
                && self.with_own_cursor(child, |site, cursor| site.database.count(cursor, None))? > 0
            {
                return Ok(Some(child.entry.name.clone()));
            }
        }
        Ok(None)
    }

    /// Follows each change to the fields or indexes of a table.
    pub fn record_structure(&mut self, path: &Path) -> Result<()> {
        let view = self.view()?;
        let table = view.table_at(path).filter(|table| view.dictionary.is_auto_created(&table.entry.name));
        let Some(table) = table else { return Ok(()) };
        match self.database.cursor_on(path) {
            Some(cursor) => self.record(table, cursor),
            None => self.with_own_cursor(table, |site, cursor| site.record(table, cursor)),
        }
    }

    fn with_own_cursor<T>(&mut self, table: &Listed, work: impl FnOnce(&mut Self, CursorId) -> Result<T>) -> Result<T> {
        let cursor = self.keeper.open_table(&mut self.database, &table.entry.name, OpenOptions::default())?;
        let outcome = work(self, cursor);
        let closed = self.database.close(cursor);
        outcome.and_then(|value| closed.map(|()| value))
    }

    fn record(&mut self, table: &Listed, cursor: CursorId) -> Result<()> {
        let (view, layout) = (self.view()?, self.database.facts(cursor)?.layout);
        let (name, own) = (&table.entry.name, sibling(&**self.os(), &table.path, layout.format.own_index_extension()));
        let listed = &view.table(name)?.index_files;
        let mut orders = self.database.orders(cursor)?;
        orders.retain(|order| !order.is_full_text && (order.path == own || listed.contains(&order.path)));
        let indexes = orders.into_iter().map(|order| Index {
            file: (order.path != own).then(|| self.store().name_of(&order.path)),
            definition: OrderDefinition { descending: order.spec.descending, ..order.definition },
            is_compound: order.is_compound,
            page_size: order.page_size,
        });
        let structure = json!(Structure { layout, indexes: indexes.collect() });
        if view.dictionary.structure(name) == Some(&structure) {
            return Ok(());
        }
        self.change(|dictionary| dictionary.set_structure(name, structure))
    }

    fn create_again(&mut self, view: &View, table: &Listed, layout: &Layout) -> Result<()> {
        let (os, name, path) = (self.os().clone(), &table.entry.name, table.path.display());
        let memo = sibling(&*os, &table.path, layout.format.memo_format().extension());
        // Beyond a server's data roots a file only seems to be missing.
        os.check_reach(&table.path).map_err(|cause| Error::file(DEUCE_CANNOT_OPEN, "open", &table.path, &cause))?;
        let block_size = view.dictionary.table_number(name, TableNumber::MemoBlockSize);
        let mut files = NewFiles::of_layout(layout, 1, block_size.into())?;
        files.never_replaces = true;
        // Otherwise each opener would seize it to bind it, and so refuse the others.
        files.binding = Some(self.keeper.binding_for(&table.path, table.entry.object_id));
        let child = self.child_with_rows(view, table)?;
        {
            // Under the lock, the files that another connection is creating are all there or all absent.
            let _lock = self.database.store.lock()?;
            if os.stat(&table.path).is_ok() {
                return Ok(());
            }
            if table.is_published || !table.versioned_by.is_empty() {
                fail!(
                    AE_DD_REQUEST_NOT_COMPLETED,
                    "{path} is missing, and is not auto-created because table \"{name}\" is replicated; restore it"
                );
            }
            if let Some(child) = child {
                fail!(
                    AE_DD_REQUEST_NOT_COMPLETED,
                    "{path} is missing, and is not auto-created because the rows of \"{child}\" need it; restore it"
                );
            }
            if os.stat(&memo).is_ok() {
                fail!(
                    AE_DD_REQUEST_NOT_COMPLETED,
                    "{path} is missing, and is not auto-created over {}; restore the one or delete the other",
                    memo.display()
                );
            }
            table.index_files.iter().try_for_each(|file| remove_if_present(&*os, file))?;
        }
        match self.database.create_table(&table.path, &files) {
            Err(error) if error.code == DEUCE_OPEN_MODE_CONFLICT => Ok(()),
            created => created.map(|()| self.log_creation(table, "")),
        }
    }

    fn build_missing_indexes(&mut self, table: &Listed, cursor: CursorId, structure: &Structure) -> Result<()> {
        let facts = self.database.facts(cursor)?;
        if facts.is_read_only || facts.layout.fields != structure.layout.fields {
            return Ok(());
        }
        let orders = self.database.orders(cursor)?;
        for Index { file, definition, is_compound, page_size } in &structure.indexes {
            if orders.iter().any(|order| same_name(&order.definition.tag, &definition.tag)) {
                continue;
            }
            let path = file.as_ref().map(|file| self.store().path_of(file));
            // One that the dictionary no longer lists was removed on purpose.
            if path.as_ref().is_none_or(|path| table.index_files.contains(path)) {
                let tag = if *is_compound { definition.tag.clone() } else { String::new() };
                let new = OrderDefinition { tag, ..definition.clone() };
                self.database.create_order(cursor, path, &new, *page_size, &mut self.keeper)?;
                self.log_creation(table, &definition.tag);
            }
        }
        Ok(())
    }

    fn log_creation(&self, table: &Listed, index: &str) {
        let details = json!({ "code": AE_INFO_AUTO_CREATION_OCCURRED, "table": table.entry.name, "index": index });
        self.log().record("auto_created", details);
    }
}
