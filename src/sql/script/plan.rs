//! SHOW PLAN and verification, which look names up and run nothing.

use super::{Execution, Frame, Program};
use crate::error::Result;
use crate::sql::ResultSet;
use crate::sql::query::{self, PlanStep, PlanTable, Request};
use crate::sql::syntax::{Statement, StatementKind};

impl Execution<'_> {
    /// Statements in blocks, and all after one that may define a name, are checked for their syntax only.
    pub fn verify(mut self, program: &Program) -> Result<()> {
        use StatementKind::*;
        self.frame = Frame::of(program);
        for statement in &program.statements {
            match &statement.kind {
                Query(query) if query.into.is_some() => return self.explain(statement).map(drop),
                Call(call) => self.require_procedure(&call.name)?,
                Definition(_) | ExecuteImmediate(_) | Open { .. } | If { .. } | While(_) | Try(_) => break,
                _ => drop(self.explain(statement)?),
            }
            if matches!(statement.kind, Call(_)) {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn show_plan(&mut self, program: &Program) -> Result<ResultSet> {
        let mut table = PlanTable::default();
        for (id, statement) in (1..).zip(&program.statements) {
            if let Some((row_type, steps)) = self.explain(statement)? {
                table.add(row_type, program.text.get(statement.span.clone()).unwrap_or_default(), id, steps);
            }
        }
        table.finish(self.code_page())
    }

    /// `None` for a statement that has no plan.
    fn explain(&mut self, statement: &Statement) -> Result<Option<(&'static str, Vec<PlanStep>)>> {
        Ok(Some(match &statement.kind {
            StatementKind::Declare(declarations) => return self.declare(declarations).map(|()| None),
            StatementKind::Query(query) => ("SELECT", query::explain(self, Request::Query(query))?),
            other => return self.explain_change(other),
        }))
    }

    fn require_procedure(&mut self, name: &crate::sql::syntax::QualifiedName) -> Result<()> {
        let name = name.to_string();
        if self.procedure(&name)?.is_some() { Ok(()) } else { crate::sql::procedures::require_builtin(&name) }
    }
}
