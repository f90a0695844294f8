//! The addresses of targets in other databases.

use std::path::{Path, PathBuf};

use super::address::{ServerPlace, Trust, server};
use crate::codes::DEUCE_BAD_ADDRESS;
use crate::error::{Error, Result};
use crate::os::Os;
use crate::os::paths::{has_extension, resolve};

const POSTGRES_PORT: u16 = 5432;
/// Of its HTTP interface, without and with TLS.
const CLICKHOUSE_PORTS: (u16, u16) = (8123, 8443);
const SCHEMES: [&str; 4] = ["postgresql", "postgres", "clickhouse", "duckdb"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DatabaseAddress {
    Postgres(DatabaseServer),
    ClickHouse(DatabaseServer),
    /// A relative path starts at the source dictionary's folder.
    DuckDb {
        path: PathBuf,
        schema: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatabaseServer {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    pub database: String,
    pub schema: Option<String>,
    pub tls: Option<Trust>,
}

/// The scheme as we spell it, and what follows it.
fn split_scheme(address: &str) -> Option<(&'static str, &str)> {
    let (given, rest) = address.split_once("://")?;
    Some((SCHEMES.into_iter().find(|scheme| scheme.eq_ignore_ascii_case(given))?, rest))
}

impl DatabaseAddress {
    pub fn is_named_by(address: &str) -> bool {
        split_scheme(address).is_some()
    }

    /// `None` for any other kind of address.
    pub(super) fn parse(address: &str) -> Result<Option<Self>, &'static str> {
        let Some((scheme, rest)) = split_scheme(address) else { return Ok(None) };
        let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
        let (schema, tls) = parse_options(options)?;
        if scheme == "duckdb" {
            // DuckDB would take another kind of file for data to read, and must not create one that is ours.
            if !["duckdb", "db"].iter().any(|extension| has_extension(Path::new(place), extension)) {
                return Err("it must end in the name of a .duckdb or .db file");
            }
            let file = Self::DuckDb { path: place.into(), schema };
            return if tls.is_some() { Err("a DuckDB file has no TLS") } else { Ok(Some(file)) };
        }
        // A password with a slash in it would pass for a port and a name.
        if place.contains('@') {
            return Err("the user and password do not belong in it; give them separately");
        }
        let ServerPlace { host, port, tls, name: database } = server(place, tls)?;
        if database.is_empty() || database.contains('/') {
            return Err("it must end in the name of a database");
        }
        let clickhouse_port = if tls.is_some() { CLICKHOUSE_PORTS.1 } else { CLICKHOUSE_PORTS.0 };
        let at = |usual| DatabaseServer { host, port: port.unwrap_or(usual), database, schema: schema.clone(), tls };
        match scheme {
            "clickhouse" if schema.is_some() => Err("ClickHouse has databases, and no schemas"),
            "clickhouse" => Ok(Some(Self::ClickHouse(at(clickhouse_port)))),
            _ => Ok(Some(Self::Postgres(at(POSTGRES_PORT)))),
        }
    }

    /// The address with a DuckDB file's path as this machine spells it, if a client spelled it otherwise.
    pub(super) fn respell(os: &dyn Os, address: &str) -> Option<String> {
        let (_, rest) = split_scheme(address).filter(|(scheme, _)| *scheme == "duckdb")?;
        let (place, options) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        Some(format!("duckdb://{}{options}", os.respell(place)?.display()))
    }

    /// Makes the path of its file absolute. A driver opens that behind `os`, so one out of reach is refused here.
    pub fn located(mut self, os: &dyn Os, folder: &Path) -> Result<Self> {
        let locate = |given: &str| {
            let path = resolve(os, folder, given);
            os.check_reach(&path).map_err(|cause| Error::file(DEUCE_BAD_ADDRESS, "use", &path, &cause)).map(|()| path)
        };
        match &mut self {
            Self::DuckDb { path, .. } => *path = locate(&path.to_string_lossy())?,
            Self::Postgres(server) | Self::ClickHouse(server) => {
                if let Some(Trust::CaFile(file)) = &mut server.tls {
                    *file = locate(file)?.to_string_lossy().into_owned();
                }
            }
        }
        Ok(self)
    }

    pub fn uses_tls(&self) -> bool {
        matches!(self, Self::Postgres(server) | Self::ClickHouse(server) if server.tls.is_some())
    }
}

/// An unknown one is refused, since it may be a password.
fn parse_options(options: &str) -> Result<(Option<String>, Option<Trust>), &'static str> {
    let (mut schema, mut tls, mut is_plain) = (None, None, false);
    for option in options.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("schema", name)) if !name.is_empty() && schema.is_none() => schema = Some(name.to_owned()),
            Some(("sslmode", "disable")) => is_plain = true,
            Some(("sslmode", mode)) if mode != "verify-full" => {
                return Err(
                    "sslmode is disable or verify-full; trust a server's own certificate with fingerprint=sha256:HEX",
                );
            }
            Some(("sslrootcert", file)) if !file.is_empty() && matches!(tls, None | Some(Trust::SystemRoots)) => {
                tls = Some(Trust::CaFile(file.to_owned()));
            }
            Some(("tls", "true") | ("sslmode", _)) => tls = tls.or(Some(Trust::SystemRoots)),
            Some(("ca" | "fingerprint", _)) if matches!(tls, None | Some(Trust::SystemRoots)) => {
                tls = Some(Trust::parse(option)?);
            }
            _ => {
                return Err("its options are schema=NAME, and tls=true, ca=FILE or fingerprint=sha256:HEX; \
                            give the user and password separately");
            }
        }
    }
    if is_plain && tls.is_some() { Err("it asks for TLS, and for none") } else { Ok((schema, tls)) }
}
