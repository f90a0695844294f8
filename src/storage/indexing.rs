//! Creating, deleting, opening and closing tags and their files.

use std::path::{Path, PathBuf};

use super::audit::Survey;
use super::commit::Overseer;
use super::database::{Database, Parts};
use super::order::KeyRule;
use super::store::{Draft, Note};
use super::table::{Table, mismatch_in};
use super::{CursorId, Durability, OrderDefinition, OrderId, Progress};
use crate::codes::{
    AE_AUTOOPEN_INDEX, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_INDEX_ORDER_NAME, DEUCE_DUPLICATES_BLOCK_INDEX,
};
use crate::error::{Error, Result};
use crate::format::MemoryFile;
use crate::format::adi::{self, IndexFile, TagSpec};
use crate::format::btree::Entries;
use crate::os::{Access, replace_file};
use crate::{expr, fail};

impl Table {
    fn entries_for(
        &self,
        draft: &mut Draft,
        definition: &OrderDefinition,
        rule: &KeyRule,
        progress: &Progress,
    ) -> Result<Entries> {
        if definition.custom {
            return Ok(Entries::new(rule.maker.key_length()));
        }
        let mut survey =
            Survey::watched(&mut draft.pages(self.unit)?.file(self.data), &self.header, None, &[rule], progress)?;
        if let Some((number, error)) = survey.unreadable.pop() {
            return Err(error.within(format_args!("record {number} of {}", self.path.display())));
        }
        let entries = survey.entries.swap_remove(0);
        if let (true, Some(index)) = (definition.unique, entries.first_duplicate()) {
            let (tag, number, path) = (&definition.tag, entries.get(index).1, self.path.display());
            fail!(DEUCE_DUPLICATES_BLOCK_INDEX, "tag {tag} cannot be unique: record {number} of {path} shares its key");
        }
        Ok(entries)
    }

    /// Commits a draft that changes the tags, which every connection then reads again.
    fn commit_shape(&self, mut draft: Draft) -> Result<()> {
        draft.update_note(self.unit, Note::Shape, |shape| shape + 1)?;
        draft.make_barrier();
        draft.commit(Durability::Full)
    }
}

impl Database {
    /// Other connections' transactions need no such rule, since their keys are made when they commit.
    fn parts_for_indexing(&mut self, id: CursorId) -> Result<Parts<'_>> {
        let parts = self.parts(id)?;
        if !parts.table.overlay.rows.is_empty() {
            let path = parts.table.path.display();
            fail!(
                AE_ILLEGAL_COMMAND_DURING_TRANS,
                "the indexes of {path} cannot change inside a transaction that wrote to it"
            );
        }
        Ok(parts)
    }

    /// Without a `path`, the tag goes in the table's own index file. Writers wait while it is built.
    pub fn create_order(
        &mut self,
        id: CursorId,
        path: Option<PathBuf>,
        definition: &OrderDefinition,
        page_size: usize,
        overseer: &mut dyn Overseer,
    ) -> Result<OrderId> {
        let progress = self.progress.clone();
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        if table.layout.format.is_dbf() {
            fail!(crate::codes::AE_NOT_IMPLEMENTED, "the indexes of a DBF are not supported");
        }
        let own_path = table.own_index_path(store);
        let path = path.unwrap_or_else(|| own_path.clone());
        let rule = KeyRule::compile(definition, &table.layout)?;
        let condition = definition.condition.trim();
        let spec = TagSpec {
            name: definition.tag.clone(),
            expression: expr::to_stored(definition.expression.trim(), &table.layout)?,
            condition: if condition.is_empty() { Vec::new() } else { expr::to_stored(condition, &table.layout)? },
            key_length: rule.maker.key_length(),
            pad: rule.maker.pad(),
            unique: definition.unique,
            descending: definition.descending,
            custom: definition.custom,
            ..TagSpec::default()
        };
        let mut draft = store.draft()?;
        draft.settle()?;
        overseer.prepare(&mut draft)?;
        let entries = table.entries_for(&mut draft, definition, &rule, &progress)?;
        if draft.os().stat(&path).is_err() {
            create_index_file(&mut draft, &path, &spec, page_size)?;
        } else {
            // Whoever made the file may have died before its name was on the disk.
            crate::os::sync_folder_of(&**draft.os(), &path)?;
        }
        table.open_indexes(&mut draft, std::slice::from_ref(&path), path == own_path)?;
        let file = table.index_file(&path)?;
        let sink = &mut draft.pages(table.unit)?.file(file);
        let mut index = IndexFile::read(sink)?;
        rule.fits(index.collation).map_err(|error| error.within(path.display()))?;
        if index.tags.iter().any(|tag| tag.spec.name.eq_ignore_ascii_case(&spec.name)) {
            index.drop_tag(sink, &spec.name)?;
        }
        let tag = index.add_tag(sink, spec)?;
        tag.tree.insert_all(sink, &entries)?;
        drop(entries);
        if path != own_path {
            overseer.list_index_file(&mut draft, &table.path, &path)?;
        }
        table.commit_shape(draft)?;
        table.refresh(store)?;
        let order =
            table.orders.iter().find(|order| order.file == file && order.compiled.definition.tag == tag.spec.name);
        order
            .map(|order| order.id)
            .ok_or_else(|| Error::new(AE_INVALID_INDEX_ORDER_NAME, "another user deleted the new tag"))
    }

    pub fn delete_order(&mut self, id: CursorId, order: OrderId) -> Result<()> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let mut draft = store.draft()?;
        table.refresh(&mut draft)?;
        let order = table.order(order)?;
        let sink = &mut draft.pages(table.unit)?.file(order.file);
        IndexFile::read(sink)?.drop_tag(sink, &order.compiled.definition.tag)?;
        table.commit_shape(draft)
    }

    pub fn open_index_file(&mut self, id: CursorId, path: PathBuf) -> Result<Vec<OrderId>> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let was_open = table.index_file(&path).is_ok();
        table.open_indexes(store, std::slice::from_ref(&path), false)?;
        let orders: Vec<_> = table.orders.iter().filter(|order| order.path == path).map(|order| order.id).collect();
        // An exclusive opener may mean to rebuild it. Until then the table is read-only.
        match mismatch_in(&table.orders, &path).filter(|_| !was_open && !table.is_exclusive) {
            Some(error) => self.close_index_file(id, orders[0]).and(Err(error)),
            None => Ok(orders),
        }
    }

    /// Refuses open index files whose keys are not the table's, before a dictionary lists them.
    pub fn require_matching(&mut self, id: CursorId, paths: &[PathBuf]) -> Result<()> {
        let orders = &self.parts(id)?.table.orders;
        paths.iter().find_map(|path| mismatch_in(orders, path)).map_or(Ok(()), Err)
    }

    pub fn close_index_file(&mut self, id: CursorId, order: OrderId) -> Result<()> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let file = table.order(order)?.file;
        if let Some(index) = table.indexes.iter().find(|index| index.file == file && index.is_permanent) {
            fail!(AE_AUTOOPEN_INDEX, "{} opens and closes with its table", index.path.display());
        }
        table.indexes.retain(|index| index.file != file);
        table.orders.retain(|order| order.file != file);
        store.close_file(table.unit, file);
        table.reload_orders(store)
    }
}

/// The file is made whole but empty, so that its first tag can be an ordinary commit.
fn create_index_file(draft: &mut Draft, path: &Path, spec: &TagSpec, page_size: usize) -> Result<()> {
    let page_size = if page_size == 0 { adi::page_size_for(spec.key_length) } else { page_size };
    let mut file = MemoryFile { name: path.display().to_string(), content: Vec::new() };
    let mut index = IndexFile::create(&mut file, page_size)?;
    index.add_tag(&mut file.clone(), spec.clone())?;
    // The journal may still speak of an earlier file of this name.
    draft.checkpoint()?;
    replace_file(&**draft.os(), path, Access::Create, &file.content)
}
