//! What a sender and a receiver say to each other. `docs/protocol.md` has the bytes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ledger::{Applied, Fault, Position};
use super::queue::Action;
use crate::codes::DEUCE_MALFORMED_FRAME;
use crate::error::{Error, Result};
use crate::format::{Layout, Packer, Unpacker};
use crate::storage::make_room;

/// Plans between one greeting and the next.
pub const PLAN_LIMIT: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub subscription: u64,
    pub site: u64,
    /// The source may be a copy of another site.
    pub is_moved: bool,
    /// The targets of the source's other subscriptions. A copy of one of them needs an id of its own.
    pub other_targets: Vec<u64>,
    /// A claim that the sender holds in its own dictionary, by which that dictionary would know itself.
    pub claim: u64,
}

/// How to read the rows of one article, and where they go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub layout: Arc<Layout>,
    pub table: String,
    pub identity: Vec<String>,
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
            _ => None,
        };
        decode().ok_or_else(|| malformed("request"))
    }
}

impl Reply {
    pub fn encode(&self, out: &mut Vec<u8>) {
        put_json(&[], self, out);
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|_| malformed("reply"))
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
    /// These two are as in the queue.
    pub path: &'a [u8],
    pub memos: &'a [u8],
}

/// Each is preceded by its length, as a u32.
#[derive(Clone, Copy)]
pub enum Item<'a> {
    Row(RowItem<'a>),
    /// Ends a transaction of the source.
    Commit(Position),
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
            Self::Row(row) => {
                out.put_u8(row.action as u8);
                out.put_u64(row.lsn);
                out.put_u16(row.plan);
                for bytes in [row.before, row.after, row.path] {
                    out.put_u16(bytes.len() as u16);
                    out.put(bytes);
                }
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
        if kind == 0 {
            return Some(Self::Commit(Position { lsn, nonce: fields.u64()? }));
        }
        let (action, plan) = (Action::from_byte(kind)?, fields.u16()?);
        let (before, after, path) = (fields.short_bytes()?, fields.short_bytes()?, fields.short_bytes()?);
        Some(Self::Row(RowItem { action, plan, lsn, before, after, path, memos: fields.0 }))
    }
}
