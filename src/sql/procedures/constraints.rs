//! The procedures for field rules and referential integrity.

use super::Body::Setter;
use super::Procedure;
use crate::codes::AE_INVALID_OPTION;
use crate::dictionary::{Action, Given, Property, Relation};
use crate::error::{Error, Result};
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::change::Existing;
use crate::sql::properties::{self, Change, Subject};
use crate::sql::script::Execution;
use crate::value::Value;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_ModifyFieldProperty", &[6], Setter(modify_field)),
    ("sp_ModifyFieldProperty71", &[7], Setter(modify_field)),
    ("sp_CreateReferentialIntegrity", &[9], Setter(create_relation)),
    ("sp_CreateReferentialIntegrity71", &[10], Setter(create_relation)),
    ("sp_DropReferentialIntegrity", &[1], Setter(|execution, arguments| execution.drop_relation(arguments.name(0)?))),
];

/// The vendor's number for the option that argument `index` names. NULL returns an error, which loses no row.
pub(super) fn validation_option(arguments: Arguments, index: usize) -> Result<u16> {
    let given = arguments.name(index)?.trim();
    let number = Existing::NAMES.iter().position(|name| name.eq_ignore_ascii_case(given)).map(|number| number as u16);
    number.or(given.is_empty().then_some(Change::RETURN_ERROR)).ok_or_else(|| {
        Error::new(AE_INVALID_OPTION, format!("argument {} must be one of {}", index + 1, Existing::NAMES.join(", ")))
    })
}

/// A seventh argument gives the length of the value, which the value knows itself.
fn modify_field(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[
            ("COMMENT", Property::Comment),
            ("USER_DEFINED_PROP", Property::UserDefined),
            ("FIELD_DEFAULT_VALUE", Property::DefaultValue),
            ("FIELD_CAN_BE_NULL", Property::CanBeNull),
            ("FIELD_MIN_VALUE", Property::Minimum),
            ("FIELD_MAX_VALUE", Property::Maximum),
            ("FIELD_VALIDATION_MSG", Property::ValidationMessage),
        ],
        unbuilt: "",
    };
    let (property, mut value) = (arguments.property(2, &NAMES)?, arguments.at(3));
    let spelled;
    if let Value::Integer(_) | Value::Decimal(_) | Value::Double(_) = value.value {
        spelled = Value::Text(value.value.to_string());
        value.value = &spelled;
    }
    let field = Subject::Field { table: arguments.name(0)?.into(), name: arguments.name(1)?.into() };
    let change = Change { value: &value, validation: validation_option(arguments, 4)?, fail_table: arguments.name(5)? };
    properties::set(execution, &field, property, &change)
}

fn create_relation(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let relation = Relation {
        name: arguments.name(0)?.into(),
        parent: arguments.name(1)?.into(),
        child: arguments.name(2)?.into(),
        child_tag: arguments.name(3)?.into(),
        on_update: Action::from_number(arguments.at(4).number()?)?,
        on_delete: Action::from_number(arguments.at(5).number()?)?,
        no_parent_message: arguments.text(7)?.into(),
        cascade_message: arguments.text(8)?.into(),
        parent_tag: arguments.name(9)?.into(),
    };
    execution.create_relation(&relation, arguments.name(6)?)
}
