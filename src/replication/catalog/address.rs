//! Where a subscription sends its changes.

use std::net::Ipv6Addr;
use std::path::Path;

use super::DatabaseAddress;
use crate::codes::DEUCE_BAD_ADDRESS;
use crate::error::{Error, Result};
use crate::os::Os;
use crate::os::paths::has_extension;

pub const DEFAULT_PORT: u16 = 6262;
const ADDRESS_LIMIT_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetAddress {
    /// A `.add` that this machine opens itself. A relative path starts at the source dictionary's folder.
    Path(String),
    Server {
        /// An IPv6 address has no brackets.
        host: String,
        port: u16,
        tls: Option<Trust>,
        /// With `/` between its parts and none in front. The share of a UNC address is its first part.
        dictionary: String,
    },
    Database(DatabaseAddress),
}

/// Which certificates a `tls://` target may show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    SystemRoots,
    CaFile(String),
    /// The SHA-256 of the server's certificate.
    Fingerprint([u8; 32]),
}

impl TargetAddress {
    /// A server's client may give a path on a drive or under a folder that only its own machine has.
    pub fn in_own_spelling(os: &dyn Os, given: &str) -> Result<String> {
        let own = match Self::parse(given)? {
            Self::Path(path) => os.respell(&path).map(|path| path.to_string_lossy().into_owned()),
            Self::Database(_) => DatabaseAddress::respell(os, given.trim()),
            Self::Server { .. } => None,
        };
        Ok(own.unwrap_or_else(|| given.trim().to_owned()))
    }

    pub fn parse(address: &str) -> Result<Self> {
        // The text is not quoted back, because someone may have put a password in it.
        parse(address.trim())
            .map_err(|cause| Error::new(DEUCE_BAD_ADDRESS, format!("the target address is not valid: {cause}")))
    }
}

/// The address of a new subscription may ask for a snapshot, with an option that is no part of it afterwards.
pub fn without_snapshot_option(address: &str) -> (String, bool) {
    let Some((place, options)) = address.trim().rsplit_once('?') else { return (address.to_owned(), false) };
    let is = |option: &str, value: &str| option.eq_ignore_ascii_case(&format!("snapshot={value}"));
    let (own, others): (Vec<_>, Vec<_>) =
        options.split('&').partition(|option| is(option, "true") || is(option, "false"));
    let rest = if others.is_empty() { place.to_owned() } else { format!("{place}?{}", others.join("&")) };
    (rest, own.last().is_some_and(|option| is(option, "true")))
}

/// Something on a server, as its address gives it.
pub struct ServerPlace {
    /// An IPv6 address has no brackets.
    pub host: String,
    pub port: Option<u16>,
    pub tls: Option<Trust>,
    /// With `/` between its parts and none in front.
    pub name: String,
}

impl ServerPlace {
    /// `None` for a path on this machine.
    pub fn parse(address: &str) -> Result<Option<Self>, &'static str> {
        let address = address.trim();
        if let Some((scheme, rest)) = split_scheme(address) {
            let (place, option) = rest.split_once('?').map_or((rest, None), |(place, option)| (place, Some(option)));
            return match (scheme.to_ascii_lowercase().as_str(), option) {
                ("tcp", None) => server(place, None),
                ("tcp", Some(_)) => Err("only a tls:// address takes an option"),
                ("tls", _) => server(place, Some(option.map_or(Ok(Trust::SystemRoots), Trust::parse)?)),
                _ => Err("the scheme must be tcp:// or tls://"),
            }
            .map(Some);
        }
        let place = address.strip_prefix(['\\', '/']).and_then(|rest| rest.strip_prefix(['\\', '/']));
        // `\\?\` and `\\.\` start local paths on Windows.
        place.filter(|place| !place.starts_with(['?', '.'])).map(|place| server(place, None)).transpose()
    }
}

fn parse(address: &str) -> Result<TargetAddress, &'static str> {
    if address.len() > ADDRESS_LIMIT_BYTES || address.contains(char::is_control) {
        return Err("it is too long, or holds a control character");
    }
    if let Some(database) = DatabaseAddress::parse(address)? {
        return Ok(TargetAddress::Database(database));
    }
    let is_ours = |scheme: &str| ["tcp", "tls"].iter().any(|own| own.eq_ignore_ascii_case(scheme));
    if split_scheme(address).is_some_and(|(scheme, _)| !is_ours(scheme)) {
        return Err("the scheme must be tcp://, tls://, postgresql://, duckdb:// or clickhouse://");
    }
    match ServerPlace::parse(address)? {
        Some(ServerPlace { host, port, tls, name }) => {
            Ok(TargetAddress::Server { host, port: port.unwrap_or(DEFAULT_PORT), tls, dictionary: dictionary(&name)? })
        }
        None if starts_with_host_and_port(address) => {
            Err("put tcp://, tls://, postgresql:// or clickhouse:// before the host")
        }
        None => dictionary(address).map(TargetAddress::Path),
    }
}

/// One letter is a drive.
fn split_scheme(address: &str) -> Option<(&str, &str)> {
    address.split_once("://").filter(|(scheme, _)| scheme.len() > 1)
}

fn starts_with_host_and_port(address: &str) -> bool {
    let first = address.split(['/', '\\']).next().and_then(|first| first.rsplit_once(':'));
    first.is_some_and(|(host, port)| host.len() > 1 && port.parse::<u16>().is_ok())
}

pub(super) fn server(place: &str, tls: Option<Trust>) -> Result<ServerPlace, &'static str> {
    let (authority, path) = place.split_once(['/', '\\']).unwrap_or((place, ""));
    if authority.contains('@') {
        return Err("the user and password do not belong in it; give them separately");
    }
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => {
            (host, Some(port.parse().ok().filter(|port| *port > 0).ok_or("the port must be 1 to 65535")?))
        }
        None => (authority, None),
    };
    let is_name = |host: &str| !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(numbers) if numbers.parse::<Ipv6Addr>().is_ok() => numbers,
        None if is_name(host) => host,
        _ => return Err("the host must be a name, an IPv4 address, or an IPv6 address in brackets"),
    };
    Ok(ServerPlace {
        host: host.to_owned(),
        port,
        tls,
        name: path.replace('\\', "/").trim_start_matches('/').to_owned(),
    })
}

fn dictionary(path: &str) -> Result<String, &'static str> {
    has_extension(Path::new(path), "add")
        .then(|| path.to_owned())
        .ok_or("it must end in the name of a .add file, or start with postgresql://, duckdb:// or clickhouse://")
}

impl Trust {
    /// `ca=FILE` or `fingerprint=sha256:HEX`.
    pub fn parse(option: &str) -> Result<Trust, &'static str> {
        match option.split_once('=') {
            Some(("ca", file)) if !file.is_empty() && !file.contains('&') => Ok(Trust::CaFile(file.to_owned())),
            Some(("fingerprint", value)) => {
                let digits = value.strip_prefix("sha256:").map(|digits| digits.replace(':', ""));
                let bytes = digits.and_then(|digits| hex::FromHex::from_hex(digits).ok());
                bytes.map(Trust::Fingerprint).ok_or("a fingerprint is sha256: and 64 hexadecimal digits")
            }
            _ => Err("it takes one option, ?ca=FILE or ?fingerprint=sha256:HEX"),
        }
    }
}
