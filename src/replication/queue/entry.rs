//! The payloads of queue entries. `docs/formats.md` has their layouts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::frame::{HAS_AFTER, HAS_BEFORE, HAS_FORMER, Header, Kind, NUMBERED, SIGNED};
use crate::error::Result;
use crate::format::{Layout, Packer, Unpacker};
use crate::replication::catalog::Events;
use crate::replication::lineage::Lineage;
use crate::storage::make_room;
use crate::value::Value;

const NULL_LENGTH: u16 = 0xFFFF;

/// How to read the rows that name it, and which articles they were captured for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub layout: Arc<Layout>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub article: u64,
    /// Subscriptions that were disabled under the vendor's rules, and so never get the row.
    pub muted: Vec<u64>,
    #[serde(default, skip_serializing_if = "Events::is_all")]
    pub events: Events,
}

/// What one article makes of a row write. A filter can turn an update into either of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Insert = 1,
    Update = 2,
    Delete = 3,
    /// In the queue: the filter could not be evaluated, so the sender tries again. In the stream: the row as it is,
    /// from a snapshot or repair.
    Open = 4,
    /// These two are about the whole table, and have no images.
    Zap = 6,
    Alter = 7,
}

impl Action {
    pub fn from_byte(byte: u8) -> Option<Self> {
        [Self::Insert, Self::Update, Self::Delete, Self::Open, Self::Zap, Self::Alter]
            .into_iter()
            .find(|it| *it as u8 == byte)
    }

    pub fn is_structural(self) -> bool {
        matches!(self, Self::Zap | Self::Alter)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Open => "copy",
            Self::Zap => "zap",
            Self::Alter => "alter",
        }
    }
}

/// Ends a commit. The nonce comes last, so that the end of a file shows its history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub time_us: i64,
    pub nonce: u64,
}

impl Stamp {
    pub const BYTES: usize = 16;

    pub fn put(&self, out: &mut Vec<u8>) {
        out.put_u64(self.time_us as u64);
        out.put_u64(self.nonce);
    }

    pub fn at_end_of(payload: &[u8]) -> Option<Self> {
        let mut fields = Unpacker(payload.last_chunk::<{ Self::BYTES }>()?);
        Some(Self { time_us: fields.u64()? as i64, nonce: fields.u64()? })
    }
}

/// One row write. An absent image is empty.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub lsn: u64,
    pub transaction: u64,
    /// Of the source's record, for people. 0 if there is none.
    pub number: u32,
    pub table: &'a str,
    /// As [`put_identity`] writes it. It is for people: appliers take the identity from the images.
    pub identity: &'a [u8],
    pub before: &'a [u8],
    pub after: &'a [u8],
    pub shape: u64,
    /// One [`Action`] for each route of the shape, or 0.
    pub actions: &'a [u8],
    /// The ids of the sites that the change has passed, 8 bytes each, its origin first.
    pub path: &'a [u8],
    pub lineage: Lineage,
    /// As [`put_memo`] writes them. A zap or an alteration has its notice here.
    pub memos: &'a [u8],
    /// Likewise, what the changed or deleted memos held before. Only an audit log asks for them.
    pub former_memos: &'a [u8],
    /// Who was logged in at this site. Empty for nobody.
    pub user: &'a str,
}

impl<'a> Row<'a> {
    pub fn action(&self) -> Action {
        match (self.before, self.after) {
            ([], []) if self.memos.first() == Some(&(Action::Zap as u8)) => Action::Zap,
            ([], []) => Action::Alter,
            ([], _) => Action::Insert,
            (_, []) => Action::Delete,
            _ => Action::Update,
        }
    }

    pub(super) fn header(&self) -> Header {
        let (kind, flags) = match self.action() {
            Action::Insert | Action::Open => (Kind::Insert, HAS_AFTER),
            Action::Update => (Kind::Update, HAS_BEFORE | HAS_AFTER),
            Action::Delete => (Kind::Delete, HAS_BEFORE),
            Action::Zap => (Kind::Zap, 0),
            Action::Alter => (Kind::Alter, 0),
        };
        let flag = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
        let flags = flags
            | flag(self.number != 0, NUMBERED)
            | flag(!self.user.is_empty(), SIGNED)
            | flag(!self.former_memos.is_empty(), HAS_FORMER);
        Header { kind, flags, lsn: self.lsn, transaction: self.transaction }
    }

    pub(super) fn put(&self, out: &mut Vec<u8>) -> Result<()> {
        out.put_text(self.table);
        out.put(self.identity);
        [self.before, self.after].iter().filter(|image| !image.is_empty()).for_each(|image| out.put_long_bytes(image));
        out.put_u64(self.shape);
        for bytes in [self.actions, self.path] {
            out.put_u16(bytes.len() as u16);
            out.put(bytes);
        }
        self.lineage.put(out);
        make_room(out, self.memos.len() + self.user.len() + self.former_memos.len() + 14 + Stamp::BYTES)?;
        out.put_long_bytes(self.memos);
        if self.number != 0 {
            out.put_u32(self.number);
        }
        if !self.user.is_empty() {
            out.put_text(self.user);
        }
        if !self.former_memos.is_empty() {
            out.put_long_bytes(self.former_memos);
        }
        Ok(())
    }

    pub(super) fn read(header: &Header, payload: &'a [u8]) -> Option<Self> {
        let mut fields = Unpacker(payload);
        let (table, rest) = (fields.text()?, fields.0);
        for _ in 0..fields.u16()? {
            take_pair(&mut fields)?;
        }
        let identity = &rest[..rest.len() - fields.0.len()];
        let mut image = |flag| if header.flags & flag == 0 { Some(&[][..]) } else { fields.long_bytes() };
        let (before, after) = (image(HAS_BEFORE)?, image(HAS_AFTER)?);
        let (shape, actions, path) = (fields.u64()?, fields.short_bytes()?, fields.short_bytes()?);
        let (lineage, memos) = (Lineage::read(&mut fields)?, fields.long_bytes()?);
        Some(Self {
            lsn: header.lsn,
            transaction: header.transaction,
            number: if header.flags & NUMBERED == 0 { 0 } else { fields.u32()? },
            user: if header.flags & SIGNED == 0 { "" } else { fields.text()? },
            former_memos: if header.flags & HAS_FORMER == 0 { &[] } else { fields.long_bytes()? },
            table,
            identity,
            before,
            after,
            shape,
            actions,
            path,
            lineage,
            memos,
        })
    }

    /// Each column's name and text.
    pub fn identity(&self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> + use<'a> {
        let mut fields = Unpacker(self.identity.get(2..).unwrap_or_default());
        std::iter::from_fn(move || take_pair(&mut fields))
    }

    pub fn has_passed(&self, site: u64) -> bool {
        self.path.as_chunks().0.contains(&site.to_le_bytes())
    }
}

fn take_pair<'a>(fields: &mut Unpacker<'a>) -> Option<(&'a str, Option<&'a str>)> {
    let name = fields.text()?;
    match fields.u16()? {
        NULL_LENGTH => Some((name, None)),
        length => Some((name, Some(str::from_utf8(fields.take(length.into())?).ok()?))),
    }
}

pub fn put_identity(layout: &Layout, record: &[u8], columns: &[usize], out: &mut Vec<u8>) {
    out.put_u16(columns.len() as u16);
    for &column in columns {
        out.put_text(&layout.fields[column].name);
        match layout.get(record, column) {
            Ok(Value::Null) => out.put_u16(NULL_LENGTH),
            value => {
                let bytes = || hex::encode(layout.stored_text(record, column)).into();
                let text = value.as_ref().ok().and_then(Value::to_text).unwrap_or_else(bytes);
                out.put_text(&text[..text.floor_char_boundary(usize::from(NULL_LENGTH) - 1)]);
            }
        }
    }
}

/// The content of a memo field after the write; none for NULL.
#[derive(Clone, Copy)]
pub struct Memo<'a> {
    pub field: usize,
    /// The CRC of the old content, if the write changed it. An unchanged memo travels only with a row that the
    /// target may have to insert.
    pub replaces: Option<u32>,
    pub content: &'a [u8],
}

pub fn put_memo(memo: Memo, out: &mut Vec<u8>) -> Result<()> {
    make_room(out, memo.content.len() + 11)?;
    out.put_u16(memo.field as u16);
    out.put_u8(memo.replaces.is_some().into());
    memo.replaces.iter().for_each(|crc| out.put_u32(*crc));
    out.put_long_bytes(memo.content);
    Ok(())
}

/// An item is `None` where the bytes are malformed, and is then the last.
pub fn memos_in(bytes: &[u8]) -> impl Iterator<Item = Option<Memo<'_>>> {
    let mut fields = Unpacker(bytes);
    std::iter::from_fn(move || {
        if fields.is_empty() {
            return None;
        }
        let mut take = || {
            let field = fields.u16()?.into();
            let replaces = if fields.u8()? == 0 { None } else { Some(fields.u32()?) };
            Some(Memo { field, replaces, content: fields.long_bytes()? })
        };
        let memo = take();
        if memo.is_none() {
            fields = Unpacker(&[]);
        }
        Some(memo)
    })
}
