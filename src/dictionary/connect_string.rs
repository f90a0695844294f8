//! The vendor's `key=value;…` connection strings. No message repeats a value that may be a password.

use zeroize::Zeroizing;

use crate::codes::AE_INVALID_OPTION;
use crate::error::{Error, Result};
use crate::fail;

/// All that the vendor knows. Many concern only its network, pools, encryption or DBF tables.
const KEYS: &str = "Data Source,User ID,Password,ServerType,TableType,CharType,Collation,LockMode,SecurityMode,\
    Shared,ReadOnly,ShowDeleted,TrimTrailingSpaces,DateFormat,Decimals,Epoch,Exact,SQLTimeout,ApplicationID,CommType,\
    Compression,CheckFreeTableAccess,IncrementUserCount,StoredProcedureConnection,Description,EncryptDictionary,\
    EncryptionPassword,EncryptionType,DDPassword,FIPS,TLSCertificate,TLSCiphers,TLSCommonName,Pooling,Max Pool Size,\
    Connect Timeout,Connection Lifetime,Unused Timeout";

/// A string that was kept in a file often has an option on each line.
const SEPARATORS: [char; 3] = [';', '\r', '\n'];

pub struct ConnectString(Vec<(&'static str, Zeroizing<String>)>);

impl ConnectString {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.split(',')
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (mut pairs, mut rest) = (Vec::new(), text);
        loop {
            rest = rest.trim_start_matches(|letter: char| matches!(letter, ';' | '\u{feff}') || letter.is_whitespace());
            if rest.is_empty() {
                return Ok(Self(pairs));
            }
            let joined = |key: &str| key.replace(char::is_whitespace, "");
            let is_key = |given: &str, known: &str| joined(given).eq_ignore_ascii_case(&joined(known));
            let pair = rest.split_once('=');
            let Some((key, after)) =
                pair.and_then(|(given, after)| Some((Self::keys().find(|it| is_key(given, it))?, after)))
            else {
                // After a password, what looks like a name may be more of it.
                let is_safe = !pairs.iter().any(|(key, _): &(&str, _)| key.ends_with("Password"));
                let name = pair.map(|(name, _)| name).filter(|name| is_safe && !name.contains(SEPARATORS));
                let (number, name) = (pairs.len() + 1, name.map(|name| format!(", {name:?},")).unwrap_or_default());
                fail!(
                    AE_INVALID_OPTION,
                    "option {number} of the connection string{name} is unknown; write options as in Data Source=PATH"
                );
            };
            let Some((value, after)) = split_value(after.trim_start_matches(is_blank)) else {
                fail!(AE_INVALID_OPTION, "the quotes around {key} in the connection string do not match");
            };
            pairs.push((key, Zeroizing::new(value.to_owned())));
            rest = after;
        }
    }

    /// `key` is spelled as the vendor's manual spells it. The last value given counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rev().find(|(known, _)| *known == key).map(|(_, value)| value.as_str())
    }

    /// The text again, without one key.
    pub fn without(&self, key: &str) -> String {
        let quote = |value: &str| match value.contains('"') {
            true => format!("'{value}'"),
            false if value.contains(SEPARATORS) || value.contains('\'') || value.trim() != value => {
                format!("\"{value}\"")
            }
            false => value.to_owned(),
        };
        let others = self.0.iter().filter(|(own, _)| *own != key);
        others.map(|(key, value)| format!("{key}={}", quote(value))).collect::<Vec<_>>().join(";")
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.choice(key, &[("TRUE", true), ("FALSE", false), ("1", true), ("0", false), ("YES", true), ("NO", false)])
    }

    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.get(key).map(|value| choose(key, value, choices)).transpose()
    }
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() && !SEPARATORS.contains(&letter)
}

/// A value and what follows it. `None` when its quotes do not close, or text follows them.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let Some(quote) = text.chars().next().filter(|letter| matches!(letter, '"' | '\'')) else {
        let (value, rest) = text.split_once(SEPARATORS).unwrap_or((text, ""));
        return Some((value.trim_end(), rest));
    };
    text[1..].split_once(quote).filter(|(_, rest)| {
        rest.trim_start_matches(is_blank).chars().next().is_none_or(|next| SEPARATORS.contains(&next))
    })
}

/// The names may be written as the constants are, with `ADS_` in front.
pub fn choose<T: Copy>(key: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let upper = value.to_ascii_uppercase();
    let name = upper.trim_start_matches("ADS_").trim_end_matches("_LOCKING");
    choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice).ok_or_else(|| wrong_value(key, value))
}

pub fn wrong_value(key: &str, value: &str) -> Error {
    Error::new(AE_INVALID_OPTION, format!("{key} cannot be {value:?} in a connection string"))
}
