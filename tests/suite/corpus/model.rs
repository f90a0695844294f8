//! A table as a plain map, which takes the same random changes as the real one.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::library::{Cell, Connection, Field, Kind, Row, Table};

const DUPLICATE_KEY: u32 = 7057;

/// The segments of a key such as `UPPER(a);b`: a field, and whether it is in upper case.
struct Key(Vec<(usize, bool)>);

impl Key {
    fn parse(expression: &str, fields: &[Field]) -> Self {
        let segment = |text: &str| {
            let inner = text.strip_prefix("UPPER(").and_then(|rest| rest.strip_suffix(')'));
            (fields.iter().position(|field| field.name == inner.unwrap_or(text)).unwrap(), inner.is_some())
        };
        Self(expression.split(';').map(segment).collect())
    }

    fn of(&self, row: &Row) -> Vec<Cell> {
        let segment = |&(field, upper): &(usize, bool)| match &row[field] {
            Cell::Text(text) if upper => Cell::Text(text.to_ascii_uppercase()),
            cell => cell.clone(),
        };
        self.0.iter().map(segment).collect()
    }
}

pub struct Model {
    random: Rng,
    fields: Vec<Field>,
    rows: BTreeMap<u32, Row>,
    /// The table must refuse a duplicate of these.
    unique: Vec<Key>,
    /// No duplicate of this is attempted.
    distinct: Option<Key>,
}

impl Model {
    pub fn of(table: &Table, seed: u64) -> Self {
        let unique = table.orders().into_iter().filter(|order| order.unique);
        let unique = unique.map(|order| Key::parse(&order.expression, &table.fields)).collect();
        Self { random: Rng::with_seed(seed), fields: table.fields.clone(), rows: table.rows(), unique, distinct: None }
    }

    pub fn keeping_distinct(self, identity: &str) -> Self {
        Self { distinct: Some(Key::parse(identity, &self.fields)), ..self }
    }

    pub fn assert_matches(&self, table: &Table) {
        let rows = table.rows();
        assert!(rows.keys().eq(self.rows.keys()), "records {:?}, not {:?}", rows.keys(), self.rows.keys());
        assert_eq!(table.count() as usize, table.forwards(table.handle).count());
        for (record, row) in &rows {
            assert_eq!(row, &self.rows[record], "record {record}");
        }
        for order in table.orders() {
            let key = Key::parse(&order.expression, &self.fields);
            let mut records: Vec<_> = self.rows.iter().map(|(&record, row)| (key.of(row), record)).collect();
            records.sort_by(|left, right| left.partial_cmp(right).unwrap());
            if order.descending {
                records.reverse();
            }
            let expected: Vec<_> = records.into_iter().map(|(_, record)| record).collect();
            assert_eq!(table.forwards(order.handle).collect::<Vec<_>>(), expected, "order {}", order.name);
        }
    }

    /// Makes about `count` changes: singly, in transactions that commit, and in ones that roll back.
    pub fn change_at_random(&mut self, connection: &Connection, table: &Table, count: usize) {
        const GROUP: usize = 10;
        for _ in 0..count / GROUP {
            let before = self.random.bool().then(|| self.rows.clone());
            if before.is_some() {
                connection.begin();
            }
            (0..GROUP).for_each(|_| self.change_one_row(table));
            match before {
                Some(rows) if self.random.u8(..3) == 0 => {
                    connection.roll_back();
                    self.rows = rows;
                }
                Some(_) => connection.commit(),
                None => {}
            }
        }
    }

    fn change_one_row(&mut self, table: &Table) {
        match (self.random.u8(..10), self.random.choice(self.rows.keys()).copied()) {
            (0..2, Some(record)) => {
                table.go_to(record);
                table.delete();
                self.rows.remove(&record);
            }
            (2..6, Some(record)) => self.update(table, record),
            _ => self.append(table),
        }
    }

    fn append(&mut self, table: &Table) {
        let mut row: Row = (0..self.fields.len()).map(|field| self.random_cell(field)).collect();
        if self.is_avoided(&row, 0) {
            return;
        }
        table.append(&row);
        if self.is_refused(&row, 0) {
            return table.write_fails(DUPLICATE_KEY);
        }
        table.write();
        if let Some(field) = self.fields.iter().position(|field| field.kind == Kind::AutoInc) {
            row[field] = table.cell(field);
            assert!(self.rows.values().all(|other| other[field] < row[field]), "AutoInc gave {:?}", row[field]);
        }
        assert!(self.rows.insert(table.record_number(), row).is_none(), "an append took a live record's number");
    }

    fn update(&mut self, table: &Table, record: u32) {
        let mut row = self.rows[&record].clone();
        let first = self.random.usize(..row.len());
        let chosen = (0..row.len()).filter(|&field| field == first || self.random.u8(..4) == 0);
        let changed: Vec<_> = chosen.filter(|&field| self.fields[field].kind != Kind::AutoInc).collect();
        changed.iter().for_each(|&field| row[field] = self.random_cell(field));
        if self.is_avoided(&row, record) {
            return;
        }
        table.go_to(record);
        changed.iter().for_each(|&field| table.set(field, &row[field]));
        if self.is_refused(&row, record) {
            return table.write_fails(DUPLICATE_KEY);
        }
        table.write();
        self.rows.insert(record, row);
    }

    fn is_avoided(&self, row: &Row, own_record: u32) -> bool {
        self.distinct.iter().any(|key| self.is_taken(key, row, own_record))
    }

    fn is_refused(&self, row: &Row, own_record: u32) -> bool {
        self.unique.iter().any(|key| self.is_taken(key, row, own_record))
    }

    fn is_taken(&self, key: &Key, row: &Row, own_record: u32) -> bool {
        let wanted = key.of(row);
        self.rows.iter().any(|(&record, other)| record != own_record && key.of(other) == wanted)
    }

    /// Often another row's value, so that keys repeat and unique indexes have something to refuse.
    fn random_cell(&mut self, index: usize) -> Cell {
        let (random, field) = (&mut self.random, &self.fields[index]);
        let in_unique_key = self.unique.iter().any(|key| key.0.iter().any(|segment| segment.0 == index));
        match (random.u8(..8), random.choice(self.rows.values())) {
            (0, _) if !in_unique_key && (field.is_nullable || field.has_blank()) => return Cell::Null,
            (1, Some(other)) if field.kind != Kind::AutoInc => return other[index].clone(),
            _ => {}
        }
        let (day, time_ms) = (random.i32(2_400_000..2_500_000), random.i32(0..86_400_000));
        let memo_length = 1 + random.usize(..1 << 15) / (1 << random.u8(..12));
        let mut letters = |length| (0..length).map(|_| *random.choice(b"abABzZ09~\xE9\xC9").unwrap()).collect();
        match field.kind {
            Kind::AutoInc => Cell::Null,
            Kind::Character | Kind::CICharacter => Cell::Text(letters(time_ms as usize % (field.length as usize + 1))),
            Kind::VarChar => Cell::Text(letters(1 + time_ms as usize % field.length as usize)),
            Kind::Numeric => {
                let digits = (field.length - u32::from(field.decimals > 0)).min(12);
                let units = random.i64(1 - 10_i64.pow(digits - 1)..10_i64.pow(digits));
                Cell::Numeric(rust_decimal::Decimal::new(units, field.decimals.into()))
            }
            Kind::Memo => Cell::Text(letters(memo_length)),
            Kind::Binary | Kind::Image => Cell::Bytes((0..memo_length).map(|_| random.u8(..)).collect()),
            Kind::Logical => Cell::Logical(random.bool()),
            Kind::ShortInt => Cell::Integer(random.i16(-i16::MAX..).into()),
            Kind::Integer => Cell::Integer(random.i32(-i32::MAX..)),
            Kind::Double | Kind::CurDouble => Cell::Double(f64::from(random.i32(..)) / 64.0),
            Kind::Money => Cell::Money(random.i64(-i64::MAX..)),
            Kind::Date => Cell::Date(day),
            Kind::Time => Cell::Time(time_ms),
            Kind::TimeStamp => Cell::TimeStamp(day, time_ms),
        }
    }
}
