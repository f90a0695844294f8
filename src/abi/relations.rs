//! Relations between tables.

use super::client::{Kind, with_owner};
use super::guard::guard;
use super::pointers::text;
use super::types::AdsHandle;
use crate::error::Result;

unsafe fn relate(parent: AdsHandle, index: AdsHandle, expression: *const u8, is_scoped: bool) -> Result<()> {
    with_owner(index, Kind::Index, |_| Ok(()))?;
    let expression = unsafe { text(expression) }?;
    with_owner(parent, Kind::Table, |connection| connection.relate(parent, index, &expression, is_scoped))
}

/// Partial: both tables must be open on one connection.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetRelation(parent: AdsHandle, child_index: AdsHandle, expression: *const u8) -> u32 {
    guard(|| unsafe { relate(parent, child_index, expression, false) })
}

/// Partial: as `AdsSetRelation`.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetScopedRelation(
    parent: AdsHandle,
    child_index: AdsHandle,
    expression: *const u8,
) -> u32 {
    guard(|| unsafe { relate(parent, child_index, expression, true) })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsClearRelation(parent: AdsHandle) -> u32 {
    guard(|| with_owner(parent, Kind::Table, |connection| connection.clear_relations(parent)))
}
