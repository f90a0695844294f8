//! The single-byte encodings of 8-bit text.

use serde::{Deserialize, Serialize};

/// A Windows code page, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CodePage(u16);

impl CodePage {
    pub const WESTERN: Self = Self(1252);
    pub const OEM_US: Self = Self(437);
}
