//! The frames of a queue file. An entry is one frame, or several that continue each other.

use crate::format::{Packer, Unpacker};

const MAGIC: u32 = 0x5250_4C51;
pub const HEADER_BYTES: usize = 28;
const CHECKED_HEADER_BYTES: usize = 24;
pub const PAYLOAD_LIMIT: usize = u16::MAX as usize;

pub const HAS_BEFORE: u8 = 0x01;
pub const HAS_AFTER: u8 = 0x02;
/// The payload ends with the stamp of a commit.
pub const STAMPED: u8 = 0x04;
/// The payload is encrypted, apart from its stamp.
pub const ENCRYPTED: u8 = 0x08;
/// A row's memos are followed by its record number.
pub const NUMBERED: u8 = 0x10;
/// Then comes the name of the user who wrote it.
pub const SIGNED: u8 = 0x20;
/// Then come the memos that it replaced or deleted.
pub const HAS_FORMER: u8 = 0x40;
pub const CONTINUED: u8 = 0x80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Insert = 1,
    Update = 2,
    Delete = 3,
    Begin = 4,
    Commit = 5,
    Abort = 6,
    Segment = 7,
    Shape = 8,
    Zap = 9,
    Alter = 10,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub kind: Kind,
    pub flags: u8,
    pub lsn: u64,
    pub transaction: u64,
}

impl Header {
    /// Appends one frame, whose payload is within the limit.
    pub fn put(&self, payload: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        out.put_u32(MAGIC);
        out.put(&[self.kind as u8, self.flags]);
        out.put_u16(payload.len() as u16);
        out.put_u64(self.lsn);
        out.put_u64(self.transaction);
        out.put_u32(crc32c::crc32c_append(crc32c::crc32c(&out[start..]), payload));
        out.put(payload);
    }

    /// What encrypting an entry vouches for besides its payload: this, and its place in the file. Any stamp follows.
    pub fn put_context(&self, offset: u64, out: &mut Vec<u8>) {
        out.clear();
        out.put(&[self.kind as u8, self.flags]);
        [self.lsn, self.transaction, offset].into_iter().for_each(|number| out.put_u64(number));
    }

    /// The length of the frame that starts with these bytes.
    pub fn measure(header: &[u8]) -> usize {
        HEADER_BYTES + header.get(6..).and_then(|rest| Unpacker(rest).u16()).map_or(0, usize::from)
    }

    /// `None` unless `frame` is exactly one sound frame.
    pub fn read(frame: &[u8]) -> Option<Self> {
        use Kind::*;
        let mut fields = Unpacker(frame);
        let (magic, kind, flags, length) = (fields.u32()?, fields.u8()?, fields.u8()?, fields.u16()?);
        let kind = *[Insert, Update, Delete, Begin, Commit, Abort, Segment, Shape, Zap, Alter]
            .get(usize::from(kind).checked_sub(1)?)?;
        let (lsn, transaction, crc) = (fields.u64()?, fields.u64()?, fields.u32()?);
        let is_sound = magic == MAGIC
            && fields.0.len() == usize::from(length)
            && crc == crc32c::crc32c_append(crc32c::crc32c(&frame[..CHECKED_HEADER_BYTES]), fields.0);
        is_sound.then_some(Self { kind, flags, lsn, transaction })
    }
}
