//! Calls of functions: those of the current row, those that choose among their arguments, built-in ones and the user's.

use std::sync::Arc;

use super::Binder;
use super::expression::is_parameter;
use crate::error::Result;
use crate::sql::functions::{Argument, Scalar, parameter_type};
use crate::sql::query::bound::{Bound, ScalarCall};
use crate::sql::query::codes::AMBIGUOUS_TABLE;
use crate::sql::query::plan::Origin;
use crate::sql::query::sources::Input;
use crate::sql::syntax::{Expression, ExpressionKind, FunctionCall, Name};
use crate::sql::types::codes::{SQL_UNKNOWN_FUNCTION, SQL_WRONG_ARGUMENT};
use crate::sql::types::{Class, SqlType};
use crate::value::Value;

/// These are evaluated for each row. Any other whose arguments are constant, the clock's too, has one value for the
/// whole statement.
const CHANGING: &str = "RAND NEWID NEWIDSTRING LASTAUTOINC LASTROWID LASTROWVERSION";
/// With one of these in WHERE or ORDER BY, the vendor's cursor is static.
const STATIC: &str = "ACOS ASIN ATAN ATAN2 COS COT DEGREES EXP LOG LOG10 MOD RADIANS ROUND SIN SQRT TAN TRUNCATE \
    ENDSWITH STARTSWITH INSERT SUBSTRINGOF REPLACE CURRENT_TIMESTAMP CURRENT_TIMESTAMP_UTC EXTRACT TIMESTAMPADD \
    TIMESTAMPDIFF APPLICATIONID DATABASE USER";

fn is_among(name: &Name, names: &str) -> bool {
    names.split(' ').any(|other| name.is(other))
}

impl Binder<'_, '_> {
    pub(super) fn call(&mut self, call: &FunctionCall) -> Result<(Bound, SqlType)> {
        let name = &call.name.name;
        match (&*name.text.to_ascii_uppercase(), &call.arguments[..]) {
            _ if call.name.qualifier.is_some() => self.user_function(call),
            ("RECNO", [] | [_]) => self.of_record(call, Origin::Number),
            ("DELETED", [] | [_]) => self.of_record(call, Origin::IsDeleted),
            ("ROWNUM", []) => self.row_number(name),
            ("RECNO" | "DELETED" | "ROWNUM", _) => {
                Err(name.at.error(SQL_WRONG_ARGUMENT, format!("{name}() has too many arguments")))
            }
            ("IIF", [condition, then, otherwise]) => {
                self.condition(condition).and_then(|it| self.choice(vec![it.bound], &[then, otherwise]))
            }
            ("IFNULL" | "ISNULL", [_, _]) | ("COALESCE", [_, ..]) => {
                let choices = self.unified(&call.arguments.iter().collect::<Vec<_>>());
                choices.map(|(choices, of)| (Bound::Coalesce(choices.into()), of))
            }
            _ => self.scalar(call),
        }
    }

    fn of_record(&mut self, call: &FunctionCall, origin: Origin) -> Result<(Bound, SqlType)> {
        let name = &call.name.name;
        let (depth, table) = match (call.arguments.first().map(|argument| &argument.kind), self.scopes.last()) {
            (Some(ExpressionKind::Column(table)), _) if table.qualifier.is_none() => self.find_table(&table.name)?,
            (Some(ExpressionKind::Literal(Value::Text(table))), _) => self.find_table(&Name::new(table))?,
            (None, Some(scope)) if scope.tables.len() == 1 => (self.scopes.len() - 1, &scope.tables[0]),
            _ => return Err(name.at.error(AMBIGUOUS_TABLE, format!("{name}() needs the name or alias of a table"))),
        };
        let Some(mut column) = self.pseudo_column(table, origin) else {
            return Err(name.at.error(SQL_WRONG_ARGUMENT, format!("{name}() needs a table, and not a view or query")));
        };
        column.name = format!("{name}()");
        self.read_column(&(depth, column)).map_err(|error| name.at.mark(error))
    }

    fn row_number(&mut self, name: &Name) -> Result<(Bound, SqlType)> {
        let Some(scope) = self.scopes.last_mut() else {
            return Err(name.at.error(SQL_WRONG_ARGUMENT, "ROWNUM() has a value only in a query"));
        };
        let slot = *scope.row_number.get_or_insert_with(|| self.machine.state.add_slot());
        (self.reads.is_volatile, self.needs_static) = (true, true);
        Ok((Bound::Slot(slot), SqlType::INTEGER))
    }

    fn argument(&mut self, name: &Name, index: usize, expression: &Expression) -> Result<(Bound, Argument)> {
        let mut typed = self.expression(expression)?;
        if is_parameter(expression)
            && let Some(wanted) = parameter_type(&name.text, index)
            && (typed.of.class() == Class::Text) != (wanted.class() == Class::Text)
        {
            typed = self.converted(typed, wanted);
        }
        let constant = if let Bound::Constant(value) = &typed.bound { Some(value.clone()) } else { None };
        Ok((typed.bound, Argument { of: typed.of, constant }))
    }

    fn arguments(&mut self, call: &FunctionCall) -> Result<(Vec<Bound>, Vec<Argument>)> {
        let mut all = Vec::new();
        for (index, argument) in call.arguments.iter().enumerate() {
            all.push(self.argument(&call.name.name, index, argument)?);
        }
        Ok(all.into_iter().unzip())
    }

    fn scalar(&mut self, call: &FunctionCall) -> Result<(Bound, SqlType)> {
        let (name, (arguments, known)) = (&call.name.name, self.arguments(call)?);
        let Some(function) = Scalar::bind(&name.text, &known).map_err(|error| name.at.mark(error))? else {
            return self.call_user_function(call, arguments);
        };
        let is_changing = function.is_volatile && is_among(name, CHANGING);
        self.reads.is_volatile |= is_changing;
        self.needs_static |= is_changing || is_among(name, STATIC);
        let is_upper = is_among(name, "UPPER UCASE LOWER LCASE").then(|| is_among(name, "UPPER UCASE"));
        let result = function.result;
        Ok((Bound::Scalar(Arc::new(ScalarCall { function, arguments, is_upper })), result))
    }

    fn user_function(&mut self, call: &FunctionCall) -> Result<(Bound, SqlType)> {
        let arguments = call.arguments.iter().map(|argument| self.expression(argument).map(|typed| typed.bound));
        let arguments = arguments.collect::<Result<_>>()?;
        self.call_user_function(call, arguments)
    }

    fn call_user_function(&mut self, call: &FunctionCall, arguments: Vec<Bound>) -> Result<(Bound, SqlType)> {
        let name = &call.name;
        let view = self.views.last().cloned();
        let found = self.machine.within(view.as_deref(), |machine| machine.environment()?.function_type(name));
        let Some(of) = found.map_err(|error| name.at().mark(error))? else {
            return Err(name.at().error(SQL_UNKNOWN_FUNCTION, format!("there is no function {name}")));
        };
        self.inputs.push(Input::Function { name: name.clone(), of, view });
        (self.reads.is_volatile, self.needs_static) = (true, true);
        Ok((Bound::UserFunction(Arc::new((name.clone(), arguments))), of))
    }
}
