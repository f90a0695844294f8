//! The calls that report on connections, tables and locks.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::error::Result;
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum ManagementCall {}

#[derive(Debug, Serialize, Deserialize)]
pub enum ManagementReply {}

impl Session {
    pub(super) fn management_call(&mut self, call: ManagementCall) -> Result<Reply> {
        match call {}
    }
}
