//! From the text of a field to the encoding that the host asks for, without allocating.

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use crate::abi::constants::{ADS_DONT_CHECK_CONV_ERR, ADS_GET_UTF8, ADS_LTRIM, ADS_RTRIM};
use crate::abi::host;
use crate::error::Result;
use crate::value::CodePage;

/// A buffer that has grown beyond this for a memo is not kept.
const KEPT_SCRATCH_BYTES: usize = 256 << 10;

/// The UTF-16 unit of each byte of a code page.
pub(super) struct Alphabet {
    units: [u16; 256],
    pub is_ansi: bool,
}

static ANSI: Lazy<Alphabet> = Lazy::new(|| Alphabet::new(host::ansi()));
/// Those made so far, of which there is at most one for each code page.
static KNOWN: Mutex<Vec<(CodePage, &Alphabet)>> = Mutex::new(Vec::new());

impl Alphabet {
    pub fn of(page: CodePage) -> &'static Self {
        if page == host::ansi() {
            return &ANSI;
        }
        let mut known = KNOWN.lock();
        if let Some((_, alphabet)) = known.iter().find(|(other, _)| *other == page) {
            return alphabet;
        }
        let alphabet = Box::leak(Box::new(Self::new(page)));
        known.push((page, alphabet));
        alphabet
    }

    fn new(page: CodePage) -> Self {
        let bytes: [u8; 256] = std::array::from_fn(|byte| byte as u8);
        let mut units = [0; 256];
        units.iter_mut().zip(page.decode(&bytes).encode_utf16()).for_each(|(slot, unit)| *slot = unit);
        Self { units, is_ansi: page == host::ansi() }
    }

    pub fn ansi() -> &'static Self {
        &ANSI
    }

    fn byte_for(&self, letter: char) -> Option<u8> {
        if letter.is_ascii() {
            return Some(letter as u8);
        }
        self.units.iter().position(|&unit| u32::from(unit) == u32::from(letter)).map(|byte| byte as u8)
    }
}

/// Buffers that a connection reuses from call to call.
#[derive(Default)]
pub(super) struct Scratch {
    /// Text made from a number, a date or binary data.
    pub formatted: Vec<u8>,
    pub narrow: Vec<u8>,
    pub wide: Vec<u16>,
}

pub(super) fn emptied<T>(buffer: &mut Vec<T>) -> &mut Vec<T> {
    buffer.clear();
    buffer.shrink_to(KEPT_SCRATCH_BYTES / size_of::<T>());
    buffer
}

#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Narrow(&'a [u8], &'a Alphabet),
    Wide(&'a [[u8; 2]]),
    /// Never trimmed or converted.
    Binary(&'a [u8]),
}

#[inline]
pub(super) fn trimmed<T: PartialEq>(mut text: &[T], space: T, options: u16) -> &[T] {
    if options & ADS_RTRIM != 0 {
        text = &text[..text.iter().rposition(|unit| *unit != space).map_or(0, |last| last + 1)];
    }
    if options & ADS_LTRIM != 0 {
        text = &text[text.iter().take_while(|unit| **unit == space).count()..];
    }
    text
}

impl<'a> Content<'a> {
    /// In the ANSI code page, or in UTF-8 if the options say so.
    #[inline]
    pub fn narrow(self, options: u16, out: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        match self {
            Self::Binary(bytes) => Ok(bytes),
            Self::Narrow(bytes, alphabet) if alphabet.is_ansi && options & ADS_GET_UTF8 == 0 => {
                Ok(trimmed(bytes, b' ', options))
            }
            // An OEM page has letters that ANSI lacks, and a program must still be able to read its table.
            Self::Narrow(bytes, alphabet) => {
                let units = trimmed(bytes, b' ', options).iter().map(|&byte| alphabet.units[usize::from(byte)]);
                encode(units, options | ADS_DONT_CHECK_CONV_ERR, out)
            }
            Self::Wide(units) => {
                encode(trimmed(units, *b" \0", options).iter().copied().map(u16::from_le_bytes), options, out)
            }
        }
    }

    pub fn wide(self, options: u16, out: &mut Vec<u16>) -> &[u16] {
        let out = emptied(out);
        match self {
            Self::Narrow(bytes, alphabet) => {
                out.extend(trimmed(bytes, b' ', options).iter().map(|&byte| alphabet.units[usize::from(byte)]));
            }
            Self::Wide(units) => out.extend(trimmed(units, *b" \0", options).iter().copied().map(u16::from_le_bytes)),
            Self::Binary(bytes) => out.extend(bytes.iter().copied().map(u16::from)),
        }
        out
    }
}

fn encode(units: impl Iterator<Item = u16>, options: u16, out: &mut Vec<u8>) -> Result<&[u8]> {
    let out = emptied(out);
    for letter in char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)) {
        if options & ADS_GET_UTF8 != 0 {
            out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
            continue;
        }
        match ANSI.byte_for(letter) {
            Some(byte) => out.push(byte),
            None if options & ADS_DONT_CHECK_CONV_ERR != 0 => out.push(b'?'),
            None => return Err(host::ansi().lacks(letter)),
        }
    }
    Ok(out)
}
