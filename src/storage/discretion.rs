//! Which tables' values a connection's errors must not quote. Storage knows no users, so the layer above names them.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;

/// Stands in an error for a value that the user may not read.
pub const WITHHELD: &str = "(withheld)";

/// A store shares one with its open tables, so that a change of rights reaches them.
#[derive(Clone, Default)]
pub struct Discretion(Arc<Mutex<FxHashSet<PathBuf>>>);

impl Discretion {
    pub fn set(&self, tables: FxHashSet<PathBuf>) {
        *self.0.lock() = tables;
    }

    pub fn covers(&self, table: &Path) -> bool {
        self.0.lock().contains(table)
    }

    pub fn quote(&self, table: &Path, values: impl Display) -> String {
        if self.covers(table) { WITHHELD.to_owned() } else { values.to_string() }
    }
}
