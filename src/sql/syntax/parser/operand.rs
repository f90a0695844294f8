//! Literals, names, calls and what else stands between operators.

use super::Parser;
use super::expression::Precedence;
use crate::error::Result;
use crate::sql::lexer::{Escape, Kind, Symbol};
use crate::sql::syntax::{
    ARGUMENT_LIMIT, Aggregate, AggregateFunction, Case, Expression, ExpressionKind, FunctionCall, LiteralType, Name,
    Position, QualifiedName,
};
use crate::value::Value;

const AGGREGATES: [(&str, AggregateFunction); 6] = [
    ("AVG", AggregateFunction::Average),
    ("COUNT", AggregateFunction::Count),
    ("GROUP_CONCAT", AggregateFunction::GroupConcat),
    ("MAX", AggregateFunction::Maximum),
    ("MIN", AggregateFunction::Minimum),
    ("SUM", AggregateFunction::Sum),
];
const LITERAL_PREFIXES: [(&str, LiteralType); 3] =
    [("DATE", LiteralType::Date), ("TIME", LiteralType::Time), ("TIMESTAMP", LiteralType::Timestamp)];
const RESERVED_FUNCTIONS: [&str; 5] = ["AT", "INSERT", "LEFT", "RIGHT", "USER"];
const BARE_FUNCTIONS: [&str; 5] =
    ["CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_TIMESTAMP_UTC", "USER"];
/// Their first argument is a keyword.
const KEYWORD_FUNCTIONS: [&str; 6] =
    ["LASTAUTOINC", "LASTROWID", "LASTROWVERSION", "NEWIDSTRING", "TIMESTAMPADD", "TIMESTAMPDIFF"];
/// Their first argument may be a star.
const SEARCH_FUNCTIONS: [&str; 3] = ["CONTAINS", "SCORE", "SCOREDISTINCT"];

fn text_literal(text: impl Into<String>, at: Position) -> Expression {
    Expression { kind: ExpressionKind::Literal(Value::Text(text.into())), at }
}

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Expression> {
        let at = self.token.at;
        let kind = match self.token.kind {
            Kind::Symbol(Symbol::Open) if self.is_at_subquery() => self.subquery().map(ExpressionKind::Subquery),
            Kind::Symbol(Symbol::Open) => return self.enclosed(Symbol::Close),
            Kind::Escape(Escape::Function) => return self.enclosed(Symbol::CloseBrace),
            Kind::Word(_) | Kind::QuotedName(_) => self.named_operand(),
            _ => self.simple_operand(),
        };
        kind.map(|kind| Expression { kind, at })
    }

    fn enclosed(&mut self, close: Symbol) -> Result<Expression> {
        self.advance()?;
        let inner = self.grouped(|parser| parser.operators_above(Precedence::Lowest))?;
        self.require(close).map(|()| inner)
    }

    fn simple_operand(&mut self) -> Result<ExpressionKind> {
        let kind = match &self.token.kind {
            Kind::Number(number) => ExpressionKind::Literal(number.clone()),
            Kind::Text(text) => ExpressionKind::Literal(Value::Text(text.to_string())),
            Kind::Bytes(bytes) => ExpressionKind::Literal(Value::Bytes(bytes.clone())),
            Kind::Parameter(name) => ExpressionKind::Parameter(self.add_parameter(name.as_deref().map(str::to_owned))?),
            Kind::Symbol(Symbol::DoubleColon) => return self.system_variable().map(ExpressionKind::SystemVariable),
            Kind::Escape(Escape::Date) => return self.escaped_literal(LiteralType::Date),
            Kind::Escape(Escape::Time) => return self.escaped_literal(LiteralType::Time),
            Kind::Escape(Escape::Timestamp) => return self.escaped_literal(LiteralType::Timestamp),
            Kind::Escape(Escape::Guid) => return self.escaped_literal(LiteralType::Guid),
            _ => return Err(self.expected("a value")),
        };
        self.advance().map(|()| kind)
    }

    pub(super) fn system_variable(&mut self) -> Result<Box<QualifiedName>> {
        self.require(Symbol::DoubleColon)?;
        let qualifier = Some(self.any_name()?);
        self.require(Symbol::Dot)?;
        Ok(Box::new(QualifiedName { qualifier, name: self.any_name()? }))
    }

    fn escaped_literal(&mut self, literal_type: LiteralType) -> Result<ExpressionKind> {
        self.advance()?;
        let text = self.string()?;
        self.require(Symbol::CloseBrace).map(|()| ExpressionKind::TypedLiteral(literal_type, text))
    }

    fn is_at_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.token.kind.is_keyword(keyword))
    }

    fn named_operand(&mut self) -> Result<ExpressionKind> {
        if self.is_at_phrase("CASE") {
            return self.case();
        }
        if self.is_at_phrase("EXISTS") {
            return self.advance().and_then(|()| self.subquery()).map(ExpressionKind::Exists);
        }
        if self.is_at_any(&["CAST", "CONVERT"]) {
            return self.cast();
        }
        if let Some(literal) = self.keyword_literal()? {
            return Ok(literal);
        }
        let is_called = self.peek() == Kind::Symbol(Symbol::Open);
        match AGGREGATES.iter().find(|(keyword, _)| is_called && self.is_at_phrase(keyword)) {
            Some((_, function)) => self.aggregate(*function),
            None => self.column_or_call(is_called),
        }
    }

    fn keyword_literal(&mut self) -> Result<Option<ExpressionKind>> {
        if let Some(truth) = self.choose(&[("NULL", None), ("TRUE", Some(true)), ("FALSE", Some(false))])? {
            return Ok(Some(ExpressionKind::Literal(truth.map_or(Value::Null, Value::Logical))));
        }
        match LITERAL_PREFIXES.iter().find(|(keyword, _)| self.is_at_phrase(keyword)) {
            Some((_, literal_type)) if matches!(self.peek(), Kind::Text(_)) => {
                self.advance()?;
                Ok(Some(ExpressionKind::TypedLiteral(*literal_type, self.string()?)))
            }
            _ => Ok(None),
        }
    }

    fn column_or_call(&mut self, is_called: bool) -> Result<ExpressionKind> {
        let is_bare_function = self.is_at_any(&BARE_FUNCTIONS);
        if !(self.is_at_name() || is_bare_function || (is_called && self.is_at_any(&RESERVED_FUNCTIONS))) {
            return Err(self.expected_name("a value"));
        }
        let name = Box::new(self.any_name().and_then(|first| self.qualified_name_from(first))?);
        let arguments = match self.is_at(Symbol::Open) {
            true => self.function_arguments(&name)?,
            false if is_bare_function && name.qualifier.is_none() => Vec::new(),
            false => return Ok(ExpressionKind::Column(name)),
        };
        Ok(ExpressionKind::Call(Box::new(FunctionCall { name: *name, arguments })))
    }

    fn function_arguments(&mut self, function: &QualifiedName) -> Result<Vec<Expression>> {
        let is = |name: &str| function.qualifier.is_none() && function.name.is(name);
        self.advance()?;
        let mut arguments = Vec::new();
        if self.take(Symbol::Close)? {
            return Ok(arguments);
        }
        if is("TRIM") {
            return self.trim_arguments();
        }
        let first = match () {
            () if is("EXTRACT") || KEYWORD_FUNCTIONS.into_iter().any(is) => self.keyword_argument(),
            () if SEARCH_FUNCTIONS.into_iter().any(is) => self.searched_columns(),
            () if is("POSITION") => self.operand_above(Precedence::Comparison),
            () => self.expression(),
        };
        arguments.push(first?);
        if (is("CHAR_LENGTH") || is("CHARACTER_LENGTH")) && self.take_phrase("USING")? {
            arguments.push(self.keyword_argument()?);
        }
        let separators: &[&str] = match () {
            () if is("EXTRACT") => &["FROM"],
            () if is("POSITION") => &["IN"],
            () if is("SUBSTRING") => &["FROM", "FOR"],
            () => &[],
        };
        while self.take_separator(separators.get(arguments.len() - 1))? {
            self.require_at_most(arguments.len() + 1, ARGUMENT_LIMIT, "arguments in a call")?;
            arguments.push(self.expression()?);
        }
        self.close_list().map(|()| arguments)
    }

    fn take_separator(&mut self, keyword: Option<&&str>) -> Result<bool> {
        Ok(self.take(Symbol::Comma)? || keyword.map_or(Ok(false), |keyword| self.take_phrase(keyword))?)
    }

    fn keyword_argument(&mut self) -> Result<Expression> {
        let at = self.token.at;
        self.reach(self.depth + 1)?;
        self.name_or_string().map(|Name { text, .. }| text_literal(text.to_uppercase(), at))
    }

    fn searched_columns(&mut self) -> Result<Expression> {
        let at = self.token.at;
        self.reach(self.depth + 1)?;
        if self.all_of_table()?.is_some() || self.take(Symbol::Star)? {
            return Ok(text_literal("*", at));
        }
        self.expression()
    }

    fn trim_arguments(&mut self) -> Result<Vec<Expression>> {
        let at = self.token.at;
        let is_column = matches!(self.peek(), Kind::Symbol(Symbol::Close | Symbol::Dot | Symbol::Plus));
        let sides = ["LEADING", "TRAILING", "BOTH"].map(|side| (side, side));
        let side = if is_column { None } else { self.choose(&sides)? };
        let mut arguments = vec![if self.is_at_phrase("FROM") { text_literal(" ", at) } else { self.expression()? }];
        if side.is_some() || self.is_at_phrase("FROM") {
            self.require_phrase("FROM")?;
            arguments.extend([text_literal(side.unwrap_or("BOTH"), at), self.expression()?]);
            arguments.reverse();
        }
        self.require(Symbol::Close).map(|()| arguments)
    }

    fn aggregate(&mut self, function: AggregateFunction) -> Result<ExpressionKind> {
        self.advance()?;
        self.require(Symbol::Open)?;
        let is_distinct = self.choose(&[("DISTINCT", true), ("ALL", false)])?.unwrap_or(false);
        let counts_rows = function == AggregateFunction::Count && !is_distinct && self.take(Symbol::Star)?;
        let argument = if counts_rows { None } else { Some(self.expression()?) };
        let mut aggregate = Box::new(Aggregate {
            function,
            argument,
            is_distinct,
            order_by: Vec::new(),
            separator: None,
            max_length: None,
        });
        if function == AggregateFunction::GroupConcat {
            aggregate.order_by = self.order_by()?;
            aggregate.separator = self.after("SEPARATOR", Self::string)?;
            aggregate.max_length = self.after("MAX_LENGTH", Self::whole_number)?;
        }
        self.require(Symbol::Close).map(|()| ExpressionKind::Aggregate(aggregate))
    }

    fn cast(&mut self) -> Result<ExpressionKind> {
        let is_cast = self.is_at_phrase("CAST");
        self.advance()?;
        self.require(Symbol::Open)?;
        let operand = Box::new(self.expression()?);
        if is_cast { self.require_phrase("AS") } else { self.require(Symbol::Comma) }?;
        let type_name = Box::new(self.type_name()?);
        self.require(Symbol::Close).map(|()| ExpressionKind::Cast(operand, type_name))
    }

    fn case(&mut self) -> Result<ExpressionKind> {
        self.advance()?;
        let operand = if self.is_at_phrase("WHEN") { None } else { Some(self.expression()?) };
        let mut case = Box::new(Case { operand, branches: Vec::new(), otherwise: None });
        while case.branches.is_empty() || self.is_at_phrase("WHEN") {
            self.require_phrase("WHEN")?;
            let when = self.expression()?;
            self.require_phrase("THEN")?;
            case.branches.push((when, self.expression()?));
        }
        case.otherwise = self.after("ELSE", Self::expression)?;
        self.require_phrase("END").map(|()| ExpressionKind::Case(case))
    }
}
