//! Queries within expressions. One that is not correlated runs once.

use std::sync::Arc;

use super::Machine;
use super::evaluate::{logical, satisfies};
use crate::error::Result;
use crate::fail;
use crate::sql::query::bound::{Bound, Subquery, Usage};
use crate::sql::query::codes::SUBQUERY_HAS_ROWS;
use crate::sql::query::spill::{KeyedRows, Sorter};
use crate::sql::syntax::Comparison as Operator;
use crate::sql::types::Comparison;
use crate::value::Value;

/// All that IN, ANY and ALL need to know of some values.
pub(super) struct Summary {
    /// Empty unless the question is one of equality.
    keys: KeyedRows,
    /// The least and the greatest key.
    ends: Option<(Vec<u8>, Vec<u8>)>,
    has_null: bool,
}

impl Machine<'_> {
    pub(super) fn subquery(&mut self, subquery: &Subquery) -> Result<Value> {
        match &subquery.usage {
            Usage::Exists => Ok(Value::Logical(!self.run(&subquery.node, &mut |_| Ok(false))?)),
            Usage::Value => self.only_value(subquery),
            Usage::Any { left, operator, rules, .. } if subquery.is_correlated => {
                self.holds_for_any_row(subquery, left, *operator, rules).map(logical)
            }
            Usage::Any { left, operator, rules, summary } => {
                let summary = match self.state.caches[*summary].summary.clone() {
                    Some(known) => known,
                    None => {
                        let made = Arc::new(self.summarize(subquery, *operator, rules)?);
                        self.state.caches[*summary].summary.insert(made).clone()
                    }
                };
                self.holds_in_summary(&summary, left, *operator, rules).map(logical)
            }
        }
    }

    fn only_value(&mut self, subquery: &Subquery) -> Result<Value> {
        let mut found = None;
        if !self.run(&subquery.node, &mut |machine| {
            Ok(found.replace(machine.state.slots[subquery.slot].clone()).is_none())
        })? {
            fail!(SUBQUERY_HAS_ROWS, "a subquery that stands for one value gave more than one row");
        }
        Ok(found.unwrap_or(Value::Null))
    }

    fn holds_for_any_row(
        &mut self,
        subquery: &Subquery,
        left: &Bound,
        operator: Operator,
        rules: &Comparison,
    ) -> Result<Option<bool>> {
        let (left, mut outcome) = (self.coerced(rules, left)?, Some(false));
        self.run(&subquery.node, &mut |machine| {
            match rules.compare(&left, &machine.state.slots[subquery.slot], machine.functions().formats())? {
                Some(order) if satisfies(order, operator) => outcome = Some(true),
                Some(_) => {}
                None => outcome = None,
            }
            Ok(outcome != Some(true))
        })?;
        Ok(outcome)
    }

    fn summarize(&mut self, subquery: &Subquery, operator: Operator, rules: &Comparison) -> Result<Summary> {
        let (mut keys, mut key) = (Sorter::new(self.workspace()?, None), Vec::new());
        let (mut ends, mut has_null) = (None::<(Vec<u8>, Vec<u8>)>, false);
        self.run(&subquery.node, &mut |machine| {
            key.clear();
            if !machine.write_key(rules, &Bound::Slot(subquery.slot), &mut key)? {
                has_null = true;
                return Ok(true);
            }
            match &mut ends {
                None => ends = Some((key.clone(), key.clone())),
                Some((least, _)) if key < *least => least.clone_from(&key),
                Some((_, greatest)) if key > *greatest => greatest.clone_from(&key),
                Some(_) => {}
            }
            if operator == Operator::Equal { keys.push(&key, &[]).map(|()| true) } else { Ok(true) }
        })?;
        Ok(Summary { keys: KeyedRows::new(keys)?, ends, has_null })
    }

    fn holds_in_summary(
        &mut self,
        summary: &Summary,
        left: &Bound,
        operator: Operator,
        rules: &Comparison,
    ) -> Result<Option<bool>> {
        let (otherwise, mut key) = ((!summary.has_null).then_some(false), Vec::new());
        let Some((least, greatest)) = &summary.ends else { return Ok(otherwise) };
        if !self.write_key(rules, left, &mut key)? {
            return Ok(None);
        }
        let holds = match operator {
            Operator::Equal => !summary.keys.find(&key, &mut |_, _| Ok(false))?,
            _ => [least, greatest].into_iter().any(|end| satisfies(key.cmp(end), operator)),
        };
        Ok(if holds { Some(true) } else { otherwise })
    }
}
