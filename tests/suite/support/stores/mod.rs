//! Throwaway databases of other makers, which the tests read without the program's drivers.

mod clickhouse;
mod duckdb;
mod postgres;

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use tempfile::TempDir;

use super::{deuce, note_absent, root};
use clickhouse::ClickHouse;
use postgres::Postgres;

pub const USER: &str = "loader";
pub const PASSWORD: &str = "s3cret:& pass";

/// Each value as its server prints it. `None` is NULL.
pub type Rows = Vec<Vec<Option<String>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Postgres,
    DuckDb,
    /// Debian's server.
    OldClickHouse,
    /// The current engine, in `chdb`.
    NewClickHouse,
}

enum Host {
    Postgres(Arc<Postgres>),
    ClickHouse(Arc<ClickHouse>),
    DuckDb(TempDir),
}

/// An empty database. Those that exist at one time share a server, which stops with the last of them.
pub struct Database {
    pub engine: Engine,
    name: String,
    host: Host,
}

impl Database {
    /// Without the engine the test says so and should return, unless `DEUCE_REQUIRE_SHARED` is set.
    pub fn create(engine: Engine) -> Option<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        static POSTGRES: Mutex<Weak<Postgres>> = Mutex::new(Weak::new());
        static OLD: Mutex<Weak<ClickHouse>> = Mutex::new(Weak::new());
        static NEW: Mutex<Weak<ClickHouse>> = Mutex::new(Weak::new());

        let host = match engine {
            Engine::Postgres => share(&POSTGRES, Postgres::start).map(Host::Postgres),
            Engine::OldClickHouse => share(&OLD, ClickHouse::start_old).map(Host::ClickHouse),
            Engine::NewClickHouse => share(&NEW, ClickHouse::start_new).map(Host::ClickHouse),
            Engine::DuckDb => duckdb_library().is_file().then(|| Host::DuckDb(tempfile::tempdir().unwrap())),
        };
        let Some(host) = host else {
            note_absent(&format!("{engine:?}, which scripts/install-tools installs,"));
            return None;
        };
        let name = format!("shop{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let creation = format!("CREATE DATABASE {name}");
        match &host {
            Host::Postgres(server) => drop(server.query("postgres", &creation).unwrap()),
            Host::ClickHouse(server) => drop(server.query("default", &creation).unwrap()),
            Host::DuckDb(_) => {}
        }
        Some(Self { engine, name, host })
    }

    /// For a subscription, with `USER` and `PASSWORD`.
    pub fn address(&self) -> String {
        match &self.host {
            Host::Postgres(server) => format!("postgresql://{}/{}", server.address, self.name),
            Host::ClickHouse(server) => format!("clickhouse://{}/{}", server.address, self.name),
            Host::DuckDb(folder) => format!("duckdb://{}", self.file_in(folder).display()),
        }
    }

    /// The address of the old server's other port, trusting one of the authorities of `write_certificates`.
    pub fn clickhouse_over_tls(&self, authority: &str) -> String {
        let Host::ClickHouse(server) = &self.host else { panic!("{:?} is no ClickHouse", self.engine) };
        format!(
            "clickhouse://{}/{}?ca={}",
            server.tls_address,
            self.name,
            server.folder.path().join(authority).display()
        )
    }

    /// Runs one statement, which must succeed.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Rows {
        match self.try_query(sql) {
            Ok(rows) => rows,
            Err(failure) => panic!("{:?}: {sql}: {failure}", self.engine),
        }
    }

    /// DuckDB's file cannot be read while a daemon has it open, and its values must be numbers or cast to VARCHAR.
    pub fn try_query(&self, sql: &str) -> Result<Rows, String> {
        match &self.host {
            Host::Postgres(server) => server.query(&self.name, sql),
            Host::ClickHouse(server) => server.query(&self.name, sql),
            Host::DuckDb(folder) => duckdb::query(&self.file_in(folder), sql),
        }
    }

    fn file_in(&self, folder: &TempDir) -> PathBuf {
        folder.path().join(&self.name).with_extension("duckdb")
    }
}

pub fn duckdb_library() -> PathBuf {
    root().join("target/duckdb/lib/libduckdb.so")
}

/// The program, told where DuckDB's library is.
pub fn deuce_with_drivers() -> Command {
    let mut command = deuce();
    command.env("DEUCE_DUCKDB_LIBRARY", duckdb_library());
    command
}

fn share<T>(slot: &Mutex<Weak<T>>, start: fn() -> Option<T>) -> Option<Arc<T>> {
    let mut slot = slot.lock().unwrap();
    let server = slot.upgrade().or_else(|| start().map(Arc::new))?;
    *slot = Arc::downgrade(&server);
    Some(server)
}
