//! Users, their passwords, and who may change the dictionary.

use std::time::Duration;

use zeroize::Zeroizing;

use super::database::COMMENT;
use super::verifier::ITERATIONS;
use super::{ADMIN_GROUP, Dictionary, Object, Verifier, check_text, kind, missing, same_name};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, AE_NOT_ADMINISTRATOR, DEUCE_LOGIN_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Os, random_id};

/// This user always exists. Its password is a property of the database.
pub const ADMINISTRATOR: &str = "ADSSYS";

/// Where OpenADS keeps a password, as plain text: a key of a user, or a database property.
const PLAIN_PASSWORD: &str = "prop_1101";
/// Where we keep its verifier, likewise.
const VERIFIER: &str = "deuce_verifier";
/// In place of a verifier: no password has been set, so none is right.
const UNSET: &str = "unset";
/// A key of a user, which no other user of that name has had.
const ID: &str = "deuce_id";
const FAILED_LOGIN_PAUSE: Duration = Duration::from_secs(1);

/// A password as it is stored. Making one is slow, so it is done before the commit lock is taken.
#[derive(Default)]
pub struct NewPassword(String);

impl NewPassword {
    pub fn new(os: &dyn Os, password: &str) -> Result<Self> {
        Ok(if password.is_empty() { Self::default() } else { Self(Verifier::new(os, password)?.to_stored()) })
    }
}

#[derive(PartialEq)]
enum Credential {
    Unset,
    Blank,
    Plain(Zeroizing<String>),
    Hashed(String),
}

impl Credential {
    /// A plain password beside a verifier was set later, by OpenADS.
    fn stored(text: impl Fn(&str) -> String) -> Option<Self> {
        let given = |key| Some(text(key)).filter(|text| !text.is_empty());
        let hashed = |stored: String| if stored == UNSET { Self::Unset } else { Self::Hashed(stored) };
        given(PLAIN_PASSWORD).map(|plain| Self::Plain(plain.into())).or_else(|| given(VERIFIER).map(hashed))
    }

    fn accepts(&self, password: &str) -> Result<bool> {
        Ok(match self {
            Self::Unset => false,
            Self::Blank => password.is_empty(),
            Self::Plain(plain) => super::verifier::same_secret(plain.as_bytes(), password.as_bytes()),
            Self::Hashed(stored) => Verifier::from_stored(stored)?.accepts(password),
        })
    }
}

impl Dictionary {
    /// The administrator comes first.
    pub fn users(&self) -> Vec<String> {
        let stored = self.objects_of(kind::USER).map(|user| user.name.as_str());
        [ADMINISTRATOR].into_iter().chain(stored.filter(|name| !is_administrator(name))).map(str::to_owned).collect()
    }

    /// The name as the dictionary spells it.
    pub fn user(&self, name: &str) -> Option<&str> {
        if is_administrator(name) {
            return Some(ADMINISTRATOR);
        }
        self.find(kind::USER, name).map(|user| user.name.as_str()).filter(|name| !name.is_empty())
    }

    /// What tells the user or group that has this name from any other that had it, or will. A renaming keeps it.
    pub fn identity_of(&self, name: &str) -> Option<String> {
        if self.group(name).is_some() {
            return Some(String::new());
        }
        let stored = self.find(kind::USER, name).map(|user| user.text(ID)).filter(|id| !id.is_empty());
        stored.or_else(|| self.user(name).map(str::to_lowercase))
    }

    /// Before a renaming: a user whom another program made is known by the name alone.
    pub(super) fn store_identity(&mut self, user: &str) -> Result<()> {
        let identity = self.identity_of(user).unwrap_or_default();
        self.require_mut(kind::USER, user).map(|record| record.set_text(ID, &identity))
    }

    pub fn require_user(&self, name: &str) -> Result<String> {
        self.user(name).map(str::to_owned).ok_or_else(|| missing(kind::USER, name))
    }

    /// The user's name as the dictionary spells it, or "" for an anonymous connection.
    pub fn log_in(&self, user: Option<&str>, password: Option<&str>) -> Result<String> {
        self.admit(&self.authenticate(user, password)?)
    }

    /// Like `log_in`, also while logins are disabled.
    pub fn authenticate(&self, user: Option<&str>, password: Option<&str>) -> Result<String> {
        let user = user.unwrap_or_default();
        if user.is_empty() {
            if self.is_login_required() {
                fail!(DEUCE_LOGIN_FAILED, "login failed: the dictionary requires a user name");
            }
            return Ok(String::new());
        }
        match self.credential(user) {
            Some((name, credential)) if credential.accepts(password.unwrap_or_default())? => Ok(name.to_owned()),
            Some((name, Credential::Unset)) => {
                fail!(DEUCE_LOGIN_FAILED, "login failed: \"{name}\" has no password yet; `deuce password` sets one")
            }
            _ => fail!(DEUCE_LOGIN_FAILED, "login failed: wrong user name or password for \"{user}\""),
        }
    }

    /// What a challenge over the network is checked against. `None` when nobody can log in as `user`.
    /// A blank or plain password has no salt of its own, and gets `salt`.
    pub fn verifier(&self, user: &str, salt: &[u8]) -> Result<Option<Verifier>> {
        match self.credential(user).map(|(_, credential)| credential) {
            None | Some(Credential::Unset) => Ok(None),
            Some(Credential::Blank) => Verifier::derive("", salt, ITERATIONS).map(Some),
            Some(Credential::Plain(plain)) => Verifier::derive(&plain, salt, ITERATIONS).map(Some),
            Some(Credential::Hashed(stored)) => Verifier::from_stored(&stored).map(Some),
        }
    }

    fn credential(&self, user: &str) -> Option<(&str, Credential)> {
        let record = self.find(kind::USER, user);
        let own = record.and_then(|record| Credential::stored(|key| record.text(key)));
        let (name, credential) = if is_administrator(user) {
            (ADMINISTRATOR, Credential::stored(|name| self.property(name)).or(own))
        } else {
            (record?.name.as_str(), own)
        };
        Some((name, credential.unwrap_or(Credential::Blank)))
    }

    pub fn has_same_password(&self, other: &Self, user: &str) -> bool {
        self.credential(user) == other.credential(user)
    }

    /// Anyone may change a dictionary that asks for no login, verifies no rights and has no administrator's password.
    pub fn is_open_to_all(&self) -> bool {
        let has_no_password = matches!(self.credential(ADMINISTRATOR), Some((_, Credential::Blank)));
        has_no_password && !self.is_login_required() && !self.verifies_rights()
    }

    /// A member of `DB:Admin` will do.
    pub fn require_administrator(&self, user: &str) -> Result<()> {
        if !is_administrator(user) && !self.is_open_to_all() && !self.is_member(user, ADMIN_GROUP) {
            fail!(AE_NOT_ADMINISTRATOR, "only the administrator may do this: connect as {ADMINISTRATOR}");
        }
        Ok(())
    }

    /// An empty `group` is none.
    pub fn create_user(
        &mut self,
        os: &dyn Os,
        group: &str,
        name: &str,
        password: &NewPassword,
        comment: &str,
    ) -> Result<()> {
        check_text("comment", comment)?;
        let group = Some(group).filter(|group| !group.is_empty()).map(|group| self.require_group(group)).transpose()?;
        let mut user = Object::new(kind::USER, name, "");
        user.set_text(ID, &format!("{:016x}", random_id(os)?));
        user.set_text(VERIFIER, &password.0);
        user.set_text(COMMENT, comment);
        self.claim_grantee_name(kind::USER, name)?;
        self.objects.push(user);
        group.filter(|group| !self.is_member(name, group)).map_or(Ok(()), |group| self.add_member(&group, name))
    }

    pub fn delete_user(&mut self, name: &str) -> Result<()> {
        if is_administrator(name) {
            fail!(AE_ILLEGAL_USER_OPERATION, "the administrator, {ADMINISTRATOR}, cannot be deleted");
        }
        self.require(kind::USER, name)?;
        self.forget_grantee(kind::USER, name);
        Ok(())
    }

    pub fn set_password(&mut self, user: &str, password: &NewPassword) -> Result<()> {
        self.store_verifier(user, password.0.clone())
    }

    /// Nobody can log in as `user` until a password is set.
    pub fn unset_password(&mut self, user: &str) -> Result<()> {
        self.store_verifier(user, UNSET.to_owned())
    }

    pub fn is_password_unset(&self, user: &str) -> bool {
        matches!(self.credential(user), Some((_, Credential::Unset)))
    }

    fn store_verifier(&mut self, user: &str, mut verifier: String) -> Result<()> {
        if is_administrator(user) {
            self.set_property(PLAIN_PASSWORD, "");
            self.set_property(VERIFIER, &std::mem::take(&mut verifier));
            if self.find(kind::USER, user).is_none() {
                return Ok(());
            }
        }
        let record = self.require_mut(kind::USER, user)?;
        record.set_text(PLAIN_PASSWORD, "");
        record.set_text(VERIFIER, &verifier);
        Ok(())
    }

    /// Replaces the plain login passwords of an OpenADS dictionary with verifiers. Call it before saving.
    pub fn hash_plain_passwords(&mut self, os: &dyn Os) -> Result<()> {
        for user in self.users() {
            if let Some((_, Credential::Plain(plain))) = self.credential(&user) {
                self.set_password(&user, &NewPassword::new(os, &plain)?)?;
            }
        }
        Ok(())
    }
}

/// For a login that a server's client makes inside its session. The server throttles those at its door, and this must
/// not be a quicker way to guess.
pub fn slow_down_guess(os: &dyn Os, failure: &Error) {
    if failure.code == DEUCE_LOGIN_FAILED && os.unconfined().is_some() {
        os.sleep(FAILED_LOGIN_PAUSE);
    }
}

/// Likewise, it must not be a way around the server's refusal of blank passwords. `work` completes "can …".
pub fn refuse_blank_login(os: &dyn Os, is_blank: bool, work: &str) -> Result<()> {
    if is_blank && os.needs_passwords() {
        fail!(DEUCE_LOGIN_FAILED, "a client of a server on a network can {work} only with a user and a password");
    }
    Ok(())
}

fn is_administrator(user: &str) -> bool {
    same_name(user, ADMINISTRATOR)
}
