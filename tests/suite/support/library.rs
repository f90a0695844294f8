//! Connections and tables over the library's exports. A call that fails panics with the library's text.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;
use std::ptr::{null, without_provenance};
use std::{fs, thread};

use rust_decimal::Decimal;

use super::exports::{EXPORTS, Handle};

const ADS_LOCAL_SERVER: u16 = 1;
pub const ADS_NTX: u16 = 1;
pub const ADS_CDX: u16 = 2;
pub const ADS_ADT: u16 = 3;
pub const ADS_VFP: u16 = 4;
const ADS_ANSI: u16 = 1;
const ADS_PROPRIETARY_LOCKING: u16 = 1;
const ADS_IGNORERIGHTS: u16 = 2;
const ADS_IGNOREFILTERS: u16 = 2;
const ADS_SHARED: u32 = 4;
const ADS_UNIQUE: u32 = 1;
const ADS_COMPOUND: u32 = 2;
pub const TEXT_LIMIT: u16 = 1024;
const TAG_LIMIT: u16 = 50;

/// The types that the tests meet, under the names of the corpus.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Logical = 1,
    Numeric = 2,
    Date = 3,
    Character = 4,
    Memo = 5,
    Binary = 6,
    Image = 7,
    Double = 10,
    Integer = 11,
    ShortInt = 12,
    Time = 13,
    TimeStamp = 14,
    AutoInc = 15,
    CurDouble = 17,
    Money = 18,
    CICharacter = 20,
    VarChar = 23,
}

impl Kind {
    fn from_code(code: u16) -> Self {
        use Kind::*;
        let all = [
            Logical,
            Numeric,
            Date,
            Character,
            Memo,
            Binary,
            Image,
            Double,
            Integer,
            ShortInt,
            Time,
            TimeStamp,
            AutoInc,
            CurDouble,
            Money,
            CICharacter,
            VarChar,
        ];
        all.into_iter().find(|&kind| kind as u16 == code).unwrap_or_else(|| panic!("field type {code}"))
    }
}

/// Values of one type compare as index keys do, with NULL first.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Cell {
    Null,
    Logical(bool),
    Integer(i32),
    Double(f64),
    Money(i64),
    Numeric(Decimal),
    Date(i32),
    Time(i32),
    TimeStamp(i32, i32),
    /// In the ANSI code page. A fixed field is read without its trailing spaces.
    Text(Vec<u8>),
    Bytes(Vec<u8>),
}

pub type Row = Vec<Cell>;

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub length: u32,
    pub decimals: u16,
    pub is_nullable: bool,
}

impl Field {
    /// Whether a DBF has no value in it while it is blank.
    pub fn has_blank(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Numeric | Date | Logical | TimeStamp | Memo | Binary | Image)
    }
}

#[derive(Clone, Debug)]
pub struct Order {
    pub handle: Handle,
    pub name: String,
    pub expression: String,
    pub condition: String,
    pub key_length: u16,
    pub unique: bool,
    pub descending: bool,
}

pub fn last_error() -> String {
    let (mut code, mut text, mut length) = (0, [0; TEXT_LIMIT as usize], TEXT_LIMIT);
    unsafe { (EXPORTS.AdsGetLastError)(&mut code, text.as_mut_ptr(), &mut length) };
    String::from_utf8_lossy(&text[..length.min(TEXT_LIMIT).into()]).into_owned()
}

/// A text argument, which lives to the end of the statement.
macro_rules! c_text {
    ($text:expr) => {
        format!("{}\0", $text).as_ptr()
    };
}

macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        let code = unsafe { (EXPORTS.$name)($($argument),*) };
        assert!(code == 0, "{} gave {code}: {}", stringify!($name), last_error());
    }};
}

/// Calls a function whose last argument receives the answer.
macro_rules! get {
    ($name:ident($($argument:expr),*)) => {{
        let mut answer = Default::default();
        call!($name($($argument,)* &mut answer));
        answer
    }};
}

macro_rules! get_text {
    ($name:ident($($argument:expr),*)) => {{
        let (mut text, mut length) = ([0; TEXT_LIMIT as usize], TEXT_LIMIT);
        call!($name($($argument,)* text.as_mut_ptr(), &mut length));
        String::from_utf8(text[..length.into()].to_vec()).unwrap()
    }};
}

#[allow(unused_imports, reason = "the benchmarks share this file")]
pub(crate) use {c_text, call, get, get_text};

pub fn yes(flag: u16) -> bool {
    flag != 0
}

/// `ADSFIELD` of the field at `index`, counted from 0.
pub fn numbered(index: usize) -> *const u8 {
    without_provenance(index + 1)
}

pub struct Connection(pub Handle);

impl Connection {
    /// To a folder or a dictionary.
    pub fn open(path: &Path) -> Self {
        Self(get!(AdsConnect60(c_text!(path.display()), ADS_LOCAL_SERVER, c_text!("adssys"), c_text!(""), 0)))
    }

    pub fn create_dictionary(path: &Path) -> Self {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        Self(get!(AdsDDCreate(c_text!(path.display()), 0, null())))
    }

    /// Each index is a tag, its key, and whether it is unique.
    pub fn create_table(&self, name: &str, fields: &str, indexes: &[(&str, &str, bool)]) {
        self.create_table_of_type(name, ADS_ADT, fields, indexes);
    }

    pub fn create_table_of_type(&self, name: &str, table_type: u16, fields: &str, indexes: &[(&str, &str, bool)]) {
        let table = get!(AdsCreateTable(
            self.0,
            c_text!(name),
            null(),
            table_type,
            ADS_ANSI,
            ADS_PROPRIETARY_LOCKING,
            ADS_IGNORERIGHTS,
            0,
            c_text!(fields)
        ));
        for &(tag, key, unique) in indexes {
            let options = ADS_COMPOUND | if unique { ADS_UNIQUE } else { 0 };
            call!(AdsCreateIndex61(table, null(), c_text!(tag), c_text!(key), null(), null(), options, 0, &mut 0));
        }
        call!(AdsCloseTable(table));
    }

    pub fn add_table(&self, name: &str, file: &Path) {
        call!(AdsDDAddTable(self.0, c_text!(name), c_text!(file.display()), ADS_ADT, ADS_ANSI, null(), null()));
    }

    pub fn remove_table(&self, name: &str) {
        call!(AdsDDRemoveTable(self.0, c_text!(name), 0));
    }

    pub fn table(&self, name: &str) -> Table<'_> {
        self.table_of_type(name, ADS_ADT)
    }

    pub fn table_of_type(&self, name: &str, table_type: u16) -> Table<'_> {
        let handle = get!(AdsOpenTable(
            self.0,
            c_text!(name),
            null(),
            table_type,
            ADS_ANSI,
            ADS_PROPRIETARY_LOCKING,
            ADS_IGNORERIGHTS,
            ADS_SHARED
        ));
        let count: u16 = get!(AdsGetNumFields(handle));
        let field = |index: u16| Field {
            name: get_text!(AdsGetFieldName(handle, index + 1)),
            kind: Kind::from_code(get!(AdsGetFieldType(handle, numbered(index.into())))),
            length: get!(AdsGetFieldLength(handle, numbered(index.into()))),
            decimals: get!(AdsGetFieldDecimals(handle, numbered(index.into()))),
            is_nullable: yes(get!(AdsIsNullable(handle, numbered(index.into())))),
        };
        Table {
            handle,
            fields: (0..count).map(field).collect(),
            is_dbf: table_type != ADS_ADT,
            connection: PhantomData,
        }
    }

    /// Runs `EXECUTE PROCEDURE` with a call such as `sp_CreatePublication('stock')`.
    pub fn execute(&self, procedure_call: &str) {
        let statement = get!(AdsCreateSQLStatement(self.0));
        call!(AdsExecuteSQLDirect(statement, c_text!(format!("EXECUTE PROCEDURE {procedure_call}")), &mut 0));
        call!(AdsCloseSQLStatement(statement));
    }

    /// Publishes tables, each with its identity columns, to a target under the subscription `branch`.
    pub fn replicate(&self, tables: &[(impl AsRef<str>, impl AsRef<str>)], target: &str) {
        self.execute("sp_CreatePublication('stock')");
        for (table, identity) in tables {
            self.execute(&format!("sp_CreateArticle('stock', '{0}', '{0}', '{1}')", table.as_ref(), identity.as_ref()));
        }
        self.execute(&format!("sp_CreateSubscription('branch', 'stock', '{target}', 'adssys', '')"));
    }

    pub fn begin(&self) {
        call!(AdsBeginTransaction(self.0));
    }

    pub fn commit(&self) {
        call!(AdsCommitTransaction(self.0));
    }

    pub fn roll_back(&self) {
        call!(AdsRollbackTransaction(self.0));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if !thread::panicking() {
            call!(AdsDisconnect(self.0));
        }
    }
}

/// It stays open as long as its connection.
pub struct Table<'connection> {
    pub handle: Handle,
    pub fields: Vec<Field>,
    pub is_dbf: bool,
    connection: PhantomData<&'connection Connection>,
}

impl Table<'_> {
    pub fn open_index(&self, file: &str) {
        let (mut handles, mut count) = ([0; TAG_LIMIT as usize], TAG_LIMIT);
        call!(AdsOpenIndex(self.handle, c_text!(file), handles.as_mut_ptr(), &mut count));
    }

    pub fn create_index(&self, file: &str, tag: &str, key: &str) {
        call!(AdsCreateIndex61(self.handle, c_text!(file), c_text!(tag), c_text!(key), null(), null(), 0, 0, &mut 0));
    }

    pub fn orders(&self) -> Vec<Order> {
        let (mut handles, mut count) = ([0; TAG_LIMIT as usize], TAG_LIMIT);
        call!(AdsGetAllIndexes(self.handle, handles.as_mut_ptr(), &mut count));
        let order = |&handle: &Handle| Order {
            handle,
            name: get_text!(AdsGetIndexName(handle)),
            expression: get_text!(AdsGetIndexExpr(handle)),
            condition: get_text!(AdsGetIndexCondition(handle)),
            key_length: get!(AdsGetKeyLength(handle)),
            unique: yes(get!(AdsIsIndexUnique(handle))),
            descending: yes(get!(AdsIsIndexDescending(handle))),
        };
        handles[..count.into()].iter().map(order).collect()
    }

    pub fn count(&self) -> u32 {
        get!(AdsGetRecordCount(self.handle, ADS_IGNOREFILTERS))
    }

    pub fn record_number(&self) -> u32 {
        get!(AdsGetRecordNum(self.handle, ADS_IGNOREFILTERS))
    }

    pub fn go_to(&self, record: u32) {
        call!(AdsGotoRecord(self.handle, record));
    }

    /// Stops on each record of an order, or of the table itself, from the top.
    pub fn forwards(&self, order: Handle) -> impl Iterator<Item = u32> {
        (0..).map_while(move |step| {
            if step == 0 {
                call!(AdsGotoTop(order))
            } else {
                call!(AdsSkip(order, 1))
            }
            (!yes(get!(AdsAtEOF(self.handle)))).then(|| self.record_number())
        })
    }

    pub fn backwards(&self, order: Handle) -> impl Iterator<Item = u32> {
        (0..).map_while(move |step| {
            if step == 0 {
                call!(AdsGotoBottom(order))
            } else {
                call!(AdsSkip(order, -1))
            }
            (!yes(get!(AdsAtBOF(self.handle)))).then(|| self.record_number())
        })
    }

    pub fn is_deleted(&self) -> bool {
        yes(get!(AdsIsRecordDeleted(self.handle)))
    }

    /// Those that are not deleted, by record number.
    pub fn rows(&self) -> BTreeMap<u32, Row> {
        self.forwards(self.handle).filter(|_| !self.is_deleted()).map(|record| (record, self.row())).collect()
    }

    /// In order of their values, for comparing tables whose record numbers differ.
    pub fn sorted_rows(&self) -> Vec<Row> {
        let mut rows: Vec<_> = self.rows().into_values().collect();
        rows.sort_by(|left, right| left.partial_cmp(right).unwrap());
        rows
    }

    pub fn row(&self) -> Row {
        (0..self.fields.len()).map(|index| self.cell(index)).collect()
    }

    pub fn cell(&self, index: usize) -> Cell {
        let (table, field) = (self.handle, numbered(index));
        let is_null = match &self.fields[index] {
            own if self.is_dbf && own.has_blank() => yes(get!(AdsIsEmpty(table, field))),
            own => (own.is_nullable || !self.is_dbf) && yes(get!(AdsIsNull(table, field))),
        };
        if is_null {
            return Cell::Null;
        }
        let text = |length: u32| {
            let (mut text, mut length) = (vec![0; length as usize + 1], length + 1);
            call!(AdsGetString(table, field, text.as_mut_ptr(), &mut length, 0));
            text.truncate(length as usize);
            text
        };
        match self.fields[index].kind {
            Kind::Logical => Cell::Logical(yes(get!(AdsGetLogical(table, field)))),
            Kind::Integer | Kind::ShortInt | Kind::AutoInc => Cell::Integer(get!(AdsGetLong(table, field))),
            Kind::Double | Kind::CurDouble => Cell::Double(get!(AdsGetDouble(table, field))),
            Kind::Money => Cell::Money(get!(AdsGetMoney(table, field))),
            Kind::Date => Cell::Date(get!(AdsGetJulian(table, field))),
            Kind::Time => Cell::Time(get!(AdsGetMilliseconds(table, field))),
            Kind::TimeStamp => {
                Cell::TimeStamp(get!(AdsGetJulian(table, field)), get!(AdsGetMilliseconds(table, field)))
            }
            Kind::Character | Kind::CICharacter => {
                Cell::Text(without_padding(&text(self.fields[index].length)).to_vec())
            }
            Kind::VarChar => Cell::Text(text(self.fields[index].length)),
            Kind::Numeric => {
                let digits = String::from_utf8(text(self.fields[index].length)).unwrap();
                let mut number: Decimal = digits.trim().parse().unwrap();
                number.rescale(self.fields[index].decimals.into());
                Cell::Numeric(number)
            }
            Kind::Memo => Cell::Text(text(get!(AdsGetMemoLength(table, field)))),
            Kind::Binary | Kind::Image => {
                let mut length: u32 = get!(AdsGetBinaryLength(table, field));
                let mut bytes = vec![0; length as usize];
                call!(AdsGetBinary(table, field, 0, bytes.as_mut_ptr(), &mut length));
                assert_eq!(length as usize, bytes.len());
                Cell::Bytes(bytes)
            }
        }
    }

    pub fn set(&self, index: usize, cell: &Cell) {
        let (table, field) = (self.handle, numbered(index));
        match *cell {
            Cell::Null if !self.fields[index].is_nullable => call!(AdsSetEmpty(table, field)),
            Cell::Numeric(value) => call!(AdsSetField(table, field, c_text!(value), value.to_string().len() as u32)),
            Cell::Null => call!(AdsSetNull(table, field)),
            Cell::Logical(value) => call!(AdsSetLogical(table, field, value.into())),
            Cell::Integer(value) => call!(AdsSetLong(table, field, value)),
            Cell::Double(value) => call!(AdsSetDouble(table, field, value)),
            Cell::Money(value) => call!(AdsSetMoney(table, field, value)),
            Cell::Date(day) => call!(AdsSetJulian(table, field, day)),
            Cell::Time(time_ms) => call!(AdsSetMilliseconds(table, field, time_ms)),
            Cell::TimeStamp(day, time_ms) => {
                self.set(index, &Cell::Date(day));
                self.set(index, &Cell::Time(time_ms));
            }
            Cell::Text(ref text) if text.is_empty() => self.set(index, &Cell::Text(b" ".to_vec())),
            Cell::Text(ref text) => call!(AdsSetString(table, field, text.as_ptr(), text.len() as u32)),
            Cell::Bytes(ref bytes) => {
                let (kind, length) = (self.fields[index].kind as u16, bytes.len() as u32);
                call!(AdsSetBinary(table, field, kind, length, 0, bytes.as_ptr(), length));
            }
        }
    }

    /// Begins a new record with all but the AutoInc of `row`.
    pub fn append(&self, row: &[Cell]) {
        call!(AdsAppendRecord(self.handle));
        let given = row.iter().enumerate().filter(|&(index, _)| self.fields[index].kind != Kind::AutoInc);
        given.for_each(|(index, cell)| self.set(index, cell));
    }

    pub fn write(&self) {
        call!(AdsWriteRecord(self.handle));
    }

    /// Writes a record that must be refused with `code`, and abandons it.
    pub fn write_fails(&self, code: u32) {
        assert_eq!(unsafe { (EXPORTS.AdsWriteRecord)(self.handle) }, code, "{}", last_error());
        call!(AdsCancelUpdate(self.handle));
    }

    pub fn delete(&self) {
        call!(AdsDeleteRecord(self.handle));
        self.write();
    }
}

pub fn without_padding(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}
