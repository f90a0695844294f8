//! The calls for links to other dictionaries.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::error::Result;
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum LinkCall {}

impl Session {
    pub(super) fn link_call(&mut self, call: LinkCall) -> Result<Reply> {
        match call {}
    }
}
