//! Users, their passwords, and who may change the dictionary.

use zeroize::Zeroizing;

use super::database::COMMENT;
use super::verifier::ITERATIONS;
use super::{Dictionary, Object, Verifier, check_name, check_text, kind, missing, same_name};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, AE_INVALID_OBJECT_NAME, AE_NOT_ADMINISTRATOR, DEUCE_LOGIN_FAILED};
use crate::error::Result;
use crate::fail;
use crate::os::Os;

/// This user always exists. Its password is a property of the database.
pub const ADMINISTRATOR: &str = "ADSSYS";

/// Where OpenADS keeps a password, as plain text: a key of a user, or a database property.
const PLAIN_PASSWORD: &str = "prop_1101";
/// Where we keep its verifier, likewise.
const VERIFIER: &str = "deuce_verifier";

enum Credential {
    Blank,
    Plain(Zeroizing<String>),
    Hashed(String),
}

impl Credential {
    /// A plain password beside a verifier was set later, by OpenADS.
    fn stored(text: impl Fn(&str) -> String) -> Option<Self> {
        let given = |key| Some(text(key)).filter(|text| !text.is_empty());
        given(PLAIN_PASSWORD).map(|plain| Self::Plain(plain.into())).or_else(|| given(VERIFIER).map(Self::Hashed))
    }

    fn accepts(&self, password: &str) -> Result<bool> {
        Ok(match self {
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

    /// The user's name as the dictionary spells it, or "" for an anonymous connection.
    pub fn log_in(&self, user: Option<&str>, password: Option<&str>) -> Result<String> {
        let user = user.unwrap_or_default();
        if user.is_empty() {
            if self.is_login_required() {
                fail!(DEUCE_LOGIN_FAILED, "login failed: the dictionary requires a user name");
            }
            return Ok(String::new());
        }
        match self.credential(user) {
            Some((name, credential)) if credential.accepts(password.unwrap_or_default())? => Ok(name.to_owned()),
            _ => fail!(DEUCE_LOGIN_FAILED, "login failed: wrong user name or password for \"{user}\""),
        }
    }

    /// What a challenge over the network is checked against. `None` when there is no such user.
    /// A blank or plain password has no salt of its own, and gets `salt`.
    pub fn verifier(&self, user: &str, salt: &[u8]) -> Result<Option<Verifier>> {
        let verifier = self.credential(user).map(|(_, credential)| match credential {
            Credential::Blank => Verifier::derive("", salt, ITERATIONS),
            Credential::Plain(plain) => Verifier::derive(&plain, salt, ITERATIONS),
            Credential::Hashed(stored) => Verifier::from_stored(&stored),
        });
        verifier.transpose()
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

    /// Anyone may change a dictionary that neither requires logins nor has an administrator's password.
    pub fn require_administrator(&self, user: &str) -> Result<()> {
        let is_open =
            || !self.is_login_required() && matches!(self.credential(ADMINISTRATOR), Some((_, Credential::Blank)));
        if !is_administrator(user) && !is_open() {
            fail!(AE_NOT_ADMINISTRATOR, "only the administrator may do this: connect as {ADMINISTRATOR}");
        }
        Ok(())
    }

    /// An empty `group` is none.
    pub fn create_user(&mut self, os: &dyn Os, group: &str, name: &str, password: &str, comment: &str) -> Result<()> {
        check_name(kind::USER, name)?;
        check_text("comment", comment)?;
        if self.credential(name).is_some() || self.find(kind::GROUP, name).is_some() {
            fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a user or group named \"{name}\"");
        }
        let membership = match group {
            "" => None,
            _ => Some(Object::new(kind::MEMBER, name, &self.require(kind::GROUP, group)?.name)),
        };
        let mut user = Object::new(kind::USER, name, "");
        user.set_text(VERIFIER, &stored_verifier(os, password)?);
        user.set_text(COMMENT, comment);
        self.objects.push(user);
        self.objects.extend(membership);
        Ok(())
    }

    pub fn delete_user(&mut self, name: &str) -> Result<()> {
        if is_administrator(name) {
            fail!(AE_ILLEGAL_USER_OPERATION, "the administrator, {ADMINISTRATOR}, cannot be deleted");
        }
        self.require(kind::USER, name)?;
        self.remove(|object| match object.kind.as_str() {
            kind::USER | kind::MEMBER => same_name(&object.name, name),
            kind::PERMISSION => same_name(&object.key, name),
            _ => false,
        });
        Ok(())
    }

    pub fn set_password(&mut self, os: &dyn Os, user: &str, password: &str) -> Result<()> {
        let mut verifier = stored_verifier(os, password)?;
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
                self.set_password(os, &user, &plain)?;
            }
        }
        Ok(())
    }

    pub fn user_comment(&self, user: &str) -> Result<String> {
        match self.find(kind::USER, user) {
            Some(record) => Ok(record.text(COMMENT)),
            None if is_administrator(user) => Ok(String::new()),
            None => Err(missing(kind::USER, user)),
        }
    }

    pub fn set_user_comment(&mut self, user: &str, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        if is_administrator(user) {
            self.find_or_add(|object| object.is(kind::USER, user), Object::new(kind::USER, ADMINISTRATOR, ""));
        }
        self.require_mut(kind::USER, user)?.set_text(COMMENT, comment);
        Ok(())
    }
}

fn is_administrator(user: &str) -> bool {
    same_name(user, ADMINISTRATOR)
}

/// Empty for a blank password.
fn stored_verifier(os: &dyn Os, password: &str) -> Result<String> {
    Ok(if password.is_empty() { String::new() } else { Verifier::new(os, password)?.to_stored() })
}
