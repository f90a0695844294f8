//! Tables, users and properties of a dictionary, for the procedures and the C interface alike.

use crate::codes::{AE_INVALID_CHARSETTYPE, AE_INVALID_OBJECT_NAME, AE_INVALID_PROPERTY, AE_INVALID_TABLETYPE};
use crate::dictionary::{ADMINISTRATOR, Given, Property, PropertyValue, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::format::TableFormat;
use crate::os::paths::{folder_of, resolve};
use crate::replication::catalog::Editor;
use crate::storage::{AutoIncRange, OpenOptions};

const DATABASE: &str = "Database";

const TABLE_TYPE_DEFAULT: u32 = 0;
const CHARACTERS_DEFAULT: u32 = 0;
const CHARACTERS_ANSI: u32 = 1;
const CHARACTERS_OEM: u32 = 2;

/// What a property belongs to.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Database,
    User(&'a str),
    Table(&'a str),
    Publication(&'a str),
    Article { publication: &'a str, name: &'a str },
    Subscription(&'a str),
}

/// A table on disk that is to join the dictionary. The types are the vendor's numbers.
#[derive(Clone, Copy, Debug)]
pub struct FreeTable<'a> {
    /// Empty for the stem of the file.
    pub name: &'a str,
    pub path: &'a str,
    pub table_type: u32,
    pub character_type: u32,
    /// Split by `;`.
    pub index_files: &'a str,
    pub comment: &'a str,
}

pub fn add_table(editor: &mut Editor, table: FreeTable) -> Result<()> {
    editor.authorize()?;
    let format = TableFormat::from_code(table.table_type);
    if format.is_none() && table.table_type != TABLE_TYPE_DEFAULT {
        fail!(AE_INVALID_TABLETYPE, "{} is not a table type", table.table_type);
    }
    let oem = match table.character_type {
        CHARACTERS_DEFAULT | CHARACTERS_ANSI => false,
        CHARACTERS_OEM => true,
        other => fail!(AE_INVALID_CHARSETTYPE, "the character type is {other}; Deuce has 1 (ANSI) and 2 (OEM)"),
    };
    let file = table.path.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let name = if table.name.is_empty() { stem } else { table.name };
    let index_files: Vec<_> = table.index_files.split(';').map(str::trim).filter(|file| !file.is_empty()).collect();
    editor.site.add_table(
        name,
        table.path,
        OpenOptions { oem, format, ..OpenOptions::default() },
        &index_files,
        table.comment,
    )
}

pub fn create_user(editor: &mut Editor, group: &str, name: &str, password: &str, comment: &str) -> Result<()> {
    let os = editor.os();
    editor.change(|dictionary| dictionary.create_user(&*os, group, name, password, comment))
}

/// No password can be read.
pub fn get_property(editor: &mut Editor, subject: Subject, property: Property) -> Result<PropertyValue> {
    let dictionary = editor.site.dictionary()?;
    match (subject, property) {
        (Subject::Database, Property::Comment) => Ok(PropertyValue::Text(dictionary.comment())),
        (Subject::Database, Property::LoginRequired) => Ok(PropertyValue::Flag(dictionary.is_login_required())),
        (Subject::Database, _) => Err(property.refused(DATABASE, "read")),
        (Subject::User(name), Property::Comment) => {
            if !same_name(name, &editor.user) {
                editor.authorize()?;
            }
            dictionary.user_comment(name).map(PropertyValue::Text)
        }
        (Subject::User(_), _) => Err(property.refused(kind::USER, "read")),
        (Subject::Table(name), _) => table_property(editor, name, property),
        (Subject::Publication(name), _) => editor.site.catalog()?.require_publication(name)?.get(property),
        (Subject::Article { publication, name }, _) => {
            editor.site.catalog()?.require_article(publication, name)?.get(property)
        }
        (Subject::Subscription(name), _) => editor.site.catalog()?.require_subscription(name)?.get(property),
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
        _ => return Err(property.refused(kind::TABLE, "read")),
    })
}

pub fn set_property(editor: &mut Editor, subject: Subject, property: Property, value: &dyn Given) -> Result<()> {
    let os = editor.os();
    match (subject, property) {
        (Subject::Database, Property::Comment) => editor.change(|dictionary| dictionary.set_comment(&value.text()?)),
        (Subject::Database, Property::AdministratorPassword) => {
            set_property(editor, Subject::User(ADMINISTRATOR), Property::Password, value)
        }
        (Subject::Database, Property::LoginRequired) => {
            editor.change(|dictionary| value.flag().map(|required| dictionary.set_login_required(required)))
        }
        (Subject::Database, Property::AutoIncRange) => {
            editor.authorize()?;
            editor.site.set_auto_inc_range(AutoIncRange::parse(&value.text()?)?)
        }
        (Subject::Database, _) => Err(property.refused(DATABASE, "set")),
        (Subject::User(name), Property::Comment) => {
            editor.change(|dictionary| dictionary.set_user_comment(name, &value.text()?))
        }
        (Subject::User(name), Property::Password) => {
            editor.change(|dictionary| dictionary.set_password(&*os, name, &value.text()?))
        }
        (Subject::User(_), _) => Err(property.refused(kind::USER, "set")),
        (Subject::Table(name), Property::Comment) => {
            editor.change(|dictionary| dictionary.set_table_comment(name, &value.text()?))
        }
        (Subject::Table(name), Property::PrimaryKey) => set_primary_key(editor, name, value.text()?.trim()),
        (Subject::Table(_), _) => Err(property.refused(kind::TABLE, "set")),
        (Subject::Publication(name), _) => editor.set_publication(name, property, value),
        (Subject::Article { publication, name }, _) => editor.set_article(publication, name, property, value),
        (Subject::Subscription(name), _) => editor.set_subscription(name, property, value),
    }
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
