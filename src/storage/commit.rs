//! The one path by which rows reach their files: a transaction's net effect becomes one draft.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Durability;
use super::changes::{ChangeLog, Changes};
use super::clock::today;
use super::database::{Database, Edit};
use super::integrity::first_violation;
use super::order::Order;
use super::overlay::{Overlay, UNPLACED};
use super::overseer::Overseer;
use super::rebuild::Description;
use super::slots::Reservations;
use super::store::{Draft, Mark, Note, Pages, Store};
use super::table::Table;
use crate::codes::{AE_OLD_RECORD, AE_TRANS_OUT_OF_SEQUENCE, DEUCE_DUPLICATE_KEY};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::btree::Entries;
use crate::format::index::Walker;
use crate::format::{Sink, Source, dbf};

impl Database {
    /// The row writes of the open transaction.
    pub fn change_count(&self) -> usize {
        self.log.len()
    }

    /// The overseer finds `note` on each further change of this transaction.
    pub fn set_note(&mut self, note: u32) {
        self.log.note = note;
    }

    pub fn begin(&mut self) {
        self.in_transaction = true;
    }

    /// Ends the transaction, whether or not it can be stored.
    pub fn commit(&mut self, durability: Option<Durability>, overseer: &mut dyn Overseer) -> Result<()> {
        if !self.in_transaction {
            fail!(AE_TRANS_OUT_OF_SEQUENCE, "there is no transaction to commit");
        }
        let durability = durability.or(self.store.settings().durability).unwrap_or(Durability::Full);
        let committed = if self.log.len() == 0 && !overseer.has_work() {
            Ok(())
        } else {
            self.store_changes(true, Some(durability), overseer)
        };
        self.end_transaction();
        committed
    }

    /// Ends a transaction that the program did not ask for. A single row is stored as an auto-commit write is.
    pub fn commit_implicit(&mut self, overseer: &mut dyn Overseer) -> Result<()> {
        if self.log.len() != 1 {
            return self.commit(None, overseer);
        }
        let committed = self.commit_one_write(overseer);
        self.end_transaction();
        committed
    }

    /// Open edits go with it.
    pub fn rollback(&mut self) {
        for index in 0..self.cursors.len() {
            if self.cursors[index].as_ref().is_some_and(|cursor| cursor.edit != Edit::None) {
                let _ = self.abandon_edit(super::CursorId(index as u32));
            }
        }
        // A lock on a slot that the transaction would have filled must not outlive it.
        for table in self.tables.iter_mut().flatten() {
            let rows = &table.overlay.rows;
            table.locks.holds.retain(|number, _| rows.get(number).is_none_or(|row| row.stored_crc.is_some()));
        }
        self.end_transaction();
    }

    fn end_transaction(&mut self) {
        self.in_transaction = false;
        self.log.clear();
        self.cursors.iter_mut().flatten().for_each(|cursor| cursor.walk.on_place = None);
        for table in self.tables.iter_mut().flatten() {
            (table.overlay, table.reservations) = (Overlay::default(), Reservations::default());
            table.share_if_due(&mut self.store);
            if let Ok(disk) = self.store.disk(table.data) {
                table.locks.sweep(disk);
            }
        }
        self.close_unused();
    }

    pub(super) fn commit_one_write(&mut self, overseer: &mut dyn Overseer) -> Result<()> {
        self.store_changes(false, self.store.settings().durability, overseer)
    }

    fn store_changes(
        &mut self,
        is_explicit: bool,
        durability: Option<Durability>,
        overseer: &mut dyn Overseer,
    ) -> Result<()> {
        let is_written = |table: &&mut Table| !table.overlay.rows.is_empty();
        let has_relations = self.prepare_bonds(overseer)?;
        let mut draft = self.store.draft()?;
        overseer.prepare(&mut draft)?;
        let is_captured =
            self.tables.iter_mut().flatten().filter(is_written).any(|table| overseer.is_captured(&table.path));
        let durability =
            if overseer.begin_capture(&mut draft, is_captured)? { Some(Durability::Full) } else { durability };
        for table in self.tables.iter_mut().flatten().filter(is_written) {
            table.overlay.forget_keys();
            table.prepare_to_write(&mut draft, overseer.index_files(&table.path))?;
            if let Some(row) = table.overlay.rows.get(&UNPLACED).copied() {
                let number = table.slot_for_now(&mut draft)?;
                table.overlay.rows = [(number, row)].into();
            }
            table.draft_keys(&mut draft, &mut self.log)?;
        }
        if has_relations
            && let Some(found) = first_violation(&mut draft, &mut self.tables, &self.log, self.enforcement)?
        {
            return Err(found.error);
        }
        let mut durability = durability.unwrap_or(if is_captured { Durability::Full } else { Durability::Normal });
        for table in self.tables.iter_mut().flatten().filter(is_written) {
            if durability == Durability::Normal && table.appends_over_leftovers(draft.pages(table.unit)?)? {
                durability = Durability::Full;
            }
        }
        overseer.capture(&mut draft, &Changes { log: &self.log, tables: &self.tables, is_explicit }, durability)?;
        for table in self.tables.iter_mut().flatten().filter(is_written) {
            table.draft_rows(&mut draft, &self.log)?;
            if table.overlay.rows.values().any(|row| row.image.is_none()) {
                // The freed slot stays locked until after the commit, and a new record there would seem so too.
                draft.update_note(table.unit, Note::SlotsHeld, |note| note | 1)?;
            }
            if durability == Durability::Normal {
                table.mark_dirty(&mut draft, overseer.is_captured(&table.path))?;
            }
        }
        draft.commit(durability)?;
        overseer.committed(&self.store);
        Ok(())
    }
}

impl Table {
    /// Learns of the indexes that others have made, and refuses a table that must not be written.
    pub(super) fn prepare_to_write(&mut self, draft: &mut Draft, index_files: &[PathBuf]) -> Result<()> {
        if draft.is_exposed(self.unit) && self.notice_announcement(draft)? {
            self.join_other_programs(draft)?;
            self.reload_orders(draft)?;
        }
        if self.is_compatible(draft) {
            draft.expect_other_writers();
        }
        self.open_indexes(draft, index_files, true)?;
        self.vet_in_full(draft.pages(self.unit)?)?;
        self.check_writable()
    }

    pub(super) fn draft_keys(&mut self, draft: &mut Draft, log: &mut ChangeLog) -> Result<()> {
        let pages = draft.pages(self.unit)?;
        self.fill_gaps(pages, log)?;
        self.write_keys(pages, log)
    }

    pub(super) fn draft_rows(&self, draft: &mut Draft, log: &ChangeLog) -> Result<()> {
        self.write_rows(draft.pages(self.unit)?, log)?;
        if self.layout.format.is_dbf() {
            let today = today(&**draft.os());
            dbf::write_date(&mut draft.pages(self.unit)?.file(self.data), today)?;
        }
        Ok(())
    }

    /// Lets the draft be committed with normal durability.
    pub(super) fn mark_dirty(&self, draft: &mut Draft, captured: bool) -> Result<()> {
        let mark = |store: &Store| Mark { captured, description: Description::of(self, store).encode() };
        draft.mark(self.unit, self.mark_kind ^ u64::from(captured), mark)
    }

    pub fn duplicate_key(&self, order: &Order, record: &[u8]) -> Error {
        let fields = order.compiled.rule.as_ref().ok().and_then(|rule| rule.maker.plain_fields()).unwrap_or_default();
        let values =
            fields.iter().filter_map(|field| self.layout.get(record, *field).ok()).map(|value| value.to_string());
        let key = self.discretion.quote(&self.path, values.collect::<Vec<_>>().join(" "));
        let (tag, key) = (&order.compiled.definition.tag, if key.is_empty() { key } else { format!(" {key}") });
        let hint = if self.layout.format.is_dbf() { "; a deleted record may hold it, until a pack" } else { "" };
        Error::new(
            DEUCE_DUPLICATE_KEY,
            format!("the unique tag {tag} of {} already has the key{key}{hint}", self.path.display()),
        )
    }

    /// Also makes sure that each slot still holds what the transaction took it to hold.
    fn write_keys(&self, pages: &mut Pages, log: &ChangeLog) -> Result<()> {
        let slots = self.counters(pages)?.slots;
        let orders = self.orders.iter().filter(|order| order.follows_records());
        let empty = |order: &Order| Entries::new(order.compiled.tag.tree.key_length);
        let mut edits: Vec<_> = orders.map(|order| (order, empty(order), empty(order))).collect();
        let [mut old, mut new, mut old_key, mut new_key]: [Vec<u8>; 4] = Default::default();
        for (&number, row) in &self.overlay.rows {
            let is_live = number <= slots && self.read_slot(pages, number, &mut old)?;
            let fills_placeholder = is_live && row.stored_crc.is_none() && self.layout.is_placeholder(&old);
            if is_live.then(|| crc32c::crc32c(&old)) != row.stored_crc && !fills_placeholder {
                fail!(
                    AE_OLD_RECORD,
                    "record {number} of {} was changed by another program while locked",
                    self.path.display()
                );
            }
            row.image.map_or(Ok(()), |at| log.fetch(at, self.layout.record_length, &mut new))?;
            for (order, removed, added) in &mut edits {
                let had = is_live && order.stored_key(pages, number, &old, &mut old_key)?;
                let belongs = row.image.is_some() && (had || order.compiled.is_maintained());
                let has = belongs && order.compiled.rule()?.key(number, &new, &mut new_key)?;
                let is_same = had && has && old_key == new_key;
                if had && !is_same {
                    removed.push(&old_key, number);
                }
                if has && !is_same {
                    added.push(&new_key, number);
                }
            }
        }
        for (order, mut removed, mut added) in edits {
            if order.compiled.definition.unique && order.compiled.is_maintained() {
                self.check_passing_keys(pages, log, order)?;
            }
            if removed.is_empty() && added.is_empty() {
                continue;
            }
            removed.sort();
            added.sort();
            removed.iter().try_for_each(|(key, number)| order.remove_key(pages, key, number))?;
            if order.compiled.definition.unique
                && let Some(number) = first_taken(pages, order, &added)?
            {
                self.read_record(pages, log, slots, number, &mut new)?;
                return Err(self.duplicate_key(order, &new));
            }
            order.add_keys(pages, added)?;
            order.announce_change(pages)?;
        }
        Ok(())
    }

    /// A power cut can leave the records of a lost commit beyond the last slot. Unless their replacement is
    /// synced, a second one could keep the new count of slots, and bring them to life.
    fn appends_over_leftovers(&self, pages: &mut Pages) -> Result<bool> {
        let slots = self.counters(pages)?.slots;
        let is_appending = self.overlay.rows.last_key_value().is_some_and(|(number, _)| *number > slots);
        Ok(is_appending && pages.file(self.data).size()? > self.header.size_with(slots))
    }

    /// A key that the transaction held only for a while must be free too: a target repeats each of its writes.
    fn check_passing_keys(&self, pages: &mut Pages, log: &ChangeLog, order: &Order) -> Result<()> {
        let (tree, file) = (order.compiled.tag.tree, &mut pages.file(order.file));
        let (mut record, mut key, mut walker) = (Vec::new(), Vec::new(), Walker::default());
        for &(number, at) in &self.overlay.superseded {
            log.fetch(at, self.layout.record_length, &mut record)?;
            if !order.compiled.rule()?.key(number, &record, &mut key)? {
                continue;
            }
            let mut holder_from = |first| -> Result<Option<u32>> {
                Ok((tree.seek(file, &mut walker, &key, first)? && walker.key() == key).then(|| walker.record()))
            };
            if holder_from(0)?.is_some_and(|holder| !self.overlay.rows.contains_key(&holder))
                && holder_from(number)? != Some(number)
            {
                return Err(self.duplicate_key(order, &record));
            }
        }
        Ok(())
    }

    fn write_rows(&self, pages: &mut Pages, log: &ChangeLog) -> Result<()> {
        let mut counters = self.counters(pages)?;
        let rows = &self.overlay.rows;
        let reused = rows.range(..=counters.slots).filter(|(_, row)| row.stored_crc.is_none() && row.image.is_some());
        let reused: BTreeSet<u32> = reused.map(|(number, _)| *number).collect();
        if self.layout.format.is_adt() {
            self.unlink(pages, &mut counters, reused)?;
        }
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (&number, row) in rows {
            if row.stored_crc.is_some() {
                self.read_slot(pages, number, &mut old)?;
            } else {
                old.clone_from(&self.blank);
            }
            match row.image {
                Some(at) => {
                    // Slots that others have reserved, or passed over, are free until they commit.
                    while counters.slots + 1 < number {
                        counters.slots += 1;
                        let gap = counters.slots;
                        self.free_slot(pages, &mut counters, gap, &mut self.blank.clone())?;
                    }
                    counters.slots = counters.slots.max(number);
                    log.fetch(at, self.layout.record_length, &mut new)?;
                    self.write_memos(pages, log, &old, &mut new)?;
                    pages.file(self.data).write(self.header.slot_offset(number), &new)?;
                }
                None if row.stored_crc.is_some() => {
                    new.clone_from(&old);
                    self.memo_fields
                        .iter()
                        .for_each(|field| MemoRef::default().write(&mut new[self.layout.fields[*field].range()]));
                    self.write_memos(pages, log, &old, &mut new)?;
                    self.free_slot(pages, &mut counters, number, &mut new)?;
                }
                None => {}
            }
        }
        if self.overlay.last_auto_inc != 0 {
            counters.next_auto_inc = counters.next_auto_inc.max(self.counter_after(self.overlay.last_auto_inc));
        }
        counters.last_row_version = counters.last_row_version.max(self.overlay.last_row_version);
        self.header.write_counters(&mut pages.file(self.data), &counters)
    }

    /// Stores the memos in which `new` differs from `old`, and gives it their real references.
    fn write_memos(&self, pages: &mut Pages, log: &ChangeLog, old: &[u8], new: &mut [u8]) -> Result<()> {
        let Some((file, memo)) = self.memo else { return Ok(()) };
        for field in self.memo_fields.iter().map(|field| &self.layout.fields[*field]) {
            let (old, new) = (&old[field.range()], &mut new[field.range()]);
            if old != new {
                let content = log.logged_memo(&self.layout, new)?.unwrap_or_default();
                let stored = memo.store(&mut pages.file(file), self.layout.memo_ref(old), field, &content)?;
                self.layout.put_memo_ref(stored, new);
            }
        }
        Ok(())
    }
}

/// The record of the first of the sorted entries whose key is among them twice, or in the tree already.
fn first_taken(pages: &mut Pages, order: &Order, added: &Entries) -> Result<Option<u32>> {
    if let Some(index) = added.first_duplicate() {
        return Ok(Some(added.get(index).1));
    }
    let (tree, mut walker, mut is_placed) = (order.compiled.tag.tree, Walker::default(), false);
    for (key, number) in added.iter() {
        // The walker is on the first stored key from the last new one on, which often clears this one too.
        if !is_placed || walker.key() < key {
            is_placed = tree.seek(&mut pages.file(order.file), &mut walker, key, 0)?;
            if !is_placed {
                break;
            }
        }
        if walker.key() == key {
            return Ok(Some(number));
        }
    }
    Ok(None)
}
