//! What the vendor's own keys in `ads.ini` say: the server types, and where drives and hosts lead.

use super::Environment;
use super::ini::{self, Entry};
use crate::error::Result;
use crate::os::Os;
use crate::value::CodePage;

const ALL_SERVER_TYPES: u16 = 7;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ClientConfig {
    /// `ADS_SERVER_TYPE`, or 0.
    pub server_types: u16,
    /// `[DRIVES]`, by the letter in lower case.
    drives: Vec<(String, String)>,
    /// `[REPLACE_UNC_SERVER]`, by the host in lower case. The vendor reads it on Linux only.
    hosts: Vec<(String, String)>,
}

impl ClientConfig {
    pub fn find(os: &dyn Os, environment: &Environment, ansi: CodePage) -> Result<Self> {
        let entries = environment.find(os, &["ads.ini"]).map(|path| ini::read(os, &path, ansi)).transpose()?;
        Self::of(&entries.unwrap_or_default())
    }

    /// The file was written for the vendor, so a line that the vendor would pass over is passed over.
    pub(super) fn of(entries: &[Entry]) -> Result<Self> {
        let mut config = Self::default();
        for entry in entries {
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
