//! The properties of links.

use super::Subject;
use crate::dictionary::{Given, Property, PropertyValue, Rights, Securable, kind};
use crate::error::Result;
use crate::os::paths::{folder_of, relative, resolve};
use crate::sql::script::Execution;

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    let Subject::Link(name) = subject else { return Err(property.refused("object", "read")) };
    let editor = execution.editor()?;
    let (dictionary, on) = (editor.site.dictionary()?, Securable::Object(kind::LINK, name));
    let (link, authority) = (dictionary.link(name)?, dictionary.authority(&editor.user));
    if !authority.may_inspect(on) {
        return Err(authority.refusal(on, Rights::ALTER));
    }
    let folder = folder_of(editor.site.path());
    let path = resolve(&*editor.os(), folder, &link.path);
    Ok(match property {
        Property::Path => PropertyValue::Text(path.to_string_lossy().into_owned()),
        Property::RelativePath => PropertyValue::Text(relative(folder, &path, std::path::MAIN_SEPARATOR_STR)),
        Property::Options => PropertyValue::Long(link.options),
        Property::User => PropertyValue::Text(link.user),
        _ => return Err(property.refused(kind::LINK, "read")),
    })
}

/// A link is changed as a whole.
pub(super) fn set(_: &mut Execution, _: &Subject, property: Property, _: &dyn Given) -> Result<()> {
    Err(property.refused(kind::LINK, "set"))
}
