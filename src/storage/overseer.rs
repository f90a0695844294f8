//! How a commit calls up to the dictionary of its tables.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Durability;
use super::changes::Changes;
use super::integrity::Referee;
use super::store::{Draft, Store};
use crate::error::Result;
use crate::format::Layout;

/// What a dictionary adds to the commits of its tables. All but the first two and the last are called under the lock.
pub trait Overseer {
    /// Refuses a record that is about to be written.
    fn check_record(&mut self, store: &mut Store, table: &Path, layout: &Arc<Layout>, record: &[u8]) -> Result<()>;
    /// `None` when there are no integrity rules.
    fn referee(&mut self) -> Option<&mut dyn Referee> {
        None
    }
    /// Comes first, so that the answers below are current.
    fn prepare(&mut self, draft: &mut Draft) -> Result<()>;
    /// The index files that must be maintained with a table.
    fn index_files(&self, table: &Path) -> &[PathBuf];
    /// Refuses a file that is another table's index.
    fn check_index_file(&mut self, _draft: &mut Draft, _table: &Path, _file: &Path) -> Result<()> {
        Ok(())
    }
    /// Adds to them, in the same commit that gives the file a tag.
    fn list_index_file(&mut self, draft: &mut Draft, table: &Path, file: &Path) -> Result<()>;
    fn is_captured(&self, table: &Path) -> bool;
    /// Whether it has something to commit even when no row is written.
    fn has_work(&self) -> bool;
    /// Comes before anything is drafted, and may commit on its own. True if the commit must be synced.
    fn begin_capture(&mut self, draft: &mut Draft, writes_captured_table: bool) -> Result<bool>;
    /// Adds its own writes to the draft. The tables' memo files are still as they were.
    fn capture(&mut self, draft: &mut Draft, changes: &Changes, durability: Durability) -> Result<()>;
    fn committed(&mut self, store: &Store);
}

/// For free tables.
pub struct Unwatched;

impl Overseer for Unwatched {
    fn check_record(&mut self, _: &mut Store, _: &Path, _: &Arc<Layout>, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn prepare(&mut self, _: &mut Draft) -> Result<()> {
        Ok(())
    }

    fn index_files(&self, _: &Path) -> &[PathBuf] {
        &[]
    }

    fn list_index_file(&mut self, _: &mut Draft, _: &Path, _: &Path) -> Result<()> {
        Ok(())
    }

    fn is_captured(&self, _: &Path) -> bool {
        false
    }

    fn has_work(&self) -> bool {
        false
    }

    fn begin_capture(&mut self, _: &mut Draft, _: bool) -> Result<bool> {
        Ok(false)
    }

    fn capture(&mut self, _: &mut Draft, _: &Changes, _: Durability) -> Result<()> {
        Ok(())
    }

    fn committed(&mut self, _: &Store) {}
}
