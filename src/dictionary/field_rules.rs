//! The properties of fields, as they are stored.

use super::{Dictionary, Object, check_text, kind, same_name};
use crate::error::Result;
use crate::format::adm::COMPRESSED_REFERENCE_LENGTH;
use crate::value::Field;

/// OpenADS's properties have no version, and its `required` may mean either thing.
const FORMAT: u32 = 1;
const REQUIRED: &str = "required";
/// OpenADS's `required`, in a property that Deuce has written since.
const UNSURE_REQUIRED: &str = "unsure_required";
const USER_DEFINED: &str = "user_defined_hex";

/// A value is a constant of the field's type, or an xBase expression. An empty text is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldRule {
    pub is_required: bool,
    pub default: String,
    pub minimum: String,
    pub maximum: String,
    pub message: String,
}

fn is_ours(property: &Object) -> bool {
    property.data.get("fmt").is_some_and(|format| *format == FORMAT)
}

pub(super) fn has_unsure_nullability(property: &Object) -> bool {
    !property.text(if is_ours(property) { UNSURE_REQUIRED } else { REQUIRED }).trim().is_empty()
}

impl FieldRule {
    fn read(property: &Object) -> Self {
        Self {
            is_required: is_ours(property) && property.text(REQUIRED) == "true",
            default: property.text("default"),
            minimum: property.text("min"),
            maximum: property.text("max"),
            message: property.text("msg"),
        }
    }
}

impl Dictionary {
    /// Each with the name of its field.
    pub fn field_rules(&self, table: &str) -> Vec<(String, FieldRule)> {
        let own = self.objects.iter().filter(|object| object.is(kind::FIELD_PROPERTY, table));
        let rules = own.map(|object| (object.key.clone(), FieldRule::read(object)));
        rules.filter(|(_, rule)| *rule != FieldRule::default()).collect()
    }

    fn find_field(&self, table: &str, field: &str) -> Option<&Object> {
        self.objects.iter().find(|object| object.is(kind::FIELD_PROPERTY, table) && same_name(&object.key, field))
    }

    pub fn field_rule(&self, table: &str, field: &str) -> FieldRule {
        self.find_field(table, field).map(FieldRule::read).unwrap_or_default()
    }

    pub fn field_comment(&self, table: &str, field: &str) -> String {
        self.find_field(table, field).map(|object| object.text("comment")).unwrap_or_default()
    }

    pub fn field_user_defined(&self, table: &str, field: &str) -> Vec<u8> {
        self.find_field(table, field).and_then(|it| hex::decode(it.text(USER_DEFINED)).ok()).unwrap_or_default()
    }

    pub fn set_field_user_defined(&mut self, table: &str, field: &str, bytes: &[u8]) -> Result<()> {
        self.field_property(table, field).map(|object| object.set_text(USER_DEFINED, &hex::encode(bytes)))
    }

    /// The caller has said whether the field can be NULL, so what OpenADS meant no longer matters.
    pub fn settle_nullability(&mut self, table: &str, field: &str) -> Result<()> {
        let object = self.field_property(table, field)?;
        object.set_text(if is_ours(object) { UNSURE_REQUIRED } else { REQUIRED }, "");
        Ok(())
    }

    fn field_property(&mut self, table: &str, field: &str) -> Result<&mut Object> {
        let new = Object::new(kind::FIELD_PROPERTY, &self.require(kind::TABLE, table)?.name, field);
        Ok(self.find_or_add(|object| object.is(kind::FIELD_PROPERTY, table) && same_name(&object.key, field), new))
    }

    pub fn set_field_comment(&mut self, table: &str, field: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        self.field_property(table, field).map(|object| object.set_text("comment", comment))
    }

    pub fn set_field_rule(&mut self, table: &str, field: &str, rule: &FieldRule) -> Result<()> {
        let object = self.field_property(table, field)?;
        if rule.is_required {
            object.set_text(UNSURE_REQUIRED, "");
        } else if !is_ours(object) {
            object.set_text(UNSURE_REQUIRED, &object.text(REQUIRED));
        }
        object.data.insert("fmt".to_owned(), FORMAT.into());
        object.set_text(REQUIRED, if rule.is_required { "true" } else { "" });
        for (key, text) in
            [("default", &rule.default), ("min", &rule.minimum), ("max", &rule.maximum), ("msg", &rule.message)]
        {
            check_text("constraint", text)?;
            object.set_text(key, text);
        }
        self.remove(|object| object.is(kind::FIELD_PROPERTY, table) && is_ours(object) && object.data.len() == 1);
        Ok(())
    }
}

/// The vendor's `ADS_DD_FIELD_OPT_*`.
pub fn field_options(field: &Field) -> u32 {
    let is_compressed = field.kind.is_memo() && field.size == COMPRESSED_REFERENCE_LENGTH;
    u32::from(field.dbf.is_untranslated) | u32::from(field.dbf.null_bit.is_some()) << 1 | u32::from(is_compressed) << 16
}
