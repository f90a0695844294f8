//! Reading and setting the properties of dictionary objects, for the procedures and the C interface alike.

mod constraints;
mod links;
mod objects;
mod rights;
mod routines;
mod tables;

use serde::{Deserialize, Serialize};

use super::script::Execution;
use crate::dictionary::{Given, Property, PropertyValue};
use crate::error::Result;
use crate::replication::catalog::Editor;

/// What a property belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    Database,
    Table(String),
    Field {
        table: String,
        name: String,
    },
    Index {
        table: String,
        name: String,
    },
    IndexFile {
        table: String,
        name: String,
    },
    /// `table::trigger`, or a name that only one table has.
    Trigger(String),
    /// A view, procedure, function or package.
    Routine {
        kind: String,
        name: String,
    },
    Relation(String),
    User(String),
    Group(String),
    Link(String),
    Publication(String),
    Article {
        publication: String,
        name: String,
    },
    Subscription(String),
}

impl Subject {
    pub fn routine(kind: &str, name: &str) -> Self {
        Self::Routine { kind: kind.to_owned(), name: name.to_owned() }
    }
}

/// A new value, with what becomes of the rows that break a new rule.
pub struct Change<'c> {
    pub value: &'c dyn Given,
    /// The vendor's `ADS_NO_VALIDATE` or `ADS_VALIDATE_*`.
    pub validation: u16,
    pub fail_table: &'c str,
}

impl<'c> Change<'c> {
    /// The vendor's `ADS_VALIDATE_RETURN_ERROR`.
    pub const RETURN_ERROR: u16 = 4;

    pub fn to(value: &'c dyn Given) -> Self {
        Self { value, validation: Self::RETURN_ERROR, fail_table: "" }
    }
}

enum Area {
    Objects,
    Rights,
    Constraints,
    Links,
}

fn area(subject: &Subject, property: Property) -> Area {
    use Property::*;
    match (subject, property) {
        (Subject::User(_) | Subject::Group(_), _)
        | (Subject::Table(_), PermissionLevel)
        | (
            Subject::Database,
            AdministratorPassword
            | LoginRequired
            | VerifyAccessRights
            | LoginsDisabled
            | LoginsDisabledMessage
            | MaxFailedAttempts
            | EnforceMaxFailedLogins
            | EnableInternet
            | InternetSecurityLevel
            | AllowAdministratorNetAccess,
        ) => Area::Rights,
        (Subject::Field { .. } | Subject::Relation(_), _)
        | (Subject::Table(_), ValidationExpression | ValidationMessage | IsRelationParent) => Area::Constraints,
        (Subject::Link(_), _) => Area::Links,
        _ => Area::Objects,
    }
}

/// No password can be read.
pub fn get(execution: &mut Execution, subject: &Subject, property: Property) -> Result<PropertyValue> {
    execution.editor()?;
    match area(subject, property) {
        Area::Objects => objects::get(execution, subject, property),
        Area::Rights => rights::get(execution, subject, property),
        Area::Constraints => constraints::get(execution, subject, property),
        Area::Links => links::get(execution, subject, property),
    }
}

pub fn set(execution: &mut Execution, subject: &Subject, property: Property, change: &Change) -> Result<()> {
    execution.editor()?;
    match area(subject, property) {
        Area::Objects => objects::set(execution, subject, property, change.value),
        Area::Rights => rights::set(execution, subject, property, change.value),
        Area::Constraints => constraints::set(execution, subject, property, change),
        Area::Links => links::set(execution, subject, property, change.value),
    }
}

impl Execution<'_> {
    /// 5125 without a dictionary.
    pub fn editor(&mut self) -> Result<Editor<'_>> {
        Ok(self.host.administration()?.context()?.editor)
    }
}
