//! INSERT, UPDATE, DELETE and MERGE. Each function begins after its keyword.

use super::Parser;
use crate::error::Result;
use crate::sql::lexer::Symbol;
use crate::sql::syntax::{
    Assignment, Delete, Expression, Insert, Merge, NewRows, RowSource, SetClause, StatementKind, Target, Update,
};

impl Parser<'_> {
    pub(super) fn insert(&mut self) -> Result<StatementKind> {
        self.require_phrase("INTO")?;
        Ok(StatementKind::Insert(Box::new(Insert { table: self.qualified_name()?, rows: self.new_rows()? })))
    }

    fn new_rows(&mut self) -> Result<NewRows> {
        let is_deleted = self.take_phrase("WITH DELETE")?;
        let has_columns = self.is_at(Symbol::Open) && !self.peek().is_keyword("SELECT");
        let columns = if has_columns { self.list_in_parentheses(Self::name)? } else { Vec::new() };
        let source = if self.take_phrase("VALUES")? {
            RowSource::Values(self.list(|parser| parser.list_in_parentheses(Self::value_or_default))?)
        } else if !has_columns && self.take_phrase("DEFAULT VALUES")? {
            RowSource::DefaultValues
        } else if self.is_at(Symbol::Open) || self.is_at_phrase("SELECT") {
            RowSource::Query(self.query()?)
        } else {
            return Err(self.expected("VALUES or SELECT"));
        };
        Ok(NewRows { is_deleted, columns, source })
    }

    fn value_or_default(&mut self) -> Result<Option<Expression>> {
        if self.take_phrase("DEFAULT")? { Ok(None) } else { self.expression().map(Some) }
    }

    fn target(&mut self) -> Result<Target> {
        Ok(Target { name: self.qualified_name()?, alias: self.alias()? })
    }

    pub(super) fn update(&mut self) -> Result<StatementKind> {
        Ok(StatementKind::Update(Box::new(Update {
            target: self.target()?,
            set: self.set_clause()?,
            from: self.from()?,
            filter: self.after("WHERE", Self::expression)?,
        })))
    }

    fn set_clause(&mut self) -> Result<SetClause> {
        let is_deleted = self.choose(&[("WITH DELETE", true), ("WITH RECALL", false)])?;
        self.require_phrase("SET")?;
        let assignments = self.list(|parser| {
            let column = parser.qualified_name()?;
            parser.require(Symbol::Equal)?;
            Ok(Assignment { column, value: parser.value_or_default()? })
        })?;
        Ok(SetClause { is_deleted, assignments })
    }

    pub(super) fn delete(&mut self) -> Result<StatementKind> {
        self.require_phrase("FROM")?;
        let target = self.target()?;
        Ok(StatementKind::Delete(Box::new(Delete { target, filter: self.after("WHERE", Self::expression)? })))
    }

    pub(super) fn merge(&mut self) -> Result<StatementKind> {
        self.take_phrase("INTO")?;
        let target = self.target()?;
        self.table_count = 1;
        let using = self.after("USING", Self::table_reference)?;
        self.require_phrase("ON")?;
        let on = self.expression()?;
        let mut merge = Box::new(Merge { target, using, on, when_matched: None, when_not_matched: None });
        loop {
            if merge.when_matched.is_none() && self.take_phrase("WHEN MATCHED")? {
                self.require_phrase("THEN UPDATE")?;
                merge.when_matched = Some(self.set_clause()?);
            } else if merge.when_not_matched.is_none() && self.take_phrase("WHEN NOT")? {
                self.require_phrase("MATCHED THEN INSERT")?;
                merge.when_not_matched = Some(self.new_rows()?);
            } else if merge.when_matched.is_none() && merge.when_not_matched.is_none() {
                return Err(self.expected("WHEN MATCHED or WHEN NOT MATCHED"));
            } else {
                return Ok(StatementKind::Merge(merge));
            }
        }
    }
}
