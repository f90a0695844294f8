//! Changing the entries of one tag, by the rules of its kind.

use std::ops::ControlFlow;

use super::database::{Database, Parts};
use super::locks::record_range;
use super::order::Order;
use super::store::Pages;
use super::{CursorId, Durability, OrderId};
use crate::codes::{
    AE_CORRUPT_INDEX, AE_ILLEGAL_COMMAND_DURING_TRANS, AE_INVALID_INDEX_TYPE, AE_NO_CURRENT_RECORD,
    DEUCE_CUSTOM_KEY_EXISTS,
};
use crate::error::Result;
use crate::fail;
use crate::format::btree::Entries;
use crate::format::index::Format;

impl Order {
    /// Whether writes to records move its keys. A custom tag follows the records that the program put in it.
    pub fn follows_records(&self) -> bool {
        self.compiled.is_maintained() || self.compiled.rule.is_ok()
    }

    /// Makes the key that the tag should have for a stored record. False if it should have none.
    pub fn stored_key(&self, pages: &mut Pages, number: u32, record: &[u8], key: &mut Vec<u8>) -> Result<bool> {
        let made = self.compiled.rule()?.key(number, record, key);
        if self.compiled.is_maintained() {
            return made;
        }
        Ok(made == Ok(true) && self.compiled.tag.tree.contains(&mut pages.file(self.file), key, number)?)
    }

    /// Other xBase programs may have left the record out. But if they gave it another key, that one would stay behind.
    pub fn remove_key(&self, pages: &mut Pages, key: &[u8], number: u32) -> Result<()> {
        let (tag, file) = (&self.compiled.tag, &mut pages.file(self.file));
        if self.format == Format::Adi || tag.tree.contains(file, key, number)? {
            return tag.tree.remove(file, key, number);
        }
        let mut has_other_key = false;
        if !tag.spec.may_lack_records() {
            tag.tree.visit(file, |_, other| {
                has_other_key = other == number;
                if has_other_key { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        if has_other_key {
            let (name, path) = (&tag.spec.name, self.path.display());
            fail!(
                AE_CORRUPT_INDEX,
                "tag {name} of {path} has a key that record {number} does not give; reindex the table"
            );
        }
        Ok(())
    }

    /// `added` is sorted.
    pub fn add_keys(&self, pages: &mut Pages, mut added: Entries) -> Result<()> {
        let (tree, file) = (self.compiled.tag.tree, &mut pages.file(self.file));
        if self.compiled.definition.skips_duplicates {
            added.drop_duplicates();
            for (key, number) in std::mem::replace(&mut added, Entries::new(tree.key_length)).iter() {
                if tree.holder_of(file, key)?.is_none() {
                    added.push(key, number);
                }
            }
        }
        match added.len() {
            1 => tree.insert(file, added.get(0).0, added.get(0).1),
            _ => tree.insert_all(file, &added),
        }
    }

    pub fn announce_change(&self, pages: &mut Pages) -> Result<()> {
        self.format.announce_change(&mut pages.file(self.file))
    }
}

impl Database {
    /// Puts the key of a stored record in a custom tag, or takes it out.
    pub fn set_custom_key(&mut self, id: CursorId, order: OrderId, number: u32, is_wanted: bool) -> Result<()> {
        if self.in_transaction {
            fail!(AE_ILLEGAL_COMMAND_DURING_TRANS, "a custom key cannot change inside a transaction");
        }
        let parts = self.parts(id)?;
        parts.check_writable()?;
        let Parts { store, table, scratch: [record, key, ..], .. } = parts;
        let durability = store.settings().durability.unwrap_or(Durability::Normal);
        let mut draft = store.draft()?;
        table.prepare_to_write(&mut draft, &[])?;
        let pages = draft.pages(table.unit)?;
        let (order, path) = (table.order(order)?, table.path.display());
        let (rule, tag) = (order.compiled.rule()?, &order.compiled.tag);
        if !tag.spec.custom {
            fail!(AE_INVALID_INDEX_TYPE, "tag {} of {path} is not a custom one", tag.spec.name);
        }
        if !(1..=table.counters(pages)?.slots).contains(&number) || !table.read_slot(pages, number, record)? {
            fail!(AE_NO_CURRENT_RECORD, "{path} has no current record");
        }
        if !table.locks.is_free(pages.disk(table.data)?, record_range(number))? {
            return Err(table.locked_by_another(format_args!("record {number}")));
        }
        if !rule.key(number, record, key)? {
            return Ok(());
        }
        match (tag.tree.contains(&mut pages.file(order.file), key, number)?, is_wanted) {
            (false, false) => return Ok(()),
            (true, true) => fail!(DEUCE_CUSTOM_KEY_EXISTS, "tag {} already has record {number}", tag.spec.name),
            (true, false) => order.remove_key(pages, key, number)?,
            (false, true) if tag.spec.unique && tag.tree.holder_of(&mut pages.file(order.file), key)?.is_some() => {
                return Err(table.duplicate_key(order, record));
            }
            (false, true) => {
                let mut added = Entries::new(key.len());
                added.push(key, number);
                order.add_keys(pages, added)?;
            }
        }
        order.announce_change(pages)?;
        if durability == Durability::Normal {
            table.mark_dirty(&mut draft, false)?;
        }
        draft.commit(durability)
    }
}
