//! UPDATE, DELETE and MERGE.
//!
//! All matches are found before the first write, so a statement never meets its own changes. Each is then locked, read
//! again and, if another user has changed it, tested again. A row with several partners is changed once.

use rustc_hash::FxHashSet;

use super::destination::{Destination, Place};
use super::insert::placed;
use super::record_writes::Operation;
use crate::codes::AE_LOCK_FAILED;
use crate::dictionary::Rights;
use crate::error::Result;
use crate::fail;
use crate::sql::codes::UNKNOWN_COLUMN;
use crate::sql::query::{self, MatchRequest, MatchScope, Matches, PlanStep, Request, target_table};
use crate::sql::script::Execution;
use crate::sql::syntax::{Expression, NewRows, QualifiedName, RowSource, SetClause, StatementKind, Target};
use crate::sql::types::SqlType;
use crate::value::Value;

/// A MERGE starts again when a row ceases to match before it is locked, since its partner may now be due an insert.
const MERGE_TRIES: u32 = 5;

/// The three statements in one form.
struct Change<'s> {
    verb: &'static str,
    target: &'s Target,
    table: &'s QualifiedName,
    scope: MatchScope<'s>,
    set: Option<&'s SetClause>,
    insert: Option<&'s NewRows>,
    deletes: bool,
    matched: Vec<&'s Expression>,
    unmatched: Vec<&'s Expression>,
}

impl<'s> Change<'s> {
    fn of(statement: &'s StatementKind) -> Option<Self> {
        let (verb, target, from, scope, set, insert) = match statement {
            StatementKind::Update(update) => {
                let scope = MatchScope::Filter { from: &update.from, filter: update.filter.as_ref() };
                ("UPDATE", &update.target, &update.from[..], scope, Some(&update.set), None)
            }
            StatementKind::Delete(delete) => {
                let scope = MatchScope::Filter { from: &[], filter: delete.filter.as_ref() };
                ("DELETE", &delete.target, &[][..], scope, None, None)
            }
            StatementKind::Merge(merge) => {
                let scope = MatchScope::Merge { using: merge.using.as_ref(), on: &merge.on };
                ("MERGE", &merge.target, &[][..], scope, merge.when_matched.as_ref(), merge.when_not_matched.as_ref())
            }
            _ => return None,
        };
        let assignments = set.iter().flat_map(|set| &set.assignments);
        let unmatched = match insert.map(|rows| &rows.source) {
            Some(RowSource::Values(lists)) => lists.iter().flatten().flatten().collect(),
            _ => Vec::new(),
        };
        let matched = assignments.filter_map(|assignment| assignment.value.as_ref()).collect();
        let deletes = matches!(statement, StatementKind::Delete(_));
        Some(Self { verb, target, table: target_table(target, from), scope, set, insert, deletes, matched, unmatched })
    }

    fn request(&self) -> MatchRequest<'_> {
        MatchRequest { target: self.target, scope: self.scope, matched: &self.matched, unmatched: &self.unmatched }
    }

    /// Those of SET, and those of INSERT.
    fn fields(&self, destination: &Destination) -> Result<[Vec<usize>; 2]> {
        let columns: Vec<_> = self.set.iter().flat_map(|set| &set.assignments).map(|it| &it.column).collect();
        let own = [Some(&self.target.name.name), self.target.alias.as_ref(), Some(&self.table.name)];
        let is_foreign =
            |column: &&&QualifiedName| column.qualifier.as_ref().is_some_and(|it| !own.contains(&Some(it)));
        if let Some(column) = columns.iter().find(is_foreign) {
            let text = format!("{column} is not a column of {}, which the statement changes", self.target.name);
            return Err(column.at().error(UNKNOWN_COLUMN, text));
        }
        if self.set.is_some_and(|set| set.is_deleted.is_some()) {
            destination.require_marks()?;
        }
        let inserted = self.insert.map_or(Ok(Vec::new()), |rows| destination.fields_for(rows))?;
        let updated = destination.fields(columns.iter().map(|column| &column.name))?;
        // In a DBF, to set or clear the mark is to delete.
        if self.deletes || self.set.is_some_and(|set| set.is_deleted.is_some()) {
            destination.require(Rights::DELETE, &[])?;
        }
        if self.set.is_some_and(|set| !updated.is_empty() || set.is_deleted.is_none()) {
            destination.require(Rights::UPDATE, &updated)?;
        }
        Ok([updated, inserted])
    }
}

fn typed(values: Vec<Value>) -> impl Iterator<Item = (Value, SqlType)> {
    values.into_iter().map(|value| {
        let sql_type = SqlType::of_value(&value);
        (value, sql_type)
    })
}

impl Execution<'_> {
    pub(super) fn change_matches(&mut self, statement: &StatementKind) -> Result<u32> {
        let Some(change) = Change::of(statement) else { return Ok(0) };
        let plan = self.frame.plans.of(statement);
        self.with_destination(change.table, |execution, destination| {
            let fields = change.fields(destination)?;
            let mut tries_left = MERGE_TRIES;
            loop {
                let mut is_overtaken = false;
                let outcome = execution.changing(destination, |execution, destination| {
                    query::with_matches(execution, &plan, &change.request(), |execution, matches| {
                        execution.apply_matches(destination, &change, &fields, matches, &mut is_overtaken)
                    })
                });
                tries_left -= 1;
                if !is_overtaken || tries_left == 0 {
                    return outcome;
                }
            }
        })
    }

    fn apply_matches(
        &mut self,
        destination: &mut Destination,
        change: &Change,
        [set_fields, inserted_fields]: &[Vec<usize>; 2],
        matches: &mut Matches,
        is_overtaken: &mut bool,
    ) -> Result<u32> {
        let (mut changed, mut inserted_count) = (FxHashSet::default(), 0);
        let mut pass_over = |number: u32| {
            if change.insert.is_some() {
                *is_overtaken = true;
                fail!(AE_LOCK_FAILED, "record {number} of {} ceased to match before it could be locked", change.table);
            }
            Ok(())
        };
        while let Some(number) = matches.next_number()? {
            self.require_time()?;
            if number == 0 {
                let Some(rows) = change.insert else { continue };
                let values = matches.values(self, None)?.unwrap_or_default();
                inserted_count += self.insert_unmatched(destination, rows, inserted_fields, values)?;
                continue;
            }
            if (change.set.is_none() && !change.deletes) || changed.contains(&number) {
                continue;
            }
            if !self.lock_row(destination, number)? {
                pass_over(number)?;
                continue;
            }
            let is_stored = matches!(destination.place, Place::Stored(_));
            let is_gone = change.deletes && is_stored && destination.layout.is_deleted(&destination.row.record);
            let Some(values) = matches.values(self, is_stored.then_some(&destination.row))?.filter(|_| !is_gone) else {
                self.leave_row(destination)?;
                pass_over(number)?;
                continue;
            };
            changed.insert(number);
            match change.set {
                Some(set) => {
                    let values = placed(set.assignments.iter().map(|it| &it.value), &mut typed(values));
                    self.update_row(destination, set_fields, values, set.is_deleted)?;
                }
                None => self.store_row(destination, Operation::Delete)?,
            }
        }
        if let (&Place::Pseudo(position), true) = (&destination.place, change.deletes) {
            let mut numbers = 1..;
            self.frame.tables[position].rows().retain(|_| numbers.next().is_some_and(|it| !changed.contains(&it)));
        }
        Ok(changed.len() as u32 + inserted_count)
    }

    fn insert_unmatched(
        &mut self,
        destination: &mut Destination,
        rows: &NewRows,
        fields: &[usize],
        values: Vec<Value>,
    ) -> Result<u32> {
        let RowSource::Values(lists) = &rows.source else { return self.insert_rows(destination, rows) };
        let mut values = typed(values);
        for list in lists {
            self.insert_row(destination, fields, placed(list, &mut values), rows.is_deleted)?;
        }
        Ok(lists.len() as u32)
    }

    /// `None` for a statement that changes no rows.
    pub(in crate::sql) fn explain_change(
        &mut self,
        statement: &StatementKind,
    ) -> Result<Option<(&'static str, Vec<PlanStep>)>> {
        if let StatementKind::Insert(insert) = statement {
            return Ok(Some(("INSERT", self.explain_insert(insert)?)));
        }
        let Some(change) = Change::of(statement) else { return Ok(None) };
        self.with_destination(change.table, |_, destination| change.fields(destination))?;
        Ok(Some((change.verb, query::explain(self, Request::Matches(&change.request()))?)))
    }
}
