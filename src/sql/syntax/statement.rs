//! Scripts, and the statements in them.

use std::ops::Range;

use super::{
    Definition, Delete, Expression, Insert, Merge, Name, Position, ProcedureCall, QualifiedName, Query, TypeName,
    Update,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub statements: Vec<Statement>,
    /// One for each marker, from left to right: its name, unless it is a `?`.
    pub parameters: Vec<Option<String>>,
    /// SHOW PLAN FOR, which covers every statement.
    pub shows_plan: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub kind: StatementKind,
    pub at: Position,
    /// Its bytes in the text that was parsed, without the semicolon.
    pub span: Range<usize>,
}

/// DEBUG has no tree: the parser refuses it as not implemented.
#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Merge(Box<Merge>),
    Definition(Box<Definition>),
    Transaction(TransactionStatement),
    Call(Box<ProcedureCall>),
    ExecuteImmediate(Box<Expression>),
    /// The parser takes it wherever a statement may stand.
    Declare(Vec<Declaration>),
    Assign {
        variable: Name,
        value: Box<Expression>,
    },
    /// `SET ::stmt.Collation = …` has the qualifier `stmt`.
    SetSystemVariable {
        variable: Box<QualifiedName>,
        value: Box<Expression>,
    },
    /// IF and each ELSEIF are a branch.
    If {
        branches: Vec<Branch>,
        otherwise: Vec<Statement>,
    },
    While(Box<Branch>),
    /// The parser takes this and CONTINUE only inside WHILE.
    Leave,
    Continue,
    Open {
        cursor: Name,
        source: Option<CursorSource>,
    },
    Fetch(Name),
    Close(Name),
    Try(Box<Try>),
    /// Without an exception it raises the caught one again. The parser takes that only inside CATCH.
    Raise(Option<Box<Exception>>),
    Return(Option<Box<Expression>>),
    /// CACHE PREPARE ON, OFF, or with `None` DEFAULT.
    CachePrepare(Option<bool>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TransactionStatement {
    Begin,
    Commit,
    Rollback,
    RollbackTo(Name),
    Savepoint(Name),
    SetMode(TransactionMode),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionMode {
    AutocommitOn,
    AutocommitOff,
    Explicit,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Declaration {
    Variable { name: Name, data_type: TypeName },
    Cursor { name: Name, source: Option<CursorSource> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum CursorSource {
    Query(Box<Query>),
    Procedure(Box<ProcedureCall>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Condition,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Expression(Expression),
    /// Moves the cursor, and holds if it is then on a row. `NOT FETCH` holds if it is not.
    Fetch {
        cursor: Name,
        is_negated: bool,
    },
}

/// It has a CATCH or a FINALLY.
#[derive(Clone, Debug, PartialEq)]
pub struct Try {
    pub statements: Vec<Statement>,
    pub catches: Vec<Catch>,
    pub finally: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Catch {
    /// `None` is CATCH ALL, which comes last.
    pub class: Option<Name>,
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    pub class: Name,
    pub code: Expression,
    pub text: Expression,
}
