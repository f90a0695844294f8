//! What a batch is made of: row writes, the ends of their transactions, and probes.

use crate::error::Result;
use crate::format::{Packer, Unpacker};
use crate::replication::ledger::Position;
use crate::replication::lineage::Lineage;
use crate::replication::queue::{Action, Row};
use crate::storage::make_room;

const PROBE: u8 = 5;
/// In the kind of a row.
const HAS_FORMER: u8 = 0x80;

/// A row write, for one article. An absent image is empty.
#[derive(Clone, Copy)]
pub struct RowItem<'a> {
    pub action: Action,
    pub plan: u16,
    pub lsn: u64,
    pub before: &'a [u8],
    pub after: &'a [u8],
    /// These four are as in the queue.
    pub path: &'a [u8],
    pub lineage: Lineage,
    pub memos: &'a [u8],
    pub former_memos: &'a [u8],
}

impl<'a> RowItem<'a> {
    /// What is left of a queued row when an article makes `action` of it.
    #[inline]
    pub fn of(row: &Row<'a>, action: Action, plan: u16) -> Self {
        let (before, former_memos) =
            if action == Action::Insert { Default::default() } else { (row.before, row.former_memos) };
        let (after, memos) = if action == Action::Delete { Default::default() } else { (row.after, row.memos) };
        Self { action, plan, lsn: row.lsn, before, after, path: row.path, lineage: row.lineage, memos, former_memos }
    }

    /// The site at which the change was first made. `source` is the sender's.
    pub fn origin_site(&self, source: u64) -> u64 {
        self.path.first_chunk().map_or(source, |site| u64::from_le_bytes(*site))
    }
}

/// Ends a transaction of the source. All but the position is 0 or empty from a release that did not send it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Commit<'a> {
    pub position: Position,
    /// By the source's clock, which may step back. For the rows of a snapshot or repair, when they were read.
    pub time_us: i64,
    /// The LSN of its first row, or 0 for an auto-commit row.
    pub transaction: u64,
    /// Who was logged in at the source. For a change that it passes on, that is the login of its own source.
    pub user: &'a str,
}

/// Each is preceded by its length, as a u32.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Row(RowItem<'a>),
    Commit(Commit<'a>),
    /// The hashes of a row that the source has at this point. A `sum` of 0 says that it has none.
    Probe {
        id: u64,
        sum: u64,
    },
}

impl<'a> Item<'a> {
    pub fn put(&self, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.put_u32(0);
        match self {
            Self::Commit(Commit { position, time_us, transaction, user }) => {
                out.put_u8(0);
                out.put(
                    [position.lsn, position.nonce, *time_us as u64, *transaction].map(u64::to_le_bytes).as_flattened(),
                );
                out.put_text(user);
            }
            Self::Probe { id, sum } => {
                out.put_u8(PROBE);
                out.put_u64(*id);
                out.put_u64(*sum);
            }
            Self::Row(row) => {
                out.put_u8(row.action as u8 | if row.former_memos.is_empty() { 0 } else { HAS_FORMER });
                out.put_u64(row.lsn);
                out.put_u16(row.plan);
                for bytes in [row.before, row.after, row.path] {
                    out.put_u16(bytes.len() as u16);
                    out.put(bytes);
                }
                row.lineage.put(out);
                make_room(out, row.former_memos.len() + 4 + row.memos.len())?;
                if !row.former_memos.is_empty() {
                    out.put_long_bytes(row.former_memos);
                }
                out.put(row.memos);
            }
        }
        let length = (out.len() - start - 4) as u32;
        out[start..start + 4].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Unpacker(bytes);
        let (kind, lsn) = (fields.u8()?, fields.u64()?);
        match kind {
            0 => {
                let mut commit = Commit { position: Position { lsn, nonce: fields.u64()? }, ..Commit::default() };
                if !fields.is_empty() {
                    (commit.time_us, commit.transaction, commit.user) =
                        (fields.u64()? as i64, fields.u64()?, fields.text()?);
                }
                return Some(Self::Commit(commit));
            }
            PROBE => return Some(Self::Probe { id: lsn, sum: fields.u64()? }),
            _ => {}
        }
        let (action, plan) = (Action::from_byte(kind & !HAS_FORMER)?, fields.u16()?);
        let (before, after, path) = (fields.short_bytes()?, fields.short_bytes()?, fields.short_bytes()?);
        let lineage = Lineage::read(&mut fields)?;
        let former_memos = if kind & HAS_FORMER == 0 { &[] } else { fields.long_bytes()? };
        Some(Self::Row(RowItem { action, plan, lsn, before, after, path, lineage, memos: fields.0, former_memos }))
    }
}
