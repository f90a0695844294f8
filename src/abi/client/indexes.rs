//! The indexes of a table: their handles and their making.

use std::path::Path;
use std::sync::Arc;

use super::connection::{Connection, Index, Kind, Object};
use super::read::{is_number, is_text};
use super::table::OpenTable;
use crate::abi::constants::*;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::fail;
use crate::session::Tables;
use crate::storage::{OrderDefinition, OrderId, OrderInfo};
use crate::value::FieldType;

/// The arguments of `AdsCreateIndex90`.
#[derive(Default)]
pub struct NewIndex<'a> {
    pub file: &'a str,
    pub tag: &'a str,
    pub expression: &'a str,
    pub condition: &'a str,
    pub while_condition: &'a str,
    pub options: u32,
    pub page_size: u32,
    pub collation: &'a str,
}

impl NewIndex<'_> {
    fn definition(&self) -> Result<OrderDefinition> {
        const SUPPORTED: u32 = ADS_UNIQUE | ADS_CANDIDATE | ADS_COMPOUND | ADS_DESCENDING | ADS_CUSTOM | ADS_ONLINE;
        if self.options & !SUPPORTED != 0 {
            fail!(AE_NOT_IMPLEMENTED, "the index options {:#x} are not supported", self.options & !SUPPORTED);
        }
        if !self.while_condition.trim().is_empty() || !self.collation.is_empty() {
            fail!(AE_NOT_IMPLEMENTED, "an index with a while condition or a collation of its own is not supported");
        }
        let file_name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        let file_stem = Path::new(file_name).file_stem().unwrap_or_default().to_string_lossy();
        Ok(OrderDefinition {
            tag: if self.tag.is_empty() { &file_stem } else { self.tag }.to_owned(),
            expression: self.expression.to_owned(),
            condition: self.condition.trim().to_owned(),
            unique: self.options & (ADS_UNIQUE | ADS_CANDIDATE) != 0,
            descending: self.options & ADS_DESCENDING != 0,
            custom: self.options & ADS_CUSTOM != 0,
        })
    }
}

/// The answer of `AdsGetKeyType`.
pub fn key_type(info: &OrderInfo) -> u16 {
    match info.segments[..] {
        [kind] if is_text(kind) => ADS_STRING,
        [kind] if is_number(kind) => ADS_NUMERIC,
        [FieldType::Date] => ADS_DATE,
        [FieldType::Logical] => ADS_LOGICAL,
        _ => ADS_RAW,
    }
}

impl Connection {
    /// A table's indexes with their handles. An index keeps its handle for as long as it stays open.
    pub fn indexes(&mut self, table: AdsHandle) -> Result<Vec<(AdsHandle, Arc<OrderInfo>)>> {
        let open = self.table(table, Kind::Table)?;
        let orders = open.table.stored().map_or(Ok(Vec::new()), |info| open.session.orders(info.cursor))?;
        let mut earlier = open.table.indexes.clone();
        let mut current = Vec::new();
        for info in orders.into_iter().map(Arc::new) {
            let is_same = |&handle: &AdsHandle| self.index(handle).is_some_and(|index| index.order == info.id);
            let handle = match earlier.iter().position(is_same) {
                Some(position) => earlier.remove(position),
                None => {
                    let handle = self.add(Object::Index(Index { table, info: info.clone() }))?;
                    self.table(table, Kind::Table)?.table.indexes.push(handle);
                    handle
                }
            };
            current.push((handle, info));
        }
        self.table(table, Kind::Table)?.table.indexes.retain(|handle| !earlier.contains(handle));
        earlier.into_iter().for_each(|closed| self.remove(closed));
        Ok(current)
    }

    /// The first index that `is_wanted`.
    pub fn find_index(
        &mut self,
        table: AdsHandle,
        is_wanted: impl Fn(&OrderInfo) -> bool,
    ) -> Result<Option<AdsHandle>> {
        Ok(self.indexes(table)?.into_iter().find(|(_, info)| is_wanted(info)).map(|(handle, _)| handle))
    }

    /// Its place among its table's indexes, from 1.
    pub fn index_number(&mut self, handle: AdsHandle) -> Result<u16> {
        let table = self.index(handle).ok_or_else(|| Kind::Index.refusal(handle))?.table;
        let position = self.indexes(table)?.iter().position(|(other, _)| *other == handle);
        position.map(|position| position as u16 + 1).ok_or_else(|| Kind::Index.refusal(handle))
    }

    fn handles_of(&mut self, table: AdsHandle, orders: &[OrderId]) -> Result<Vec<AdsHandle>> {
        let indexes = self.indexes(table)?.into_iter();
        Ok(indexes.filter(|(_, info)| orders.contains(&info.id)).map(|(handle, _)| handle).collect())
    }

    pub fn create_index(&mut self, table: AdsHandle, new: &NewIndex) -> Result<AdsHandle> {
        if self.index(table).is_some() {
            fail!(AE_NOT_IMPLEMENTED, "an index built from another index is not supported");
        }
        let mut open = self.table(table, Kind::Any)?;
        let (cursor, definition) = (open.table.cursor()?, new.definition()?);
        open.write()?;
        let order = open.session.create_order(cursor, new.file, &definition, new.page_size as usize)?;
        let handle = self.handles_of(table, &[order])?.pop();
        handle.ok_or_else(|| Error::new(DEUCE_INTERNAL, format!("the new index {} is not open", definition.tag)))
    }

    /// The handles of the file's indexes, and error 5065 beside them if it was open already.
    pub fn open_index_file(&mut self, table: AdsHandle, file: &str) -> Result<(Vec<AdsHandle>, Result<()>)> {
        let earlier = self.indexes(table)?;
        let mut open = self.table(table, Kind::Table)?;
        open.write()?;
        let orders = open.session.open_index_file(open.table.cursor()?, file)?;
        let warning = match earlier.iter().find(|(_, info)| orders.contains(&info.id)) {
            Some((_, info)) => {
                Err(Error::new(AE_INDEX_ALREADY_OPEN, format!("{} is already open", info.path.display())))
            }
            None => Ok(()),
        };
        Ok((self.handles_of(table, &orders)?, warning))
    }

    pub fn close_index_file(&mut self, handle: AdsHandle) -> Result<()> {
        self.end_index(handle, |open, order| open.session.close_index_file(open.table.cursor()?, order))
    }

    pub fn delete_index(&mut self, handle: AdsHandle) -> Result<()> {
        self.end_index(handle, |open, order| open.session.delete_order(open.table.cursor()?, order))
    }

    fn end_index(&mut self, handle: AdsHandle, end: impl FnOnce(&mut OpenTable, OrderId) -> Result<()>) -> Result<()> {
        let index = self.index(handle).ok_or_else(|| Kind::Index.refusal(handle))?;
        let mut open = self.table(index.table, Kind::Index)?;
        open.write()?;
        end(&mut open, index.order)?;
        self.indexes(index.table).map(drop)
    }

    /// All but those that open with the table.
    pub fn close_all_indexes(&mut self, table: AdsHandle) -> Result<()> {
        for (handle, _) in self.indexes(table)? {
            // Closing one index closes the others of its file.
            match self.index(handle).map(|_| self.close_index_file(handle)) {
                Some(Err(error)) if error.code != AE_AUTOOPEN_INDEX => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
