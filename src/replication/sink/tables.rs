//! The table that a plan's rows go to in each mode, and how its columns are matched.

use std::sync::Arc;

use super::values::{identity_of, value_of};
use super::{Change, Column, Condition, Role, Row, Sink, StoredColumn, Table};
use crate::codes::{AE_INVALID_FIELDNAME, AE_INVALID_PROPERTY, AE_TABLE_NOT_FOUND};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::replication::RowJson;
use crate::replication::catalog::{Mode, OnConflict};
use crate::replication::stream::Plan;
use crate::replication::structure::{Place, has, locate};
use crate::value::{Field, FieldType, Value};

/// 2100-01-01.
pub const OPEN_END: Value = Value::Timestamp { day: 2_488_070, ms: 0 };
pub const OPEN_END_US: i64 = 4_102_444_800_000_000;

/// In the name of a history's column that the source no longer has, before the LSN at which it went.
pub const RETIRED: &str = "_until_";

/// A history's own columns follow those of the source, in this order.
pub const VALID_FROM: usize = 0;
pub const VALID_TO: usize = 1;
pub const VERSION: usize = 3;
pub const IS_DELETED: usize = 4;
const OWN_COLUMNS: [(&str, FieldType); 5] = [
    ("_valid_from", FieldType::Timestamp),
    ("_valid_to", FieldType::Timestamp),
    ("_operation", FieldType::Character),
    ("_version", FieldType::LongInt),
    ("_is_deleted", FieldType::Logical),
];

/// One plan of the stream.
pub struct Lane {
    pub plan: Plan,
    pub json: RowJson,
    /// Among the plan's fields.
    pub identity: Vec<usize>,
    pub shape: Option<Arc<Shape>>,
}

/// A table, as one plan fills it.
#[derive(PartialEq)]
pub struct Shape {
    pub table: Table,
    /// The plan's field for each of the first columns.
    pub fields: Vec<usize>,
    /// Among the columns.
    pub identity: Vec<usize>,
    /// What a restructure does to each row.
    pub fills: Vec<Fill>,
}

/// Gives the column at the first index its value.
#[derive(PartialEq)]
pub enum Fill {
    /// Where it is NULL.
    Blank(usize, Value),
    /// From a retired column, which becomes NULL. If there is no first index, that is all.
    Move(Option<usize>, usize),
}

/// Where each of a plan's fields is among stored columns. The target may be ahead of the plan.
pub fn places(plan: &Plan, mode: Mode, stored: &[StoredColumn]) -> (Vec<Place>, Vec<String>) {
    let named = |column: &StoredColumn| Field { name: column.name.clone(), ..plan.layout.fields[0].clone() };
    let (mut places, names) =
        locate(&plan.layout, &plan.later, &Layout { fields: stored.iter().map(named).collect(), ..*plan.layout });
    // A history also keeps the values of a column that the source has dropped since.
    places
        .iter_mut()
        .filter(|place| mode == Mode::History && **place == Place::Gone)
        .for_each(|place| *place = Place::Missing);
    (places, names)
}

impl Lane {
    pub fn new(plan: Plan, mode: Mode) -> Result<Self> {
        match (plan.on_conflict, mode) {
            (OnConflict::Overwrite, _) | (OnConflict::Stop, Mode::Mirror) => {}
            _ => fail!(
                AE_INVALID_PROPERTY,
                "this target keeps neither a conflict log nor versions; set ON_CONFLICT to OVERWRITE, or in MIRROR to STOP"
            ),
        }
        Ok(Self { json: RowJson::new(&plan.layout), identity: identity_of(&plan)?, shape: None, plan })
    }

    pub fn table_name(&self, mode: Mode) -> String {
        format!("{}{}", self.plan.table, if mode == Mode::History { "_history" } else { "" })
    }

    /// With the stored names. It has the fields that the target lacks too, but for those that the source has dropped since.
    pub fn shape_in(&self, mode: Mode, stored: Option<&[StoredColumn]>) -> Result<Shape> {
        let (plan, present) = (&self.plan, stored.unwrap_or_default());
        let places = stored.map(|stored| places(plan, mode, stored).0);
        let (mut columns, mut fields) = (Vec::new(), Vec::new());
        for (index, field) in plan.layout.fields.iter().enumerate() {
            let name = match places.as_ref().map_or(Place::Missing, |places| places[index]) {
                Place::At(at) => &present[at].name,
                Place::Gone if !self.identity.contains(&index) => continue,
                _ => &field.name,
            };
            columns.push(Column { name: name.clone(), ..Column::of(field) });
            fields.push(index);
        }
        let identity: Vec<_> = self.identity.iter().filter_map(|field| fields.binary_search(field).ok()).collect();
        let (mut key, mut lookup, mut role) = (identity.clone(), identity.clone(), Role::Current);
        if mode == Mode::History {
            if let Some((name, _)) = OWN_COLUMNS.iter().find(|(name, _)| plan.layout.find(name).is_some()) {
                fail!(
                    AE_INVALID_FIELDNAME,
                    "a history has its own column \"{name}\"; leave the source's out of the article"
                );
            }
            columns.extend(OWN_COLUMNS.map(|(name, kind)| Column::own(name, kind, 1)));
            key.push(fields.len() + VERSION);
            lookup.push(fields.len() + VALID_TO);
            role = Role::History;
        }
        let table = Table { name: self.table_name(mode), role, columns, key, lookup, code_page: plan.layout.code_page };
        Ok(Shape { table, fields, identity, fills: Vec::new() })
    }

    /// Creates the table if there is none. With `may_add`, it also gets the columns that it lacks.
    pub fn open(&self, sink: &mut dyn Sink, mode: Mode, may_add: bool) -> Result<Shape> {
        let stored = sink.describe(&self.table_name(mode))?;
        let shape = self.shape_in(mode, stored.as_deref())?;
        let table = &shape.table;
        if let Some(stored) = stored {
            let missing: Vec<_> = missing_columns(table, &stored).collect();
            let is_essential = |at: &&usize| **at >= shape.fields.len() || table.key.contains(at);
            if let Some(at) = missing.iter().find(|at| !may_add || is_essential(at)) {
                fail!(AE_INVALID_FIELDNAME, "table \"{}\" has no column \"{}\"", table.name, table.columns[*at].name);
            }
            if mode == Mode::History && !sink.has_transactions() {
                self.require_all_of(table, &stored)?;
            }
            if !missing.is_empty() {
                sink.alter(
                    table,
                    &missing.iter().map(|at| Change::Add(table.columns[*at].clone())).collect::<Vec<_>>(),
                )?;
            }
        } else if self.plan.is_delete_only && table.role == Role::Current {
            fail!(AE_TABLE_NOT_FOUND, "the target has no table \"{}\", and DELETE_ONLY does not fill one", table.name);
        } else {
            sink.create(table)?;
        }
        sink.prepare(table).map(|()| shape)
    }

    /// A sink without transactions closes a version by replacing it, which would lose a column that is not read.
    fn require_all_of(&self, table: &Table, stored: &[StoredColumn]) -> Result<()> {
        let coming = places(&self.plan, Mode::History, stored).1;
        let is_known = |name: &str| {
            name.contains(RETIRED) || has(&coming, name) || table.columns.iter().any(|own| same_name(&own.name, name))
        };
        let Some(stray) = stored.iter().find(|column| !is_known(&column.name)) else { return Ok(()) };
        fail!(
            AE_INVALID_FIELDNAME,
            "the article does not send column \"{}\" of table \"{}\", and closing versions here would lose its values; \
             send it again, or give the article another TARGET",
            stray.name,
            table.name
        )
    }
}

pub fn missing_columns(table: &Table, stored: &[StoredColumn]) -> impl Iterator<Item = usize> {
    (0..table.columns.len()).filter(|at| stored.iter().all(|own| !same_name(&own.name, &table.columns[*at].name)))
}

impl Shape {
    /// The place of one of a history's own columns.
    pub fn own(&self, column: usize) -> usize {
        self.fields.len() + column
    }

    /// What the rows that the source has meet.
    pub fn live(&self) -> Vec<Condition> {
        if self.table.role != Role::History {
            return Vec::new();
        }
        vec![
            Condition::Equal(self.own(VALID_TO), OPEN_END),
            Condition::Equal(self.own(IS_DELETED), Value::Logical(false)),
        ]
    }

    pub fn identity_in(&self, row: &[Value]) -> Row {
        self.identity.iter().map(|column| row[*column].clone()).collect()
    }

    pub fn identity_text(&self, identity: &[Value]) -> String {
        let show = |(column, value): (&usize, &Value)| format!("{} = {value}", self.table.columns[*column].name);
        let mut text = self.identity.iter().zip(identity).map(show).collect::<Vec<_>>().join(", ");
        text.truncate(text.floor_char_boundary(300));
        text
    }

    pub fn read_identity(&self, layout: &Layout, image: &[u8]) -> Result<Row> {
        let read = |at: &usize| self.table.columns[*at].conform(layout.get(image, self.fields[*at])?);
        self.identity.iter().map(read).collect()
    }

    /// The row, and the memo columns that did not travel with it. Those are NULL.
    pub fn read(&self, layout: &Layout, image: &[u8], memos: &[u8]) -> Result<(Row, Vec<usize>)> {
        let (mut row, mut lacking) = (Vec::with_capacity(self.table.columns.len()), Vec::new());
        for (field, column) in self.fields.iter().zip(&self.table.columns) {
            let value = value_of(layout, image, memos, *field, column)?;
            lacking.extend(value.is_none().then_some(row.len()));
            row.push(value.unwrap_or(Value::Null));
        }
        Ok((row, lacking))
    }
}
