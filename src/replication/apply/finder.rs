//! Finding a target's rows by their identity, through an index that it has or is given.

use std::sync::Arc;

use crate::error::Result;
use crate::expr::KeyMaker;
use crate::format::{Layout, fingerprint};
use crate::replication::Site;
use crate::replication::stream::OWN_TAG_PREFIX;
use crate::storage::{CursorId, Database, Move, OrderDefinition, OrderId, OrderInfo, Row, SeekKey, SeekMode};
use crate::value::FieldType;

/// So that the key fits the smallest page of an existing index file.
const KEY_LIMIT_BYTES: usize = 150;
/// Of a longer text, so much goes into the key.
const TEXT_LIMIT_BYTES: usize = 100;

pub struct Finder {
    layout: Arc<Layout>,
    identity: Vec<usize>,
    /// Absent when no identity column can be part of a key, so that the table is scanned.
    index: Option<(OrderId, KeyMaker)>,
    /// The table itself refuses a second row with the same identity.
    pub is_unique: bool,
    sought_key: Vec<u8>,
    key: Vec<u8>,
    other: Row,
}

/// The identity columns that can be keys, as many as fit.
fn key_expression(layout: &Arc<Layout>, identity: &[usize]) -> String {
    let (mut segments, mut length) = (Vec::new(), 0);
    for &column in identity {
        let field = &layout.fields[column];
        let is_text = matches!(field.kind, FieldType::Character | FieldType::CiCharacter | FieldType::VarChar);
        let cut =
            (is_text && field.size > TEXT_LIMIT_BYTES).then(|| format!("LEFT({},{TEXT_LIMIT_BYTES})", field.name));
        // A name with spaces or signs could read as some other expression.
        let is_plain = field.name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && field.name.starts_with(|letter: char| !letter.is_ascii_digit());
        let segment = match field.kind {
            // The index of a DBF can join nothing but texts.
            _ if is_text || layout.format.is_adt() || identity.len() == 1 => cut.unwrap_or_else(|| field.name.clone()),
            FieldType::Date => format!("DTOS({})", field.name),
            _ => format!("STR({},20)", field.name),
        };
        if let (true, Ok(maker)) = (is_plain, KeyMaker::compile(&segment, layout))
            && length + maker.key_length() <= KEY_LIMIT_BYTES
        {
            length += maker.key_length();
            segments.push(segment);
        }
    }
    segments.join(if layout.format.is_adt() { ";" } else { "+" })
}

/// The maker of an order that holds every row, and whose keys we can make.
pub fn maker_of(order: &OrderInfo, layout: &Arc<Layout>) -> Option<KeyMaker> {
    order.maker(layout).ok().filter(|_| order.is_complete())
}

/// The tag of a DBF has only ten characters, so it takes the first name that is free.
fn own_tag(layout: &Layout, expression: &str, orders: &[OrderInfo]) -> Option<String> {
    if layout.format.is_adt() {
        return Some(format!("{OWN_TAG_PREFIX}{:08X}", fingerprint(expression.to_uppercase().as_bytes()) as u32));
    }
    let mut names = ('0'..='9').chain('A'..='Z').map(|last| format!("{OWN_TAG_PREFIX}{last}"));
    names.find(|name| orders.iter().all(|order| order.definition.tag != *name))
}

impl Finder {
    pub fn new(site: &mut Site, cursor: CursorId, layout: &Arc<Layout>, identity: Vec<usize>) -> Result<Self> {
        let expression = key_expression(layout, &identity);
        let orders = site.database.orders(cursor)?;
        let (own_tag, mut usable) = (own_tag(layout, &expression, &orders), Vec::new());
        for order in orders {
            let Some(maker) = maker_of(&order, layout) else { continue };
            let fields = maker.plain_fields().filter(|fields| fields.iter().all(|field| identity.contains(field)));
            let is_unique = fields.is_some() && order.definition.unique;
            let is_whole = fields.is_some_and(|fields| identity.iter().all(|field| fields.contains(field)));
            if is_unique
                || is_whole
                || order.definition.expression.eq_ignore_ascii_case(&expression)
                || Some(&order.definition.tag) == own_tag.as_ref()
            {
                usable.push((is_unique, (order.id, maker)));
            }
        }
        let (is_unique, mut index) = usable.into_iter().max_by_key(|(is_unique, _)| *is_unique).unzip();
        if let Some(tag) = own_tag.filter(|_| index.is_none() && !expression.is_empty()) {
            let maker = KeyMaker::compile(&expression, layout)?;
            let definition = OrderDefinition { tag, expression, ..OrderDefinition::default() };
            index = Some((site.database.create_order(cursor, None, &definition, 0, &mut site.keeper)?, maker));
        }
        let (layout, is_unique) = (layout.clone(), is_unique == Some(true));
        Ok(Self { layout, identity, index, is_unique, sought_key: Vec::new(), key: Vec::new(), other: Row::default() })
    }

    pub fn identity(&self) -> &[usize] {
        &self.identity
    }

    /// Keys fold case and cut text, so the values decide.
    pub fn is_same(&self, one: &[u8], other: &[u8]) -> bool {
        self.identity.iter().all(|&column| {
            let is_same_value =
                || matches!((self.layout.get(one, column), self.layout.get(other, column)), (Ok(a), Ok(b)) if a == b);
            self.layout.is_same_in(one, other, column) || is_same_value()
        })
    }

    /// Counts the rows with the identity of `sought`, up to `limit`, and puts the first in `row`.
    pub fn find(
        &mut self,
        database: &mut Database,
        cursor: CursorId,
        sought: &[u8],
        limit: u32,
        row: &mut Row,
    ) -> Result<u32> {
        self.search(database, cursor, sought, limit, row, false)
    }

    /// The row with the identity of `sought` that comes after `index` others.
    pub fn nth(
        &mut self,
        database: &mut Database,
        cursor: CursorId,
        sought: &[u8],
        index: u32,
    ) -> Result<Option<&Row>> {
        let count = self.find(database, cursor, sought, index + 1, &mut Row::default())?;
        Ok((count > index).then_some(&self.other))
    }

    /// Puts a deleted record of a DBF in `row`, if one has the identity of `sought`.
    pub fn find_deleted(
        &mut self,
        database: &mut Database,
        cursor: CursorId,
        sought: &[u8],
        row: &mut Row,
    ) -> Result<bool> {
        database.show_deleted(cursor, true)?;
        let count = self.search(database, cursor, sought, 1, row, true);
        database.show_deleted(cursor, false).and(count).map(|count| count > 0)
    }

    fn search(
        &mut self,
        database: &mut Database,
        cursor: CursorId,
        sought: &[u8],
        limit: u32,
        row: &mut Row,
        is_deleted: bool,
    ) -> Result<u32> {
        let order = self.index.as_ref().map(|(order, _)| *order);
        match &self.index {
            Some((order, maker)) => {
                maker.key(sought, &mut self.sought_key)?;
                database.seek(cursor, *order, SeekKey::Raw(&self.sought_key), SeekMode::Hard, &mut self.other)?;
            }
            None => database.go(cursor, None, Move::Top, &mut self.other)?,
        }
        let mut count = 0;
        while self.other.number != 0 {
            if self.layout.is_deleted(&self.other.record) == is_deleted && self.is_same(sought, &self.other.record) {
                count += 1;
                if count == 1 {
                    row.record.clone_from(&self.other.record);
                    (row.number, row.at_bof, row.at_eof, row.is_new) = (self.other.number, false, false, false);
                }
                if count == limit || self.is_unique {
                    break;
                }
            } else if let Some((_, maker)) = &self.index {
                maker.key(&self.other.record, &mut self.key)?;
                if self.key != self.sought_key {
                    break;
                }
            }
            database.go(cursor, order, Move::Skip(1), &mut self.other)?;
        }
        Ok(count)
    }
}
