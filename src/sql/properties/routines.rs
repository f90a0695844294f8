//! The properties of views, procedures, functions, packages and triggers.

use super::objects::require_sight;
use crate::codes::AE_INVALID_PROPERTY;
use crate::dictionary::PropertyValue::{Bytes, Flag, Long, Short, Text};
use crate::dictionary::{Given, Object, Property, PropertyValue, Rights, Securable, kind};
use crate::error::Result;
use crate::fail;
use crate::replication::catalog::Editor;
use crate::sql::objects::{NewTrigger, check_script, function_name, guardian, parameters_text, require_routine};
use crate::sql::script::Execution;
use crate::sql::syntax::parse_query;

fn routine(editor: &mut Editor, kind: &str, name: &str) -> Result<Object> {
    let name = if kind == kind::FUNCTION { &function_name(name) } else { name };
    require_routine(kind)?;
    editor.site.dictionary()?.require(kind, name).cloned()
}

/// The key under which a property is stored as text.
fn key_of(kind: &str, property: Property) -> Option<&'static str> {
    Some(match (kind, property) {
        (_, Property::Comment) => "comment",
        (kind::VIEW, Property::Statement) => "sql",
        (kind::PROCEDURE | kind::FUNCTION, Property::Input) => "input",
        (kind::PROCEDURE | kind::FUNCTION, Property::Script) => "body",
        (kind::PROCEDURE, Property::Output) => "output",
        (kind::PROCEDURE, Property::Library) => "container",
        (kind::PROCEDURE, Property::Function) => "procedure",
        (kind::FUNCTION, Property::Output) => "return",
        _ => return None,
    })
}

pub(super) fn routine_property(
    editor: &mut Editor,
    kind: &str,
    name: &str,
    property: Property,
) -> Result<PropertyValue> {
    use Property::*;
    let object = routine(editor, kind, name)?;
    let is_definition = matches!(property, Statement | StatementLength | Script | Library | Function);
    require_sight(editor, guardian(kind, &object.name), is_definition)?;
    let is_external = kind == kind::PROCEDURE && object.invoke_option() & Object::IN_SCRIPT == 0;
    Ok(match (kind, property) {
        (_, UserDefined) => Bytes(editor.site.dictionary()?.user_defined(kind, &object.name)),
        (kind::VIEW, StatementLength) => Short((object.text("sql").chars().count() + 1) as u16),
        (kind::VIEW, TriggerTypes | TriggerOptions) => Text(String::new()),
        (kind::VIEW, TriggersDisabled) => Flag(false),
        (kind::PROCEDURE, InvokeOption) => Long(object.invoke_option()),
        (_, Script) if is_external => Text(String::new()),
        // OpenADS keeps the name of the function where a script would be.
        (_, Function) if is_external && object.text("procedure").is_empty() => Text(object.text("body")),
        _ => Text(object.text(key_of(kind, property).ok_or_else(|| property.refused(kind, "read"))?)),
    })
}

pub(super) fn set_routine(
    execution: &mut Execution,
    kind: &str,
    name: &str,
    property: Property,
    value: &dyn Given,
) -> Result<()> {
    use Property::*;
    let object = routine(&mut execution.editor()?, kind, name)?;
    let (name, on) = (&object.name, guardian(kind, &object.name));
    execution.editor()?.require(on, Rights::ALTER)?;
    if property == UserDefined {
        return execution.edit_with(on, Rights::ALTER, &|it| it.set_user_defined(kind, name, &value.bytes()?));
    }
    let key = key_of(kind, property).filter(|_| kind != kind::FUNCTION || !matches!(property, Input | Output));
    let (key, mut text) = (key.ok_or_else(|| property.refused(kind, "set"))?, value.text()?);
    let is_external = kind == kind::PROCEDURE && object.invoke_option() & Object::IN_SCRIPT == 0;
    match property {
        Statement => execution.check_view(&parse_query(&text)?)?,
        Input | Output => text = parameters_text(&text, execution.code_page())?,
        Script if is_external => fail!(AE_INVALID_PROPERTY, "procedure \"{name}\" is in a library, and has no script"),
        Script => check_script(&text)?,
        Library | Function if is_external == text.trim().is_empty() => {
            fail!(
                AE_INVALID_PROPERTY,
                "a procedure has a script, or a library and a function; ALTER PROCEDURE changes which"
            )
        }
        _ => {}
    }
    execution.edit_with(on, Rights::ALTER, &|dictionary| dictionary.set_object_text(kind, name, key, &text))
}

pub(super) fn trigger_property(editor: &mut Editor, name: &str, property: Property) -> Result<PropertyValue> {
    use Property::*;
    let dictionary = editor.site.dictionary()?;
    let object = dictionary.trigger_named("", name)?;
    let trigger = NewTrigger::of(object);
    require_sight(editor, Securable::table(&trigger.table), true)?;
    Ok(match property {
        Comment => Text(trigger.comment.unwrap_or_default()),
        TriggersDisabled => Flag(!object.is_enabled_trigger()),
        TableId => Long(dictionary.require_table(&trigger.table)?.object_id),
        TableName => Text(trigger.table),
        Event => Long(trigger.event),
        Timing => Long(trigger.timing),
        ContainerType => Long(trigger.container_type),
        Container => Text(trigger.container),
        Function => Text(trigger.function),
        Priority => Long(trigger.priority),
        Options => Long(trigger.options),
        _ => return Err(property.refused(kind::TRIGGER, "read")),
    })
}

pub(super) fn set_trigger(execution: &mut Execution, name: &str, property: Property, value: &dyn Given) -> Result<()> {
    use Property::*;
    let object = execution.editor()?.site.dictionary()?.trigger_named("", name)?.clone();
    let mut trigger = NewTrigger::of(&object);
    match property {
        Comment => {
            return execution.edit_with(Securable::table(&trigger.table), Rights::ALTER, &|dictionary| {
                dictionary.set_object_text(kind::TRIGGER, &object.name, "comment", &value.text()?)
            });
        }
        TriggersDisabled => return execution.switch_triggers(&trigger.name, &trigger.table, true, !value.flag()?),
        Event => trigger.event = value.number()?,
        Timing => trigger.timing = value.number()?,
        ContainerType => trigger.container_type = value.number()?,
        Container => trigger.container = value.text()?,
        Function => trigger.function = value.text()?,
        Priority => trigger.priority = value.number()?,
        Options => trigger.options = value.number()?,
        _ => return Err(property.refused(kind::TRIGGER, "set")),
    }
    execution.put_trigger(&trigger, true)
}
