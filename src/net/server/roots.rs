//! The folders that clients may reach, and nothing beyond them.

use std::path::{Path, PathBuf};

use crate::codes::{DEUCE_BAD_SETTING, DEUCE_CANNOT_OPEN_DICTIONARY};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::os::paths::{has_extension, resolve};
use crate::session::config::ServerConfig;

/// Each part of a name can cost a listing of a folder.
const DEPTH_LIMIT: usize = 32;

pub struct Roots {
    folders: Vec<PathBuf>,
    /// With their names in lower case.
    shares: Vec<(String, PathBuf)>,
}

impl Roots {
    pub fn new(os: &dyn Os, config: &ServerConfig) -> Result<Self> {
        if config.data_roots.is_empty() && config.shares.is_empty() {
            fail!(DEUCE_BAD_SETTING, "the server has no folder to serve: give it --data DIR, data= or a share");
        }
        let folder = |path: &PathBuf| match os.canonical(path) {
            Ok(found) if os.stat(&found).is_ok_and(|stat| stat.is_folder) => Ok(found),
            Ok(_) => fail!(DEUCE_BAD_SETTING, "the data root {} is not a folder", path.display()),
            Err(cause) => Err(Error::file(DEUCE_BAD_SETTING, "serve the folder", path, &cause)),
        };
        let shares = config.shares.iter().map(|(name, path)| Ok((name.to_lowercase(), folder(path)?)));
        Ok(Self {
            folders: config.data_roots.iter().map(folder).collect::<Result<_>>()?,
            shares: shares.collect::<Result<_>>()?,
        })
    }

    /// `name` starts with a share, or else at a data root. What lies outside looks like what does not exist.
    pub fn find(&self, os: &dyn Os, name: &str) -> Result<PathBuf> {
        let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
        let is_plain = |part: &&str| *part != ".." && !part.contains(|c: char| c == ':' || c.is_control());
        let found = parts.split_first().filter(|_| parts.len() <= DEPTH_LIMIT && parts.iter().all(is_plain));
        let found = found.and_then(|(first, rest)| {
            match self.shares.iter().find(|(share, _)| *share == first.to_lowercase()) {
                Some((_, folder)) => dictionary_within(os, folder, rest),
                None => self.folders.iter().find_map(|folder| dictionary_within(os, folder, &parts)),
            }
        });
        found.ok_or_else(|| {
            Error::new(DEUCE_CANNOT_OPEN_DICTIONARY, format!("there is no dictionary {name:?} within the data roots"))
        })
    }
}

fn dictionary_within(os: &dyn Os, root: &Path, parts: &[&str]) -> Option<PathBuf> {
    let path = os.canonical(&resolve(os, root, &parts.join("/"))).ok()?;
    (path.starts_with(root) && has_extension(&path, "add") && !os.stat(&path).ok()?.is_folder).then_some(path)
}
