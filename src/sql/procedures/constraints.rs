//! The procedures for field rules and referential integrity.

use super::Body::Statement;
use super::Procedure;
use crate::sql::change::procedures as change;

pub(super) const PROCEDURES: &[Procedure] = &[("sp_ModifyFieldProperty", &[6], Statement(change::modify_field))];
