//! The procedures that describe a database to drivers and tools.

use super::Procedure;

pub(super) const PROCEDURES: &[Procedure] = &[];
