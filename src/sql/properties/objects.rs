//! The properties of the database, its tables and its replication objects.

use super::Subject;
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_PROPERTY};
use crate::dictionary::{Given, Property, PropertyValue, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, resolve};
use crate::replication::catalog::Editor;
use crate::sql::definition::{CHARACTERS_ANSI, CHARACTERS_OEM};
use crate::sql::script::Execution;
use crate::storage::AutoIncRange;

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    let editor = &mut execution.editor()?;
    match (subject, property) {
        (Subject::Database, Property::Comment) => Ok(PropertyValue::Text(editor.site.dictionary()?.comment())),
        (Subject::Table(name), _) => table_property(editor, name, property),
        (Subject::Publication(name), _) => editor.site.catalog()?.require_publication(name)?.get(property),
        (Subject::Article { publication, name }, _) => {
            editor.site.catalog()?.require_article(publication, name)?.get(property)
        }
        (Subject::Subscription(name), _) => editor.site.catalog()?.require_subscription(name)?.get(property),
        _ => Err(property.unbuilt()),
    }
}

pub(super) fn set(execution: &mut Execution, subject: &Subject, property: Property, value: &dyn Given) -> Result<()> {
    let editor = &mut execution.editor()?;
    match (subject, property) {
        (Subject::Database, Property::Comment) => editor.change(|dictionary| dictionary.set_comment(&value.text()?)),
        (Subject::Database, Property::AutoIncRange) => {
            editor.authorize()?;
            editor.site.set_auto_inc_range(AutoIncRange::parse(&value.text()?)?)
        }
        (Subject::Table(name), Property::Comment) => {
            editor.change(|dictionary| dictionary.set_table_comment(name, &value.text()?))
        }
        (Subject::Table(name), Property::PrimaryKey) => set_primary_key(editor, name, value.text()?.trim()),
        (Subject::Publication(name), _) => editor.set_publication(name, property, value),
        (Subject::Article { publication, name }, _) => editor.set_article(publication, name, property, value),
        (Subject::Subscription(name), _) => editor.set_subscription(name, property, value),
        _ => Err(property.unbuilt()),
    }
}

fn table_property(editor: &mut Editor, name: &str, property: Property) -> Result<PropertyValue> {
    let table = editor.site.dictionary()?.require_table(name)?;
    let path = || resolve(&*editor.os(), folder_of(editor.site.path()), &table.path).to_string_lossy().into_owned();
    Ok(match property {
        Property::Path => PropertyValue::Text(path()),
        Property::RelativePath => PropertyValue::Text(table.path),
        Property::Comment => PropertyValue::Text(table.comment),
        Property::PrimaryKey => PropertyValue::Text(table.primary_key.unwrap_or_default()),
        Property::CharacterType => {
            PropertyValue::Short(if table.oem { CHARACTERS_OEM } else { CHARACTERS_ANSI } as u16)
        }
        // The dictionary does not record the type. Only an ADT can be described.
        Property::TableType => PropertyValue::Short(editor.site.describe_table(name)?.0.format.code()),
        Property::FieldCount => PropertyValue::Short(editor.site.describe_table(name)?.0.fields.len() as u16),
        _ => return Err(property.unbuilt()),
    })
}

fn set_primary_key(editor: &mut Editor, table: &str, tag: &str) -> Result<()> {
    if tag.is_empty() {
        return editor.change(|dictionary| dictionary.set_primary_key(table, ""));
    }
    editor.authorize()?;
    editor.site.dictionary()?.require_table(table)?;
    let (_, orders) = editor.site.describe_table(table)?;
    let Some(order) = orders.into_iter().map(|order| order.definition).find(|order| same_name(&order.tag, tag)) else {
        fail!(AE_INVALID_OBJECT_NAME, "table \"{table}\" has no index named \"{tag}\"");
    };
    if !order.unique || order.custom || !order.condition.is_empty() {
        fail!(AE_INVALID_PROPERTY, "index \"{tag}\" cannot be a primary key: it must be unique and cover every row");
    }
    editor.change(|dictionary| dictionary.set_primary_key(table, &order.tag))
}
