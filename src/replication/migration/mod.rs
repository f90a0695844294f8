//! Turning a vendor's dictionary into ours, and back.
//!
//! The `.add` and `.am` are rewritten in place, so that they keep their owner and permissions. Tables keep the
//! vendor's object ids, so an ADT that is bound as expected is not written at all.
//!
//! 1. Nothing is overwritten before the record, and after it the copies of the originals, are on the disk.
//! 2. From the first change to the last, the `.add` starts with a signature that no engine opens.
//! 3. In that state either command puts the originals back, in steps that can be repeated. An import then starts anew.
//! 4. The record goes last, once the vendor's signature is back.

mod access;
mod dump;
mod import;
mod inventory;
mod leave;
mod objects;
mod permissions;
mod place;
mod plan;
mod publishing;
mod record;
mod schema;
mod tables;
mod vendor;

pub use import::{Imported, import, plan_import};
pub use leave::{Left, leave, plan_leave};
pub use plan::{ImportOptions, ImportReport};
pub(super) use record::kept_files;

/// Runs the reader of the vendor's files alone, and gives the number of tables that they list.
pub fn count_vendor_tables(add: &[u8], am: &[u8]) -> crate::error::Result<usize> {
    vendor::read(add, am, crate::value::CodePage::WESTERN).map(|inventory| inventory.tables.len())
}
