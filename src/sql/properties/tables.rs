//! The properties of tables, indexes and index files.

use super::objects::{path_value, refuse_if_on, require_sight};
use crate::codes::AE_INVALID_PROPERTY;
use crate::dictionary::PropertyValue::{Bytes, Flag, Long, Short, Text};
use crate::dictionary::{Given, Property, PropertyValue, Rights, Securable, TableNumber, Trigger, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::paths::{folder_of, relative};
use crate::replication::catalog::Editor;
use crate::sql::definition::{CHARACTERS_ANSI, CHARACTERS_OEM};

/// The vendor's `ADS_TABLE_CACHE_WRITES`.
const HIGHEST_CACHING: u16 = 2;

pub(super) fn table_property(editor: &mut Editor, name: &str, property: Property) -> Result<PropertyValue> {
    use Property::*;
    let dictionary = editor.site.dictionary()?;
    let table = dictionary.require_table(name)?;
    require_sight(editor, Securable::table(name), matches!(property, AutoCreate | MemoBlockSize | Caching))?;
    let unless_zero = |number: u32, value| if number == 0 { Text(String::new()) } else { value };
    let of_triggers = |bits: fn(&Trigger) -> u32| {
        let all = dictionary.active_triggers(name).iter().fold(0, |all, trigger| all | bits(trigger));
        unless_zero(all, Long(all))
    };
    Ok(match property {
        Path => path_value(&editor.table_path(name)?),
        RelativePath => Text(table.path),
        Comment => Text(table.comment),
        UserDefined => Bytes(dictionary.user_defined(kind::TABLE, name)),
        ObjectId => Long(table.object_id),
        PrimaryKey => Text(table.primary_key.unwrap_or_default()),
        DefaultIndex => {
            // A restructure may have taken it along with its column.
            let mut tag = dictionary.default_index(name);
            if !tag.is_empty()
                && !editor.site.describe_table(name)?.1.iter().any(|it| same_name(&it.definition.tag, &tag))
            {
                tag.clear();
            }
            Text(tag)
        }
        CharacterType => Short(if table.oem { CHARACTERS_OEM } else { CHARACTERS_ANSI } as u16),
        TableType => Short(editor.site.describe_table(name)?.0.format.code()),
        FieldCount => Short(editor.site.describe_table(name)?.0.fields.len() as u16),
        AutoCreate => Flag(dictionary.is_auto_created(name)),
        MemoBlockSize => {
            let size = dictionary.table_number(name, TableNumber::MemoBlockSize);
            unless_zero(size.into(), Short(size))
        }
        Caching => Short(dictionary.table_number(name, TableNumber::Caching)),
        DiagramPosition => Bytes(dictionary.diagram_position(name)),
        TriggersDisabled => Flag(dictionary.are_triggers_disabled(name)),
        TriggerTypes => of_triggers(Trigger::type_bit),
        TriggerOptions => of_triggers(|trigger| trigger.options),
        Encrypted | TransactionFree | WebDelta | Concurrency => Flag(false),
        RelationGraph => return Err(property.unbuilt()),
        _ => return Err(property.refused(kind::TABLE, "read")),
    })
}

pub(super) fn set_table(editor: &mut Editor, name: &str, property: Property, value: &dyn Given) -> Result<()> {
    use Property::*;
    let on = Securable::table(name);
    editor.site.dictionary()?.require_table(name)?;
    editor.require(on, Rights::ALTER)?;
    let tag = match property {
        PrimaryKey | DefaultIndex => existing_tag(editor, name, value.text()?.trim(), property == PrimaryKey)?,
        AutoCreate if value.flag()? => editor.site.describe_table(name).map(|_| String::new())?,
        MemoBlockSize => {
            let format = editor.site.describe_table(name)?.0.format;
            format.memo_format().create(value.short_or_zero()?.into()).map(|_| String::new())?
        }
        _ => String::new(),
    };
    editor.change_with(on, Rights::ALTER, |dictionary| match property {
        Comment => dictionary.set_table_comment(name, &value.text()?),
        UserDefined => dictionary.set_user_defined(kind::TABLE, name, &value.bytes()?),
        PrimaryKey => dictionary.set_primary_key(name, &tag),
        DefaultIndex => dictionary.set_default_index(name, &tag),
        AutoCreate => dictionary.set_auto_created(name, value.flag()?),
        MemoBlockSize => dictionary.set_table_number(name, TableNumber::MemoBlockSize, value.short_or_zero()?),
        Caching => match value.short_or_zero()? {
            mode @ ..=HIGHEST_CACHING => dictionary.set_table_number(name, TableNumber::Caching, mode),
            mode => fail!(AE_INVALID_PROPERTY, "the caching is {mode}, not 0 (none), 1 (reads) or 2 (writes)"),
        },
        DiagramPosition => dictionary.set_diagram_position(name, &value.bytes()?),
        TriggersDisabled => dictionary.enable_triggers(name, "", !value.flag()?),
        Encrypted | TransactionFree | WebDelta | Concurrency => {
            refuse_if_on(property, !value.is_absent() && value.flag()?)
        }
        _ => Err(property.refused(kind::TABLE, "set")),
    })?;
    let path = editor.table_path(name)?;
    if property == AutoCreate { editor.site.record_structure(&path) } else { Ok(()) }
}

/// As the index spells it. An empty one is none.
fn existing_tag(editor: &mut Editor, table: &str, tag: &str, is_key: bool) -> Result<String> {
    if tag.is_empty() {
        return Ok(String::new());
    }
    let order = editor.order_named(table, tag)?.definition;
    if is_key && (!order.unique || order.custom || !order.condition.is_empty()) {
        fail!(AE_INVALID_PROPERTY, "index \"{tag}\" cannot be a primary key: it must be unique and cover every row");
    }
    Ok(order.tag)
}

pub(super) fn index_property(editor: &mut Editor, table: &str, tag: &str, property: Property) -> Result<PropertyValue> {
    use Property::*;
    editor.site.dictionary()?.require_table(table)?;
    require_sight(editor, Securable::table(table), matches!(property, Expression | Condition))?;
    let order = editor.order_named(table, tag)?;
    Ok(match property {
        Comment => Text(editor.site.dictionary()?.index_comment(table, tag)),
        IndexFileName => path_value(order.path.file_name().unwrap_or_default().as_ref()),
        Expression => Text(order.definition.expression),
        Condition => Text(order.definition.condition),
        Options => Long(order.option_bits(editor.site.describe_table(table)?.0.format)),
        KeyLength => Short(order.key_length as u16),
        KeyType => Short(order.key_type()),
        // The original gives an empty name, with its terminator, for the table's own order.
        Collation => Bytes(vec![0]),
        SearchMinimumLength | SearchDelimiters | SearchNoise | SearchDropCharacters | SearchConditionalCharacters => {
            return if order.is_full_text { Err(property.unbuilt()) } else { Ok(Text(String::new())) };
        }
        _ => return Err(property.refused("index", "read")),
    })
}

pub(super) fn set_index(
    editor: &mut Editor,
    table: &str,
    tag: &str,
    property: Property,
    value: &dyn Given,
) -> Result<()> {
    if property != Property::Comment {
        return Err(property.refused("index", "set"));
    }
    editor.site.dictionary()?.require_table(table)?;
    editor.require(Securable::table(table), Rights::ALTER)?;
    editor.order_named(table, tag)?;
    editor.change_with(Securable::table(table), Rights::ALTER, |it| it.set_index_comment(table, tag, &value.text()?))
}

pub(super) fn index_file_property(
    editor: &mut Editor,
    table: &str,
    file: &str,
    property: Property,
) -> Result<PropertyValue> {
    editor.site.dictionary()?.require_table(table)?;
    require_sight(editor, Securable::table(table), false)?;
    let (path, orders) = editor.index_file_named(table, file)?;
    Ok(match property {
        Property::Path => path_value(&path),
        Property::RelativePath => Text(relative(folder_of(editor.site.path()), &path, "/")),
        Property::PageSize => orders.first().map_or(Text(String::new()), |order| Long(order.page_size as u32)),
        Property::IndexFileType => return Err(property.unbuilt()),
        _ => return Err(property.refused("index file", "read")),
    })
}
