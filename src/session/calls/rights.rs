//! The calls for users, groups and permissions.

use serde::{Deserialize, Serialize};

use super::Reply;
use crate::dictionary::{Rights, Securable};
use crate::error::Result;
use crate::session::Session;
use crate::sql::accounts;
use crate::sql::permissions::{self, NumberedObject};
use crate::storage::CursorId;

#[derive(Serialize, Deserialize)]
pub enum RightsCall {
    CreateUser {
        group: String,
        name: String,
        password: String,
        comment: String,
    },
    DeleteUser(String),
    ChangeOwnPassword {
        old: String,
        new: String,
    },
    CreateGroup {
        name: String,
        comment: String,
    },
    DeleteGroup(String),
    SetMembership {
        group: String,
        user: String,
        is_member: bool,
    },
    /// `bits` are the vendor's `ADS_PERMISSION_*`, and so are the numbers that the questions return.
    Change {
        object: NumberedObject,
        grantee: String,
        bits: u32,
        is_revoked: bool,
    },
    SetByLetters {
        object: String,
        grantee: String,
        letters: String,
    },
    Ask {
        object: NumberedObject,
        grantee: String,
        with_inherited: bool,
        only_grantable: bool,
    },
    /// What the connection's user may do with the rows of a table or view.
    AskOfTable(String),
    /// Likewise with a field of an open table, by its position. It needs no dictionary.
    AskOfField {
        cursor: u32,
        field: u32,
    },
}

impl Session {
    pub(super) fn rights_call(&mut self, call: RightsCall) -> Result<Reply> {
        use RightsCall::*;
        let done = match call {
            CreateUser { group, name, password, comment } => {
                accounts::create_user(&mut self.editor()?, &group, &name, &password, &comment)
            }
            DeleteUser(name) => accounts::drop_user(&mut self.editor()?, &name),
            ChangeOwnPassword { old, new } => accounts::change_own_password(&mut self.editor()?, &old, &new),
            CreateGroup { name, comment } => accounts::create_group(&mut self.editor()?, &name, &comment),
            DeleteGroup(name) => accounts::drop_group(&mut self.editor()?, &name),
            SetMembership { group, user, is_member } => {
                accounts::set_membership(&mut self.editor()?, &group, &user, is_member)
            }
            Change { object, grantee, bits, is_revoked } => {
                permissions::change_by_number(&mut self.editor()?, &object, &grantee, bits, is_revoked)
            }
            SetByLetters { object, grantee, letters } => {
                permissions::set_by_letters(&mut self.editor()?, &object, &grantee, &letters)
            }
            Ask { object, grantee, with_inherited, only_grantable } => {
                let mut editor = self.editor()?;
                let authority = permissions::authority_of(&mut editor, &grantee)?;
                let on = object.securable(&*editor.site.dictionary()?)?;
                permissions::require_existing(&mut editor, on)?;
                let held = if with_inherited { authority.effective(on) } else { authority.explicit(on) };
                return Ok(Reply::Number(if only_grantable { held.grantable } else { held.rights }.0));
            }
            AskOfTable(name) => {
                let dictionary = self.site()?.dictionary()?;
                let on: Securable = permissions::table_or_view(&dictionary, &name);
                dictionary.require_securable(on)?;
                return Ok(Reply::Number((dictionary.authority(self.user()).allowed_in_part(on) & Rights::ON_ROWS).0));
            }
            AskOfField { cursor, field } => {
                let access = self.access(CursorId(cursor))?;
                return Ok(Reply::Number(access.map_or(Rights::ON_COLUMNS, |it| it.of_field(field as usize)).0));
            }
        };
        done.map(Reply::from)
    }
}
