//! The statements of a script, one after another.

use super::frame::Variable;
use super::{Exception, Execution, Frame, Output, Program, within};
use crate::codes::{AE_LOCK_FAILED, AE_NOT_IMPLEMENTED, AE_TRIGGER_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::sql::codes::{BAD_FUNCTION, CANCELLED, EXCEPTION_RAISED, NOT_IN_TRIGGER, SCRIPT_FAILED};
use crate::sql::query::{self, CursorOptions, Opened};
use crate::sql::syntax::{
    self, Branch, Condition, Declaration, Expression, ExpressionKind, Name, Query, Statement, StatementKind,
    TransactionStatement, Try,
};
use crate::sql::types::SqlType;
use crate::value::Value;

/// The class of every error that no RAISE made.
const RUNTIME_CLASS: &str = "ADS_SCRIPT_EXCEPTION";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Leave,
    Continue,
    Return,
}

impl Execution<'_> {
    pub(super) fn run_program(&mut self, program: &Program) -> Result<()> {
        if let [statement] = &program.statements[..] {
            return self.run_statement(statement, true).map(drop);
        }
        for (index, statement) in program.statements.iter().enumerate() {
            let flow = self.run_statement(statement, index + 1 == program.statements.len());
            if flow.map_err(|error| within(format_args!("statement {}", index + 1), error))? == Flow::Return {
                break;
            }
        }
        Ok(())
    }

    /// After a statement that `is_last`, the script ends.
    fn run_block(&mut self, statements: &[Statement], is_last: bool) -> Result<Flow> {
        for (index, statement) in statements.iter().enumerate() {
            match self.run_statement(statement, is_last && index + 1 == statements.len()) {
                Ok(Flow::Next) => {}
                Err(error) if !error.message.starts_with("line ") => return Err(within(statement.at, error)),
                other => return other,
            }
        }
        Ok(Flow::Next)
    }

    /// It is part of each level of nesting, so it has few locals of its own.
    fn run_statement(&mut self, statement: &Statement, is_last: bool) -> Result<Flow> {
        self.require_time()?;
        match &statement.kind {
            StatementKind::If { branches, otherwise } => self.run_if(branches, otherwise, is_last),
            StatementKind::While(branch) => self.run_while(branch),
            StatementKind::Try(attempt) => self.run_try(attempt),
            StatementKind::Leave => Ok(Flow::Leave),
            StatementKind::Continue => Ok(Flow::Continue),
            StatementKind::Return(value) => self.set_result(value.as_deref()).map(|()| Flow::Return),
            simple => self.run_simple(simple, is_last).map(|()| Flow::Next),
        }
    }

    fn run_simple(&mut self, statement: &StatementKind, is_last: bool) -> Result<()> {
        use StatementKind::*;
        if matches!(statement, Query(_) | Call(_) | Definition(_)) {
            self.frame.rows_affected = None;
        }
        match statement {
            Query(query) if query.into.is_some() => self.select_into(query, is_last),
            Query(query) => self.run_query(query, is_last),
            Insert(_) | Update(_) | Delete(_) | Merge(_) => self.change(statement),
            Definition(definition) => self.define(definition),
            Transaction(statement) => self.control_transaction(statement),
            Call(call) => self.run_call(call, is_last),
            ExecuteImmediate(text) => self.execute_immediate(text, is_last),
            Declare(declarations) => self.declare(declarations),
            Assign { variable, value } => self.assign(variable, value),
            SetSystemVariable { variable, .. } => not_settable(variable),
            Open { cursor, source } => self.open_script_cursor(cursor, source.as_ref()),
            Fetch(cursor) => self.fetch(cursor).map(drop),
            Close(cursor) => self.close_script_cursor(cursor),
            Raise(exception) => self.raise(exception.as_deref()),
            // Plans are always kept, and a statement that needs a table to itself gets it all the same.
            CachePrepare(_) => Ok(()),
            If { .. } | While(_) | Try(_) | Leave | Continue | Return(_) => Ok(()),
        }
    }

    /// `owner` is the part of the program that holds the expressions.
    pub(in crate::sql) fn evaluate<T>(&mut self, owner: &T, all: &[&Expression]) -> Result<Vec<(Value, SqlType)>> {
        let plain = all.iter().map(|expression| match &expression.kind {
            ExpressionKind::Literal(value) => Some(value),
            ExpressionKind::Parameter(index) => self.parameters.get(*index),
            _ => None,
        });
        if let Some(values) = plain.collect::<Option<Vec<_>>>() {
            return Ok(values.into_iter().map(|value| (value.clone(), SqlType::of_value(value))).collect());
        }
        let plan = self.frame.plans.of(owner);
        query::evaluate(self, &plan, all)
    }

    fn value_of(&mut self, expression: &Expression) -> Result<(Value, SqlType)> {
        Ok(self.evaluate(expression, &[expression])?.pop().unwrap_or((Value::Null, SqlType::NULL)))
    }

    fn text_of(&mut self, expression: &Expression, what: &str) -> Result<String> {
        match self.value_of(expression)?.0 {
            Value::Text(text) => Ok(text),
            Value::Null => Ok(String::new()),
            _ => Err(expression.at.error(SCRIPT_FAILED, format!("{what} must be a string"))),
        }
    }

    fn holds(&mut self, condition: &Condition) -> Result<bool> {
        match condition {
            Condition::Fetch { cursor, is_negated } => Ok(self.fetch(cursor)? != *is_negated),
            Condition::Expression(expression) => match self.value_of(expression)?.0 {
                Value::Logical(truth) => Ok(truth),
                Value::Null => Ok(false),
                _ => Err(expression.at.error(SCRIPT_FAILED, "a condition must be true or false")),
            },
        }
    }

    fn run_if(&mut self, branches: &[Branch], otherwise: &[Statement], is_last: bool) -> Result<Flow> {
        for branch in branches {
            if self.holds(&branch.condition)? {
                return self.run_block(&branch.statements, is_last);
            }
        }
        self.run_block(otherwise, is_last)
    }

    fn run_while(&mut self, branch: &Branch) -> Result<Flow> {
        while self.holds(&branch.condition)? {
            self.require_time()?;
            match self.run_block(&branch.statements, false)? {
                Flow::Leave => break,
                Flow::Return => return Ok(Flow::Return),
                Flow::Next | Flow::Continue => {}
            }
        }
        Ok(Flow::Next)
    }

    /// A cancelled statement ends at once, so that no loop around a CATCH outlasts it.
    fn run_try(&mut self, attempt: &Try) -> Result<Flow> {
        let mut outcome = self.run_block(&attempt.statements, false);
        if let Err(error) = &outcome
            && !self.is_fatal(error)
            && let Some(statements) = self.catch(attempt, error)
        {
            outcome = self.run_block(statements, false);
        }
        if outcome.as_ref().is_err_and(|error| self.is_fatal(error)) {
            return outcome;
        }
        let raised = self.raised.take();
        let flow = self.run_block(&attempt.finally, false)?;
        if flow != Flow::Next && outcome.is_ok() {
            return Ok(flow);
        }
        self.raised = raised;
        outcome
    }

    /// An applier tries again after a lock or the system has failed it, which no trigger may hide.
    pub(in crate::sql) fn is_fatal(&self, error: &Error) -> bool {
        let is_passing = error.is_from_system || error.code == AE_LOCK_FAILED;
        error.code == CANCELLED || (is_passing && !self.host.is_program())
    }

    fn catch<'t>(&mut self, attempt: &'t Try, error: &Error) -> Option<&'t [Statement]> {
        let runtime =
            || Exception { class: RUNTIME_CLASS.to_owned(), code: error.code.into(), text: error.message.clone() };
        let exception = self
            .raised
            .clone()
            .filter(|_| [EXCEPTION_RAISED, AE_TRIGGER_FAILED].contains(&error.code))
            .unwrap_or_else(runtime);
        let catch = attempt.catches.iter().find(|it| it.class.as_ref().is_none_or(|class| class.is(&exception.class)));
        self.frame.caught = Some(Box::new((exception, error.clone())));
        catch.map(|catch| {
            self.raised = None;
            &catch.statements[..]
        })
    }

    fn raise(&mut self, given: Option<&syntax::Exception>) -> Result<()> {
        let (exception, error) = match (given, &self.frame.caught) {
            (None, Some(caught)) => (**caught).clone(),
            (None, None) => fail!(SCRIPT_FAILED, "there is no exception to raise again"),
            (Some(given), _) => {
                let code = match self.value_of(&given.code)?.0 {
                    Value::Null => Some(0),
                    value => value.to_integer().ok().and_then(|code| i32::try_from(code).ok()),
                };
                let code = code.ok_or_else(|| given.code.at.error(SCRIPT_FAILED, "the code must be an integer"))?;
                let (class, text) = (given.class.text.clone(), self.text_of(&given.text, "the text of an exception")?);
                let message = format!("an exception was raised in the script: {{[{class}] {code} : {text}}}");
                (Exception { class, code: code.into(), text }, Error::new(EXCEPTION_RAISED, message))
            }
        };
        self.raised = Some(exception);
        Err(error)
    }

    pub(super) fn declare(&mut self, declarations: &[Declaration]) -> Result<()> {
        for declaration in declarations {
            match declaration {
                Declaration::Variable { name, data_type } => {
                    self.frame.require_new(name)?;
                    let variable = Variable::new(&name.text, data_type, self.code_page())?;
                    self.frame.variables.push(variable);
                }
                Declaration::Cursor { name, source } => self.declare_cursor(name, source.as_ref())?,
            }
        }
        Ok(())
    }

    fn assign(&mut self, name: &Name, expression: &Expression) -> Result<()> {
        let (value, mut from) = self.value_of(expression)?;
        let variable = self.frame.variable(name)?;
        if matches!(expression.kind, ExpressionKind::Parameter(_)) {
            from = variable.declared;
        }
        variable.assign(value, &from, &self.formats).map_err(|error| name.at.mark(error))
    }

    fn set_result(&mut self, expression: Option<&Expression>) -> Result<()> {
        let Some(expression) = expression else { return Ok(()) };
        let (value, from) = self.value_of(expression)?;
        let Some(result) = &mut self.frame.result else {
            return Err(expression.at.error(BAD_FUNCTION, "only a function returns a value"));
        };
        result.assign(value, &from, &self.formats)
    }

    fn execute_immediate(&mut self, text: &Expression, is_last: bool) -> Result<()> {
        let text = self.text_of(text, "the statement of EXECUTE IMMEDIATE")?;
        let within = |error| within("EXECUTE IMMEDIATE", error);
        let program = Program::parse_body(&text).map_err(within)?;
        let mut frame = Frame { wants_output: self.frame.wants_output, ..Frame::of(&program) };
        frame.is_followed = self.frame.is_followed || !is_last;
        // Pseudo-tables are tables, and so are not hidden as variables are.
        frame.tables = std::mem::take(&mut self.frame.tables);
        let (mut inner, outcome) = self.run_in_frame(&program, frame);
        self.frame.tables = std::mem::take(&mut inner.tables);
        self.frame.rows_affected = inner.rows_affected;
        self.frame.last_auto_inc = inner.last_auto_inc.or(self.frame.last_auto_inc);
        if inner.output.is_some() {
            self.set_output(inner.output);
        }
        outcome.map_err(within)
    }

    fn control_transaction(&mut self, statement: &TransactionStatement) -> Result<()> {
        if self.unit_depth > 0 {
            fail!(
                NOT_IN_TRIGGER,
                "a trigger, or a function in a statement that changes rows, cannot control the transaction"
            );
        }
        self.host.administration()?.control_transaction(statement)
    }

    /// Only the last statement's cursor can be live, since its table would be in the way of later ones.
    pub(in crate::sql) fn run_query(&mut self, query: &Query, is_last: bool) -> Result<()> {
        let plan = self.frame.plans.of(query);
        self.open_output(&plan, query, is_last)
    }

    pub(in crate::sql) fn open_output(&mut self, plan: &query::CachedPlan, query: &Query, is_last: bool) -> Result<()> {
        self.set_output(None);
        let is_last = is_last && !self.frame.is_followed;
        let allows_live = is_last && self.frame.wants_output && !self.options.is_always_static && self.unit_depth == 0;
        let live_view_limit = if allows_live { self.live_view_limit()? } else { None };
        let options = CursorOptions { live_view_limit, constrains_updates: self.options.constrains_updates };
        let output = match query::open_cursor(self, plan, query, options)? {
            Opened::Static(result) => Output::Static(Box::new(result)),
            Opened::Live { cursor, layout, fields, view } => {
                Output::Live { table: Box::new(self.opened(cursor)?.clone()), layout, fields, view }
            }
        };
        self.set_output(self.frame.wants_output.then_some(output));
        Ok(())
    }
}

fn not_settable(variable: &syntax::QualifiedName) -> Result<()> {
    Err(variable.at().error(AE_NOT_IMPLEMENTED, format!("setting ::{variable} is not implemented")))
}
