//! The calls for referential integrity.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::dictionary::Relation;
use crate::error::Result;
use crate::session::Session;
use crate::storage::Enforcement;

#[derive(Serialize, Deserialize)]
pub enum ConstraintCall {
    CreateRelation {
        relation: Relation,
        fail_table: String,
    },
    DropRelation(String),
    /// On this connection.
    EnforceRelations(bool),
}

impl Session {
    pub(super) fn constraint_call(&mut self, call: ConstraintCall) -> Result<Reply> {
        let done = match call {
            ConstraintCall::CreateRelation { relation, fail_table } => {
                self.execute_with(|execution| execution.create_relation(&relation, &fail_table))
            }
            ConstraintCall::DropRelation(name) => self.execute_with(|execution| execution.drop_relation(&name)),
            ConstraintCall::EnforceRelations(is_on) => self.enforce_relations(is_on),
        };
        done.map(Reply::from)
    }

    fn enforce_relations(&mut self, is_on: bool) -> Result<()> {
        let mut editor = self.editor()?;
        if !is_on && editor.site.verifies_rights()? {
            editor.authorize()?;
        }
        editor.site.tables().0.enforcement = if is_on { Enforcement::Immediate } else { Enforcement::Suspended };
        Ok(())
    }
}
