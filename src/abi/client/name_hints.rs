//! Where the field names that a host gives were last found, so that a wide table is not searched at each call.

use std::cell::Cell;

use crate::value::Field;

const HINT_COUNT: usize = 256;

/// By a hash of the name. Each is the first field of its name, and is checked before it is believed.
pub(super) struct NameHints([Cell<u16>; HINT_COUNT]);

impl Default for NameHints {
    fn default() -> Self {
        Self([const { Cell::new(0) }; HINT_COUNT])
    }
}

impl NameHints {
    /// The first field whose name differs at most in the case of A to Z.
    pub fn find(&self, fields: &[Field], name: &[u8]) -> Option<usize> {
        let is_it = |field: &Field| field.name.as_bytes() == name || field.name.as_bytes().eq_ignore_ascii_case(name);
        let hash = name.iter().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add((*byte).into()));
        let hint = &self.0[hash % HINT_COUNT];
        match usize::from(hint.get()) {
            hinted if fields.get(hinted).is_some_and(is_it) => Some(hinted),
            _ => fields.iter().position(is_it).inspect(|found| hint.set((*found).try_into().unwrap_or(0))),
        }
    }
}
