//! A rule compiled for two open tables: whether their tags match, and who has a key.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Action, Relation};
use crate::codes::{AE_RI_FAILED, DEUCE_INTERNAL};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;
use crate::format::index::Walker;
use crate::storage::Discretion;
use crate::storage::changes::ChangeLog;
use crate::storage::database::Database;
use crate::storage::order::Order;
use crate::storage::overlay::neighbour;
use crate::storage::store::{Pages, Store};
use crate::storage::table::Table;
use crate::value::{Field, FieldType};

/// Conditions that leave out no record that counts.
const HARMLESS_CONDITIONS: [&str; 4] = ["", "!DELETED()", ".NOT.DELETED()", "NOTDELETED()"];

pub struct Bond {
    pub relation: Relation,
    pub parent: Side,
    pub child: Side,
}

pub struct Side {
    /// Its place among the connection's tables.
    pub table: usize,
    /// Each opening has its own, so it also tells whether the place still holds this table.
    pub layout: Arc<Layout>,
    tag: String,
    pub fields: Vec<usize>,
    pub is_unique: bool,
    /// The expression without the names of its fields. Empty when it is just those.
    form: String,
    path: PathBuf,
    discretion: Discretion,
}

/// What keys are looked up in.
pub struct Lookup<'a> {
    pub store: &'a mut Store,
    pub tables: &'a mut [Option<Table>],
    pub log: &'a ChangeLog,
    /// The transaction's keys are in the trees already, since it is being committed.
    pub is_drafted: bool,
}

impl Table {
    pub(super) fn order_named(&self, tag: &str) -> Option<&Order> {
        self.orders.iter().find(|order| order.compiled.definition.tag.eq_ignore_ascii_case(tag))
    }

    fn related_order(&self, tag: &str) -> Result<&Order> {
        let missing = || Error::new(AE_RI_FAILED, format!("{} has no tag {tag}", self.path.display()));
        self.order_named(tag).ok_or_else(missing)
    }
}

fn form_of(expression: &str, layout: &Layout, fields: &[usize]) -> String {
    let is_sign = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let pieces = expression.split_inclusive(is_sign).map(|piece| {
        let word = piece.strip_suffix(is_sign).unwrap_or(piece);
        let place = layout.find(word).and_then(|field| fields.iter().position(|own| *own == field));
        place.map_or_else(|| word.to_uppercase(), |place| format!("#{place}")) + piece[word.len()..].trim()
    });
    pieces.collect()
}

impl Side {
    fn new(place: usize, table: &Table, tag: &str) -> Result<Self> {
        let compiled = &table.related_order(tag)?.compiled;
        let (maker, definition, layout) = (&compiled.rule()?.maker, &compiled.definition, table.layout.clone());
        let condition = definition.condition.split_whitespace().collect::<String>().to_uppercase();
        if !HARMLESS_CONDITIONS.contains(&&*condition) || definition.custom || compiled.tag.spec.may_lack_records() {
            fail!(AE_RI_FAILED, "tag {tag} of {} does not hold every record", table.path.display());
        }
        let plain = maker.plain_fields();
        let used = || maker.field_offsets().into_iter().map(|(field, _)| field).collect();
        let fields: Vec<usize> = plain.clone().unwrap_or_else(used);
        let form = plain.map_or_else(|| form_of(&definition.expression, &layout, &fields), |_| String::new());
        if fields.is_empty() || ["RECNO(", "DELETED("].iter().any(|call| form.contains(call)) {
            fail!(AE_RI_FAILED, "the key of tag {tag} of {} is not made of fields alone", table.path.display());
        }
        let (path, discretion) = (table.path.clone(), table.discretion.clone());
        Ok(Self {
            table: place,
            layout,
            tag: tag.to_owned(),
            fields,
            is_unique: definition.unique,
            form,
            path,
            discretion,
        })
    }

    pub fn is_open(&self, tables: &[Option<Table>]) -> bool {
        tables[self.table].as_ref().is_some_and(|table| Arc::ptr_eq(&table.layout, &self.layout))
    }

    /// False for an absent record, and for a key of which any field is NULL.
    pub fn has_key_in(&self, record: &[u8]) -> bool {
        !record.is_empty() && self.fields.iter().all(|field| !self.layout.is_null(record, *field))
    }

    /// Whether `record` has a key that the `other` image of its row, which may be absent, does not spell alike.
    pub fn differs(&self, record: &[u8], other: &[u8]) -> bool {
        let is_same = |field: &usize| self.layout.is_same_in(record, other, *field);
        self.has_key_in(record) && (other.is_empty() || !self.fields.iter().all(is_same))
    }

    /// Gives one of this side's records the key that `image` has on the side `from`.
    pub fn take_key(&self, record: &mut [u8], from: &Self, image: &[u8]) -> Result<()> {
        let (own, other) = (&*self.layout, &*from.layout);
        let is_alike = own.format.is_adt() && other.format.is_adt() && own.code_page == other.code_page;
        for (&to, &source) in self.fields.iter().zip(&from.fields) {
            match is_alike && own.fields[to].kind == other.fields[source].kind {
                true => record[own.fields[to].range()].copy_from_slice(&image[other.fields[source].range()]),
                false => own.set(record, to, &other.get(image, source)?)?,
            }
        }
        Ok(())
    }

    pub fn key_text(&self, record: &[u8]) -> String {
        let values = self.fields.iter().filter_map(|field| self.layout.get(record, *field).ok());
        self.discretion.quote(&self.path, values.map(|value| value.to_string()).collect::<Vec<_>>().join(", "))
    }
}

impl Bond {
    pub fn cascades_from(&self, place: usize) -> bool {
        self.parent.table == place && [self.relation.on_update, self.relation.on_delete] != [Action::Restrict; 2]
    }
}

impl Database {
    /// `places` are those of the parent and the child.
    pub(super) fn bond(&mut self, relation: &Relation, places: (usize, usize)) -> Result<Bond> {
        let mut side = |place: usize, tag: &str| {
            let table = open_at(&mut self.tables, place)?;
            table.refresh(&mut self.store).and_then(|()| Side::new(place, table, tag))
        };
        let (parent, child) = (side(places.0, &relation.parent_tag)?, side(places.1, &relation.child_tag)?);
        let Relation { parent_tag, child_tag, .. } = relation;
        if (parent.fields.len(), &parent.form) != (child.fields.len(), &child.form) {
            fail!(AE_RI_FAILED, "the tags {parent_tag} and {child_tag} must have as many fields, used in the same way");
        }
        let shape = |field: &Field| {
            let kind = if field.kind == FieldType::AutoInc { FieldType::Integer } else { field.kind };
            (kind, field.declared_length(), field.decimals)
        };
        for (one, other) in parent.fields.iter().zip(&child.fields) {
            let (one, other) = (&parent.layout.fields[*one], &child.layout.fields[*other]);
            if shape(one) != shape(other) {
                fail!(AE_RI_FAILED, "the columns {} and {} must have the same type and length", one.name, other.name);
            }
        }
        Ok(Bond { relation: relation.clone(), parent, child })
    }

    pub(super) fn lookup(&mut self) -> Lookup<'_> {
        Lookup { store: &mut self.store, tables: &mut self.tables, log: &self.log, is_drafted: false }
    }
}

fn open_at(tables: &mut [Option<Table>], place: usize) -> Result<&mut Table> {
    tables[place].as_mut().ok_or_else(|| Error::new(DEUCE_INTERNAL, "a related table closed while it was needed"))
}

impl Lookup<'_> {
    /// The key on `side` for a record of `from`, which may be the same side. `None` if no record could have it.
    pub fn key(&mut self, side: &Side, from: &Side, image: &[u8]) -> Result<Option<Vec<u8>>> {
        let table = open_at(self.tables, side.table)?;
        table.refresh(self.store)?;
        let (maker, mut key) = (&table.related_order(&side.tag)?.compiled.rule()?.maker, Vec::new());
        if std::ptr::eq(side, from) {
            return maker.key(image, &mut key).map(|()| Some(key));
        }
        let mut record = table.blank.clone();
        if side.take_key(&mut record, from, image).is_err() {
            return Ok(None);
        }
        maker.key(&record, &mut key).map(|()| Some(key))
    }

    /// The first records of `side` that have the key of `image`, as this transaction sees them.
    pub fn holders(&mut self, side: &Side, from: &Side, image: &[u8], limit: usize) -> Result<Vec<u32>> {
        let Some(key) = self.key(side, from, image)? else { return Ok(Vec::new()) };
        let (table, log) = (open_at(self.tables, side.table)?, self.log);
        if !self.is_drafted {
            table.prepare_keys(table.related_order(&side.tag)?.id, log)?;
        }
        let (order, overlay, mut record) = (table.related_order(&side.tag)?, &table.overlay, Vec::new());
        let (tree, own) = (order.compiled.tag.tree, overlay.keys(order.id).filter(|_| !self.is_drafted));
        // A `Walk` would go on past every row that the transaction has deleted, whatever its key.
        self.store.read(table.unit, |pages, _| {
            let (mut walker, mut found) = (Walker::default(), Vec::new());
            // In a DBF, a deleted record keeps its keys, and NULL may have the key of a blank.
            let mut counts = |pages: &mut Pages, number| -> Result<bool> {
                Ok(table.layout.format.is_adt()
                    || (table.read_record(pages, log, u32::MAX, number, &mut record)?
                        && !table.layout.is_deleted(&record)
                        && side.has_key_in(&record)))
            };
            let mut last = 0;
            while found.len() < limit
                && let Some((_, number)) = own.and_then(|own| neighbour(own, &key, last, true)).filter(|it| it.0 == key)
            {
                found.extend(counts(pages, number)?.then_some(number));
                last = number;
            }
            let mut is_on_entry =
                found.len() < limit && tree.seek(&mut pages.file(order.file), &mut walker, &key, 0)?;
            while is_on_entry && walker.key() == key {
                let is_replaced = own.is_some() && overlay.rows.contains_key(&walker.record());
                found.extend((!is_replaced && counts(pages, walker.record())?).then(|| walker.record()));
                is_on_entry = found.len() < limit && tree.next(&mut pages.file(order.file), &mut walker)?;
            }
            Ok(found)
        })
    }

    pub fn has(&mut self, side: &Side, from: &Side, image: &[u8]) -> Result<bool> {
        self.holders(side, from, image, 1).map(|found| !found.is_empty())
    }

    /// Whether the key that `image` has on one side of the bond is a child's, and no parent's.
    pub fn dangles(&mut self, bond: &Bond, from: &Side, image: &[u8]) -> Result<bool> {
        Ok(!self.has(&bond.parent, from, image)? && self.has(&bond.child, from, image)?)
    }
}
