//! What `ads.ini` says to a client: the server types, and where drives, hosts and paths lead.

use std::path::Path;

use super::Environment;
use super::ini::{self, Entry};
use super::servers::{Host, mapping};
use crate::error::Result;
use crate::os::Os;
use crate::os::paths::folder_of;
use crate::value::CodePage;

const REMOTE_VARIABLE: &str = "DEUCE_REMOTE_PATH";
const ALL_SERVER_TYPES: u16 = 7;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ClientConfig {
    /// `ADS_SERVER_TYPE`, or 0.
    pub server_types: u16,
    /// `[DRIVES]`, by the letter in lower case.
    pub(super) drives: Vec<(String, String)>,
    /// `[REPLACE_UNC_SERVER]`, by the host in lower case. The vendor reads it on Linux only.
    hosts: Vec<(String, String)>,
    pub(super) servers: Vec<Host>,
    /// `[REMOTE_PATHS]`: the starts of paths, each with the address of a server.
    pub(super) remote: Vec<(String, String)>,
    /// The name of the executable.
    pub(super) program: String,
}

impl ClientConfig {
    pub fn find(os: &dyn Os, environment: &Environment, ansi: CodePage) -> Result<Self> {
        let path = environment.find(os, &["ads.ini"]);
        let entries = path.as_ref().map(|path| ini::read(os, path, ansi)).transpose()?.unwrap_or_default();
        let mut config = Self::of(&entries)?;
        config.servers = Host::all_in(&entries, path.as_deref().map_or(Path::new(""), folder_of))?;
        if let Some(line) = environment.variable(REMOTE_VARIABLE).map(|line| line.to_string_lossy()) {
            let (path, address) = line.split_once('=').unwrap_or((&line, ""));
            config.remote.insert(0, mapping(&Entry::from_variable(REMOTE_VARIABLE, path, address), path, address)?);
        }
        let program = environment.program.as_deref().and_then(Path::file_name);
        config.program = program.unwrap_or_default().to_string_lossy().into_owned();
        Ok(config)
    }

    /// The file was written for the vendor, so a line that the vendor would pass over is passed over.
    pub(super) fn of(entries: &[Entry]) -> Result<Self> {
        let mut config = Self::default();
        for (index, entry) in entries.iter().enumerate() {
            if entry.section == "remote_paths" {
                entry.refuse_conflict(&entries[..index])?;
                config.remote.push(mapping(entry, &entry.key, entry.text()?)?);
                continue;
            }
            let (name, Ok(value @ [_, ..])) = (entry.key.to_lowercase(), entry.text().map(str::as_bytes)) else {
                continue;
            };
            let places = match &*entry.section {
                "settings" if name == "ads_server_type" && config.server_types == 0 => {
                    let digits = value.iter().take_while(|byte| byte.is_ascii_digit()).count();
                    config.server_types = entry.text()?[..digits].parse().unwrap_or(0) & ALL_SERVER_TYPES;
                    continue;
                }
                "drives" => &mut config.drives,
                "replace_unc_server" if cfg!(unix) => &mut config.hosts,
                _ => continue,
            };
            let (name, target) =
                (name.trim_matches([':', '\\', '/', ' ']), entry.text()?.trim_end_matches(['\\', '/']));
            if places.iter().any(|(known, other)| known == name && other != target) {
                return Err(entry.error(format!("{} already leads to another place", entry.key)));
            }
            places.push((name.to_owned(), target.to_owned()));
        }
        Ok(config)
    }

    /// Where a path that starts with a drive or a host leads, if the file names it. A drive may lead to a host.
    pub fn map(&self, path: &str) -> Option<String> {
        let is_slash = |letter| matches!(letter, '\\' | '/');
        let under = |places: &[(String, String)], name: &str, rest: &str| {
            let (_, target) = places.iter().find(|(known, _)| *known == name.to_lowercase())?;
            Some(format!("{target}/{}", rest.trim_start_matches(is_slash)))
        };
        let on_host = |path: &str| {
            let rest = path.strip_prefix(is_slash)?.strip_prefix(is_slash)?;
            let (address, rest) = rest.split_once(is_slash).unwrap_or((rest, ""));
            under(&self.hosts, address.split(':').next()?, rest)
        };
        let path = path.trim_start();
        let drive = path.split_once(':').filter(|(letter, _)| letter.len() == 1);
        let on_drive = drive.and_then(|(letter, rest)| under(&self.drives, letter, rest));
        on_host(on_drive.as_deref().unwrap_or(path)).or(on_drive)
    }
}
