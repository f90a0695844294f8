//! What the process was started with, and so where its configuration is sought.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::os::paths::{folder_of, resolve};
use crate::os::{Os, process_code_pages};

#[derive(Clone, Default)]
pub struct Environment {
    /// The host's executable.
    pub program: Option<PathBuf>,
    /// By name, in upper case.
    pub variables: BTreeMap<String, OsString>,
    /// ANSI and OEM, where the system has them.
    pub code_pages: Option<[u32; 2]>,
}

impl Environment {
    pub fn of_process() -> Self {
        let variables = env::vars_os().map(|(name, value)| (name.to_string_lossy().to_uppercase(), value));
        Self { program: env::current_exe().ok(), variables: variables.collect(), code_pages: process_code_pages() }
    }

    /// An empty variable counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&OsString> {
        self.variables.get(name).filter(|value| !value.is_empty())
    }

    /// The first of `names` in the first of the vendor's places for `ads.ini` that has one.
    pub(super) fn find(&self, os: &dyn Os, names: &[&str]) -> Option<PathBuf> {
        let is_file = |path: &PathBuf| os.stat(path).is_ok_and(|stat| !stat.is_folder);
        self.places().iter().find_map(|(folder, prefix)| {
            names.iter().map(|name| resolve(os, folder, &format!("{prefix}{name}"))).find(is_file)
        })
    }

    /// Folders, each with what precedes a file's name there.
    fn places(&self) -> Vec<(PathBuf, &'static str)> {
        let folders = |name| self.variable(name).into_iter().flat_map(env::split_paths);
        let mut plain: Vec<PathBuf> = self.program.iter().map(|program| folder_of(program).to_owned()).collect();
        // People give these variables the file's name as often as its folder's.
        let without_file = |path: PathBuf| match path.file_name() {
            Some(name) if name.eq_ignore_ascii_case("ads.ini") => folder_of(&path).to_owned(),
            _ => path,
        };
        plain.extend(folders("ADSINI_PATH").chain(folders("ADSPATH")).map(without_file));
        if cfg!(windows) {
            plain.extend(folders("SYSTEMROOT").flat_map(|windows| [windows.join("System32"), windows]));
            plain.extend(folders("PATH"));
        }
        let mut places: Vec<_> = plain.into_iter().map(|folder| (folder, "")).collect();
        if cfg!(unix) {
            places.extend(folders("HOME").map(|home| (home, ".")));
            places.push((Path::new("/etc").to_owned(), ""));
        }
        places.retain(|(folder, _)| !folder.as_os_str().is_empty());
        places
    }
}
