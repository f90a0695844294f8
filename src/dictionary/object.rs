//! One record of the dictionary, and the rules for names.

use serde_json::{Map, Value as Json};

use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_PROPERTY_LENGTH};
use crate::error::Result;
use crate::fail;

/// The vendor's `ADS_DD_MAX_OBJECT_NAME_LEN`.
pub const NAME_LIMIT_CHARACTERS: usize = 200;
/// With its terminator, a text must fit the vendor's `ADS_DD_MAX_PROPERTY_LEN`.
pub const TEXT_LIMIT_BYTES: usize = 0xFFFD;

/// The values of `OBJ_TYPE` that have a meaning here.
pub mod kind {
    pub const ARTICLE: &str = "Article";
    pub const DATABASE_PROPERTY: &str = "DbProp";
    pub const FIELD_PROPERTY: &str = "FieldProp";
    pub const FUNCTION: &str = "Function";
    pub const GROUP: &str = "Group";
    pub const INDEX_FILE: &str = "Index";
    pub const LINK: &str = "Link";
    pub const MEMBER: &str = "Member";
    pub const PACKAGE: &str = "Package";
    pub const PERMISSION: &str = "Perm";
    pub const PROCEDURE: &str = "Proc";
    pub const PUBLICATION: &str = "Publication";
    pub const RELATION: &str = "RI";
    pub const SUBSCRIPTION: &str = "Subscription";
    pub const TABLE: &str = "Table";
    pub const TRIGGER: &str = "Trigger";
    pub const USER: &str = "User";
    pub const VIEW: &str = "View";
}

/// It has no `Debug`, because the data of an OpenADS user holds a plain password.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub kind: String,
    pub name: String,
    /// A path or a second name, by the kind.
    pub key: String,
    pub data: Map<String, Json>,
}

impl Object {
    pub fn new(kind: &str, name: &str, key: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), key: key.to_owned(), data: Map::new() }
    }

    pub fn is(&self, kind: &str, name: &str) -> bool {
        self.kind == kind && same_name(&self.name, name)
    }

    /// Empty when the key is missing. OpenADS's imports leave NULs in texts, which are dropped.
    pub fn text(&self, key: &str) -> String {
        match self.data.get(key) {
            None | Some(Json::Null) => String::new(),
            Some(Json::String(text)) => text.replace('\0', ""),
            Some(other) => other.to_string(),
        }
    }

    /// An empty text removes the key.
    pub fn set_text(&mut self, key: &str, text: &str) {
        if text.is_empty() {
            self.data.remove(key);
        } else {
            self.data.insert(key.to_owned(), text.into());
        }
    }
}

/// Names match in any letter case.
pub fn same_name(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(other);
    }
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}

/// Whether a new object of this kind may have this name.
pub fn check_name(kind: &str, name: &str) -> Result<()> {
    let kind = kind.to_lowercase();
    let length = name.chars().count();
    if length == 0 || length > NAME_LIMIT_CHARACTERS {
        fail!(AE_INVALID_OBJECT_NAME, "the {kind} name has {length} characters; it needs 1 to {NAME_LIMIT_CHARACTERS}");
    }
    if name.trim() != name || name.contains(char::is_control) {
        fail!(AE_INVALID_OBJECT_NAME, "the {kind} name {name:?} has a control character, or a space at one end");
    }
    Ok(())
}

/// Whether a property can hold this text, and give it back whole.
pub fn check_text(what: &str, text: &str) -> Result<()> {
    if text.len() > TEXT_LIMIT_BYTES {
        fail!(AE_INVALID_PROPERTY_LENGTH, "the {what} has {} bytes; the limit is {TEXT_LIMIT_BYTES}", text.len());
    }
    if text.contains('\0') {
        fail!(AE_INVALID_PROPERTY_LENGTH, "the {what} holds a NUL character, which would end it early");
    }
    Ok(())
}
