//! The procedures for the database, its tables, indexes, views, procedures and triggers.

use super::Body::{Command, OnTable, Setter, Statement};
use super::constraints::validation_option;
use super::{Context, Procedure, modify};
use crate::codes::AE_INVALID_OPTION;
use crate::dictionary::{Given, Property, kind};
use crate::error::Result;
use crate::fail;
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::change::procedures as change;
use crate::sql::definition::{self, FreeTable};
use crate::sql::objects::{NewProcedure, NewTrigger};
use crate::sql::properties::{self, Change, Subject};
use crate::sql::script::Execution;
use crate::sql::structure;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_ZapTable", &[1], OnTable(structure::zap)),
    ("sp_PackTable", &[1, 2], OnTable(structure::pack)),
    ("sp_Reindex", &[2], OnTable(structure::reindex)),
    ("sp_AddTableToDatabase", &[6], Command(add_table)),
    ("sp_ModifyDatabase", &[2], Setter(modify_database)),
    ("sp_ModifyTableProperty", &[3, 5], Setter(modify_table)),
    ("sp_ModifyIndexProperty", &[4], Setter(modify_index)),
    ("sp_ModifyViewProperty", &[3], Setter(modify_view)),
    ("sp_ModifyProcedureProperty", &[3], Setter(modify_procedure)),
    ("sp_ModifyTriggerProperty", &[3], Setter(modify_trigger)),
    ("sp_AddIndexFileToDatabase", &[3], Setter(add_index_file)),
    ("sp_RemoveIndexFile", &[3], Setter(remove_index_file)),
    ("sp_CreateView", &[3], Setter(create_view)),
    ("sp_AddProcedureToDatabase", &[7], Setter(add_procedure)),
    ("sp_CreateTrigger", &[10], Setter(create_trigger)),
    ("sp_RenameDDObject", &[4], Setter(rename)),
    ("sp_MoveDDObjectFile", &[6], Setter(move_files)),
    ("sp_CreateIndex", &[7], Statement(change::create_index)),
    ("sp_CreateIndex90", &[8], Statement(change::create_index)),
    ("sp_DisableTriggers", &[4], Setter(switch_triggers::<false>)),
    ("sp_EnableTriggers", &[4], Setter(switch_triggers::<true>)),
    ("sp_SetApplicationID", &[1], Statement(change::set_application_id)),
    ("sp_GetApplicationID", &[0], Statement(change::application_id)),
];

fn add_table(context: &mut Context, arguments: Arguments) -> Result<()> {
    let table = FreeTable {
        name: arguments.name(0)?.into(),
        path: arguments.name(1)?.into(),
        table_type: arguments.at(2).number()?,
        character_type: arguments.at(3).number()?,
        index_files: arguments.text(4)?.into(),
        comment: arguments.text(5)?.into(),
    };
    definition::add_table(&mut context.editor, &table)
}

fn add_index_file(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    execution.add_index_file(arguments.name(0)?, arguments.name(1)?, arguments.text(2)?)
}

fn remove_index_file(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    execution.remove_index_file(arguments.name(0)?, arguments.name(1)?, arguments.optional_flag(2)?)
}

fn create_view(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    execution.add_view(arguments.name(0)?, arguments.text(2)?, arguments.text(1)?)
}

fn add_procedure(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let new = NewProcedure {
        name: arguments.name(0)?.into(),
        container: arguments.text(1)?.into(),
        function: arguments.name(2)?.into(),
        invoke_option: arguments.at(3).number()?,
        input: arguments.text(4)?.into(),
        output: arguments.text(5)?.into(),
        comment: Some(arguments.text(6)?.into()),
    };
    execution.put_procedure(&new, false)
}

fn create_trigger(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let number = |index| arguments.at(index).number();
    let new = NewTrigger {
        name: arguments.name(0)?.into(),
        table: arguments.name(1)?.into(),
        timing: number(2)?,
        event: number(3)?,
        container_type: number(4)?,
        container: arguments.text(5)?.into(),
        function: arguments.name(6)?.into(),
        priority: number(7)?,
        comment: Some(arguments.text(8)?.into()),
        options: number(9)?,
    };
    execution.put_trigger(&new, false)
}

fn switch_triggers<const IS_ON: bool>(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    if arguments.at(3).number()? != 0 {
        fail!(AE_INVALID_OPTION, "the options must be 0");
    }
    execution.switch_triggers(arguments.name(0)?, arguments.name(1)?, arguments.optional_flag(2)?, IS_ON)
}

fn rename(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let (object_type, options) = (arguments.at(2).number()?, arguments.at(3).number()?);
    execution.rename_object(object_type, arguments.name(0)?, arguments.name(1)?, options)
}

fn move_files(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let object = (arguments.at(0).number()?, arguments.name(1)?, arguments.name(4)?);
    execution.move_files(object, arguments.name(2)?, arguments.text(3)?, arguments.at(5).number()?)
}

fn modify_database(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("VERSION_MAJOR", Property::VersionMajor),
        ("VERSION_MINOR", Property::VersionMinor),
        ("DEFAULT_TABLE_PATH", Property::DefaultTablePath),
        ("TEMP_TABLE_PATH", Property::TemporaryTablePath),
        ("AUTOINC_RANGE", Property::AutoIncRange),
        ("USER_DEFINED_PROP", Property::UserDefined),
        ("ADMIN_PASSWORD", Property::AdministratorPassword),
        ("LOG_IN_REQUIRED", Property::LoginRequired),
        ("VERIFY_ACCESS_RIGHTS", Property::VerifyAccessRights),
        ("LOGINS_DISABLED", Property::LoginsDisabled),
        ("LOGINS_DISABLED_MSG", Property::LoginsDisabledMessage),
        ("ENABLE_INTERNET", Property::EnableInternet),
        ("INTERNET_SECURITY_LEVEL", Property::InternetSecurityLevel),
        ("MAX_FAILED_ATTEMPTS", Property::MaxFailedAttempts),
        ("ENFORCE_MAX_FAILED_LOGINS", Property::EnforceMaxFailedLogins),
        ("ENCRYPT_TABLE_PASSWORD", Property::EncryptionPassword),
        ("ENCRYPT_NEW_TABLE", Property::EncryptNewTables),
        ("ENCRYPT_INDEXES", Property::EncryptIndexes),
        ("ENCRYPT_COMMUNICATION", Property::EncryptCommunication),
        ("FTS_NOISE_WORDS", Property::SearchNoise),
        ("FTS_DELIMITERS", Property::SearchDelimiters),
        ("FTS_DROP_CHARS", Property::SearchDropCharacters),
        ("FTS_CONDITIONAL_CHARS", Property::SearchConditionalCharacters),
        ("DISABLE_DLL_CACHING", Property::DisableLibraryCaching),
        ("QUERY_VIA_ROOT", Property::QueryViaRoot),
    ];
    modify(execution, Subject::Database, &PropertyNames { built, unbuilt: "" }, arguments, 0)
}

fn modify_table(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("USER_DEFINED_PROP", Property::UserDefined),
        ("TABLE_PRIMARY_KEY", Property::PrimaryKey),
        ("TABLE_DEFAULT_INDEX", Property::DefaultIndex),
        ("TABLE_VALIDATION_EXPR", Property::ValidationExpression),
        ("TABLE_VALIDATION_MSG", Property::ValidationMessage),
        ("TABLE_PERMISSION_LEVEL", Property::PermissionLevel),
        ("TABLE_AUTO_CREATE", Property::AutoCreate),
        ("TABLE_MEMO_BLOCK_SIZE", Property::MemoBlockSize),
        ("TABLE_CACHING", Property::Caching),
        ("TABLE_ENCRYPTION", Property::Encrypted),
        ("TABLE_TRANS_FREE", Property::TransactionFree),
        ("TABLE_WEB_DELTA", Property::WebDelta),
        ("TABLE_CONCURRENCY_ENABLED", Property::Concurrency),
    ];
    let (property, value) = (arguments.property(1, &PropertyNames { built, unbuilt: "" })?, arguments.at(2));
    let mut change = Change::to(&value);
    if property == Property::ValidationExpression {
        (change.validation, change.fail_table) = (validation_option(arguments, 3)?, arguments.name(4)?);
    }
    properties::set(execution, &Subject::Table(arguments.name(0)?.into()), property, &change)
}

fn modify_index(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[("COMMENT", Property::Comment)];
    modify(
        execution,
        Subject::Index { table: arguments.name(0)?.into(), name: arguments.name(1)?.into() },
        &PropertyNames { built, unbuilt: "" },
        arguments,
        2,
    )
}

fn modify_view(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[("COMMENT", Property::Comment), ("VIEW_STMT", Property::Statement)];
    modify(
        execution,
        Subject::routine(kind::VIEW, arguments.name(0)?),
        &PropertyNames { built, unbuilt: "" },
        arguments,
        1,
    )
}

fn modify_procedure(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("PROC_INPUT", Property::Input),
        ("PROC_OUTPUT", Property::Output),
        ("PROC_SCRIPT", Property::Script),
        ("PROC_DLL_NAME", Property::Library),
        ("PROC_DLL_FUNCTION_NAME", Property::Function),
    ];
    modify(
        execution,
        Subject::routine(kind::PROCEDURE, arguments.name(0)?),
        &PropertyNames { built, unbuilt: "" },
        arguments,
        1,
    )
}

fn modify_trigger(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    let built = &[
        ("COMMENT", Property::Comment),
        ("TRIG_EVENT_TYPE", Property::Event),
        ("TRIG_TRIGGER_TYPE", Property::Timing),
        ("TRIG_CONTAINER_TYPE", Property::ContainerType),
        ("TRIG_CONTAINER", Property::Container),
        ("TRIG_FUNCTION_NAME", Property::Function),
        ("TRIG_PRIORITY", Property::Priority),
        ("TRIG_OPTIONS", Property::Options),
    ];
    modify(execution, Subject::Trigger(arguments.name(0)?.into()), &PropertyNames { built, unbuilt: "" }, arguments, 1)
}
