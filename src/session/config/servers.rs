//! Which of a program's paths lead to a Deuce server, and what `ads.ini` says about reaching each.

use std::path::Path;
use std::time::Duration;

use zeroize::Zeroizing;

use super::ini::Entry;
use super::{ClientConfig, ListenAddress};
use crate::codes::DEUCE_BAD_ADDRESS;
use crate::error::{Error, Result};
use crate::os::Os;
use crate::os::paths::{resolve, rest_after};
use crate::replication::catalog::{DEFAULT_PORT, ServerPlace, Trust};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT_LIMIT_S: u64 = 3600;
/// They travel in a login, which has little room.
pub const PLACE_LIMIT: usize = 32;
/// A section with one of these is a host's. The first two are the vendor's.
const HOST_KEYS: [&str; 7] = ["lan_ip", "lan_port", "tls", "ca", "fingerprint", "timeout_seconds", "cache_records"];
/// A misspelling of these, by up to so many letters, is refused: ignoring it would turn TLS off.
const TLS_KEYS: [(&str, usize); 3] = [("tls", 2), ("ca", 1), ("fingerprint", 3)];

/// A section that is named after a host.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Host {
    name: String,
    address: Option<String>,
    port: Option<u16>,
    tls: Option<Trust>,
    user: String,
    password: Zeroizing<String>,
    timeout: Option<Duration>,
    cache_records: Option<u16>,
}

/// A folder or a dictionary on a server. It has no `Debug`, for its password.
#[derive(Clone)]
pub struct Destination {
    pub server: ListenAddress,
    pub tls: Option<Trust>,
    /// That the certificate must have, if it is not the host's.
    pub certificate_name: Option<String>,
    /// From a share or a data root, with `/` between its parts.
    pub name: String,
    /// The starts of the program's paths that lead to this server, each with its name there. The first was used.
    pub places: Vec<(String, String)>,
    /// For a program that gives no user.
    pub user: String,
    pub password: Zeroizing<String>,
    /// How long the server may be silent.
    pub timeout: Duration,
    /// How many records a skip fetches, until the program says.
    pub cache_records: Option<u16>,
    pub program: String,
}

impl Host {
    pub(super) fn all_in(entries: &[Entry], folder: &Path) -> Result<Vec<Self>> {
        let mut hosts: Vec<Self> = Vec::new();
        for first in entries.iter().filter(|entry| HOST_KEYS.contains(&&*entry.name()) && entry.section != "settings") {
            if hosts.iter().all(|host| host.name != first.section) {
                let mut host = Self { name: first.section.clone(), ..Self::default() };
                for (index, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.section == first.section) {
                    host.set(entry, &entries[..index], folder)?;
                }
                hosts.push(host);
            }
        }
        Ok(hosts)
    }

    fn set(&mut self, entry: &Entry, earlier: &[Entry], folder: &Path) -> Result<()> {
        match &*entry.name() {
            "lan_ip" | "lan_port" if entry.text().unwrap_or_default().is_empty() => {}
            "lan_ip" => self.address = Some(entry.text()?.trim_matches(['[', ']']).to_owned()),
            "lan_port" => self.port = Some(entry.number(0..=u16::MAX.into())? as u16).filter(|port| *port > 0),
            "tls" => self.tls = self.tls.take().or(entry.flag()?.then_some(Trust::SystemRoots)),
            "ca" => self.tls = Some(Trust::CaFile(folder.join(entry.text()?).to_string_lossy().into_owned())),
            "fingerprint" => {
                let pinned = Trust::parse(&format!("fingerprint={}", entry.text()?));
                self.tls = Some(pinned.map_err(|cause| entry.error(cause))?);
            }
            "user" => self.user = entry.text()?.to_owned(),
            "password" => self.password = entry.secret()?,
            "timeout_seconds" => self.timeout = Some(Duration::from_secs(entry.number(1..=TIMEOUT_LIMIT_S)?)),
            "cache_records" => self.cache_records = Some(entry.number(0..=u16::MAX.into())? as u16),
            other => {
                let is_near = |(key, slips): &&(&str, usize)| strsim::osa_distance(key, other) <= *slips;
                let Some((meant, _)) = TLS_KEYS.iter().find(is_near) else { return Ok(()) };
                return Err(entry.error(format!("{} is unknown; is it meant to be {meant}?", entry.key)));
            }
        }
        entry.refuse_conflict(earlier)
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.name)
    }
}

fn slashed(path: &str) -> String {
    path.trim().replace('\\', "/").trim_end_matches('/').to_owned()
}

/// A line of `[REMOTE_PATHS]`.
pub(super) fn mapping(entry: &Entry, path: &str, address: &str) -> Result<(String, String)> {
    if !path.starts_with(['/', '\\']) && path.get(1..2) != Some(":") {
        return Err(entry.error("a path that leads to a server must be a full one"));
    }
    match ServerPlace::parse(address) {
        Ok(Some(_)) => Ok((slashed(path), address.trim().to_owned())),
        Ok(None) => Err(entry.error(format!("{path} must lead to a tcp://, tls:// or \\\\host address"))),
        Err(cause) => Err(entry.error(cause)),
    }
}

impl ClientConfig {
    /// `None` for a path whose files this machine opens itself. `\\host\share` is one, unless the file has that host.
    pub fn destination_of(&self, os: &dyn Os, path: &str) -> Result<Option<Destination>> {
        let is_unknown_drive = cfg!(unix) && path.trim().get(1..2) == Some(":");
        match self.destination(path)? {
            None if !self.remote.is_empty() && !path.trim().is_empty() && !is_unknown_drive => {
                self.destination(&resolve(os, Path::new("."), path.trim()).to_string_lossy())
            }
            found => Ok(found),
        }
    }

    fn destination(&self, path: &str) -> Result<Option<Destination>> {
        let path = path.trim();
        let fitting =
            self.remote.iter().filter_map(|(start, address)| Some((start, address, rest_after(path, start)?)));
        let mut found = match fitting.min_by_key(|(.., rest)| rest.len()) {
            Some((start, address, rest)) => self.reach(address, true)?.map(|mut found| {
                found.places.insert(0, (start.clone(), found.name.clone()));
                found.name = format!("{}/{rest}", found.name).trim_matches('/').to_owned();
                found
            }),
            None => self.reach(path, false)?,
        };
        if let Some(found) = &mut found {
            let drives = self.drives.iter().map(|(letter, target)| (format!("{letter}:"), target, false));
            let mapped = self.remote.iter().map(|(start, address)| (start.clone(), address, true));
            for (start, address, is_server) in mapped.chain(drives) {
                let other = self.reach(address, is_server).ok().flatten().filter(|it| it.server == found.server);
                found.places.extend(other.map(|other| (start, other.name)));
            }
            found.places.truncate(PLACE_LIMIT);
        }
        Ok(found)
    }

    fn reach(&self, address: &str, is_server: bool) -> Result<Option<Destination>> {
        let text = slashed(address);
        let start_length = text.find("//").map_or(0, |at| at + 2);
        let authority = text[start_length..].split(['/', '?']).next().unwrap_or_default();
        let is_named = || self.servers.iter().any(|host| host.name == authority.to_lowercase());
        if text.starts_with("//") && !is_server && !authority.contains(':') && !is_named() {
            return Ok(None);
        }
        // The text is not quoted back, because someone may have put a password in it.
        let invalid = |cause| Error::new(DEUCE_BAD_ADDRESS, format!("the server's address is not valid: {cause}"));
        let Some(ServerPlace { host, port, tls, name }) = ServerPlace::parse(address).map_err(invalid)? else {
            return Ok(None);
        };
        let unknown = Host::default();
        let known = self.servers.iter().find(|known| known.name == host.to_lowercase()).unwrap_or(&unknown);
        let port = port.or(known.port).unwrap_or(DEFAULT_PORT);
        let named = ListenAddress { host: host.clone(), port };
        let mut starts = vec![format!("{}{authority}", &text[..start_length])];
        starts.extend(["//", "tcp://", "tls://"].map(|scheme| format!("{scheme}{named}")));
        starts.extend((port == known.port.unwrap_or(DEFAULT_PORT)).then(|| format!("//{host}")));
        Ok(Some(Destination {
            server: ListenAddress { host: known.address.clone().unwrap_or(host.clone()), port },
            tls: match tls {
                None | Some(Trust::SystemRoots) => known.tls.clone().or(tls),
                own => own,
            },
            certificate_name: known.address.is_some().then_some(host),
            name: name.trim_matches('/').to_owned(),
            places: starts.into_iter().map(|start| (start, String::new())).collect(),
            user: known.user.clone(),
            password: known.password.clone(),
            timeout: known.timeout.unwrap_or(DEFAULT_TIMEOUT),
            cache_records: known.cache_records,
            program: self.program.clone(),
        }))
    }
}

impl Destination {
    /// As the server will spell it to this client, if the letter case is right.
    pub fn path(&self) -> String {
        let under =
            |(start, place): &(String, String)| Some(slashed(&format!("{start}/{}", rest_after(&self.name, place)?)));
        self.places.iter().find_map(under).unwrap_or_default()
    }
}
