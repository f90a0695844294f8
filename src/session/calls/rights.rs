//! The calls for users, groups and permissions.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::codes::AE_ILLEGAL_USER_OPERATION;
use crate::error::Result;
use crate::fail;
use crate::session::Session;

#[derive(Serialize, Deserialize)]
pub enum RightsCall {
    CreateUser { group: String, name: String, password: String, comment: String },
    DeleteUser(String),
    ChangeOwnPassword { old: String, new: String },
}

impl Session {
    pub(super) fn rights_call(&mut self, call: RightsCall) -> Result<Reply> {
        let os = self.os.clone();
        match call {
            RightsCall::CreateUser { group, name, password, comment } => {
                self.editor()?.change(|dictionary| dictionary.create_user(&*os, &group, &name, &password, &comment))?
            }
            RightsCall::DeleteUser(name) => self.editor()?.change(|dictionary| dictionary.delete_user(&name))?,
            RightsCall::ChangeOwnPassword { old, new } => self.change_own_password(&old, &new)?,
        }
        Ok(Reply::Done)
    }

    /// Any user may, who knows the old password.
    pub fn change_own_password(&mut self, old: &str, new: &str) -> Result<()> {
        let editor = self.editor()?;
        if editor.user.is_empty() {
            fail!(AE_ILLEGAL_USER_OPERATION, "an anonymous connection has no password to change");
        }
        let os = editor.os();
        editor.site.change(|dictionary| {
            dictionary.log_in(Some(&editor.user), Some(old))?;
            dictionary.set_password(&*os, &editor.user, new)
        })
    }
}
