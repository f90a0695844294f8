//! What a sender and a receiver say to each other. `docs/protocol.md` has the bytes.

mod item;

use std::sync::Arc;

pub use item::{Commit, Item, RowItem};
use serde::{Deserialize, Serialize};

use super::catalog::{Mode, OnConflict};
use super::ledger::Position;
use super::records::{Applied, Extras, Fault};
use super::structure::Renaming;
use super::survey::Pass;
use crate::codes::DEUCE_MALFORMED_FRAME;
use crate::dictionary::same_name;
use crate::error::{Error, Result};
use crate::format::{Layout, Packer, Unpacker};
use crate::storage::OrderDefinition;

/// Plans between one greeting and the next.
pub const PLAN_LIMIT: usize = u16::MAX as usize;
/// The words of one reply.
pub const WORD_LIMIT: usize = 1 << 17;
/// The differences of one table that are listed. All are counted.
pub const LISTED_LIMIT: usize = 1000;
/// The rows of one identity that a target shows.
pub const FOUND_LIMIT: usize = 10;
/// Starts the name of an identity index that an applier made.
pub const OWN_TAG_PREFIX: &str = "DEUCE_ID_";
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
    #[serde(default)]
    pub mode: Mode,
    #[serde(default)]
    pub history_retention_s: u64,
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
    /// The layout has only the identity, no row is inserted or updated, and a delete may find none.
    #[serde(default)]
    pub is_delete_only: bool,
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
    /// Likewise, but without the backlog, at a sink that may hold a part of it. No other target is sent this.
    Reseed(u64),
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

impl Structure {
    /// Leaves out the other unique indexes.
    pub fn keep_only_identity_unique(&mut self, plan: &Plan) {
        let identity = plan.identity.join(";");
        self.orders.retain(|order| !order.unique || same_name(&order.expression, &identity));
    }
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
    /// No part of a comparison: it asks for the rows with the identity of one of the plan's records. Answered by `Found`.
    Find {
        plan: u16,
        #[serde(with = "hex")]
        image: Vec<u8>,
    },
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

/// A target's rows, for people. Each is an object of texts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub columns: Vec<String>,
    pub rows: Vec<serde_json::Value>,
}

impl Plan {
    pub fn require_image(&self, image: &[u8]) -> Result<()> {
        if image.len() == self.layout.record_length { Ok(()) } else { Err(malformed("row")) }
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
    /// The one that it will work in. A release that knows no modes says nothing, and would mirror.
    #[serde(default)]
    pub mode: Mode,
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
        /// Rows are hashed by the values that a sink holds, and not as records of the layout.
        #[serde(default)]
        hashes_values: bool,
    },
    #[serde(skip)]
    Words(Vec<u64>),
    Findings(Findings),
    Found(Found),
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
