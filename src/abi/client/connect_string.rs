//! What a connection string means to `AdsConnect101`.

use std::str::FromStr;

use super::connection::ConnectOptions;
use super::dates::{DateFormat, Dates};
use super::table::TableOptions;
use crate::abi::constants::*;
use crate::abi::host;
use crate::codes::{AE_INVALID_OPTION, AE_NOT_IMPLEMENTED};
pub use crate::dictionary::connect_string::ConnectString;
use crate::dictionary::connect_string::{choose, wrong_value};
use crate::error::Result;
use crate::fail;
use crate::replication::catalog::Trust;

impl ConnectString {
    pub fn options(&self) -> Result<ConnectOptions> {
        let Some(path) = self.get("Data Source") else {
            fail!(AE_INVALID_OPTION, "the connection string has no Data Source");
        };
        if self.get("EncryptionPassword").is_some_and(|password| !password.is_empty()) {
            fail!(AE_NOT_IMPLEMENTED, "Deuce does not encrypt tables, so it takes no EncryptionPassword");
        }
        let epoch = self.get("Epoch").map(|year| u16::from_str(year).map_err(|_| wrong_value("Epoch", year)));
        let timeout =
            self.get("SQLTimeout").map(|time| u32::from_str(time).map_err(|_| wrong_value("SQLTimeout", time)));
        Ok(ConnectOptions {
            path: host::mapped(path.into()).into_owned(),
            user: self.get("User ID").unwrap_or_default().to_owned(),
            server_type: self.server_types()?,
            tls: self
                .get("CommType")
                .filter(|kind| kind.eq_ignore_ascii_case("TLS"))
                .map(|_| self.get("TLSCertificate").map_or(Trust::SystemRoots, |file| Trust::CaFile(file.to_owned()))),
            certificate_name: self.get("TLSCommonName").map(str::to_owned),
            date_format: self.get("DateFormat").map(|picture| DateFormat::new(picture.as_bytes())).transpose()?,
            epoch: epoch.map(|year| Dates::checked_epoch(year?)).transpose()?,
            is_exact: self.flag("Exact")?,
            trims_trailing_spaces: self.flag("TrimTrailingSpaces")?.unwrap_or(false),
            sql_timeout_seconds: timeout.transpose()?.unwrap_or(0),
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
