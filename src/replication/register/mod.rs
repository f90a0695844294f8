//! The register, `<stem>.register`: which changes have arrived here, and the version of each row.
//!
//! It is a file of the dictionary's unit, and only synced commits write it. Each of them puts a new token both in
//! it and in the ledger. A register with another token is of another time, as after a restore that left it out,
//! and is emptied: trusting it would drop changes that the tables do not have.

mod arrivals;
mod versions;

use std::path::{Path, PathBuf};

pub use arrivals::Arrivals;
use serde_json::json;
pub use versions::{RowKey, Versions, row_key};

use super::ledger::Head;
use crate::codes::DEUCE_INTERNAL;
use crate::error::{Error, Result};
use crate::format::adi::{IndexFile, TagSpec};
use crate::format::btree::Tree;
use crate::format::{Sink, Source, Unpacker};
use crate::os::{Access, DiskFile, random_id, sync_folder_of};
use crate::storage::store::{Draft, FileId, FileView, Store, UnitId};

const MAGIC: &[u8; 12] = b"DeuceRegistr";
const VERSION: u32 = 1;
const TOKEN_OFFSET: u64 = 16;
/// An index file with two trees follows the header.
const HEADER_BYTES: u64 = 4096;
const PAGE_BYTES: usize = 4096;
const KEY_BYTES: usize = 32;
/// A tree wants a record number with each key.
const ANY_RECORD: u32 = 1;

/// The file without its header.
pub struct Body<'a>(FileView<'a>);

impl Source for Body<'_> {
    fn name(&self) -> String {
        self.0.name()
    }

    fn size(&mut self) -> Result<u64> {
        Ok(self.0.size()?.saturating_sub(HEADER_BYTES))
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        self.0.bytes(offset.saturating_add(HEADER_BYTES), length)
    }
}

impl Sink for Body<'_> {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.0.write(offset + HEADER_BYTES, bytes)
    }
}

#[derive(Clone, Copy)]
struct Trees {
    arrivals: Tree,
    versions: Tree,
}

pub struct Register {
    path: PathBuf,
    unit: UnitId,
    file: Option<FileId>,
    trees: Option<Trees>,
    /// The draft has written it.
    is_touched: bool,
}

fn token_of(file: &mut FileView) -> Result<Option<u64>> {
    if file.size()? <= HEADER_BYTES {
        return Ok(None);
    }
    let mut fields = Unpacker(file.bytes(0, TOKEN_OFFSET as usize + 8)?);
    match (fields.take(MAGIC.len()) == Some(MAGIC), fields.u32(), fields.u64()) {
        (true, Some(VERSION), token) => Ok(token),
        (true, ..) => Err(Error::from_later_release(file.name())),
        _ => Ok(None),
    }
}

impl Register {
    pub fn new(add: &Path, unit: UnitId) -> Self {
        Self { path: add.with_extension("register"), unit, file: None, trees: None, is_touched: false }
    }

    fn reopen(&mut self, draft: &mut Draft, is_emptied: bool) -> Result<FileId> {
        if let Some(file) = self.file.take() {
            draft.close_file(self.unit, file);
        }
        let disk = DiskFile::open(&**draft.os(), &self.path, Access::Create)?;
        if is_emptied {
            disk.set_size(0)?;
            disk.sync()?;
            sync_folder_of(&**draft.os(), &self.path)?;
        }
        Ok(*self.file.insert(draft.open_file(self.unit, disk)?))
    }

    /// Opens it, before anything is drafted. True if it had to be drafted afresh.
    pub fn provide(&mut self, draft: &mut Draft, head: &Head) -> Result<bool> {
        for is_reopened in [self.file.is_none(), true] {
            let file = self.file.filter(|_| !is_reopened).map_or_else(|| self.reopen(draft, false), Ok)?;
            let mut view = draft.pages(self.unit)?.file(file);
            if head.register_token != 0 && token_of(&mut view)? == Some(head.register_token) {
                if self.trees.is_none() {
                    let tags = IndexFile::read(&mut Body(view))?.tags;
                    let tree =
                        |index: usize| tags.get(index).map(|tag| tag.tree).filter(|tree| tree.key_length == KEY_BYTES);
                    self.trees = tree(0).zip(tree(1)).map(|(arrivals, versions)| Trees { arrivals, versions });
                }
                if self.trees.is_some() {
                    return Ok(false);
                }
            }
        }
        if head.register_token != 0 {
            let cause = "it is missing, or is not of the same time as the dictionary; row versions start afresh";
            draft.log().record("repl_register_reset", json!({ "file": self.path, "cause": cause }));
        }
        // The journal may still speak of the old content.
        draft.checkpoint()?;
        let file = self.reopen(draft, true)?;
        let mut view = draft.pages(self.unit)?.file(file);
        view.write(0, &[&MAGIC[..], &VERSION.to_le_bytes()].concat())?;
        let body = &mut Body(view);
        let mut index = IndexFile::create(body, PAGE_BYTES)?;
        let mut add = |name: &str| {
            let (name, expression) = (name.to_owned(), b"F1".to_vec());
            let spec = TagSpec { name, expression, key_length: KEY_BYTES, custom: true, ..TagSpec::default() };
            index.add_tag(body, spec).map(|tag| tag.tree)
        };
        (self.trees, self.is_touched) = (Some(Trees { arrivals: add("ARRIVALS")?, versions: add("VERSIONS")? }), true);
        Ok(true)
    }

    pub fn forget_draft(&mut self) {
        self.is_touched = false;
    }

    fn opened(&self) -> Result<(FileId, Trees)> {
        self.file.zip(self.trees).ok_or_else(|| Error::new(DEUCE_INTERNAL, "the register is not open"))
    }

    fn read<T>(&self, store: &mut Store, mut work: impl FnMut(&mut Body, Trees) -> Result<T>) -> Result<T> {
        let (file, trees) = self.opened()?;
        store.read(self.unit, |pages, _| work(&mut Body(pages.file(file)), trees))
    }

    fn edit<'d>(&mut self, draft: &'d mut Draft) -> Result<(Body<'d>, Trees)> {
        let (file, trees) = self.opened()?;
        self.is_touched = true;
        Ok((Body(draft.pages(self.unit)?.file(file)), trees))
    }

    /// Ends the draft's work on it. The caller writes the head.
    pub fn seal(&mut self, draft: &mut Draft, head: &mut Head) -> Result<()> {
        if std::mem::take(&mut self.is_touched) {
            head.register_token = random_id(&**draft.os())?;
            draft.pages(self.unit)?.file(self.opened()?.0).write(TOKEN_OFFSET, &head.register_token.to_le_bytes())?;
        }
        Ok(())
    }
}
