//! Properties of dictionary objects. SQL knows them by name and the C interface by number.

use serde::{Deserialize, Serialize};

use crate::codes::{AE_INVALID_PROPERTY, AE_INVALID_PROPERTY_ID, AE_NOT_IMPLEMENTED};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Property {
    Comment,
    UserDefined,
    Version,
    Name,
    ObjectId,
    TriggersDisabled,
    TriggerTypes,
    TriggerOptions,
    Enabled,
    Options,
    Rules,
    Password,
    Path,
    RelativePath,
    User,
    /// Of an article, its table at the target. Of a subscription, its address.
    Target,

    AdministratorPassword,
    LoginRequired,
    VerifyAccessRights,
    EnableInternet,
    InternetSecurityLevel,
    MaxFailedAttempts,
    EnforceMaxFailedLogins,
    AllowAdministratorNetAccess,
    LoginsDisabled,
    LoginsDisabledMessage,

    AutoIncRange,
    DefaultTablePath,
    DefaultTableRelativePath,
    TemporaryTablePath,
    TemporaryTableRelativePath,
    VersionMajor,
    VersionMinor,
    Encrypted,
    EncryptionPassword,
    EncryptionType,
    EncryptNewTables,
    EncryptIndexes,
    EncryptCommunication,
    SearchDelimiters,
    SearchNoise,
    SearchDropCharacters,
    SearchConditionalCharacters,
    QueryLogTable,
    QueryViaRoot,
    DisableLibraryCaching,

    PrimaryKey,
    DefaultIndex,
    TableType,
    CharacterType,
    FieldCount,
    MemoBlockSize,
    AutoCreate,
    Caching,
    TransactionFree,
    WebDelta,
    Concurrency,
    PermissionLevel,
    ValidationExpression,
    ValidationMessage,
    IsRelationParent,
    RelationGraph,
    DiagramPosition,

    DefaultValue,
    CanBeNull,
    Minimum,
    Maximum,
    FieldDefinition,
    FieldType,
    FieldLength,
    FieldDecimals,
    FieldNumber,

    IndexFileName,
    Expression,
    Condition,
    KeyLength,
    KeyType,
    Collation,
    SearchMinimumLength,
    PageSize,
    IndexFileType,

    ParentTable,
    ParentIndex,
    ChildTable,
    ChildIndex,
    UpdateRule,
    DeleteRule,
    NoParentMessage,
    CascadeMessage,

    GroupName,
    Membership,
    BadLogins,
    RequireOldPassword,
    TableRights,
    ViewRights,
    ProcedureRights,
    ObjectRights,
    FreeTableRights,

    Statement,
    StatementLength,
    Input,
    Output,
    Library,
    Function,
    InvokeOption,
    Script,

    TableId,
    TableName,
    Event,
    Timing,
    ContainerType,
    Container,
    Priority,

    Filter,
    ShortFilter,
    Identity,
    IdentityNumbers,
    IncludeColumns,
    IncludeNumbers,
    ExcludeColumns,
    InsertMerge,
    UpdateMerge,
    Events,

    Publication,
    Paused,
    Forward,
    OnConflict,
    OnZap,
    Mode,
    HistoryRetention,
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

    /// The error for a property that the vendor has and Deuce lacks.
    pub fn unbuilt(self) -> Error {
        Error::new(AE_NOT_IMPLEMENTED, format!("the property {self:?} is not implemented"))
    }
}

/// A property as it is read. Empty text and empty bytes mean that it is not set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    /// NULL, or no bytes.
    fn is_absent(&self) -> bool {
        self.bytes().is_ok_and(|bytes| bytes.is_empty())
    }

    /// For a property that an absent value removes.
    fn short_or_zero(&self) -> Result<u16> {
        if self.is_absent() { Ok(0) } else { self.short() }
    }

    /// For a property that the C interface holds in 16 bits.
    fn short(&self) -> Result<u16> {
        let too_large = |_| Error::new(AE_INVALID_PROPERTY, "the value must be a number from 0 to 65535");
        self.number()?.try_into().map_err(too_large)
    }
}
