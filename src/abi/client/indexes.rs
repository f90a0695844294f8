//! The indexes of a table: their handles and their making.

use std::sync::Arc;

use super::connection::{Connection, Index, Kind, Object};
use super::table::OpenTable;
use crate::abi::constants::*;
use crate::abi::types::AdsHandle;
use crate::codes::*;
use crate::error::{Error, Result};
use crate::expr::collated;
use crate::fail;
use crate::format::index::name_from_file;
use crate::format::{Layout, TableFormat};
use crate::session::{Tables, Views};
use crate::storage::{Move, OrderDefinition, OrderId, OrderInfo, ScopeEnd};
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
    fn definition(&self, layout: &Layout) -> Result<OrderDefinition> {
        const SUPPORTED: u32 = ADS_UNIQUE | ADS_CANDIDATE | ADS_COMPOUND | ADS_DESCENDING | ADS_CUSTOM | ADS_ONLINE;
        if self.options & !SUPPORTED != 0 {
            fail!(AE_NOT_IMPLEMENTED, "the index options {:#x} are not supported", self.options & !SUPPORTED);
        }
        let table = layout.format;
        let has = |option| self.options & option != 0;
        let is_named_after_file = self.tag.is_empty() && has(ADS_COMPOUND) && table != TableFormat::Ntx;
        Ok(OrderDefinition {
            tag: if is_named_after_file { name_from_file(self.file) } else { self.tag.to_owned() },
            expression: collated(self.expression, layout, self.collation)?,
            condition: self.condition.trim().to_owned(),
            unique: has(ADS_CANDIDATE) || (has(ADS_UNIQUE) && table.is_adt()),
            skips_duplicates: has(ADS_UNIQUE) && !has(ADS_CANDIDATE) && table.is_dbf(),
            descending: has(ADS_DESCENDING),
            custom: has(ADS_CUSTOM),
        })
    }
}

impl OpenTable<'_> {
    pub fn set_custom_key(&mut self, info: &OrderInfo, is_wanted: bool) -> Result<()> {
        self.write()?;
        self.session.set_custom_key(self.table.cursor()?, info.id, self.table.row.number, is_wanted)
    }

    pub fn is_primary_key(&mut self, info: &OrderInfo) -> Result<bool> {
        let Some(table) = self.table.stored().filter(|table| table.in_dictionary) else { return Ok(false) };
        let tag = self.session.primary_key(&table.name)?;
        Ok(tag.is_some_and(|tag| tag.eq_ignore_ascii_case(&info.definition.tag)))
    }

    /// The fields of the primary key, or else of the unique indexes, or else the AutoInc or RowVersion field.
    pub fn key_columns(&mut self) -> Result<String> {
        let orders = self.table.stored().map_or(Ok(Vec::new()), |table| self.session.orders(table.cursor))?;
        let mut columns = Vec::new();
        for info in orders.iter().filter(|info| info.definition.unique && info.is_complete()) {
            let Some(fields) = info.maker(self.table.base_layout())?.plain_fields() else { continue };
            let shown: Option<Vec<_>> = fields.into_iter().map(|field| self.table.column_of(field)).collect();
            let Some(fields) = shown else { continue };
            if self.is_primary_key(info)? {
                columns = fields;
                break;
            }
            columns.extend(fields);
        }
        let fields = &self.table.layout.fields;
        if columns.is_empty() {
            let position = |kind| fields.iter().position(|field| field.kind == kind);
            columns.extend(position(FieldType::AutoInc).or_else(|| position(FieldType::RowVersion)));
        }
        Ok(columns.iter().map(|column| fields[*column].name.as_str()).collect::<Vec<_>>().join(";"))
    }

    /// The visible records of an order, ascending. With a condition: from the current one, until one does not pass.
    fn records_while(&mut self, order: Option<OrderId>, condition: &str) -> Result<Vec<u32>> {
        let (cursor, mut row, mut records) = (self.table.cursor()?, self.table.row.clone(), Vec::new());
        let condition =
            (!condition.is_empty()).then(|| self.condition(condition).compile(&self.table.layout)).transpose()?;
        if condition.is_none() {
            self.session.go(cursor, order, Move::Top, &mut row)?;
        }
        while row.number != 0
            && condition.as_ref().map_or(Ok(true), |it| it.passes_at(Some(row.number), &row.record))?
        {
            records.push(row.number);
            self.session.go(cursor, order, Move::Skip(1), &mut row)?;
        }
        records.sort_unstable();
        Ok(records)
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
                Some(position) => {
                    // A tag that is made again keeps its handle.
                    self.update_index(earlier[position], info.clone());
                    earlier.remove(position)
                }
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

    /// `source` is a table, or the index whose records a subindex takes.
    pub fn create_index(&mut self, source: AdsHandle, new: &NewIndex) -> Result<AdsHandle> {
        let (table, master) = self.index(source).map_or((source, None), |index| (index.table, Some(index.order)));
        if master.is_some() && self.table(table, Kind::Any)?.table.is_live() {
            fail!(AE_NOT_IMPLEMENTED, "a subindex cannot be created on a live cursor");
        }
        self.copy_if_cursor(table)?;
        let mut open = self.table(table, Kind::Any)?;
        let (cursor, format) = (open.table.cursor()?, open.table.layout.format);
        let (mut definition, limit) = (new.definition(&open.table.layout)?, new.while_condition.trim());
        if open.table.is_cursor() && definition.tag.is_empty() {
            definition.tag = name_from_file(new.file);
        }
        let file = match open.table.stored().and_then(|table| table.path.file_stem()) {
            _ if open.table.is_cursor() => String::new(),
            Some(stem) if new.file.trim().is_empty() && format == TableFormat::Ntx => format!("{}.ntx", stem.display()),
            _ => new.file.to_owned(),
        };
        open.write()?;
        let order = if master.is_some() || !limit.is_empty() {
            let records = open.records_while(master, limit)?;
            open.session.create_partial_order(cursor, &file, &definition, &records)?
        } else {
            open.session.create_order(cursor, &file, &definition, new.page_size as usize)?
        };
        // The tag may replace one of its name, whose scope and direction it must not inherit.
        for end in [ScopeEnd::Top, ScopeEnd::Bottom] {
            open.session.set_scope(cursor, order, end, None)?;
        }
        open.session.reverse_order(cursor, order, false)?;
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
        self.end_index(handle, |open, order| match open.table.is_live() {
            true => fail!(AE_IS_CURSOR_HANDLE, "the index is the table's, and cannot be deleted through a cursor"),
            false => open.session.delete_order(open.table.cursor()?, order),
        })
    }

    fn end_index(&mut self, handle: AdsHandle, end: impl FnOnce(&mut OpenTable, OrderId) -> Result<()>) -> Result<()> {
        let index = self.index(handle).ok_or_else(|| Kind::Index.refusal(handle))?;
        let mut open = self.table(index.table, Kind::Index)?;
        open.write()?;
        match open.table.is_static() {
            // Closing the index of a cursor deletes it.
            true => open.session.delete_order(open.table.cursor()?, index.order)?,
            false => end(&mut open, index.order)?,
        }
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
