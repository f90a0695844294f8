//! Reading a table, and decoding only the columns that are used.

use std::borrow::Cow;

use roaring::RoaringBitmap;
use rust_decimal::Decimal;

use super::{Emit, Machine};
use crate::error::Result;
use crate::format::Layout;
use crate::format::btree::stripped_length;
use crate::sql::query::bound::Slot;
use crate::sql::query::plan::{Access, Origin, Probe, Scan, ScanColumn};
use crate::sql::query::row_id::number_in;
use crate::sql::query::sources::OpenSource;
use crate::sql::types::number::whole_of;
use crate::storage::{CursorId, Move, OrderId, Respect, Row};
use crate::value::{Field, Value};

/// A table as one scan reads it.
struct Reading<'r> {
    scan: &'r Scan,
    cursor: CursorId,
    layout: &'r Layout,
    row: Row,
}

impl Machine<'_> {
    pub(super) fn scan(&mut self, scan: &Scan, access: &Access, emit: Emit) -> Result<bool> {
        match self.state.sources[scan.source].clone() {
            OpenSource::Table { cursor, layout } => {
                self.scan_table(&mut Reading { scan, cursor, layout: &layout, row: Row::default() }, access, emit)
            }
            OpenSource::Rows(rows) => self.scan_rows(scan, &mut rows.rows.iter().map(|row| Ok(row.into())), emit),
            OpenSource::System(rows) => {
                self.scan_rows(scan, &mut (1..=rows.count()).map(|number| rows.values(number).map(Cow::from)), emit)
            }
            OpenSource::Nothing => Ok(true),
        }
    }

    pub(super) fn count(&mut self, scan: &Scan, slot: Slot, emit: Emit) -> Result<bool> {
        if let OpenSource::Table { cursor, .. } = self.state.sources[scan.source] {
            let (database, id) = self.environment()?.storage(cursor)?;
            self.state.slots[slot] = Value::Integer(database.count(id, None)?.into());
        }
        emit(self)
    }

    fn scan_rows(
        &mut self,
        scan: &Scan,
        rows: &mut dyn Iterator<Item = Result<Cow<[Value]>>>,
        emit: Emit,
    ) -> Result<bool> {
        for (number, values) in (1..).zip(rows) {
            self.tick()?;
            let values = values?;
            for (origin, slot) in scan.early.iter().chain(&scan.late) {
                self.state.slots[*slot] = match origin {
                    Origin::Field(field) => values.get(*field).cloned().unwrap_or(Value::Null),
                    Origin::Number => Value::Integer(number),
                    Origin::IsDeleted => Value::Logical(false),
                    Origin::RowId | Origin::Hidden(_) => Value::Null,
                };
            }
            if self.all_hold(&scan.conditions)? && !emit(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn scan_table(&mut self, reading: &mut Reading, access: &Access, emit: Emit) -> Result<bool> {
        let (probe, is_ascending) = match access {
            Access::All => return self.walk(reading, None, emit),
            Access::Ordered { probe, is_ascending } => (probe, *is_ascending),
            // Equal keys are in the order of their records already.
            Access::Keys(probes) if probes.len() == 1 && probes[0].is_exact() => (&probes[0], true),
            _ => return self.numbers(reading.cursor, access).and_then(|numbers| self.fetch(reading, &numbers, emit)),
        };
        let Some(keys) = self.ranges(probe)?.pop() else { return Ok(true) };
        let (database, id) = self.environment()?.storage(reading.cursor)?;
        database.confine(id, probe.tag.id, keys, is_ascending)?;
        self.walk(reading, Some(probe.tag.id), emit)
    }

    fn numbers(&mut self, cursor: CursorId, access: &Access) -> Result<RoaringBitmap> {
        let mut numbers = RoaringBitmap::new();
        match access {
            Access::Number(number) => {
                numbers.extend(whole_of(&self.value(&number.bound)?).ok().and_then(|it| u32::try_from(it).ok()));
            }
            Access::RowId(row_id) => {
                if let Value::Text(text) = self.value(&row_id.bound)? {
                    numbers.insert(number_in(text.trim_end())?);
                }
            }
            Access::Keys(probes) => probes.iter().try_for_each(|it| self.gather(cursor, it, &mut numbers))?,
            Access::All | Access::Ordered { .. } => {}
        }
        Ok(numbers)
    }

    fn gather(&mut self, cursor: CursorId, probe: &Probe, numbers: &mut RoaringBitmap) -> Result<()> {
        for keys in self.ranges(probe)? {
            self.tick()?;
            let (database, id) = self.environment()?.storage(cursor)?;
            database.confine(id, probe.tag.id, keys, true)?;
            numbers.extend(database.numbers_seen(id, Some(probe.tag.id), Respect::Scopes)?);
        }
        Ok(())
    }

    fn walk(&mut self, reading: &mut Reading, order: Option<OrderId>, emit: Emit) -> Result<bool> {
        let mut step = Move::Top;
        loop {
            self.tick()?;
            let (database, id) = self.environment()?.storage(reading.cursor)?;
            database.go(id, order, std::mem::replace(&mut step, Move::Skip(1)), &mut reading.row)?;
            if reading.row.number == 0 {
                return Ok(true);
            }
            if self.passes(reading)? && !emit(self)? {
                return Ok(false);
            }
        }
    }

    fn fetch(&mut self, reading: &mut Reading, numbers: &RoaringBitmap, emit: Emit) -> Result<bool> {
        for number in numbers {
            self.tick()?;
            let (database, id) = self.environment()?.storage(reading.cursor)?;
            if database.fetch(id, number, &mut reading.row)? && self.passes(reading)? && !emit(self)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    fn passes(&mut self, Reading { scan, cursor, layout, row }: &Reading) -> Result<bool> {
        self.load(&scan.early, *cursor, layout, row)?;
        if !self.all_hold(&scan.conditions)? {
            return Ok(false);
        }
        self.load(&scan.late, *cursor, layout, row).map(|()| true)
    }

    /// Puts columns of the row in their slots.
    #[inline(always)]
    pub fn load(&mut self, columns: &[ScanColumn], cursor: CursorId, layout: &Layout, row: &Row) -> Result<()> {
        for &(origin, slot) in columns {
            match origin {
                Origin::Field(field)
                    if decode_plainly(&layout.fields[field], &row.record, &mut self.state.slots[slot]) => {}
                _ => self.load_column((origin, slot), cursor, layout, row)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn load_column(&mut self, (origin, slot): ScanColumn, cursor: CursorId, layout: &Layout, row: &Row) -> Result<()> {
        match origin {
            Origin::RowId => self.state.slots[slot] = Value::Text(self.row_id(cursor, row.number)?),
            Origin::Field(field) if layout.fields[field].kind.is_memo() => {
                self.state.slots[slot] = self.memo(cursor, layout, row, field)?;
            }
            _ => decode(origin, layout, (row.number, &row.record), &mut self.state.slots[slot])?,
        }
        Ok(())
    }

    fn memo(&mut self, cursor: CursorId, layout: &Layout, row: &Row, field: usize) -> Result<Value> {
        if layout.is_null(&row.record, field) {
            return Ok(Value::Null);
        }
        let (database, id) = self.environment()?.storage(cursor)?;
        layout.memo_value(field, &database.read_memo(id, field, row)?)
    }

    /// Like [`Machine::load`], for columns that the record holds itself.
    pub fn load_from(&mut self, columns: &[ScanColumn], layout: &Layout, record: (u32, &[u8])) -> Result<()> {
        columns.iter().try_for_each(|&(origin, slot)| decode(origin, layout, record, &mut self.state.slots[slot]))
    }
}

#[inline]
fn decode(origin: Origin, layout: &Layout, (number, record): (u32, &[u8]), value: &mut Value) -> Result<()> {
    *value = match origin {
        Origin::Field(field) if decode_plainly(&layout.fields[field], record, value) => return Ok(()),
        Origin::Field(field) => layout.get(record, field)?,
        Origin::Number => Value::Integer(number.into()),
        Origin::IsDeleted => Value::Logical(layout.is_deleted(record)),
        Origin::RowId | Origin::Hidden(_) => Value::Null,
    };
    Ok(())
}

/// False, with `value` as it was, for a field that needs [`Layout::get`]. Text goes into the space of the last row's,
/// which spares an allocation for each.
#[inline(always)]
fn decode_plainly(field: &Field, record: &[u8], value: &mut Value) -> bool {
    if let Value::Text(text) = value {
        let bytes = field.plain_text(record).map(|bytes| &bytes[..stripped_length(bytes, b' ')]);
        let Some(bytes) = bytes.filter(|bytes| bytes.is_ascii()) else { return false };
        text.clear();
        text.extend(bytes.iter().map(|byte| char::from(byte & 0x7F)));
    } else if let Some(number) = field.plain_integer(record) {
        *value = Value::Integer(number.into());
    } else if let Some(bits) = field.plain_double_bits(record) {
        *value = Value::Double(f64::from_bits(bits));
    } else if let Some((digits, scale)) = field.plain_number(record) {
        *value = Value::Decimal(Decimal::new(digits, scale));
    } else {
        return false;
    }
    true
}
