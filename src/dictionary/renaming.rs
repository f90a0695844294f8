//! Renaming an object, with all that refers to it. The texts of views and scripts stay as they are.

use super::{ADMINISTRATOR, Dictionary, Object, built_in_group, check_name, kind, same_name};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, AE_INVALID_OBJECT_NAME};
use crate::error::Result;
use crate::fail;

/// SQL finds these by a bare name in one place, so they share their names.
const SOURCES: [&str; 3] = [kind::TABLE, kind::VIEW, kind::LINK];

impl Dictionary {
    /// Both names are whole: `table::trigger`, `package.function`. Replication objects must have their ids stored.
    pub fn rename(&mut self, kind: &str, old: &str, new: &str) -> Result<()> {
        let is_grantee = [kind::USER, kind::GROUP].contains(&kind);
        if is_grantee && (same_name(old, ADMINISTRATOR) || built_in_group(old).is_some()) {
            fail!(AE_ILLEGAL_USER_OPERATION, "{old} is built in, and cannot be renamed");
        }
        let old = &self.require(kind, old)?.name.clone();
        check_name(kind, new)?;
        if !same_name(old, new) {
            self.claim_name(kind, new)?;
        }
        if kind == kind::USER {
            self.store_identity(old)?;
        }
        self.rename_one(kind, old, new)?;
        match kind {
            kind::TABLE => self.follow_table(old, new),
            kind::PACKAGE => self.follow_package(old, new)?,
            kind::PUBLICATION => {
                let is_child = |it: &&mut Object| [kind::ARTICLE, kind::SUBSCRIPTION].contains(&&*it.kind);
                let children = self.objects.iter_mut().filter(is_child).filter(|child| same_name(&child.key, old));
                children.for_each(|child| child.key = new.to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    fn claim_name(&mut self, kind: &str, name: &str) -> Result<()> {
        if kind == kind::GROUP && name.contains(';') {
            fail!(AE_INVALID_OBJECT_NAME, "the group name {name:?} has a semicolon, which divides lists of groups");
        }
        if [kind::USER, kind::GROUP].contains(&kind) {
            return self.claim_grantee_name(kind, name);
        }
        let rivals = if SOURCES.contains(&kind) { &SOURCES[..] } else { &[kind] };
        if let Some(Object { kind, name, .. }) = rivals.iter().find_map(|kind| self.find(kind, name)) {
            fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a {} named \"{name}\"", kind.to_lowercase());
        }
        // Another program may have left rights on an earlier object of the name.
        self.forget_grants(kind, name);
        Ok(())
    }

    fn rename_one(&mut self, kind: &str, old: &str, new: &str) -> Result<()> {
        let object = self.require_mut(kind, old)?;
        object.name = new.to_owned();
        if object.data.contains_key("name") {
            let table = format!("{}::", object.text("table"));
            object.set_text("name", new.strip_prefix(&table).filter(|_| kind == kind::TRIGGER).unwrap_or(new));
        }
        self.rename_grants(kind, old, new);
        Ok(())
    }

    fn follow_table(&mut self, old: &str, new: &str) {
        let follow = |object: &mut Object, key: &str| {
            let names_it = same_name(&object.text(key), old);
            names_it.then(|| object.set_text(key, new)).is_some()
        };
        let articles = self.objects.iter().filter(|object| object.is(kind::ARTICLE, new));
        let taken_in: Vec<_> = articles.map(|article| article.key.clone()).collect();
        for object in &mut self.objects {
            match object.kind.as_str() {
                kind::INDEX_FILE | kind::FIELD_PROPERTY if same_name(&object.name, old) => object.name = new.to_owned(),
                kind::TRIGGER if same_name(&object.text("table"), old) => {
                    object.set_text("table", new);
                    object.name = format!("{new}::{}", object.text("name"));
                }
                kind::RELATION => {
                    follow(object, "parent");
                    follow(object, "child");
                }
                // The vendor's calls know an article by its table's name.
                kind::ARTICLE => {
                    let is_free = !taken_in.iter().any(|publication| same_name(publication, &object.key));
                    if follow(object, "source_table") && same_name(&object.name, old) && is_free {
                        object.name = new.to_owned();
                    }
                }
                kind::DATABASE_PROPERTY => {
                    if let Some((owner, key)) = object.name.rsplit_once('.')
                        && same_name(owner, &format!("tableprop.{old}"))
                    {
                        object.name = format!("tableprop.{new}.{key}");
                    }
                }
                _ => {}
            }
        }
    }

    fn follow_package(&mut self, old: &str, new: &str) -> Result<()> {
        if new.contains('.') {
            fail!(AE_INVALID_OBJECT_NAME, "the package name {new:?} has a dot, which comes before a function's name");
        }
        for name in self.functions_of(old) {
            let renamed = format!("{new}{}", &name[name.find('.').unwrap_or_default()..]);
            self.rename(kind::FUNCTION, &name, &renamed)?;
        }
        Ok(())
    }

    /// Their whole names.
    pub fn functions_of(&self, package: &str) -> Vec<String> {
        let names = self.objects_of(kind::FUNCTION).map(|function| &function.name);
        names.filter(|name| name.split_once('.').is_some_and(|(own, _)| same_name(own, package))).cloned().collect()
    }
}
