//! The procedures for management and backups.

use super::Procedure;

pub(super) const PROCEDURES: &[Procedure] = &[];
