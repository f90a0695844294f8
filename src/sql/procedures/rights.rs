//! The procedures for users, groups and permissions.

use super::Body::{Command, Setter};
use super::{Context, Procedure, modify};
use crate::dictionary::{Given, Property};
use crate::error::Result;
use crate::sql::accounts;
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::permissions::{NumberedObject, change_by_number};
use crate::sql::properties::Subject;
use crate::sql::script::Execution;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_CreateUser", &[3], Command(create_user)),
    ("sp_DropUser", &[1], Command(|context, arguments| accounts::drop_user(&mut context.editor, arguments.name(0)?))),
    ("sp_ModifyUserProperty", &[3], Setter(modify_user)),
    ("sp_ChangeCurrentUserPassword", &[2], Setter(change_own_password)),
    ("sp_CreateGroup", &[2], Command(create_group)),
    ("sp_DropGroup", &[1], Command(|context, arguments| accounts::drop_group(&mut context.editor, arguments.name(0)?))),
    ("sp_ModifyGroupProperty", &[3], Setter(modify_group)),
    ("sp_AddUserToGroup", &[2], Command(|context, arguments| set_membership(context, arguments, true))),
    ("sp_RemoveUserFromGroup", &[2], Command(|context, arguments| set_membership(context, arguments, false))),
    ("sp_ModifyPermission", &[6], Command(modify_permission)),
];

fn create_user(context: &mut Context, arguments: Arguments) -> Result<()> {
    accounts::create_user(&mut context.editor, "", arguments.name(0)?, arguments.text(1)?, arguments.text(2)?)
}

fn modify_user(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("USER_PASSWORD", Property::Password),
        ("ENABLE_INTERNET", Property::EnableInternet),
        ("LOGINS_DISABLED", Property::LoginsDisabled),
        ("REQUIRE_OLD_PASSWORD", Property::RequireOldPassword),
        ("USER_DEFINED_PROP", Property::UserDefined),
    ];
    modify(execution, Subject::User(arguments.name(0)?.into()), &PropertyNames { built, unbuilt: "" }, arguments, 1)
}

/// Also inside a procedure, it is the password of the user who logged in.
fn change_own_password(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let user = execution.host.user().to_owned();
    let mut editor = execution.editor()?;
    editor.user = user;
    accounts::change_own_password(&mut editor, arguments.text(0)?, arguments.text(1)?)
}

fn create_group(context: &mut Context, arguments: Arguments) -> Result<()> {
    accounts::create_group(&mut context.editor, arguments.name(0)?, arguments.text(1)?)
}

fn modify_group(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[("COMMENT", Property::Comment), ("USER_DEFINED_PROP", Property::UserDefined)];
    modify(execution, Subject::Group(arguments.name(0)?.into()), &PropertyNames { built, unbuilt: "" }, arguments, 1)
}

fn set_membership(context: &mut Context, arguments: Arguments, is_member: bool) -> Result<()> {
    accounts::set_membership(&mut context.editor, arguments.name(1)?, arguments.name(0)?, is_member)
}

fn modify_permission(context: &mut Context, arguments: Arguments) -> Result<()> {
    let (name, parent) = (arguments.name(1)?.to_owned(), arguments.name(2)?.to_owned());
    let object = NumberedObject { object_type: arguments.at(0).number()?, name, parent };
    let (bits, is_granted) = (arguments.at(4).number()?, arguments.at(5).flag()?);
    change_by_number(&mut context.editor, &object, arguments.name(3)?, bits, !is_granted)
}
