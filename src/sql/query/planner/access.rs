//! Which index finds all the records of a table that can meet some conditions.

use std::sync::Arc;

use super::Relation;
use crate::expr::KeyField;
use crate::format::{Layout, TableFormat};
use crate::sql::query::bound::{Bound, Compare, LikeTest, RelationId, Typed, mirrored};
use crate::sql::query::plan::{Access, Extent, Origin, Probe, Sought, Tag};
use crate::sql::syntax::Comparison as Operator;
use crate::sql::types::{Class, Collation, Comparison, SqlType};
use crate::storage::OrderInfo;
use crate::value::FieldType;

/// The parts of a table that are taken to meet a condition on one field.
const EQUAL_SELECTIVITY: f64 = 0.01;
const FLAG_SELECTIVITY: f64 = 0.5;
const BOUND_SELECTIVITY: f64 = 0.3;
const START_SELECTIVITY: f64 = 0.05;
const UNIQUE_SELECTIVITY: f64 = 1e-9;

/// The indexes that have a key for every record. An NTX is often left closed while its table is written.
pub fn tags_of(layout: &Arc<Layout>, orders: &[OrderInfo]) -> Vec<Arc<Tag>> {
    let is_usable =
        |order: &&OrderInfo| order.is_complete() && !order.is_full_text && layout.format != TableFormat::Ntx;
    let tag_of = |order: &OrderInfo| {
        let maker = order.maker(layout).ok()?;
        let (fields, is_joined) = maker.leading_fields();
        let definition = &order.definition;
        Some(Arc::new(Tag {
            id: order.id,
            name: definition.tag.clone(),
            expression: definition.expression.as_str().into(),
            is_unique: definition.unique && !is_joined && fields.len() == order.segments.len(),
            layout: layout.clone(),
            maker,
            fields,
            is_joined,
        }))
    };
    orders.iter().filter(is_usable).filter_map(tag_of).filter(|tag| !tag.fields.is_empty()).collect()
}

pub struct Choice {
    pub access: Access,
    /// The part of the table that it is taken to read.
    pub selectivity: f64,
}

impl Choice {
    pub const UNAIDED: Self = Self { access: Access::All, selectivity: 1.0 };
}

/// What a condition says of one field.
enum Fact {
    Equal(Sought),
    AtLeast(Sought),
    AtMost(Sought),
    OneOf(Vec<Sought>),
    Like(Arc<LikeTest>),
}

impl Tag {
    pub(super) fn type_of(&self, part: &KeyField) -> SqlType {
        SqlType::of_field(&self.layout.fields[part.field], self.layout.code_page)
    }

    /// Whether the keys of the field are in the order of these rules.
    pub(super) fn orders_as(&self, part: &KeyField, rules: &Comparison) -> bool {
        let column = self.type_of(part);
        match (column.class(), rules.class) {
            (Class::Text, Class::Text) => {
                let (own, other) = (column.collation, rules.collation);
                part.is_upper.is_none()
                    && !column.kind.is_memo()
                    && (own.ignores_case, own.code_page) == (other.ignores_case, other.code_page)
            }
            (Class::Bytes, _) => false,
            (own, other) => {
                own == other
                    || (own.is_number() && other.is_number())
                    || (own, other) == (Class::Date, Class::Timestamp)
            }
        }
    }

    fn folds_case(&self, part: &KeyField) -> bool {
        part.is_upper.is_some() || self.layout.fields[part.field].kind == FieldType::CiCharacter
    }

    /// Whether texts that are equal under the collation have one key.
    fn equates_as(&self, part: &KeyField, collation: &Collation) -> bool {
        let column = self.type_of(part);
        column.class() == Class::Text && !column.kind.is_memo() && (self.folds_case(part) || !collation.ignores_case)
    }

    fn finds(&self, part: &KeyField, sought: &Sought) -> bool {
        match sought {
            // A blank field of a DBF is NULL, and has the key of a value.
            Sought::Null => self.layout.format.is_adt() && !self.type_of(part).kind.is_memo(),
            Sought::Value(rules, _) if rules.class == Class::Text => self.equates_as(part, &rules.collation),
            Sought::Value(rules, _) => self.orders_as(part, rules),
            // The capital of a dotless i is one of A to Z.
            Sought::Recased(_) => self.folds_case(part) && self.layout.code_page.encode("ı").is_err(),
        }
    }

    /// What the facts make of a field that is not held to one value.
    fn extent(&self, part: &KeyField, facts: &[&Fact]) -> (Extent, f64) {
        let is_bound = |sought: &Sought| matches!(sought, Sought::Value(rules, _) if self.orders_as(part, rules));
        let (mut low, mut high, mut start) = (None, None, None);
        for fact in facts {
            match fact {
                Fact::OneOf(list) if list.iter().all(|sought| self.finds(part, sought)) => {
                    return (
                        Extent::OneOf(list.clone()),
                        (EQUAL_SELECTIVITY * list.len() as f64).min(BOUND_SELECTIVITY),
                    );
                }
                Fact::AtLeast(sought) if is_bound(sought) => low = Some(sought.clone()),
                Fact::AtMost(sought) if is_bound(sought) => high = Some(sought.clone()),
                Fact::Like(test) if self.equates_as(part, &test.like.collation) => start = Some(test.clone()),
                _ => {}
            }
        }
        match (start, i32::from(low.is_some()) + i32::from(high.is_some())) {
            (Some(test), _) => (Extent::StartOf(test), START_SELECTIVITY),
            (None, 0) => (Extent::Any, 1.0),
            (None, count) => (Extent::Range(low, high), BOUND_SELECTIVITY.powi(count)),
        }
    }

    fn choice(self: &Arc<Self>, facts: &[(usize, Fact)]) -> Choice {
        let (mut probe, mut selectivity) = (Probe { tag: self.clone(), equal: Vec::new(), next: Extent::Any }, 1.0);
        for part in &self.fields {
            let facts: Vec<_> = facts.iter().filter(|(field, _)| *field == part.field).map(|(_, fact)| fact).collect();
            let equal = facts.iter().find_map(|fact| match fact {
                Fact::Equal(sought) if self.finds(part, sought) => Some(sought.clone()),
                _ => None,
            });
            let Some(sought) = equal else {
                let (next, narrowing) = self.extent(part, &facts);
                (probe.next, selectivity) = (next, selectivity * narrowing);
                break;
            };
            probe.equal.push(sought);
            selectivity *=
                if self.type_of(part).class() == Class::Logical { FLAG_SELECTIVITY } else { EQUAL_SELECTIVITY };
        }
        if self.is_unique && probe.equal.len() == self.fields.len() {
            selectivity = UNIQUE_SELECTIVITY;
        }
        Choice { access: Access::Keys(vec![probe]), selectivity }
    }
}

pub struct Finder<'f> {
    pub(super) relation: &'f Relation,
    /// The relations that have no row when the table is searched, with its own.
    unplaced: &'f [RelationId],
}

impl<'f> Finder<'f> {
    pub fn new(relations: &'f [Relation], relation: RelationId, unplaced: &'f [RelationId]) -> Self {
        Self { relation: &relations[relation], unplaced }
    }

    pub(super) fn tags(&self) -> &'f [Arc<Tag>] {
        self.relation.table.as_ref().map_or(&[], |table| &table.tags)
    }

    /// For records that must meet all of the terms.
    pub fn best<'t>(&self, terms: impl IntoIterator<Item = &'t Typed>) -> Choice {
        match self.relation.table.as_ref().is_some_and(|table| table.is_stored) {
            true => self.best_for(terms.into_iter().map(|term| &term.bound).collect()),
            false => Choice::UNAIDED,
        }
    }

    fn best_for(&self, mut conditions: Vec<&Bound>) -> Choice {
        let (mut facts, mut choices) = (Vec::new(), vec![Choice::UNAIDED]);
        while let Some(condition) = conditions.pop() {
            match condition {
                Bound::And(operands) => conditions.extend(operands.iter()),
                Bound::Or(operands) => choices.extend(self.best_for_any(operands)),
                Bound::Compare(compare) => {
                    choices.extend(self.by_number(compare));
                    facts.extend(self.comparison(compare));
                }
                other => facts.extend(self.fact(other)),
            }
        }
        choices.extend(self.tags().iter().map(|tag| tag.choice(&facts)));
        choices
            .into_iter()
            .min_by(|one, other| one.selectivity.total_cmp(&other.selectivity))
            .unwrap_or(Choice::UNAIDED)
    }

    fn best_for_any(&self, conditions: &[Bound]) -> Option<Choice> {
        let (mut probes, mut selectivity) = (Vec::new(), 0.0);
        for condition in conditions {
            let Choice { access: Access::Keys(found), selectivity: part } = self.best_for(vec![condition]) else {
                return None;
            };
            probes.extend(found);
            selectivity += part * (1.0 - selectivity);
        }
        Some(Choice { access: Access::Keys(probes), selectivity })
    }

    fn is_known(&self, value: &Typed) -> bool {
        !value.reads.is_volatile && !value.reads.has_any_of(self.unplaced)
    }

    /// The comparison with a known value on its right.
    fn oriented<'c>(&self, compare: &'c Compare) -> Option<(&'c Bound, Operator, &'c Typed)> {
        let Compare { left, operator, right, .. } = compare;
        let ways = [(&left.bound, *operator, right), (&right.bound, mirrored(*operator), left)];
        ways.into_iter().find(|(.., value)| self.is_known(value))
    }

    fn by_number(&self, compare: &Compare) -> Option<Choice> {
        let (column, Operator::Equal, value) = self.oriented(compare)? else { return None };
        let access = match (self.relation.origin_of(column)?, compare.rules.class) {
            (Origin::Number, Class::Integer) => Access::Number(value.clone()),
            (Origin::RowId, Class::Text) if !compare.rules.collation.ignores_case => Access::RowId(value.clone()),
            _ => return None,
        };
        Some(Choice { access, selectivity: 0.0 })
    }

    pub(super) fn field_of(&self, bound: &Bound) -> Option<usize> {
        if let Origin::Field(field) = self.relation.origin_of(bound)? { Some(field) } else { None }
    }

    fn comparison(&self, compare: &Compare) -> Option<(usize, Fact)> {
        let (subject, operator, value) = self.oriented(compare)?;
        if let (Bound::Scalar(call), Operator::Equal, Class::Text) = (subject, operator, compare.rules.class) {
            let field = call.is_upper.and(self.field_of(call.arguments.first()?))?;
            return Some((field, Fact::Equal(Sought::Recased(value.clone()))));
        }
        let (field, sought) = (self.field_of(subject)?, Sought::Value(compare.rules, value.clone()));
        match operator {
            Operator::Equal => Some((field, Fact::Equal(sought))),
            Operator::Less | Operator::LessOrEqual => Some((field, Fact::AtMost(sought))),
            Operator::Greater | Operator::GreaterOrEqual => Some((field, Fact::AtLeast(sought))),
            Operator::NotEqual => None,
        }
    }

    fn fact(&self, condition: &Bound) -> Option<(usize, Fact)> {
        match condition {
            Bound::IsNull(operand) => Some((self.field_of(operand)?, Fact::Equal(Sought::Null))),
            Bound::InList(list) if list.items.iter().all(|(_, item)| self.is_known(item)) => {
                let items = list.items.iter().map(|(rules, item)| Sought::Value(*rules, item.clone()));
                Some((self.field_of(&list.operand)?, Fact::OneOf(items.collect())))
            }
            Bound::Like(test)
                if test.escape.iter().chain([&test.pattern]).all(|it| self.is_known(it))
                    && test.compiled.as_ref().is_none_or(|pattern| !pattern.prefix().is_empty()) =>
            {
                Some((self.field_of(&test.operand)?, Fact::Like(test.clone())))
            }
            _ => None,
        }
    }
}
