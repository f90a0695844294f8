//! The dictionary as one user may see it.

use std::sync::Arc;

use super::sheet::{number, text};
use crate::dictionary::{Authority, Dictionary, Object, Property, PropertyValue, Relation, Rights, Securable};
use crate::dictionary::{kind, same_name};
use crate::error::Result;
use crate::format::Layout;
use crate::sql::properties::{self, Subject};
use crate::sql::script::Execution;
use crate::storage::OrderInfo;
use crate::value::Value;

pub struct Viewer {
    pub dictionary: Arc<Dictionary>,
    pub authority: Authority,
}

/// What only a table's files know.
pub struct Described {
    pub name: String,
    pub layout: Arc<Layout>,
    pub orders: Vec<OrderInfo>,
}

impl Viewer {
    pub fn new(execution: &mut Execution) -> Result<Self> {
        let editor = execution.editor()?;
        let dictionary = editor.site.dictionary()?;
        Ok(Self { authority: dictionary.authority(&editor.user), dictionary })
    }

    /// A function is also covered by its package.
    fn holds(&self, kind: &str, name: &str, test: fn(&Authority, Securable) -> bool) -> bool {
        let package = name.split_once('.').filter(|_| kind == kind::FUNCTION);
        test(&self.authority, Securable::Object(kind, name))
            || package.is_some_and(|(package, _)| test(&self.authority, Securable::Object(kind::PACKAGE, package)))
    }

    pub fn sees(&self, kind: &str, name: &str) -> bool {
        self.holds(kind, name, Authority::may_see)
    }

    pub fn inspects(&self, kind: &str, name: &str) -> bool {
        self.holds(kind, name, Authority::may_inspect)
    }

    /// Those that the user sees.
    pub fn objects<'v>(&'v self, kind: &'v str) -> impl Iterator<Item = &'v Object> {
        self.dictionary.objects_of(kind).filter(move |object| self.sees(kind, &object.name))
    }

    pub fn sees_column(&self, table: &str, column: &str) -> bool {
        let on_table = self.authority.allowed(Securable::table(table));
        !self.authority.is_restricted()
            || !(on_table & (Rights::DELETE | Rights::ALTER)).is_empty()
            || !self.authority.allowed(Securable::Column(table, column)).is_empty()
    }

    /// Whoever writes may know the rules that bind the write.
    pub fn sees_rules(&self, table: &str, on: Securable) -> bool {
        self.inspects(kind::TABLE, table)
            || !(self.authority.allowed_in_part(on) & (Rights::UPDATE | Rights::INSERT)).is_empty()
    }

    pub fn users(&self) -> Vec<String> {
        let is_shown = |user: &String| same_name(user, self.authority.name()) || self.inspects(kind::USER, user);
        self.dictionary.users().into_iter().filter(is_shown).collect()
    }

    pub fn groups(&self) -> Vec<String> {
        let is_shown = |group: &String| {
            self.dictionary.is_member(self.authority.name(), group) || self.inspects(kind::GROUP, group)
        };
        self.dictionary.groups().into_iter().filter(is_shown).collect()
    }

    pub fn relations(&self) -> Vec<Relation> {
        let is_shown = |rule: &Relation| [&rule.parent, &rule.child].iter().all(|it| self.inspects(kind::TABLE, it));
        self.dictionary.relations().into_iter().filter(is_shown).collect()
    }

    /// A table that cannot be opened is left out, so that it does not hide the others.
    pub fn each_table(&self, execution: &mut Execution, each: &mut dyn FnMut(Described) -> Result<()>) -> Result<()> {
        for table in self.objects(kind::TABLE) {
            execution.require_time()?;
            describe(execution, &table.name).into_iter().try_for_each(&mut *each)?;
        }
        Ok(())
    }
}

pub fn describe(execution: &mut Execution, table: &str) -> Result<Described> {
    let (layout, orders) = execution.editor()?.site.describe_table(table)?;
    Ok(Described { name: table.to_owned(), layout, orders })
}

pub fn bytes(bytes: Vec<u8>) -> Value {
    if bytes.is_empty() { Value::Null } else { Value::Bytes(bytes) }
}

/// Adds a cell for each property. It is NULL where the property is unset, cannot be read, or is not `shown`.
pub fn add(row: &mut Vec<Value>, execution: &mut Execution, subject: &Subject, columns: &[(Property, bool)]) {
    for (property, shown) in columns {
        row.push(match shown.then(|| properties::get(execution, subject, *property).ok()).flatten() {
            None => Value::Null,
            Some(PropertyValue::Text(value)) => text(&value),
            Some(PropertyValue::Bytes(value)) => bytes(value),
            Some(PropertyValue::Flag(value)) => Value::Logical(value),
            Some(PropertyValue::Short(value)) => number(value),
            Some(PropertyValue::Long(value)) => number(value),
        });
    }
}
