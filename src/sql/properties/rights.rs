//! The properties of users and groups, and those that say who may use a database or a table.

use super::Subject;
use crate::dictionary::{ADMINISTRATOR, Given, Property, PropertyValue, kind, same_name};
use crate::error::Result;
use crate::sql::script::Execution;

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    let mut editor = execution.editor()?;
    let dictionary = editor.site.dictionary()?;
    match (subject, property) {
        (Subject::Database, Property::LoginRequired) => Ok(PropertyValue::Flag(dictionary.is_login_required())),
        (Subject::Database, Property::AdministratorPassword) => Err(property.refused("database", "read")),
        (Subject::User(name), Property::Comment) => {
            if !same_name(name, &editor.user) {
                editor.authorize()?;
            }
            dictionary.user_comment(name).map(PropertyValue::Text)
        }
        (Subject::User(_), _) => Err(property.refused(kind::USER, "read")),
        _ => Err(property.unbuilt()),
    }
}

pub(super) fn set(execution: &mut Execution, subject: &Subject, property: Property, value: &dyn Given) -> Result<()> {
    let mut editor = execution.editor()?;
    let os = editor.os();
    editor.change(|dictionary| match (subject, property) {
        (Subject::Database, Property::AdministratorPassword) => {
            dictionary.set_password(&*os, ADMINISTRATOR, &value.text()?)
        }
        (Subject::Database, Property::LoginRequired) => {
            value.flag().map(|required| dictionary.set_login_required(required))
        }
        (Subject::User(name), Property::Comment) => dictionary.set_user_comment(name, &value.text()?),
        (Subject::User(name), Property::Password) => dictionary.set_password(&*os, name, &value.text()?),
        (Subject::User(_), _) => Err(property.refused(kind::USER, "set")),
        _ => Err(property.unbuilt()),
    })
}
