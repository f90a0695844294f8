//! SELECT, with its joins and unions.

use super::Parser;
use crate::codes::DEUCE_SQL_BAD_NUMBER;
use crate::error::Result;
use crate::sql::lexer::{Escape, Kind, Symbol};
use crate::sql::syntax::{
    ARGUMENT_LIMIT, Join, JoinKind, JoinedTables, Name, OrderTerm, PARENTHESES_LIMIT, ProcedureCall, QUERY_DEPTH,
    QualifiedName, Query, QueryTerm, Select, SelectItem, TABLE_LIMIT, TableReference, TableSource, Top, Union,
};

/// They are not reserved, but end what stands before them.
const NOT_ALIASES: [&str; 3] = ["CROSS JOIN", "WITH DELETE", "WITH RECALL"];

/// What a SELECT says about the whole query that it is part of.
#[derive(Default)]
struct Requests {
    may_store: bool,
    into: Option<QualifiedName>,
    is_static: bool,
}

impl Parser<'_> {
    pub(super) fn query(&mut self) -> Result<Box<Query>> {
        self.below(QUERY_DEPTH, |parser| parser.query_terms(false))
    }

    /// A query that is a statement of its own, and so may have INTO.
    pub(super) fn outermost_query(&mut self) -> Result<Box<Query>> {
        self.below(QUERY_DEPTH, |parser| parser.query_terms(true))
    }

    pub(super) fn subquery(&mut self) -> Result<Box<Query>> {
        self.require(Symbol::Open)?;
        let query = self.query()?;
        self.require(Symbol::Close).map(|()| query)
    }

    /// Whether a parenthesis opens here that holds a query. In `((SELECT …) …`, what follows the inner one decides.
    pub(super) fn is_at_subquery(&self) -> bool {
        if !self.is_at(Symbol::Open) {
            return false;
        }
        let mut ahead = self.ahead();
        let mut inner = 0;
        loop {
            match ahead.next() {
                Some(Kind::Symbol(Symbol::Open)) if inner < PARENTHESES_LIMIT => inner += 1,
                Some(kind) if kind.is_keyword("SELECT") => break,
                _ => return false,
            }
        }
        // `leading` counts those that were opened before the SELECT and are still open.
        let (mut leading, mut has_closed) = (inner, false);
        while leading > 0 || has_closed {
            let Some(kind) = ahead.next().filter(|kind| *kind != Kind::End) else { return false };
            let goes_on = kind == Kind::Symbol(Symbol::Close) || kind.is_keyword("UNION") || kind.is_keyword("ORDER");
            if has_closed && (!goes_on || leading == 0) {
                return goes_on;
            }
            match kind {
                Kind::Symbol(Symbol::Open) => inner += 1,
                Kind::Symbol(Symbol::Close) => inner -= 1,
                _ => {}
            }
            has_closed = inner < leading;
            leading = leading.min(inner);
        }
        true
    }

    fn query_terms(&mut self, may_store: bool) -> Result<Box<Query>> {
        let at = self.token.at;
        let mut requests = Requests { may_store, ..Requests::default() };
        let first = self.query_term(&mut requests)?;
        requests.may_store = false;
        let mut unions = Vec::new();
        while let Some(is_all) = self.choose(&[("UNION ALL", true), ("UNION", false)])? {
            unions.push(Union { is_all, term: self.query_term(&mut requests)? });
        }
        let order_by = self.order_by()?;
        if self.is_at_phrase("UNION") {
            return Err(self.refusal("ORDER BY comes after the last part of a union, or inside a subquery"));
        }
        Ok(match first {
            QueryTerm::Nested(query) if unions.is_empty() && order_by.is_empty() => query,
            first => {
                Box::new(Query { first, unions, order_by, into: requests.into, is_static: requests.is_static, at })
            }
        })
    }

    fn query_term(&mut self, requests: &mut Requests) -> Result<QueryTerm> {
        match self.is_at(Symbol::Open) {
            true => self.subquery().map(QueryTerm::Nested),
            false => self.select(requests).map(QueryTerm::Select),
        }
    }

    fn select(&mut self, requests: &mut Requests) -> Result<Box<Select>> {
        let mut select = self.select_heading(requests)?;
        select.items = self.list(Self::select_item)?;
        if self.is_at_phrase("INTO") {
            if !requests.may_store {
                return Err(self.refusal("INTO belongs to the first SELECT of a statement"));
            }
            requests.into = self.after("INTO", Self::qualified_name)?;
        }
        select.from = self.from()?;
        select.filter = self.after("WHERE", Self::expression)?;
        if self.take_phrase("GROUP")? {
            self.require_phrase("BY")?;
            select.group_by = self.list(Self::expression)?;
        }
        select.having = self.after("HAVING", Self::expression)?;
        Ok(select)
    }

    /// SELECT, and then `{static}`, TOP and DISTINCT in any order.
    fn select_heading(&mut self, requests: &mut Requests) -> Result<Box<Select>> {
        let at = self.token.at;
        self.require_phrase("SELECT")?;
        let (mut top, mut is_distinct) = (None, None);
        loop {
            if self.token.kind == Kind::Escape(Escape::Static) {
                self.advance()?;
                self.require(Symbol::CloseBrace)?;
                requests.is_static = true;
            } else if top.is_none()
                && self.is_at_phrase("TOP")
                && matches!(self.peek(), Kind::Number(_) | Kind::Parameter(_))
            {
                top = Some(self.top()?);
            } else if is_distinct.is_none() && (self.is_at_phrase("DISTINCT") || self.is_at_phrase("ALL")) {
                is_distinct = self.choose(&[("DISTINCT", true), ("ALL", false)])?;
            } else {
                break;
            }
        }
        Ok(Box::new(Select {
            top,
            is_distinct: is_distinct == Some(true),
            items: Vec::new(),
            from: Vec::new(),
            filter: None,
            group_by: Vec::new(),
            having: None,
            at,
        }))
    }

    fn top(&mut self) -> Result<Top> {
        self.advance()?;
        let at = self.token.at;
        let count: u64 = self.whole_number()?;
        if self.take_phrase("PERCENT")? {
            let percent = u8::try_from(count).ok().filter(|percent| *percent <= 100);
            return percent.map(Top::Percent).ok_or_else(|| at.error(DEUCE_SQL_BAD_NUMBER, "PERCENT is at most 100"));
        }
        match self.after("START AT", Self::whole_number)?.unwrap_or(1) {
            0 => Err(at.error(DEUCE_SQL_BAD_NUMBER, "START AT counts from 1")),
            start_at => Ok(Top::Rows { count, start_at }),
        }
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let at = self.token.at;
        if self.take(Symbol::Star)? {
            return Ok(SelectItem::All(at));
        }
        if let Some(table) = self.all_of_table()? {
            return Ok(SelectItem::AllOf(table));
        }
        Ok(SelectItem::Expression { expression: self.expression()?, alias: self.alias()? })
    }

    /// Takes `table.*`.
    pub(super) fn all_of_table(&mut self) -> Result<Option<Name>> {
        if !self.is_at_name() || !self.ahead().take(2).eq([Symbol::Dot, Symbol::Star].map(Kind::Symbol)) {
            return Ok(None);
        }
        let table = self.name()?;
        self.advance()?;
        self.advance().map(|()| Some(table))
    }

    pub(super) fn alias(&mut self) -> Result<Option<Name>> {
        let ends_here = self.is_at_block_end() || NOT_ALIASES.iter().any(|phrase| self.is_at_phrase(phrase));
        if self.is_at_name() && !ends_here { self.name().map(Some) } else { self.after("AS", Self::name) }
    }

    pub(super) fn order_by(&mut self) -> Result<Vec<OrderTerm>> {
        if !self.take_phrase("ORDER")? {
            return Ok(Vec::new());
        }
        self.require_phrase("BY")?;
        self.list(|parser| Ok(OrderTerm { expression: parser.expression()?, is_descending: parser.is_descending()? }))
    }

    pub(super) fn is_descending(&mut self) -> Result<bool> {
        Ok(self.choose(&[("DESC", true), ("ASC", false)])? == Some(true))
    }

    /// Empty when there is no FROM.
    pub(super) fn from(&mut self) -> Result<Vec<JoinedTables>> {
        let outer_count = std::mem::take(&mut self.table_count);
        let from = self.after("FROM", |parser| parser.list(Self::joined_tables));
        self.table_count = outer_count;
        from.map(Option::unwrap_or_default)
    }

    fn joined_tables(&mut self) -> Result<JoinedTables> {
        let first = self.table_reference()?;
        self.joins_after(first)
    }

    fn joins_after(&mut self, first: TableReference) -> Result<JoinedTables> {
        // Joins apply from left to right, so parentheses on the left side say nothing.
        let mut tables = match first.source {
            TableSource::Joined(tables) => *tables,
            _ => JoinedTables { first, joins: Vec::new() },
        };
        while self.is_at_join() {
            tables.joins.push(self.join()?);
        }
        Ok(tables)
    }

    fn is_at_join(&self) -> bool {
        ["JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS JOIN"].iter().any(|phrase| self.is_at_phrase(phrase))
    }

    fn join(&mut self) -> Result<Join> {
        if self.take_phrase("CROSS JOIN")? {
            return self.joined_table().map(|table| Join { kind: JoinKind::Inner, table, on: None });
        }
        let kind = self.join_kind()?;
        let mut table = self.joined_table()?;
        if self.is_at_join() {
            let at = table.at;
            self.reach(self.deepest + 1)?;
            let tables = self.below(1, |parser| parser.joins_after(table))?;
            table = TableReference { source: TableSource::Joined(Box::new(tables)), alias: None, at };
        }
        self.require_phrase("ON")?;
        self.expression().map(|on| Join { kind, table, on: Some(on) })
    }

    fn joined_table(&mut self) -> Result<TableReference> {
        self.below(usize::from(self.is_at(Symbol::Open)), Self::table_reference)
    }

    fn join_kind(&mut self) -> Result<JoinKind> {
        let outer = self.choose(&[("LEFT", JoinKind::Left), ("RIGHT", JoinKind::Right), ("FULL", JoinKind::Full)])?;
        self.take_phrase(if outer.is_some() { "OUTER" } else { "INNER" })?;
        self.require_phrase("JOIN").map(|()| outer.unwrap_or(JoinKind::Inner))
    }

    pub(super) fn table_reference(&mut self) -> Result<TableReference> {
        let at = self.token.at;
        let source = match self.token.kind {
            Kind::Escape(Escape::OuterJoin) => return self.enclosed_tables(Symbol::CloseBrace),
            Kind::Symbol(Symbol::Open) if self.is_at_subquery() => self.subquery().map(TableSource::Query),
            Kind::Symbol(Symbol::Open) if !self.peek().is_keyword("EXECUTE") => {
                return self.enclosed_tables(Symbol::Close);
            }
            _ => self.named_source(),
        }?;
        self.table_count += 1;
        self.require_at_most(self.table_count, TABLE_LIMIT, "tables in a FROM clause")?;
        Ok(TableReference { source, alias: self.alias()?, at })
    }

    fn named_source(&mut self) -> Result<TableSource> {
        let is_enclosed = self.take(Symbol::Open)?;
        if !self.is_at_procedure_call() {
            return self.qualified_name().map(TableSource::Named);
        }
        let call = self.below(QUERY_DEPTH, Self::procedure_call)?;
        if is_enclosed {
            self.require(Symbol::Close)?;
        }
        Ok(TableSource::Procedure(call))
    }

    fn enclosed_tables(&mut self, close: Symbol) -> Result<TableReference> {
        let at = self.token.at;
        self.advance()?;
        let tables = self.grouped(Self::joined_tables)?;
        self.require(close)?;
        Ok(match tables.joins.is_empty() {
            true => tables.first,
            false => TableReference { source: TableSource::Joined(Box::new(tables)), alias: None, at },
        })
    }

    pub(super) fn is_at_procedure_call(&self) -> bool {
        self.token.kind == Kind::Escape(Escape::Call) || self.is_at_phrase("EXECUTE")
    }

    pub(super) fn procedure_call(&mut self) -> Result<ProcedureCall> {
        let is_escape = self.token.kind == Kind::Escape(Escape::Call);
        if is_escape { self.advance() } else { self.require_phrase("EXECUTE PROCEDURE") }?;
        let name = self.qualified_name()?;
        let has_list = !is_escape || self.is_at(Symbol::Open);
        let arguments = if has_list { self.signature(Self::expression)? } else { Vec::new() };
        self.require_at_most(arguments.len(), ARGUMENT_LIMIT, "arguments in a call")?;
        if is_escape {
            self.require(Symbol::CloseBrace)?;
        }
        Ok(ProcedureCall { name, arguments })
    }
}
