//! The `duckdb://` target.
//!
//! Its tables have no indexes: DuckDB would hold those in memory, and its joins would not use them.

mod cells;
mod file;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{DEUCE_CANNOT_OPEN, DEUCE_REPLICATION_FAILED};
use ace::error::{Error, Result};
use ace::fail;
use ace::os::Os;
use ace::os::paths::folder_of;
use ace::replication::sink::{Column, ColumnType, Row, StoredColumn, Table, Visitor};
use ace::value::quoted_text;
use file::OpenFile;

use super::database::{Database, Given, list, quote};

/// Nobody else can open the file while we have it, so it is closed after this long without work.
const IDLE_LIMIT: Duration = Duration::from_secs(1);
const GIVEN: [&str; 3] = ["temp", "main", "deuce_given"];
/// DuckDB has so many values of a column in memory at once, whatever their size.
const VECTOR_ROWS: u64 = 2048;
const VALUE_MEMORY_LIMIT_MB: u64 = 4096;

const COLUMNS: &str = "
    SELECT column_name, data_type FROM duckdb_columns() JOIN duckdb_tables() AS own USING (table_oid), {given}
    WHERE own.database_name = current_database() AND lower(own.schema_name) = lower(c0)
    AND lower(own.table_name) = lower(c1) ORDER BY column_index";

pub struct DuckDb {
    os: Arc<dyn Os>,
    path: PathBuf,
    schema: String,
    /// DuckDB's name for the file. Without it, a schema of the same name would be ambiguous.
    catalog: String,
    file: Option<OpenFile>,
    /// How many columns each table has that was used since the file was opened.
    widths: HashMap<String, usize>,
    last_used: Duration,
    is_in_transaction: bool,
    /// The file was closed after a failure, and not for want of work.
    is_in_doubt: bool,
}

fn failed(cause: io::Error) -> Error {
    Error::new(DEUCE_REPLICATION_FAILED, format!("DuckDB: {}", file::first_line(&cause)))
}

/// Nothing for values that the usual limit has room for. It grows in steps, since each is a statement.
fn memory_for_values_mb(longest_bytes: u64) -> u64 {
    match (longest_bytes.next_power_of_two() * VECTOR_ROWS * 2) >> 20 {
        ..=16 => 0,
        needed => needed.min(VALUE_MEMORY_LIMIT_MB),
    }
}

impl DuckDb {
    pub fn open(os: &Arc<dyn Os>, path: &Path, schema: Option<&str>) -> Result<Self> {
        let in_real_folder =
            |_| os.canonical(folder_of(path)).map(|folder| folder.join(path.file_name().unwrap_or_default()));
        let no_folder = |cause| Error::new(DEUCE_CANNOT_OPEN, format!("the folder of {}: {cause}", path.display()));
        let mut database = Self {
            os: os.clone(),
            path: os.canonical(path).or_else(in_real_folder).map_err(no_folder)?,
            schema: schema.unwrap_or("main").into(),
            catalog: String::new(),
            file: None,
            widths: HashMap::new(),
            last_used: Duration::ZERO,
            is_in_transaction: false,
            is_in_doubt: false,
        };
        // DuckDB opens some other kinds of file as a view in memory, where every commit would be lost.
        let query = "SELECT database_name FROM duckdb_databases()
                     WHERE database_name = current_database() AND path IS NOT NULL AND type = 'duckdb'";
        let Some(catalog) = database.texts(query, &[], 1)?.concat().pop() else {
            fail!(DEUCE_CANNOT_OPEN, "{} is not a DuckDB database", database.path.display());
        };
        database.catalog = catalog;
        Ok(database)
    }

    fn file(&mut self) -> Result<&mut OpenFile> {
        self.last_used = self.os.elapsed();
        let file = self.file.take().map_or_else(|| OpenFile::open(&self.path), Ok);
        self.is_in_doubt = file.is_err();
        Ok(self.file.insert(file?))
    }

    fn close(&mut self) {
        (self.file, self.is_in_transaction) = (None, false);
        self.widths.clear();
    }

    fn load<'r>(
        &mut self,
        place: [&str; 3],
        columns: &[&str],
        rows: impl Iterator<Item = &'r Row> + Clone,
    ) -> Result<()> {
        let file = self.file()?;
        file.allow_memory(memory_for_values_mb(cells::longest_value(rows.clone()))).map_err(failed)?;
        file.connection.appender(place, columns).and_then(|appender| cells::append(appender, rows)).map_err(failed)
    }

    /// From the table's statistics, without reading any.
    fn longest_value_bytes(&mut self, table: &Table) -> Result<u64> {
        // The function below finds no table with a quote in its name.
        if [&self.catalog, &self.schema, &table.name].iter().any(|name| name.contains('"')) {
            let has_memos = table.columns.iter().flat_map(|column| &column.field).any(|field| field.kind.is_memo());
            return Ok(if has_memos { u32::MAX.into() } else { 0 });
        }
        let query = format!(
            r"SELECT max(TRY_CAST(regexp_extract(stats, 'Max String Length: (\d+)\]\[Has Null', 1) AS BIGINT))
              FROM pragma_storage_info({})",
            quoted_text(&self.table(&table.name))
        );
        let mut longest_bytes = 0;
        self.read(&query, &Given::default(), &[ColumnType::BigInt], &mut |row| {
            longest_bytes = row[0].to_integer().unwrap_or(0).clamp(0, 1 << 32) as u64;
            Ok(())
        })?;
        Ok(longest_bytes)
    }

    fn stage(&mut self, given: &Given) -> Result<()> {
        if given.kinds.is_empty() {
            return Ok(());
        }
        let define = |(name, &kind)| format!("{name} {}", self.type_name(kind));
        let columns = list(given.column_names().zip(&given.kinds).map(define));
        self.execute(&format!("CREATE OR REPLACE TEMP TABLE {} ({columns})", GIVEN[2]))?;
        self.load(GIVEN, &[], given.rows.iter().copied())
    }
}

impl Database for DuckDb {
    fn ping(&mut self) -> Result<()> {
        if self.is_in_doubt { self.file().map(drop) } else { Ok(()) }
    }

    fn idle(&mut self) {
        if !self.is_in_transaction && self.os.elapsed().saturating_sub(self.last_used) >= IDLE_LIMIT {
            self.close();
        }
    }

    /// One process has the file, and in it one sender has the subscription.
    fn begin(&mut self, _lock: u64) -> Result<()> {
        self.execute("BEGIN")?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT")?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// Some failures leave a database unfit for use until it is opened again.
    fn rollback(&mut self) -> Result<()> {
        let statement = if std::mem::take(&mut self.is_in_transaction) { "ROLLBACK; SELECT 1" } else { "SELECT 1" };
        if self.file.as_mut().is_some_and(|file| file.connection.execute(statement).is_err()) {
            self.close();
            self.is_in_doubt = true;
        }
        Ok(())
    }

    /// DuckDB fails the commit of a transaction whose table was dropped.
    fn exclude_others(&mut self, _table: &str) -> Result<()> {
        Ok(())
    }

    fn schema(&self) -> String {
        format!("{}.{}", quote(&self.catalog), quote(&self.schema))
    }

    fn has_schema(&mut self) -> Result<bool> {
        let query = "SELECT schema_name FROM duckdb_schemas(), {given}
                     WHERE database_name = current_database() AND lower(schema_name) = lower(c0)";
        Ok(!self.texts(query, &[&self.schema.clone()], 1)?.is_empty())
    }

    fn type_name(&self, kind: ColumnType) -> String {
        let name = match kind {
            ColumnType::Logical => "BOOLEAN",
            ColumnType::SmallInt => "SMALLINT",
            ColumnType::Integer => "INTEGER",
            ColumnType::BigInt => "BIGINT",
            ColumnType::Double => "DOUBLE",
            ColumnType::Decimal { precision, scale } => return format!("DECIMAL({precision},{scale})"),
            // The type JSON needs an extension.
            ColumnType::Text | ColumnType::Json => "VARCHAR",
            ColumnType::Bytes => "BLOB",
            ColumnType::Date => "DATE",
            ColumnType::Time => "TIME",
            ColumnType::Timestamp => "TIMESTAMP",
            ColumnType::Guid => "UUID",
        };
        name.into()
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        let found = self.texts(COLUMNS, &[&self.schema.clone(), table], 2)?;
        let column = |row: &Vec<String>| StoredColumn { name: row[0].clone(), type_name: row[1].clone() };
        Ok((!found.is_empty()).then(|| found.iter().map(column).collect()))
    }

    fn note_columns(&mut self, table: &Table) -> Result<()> {
        self.widths.remove(&table.name);
        Ok(())
    }

    /// DuckDB fails a statement that needs more memory than its limit, so that must suit the table.
    fn make_room_for(&mut self, table: &Table) -> Result<()> {
        if self.widths.contains_key(&table.name) {
            return Ok(());
        }
        let width = self.describe(&table.name)?.map_or(0, |columns| columns.len());
        let longest_bytes = self.longest_value_bytes(table)?;
        let for_columns_mb = 2 * width.saturating_sub(16) as u64;
        self.file()?.allow_memory(memory_for_values_mb(longest_bytes) + for_columns_mb).map_err(failed)?;
        self.widths.insert(table.name.clone(), width);
        Ok(())
    }

    fn relation(&self, _: &Given) -> String {
        format!("{} AS given", GIVEN.join("."))
    }

    fn readable(&self, expression: String, kind: ColumnType) -> String {
        if cells::travels_as_text(kind) { format!("CAST({expression} AS VARCHAR)") } else { expression }
    }

    fn run(&mut self, statement: &str, given: &Given) -> Result<u64> {
        self.stage(given)?;
        self.file()?.connection.execute(statement).map_err(failed)
    }

    fn read(&mut self, query: &str, given: &Given, kinds: &[ColumnType], visit: Visitor) -> Result<()> {
        self.stage(given)?;
        let mut rows = self.file()?.connection.query(query).map_err(failed)?;
        while let Some(row) = rows.next_row().map_err(failed)? {
            visit(kinds.iter().zip(row).map(|(&kind, cell)| cells::value_of(kind, cell)).collect())?;
        }
        Ok(())
    }

    fn insert(&mut self, table: &str, columns: &[Column], rows: &[Row]) -> Result<()> {
        let (catalog, schema) = (self.catalog.clone(), self.schema.clone());
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        self.load([&catalog, &schema, table], &names, rows.iter())
    }

    /// An update makes the next checkpoint write each touched group of rows anew. But only an update keeps a column that
    /// is not ours.
    fn replaces_rows(&mut self, table: &Table) -> Result<bool> {
        Ok(self.widths.get(&table.name) == Some(&table.columns.len()))
    }
}
