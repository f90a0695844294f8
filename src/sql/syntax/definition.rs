//! CREATE, ALTER, DROP, GRANT and REVOKE.

use super::{Name, QualifiedName, Query, Statement, TypeName};
use crate::dictionary::{Rights, Securable};

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    CreateTable(CreateTable),
    AlterTable(AlterTable),
    CreateIndex(CreateIndex),
    CreateView(CreateView),
    Procedure(ProcedureDefinition),
    Function(FunctionDefinition),
    Trigger(TriggerDefinition),
    CreatePackage {
        name: Name,
        description: Option<String>,
    },
    CreateDatabase(CreateDatabase),
    /// `keeps_files` is FROM DATABASE NO_DELETE.
    DropTable {
        table: QualifiedName,
        keeps_files: bool,
    },
    DropIndex {
        table: QualifiedName,
        index: Name,
    },
    DropView(Name),
    DropProcedure(Name),
    DropFunction(QualifiedName),
    /// The qualifier is the table.
    DropTrigger(QualifiedName),
    DropPackage(Name),
    Permissions(Permissions),
}

/// GRANT or REVOKE.
#[derive(Clone, Debug, PartialEq)]
pub struct Permissions {
    pub is_revoked: bool,
    /// WITH GRANT, or GRANT OPTION FOR.
    pub is_of_grant_option: bool,
    pub permissions: Vec<Permission>,
    pub object: Option<QualifiedName>,
    pub grantee: Name,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permission {
    /// `None` for ALL.
    OnObject(Option<Rights>),
    OnColumns(Rights, Vec<Name>),
    /// It takes no ON.
    OnDatabase(Securable<'static>, Rights),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    pub table: QualifiedName,
    pub columns: Vec<ColumnDefinition>,
    /// Whether it was written with a column or on its own.
    pub primary_key: Option<PrimaryKey>,
    /// True for IN DATABASE, and false for AS FREE TABLE.
    pub is_in_database: Option<bool>,
    pub ignores_transactions: bool,
    pub memo_block_size: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: Name,
    pub data_type: TypeName,
    /// NULL or NOT NULL without the word CONSTRAINT: whether a Visual FoxPro field has room for NULL.
    pub is_nullable: Option<bool>,
    /// NOCPTRANS.
    pub is_untranslated: bool,
    pub is_compressed: bool,
    pub constraints: ColumnConstraints,
}

/// A default or bound is the content of its string literal, or else the text of the number, word or call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnConstraints {
    pub is_not_null: bool,
    pub default: Option<String>,
    pub minimum: Option<String>,
    pub maximum: Option<String>,
    pub error_message: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PrimaryKey {
    pub index: Option<Name>,
    pub columns: Vec<IndexColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IndexColumn {
    pub name: Name,
    pub is_descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AlterTable {
    pub table: QualifiedName,
    pub is_online: bool,
    pub actions: Vec<AlterAction>,
}

/// A position counts from 1.
#[derive(Clone, Debug, PartialEq)]
pub enum AlterAction {
    AddColumn {
        column: ColumnDefinition,
        position: Option<u32>,
    },
    AlterColumn {
        original: Name,
        column: ColumnDefinition,
        position: Option<u32>,
    },
    DropColumn(Name),
    DropConstraint {
        column: Name,
        constraint: ConstraintKind,
    },
    /// It follows the action of a column that has PRIMARY KEY, too.
    AddPrimaryKey(PrimaryKey),
    DropPrimaryKey,
    MemoBlockSize(u32),
    /// False for RESPECT TRANSACTIONS.
    IgnoreTransactions(bool),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    NotNull,
    Default,
    Minimum,
    Maximum,
    ErrorMessage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateIndex {
    pub name: Name,
    pub table: QualifiedName,
    pub columns: Vec<IndexColumn>,
    pub is_online: bool,
    pub is_unique: bool,
    pub is_candidate: bool,
    /// NOTDELETED.
    pub omits_deleted: bool,
    /// CONTENT, or another option of full-text search. Their values are not kept.
    pub is_full_text: bool,
    pub file: Option<String>,
    pub page_size: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub name: Name,
    pub query: Query,
    /// The query as written. It has no parameters.
    pub text: String,
}

/// What stands between BEGIN and END. It has no parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub statements: Vec<Statement>,
    /// As written, with its comments. [`super::parse_body`] reads it again.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Implementation {
    Script(Body),
    /// A function in a LIBRARY, or else in a COMLIBRARY or ASSEMBLY.
    External {
        function: Name,
        library: Name,
        is_assembly: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParameterDefinition {
    pub name: Name,
    pub data_type: TypeName,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProcedureDefinition {
    /// ALTER and not CREATE.
    pub is_altered: bool,
    pub name: Name,
    pub inputs: Vec<ParameterDefinition>,
    pub outputs: Vec<ParameterDefinition>,
    /// CURSOR VARYING OUTPUT, which excludes other outputs.
    pub has_varying_output: bool,
    pub implementation: Implementation,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionDefinition {
    pub is_altered: bool,
    pub name: QualifiedName,
    pub new_name: Option<QualifiedName>,
    pub parameters: Vec<ParameterDefinition>,
    /// Only ALTER may leave it out.
    pub returns: Option<TypeName>,
    pub description: Option<String>,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TriggerDefinition {
    pub is_altered: bool,
    pub name: Name,
    /// `None` is ON DATABASE, which goes with the last four events and no others.
    pub table: Option<Name>,
    pub timing: TriggerTiming,
    pub event: TriggerEvent,
    pub implementation: Implementation,
    /// NO VALUES, NO MEMOS and NO TRANSACTION make these false.
    pub has_values: bool,
    pub has_memos: bool,
    pub has_transaction: bool,
    pub priority: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerTiming {
    Before,
    InsteadOf,
    After,
    Conflict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerEvent {
    Insert,
    Update,
    Delete,
    OpenTable,
    CloseTable,
    Connect,
    Disconnect,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDatabase {
    pub path: Name,
    pub password: Option<String>,
    pub description: Option<String>,
    /// ENCRYPT TRUE or DDPASSWORD.
    pub is_encrypted: bool,
}
