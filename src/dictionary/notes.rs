//! What the dictionary keeps for its programs: versions, folders, default indexes and the like. The keys are OpenADS's
//! where it has any.

use super::{Dictionary, Object, check_text, kind, same_name};
use crate::codes::AE_INVALID_PROPERTY_LENGTH;
use crate::error::Result;
use crate::fail;

const DEFAULT_TABLE_PATH: &str = "prop_3";
const TEMPORARY_TABLE_PATH: &str = "prop_12";
const VERSION: [&str; 2] = ["prop_14", "prop_15"];
const NO_LIBRARY_CACHE: &str = "deuce_no_dll_cache";
/// OpenADS's holds text, and ours any bytes, in hexadecimal.
const USER_DEFINED_TEXT: &str = "user_defined";
const USER_DEFINED: &str = "deuce_user_defined";
const DIAGRAM_POSITION: &str = "deuce_ri_xy";
const DEFAULT_INDEX: &str = "default_idx";
/// By the tags in lower case.
const INDEX_COMMENTS: &str = "deuce_index_comments";
const AUTO_CREATE: &str = "auto_create";
const STRUCTURE: &str = "deuce_structure";

#[derive(Clone, Copy)]
pub enum TableNumber {
    Caching,
    MemoBlockSize,
}

impl TableNumber {
    fn key(self) -> &'static str {
        match self {
            Self::Caching => "caching",
            Self::MemoBlockSize => "memo_block_size",
        }
    }
}

/// OpenADS stores a number as text or as raw bytes.
fn number_of(stored: &str) -> u16 {
    match stored.as_bytes() {
        [raw @ ..b' '] => (*raw).into(),
        _ => stored.trim().parse().unwrap_or(0),
    }
}

fn text_of(number: u16) -> String {
    if number == 0 { String::new() } else { number.to_string() }
}

fn hex_of(bytes: &[u8]) -> Result<String> {
    if bytes.len() > u16::MAX.into() {
        fail!(AE_INVALID_PROPERTY_LENGTH, "a property may have {} bytes", u16::MAX);
    }
    Ok(hex::encode(bytes))
}

impl Dictionary {
    /// The program's own: major and minor.
    pub fn version(&self) -> (u16, u16) {
        VERSION.map(|key| number_of(&self.property(key))).into()
    }

    pub fn set_version(&mut self, major: u16, minor: u16) {
        VERSION.into_iter().zip([major, minor]).for_each(|(key, number)| self.set_property(key, &text_of(number)));
    }

    /// The folder of new tables. A relative one starts at the dictionary's, which an empty one is.
    pub fn default_table_path(&self) -> String {
        self.property(DEFAULT_TABLE_PATH)
    }

    pub fn set_default_table_path(&mut self, path: &str) -> Result<()> {
        check_text("path", path).map(|()| self.set_property(DEFAULT_TABLE_PATH, path))
    }

    /// It is only read back, since temporary tables have no files with names.
    pub fn temporary_table_path(&self) -> String {
        self.property(TEMPORARY_TABLE_PATH)
    }

    pub fn set_temporary_table_path(&mut self, path: &str) -> Result<()> {
        check_text("path", path).map(|()| self.set_property(TEMPORARY_TABLE_PATH, path))
    }

    /// It is only read back, since no library is loaded.
    pub fn caches_libraries(&self) -> bool {
        self.property(NO_LIBRARY_CACHE).is_empty()
    }

    pub fn set_caches_libraries(&mut self, caches: bool) {
        self.set_property(NO_LIBRARY_CACHE, if caches { "" } else { "1" });
    }

    /// An empty `kind` means the database.
    pub fn user_defined(&self, kind: &str, name: &str) -> Vec<u8> {
        let (own, text) = match self.find(kind, name) {
            _ if kind.is_empty() => (self.property(USER_DEFINED), String::new()),
            Some(object) => (object.text(USER_DEFINED), object.text(USER_DEFINED_TEXT)),
            None => return Vec::new(),
        };
        if own.is_empty() { text.into_bytes() } else { hex::decode(own).unwrap_or_default() }
    }

    pub fn set_user_defined(&mut self, kind: &str, name: &str, bytes: &[u8]) -> Result<()> {
        let stored = hex_of(bytes)?;
        if kind.is_empty() {
            self.set_property(USER_DEFINED, &stored);
        } else {
            let object = self.require_mut(kind, name)?;
            object.set_text(USER_DEFINED, &stored);
            object.set_text(USER_DEFINED_TEXT, "");
        }
        Ok(())
    }

    /// Changes one text of an object. An empty one removes the key.
    pub fn set_object_text(&mut self, kind: &str, name: &str, key: &str, text: &str) -> Result<()> {
        check_text(key, text)?;
        self.require_mut(kind, name)?.set_text(key, text);
        Ok(())
    }

    fn table_text(&self, table: &str, key: &str) -> String {
        self.find(kind::TABLE, table).map(|object| object.text(key)).unwrap_or_default()
    }

    /// 0 when it is not set.
    pub fn table_number(&self, table: &str, which: TableNumber) -> u16 {
        number_of(&self.table_text(table, which.key()))
    }

    pub fn set_table_number(&mut self, table: &str, which: TableNumber, number: u16) -> Result<()> {
        self.set_object_text(kind::TABLE, table, which.key(), &text_of(number))
    }

    /// Where a tool draws the table in its diagram of integrity rules.
    pub fn diagram_position(&self, table: &str) -> Vec<u8> {
        hex::decode(self.table_text(table, DIAGRAM_POSITION)).unwrap_or_default()
    }

    pub fn set_diagram_position(&mut self, table: &str, bytes: &[u8]) -> Result<()> {
        self.set_object_text(kind::TABLE, table, DIAGRAM_POSITION, &hex_of(bytes)?)
    }

    /// The name of a tag, or empty.
    pub fn default_index(&self, table: &str) -> String {
        self.table_text(table, DEFAULT_INDEX)
    }

    /// The caller knows that the tag exists.
    pub fn set_default_index(&mut self, table: &str, tag: &str) -> Result<()> {
        self.set_object_text(kind::TABLE, table, DEFAULT_INDEX, tag)
    }

    pub fn index_comment(&self, table: &str, tag: &str) -> String {
        let comments = self.find(kind::TABLE, table).and_then(|object| object.data.get(INDEX_COMMENTS));
        comments.and_then(|all| all.get(tag.to_lowercase())?.as_str()).unwrap_or_default().to_owned()
    }

    pub fn set_index_comment(&mut self, table: &str, tag: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        let data = &mut self.require_mut(kind::TABLE, table)?.data;
        let mut comments = data.remove(INDEX_COMMENTS).and_then(|all| all.as_object().cloned()).unwrap_or_default();
        comments.remove(&tag.to_lowercase());
        comments.extend((!comment.is_empty()).then(|| (tag.to_lowercase(), comment.into())));
        data.extend((!comments.is_empty()).then(|| (INDEX_COMMENTS.to_owned(), comments.into())));
        Ok(())
    }

    /// For a tag that is gone, so that a later one of its name inherits nothing.
    pub fn forget_index(&mut self, table: &str, tag: &str) -> Result<()> {
        if self.require_table(table)?.primary_key.is_some_and(|key| same_name(&key, tag)) {
            self.set_primary_key(table, "")?;
        }
        if same_name(&self.default_index(table), tag) {
            self.set_default_index(table, "")?;
        }
        self.set_index_comment(table, tag, "")
    }

    pub fn is_auto_created(&self, table: &str) -> bool {
        let stored = self.table_text(table, AUTO_CREATE).to_lowercase();
        matches!(stored.trim(), "1" | "\u{1}" | "t" | "true" | "y" | "yes" | "on")
    }

    /// Either way, the structure that was recorded is forgotten.
    pub fn set_auto_created(&mut self, table: &str, is_on: bool) -> Result<()> {
        self.set_object_text(kind::TABLE, table, STRUCTURE, "")?;
        self.set_object_text(kind::TABLE, table, AUTO_CREATE, if is_on { "1" } else { "" })
    }

    /// What auto-creation makes the table's files from.
    pub fn structure(&self, table: &str) -> Option<&serde_json::Value> {
        self.find(kind::TABLE, table)?.data.get(STRUCTURE)
    }

    pub fn set_structure(&mut self, table: &str, structure: serde_json::Value) -> Result<()> {
        self.require_mut(kind::TABLE, table)?.data.insert(STRUCTURE.to_owned(), structure);
        Ok(())
    }
}

impl Object {
    pub const IN_LIBRARY: u32 = 1;
    pub const IN_COM_OBJECT: u32 = 2;
    pub const IN_SCRIPT: u32 = 4;
    pub const VARYING_OUTPUT: u32 = 0x1000;

    /// Of a procedure: the vendor's bits for where its code is.
    pub fn invoke_option(&self) -> u32 {
        let place = match self.text("invoke_option").parse::<u32>() {
            _ if self.text("container").trim().is_empty() => Self::IN_SCRIPT,
            Ok(option) if option & Self::IN_COM_OBJECT != 0 => Self::IN_COM_OBJECT,
            _ => Self::IN_LIBRARY,
        };
        place | if self.text("varying_output") == "true" { Self::VARYING_OUTPUT } else { 0 }
    }
}
