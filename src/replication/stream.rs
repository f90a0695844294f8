//! What a sender and a receiver say to each other. `docs/protocol.md` has the bytes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::OnConflict;
use super::ledger::Position;
use super::lineage::Lineage;
use super::queue::Action;
use super::records::{Applied, Extras, Fault};
use super::structure::Renaming;
use super::survey::Pass;
use crate::codes::DEUCE_MALFORMED_FRAME;
use crate::error::{Error, Result};
use crate::format::{Layout, Packer, Unpacker};
use crate::storage::{OrderDefinition, make_room};

/// Plans between one greeting and the next.
pub const PLAN_LIMIT: usize = u16::MAX as usize;
/// The words of one reply.
pub const WORD_LIMIT: usize = 1 << 17;
/// The differences of one table that are listed. All are counted.
pub const LISTED_LIMIT: usize = 1000;
/// Starts the name of an identity index that an applier made.
pub const OWN_TAG_PREFIX: &str = "DEUCE_ID_";
const PROBE: u8 = 5;
/// No JSON starts with this.
const WORDS: u8 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub subscription: u64,
    /// For the target's conflict log.
    pub name: String,
    pub site: u64,
    /// The source may be a copy of another site.
    pub is_moved: bool,
    /// The targets of the source's other subscriptions. A copy of one of them needs an id of its own.
    pub other_targets: Vec<u64>,
    /// A claim that the sender holds in its own dictionary, by which that dictionary would know itself.
    pub claim: u64,
    /// The source's hybrid logical clock. It covers deletes that its queue has lost, which no repair carries.
    #[serde(default)]
    pub clock: u64,
}

/// How to read the rows of one article, and where they go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub layout: Arc<Layout>,
    pub table: String,
    pub identity: Vec<String>,
    pub on_conflict: OnConflict,
    pub insert_merge: bool,
    pub update_merge: bool,
    /// A row that fails is reported with its values.
    pub logs_data: bool,
    /// What the source has since done to the columns. The target may be ahead of the rows.
    #[serde(default)]
    pub later: Vec<Renaming>,
}

/// What the next batch does to the target's record, besides counting its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// It leaves the position as it is.
    Stay,
    /// Likewise, and it is the skipped transaction that ends at this LSN.
    Replay(u64),
    /// It starts a snapshot or repair with this epoch.
    Seed(u64),
    Seeded,
}

/// What a snapshot gives a target that lacks it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Structure {
    pub oem: bool,
    pub memo_block_size: u32,
    /// From the header of a DBF.
    #[serde(default)]
    pub code_page_mark: Option<u8>,
    pub orders: Vec<OrderDefinition>,
    pub primary_key: Option<String>,
}

/// The steps of comparing tables. Those after `Begin` are about its table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// The target creates the table if it lacks it. There is no answer.
    Provide { plan: u16, structure: Structure },
    /// With a structure, the table is mended too. Answered by `Table`.
    Begin { plan: u16, seed: u64, structure: Option<Structure>, extras: Extras, is_fed: bool },
    /// The target hashes its rows as they are now. There is no answer.
    Survey(Pass),
    /// Answered by `Words`: the digests of each bucket's children.
    Digests { depth: u32, prefixes: Vec<u32> },
    /// Answered by `Words`: the two hashes of each row in the buckets, which are given by depth and prefix.
    Rows(Vec<(u32, u32)>),
    /// Answered by `Findings`.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Starts the stream, or starts it afresh.
    Hello(Hello),
    /// Plans are numbered from 0 in the order of their arrival.
    Plan(Plan),
    /// Items, cut anywhere. With a position, they end a batch of whole transactions that reaches it.
    Items(Vec<u8>, Option<Position>),
    /// Drops the items of the unfinished batch.
    Discard,
    Ping,
    Turn(Turn),
    Question(Question),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DifferenceKind {
    /// Only the source has the row.
    Missing,
    Different,
    /// Only the target has it.
    Extra,
    /// The target has a later version, or a change that it has yet to send. A repair leaves the row.
    NewerAtTarget,
    /// Several rows of the source share the identity.
    Ambiguous,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub kind: DifferenceKind,
    pub identity: String,
    pub is_repaired: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub missing: u64,
    pub different: u64,
    pub extra: u64,
    /// Those of them that are still so.
    pub remaining: u64,
    /// The first of them, each with the hash of its identity.
    pub listed: Vec<(u64, Difference)>,
}

impl Findings {
    pub fn add(&mut self, id: u64, kind: DifferenceKind, is_repaired: bool, identity: impl FnOnce() -> String) {
        *match kind {
            DifferenceKind::Missing => &mut self.missing,
            DifferenceKind::Extra => &mut self.extra,
            _ => &mut self.different,
        } += 1;
        self.remaining += u64::from(!is_repaired);
        if self.listed.len() < LISTED_LIMIT {
            self.listed.push((id, Difference { kind, identity: identity(), is_repaired }));
        }
    }

    pub fn absorb(&mut self, later: Self) {
        (self.missing, self.different) = (self.missing + later.missing, self.different + later.different);
        (self.extra, self.remaining) = (self.extra + later.extra, self.remaining + later.remaining);
        self.listed.extend(later.listed.into_iter().take(LISTED_LIMIT.saturating_sub(self.listed.len())));
    }
}

/// A row's identity for people, of bounded length.
pub fn identity_text(layout: &Layout, record: &[u8], columns: impl Iterator<Item = usize>) -> String {
    let show = |column: usize| Some(format!("{} = {}", layout.fields[column].name, layout.get(record, column).ok()?));
    let mut text = columns.filter_map(show).collect::<Vec<_>>().join(", ");
    text.truncate(text.floor_char_boundary(300));
    text
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome {
    pub site: u64,
    pub applied: Applied,
    /// Where the target left the source's history, if it was made by copying the source.
    pub fork: Option<Position>,
}

/// The row that could not be applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    pub lsn: u64,
    pub table: String,
    pub identity: String,
    /// Its values, if the plan asks for them.
    pub row: Option<serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Welcome(Welcome),
    /// The target is the source itself.
    Mirror,
    /// The source is a copy of the target, and must take a new id.
    Original,
    Refused(Fault),
    /// A batch is on the target's disk.
    Confirmed(Applied),
    /// So much is applied, and the rest of the stream is ignored until the next greeting.
    Stopped {
        applied: Applied,
        fault: Fault,
        culprit: Option<Culprit>,
    },
    Alive,
    Table {
        layout: Arc<Layout>,
        rows: u32,
        has_other_writers: bool,
    },
    #[serde(skip)]
    Words(Vec<u64>),
    Findings(Findings),
}

#[cold]
pub fn malformed(what: &str) -> Error {
    Error::new(DEUCE_MALFORMED_FRAME, format!("the replication stream has a malformed {what}"))
}

fn put_json(tag: &[u8], value: &impl Serialize, out: &mut Vec<u8>) {
    out.put(tag);
    // Writing to memory fails only for a map with keys that are not text, and no message has one.
    let _ = serde_json::to_writer(out, value);
}

impl Request {
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Hello(hello) => put_json(&[1], hello, out),
            Self::Plan(plan) => put_json(&[2], plan, out),
            Self::Items(items, reached) => {
                out.put_u8(if reached.is_some() { 4 } else { 3 });
                reached.iter().flat_map(|at| [at.lsn, at.nonce]).for_each(|word| out.put_u64(word));
                out.put(items);
            }
            Self::Discard => out.put_u8(5),
            Self::Ping => out.put_u8(6),
            Self::Turn(turn) => put_json(&[7], turn, out),
            Self::Question(question) => put_json(&[8], question, out),
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut fields = Unpacker(bytes);
        let mut decode = || match fields.u8()? {
            1 => serde_json::from_slice(fields.0).ok().map(Self::Hello),
            2 => serde_json::from_slice(fields.0).ok().map(Self::Plan),
            3 => Some(Self::Items(fields.0.to_vec(), None)),
            4 => {
                let reached = Position { lsn: fields.u64()?, nonce: fields.u64()? };
                Some(Self::Items(fields.0.to_vec(), Some(reached)))
            }
            5 => Some(Self::Discard),
            6 => Some(Self::Ping),
            7 => serde_json::from_slice(fields.0).ok().map(Self::Turn),
            8 => serde_json::from_slice(fields.0).ok().map(Self::Question),
            _ => None,
        };
        decode().ok_or_else(|| malformed("request"))
    }
}

impl Reply {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let Self::Words(words) = self else { return put_json(&[], self, out) };
        out.put_u8(WORDS);
        words.iter().for_each(|word| out.put_u64(*word));
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        match bytes.split_first() {
            Some((&WORDS, words)) => {
                Ok(Self::Words(words.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()))
            }
            _ => serde_json::from_slice(bytes).map_err(|_| malformed("reply")),
        }
    }
}

/// A row write, for one article. An absent image is empty.
#[derive(Clone, Copy)]
pub struct RowItem<'a> {
    pub action: Action,
    pub plan: u16,
    pub lsn: u64,
    pub before: &'a [u8],
    pub after: &'a [u8],
    /// These three are as in the queue.
    pub path: &'a [u8],
    pub lineage: Lineage,
    pub memos: &'a [u8],
}

/// Each is preceded by its length, as a u32.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Row(RowItem<'a>),
    /// Ends a transaction of the source.
    Commit(Position),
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
            Self::Commit(position) => {
                out.put_u8(0);
                out.put_u64(position.lsn);
                out.put_u64(position.nonce);
            }
            Self::Probe { id, sum } => {
                out.put_u8(PROBE);
                out.put_u64(*id);
                out.put_u64(*sum);
            }
            Self::Row(row) => {
                out.put_u8(row.action as u8);
                out.put_u64(row.lsn);
                out.put_u16(row.plan);
                for bytes in [row.before, row.after, row.path] {
                    out.put_u16(bytes.len() as u16);
                    out.put(bytes);
                }
                row.lineage.put(out);
                make_room(out, row.memos.len())?;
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
            0 => return Some(Self::Commit(Position { lsn, nonce: fields.u64()? })),
            PROBE => return Some(Self::Probe { id: lsn, sum: fields.u64()? }),
            _ => {}
        }
        let (action, plan) = (Action::from_byte(kind)?, fields.u16()?);
        let (before, after, path) = (fields.short_bytes()?, fields.short_bytes()?, fields.short_bytes()?);
        let lineage = Lineage::read(&mut fields)?;
        Some(Self::Row(RowItem { action, plan, lsn, before, after, path, lineage, memos: fields.0 }))
    }
}
