//! The `Perm` objects: what each user and group was granted. Whether the caller may grant it is not asked here.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Dictionary, Held, Object, PermissionLevel, Rights, SECURABLE_KINDS, Securable, kind, same_name};
use crate::codes::{AE_INVALID_OBJECT_PERMISSION, AE_INVALID_PROPERTY};
use crate::error::Result;
use crate::fail;

const OBJECT_TYPE: &str = "obj_type";
/// OpenADS's key. It holds the rights whose bits mean the same to both.
const BITMASK: &str = "bitmask";
const SHARED_BITS: Rights = Rights(Rights::ON_ROWS.0 | Rights::EXECUTE.0);
const OPENADS_GRANT: u32 = 0x80;
const OPENADS_EVERYTHING: u32 = 0x8000_0000;
const OTHER_RIGHTS: &str = "deuce_rights";
const GRANTABLE: &str = "deuce_grantable";
const ISOLATED: &str = "deuce_no_inherit";
const COLUMNS: &str = "deuce_columns";
const PERMISSION_LEVEL: &str = "permission_level";

/// The `obj_type` and the name under which the rights on a thing are stored. Those on columns are with their table's.
pub(super) fn stored_as(on: Securable<'_>) -> (&str, &str) {
    let spelled = |kind| if kind == kind::PROCEDURE { "StoredProc" } else { kind };
    match on {
        Securable::Database => ("Database", "Database"),
        Securable::Object(kind, name) => (spelled(kind), name),
        Securable::Column(table, _) => (kind::TABLE, table),
        Securable::New(kind) => (spelled(kind), ""),
    }
}

pub(super) fn is_grant_on(object: &Object, on: Securable) -> bool {
    let (object_type, name) = stored_as(on);
    object.is(kind::PERMISSION, name) && same_name(&object.text(OBJECT_TYPE), object_type)
}

/// One `Perm` object.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Grant {
    /// Without `INHERIT`.
    held: Held,
    pub is_isolated: bool,
    /// The columns whose rights differ from the table's, by their names in lower case.
    pub columns: BTreeMap<String, Held>,
}

impl Grant {
    pub fn object_type(object: &Object) -> String {
        object.text(OBJECT_TYPE)
    }

    pub fn read(object: &Object) -> Self {
        // OpenADS may write the highest bit as a sign.
        let number = |key| object.text(key).trim().parse::<i64>().unwrap_or(0) as u32;
        let bitmask = number(BITMASK);
        let mut rights = (Rights(bitmask) & SHARED_BITS) | Rights(number(OTHER_RIGHTS));
        if bitmask & OPENADS_EVERYTHING != 0 {
            rights = rights | SHARED_BITS | Rights::ACCESS;
        }
        let grantable = if bitmask & OPENADS_GRANT != 0 { rights } else { Rights(number(GRANTABLE)) & rights };
        let columns = object.data.get(COLUMNS).and_then(|columns| columns.as_object()).into_iter().flatten();
        let columns = columns.map(|(name, pair)| {
            let [rights, grantable] = [0, 1].map(|index| Rights(pair[index].as_u64().unwrap_or(0) as u32));
            (name.to_lowercase(), Held { rights, grantable })
        });
        Self { held: Held { rights, grantable }, is_isolated: number(ISOLATED) != 0, columns: columns.collect() }
    }

    fn write(&self, object: &mut Object) {
        let Held { rights, grantable } = self.held;
        object.data.insert(BITMASK.to_owned(), (rights & SHARED_BITS).0.into());
        let columns = self.columns.iter().map(|(name, held)| (name.clone(), json!([held.rights.0, held.grantable.0])));
        let columns = serde_json::Value::Object(columns.collect());
        for (key, value, is_set) in [
            (OTHER_RIGHTS, (rights - SHARED_BITS).0.into(), !(rights - SHARED_BITS).is_empty()),
            (GRANTABLE, grantable.0.into(), !grantable.is_empty()),
            (ISOLATED, 1.into(), self.is_isolated),
            (COLUMNS, columns, !self.columns.is_empty()),
        ] {
            let _ = if is_set { object.data.insert(key.to_owned(), value) } else { object.data.remove(key) };
        }
    }

    pub fn held_on(&self, on: Securable) -> Held {
        match on {
            Securable::Column(_, name) if !self.columns.is_empty() => {
                self.columns.get(&name.to_lowercase()).copied().unwrap_or(self.held)
            }
            _ => self.held,
        }
        .within(on.applicable())
    }

    /// A change to a table is one to each of its columns as well.
    fn edit(&mut self, on: Securable, edit: &dyn Fn(Held) -> Held) {
        if let Securable::Column(_, name) = on {
            self.columns.insert(name.to_lowercase(), edit(self.held_on(on)));
        } else {
            let inherit = if self.is_isolated { Rights::NONE } else { Rights::INHERIT };
            let held = edit(Held { rights: self.held.rights | inherit, ..self.held });
            self.is_isolated = !held.rights.has(Rights::INHERIT);
            self.held = held.within(on.applicable() - Rights::INHERIT);
            self.columns.values_mut().for_each(|held| *held = edit(*held).within(Rights::ON_COLUMNS));
        }
        let usual = self.held.within(Rights::ON_COLUMNS);
        self.columns.retain(|_, held| *held != usual);
    }
}

impl Dictionary {
    /// Adds to what `grantee` has. The caller knows that a column exists.
    pub fn grant(&mut self, grantee: &str, on: Securable, rights: Rights, with_grant: bool) -> Result<()> {
        let grantable = if with_grant { rights } else { Rights::NONE };
        self.edit_grant(grantee, on, rights, &|held| held.with(Held { rights, grantable }))
    }

    /// With `only_grant_option` the rights stay, but can no longer be passed on.
    pub fn revoke(&mut self, grantee: &str, on: Securable, rights: Rights, only_grant_option: bool) -> Result<()> {
        let lost = if only_grant_option { Rights::NONE } else { rights };
        self.edit_grant(grantee, on, rights, &|held| Held {
            rights: held.rights - lost,
            grantable: held.grantable - rights,
        })
    }

    /// The rights that have a meaning for this grantee. A group inherits nothing.
    pub fn applicable_rights(&self, grantee: &str, on: Securable) -> Rights {
        if self.group(grantee).is_some() { on.applicable() - Rights::INHERIT } else { on.applicable() }
    }

    fn edit_grant(&mut self, grantee: &str, on: Securable, named: Rights, edit: &dyn Fn(Held) -> Held) -> Result<()> {
        let grantee = self.require_grantee(grantee)?;
        let name = self.require_securable(on)?;
        let stray = named - self.applicable_rights(&grantee, on);
        if !stray.is_empty() {
            fail!(AE_INVALID_OBJECT_PERMISSION, "{stray} is no right that \"{grantee}\" can have on {on}");
        }
        let is_it = |object: &Object| is_grant_on(object, on) && same_name(&object.key, &grantee);
        let mut new = Object::new(kind::PERMISSION, &name, &grantee);
        new.set_text(OBJECT_TYPE, stored_as(on).0);
        self.find_or_add(is_it, new);
        // OpenADS may have left several.
        for object in self.objects.iter_mut().filter(|object| is_it(object)) {
            let mut grant = Grant::read(object);
            grant.edit(on, edit);
            grant.write(object);
        }
        self.remove(|object| is_it(object) && Grant::read(object) == Grant::default());
        Ok(())
    }

    /// The name under which its rights are stored, as the dictionary spells it.
    pub fn require_securable(&self, on: Securable) -> Result<String> {
        Ok(match on {
            Securable::Object(kind::USER, name) => self.require_user(name)?,
            Securable::Object(kind::GROUP, name) => self.require_group(name)?,
            Securable::Object(kind, name) => self.require(kind, name)?.name.clone(),
            Securable::Column(table, _) => self.require(kind::TABLE, table)?.name.clone(),
            Securable::Database | Securable::New(_) => stored_as(on).1.to_owned(),
        })
    }

    /// The first object of this name that has rights of its own.
    pub fn securable_named<'n>(&self, name: &'n str) -> Result<Securable<'n>> {
        let mut candidates = SECURABLE_KINDS.into_iter().map(|(kind, _)| Securable::Object(kind, name));
        candidates.find(|on| self.require_securable(*on).is_ok()).ok_or_else(|| super::missing("object", name))
    }

    /// For an object that is dropped, so that a later one of its name inherits nothing.
    pub fn forget_grants(&mut self, kind: &str, name: &str) {
        self.remove(|object| is_grant_on(object, Securable::Object(kind, name)));
    }

    /// For an object that is renamed. That of a user or group takes its own rights and memberships along.
    pub fn rename_grants(&mut self, kind: &str, old: &str, new: &str) {
        let is_grantee = kind == kind::USER || kind == kind::GROUP;
        for object in &mut self.objects {
            if is_grant_on(object, Securable::Object(kind, old)) || kind == kind::USER && object.is(kind::MEMBER, old) {
                object.name = new.to_owned();
            }
            if is_grantee && [kind::PERMISSION, kind::MEMBER].contains(&&*object.kind) && same_name(&object.key, old) {
                object.key = new.to_owned();
            }
            if kind == kind::USER && same_name(&object.text(super::authority::DEFINER), old) {
                object.set_text(super::authority::DEFINER, new);
            }
        }
    }

    /// Moves the rights on each column to the name that `follow` gives it, or drops them with it.
    pub(super) fn follow_column_grants(&mut self, table: &str, follow: &dyn Fn(&str) -> Option<String>) {
        let is_wanted = |object: &Object| is_grant_on(object, Securable::table(table));
        for object in self.objects.iter_mut().filter(|object| is_wanted(object) && object.data.contains_key(COLUMNS)) {
            let mut grant = Grant::read(object);
            let followed = grant.columns.iter().filter_map(|(name, held)| Some((follow(name)?.to_lowercase(), *held)));
            grant.columns = followed.collect();
            grant.write(object);
        }
    }

    pub fn permission_level(&self, table: &str) -> PermissionLevel {
        let stored = self.find(kind::TABLE, table).map(|table| table.text(PERMISSION_LEVEL)).unwrap_or_default();
        // OpenADS stores the number as text or as raw bytes.
        match stored.trim() {
            "1" | "\u{1}" => PermissionLevel::Searchable,
            "3" | "\u{3}" => PermissionLevel::SqlOnly,
            _ => PermissionLevel::Blanked,
        }
    }

    pub fn set_permission_level(&mut self, table: &str, level: u32) -> Result<()> {
        if !(1..=3).contains(&level) {
            fail!(AE_INVALID_PROPERTY, "the permission level is {level}; a table has 1, 2 or 3");
        }
        self.require_mut(kind::TABLE, table)?.set_text(PERMISSION_LEVEL, &level.to_string());
        Ok(())
    }
}
