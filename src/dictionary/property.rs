//! Properties of dictionary objects. SQL knows them by name and the C interface by number.

use crate::codes::AE_INVALID_PROPERTY_ID;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Comment,
    UserDefined,
    Enabled,
    Options,
    Rules,
    Password,
    /// Of an article, its table at the target. Of a subscription, its address.
    Target,

    AdministratorPassword,
    LoginRequired,
    AutoIncRange,

    PrimaryKey,
    Path,
    RelativePath,
    TableType,
    CharacterType,
    FieldCount,

    Filter,
    Identity,
    IncludeColumns,
    ExcludeColumns,
    InsertMerge,
    UpdateMerge,

    Publication,
    User,
    Paused,
    Forward,
    OnConflict,
    OnZap,
    ReplicateSchema,
    Queue,
    RelativeQueue,
    ConnectionString,
    Tcp,
    Tcp6,
    Udp,
    Ipx,
    Tls,
}

impl Property {
    /// The error for an object of a kind that lacks the property. `action` is "read" or "set".
    pub fn refused(self, kind: &str, action: &str) -> Error {
        let kind = kind.to_lowercase();
        Error::new(AE_INVALID_PROPERTY_ID, format!("the {kind} has no property {self:?} that can be {action}"))
    }
}

/// A property as it is read. Empty text and empty bytes mean that it is not set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PropertyValue {
    Text(String),
    Bytes(Vec<u8>),
    Flag(bool),
    Short(u16),
    Long(u32),
}

/// A new value as a caller gave it. The property decides how it is read.
pub trait Given {
    fn text(&self) -> Result<String>;
    fn bytes(&self) -> Result<Vec<u8>>;
    fn flag(&self) -> Result<bool>;
    fn number(&self) -> Result<u32>;
}
