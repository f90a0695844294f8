//! The properties of fields and integrity rules, and the validation of a table.

use std::sync::Arc;

use super::{Change, Subject};
use crate::codes::AE_INVALID_OBJECT_NAME;
use crate::dictionary::{
    Dictionary, FieldRule, FieldRules, Property, PropertyValue, Rights, Securable, Validation, field_options,
};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::sql::change::Existing;
use crate::sql::script::Execution;

const RULE: &str = "integrity rule";

fn position(layout: &Layout, table: &str, field: &str) -> Result<usize> {
    let missing = || Error::new(AE_INVALID_OBJECT_NAME, format!("table \"{table}\" has no field \"{field}\""));
    layout.find(field).ok_or_else(missing)
}

pub(super) fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    use Property::*;
    use PropertyValue::{Bytes, Flag, Long, Short, Text};
    let editor = execution.editor()?;
    let dictionary = editor.site.dictionary()?;
    let authority = editor.site.restriction(&editor.user)?.cloned();
    let inspect = |table: &str| authority.iter().try_for_each(|it| it.require(Securable::table(table), Rights::ALTER));
    Ok(match subject {
        Subject::Field { table, name } => {
            dictionary.require_table(table)?;
            if let Some(authority) = authority.as_ref().filter(|it| !it.may_see(Securable::Column(table, name))) {
                return Err(authority.refusal(Securable::Column(table, name), Rights::SELECT));
            }
            let layout = editor.site.describe_table(table)?.0;
            let index = position(&layout, table, name)?;
            let (field, rule) = (&layout.fields[index], || inspect(table).map(|()| dictionary.field_rule(table, name)));
            match property {
                Comment => Text(dictionary.field_comment(table, name)),
                UserDefined => Bytes(dictionary.field_user_defined(table, name)),
                Name => Text(field.name.clone()),
                FieldType => Short(field.kind.code()),
                FieldLength => Short(field.declared_length() as u16),
                FieldDecimals => Short(field.decimals),
                FieldNumber => Short(index as u16 + 1),
                Options => Long(field_options(field)),
                DefaultValue => Text(rule()?.default),
                CanBeNull => Flag(!rule()?.is_required),
                Minimum => Text(rule()?.minimum),
                Maximum => Text(rule()?.maximum),
                ValidationMessage => Text(rule()?.message),
                FieldDefinition => return Err(property.unbuilt()),
                _ => return Err(property.refused("field", "read")),
            }
        }
        Subject::Relation(name) => {
            let relation = dictionary.relation(name)?;
            inspect(&relation.parent).and(inspect(&relation.child))?;
            match property {
                ParentTable => Text(relation.parent),
                ParentIndex => Text(relation.parent_tag),
                ChildTable => Text(relation.child),
                ChildIndex => Text(relation.child_tag),
                // One byte, into a buffer of any size.
                UpdateRule => Bytes(vec![relation.on_update as u8]),
                DeleteRule => Bytes(vec![relation.on_delete as u8]),
                NoParentMessage => Text(relation.no_parent_message),
                CascadeMessage => Text(relation.cascade_message),
                RelationGraph => return Err(property.unbuilt()),
                _ => return Err(property.refused(RULE, "read")),
            }
        }
        Subject::Table(table) => {
            dictionary.require_table(table).and_then(|_| inspect(table))?;
            match property {
                ValidationExpression => Text(dictionary.validation(table).expression),
                ValidationMessage => Text(dictionary.validation(table).message),
                _ => Flag(dictionary.is_parent(table)),
            }
        }
        _ => return Err(property.refused("object", "read")),
    })
}

pub(super) fn set(execution: &mut Execution, subject: &Subject, property: Property, change: &Change) -> Result<()> {
    match (subject, property) {
        (Subject::Field { table, name }, _) => set_of_field(execution, (table, name), property, change),
        (Subject::Table(table), Property::ValidationExpression) => set_validation(execution, table, change),
        (Subject::Table(table), Property::ValidationMessage) => {
            let message = change.value.text()?;
            execution.editor()?.change_with(Securable::table(table), Rights::ALTER, |dictionary| {
                dictionary.set_validation(table, &Validation { message, ..dictionary.validation(table) })
            })
        }
        (Subject::Table(_), _) => Err(property.refused("table", "set")),
        _ => Err(property.refused(RULE, "set")),
    }
}

fn set_validation(execution: &mut Execution, table: &str, change: &Change) -> Result<()> {
    let (expression, os) = (change.value.text()?.trim().to_owned(), execution.host.os().clone());
    let new = Validation { expression, message: String::new() };
    let compile = |layout: &Arc<Layout>| FieldRules::compile(&[], layout, &os)?.with_validation(&new, &os);
    let edit = |dictionary: &mut Dictionary, layout: &Arc<Layout>| {
        let kept = Validation { expression: new.expression.clone(), ..dictionary.validation(table) };
        compile(layout).and_then(|_| dictionary.set_validation(table, &kept))
    };
    let existing = Existing::from_number(change.validation, change.fail_table)?;
    execution.change_rules(table, &edit, (!new.expression.is_empty()).then_some((&compile, existing)))
}

fn set_of_field(
    execution: &mut Execution,
    (table, name): (&str, &str),
    property: Property,
    change: &Change,
) -> Result<()> {
    let (value, os) = (change.value, execution.host.os().clone());
    let apply = |mut rule: FieldRule| {
        match property {
            Property::CanBeNull => rule.is_required = !value.flag()?,
            Property::DefaultValue => rule.default = value.text()?,
            Property::Minimum => value.text()?.trim().clone_into(&mut rule.minimum),
            Property::Maximum => value.text()?.trim().clone_into(&mut rule.maximum),
            Property::ValidationMessage => rule.message = value.text()?,
            Property::Comment | Property::UserDefined => {}
            _ => return Err(property.refused("field", "set")),
        }
        Ok(rule)
    };
    // Rows are held against this constraint alone, not against earlier ones that they were excused from.
    let new = apply(FieldRule::default())?;
    let compile = |layout: &Arc<Layout>| FieldRules::compile(&[(name.to_owned(), new.clone())], layout, &os);
    let edit = |dictionary: &mut Dictionary, layout: &Arc<Layout>| {
        let field = &layout.fields[position(layout, table, name)?].name;
        match property {
            Property::Comment => return dictionary.set_field_comment(table, field, &value.text()?),
            Property::UserDefined => return dictionary.set_field_user_defined(table, field, &value.bytes()?),
            Property::CanBeNull => dictionary.settle_nullability(table, field)?,
            _ => drop(compile(layout)?),
        }
        dictionary.set_field_rule(table, field, &apply(dictionary.field_rule(table, field))?)
    };
    let is_constraint = new.is_required || !new.minimum.is_empty() || !new.maximum.is_empty();
    let existing = is_constraint.then(|| Existing::from_number(change.validation, change.fail_table)).transpose()?;
    execution.change_rules(table, &edit, existing.map(|existing| (&compile as _, existing)))
}
