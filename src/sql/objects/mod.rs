//! Making, renaming and dropping the objects of a dictionary, for SQL, the procedures and the C interface alike.

mod files;
mod renaming;
mod routines;
mod triggers;

pub use routines::{NewFunction, NewProcedure};
pub(super) use routines::{check_script, function_name, parameters_text};
pub use triggers::NewTrigger;

use super::script::Execution;
use crate::codes::AE_INVALID_OBJECT_TYPE;
use crate::dictionary::{Dictionary, Rights, SECURABLE_KINDS, Securable, kind};
use crate::error::Result;
use crate::fail;

const RELATION_OBJECT: u32 = 2;
const TRIGGER_OBJECTS: [u32; 2] = [14, 20];

/// From the vendor's number, for the objects that have a name of their own.
fn kind_of(object_type: u32) -> Result<&'static str> {
    match SECURABLE_KINDS.into_iter().find(|(_, number)| *number == object_type) {
        Some((kind, _)) => Ok(kind),
        None if object_type == RELATION_OBJECT => Ok(kind::RELATION),
        None if TRIGGER_OBJECTS.contains(&object_type) => Ok(kind::TRIGGER),
        None => fail!(AE_INVALID_OBJECT_TYPE, "objects of type {object_type} cannot be renamed"),
    }
}

/// A kind may come from a client, and the other kinds have rules of their own.
pub(super) fn require_routine(kind: &str) -> Result<()> {
    if ![kind::VIEW, kind::PROCEDURE, kind::FUNCTION, kind::PACKAGE].contains(&kind) {
        fail!(AE_INVALID_OBJECT_TYPE, "the object is no view, procedure, function or package");
    }
    Ok(())
}

/// What holds the rights on an object: a function's package, if it has one.
pub fn guardian<'n>(kind: &'n str, name: &'n str) -> Securable<'n> {
    match name.split_once('.') {
        Some((package, _)) if kind == kind::FUNCTION => Securable::Object(kind::PACKAGE, package),
        _ => Securable::Object(kind, name),
    }
}

impl Execution<'_> {
    pub(super) fn edit_with(
        &mut self,
        on: Securable,
        rights: Rights,
        edit: &dyn Fn(&mut Dictionary) -> Result<()>,
    ) -> Result<()> {
        self.require_no_unit("")?;
        self.editor()?.change_with(on, rights, edit)
    }

    /// A view, procedure, function or package. A package takes its functions along.
    pub fn drop_object(&mut self, kind: &str, name: &str) -> Result<()> {
        require_routine(kind)?;
        let name = if kind == kind::FUNCTION { &function_name(name) } else { name };
        self.editor()?.site.dictionary()?.require(kind, name)?;
        let on = guardian(kind, name);
        let rights = if on == Securable::Object(kind, name) { Rights::DROP } else { Rights::ALTER };
        self.edit_with(on, rights, &|dictionary| {
            let functions = if kind == kind::PACKAGE { dictionary.functions_of(name) } else { Vec::new() };
            functions.iter().try_for_each(|function| dictionary.drop_object(kind::FUNCTION, function))?;
            dictionary.drop_object(kind, name)
        })
    }
}
