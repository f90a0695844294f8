//! The calls for referential integrity.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::dictionary::Relation;
use crate::error::Result;
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum ConstraintCall {
    CreateRelation { relation: Relation, fail_table: String },
    DropRelation(String),
}

impl Session {
    pub(super) fn constraint_call(&mut self, call: ConstraintCall) -> Result<Reply> {
        let done = self.execute_with(|execution| match call {
            ConstraintCall::CreateRelation { relation, fail_table } => {
                execution.create_relation(&relation, &fail_table)
            }
            ConstraintCall::DropRelation(name) => execution.drop_relation(&name),
        });
        done.map(Reply::from)
    }
}
