//! The list of built-in procedures, and those that set a dictionary up.

use std::sync::Arc;

use super::arguments::{Arguments, PropertyNames};
use super::change::procedures as change;
use super::definition::{self, FreeTable, Subject};
use super::script::Execution;
use super::{ResultSet, comparison, replication, structure};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_NOT_IMPLEMENTED, AE_STORED_PROCEDURE_FAILED};
use crate::dictionary::{Given, Property};
use crate::error::Result;
use crate::fail;
use crate::replication::Connector;
use crate::replication::catalog::Editor;
use crate::storage::Rework;
use crate::value::{CodePage, Value};

/// What a procedure acts on.
pub struct Context<'s> {
    pub editor: Editor<'s>,
    pub connector: Arc<dyn Connector>,
    /// Of 8-bit text in results.
    pub code_page: CodePage,
}

enum Body {
    /// The first argument names the table.
    OnTable(fn(Arguments) -> Result<Rework>),
    /// It needs no dictionary, unless it says so itself.
    Statement(fn(&mut Execution, Arguments) -> Result<Option<ResultSet>>),
    Command(fn(&mut Context, Arguments) -> Result<()>),
    Query(fn(&mut Context, Arguments) -> Result<Option<ResultSet>>),
}

use Body::{Command, OnTable, Query, Statement};

/// Name, the numbers of arguments that its forms take, and body.
const PROCEDURES: &[(&str, &[usize], Body)] = &[
    ("sp_CreatePublication", &[1, 2, 3], Command(replication::create_publication)),
    ("sp_DropPublication", &[1], Command(replication::drop_publication)),
    ("sp_CreateArticle", &[4, 5, 6], Command(replication::create_article)),
    ("sp_DropArticle", &[2], Command(replication::drop_article)),
    ("sp_CreateSubscription", &[3, 4, 5, 9, 10], Command(replication::create_subscription)),
    ("sp_DropSubscription", &[1], Command(replication::drop_subscription)),
    ("sp_ModifyPublicationProperty", &[3], Command(replication::modify_publication)),
    ("sp_ModifyArticleProperty", &[4], Command(replication::modify_article)),
    ("sp_ModifySubscriptionProperty", &[3], Command(replication::modify_subscription)),
    ("sp_DeleteReplicationEntry", &[2], Command(replication::delete_entry)),
    ("sp_GetReplicationEntryDetails", &[0, 1, 2, 4], Query(replication::entry_details)),
    ("sp_ProcessReplicationQueues", &[0, 1], Command(replication::process_queues)),
    ("sp_TestReplicationConnection", &[1, 2, 3], Query(replication::test_connection)),
    ("sp_ZapTable", &[1], OnTable(structure::zap)),
    ("sp_PackTable", &[1, 2], OnTable(structure::pack)),
    ("sp_Reindex", &[2], OnTable(structure::reindex)),
    ("sp_SnapshotSubscription", &[1, 2], Query(comparison::snapshot)),
    ("sp_VerifySubscription", &[1, 2, 3], Query(comparison::verify)),
    ("sp_AddTableToDatabase", &[6], Command(add_table)),
    ("sp_CreateUser", &[3], Command(create_user)),
    ("sp_ModifyDatabase", &[2], Command(modify_database)),
    ("sp_ModifyTableProperty", &[3, 5], Command(modify_table)),
    ("sp_ModifyUserProperty", &[3], Command(modify_user)),
    ("sp_ModifyFieldProperty", &[6], Statement(change::modify_field)),
    ("sp_CreateIndex", &[7], Statement(change::create_index)),
    ("sp_CreateIndex90", &[8], Statement(change::create_index)),
    ("sp_DisableTriggers", &[4], Statement(change::switch_triggers::<false>)),
    ("sp_EnableTriggers", &[4], Statement(change::switch_triggers::<true>)),
    ("sp_SetApplicationID", &[1], Statement(change::set_application_id)),
    ("sp_GetApplicationID", &[0], Statement(change::application_id)),
];

fn find(name: &str) -> Result<&'static (&'static str, &'static [usize], Body)> {
    match PROCEDURES.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name)) {
        Some(procedure) => Ok(procedure),
        None if name.to_ascii_lowercase().starts_with("sp_") => {
            fail!(AE_NOT_IMPLEMENTED, "{name} is not among the system procedures that Deuce implements")
        }
        None => fail!(AE_INVALID_OBJECT_NAME, "there is no procedure named \"{name}\""),
    }
}

pub(super) fn require_builtin(name: &str) -> Result<()> {
    find(name).map(drop)
}

#[inline(never)]
pub fn dispatch_sp_builtin(execution: &mut Execution, name: &str, arguments: &[&Value]) -> Result<Option<ResultSet>> {
    let (name, counts, body) = find(name)?;
    if !matches!(body, Statement(_)) {
        execution.require_no_unit("")?;
    }
    if matches!(body, Command(_) | Query(_)) {
        // A missing dictionary is reported before wrong arguments.
        execution.host.administration()?.context()?;
    }
    if !counts.contains(&arguments.len()) {
        let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
        fail!(AE_STORED_PROCEDURE_FAILED, "{name} takes {} arguments, not {}", counts.join(" or "), arguments.len());
    }
    let arguments = Arguments(arguments);
    let result = match body {
        OnTable(choose) => {
            let (how, host) = (execution.open_options(), execution.host.administration()?);
            choose(arguments).and_then(|work| host.rework_table(arguments.name(0)?, how, work)).map(|()| None)
        }
        Statement(run) => run(execution, arguments),
        Command(run) => run(&mut execution.host.administration()?.context()?, arguments).map(|()| None),
        Query(run) => run(&mut execution.host.administration()?.context()?, arguments),
    };
    result.map_err(|error| error.within(name))
}

/// Sets the property that argument `index` names, to the argument after it.
pub(super) fn modify(
    context: &mut Context,
    subject: Subject,
    names: &PropertyNames,
    arguments: Arguments,
    index: usize,
) -> Result<()> {
    let property = arguments.property(index, names)?;
    definition::set_property(&mut context.editor, subject, property, &arguments.at(index + 1))
}

fn add_table(context: &mut Context, arguments: Arguments) -> Result<()> {
    let table = FreeTable {
        name: arguments.name(0)?,
        path: arguments.name(1)?,
        table_type: arguments.at(2).number()?,
        character_type: arguments.at(3).number()?,
        index_files: arguments.text(4)?,
        comment: arguments.text(5)?,
    };
    definition::add_table(&mut context.editor, table)
}

fn create_user(context: &mut Context, arguments: Arguments) -> Result<()> {
    definition::create_user(&mut context.editor, "", arguments.name(0)?, arguments.text(1)?, arguments.text(2)?)
}

fn modify_database(context: &mut Context, arguments: Arguments) -> Result<()> {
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
    modify(context, Subject::Database, &NAMES, arguments, 0)
}

/// The last two arguments matter only to a validation expression.
fn modify_table(context: &mut Context, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[("COMMENT", Property::Comment), ("TABLE_PRIMARY_KEY", Property::PrimaryKey)],
        unbuilt: "TABLE_VALIDATION_EXPR TABLE_VALIDATION_MSG TABLE_ENCRYPTION TABLE_DEFAULT_INDEX \
                  TABLE_PERMISSION_LEVEL TABLE_AUTO_CREATE TABLE_MEMO_BLOCK_SIZE TABLE_TRANS_FREE TABLE_CACHING \
                  TABLE_WEB_DELTA TABLE_CONCURRENCY_ENABLED",
    };
    modify(context, Subject::Table(arguments.name(0)?), &NAMES, arguments, 1)
}

fn modify_user(context: &mut Context, arguments: Arguments) -> Result<()> {
    const NAMES: PropertyNames = PropertyNames {
        built: &[("COMMENT", Property::Comment), ("USER_PASSWORD", Property::Password)],
        unbuilt: "ENABLE_INTERNET LOGINS_DISABLED REQUIRE_OLD_PASSWORD USER_DEFINED_PROP",
    };
    modify(context, Subject::User(arguments.name(0)?), &NAMES, arguments, 1)
}
