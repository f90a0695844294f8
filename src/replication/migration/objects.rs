//! The views, procedures, functions and triggers of an import, and the properties that only describe.

use serde_json::json;

use super::inventory::{Inventory, Procedure, Table, Trigger};
use super::plan::{Plan, contradiction};
use super::tables::is_absolute;
use crate::dictionary::{Dictionary, TableNumber, check_name, kind, same_name};
use crate::error::Result;

/// The vendor's numbers.
const SCRIPT_TRIGGER: u32 = 3;
const TRIGGER_OPTIONS: u32 = 7;
const LIBRARY_PROCEDURES: [u32; 2] = [1, 2];
const SCRIPT_PROCEDURE: u32 = 4;
const VARYING_OUTPUT: u32 = 0x1000;

pub fn add(inventory: &Inventory, plan: &mut Plan) -> Result<()> {
    let (dictionary, database) = (&mut plan.dictionary, &inventory.database);
    dictionary.set_comment(&database.comment)?;
    dictionary.set_version(database.version_major, database.version_minor);
    dictionary.set_user_defined("", "", &database.user_defined_prop)?;
    for (purpose, path) in [("new", &database.default_table_path), ("temporary", &database.temp_table_path)] {
        if is_absolute(path) {
            plan.report
                .warnings
                .push(format!("the folder for {purpose} tables was {path} on the old server; it is unset"));
        }
    }
    let if_relative = |path: &String| if is_absolute(path) { String::new() } else { path.clone() };
    dictionary.set_default_table_path(&if_relative(&database.default_table_path))?;
    dictionary.set_temporary_table_path(&if_relative(&database.temp_table_path))?;
    dictionary.enable_triggers("", "", !database.triggers_disabled)?;
    if database.encrypt_new_table {
        plan.report.warnings.push("new tables were encrypted; Deuce does not encrypt them".to_owned());
    }
    for view in &inventory.views {
        let data =
            json!({ "fmt": 1, "type": "View", "name": view.name, "sql": view.view_stmt, "comment": view.comment });
        dictionary.put(kind::VIEW, &view.name, data, false)?;
    }
    for package in &inventory.packages {
        let data = json!({ "fmt": 1, "type": "Package", "name": package.name, "comment": package.comment });
        dictionary.put(kind::PACKAGE, &package.name, data, false)?;
    }
    for function in &inventory.functions {
        let name = match function.package.as_str() {
            "" => function.name.clone(),
            package => format!("{}.{}", dictionary.require(kind::PACKAGE, package)?.name, function.name),
        };
        let data = json!({
            "fmt": 1, "type": "Function", "name": name, "container": "", "input": function.input_parameters,
            "return": function.return_type, "body": function.implementation, "comment": function.comment,
        });
        dictionary.put(kind::FUNCTION, &name, data, false)?;
    }
    for procedure in &inventory.procedures {
        let place = format!("procedure \"{}\"", procedure.name);
        add_procedure(plan, procedure).map_err(|error| error.within(place))?;
    }
    for trigger in &inventory.triggers {
        add_trigger(plan, trigger).map_err(|error| error.within(format_args!("trigger \"{}\"", trigger.name)))?;
    }
    Ok(())
}

pub fn describe_table(dictionary: &mut Dictionary, inventory: &Inventory, table: &Table) -> Result<()> {
    dictionary.set_user_defined(kind::TABLE, &table.name, &table.user_defined_prop)?;
    dictionary.set_default_index(&table.name, &table.table_default_index)?;
    dictionary.set_auto_created(&table.name, table.table_auto_create)?;
    dictionary.set_table_number(&table.name, TableNumber::MemoBlockSize, table.table_memo_block_size)?;
    dictionary.set_table_number(&table.name, TableNumber::Caching, table.table_caching)?;
    let own = inventory.indexes.iter().filter(|index| same_name(&index.parent, &table.name));
    own.filter(|index| !index.comment.is_empty())
        .try_for_each(|index| dictionary.set_index_comment(&table.name, &index.name, &index.comment))
}

fn add_procedure(plan: &mut Plan, procedure: &Procedure) -> Result<()> {
    let Procedure { name, proc_dll_name: library, proc_invoke_option: options, .. } = procedure;
    let mut data = json!({
        "fmt": 1, "type": "Procedure", "name": name, "container": "", "body": procedure.sql_script,
        "input": procedure.proc_input, "output": procedure.proc_output, "comment": procedure.comment,
        "varying_output": options & VARYING_OUTPUT != 0,
    });
    match options & !VARYING_OUTPUT {
        SCRIPT_PROCEDURE => {}
        container if LIBRARY_PROCEDURES.contains(&container) && !library.trim().is_empty() => {
            data["container"] = json!(library);
            data["procedure"] = json!(procedure.proc_dll_function_name);
            data["invoke_option"] = json!(container);
            plan.report
                .warnings
                .push(format!("procedure \"{name}\" is in the library {library}; calling it is an error"));
        }
        _ => return Err(contradiction(format!("it is of the unknown kind {options:#x}, or names no library"))),
    }
    plan.dictionary.put(kind::PROCEDURE, name, data, false)
}

fn add_trigger(plan: &mut Plan, trigger: &Trigger) -> Result<()> {
    let Trigger { name, trig_event_type: event, trig_trigger_type: timing, trig_container: container, .. } = trigger;
    let (dictionary, options, container_type) =
        (&mut plan.dictionary, trigger.trig_options, trigger.trig_container_type);
    check_name(kind::TRIGGER, name)?;
    let owner = match trigger.trig_tablename.as_str() {
        "" => None,
        name => Some(dictionary.require(kind::VIEW, name).or_else(|_| dictionary.require(kind::TABLE, name))?),
    };
    let (table, is_on_table) = owner.map_or((String::new(), false), |it| (it.name.clone(), it.kind == kind::TABLE));
    let events = if table.is_empty() { 1..=7 } else { 1..=3 };
    let is_known = events.contains(event) && [1, 2, 4, 8].contains(timing) && options & !TRIGGER_OPTIONS == 0;
    if !is_known || !(1..=SCRIPT_TRIGGER).contains(&container_type) {
        return Err(contradiction(format!(
            "its event {event}, timing {timing}, container {container_type} or options {options:#x} are unknown"
        )));
    }
    let is_enabled = trigger.triggers_disabled != Some(true);
    let data = json!({
        "fmt": 1, "type": "Trigger", "name": name, "table": table, "event": event, "timing": timing,
        "priority": trigger.trig_priority, "options": options, "enabled": is_enabled, "comment": trigger.comment,
        "container_type": container_type.to_string(), "container": container, "procedure": trigger.trig_function_name,
    });
    dictionary.put(kind::TRIGGER, &format!("{table}::{name}"), data, false)?;
    let warning = match (is_on_table, container_type) {
        (true, SCRIPT_TRIGGER) => return Ok(()),
        (true, _) => {
            format!("on table \"{table}\" is in the library {container}; a write that would fire it is an error")
        }
        _ if table.is_empty() => "is on the database; it is kept, but never fires".to_owned(),
        _ => format!("is on the view \"{table}\"; it is kept, but never fires"),
    };
    plan.report.warnings.push(format!("trigger \"{name}\" {warning}"));
    Ok(())
}
