//! The procedures for links to other dictionaries.

use super::Procedure;

pub(super) const PROCEDURES: &[Procedure] = &[];
