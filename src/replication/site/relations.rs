//! The dictionary's integrity rules: handing them to storage, and what they forbid or find in whole tables.

use std::path::Path;
use std::sync::Arc;

use super::Site;
use super::files::Listed;
use super::keeper::Keeper;
use crate::codes::{AE_RI_RULE_EXISTS, DEUCE_WRONG_DICTIONARY};
use crate::dictionary::{Dictionary, Relation, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::{Alteration, Layout};
use crate::storage::store::Store;
use crate::storage::{CursorId, Database, Finding, OpenOptions, Referee, Reference, Rework};
use crate::value::Value;

/// Gives each table its rules, and returns them all.
pub(super) fn relate(dictionary: &Dictionary, tables: &mut [Listed]) -> Vec<Reference> {
    let path_of = |name: &str| tables.iter().find(|table| same_name(&table.entry.name, name)).map(|it| it.path.clone());
    let locate = |relation: Relation| {
        Some(Reference { parent: path_of(&relation.parent)?, child: path_of(&relation.child)?, relation })
    };
    let enforced = dictionary.relations().into_iter().filter(|relation| dictionary.is_enforceable(relation));
    let references: Vec<_> = enforced.filter_map(locate).collect();
    for table in tables {
        let has_it =
            |it: &&Reference| [&it.parent, &it.child].iter().any(|it| it.as_os_str() == table.path.as_os_str());
        let own: Arc<[_]> = references.iter().filter(has_it).cloned().collect();
        table.references = Some(own).filter(|own| !own.is_empty());
    }
    references
}

impl Referee for Keeper {
    fn references(&mut self, store: &mut Store, table: &Path) -> Result<Option<Arc<[Reference]>>> {
        Ok(self.files.view(store)?.table_at(table).and_then(|table| table.references.clone()))
    }

    fn open_related(&mut self, database: &mut Database, table: &Path) -> Result<CursorId> {
        let view = self.files.view(&mut database.store)?;
        let Some(listed) = view.table_at(table) else {
            fail!(DEUCE_WRONG_DICTIONARY, "{} was removed from the dictionary meanwhile", table.display());
        };
        self.open_table(database, &listed.entry.name, OpenOptions::default())
    }

    fn default_of(&mut self, store: &mut Store, table: &Path, layout: &Arc<Layout>, field: usize) -> Result<Value> {
        let rules = self.field_rules(store, table, layout)?;
        rules.map_or(Ok(Value::Null), |rules| rules.default_of(field, &layout.blank_record(), ""))
    }
}

/// Whether the column keeps its values, and still matches the other table's. Its name and place may change.
fn survives(field: usize, alteration: &Alteration) -> bool {
    let shape = |it: &crate::value::Field| (it.kind, it.size, it.decimals, it.dbf.null_bit.is_some());
    let new = alteration.successor(field).map(|new| &alteration.new.fields[new]);
    new.map(shape) == Some(shape(&alteration.old.fields[field]))
}

impl Site {
    /// Refuses a zap of a table that has a rule, and a restructure that touches the key of one.
    pub(super) fn require_relations_to_survive(&mut self, cursor: CursorId, work: &Rework) -> Result<()> {
        let view = self.view()?;
        let Some(table) = view.table_at(self.database.path(cursor)?) else { return Ok(()) };
        let name = &table.entry.name;
        for relation in view.dictionary.relations_of(name) {
            let refuse = |what: String| {
                let rule = &relation.name;
                fail!(AE_RI_RULE_EXISTS, "{what} while the integrity rule \"{rule}\" exists; drop that first")
            };
            let alteration = match work {
                Rework::Zap => return refuse(format!("table \"{name}\" cannot be zapped")),
                Rework::Restructure { alteration, .. } => alteration,
                _ => continue,
            };
            let ends = [(&relation.parent, &relation.parent_tag), (&relation.child, &relation.child_tag)];
            let is_needed = |tag: &str| ends.iter().any(|(table, own)| same_name(table, name) && same_name(own, tag));
            for order in self.database.orders(cursor)?.iter().filter(|order| is_needed(&order.definition.tag)) {
                let fields = order.maker(&alteration.old)?.field_offsets();
                if let Some((field, _)) = fields.into_iter().find(|(field, _)| !survives(*field, alteration)) {
                    let column = &alteration.old.fields[field].name;
                    return refuse(format!("column {column} of table \"{name}\" cannot go or change its type"));
                }
            }
        }
        Ok(())
    }

    /// Returns how many children have no parent, and the error for the first.
    fn count_orphans(&mut self, relation: &Relation) -> Result<Option<(u32, Error)>> {
        let (options, mut found) = (OpenOptions { read_only: true, ..OpenOptions::default() }, None);
        let parent = self.open_table(&relation.parent, options)?;
        let searched = self.open_table(&relation.child, options).and_then(|child| {
            let mut count = |number, error: Error| {
                found.get_or_insert_with(|| (0, error.within(format_args!("record {number}")))).0 += 1;
                Ok(())
            };
            self.database.find_orphans(relation, (parent, child), &mut count).and(self.database.close(child))
        });
        searched.and(self.database.close(parent)).map(|()| found)
    }

    /// For the rules of the tables that `is_wanted` picks by their names.
    pub(in crate::replication) fn require_no_orphans(&mut self, is_wanted: &dyn Fn(&str) -> bool) -> Result<()> {
        for Reference { relation, .. } in &self.view()?.references {
            if (is_wanted(&relation.parent) || is_wanted(&relation.child))
                && let Some((count, first)) = self.count_orphans(relation)?
            {
                let child = &relation.child;
                return Err(
                    first.within(format_args!("the copy is done, but {count} rows of \"{child}\" lack a parent"))
                );
            }
        }
        Ok(())
    }

    /// Tables that are not bound yet are left alone, since opening them would bind them.
    pub(super) fn check_relations(&mut self) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for Reference { relation, parent, child } in &self.view()?.references {
            if self.bound_id(parent)?.is_none() || self.bound_id(child)?.is_none() {
                continue;
            }
            findings.extend(match self.count_orphans(relation) {
                Ok(found) => {
                    found.map(|(count, first)| Finding::new(child, format!("{count} rows lack a parent; {first}")))
                }
                Err(error) => Some(Finding::new(child, format!("the integrity rule \"{}\": {error}", relation.name))),
            });
        }
        Ok(findings)
    }
}
