//! The properties of users and groups, and the switches of the database that govern access.

use super::database::COMMENT;
use super::{ADMINISTRATOR, Dictionary, Object, Property, check_text, kind, same_name};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, DEUCE_LOCKED_OUT, DEUCE_LOGINS_DISABLED};
use crate::error::Result;
use crate::fail;

const VERIFY_RIGHTS: &str = "prop_8";
/// A property of the database, and a key of a user.
const LOGINS_DISABLED: &str = "deuce_logins_disabled";
const LOGINS_DISABLED_MESSAGE: &str = "deuce_logins_disabled_message";
/// In hexadecimal.
const USER_DEFINED: &str = "deuce_user_defined";
const WAIVES_OLD_PASSWORD: &str = "deuce_waives_old_password";
const INTERNET: &str = "deuce_internet";
/// The settings of the vendor's Internet connections, each with its name and its default. They govern nothing.
const INTERNET_SETTINGS: [(Property, &str, u16); 4] = [
    (Property::EnableInternet, "prop_6", 0),
    (Property::InternetSecurityLevel, "prop_7", 2),
    (Property::MaxFailedAttempts, "prop_11", 5),
    (Property::AllowAdministratorNetAccess, "deuce_administrator_internet", 0),
];

/// The properties of a user. A group has only the first two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub comment: String,
    pub user_defined: Vec<u8>,
    pub is_login_disabled: bool,
    /// The user may set a new password without giving the old one.
    pub waives_old_password: bool,
    /// It is kept for the programs that set it. Deuce has no separate kind of connection for it to govern.
    pub is_internet_enabled: bool,
}

/// OpenADS stores a flag as text or as raw bytes. Whatever is not plainly "no" keeps the door shut.
fn is_on(stored: &str) -> bool {
    !matches!(stored.to_lowercase().trim(), "" | "0" | "f" | "false" | "n" | "no" | "off")
}

fn flag(is_on: bool) -> &'static str {
    if is_on { "1" } else { "" }
}

fn internet_setting(property: Property, action: &str) -> Result<(&'static str, u16)> {
    let found = INTERNET_SETTINGS.into_iter().find(|(own, ..)| *own == property);
    found.map(|(_, name, default)| (name, default)).ok_or_else(|| property.refused("database", action))
}

impl Dictionary {
    /// Of a user or a group.
    pub fn account(&self, name: &str) -> Result<Account> {
        self.require_grantee(name)?;
        let record = self.find(kind::GROUP, name).or_else(|| self.find(kind::USER, name));
        let text = |key| record.map(|record| record.text(key)).unwrap_or_default();
        Ok(Account {
            comment: text(COMMENT),
            user_defined: hex::decode(text(USER_DEFINED)).unwrap_or_default(),
            is_login_disabled: is_on(&text(LOGINS_DISABLED)),
            waives_old_password: is_on(&text(WAIVES_OLD_PASSWORD)),
            is_internet_enabled: is_on(&text(INTERNET)),
        })
    }

    pub fn set_account(&mut self, name: &str, account: &Account) -> Result<()> {
        let name = self.require_grantee(name)?;
        check_text("comment", &account.comment)?;
        if account.is_login_disabled && name == ADMINISTRATOR {
            fail!(AE_ILLEGAL_USER_OPERATION, "the logins of the administrator, {ADMINISTRATOR}, cannot be disabled");
        }
        let kind = if self.group(&name).is_some() { kind::GROUP } else { kind::USER };
        let record = self.find_or_add(|object| object.is(kind, &name), Object::new(kind, &name, ""));
        record.set_text(COMMENT, &account.comment);
        record.set_text(USER_DEFINED, &hex::encode(&account.user_defined));
        record.set_text(LOGINS_DISABLED, flag(account.is_login_disabled));
        record.set_text(WAIVES_OLD_PASSWORD, flag(account.waives_old_password));
        record.set_text(INTERNET, flag(account.is_internet_enabled));
        Ok(())
    }

    pub fn verifies_rights(&self) -> bool {
        is_on(&self.property(VERIFY_RIGHTS))
    }

    pub fn set_verifies_rights(&mut self, verifies: bool) {
        self.set_property(VERIFY_RIGHTS, flag(verifies));
    }

    pub fn are_logins_disabled(&self) -> bool {
        is_on(&self.property(LOGINS_DISABLED))
    }

    pub fn set_logins_disabled(&mut self, are_disabled: bool) {
        self.set_property(LOGINS_DISABLED, flag(are_disabled));
    }

    pub fn logins_disabled_message(&self) -> String {
        self.property(LOGINS_DISABLED_MESSAGE)
    }

    pub fn set_logins_disabled_message(&mut self, message: &str) -> Result<()> {
        check_text("message", message)?;
        self.set_property(LOGINS_DISABLED_MESSAGE, message);
        Ok(())
    }

    pub fn internet_setting(&self, property: Property) -> Result<u16> {
        let (name, default) = internet_setting(property, "read")?;
        let stored = self.property(name);
        Ok(match stored.as_bytes() {
            [] => default,
            [raw @ ..b' '] => (*raw).into(),
            _ => stored.trim().parse().unwrap_or(is_on(&stored).into()),
        })
    }

    pub fn set_internet_setting(&mut self, property: Property, value: u16) -> Result<()> {
        internet_setting(property, "set").map(|(name, _)| self.set_property(name, &value.to_string()))
    }

    /// Whether a user who gave the right password may come in now. Returns the name as the dictionary spells it.
    pub fn admit(&self, user: &str) -> Result<String> {
        let name = if user.is_empty() { String::new() } else { self.require_user(user)? };
        if same_name(user, ADMINISTRATOR) {
            return Ok(name);
        }
        if self.account(user).is_ok_and(|account| account.is_login_disabled) {
            fail!(DEUCE_LOCKED_OUT, "the logins of user \"{user}\" are disabled");
        }
        if self.are_logins_disabled() && !self.is_member(user, super::ADMIN_GROUP) {
            match self.logins_disabled_message().as_str() {
                "" => fail!(DEUCE_LOGINS_DISABLED, "logins to the database are disabled"),
                message => fail!(DEUCE_LOGINS_DISABLED, "logins to the database are disabled: {message}"),
            }
        }
        Ok(name)
    }
}
