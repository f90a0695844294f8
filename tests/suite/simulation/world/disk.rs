//! A machine's files and their names, each of which reaches the disk in its own time.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ace::os::Stat;
use fastrand::Rng;

use super::content::{Content, SECTOR};

#[derive(Clone, Default)]
pub struct Node {
    pub content: Content,
    pub identity: u64,
    pub modified_us: i64,
    /// Once the file is mapped, these are its first bytes.
    words: Option<Arc<[AtomicU64]>>,
}

impl Node {
    pub fn stat(&self) -> Stat {
        let (size, modified_us) = (self.content.size() as u64, self.modified_us);
        Stat { is_folder: false, size, modified_us, identity: self.identity }
    }

    pub fn map(&mut self, count: usize) -> Arc<[AtomicU64]> {
        assert!(count * 8 <= self.content.size(), "a mapping reaches beyond its file");
        let content = &self.content;
        let words = self.words.get_or_insert_with(|| {
            let words: Arc<[_]> = (0..count).map(|_| AtomicU64::new(0)).collect();
            content.written_sectors().for_each(|(offset, sector)| store(&words, offset, sector));
            words
        });
        words.clone()
    }

    pub fn read(&self, offset: usize, buffer: &mut [u8]) -> usize {
        let count = self.content.read(offset, buffer);
        self.words.as_ref().inspect(|words| load(words, offset, &mut buffer[..count]));
        count
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.content.write(offset, bytes);
        self.words.as_ref().inspect(|words| store(words, offset, bytes));
    }

    /// Turns what was stored through the mapping into plain writes.
    fn unmap(&mut self) {
        let Some(words) = self.words.take() else { return };
        let written: Vec<_> = self.content.written_sectors().map(|(offset, _)| offset).collect();
        for (index, words) in words.chunks(SECTOR / 8).enumerate() {
            if words.iter().fold(0, |all, word| all | word.load(Relaxed)) != 0 || written.contains(&(index * SECTOR)) {
                let mut sector = [0; SECTOR];
                load(words, 0, &mut sector);
                self.content.write(index * SECTOR, &sector[..words.len() * 8]);
            }
        }
    }
}

fn load(words: &[AtomicU64], offset: usize, buffer: &mut [u8]) {
    assert!(offset.is_multiple_of(8), "a mapped file is read in whole words");
    for (bytes, word) in buffer.as_chunks_mut().0.iter_mut().zip(&words[offset / 8..]) {
        *bytes = word.load(Relaxed).to_le_bytes();
    }
}

fn store(words: &[AtomicU64], offset: usize, bytes: &[u8]) {
    assert!(offset.is_multiple_of(8), "a mapped file is written in whole words");
    for (bytes, word) in bytes.as_chunks().0.iter().zip(&words[offset / 8..]) {
        word.store(u64::from_le_bytes(*bytes), Relaxed);
    }
}

/// A file's creation, renaming or removal, which reaches the disk whole or not at all.
#[derive(Clone)]
struct Naming {
    node: usize,
    from: Option<String>,
    to: Option<String>,
}

impl Naming {
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        // A file never has two names, even if the change that gave it `from` was lost.
        names.retain(|name, node| *node != self.node && (self.to.is_some() || Some(name) != self.from.as_ref()));
        names.extend(self.to.clone().map(|to| (to, self.node)));
    }

    fn is_in(&self, folder: &str) -> bool {
        self.to.as_ref().or(self.from.as_ref()).is_some_and(|path| split(path).0 == folder)
    }
}

/// A path's folder and its last part.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or_default()
}

/// Paths are absolute, and the root is the empty one.
#[derive(Clone, Default)]
pub struct Disk {
    folders: BTreeSet<String>,
    pub(super) nodes: Vec<Node>,
    names: BTreeMap<String, usize>,
    stored_names: BTreeMap<String, usize>,
    unsynced: Vec<Naming>,
}

impl Disk {
    pub fn with_folder(folder: &str) -> Self {
        Self { folders: [folder.into()].into(), ..Self::default() }
    }

    pub fn list<'d>(&'d self, folder: &'d str) -> impl Iterator<Item = &'d str> {
        let paths = self.folders.iter().chain(self.names.keys());
        paths.map(|path| split(path)).filter(move |(own, _)| *own == folder).map(|(_, name)| name)
    }

    pub(super) fn find(&self, path: &str) -> io::Result<usize> {
        self.names.get(path).copied().ok_or(ErrorKind::NotFound.into())
    }

    pub(super) fn stat(&self, path: &str) -> io::Result<Stat> {
        if path.is_empty() || self.folders.contains(path) {
            return Ok(Stat { is_folder: true, size: 0, modified_us: 0, identity: 0 });
        }
        self.find(path).map(|node| self.nodes[node].stat())
    }

    pub(super) fn create(&mut self, path: &str, identity: u64, modified_us: i64) -> io::Result<usize> {
        self.stat(split(path).0)?;
        self.nodes.push(Node { identity, modified_us, ..Node::default() });
        self.change(Naming { node: self.nodes.len() - 1, from: None, to: Some(path.into()) });
        Ok(self.nodes.len() - 1)
    }

    /// Without a new name, the file is removed.
    pub(super) fn rename(&mut self, from: &str, to: Option<&str>) -> io::Result<()> {
        self.change(Naming { node: self.find(from)?, from: Some(from.into()), to: to.map(String::from) });
        Ok(())
    }

    fn change(&mut self, naming: Naming) {
        naming.apply(&mut self.names);
        self.unsynced.push(naming);
    }

    pub(super) fn sync_folder(&mut self, folder: &str) {
        for naming in self.unsynced.extract_if(.., |naming| naming.is_in(folder)) {
            naming.apply(&mut self.stored_names);
        }
    }

    pub(super) fn cut_power(&mut self, random: &mut Rng) {
        for naming in self.unsynced.drain(..).filter(|_| random.bool()) {
            naming.apply(&mut self.stored_names);
        }
        self.names = self.stored_names.clone();
        for node in self.names.values() {
            self.nodes[*node].unmap();
            self.nodes[*node].content.cut_power(random);
        }
    }

    /// A copy that shares no mapping with this one.
    pub(super) fn snapshot(&self) -> Self {
        let mut copy = self.clone();
        copy.nodes.iter_mut().for_each(Node::unmap);
        copy
    }

    /// Makes one folder what it is in `backup`, durably.
    pub(super) fn restore(&mut self, backup: &Self, folder: &str, identity: &mut dyn FnMut(u64) -> u64) {
        self.folders.insert(folder.into());
        self.unsynced.retain(|naming| !naming.is_in(folder));
        for names in [&mut self.names, &mut self.stored_names] {
            names.retain(|path, _| split(path).0 != folder);
        }
        for (path, node) in backup.names.iter().filter(|(path, _)| split(path).0 == folder) {
            let Node { content, identity: old, modified_us, .. } = &backup.nodes[*node];
            self.names.insert(path.clone(), self.nodes.len());
            self.stored_names.insert(path.clone(), self.nodes.len());
            let (content, identity) = (content.synced_copy(), identity(*old));
            self.nodes.push(Node { content, identity, modified_us: *modified_us, words: None });
        }
    }
}
