//! The rules of an OpenADS dictionary that are kept but not enforced.

use super::field_rules::is_ours;
use super::triggers::is_enabled;
use super::{Dictionary, Object, Trigger, kind, same_name};

const VALIDATION: &str = "validation_expr";
/// OpenADS stores both "can be NULL" and its opposite under `required`, so either value may be a rule.
/// In properties that Deuce wrote, all but the first are enforced.
const FIELD_RULES: [&str; 4] = ["rule", "min", "max", "required"];

impl Dictionary {
    /// Names the first trigger, integrity rule or validation that a write to the table would go around.
    pub fn unenforced_rule(&self, table: &str) -> Option<String> {
        let property = format!("tableprop.{table}.{VALIDATION}");
        let has = |object: &Object, key: &str| !object.text(key).trim().is_empty();
        let names_it = |object: &Object, key: &str| same_name(&object.text(key), table);
        self.objects.iter().find_map(|object| match object.kind.as_str() {
            kind::TRIGGER if names_it(object, "table") && is_enabled(object) && Trigger::read(object).is_none() => {
                Some(format!("the trigger \"{}\"", object.name))
            }
            kind::RELATION if names_it(object, "parent") || names_it(object, "child") => {
                Some(format!("the integrity rule \"{}\"", object.name))
            }
            kind::TABLE if same_name(&object.name, table) && has(object, VALIDATION) => {
                Some(format!("the validation \"{}\"", object.text(VALIDATION)))
            }
            kind::DATABASE_PROPERTY if same_name(&object.name, &property) && has(object, "value") => {
                Some(format!("the validation \"{}\"", object.text("value")))
            }
            kind::FIELD_PROPERTY if same_name(&object.name, table) => {
                let unenforced = if is_ours(object) { &FIELD_RULES[..1] } else { &FIELD_RULES };
                let key = unenforced.iter().find(|key| has(object, key))?;
                Some(format!("the validation \"{key}\" of field \"{}\"", object.key))
            }
            _ => None,
        })
    }
}
