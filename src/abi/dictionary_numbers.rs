//! The vendor's numbers for the properties of dictionary objects.

use super::constants::*;
use crate::codes::{AE_INVALID_PROPERTY_ID, AE_NOT_IMPLEMENTED};
use crate::dictionary::Property::{self, *};
use crate::error::Result;
use crate::fail;

pub(super) fn property(id: u16) -> Result<Property> {
    Ok(match id {
        ADS_DD_COMMENT => Comment,
        ADS_DD_USER_DEFINED_PROP => UserDefined,
        ADS_DD_VERSION => Version,
        ADS_DD_OBJECT_NAME => Name,
        ADS_DD_OBJECT_ID | ADS_DD_TABLE_OBJ_ID => ObjectId,
        ADS_DD_TRIGGERS_DISABLED => TriggersDisabled,
        ADS_DD_DATABASE_TRIGGER_TYPES | ADS_DD_TABLE_TRIGGER_TYPES | ADS_DD_VIEW_TRIGGER_TYPES => TriggerTypes,
        ADS_DD_TABLE_TRIGGER_OPTIONS | ADS_DD_VIEW_TRIGGER_OPTIONS => TriggerOptions,
        ADS_DD_SUBSCR_ENABLED => Enabled,
        ADS_DD_OPTIONS
        | ADS_DD_PUBLICATION_OPTIONS
        | ADS_DD_SUBSCR_OPTIONS
        | ADS_DD_FIELD_OPTIONS
        | ADS_DD_INDEX_OPTIONS
        | ADS_DD_LINK_OPTIONS
        | ADS_DD_TRIG_OPTIONS => Options,
        ADS_DD_USER_PASSWORD | ADS_DD_SUBSCR_PASSWORD => Password,
        ADS_DD_TABLE_PATH | ADS_DD_INDEX_FILE_PATH | ADS_DD_LINK_PATH => Path,
        ADS_DD_TABLE_RELATIVE_PATH | ADS_DD_INDEX_FILE_RELATIVE_PATH | ADS_DD_LINK_RELATIVE_PATH => RelativePath,
        ADS_DD_SUBSCR_USERNAME | ADS_DD_LINK_USERNAME => User,
        ADS_DD_SUBSCR_TARGET => Target,
        ADS_DD_ADMIN_PASSWORD => AdministratorPassword,
        ADS_DD_LOG_IN_REQUIRED => LoginRequired,
        ADS_DD_VERIFY_ACCESS_RIGHTS => VerifyAccessRights,
        ADS_DD_ENABLE_INTERNET => EnableInternet,
        ADS_DD_INTERNET_SECURITY_LEVEL => InternetSecurityLevel,
        ADS_DD_MAX_FAILED_ATTEMPTS => MaxFailedAttempts,
        ADS_DD_ENFORCE_MAX_FAILED_LOGINS => EnforceMaxFailedLogins,
        ADS_DD_ALLOW_ADSSYS_NET_ACCESS => AllowAdministratorNetAccess,
        ADS_DD_LOGINS_DISABLED => LoginsDisabled,
        ADS_DD_LOGINS_DISABLED_ERRSTR => LoginsDisabledMessage,
        ADS_DD_DEFAULT_TABLE_PATH => DefaultTablePath,
        ADS_DD_DEFAULT_TABLE_RELATIVE_PATH => DefaultTableRelativePath,
        ADS_DD_TEMP_TABLE_PATH => TemporaryTablePath,
        ADS_DD_TEMP_TABLE_RELATIVE_PATH => TemporaryTableRelativePath,
        ADS_DD_VERSION_MAJOR => VersionMajor,
        ADS_DD_VERSION_MINOR => VersionMinor,
        ADS_DD_ENCRYPTED | ADS_DD_TABLE_ENCRYPTION => Encrypted,
        ADS_DD_ENCRYPT_TABLE_PASSWORD => EncryptionPassword,
        ADS_DD_DATA_ENCRYPTION_TYPE => EncryptionType,
        ADS_DD_ENCRYPT_NEW_TABLE => EncryptNewTables,
        ADS_DD_ENCRYPT_INDEXES => EncryptIndexes,
        ADS_DD_ENCRYPT_COMMUNICATION => EncryptCommunication,
        ADS_DD_FTS_DELIMITERS
        | ADS_DD_FTS_DELIMITERS_W
        | ADS_DD_INDEX_FTS_DELIMITERS
        | ADS_DD_INDEX_FTS_DELIMITERS_W => SearchDelimiters,
        ADS_DD_FTS_NOISE | ADS_DD_FTS_NOISE_W | ADS_DD_INDEX_FTS_NOISE | ADS_DD_INDEX_FTS_NOISE_W => SearchNoise,
        ADS_DD_FTS_DROP_CHARS
        | ADS_DD_FTS_DROP_CHARS_W
        | ADS_DD_INDEX_FTS_DROP_CHARS
        | ADS_DD_INDEX_FTS_DROP_CHARS_W => SearchDropCharacters,
        ADS_DD_FTS_CONDITIONAL_CHARS
        | ADS_DD_FTS_CONDITIONAL_CHARS_W
        | ADS_DD_INDEX_FTS_CONDITIONAL_CHARS
        | ADS_DD_INDEX_FTS_CONDITIONAL_CHARS_W => SearchConditionalCharacters,
        ADS_DD_QUERY_LOG_TABLE => QueryLogTable,
        ADS_DD_QUERY_VIA_ROOT => QueryViaRoot,
        ADS_DD_DISABLE_DLL_CACHING => DisableLibraryCaching,
        ADS_DD_TABLE_PRIMARY_KEY => PrimaryKey,
        ADS_DD_TABLE_DEFAULT_INDEX => DefaultIndex,
        ADS_DD_TABLE_TYPE => TableType,
        ADS_DD_TABLE_CHAR_TYPE => CharacterType,
        ADS_DD_TABLE_FIELD_COUNT => FieldCount,
        ADS_DD_TABLE_MEMO_BLOCK_SIZE => MemoBlockSize,
        ADS_DD_TABLE_AUTO_CREATE => AutoCreate,
        ADS_DD_TABLE_CACHING => Caching,
        ADS_DD_TABLE_TXN_FREE => TransactionFree,
        ADS_DD_TABLE_WEB_DELTA => WebDelta,
        ADS_DD_TABLE_CONCURRENCY_ENABLED => Concurrency,
        ADS_DD_TABLE_PERMISSION_LEVEL => PermissionLevel,
        ADS_DD_TABLE_VALIDATION_EXPR | ADS_DD_TABLE_VALIDATION_EXPR_W => ValidationExpression,
        ADS_DD_TABLE_VALIDATION_MSG | ADS_DD_FIELD_VALIDATION_MSG => ValidationMessage,
        ADS_DD_TABLE_IS_RI_PARENT => IsRelationParent,
        ADS_DD_TABLE_RI_GRAPH | ADS_DD_RI_PARENT_GRAPH => RelationGraph,
        ADS_DD_TABLE_RI_XY => DiagramPosition,
        ADS_DD_FIELD_DEFAULT_VALUE | ADS_DD_FIELD_DEFAULT_VALUE_W => DefaultValue,
        ADS_DD_FIELD_CAN_NULL => CanBeNull,
        ADS_DD_FIELD_MIN_VALUE | ADS_DD_FIELD_MIN_VALUE_W => Minimum,
        ADS_DD_FIELD_MAX_VALUE | ADS_DD_FIELD_MAX_VALUE_W => Maximum,
        ADS_DD_FIELD_DEFINITION => FieldDefinition,
        ADS_DD_FIELD_TYPE => FieldType,
        ADS_DD_FIELD_LENGTH => FieldLength,
        ADS_DD_FIELD_DECIMAL => FieldDecimals,
        ADS_DD_FIELD_NUM => FieldNumber,
        ADS_DD_INDEX_FILE_NAME => IndexFileName,
        ADS_DD_INDEX_EXPRESSION => Expression,
        ADS_DD_INDEX_CONDITION => Condition,
        ADS_DD_INDEX_KEY_LENGTH => KeyLength,
        ADS_DD_INDEX_KEY_TYPE => KeyType,
        ADS_DD_INDEX_COLLATION => Collation,
        ADS_DD_INDEX_FTS_MIN_LENGTH => SearchMinimumLength,
        ADS_DD_INDEX_FILE_PAGESIZE => PageSize,
        ADS_DD_INDEX_FILE_TYPE => IndexFileType,
        ADS_DD_RI_PRIMARY_TABLE => ParentTable,
        ADS_DD_RI_PRIMARY_INDEX => ParentIndex,
        ADS_DD_RI_FOREIGN_TABLE => ChildTable,
        ADS_DD_RI_FOREIGN_INDEX => ChildIndex,
        ADS_DD_RI_UPDATERULE => UpdateRule,
        ADS_DD_RI_DELETERULE => DeleteRule,
        ADS_DD_RI_NO_PKEY_ERROR => NoParentMessage,
        ADS_DD_RI_CASCADE_ERROR => CascadeMessage,
        ADS_DD_USER_GROUP_NAME => GroupName,
        ADS_DD_USER_GROUP_MEMBERSHIP => Membership,
        ADS_DD_USER_BAD_LOGINS => BadLogins,
        ADS_DD_REQUIRE_OLD_PASSWORD => RequireOldPassword,
        ADS_DD_TABLES_RIGHTS => TableRights,
        ADS_DD_VIEWS_RIGHTS => ViewRights,
        ADS_DD_PROCS_RIGHTS => ProcedureRights,
        ADS_DD_OBJECTS_RIGHTS => ObjectRights,
        ADS_DD_FREE_TABLES_RIGHTS => FreeTableRights,
        ADS_DD_VIEW_STMT | ADS_DD_VIEW_STMT_W => Statement,
        ADS_DD_VIEW_STMT_LEN => StatementLength,
        ADS_DD_PROC_INPUT => Input,
        ADS_DD_PROC_OUTPUT => Output,
        ADS_DD_PROC_DLL_NAME => Library,
        ADS_DD_PROC_DLL_FUNCTION_NAME | ADS_DD_TRIG_FUNCTION_NAME => Function,
        ADS_DD_PROC_INVOKE_OPTION => InvokeOption,
        ADS_DD_PROC_SCRIPT | ADS_DD_PROC_SCRIPT_W => Script,
        ADS_DD_TRIG_TABLEID => TableId,
        ADS_DD_TRIG_TABLENAME => TableName,
        ADS_DD_TRIG_EVENT_TYPE => Event,
        ADS_DD_TRIG_TRIGGER_TYPE => Timing,
        ADS_DD_TRIG_CONTAINER_TYPE => ContainerType,
        ADS_DD_TRIG_CONTAINER | ADS_DD_TRIG_CONTAINER_W => Container,
        ADS_DD_TRIG_PRIORITY => Priority,
        ADS_DD_ARTICLE_FILTER | ADS_DD_ARTICLE_FILTER_W => Filter,
        ADS_DD_ARTICLE_FILTER_SHORT => ShortFilter,
        ADS_DD_ARTICLE_ID_COLUMNS => Identity,
        ADS_DD_ARTICLE_ID_COLUMN_NUMBERS => IdentityNumbers,
        ADS_DD_ARTICLE_INCLUDE_COLUMNS => IncludeColumns,
        ADS_DD_ARTICLE_INC_COLUMN_NUMBERS => IncludeNumbers,
        ADS_DD_ARTICLE_EXCLUDE_COLUMNS => ExcludeColumns,
        ADS_DD_ARTICLE_INSERT_MERGE => InsertMerge,
        ADS_DD_ARTICLE_UPDATE_MERGE => UpdateMerge,
        ADS_DD_SUBSCR_PUBLICATION_NAME => Publication,
        ADS_DD_SUBSCR_PAUSED => Paused,
        ADS_DD_SUBSCR_FORWARD => Forward,
        ADS_DD_SUBSCR_QUEUE_NAME => Queue,
        ADS_DD_SUBSCR_QUEUE_NAME_RELATIVE => RelativeQueue,
        ADS_DD_SUBSCR_CONNECTION_STR => ConnectionString,
        ADS_DD_SUBSCR_COMM_TCP_IP => Tcp,
        ADS_DD_SUBSCR_COMM_TCP_IP_V6 => Tcp6,
        ADS_DD_SUBSCR_COMM_UDP_IP => Udp,
        ADS_DD_SUBSCR_COMM_IPX => Ipx,
        ADS_DD_SUBSCR_COMM_TLS => Tls,
        ADS_DD_SUBSCR_OPTIONS_INTERNAL => fail!(AE_NOT_IMPLEMENTED, "property {id} is not implemented"),
        _ => fail!(AE_INVALID_PROPERTY_ID, "{id} is not the number of a property"),
    })
}

/// How the text of a property is encoded.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Ansi,
    Path,
    Wide,
}

pub(super) fn encoding(id: u16) -> Encoding {
    match id {
        ADS_DD_FTS_DELIMITERS_W
        | ADS_DD_INDEX_FTS_DELIMITERS_W
        | ADS_DD_FTS_NOISE_W
        | ADS_DD_INDEX_FTS_NOISE_W
        | ADS_DD_FTS_DROP_CHARS_W
        | ADS_DD_INDEX_FTS_DROP_CHARS_W
        | ADS_DD_FTS_CONDITIONAL_CHARS_W
        | ADS_DD_INDEX_FTS_CONDITIONAL_CHARS_W
        | ADS_DD_TABLE_VALIDATION_EXPR_W
        | ADS_DD_FIELD_DEFAULT_VALUE_W
        | ADS_DD_FIELD_MIN_VALUE_W
        | ADS_DD_FIELD_MAX_VALUE_W
        | ADS_DD_VIEW_STMT_W
        | ADS_DD_PROC_SCRIPT_W
        | ADS_DD_TRIG_CONTAINER_W
        | ADS_DD_ARTICLE_FILTER_W => Encoding::Wide,
        ADS_DD_TABLE_PATH
        | ADS_DD_TABLE_RELATIVE_PATH
        | ADS_DD_SUBSCR_TARGET
        | ADS_DD_INDEX_FILE_PATH
        | ADS_DD_INDEX_FILE_RELATIVE_PATH
        | ADS_DD_LINK_PATH
        | ADS_DD_LINK_RELATIVE_PATH
        | ADS_DD_DEFAULT_TABLE_PATH
        | ADS_DD_DEFAULT_TABLE_RELATIVE_PATH
        | ADS_DD_TEMP_TABLE_PATH
        | ADS_DD_TEMP_TABLE_RELATIVE_PATH => Encoding::Path,
        _ => Encoding::Ansi,
    }
}
