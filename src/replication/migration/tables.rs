//! The tables of an import, each held against its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::inventory::{Column, Table};
use super::plan::{Planner, contradiction};
use super::record::BoundTable;
use crate::codes::{AE_TABLE_ENCRYPTED, DEUCE_WRONG_DICTIONARY};
use crate::dictionary::{Action, FieldRule, FieldRules, Relation, Validation, same_name};
use crate::error::Result;
use crate::fail;
use crate::format::{Binding, Layout, TableFormat, adt};
use crate::os::paths::{folder_of, resolve};
use crate::os::{Access, DiskFile};
use crate::replication::site::binding_to;
use crate::storage::{CursorId, Database, OpenOptions, OrderInfo, read_binding};

pub struct Structure {
    pub layout: Arc<Layout>,
    orders: Vec<OrderInfo>,
    files: TableFiles,
}

#[derive(Clone)]
struct TableFiles {
    path: PathBuf,
    options: OpenOptions,
    indexes: Vec<PathBuf>,
}

impl TableFiles {
    fn open(&self, database: &mut Database) -> Result<CursorId> {
        let cursor = database.open(&self.path, self.options)?;
        database.open_listed_indexes(cursor, &self.indexes).map(|()| cursor)
    }
}

/// By the table's name in lower case.
pub type Structures = BTreeMap<String, Structure>;

impl Structure {
    fn require_tag(&self, tag: &str) -> Result<&OrderInfo> {
        let found = self.orders.iter().find(|order| same_name(&order.definition.tag, tag));
        found.ok_or_else(|| contradiction(format!("its index files have no tag \"{tag}\"")))
    }
}

/// On the old server, which may be another system than this.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['\\', '/']) || path.get(1..2) == Some(":")
}

pub fn file_name_of(path: &str) -> &str {
    path.rsplit(['\\', '/']).next().unwrap_or(path)
}

impl Planner<'_> {
    pub fn structure(&self, table: &str) -> Result<&Structure> {
        let found = self.structures.get(&table.to_lowercase());
        found.ok_or_else(|| contradiction(format!("the dictionary has no table \"{table}\"")))
    }

    pub fn add_tables(&mut self) -> Result<()> {
        let inventory = self.inventory;
        let is_queue =
            |table: &Table| inventory.subscriptions.iter().any(|it| same_name(&it.queue_table(), &table.name));
        let tables: Vec<_> = inventory.tables.iter().filter(|table| !is_queue(table)).collect();
        let within = |table: &Table| format!("table \"{}\"", table.name);
        let mut found = Vec::new();
        for table in &tables {
            found.push(self.find_table(table).map_err(|error| error.within(within(table)))?);
        }
        // The headers' ids stay in use. A table that has none, or shares one, is numbered after all of those.
        let header_ids = found.iter().filter_map(|(_, binding)| Some(binding.as_ref()?.object_id));
        let mut last_id = header_ids.filter(|id| *id <= i32::MAX as u32).fold(inventory.last_object_id, u32::max);
        let (mut ids, mut paths) = (Vec::new(), Vec::new());
        for (table, (path, binding)) in tables.into_iter().zip(found) {
            let kept = table.object_id.or(binding.as_ref().map(|binding| binding.object_id));
            let id = kept.filter(|id| (1..=last_id).contains(id) && !ids.contains(id)).unwrap_or_else(|| {
                last_id += 1;
                last_id
            });
            if paths.contains(&path) {
                return Err(contradiction(format!("two tables are in the file {}", path.display())));
            }
            self.add_table(table, &path, id).map_err(|error| error.within(within(table)))?;
            let is_ours = |own: &Binding| resolve(&*self.place.os, folder_of(&path), &own.dictionary) == self.place.add;
            if !binding.is_some_and(|own| own.object_id == id && is_ours(&own)) {
                self.plan.bindings.push((path.clone(), binding_to(&self.place.add, &path, id)));
            }
            ids.push(id);
            paths.push(path);
        }
        self.plan.dictionary.reserve_object_ids(last_id);
        Ok(())
    }

    /// Its file, and the binding that the file has.
    fn find_table(&self, table: &Table) -> Result<(PathBuf, Option<Binding>)> {
        if table.table_encryption {
            fail!(AE_TABLE_ENCRYPTED, "it is encrypted; decrypt it with the vendor's tools first");
        }
        // A copy of the dictionary would take the original's table.
        if is_absolute(&table.table_relative_path) {
            let path = &table.table_relative_path;
            return Err(contradiction(format!("its path, {path}, is absolute; move it to the dictionary's drive")));
        }
        let path = self.place.locate(&table.table_relative_path);
        let binding = read_binding(&*self.place.os, &path)?;
        if let Some(owner) = binding.as_ref().and_then(|binding| self.place.other_owner(&path, binding)) {
            fail!(DEUCE_WRONG_DICTIONARY, "{} belongs to the dictionary {}", path.display(), owner.display());
        }
        let is_adt = table.table_type == u32::from(TableFormat::Adt.code());
        if let Some(id) = table.object_id.filter(|id| is_adt && binding.as_ref().map(|it| it.object_id) != Some(*id)) {
            let found = binding.map_or("is free".to_owned(), |own| format!("is bound as object {}", own.object_id));
            return Err(contradiction(format!("it is object {id}, but {} {found}", path.display())));
        }
        Ok((path, binding))
    }

    /// An absolute path is the old server's, so the file is sought beside its table and then beside the dictionary.
    fn find_index_file(&self, table: &Path, given: &str) -> Result<PathBuf> {
        let beside = |folder| resolve(&*self.place.os, folder, file_name_of(given));
        let candidates = match is_absolute(given) {
            true => vec![beside(folder_of(table)), beside(self.place.folder())],
            false => vec![self.place.locate(given)],
        };
        let found = candidates.into_iter().find(|path| self.place.exists(path));
        found.ok_or_else(|| contradiction(format!("its index file {given} is not beside it")))
    }

    fn add_table(&mut self, table: &Table, path: &Path, id: u32) -> Result<()> {
        let (name, inventory) = (&table.name, self.inventory);
        let Some(format) = TableFormat::from_code(table.table_type) else {
            return Err(contradiction(format!("its type, {}, is unknown", table.table_type)));
        };
        let oem =
            table.is_oem.or(if format.is_dbf() { self.options.is_oem } else { Some(false) }).ok_or_else(|| {
                contradiction("the dump does not say how programs open a DBF; say so with --oem or --ansi".to_owned())
            })?;
        let listed = inventory.index_files.iter().filter(|file| same_name(&file.parent, name));
        let index_files = listed.map(|file| self.find_index_file(path, &file.index_file_path));
        let index_files = index_files.collect::<Result<Vec<_>>>()?;
        let structure = self.inspect(path, format, oem, &index_files)?;
        for index in inventory.indexes.iter().filter(|index| same_name(&index.parent, name)) {
            structure.require_tag(&index.name)?;
        }
        for order in structure.orders.iter().filter(|order| order.is_full_text || order.segments.is_empty()) {
            let (tag, why) = (&order.definition.tag, "Deuce cannot make its keys");
            self.plan.report.warnings.push(format!("table \"{name}\" is read-only while it has the tag {tag}: {why}"));
        }
        if table.table_trans_free {
            let warning = format!("table \"{name}\" ignored transactions; now a rollback undoes its changes too");
            self.plan.report.warnings.push(warning);
        }

        let dictionary = &mut self.plan.dictionary;
        dictionary.add_table(name, &self.inspector.store.name_of(path), oem, &table.comment)?;
        dictionary.set_object_id(name, id)?;
        if format.is_dbf() {
            dictionary.set_table_format(name, format)?;
        }
        index_files.iter().try_for_each(|file| dictionary.add_index_file(name, &self.inspector.store.name_of(file)))?;
        if !table.table_primary_key.is_empty() {
            dictionary.set_primary_key(name, &structure.require_tag(&table.table_primary_key)?.definition.tag)?;
        }
        if table.table_permission_level != 0 {
            dictionary.set_permission_level(name, table.table_permission_level.into())?;
        }
        dictionary.enable_triggers(name, "", !table.triggers_disabled)?;
        super::objects::describe_table(dictionary, inventory, table)?;
        self.add_rules(table, &structure.layout)?;

        let mut header = [0; adt::HEADER_LENGTH];
        let read = |file: DiskFile| file.read_exact_at(0, &mut header).map(|()| adt::binding_bytes(&header));
        let binding = format.is_adt().then(|| DiskFile::open(&*self.place.os, path, Access::Read).and_then(read));
        let (path, binding) = (self.inspector.store.name_of(path), binding.transpose()?.unwrap_or_default());
        self.plan.originally_bound.push(BoundTable { path, object_id: id, binding });
        self.structures.insert(name.to_lowercase(), structure);
        Ok(())
    }

    fn inspect(&mut self, path: &Path, format: TableFormat, oem: bool, index_files: &[PathBuf]) -> Result<Structure> {
        let database = &mut self.inspector;
        let options = OpenOptions { read_only: true, exclusive: false, oem, format: Some(format) };
        let files = TableFiles { path: path.to_owned(), options, indexes: index_files.to_vec() };
        let cursor = files.open(database)?;
        let structure = Structure { layout: database.facts(cursor)?.layout, orders: database.orders(cursor)?, files };
        database.close(cursor).map(|()| structure)
    }

    fn add_rules(&mut self, table: &Table, layout: &Arc<Layout>) -> Result<()> {
        let mut columns: Vec<_> =
            self.inventory.columns.iter().filter(|it| same_name(&it.parent, &table.name)).collect();
        columns.sort_by_key(|column| column.field_num);
        check_columns(&columns, layout)?;
        let dictionary = &mut self.plan.dictionary;
        for (column, field) in columns.into_iter().zip(&layout.fields) {
            let rule = FieldRule {
                is_required: column.field_can_be_null == Some(false),
                default: column.field_default_value.clone(),
                minimum: column.field_min_value.clone(),
                maximum: column.field_max_value.clone(),
                message: column.field_validation_msg.clone(),
            };
            if rule != FieldRule::default() {
                dictionary.set_field_rule(&table.name, &field.name, &rule)?;
            }
            if !column.comment.is_empty() {
                dictionary.set_field_comment(&table.name, &field.name, &column.comment)?;
            }
            if !column.user_defined_prop.is_empty() {
                dictionary.set_field_user_defined(&table.name, &field.name, &column.user_defined_prop)?;
            }
        }
        let (expression, message) = (table.table_validation_expr.clone(), table.table_validation_msg.clone());
        let (validation, os) = (Validation { expression, message }, &self.place.os);
        FieldRules::compile(&dictionary.field_rules(&table.name), layout, os)?.with_validation(&validation, os)?;
        dictionary.set_validation(&table.name, &validation)
    }

    pub fn add_relations(&mut self) -> Result<()> {
        for relation in &self.inventory.relations {
            let mut add = || {
                let tag = |table, tag| self.structure(table)?.require_tag(tag).map(|it| it.definition.tag.clone());
                let relation = Relation {
                    name: relation.name.clone(),
                    parent: relation.ri_primary_table.clone(),
                    parent_tag: tag(&relation.ri_primary_table, &relation.ri_primary_index)?,
                    child: relation.ri_foreign_table.clone(),
                    child_tag: tag(&relation.ri_foreign_table, &relation.ri_foreign_index)?,
                    on_update: Action::from_number(relation.ri_updaterule.into())?,
                    on_delete: Action::from_number(relation.ri_deleterule.into())?,
                    no_parent_message: relation.ri_no_pkey_error.clone(),
                    cascade_message: relation.ri_cascade_error.clone(),
                };
                self.plan.dictionary.add_relation(&relation)?;
                self.try_relation(&relation)
            };
            add().map_err(|error| error.within(format_args!("integrity rule \"{}\"", relation.name)))?;
        }
        Ok(())
    }

    /// Like a tag whose keys Deuce cannot make, a rule that it cannot enforce leaves the tables readable.
    fn try_relation(&mut self, relation @ Relation { name, parent, child, .. }: &Relation) -> Result<()> {
        let files = (self.structure(parent)?.files.clone(), self.structure(child)?.files.clone());
        let database = &mut self.inspector;
        let cursors = (files.0.open(database)?, files.1.open(database)?);
        if let Err(error) = database.require_bond(relation, cursors) {
            let why = error.found_in_content()?;
            self.plan.report.warnings.push(format!(
                "tables \"{parent}\" and \"{child}\" are read-only while they have the integrity rule \"{name}\": {why}"
            ));
        }
        database.close(cursors.0).and(database.close(cursors.1))
    }
}

/// The types of a DBF are left out, since the vendor may list them by other numbers than its header gives.
fn check_columns(columns: &[&Column], layout: &Layout) -> Result<()> {
    if columns.len() != layout.fields.len() {
        let (listed, found) = (columns.len(), layout.fields.len());
        return Err(contradiction(format!("the dictionary lists {listed} columns, but the file has {found}")));
    }
    for (number, (column, field)) in (1..).zip(columns.iter().zip(&layout.fields)) {
        let is_same_type = layout.format.is_dbf() || column.field_type == field.kind.code();
        if column.field_num != number || !same_name(&column.name, &field.name) || !is_same_type {
            let Column { field_num, name, field_type, .. } = column;
            return Err(contradiction(format!(
                "the dictionary has \"{name}\" of type {field_type} as column {field_num}, \
                 but the file has \"{}\" of type {} as column {number}",
                field.name,
                field.kind.code()
            )));
        }
    }
    Ok(())
}
