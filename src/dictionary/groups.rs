//! Groups of users. The built-in ones exist in every dictionary, and need no object.

use super::database::COMMENT;
use super::{Dictionary, Object, Securable, check_name, check_text, kind, missing, same_name};
use crate::codes::{
    AE_ALREADY_MEMBER_OF_GROUP, AE_ILLEGAL_USER_OPERATION, AE_INVALID_OBJECT_NAME, AE_NOT_MEMBER_OF_GROUP,
};
use crate::error::Result;
use crate::fail;

pub const ADMIN_GROUP: &str = "DB:Admin";
pub const BACKUP_GROUP: &str = "DB:Backup";
pub const DEBUG_GROUP: &str = "DB:Debug";
/// Every user is a member.
pub const PUBLIC_GROUP: &str = "DB:Public";
pub const BUILT_IN_GROUPS: [&str; 4] = [ADMIN_GROUP, BACKUP_GROUP, DEBUG_GROUP, PUBLIC_GROUP];

pub fn built_in_group(name: &str) -> Option<&'static str> {
    BUILT_IN_GROUPS.into_iter().find(|group| same_name(group, name))
}

impl Dictionary {
    /// The built-in ones come first.
    pub fn groups(&self) -> Vec<String> {
        let stored = self.objects_of(kind::GROUP).map(|group| group.name.as_str());
        let stored = stored.filter(|name| built_in_group(name).is_none());
        BUILT_IN_GROUPS.into_iter().chain(stored).map(str::to_owned).collect()
    }

    /// Its name as the dictionary spells it.
    pub fn group(&self, name: &str) -> Option<&str> {
        built_in_group(name).or_else(|| self.find(kind::GROUP, name).map(|group| group.name.as_str()))
    }

    pub fn require_group(&self, name: &str) -> Result<String> {
        self.group(name).map(str::to_owned).ok_or_else(|| missing(kind::GROUP, name))
    }

    pub fn require_grantee(&self, name: &str) -> Result<String> {
        self.group(name).or_else(|| self.user(name)).map(str::to_owned).ok_or_else(|| missing("user or group", name))
    }

    /// `DB:Public` comes first. Whoever is no user is in no group.
    pub fn groups_of(&self, user: &str) -> Vec<String> {
        if self.user(user).is_none() {
            return Vec::new();
        }
        let memberships = self.objects.iter().filter(|object| object.is(kind::MEMBER, user));
        let joined = memberships.filter_map(|member| self.group(&member.key)).filter(|group| *group != PUBLIC_GROUP);
        [PUBLIC_GROUP].into_iter().chain(joined).map(str::to_owned).collect()
    }

    pub fn members_of(&self, group: &str) -> Result<Vec<String>> {
        if self.require_group(group)? == PUBLIC_GROUP {
            return Ok(self.users());
        }
        let memberships = self.objects_of(kind::MEMBER).filter(|member| same_name(&member.key, group));
        Ok(memberships.filter_map(|member| self.user(&member.name)).map(str::to_owned).collect())
    }

    pub fn is_member(&self, user: &str, group: &str) -> bool {
        self.groups_of(user).iter().any(|own| same_name(own, group))
    }

    /// Users and groups share their names, since either can be a grantee.
    pub(super) fn claim_grantee_name(&mut self, kind: &str, name: &str) -> Result<()> {
        check_name(kind, name)?;
        if self.require_grantee(name).is_ok() {
            fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a user or group named \"{name}\"");
        }
        self.forget_grantee(kind, name);
        Ok(())
    }

    /// Removes a user or group, its memberships, its rights and the rights on it. The code that it wrote keeps no right.
    pub(super) fn forget_grantee(&mut self, kind: &str, name: &str) {
        self.remove(|object| match object.kind.as_str() {
            kind::MEMBER => same_name(&object.name, name) || same_name(&object.key, name),
            kind::PERMISSION => same_name(&object.key, name),
            _ => object.is(kind, name),
        });
        self.forget_grants(kind, name);
        self.orphan_code_of(name);
    }

    pub fn create_group(&mut self, name: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        if name.contains(';') {
            fail!(AE_INVALID_OBJECT_NAME, "the group name {name:?} has a semicolon, which divides lists of groups");
        }
        self.claim_grantee_name(kind::GROUP, name)?;
        let mut group = Object::new(kind::GROUP, name, "");
        group.set_text(COMMENT, comment);
        self.objects.push(group);
        Ok(())
    }

    pub fn delete_group(&mut self, name: &str) -> Result<()> {
        if let Some(group) = built_in_group(name) {
            fail!(AE_ILLEGAL_USER_OPERATION, "the group {group} is built in, and cannot be deleted");
        }
        self.require_securable(Securable::Object(kind::GROUP, name))?;
        self.forget_grantee(kind::GROUP, name);
        Ok(())
    }

    pub fn add_member(&mut self, group: &str, user: &str) -> Result<()> {
        let (group, user) = (self.require_group(group)?, self.require_user(user)?);
        if self.is_member(&user, &group) {
            fail!(AE_ALREADY_MEMBER_OF_GROUP, "user \"{user}\" is already a member of group \"{group}\"");
        }
        self.objects.push(Object::new(kind::MEMBER, &user, &group));
        Ok(())
    }

    pub fn remove_member(&mut self, group: &str, user: &str) -> Result<()> {
        let (group, user) = (self.require_group(group)?, self.require_user(user)?);
        if group == PUBLIC_GROUP {
            fail!(AE_ILLEGAL_USER_OPERATION, "every user is a member of {PUBLIC_GROUP}, and cannot leave it");
        }
        if !self.is_member(&user, &group) {
            fail!(AE_NOT_MEMBER_OF_GROUP, "user \"{user}\" is not a member of group \"{group}\"");
        }
        self.remove(|object| object.is(kind::MEMBER, &user) && same_name(&object.key, &group));
        Ok(())
    }
}
