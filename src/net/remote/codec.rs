//! Values as the bytes of a message. Numbers are little-endian, and a list starts with its length.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codes::DEUCE_MALFORMED_FRAME;
use crate::error::{Error, Result};
use crate::net::frame::MESSAGE_LIMIT_BYTES;

/// How a server's paths read to one client.
pub trait Spelling {
    /// With `/` between its parts.
    fn for_client(&self, path: &Path) -> String;
}

pub struct Output<'a> {
    pub bytes: &'a mut Vec<u8>,
    pub spelling: Option<&'a dyn Spelling>,
}

pub struct Input<'a> {
    rest: &'a [u8],
    /// What its lists may still take in memory, where an item can be far larger than in the message.
    room_bytes: usize,
}

impl<'a> Input<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self { rest: message, room_bytes: MESSAGE_LIMIT_BYTES }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| malformed("it ends early"))
    }

    /// Bytes after their length.
    #[inline]
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let count = u32::take(self)?;
        self.bytes(count as usize)
    }
}

#[cold]
pub fn malformed(cause: &str) -> Error {
    Error::new(DEUCE_MALFORMED_FRAME, format!("a message is malformed: {cause}"))
}

pub trait Pack: Sized {
    fn put(&self, out: &mut Output);
    fn take(input: &mut Input) -> Result<Self>;

    /// A list that is too long for its count makes a message that is too long to be sent.
    fn put_all(items: &[Self], out: &mut Output) {
        (items.len() as u32).put(out);
        items.iter().for_each(|item| item.put(out));
    }

    fn take_all(input: &mut Input) -> Result<Vec<Self>> {
        let count = u32::take(input)? as usize;
        let room = input.room_bytes.checked_sub(count.saturating_mul(size_of::<Self>()));
        input.room_bytes = room.filter(|_| count <= input.rest.len()).ok_or_else(|| malformed("a list is too long"))?;
        (0..count).map(|_| Self::take(input)).collect()
    }
}

impl Pack for u8 {
    fn put(&self, out: &mut Output) {
        out.bytes.push(*self);
    }

    fn take(input: &mut Input) -> Result<Self> {
        input.bytes(1).map(|bytes| bytes[0])
    }

    fn put_all(items: &[Self], out: &mut Output) {
        (items.len() as u32).put(out);
        out.bytes.extend_from_slice(items);
    }

    fn take_all(input: &mut Input) -> Result<Vec<Self>> {
        input.counted().map(<[u8]>::to_vec)
    }
}

impl<const LENGTH: usize> Pack for [u8; LENGTH] {
    fn put(&self, out: &mut Output) {
        out.bytes.extend_from_slice(self);
    }

    fn take(input: &mut Input) -> Result<Self> {
        input.bytes(LENGTH).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }
}

macro_rules! numbers {
    ($($kind:ty),*) => {$(
        impl Pack for $kind {
            fn put(&self, out: &mut Output) {
                self.to_le_bytes().put(out);
            }

            fn take(input: &mut Input) -> Result<Self> {
                Pack::take(input).map(Self::from_le_bytes)
            }
        }
    )*};
}

numbers!(u16, u32, u64, i32, i64, f64);

/// 64 bits at either width.
impl Pack for usize {
    fn put(&self, out: &mut Output) {
        (*self as u64).put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        u64::take(input)?.try_into().map_err(|_| malformed("a size is too large"))
    }
}

impl Pack for bool {
    fn put(&self, out: &mut Output) {
        u8::from(*self).put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        u8::take(input).and_then(|byte| if byte > 1 { Err(malformed("a flag is not 0 or 1")) } else { Ok(byte == 1) })
    }
}

impl Pack for () {
    fn put(&self, _: &mut Output) {}

    fn take(_: &mut Input) -> Result<Self> {
        Ok(())
    }
}

impl Pack for String {
    fn put(&self, out: &mut Output) {
        u8::put_all(self.as_bytes(), out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        Self::from_utf8(u8::take_all(input)?).map_err(|_| malformed("a text is not UTF-8"))
    }
}

impl Pack for PathBuf {
    fn put(&self, out: &mut Output) {
        out.spelling.map_or_else(|| self.to_string_lossy().into_owned(), |it| it.for_client(self)).put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        let text = String::take(input)?;
        Ok(if text.contains("://") { text } else { text.replace('/', MAIN_SEPARATOR_STR) }.into())
    }
}

impl<T: Pack> Pack for Vec<T> {
    fn put(&self, out: &mut Output) {
        T::put_all(self, out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        T::take_all(input)
    }
}

impl<T: Pack> Pack for Option<T> {
    fn put(&self, out: &mut Output) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut Input) -> Result<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<A: Pack, B: Pack> Pack for (A, B) {
    fn put(&self, out: &mut Output) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut Input) -> Result<Self> {
        Ok((A::take(input)?, B::take(input)?))
    }
}

/// A value that cannot be written as JSON arrives as one that cannot be read.
pub fn put_json(value: &impl Serialize, out: &mut Output) {
    u8::put_all(&zeroize::Zeroizing::new(serde_json::to_vec(value).unwrap_or_default()), out);
}

/// The cause is left out, since it may quote a password.
pub fn take_json<T: DeserializeOwned>(input: &mut Input) -> Result<T> {
    serde_json::from_slice(input.counted()?).map_err(|_| malformed("its JSON is not of this version"))
}
