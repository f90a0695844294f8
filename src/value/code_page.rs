//! The single-byte encodings of 8-bit text.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding};
use oem_cp::code_table;
use once_cell::sync::Lazy;
use serde::{Deserialize, Serialize};

use crate::codes::AE_UNICODE_CONVERSION;
use crate::error::{Error, Result};

/// A byte that its code page leaves unassigned reads as this private character plus the byte, so
/// that it can be written back.
const UNASSIGNED_BASE: u32 = 0xF700;

static TURKISH_OEM: Lazy<[char; 128]> = Lazy::new(|| {
    let found = |at: usize| code_table::DECODING_TABLE_CP857[at].unwrap_or(char::REPLACEMENT_CHARACTER);
    std::array::from_fn(|at| keep_unassigned(found(at), 0x80 + at as u8))
});

/// A Windows code page, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CodePage(u16);

#[derive(Clone, Copy)]
enum Mapping {
    Ansi(&'static Encoding),
    /// The characters of the bytes from 0x80 up.
    Oem(&'static [char; 128]),
}

impl CodePage {
    pub const WESTERN: Self = Self(1252);
    pub const OEM_US: Self = Self(437);

    pub fn from_number(number: u16) -> Option<Self> {
        matches!(number, 437 | 720 | 737 | 775 | 850 | 852 | 855 | 857 | 862 | 866 | 1250..=1257)
            .then_some(Self(number))
    }

    pub fn number(self) -> u16 {
        self.0
    }

    /// Every byte gives one character, which `encode` turns back into that byte.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self.mapping() {
            Mapping::Ansi(encoding) => match encoding.decode_without_bom_handling(bytes) {
                (text, false) => text,
                (text, true) => text.chars().zip(bytes).map(|(found, &byte)| keep_unassigned(found, byte)).collect(),
            },
            Mapping::Oem(upper_half) => match str::from_utf8(bytes) {
                Ok(text) if text.is_ascii() => Cow::Borrowed(text),
                _ => {
                    let character =
                        |byte: u8| byte.checked_sub(0x80).map_or(char::from(byte), |at| upper_half[usize::from(at)]);
                    bytes.iter().copied().map(character).collect()
                }
            },
        }
    }

    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if text.is_ascii() {
            return Ok(Cow::Borrowed(text.as_bytes()));
        }
        let mut bytes = Vec::with_capacity(text.len());
        for character in text.chars() {
            match self.byte_for(character) {
                Some(byte) => bytes.push(byte),
                None => return Err(self.lacks(character)),
            }
        }
        Ok(Cow::Owned(bytes))
    }

    /// With its number, since the error's own text may not be able to show it.
    pub fn lacks(self, character: char) -> Error {
        let text = format!("code page {} has no character {character:?} (U+{:04X})", self.0, u32::from(character));
        Error::new(AE_UNICODE_CONVERSION, text)
    }

    /// The letter in the other case, if the code page has it among its own letters beyond ASCII.
    pub fn recased(self, byte: u8, is_upper: bool) -> u8 {
        let letter = self.decode(std::slice::from_ref(&byte));
        let other = if is_upper { letter.to_uppercase() } else { letter.to_lowercase() };
        match self.encode(&other).as_deref() {
            Ok(&[other]) if !other.is_ascii() => other,
            _ => byte,
        }
    }

    fn byte_for(self, character: char) -> Option<u8> {
        if character.is_ascii() {
            return Some(character as u8);
        }
        match self.mapping() {
            Mapping::Oem(upper_half) => upper_half.iter().position(|&it| it == character).map(|at| 0x80 + at as u8),
            Mapping::Ansi(encoding) => {
                let (mut utf8, mut encoded) = ([0; 4], [0; 1]);
                let text = &*character.encode_utf8(&mut utf8);
                let outcome = encoding.new_encoder().encode_from_utf8_without_replacement(text, &mut encoded, true);
                if outcome.0 == EncoderResult::InputEmpty {
                    return Some(encoded[0]);
                }
                let byte = u8::try_from(u32::from(character).checked_sub(UNASSIGNED_BASE)?).ok()?;
                (self.decode(&[byte]) == text).then_some(byte)
            }
        }
    }

    fn mapping(self) -> Mapping {
        match self.0 {
            437 => Mapping::Oem(&code_table::DECODING_TABLE_CP437),
            720 => Mapping::Oem(&code_table::DECODING_TABLE_CP720),
            737 => Mapping::Oem(&code_table::DECODING_TABLE_CP737),
            775 => Mapping::Oem(&code_table::DECODING_TABLE_CP775),
            850 => Mapping::Oem(&code_table::DECODING_TABLE_CP850),
            852 => Mapping::Oem(&code_table::DECODING_TABLE_CP852),
            855 => Mapping::Oem(&code_table::DECODING_TABLE_CP855),
            857 => Mapping::Oem(&TURKISH_OEM),
            862 => Mapping::Oem(&code_table::DECODING_TABLE_CP862),
            866 => Mapping::Oem(&code_table::DECODING_TABLE_CP866),
            1250 => Mapping::Ansi(encoding_rs::WINDOWS_1250),
            1251 => Mapping::Ansi(encoding_rs::WINDOWS_1251),
            1253 => Mapping::Ansi(encoding_rs::WINDOWS_1253),
            1254 => Mapping::Ansi(encoding_rs::WINDOWS_1254),
            1255 => Mapping::Ansi(encoding_rs::WINDOWS_1255),
            1256 => Mapping::Ansi(encoding_rs::WINDOWS_1256),
            1257 => Mapping::Ansi(encoding_rs::WINDOWS_1257),
            _ => Mapping::Ansi(encoding_rs::WINDOWS_1252),
        }
    }
}

fn keep_unassigned(found: char, byte: u8) -> char {
    match found {
        char::REPLACEMENT_CHARACTER => char::from_u32(UNASSIGNED_BASE + u32::from(byte)).unwrap_or(found),
        _ => found,
    }
}
