//! The queue: an append-only chain of segments, each starting at the position where the one before it ends.
//!
//! 1. Only the bytes that the ledger's head counts exist. Anything after them is left from a failed commit.
//! 2. They are written before the commit that counts them, and the journal keeps them until they are synced.
//! 3. A position is proved by finding it: in a commit's stamp, or at the start of a segment.
//! 4. A segment that starts anywhere but at the end of the one before it marks a gap.
//! 5. A segment is encrypted with one key, or not at all. Its positions can be followed without the key.

mod cipher;
mod entry;
mod frame;
mod keys;
mod reader;
mod segments;
mod writer;

pub use cipher::{Cipher, SEAL_BYTES};
pub use entry::{Action, Memo, Route, Row, Shape, Stamp, memos_in, put_identity, put_memo};
pub use frame::Kind;
pub use keys::{Key, KeyId};
pub use reader::{Locked, Next, Reader};
pub use segments::{SegmentFile, Segments};
pub use writer::Writer;
