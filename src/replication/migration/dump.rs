//! Reading the free tables that `dump-catalog.sql` writes on the old server.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::inventory::Inventory;
use crate::codes::{AE_INVALID_DICTIONARY_FILE, AE_UNRECOGNIZED_VERSION};
use crate::dictionary::FILE_LIMIT_BYTES;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::TableFormat;
use crate::os::paths::resolve;
use crate::storage::{Database, Move, OpenOptions, Row};
use crate::value::{Field, FieldType, Value};

const VERSION: u32 = 1;

/// The script writes it last.
#[derive(Deserialize)]
struct End {
    version: u32,
}

struct Dump<'a> {
    database: &'a mut Database,
    folder: &'a Path,
}

/// A NULL text is empty. A NULL flag or number is left out, since no one value is safe for every column.
fn json_of(field: &Field, value: Value) -> Option<Json> {
    Some(match value {
        Value::Text(text) => text.trim_end_matches('\0').into(),
        Value::Bytes(bytes) => bytes.into(),
        Value::Logical(flag) => flag.into(),
        Value::Integer(number) => number.into(),
        Value::Null => match field.kind {
            FieldType::Logical | FieldType::Integer | FieldType::ShortInt | FieldType::LongInt => return None,
            FieldType::Binary | FieldType::Image => Json::Array(Vec::new()),
            _ => "".into(),
        },
        _ => return None,
    })
}

impl Dump<'_> {
    fn rows<T: DeserializeOwned>(&mut self, table: &str) -> Result<Vec<T>> {
        let path = resolve(&**self.database.store.os(), self.folder, &format!("deuce_dump_{table}.adt"));
        let decode = |row| {
            let text = |cause| format!("{} is not as the script writes it: {cause}", path.display());
            serde_json::from_value(row).map_err(|cause| Error::new(AE_INVALID_DICTIONARY_FILE, text(cause)))
        };
        let mut rows = Vec::new();
        self.read(&path, &mut |row| decode(row).map(|row| rows.push(row))).map(|()| rows)
    }

    fn only_row<T: DeserializeOwned>(&mut self, table: &str) -> Result<T> {
        let Ok([row]) = <[T; 1]>::try_from(self.rows(table)?) else {
            fail!(AE_INVALID_DICTIONARY_FILE, "deuce_dump_{table} must have exactly one row");
        };
        Ok(row)
    }

    fn read(&mut self, path: &Path, take: &mut dyn FnMut(Json) -> Result<()>) -> Result<()> {
        let options = OpenOptions { read_only: true, format: Some(TableFormat::Adt), ..OpenOptions::default() };
        let cursor = self.database.open(path, options)?;
        let (layout, mut row) = (self.database.facts(cursor)?.layout, Row::default());
        let mut text_bytes = 0;
        self.database.go(cursor, None, Move::Top, &mut row)?;
        while !row.at_eof {
            let mut columns = Map::new();
            for (field, value) in layout.fields.iter().zip(self.database.values(cursor, &row, &[], true)?) {
                text_bytes += match &value {
                    Value::Text(text) => text.len() as u64,
                    Value::Bytes(bytes) => bytes.len() as u64,
                    _ => 1,
                };
                columns.extend(json_of(field, value).map(|json| (field.name.to_lowercase().replace(' ', "_"), json)));
            }
            if text_bytes > FILE_LIMIT_BYTES {
                fail!(AE_INVALID_DICTIONARY_FILE, "{} holds over {FILE_LIMIT_BYTES} bytes", path.display());
            }
            take(Json::Object(columns))?;
            self.database.go(cursor, None, Move::Skip(1), &mut row)?;
        }
        self.database.close(cursor)
    }
}

pub fn read(database: &mut Database, folder: &Path) -> Result<Inventory> {
    let mut dump = Dump { database, folder };
    let end = dump.only_row::<End>("end");
    let End { version } = end.map_err(|error| error.within("the dump is not there, or its script did not finish"))?;
    if version != VERSION {
        fail!(AE_UNRECOGNIZED_VERSION, "the dump has version {version}; make it with the script of this release");
    }
    Ok(Inventory {
        is_from_dump: true,
        database: dump.only_row("dictionary")?,
        tables: dump.rows("tables")?,
        columns: dump.rows("columns")?,
        index_files: dump.rows("indexfiles")?,
        indexes: dump.rows("indexes")?,
        views: dump.rows("views")?,
        triggers: dump.rows("triggers")?,
        procedures: dump.rows("storedprocedures")?,
        packages: dump.rows("packages")?,
        functions: dump.rows("functions")?,
        relations: dump.rows("relations")?,
        links: dump.rows("links")?,
        users: dump.rows("users")?,
        groups: dump.rows("usergroups")?,
        members: dump.rows("usergroupmembers")?,
        permissions: dump.rows("permissions")?,
        publications: dump.rows("publications")?,
        articles: dump.rows("publicationarticles")?,
        subscriptions: dump.rows("subscriptions")?,
        ..Inventory::default()
    })
}
