//! Scripts, their control statements, and transactions.

use super::Parser;
use crate::codes::{AE_NOT_IMPLEMENTED, DEUCE_SQL_EXTRA_TOKEN};
use crate::error::Result;
use crate::sql::lexer::{Kind, Symbol};
use crate::sql::syntax::codes::{SCRIPT_ENDS_EARLY, STATEMENT_MISPLACED};
use crate::sql::syntax::{
    Branch, Catch, Condition, CursorSource, Declaration, Exception, Statement, StatementKind, TransactionMode,
    TransactionStatement, Try,
};

const BLOCK_ENDS: [&str; 9] = ["END", "ELSE", "ELSEIF", "ELIF", "ENDIF", "ENDWHILE", "ENDTRY", "CATCH", "FINALLY"];

type Reader<'t> = fn(&mut Parser<'t>) -> Result<StatementKind>;

impl<'t> Parser<'t> {
    /// Each reader begins after its phrase.
    const READERS: [(&'static str, Reader<'t>); 29] = [
        ("INSERT", Self::insert),
        ("UPDATE", Self::update),
        ("DELETE", Self::delete),
        ("MERGE", Self::merge),
        ("CREATE", |parser| parser.create().map(StatementKind::Definition)),
        ("ALTER", |parser| parser.alter().map(StatementKind::Definition)),
        ("DROP", |parser| parser.drop_object().map(StatementKind::Definition)),
        ("GRANT", |parser| parser.permissions(false)),
        ("REVOKE", |parser| parser.permissions(true)),
        ("EXECUTE IMMEDIATE", |parser| parser.expression().map(Box::new).map(StatementKind::ExecuteImmediate)),
        ("BEGIN", Self::begin),
        ("COMMIT", |parser| parser.take_work().map(|()| StatementKind::Transaction(TransactionStatement::Commit))),
        ("ROLLBACK", Self::rollback),
        ("SAVEPOINT", |parser| parser.name().map(TransactionStatement::Savepoint).map(StatementKind::Transaction)),
        ("SET TRANSACTION", Self::transaction_mode),
        ("SET TRAN", Self::transaction_mode),
        ("SET", Self::assignment),
        ("DECLARE", |parser| parser.list(Self::declaration).map(StatementKind::Declare)),
        ("IF", Self::if_statement),
        ("WHILE", Self::while_statement),
        ("LEAVE", |parser| parser.within_loop(StatementKind::Leave)),
        ("CONTINUE", |parser| parser.within_loop(StatementKind::Continue)),
        ("OPEN", Self::open),
        ("FETCH", |parser| parser.name().map(StatementKind::Fetch)),
        ("CLOSE", |parser| parser.name().map(StatementKind::Close)),
        ("TRY", Self::try_statement),
        ("RAISE", Self::raise),
        ("RETURN", Self::return_statement),
        ("CACHE", Self::cache),
    ];

    /// Reads up to the end of the text or of a block. The last semicolon may be left out.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.take(Symbol::Semicolon)? {}
            if self.is_at_statement_end() {
                return Ok(statements);
            }
            let (at, start) = (self.token.at, self.token.start);
            self.deepest = self.depth;
            let kind = self.reader().and_then(|read| read(self))?;
            statements.push(Statement { kind, at, span: start..self.previous_end });
            if !self.is_at_statement_end() {
                return Err(self.error(DEUCE_SQL_EXTRA_TOKEN, "expected ; or the end of the text"));
            }
        }
    }

    /// Takes the words that tell the kind of the statement.
    fn reader(&mut self) -> Result<Reader<'t>> {
        if self.is_at(Symbol::DoubleColon) || (self.is_at_name() && self.peek() == Kind::Symbol(Symbol::Equal)) {
            return Ok(Self::assignment);
        }
        if self.is_at(Symbol::Open) || self.is_at_phrase("SELECT") {
            return Ok(|parser| parser.outermost_query().map(StatementKind::Query));
        }
        if let Some(reader) = self.choose(&Self::READERS)? {
            return Ok(reader);
        }
        if self.is_at_procedure_call() {
            return Ok(|parser| parser.procedure_call().map(Box::new).map(StatementKind::Call));
        }
        if self.is_at_phrase("DEBUG") {
            return Err(self.error(AE_NOT_IMPLEMENTED, "DEBUG is not implemented"));
        }
        Err(match self.is_at_phrase("SHOW") {
            true => self.refusal("SHOW PLAN FOR comes only at the start of a script"),
            false => self.expected("a statement"),
        })
    }

    pub(super) fn is_at_block_end(&self) -> bool {
        BLOCK_ENDS.iter().any(|keyword| self.is_at_phrase(keyword)) && self.peek() != Kind::Symbol(Symbol::Equal)
    }

    fn is_at_statement_end(&self) -> bool {
        self.token.kind == Kind::End || self.is_at(Symbol::Semicolon) || self.is_at_block_end()
    }

    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        let statements = self.below(1, Self::statements)?;
        match self.token.kind {
            Kind::End => Err(self.error(SCRIPT_ENDS_EARLY, "the script ends inside a block, which needs END")),
            _ => Ok(statements),
        }
    }

    /// Takes `END`, `END IF` or `ENDIF`, and likewise for the other blocks.
    fn end_of(&mut self, keyword: &str) -> Result<()> {
        if self.take_phrase("END")? {
            return self.take_phrase(keyword).map(drop);
        }
        match self.take_phrase(&format!("END{keyword}"))? {
            true => Ok(()),
            false => Err(self.expected(&format!("END {keyword}"))),
        }
    }

    fn begin(&mut self) -> Result<StatementKind> {
        self.require_choice(&[("TRANSACTION", ()), ("TRAN", ())])?;
        Ok(StatementKind::Transaction(TransactionStatement::Begin))
    }

    fn take_work(&mut self) -> Result<()> {
        self.choose(&[("WORK", ()), ("TRANSACTION", ()), ("TRAN", ())]).map(drop)
    }

    fn rollback(&mut self) -> Result<StatementKind> {
        self.take_work()?;
        let savepoint = self.after("TO", |parser| parser.take_phrase("SAVEPOINT").and_then(|_| parser.name()))?;
        let statement = savepoint.map_or(TransactionStatement::Rollback, TransactionStatement::RollbackTo);
        Ok(StatementKind::Transaction(statement))
    }

    fn transaction_mode(&mut self) -> Result<StatementKind> {
        let mode = self.require_choice(&[
            ("AUTOCOMMIT_ON", TransactionMode::AutocommitOn),
            ("AUTOCOMMIT_OFF", TransactionMode::AutocommitOff),
            ("EXPLICIT", TransactionMode::Explicit),
        ])?;
        Ok(StatementKind::Transaction(TransactionStatement::SetMode(mode)))
    }

    fn assignment(&mut self) -> Result<StatementKind> {
        let value = |parser: &mut Self| parser.require(Symbol::Equal).and_then(|()| parser.expression()).map(Box::new);
        Ok(match self.is_at(Symbol::DoubleColon) {
            true => StatementKind::SetSystemVariable { variable: self.system_variable()?, value: value(self)? },
            false => StatementKind::Assign { variable: self.name()?, value: value(self)? },
        })
    }

    fn declaration(&mut self) -> Result<Declaration> {
        let name = self.name()?;
        Ok(match self.take_phrase("CURSOR")? {
            true => Declaration::Cursor { name, source: self.after("AS", Self::cursor_source)? },
            false => Declaration::Variable { name, data_type: self.type_name()? },
        })
    }

    fn cursor_source(&mut self) -> Result<CursorSource> {
        match self.is_at_procedure_call() {
            true => self.procedure_call().map(Box::new).map(CursorSource::Procedure),
            false => self.query().map(CursorSource::Query),
        }
    }

    fn open(&mut self) -> Result<StatementKind> {
        Ok(StatementKind::Open { cursor: self.name()?, source: self.after("AS", Self::cursor_source)? })
    }

    fn condition(&mut self, keyword_after: &str) -> Result<Condition> {
        let is_enclosed = self.is_at(Symbol::Open) && self.peek().is_keyword("FETCH") && self.take(Symbol::Open)?;
        let condition = match self.choose(&[("FETCH", false), ("NOT FETCH", true)])? {
            Some(is_negated) => Condition::Fetch { cursor: self.name()?, is_negated },
            None => Condition::Expression(self.expression()?),
        };
        if is_enclosed {
            self.require(Symbol::Close)?;
        }
        self.require_phrase(keyword_after).map(|()| condition)
    }

    fn if_statement(&mut self) -> Result<StatementKind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.choose(&[("ELSEIF", ()), ("ELIF", ())])?.is_some() {
            branches.push(Branch { condition: self.condition("THEN")?, statements: self.block()? });
        }
        let otherwise = self.after("ELSE", Self::block)?.unwrap_or_default();
        self.end_of("IF").map(|()| StatementKind::If { branches, otherwise })
    }

    fn while_statement(&mut self) -> Result<StatementKind> {
        let condition = self.condition("DO")?;
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        let statements = self.block()?;
        self.is_in_loop = was_in_loop;
        self.end_of("WHILE").map(|()| StatementKind::While(Box::new(Branch { condition, statements })))
    }

    fn within_loop(&self, statement: StatementKind) -> Result<StatementKind> {
        match self.is_in_loop {
            true => Ok(statement),
            false => Err(self.error(STATEMENT_MISPLACED, "LEAVE and CONTINUE belong inside WHILE")),
        }
    }

    fn try_statement(&mut self) -> Result<StatementKind> {
        let mut attempt = Box::new(Try { statements: self.block()?, catches: Vec::new(), finally: Vec::new() });
        let was_in_catch = std::mem::replace(&mut self.is_in_catch, true);
        while attempt.catches.last().is_none_or(|last| last.class.is_some()) && self.take_phrase("CATCH")? {
            let class = if self.take_phrase("ALL")? { None } else { Some(self.name()?) };
            attempt.catches.push(Catch { class, statements: self.block()? });
        }
        self.is_in_catch = was_in_catch;
        if attempt.catches.is_empty() && !self.is_at_phrase("FINALLY") {
            return Err(self.error(STATEMENT_MISPLACED, "TRY needs CATCH or FINALLY"));
        }
        attempt.finally = self.after("FINALLY", Self::block)?.unwrap_or_default();
        self.end_of("TRY").map(|()| StatementKind::Try(attempt))
    }

    fn raise(&mut self) -> Result<StatementKind> {
        if self.is_at_statement_end() {
            return match self.is_in_catch {
                true => Ok(StatementKind::Raise(None)),
                false => Err(self.error(STATEMENT_MISPLACED, "RAISE without an exception belongs inside CATCH")),
            };
        }
        let class = self.name()?;
        self.require(Symbol::Open)?;
        let code = self.expression()?;
        self.require(Symbol::Comma)?;
        let text = self.expression()?;
        self.require(Symbol::Close).map(|()| StatementKind::Raise(Some(Box::new(Exception { class, code, text }))))
    }

    fn return_statement(&mut self) -> Result<StatementKind> {
        let value = if self.is_at_statement_end() { None } else { Some(Box::new(self.expression()?)) };
        Ok(StatementKind::Return(value))
    }

    fn cache(&mut self) -> Result<StatementKind> {
        self.require_phrase("PREPARE")?;
        self.require_choice(&[("ON", Some(true)), ("OFF", Some(false)), ("DEFAULT", None)])
            .map(StatementKind::CachePrepare)
    }
}
