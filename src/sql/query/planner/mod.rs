//! The order in which the tables of a FROM clause are joined, and where each condition is tested.

mod access;
mod order;
mod region;

pub use access::tags_of;
use access::{Choice, Finder};
pub use region::{Computing, Item, ItemInput, Region, Relation, RelationColumn, TableFacts};

use super::bound::{Bound, Compare, RelationId, Slot, Typed};
use super::plan::{Access, JoinStep, Node, Scan, ScanColumn, SortKey, project};
use super::run::Machine;
use crate::error::Result;
use crate::sql::syntax::{Comparison as Operator, JoinKind};

/// The rows that a derived table is taken to have.
const DERIVED_ROWS: f64 = 1000.0;
/// The part of its rows that is taken to pass a table's conditions, where no index says more.
const USUAL_SELECTIVITY: f64 = 0.1;
/// Costs, in rows that a scan reads.
const LOOKUP_COST: f64 = 8.0;
const HASHING_COST: f64 = 2.0;
/// Below this difference in cost, tables stay in the order in which they are written.
const NEGLIGIBLE_COST: f64 = 2000.0;

/// The order in which a query would like its rows.
#[derive(Clone, Copy, Default)]
pub struct Wish<'w> {
    pub keys: &'w [SortKey],
    pub wants_few: bool,
}

pub struct Planned {
    pub node: Node,
    /// How the first table is read.
    pub access: Access,
    /// The rows come as they were wished for.
    pub is_ordered: bool,
}

pub struct Planner<'p, 'm> {
    pub relations: &'p [Relation],
    pub machine: &'p mut Machine<'m>,
}

/// Takes out the terms that `is_wanted`.
fn take(terms: &mut Vec<Typed>, is_wanted: impl Fn(&Typed) -> bool) -> Vec<Typed> {
    terms.extract_if(.., |term| is_wanted(term)).collect()
}

fn bounds(terms: Vec<Typed>) -> Vec<Bound> {
    terms.into_iter().map(|term| term.bound).collect()
}

/// The term as an equality whose right side reads `own` alone, and whose left does not read them.
fn as_key(term: &Typed, own: &[RelationId]) -> Option<Compare> {
    let Bound::Compare(compare) = &term.bound else { return None };
    let Compare { left, operator: Operator::Equal, right, rules } = &**compare else { return None };
    let fits = |(other, inner): &(&Typed, &Typed)| {
        inner.reads.is_only_of(own) && !other.reads.has_any_of(own) && !other.reads.is_volatile
    };
    let (left, right) = [(left, right), (right, left)].into_iter().find(fits)?;
    Some(Compare { left: left.clone(), operator: Operator::Equal, right: right.clone(), rules: *rules })
}

impl JoinStep {
    fn of(input: Node) -> Self {
        let (slots, keys, conditions, filters) = Default::default();
        let kind = JoinKind::Inner;
        Self { kind, input, slots, keys, conditions, filters, lookup: None, hash: None, is_correlated: false }
    }
}

impl Planner<'_, '_> {
    /// Comes once all of the query is bound, and so its columns are known.
    pub fn plan(&mut self, mut region: Region, wish: Wish) -> Result<Planned> {
        self.machine.check_stack()?;
        region.simplify();
        let mut unplaced = region.relations();
        let Region { mut items, mut terms } = region;
        let is_ready = |term: &Typed, unplaced: &[_]| !term.reads.is_volatile && !term.reads.has_any_of(unplaced);
        let gate = bounds(take(&mut terms, |term| is_ready(term, &unplaced)));
        let (mut steps, mut access, mut is_ordered) = (Vec::new(), Access::All, false);
        while !items.is_empty() {
            let position = match steps.is_empty() {
                true => self.first_of(&items, &terms, &unplaced, wish),
                false => self.next_of(&items, &terms, &unplaced),
            };
            let mut item = items.remove(position);
            unplaced.retain(|relation| !item.relations.contains(relation));
            let ready = take(&mut terms, |term| is_ready(term, &unplaced));
            let (kind, on, filters) = match item.on.take() {
                Some(on) => (JoinKind::Left, on, bounds(ready)),
                None => (JoinKind::Inner, ready, Vec::new()),
            };
            let first_wish = steps.is_empty().then_some(if kind == JoinKind::Inner { wish } else { Wish::default() });
            let step = JoinStep { filters, ..self.step(item, kind, on, first_wish)? };
            if let (true, Node::Scan(scan)) = (steps.is_empty(), &step.input) {
                (access, is_ordered) = (scan.access.clone(), matches!(scan.access, Access::Ordered { .. }));
            }
            steps.push(step);
        }
        if !gate.is_empty() || steps.is_empty() {
            steps.insert(0, JoinStep { filters: gate, ..JoinStep::of(Node::Joins(Vec::new())) });
        }
        if let Some(last) = steps.last_mut() {
            last.filters.extend(bounds(terms));
        }
        Ok(Planned { node: Node::Joins(steps), access, is_ordered })
    }

    /// If the region is all of one ADT. The header of a DBF counts its deleted records too.
    pub fn count(&self, region: &Region, slot: Slot) -> Option<Node> {
        let ([Item { input: ItemInput::Table(id), on: None, .. }], []) = (&region.items[..], &region.terms[..]) else {
            return None;
        };
        self.relations[*id].table.as_ref().filter(|table| table.is_stored && table.layout.format.is_adt())?;
        Some(Node::Count(self.scan(*id, Access::All, Vec::new()), slot))
    }

    pub fn slots_of(&self, relations: &[RelationId]) -> Vec<Slot> {
        relations.iter().flat_map(|relation| &self.relations[*relation].columns).filter_map(|it| it.slot).collect()
    }

    /// Only the first step of a region has a wish.
    fn step(&mut self, item: Item, kind: JoinKind, mut on: Vec<Typed>, wish: Option<Wish>) -> Result<JoinStep> {
        let Item { input, relations, .. } = item;
        // The rows of a full join's input that fail its condition are still wanted.
        let local = take(&mut on, |term| kind != JoinKind::Full && term.reads.is_only_of(&relations));
        let mut step = JoinStep::of(Node::Joins(Vec::new()));
        (step.kind, step.slots, step.is_correlated) = (kind, self.slots_of(&relations), input.reads_beyond(&relations));
        step.keys = on.iter().filter_map(|term| as_key(term, &relations)).collect();
        let mut needs_hash = wish.is_none() || !step.keys.is_empty();
        step.input = match input {
            ItemInput::Table(relation) => {
                let finder = Finder::new(self.relations, relation, &relations);
                let (mut own, all) = (finder.best(&local), finder.best(local.iter().chain(&on)));
                if kind != JoinKind::Full && all.selectivity < own.selectivity {
                    step.lookup = Some(all.access);
                    needs_hash = !step.keys.is_empty();
                } else if let (Some(wish), false) = (wish, needs_hash) {
                    own.access = finder.in_order(own.access, wish.keys);
                }
                Node::Scan(self.scan(relation, own.access, local))
            }
            other => self.subplan(other, local)?,
        };
        step.hash = needs_hash.then(|| self.machine.state.add_cache());
        step.conditions = bounds(take(&mut on, |term| as_key(term, &relations).is_none()));
        Ok(step)
    }

    fn scan(&self, id: RelationId, access: Access, conditions: Vec<Typed>) -> Box<Scan> {
        let relation = &self.relations[id];
        let is_read = |(_, slot): &ScanColumn| conditions.iter().any(|term| term.reads.columns.contains(&(id, *slot)));
        let (early, late) = relation.used_columns().into_iter().partition(is_read);
        let (source, name) = relation.table.as_ref().map(|it| (it.source, it.name.clone())).unwrap_or_default();
        Box::new(Scan { source, name, access, early, conditions: bounds(conditions), late })
    }

    fn subplan(&mut self, input: ItemInput, mut conditions: Vec<Typed>) -> Result<Node> {
        self.machine.check_stack()?;
        let node = match input {
            ItemInput::Table(relation) => Node::Scan(self.scan(relation, Access::All, Vec::new())),
            ItemInput::Derived { node, .. } => node,
            ItemInput::Nested(mut region) => {
                region.terms.append(&mut conditions);
                self.plan(region, Wish::default())?.node
            }
            ItemInput::Computing(computing) => {
                let takes_conditions = computing.takes_conditions();
                let Computing { mut region, relation, computed, row_number, .. } = *computing;
                region.terms.extend(take(&mut conditions, |it| takes_conditions && !it.reads.has_any_of(&[relation])));
                project(self.plan(region, Wish::default())?.node, computed, row_number)
            }
            ItemInput::FullJoin(join) => {
                let (left, right, on) = *join;
                let left = self.step(left, JoinKind::Inner, Vec::new(), Some(Wish::default()))?;
                Node::Joins(vec![left, self.step(right, JoinKind::Full, on, None)?])
            }
        };
        Ok(if conditions.is_empty() { node } else { Node::Filter(Box::new((node, bounds(conditions)))) })
    }

    fn size_of(&self, item: &Item) -> f64 {
        let size = |id: &RelationId| self.relations[*id].table.as_ref().map_or(DERIVED_ROWS, |it| it.size as f64);
        item.relations.iter().map(size).fold(1.0, f64::max)
    }

    /// The best way into the item while the `unplaced` relations have no row.
    fn choice(&self, item: &Item, terms: &[Typed], unplaced: &[RelationId]) -> Choice {
        let ItemInput::Table(relation) = item.input else { return Choice::UNAIDED };
        Finder::new(self.relations, relation, unplaced).best(item.on.as_deref().unwrap_or(terms))
    }

    /// The rows that are read of an item on its own, and those that are taken to pass.
    fn estimate(&self, item: &Item, terms: &[Typed], unplaced: &[RelationId]) -> (f64, f64) {
        let (size, selectivity) = (self.size_of(item), self.choice(item, terms, unplaced).selectivity);
        let is_filtered = terms.iter().any(|term| term.reads.is_only_of(&item.relations));
        (size * selectivity, size * selectivity.min(if is_filtered { USUAL_SELECTIVITY } else { 1.0 }))
    }

    fn first_of(&self, items: &[Item], terms: &[Typed], unplaced: &[RelationId], wish: Wish) -> usize {
        if items.len() == 1 {
            return 0;
        }
        let estimates: Vec<_> = items.iter().map(|item| self.estimate(item, terms, unplaced)).collect();
        let cost_of = |position: usize| {
            let (first, (read, passed)) = (&items[position], estimates[position]);
            let rest: Vec<_> = unplaced.iter().copied().filter(|it| !first.relations.contains(it)).collect();
            let others = items.iter().zip(&estimates).enumerate().filter(|(other, _)| *other != position);
            let joining = others.map(|(_, (other, (other_read, _)))| {
                let size = self.size_of(other);
                let lookups = passed * LOOKUP_COST * (size / self.size_of(first)).max(1.0);
                let has_index = size * self.choice(other, terms, &rest).selectivity < *other_read;
                (other_read * HASHING_COST).min(if has_index { lookups } else { f64::MAX })
            });
            let stops_early = wish.wants_few
                && matches!(first.input, ItemInput::Table(relation) if matches!(
                    Finder::new(self.relations, relation, unplaced).in_order(Access::All, wish.keys),
                    Access::Ordered { .. }
                ));
            if stops_early { 1 } else { ((read + joining.sum::<f64>()) / NEGLIGIBLE_COST) as u64 }
        };
        (0..items.len()).filter(|position| items[*position].on.is_none()).min_by_key(|it| cost_of(*it)).unwrap_or(0)
    }

    /// Inner joins that drop rows come first, and those that multiply them last.
    fn next_of(&self, items: &[Item], terms: &[Typed], unplaced: &[RelationId]) -> usize {
        let rank_of = |item: &Item| {
            let others: Vec<_> = unplaced.iter().copied().filter(|it| !item.relations.contains(it)).collect();
            let links = |term: &&Typed| {
                let reads = &term.reads;
                reads.has_any_of(&item.relations) && !reads.is_only_of(&item.relations) && !reads.has_any_of(&others)
            };
            let rank = match &item.on {
                Some(on) if on.iter().any(|term| term.reads.has_any_of(&others)) => 4,
                Some(_) => 2,
                None if terms.iter().filter(links).any(|term| as_key(term, &item.relations).is_some()) => 0,
                None if terms.iter().any(|term| links(&term)) => 1,
                None => 3,
            };
            (rank, (self.estimate(item, terms, unplaced).1 / NEGLIGIBLE_COST) as u64)
        };
        (0..items.len()).min_by_key(|position| rank_of(&items[*position])).unwrap_or(0)
    }
}
