//! What a connection can do with its dictionary, as plain data that can cross a network. Each area has a file.

mod constraints;
mod links;
mod listing;
mod management;
mod objects;
mod properties;
mod replication;
mod rights;

pub use constraints::*;
pub use links::*;
pub use listing::Listing;
pub use management::*;
pub use objects::ObjectCall;
pub use properties::{PropertyCall, RawValue, wrong_size};
pub use replication::ReplicationCall;
pub use rights::*;
use serde::{Deserialize, Serialize};

use super::{Session, StatementOptions};
use crate::codes::AE_DD_REQUEST_NOT_COMPLETED;
use crate::dictionary::PropertyValue;
use crate::error::{Error, Result};
use crate::replication::catalog::Editor;
use crate::sql::Host;
use crate::sql::script::Execution;

macro_rules! areas {
    ($($area:ident($call:ident) => $handler:ident,)*) => {
        /// It has no `Debug`, because some calls hold a password.
        #[derive(Serialize, Deserialize)]
        pub enum DictionaryCall {
            $($area($call),)*
        }

        $(impl From<$call> for DictionaryCall {
            fn from(call: $call) -> Self {
                Self::$area(call)
            }
        })*

        impl Dictionaries for Session {
            fn dictionary_call(&mut self, call: DictionaryCall) -> Result<Reply> {
                match call {
                    $(DictionaryCall::$area(call) => self.$handler(call),)*
                }
            }
        }
    };
}

areas! {
    List(Listing) => list_call,
    Objects(ObjectCall) => object_call,
    Properties(PropertyCall) => property_call,
    Replication(ReplicationCall) => replication_call,
    Rights(RightsCall) => rights_call,
    Constraints(ConstraintCall) => constraint_call,
    Links(LinkCall) => link_call,
    Management(ManagementCall) => management_call,
}

pub trait Dictionaries {
    /// One that needs a dictionary gives 5125 on a connection to a folder.
    fn dictionary_call(&mut self, call: DictionaryCall) -> Result<Reply>;

    fn list(&mut self, listing: Listing) -> Result<Vec<String>> {
        self.dictionary_call(listing.into())?.names()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
    Names(Vec<String>),
    Text(String),
    Number(u32),
    Property(PropertyValue),
    Management(ManagementReply),
}

impl From<()> for Reply {
    fn from((): ()) -> Self {
        Self::Done
    }
}

impl Reply {
    pub fn names(self) -> Result<Vec<String>> {
        if let Self::Names(names) = self { Ok(names) } else { Err(Self::unexpected()) }
    }

    pub fn text(self) -> Result<String> {
        if let Self::Text(text) = self { Ok(text) } else { Err(Self::unexpected()) }
    }

    pub fn number(self) -> Result<u32> {
        if let Self::Number(number) = self { Ok(number) } else { Err(Self::unexpected()) }
    }

    pub fn property(self) -> Result<PropertyValue> {
        if let Self::Property(value) = self { Ok(value) } else { Err(Self::unexpected()) }
    }

    pub fn management(self) -> Result<ManagementReply> {
        if let Self::Management(reply) = self { Ok(reply) } else { Err(Self::unexpected()) }
    }

    pub fn unexpected() -> Error {
        Error::new(AE_DD_REQUEST_NOT_COMPLETED, "the server's reply does not fit the call")
    }
}

impl Session {
    /// 5125 on a connection without a dictionary.
    pub fn editor(&mut self) -> Result<Editor<'_>> {
        let user = Host::acting_user(self).to_owned();
        Ok(Editor { site: self.site()?, user })
    }

    /// For a call that shares its work with SQL.
    fn execute_with<T>(&mut self, work: impl FnOnce(&mut Execution) -> Result<T>) -> Result<T> {
        work(&mut Execution::new(self, &StatementOptions::default()))
    }
}
