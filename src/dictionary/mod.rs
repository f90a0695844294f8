//! The `.add`: objects, users, rights, constraints.
//!
//! A [`Dictionary`] is plain data. Whoever holds the commit lock reads and writes its files.

mod accounts;
mod authority;
mod codec;
pub mod connect_string;
mod database;
mod field_rules;
mod grants;
mod groups;
mod links;
mod notes;
mod object;
mod property;
mod record_rules;
mod relations;
mod renaming;
mod rights;
mod rules;
mod table_access;
mod tables;
#[cfg(test)]
mod tests;
mod triggers;
mod users;
pub mod verifier;

pub use accounts::Account;
pub use authority::Authority;
pub use codec::{FILE_LIMIT_BYTES, UNFINISHED_SIGNATURE, VENDOR_SIGNATURE};
pub use field_rules::{FieldRule, field_options};
pub use groups::{ADMIN_GROUP, BACKUP_GROUP, PUBLIC_GROUP, built_in_group};
pub use links::Link;
pub use notes::TableNumber;
pub use object::{NAME_LIMIT_CHARACTERS, Object, TEXT_LIMIT_BYTES, check_name, check_text, kind, same_name};
pub use property::{Given, Property, PropertyValue};
pub use record_rules::FieldRules;
pub use relations::{Action, Relation};
pub use rights::{Held, PermissionLevel, Rights, SECURABLE_KINDS, Securable};
pub use rules::Validation;
pub use table_access::TableAccess;
pub use tables::TableEntry;
pub use triggers::{Container, Event, Timing, Trigger};
pub use users::{ADMINISTRATOR, NewPassword, refuse_blank_login, slow_down_guess};
pub use verifier::{ClientProof, Verifier};

use crate::codes::AE_INVALID_OBJECT_NAME;
use crate::error::{Error, Result};
use crate::fail;

#[derive(Clone, PartialEq)]
pub struct Dictionary {
    /// In file order, with those of types that we do not know.
    objects: Vec<Object>,
}

impl Dictionary {
    pub fn new(description: &str) -> Self {
        let mut dictionary = Self { objects: Vec::new() };
        dictionary.record_format();
        dictionary.set_property(database::COMMENT, description);
        dictionary
    }

    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    pub fn objects_of<'d>(&'d self, kind: &'d str) -> impl Iterator<Item = &'d Object> {
        self.objects.iter().filter(move |object| object.kind == kind)
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<&Object> {
        self.objects.iter().find(|object| object.is(kind, name))
    }

    /// The object that `wanted` picks. When there is none, `new` is added.
    pub fn find_or_add(&mut self, wanted: impl Fn(&Object) -> bool, new: Object) -> &mut Object {
        let position = self.objects.iter().position(wanted).unwrap_or_else(|| {
            self.objects.push(new);
            self.objects.len() - 1
        });
        &mut self.objects[position]
    }

    pub fn remove(&mut self, unwanted: impl Fn(&Object) -> bool) {
        self.objects.retain(|object| !unwanted(object));
    }

    /// Adds a view, procedure, function, package or trigger. One that it `replaces` keeps the keys that `data` lacks.
    pub fn put(&mut self, kind: &str, name: &str, data: serde_json::Value, replaces: bool) -> Result<()> {
        check_name(kind, name)?;
        let rival = self.find(kind, name).or_else(|| self.find(kind::TABLE, name).filter(|_| kind == kind::VIEW));
        match rival {
            None if replaces => return Err(missing(kind, name)),
            Some(rival) if !replaces => {
                let (kind, name) = (rival.kind.to_lowercase(), &rival.name);
                fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a {kind} named \"{name}\"");
            }
            _ => {}
        }
        let data = data.as_object().cloned().unwrap_or_default();
        data.iter().try_for_each(|(key, value)| check_text(key, value.as_str().unwrap_or_default()))?;
        self.find_or_add(|object| object.is(kind, name), Object::new(kind, name, "")).data.extend(data);
        Ok(())
    }

    /// Its permissions go with it.
    pub fn drop_object(&mut self, kind: &str, name: &str) -> Result<()> {
        self.require(kind, name)?;
        self.remove(|object| object.is(kind, name));
        self.forget_grants(kind, name);
        Ok(())
    }

    pub fn require(&self, kind: &str, name: &str) -> Result<&Object> {
        self.find(kind, name).ok_or_else(|| missing(kind, name))
    }

    fn require_mut(&mut self, kind: &str, name: &str) -> Result<&mut Object> {
        self.objects.iter_mut().find(|object| object.is(kind, name)).ok_or_else(|| missing(kind, name))
    }
}

/// The error for a name that no object of this kind has.
pub fn missing(kind: &str, name: &str) -> Error {
    Error::new(AE_INVALID_OBJECT_NAME, format!("the dictionary has no {} named \"{name}\"", kind.to_lowercase()))
}
