//! A restructure of the source's table, at a sink. It compares the change with what is stored, so it can be repeated.
//!
//! A history loses no value. A column that is dropped, or gets a type that may not hold its past, is retired under
//! another name, and each row gets a new version.

use super::tables::{Fill, Lane, RETIRED, Shape, places};
use super::{Change, Column, ColumnType, Sink, StoredColumn};
use crate::codes::{AE_RESTRUCTURE_FAILED, DEUCE_REPLICATION_FAILED};
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::catalog::Mode;
use crate::replication::structure::{Alter, Place, has, holds};
use crate::value::{Field, FieldType, Value};

/// With its suffix, a retired column's name fits every target.
const RETIRED_STEM_BYTES: usize = 40;

fn is_widening(old: &Column, new: &Column) -> bool {
    use ColumnType::*;
    matches!((old.kind, new.kind), (SmallInt, Integer) | (SmallInt | Integer, BigInt))
        || old.field.as_ref().zip(new.field.as_ref()).is_some_and(|(old, new)| holds(new, old))
}

/// Whether the source may have changed values, by padding or trimming them, or by taking an empty one for NULL.
fn respells(old: &Field, new: &Field) -> bool {
    use FieldType::*;
    let is_trimmed = |field: &Field| matches!(field.kind, Character | CiCharacter | NChar);
    let is_text = |field| Column::of(field).kind == ColumnType::Text;
    (new.kind == Raw && (old.kind, old.size) != (Raw, new.size))
        || (is_trimmed(new) && !is_trimmed(old))
        || (new.kind.is_memo() && !old.kind.is_memo())
        || is_text(old) != is_text(new)
}

fn needs_repair(field: &Field) -> Error {
    let text = format!(
        "a restructure at the source may have given column \"{}\" values that are in no queue; repair the subscription",
        field.name
    );
    Error::new(DEUCE_REPLICATION_FAILED, text)
}

fn describe(sink: &dyn Sink, change: &Change) -> String {
    let kind = |column: &Column| sink.type_name(column);
    match change {
        Change::Add(column) => format!("add column \"{}\" as {}", column.name, kind(column)),
        Change::Drop(name) => format!("drop column \"{name}\""),
        Change::Rename { from, to } => format!("rename column \"{from}\" to \"{to}\""),
        Change::Retype(column) => format!("change column \"{}\" to {}", column.name, kind(column)),
    }
}

/// The stored columns, as the changes so far leave them.
struct Draft {
    columns: Vec<StoredColumn>,
    changes: Vec<Change>,
    /// Each with the field that goes on from it.
    retired: Vec<(Column, Option<usize>)>,
    lsn: u64,
}

impl Draft {
    fn find(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|own| same_name(&own.name, name))
    }

    fn add(&mut self, column: Column) {
        self.columns.push(StoredColumn { name: column.name.clone(), type_name: String::new() });
        self.changes.push(Change::Add(column));
    }

    fn rename(&mut self, at: usize, to: &str) {
        let from = std::mem::replace(&mut self.columns[at].name, to.to_owned());
        self.changes.push(Change::Rename { from, to: to.to_owned() });
    }

    /// Returns whether the column is retired, now or by an earlier attempt. `at` is where it may still be.
    fn retire(&mut self, old: &Field, at: Option<usize>, successor: Option<usize>) -> bool {
        let name = format!("{}{RETIRED}{}", &old.name[..old.name.floor_char_boundary(RETIRED_STEM_BYTES)], self.lsn);
        let is_taken = |name: &String| self.retired.iter().any(|(own, _)| same_name(&own.name, name));
        let name = if is_taken(&name) { format!("{name}_{}", self.retired.len()) } else { name };
        match (self.find(&name), at) {
            (None, None) => return false,
            (None, Some(at)) => self.rename(at, &name),
            _ => {}
        }
        self.retired.push((Column { name, ..Column::of(old) }, successor));
        true
    }
}

impl Lane {
    /// Changes the columns. The shape tells what is left to do to the rows.
    pub fn alter(
        &self,
        sink: &mut dyn Sink,
        (mode, is_seeding): (Mode, bool),
        alter: &Alter,
        lsn: u64,
    ) -> Result<Shape> {
        let (plan, is_history) = (&self.plan, mode == Mode::History);
        let Some(columns) = sink.describe(&self.table_name(mode))? else { return self.open(sink, mode, false) };
        let (places, current_names) = places(plan, mode, &columns);
        let (mut draft, mut blanks) = (Draft { columns, changes: Vec::new(), retired: Vec::new(), lsn }, Vec::new());
        let (blank, is_carried) = (plan.layout.blank_record(), alter.is_carried || is_history);
        for (index, (field, former)) in plan.layout.fields.iter().zip(&alter.former).enumerate() {
            let (new, place) = (Column::of(field), places[index]);
            let Some(former) = former else {
                if place == Place::Missing && field.kind == FieldType::AutoInc {
                    fail!(
                        AE_RESTRUCTURE_FAILED,
                        "the source added the AutoInc column \"{}\", whose numbers are in no queue; add it at the \
                         target, and then repair the subscription",
                        field.name
                    );
                }
                if field.kind == FieldType::AutoInc && !is_seeding {
                    return Err(needs_repair(field));
                }
                // The text of a DBF starts blank, and not NULL.
                let start = plan.layout.get(&blank, index).ok().filter(|_| !field.kind.is_automatic());
                blanks.extend(start.filter(|start| *start != Value::Null).map(|start| (index, start)));
                if place == Place::Missing {
                    draft.add(new);
                }
                continue;
            };
            let stale = draft.find(&former.name).filter(|_| !same_name(&former.name, &field.name));
            let at = match (place, stale) {
                (Place::At(_), Some(_)) if !has(&current_names, &former.name) => fail!(
                    AE_RESTRUCTURE_FAILED,
                    "the source renamed column \"{}\" to \"{}\", and the target has both; keep one, under the new name",
                    former.name,
                    field.name
                ),
                (Place::At(at), _) => Some(at),
                (_, stale) => stale.inspect(|at| draft.rename(*at, &field.name)),
            };
            let (old, wanted) = (Column::of(former), sink.type_name(&new));
            let name = at.map_or(&field.name, |at| &draft.columns[at].name).clone();
            let behind = at.filter(|at| draft.columns[*at].type_name != wanted);
            if sink.type_name(&old) == wanted {
                if respells(former, field) && !is_seeding {
                    return Err(needs_repair(field));
                }
                continue;
            } else if !is_carried && behind.is_some_and(|at| draft.columns[at].type_name != sink.type_name(&old)) {
                // A third type was chosen on purpose, and values are converted to it.
                continue;
            } else if !is_history || is_widening(&old, &new) || self.identity.contains(&index) {
                draft.changes.extend(behind.map(|_| Change::Retype(Column { name, ..new })));
            } else if draft.retire(former, behind, Some(index)) && draft.find(&name).is_none() {
                draft.add(Column { name, ..new });
            }
        }
        for name in &alter.dropped {
            let at = draft.find(name).filter(|at| !places.contains(&Place::At(*at)));
            match alter.dropped_fields.iter().find(|field| is_history && field.name == *name) {
                Some(field) => drop(draft.retire(field, at, None)),
                None => draft.changes.extend(at.map(|at| Change::Drop(draft.columns[at].name.clone()))),
            }
        }
        if !is_carried && !draft.changes.is_empty() {
            let steps = draft.changes.iter().map(|change| describe(sink, change)).collect::<Vec<_>>().join(", ");
            fail!(
                AE_RESTRUCTURE_FAILED,
                "the source's table was restructured; at the target, {steps}, or turn REPLICATE_SCHEMA on"
            );
        }
        let mut shape = self.shape_in(mode, Some(&draft.columns))?;
        let column_of = |field: usize| shape.fields.binary_search(&field).ok();
        shape.fills.extend(blanks.into_iter().filter_map(|(field, start)| Some(Fill::Blank(column_of(field)?, start))));
        for (column, successor) in draft.retired {
            shape.fills.push(Fill::Move(successor.and_then(column_of), shape.table.columns.len()));
            shape.table.columns.push(column);
        }
        if !draft.changes.is_empty() {
            sink.alter(&shape.table, &draft.changes)?;
        }
        sink.prepare(&shape.table).map(|()| shape)
    }
}
