//! The procedures for users, groups and permissions.

use super::Body::{Command, Setter};
use super::{Context, Procedure, modify};
use crate::dictionary::Property;
use crate::error::Result;
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::properties::Subject;
use crate::sql::script::Execution;

pub(super) const PROCEDURES: &[Procedure] =
    &[("sp_CreateUser", &[3], Command(create_user)), ("sp_ModifyUserProperty", &[3], Setter(modify_user))];

fn create_user(context: &mut Context, arguments: Arguments) -> Result<()> {
    let (name, password, comment) = (arguments.name(0)?, arguments.text(1)?, arguments.text(2)?);
    let os = context.editor.os();
    context.editor.change(|dictionary| dictionary.create_user(&*os, "", name, password, comment))
}

fn modify_user(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[("COMMENT", Property::Comment), ("USER_PASSWORD", Property::Password)],
        unbuilt: "ENABLE_INTERNET LOGINS_DISABLED REQUIRE_OLD_PASSWORD USER_DEFINED_PROP",
    };
    modify(execution, Subject::User(arguments.name(0)?.into()), &NAMES, arguments, 1)
}
