//! The procedures that rewrite one table. They need no dictionary.

use super::arguments::Arguments;
use crate::dictionary::Given;
use crate::error::Result;
use crate::storage::Rework;

pub fn zap(_: Arguments) -> Result<Rework> {
    Ok(Rework::Zap)
}

pub fn pack(arguments: Arguments) -> Result<Rework> {
    Ok(Rework::Pack { memo_block_size: arguments.at(1).number()? })
}

pub fn reindex(arguments: Arguments) -> Result<Rework> {
    Ok(Rework::Reindex { page_size: arguments.at(1).number()? as usize })
}
