//! CREATE, ALTER and DROP, and how they spell the dictionary's views, procedures, functions and triggers.

use serde_json::json;

use crate::dictionary::{Container, Event, Object, Rights, Timing, Trigger, kind, same_name};
use crate::error::Result;
use crate::sql::Removal;
use crate::sql::codes::BAD_FUNCTION;
use crate::sql::objects::{NewProcedure, NewTrigger, guardian};
use crate::sql::script::{Execution, Signature, table_name};
use crate::sql::syntax::{
    CreateView, Definition, FunctionDefinition, Implementation, ProcedureDefinition, TriggerDefinition, TriggerEvent,
    TriggerTiming,
};

/// With the script or library, and the function in a library.
fn container_of(implementation: &Implementation) -> (Container, String, String) {
    match implementation {
        Implementation::Script(body) => (Container::Script, body.text.clone(), String::new()),
        Implementation::External { function, library, is_assembly } => {
            let container = if *is_assembly { Container::Com } else { Container::Library };
            (container, library.text.clone(), function.text.clone())
        }
    }
}

impl Execution<'_> {
    #[inline(never)]
    pub(in crate::sql) fn define(&mut self, definition: &Definition) -> Result<()> {
        match definition {
            Definition::CreateTable(table) => self.create_table(table),
            Definition::AlterTable(alter) => self.alter_table(alter),
            Definition::DropTable { table, keeps_files } => {
                self.remove_table(&table_name(table)?, if *keeps_files { Removal::KeepFiles } else { Removal::Delete })
            }
            Definition::CreateIndex(index) => self.create_index(index),
            Definition::DropIndex { table, index } => self.drop_index(table, index),
            Definition::CreateView(CreateView { name, query, text }) => self.create_view(&name.text, query, text, ""),
            Definition::DropView(name) => self.drop_object(kind::VIEW, &name.text),
            Definition::Procedure(procedure) => self.define_procedure(procedure),
            Definition::DropProcedure(name) => self.drop_object(kind::PROCEDURE, &name.text),
            Definition::Function(function) => self.define_function(function),
            Definition::DropFunction(name) => self.drop_object(kind::FUNCTION, &name.to_string()),
            Definition::Trigger(trigger) => self.define_trigger(trigger),
            Definition::DropTrigger(name) => {
                self.drop_trigger(name.qualifier.as_ref().map_or("", |table| &table.text), &name.name.text)
            }
            Definition::CreatePackage { name, description } => {
                self.add_package(&name.text, description.as_deref().unwrap_or_default())
            }
            Definition::Permissions(statement) => self.change_permissions(statement),
            Definition::DropPackage(name) => self.drop_object(kind::PACKAGE, &name.text),
            Definition::CreateDatabase(database) => {
                self.require_no_unit("")?;
                self.host.administration()?.create_database(database)
            }
        }
    }

    fn define_procedure(&mut self, procedure: &ProcedureDefinition) -> Result<()> {
        let ((place, container, function), code_page) = (container_of(&procedure.implementation), self.code_page());
        let place = match place {
            Container::Library => Object::IN_LIBRARY,
            Container::Com => Object::IN_COM_OBJECT,
            Container::Script => Object::IN_SCRIPT,
        };
        let new = NewProcedure {
            name: procedure.name.text.clone(),
            container,
            function,
            invoke_option: place | if procedure.has_varying_output { Object::VARYING_OUTPUT } else { 0 },
            input: Signature(procedure.inputs.clone()).stored_text(false, code_page)?,
            output: Signature(procedure.outputs.clone()).stored_text(false, code_page)?,
            comment: None,
        };
        self.put_procedure(&new, procedure.is_altered)
    }

    fn define_function(&mut self, function: &FunctionDefinition) -> Result<()> {
        let (old_name, package) = (function.name.to_string(), function.name.qualifier.as_ref());
        let given = function.new_name.as_ref().unwrap_or(&function.name);
        if given.qualifier.is_some() && given.qualifier.as_ref() != package {
            return Err(given.at().error(BAD_FUNCTION, "a function cannot move to another package"));
        }
        let name = package.map_or_else(|| given.name.text.clone(), |package| format!("{package}.{}", given.name));
        let input = Signature(function.parameters.clone()).stored_text(true, self.code_page())?;
        let mut data = json!({ "fmt": 1, "type": "Function", "name": name, "container": "", "input": input, "body": function.body.text });
        if let Some(returns) = &function.returns {
            super::columns::field_of("result", returns, self.code_page())?;
            data["return"] = Signature::type_text(returns).into();
        }
        if let Some(description) = &function.description {
            data["comment"] = description.as_str().into();
        }
        if same_name(&name, &old_name) {
            return self.put_object(kind::FUNCTION, &name, data, function.is_altered);
        }
        self.edit_with(guardian(kind::FUNCTION, &old_name), Rights::ALTER, &|dictionary| {
            dictionary.rename(kind::FUNCTION, &old_name, &name)?;
            dictionary.put(kind::FUNCTION, &name, data.clone(), true)
        })
    }

    fn define_trigger(&mut self, definition: &TriggerDefinition) -> Result<()> {
        let event = match definition.event {
            TriggerEvent::Insert => Event::Insert as u32,
            TriggerEvent::Update => Event::Update as u32,
            TriggerEvent::Delete => Event::Delete as u32,
            _ => 0,
        };
        let timing = match definition.timing {
            TriggerTiming::Before => Timing::Before,
            TriggerTiming::InsteadOf => Timing::InsteadOf,
            TriggerTiming::After => Timing::After,
            TriggerTiming::Conflict => Timing::Conflict,
        };
        let options = [
            (definition.has_values, Trigger::WANTS_VALUES),
            (definition.has_values && definition.has_memos, Trigger::WANTS_MEMOS),
            (!definition.has_transaction, Trigger::NO_TRANSACTION),
        ];
        let (container_type, container, function) = container_of(&definition.implementation);
        let new = NewTrigger {
            name: definition.name.text.clone(),
            table: definition.table.as_ref().map(|table| table.text.clone()).unwrap_or_default(),
            timing: timing as u32,
            event,
            container_type: container_type as u32,
            container,
            function,
            priority: definition.priority.unwrap_or(1),
            comment: None,
            options: options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).sum(),
        };
        self.put_trigger(&new, definition.is_altered)
    }
}
