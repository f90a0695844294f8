//! What many edits leave of the rows of one table.
//!
//! | The row | Insert | Update | Delete |
//! | --- | --- | --- | --- |
//! | is absent | adds it | stops, or adds it | stops, or does nothing |
//! | is present | stops, or merges and replaces it | replaces it | removes it |
//!
//! A source without a unique index may have two rows of one identity, where the target holds one. So an insert replaces
//! a row only in COALESCE, during a snapshot, or if its article says so. Even then an update never merges two rows
//! into one, and the row that an insert has replaced leaves without its successor.
//!
//! In a history each identity has one open version. Every edit closes it, and opens a later one.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::edit::{Deed, Edit, Moment};
use super::inquiry::Judge;
use super::tables::{Fill, IS_DELETED, OPEN_END, Shape, VALID_FROM, VALID_TO, VERSION};
use super::values::{pack, size_of_row, sum_of};
use super::{Role, Row, Sink, Write};
use crate::codes::{DEUCE_DUPLICATE_KEY, DEUCE_REPLICATION_FAILED, DEUCE_WRONG_ROW_COUNT};
use crate::error::Result;
use crate::fail;
use crate::replication::records::Counts;
use crate::replication::stream::{DifferenceKind, Findings};
use crate::value::Value;

/// One identity.
struct Slot {
    identity: Row,
    /// The rows that the target has for it.
    stored: u32,
    /// As the edits so far leave it. It is empty if only its presence was fetched.
    row: Option<Row>,
    is_edited: bool,
    /// An insert has replaced a row, which the source may still have.
    has_displaced: bool,
}

pub struct Net {
    pub shape: Arc<Shape>,
    slots: Vec<Slot>,
    places: FxHashMap<Vec<u8>, usize>,
    reads_rows: bool,
    write: Write,
    /// Of the memos that edits have copied from one version to the next.
    pub copied_bytes: usize,
}

/// What edits are judged by, and what they add up to.
pub struct Outcome {
    pub is_seeding: bool,
    pub judge: Option<Judge>,
    pub findings: Findings,
    /// Only of the rows of a snapshot or repair.
    pub counts: Counts,
}

impl Net {
    pub fn new(shape: &Arc<Shape>) -> Self {
        let (slots, places, write) = Default::default();
        Self {
            shape: shape.clone(),
            slots,
            places,
            reads_rows: shape.table.role == Role::History,
            write,
            copied_bytes: 0,
        }
    }

    /// Returns the slots of the edit's identity, and of the one that it leaves the row with.
    pub fn enrol(&mut self, edit: &Edit) -> [usize; 2] {
        self.reads_rows |= edit.reads_row();
        let old = self.slot_for(&edit.identity);
        [old, edit.new_identity().map_or(old, |identity| self.slot_for(&identity))]
    }

    fn slot_for(&mut self, identity: &Row) -> usize {
        let mut key = Vec::new();
        pack(identity, &mut key);
        *self.places.entry(key).or_insert_with(|| {
            self.slots.push(Slot {
                identity: identity.clone(),
                stored: 0,
                row: None,
                is_edited: false,
                has_displaced: false,
            });
            self.slots.len() - 1
        })
    }

    /// Adds the size of the target's rows to `bytes`. Beyond `limit_bytes` they are only measured.
    pub fn fetch(&mut self, sink: &mut dyn Sink, bytes: &mut usize, limit_bytes: usize) -> Result<()> {
        let Self { shape, slots, places, reads_rows, .. } = self;
        let open_end = (shape.table.role == Role::History).then_some(OPEN_END);
        let sought: Vec<Row> =
            slots.iter().map(|slot| slot.identity.iter().chain(&open_end).cloned().collect()).collect();
        let columns = if *reads_rows { (0..shape.table.columns.len()).collect() } else { shape.identity.clone() };
        let mut key = Vec::new();
        sink.fetch(&shape.table, &columns, &sought, &mut |row| {
            key.clear();
            if *reads_rows {
                pack(shape.identity.iter().map(|at| &row[*at]), &mut key)
            } else {
                pack(&row, &mut key)
            }
            let Some(slot) = places.get(&key).map(|place| &mut slots[*place]) else {
                let name = &shape.table.name;
                fail!(
                    DEUCE_REPLICATION_FAILED,
                    "table \"{name}\" compares identities inexactly; give them the source's types"
                );
            };
            let row = if *reads_rows { row } else { Row::new() };
            *bytes += size_of_row(&row);
            (slot.stored, slot.row) = (slot.stored + 1, (*bytes <= limit_bytes).then_some(row));
            Ok(())
        })
    }

    fn is_history(&self) -> bool {
        self.shape.table.role == Role::History
    }

    /// The row that the source would have.
    fn live(&self, slot: usize) -> Option<&Row> {
        let is_live = |row: &&Row| !self.is_history() || row[self.shape.own(IS_DELETED)] == Value::Logical(false);
        self.slots[slot].row.as_ref().filter(is_live)
    }

    fn sum(&self, row: &[Value], seed: u64) -> u64 {
        sum_of(&self.shape.table.columns[..self.shape.fields.len()], row, seed)
    }

    /// In the columns that a change always brings of the row before it.
    fn is_like(&self, before: &Row, row: &Row) -> bool {
        let compared = |row: &Row| {
            let columns = self.shape.table.columns[..self.shape.fields.len()].iter().zip(row);
            let mut bytes = Vec::new();
            pack(columns.filter(|(own, _)| own.is_compared() && !own.is_memo()).map(|(_, value)| value), &mut bytes);
            bytes
        };
        compared(before) == compared(row)
    }

    pub fn apply(&mut self, edit: Edit, [old, new]: [usize; 2], outcome: &mut Outcome) -> Result<()> {
        let Edit { moment, deed, may_be_absent, merges, before, checks, .. } = edit;
        self.write.mark = moment.mark;
        if !matches!(deed, Deed::Probe { .. }) && [old, new].iter().any(|slot| self.slots[*slot].stored > 1) {
            fail!(
                DEUCE_WRONG_ROW_COUNT,
                "the target has several rows with this identity; remove them, or widen IDENTITY"
            );
        }
        let is_present = self.live(old).is_some();
        let is_another_row = (checks || self.slots[old].has_displaced)
            && before.as_ref().zip(self.live(old)).is_some_and(|(before, row)| !self.is_like(before, row));
        if is_another_row && checks {
            fail!(DEUCE_REPLICATION_FAILED, "conflict: the target's row is not what the source had before this change");
        }
        self.slots[old].has_displaced &= !is_another_row;
        let may_replace = merges && (!is_present || outcome.is_seeding);
        match deed {
            Deed::Insert(_) if is_present && !merges => {
                fail!(DEUCE_DUPLICATE_KEY, "the insert finds a row with this identity at the target")
            }
            Deed::Update(..) if !is_present && !may_be_absent => {
                fail!(DEUCE_WRONG_ROW_COUNT, "the update finds no row at the target")
            }
            Deed::Delete if !is_present && !may_be_absent => {
                fail!(DEUCE_WRONG_ROW_COUNT, "the delete finds no row at the target")
            }
            Deed::Update(..) if new != old && self.live(new).is_some() && !may_replace => {
                fail!(DEUCE_DUPLICATE_KEY, "the update gives an identity that another row has at the target")
            }
            Deed::Insert(row) => {
                self.slots[old].has_displaced = is_present;
                self.put(old, row, "I", moment);
            }
            Deed::Update(mut row, lacking) => {
                if !self.keep_memos(&mut row, &lacking, [old, new], outcome.is_seeding)? {
                    return Ok(());
                }
                if new != old && !is_another_row {
                    self.remove(old, None, moment);
                }
                self.put(new, row, "U", Moment { version: moment.version + i64::from(new != old), ..moment });
            }
            Deed::Delete if is_another_row => {}
            Deed::Delete => self.remove(old, before, moment),
            Deed::Copy(row) if self.live(old).is_some_and(|own| self.sum(own, 0) == self.sum(&row, 0)) => {}
            Deed::Copy(row) => {
                let Outcome { findings, counts, .. } = outcome;
                let (kind, operation, count) = match is_present {
                    true => (DifferenceKind::Different, "U", &mut counts.updates),
                    false => (DifferenceKind::Missing, "I", &mut counts.inserts),
                };
                *count += 1;
                findings.add(0, kind, true, || self.shape.identity_text(&self.slots[old].identity));
                self.put(old, row, operation, moment);
            }
            Deed::Probe { id, sum } => self.probe(old, (id, sum), moment, outcome),
            Deed::Refill => self.refill(old, moment)?,
        }
        Ok(())
    }

    /// False if the target lacks the row, and a snapshot is about to bring it.
    fn keep_memos(
        &mut self,
        row: &mut Row,
        lacking: &[usize],
        [old, new]: [usize; 2],
        is_seeding: bool,
    ) -> Result<bool> {
        // A change that comes twice finds the row under its new identity.
        match (lacking.first(), self.live(old).or(self.live(new))) {
            (None, _) => {}
            (_, Some(stored)) => {
                lacking.iter().for_each(|column| row[*column] = stored[*column].clone());
                self.copied_bytes += size_of_row(row);
            }
            (_, None) if is_seeding => return Ok(false),
            (Some(column), None) => {
                let name = &self.shape.table.columns[*column].name;
                fail!(
                    DEUCE_WRONG_ROW_COUNT,
                    "the target lacks the row, and this change was queued without its memo \"{name}\""
                );
            }
        }
        Ok(true)
    }

    fn probe(&mut self, slot: usize, (id, sum): (u64, u64), moment: Moment, outcome: &mut Outcome) {
        let Some(judge) = outcome.judge else { return };
        let kind = match (self.live(slot), sum) {
            (None, 0) => return,
            (None, _) => DifferenceKind::Missing,
            (_, 0) => DifferenceKind::Extra,
            (Some(row), _) if self.sum(row, judge.seed) == sum && self.slots[slot].stored <= 1 => return,
            _ => DifferenceKind::Different,
        };
        let deletes = kind == DifferenceKind::Extra && judge.deletes_extras;
        outcome.findings.add(id, kind, deletes, || self.shape.identity_text(&self.slots[slot].identity));
        if deletes {
            outcome.counts.deletes += 1;
            self.remove(slot, None, moment);
        }
    }

    fn refill(&mut self, slot: usize, moment: Moment) -> Result<()> {
        let Some(stored) = self.live(slot) else { return Ok(()) };
        let (mut row, mut is_changed) = (stored.clone(), false);
        for fill in &self.shape.fills {
            match *fill {
                Fill::Blank(column, ref start) if row[column] == Value::Null => {
                    (row[column], is_changed) = (start.clone(), true)
                }
                Fill::Move(to, from) if row[from] != Value::Null => {
                    let value = std::mem::replace(&mut row[from], Value::Null);
                    is_changed = true;
                    if let Some(to) = to {
                        let is_blank = matches!(&value, Value::Text(text) if text.trim().is_empty());
                        let converted = self.shape.table.columns[to].conform(value);
                        row[to] = converted.or_else(|error| if is_blank { Ok(Value::Null) } else { Err(error) })?;
                    }
                }
                _ => {}
            }
        }
        if is_changed {
            self.copied_bytes += size_of_row(&row);
            self.put(slot, row, "U", moment);
        }
        Ok(())
    }

    fn remove(&mut self, slot: usize, before: Option<Row>, moment: Moment) {
        if !self.is_history() {
            (self.slots[slot].row, self.slots[slot].is_edited) = (None, true);
            return;
        }
        // The version before the marker has the memos.
        let columns = &self.shape.table.columns;
        let inline = |row: &Row| {
            let values = row.iter().zip(columns).take(self.shape.fields.len());
            values.map(|(value, column)| if column.is_memo() { Value::Null } else { value.clone() }).collect()
        };
        let mut row = before.or_else(|| self.live(slot).map(inline)).unwrap_or_default();
        row.resize(self.shape.fields.len(), Value::Null);
        self.shape.identity.iter().zip(&self.slots[slot].identity).for_each(|(at, value)| row[*at] = value.clone());
        self.put(slot, row, "D", moment);
    }

    fn put(&mut self, slot: usize, mut row: Row, operation: &str, moment: Moment) {
        let (is_history, shape, slot) = (self.is_history(), &*self.shape, &mut self.slots[slot]);
        if is_history {
            let (mut from, mut version) = (Value::timestamp_at(moment.time_us), moment.version);
            if let Some(mut closed) = slot.row.take() {
                // Neither a clock that stepped back nor a repair may put a version before the one that it follows.
                let began = &closed[shape.own(VALID_FROM)];
                if began.to_timestamp().ok() > from.to_timestamp().ok() {
                    from = began.clone();
                }
                if let Value::Integer(last) = closed[shape.own(VERSION)] {
                    version = version.max(last.saturating_add(1));
                }
                closed[shape.own(VALID_TO)] = from.clone();
                if slot.is_edited { &mut self.write.inserts } else { &mut self.write.updates }.push(closed);
            }
            row.truncate(shape.fields.len());
            let is_deleted = Value::Logical(operation == "D");
            row.extend([from, OPEN_END, Value::Text(operation.into()), Value::Integer(version), is_deleted]);
            row.resize(shape.table.columns.len(), Value::Null);
        }
        (slot.row, slot.is_edited) = (Some(row), true);
    }

    pub fn store(self, sink: &mut dyn Sink) -> Result<()> {
        let (is_history, mut write) = (self.is_history(), self.write);
        for slot in self.slots.into_iter().filter(|slot| slot.is_edited) {
            match (slot.row, slot.stored > 0 && !is_history) {
                (Some(row), false) => write.inserts.push(row),
                (Some(row), true) => write.updates.push(row),
                (None, true) => write.deletes.push(slot.identity),
                (None, false) => {}
            }
        }
        let is_empty = write.inserts.is_empty() && write.updates.is_empty() && write.deletes.is_empty();
        if is_empty { Ok(()) } else { sink.write(&self.shape.table, &write) }
    }
}
