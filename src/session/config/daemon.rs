//! `deuce.ini`: which dictionaries the daemon serves, and its server.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use zeroize::Zeroizing;

use super::ini::{self, Entry};
use super::{Environment, ListenAddress, Network, ServerConfig};
use crate::error::Result;
use crate::os::Os;
use crate::os::paths::{folder_of, has_extension, resolve};
use crate::value::CodePage;

const FOREIGN_FILE: &str = "openads.ini";
const CONNECTION_LIMIT: u64 = 10_000;
const CLIENT_CACHE_KB: std::ops::RangeInclusive<u64> = 64..=1 << 20;
const TIMEOUT_LIMIT_S: u64 = 24 * 3600;
const SECTIONS: &str = "the headings are [replication], [passwords], [server], [shares] and [console]";
const CONSOLE_KEYS: &str = "[console] takes listen, hosts and max_lag_seconds";
const REPLICATION_KEYS: &str = "[replication] takes dictionaries, daemon_host and log";
const SERVER_KEYS: &str = "[server] takes listen, data, cert, key, allow_plaintext, allow_anonymous_from, \
                           max_connections, login_timeout_seconds, idle_timeout_seconds, \
                           transaction_timeout_seconds, client_cache_kb and replicate_for_clients";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DaemonConfig {
    pub dictionaries: Vec<PathBuf>,
    /// Programs that start the daemon by connecting.
    pub hosts: Vec<String>,
    pub passwords: Passwords,
    /// For what belongs to no one dictionary, such as a refused connection.
    pub log: Option<PathBuf>,
    pub server: ServerConfig,
    pub console: ConsoleConfig,
}

/// Only the program has a console.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConsoleConfig {
    pub listen: Option<ListenAddress>,
    /// Further names by which it is reached.
    pub hosts: Vec<String>,
    pub max_lag: Option<Duration>,
}

/// Passwords under `subscription`, or under `dictionary.add/subscription`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Passwords(Vec<(String, Zeroizing<String>)>);

impl Passwords {
    pub fn find(&self, dictionary: &Path, subscription: &str) -> Option<&Zeroizing<String>> {
        let file = dictionary.file_name().unwrap_or_default().to_string_lossy();
        let keys = [format!("{file}/{subscription}").to_lowercase(), subscription.to_lowercase()];
        keys.iter().find_map(|key| self.0.iter().find(|(own, _)| own == key)).map(|(_, password)| password)
    }
}

impl fmt::Debug for Passwords {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.0.iter().map(|(key, _)| key)).finish()
    }
}

impl DaemonConfig {
    /// Reads the file that `DEUCE_CONFIG` names, or else `deuce.ini` or `openads.ini` from where `ads.ini` may be.
    pub fn find(os: &dyn Os, environment: &Environment, ansi: CodePage) -> Result<Self> {
        let named = environment.variable("DEUCE_CONFIG").map(PathBuf::from);
        let path = named.or_else(|| environment.find(os, &["deuce.ini", FOREIGN_FILE]));
        path.map_or_else(|| Ok(Self::default()), |path| Self::read(os, &path, ansi))
    }

    /// Relative paths in the file start from its folder.
    pub fn read(os: &dyn Os, path: &Path, ansi: CodePage) -> Result<Self> {
        let entries = ini::read(os, path, ansi)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let locate = |given: &str| resolve(os, folder_of(path), given);
        let mut config = Self::default();
        for (index, entry) in entries.iter().enumerate() {
            let line = Line { entry, earlier: &entries[..index], locate: &locate };
            let (is_known, known) = match entry.section.as_str() {
                "replication" => (config.set_replication(&line)?, REPLICATION_KEYS),
                "server" => (set_server(&mut config.server, &line, os)?, SERVER_KEYS),
                "console" => (set_console(&mut config.console, &line)?, CONSOLE_KEYS),
                "passwords" => {
                    let key = line.single()?.key.to_lowercase().replace('\\', "/");
                    config.passwords.0.push((key, entry.secret()?));
                    continue;
                }
                "shares" => {
                    config.server.shares.push((entry.key.clone(), line.path()?));
                    continue;
                }
                _ => (false, SECTIONS),
            };
            // Another program's file has keys of its own. In ours, an unknown key is a slip.
            if !is_known && !name.ends_with(FOREIGN_FILE) {
                entry.text()?;
                return Err(entry.error(format!("{} is unknown under [{}]; {known}", entry.key, entry.section)));
            }
        }
        Ok(config)
    }

    /// Letter case, folders and `.exe` do not count.
    pub fn is_hosted_by(&self, program: &Path) -> bool {
        let plain = |path: &str| {
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
            name.strip_suffix(".exe").unwrap_or(&name).to_owned()
        };
        self.hosts.iter().any(|host| plain(host) == plain(&program.to_string_lossy()))
    }

    /// False for an unknown key.
    fn set_replication(&mut self, line: &Line) -> Result<bool> {
        let entry = line.entry;
        match entry.name().as_str() {
            "dictionaries" => {
                let is_dictionary = |item: &str| has_extension(Path::new(item), "add");
                for item in entry.list(is_dictionary)? {
                    if !is_dictionary(item) {
                        let advice = "quote each path that has a comma or a semicolon in it";
                        return Err(entry.error(format!("\"{item}\" is not an .add file; {advice}")));
                    }
                    if [".add;", ".add,"].iter().any(|joint| item.to_lowercase().contains(joint)) {
                        return Err(entry.error(format!("\"{item}\" is several paths; quote each by itself")));
                    }
                    self.dictionaries.push((line.locate)(item));
                }
            }
            "daemon_host" => {
                let programs = entry.list(|item| has_extension(Path::new(item), "exe"))?;
                self.hosts.extend(programs.into_iter().map(str::to_owned));
            }
            "log" => self.log = Some(line.path()?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

struct Line<'a> {
    entry: &'a Entry,
    earlier: &'a [Entry],
    locate: &'a dyn Fn(&str) -> PathBuf,
}

impl Line<'_> {
    /// The entry of a key that takes one value.
    fn single(&self) -> Result<&Entry> {
        self.entry.refuse_conflict(self.earlier).map(|()| self.entry)
    }

    fn path(&self) -> Result<PathBuf> {
        match self.single()?.text()? {
            "" => Err(self.entry.wrong_value("a path")),
            text => Ok((self.locate)(text)),
        }
    }

    fn address(&self) -> Result<ListenAddress> {
        self.single()?.text()?.parse().map_err(|form| self.entry.wrong_value(form))
    }

    fn seconds(&self) -> Result<Duration> {
        self.single()?.number(1..=TIMEOUT_LIMIT_S).map(Duration::from_secs)
    }
}

/// False for an unknown key.
fn set_console(console: &mut ConsoleConfig, line: &Line) -> Result<bool> {
    match line.entry.name().as_str() {
        "listen" => console.listen = Some(line.address()?),
        "hosts" => console.hosts.extend(line.entry.list(|_| false)?.into_iter().map(str::to_owned)),
        "max_lag_seconds" => console.max_lag = Some(Duration::from_secs(line.single()?.number(1..=u32::MAX.into())?)),
        _ => return Ok(false),
    }
    Ok(true)
}

/// False for an unknown key.
fn set_server(server: &mut ServerConfig, line: &Line, os: &dyn Os) -> Result<bool> {
    let entry = line.entry;
    match entry.name().as_str() {
        "listen" => server.listen = Some(line.address()?),
        "data" => {
            let folders = entry.list(|item| os.stat(&(line.locate)(item)).is_ok())?;
            server.data_roots.extend(folders.into_iter().map(line.locate));
        }
        "cert" | "certificate" => server.certificate = Some(line.path()?),
        "key" => server.key = Some(line.path()?),
        "allow_plaintext" => server.allow_plaintext = line.single()?.flag()?,
        "allow_anonymous_from" => {
            for item in entry.list(|item| item.parse::<Network>().is_ok())? {
                let network = item.parse().map_err(|form| entry.error(format!("\"{item}\" must be {form}")))?;
                server.allow_anonymous_from.push(network);
            }
        }
        "max_connections" => server.max_connections = line.single()?.number(1..=CONNECTION_LIMIT)? as usize,
        "login_timeout_seconds" => server.login_timeout = line.seconds()?,
        "idle_timeout_seconds" => server.idle_timeout = line.seconds()?,
        "transaction_timeout_seconds" => server.transaction_timeout = line.seconds()?,
        "client_cache_kb" => server.client_cache_bytes = (line.single()?.number(CLIENT_CACHE_KB)? << 10) as usize,
        "replicate_for_clients" => server.replicates_for_clients = line.single()?.flag()?,
        _ => return Ok(false),
    }
    Ok(true)
}
