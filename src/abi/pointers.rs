//! Every read and write through a pointer of the host's. A null one is error 5021, and none need be aligned.

use std::borrow::Cow;
use std::ffi::CStr;
use std::{ptr, slice};

use super::constants::ADS_NTS;
use super::guard::guard;
use super::host;
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_INSUFFICIENT_BUFFER, AE_INVALID_POINTER, AE_UNICODE_CONVERSION};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::CodePage;

/// A "pointer" up to this value is a number made by `ADSFIELD`. No system maps memory so low.
const FIELD_NUMBER_LIMIT: usize = 0xFFFF;

#[cold]
pub fn null_pointer() -> Error {
    Error::new(AE_INVALID_POINTER, "a required pointer is null")
}

/// A place for one result. Make it before the work, so that a null pointer stops the call before any change.
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    #[inline]
    pub unsafe fn new(pointer: *mut T) -> Result<Self> {
        if pointer.is_null() { Err(null_pointer()) } else { Ok(Self(pointer)) }
    }

    /// Also zeroes the place, so that a failed call leaves no old handle in it.
    pub unsafe fn cleared(pointer: *mut T) -> Result<Self>
    where
        T: Default,
    {
        let out = unsafe { Self::new(pointer) }?;
        out.set(T::default())?;
        Ok(out)
    }

    /// Never fails. It returns a `Result` so that it can end an export.
    #[inline]
    pub fn set(&self, value: T) -> Result<()> {
        // SAFETY: the caller of `new` vouched for the pointer.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

/// The whole of an export that returns one value.
#[inline(always)]
pub unsafe fn answer<T>(out: *mut T, work: impl FnOnce() -> Result<T>) -> u32 {
    guard(|| unsafe { Out::new(out) }?.set(work()?))
}

/// The whole of an export that returns true or false.
#[inline(always)]
pub unsafe fn answer_flag(out: *mut u16, work: impl FnOnce() -> Result<bool>) -> u32 {
    unsafe { answer(out, || work().map(u16::from)) }
}

/// The whole of an export that returns a handle, which is 0 after a failure.
pub unsafe fn answer_handle(out: *mut AdsHandle, work: impl FnOnce() -> Result<AdsHandle>) -> u32 {
    guard(|| unsafe { Out::cleared(out) }?.set(work()?))
}

/// The whole of an export that returns a name.
pub unsafe fn answer_text(buffer: *mut u8, length: *mut u16, work: impl FnOnce() -> Result<String>) -> u32 {
    guard(|| unsafe { Buffer::new(buffer, length) }?.put_text(&work()?))
}

/// The whole of an export that returns a path.
pub unsafe fn answer_path(buffer: *mut u8, length: *mut u16, work: impl FnOnce() -> Result<String>) -> u32 {
    guard(|| unsafe { Buffer::new(buffer, length) }?.put_path(&work()?))
}

/// For a short cut, which leaves a null pointer to the ordinary way.
#[inline(always)]
pub unsafe fn set_plainly<T>(pointer: *mut T, value: T) -> Option<()> {
    (!pointer.is_null()).then(|| unsafe { pointer.write_unaligned(value) })
}

/// The same for text that fits with its NUL.
#[inline(always)]
pub unsafe fn put_plainly<L: Length>(start: *mut u8, length: *mut L, text: &[u8]) -> Option<()> {
    if start.is_null() || length.is_null() || unsafe { length.read_unaligned() }.widen() <= text.len() {
        return None;
    }
    // SAFETY: the caller vouches for as many bytes as `length` says.
    unsafe {
        ptr::copy_nonoverlapping(text.as_ptr(), start, text.len());
        start.add(text.len()).write(0);
        set_plainly(length, L::saturate(text.len()))
    }
}

/// For a result that the caller may decline with a null pointer.
pub unsafe fn set_optional<T>(pointer: *mut T, value: T) {
    if !pointer.is_null() {
        unsafe { pointer.write_unaligned(value) };
    }
}

/// The two widths that lengths have.
pub trait Length: Copy {
    fn widen(self) -> usize;
    fn saturate(length: usize) -> Self;
}

impl Length for u16 {
    fn widen(self) -> usize {
        self.into()
    }

    fn saturate(length: usize) -> Self {
        length.try_into().unwrap_or(Self::MAX)
    }
}

impl Length for u32 {
    fn widen(self) -> usize {
        self as usize
    }

    fn saturate(length: usize) -> Self {
        length.try_into().unwrap_or(Self::MAX)
    }
}

/// The caller's array with its length: the capacity going in, and what was returned coming out.
pub struct Buffer<T, L> {
    start: *mut T,
    capacity: usize,
    length: Out<L>,
}

impl<T: Copy + Default, L: Length> Buffer<T, L> {
    /// `start` may be null when the capacity is 0, which is how programs ask for the size.
    #[inline]
    pub unsafe fn new(start: *mut T, length: *mut L) -> Result<Self> {
        let out = unsafe { Out::new(length) }?;
        let capacity = unsafe { length.read_unaligned() }.widen();
        if start.is_null() && capacity > 0 {
            return Err(null_pointer());
        }
        Ok(Self { start, capacity, length: out })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn set_length(&self, length: usize) -> Result<()> {
        self.length.set(L::saturate(length))
    }

    /// Returns `items` and their count. When they do not fit: 5005, those that do, and the count needed.
    #[inline]
    pub fn put(&self, items: &[T]) -> Result<()> {
        self.copy(0, items);
        self.finish(items.len(), items.len())
    }

    /// Returns text with a NUL that the length does not count. When it does not fit: 5005, as much
    /// as does with a NUL, and the capacity that would do.
    #[inline]
    pub fn put_terminated(&self, text: &[T]) -> Result<()> {
        self.copy(0, text);
        self.copy(text.len().min(self.capacity.saturating_sub(1)), &[T::default()]);
        self.finish(text.len(), text.len() + 1)
    }

    #[inline]
    fn copy(&self, at: usize, items: &[T]) {
        let size = items.len().min(self.capacity.saturating_sub(at)) * size_of::<T>();
        if size > 0 {
            // SAFETY: the caller of `new` vouched for `capacity` items, and this stays within them.
            unsafe { ptr::copy_nonoverlapping(items.as_ptr().cast::<u8>(), self.start.add(at).cast(), size) };
        }
    }

    #[inline]
    fn finish(&self, length: usize, needed: usize) -> Result<()> {
        if needed > self.capacity {
            self.set_length(needed)?;
            fail!(AE_INSUFFICIENT_BUFFER, "the buffer has room for {}, and {needed} are needed", self.capacity);
        }
        self.set_length(length)
    }
}

impl<L: Length> Buffer<u8, L> {
    /// A name or a message, in the ANSI code page.
    pub fn put_text(&self, text: &str) -> Result<()> {
        self.put_terminated(&encode_lossy(host::ansi(), text))
    }

    /// The counterpart of [`path_text`].
    pub fn put_path(&self, path: &str) -> Result<()> {
        if cfg!(unix) { self.put_terminated(path.as_bytes()) } else { self.put_text(path) }
    }
}

/// With `?` for each letter that the code page lacks.
pub fn encode_lossy(page: CodePage, text: &str) -> Cow<'_, [u8]> {
    let one = |letter: char| page.encode(letter.encode_utf8(&mut [0; 4])).map_or(b'?', |bytes| bytes[0]);
    page.encode(text).unwrap_or_else(|_| text.chars().map(one).collect())
}

/// Null is accepted for a length of 0.
#[inline]
pub unsafe fn bytes<'a>(start: *const u8, length: usize) -> Result<&'a [u8]> {
    match length {
        0 => Ok(&[]),
        _ if start.is_null() => Err(null_pointer()),
        _ if length > isize::MAX as usize => fail!(AE_INVALID_POINTER, "no buffer is {length} bytes long"),
        _ => Ok(unsafe { slice::from_raw_parts(start, length) }),
    }
}

/// Writes `content` over as many bytes that the caller gave.
pub unsafe fn overwrite(start: *mut u8, content: &[u8]) -> Result<()> {
    unsafe { Buffer::new(start, &mut u32::saturate(content.len())) }.map(|buffer| buffer.copy(0, content))
}

/// Bytes with a 16-bit length, which may be `ADS_NTS` for "up to the NUL".
pub unsafe fn short_bytes<'a>(start: *const u8, length: u16) -> Result<&'a [u8]> {
    if length == ADS_NTS { unsafe { terminated(start) } } else { unsafe { bytes(start, length.into()) } }
}

/// The bytes before the NUL.
#[inline]
pub unsafe fn terminated<'a>(start: *const u8) -> Result<&'a [u8]> {
    if start.is_null() { Err(null_pointer()) } else { Ok(unsafe { CStr::from_ptr(start.cast()) }.to_bytes()) }
}

/// ANSI text up to its NUL.
pub unsafe fn text<'a>(start: *const u8) -> Result<Cow<'a, str>> {
    Ok(host::ansi().decode(unsafe { terminated(start) }?))
}

/// Null reads as empty.
pub unsafe fn text_or_empty<'a>(start: *const u8) -> Cow<'a, str> {
    unsafe { text(start) }.unwrap_or_default()
}

/// Text that names a file, with a drive or server that `ads.ini` maps replaced.
pub unsafe fn path_text<'a>(start: *const u8) -> Result<Cow<'a, str>> {
    unsafe { text_with_paths(start) }.map(host::mapped)
}

/// Unix programs hold the names of files in UTF-8, so there that is tried first.
pub unsafe fn text_with_paths<'a>(start: *const u8) -> Result<Cow<'a, str>> {
    let bytes = unsafe { terminated(start) }?;
    Ok(str::from_utf8(bytes).ok().filter(|_| cfg!(unix)).map_or_else(|| host::ansi().decode(bytes), Cow::Borrowed))
}

/// UTF-16 text of `length` units, or without a length up to its NUL.
pub unsafe fn wide_text(start: *const WideChar, length: Option<usize>) -> Result<String> {
    if start.is_null() && length != Some(0) {
        return Err(null_pointer());
    }
    let units = (0..length.unwrap_or(usize::MAX)).map(|at| unsafe { start.add(at).read_unaligned() });
    char::decode_utf16(units.take_while(|&unit| unit != 0 || length.is_some()))
        .collect::<Result<_, _>>()
        .map_err(|cause| Error::new(AE_UNICODE_CONVERSION, format!("the text is not UTF-16: {cause}")))
}

/// How a call names a field or a parameter.
#[derive(Clone, Copy)]
pub enum FieldName<'a> {
    /// From 1.
    Number(usize),
    /// In the ANSI code page.
    Name(&'a [u8]),
}

impl FieldName<'_> {
    #[inline]
    pub unsafe fn new(pointer: *const u8) -> Result<Self> {
        unsafe { Self::unless_null(pointer) }.ok_or_else(null_pointer)
    }

    #[inline(always)]
    pub unsafe fn unless_null(pointer: *const u8) -> Option<Self> {
        match pointer.addr() {
            0 => None,
            number @ 1..=FIELD_NUMBER_LIMIT => Some(Self::Number(number)),
            _ => Some(Self::Name(unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes())),
        }
    }
}
