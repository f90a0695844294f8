//! CREATE, ALTER and DROP, and the dictionary's views, procedures, functions and triggers.

use serde_json::json;

use crate::codes::{AE_NOT_IMPLEMENTED, AE_TRIG_CREATION_FAILED};
use crate::dictionary::{Event, Timing, Trigger, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::sql::Removal;
use crate::sql::codes::{BAD_FUNCTION, BAD_VIEW};
use crate::sql::query::{self, Request};
use crate::sql::script::{Execution, Signature, table_name};
use crate::sql::syntax::{
    CreateView, Definition, FunctionDefinition, Implementation, Name, ProcedureDefinition, TriggerDefinition,
    TriggerEvent, TriggerTiming,
};

fn script_of<'i>(implementation: &'i Implementation, what: &str) -> Result<&'i str> {
    match implementation {
        Implementation::Script(body) => Ok(&body.text),
        Implementation::External { library, .. } => Err(library
            .at
            .error(AE_NOT_IMPLEMENTED, format!("a {what} in a library is not implemented; write it in SQL"))),
    }
}

impl Execution<'_> {
    #[inline(never)]
    pub(in crate::sql) fn define(&mut self, definition: &Definition) -> Result<()> {
        use Definition::*;
        match definition {
            CreateTable(table) => self.create_table(table),
            AlterTable(alter) => self.alter_table(alter),
            DropTable { table, keeps_files: true } => self.remove_table(&table_name(table)?, Removal::KeepFiles),
            DropTable { table, keeps_files: false } => self.remove_table(&table_name(table)?, Removal::Delete),
            CreateIndex(index) => self.create_index(index),
            DropIndex { table, index } => self.drop_index(table, index),
            CreateView(view) => self.create_view(view),
            DropView(name) => self.edit_dictionary(|dictionary| dictionary.drop_object(kind::VIEW, &name.text)),
            Procedure(procedure) => self.put_procedure(procedure),
            DropProcedure(name) => {
                self.edit_dictionary(|dictionary| dictionary.drop_object(kind::PROCEDURE, &name.text))
            }
            Function(function) => self.put_function(function),
            DropFunction(name) => self.edit_dictionary(|it| it.drop_object(kind::FUNCTION, &name.to_string())),
            Trigger(trigger) => self.put_trigger(trigger),
            DropTrigger(name) => {
                let table = name.qualifier.as_ref().map_or("", |table| &table.text);
                self.edit_dictionary(|dictionary| dictionary.drop_trigger(table, &name.name.text))
            }
            CreatePackage { name, description } => {
                let data = json!({ "fmt": 1, "type": "Package", "name": name.text, "comment": description });
                self.edit_dictionary(|dictionary| dictionary.put(kind::PACKAGE, &name.text, data, false))
            }
            DropPackage(name) => self.drop_package(name),
            Permissions(statement) => self.change_permissions(statement),
            CreateDatabase(database) => {
                self.require_no_unit("")?;
                self.host.administration()?.create_database(database)
            }
        }
    }

    fn create_view(&mut self, view: &CreateView) -> Result<()> {
        let CreateView { name, query, text } = view;
        self.host.administration()?.context()?;
        if name.text.starts_with('#') {
            return Err(name.at.error(BAD_VIEW, "a view cannot be temporary"));
        }
        // Without the script's variables, which the view will not have.
        let outer = std::mem::take(&mut self.frame);
        let explained = query::explain(self, Request::Query(query));
        self.frame = outer;
        explained?;
        let data = json!({ "fmt": 1, "type": "View", "name": name.text, "sql": text });
        self.edit_dictionary(|dictionary| dictionary.put(kind::VIEW, &name.text, data, false))
    }

    fn put_procedure(&mut self, procedure: &ProcedureDefinition) -> Result<()> {
        let (name, code_page) = (&procedure.name.text, self.code_page());
        if crate::sql::procedures::require_builtin(name).is_ok() {
            fail!(crate::codes::AE_INVALID_OBJECT_NAME, "{name} is the name of a system procedure");
        }
        let data = json!({
            "fmt": 1, "type": "Procedure", "name": name, "container": "",
            "body": script_of(&procedure.implementation, "procedure")?,
            "input": Signature(procedure.inputs.clone()).stored_text(false, code_page)?,
            "output": Signature(procedure.outputs.clone()).stored_text(false, code_page)?,
            "varying_output": procedure.has_varying_output,
        });
        self.edit_dictionary(|dictionary| dictionary.put(kind::PROCEDURE, name, data, procedure.is_altered))
    }

    fn put_function(&mut self, function: &FunctionDefinition) -> Result<()> {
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
        self.edit_dictionary(|dictionary| {
            package.map(|package| dictionary.require(kind::PACKAGE, &package.text)).transpose()?;
            if !same_name(&name, &old_name) {
                let old = dictionary.require(kind::FUNCTION, &old_name)?.data.clone();
                dictionary.put(kind::FUNCTION, &name, old.into(), false)?;
                dictionary.drop_object(kind::FUNCTION, &old_name)?;
            }
            dictionary.put(kind::FUNCTION, &name, data, function.is_altered)
        })
    }

    fn drop_package(&mut self, name: &Name) -> Result<()> {
        self.edit_dictionary(|dictionary| {
            dictionary.drop_object(kind::PACKAGE, &name.text)?;
            dictionary
                .remove(|it| it.kind == kind::FUNCTION && it.name.split_once('.').is_some_and(|(own, _)| name.is(own)));
            Ok(())
        })
    }

    fn put_trigger(&mut self, definition: &TriggerDefinition) -> Result<()> {
        let (table, event) = match (&definition.table, definition.event) {
            (Some(table), TriggerEvent::Insert) => (table, Event::Insert),
            (Some(table), TriggerEvent::Update) => (table, Event::Update),
            (Some(table), TriggerEvent::Delete) => (table, Event::Delete),
            _ => fail!(AE_NOT_IMPLEMENTED, "triggers on the database are not implemented"),
        };
        let timing = match definition.timing {
            TriggerTiming::Before => Timing::Before,
            TriggerTiming::InsteadOf => Timing::InsteadOf,
            TriggerTiming::After => Timing::After,
            TriggerTiming::Conflict if event == Event::Insert => {
                fail!(AE_TRIG_CREATION_FAILED, "a CONFLICT trigger is for UPDATE or DELETE")
            }
            TriggerTiming::Conflict => Timing::Conflict,
        };
        if self.view(&table.text)?.is_some() {
            fail!(AE_NOT_IMPLEMENTED, "triggers on views are not implemented");
        }
        let options = [
            (definition.has_values, Trigger::WANTS_VALUES),
            (definition.has_values && definition.has_memos, Trigger::WANTS_MEMOS),
            (!definition.has_transaction, Trigger::NO_TRANSACTION),
        ];
        let trigger = Trigger {
            name: definition.name.text.clone(),
            table: table.text.clone(),
            event,
            timing,
            priority: definition.priority.unwrap_or(1),
            options: options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).sum(),
            script: script_of(&definition.implementation, "trigger")?.to_owned(),
        };
        self.edit_dictionary(|dictionary| dictionary.put_trigger(&trigger, definition.is_altered))
    }
}
