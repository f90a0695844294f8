//! The rules of referential integrity, as they are stored.

use serde_json::json;

use super::{Dictionary, Object, check_name, check_text, kind, missing, same_name};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_RI_RULE_EXISTS};
use crate::error::Result;
use crate::fail;
pub use crate::storage::{Action, Relation};

/// OpenADS stores the vendor's number, or after an import a word.
fn action_of(stored: &str) -> Action {
    match stored.trim().to_ascii_lowercase().as_str() {
        "1" | "cascade" => Action::Cascade,
        "2" | "restrict" => Action::Restrict,
        "3" | "setnull" => Action::SetNull,
        "4" => Action::SetDefault,
        _ => Action::Unknown,
    }
}

pub(super) fn read(object: &Object) -> Relation {
    Relation {
        name: object.name.clone(),
        parent: object.text("parent"),
        parent_tag: object.text("parent_tag"),
        child: object.text("child"),
        child_tag: object.text("child_tag"),
        on_update: action_of(&object.text("upd")),
        on_delete: action_of(&object.text("del")),
        no_parent_message: object.text("no_parent_msg"),
        cascade_message: object.text("cascade_msg"),
    }
}

impl Dictionary {
    pub fn relations(&self) -> Vec<Relation> {
        self.objects_of(kind::RELATION).map(read).collect()
    }

    pub fn relation(&self, name: &str) -> Result<Relation> {
        self.find(kind::RELATION, name).map(read).ok_or_else(|| missing("integrity rule", name))
    }

    /// Those in which the table is the parent, the child or both.
    pub fn relations_of(&self, table: &str) -> Vec<Relation> {
        let has_it = |object: &&Object| ["parent", "child"].iter().any(|key| same_name(&object.text(key), table));
        self.objects_of(kind::RELATION).filter(has_it).map(read).collect()
    }

    pub fn is_parent(&self, table: &str) -> bool {
        self.objects_of(kind::RELATION).any(|object| same_name(&object.text("parent"), table))
    }

    /// Whether the rule says all that is needed to enforce it. One that OpenADS wrote may not.
    pub fn is_enforceable(&self, relation: &Relation) -> bool {
        [relation.on_update, relation.on_delete].iter().all(|action| *action != Action::Unknown)
            && [&relation.parent_tag, &relation.child_tag].iter().all(|tag| !tag.is_empty())
            && [&relation.parent, &relation.child].iter().all(|table| self.find(kind::TABLE, table).is_some())
    }

    /// The caller knows that the tags match, that the rows obey the rule, and that nobody has its tables open.
    pub fn add_relation(&mut self, relation: &Relation) -> Result<()> {
        let name = &relation.name;
        check_name("integrity rule", name)?;
        if self.find(kind::RELATION, name).is_some() {
            fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has an integrity rule named \"{name}\"");
        }
        let data = json!({
            "parent": self.require(kind::TABLE, &relation.parent)?.name,
            "child": self.require(kind::TABLE, &relation.child)?.name,
            "parent_tag": relation.parent_tag,
            "child_tag": relation.child_tag,
            "upd": (relation.on_update as u16).to_string(),
            "del": (relation.on_delete as u16).to_string(),
        });
        let mut object =
            Object { data: data.as_object().cloned().unwrap_or_default(), ..Object::new(kind::RELATION, name, "") };
        for (key, text) in [("no_parent_msg", &relation.no_parent_message), ("cascade_msg", &relation.cascade_message)]
        {
            check_text("message", text)?;
            object.set_text(key, text);
        }
        self.objects.push(object);
        Ok(())
    }

    pub fn remove_relation(&mut self, name: &str) -> Result<()> {
        self.relation(name)?;
        self.drop_object(kind::RELATION, name)
    }

    /// Refuses to let a tag go, or change, on which a rule depends.
    pub fn require_unrelated_tag(&self, table: &str, tag: &str) -> Result<()> {
        let is_it = |own_table: &str, own_tag: &str| same_name(own_table, table) && same_name(own_tag, tag);
        let needs_it = |it: &Relation| is_it(&it.parent, &it.parent_tag) || is_it(&it.child, &it.child_tag);
        let Some(Relation { name, .. }) = self.relations_of(table).into_iter().find(needs_it) else { return Ok(()) };
        fail!(AE_RI_RULE_EXISTS, "the integrity rule \"{name}\" needs tag {tag} of table \"{table}\"; drop it first")
    }

    /// Refuses another primary key, or none, for a parent.
    pub fn require_unrelated_key(&self, table: &str) -> Result<()> {
        match self.require_table(table)?.primary_key.filter(|_| self.is_parent(table)) {
            Some(tag) => self.require_unrelated_tag(table, &tag),
            None => Ok(()),
        }
    }
}
