//! Creating, deleting, opening and closing tags and their files.

use std::path::{Path, PathBuf};

use super::audit::Survey;
use super::database::{Database, Parts};
use super::direct_file::DirectFile;
use super::order::{KeyRule, Order};
use super::overseer::Overseer;
use super::store::{Draft, Note};
use super::table::{Table, mismatch_in};
use super::{CursorId, Durability, OrderDefinition, OrderId, Progress};
use crate::codes::{
    AE_AUTOOPEN_INDEX, AE_CORRUPT_INDEX, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_INDEX_NAME,
    AE_INVALID_INDEX_ORDER_NAME, AE_NOT_IMPLEMENTED, DEUCE_DUPLICATES_BLOCK_INDEX,
};
use crate::error::{Error, Result};
use crate::format::btree::Entries;
use crate::format::index::{Format, IndexFile, NTX_NAME_LIMIT, TagSpec, name_from_file};
use crate::format::{Layout, MemoryFile, TableFormat, adi};
use crate::os::{Access, paths, replace_file};
use crate::{expr, fail};

/// A tag to be built.
pub struct NewOrder<'a> {
    /// Without one, the tag goes in the table's own index file.
    pub path: Option<PathBuf>,
    /// Without a name, the tag has its file's, and that file is not compound if the table has such files.
    pub definition: &'a OrderDefinition,
    pub page_size: usize,
    /// The only records that get a key now, ascending. Every later write is indexed as usual.
    pub records: Option<&'a [u32]>,
}

impl NewOrder<'_> {
    fn spec(&self, layout: &Layout, path: &Path, rule: &KeyRule) -> Result<TagSpec> {
        let OrderDefinition { tag, expression, condition, unique, skips_duplicates, descending, custom } =
            self.definition;
        self.definition.check_options(layout.format)?;
        if self.records.is_some() && matches!(layout.format, TableFormat::Adt | TableFormat::Vfp) {
            fail!(AE_NOT_IMPLEMENTED, "a subindex or a while condition needs a table of the type ADS_CDX or ADS_NTX");
        }
        let is_ntx = layout.format == TableFormat::Ntx;
        let is_named = !tag.is_empty() && (!is_ntx || tag.len() <= NTX_NAME_LIMIT);
        let stored = |text: &str| if text.is_empty() { Ok(Vec::new()) } else { expr::to_stored(text, layout) };
        let mut spec = TagSpec {
            name: if is_named || (self.path.is_none() && !is_ntx) {
                tag.clone()
            } else {
                name_from_file(&path.to_string_lossy())
            },
            is_named: is_named && is_ntx,
            expression: stored(expression.trim())?,
            condition: stored(condition.trim())?,
            unique: *unique,
            skips_duplicates: *skips_duplicates,
            descending: *descending,
            custom: *custom,
            partial: self.records.is_some(),
            ..TagSpec::default()
        };
        rule.maker.describe(&mut spec);
        Ok(spec)
    }
}

impl Table {
    fn entries_for(&self, draft: &mut Draft, new: &NewOrder, rule: &KeyRule, progress: &Progress) -> Result<Entries> {
        let definition = new.definition;
        if definition.custom {
            return Ok(Entries::new(rule.maker.key_length()));
        }
        // The draft has settled, so the file is current. One pass over it would only crowd the cache.
        let records = &mut DirectFile::new(draft.pages(self.unit)?.disk(self.data)?)?;
        let mut survey = Survey::watched(records, &self.header, None, &[rule], progress)?;
        if let Some((number, error)) = survey.unreadable.pop() {
            return Err(error.within(format_args!("record {number} of {}", self.path.display())));
        }
        let mut entries = survey.entries.swap_remove(0);
        if let Some(records) = new.records {
            let all = std::mem::replace(&mut entries, Entries::new(rule.maker.key_length()));
            all.iter().filter(|(_, it)| records.binary_search(it).is_ok()).for_each(|(key, it)| entries.push(key, it));
        }
        if definition.skips_duplicates {
            entries.drop_duplicates();
        }
        if let (true, Some(index)) = (definition.unique, entries.first_duplicate()) {
            let (tag, number, path) = (&definition.tag, entries.get(index).1, self.path.display());
            fail!(DEUCE_DUPLICATES_BLOCK_INDEX, "tag {tag} cannot be unique: record {number} of {path} shares its key");
        }
        Ok(entries)
    }

    /// Adds a tag to an open file, in place of one of the same name.
    fn add_tag(&self, draft: &mut Draft, path: &Path, spec: TagSpec, rule: &KeyRule, entries: &Entries) -> Result<()> {
        let sink = &mut draft.pages(self.unit)?.file(self.index_file(path)?);
        let mut index = IndexFile::read(sink, self.layout.format)?;
        rule.fits(index.collation).map_err(|error| error.within(path.display()))?;
        if index.tags.iter().any(|tag| tag.spec.name.eq_ignore_ascii_case(&spec.name)) {
            index.drop_tag(sink, &spec.name)?;
        }
        index.add_tag(sink, spec)?.tree.insert_all(sink, entries)?;
        index.format.announce_change(sink)
    }

    /// Commits a draft that changes the tags, which every connection then reads again.
    fn commit_shape(&self, mut draft: Draft) -> Result<()> {
        draft.update_note(self.unit, Note::Shape, |shape| shape + 1)?;
        draft.make_barrier();
        if self.is_compatible(&draft) {
            draft.expect_other_writers();
        }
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

    /// For all records. [`NewOrder`] describes the arguments.
    pub fn create_order(
        &mut self,
        id: CursorId,
        path: Option<PathBuf>,
        definition: &OrderDefinition,
        page_size: usize,
        overseer: &mut dyn Overseer,
    ) -> Result<OrderId> {
        self.build_order(id, &NewOrder { path, definition, page_size, records: None }, overseer)
    }

    /// Writers wait while it is built.
    pub fn build_order(&mut self, id: CursorId, new: &NewOrder, overseer: &mut dyn Overseer) -> Result<OrderId> {
        let progress = self.progress.clone();
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let path = new.path.clone().map_or_else(|| table.default_index_path(store, &new.definition.tag), Ok)?;
        let is_compound = !new.definition.tag.is_empty() || paths::has_extension(&path, "cdx");
        let (format, is_own) = (Format::of(table.layout.format, is_compound), path == table.own_index_path(store));
        if format == Format::Ntx && paths::has_extension(&path, "cdx") {
            fail!(AE_INVALID_INDEX_NAME, "{} would be an NTX; open the table as ADS_CDX", path.display());
        }
        let rule = KeyRule::compile(new.definition, &table.layout)?;
        let spec = new.spec(&table.layout, &path, &rule)?;
        let name = spec.name.trim_end().to_owned();
        let mut draft = store.draft()?;
        draft.settle()?;
        overseer.prepare(&mut draft)?;
        table.require_unrelated_tag(
            &mut draft,
            overseer,
            &name,
            Some(new.definition).filter(|_| new.records.is_none()),
        )?;
        overseer.check_index_file(&mut draft, &table.path, &path)?;
        super::received::refuse_others_file(&**draft.os(), &table.path, &path)?;
        let entries = table.entries_for(&mut draft, new, &rule, &progress)?;
        let exists = draft.os().stat(&path).is_ok();
        if format == Format::Adi || (format == Format::Cdx && exists) {
            match exists {
                // Whoever made the file may have died before its name was on the disk.
                true => crate::os::sync_folder_of(&**draft.os(), &path)?,
                false => create_index_file(&mut draft, &path, &spec, new.page_size)?,
            }
            table.open_indexes(&mut draft, std::slice::from_ref(&path), is_own)?;
            table.add_tag(&mut draft, &path, spec, &rule, &entries)?;
        } else {
            table.write_index_file(&mut draft, (&path, format), spec, &entries)?;
            table.open_indexes(&mut draft, std::slice::from_ref(&path), is_own)?;
        }
        drop(entries);
        match is_own {
            true => table.announce_index(&mut draft, true)?,
            false => overseer.list_index_file(&mut draft, &table.path, &path)?,
        }
        table.commit_shape(draft)?;
        table.refresh(store)?;
        let is_new = |order: &&Order| order.path == path && order.compiled.definition.tag.eq_ignore_ascii_case(&name);
        let order = table.orders.iter().find(is_new).map(|order| order.id);
        order.ok_or_else(|| Error::new(AE_INVALID_INDEX_ORDER_NAME, "another user deleted the new tag"))
    }

    /// The index file of a DBF goes with its last tag.
    pub fn delete_order(&mut self, id: CursorId, order: OrderId, overseer: &mut dyn Overseer) -> Result<()> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let mut draft = store.draft()?;
        table.refresh(&mut draft)?;
        let order = table.order(order)?;
        table.require_unrelated_tag(&mut draft, overseer, &order.compiled.definition.tag, None)?;
        let sink = &mut draft.pages(table.unit)?.file(order.file);
        let mut index = IndexFile::read(sink, table.layout.format)?;
        if index.format != Format::Adi && index.tags.len() == 1 {
            table.remove_index_file(&mut draft, &order.path.clone())?;
        } else {
            index.drop_tag(sink, &order.compiled.definition.tag)?;
            index.format.announce_change(sink)?;
        }
        table.commit_shape(draft)
    }

    pub fn open_index_file(&mut self, id: CursorId, path: PathBuf) -> Result<Vec<OrderId>> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        super::received::refuse_others_file(&**store.os(), &table.path, &path)?;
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
        let Parts { store, table, .. } = self.parts(id)?;
        paths.iter().find_map(|path| mismatch_in(&table.orders, path)).map_or(Ok(()), Err)?;
        // Deleted records keep their keys, so a count shows what an index of a DBF missed while it was closed.
        let is_counted = |order: &&Order| {
            let compiled = &order.compiled;
            let is_whole = compiled.rule.is_ok() && compiled.tag.spec.holds_every_record() && !compiled.tag.spec.unique;
            is_whole && order.format != Format::Adi && paths.contains(&order.path)
        };
        table.orders.iter().filter(is_counted).try_for_each(|order| {
            let tag = &order.compiled.tag;
            let (keys, records) = store.read_locked(table.unit, |pages, _| {
                Ok((tag.tree.count(&mut pages.file(order.file))?, table.counters(pages)?.slots))
            })?;
            if keys != records {
                let (name, path) = (&tag.spec.name, order.path.display());
                fail!(
                    AE_CORRUPT_INDEX,
                    "tag {name} of {path} has {keys} keys for {records} records; reindex the table"
                );
            }
            Ok(())
        })
    }

    pub fn close_index_file(&mut self, id: CursorId, order: OrderId) -> Result<()> {
        let Parts { store, table, .. } = self.parts_for_indexing(id)?;
        let file = table.order(order)?.file;
        if let Some(index) = table.indexes.iter().find(|index| index.file == file && index.is_permanent) {
            fail!(AE_AUTOOPEN_INDEX, "{} opens and closes with its table", index.path.display());
        }
        table.forget_index(store, file);
        table.reload_orders(store)
    }
}

/// The file is made whole but empty, so that its first tag can be an ordinary commit.
fn create_index_file(draft: &mut Draft, path: &Path, spec: &TagSpec, page_size: usize) -> Result<()> {
    let page_size = if page_size == 0 { adi::page_size_for(spec.key_length) } else { page_size };
    let mut file = MemoryFile { name: path.display().to_string(), content: Vec::new() };
    let mut index = IndexFile::create(&mut file, Format::Adi, page_size)?;
    index.add_tag(&mut file.clone(), spec.clone())?;
    // The journal may still speak of an earlier file of this name.
    draft.checkpoint()?;
    replace_file(&**draft.os(), path, Access::Create, &file.content)
}
