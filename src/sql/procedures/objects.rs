//! The procedures for the database, its tables and their triggers.

use super::Body::{Command, OnTable, Setter, Statement};
use super::{Context, Procedure, modify};
use crate::dictionary::{Given, Property};
use crate::error::Result;
use crate::sql::arguments::{Arguments, PropertyNames};
use crate::sql::change::procedures as change;
use crate::sql::definition::{self, FreeTable};
use crate::sql::properties::Subject;
use crate::sql::script::Execution;
use crate::sql::structure;

pub(super) const PROCEDURES: &[Procedure] = &[
    ("sp_ZapTable", &[1], OnTable(structure::zap)),
    ("sp_PackTable", &[1, 2], OnTable(structure::pack)),
    ("sp_Reindex", &[2], OnTable(structure::reindex)),
    ("sp_AddTableToDatabase", &[6], Command(add_table)),
    ("sp_ModifyDatabase", &[2], Setter(modify_database)),
    ("sp_ModifyTableProperty", &[3, 5], Setter(modify_table)),
    ("sp_CreateIndex", &[7], Statement(change::create_index)),
    ("sp_CreateIndex90", &[8], Statement(change::create_index)),
    ("sp_DisableTriggers", &[4], Statement(change::switch_triggers::<false>)),
    ("sp_EnableTriggers", &[4], Statement(change::switch_triggers::<true>)),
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

fn modify_database(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[
            ("COMMENT", Property::Comment),
            ("ADMIN_PASSWORD", Property::AdministratorPassword),
            ("LOG_IN_REQUIRED", Property::LoginRequired),
            ("AUTOINC_RANGE", Property::AutoIncRange),
        ],
        unbuilt: "VERSION_MAJOR VERSION_MINOR DEFAULT_TABLE_PATH TEMP_TABLE_PATH VERIFY_ACCESS_RIGHTS \
                  ENCRYPT_TABLE_PASSWORD ENCRYPT_NEW_TABLE ENABLE_INTERNET INTERNET_SECURITY_LEVEL \
                  MAX_FAILED_ATTEMPTS ENFORCE_MAX_FAILED_LOGINS LOGINS_DISABLED LOGINS_DISABLED_MSG FTS_NOISE_WORDS \
                  FTS_DELIMITERS FTS_DROP_CHARS FTS_CONDITIONAL_CHARS ENCRYPT_INDEXES ENCRYPT_COMMUNICATION \
                  DISABLE_DLL_CACHING QUERY_VIA_ROOT",
    };
    modify(execution, Subject::Database, &NAMES, arguments, 0)
}

/// The last two arguments matter only to a validation expression.
fn modify_table(execution: &mut Execution, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[("COMMENT", Property::Comment), ("TABLE_PRIMARY_KEY", Property::PrimaryKey)],
        unbuilt: "TABLE_VALIDATION_EXPR TABLE_VALIDATION_MSG TABLE_ENCRYPTION TABLE_DEFAULT_INDEX \
                  TABLE_PERMISSION_LEVEL TABLE_AUTO_CREATE TABLE_MEMO_BLOCK_SIZE TABLE_TRANS_FREE TABLE_CACHING \
                  TABLE_WEB_DELTA TABLE_CONCURRENCY_ENABLED",
    };
    modify(execution, Subject::Table(arguments.name(0)?.into()), &NAMES, arguments, 1)
}
