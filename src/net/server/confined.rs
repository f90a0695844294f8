//! The machine as a client's session sees it: the data roots, under the client's names for them, and nothing else.
//!
//! Every file that a session touches goes through here, whatever call named it. No client can make a link, so what a
//! path was found to lead to is still so when it is used.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::Arc;
use std::time::Duration;

use super::roots::Roots;
use crate::net::remote::Spelling;
use crate::os::paths::{folder_of, has_extension, rest_after};
use crate::os::{Access, File, Listener, Os, Stat, Stream, Thread};

/// Others create and remove files meanwhile, and only a link that leads nowhere looks the same each time.
const LINK_LOOKS: usize = 3;
/// `deuce init --tls` puts it beside a dictionary, where also a server that was not given it may come to look.
const USUAL_KEY: &str = "key.pem";

pub struct Confined {
    os: Arc<dyn Os>,
    roots: Arc<Roots>,
    /// The starts of the client's paths, each with the name here that it stands for.
    places: Vec<(String, String)>,
    needs_passwords: bool,
}

fn refusal(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, cause)
}

/// The same whether or not anything is there.
fn outside() -> io::Error {
    refusal("it is outside the server's data roots")
}

/// Windows would read another name into such a one.
fn is_odd(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    cfg!(windows) && (name.contains(':') || name.ends_with(['.', ' ']))
}

impl Confined {
    pub fn new(os: Arc<dyn Os>, roots: Arc<Roots>, places: Vec<(String, String)>, needs_passwords: bool) -> Self {
        Self { os, roots, places, needs_passwords }
    }

    /// Where the path leads, or would once it is created, and the part of it that exists.
    fn follow<'p>(&self, path: &'p Path) -> io::Result<(PathBuf, &'p Path)> {
        // Even a look at a network path would connect to its host.
        if let Some(Component::Prefix(prefix)) = path.components().next()
            && !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
            && !self.roots.holds(path)
        {
            return Err(outside());
        }
        // A way out and in again would tell what exists outside.
        for turn in path.ancestors().filter(|it| it.components().next_back() == Some(Component::ParentDir)) {
            self.os.canonical(folder_of(turn)).ok().filter(|folder| self.roots.holds(folder)).ok_or_else(outside)?;
        }
        let mut known = path.ancestors().filter_map(|known| Some((self.os.canonical(known).ok()?, known)));
        let (mut real, known) = known.next().ok_or_else(outside)?;
        for part in path.components().skip(known.components().count()) {
            match part {
                Component::Normal(name) if !is_odd(name) => real.push(name),
                _ => return Err(outside()),
            }
        }
        if !self.roots.holds(&real) {
            return Err(outside());
        }
        let is_key = real.file_name().is_some_and(|name| name.eq_ignore_ascii_case(USUAL_KEY));
        if is_key || has_extension(&real, "ini") || self.roots.is_servers_own(&real) {
            return Err(refusal("it is one of the server's own files"));
        }
        Ok((real, known))
    }

    /// Subscriptions read a `.pem` to learn whom they trust, so no client may change one.
    fn check_change(&self, path: &Path) -> io::Result<()> {
        let (real, _) = self.follow(path)?;
        if has_extension(&real, "pem") || has_extension(path, "pem") {
            return Err(refusal("a certificate or key is not a client's to change"));
        }
        Ok(())
    }

    /// Creating a file through a link that leads nowhere yet would put it wherever that points.
    fn check_creation(&self, path: &Path) -> io::Result<()> {
        self.check_change(path)?;
        for _ in 0..LINK_LOOKS {
            let (_, known) = self.follow(path)?;
            let Some(missing) = path.components().nth(known.components().count()) else { return Ok(()) };
            let is_it = |name: &OsString| match cfg!(windows) {
                true => name.eq_ignore_ascii_case(missing),
                false => name == missing.as_os_str(),
            };
            if !self.os.list(known)?.iter().any(is_it) {
                return Ok(());
            }
        }
        Err(outside())
    }

    /// Removing and renaming act on a link itself, so its own place counts too.
    fn check_entry(&self, path: &Path) -> io::Result<()> {
        self.check_change(path).and_then(|()| self.check_reach(folder_of(path)))
    }
}

impl Spelling for Confined {
    fn for_client(&self, path: &Path) -> String {
        let names = self.roots.names_of(path);
        let under = |(start, place): &(String, String)| {
            let rest = names.iter().find_map(|name| rest_after(name, place))?;
            Some(if rest.is_empty() { start.clone() } else { format!("{start}/{rest}") })
        };
        self.places.iter().find_map(under).unwrap_or_else(|| path.to_string_lossy().replace('\\', "/"))
    }
}

impl Os for Confined {
    fn respell(&self, given: &str) -> Option<PathBuf> {
        let fitting = self.places.iter().filter_map(|(start, place)| Some((place, rest_after(given, start)?)));
        let (place, rest) = fitting.min_by_key(|(_, rest)| rest.len())?;
        self.roots.place_of(&*self.os, &format!("{place}/{rest}"))
    }

    fn check_reach(&self, path: &Path) -> io::Result<()> {
        self.follow(path).map(drop)
    }

    fn needs_passwords(&self) -> bool {
        self.needs_passwords
    }

    fn unconfined(&self) -> Option<&Arc<dyn Os>> {
        Some(&self.os)
    }

    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn File>> {
        match access {
            Access::Read if self.roots.is_queue_key(path) => {}
            Access::Read => self.check_reach(path)?,
            Access::Write => self.check_change(path)?,
            Access::Create | Access::CreatePrivate => self.check_creation(path)?,
        }
        self.os.open(path, access)
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.check_reach(path).and_then(|()| self.os.stat(path))
    }

    fn glance(&self, path: &Path) -> io::Result<(u64, u64)> {
        self.check_reach(path).and_then(|()| self.os.glance(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.check_entry(from).and_then(|()| self.check_entry(to)).and_then(|()| self.os.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.check_entry(path).and_then(|()| self.os.remove(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        self.check_reach(folder).and_then(|()| self.os.list(folder))
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.check_creation(folder).and_then(|()| self.os.create_folder(folder))
    }

    fn copy_permissions(&self, model: &Path, path: &Path) -> io::Result<()> {
        self.check_reach(model).and_then(|()| self.check_change(path))?;
        self.os.copy_permissions(model, path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.check_reach(folder).and_then(|()| self.os.sync_folder(folder))
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        let (real, known) = self.follow(path)?;
        if known == path { Ok(real) } else { Err(ErrorKind::NotFound.into()) }
    }

    fn is_on_network(&self, folder: &Path) -> bool {
        self.check_reach(folder).is_ok() && self.os.is_on_network(folder)
    }

    fn now_us(&self) -> i64 {
        self.os.now_us()
    }

    fn utc_offset_s(&self) -> i32 {
        self.os.utc_offset_s()
    }

    fn elapsed(&self) -> Duration {
        self.os.elapsed()
    }

    fn sleep(&self, time: Duration) {
        self.os.sleep(time);
    }

    fn boot_id(&self) -> Option<u64> {
        self.os.boot_id()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> io::Result<()> {
        self.os.fill_random(bytes)
    }

    fn connect(&self, host: &str, port: u16, timeout: Duration) -> io::Result<Box<dyn Stream>> {
        self.os.connect(host, port, timeout)
    }

    fn listen(&self, _: &str, _: u16) -> io::Result<Box<dyn Listener>> {
        Err(ErrorKind::Unsupported.into())
    }

    fn spawn(&self, name: &str, work: Box<dyn FnOnce() + Send>) -> io::Result<Box<dyn Thread>> {
        self.os.spawn(name, work)
    }
}
