//! The rows that UPDATE, DELETE and MERGE act on.

use super::from::names_of;
use super::names::Scope;
use super::rights::Purpose;
use super::{Binder, project};
use crate::error::Result;
use crate::sql::query::bound::{Bound, RelationId, Typed};
use crate::sql::query::codes::NOT_FOR_A_VIEW;
use crate::sql::query::plan::{Matching, Origin, Output};
use crate::sql::query::planner::{Region, Wish};
use crate::sql::query::{MatchRequest, MatchScope};
use crate::sql::syntax::{
    Expression, Join, JoinKind, JoinedTables, Name, QualifiedName, TableReference, TableSource, Target,
};

/// Each table that the clause names, with its alias.
fn named_tables(from: &[JoinedTables]) -> Vec<(&QualifiedName, Option<&Name>)> {
    let references = from.iter().flat_map(|it| [&it.first].into_iter().chain(it.joins.iter().map(|join| &join.table)));
    let named = references.flat_map(|reference| match &reference.source {
        TableSource::Named(name) => vec![(name, reference.alias.as_ref())],
        TableSource::Joined(tables) => named_tables(std::slice::from_ref(tables)),
        _ => Vec::new(),
    });
    named.collect()
}

/// The table of the FROM clause that the target stands for: by its alias, or by its name if it is there only once.
fn target_among<'t>(target: &Target, from: &'t [JoinedTables]) -> Option<(&'t QualifiedName, Option<&'t Name>)> {
    let (tables, called) = (named_tables(from), target.alias.as_ref().unwrap_or(&target.name.name));
    let is_called = |(name, alias): &(&QualifiedName, Option<&Name>)| match alias {
        Some(alias) => *alias == called,
        None => names_of(&name.name).iter().any(|own| called.is(own)),
    };
    let mut same = tables.iter().filter(|(name, _)| target.alias.is_none() && **name == target.name);
    let only = same.next().filter(|_| same.next().is_none());
    tables.iter().find(|table| is_called(table)).or(only).copied()
}

/// The table that the statement changes.
pub fn target_table<'t>(target: &'t Target, from: &'t [JoinedTables]) -> &'t QualifiedName {
    target_among(target, from).map_or(&target.name, |(name, _)| name)
}

/// The conditions that decide whether a record of the relation matches.
fn conditions_on(region: &Region, relation: RelationId) -> Vec<Bound> {
    let own =
        region.items.iter().filter(|item| item.relations.contains(&relation)).flat_map(|item| item.on.iter().flatten());
    let reads_it = |term: &&Typed| term.reads.has_any_of(&[relation]);
    region.terms.iter().chain(own).filter(reads_it).map(|term| term.bound.clone()).collect()
}

impl Binder<'_, '_> {
    pub(super) fn matches(&mut self, request: &MatchRequest) -> Result<Output> {
        self.scopes.push(Scope::default());
        let (target, at) = (request.target, request.target.name.at());
        let table = TableReference { source: TableSource::Named(target.name.clone()), alias: target.alias.clone(), at };
        let from = if let MatchScope::Filter { from, .. } = request.scope { from } else { &[] };
        self.target = Some(target_table(target, from).clone());
        let mut called = target.alias.as_ref().unwrap_or(&target.name.name);
        let region = match request.scope {
            MatchScope::Filter { from, filter } => {
                let mut region = match target_among(target, from) {
                    Some((name, alias)) => {
                        called = alias.unwrap_or(&name.name);
                        Region::default()
                    }
                    None if target.alias.is_none()
                        && named_tables(from).iter().any(|(name, _)| **name == target.name) =>
                    {
                        let text =
                            format!("FROM has {} more than once; name the one to change by its alias", target.name);
                        return Err(at.error(crate::sql::codes::AMBIGUOUS_UPDATE, text));
                    }
                    None => self.table(&table)?,
                };
                region.add(self.from(from)?);
                region.terms.extend(self.terms(filter)?);
                region
            }
            MatchScope::Merge { using, on } => {
                let source = using.map_or(Ok(Region::default()), |using| self.table(using))?;
                self.join(source, 0, &Join { kind: JoinKind::Left, table, on: Some(on.clone()) })?
            }
        };
        let Some(number) = self.pseudo_column(self.find_table(called)?.1, Origin::Number) else {
            return Err(at.error(NOT_FOR_A_VIEW, format!("{} is not a table, and cannot be changed", target.name)));
        };
        let (matched, unmatched) = (self.bounds(request.matched)?, self.bounds(request.unmatched)?);
        let (relation, number) = (number.relation, self.slot_of(&number));
        let matching = Matching {
            source: self.relations[relation].table.as_ref().map_or(0, |table| table.source),
            number,
            columns: self.relations[relation].used_columns(),
            conditions: conditions_on(&region, relation),
            matched,
            unmatched,
        };
        let (mut slots, row_number) = (self.planner().slots_of(&region.relations()), self.scopes[0].row_number);
        // A record that is evaluated again keeps its ROWNUM().
        slots.extend(row_number);
        let node = project(self.planner().plan(region, Wish::default())?.node, Vec::new(), row_number);
        Ok(Output { matching: Some(Box::new(matching)), ..Output::new(node, Vec::new(), slots) })
    }

    fn bounds(&mut self, expressions: &[&Expression]) -> Result<Vec<Bound>> {
        self.for_purpose(Purpose::Assignment, |binder| {
            expressions.iter().map(|expression| binder.expression(expression).map(|typed| typed.bound)).collect()
        })
    }
}
