//! The folders that clients may reach, and nothing beyond them.

use std::path::{Path, PathBuf};

use crate::codes::{AE_INVALID_PATH, DEUCE_BAD_SETTING, DEUCE_CANNOT_OPEN_DICTIONARY};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;
use crate::os::paths::{has_extension, resolve};
use crate::session::config::ServerConfig;
use crate::storage::QueueKeys;

/// Each part of a name can cost a listing of a folder.
const DEPTH_LIMIT: usize = 32;

pub struct Roots {
    folders: Vec<PathBuf>,
    /// With their names in lower case.
    shares: Vec<(String, PathBuf)>,
    /// Out of a client's reach also when they lie within a root.
    own_files: Vec<PathBuf>,
    queue_key: Option<PathBuf>,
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
            own_files: Vec::new(),
            queue_key: None,
        })
    }

    pub fn hiding<'f>(self, os: &dyn Os, files: impl Iterator<Item = &'f PathBuf>, keys: &QueueKeys) -> Self {
        let queue_key = if let QueueKeys::File(path) = keys { Some(path.clone()) } else { None };
        let files = files.cloned().chain(queue_key.clone());
        let own_files = files.map(|file| resolve(os, Path::new("."), &file.to_string_lossy())).collect();
        Self { own_files, queue_key, ..self }
    }

    /// `path` is canonical.
    pub fn holds(&self, path: &Path) -> bool {
        self.named().any(|(_, root)| path.starts_with(root))
    }

    pub fn is_servers_own(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| own == path)
    }

    /// A session that writes to an encrypted queue must read it.
    pub fn is_queue_key(&self, path: &Path) -> bool {
        self.queue_key.as_deref() == Some(path)
    }

    fn named(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        let shares = self.shares.iter().map(|(name, folder)| (name.as_str(), folder));
        shares.chain(self.folders.iter().map(|folder| ("", folder)))
    }

    fn share(&self, name: &str) -> Option<&PathBuf> {
        self.shares.iter().find(|(share, _)| *share == name.to_lowercase()).map(|(_, folder)| folder)
    }

    /// Where a name would lead that may not exist: into a share, or the first root that has most of it.
    pub fn place_of(&self, os: &dyn Os, name: &str) -> Option<PathBuf> {
        let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
        let within = |root: &PathBuf, parts: &[&str]| {
            root.join(["."].iter().chain(parts).copied().collect::<Vec<_>>().join("/"))
        };
        if let Some(folder) = parts.first().and_then(|first| self.share(first)) {
            return Some(within(folder, &parts[1..]));
        }
        let plain_count = parts.iter().take(DEPTH_LIMIT).take_while(|part| is_plain(part)).count();
        let has = |root: &&PathBuf, count| os.stat(&resolve(os, root, &parts[..count].join("/"))).is_ok();
        let mut counts = (1..=plain_count).rev().filter(|_| self.folders.len() > 1);
        let root = counts.find_map(|count| self.folders.iter().find(|root| has(root, count)));
        Some(within(root.or(self.folders.first())?, &parts))
    }

    /// The names that lead to a canonical path, with `/` between their parts.
    pub fn names_of(&self, path: &Path) -> Vec<String> {
        let name = |(share, root): (&str, &PathBuf)| {
            let rest = path.strip_prefix(root).ok()?.to_string_lossy().replace('\\', "/");
            let is_shadowed = share.is_empty() && rest.split('/').next().is_some_and(|it| self.share(it).is_some());
            (!is_shadowed).then(|| format!("{share}/{rest}").trim_matches('/').to_owned())
        };
        self.named().filter_map(name).collect()
    }

    /// Like [`Roots::find`].
    pub fn find_folder(&self, os: &dyn Os, name: &str) -> Result<PathBuf> {
        let parts = || name.split(['/', '\\']);
        let place = (parts().count() <= DEPTH_LIMIT && parts().all(is_plain)).then(|| self.place_of(os, name));
        let path =
            place.flatten().and_then(|it| os.canonical(&resolve(os, Path::new("."), &it.to_string_lossy())).ok());
        match path.filter(|path| self.holds(path) && os.stat(path).is_ok_and(|stat| stat.is_folder)) {
            Some(path) => Ok(path),
            None => fail!(AE_INVALID_PATH, "{name:?} is neither a folder nor a dictionary within the data roots"),
        }
    }

    /// `name` starts with a share, or else at a data root. What lies outside looks like what does not exist.
    pub fn find(&self, os: &dyn Os, name: &str) -> Result<PathBuf> {
        let parts: Vec<_> = name.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
        let found = parts.split_first().filter(|_| parts.len() <= DEPTH_LIMIT && parts.iter().copied().all(is_plain));
        let found = found.and_then(|(first, rest)| match self.share(first) {
            Some(folder) => dictionary_within(os, folder, rest),
            None => self.folders.iter().find_map(|folder| dictionary_within(os, folder, &parts)),
        });
        found.ok_or_else(|| {
            Error::new(DEUCE_CANNOT_OPEN_DICTIONARY, format!("there is no dictionary {name:?} within the data roots"))
        })
    }
}

fn is_plain(part: &str) -> bool {
    part != ".." && !part.contains(|c: char| c == ':' || c.is_control())
}

fn dictionary_within(os: &dyn Os, root: &Path, parts: &[&str]) -> Option<PathBuf> {
    let path = os.canonical(&resolve(os, root, &parts.join("/"))).ok()?;
    (path.starts_with(root) && has_extension(&path, "add") && !os.stat(&path).ok()?.is_folder).then_some(path)
}
