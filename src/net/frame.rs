//! The bytes of a frame: kind (1), payload length (4), CRC-32C of both and the payload (4), payload.

use crate::codes::{DEUCE_BAD_FRAME_LENGTH, DEUCE_MALFORMED_FRAME};
use crate::error::Result;
use crate::fail;

pub const HEADER_LENGTH: usize = 9;
const CRC_OFFSET: usize = 5;
/// For the payload of a frame from a peer that has not logged in.
pub const LOGIN_FRAME_LIMIT_BYTES: usize = 8 << 10;
pub const FRAME_LIMIT_BYTES: usize = 4 << 20;
/// For a request or a reply of a session, which spans frames.
pub const MESSAGE_LIMIT_BYTES: usize = 1 << 30;
/// No kind has this number, so the first byte tells TLS from plaintext.
pub const TLS_FIRST_BYTE: u8 = 22;
pub const HTTP_FIRST_BYTE: u8 = b'H';
pub const WEB_SERVER: &str = "this is not the Deuce protocol: a web server answered, perhaps the console; give the port \
                              that `deuce serve` prints after \"listening on\"";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Greeting = 1,
    Challenge = 2,
    Proof = 3,
    Welcome = 4,
    Refusal = 5,
    Request = 6,
    Reply = 7,
    /// The start or the middle of a session's request or reply.
    Part = 8,
    Working = 9,
    Cancel = 10,
    Leave = 11,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        use Kind::*;
        [Greeting, Challenge, Proof, Welcome, Refusal, Request, Reply, Part, Working, Cancel, Leave]
            .into_iter()
            .find(|&kind| kind as u8 == byte)
    }
}

/// Replaces `out` with a frame whose payload is what `fill` appends.
pub fn encode(kind: Kind, out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
    out.clear();
    out.resize(HEADER_LENGTH, 0);
    fill(out);
    let length = out.len() - HEADER_LENGTH;
    check_length(length, FRAME_LIMIT_BYTES)?;
    out[0] = kind as u8;
    out[1..CRC_OFFSET].copy_from_slice(&(length as u32).to_le_bytes());
    let crc = checksum(out);
    out[CRC_OFFSET..HEADER_LENGTH].copy_from_slice(&crc);
    Ok(())
}

/// The kind and the whole length of the frame at the start of `bytes`; `None` while it is incomplete.
/// A wrong kind or length is refused as soon as it shows.
pub fn measure(bytes: &[u8], limit: usize) -> Result<Option<(Kind, usize)>> {
    let Some((&first, rest)) = bytes.split_first() else { return Ok(None) };
    let Some(kind) = Kind::from_byte(first) else {
        if bytes.starts_with(b"HTTP/") {
            fail!(DEUCE_MALFORMED_FRAME, "{WEB_SERVER}");
        }
        fail!(DEUCE_MALFORMED_FRAME, "this is not the Deuce protocol: no frame starts with the byte {first:#04x}");
    };
    let Some(&length) = rest.first_chunk() else { return Ok(None) };
    let length = u32::from_le_bytes(length) as usize;
    check_length(length, limit)?;
    let Some(frame) = bytes.get(..HEADER_LENGTH + length) else { return Ok(None) };
    if frame[CRC_OFFSET..HEADER_LENGTH] != checksum(frame) {
        fail!(DEUCE_MALFORMED_FRAME, "a frame was damaged on its way: its checksum is wrong");
    }
    Ok(Some((kind, frame.len())))
}

fn check_length(length: usize, limit: usize) -> Result<()> {
    if length > limit {
        fail!(DEUCE_BAD_FRAME_LENGTH, "a frame has {length} bytes; the limit is {limit}");
    }
    Ok(())
}

fn checksum(frame: &[u8]) -> [u8; 4] {
    crc32c::crc32c_append(crc32c::crc32c(&frame[..CRC_OFFSET]), &frame[HEADER_LENGTH..]).to_le_bytes()
}
