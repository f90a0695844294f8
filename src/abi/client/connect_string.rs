//! The `key=value;…` text of `AdsConnect101`. No message repeats a value that may be a password.

use std::str::FromStr;

use zeroize::Zeroizing;

use super::connection::ConnectOptions;
use super::dates::{DateFormat, Dates};
use super::table::TableOptions;
use crate::abi::constants::*;
use crate::codes::AE_INVALID_OPTION;
use crate::error::{Error, Result};
use crate::fail;

/// All that the vendor knows. Those not read below concern its network, pools, encryption or DBF tables.
const KEYS: &str = "Data Source,User ID,Password,ServerType,TableType,CharType,Collation,LockMode,SecurityMode,\
    Shared,ReadOnly,ShowDeleted,TrimTrailingSpaces,DateFormat,Decimals,Epoch,Exact,SQLTimeout,ApplicationID,CommType,\
    Compression,CheckFreeTableAccess,IncrementUserCount,StoredProcedureConnection,Description,EncryptDictionary,\
    EncryptionPassword,EncryptionType,DDPassword,FIPS,TLSCertificate,TLSCiphers,TLSCommonName,Pooling,Max Pool Size,\
    Connect Timeout,Connection Lifetime,Unused Timeout";

pub struct ConnectString(Vec<(&'static str, Zeroizing<String>)>);

impl ConnectString {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        KEYS.split(',')
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (mut pairs, mut rest) = (Vec::new(), text);
        loop {
            rest = rest.trim_start_matches(|letter: char| letter == ';' || letter.is_whitespace());
            if rest.is_empty() {
                return Ok(Self(pairs));
            }
            let is_key =
                |given: &str, known: &str| given.replace(' ', "").eq_ignore_ascii_case(&known.replace(' ', ""));
            let pair = rest.split_once('=');
            let Some((key, after)) =
                pair.and_then(|(given, after)| Some((Self::keys().find(|it| is_key(given, it))?, after)))
            else {
                fail!(
                    AE_INVALID_OPTION,
                    "option {} of the connection string is not a known name and =",
                    pairs.len() + 1
                );
            };
            let Some((value, after)) = split_value(after.trim_start()) else {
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

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.choice(key, &[("TRUE", true), ("FALSE", false), ("1", true), ("0", false)])
    }

    fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.get(key).map(|value| choose(key, value, choices)).transpose()
    }

    pub fn options(&self) -> Result<ConnectOptions> {
        let Some(path) = self.get("Data Source") else {
            fail!(AE_INVALID_OPTION, "the connection string has no Data Source");
        };
        let epoch = self.get("Epoch").map(|year| u16::from_str(year).map_err(|_| wrong_value("Epoch", year)));
        Ok(ConnectOptions {
            path: path.to_owned(),
            user: self.get("User ID").unwrap_or_default().to_owned(),
            server_type: self.server_types()?,
            date_format: self.get("DateFormat").map(|picture| DateFormat::new(picture.as_bytes())).transpose()?,
            epoch: epoch.map(|year| Dates::checked_epoch(year?)).transpose()?,
            trims_trailing_spaces: self.flag("TrimTrailingSpaces")?.unwrap_or(false),
            tables: self.table_options()?,
            ..ConnectOptions::default()
        })
    }

    fn server_types(&self) -> Result<u16> {
        let (local, remote, internet) = (ADS_LOCAL_SERVER, ADS_REMOTE_SERVER, ADS_AIS_SERVER);
        let names = [("LOCAL", local), ("REMOTE", remote), ("INTERNET", internet), ("AIS", internet)];
        self.get("ServerType").into_iter().flat_map(|list| list.split(['|', ','])).try_fold(0, |all, name| {
            let name = name.trim().to_ascii_uppercase();
            Ok(all | name.parse().or_else(|_| choose("ServerType", name.trim_end_matches("_SERVER"), &names))?)
        })
    }

    fn table_options(&self) -> Result<TableOptions> {
        let types = [("DEFAULT", ADS_DEFAULT), ("ADT", ADS_ADT), ("CDX", ADS_CDX), ("NTX", ADS_NTX), ("VFP", ADS_VFP)];
        let locks = [("PROPRIETARY", ADS_PROPRIETARY_LOCKING), ("COMPATIBLE", ADS_COMPATIBLE_LOCKING)];
        let rights = [("CHECKRIGHTS", ADS_CHECKRIGHTS), ("IGNORERIGHTS", ADS_IGNORERIGHTS)];
        // Any other CharType names a collation.
        let char_type = self.choice("CharType", &[("ANSI", ADS_ANSI), ("OEM", ADS_OEM)]);
        let collation = self.get("Collation").or(self.get("CharType").filter(|_| char_type.is_err()));
        let sharing = if self.flag("Shared")? == Some(false) { ADS_EXCLUSIVE } else { ADS_SHARED };
        Ok(TableOptions {
            alias: String::new(),
            table_type: self.choice("TableType", &types)?.unwrap_or(ADS_DEFAULT),
            char_type: char_type.ok().flatten().unwrap_or(ADS_ANSI),
            lock_type: self.choice("LockMode", &locks)?.unwrap_or(ADS_PROPRIETARY_LOCKING),
            rights: self.choice("SecurityMode", &rights)?.unwrap_or(ADS_IGNORERIGHTS),
            flags: sharing | if self.flag("ReadOnly")? == Some(true) { ADS_READONLY } else { 0 },
            collation: collation.unwrap_or_default().to_owned(),
        })
    }
}

/// A value and what follows it. `None` when its quotes do not close, or text follows them.
fn split_value(text: &str) -> Option<(&str, &str)> {
    let Some(quote) = text.chars().next().filter(|letter| matches!(letter, '"' | '\'')) else {
        let (value, rest) = text.split_once(';').unwrap_or((text, ""));
        return Some((value.trim_end(), rest));
    };
    text[1..].split_once(quote).filter(|(_, rest)| rest.trim_start().chars().next().is_none_or(|next| next == ';'))
}

/// The names may be written as the constants are, with `ADS_` in front.
fn choose<T: Copy>(key: &str, value: &str, choices: &[(&str, T)]) -> Result<T> {
    let upper = value.to_ascii_uppercase();
    let name = upper.trim_start_matches("ADS_").trim_end_matches("_LOCKING");
    choices.iter().find(|(known, _)| *known == name).map(|&(_, choice)| choice).ok_or_else(|| wrong_value(key, value))
}

fn wrong_value(key: &str, value: &str) -> Error {
    Error::new(AE_INVALID_OPTION, format!("{key} cannot be {value:?} in a connection string"))
}
