//! The calls for referential integrity.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::error::Result;
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum ConstraintCall {}

impl Session {
    pub(super) fn constraint_call(&mut self, call: ConstraintCall) -> Result<Reply> {
        match call {}
    }
}
