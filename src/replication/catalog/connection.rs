//! What a subscription's connection string adds to its target address.

use zeroize::Zeroizing;

use super::{Subscription, TargetAddress, Trust};
use crate::codes::{AE_INVALID_OPTION, DEUCE_BAD_ADDRESS};
use crate::dictionary::check_text;
use crate::dictionary::connect_string::ConnectString;
use crate::error::Result;
use crate::fail;

/// The last three tune only the vendor's own transport, and have no effect.
const KEYS: [&str; 8] =
    ["User ID", "Password", "CommType", "TLSCertificate", "TLSCommonName", "TLSCiphers", "Compression", "ServerType"];

fn wants_tls(options: &ConnectString) -> Result<bool> {
    Ok(options.choice("CommType", &[("TCP_IP", false), ("TLS", true)])? == Some(true))
}

impl Subscription {
    /// Returns the password that the string holds, for the caller to seal.
    pub(super) fn set_connection_string(&mut self, text: &str) -> Result<Option<Zeroizing<String>>> {
        check_text("connection string", text)?;
        let options = ConnectString::parse(text)?;
        if let Some(key) = ConnectString::keys().find(|key| options.get(key).is_some() && !KEYS.contains(key)) {
            fail!(
                AE_INVALID_OPTION,
                "a subscription's connection string cannot have {key}; it takes {}",
                KEYS.join(", ")
            );
        }
        options.get("User ID").iter().for_each(|user| self.user = (*user).to_owned());
        self.connection_string = options.without("Password");
        self.address()?;
        Ok(options.get("Password").map(|password| password.to_owned().into()))
    }

    /// A connection string can ask for TLS, and never turns it off.
    pub fn address(&self) -> Result<TargetAddress> {
        let (mut address, options) =
            (TargetAddress::parse(&self.target_uri)?, ConnectString::parse(&self.connection_string)?);
        let wants_tls = wants_tls(&options)?;
        match &mut address {
            TargetAddress::Path(_) if wants_tls => {
                fail!(DEUCE_BAD_ADDRESS, "CommType=TLS needs the address of a server")
            }
            TargetAddress::Database(database) if wants_tls && !database.uses_tls() => {
                fail!(DEUCE_BAD_ADDRESS, "for another database, TLS is an option of the address, and not a CommType")
            }
            TargetAddress::Server { tls: tls @ (None | Some(Trust::SystemRoots)), .. }
                if wants_tls || tls.is_some() =>
            {
                *tls = Some(
                    options.get("TLSCertificate").map_or(Trust::SystemRoots, |file| Trust::CaFile(file.to_owned())),
                );
            }
            _ => {}
        }
        Ok(address)
    }

    /// The name that the server's certificate must have, if it is not the host's.
    pub fn certificate_name(&self) -> Option<String> {
        ConnectString::parse(&self.connection_string).ok()?.get("TLSCommonName").map(str::to_owned)
    }
}
