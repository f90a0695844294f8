//! Targets in other databases.

mod channel;
mod clickhouse;
mod database;
mod duckdb;
mod fit;
mod postgres;
mod relational;

use ace::error::Result;
use ace::os::paths::folder_of;
use ace::replication::catalog::DatabaseAddress;
use ace::replication::sink::{Sink, SinkTarget};
use ace::replication::{DatabaseLogin, Target};
use clickhouse::ClickHouse;
use duckdb::DuckDb;
use postgres::Postgres;
use relational::Relational;

fn open(login: &DatabaseLogin) -> Result<Box<dyn Sink>> {
    Ok(match &login.address {
        DatabaseAddress::Postgres(server) => Box::new(Relational::new(Postgres::connect(login, server)?)),
        DatabaseAddress::DuckDb { path, schema } => {
            Box::new(Relational::new(DuckDb::open(login.os, path, schema.as_deref())?))
        }
        DatabaseAddress::ClickHouse(server) => Box::new(ClickHouse::connect(login, server)?),
    })
}

pub fn connect(login: &DatabaseLogin) -> Result<Box<dyn Target>> {
    Ok(Box::new(SinkTarget::new(login.os.clone(), folder_of(login.source), open(login)?)))
}

/// Returns what was removed.
pub fn tear_down(login: &DatabaseLogin) -> Result<Vec<String>> {
    if let DatabaseAddress::DuckDb { path, .. } = &login.address
        && login.os.stat(path).is_err_and(|cause| cause.kind() == std::io::ErrorKind::NotFound)
    {
        return Ok(Vec::new());
    }
    open(login)?.teardown(login.subscription.id)?;
    Ok(vec!["the subscription's position at the target".into()])
}
