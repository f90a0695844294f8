//! A safe way for Rust code to call the exports as a C program does. `deuce demo` goes through it.

use std::ffi::CString;
use std::ptr::null;

use super::constants::{ADS_ADT, ADS_ANSI, ADS_DEFAULT, ADS_IGNORERIGHTS, ADS_PROPRIETARY_LOCKING, ADS_TRIM};
use super::types::AdsHandle;
use super::*;
use crate::codes::{AE_INVALID_VALUE, AE_SUCCESS};
use crate::error::{Error, Result};

const FIELD_LIMIT_BYTES: usize = 4096;

/// Text for one call.
struct Text(CString);

impl Text {
    fn new(text: &str) -> Result<Self> {
        let bytes = host::ansi().encode(text)?;
        CString::new(bytes).map(Self).map_err(|_| Error::new(AE_INVALID_VALUE, "the text has a NUL in it"))
    }

    fn start(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }
}

fn check(code: u32) -> Result<()> {
    match code {
        AE_SUCCESS => Ok(()),
        _ => Err(guard::last_error().unwrap_or_else(|| Error::new(code, "the call failed"))),
    }
}

pub struct Connection(AdsHandle);

pub struct Table(AdsHandle);

// SAFETY, for all calls below: each pointer is null, or to a local that outlives the call.
impl Connection {
    pub fn create_dictionary(path: &str) -> Result<Self> {
        let (path, mut handle) = (Text::new(path)?, 0);
        check(unsafe { AdsDDCreate(path.start(), 0, null(), &mut handle) }).map(|()| Self(handle))
    }

    pub fn create_user(&self, name: &str, password: &str) -> Result<()> {
        let (name, password) = (Text::new(name)?, Text::new(password)?);
        check(unsafe { AdsDDCreateUser(self.0, null(), name.start(), password.start(), null()) })
    }

    pub fn create_table(&self, name: &str, fields: &str) -> Result<Table> {
        let (name, fields, mut handle) = (Text::new(name)?, Text::new(fields)?, 0);
        let (locking, rights) = (ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS);
        check(unsafe {
            AdsCreateTable(
                self.0,
                name.start(),
                null(),
                ADS_ADT,
                ADS_ANSI,
                locking,
                rights,
                0,
                fields.start(),
                &mut handle,
            )
        })?;
        Ok(Table(handle))
    }

    pub fn open_table(&self, name: &str) -> Result<Table> {
        let (name, mut handle) = (Text::new(name)?, 0);
        let (locking, rights) = (ADS_PROPRIETARY_LOCKING, ADS_IGNORERIGHTS);
        check(unsafe {
            AdsOpenTable(self.0, name.start(), null(), ADS_DEFAULT, ADS_ANSI, locking, rights, 0, &mut handle)
        })?;
        Ok(Table(handle))
    }

    pub fn execute(&self, script: &str) -> Result<()> {
        let (script, mut statement, mut cursor) = (Text::new(script)?, 0, 0);
        check(unsafe { AdsCreateSQLStatement(self.0, &mut statement) })?;
        let outcome = check(unsafe { AdsExecuteSQLDirect(statement, script.start(), &mut cursor) });
        outcome.and(check(AdsCloseSQLStatement(statement)))
    }

    pub fn transaction(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        check(AdsBeginTransaction(self.0))?;
        work().inspect_err(|_| _ = AdsRollbackTransaction(self.0))?;
        check(AdsCommitTransaction(self.0))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        AdsDisconnect(self.0);
    }
}

impl Table {
    pub fn append(&self) -> Result<()> {
        check(AdsAppendRecord(self.0))
    }

    pub fn go_to(&self, record: u32) -> Result<()> {
        check(AdsGotoRecord(self.0, record))
    }

    pub fn delete(&self) -> Result<()> {
        check(AdsDeleteRecord(self.0))
    }

    /// Sets these fields of the current record, and writes it.
    pub fn write(&self, values: &[(&str, &str)]) -> Result<()> {
        for (field, value) in values {
            let (field, value) = (Text::new(field)?, Text::new(value)?);
            check(unsafe { AdsSetField(self.0, field.start(), value.start(), value.0.count_bytes() as u32) })?;
        }
        check(AdsWriteRecord(self.0))
    }

    /// These fields of every record, as text.
    pub fn rows(&self, fields: &[&str]) -> Result<Vec<Vec<String>>> {
        let mut rows = Vec::new();
        check(AdsGotoTop(self.0))?;
        while !self.is_at_end()? {
            rows.push(fields.iter().map(|field| self.text(field)).collect::<Result<_>>()?);
            check(AdsSkip(self.0, 1))?;
        }
        Ok(rows)
    }

    fn is_at_end(&self) -> Result<bool> {
        let mut at_end = 0;
        check(unsafe { AdsAtEOF(self.0, &mut at_end) }).map(|()| at_end != 0)
    }

    fn text(&self, field: &str) -> Result<String> {
        let (field, mut buffer, mut length) = (Text::new(field)?, [0; FIELD_LIMIT_BYTES], FIELD_LIMIT_BYTES as u32);
        check(unsafe { AdsGetField(self.0, field.start(), buffer.as_mut_ptr(), &mut length, ADS_TRIM) })?;
        Ok(host::ansi().decode(&buffer[..length as usize]).into_owned())
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        AdsCloseTable(self.0);
    }
}
