//! The `postgresql://` target.

mod client;
mod login;
mod text;
mod wire;

use std::borrow::Cow;
use std::time::Duration;

use ace::codes::{DEUCE_BAD_ADDRESS, DEUCE_PROTOCOL_MISMATCH};
use ace::error::Result;
use ace::fail;
use ace::replication::DatabaseLogin;
use ace::replication::catalog::DatabaseServer;
use ace::replication::sink::{Column, ColumnType, Row, StoredColumn, Table, Visitor};
use ace::value::quoted_text;
use client::{Client, require_tag, row_count};

use super::database::{Database, Given, list, quote};

const NAME_LIMIT_BYTES: usize = 63;
const INDEX_LIMIT_COLUMNS: usize = 32;
const OLDEST_VERSION: u32 = 120_000;
/// How long a server whose machine still answers may be silent.
const PATIENCE: Duration = Duration::from_secs(120);
const LONG_PATIENCE: Duration = Duration::from_secs(3600);
/// Starts the comment of a column whose name is shortened.
const FULL_NAME: &str = "Deuce: ";

/// A generic plan expects few given rows, and so keeps to the index however stale the table's statistics are.
/// The server's probes end the session of a lost sender, whose lock would keep the next one out.
const SESSION: &str = r"
    SET DateStyle = ISO; SET bytea_output = hex; SET extra_float_digits = 3; SET array_nulls = on;
    SET standard_conforming_strings = on; SET client_min_messages = error; SET row_security = off;
    SET jit = off; SET plan_cache_mode = force_generic_plan; SET lock_timeout = '20s';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 5;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// Names are compared as text, since `regclass` fails on a schema that is absent or forbidden.
const COLUMNS: &str = "
    SELECT attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum)
    FROM {given} JOIN pg_namespace AS space ON nspname = c0::name
    JOIN pg_class AS class ON relnamespace = space.oid AND relname = c1::name AND relkind IN ('r', 'p')
    JOIN pg_attribute ON attrelid = class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

const INDEXED_COLUMNS: &str = "
    SELECT indexrelid, attname FROM {given} JOIN pg_namespace AS space ON nspname = c0::name
    JOIN pg_class AS class ON relnamespace = space.oid AND relname = c1::name
    JOIN pg_index ON indrelid = class.oid AND indisvalid AND indpred IS NULL
    CROSS JOIN LATERAL unnest(indkey::int2[]) WITH ORDINALITY AS part(number, place)
    LEFT JOIN pg_attribute ON attrelid = class.oid AND attnum = number
    WHERE place <= indnkeyatts ORDER BY indexrelid, place";

pub struct Postgres {
    client: Client,
    schema: String,
}

impl Postgres {
    pub fn connect(login: &DatabaseLogin, server: &DatabaseServer) -> Result<Self> {
        let client = Client::new(login::log_in(login, server)?);
        let mut database = Self { client, schema: String::new() };
        let facts = database.texts("SELECT current_setting('server_version_num'), current_schema()", &[], 2)?.concat();
        let [version, usual_schema] = &facts[..] else { return Err(wire::malformed()) };
        if !version.parse().is_ok_and(|version: u32| version >= OLDEST_VERSION) {
            fail!(DEUCE_PROTOCOL_MISMATCH, "the server is older than PostgreSQL 12");
        }
        database.schema = server.schema.as_ref().unwrap_or(usual_schema).clone();
        if !(1..=NAME_LIMIT_BYTES).contains(&database.schema.len()) {
            fail!(DEUCE_BAD_ADDRESS, "end the address with ?schema=NAME, a name of up to {NAME_LIMIT_BYTES} bytes");
        }
        database.client.script(SESSION)?;
        database.client.set_patience(PATIENCE);
        Ok(database)
    }

    fn about(&mut self, table: &str, query: &str, width: usize) -> Result<Vec<Vec<String>>> {
        self.texts(query, &[&self.schema.clone(), &self.stored_name(table)], width)
    }
}

impl Database for Postgres {
    fn ping(&mut self) -> Result<()> {
        self.client.script("").map(drop)
    }

    fn begin(&mut self, lock: u64) -> Result<()> {
        // Locks belong to the whole database, so ours are kept away from the small numbers that others choose.
        let lock = (lock ^ u64::from_be_bytes(*b"deuce\0\0\0")).cast_signed();
        let script = format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock('{lock}'::bigint)");
        self.client.script(&script).map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        require_tag(&self.client.script("COMMIT")?, "COMMIT")
    }

    fn rollback(&mut self) -> Result<()> {
        if self.client.is_in_transaction() { self.client.script("ROLLBACK").map(drop) } else { Ok(()) }
    }

    fn exclude_others(&mut self, table: &str) -> Result<()> {
        self.execute(&format!("LOCK TABLE {}", self.table(table)))
    }

    fn schema(&self) -> String {
        quote(&self.schema)
    }

    fn has_schema(&mut self) -> Result<bool> {
        let query = "SELECT nspname FROM pg_namespace, {given} WHERE nspname = c0::name";
        Ok(!self.texts(query, &[&self.schema.clone()], 1)?.is_empty())
    }

    /// PostgreSQL would cut a long name without a word, and might so make two alike.
    fn stored_name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if name.len() <= NAME_LIMIT_BYTES {
            return name.into();
        }
        let mark = format!("_{:08x}", crc32c::crc32c(name.as_bytes()));
        format!("{}{mark}", &name[..name.floor_char_boundary(NAME_LIMIT_BYTES - mark.len())]).into()
    }

    fn type_name(&self, kind: ColumnType) -> String {
        let name = match kind {
            ColumnType::Logical => "boolean",
            ColumnType::SmallInt => "smallint",
            ColumnType::Integer => "integer",
            ColumnType::BigInt => "bigint",
            ColumnType::Double => "double precision",
            ColumnType::Decimal { precision, scale } => return format!("numeric({precision},{scale})"),
            ColumnType::Text => "text",
            // `jsonb` refuses the escape of NUL.
            ColumnType::Json => "json",
            ColumnType::Bytes => "bytea",
            ColumnType::Date => "date",
            ColumnType::Time => "time without time zone",
            ColumnType::Timestamp => "timestamp without time zone",
            ColumnType::Guid => "uuid",
        };
        name.into()
    }

    fn describe(&mut self, table: &str) -> Result<Option<Vec<StoredColumn>>> {
        let found = self.about(table, COLUMNS, 3)?;
        let column = |row: &Vec<String>| {
            let full_name = row[2].strip_prefix(FULL_NAME).filter(|name| self.stored_name(name) == row[0]);
            StoredColumn { name: full_name.unwrap_or(&row[0]).into(), type_name: row[1].clone() }
        };
        Ok((!found.is_empty()).then(|| found.iter().map(column).collect()))
    }

    fn note_columns(&mut self, table: &Table) -> Result<()> {
        for Column { name, .. } in table.columns.iter().filter(|column| column.name.len() > NAME_LIMIT_BYTES) {
            let (place, comment) = (self.table(&table.name), quoted_text(&format!("{FULL_NAME}{name}")));
            self.execute(&format!("COMMENT ON COLUMN {place}.{} IS {comment}", self.column(name)))?;
        }
        Ok(())
    }

    fn make_indexes(&mut self, table: &Table, is_new: bool) -> Result<()> {
        for (columns, is_unique) in
            [(&table.key, is_new && table.key.len() <= INDEX_LIMIT_COLUMNS), (&table.lookup, false)]
        {
            let parts = self.about(&table.name, INDEXED_COLUMNS, 2)?;
            let columns = columns.iter().take(INDEX_LIMIT_COLUMNS);
            let names: Vec<_> = columns.map(|&column| self.stored_name(&table.columns[column].name)).collect();
            let serves = |index: &[Vec<String>]| {
                names.iter().all(|name| index.iter().take(names.len()).any(|part| part[1] == *name))
            };
            if !parts.chunk_by(|one, other| one[0] == other[0]).any(serves) {
                let (kind, columns) = (if is_unique { "UNIQUE" } else { "" }, list(names.iter().map(|it| quote(it))));
                self.execute(&format!("CREATE {kind} INDEX ON {} ({columns})", self.table(&table.name)))?;
            }
        }
        Ok(())
    }

    fn relation(&self, given: &Given) -> String {
        let arrays =
            given.kinds.iter().zip(1..).map(|(&kind, number)| format!("${number}::{}[]", self.type_name(kind)));
        format!("unnest({}) AS given({})", list(arrays), list(given.column_names()))
    }

    fn run(&mut self, statement: &str, given: &Given) -> Result<u64> {
        Ok(row_count(&self.client.statement(statement, given, &mut |_| Ok(()))?))
    }

    fn read(&mut self, query: &str, given: &Given, kinds: &[ColumnType], visit: Visitor) -> Result<()> {
        let mut read = |values: &[Option<&str>]| match values.len() == kinds.len() {
            true => visit(kinds.iter().zip(values).map(|(&kind, &value)| text::read_value(kind, value)).collect()),
            false => Err(wire::malformed()),
        };
        self.client.statement(query, given, &mut read).map(drop)
    }

    fn insert(&mut self, table: &str, columns: &[Column], rows: &[Row]) -> Result<()> {
        let names = list(columns.iter().map(|column| self.column(&column.name)));
        let kinds: Vec<_> = columns.iter().map(|column| column.kind).collect();
        let tag = self.client.copy(&format!("COPY {} ({names}) FROM STDIN", self.table(table)), &kinds, rows)?;
        require_tag(&tag, &format!("COPY {}", rows.len()))
    }

    fn allow_long_work(&mut self, is_allowed: bool) {
        self.client.set_patience(if is_allowed { LONG_PATIENCE } else { PATIENCE });
    }
}
