//! The SQL that PostgreSQL and DuckDB share. In it, the table is `stored` and our rows are `given`.

use std::collections::{BTreeMap, HashMap};

use ace::codes::{AE_INVALID_OBJECT_NAME, AE_PRECISION_LOST, DEUCE_WRONG_ROW_COUNT};
use ace::error::Result;
use ace::fail;
use ace::replication::sink::{
    Change, Column, ColumnType, Condition, Role, Row, Sink, StoredColumn, Table, Visitor, Write,
};
use ace::value::{CodePage, Value};

use super::database::{Database, Given, list};
use super::fit;

/// The table with each subscription's record.
const POSITIONS: &str = "deuce_positions";
/// Held while tables are made or changed. No subscription has this id.
const STRUCTURE_LOCK: u64 = 0;

pub struct Relational<D> {
    database: D,
    positions: Table,
    /// Forgotten when a `begin` fails, since a teardown may have dropped the table.
    has_positions: bool,
    subscription: u64,
    has_record: bool,
    /// The columns of each table, as they were when it was last prepared.
    prepared: HashMap<String, Vec<StoredColumn>>,
}

fn kinds(table: &Table, columns: &[usize]) -> Vec<ColumnType> {
    columns.iter().map(|&column| table.columns[column].kind).collect()
}

fn id_value(subscription: u64) -> Value {
    Value::Text(format!("{subscription:016x}"))
}

impl<D: Database> Relational<D> {
    pub fn new(database: D) -> Self {
        let text = |name: &str| Column { name: name.into(), kind: ColumnType::Text, is_required: true, field: None };
        let columns = vec![text("subscription"), text("record")];
        let (name, role, code_page) = (POSITIONS.into(), Role::Current, CodePage::WESTERN);
        let positions = Table { name, role, columns, key: vec![0], lookup: vec![0], code_page };
        Self { database, positions, has_positions: false, subscription: 0, has_record: false, prepared: HashMap::new() }
    }

    fn stored(&self, table: &Table, column: usize) -> String {
        format!("stored.{}", self.database.column(&table.columns[column].name))
    }

    fn definition(&self, column: &Column) -> String {
        format!("{} {}", self.database.column(&column.name), self.database.type_name(column.kind))
    }

    fn select(&self, table: &Table, columns: &[usize]) -> String {
        let shown = |&column: &usize| self.database.readable(self.stored(table, column), table.columns[column].kind);
        format!("SELECT {} FROM {} AS stored", list(columns.iter().map(shown)), self.database.table(&table.name))
    }

    /// Groups of `rows`, each with the condition that finds them by `key`. The rows have values for `columns`.
    /// `IS NOT DISTINCT FROM` would use no index, so rows are grouped by which parts of their key are NULL.
    fn matches<'r>(
        &self,
        table: &Table,
        key: &[usize],
        columns: &[usize],
        rows: &'r [Row],
    ) -> Vec<(String, Given<'r>)> {
        let places: Vec<_> = key.iter().filter_map(|part| columns.iter().position(|column| column == part)).collect();
        let mut groups: BTreeMap<Vec<usize>, Vec<&Row>> = BTreeMap::new();
        for row in rows {
            groups
                .entry(places.iter().copied().filter(|&place| row[place] == Value::Null).collect())
                .or_default()
                .push(row);
        }
        let finding = |(nulls, rows): (Vec<usize>, _)| {
            let tests = places.iter().map(|place| match self.stored(table, columns[*place]) {
                stored if nulls.contains(place) => format!("{stored} IS NULL"),
                stored => format!("{stored} = given.c{place}"),
            });
            (tests.collect::<Vec<_>>().join(" AND "), Given { kinds: kinds(table, columns), rows })
        };
        groups.into_iter().map(finding).collect()
    }

    /// A WHERE clause or nothing, and the one row that it must be given.
    fn filter(&self, table: &Table, conditions: &[Condition]) -> (String, Vec<ColumnType>, Row) {
        let parts = conditions.iter().map(|condition| match condition {
            Condition::Equal(column, value) => (*column, "=", value),
            Condition::Below(column, value) => (*column, "<", value),
        });
        let kinds: Vec<_> = parts.clone().map(|(column, ..)| table.columns[column].kind).collect();
        let relation = self.database.relation(&Given { kinds: kinds.clone(), rows: Vec::new() });
        let tests = parts.clone().enumerate().map(|(place, (column, operator, _))| {
            let word = if place == 0 { "WHERE" } else { "AND" };
            format!(" {word} {} {operator} (SELECT c{place} FROM {relation})", self.stored(table, column))
        });
        (tests.collect(), kinds, parts.map(|(.., value)| value.clone()).collect())
    }

    fn find(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()> {
        for (test, given) in self.matches(table, &table.lookup, &table.lookup, sought) {
            let query = format!("{}, {} WHERE {test}", self.select(table, columns), self.database.relation(&given));
            self.database.read(&query, &given, &kinds(table, columns), visit)?;
        }
        Ok(())
    }

    /// The statement must change one row for each that it is given.
    fn change(&mut self, table: &Table, statement: &str, given: &Given) -> Result<()> {
        let (changed, expected) = (self.database.run(statement, given)?, given.rows.len() as u64);
        if changed != expected {
            fail!(DEUCE_WRONG_ROW_COUNT, "{expected} identities matched {changed} rows of \"{}\"", table.name);
        }
        Ok(())
    }

    fn delete(&mut self, table: &Table, keys: &[Row]) -> Result<()> {
        for (test, given) in self.matches(table, &table.key, &table.key, keys) {
            let (name, relation) = (self.database.table(&table.name), self.database.relation(&given));
            self.change(table, &format!("DELETE FROM {name} AS stored USING {relation} WHERE {test}"), &given)?;
        }
        Ok(())
    }

    fn update(&mut self, table: &Table, rows: &[Row]) -> Result<()> {
        if self.database.replaces_rows(table)? {
            let key_of = |row: &Row| table.key.iter().map(|&column| row[column].clone()).collect();
            self.delete(table, &rows.iter().map(key_of).collect::<Vec<_>>())?;
            return self.database.insert(&table.name, &table.columns, rows);
        }
        let all: Vec<_> = (0..table.columns.len()).collect();
        let is_set = |column: &&usize| !table.key.contains(column) || table.key.len() == all.len();
        let assign =
            |&column: &usize| format!("{} = given.c{column}", self.database.column(&table.columns[column].name));
        let assignments = list(all.iter().filter(is_set).map(assign));
        for (test, given) in self.matches(table, &table.key, &all, rows) {
            let (name, relation) = (self.database.table(&table.name), self.database.relation(&given));
            let statement = format!("UPDATE {name} AS stored SET {assignments} FROM {relation} WHERE {test}");
            self.change(table, &statement, &given)?;
        }
        Ok(())
    }

    /// Gets ready for work on the table's rows. Returns it with the stored types, if those are others.
    fn enter(&mut self, table: &Table) -> Result<Option<Table>> {
        self.database.make_room_for(table)?;
        fit::as_stored(&self.database, table, self.prepared.get(&table.name).map_or(&[], Vec::as_slice))
    }

    fn at_length<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.database.allow_long_work(true);
        let outcome = work(self);
        self.database.allow_long_work(false);
        outcome
    }

    fn restructure(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outcome = self.database.begin(STRUCTURE_LOCK).and_then(|()| self.at_length(work));
        outcome.and_then(|()| self.database.commit()).inspect_err(|_| drop(self.database.rollback()))
    }

    fn create_if_absent(&mut self, table: &Table) -> Result<()> {
        if self.database.describe(&table.name)?.is_some() {
            return Ok(());
        }
        // IF NOT EXISTS would need the right to create one.
        if !self.database.has_schema()? {
            self.database.execute(&format!("CREATE SCHEMA {}", self.database.schema()))?;
        }
        let define = |column: &Column| self.definition(column) + if column.is_required { " NOT NULL" } else { "" };
        let (name, columns) = (self.database.table(&table.name), list(table.columns.iter().map(define)));
        self.database.execute(&format!("CREATE TABLE {name} ({columns})"))?;
        self.database.make_indexes(table, true)?;
        self.database.note_columns(table)
    }

    /// A cast may round or respell, so it is made only between kindred types, and if every value comes back as it was.
    fn retype(&mut self, table: &Table, column: &Column) -> Result<String> {
        let (name, new) = (self.database.column(&column.name), self.database.type_name(column.kind));
        let stored = self.database.describe(&table.name)?.unwrap_or_default();
        let old = stored.into_iter().find(|own| own.name == column.name).map(|own| own.type_name);
        let is_kindred = |old: &String| fit::kind_of(old, column).is_some_and(|old| fit::casts_alike(old, column.kind));
        let (cast, differs) = match old.filter(is_kindred) {
            Some(old) => (&*name, format!("CAST(CAST({name} AS {new}) AS {old}) IS DISTINCT FROM {name}")),
            None => ("NULL", format!("{name} IS NOT NULL")),
        };
        let query = format!("SELECT 1 FROM {} WHERE {differs} LIMIT 1", self.database.table(&table.name));
        self.database.read(&query, &Given::default(), &[ColumnType::Integer], &mut |_| {
            let place = format!("column \"{}\" of \"{}\"", column.name, table.name);
            fail!(AE_PRECISION_LOST, "a cast would change values of {place}; at the target, change it to {new}")
        })?;
        Ok(format!("ALTER COLUMN {name} TYPE {new} USING CAST({cast} AS {new})"))
    }

    fn read_record(&mut self) -> Result<Option<String>> {
        let (positions, mut record) = (self.positions.clone(), None);
        if !self.has_positions && self.database.describe(POSITIONS)?.is_none() {
            self.restructure(|this| this.create_if_absent(&positions))?;
        }
        self.database.begin(self.subscription)?;
        self.fetch(&positions, &[1], &[vec![id_value(self.subscription)]], &mut |row| {
            record = row[0].to_text().map(String::from);
            Ok(())
        })?;
        Ok(record)
    }
}

impl<D: Database> Sink for Relational<D> {
    fn ping(&mut self) -> Result<()> {
        self.database.ping()
    }

    fn idle(&mut self) {
        self.database.idle();
    }

    fn begin(&mut self, subscription: u64) -> Result<Option<String>> {
        self.subscription = subscription;
        let record = self.read_record();
        (self.has_positions, self.has_record) = (record.is_ok(), matches!(record, Ok(Some(_))));
        record
    }

    fn records(&mut self) -> Result<Vec<String>> {
        let mut records = Vec::new();
        self.scan(&self.positions.clone(), &[1], &[], &mut |row| {
            records.extend(row[0].to_text().map(String::from));
            Ok(())
        })?;
        Ok(records)
    }

    fn commit(&mut self, record: &str) -> Result<()> {
        let rows = vec![vec![id_value(self.subscription), Value::Text(record.into())]];
        let write = match self.has_record {
            true => Write { updates: rows, ..Write::default() },
            false => Write { inserts: rows, ..Write::default() },
        };
        self.write(&self.positions.clone(), &write)?;
        self.database.commit()
    }

    fn rollback(&mut self) -> Result<()> {
        self.database.rollback()
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        if table.eq_ignore_ascii_case(POSITIONS) {
            fail!(
                AE_INVALID_OBJECT_NAME,
                "the name {POSITIONS} is taken at the target; give the article another TARGET"
            );
        }
        self.database.describe(table)
    }

    fn type_name(&self, column: &Column) -> String {
        self.database.type_name(column.kind)
    }

    fn create(&mut self, table: &Table) -> Result<()> {
        self.restructure(|this| this.create_if_absent(table))
    }

    fn alter(&mut self, table: &Table, changes: &[Change]) -> Result<()> {
        self.restructure(|this| {
            this.database.make_room_for(table)?;
            for change in changes {
                let action = match change {
                    Change::Add(column) => format!("ADD COLUMN {}", this.definition(column)),
                    Change::Drop(name) => format!("DROP COLUMN {}", this.database.column(name)),
                    Change::Rename { from, to } => {
                        format!("RENAME COLUMN {} TO {}", this.database.column(from), this.database.column(to))
                    }
                    Change::Retype(column) => this.retype(table, column)?,
                };
                this.database.execute(&format!("ALTER TABLE {} {action}", this.database.table(&table.name)))?;
            }
            this.database.note_columns(table)
        })
    }

    fn prepare(&mut self, table: &Table) -> Result<()> {
        self.prepared.insert(table.name.clone(), self.database.describe(&table.name)?.unwrap_or_default());
        self.enter(table)?;
        self.at_length(|this| this.database.make_indexes(table, false))
    }

    fn fetch(&mut self, table: &Table, columns: &[usize], sought: &[Row], visit: Visitor) -> Result<()> {
        let Some(fitted) = self.enter(table)? else { return self.find(table, columns, sought, visit) };
        // What does not fit is not there.
        let sought: Vec<_> = sought.iter().filter_map(|row| fit::convert(&fitted, &table.lookup, row).ok()).collect();
        self.find(&fitted, columns, &sought, &mut |row| visit(fit::convert_back(table, columns, row)))
    }

    fn scan(&mut self, table: &Table, columns: &[usize], conditions: &[Condition], visit: Visitor) -> Result<()> {
        let fitted = self.enter(table)?;
        let stored = fitted.as_ref().unwrap_or(table);
        let (filter, given_kinds, row) = self.filter(table, conditions);
        let (query, given) = (self.select(stored, columns) + &filter, Given { kinds: given_kinds, rows: vec![&row] });
        let mut show = |row| visit(if fitted.is_some() { fit::convert_back(table, columns, row) } else { row });
        self.at_length(|this| this.database.read(&query, &given, &kinds(stored, columns), &mut show))
    }

    fn write(&mut self, table: &Table, write: &Write) -> Result<()> {
        let fitted = self.enter(table)?;
        let (table, write) = (fitted.as_ref().unwrap_or(table), fit::convert_write(fitted.as_ref(), write)?);
        self.delete(table, &write.deletes)?;
        if !write.updates.is_empty() {
            self.update(table, &write.updates)?;
        }
        if !write.inserts.is_empty() {
            self.database.insert(&table.name, &table.columns, &write.inserts)?;
        }
        Ok(())
    }

    fn purge(&mut self, table: &Table, conditions: &[Condition]) -> Result<()> {
        self.database.make_room_for(table)?;
        let (filter, kinds, row) = self.filter(table, conditions);
        let statement = format!("DELETE FROM {} AS stored{filter}", self.database.table(&table.name));
        self.at_length(|this| this.database.run(&statement, &Given { kinds, rows: vec![&row] })).map(drop)
    }

    fn teardown(&mut self, subscription: u64) -> Result<()> {
        self.has_positions = false;
        self.restructure(|this| {
            if this.database.describe(POSITIONS)?.is_none() {
                return Ok(());
            }
            this.database.exclude_others(POSITIONS)?;
            this.purge(&this.positions.clone(), &[Condition::Equal(0, id_value(subscription))])?;
            match this.records()?.len() {
                0 => this.database.execute(&format!("DROP TABLE {}", this.database.table(POSITIONS))),
                _ => Ok(()),
            }
        })
    }
}
