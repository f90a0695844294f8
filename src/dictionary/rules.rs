//! A table's validation of whole records, and the rules of an OpenADS dictionary whose meaning is not sure.

use super::database::VALUE;
use super::field_rules::has_unsure_nullability;
use super::triggers::is_enabled;
use super::{Dictionary, Object, Trigger, check_text, kind, relations, same_name};
use crate::error::Result;
use crate::expr;
use crate::format::Alteration;

const EXPRESSION: &str = "validation_expr";
const MESSAGE: &str = "validation_msg";
/// A key of a fail table: the object id of the table whose rows it holds.
const FAILED_ROWS_OF: &str = "deuce_failed_rows_of";

/// An xBase condition that every record must pass. An empty text is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Validation {
    pub expression: String,
    pub message: String,
}

impl Validation {
    /// In the names that the columns have afterwards. It fails if one of them goes.
    pub fn altered(&self, alteration: &Alteration) -> Result<Self> {
        let stored = expr::altered(&expr::to_stored(&self.expression, &alteration.old)?, alteration)?;
        if expr::to_stored(&self.expression, &alteration.new).as_ref() == Ok(&stored) {
            return Ok(self.clone());
        }
        Ok(Self { expression: expr::from_stored(&stored, &alteration.new)?, ..self.clone() })
    }
}

/// OpenADS keeps a table's property either with the table, or under this name with the database's.
fn property_name(table: &str, key: &str) -> String {
    format!("tableprop.{table}.{key}")
}

impl Dictionary {
    pub fn validation(&self, table: &str) -> Validation {
        let text = |key| {
            let own = self.find(kind::TABLE, table).map(|object| object.text(key)).filter(|it| !it.trim().is_empty());
            own.unwrap_or_else(|| self.property(&property_name(table, key))).trim().to_owned()
        };
        Validation { expression: text(EXPRESSION), message: text(MESSAGE) }
    }

    /// The caller knows that the expression suits the table.
    pub fn set_validation(&mut self, table: &str, validation: &Validation) -> Result<()> {
        for (key, text) in [(EXPRESSION, &validation.expression), (MESSAGE, &validation.message)] {
            check_text("validation", text)?;
            self.require_mut(kind::TABLE, table)?.set_text(key, text.trim());
            self.set_property(&property_name(table, key), "");
        }
        Ok(())
    }

    /// `None` for any table but one that was made to take another's rows.
    pub fn failed_rows_of(&self, table: &str) -> Option<u32> {
        self.find(kind::TABLE, table)?.text(FAILED_ROWS_OF).parse().ok()
    }

    pub fn set_failed_rows_of(&mut self, table: &str, source_id: u32) -> Result<()> {
        self.set_object_text(kind::TABLE, table, FAILED_ROWS_OF, &source_id.to_string())
    }

    /// Names the first trigger, integrity rule or validation that a write to the table would go around.
    pub fn unenforced_rule(&self, table: &str) -> Option<String> {
        let property = property_name(table, EXPRESSION);
        let has = |object: &Object, key: &str| !object.text(key).trim().is_empty();
        let names_it = |object: &Object, key: &str| same_name(&object.text(key), table);
        self.objects.iter().find_map(|object| match object.kind.as_str() {
            kind::TRIGGER if names_it(object, "table") && is_enabled(object) && Trigger::read(object).is_none() => {
                Some(format!("the trigger \"{}\"", object.name))
            }
            kind::RELATION if names_it(object, "parent") || names_it(object, "child") => {
                let is_sure = self.is_enforceable(&relations::read(object));
                (!is_sure).then(|| format!("the integrity rule \"{}\", which is incomplete", object.name))
            }
            kind::DATABASE_PROPERTY if same_name(&object.name, &property) && has(object, VALUE) => {
                let is_second = object.text(VALUE).trim() != self.validation(table).expression;
                is_second.then(|| format!("a second validation, \"{}\"", object.text(VALUE)))
            }
            kind::FIELD_PROPERTY if same_name(&object.name, table) => {
                let key = [("rule", has(object, "rule")), ("required", has_unsure_nullability(object))];
                let (key, _) = key.into_iter().find(|(_, is_unsure)| *is_unsure)?;
                Some(format!("the validation \"{key}\" of field \"{}\"", object.key))
            }
            _ => None,
        })
    }
}
