//! SHOW PLAN: a plan as rows, under the vendor's names for its operators.

use std::sync::Arc;

use super::bound::Usage;
use super::plan::{Access, Extent, Group, JoinStep, Node, Plan, Probe, Scan};
use crate::error::Result;
use crate::format::Layout;
use crate::sql::ResultSet;
use crate::sql::syntax::{JoinKind, Top};
use crate::value::{CodePage, Value};

const FIELDS: &str = "NodeID,Integer;ParentID,Integer;RowType,Character,30;StatementText,Memo;StatementID,Integer;\
    Operator,Character,30;Arguments,Memo;EstimatedExecution,Integer;Warnings,Memo";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanStep {
    /// Its position among the steps. Without one, the step is directly under the statement.
    pub parent: Option<usize>,
    pub operator: &'static str,
    pub text: String,
    pub arguments: String,
    pub warning: &'static str,
    /// It may run again for each row of another.
    pub is_repeated: bool,
}

/// The rows of SHOW PLAN, for one statement or several.
#[derive(Default)]
pub struct PlanTable(Vec<Vec<Value>>);

impl PlanTable {
    pub fn add(&mut self, row_type: &str, text: &str, statement_id: u32, steps: Vec<PlanStep>) {
        let root = self.0.len() as i64 + 1;
        let mut push = |parent: i64, row_type: &str, step: PlanStep| {
            let text = |text: &str| if text.is_empty() { Value::Null } else { Value::Text(text.to_owned()) };
            self.0.push(vec![
                Value::Integer(self.0.len() as i64 + 1),
                Value::Integer(parent),
                text(row_type),
                text(&step.text),
                Value::Integer(statement_id.into()),
                text(step.operator),
                text(&step.arguments),
                if step.is_repeated { Value::Null } else { Value::Integer(1) },
                text(step.warning),
            ]);
        };
        push(0, row_type, PlanStep { text: text.to_owned(), ..PlanStep::default() });
        steps.into_iter().for_each(|step| push(step.parent.map_or(root, |it| root + 1 + it as i64), "PLAN", step));
    }

    pub fn finish(mut self, code_page: CodePage) -> Result<ResultSet> {
        for value in self.0.iter_mut().flatten() {
            if let Value::Text(text) = value {
                *text = text.replace(|letter: char| code_page.encode(letter.encode_utf8(&mut [0; 4])).is_err(), "?");
            }
        }
        Ok(ResultSet { layout: Arc::new(Layout::parse(FIELDS, code_page)?), rows: self.0 })
    }
}

/// Where the steps of a node go.
#[derive(Clone, Copy)]
struct Place {
    parent: Option<usize>,
    is_repeated: bool,
}

/// A list of work stands in for recursion, so that the deepest plan that binds can be shown.
#[derive(Default)]
struct Steps<'p> {
    steps: Vec<PlanStep>,
    pending: Vec<(Work<'p>, Place)>,
}

enum Work<'p> {
    Node(&'p Node),
    Joins(&'p [JoinStep]),
    Input(&'p JoinStep),
}

pub(super) fn steps_of(plan: &Plan) -> Vec<PlanStep> {
    let (mut steps, top) = (Steps::default(), Place { parent: None, is_repeated: false });
    steps.finish(&plan.root.node, top);
    for subquery in &plan.subqueries {
        let usage = match subquery.usage {
            Usage::Exists => "EXISTS",
            Usage::Value => "one value",
            Usage::Any { .. } => "IN, ANY or ALL",
        };
        let place = Place { is_repeated: subquery.is_correlated, ..top };
        let warning = if subquery.is_correlated { "CORRELATED SUBQUERY" } else { "" };
        let place = steps.add(place, "EVALUATE", PlanStep { text: "subquery".into(), warning, ..saying(usage) });
        steps.finish(&subquery.node, place);
    }
    steps.steps
}

fn saying(arguments: impl Into<String>) -> PlanStep {
    PlanStep { arguments: arguments.into(), ..PlanStep::default() }
}

fn describe(Probe { tag, equal, next }: &Probe) -> String {
    let next = match next {
        Extent::Any => None,
        Extent::Range(..) => Some("in a range"),
        Extent::OneOf(_) => Some("in a list"),
        Extent::StartOf(_) => Some("by its start"),
    };
    let ways = tag.fields.iter().zip(equal.iter().map(|_| "equal").chain(next));
    let fields: Vec<_> = ways.map(|(part, way)| format!("{} {way}", tag.layout.fields[part.field].name)).collect();
    format!("Index: {} ({})", tag.name, if fields.is_empty() { "all keys".into() } else { fields.join(", ") })
}

impl<'p> Steps<'p> {
    /// Returns the place beneath it.
    fn add(&mut self, Place { parent, is_repeated }: Place, operator: &'static str, step: PlanStep) -> Place {
        self.steps.push(PlanStep { parent, operator, is_repeated, ..step });
        Place { parent: Some(self.steps.len() - 1), is_repeated }
    }

    fn finish(&mut self, node: &'p Node, place: Place) {
        self.pending.push((Work::Node(node), place));
        while let Some((work, place)) = self.pending.pop() {
            match work {
                Work::Node(node) => self.node(node, place),
                Work::Joins(steps) => self.joins(steps, place),
                Work::Input(JoinStep { input: Node::Scan(scan), lookup: Some(access), .. }) => {
                    self.scan(scan, access, Place { is_repeated: true, ..place });
                }
                Work::Input(step) => self.node(&step.input, place),
            }
        }
    }

    fn node(&mut self, node: &'p Node, place: Place) {
        let (input, place) = match node {
            Node::Scan(scan) => return self.scan(scan, &scan.access, place),
            Node::Count(scan, _) => {
                let step = PlanStep { text: scan.name.clone(), ..saying("COUNT, from the table's header") };
                self.add(place, "GROUP BY", step);
                return;
            }
            Node::Joins(steps) => return self.pending.push((Work::Joins(steps), place)),
            Node::Union(terms) => {
                let place = if terms.len() > 1 { self.add(place, "UNION ALL", saying("")) } else { place };
                return self.pending.extend(terms.iter().rev().map(|term| (Work::Node(term), place)));
            }
            Node::Filter(filter) => (&filter.0, self.evaluation(place, filter.1.len())),
            Node::Project(project) => (&project.input, place),
            Node::Group(group) => (&group.input, self.group(group, place)),
            Node::Sort(sort) => (&sort.input, self.add(place, "SORT", saying(format!("keys: {}", sort.keys.len())))),
            Node::Top(top) => {
                let arguments = match top.1 {
                    Top::Rows { count, start_at } => format!("{count} START AT {start_at}"),
                    Top::Percent(percent) => format!("{percent} PERCENT"),
                };
                (&top.0, self.add(place, "TOP", saying(arguments)))
            }
        };
        self.pending.push((Work::Node(input), place));
    }

    fn evaluation(&mut self, place: Place, count: usize) -> Place {
        if count == 0 { place } else { self.add(place, "EVALUATE", saying(format!("conditions: {count}"))) }
    }

    fn group(&mut self, group: &Group, place: Place) -> Place {
        let names: Vec<_> = group.aggregates.iter().map(|call| call.name).collect();
        self.add(place, if names.is_empty() { "DISTINCT" } else { "GROUP BY" }, saying(names.join(", ")))
    }

    fn joins(&mut self, steps: &'p [JoinStep], place: Place) {
        let Some((step, earlier)) = steps.split_last() else { return };
        let mut place = self.evaluation(place, step.filters.len());
        let is_row = |step: &JoinStep| matches!(&step.input, Node::Joins(steps) if steps.is_empty());
        if !earlier.iter().all(is_row) {
            let operator = match step.kind {
                JoinKind::Inner => "JOIN",
                JoinKind::Full => "FULL OUTER JOIN",
                _ => "LEFT OUTER JOIN",
            };
            let (method, warning) = match (&step.lookup, step.hash, step.keys.is_empty()) {
                (Some(_), Some(_), _) => ("by index, and by hash once the lookups are many", ""),
                (Some(_), None, _) => ("by index", ""),
                (None, _, false) => ("by hash", "NO INDEX"),
                (None, _, true) => ("each row with each", "NO INDEX"),
            };
            place = self.add(place, operator, PlanStep { warning, ..saying(method) });
        }
        self.pending.extend([(Work::Input(step), place), (Work::Joins(earlier), place)]);
    }

    fn scan(&mut self, scan: &Scan, access: &Access, place: Place) {
        let (operator, arguments) = match access {
            Access::All => ("TABLE SCAN", String::new()),
            Access::Number(_) | Access::RowId(_) => ("INDEX SCAN", "by record number".into()),
            Access::Ordered { probe, .. } => ("INDEX SCAN", describe(probe) + ", in order"),
            Access::Keys(probes) => {
                let is_seek = probes.len() == 1 && probes[0].is_exact();
                let all: Vec<_> = probes.iter().map(describe).collect();
                (if is_seek { "INDEX SCAN" } else { "AOF SCAN" }, all.join(" OR "))
            }
        };
        let warning = if matches!(access, Access::All) && !scan.conditions.is_empty() { "NOT OPTIMIZED" } else { "" };
        self.add(place, operator, PlanStep { text: scan.name.clone(), warning, ..saying(arguments) });
    }
}
