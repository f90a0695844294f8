//! Several connections on one real table, held against a plain map.

mod contention;
mod interleaving;
mod limits;
mod recovery;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use tempfile::TempDir;

use super::*;
use crate::error::Result;
use crate::format::Layout;
use crate::os::RealOs;
use crate::value::{CodePage, Value};

const FIELDS: &str = "id,Integer;name,Character,60;note,Memo;serial,AutoInc";
const NOTE: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Item {
    id: i64,
    name: String,
    note: Vec<u8>,
}

/// By record number.
type Items = BTreeMap<u32, Item>;

impl Item {
    fn random(random: &mut Rng, id: i64) -> Self {
        let name = (0..random.usize(1..=60)).map(|_| random.char('a'..='c')).collect();
        let note = vec![random.u8(b'a'..=b'z'); random.usize(..6000) >> random.u8(..14)];
        Self { id, name, note }
    }
}

/// A folder with an empty table, and its three tags: unique, descending and conditional.
fn new_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut database = database(folder.path(), &Settings::default());
    let path = table_in(folder.path());
    database.create_table(&path, &NewFiles::new(FIELDS, CodePage::WESTERN, Default::default(), 0).unwrap()).unwrap();
    let id = database.open(&path, OpenOptions::default()).unwrap();
    for (tag, expression, condition) in [("ID", "id", ""), ("NAME", "name", ""), ("HIGH", "id", "id > 100")] {
        let (unique, descending) = (tag == "ID", tag == "NAME");
        let (tag, expression, condition) = (tag.into(), expression.into(), condition.into());
        let definition = OrderDefinition { tag, expression, condition, unique, descending, ..Default::default() };
        database.create_order(id, None, &definition, 0, &mut Unwatched).unwrap();
    }
    folder
}

fn table_in(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap().join("items.adt")
}

fn database(folder: &Path, settings: &Settings) -> Database {
    Database::for_folder(RealOs::shared(), Arc::new(settings.clone()), &folder.canonicalize().unwrap()).unwrap()
}

#[track_caller]
fn assert_sound(folder: &Path) {
    assert_eq!(check_free(RealOs::shared(), Arc::default(), folder), Ok(Vec::new()));
}

struct User {
    database: Database,
    cursor: CursorId,
    layout: Arc<Layout>,
    row: Row,
}

impl User {
    fn new(folder: &Path, settings: &Settings) -> Self {
        let mut database = database(folder, settings);
        let cursor = database.open(&table_in(folder), OpenOptions::default()).unwrap();
        Self { layout: database.facts(cursor).unwrap().layout, database, cursor, row: Row::default() }
    }

    /// Appends when there is no `number`. Returns the record's number.
    fn put(&mut self, number: Option<u32>, item: &Item) -> Result<u32> {
        match number {
            Some(number) => {
                self.go(None, Move::Record(number));
                self.database.edit(self.cursor, &mut self.row)?;
            }
            None => self.database.append(self.cursor, &mut self.row)?,
        }
        self.layout.set(&mut self.row.record, 0, &Value::Integer(item.id))?;
        self.layout.set(&mut self.row.record, 1, &Value::Text(item.name.clone()))?;
        let memos = [MemoEdit { field: NOTE, content: item.note.clone() }];
        let written = self.database.write(self.cursor, &mut self.row, &memos, &mut Unwatched);
        written.map(|()| self.row.number).inspect_err(|_| self.database.cancel(self.cursor, &mut self.row).unwrap())
    }

    fn delete(&mut self, number: u32) -> Result<()> {
        self.go(None, Move::Record(number));
        self.database.delete(self.cursor, &mut self.row, &mut Unwatched)
    }

    fn go(&mut self, order: Option<OrderId>, to: Move) -> u32 {
        self.database.go(self.cursor, order, to, &mut self.row).unwrap();
        self.row.number
    }

    fn numbers(&mut self, order: Option<OrderId>, start: Move, step: i32) -> Vec<u32> {
        let first = self.go(order, start);
        let numbers = std::iter::successors(Some(first), |_| Some(self.go(order, Move::Skip(step))));
        numbers.take_while(|number| *number != 0).collect()
    }

    fn items(&mut self) -> Items {
        let numbers = self.numbers(None, Move::Top, 1);
        numbers.into_iter().map(|number| (number, self.item(number))).collect()
    }

    fn item(&mut self, number: u32) -> Item {
        self.go(None, Move::Record(number));
        let field = |field| self.layout.get(&self.row.record, field).unwrap();
        let (Value::Integer(id), Value::Text(name)) = (field(0), field(1)) else {
            panic!("record {number} has a NULL")
        };
        let note = self.database.read_memo(self.cursor, NOTE, &self.row).unwrap();
        Item { id, name: name.trim_end().to_owned(), note }
    }

    #[track_caller]
    fn assert_sees(&mut self, expected: &Items) {
        assert!(self.items() == *expected, "the records differ");
        assert_eq!(self.database.count(self.cursor, None), Ok(expected.len() as u32));
        for order in self.database.orders(self.cursor).unwrap() {
            let mut numbers: Vec<u32> = expected.keys().copied().collect();
            if order.definition.tag == "NAME" {
                numbers.sort_by_key(|number| &expected[number].name);
                numbers.reverse();
            } else {
                numbers.retain(|number| order.definition.unique || expected[number].id > 100);
                numbers.sort_by_key(|number| expected[number].id);
            }
            assert_eq!(self.database.count(self.cursor, Some(order.id)), Ok(numbers.len() as u32));
            assert_eq!(self.numbers(Some(order.id), Move::Top, 1), numbers, "{}", order.definition.tag);
            numbers.reverse();
            assert_eq!(self.numbers(Some(order.id), Move::Bottom, -1), numbers, "{} backwards", order.definition.tag);
        }
    }
}
