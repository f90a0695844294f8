//! The values of expressions, with three-valued logic.

use std::cmp::Ordering;

use super::Machine;
use crate::error::Result;
use crate::sql::query::bound::{Bound, Compare, Conversion, InList, LikeTest, ScalarCall, Slot};
use crate::sql::query::plan::SortKey;
use crate::sql::syntax::Comparison as Operator;
use crate::sql::types::{Arithmetic, Comparison, Pattern, cast, convert};
use crate::value::Value;

/// What [`Machine::hold`] gives: nothing if the value can be read in place.
pub(super) type Held = Option<Value>;

pub(super) fn satisfies(order: Ordering, operator: Operator) -> bool {
    match operator {
        Operator::Equal => order.is_eq(),
        Operator::NotEqual => order.is_ne(),
        Operator::Less => order.is_lt(),
        Operator::LessOrEqual => order.is_le(),
        Operator::Greater => order.is_gt(),
        Operator::GreaterOrEqual => order.is_ge(),
    }
}

pub(super) fn logical(truth: Option<bool>) -> Value {
    truth.map_or(Value::Null, Value::Logical)
}

impl Machine<'_> {
    pub fn value(&mut self, bound: &Bound) -> Result<Value> {
        match bound {
            Bound::Constant(value) => Ok(value.clone()),
            Bound::Slot(slot) => Ok(self.state.slots[*slot].clone()),
            Bound::Once(slot, inner) => self.settle(*slot, inner).map(|()| self.state.slots[*slot].clone()),
            Bound::Let(slot, parts) => self.with_slot(*slot, &parts.0, &parts.1),
            Bound::Unary(unary) => self.value(&unary.1).and_then(|operand| unary.0.apply(&operand)),
            Bound::Chain(chain) => self.chain(&chain.0, &chain.1),
            Bound::Case(case) => self.case(&case.0, &case.1),
            Bound::Coalesce(choices) => self.coalesce(choices),
            Bound::Convert(conversion) => self.converted(conversion),
            Bound::Coerce(coercion) => self.coerced(&coercion.0, &coercion.1),
            Bound::Scalar(call) => self.call(call),
            Bound::UserFunction(call) => {
                self.values(&call.1).and_then(|arguments| self.environment()?.call_function(&call.0, arguments))
            }
            Bound::Subquery(subquery) => self.subquery(subquery),
            Bound::And(_)
            | Bound::Or(_)
            | Bound::Not(_)
            | Bound::IsNull(_)
            | Bound::Compare(_)
            | Bound::InList(_)
            | Bound::Like(_) => self.truth(bound).map(logical),
        }
    }

    pub fn values(&mut self, bounds: &[Bound]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(bounds.len());
        for bound in bounds {
            values.push(self.value(bound)?);
        }
        Ok(values)
    }

    /// `None` is unknown.
    fn truth(&mut self, bound: &Bound) -> Result<Option<bool>> {
        match bound {
            Bound::Compare(compare) => self.compare(compare),
            Bound::And(operands) => self.connect(operands, false),
            Bound::Or(operands) => self.connect(operands, true),
            Bound::Not(operand) => self.truth(operand).map(|truth| truth.map(|truth| !truth)),
            Bound::IsNull(operand) => self.hold(operand).map(|it| Some(matches!(self.held(operand, &it), Value::Null))),
            Bound::InList(list) => self.is_in_list(list),
            Bound::Like(test) => self.is_like(test),
            _ => self.value(bound).map(|value| if let Value::Logical(truth) = value { Some(truth) } else { None }),
        }
    }

    #[inline]
    pub fn all_hold(&mut self, conditions: &[Bound]) -> Result<bool> {
        for condition in conditions {
            let holds = match self.plain_truth(condition) {
                Some(holds) => holds,
                None => self.truth(condition)? == Some(true),
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Of a comparison of two numbers that are at hand. `None` for anything else.
    #[inline(always)]
    fn plain_truth(&self, condition: &Bound) -> Option<bool> {
        let Bound::Compare(compare) = condition else { return None };
        let (left, right) = (self.at_hand(&compare.left.bound)?, self.at_hand(&compare.right.bound)?);
        compare.rules.plain_order(left, right).map(|order| satisfies(order, compare.operator))
    }

    /// A value that needs no evaluation.
    #[inline(always)]
    pub(super) fn at_hand<'v>(&'v self, bound: &'v Bound) -> Option<&'v Value> {
        match bound {
            Bound::Slot(slot) => self.state.slots.get(*slot),
            Bound::Constant(value) => Some(value),
            Bound::Once(slot, _) if self.state.is_known[*slot] => self.state.slots.get(*slot),
            _ => None,
        }
    }

    /// With [`Machine::held`], gives a value without copying it.
    #[inline]
    pub(super) fn hold(&mut self, bound: &Bound) -> Result<Held> {
        match bound {
            Bound::Constant(_) | Bound::Slot(_) => Ok(None),
            Bound::Once(slot, inner) => self.settle(*slot, inner).map(|()| None),
            _ => self.value(bound).map(Some),
        }
    }

    #[inline]
    pub(super) fn held<'v>(&'v self, bound: &'v Bound, held: &'v Held) -> &'v Value {
        match bound {
            Bound::Constant(value) => value,
            Bound::Slot(slot) | Bound::Once(slot, _) => &self.state.slots[*slot],
            _ => held.as_ref().unwrap_or(&Value::Null),
        }
    }

    #[inline]
    fn settle(&mut self, slot: Slot, bound: &Bound) -> Result<()> {
        if !self.state.is_known[slot] {
            self.state.slots[slot] = self.value(bound)?;
            self.state.is_known[slot] = true;
        }
        Ok(())
    }

    fn with_slot(&mut self, slot: Slot, value: &Bound, body: &Bound) -> Result<Value> {
        self.state.slots[slot] = self.value(value)?;
        self.value(body)
    }

    fn chain(&mut self, first: &Bound, rest: &[(Arithmetic, Bound)]) -> Result<Value> {
        let mut value = self.value(first)?;
        for (arithmetic, operand) in rest {
            let held = self.hold(operand)?;
            value = arithmetic.apply(&value, self.held(operand, &held))?;
        }
        Ok(value)
    }

    /// One operand that is `decisive` settles it.
    fn connect(&mut self, operands: &[Bound], decisive: bool) -> Result<Option<bool>> {
        let mut outcome = Some(!decisive);
        for operand in operands {
            match self.truth(operand)? {
                Some(truth) if truth == decisive => return Ok(Some(decisive)),
                Some(_) => {}
                None => outcome = None,
            }
        }
        Ok(outcome)
    }

    pub(super) fn compare(&mut self, Compare { left, operator, right, rules }: &Compare) -> Result<Option<bool>> {
        let held = (self.hold(&left.bound)?, self.hold(&right.bound)?);
        let (left, right) = (self.held(&left.bound, &held.0), self.held(&right.bound, &held.1));
        Ok(rules.compare(left, right, self.functions().formats())?.map(|order| satisfies(order, *operator)))
    }

    fn is_in_list(&mut self, list: &InList) -> Result<Option<bool>> {
        if let Some((rules, keys)) = &list.keys {
            let mut key = Vec::new();
            return Ok(self.write_key(rules, &list.operand, &mut key)?.then(|| keys.contains(&key)));
        }
        let (operand, mut outcome) = (self.hold(&list.operand)?, Some(false));
        for (rules, item) in &list.items {
            let held = self.hold(&item.bound)?;
            let (left, right) = (self.held(&list.operand, &operand), self.held(&item.bound, &held));
            match rules.compare(left, right, self.functions().formats())? {
                Some(Ordering::Equal) => return Ok(Some(true)),
                Some(_) => {}
                None => outcome = None,
            }
        }
        Ok(outcome)
    }

    pub(super) fn pattern_of(&mut self, test: &LikeTest) -> Result<Option<Pattern>> {
        let escape = test.escape.as_ref().map(|escape| self.value(&escape.bound)).transpose()?;
        test.like.compile(&self.value(&test.pattern.bound)?, escape.as_ref())
    }

    fn is_like(&mut self, test: &LikeTest) -> Result<Option<bool>> {
        let computed = if test.compiled.is_none() { self.pattern_of(test)? } else { None };
        let held = self.hold(&test.operand)?;
        Ok(test.compiled.as_ref().or(computed.as_ref()).and_then(|it| it.matches(self.held(&test.operand, &held))))
    }

    fn case(&mut self, branches: &[(Bound, Bound)], otherwise: &Bound) -> Result<Value> {
        for (condition, result) in branches {
            if self.truth(condition)? == Some(true) {
                return self.value(result);
            }
        }
        self.value(otherwise)
    }

    fn coalesce(&mut self, choices: &[Bound]) -> Result<Value> {
        for choice in choices {
            match self.value(choice)? {
                Value::Null => {}
                value => return Ok(value),
            }
        }
        Ok(Value::Null)
    }

    fn converted(&mut self, Conversion { operand, from, to, is_cast }: &Conversion) -> Result<Value> {
        let value = self.value(operand)?;
        (if *is_cast { cast } else { convert })(value, from, to, self.functions().formats())
    }

    pub(super) fn coerced(&mut self, rules: &Comparison, bound: &Bound) -> Result<Value> {
        let held = self.hold(bound)?;
        Ok(rules.coerced(self.held(bound, &held), self.functions().formats())?.into_owned())
    }

    fn call(&mut self, call: &ScalarCall) -> Result<Value> {
        let mut arguments = self.values(&call.arguments)?;
        call.function.evaluate(&mut arguments, self.functions())
    }

    /// Appends the key by which the value is hashed or sorted. False if it is NULL.
    #[inline]
    pub(super) fn write_key(&mut self, rules: &Comparison, bound: &Bound, key: &mut Vec<u8>) -> Result<bool> {
        let held = self.hold(bound)?;
        let value = rules.coerced(self.held(bound, &held), self.functions().formats())?;
        rules.write_key(&value, key);
        Ok(!matches!(*value, Value::Null))
    }

    pub fn write_sort_key(&mut self, keys: &[SortKey], key: &mut Vec<u8>) -> Result<()> {
        for SortKey { value, rules, is_descending } in keys {
            let start = key.len();
            self.write_key(rules, value, key)?;
            if *is_descending {
                key[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
        Ok(())
    }
}
