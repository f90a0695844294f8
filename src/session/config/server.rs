//! What a server listens on, what it exposes, and to whom.

use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use crate::codes::DEUCE_BAD_ADDRESS;
use crate::error::Error;
use crate::replication::catalog::DEFAULT_PORT;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServerConfig {
    /// Without it, no socket is opened.
    pub listen: Option<ListenAddress>,
    pub data_roots: Vec<PathBuf>,
    /// Names, each for a folder that is a data root too.
    pub shares: Vec<(String, PathBuf)>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub allow_plaintext: bool,
    pub allow_anonymous_from: Vec<Network>,
    pub max_connections: usize,
    pub login_timeout: Duration,
    pub idle_timeout: Duration,
    /// How long a program may make no call while it has a transaction open.
    pub transaction_timeout: Duration,
    /// Of pages, for each program.
    pub client_cache_bytes: usize,
    /// The daemon delivers the changes of the dictionaries that programs connect to.
    pub replicates_for_clients: bool,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: None,
            data_roots: Vec::new(),
            shares: Vec::new(),
            certificate: None,
            key: None,
            allow_plaintext: false,
            allow_anonymous_from: Vec::new(),
            max_connections: 256,
            login_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(60),
            transaction_timeout: Duration::from_secs(1800),
            client_cache_bytes: 768 << 10,
            replicates_for_clients: true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenAddress {
    pub host: String,
    /// 0 lets the system choose.
    pub port: u16,
}

impl ListenAddress {
    /// `option` is the one that sets this address.
    pub fn failure(&self, cause: &io::Error, option: &str) -> Error {
        let error = Error::new(DEUCE_BAD_ADDRESS, format!("cannot listen on {self}: {cause}"));
        match cause.kind() {
            io::ErrorKind::AddrInUse => error.advising(&format!("stop the program that has it, perhaps another `deuce serve`, or choose another port with {option} or in deuce.ini")),
            _ => error,
        }
    }
}

impl Default for ListenAddress {
    fn default() -> Self {
        Self { host: "127.0.0.1".to_owned(), port: DEFAULT_PORT }
    }
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    /// The error completes "it must be …".
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "HOST:PORT, such as 127.0.0.1:6262 or [::1]:6262";
        let (host, port) = match text.rsplit_once(':') {
            _ if text.parse::<IpAddr>().is_ok() || text.ends_with(']') => (text, None),
            Some((host, port)) => (host, Some(port)),
            None if text.bytes().all(|byte| byte.is_ascii_digit()) => ("", Some(text)),
            None => (text, None),
        };
        let port = port.map_or(Ok(DEFAULT_PORT), str::parse).map_err(|_| FORM)?;
        match host.trim_start_matches('[').trim_end_matches(']') {
            "" => Ok(Self { port, ..Self::default() }),
            host if host.contains(['/', ' ']) => Err(FORM),
            host => Ok(Self { host: host.to_owned(), port }),
        }
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}

/// A range of addresses, such as `192.168.1.0/24`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network {
    address: IpAddr,
    prefix_bits: u32,
}

impl Network {
    pub fn contains(&self, address: IpAddr) -> bool {
        let common_bits = match (self.address, address.to_canonical()) {
            (IpAddr::V4(own), IpAddr::V4(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            (IpAddr::V6(own), IpAddr::V6(other)) => (own.to_bits() ^ other.to_bits()).leading_zeros(),
            _ => return false,
        };
        common_bits >= self.prefix_bits
    }
}

impl FromStr for Network {
    type Err = &'static str;

    /// The error completes "it must be …".
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "an address or a network, such as 192.168.1.0/24";
        let (address, prefix) = text.split_once('/').map_or((text, None), |(address, bits)| (address, Some(bits)));
        let address: IpAddr = address.parse().map_err(|_| FORM)?;
        let all_bits = if address.is_ipv4() { 32 } else { 128 };
        let prefix_bits = prefix.map_or(Some(all_bits), |bits| bits.parse().ok().filter(|&bits| bits <= all_bits));
        Ok(Self { address, prefix_bits: prefix_bits.ok_or(FORM)? })
    }
}
