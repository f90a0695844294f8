//! SELECT and UNION, from their clauses to their nodes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::grouping::has_aggregate;
use super::names::{Found, Scope, ScopeTable};
use super::{Binder, project};
use crate::error::Result;
use crate::sql::query::Column;
use crate::sql::query::bound::{Bound, Reads, Slot, Typed};
use crate::sql::query::codes::{
    ORDINAL_BEYOND_COLUMNS, SORT_COLUMN_NOT_SELECTED, STAR_WITH_GROUP_BY, TOO_MANY_COLUMNS, UNION_COUNTS_DIFFER,
    UNION_TYPES_DIFFER, UNKNOWN_TABLE,
};
use crate::sql::query::plan::{Group, Node, Output, Sort, SortKey};
use crate::sql::query::planner::{Region, Wish};
use crate::sql::syntax::{
    Expression, ExpressionKind, Name, OrderTerm, Position, Query, QueryTerm, Select, SelectItem, Top,
};
use crate::sql::types::Comparison;
use crate::value::Value;

const COLUMN_LIMIT: usize = 8192;
/// What a column is called that has no name of its own.
const UNNAMED: &str = "EXPR";

/// A column of the select list, with the stars written out.
pub(super) enum Wanted<'t> {
    Column(Found, Position),
    Expression(&'t Expression, Option<&'t Name>),
}

/// The position of the result column that an integer stands for.
pub(super) fn ordinal(expression: &Expression, count: usize) -> Result<Option<usize>> {
    let ExpressionKind::Literal(Value::Integer(number)) = expression.kind else { return Ok(None) };
    match usize::try_from(number) {
        Ok(number) if (1..=count).contains(&number) => Ok(Some(number - 1)),
        _ => Err(expression
            .at
            .error(ORDINAL_BEYOND_COLUMNS, format!("the number of a result column is 1 to {count}, not {number}"))),
    }
}

/// A name that is taken gets `_1`, `_2` and so on.
pub(super) fn unique_names(names: Vec<String>) -> Vec<String> {
    let mut taken: FxHashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut repeats = FxHashMap::<_, usize>::default();
    let unique = |name: String| {
        let count = repeats.entry(name.to_lowercase()).or_default();
        if *count == 0 {
            *count = 1;
            return name;
        }
        loop {
            let candidate = format!("{name}_{count}");
            *count += 1;
            if taken.insert(candidate.to_lowercase()) {
                return candidate;
            }
        }
    };
    names.into_iter().map(unique).collect()
}

/// Whether each of its rows is one of its FROM clause.
pub(super) fn is_plain(select: &Select) -> bool {
    select.top.is_none() && !select.is_distinct && !is_grouped(select, &[])
}

fn is_grouped(select: &Select, order_by: &[OrderTerm]) -> bool {
    let is_total =
        |item: &SelectItem| matches!(item, SelectItem::Expression { expression, .. } if has_aggregate(expression));
    !select.group_by.is_empty()
        || select.having.is_some()
        || select.items.iter().any(is_total)
        || order_by.iter().any(|term| has_aggregate(&term.expression))
}

fn distinct(input: Node, columns: &[Column], slots: &[Slot], carried: Vec<Slot>) -> Node {
    let keys = slots.iter().zip(columns).map(|(slot, column)| (*slot, Comparison::within(&column.sql_type))).collect();
    Node::Group(Box::new(Group { input, keys, carried, aggregates: Vec::new() }))
}

fn sorted(input: Node, keys: Vec<SortKey>, carried: &[Slot], top: Option<Top>) -> Node {
    let limit = match top {
        Some(Top::Rows { count, start_at }) => usize::try_from(count.saturating_add(start_at)).ok(),
        _ => None,
    };
    if keys.is_empty() { input } else { Node::Sort(Box::new(Sort { input, keys, carried: carried.to_vec(), limit })) }
}

/// The result column that a term of ORDER BY names or numbers.
fn result_column(term: &OrderTerm, names: &[String], takes_qualifier: bool) -> Result<Option<usize>> {
    match &term.expression.kind {
        ExpressionKind::Column(name) if takes_qualifier || name.qualifier.is_none() => {
            Ok(names.iter().position(|own| name.name.is(own)))
        }
        _ => ordinal(&term.expression, names.len()),
    }
}

fn key_on(position: usize, columns: &[Column], slots: &[Slot], term: &OrderTerm) -> SortKey {
    let (value, rules) = (Bound::Slot(slots[position]), Comparison::within(&columns[position].sql_type));
    SortKey { value, rules, is_descending: term.is_descending }
}

/// The select list as it is computed.
#[derive(Default)]
struct Projection {
    columns: Vec<Column>,
    slots: Vec<Slot>,
    computed: Vec<(Slot, Bound)>,
    /// By the expressions of ORDER BY.
    order_reads: Reads,
}

impl Binder<'_, '_> {
    pub(super) fn query(&mut self, query: &Query) -> Result<Output> {
        self.machine.check_stack()?;
        self.needs_static |= query.is_static;
        match &query.first {
            QueryTerm::Select(select) if query.unions.is_empty() => self.select(select, &query.order_by),
            _ => self.union(query),
        }
    }

    fn select(&mut self, select: &Select, order_by: &[OrderTerm]) -> Result<Output> {
        let (region, wanted) = self.open_select(select)?;
        self.finish_select(select, order_by, region, &wanted)
    }

    /// Binds FROM and WHERE in a new scope.
    pub(super) fn open_select<'t>(&mut self, select: &'t Select) -> Result<(Region, Vec<Wanted<'t>>)> {
        self.scopes.push(Scope::default());
        let mut region = self.from(&select.from)?;
        region.terms.extend(self.terms(select.filter.as_ref())?);
        Ok((region, self.expand(select)?))
    }

    fn expand<'t>(&self, select: &'t Select) -> Result<Vec<Wanted<'t>>> {
        let (mut wanted, depth) = (Vec::new(), self.scopes.len() - 1);
        let all_of = |(depth, table): (usize, &ScopeTable), at| -> Vec<_> {
            table.columns.iter().map(|column| Wanted::Column((depth, column.clone()), at)).collect()
        };
        for item in &select.items {
            match item {
                SelectItem::All(at) if select.from.is_empty() => return Err(at.error(UNKNOWN_TABLE, "* needs a FROM")),
                SelectItem::All(at) => {
                    wanted.extend(self.scopes[depth].tables.iter().flat_map(|table| all_of((depth, table), *at)));
                }
                SelectItem::AllOf(name) => wanted.extend(all_of(self.find_table(name)?, name.at)),
                SelectItem::Expression { expression, alias } => {
                    wanted.push(Wanted::Expression(expression, alias.as_ref()))
                }
            }
            if wanted.len() > COLUMN_LIMIT {
                return Err(select.at.error(TOO_MANY_COLUMNS, format!("a query has at most {COLUMN_LIMIT} columns")));
            }
        }
        Ok(wanted)
    }

    pub(super) fn wanted(&mut self, wanted: &Wanted) -> Result<Typed> {
        match wanted {
            Wanted::Expression(expression, _) => self.expression(expression),
            Wanted::Column(found, at) => self.typed(|binder| {
                binder.permitted(&found.1).map_err(|error| at.mark(error))?;
                binder.read_column(found).map_err(|error| at.error(STAR_WITH_GROUP_BY, error.message))
            }),
        }
    }

    pub(super) fn as_column(&self, wanted: &Wanted) -> Result<Option<Found>> {
        match wanted {
            Wanted::Column(found, _) => Ok(Some(found.clone())),
            Wanted::Expression(Expression { kind: ExpressionKind::Column(name), .. }, _) => self.find_column(name),
            Wanted::Expression(..) => Ok(None),
        }
    }

    /// They may repeat.
    pub(super) fn result_names(&self, wanted: &[Wanted]) -> Result<Vec<String>> {
        let name_of = |item: &Wanted| {
            Ok(match (item, self.as_column(item)?) {
                (Wanted::Expression(_, Some(alias)), _) => alias.text.clone(),
                (_, Some((_, column))) => column.name,
                (Wanted::Expression(Expression { kind: ExpressionKind::Column(name), .. }, _), _) => {
                    name.name.text.clone()
                }
                _ => UNNAMED.to_owned(),
            })
        };
        wanted.iter().map(name_of).collect()
    }

    /// Binds the other clauses, and ends the scope.
    fn finish_select(
        &mut self,
        select: &Select,
        order_by: &[OrderTerm],
        region: Region,
        wanted: &[Wanted],
    ) -> Result<Output> {
        let (depth, names) = (self.scopes.len() - 1, self.result_names(wanted)?);
        if is_grouped(select, order_by) {
            self.scopes[depth].grouping = Some(self.grouping(&select.group_by, wanted)?);
        }
        let mut projection = self.projection(wanted, &names, &region)?;
        if select.having.is_some() || !order_by.is_empty() {
            let aliased = wanted.iter().filter_map(|item| match item {
                Wanted::Expression(expression, Some(alias)) => Some(((*alias).clone(), (*expression).clone())),
                _ => None,
            });
            self.scopes[depth].aliases = aliased.collect();
        }
        let having = self.terms(select.having.as_ref())?.into_iter().map(|term| term.bound).collect();
        let mut keys = Vec::new();
        for term in order_by {
            keys.push(self.sort_key(term, &names, &mut projection, select.is_distinct)?);
        }
        self.assemble(select, region, having, projection, keys)
    }

    fn projection(&mut self, wanted: &[Wanted], names: &[String], region: &Region) -> Result<Projection> {
        let (mut projection, own) = (Projection::default(), region.relations());
        for (item, name) in wanted.iter().zip(unique_names(names.to_vec())) {
            let Typed { bound, of, reads } = self.wanted(item)?;
            // An outer join may clear the slots of a derived table, so they must be its own.
            let slot = match bound {
                Bound::Slot(slot) if reads.is_only_of(&own) => slot,
                computed => {
                    projection.computed.push((self.add_slot(), computed));
                    self.machine.state.slots.len() - 1
                }
            };
            projection.columns.push(Column { name, sql_type: of });
            projection.slots.push(slot);
        }
        Ok(projection)
    }

    fn sort_key(
        &mut self,
        term: &OrderTerm,
        names: &[String],
        of: &mut Projection,
        is_distinct: bool,
    ) -> Result<SortKey> {
        if let Some(position) = result_column(term, names, false)? {
            return Ok(key_on(position, &of.columns, &of.slots, term));
        }
        let typed = self.expression(&term.expression)?;
        of.order_reads.add(&typed.reads);
        let mut value = typed.bound;
        // The row that it was computed from is gone once DISTINCT has had it.
        if is_distinct {
            let slot = self.add_slot();
            of.computed.push((slot, std::mem::replace(&mut value, Bound::Slot(slot))));
        }
        Ok(SortKey { value, rules: Comparison::within(&typed.of), is_descending: term.is_descending })
    }

    fn assemble(
        &mut self,
        select: &Select,
        region: Region,
        having: Vec<Bound>,
        Projection { columns, slots, computed, order_reads }: Projection,
        mut keys: Vec<SortKey>,
    ) -> Result<Output> {
        let Scope { grouping, row_number, .. } = self.scopes.pop().unwrap_or_default();
        let keeps_order = grouping.is_none() && !select.is_distinct;
        let may_be_live = keeps_order && select.top.is_none() && computed.is_empty() && !self.needs_static;
        let mut live = may_be_live.then(|| self.live(&region, &columns, &slots, (&keys, &order_reads))).flatten();
        let mut node = match grouping {
            Some(grouping) => Node::Filter(Box::new((self.plan_groups(grouping, region)?, having))),
            None => {
                let wish = Wish { keys: if keeps_order { &keys } else { &[] }, wants_few: select.top.is_some() };
                let planned = self.planner().plan(region, wish)?;
                if planned.is_ordered {
                    keys.clear();
                }
                if let Some(live) = &mut live {
                    live.access = planned.access;
                }
                planned.node
            }
        };
        let mut carried: Vec<_> = slots.iter().copied().chain(computed.iter().map(|(slot, _)| *slot)).collect();
        carried.sort_unstable();
        carried.dedup();
        node = project(node, computed, row_number);
        if select.is_distinct {
            node = distinct(node, &columns, &slots, carried.clone());
        }
        node = sorted(node, keys, &carried, select.top);
        if let Some(top) = select.top {
            node = Node::Top(Box::new((node, top, carried)));
        }
        Ok(Output { live, ..Output::new(node, columns, slots) })
    }

    fn term(&mut self, term: &QueryTerm) -> Result<(Output, Position)> {
        match term {
            QueryTerm::Select(select) => Ok((self.select(select, &[])?, select.at)),
            QueryTerm::Nested(query) => Ok((self.query(query)?, query.at)),
        }
    }

    fn union(&mut self, query: &Query) -> Result<Output> {
        self.needs_static = true;
        let mut terms = vec![self.term(&query.first)?];
        for union in &query.unions {
            terms.push(self.term(&union.term)?);
        }
        self.unite(query, terms)
    }

    fn unite(&mut self, query: &Query, terms: Vec<(Output, Position)>) -> Result<Output> {
        let mut columns = terms[0].0.columns.clone();
        for (term, at) in &terms[1..] {
            if term.columns.len() != columns.len() {
                let text =
                    format!("this query has {} columns, and the first has {}", term.columns.len(), columns.len());
                return Err(at.error(UNION_COUNTS_DIFFER, text));
            }
            for (own, other) in columns.iter_mut().zip(&term.columns) {
                let unfit = |error: crate::error::Error| format!("column {}: {error}", own.name);
                own.sql_type =
                    own.sql_type.unify(other.sql_type).map_err(|it| at.error(UNION_TYPES_DIFFER, unfit(it)))?;
            }
        }
        let slots: Vec<_> = columns.iter().map(|_| self.add_slot()).collect();
        let last_distinct = query.unions.iter().rposition(|union| !union.is_all).map(|position| position + 1);
        let mut nodes = Vec::new();
        for (position, (term, _)) in terms.into_iter().enumerate() {
            let mut values = Vec::new();
            for (index, (slot, column)) in slots.iter().zip(&columns).enumerate() {
                let reads = Reads { is_volatile: true, ..Default::default() };
                let own = Typed { bound: Bound::Slot(term.slots[index]), of: term.columns[index].sql_type, reads };
                values.push((*slot, self.converted(own, column.sql_type).bound));
            }
            nodes.push(project(term.node, values, None));
            if last_distinct == Some(position) {
                nodes = vec![distinct(Node::Union(nodes), &columns, &slots, slots.clone())];
            }
        }
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        let keys = query.order_by.iter().map(|term| match result_column(term, &names, true)? {
            Some(position) => Ok(key_on(position, &columns, &slots, term)),
            None => Err(term.expression.at.error(SORT_COLUMN_NOT_SELECTED, "a UNION is ordered by its result columns")),
        });
        let node = sorted(Node::Union(nodes), keys.collect::<Result<_>>()?, &slots, None);
        Ok(Output::new(node, columns, slots))
    }
}
