//! What one user may do, by the user's own grants and those of the user's groups.
//!
//! 1. The administrator and the members of `DB:Admin` may do everything.
//! 2. A dictionary that does not verify rights checks only the administrative ones. It checks none, if it neither
//!    requires logins nor has an administrator's password.
//! 3. An anonymous connection, or one whose user was deleted, holds no right, not even those of `DB:Public`.

use rustc_hash::FxHashMap;

use super::grants::{Grant, stored_as};
use super::groups::{ADMIN_GROUP, DEBUG_GROUP};
use super::{ADMINISTRATOR, Dictionary, Held, Object, Rights, Securable, kind, same_name};
use crate::codes::{
    AE_COLUMN_PERMISSION_DENIED, AE_NO_STORED_PROC_EXEC_RIGHTS, AE_NOT_ADMINISTRATOR, AE_PERMISSION_DENIED,
    DEUCE_NO_READ_RIGHT, DEUCE_NOT_PERMITTED,
};
use crate::error::{Error, Result};

/// A key of a view, procedure, function or trigger: the user with whose rights it runs. Without it, the administrator.
pub(super) const DEFINER: &str = "deuce_definer";
/// Follows the name of a definer who is gone. No name ends in a space, so nobody can come to have this one.
const DROPPED: &str = " (dropped) ";
const CODE_KINDS: [&str; 4] = [kind::VIEW, kind::PROCEDURE, kind::FUNCTION, kind::TRIGGER];
const CODE_KEYS: [&str; 4] = ["sql", "body", "container", "procedure"];

#[derive(Default)]
struct Grants {
    own: Vec<Grant>,
    inherited: Vec<Grant>,
}

/// Of one user or group, as one state of the dictionary has it.
pub struct Authority {
    name: String,
    is_user: bool,
    is_administrator: bool,
    is_debugger: bool,
    is_verified: bool,
    is_open: bool,
    /// By `obj_type` and name, in lower case.
    grants: FxHashMap<(String, String), Grants>,
}

impl Dictionary {
    /// It reads the whole dictionary, so keep it for many questions.
    pub fn authority(&self, grantee: &str) -> Authority {
        let (is_user, groups) = (self.user(grantee).is_some(), self.groups_of(grantee));
        let is_in = |group: &str| groups.iter().any(|own| same_name(own, group));
        let exists = is_user || self.group(grantee).is_some();
        let mut grants = FxHashMap::<_, Grants>::default();
        for object in self.objects_of(kind::PERMISSION).filter(|_| exists) {
            let is_own = same_name(&object.key, grantee);
            if is_own || is_in(&object.key) {
                let key = (Grant::object_type(object).to_lowercase(), object.name.to_lowercase());
                let Grants { own, inherited } = grants.entry(key).or_default();
                if is_own { own } else { inherited }.push(Grant::read(object));
            }
        }
        Authority {
            name: grantee.to_owned(),
            is_user,
            is_administrator: same_name(grantee, ADMINISTRATOR) || is_in(ADMIN_GROUP),
            is_debugger: is_in(DEBUG_GROUP),
            is_verified: self.verifies_rights(),
            is_open: self.is_open_to_all(),
            grants,
        }
    }

    /// Fails unless `user` may use all of `rights`.
    pub fn require_right(&self, user: &str, on: Securable, rights: Rights) -> Result<()> {
        self.authority(user).require(on, rights)
    }

    pub(super) fn orphan_code_of(&mut self, user: &str) {
        for object in self.objects.iter_mut().filter(|object| same_name(&object.text(DEFINER), user)) {
            object.set_text(DEFINER, &format!("{user}{DROPPED}"));
        }
    }

    /// Follows a change that `user` made to `before`. Code that a user wrote never runs with more rights than the
    /// user has, and whoever created an object of the kind `created` gets every right on it.
    pub fn credit_author(&mut self, before: &Self, user: &str, created: Option<&str>) -> Result<()> {
        if before.authority(user).is_unlimited() {
            return Ok(());
        }
        let mut new = Vec::new();
        for object in &mut self.objects {
            let (is_code, is_created) = (CODE_KINDS.contains(&&*object.kind), created == Some(&object.kind));
            if !is_code && !is_created {
                continue;
            }
            let old = before.find(&object.kind, &object.name);
            if is_code && old.is_none_or(|old| CODE_KEYS.iter().any(|key| old.text(key) != object.text(key))) {
                object.set_text(DEFINER, user);
            }
            new.extend((is_created && old.is_none()).then(|| object.name.clone()));
        }
        new.iter().try_for_each(|name| {
            let on = Securable::Object(created.unwrap_or_default(), name);
            self.grant(user, on, on.applicable(), true)
        })
    }
}

impl Object {
    /// Of a view, procedure, function or trigger: the user with whose rights it runs.
    pub fn definer(&self) -> String {
        Some(self.text(DEFINER)).filter(|user| !user.is_empty()).unwrap_or_else(|| ADMINISTRATOR.to_owned())
    }
}

impl Authority {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether every check passes, also those for the administrator alone.
    pub fn is_unlimited(&self) -> bool {
        self.is_administrator || self.is_open
    }

    /// Whether any row, column or routine can be out of reach.
    pub fn is_restricted(&self) -> bool {
        self.is_verified && !self.is_administrator
    }

    fn grants(&self, on: Securable) -> Option<&Grants> {
        let (object_type, name) = stored_as(on);
        self.grants.get(&(object_type.to_lowercase(), name.to_lowercase()))
    }

    /// What was granted to this very name.
    pub fn explicit(&self, on: Securable) -> Held {
        let own = self.grants(on).map_or(&[][..], |grants| &grants.own);
        let inherits = self.is_user && !own.iter().any(|grant| grant.is_isolated);
        let inherit = Held { rights: if inherits { Rights::INHERIT } else { Rights::NONE }, ..Held::default() };
        own.iter().fold(inherit.within(on.applicable()), |sum, grant| sum.with(grant.held_on(on)))
    }

    /// With what comes from groups. Whether the dictionary verifies rights makes no difference.
    pub fn effective(&self, on: Securable) -> Held {
        if self.is_administrator {
            return Held { rights: on.applicable(), grantable: on.applicable() - Rights::INHERIT };
        }
        let mut held = self.counting(on).fold(self.explicit(on), |sum, grant| sum.with(grant.held_on(on)));
        if self.is_debugger && matches!(on, Securable::Object(kind::PROCEDURE | kind::FUNCTION | kind::PACKAGE, _)) {
            held.rights = held.rights | Rights::ALTER;
        }
        held
    }

    fn counting(&self, on: Securable) -> impl Iterator<Item = &Grant> {
        self.grants(on).into_iter().flat_map(|Grants { own, inherited }| {
            let inherits = !own.iter().any(|grant| grant.is_isolated);
            own.iter().chain(inherited.iter().filter(move |_| inherits))
        })
    }

    /// The rights that pass a check. Those on a table hold for the columns that have no others.
    pub fn allowed(&self, on: Securable) -> Rights {
        match (self.is_unlimited(), self.is_verified) {
            (true, _) => on.applicable(),
            (false, true) => self.effective(on).rights,
            (false, false) => self.effective(on).rights | (on.applicable() - Rights::ADMINISTRATIVE),
        }
    }

    /// Like `allowed`, with the rights on any one column of a table.
    pub fn allowed_in_part(&self, on: Securable) -> Rights {
        let columns = self.counting(on).flat_map(|grant| grant.columns.values());
        columns.fold(self.allowed(on), |sum, held| sum | (held.rights & Rights::ON_COLUMNS))
    }

    /// What the user may grant and revoke. A right on a table is one on all of its columns.
    pub fn grantable(&self, on: Securable) -> Rights {
        if self.is_unlimited() {
            return on.applicable();
        }
        let own = self.effective(on).grantable - Rights::INHERIT;
        let Securable::Object(kind::TABLE, table) = on else { return own };
        let columns = self.counting(on).flat_map(|grant| grant.columns.keys());
        columns.fold(own, |own, column| own - (Rights::ON_COLUMNS - self.grantable(Securable::Column(table, column))))
    }

    pub(super) fn has_column_grants(&self, table: &str) -> bool {
        self.counting(Securable::table(table)).any(|grant| !grant.columns.is_empty())
    }

    /// For work that shows or hands on whole rows.
    pub fn require_whole_rows(&self, table: &str) -> Result<()> {
        self.require(Securable::table(table), Rights::SELECT)?;
        let mut columns = self.counting(Securable::table(table)).flat_map(|grant| grant.columns.keys());
        columns.try_for_each(|column| self.require(Securable::Column(table, column), Rights::SELECT))
    }

    pub fn permits(&self, on: Securable, rights: Rights) -> bool {
        self.is_unlimited() || self.allowed(on).has(rights)
    }

    /// Whether the object is listed for the user, and its plain properties are shown.
    pub fn may_see(&self, on: Securable) -> bool {
        !self.is_restricted() || !(self.allowed_in_part(on) - Rights::INHERIT).is_empty()
    }

    /// Whether its definition is shown: the text of a view, the target of a subscription and the like.
    pub fn may_inspect(&self, on: Securable) -> bool {
        !self.is_restricted() || self.permits(on, Rights::ALTER)
    }

    pub fn require(&self, on: Securable, rights: Rights) -> Result<()> {
        if self.permits(on, rights) { Ok(()) } else { Err(self.refusal(on, rights - self.allowed(on))) }
    }

    /// The error for rights that the user lacks.
    #[cold]
    pub fn refusal(&self, on: Securable, lacking: Rights) -> Error {
        let code = match on {
            _ if !self.is_verified => AE_NOT_ADMINISTRATOR,
            _ if !(lacking & (Rights::ADMINISTRATIVE | Rights::ACCESS)).is_empty() => AE_PERMISSION_DENIED,
            _ if lacking.has(Rights::EXECUTE) => AE_NO_STORED_PROC_EXEC_RIGHTS,
            Securable::Column(..) => AE_COLUMN_PERMISSION_DENIED,
            _ if lacking.has(Rights::SELECT) => DEUCE_NO_READ_RIGHT,
            _ => DEUCE_NOT_PERMITTED,
        };
        let advice = format!("connect as {ADMINISTRATOR}, or have it granted");
        Error::new(code, format!("{} lacks the right {lacking} on {on}: {advice}", self.who()))
    }

    pub fn who(&self) -> String {
        match self.name.strip_suffix(DROPPED) {
            Some(name) => format!("the dropped user \"{name}\", who wrote this code,"),
            None if self.name.is_empty() => "an anonymous connection".to_owned(),
            None => format!("user \"{}\"", self.name),
        }
    }
}
