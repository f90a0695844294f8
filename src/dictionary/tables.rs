//! The dictionary's tables and their index files.

use super::{Dictionary, Object, check_name, check_text, kind, same_name};
use crate::codes::{AE_DD_REQUEST_NOT_COMPLETED, AE_INVALID_OBJECT_NAME, AE_INVALID_PATH, AE_RI_RULE_EXISTS};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::TableFormat;
use crate::os::paths::has_extension;
use crate::storage::OpenOptions;

const OBJECT_ID: &str = "object_id";
const OEM: &str = "oem";
const TABLE_TYPE: &str = "table_type";
const PRIMARY_KEY: &str = "pk";
const VERSIONED_BY: &str = "versioned_by";
const COMMENT: &str = "comment";
/// A database property. It outlives the tables, so that no id is given out twice.
const LAST_OBJECT_ID: &str = "deuce_last_object_id";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableEntry {
    pub name: String,
    /// As it was given: normally relative to the dictionary.
    pub path: String,
    /// Never 0, never changed and never reused.
    pub object_id: u32,
    pub oem: bool,
    /// When unset, the file decides.
    pub format: Option<TableFormat>,
    pub index_files: Vec<String>,
    /// The name of a tag.
    pub primary_key: Option<String>,
    pub comment: String,
    /// The identity under which rows get versions, once a `LATEST_WINS` subscription has written to the table.
    pub versioned_by: Vec<String>,
}

impl TableEntry {
    /// The dictionary decides the character set, and the format if it has one. A DBF without memos does not show
    /// that it is Clipper's, so there the program's word counts.
    pub fn options(&self, asked: OpenOptions) -> OpenOptions {
        let is_clipper = |format: &TableFormat| *format == TableFormat::Ntx && has_extension(self.path.as_ref(), "dbf");
        OpenOptions { oem: self.oem, format: self.format.or(asked.format.filter(is_clipper)), ..asked }
    }
}

impl Dictionary {
    pub fn tables(&self) -> Vec<TableEntry> {
        self.objects_of(kind::TABLE).map(|table| self.entry(table)).collect()
    }

    pub fn table(&self, name: &str) -> Option<TableEntry> {
        self.require_table(name).ok()
    }

    pub fn require_table(&self, name: &str) -> Result<TableEntry> {
        Ok(self.entry(self.require(kind::TABLE, name)?))
    }

    fn entry(&self, table: &Object) -> TableEntry {
        let indexes = self.objects.iter().filter(|object| object.is(kind::INDEX_FILE, &table.name));
        TableEntry {
            name: table.name.clone(),
            path: table.key.clone(),
            object_id: object_id(table),
            oem: table.data.get(OEM).is_some_and(|flag| *flag == true),
            format: table.data.get(TABLE_TYPE).and_then(|name| serde_json::from_value(name.clone()).ok()),
            index_files: indexes.map(|index| index.key.clone()).collect(),
            primary_key: Some(table.text(PRIMARY_KEY)).filter(|tag| !tag.is_empty()),
            comment: table.text(COMMENT),
            versioned_by: table
                .data
                .get(VERSIONED_BY)
                .and_then(|names| serde_json::from_value(names.clone()).ok())
                .unwrap_or_default(),
        }
    }

    pub fn add_table(&mut self, name: &str, path: &str, oem: bool, comment: &str) -> Result<TableEntry> {
        check_name(kind::TABLE, name)?;
        check_path(path)?;
        check_text("comment", comment)?;
        if let Some(other) = self.find(kind::TABLE, name).or_else(|| self.find(kind::VIEW, name)) {
            let (kind, name) = (other.kind.to_lowercase(), &other.name);
            fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a {kind} named \"{name}\"");
        }
        if let Some(other) = self.objects_of(kind::TABLE).find(|table| same_path(&table.key, path)) {
            fail!(AE_DD_REQUEST_NOT_COMPLETED, "{path} is already in the dictionary, as \"{}\"", other.name);
        }
        let mut table = Object::new(kind::TABLE, name, path);
        table.data.insert(OBJECT_ID.to_owned(), self.take_object_id()?.into());
        table.data.insert(OEM.to_owned(), oem.into());
        table.set_text(COMMENT, comment);
        let entry = self.entry(&table);
        self.objects.push(table);
        Ok(entry)
    }

    /// Also removes what belongs to the table, so that a later table of its name inherits nothing.
    pub fn remove_table(&mut self, name: &str) -> Result<()> {
        self.require(kind::TABLE, name)?;
        let names_it = |object: &Object, key: &str| same_name(&object.text(key), name);
        if let Some(article) = self.objects_of(kind::ARTICLE).find(|article| names_it(article, "source_table")) {
            fail!(
                AE_DD_REQUEST_NOT_COMPLETED,
                "table \"{name}\" is published: first drop article \"{}\" of publication \"{}\"",
                article.name,
                article.key
            );
        }
        let binds_another = |rule: &&Object| names_it(rule, "parent") && !names_it(rule, "child");
        if let Some(rule) = self.objects_of(kind::RELATION).find(binds_another) {
            fail!(AE_RI_RULE_EXISTS, "table \"{name}\" is the parent in the integrity rule \"{}\"", rule.name);
        }
        let property_prefix = format!("tableprop.{}.", name.to_lowercase());
        self.remove(|object| match object.kind.as_str() {
            kind::TABLE | kind::INDEX_FILE | kind::FIELD_PROPERTY => same_name(&object.name, name),
            kind::PERMISSION => same_name(&object.name, name) && object.text("obj_type") == kind::TABLE,
            kind::TRIGGER => names_it(object, "table"),
            kind::RELATION => names_it(object, "child"),
            kind::DATABASE_PROPERTY => object.name.to_lowercase().starts_with(&property_prefix),
            _ => false,
        });
        Ok(())
    }

    /// Does nothing when the table has the file already.
    pub fn add_index_file(&mut self, table: &str, path: &str) -> Result<()> {
        self.index_file(table, path).map(drop)
    }

    pub fn set_index_file_comment(&mut self, table: &str, path: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        self.index_file(table, path)?.set_text(COMMENT, comment);
        Ok(())
    }

    fn index_file(&mut self, table: &str, path: &str) -> Result<&mut Object> {
        check_path(path)?;
        let new = Object::new(kind::INDEX_FILE, &self.require(kind::TABLE, table)?.name, path);
        Ok(self.find_or_add(|object| object.is(kind::INDEX_FILE, table) && same_path(&object.key, path), new))
    }

    pub fn remove_index_file(&mut self, table: &str, path: &str) {
        self.remove(|object| object.is(kind::INDEX_FILE, table) && same_path(&object.key, path));
    }

    /// For files that were moved. `index_files` is in the order of the table's entry, and `None` keeps a path.
    pub fn set_table_files(&mut self, table: &str, path: Option<&str>, index_files: &[Option<String>]) -> Result<()> {
        if let Some(path) = path {
            path.clone_into(&mut self.require_mut(kind::TABLE, table)?.key);
        }
        for (object, path) in self.objects.iter_mut().filter(|it| it.is(kind::INDEX_FILE, table)).zip(index_files) {
            path.iter().for_each(|path| object.key.clone_from(path));
        }
        Ok(())
    }

    /// An empty `tag` leaves the table without a primary key. The caller knows that the tag exists.
    pub fn set_primary_key(&mut self, table: &str, tag: &str) -> Result<()> {
        if !same_name(&self.require(kind::TABLE, table)?.text(PRIMARY_KEY), tag) {
            self.require_unrelated_key(table)?;
        }
        self.require_mut(kind::TABLE, table)?.set_text(PRIMARY_KEY, tag);
        Ok(())
    }

    pub fn set_table_format(&mut self, table: &str, format: TableFormat) -> Result<()> {
        self.require_mut(kind::TABLE, table)?.data.insert(TABLE_TYPE.to_owned(), serde_json::json!(format));
        Ok(())
    }

    pub fn set_versioned_by(&mut self, table: &str, identity: &[String]) -> Result<()> {
        self.require_mut(kind::TABLE, table)?.data.insert(VERSIONED_BY.to_owned(), identity.into());
        Ok(())
    }

    /// Moves the properties of each field to the name that `follow` gives it, or drops them with it.
    pub fn follow_fields(&mut self, table: &str, follow: impl Fn(&str) -> Option<String>) {
        self.follow_column_grants(table, &follow);
        self.remove(|object| object.is(kind::FIELD_PROPERTY, table) && follow(&object.key).is_none());
        for object in self.objects.iter_mut().filter(|object| object.is(kind::FIELD_PROPERTY, table)) {
            object.key = follow(&object.key).unwrap_or_default();
        }
    }

    pub fn set_table_comment(&mut self, table: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        self.require_mut(kind::TABLE, table)?.set_text(COMMENT, comment);
        Ok(())
    }

    /// For an import, whose tables keep the ids that their headers hold.
    pub fn set_object_id(&mut self, table: &str, id: u32) -> Result<()> {
        self.require_mut(kind::TABLE, table)?.data.insert(OBJECT_ID.to_owned(), id.into());
        Ok(())
    }

    /// Later tables get ids above `last`.
    pub fn reserve_object_ids(&mut self, last: u32) {
        self.set_property(LAST_OBJECT_ID, &last.to_string());
    }

    /// Gives ids to the tables that OpenADS added. Every reader of the same bytes gives the same ones.
    pub(super) fn number_tables(&mut self) -> Result<()> {
        let is_unnumbered = |object: &Object| object.kind == kind::TABLE && object_id(object) == 0;
        for index in 0..self.objects.len() {
            if is_unnumbered(&self.objects[index]) {
                let id = self.take_object_id()?;
                self.objects[index].data.insert(OBJECT_ID.to_owned(), id.into());
            }
        }
        Ok(())
    }

    fn take_object_id(&mut self) -> Result<u32> {
        let recorded = self.property(LAST_OBJECT_ID).parse().unwrap_or(0);
        let id = self.objects_of(kind::TABLE).map(object_id).fold(recorded, u32::max).checked_add(1);
        let id = id.ok_or_else(|| Error::new(AE_DD_REQUEST_NOT_COMPLETED, "the dictionary has no table ids left"))?;
        self.set_property(LAST_OBJECT_ID, &id.to_string());
        Ok(id)
    }
}

fn object_id(table: &Object) -> u32 {
    table.data.get(OBJECT_ID).and_then(|id| id.as_u64()?.try_into().ok()).unwrap_or(0)
}

fn check_path(path: &str) -> Result<()> {
    if path.is_empty() {
        fail!(AE_INVALID_PATH, "the path is empty");
    }
    check_text("path", path)
}

fn same_path(one: &str, other: &str) -> bool {
    same_name(&one.replace('\\', "/"), &other.replace('\\', "/"))
}
