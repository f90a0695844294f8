//! Which keys of which indexes hold all the records that can pass a filter.
//!
//! A plan only narrows the search. It may cover records that fail, so the filter still decides on each.

use super::{Filter, parse_condition};
use crate::expr::Dialect;
use crate::expr::datum::Datum;
use crate::expr::key::{KeyMaker, KeyRange};
use crate::expr::lexer::{Names, Token, tokens};
use crate::expr::operators::{Comparison, Extent, Operator, TextRules};
use crate::expr::tree::{Node, Operation};

/// How much of a filter the indexes serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Optimization {
    None,
    Part,
    Full,
}

pub enum Search {
    Everything,
    /// In the index at this position of the planner's list.
    Keys(usize, KeyRange),
    /// What all of these find.
    Common(Vec<Search>),
    /// What any of these finds, which is nothing if there are none.
    Union(Vec<Search>),
}

pub struct Plan {
    pub search: Search,
    pub level: Optimization,
}

impl Plan {
    const UNAIDED: Self = Self { search: Search::Everything, level: Optimization::None };

    fn full(search: Search) -> Self {
        Self { search, level: Optimization::Full }
    }

    fn all(plans: impl Iterator<Item = Self>) -> Self {
        let (mut searches, mut best, mut worst) = (Vec::new(), Optimization::None, Optimization::Full);
        for Self { search, level } in plans {
            (best, worst) = (best.max(level), worst.min(level));
            match search {
                Search::Everything => {}
                Search::Keys(index, range) => narrow(&mut searches, index, range),
                other => searches.push(other),
            }
        }
        let search = if searches.is_empty() { Search::Everything } else { Search::Common(searches) };
        Self { search, level: if best == worst { best } else { Optimization::Part } }
    }

    fn any(plans: impl Iterator<Item = Self>) -> Self {
        let (searches, levels): (Vec<_>, Vec<_>) = plans.map(|plan| (plan.search, plan.level)).unzip();
        let is_open = searches.iter().any(|search| matches!(search, Search::Everything));
        let level = levels.into_iter().min().unwrap_or(Optimization::Full);
        Self { search: if is_open { Search::Everything } else { Search::Union(searches) }, level }
    }
}

/// Two ranges of one index become one, so that `a >= 5 AND a <= 6` does not read the whole index.
fn narrow(searches: &mut Vec<Search>, index: usize, range: KeyRange) {
    for search in searches.iter_mut() {
        if let Search::Keys(other, known) = search
            && *other == index
        {
            return known.narrow_to(range);
        }
    }
    searches.push(Search::Keys(index, range));
}

struct Planner<'p> {
    indexes: &'p [&'p KeyMaker],
}

impl Planner<'_> {
    /// For the records on which `node` is `wanted`, and so not NULL.
    fn plan(&self, node: &Node, wanted: bool) -> Plan {
        let operands = node.operands.as_slice();
        let join = |is_all: bool, plans: Vec<Plan>| match is_all {
            true => Plan::all(plans.into_iter()),
            false => Plan::any(plans.into_iter()),
        };
        let each = || operands.iter().map(|operand| self.plan(operand, wanted)).collect();
        let whole = TextRules { extent: Extent::Whole, ignores_case: node.shape.case.is_ignored };
        match node.operation {
            Operation::Constant(ref datum) if datum.truth() == Some(wanted) => Plan::full(Search::Everything),
            Operation::Constant(_) => Plan::full(Search::Union(Vec::new())),
            Operation::Not => self.plan(&operands[0], !wanted),
            Operation::All => join(wanted, each()),
            Operation::Any => join(!wanted, each()),
            Operation::IsNull => self.first(|maker| maker.range_of_null(&operands[0], wanted)),
            Operation::Compare(comparison, rules) => {
                let Some(comparison) = (if wanted { Some(comparison) } else { opposite(comparison) }) else {
                    return Plan::UNAIDED;
                };
                let compared = |right| self.comparison(&operands[0], comparison, rules, right);
                join(!wanted, operands[1..].iter().map(compared).collect())
            }
            _ => self.first(|maker| maker.range_of(node, Comparison::Equal, whole, &Node::logical(wanted))),
        }
    }

    fn comparison(&self, left: &Node, comparison: Comparison, rules: TextRules, right: &Node) -> Plan {
        match left.constant() {
            // Text that is compared as a prefix cannot change sides.
            Some(Datum::Bytes(_)) => Plan::UNAIDED,
            Some(_) => self.first(|maker| maker.range_of(right, mirrored(comparison), rules, left)),
            None => self.first(|maker| maker.range_of(left, comparison, rules, right)),
        }
    }

    fn first(&self, range_in: impl Fn(&KeyMaker) -> Option<KeyRange>) -> Plan {
        match self.indexes.iter().enumerate().find_map(|(index, maker)| Some((index, range_in(maker)?))) {
            Some((_, range)) if range.is_open() => Plan::full(Search::Everything),
            Some((index, range)) => Plan::full(Search::Keys(index, range)),
            None => Plan::UNAIDED,
        }
    }
}

fn opposite(comparison: Comparison) -> Option<Comparison> {
    use Comparison::*;
    Some(match comparison {
        Equal | Identical => NotEqual,
        NotEqual => Equal,
        Less => AtLeast,
        AtMost => Greater,
        Greater => AtMost,
        AtLeast => Less,
        Within => return None,
    })
}

fn mirrored(comparison: Comparison) -> Comparison {
    use Comparison::*;
    match comparison {
        Less => Greater,
        AtMost => AtLeast,
        Greater => Less,
        AtLeast => AtMost,
        symmetric => symmetric,
    }
}

impl Filter {
    /// Each index must have a key for every record.
    pub fn plan(&self, indexes: &[&KeyMaker]) -> Plan {
        Planner { indexes }.plan(&self.condition, true)
    }

    /// The terms of the outermost `AND` that the indexes do not fully serve, as they were written.
    pub fn unoptimized_text(&self, dialect: &Dialect, indexes: &[&KeyMaker]) -> String {
        let is_served = |term: &&str| {
            let node = parse_condition(term, &self.layout, dialect);
            node.is_ok_and(|node| Planner { indexes }.plan(&node, true).level == Optimization::Full)
        };
        self.terms().into_iter().filter(|term| !is_served(term)).collect::<Vec<_>>().join(" .AND. ")
    }

    fn terms(&self) -> Vec<&str> {
        let (mut terms, mut start, mut depth) = (Vec::new(), 0, 0);
        for (token, place) in tokens(&self.text, &self.layout, Names::Real).unwrap_or_default() {
            match token {
                Token::Open => depth += 1,
                Token::Close => depth -= 1,
                Token::Operator(Operator::Or) if depth == 0 => return vec![self.text.trim()],
                Token::Operator(Operator::And) if depth == 0 => {
                    terms.push(self.text[start..place.start].trim());
                    start = place.end;
                }
                _ => {}
            }
        }
        terms.push(self.text[start..].trim());
        terms
    }
}
