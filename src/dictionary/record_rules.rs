//! The defaults, constraints and validation of a table, compiled for one layout.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{FieldRule, Validation};
use crate::codes::{
    AE_COLUMN_CANNOT_BE_NULL, AE_INVALID_CONSTRAINT, AE_MAX_CONSTRAINT_VIOLATION, AE_MIN_CONSTRAINT_VIOLATION,
    AE_RECORD_CONSTRAINT_VIOLATION,
};
use crate::error::{Error, Result};
use crate::expr::{Dialect, Filter, Formula, Surroundings};
use crate::fail;
use crate::format::Layout;
use crate::os::Os;
use crate::storage::{MemoEdit, WITHHELD};
use crate::value::{FieldType, Value};

enum Operand {
    Constant(Value),
    Formula(Formula),
    User,
}

struct Compiled {
    field: usize,
    default: Option<Operand>,
    minimum: Option<Operand>,
    maximum: Option<Operand>,
    rule: FieldRule,
}

pub struct FieldRules {
    layout: Arc<Layout>,
    fields: Vec<Compiled>,
    validation: Option<(Filter, Validation)>,
    /// Its errors quote no value of the record.
    pub is_discreet: bool,
}

impl FieldRules {
    pub fn compile(rules: &[(String, FieldRule)], layout: &Arc<Layout>, os: &Arc<dyn Os>) -> Result<Self> {
        let dialect = Dialect { surroundings: Some(Surroundings(os.clone())), ..Dialect::default() };
        let mut compiled = Self { layout: layout.clone(), fields: Vec::new(), validation: None, is_discreet: false };
        for (field, rule) in rules.iter().filter_map(|(name, rule)| Some((layout.find(name)?, rule))) {
            let kind = layout.fields[field].kind;
            let operand = |what: &str, text: &str, is_possible: bool| {
                let operand = match text {
                    "" => return Ok(None),
                    _ if is_possible => compiled.operand(field, text, &dialect),
                    _ => Err(Error::new(AE_INVALID_CONSTRAINT, format!("a field of type {} has none", kind.name()))),
                };
                let place = format!("the {what} of column \"{}\"", layout.fields[field].name);
                operand.map(Some).map_err(|error| Error { code: AE_INVALID_CONSTRAINT, ..error.within(place) })
            };
            let field = Compiled {
                field,
                default: operand("default", &rule.default, !kind.is_automatic())?,
                minimum: operand("minimum", &rule.minimum, !kind.is_memo())?,
                maximum: operand("maximum", &rule.maximum, !kind.is_memo())?,
                rule: rule.clone(),
            };
            compiled.fields.push(field);
        }
        Ok(compiled)
    }

    /// Adds the condition on the whole record.
    pub fn with_validation(self, validation: &Validation, os: &Arc<dyn Os>) -> Result<Self> {
        if validation.expression.is_empty() {
            return Ok(self);
        }
        let dialect = Dialect { surroundings: Some(Surroundings(os.clone())), ..Dialect::default() };
        let filter = Filter::compile_in(&dialect, &validation.expression, &self.layout);
        let filter = filter.map_err(|error| Error { code: AE_INVALID_CONSTRAINT, ..error.within("the validation") })?;
        Ok(Self { validation: Some((filter, validation.clone())), ..self })
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    /// Any text could be a constant of a text field, so there only a call or a quoted text is an expression.
    fn operand(&self, field: usize, text: &str, dialect: &Dialect) -> Result<Operand> {
        let (kind, bare) = (self.layout.fields[field].kind, text.trim());
        let is_text = kind.has_code_page() || matches!(kind, FieldType::NChar | FieldType::NVarChar | FieldType::NMemo);
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric());
        let is_call = bare.ends_with(')') && bare.split_once('(').is_some_and(|(name, _)| is_name(name));
        let is_quoted = bare.len() > 1 && ['"', '\''].iter().any(|it| bare.starts_with(*it) && bare.ends_with(*it));
        let operand = match self.fit(field, &Value::Text(text.to_owned())) {
            _ if bare.eq_ignore_ascii_case("NULL") => Operand::Constant(Value::Null),
            _ if bare.eq_ignore_ascii_case("USER()") => Operand::User,
            constant if !is_call && !is_quoted && (is_text || constant.is_ok()) => Operand::Constant(constant?),
            _ => Operand::Formula(Formula::compile(dialect, bare, &self.layout)?),
        };
        self.evaluate(field, &operand, &self.layout.blank_record(), "").map(|_| operand)
    }

    /// The value as the field would give it back.
    fn fit(&self, field: usize, value: &Value) -> Result<Value> {
        if self.layout.fields[field].kind.is_memo() {
            return self.layout.memo_bytes(field, value).map(|_| value.clone());
        }
        let mut record = self.layout.blank_record();
        self.layout.set_rounded(&mut record, field, value)?;
        self.layout.get(&record, field)
    }

    fn evaluate(&self, field: usize, operand: &Operand, record: &[u8], user: &str) -> Result<Value> {
        match operand {
            Operand::Constant(value) => Ok(value.clone()),
            Operand::Formula(formula) => self.fit(field, &formula.values(0, record)?.pop().unwrap_or(Value::Null)),
            Operand::User => self.fit(field, &Value::Text(user.to_owned())),
        }
    }

    /// NULL for a field without one.
    pub fn default_of(&self, field: usize, record: &[u8], user: &str) -> Result<Value> {
        let default = self.fields.iter().find(|own| own.field == field).and_then(|own| own.default.as_ref());
        default.map_or(Ok(Value::Null), |default| self.evaluate(field, default, record, user))
    }

    fn with_defaults(&self, are_memos: bool) -> impl Iterator<Item = usize> {
        let fields = self.fields.iter().filter(|own| own.default.is_some()).map(|own| own.field);
        fields.filter(move |field| self.layout.fields[*field].kind.is_memo() == are_memos)
    }

    /// Gives a new record the defaults that it holds itself.
    pub fn fill(&self, record: &mut [u8], user: &str) -> Result<()> {
        self.with_defaults(false).try_for_each(|field| {
            let value = self.default_of(field, record, user)?;
            self.layout.set(record, field, &value)
        })
    }

    /// The defaults of the memo fields that a new record is `given` no content for.
    pub fn default_memos(&self, record: &[u8], given: &[MemoEdit], user: &str) -> Result<Vec<MemoEdit>> {
        let wanted = self.with_defaults(true).filter(|field| given.iter().all(|memo| memo.field != *field));
        let content = |field| self.layout.memo_bytes(field, &self.default_of(field, record, user)?);
        wanted.map(|field| Ok(MemoEdit { field, content: content(field)? })).collect()
    }

    /// Tells a rule that the record breaks from one that cannot be tried on it.
    pub fn violation(&self, record: &[u8]) -> Result<Option<Error>> {
        let Err(error) = self.check(record) else { return Ok(None) };
        match error.code {
            AE_COLUMN_CANNOT_BE_NULL
            | AE_MIN_CONSTRAINT_VIOLATION
            | AE_MAX_CONSTRAINT_VIOLATION
            | AE_RECORD_CONSTRAINT_VIOLATION => Ok(Some(error)),
            _ => Err(error),
        }
    }

    /// NULL is within any bounds.
    pub fn check(&self, record: &[u8]) -> Result<()> {
        for own in &self.fields {
            let name = &self.layout.fields[own.field].name;
            let advice = || if own.rule.message.is_empty() { String::new() } else { format!(": {}", own.rule.message) };
            if self.layout.is_null(record, own.field) {
                if own.rule.is_required {
                    fail!(AE_COLUMN_CANNOT_BE_NULL, "column \"{name}\" cannot be NULL{}", advice());
                }
                continue;
            }
            for (bound, wrong_side, code, side) in [
                (&own.minimum, Ordering::Less, AE_MIN_CONSTRAINT_VIOLATION, "below its minimum"),
                (&own.maximum, Ordering::Greater, AE_MAX_CONSTRAINT_VIOLATION, "above its maximum"),
            ] {
                let Some(operand) = bound else { continue };
                let (value, bound) =
                    (self.layout.get(record, own.field)?, self.evaluate(own.field, operand, record, "")?);
                if self.compare(own.field, &value, &bound) == Some(wrong_side) {
                    let quote = |value: Value| if self.is_discreet { WITHHELD.to_owned() } else { value.to_string() };
                    let bound = if let Operand::Formula(_) = operand { quote(bound) } else { bound.to_string() };
                    let value = quote(value);
                    fail!(code, "column \"{name}\" would be {value}, which is {side} of {bound}{}", advice());
                }
            }
        }
        if let Some((filter, Validation { expression, message })) = &self.validation
            && !filter.passes(record)?
        {
            let colon = if message.is_empty() { "" } else { ": " };
            fail!(AE_RECORD_CONSTRAINT_VIOLATION, "the record fails the validation \"{expression}\"{colon}{message}");
        }
        Ok(())
    }

    /// For two values of one field. Text is in the order of its index.
    fn compare(&self, field: usize, one: &Value, other: &Value) -> Option<Ordering> {
        let kind = self.layout.fields[field].kind;
        let key = |text: &str| {
            let encoded = self.layout.code_page.encode(text).ok().filter(|_| kind.has_code_page());
            let bytes = encoded.as_deref().unwrap_or(text.as_bytes());
            if kind == FieldType::CiCharacter { bytes.to_ascii_lowercase() } else { bytes.to_vec() }
        };
        match (one, other) {
            (Value::Text(one), Value::Text(other)) => key(one).partial_cmp(&key(other)),
            (Value::Logical(one), Value::Logical(other)) => one.partial_cmp(other),
            (Value::Bytes(one), Value::Bytes(other)) => one.partial_cmp(other),
            (Value::Guid(one), Value::Guid(other)) => one.partial_cmp(other),
            (Value::Double(one), Value::Double(other)) => one.partial_cmp(other),
            (Value::Time(one), Value::Time(other)) => one.partial_cmp(other),
            (Value::Date(_) | Value::Timestamp { .. }, _) => {
                one.to_timestamp().ok()?.partial_cmp(&other.to_timestamp().ok()?)
            }
            _ => one.to_decimal().ok()?.partial_cmp(&other.to_decimal().ok()?),
        }
    }
}
