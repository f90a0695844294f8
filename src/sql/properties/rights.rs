//! The properties of users and groups, and those that say who may use a database or a table.

use super::Subject;
use crate::dictionary::{
    ADMINISTRATOR, Account, Dictionary, Given, Property, PropertyValue, Rights, Securable, kind, same_name,
};
use crate::error::Result;
use crate::replication::catalog::Editor;
use crate::sql::accounts::{require_user_keeper, set_password};
use crate::sql::script::Execution;

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    let mut editor = execution.editor()?;
    let dictionary = editor.site.dictionary()?;
    let (kind, name, is_own) = match subject {
        Subject::User(name) => (kind::USER, name, same_name(name, &editor.user)),
        Subject::Group(name) => (kind::GROUP, name, dictionary.is_member(&editor.user, name)),
        Subject::Table(name) => {
            require_if_verified(&mut editor, Securable::table(name))?;
            return dictionary
                .require_table(name)
                .map(|_| PropertyValue::Short(dictionary.permission_level(name) as u16));
        }
        _ => {
            return require_if_verified(&mut editor, Securable::Database)
                .and_then(|()| of_database(&dictionary, property));
        }
    };
    if !is_own {
        editor.require(Securable::Object(kind, name), Rights::ALTER)?;
    }
    let name = dictionary.require_securable(Securable::Object(kind, name))?;
    let account = dictionary.account(&name)?;
    Ok(match (kind, property) {
        (_, Property::Comment) => PropertyValue::Text(account.comment),
        (_, Property::UserDefined) => PropertyValue::Bytes(account.user_defined),
        (kind::GROUP, Property::GroupName) => PropertyValue::Text(name),
        (kind::USER, Property::Membership) => PropertyValue::Text(dictionary.groups_of(&name).join(";")),
        (kind::USER, Property::LoginsDisabled) => PropertyValue::Flag(account.is_login_disabled),
        (kind::USER, Property::RequireOldPassword) => PropertyValue::Flag(!account.waives_old_password),
        (kind::USER, Property::EnableInternet) => PropertyValue::Flag(account.is_internet_enabled),
        _ => return Err(refusal(kind, property, "read")),
    })
}

fn require_if_verified(editor: &mut Editor, on: Securable) -> Result<()> {
    editor.site.restriction(&editor.user)?.map_or(Ok(()), |authority| authority.require(on, Rights::ALTER))
}

fn of_database(dictionary: &Dictionary, property: Property) -> Result<PropertyValue> {
    Ok(match property {
        Property::LoginRequired => PropertyValue::Flag(dictionary.is_login_required()),
        Property::VerifyAccessRights => PropertyValue::Flag(dictionary.verifies_rights()),
        Property::LoginsDisabled => PropertyValue::Flag(dictionary.are_logins_disabled()),
        Property::LoginsDisabledMessage => PropertyValue::Text(dictionary.logins_disabled_message()),
        Property::EnforceMaxFailedLogins => PropertyValue::Flag(false),
        _ => PropertyValue::Short(dictionary.internet_setting(property)?),
    })
}

fn refusal(kind: &str, property: Property, action: &str) -> crate::error::Error {
    use Property::*;
    match property {
        BadLogins | TableRights | ViewRights | ProcedureRights | ObjectRights | FreeTableRights => property.unbuilt(),
        _ => property.refused(kind, action),
    }
}

pub(super) fn set(execution: &mut Execution, subject: &Subject, property: Property, value: &dyn Given) -> Result<()> {
    let login = execution.host.user().to_owned();
    let mut editor = execution.editor()?;
    match (subject, property) {
        (Subject::User(name), Property::Password) => set_password(&mut editor, &login, name, &value.text()?),
        (Subject::Database, Property::AdministratorPassword) => {
            set_password(&mut editor, &login, ADMINISTRATOR, &value.text()?)
        }
        (Subject::User(name), _) => editor.site.change(|dictionary| {
            require_user_keeper(dictionary, &editor.user, name, Rights::ALTER)?;
            set_of_account(dictionary, (kind::USER, name), property, value)
        }),
        (Subject::Group(name), _) => {
            editor.change_with(Securable::Object(kind::GROUP, name), Rights::ALTER, |dictionary| {
                set_of_account(dictionary, (kind::GROUP, name), property, value)
            })
        }
        (Subject::Table(name), _) => editor.change_with(Securable::table(name), Rights::ALTER, |dictionary| {
            dictionary.set_permission_level(name, value.short()?.into())
        }),
        _ => editor.change_with(Securable::Database, Rights::ALTER, |it| set_of_database(it, property, value)),
    }
}

fn set_of_account(
    dictionary: &mut Dictionary,
    (kind, name): (&str, &str),
    property: Property,
    value: &dyn Given,
) -> Result<()> {
    let mut account: Account = dictionary.account(&dictionary.require_securable(Securable::Object(kind, name))?)?;
    match (kind, property) {
        (_, Property::Comment) => account.comment = value.text()?,
        (_, Property::UserDefined) => account.user_defined = value.bytes()?,
        (kind::USER, Property::LoginsDisabled) => account.is_login_disabled = value.flag()?,
        (kind::USER, Property::RequireOldPassword) => account.waives_old_password = !value.flag()?,
        (kind::USER, Property::EnableInternet) => account.is_internet_enabled = value.flag()?,
        _ => return Err(refusal(kind, property, "set")),
    }
    dictionary.set_account(name, &account)
}

fn set_of_database(dictionary: &mut Dictionary, property: Property, value: &dyn Given) -> Result<()> {
    match property {
        Property::LoginRequired => dictionary.set_login_required(value.flag()?),
        Property::VerifyAccessRights => dictionary.set_verifies_rights(value.flag()?),
        Property::LoginsDisabled => dictionary.set_logins_disabled(value.flag()?),
        Property::LoginsDisabledMessage => dictionary.set_logins_disabled_message(&value.text()?)?,
        // The server slows down guesses, and never disables a user.
        Property::EnforceMaxFailedLogins if value.flag()? => return Err(property.unbuilt()),
        Property::EnforceMaxFailedLogins => {}
        Property::EnableInternet | Property::AllowAdministratorNetAccess => {
            dictionary.set_internet_setting(property, value.flag()?.into())?
        }
        _ => dictionary.set_internet_setting(property, value.short()?)?,
    }
    Ok(())
}
