//! Runs SQL through the exports, and gives results as text.
//!
//! A row is its cells with `|` between them. NULL is `NULL`, a logical `true` or `false`, a date `2024-01-31`, a time
//! `13:05:00` (with `.250` if it has milliseconds), and bytes are hexadecimal. Text has no trailing spaces, and exact
//! numbers keep their decimals.
#![allow(unsafe_code)]

use std::path::PathBuf;
use std::thread;

use jiff::civil::{Time, date};
use jiff::{SignedDuration, Span};
use rust_decimal::Decimal;
use tempfile::TempDir;

use crate::support::exports::{EXPORTS, Handle};
use crate::support::library::{Connection, TEXT_LIMIT, call, get, get_text, last_error, numbered, yes};

const ADS_RESPECTFILTERS: u16 = 1;
const ADS_RTRIM: u16 = 2;
const ADS_BYTE_LENGTH: u32 = 1;
const SQL_FAILED: u32 = 7200;
const JULIAN_DAY_OF_2000: i32 = 2_451_545;

/// By the vendor's numbers, from 1.
#[rustfmt::skip]
const TYPE_NAMES: [&str; 29] = [
    "Logical", "Numeric", "Date", "Char", "Memo", "Blob", "Image", "OldVarChar", "CompactDate", "Double", "Integer",
    "Short", "Time", "TimeStamp", "AutoInc", "Raw", "CurDouble", "Money", "LongInt", "CIChar", "RowVersion", "ModTime",
    "VarChar", "VarBinary", "System", "NChar", "NVarChar", "NMemo", "GUID",
];

/// A connection to a new, temporary folder.
pub struct Database {
    pub connection: Connection,
    /// Of the folder or the dictionary, for a second connection or the `deuce` program.
    pub path: PathBuf,
    _folder: TempDir,
}

impl Database {
    pub fn of_free_tables() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { connection: Connection::open(folder.path()), path: folder.path().to_owned(), _folder: folder }
    }

    pub fn with_dictionary() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.add");
        Self { connection: Connection::create_dictionary(&path), path, _folder: folder }
    }
}

impl std::ops::Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

#[derive(Debug)]
pub struct Failure {
    /// What follows `NativeError = `, or the call's own code if that is not 7200.
    pub native_code: u32,
    pub text: String,
}

fn outcome(code: u32) -> Result<(), Failure> {
    if code == 0 {
        return Ok(());
    }
    let text = last_error();
    let native = || text.split_once("NativeError = ")?.1.split_once(';')?.0.parse().ok();
    let native_code =
        if code == SQL_FAILED { native().unwrap_or_else(|| panic!("no native code: {text}")) } else { code };
    Err(Failure { native_code, text })
}

#[track_caller]
fn succeeded<T>(outcome: Result<T, Failure>, sql: &str) -> T {
    match outcome {
        Ok(value) => value,
        Err(failure) => panic!("{sql}\n{}", failure.text),
    }
}

fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// Each of these uses a statement of its own.
impl Connection {
    pub fn statement(&self) -> Statement<'_> {
        Statement { handle: get!(AdsCreateSQLStatement(self.0)), _connection: self }
    }

    #[track_caller]
    pub fn run(&self, sql: &str) {
        succeeded(self.statement().execute_direct(sql), sql);
    }

    /// Gives the number of rows affected.
    #[track_caller]
    pub fn change(&self, sql: &str) -> u32 {
        let statement = self.statement();
        succeeded(statement.execute_direct(sql), sql);
        statement.rows_affected()
    }

    /// No rows, if the statement gives no cursor.
    pub fn try_rows(&self, sql: &str) -> Result<Vec<String>, Failure> {
        self.statement().execute_direct(sql).map(|cursor| cursor.map_or_else(Vec::new, |cursor| cursor.rows()))
    }

    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.statement().query(sql).rows()
    }

    /// The only row.
    #[track_caller]
    pub fn row(&self, sql: &str) -> String {
        let mut rows = self.rows(sql);
        assert_eq!(rows.len(), 1, "{sql} gave {rows:?}");
        rows.remove(0)
    }

    /// See [`Cursor::columns`].
    #[track_caller]
    pub fn columns(&self, sql: &str) -> Vec<String> {
        self.statement().query(sql).columns()
    }

    /// Gives the error's text.
    #[track_caller]
    pub fn fails(&self, sql: &str, native_code: u32) -> String {
        let Err(failure) = self.try_rows(sql) else { panic!("{sql}\nwas to fail with {native_code}") };
        assert_eq!(failure.native_code, native_code, "{sql}\n{}", failure.text);
        failure.text
    }
}

pub struct Statement<'connection> {
    pub handle: Handle,
    _connection: &'connection Connection,
}

impl Statement<'_> {
    fn opened(&self, execute: impl FnOnce(*mut Handle) -> u32) -> Result<Option<Cursor<'_>>, Failure> {
        let mut handle = 0;
        outcome(execute(&mut handle)).map(|()| (handle != 0).then(|| Cursor { handle, _statement: self }))
    }

    pub fn execute_direct(&self, sql: &str) -> Result<Option<Cursor<'_>>, Failure> {
        self.opened(|cursor| unsafe { (EXPORTS.AdsExecuteSQLDirectW)(self.handle, wide(sql).as_ptr(), cursor) })
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> Cursor<'_> {
        let Some(cursor) = succeeded(self.execute_direct(sql), sql) else { panic!("{sql}\ngave no cursor") };
        cursor
    }

    pub fn prepare(&self, sql: &str) {
        call!(AdsPrepareSQLW(self.handle, wide(sql).as_ptr()));
    }

    /// Runs what was prepared.
    pub fn execute(&self) -> Result<Option<Cursor<'_>>, Failure> {
        self.opened(|cursor| unsafe { (EXPORTS.AdsExecuteSQL)(self.handle, cursor) })
    }

    /// A parameter's `index` counts from 0.
    pub fn bind_integer(&self, index: usize, value: i64) {
        call!(AdsSetLongLong(self.handle, numbered(index), value));
    }

    pub fn bind_text(&self, index: usize, text: &str) {
        let units = wide(text);
        call!(AdsSetStringW(self.handle, numbered(index), units.as_ptr(), units.len() as u32 - 1));
    }

    pub fn bind_null(&self, index: usize) {
        call!(AdsSetNull(self.handle, numbered(index)));
    }

    /// For the free tables that it opens, and all that it creates.
    pub fn set_table_type(&self, table_type: u16) {
        call!(AdsStmtSetTableType(self.handle, table_type));
    }

    pub fn rows_affected(&self) -> u32 {
        get!(AdsGetRecordCount(self.handle, ADS_RESPECTFILTERS))
    }
}

impl Drop for Statement<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            call!(AdsCloseSQLStatement(self.handle));
        }
    }
}

pub struct Cursor<'statement> {
    pub handle: Handle,
    _statement: &'statement Statement<'statement>,
}

impl Cursor<'_> {
    pub fn is_live(&self) -> bool {
        let is_live: u8 = get!(AdsSqlPeekStatement(self.handle));
        is_live != 0
    }

    fn column_count(&self) -> usize {
        let count: u16 = get!(AdsGetNumFields(self.handle));
        count.into()
    }

    fn type_name(&self, index: usize) -> &'static str {
        let code: u16 = get!(AdsGetFieldType(self.handle, numbered(index)));
        TYPE_NAMES[usize::from(code) - 1]
    }

    /// Such as `id Integer`, `name Char(20)`, `price Numeric(8,2)` and `ratio Double(2)`.
    pub fn columns(&self) -> Vec<String> {
        let describe = |index: usize| {
            let (name, kind) = (get_text!(AdsGetFieldName(self.handle, index as u16 + 1)), self.type_name(index));
            let length: u32 = get!(AdsGetFieldLength(self.handle, numbered(index)));
            let decimals: u16 = get!(AdsGetFieldDecimals(self.handle, numbered(index)));
            match kind {
                "Numeric" => format!("{name} {kind}({length},{decimals})"),
                "Double" | "CurDouble" if decimals > 0 => format!("{name} {kind}({decimals})"),
                _ if kind.ends_with("Char") || matches!(kind, "Raw" | "VarBinary") => {
                    format!("{name} {kind}({length})")
                }
                _ => format!("{name} {kind}"),
            }
        };
        (0..self.column_count()).map(describe).collect()
    }

    /// From the top.
    pub fn rows(&self) -> Vec<String> {
        call!(AdsGotoTop(self.handle));
        let mut rows = Vec::new();
        while !yes(get!(AdsAtEOF(self.handle))) {
            rows.push(self.row());
            call!(AdsSkip(self.handle, 1));
        }
        rows
    }

    pub fn row(&self) -> String {
        (0..self.column_count()).map(|index| self.cell(index)).collect::<Vec<_>>().join("|")
    }

    pub fn cell(&self, index: usize) -> String {
        let (cursor, field) = (self.handle, numbered(index));
        if yes(get!(AdsIsNull(cursor, field))) {
            return "NULL".to_owned();
        }
        let day = || {
            let julian: i32 = get!(AdsGetJulian(cursor, field));
            date(2000, 1, 1) + Span::new().days(julian - JULIAN_DAY_OF_2000)
        };
        let time = || {
            let ms: i32 = get!(AdsGetMilliseconds(cursor, field));
            let time = Time::midnight() + SignedDuration::from_millis(ms.into());
            if ms % 1000 == 0 { time.to_string() } else { format!("{time:.3}") }
        };
        let mut length: u32 = get!(AdsGetDataLength(cursor, field, ADS_BYTE_LENGTH));
        match self.type_name(index) {
            "Logical" => yes(get!(AdsGetLogical(cursor, field))).to_string(),
            "Double" | "CurDouble" => f64::to_string(&get!(AdsGetDouble(cursor, field))),
            "Money" => Decimal::new(get!(AdsGetMoney(cursor, field)), 4).to_string(),
            "Numeric" => self.text(index, length).trim().parse::<Decimal>().unwrap().to_string(),
            "Date" => day().to_string(),
            "Time" => time(),
            "TimeStamp" | "ModTime" => format!("{} {}", day(), time()),
            "Blob" | "Image" | "Raw" | "VarBinary" => {
                let mut bytes = vec![0; length as usize];
                call!(AdsGetFieldRaw(cursor, field, bytes.as_mut_ptr(), &mut length));
                hex::encode(&bytes[..length as usize])
            }
            _ => self.text(index, length),
        }
    }

    fn text(&self, index: usize, stored_length: u32) -> String {
        let mut length = stored_length + 64;
        let mut units = vec![0; length as usize];
        call!(AdsGetFieldW(self.handle, numbered(index), units.as_mut_ptr(), &mut length, ADS_RTRIM));
        String::from_utf16(&units[..length as usize]).unwrap()
    }
}

impl Drop for Cursor<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            call!(AdsCloseTable(self.handle));
        }
    }
}
