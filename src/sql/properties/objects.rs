//! The properties of the database and of its replication objects, and the way to those of the other objects.

use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::{Subject, routines, tables};
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::dictionary::{Dictionary, Given, Property, PropertyValue, Rights, Securable, kind};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, relative, resolve};
use crate::replication::catalog::Editor;
use crate::sql::script::Execution;
use crate::storage::AutoIncRange;

/// What the original reports for a dictionary of version 12, and for one without AES.
const DICTIONARY_VERSION: u32 = 4;
const DEFAULT_ENCRYPTION: u32 = 3;

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    let editor = &mut execution.editor()?;
    let catalog = editor.site.catalog()?;
    match subject {
        Subject::Database => database_property(editor, property),
        Subject::Table(name) => tables::table_property(editor, name, property),
        Subject::Index { table, name } => tables::index_property(editor, table, name, property),
        Subject::IndexFile { table, name } => tables::index_file_property(editor, table, name, property),
        Subject::Trigger(name) => routines::trigger_property(editor, name, property),
        Subject::Routine { kind, name } => routines::routine_property(editor, kind, name, property),
        Subject::Publication(name) => {
            let publication = catalog.require_publication(name)?;
            require_sight(editor, Securable::Object(kind::PUBLICATION, name), false)?;
            publication.get(property)
        }
        Subject::Article { publication, name } => {
            let article = catalog.require_article(publication, name)?;
            require_sight(editor, Securable::Object(kind::PUBLICATION, publication), property != Property::Comment)?;
            match property {
                Property::IdentityNumbers | Property::IncludeNumbers | Property::ShortFilter => Err(property.unbuilt()),
                _ => article.get(property),
            }
        }
        Subject::Subscription(name) => {
            let subscription = catalog.require_subscription(name)?;
            require_sight(editor, Securable::Object(kind::SUBSCRIPTION, name), property != Property::Comment)?;
            subscription.get(property)
        }
        _ => Err(property.unbuilt()),
    }
}

pub(super) fn set(execution: &mut Execution, subject: &Subject, property: Property, value: &dyn Given) -> Result<()> {
    match subject {
        Subject::Database => set_database(&mut execution.editor()?, property, value),
        Subject::Table(name) => tables::set_table(&mut execution.editor()?, name, property, value),
        Subject::Index { table, name } => tables::set_index(&mut execution.editor()?, table, name, property, value),
        Subject::IndexFile { .. } => Err(property.refused("index file", "set")),
        Subject::Trigger(name) => routines::set_trigger(execution, name, property, value),
        Subject::Routine { kind, name } => routines::set_routine(execution, kind, name, property, value),
        Subject::Publication(name) => execution.editor()?.set_publication(name, property, value),
        Subject::Article { publication, name } => execution.editor()?.set_article(publication, name, property, value),
        Subject::Subscription(name) => execution.editor()?.set_subscription(name, property, value),
        _ => Err(property.unbuilt()),
    }
}

/// Any right on an object shows its plain properties. Its definition takes `ALTER`.
pub(super) fn require_sight(editor: &mut Editor, on: Securable, is_definition: bool) -> Result<()> {
    let Some(authority) = editor.site.restriction(&editor.user)? else { return Ok(()) };
    let is_shown = if is_definition { authority.may_inspect(on) } else { authority.may_see(on) };
    if is_shown { Ok(()) } else { Err(authority.refusal(on, Rights::ALTER)) }
}

/// A feature that Deuce lacks may be turned off, but is never accepted and ignored.
pub(super) fn refuse_if_on(property: Property, is_on: bool) -> Result<()> {
    if is_on {
        fail!(AE_NOT_IMPLEMENTED, "the property {property:?} is not implemented, so it can only be turned off");
    }
    Ok(())
}

pub(super) fn path_value(path: &Path) -> PropertyValue {
    PropertyValue::Text(path.to_string_lossy().into_owned())
}

fn database_property(editor: &mut Editor, property: Property) -> Result<PropertyValue> {
    use Property::*;
    use PropertyValue::{Bytes, Flag, Long, Short, Text};
    let (dictionary, home) = (editor.site.dictionary()?, folder_of(editor.site.path()));
    let mut stored = dictionary.temporary_table_path();
    if stored.is_empty() || matches!(property, DefaultTablePath | DefaultTableRelativePath) {
        stored = dictionary.default_table_path();
    }
    let folder = || resolve(&**editor.site.os(), home, &stored);
    Ok(match property {
        Comment => Text(dictionary.comment()),
        UserDefined => Bytes(dictionary.user_defined("", "")),
        Version => Long(DICTIONARY_VERSION),
        VersionMajor => Short(dictionary.version().0),
        VersionMinor => Short(dictionary.version().1),
        TriggersDisabled => Flag(dictionary.are_triggers_disabled("")),
        DisableLibraryCaching => Flag(!dictionary.caches_libraries()),
        // Programs put a file's name right after these.
        DefaultTablePath | TemporaryTablePath => path_value(&folder().join("")),
        DefaultTableRelativePath | TemporaryTableRelativePath => {
            let way = relative(home, &folder(), MAIN_SEPARATOR_STR);
            path_value(&[".", &way, ""].iter().collect::<PathBuf>())
        }
        Encrypted | EncryptNewTables | EncryptIndexes | EncryptCommunication => Flag(false),
        EncryptionType => Long(DEFAULT_ENCRYPTION),
        QueryViaRoot => Long(0),
        EncryptionPassword
        | QueryLogTable
        | SearchDelimiters
        | SearchNoise
        | SearchDropCharacters
        | SearchConditionalCharacters => Text(String::new()),
        _ => return Err(property.refused("database", "read")),
    })
}

fn set_database(editor: &mut Editor, property: Property, value: &dyn Given) -> Result<()> {
    use Property::*;
    if property == AutoIncRange {
        editor.authorize()?;
        return editor.site.set_auto_inc_range(self::AutoIncRange::parse(&value.text()?)?);
    }
    let edit = |dictionary: &mut Dictionary| {
        let (major, minor) = dictionary.version();
        match property {
            Comment => dictionary.set_comment(&value.text()?),
            UserDefined => dictionary.set_user_defined("", "", &value.bytes()?),
            VersionMajor => value.short_or_zero().map(|major| dictionary.set_version(major, minor)),
            VersionMinor => value.short_or_zero().map(|minor| dictionary.set_version(major, minor)),
            TriggersDisabled => dictionary.enable_triggers("", "", !value.flag()?),
            DisableLibraryCaching => value.flag().map(|is_off| dictionary.set_caches_libraries(!is_off)),
            DefaultTablePath | DefaultTableRelativePath => dictionary.set_default_table_path(value.text()?.trim()),
            TemporaryTablePath | TemporaryTableRelativePath => {
                dictionary.set_temporary_table_path(value.text()?.trim())
            }
            Encrypted | EncryptNewTables | EncryptIndexes | EncryptCommunication => {
                refuse_if_on(property, value.flag()?)
            }
            QueryViaRoot => refuse_if_on(property, value.number()? != 0),
            EncryptionPassword
            | QueryLogTable
            | SearchDelimiters
            | SearchNoise
            | SearchDropCharacters
            | SearchConditionalCharacters => refuse_if_on(property, !value.text()?.is_empty()),
            _ => Err(property.refused("database", "set")),
        }
    };
    editor.change_with(Securable::Database, Rights::ALTER, edit)
}
