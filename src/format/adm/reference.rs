//! What a record holds in place of a memo.

use crate::format::integers::{put, u32_at};

const PLAIN_REFERENCE_LENGTH: usize = 9;
pub const COMPRESSED_REFERENCE_LENGTH: usize = 16;
const FULL_LENGTH_OFFSET: usize = 12;

/// Where a value lies in the memo file. The default is NULL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemoRef {
    pub block: u32,
    /// Less than `length` when the value is compressed.
    pub stored_length: u32,
    pub length: u32,
}

impl MemoRef {
    /// Every form of NULL reads as the default. OpenADS leaves an unset reference as spaces.
    pub fn read(field_bytes: &[u8]) -> Self {
        if field_bytes.len() < PLAIN_REFERENCE_LENGTH || field_bytes.iter().all(|&byte| byte == b' ') {
            return Self::default();
        }
        let stored_length = u32_at(field_bytes, 4);
        let length = match field_bytes.len() {
            COMPRESSED_REFERENCE_LENGTH => u32_at(field_bytes, FULL_LENGTH_OFFSET).max(stored_length),
            _ => stored_length,
        };
        let reference = Self { block: u32_at(field_bytes, 0), stored_length, length };
        if reference.is_null() { Self::default() } else { reference }
    }

    pub fn write(self, field_bytes: &mut [u8]) {
        field_bytes.fill(0);
        put(field_bytes, 0, &self.block.to_le_bytes());
        put(field_bytes, 4, &self.stored_length.to_le_bytes());
        if field_bytes.len() == COMPRESSED_REFERENCE_LENGTH {
            put(field_bytes, FULL_LENGTH_OFFSET, &self.length.to_le_bytes());
        }
    }

    pub fn is_null(self) -> bool {
        self.block == 0 || self.stored_length == 0
    }
}
