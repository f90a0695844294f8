//! Options, types and limits of connections, tables, indexes and statements.

// General
pub const ADS_DEFAULT_SQL_TIMEOUT: u16 = 0x0000;
pub const ADS_FALSE: u16 = 0;
pub const ADS_TRUE: u16 = 1;
pub const ADS_DEFAULT: u16 = 0;
pub const ADS_NTS: u16 = 65535;

// Rights check
pub const ADS_CHECKRIGHTS: u16 = 1;
pub const ADS_IGNORERIGHTS: u16 = 2;
pub const ADS_RESPECT_RIGHTS_CHECKING: u32 = 0x0000_0001;
pub const ADS_IGNORE_RIGHTS_CHECKING: u32 = 0x0000_0002;

// Connect option
pub const ADS_INC_USERCOUNT: u32 = 0x0000_0001;
pub const ADS_STORED_PROC_CONN: u32 = 0x0000_0002;
pub const ADS_COMPRESS_ALWAYS: u32 = 0x0000_0004;
pub const ADS_COMPRESS_NEVER: u32 = 0x0000_0008;
pub const ADS_COMPRESS_INTERNET: u32 = 0x0000_000C;
pub const ADS_REPLICATION_CONNECTION: u32 = 0x0000_0010;
pub const ADS_UDP_IP_CONNECTION: u32 = 0x0000_0020;
pub const ADS_IPX_CONNECTION: u32 = 0x0000_0040;
pub const ADS_TCP_IP_CONNECTION: u32 = 0x0000_0080;
pub const ADS_TCP_IP_V6_CONNECTION: u32 = 0x0000_0100;
pub const ADS_NOTIFICATION_CONNECTION: u32 = 0x0000_0200;
pub const ADS_TLS_CONNECTION: u32 = 0x0000_1000;
pub const ADS_CHECK_FREE_TABLE_ACCESS: u32 = 0x0000_2000;

// Table option
pub const ADS_EXCLUSIVE: u32 = 0x0000_0001;
pub const ADS_READONLY: u32 = 0x0000_0002;
pub const ADS_SHARED: u32 = 0x0000_0004;
pub const ADS_CLIPPER_MEMOS: u32 = 0x0000_0008;
pub const ADS_TABLE_PERM_READ: u32 = 0x0000_0010;
pub const ADS_TABLE_PERM_UPDATE: u32 = 0x0000_0020;
pub const ADS_TABLE_PERM_INSERT: u32 = 0x0000_0040;
pub const ADS_TABLE_PERM_DELETE: u32 = 0x0000_0080;
pub const ADS_REINDEX_ON_COLLATION_MISMATCH: u32 = 0x0000_0100;
pub const ADS_IGNORE_COLLATION_MISMATCH: u32 = 0x0000_0200;
pub const ADS_FREE_TABLE: u32 = 0x0000_1000;
pub const ADS_TEMP_TABLE: u32 = 0x0000_2000;
pub const ADS_DICTIONARY_BOUND_TABLE: u32 = 0x0000_4000;
pub const ADS_CACHE_READS: u32 = 0x2000_0000;
pub const ADS_CACHE_WRITES: u32 = 0x4000_0000;

// Index option
pub const ADS_ASCENDING: u32 = 0x0000_0000;
pub const ADS_UNIQUE: u32 = 0x0000_0001;
pub const ADS_COMPOUND: u32 = 0x0000_0002;
pub const ADS_CUSTOM: u32 = 0x0000_0004;
pub const ADS_DESCENDING: u32 = 0x0000_0008;
pub const ADS_USER_DEFINED: u32 = 0x0000_0010;
pub const ADS_FTS_INDEX: u32 = 0x0000_0020;
pub const ADS_FTS_FIXED: u32 = 0x0000_0040;
pub const ADS_FTS_CASE_SENSITIVE: u32 = 0x0000_0080;
pub const ADS_FTS_KEEP_SCORE: u32 = 0x0000_0100;
pub const ADS_FTS_PROTECT_NUMBERS: u32 = 0x0000_0200;
pub const ADS_NOT_AUTO_OPEN: u32 = 0x0000_0400;
pub const ADS_CANDIDATE: u32 = 0x0000_0800;
pub const ADS_BINARY_INDEX: u32 = 0x0000_1000;
pub const ADS_FTS_ENCODE_UTF8: u32 = 0x0000_2000;
pub const ADS_FTS_ENCODE_UTF16: u32 = 0x0000_4000;
pub const ADS_ONLINE: u32 = 0x0020_0000;
pub const ADS_ALLOW_MULTIPLE_COLLATION: u32 = 0x1000_0000;
pub const ADS_UCHAR_KEY_SHORT: u32 = 0x2000_0000;
pub const ADS_UCHAR_KEY_LONG: u32 = 0x4000_0000;
pub const ADS_UCHAR_KEY_XLONG: u32 = 0x6000_0000;
pub const ADS_INDEX_OPTIONS_MASK: u32 = 0x7020_7FFF;

// Get string option
pub const ADS_NONE: u16 = 0x0000;
pub const ADS_LTRIM: u16 = 0x0001;
pub const ADS_RTRIM: u16 = 0x0002;
pub const ADS_TRIM: u16 = 0x0003;
pub const ADS_GET_UTF8: u16 = 0x0004;
pub const ADS_DONT_CHECK_CONV_ERR: u16 = 0x0008;
pub const ADS_GET_FORMAT_ANSI: u16 = 0x0010;
pub const ADS_GET_FORMAT_WEB: u16 = 0x0030;
pub const ADS_GET_GUID_MIME: u16 = 0x0100;
pub const ADS_GET_GUID_FILE: u16 = 0x0200;
pub const ADS_GET_GUID_NUMBERS: u16 = 0x0400;
pub const ADS_GET_GUID_REGISTRY: u16 = 0x0800;

// Lock mode
pub const ADS_COMPATIBLE_LOCKING: u16 = 0;
pub const ADS_PROPRIETARY_LOCKING: u16 = 1;

// Seek type
pub const ADS_SOFTSEEK: u16 = 0x0001;
pub const ADS_HARDSEEK: u16 = 0x0002;
pub const ADS_SEEKGT: u16 = 0x0004;

// Key type
pub const ADS_RAWKEY: u16 = 1;
pub const ADS_STRINGKEY: u16 = 2;
pub const ADS_DOUBLEKEY: u16 = 4;
pub const ADS_WSTRINGKEY: u16 = 8;

// Raw key option
pub const ADS_GET_DEFAULT_KEY_LENGTH: u32 = 0x0000_0000;
pub const ADS_GET_PARTIAL_FULL_KEY_LENGTH: u32 = 0x0000_0001;
pub const ADS_GET_FULL_KEY_LENGTH: u32 = 0x0000_0002;
pub const ADS_GET_PRIMARY_WEIGHT_LENGTH: u32 = 0x0000_0004;

// Scope
pub const ADS_TOP: u16 = 1;
pub const ADS_BOTTOM: u16 = 2;

// Filter option
pub const ADS_RESPECTFILTERS: u16 = 0x0001;
pub const ADS_IGNOREFILTERS: u16 = 0x0002;
pub const ADS_RESPECTSCOPES: u16 = 0x0003;
pub const ADS_REFRESHCOUNT: u16 = 0x0004;

// Server type
pub const ADS_LOCAL_SERVER: u16 = 0x0001;
pub const ADS_REMOTE_SERVER: u16 = 0x0002;
pub const ADS_AIS_SERVER: u16 = 0x0004;

// Handle type
pub const ADS_CONNECTION: u16 = 1;
pub const ADS_TABLE: u16 = 2;
pub const ADS_INDEX_ORDER: u16 = 3;
pub const ADS_STATEMENT: u16 = 4;
pub const ADS_CURSOR: u16 = 5;
pub const ADS_DATABASE_CONNECTION: u16 = 6;
pub const ADS_FTS_INDEX_ORDER: u16 = 8;

// Statement option
pub const ADS_CURSOR_READONLY: u16 = 1;
pub const ADS_CURSOR_READWRITE: u16 = 2;
pub const ADS_CONSTRAIN: u16 = 1;
pub const ADS_NO_CONSTRAIN: u16 = 2;
pub const ADS_READ_ALL_COLUMNS: u16 = 1;
pub const ADS_READ_SELECT_COLUMNS: u16 = 2;

// Bookmark order
pub const ADS_CMP_LESS: i32 = -1;
pub const ADS_CMP_EQUAL: i32 = 0;
pub const ADS_CMP_GREATER: i32 = 1;

// Connection property
pub const ADS_CONNECTIONPROP_USERNAME: u16 = 0;
pub const ADS_CONNECTIONPROP_PASSWORD: u16 = 1;
pub const ADS_CONNECTIONPROP_PROTOCOL: u16 = 2;
pub const ADS_CONNECTIONPROP_ENCRYPTION_TYPE: u16 = 3;
pub const ADS_CONNECTIONPROP_FIPS_MODE: u16 = 4;
pub const ADS_CONNECTIONPROP_CERTIFICATE_FILE: u16 = 5;
pub const ADS_CONNECTIONPROP_CIPHER_SUITE: u16 = 6;
pub const ADS_CONNECTIONPROP_COMMON_NAME: u16 = 7;
pub const ADS_CONNECTIONPROP_USING_TCP_IP: u16 = 1;
pub const ADS_CONNECTIONPROP_USING_TLC: u16 = 5;

// Crc option
pub const ADS_CRC_LOCALLY: u32 = 1;
pub const ADS_CRC_IGNOREMEMOPAGES: u32 = 2;

// Event option
pub const ADS_EVENT_ASYNC: u16 = 1;
pub const ADS_EVENT_WITH_DATA: u16 = 2;

// Cancel update option
pub const ADS_PRESERVE_ERR: u32 = 0x0001;

// Int property
pub const ADS_CODE_PAGE: u32 = 1;

// Table type
pub const ADS_DATABASE_TABLE: u16 = 0;
pub const ADS_NTX: u16 = 1;
pub const ADS_CDX: u16 = 2;
pub const ADS_ADT: u16 = 3;
pub const ADS_VFP: u16 = 4;

// File name option
pub const ADS_BASENAME: u16 = 1;
pub const ADS_BASENAMEANDEXT: u16 = 2;
pub const ADS_FULLPATHNAME: u16 = 3;
pub const ADS_DATADICTIONARY_NAME: u16 = 4;
pub const ADS_TABLE_OPEN_NAME: u16 = 5;

// Aof level
pub const ADS_OPTIMIZED_FULL: u16 = 1;
pub const ADS_OPTIMIZED_PART: u16 = 2;
pub const ADS_OPTIMIZED_NONE: u16 = 3;

// Aof option
pub const ADS_DYNAMIC_AOF: u32 = 0x0000_0000;
pub const ADS_RESOLVE_IMMEDIATE: u32 = 0x0000_0001;
pub const ADS_RESOLVE_DYNAMIC: u32 = 0x0000_0002;
pub const ADS_KEYSET_AOF: u32 = 0x0000_0004;
pub const ADS_FIXED_AOF: u32 = 0x0000_0008;
pub const ADS_KEEP_AOF_PLAN: u32 = 0x0000_0010;
pub const ADS_ENCODE_UTF16: u32 = 0x0000_2000;
pub const ADS_ENCODE_UTF8: u32 = 0x0000_4000;
pub const ADS_ENCODING_MASK: u32 = 24576;

// Aof customize
pub const ADS_AOF_ADD_RECORD: u16 = 1;
pub const ADS_AOF_REMOVE_RECORD: u16 = 2;
pub const ADS_AOF_TOGGLE_RECORD: u16 = 3;

// Encryption type
pub const ADS_ENCRYPTION_RC4: u16 = 3;
pub const ADS_ENCRYPTION_AES128: u16 = 5;
pub const ADS_ENCRYPTION_AES256: u16 = 6;

// Limit
pub const ADS_MAX_DATEMASK: usize = 12;
pub const ADS_MAX_ERROR_LEN: usize = 600;
pub const ADS_MAX_INDEX_EXPR_LEN: usize = 510;
pub const ADS_MAX_KEY_LENGTH: usize = 4082;
pub const ADS_MAX_FIELD_NAME: usize = 128;
pub const ADS_MAX_DBF_FIELD_NAME: usize = 10;
pub const ADS_MAX_INDEXES: usize = 15;
pub const ADS_MAX_PATH: usize = 260;
pub const ADS_MAX_TABLE_NAME: usize = 255;
pub const ADS_MAX_TAG_NAME: usize = 128;
pub const ADS_MAX_TAGS: usize = 256;
pub const ADS_MAX_OBJECT_NAME: usize = 200;
pub const ADS_MAX_TABLE_AND_PATH: usize = 515;
pub const ADS_MIN_ADI_PAGESIZE: usize = 512;
pub const ADS_MAX_ADI_PAGESIZE: usize = 8192;
pub const ADS_MAX_CFG_PATH: usize = 256;
pub const ADS_REG_OWNER_LEN: usize = 36;
pub const ADS_REVISION_LEN: usize = 16;
pub const ADS_INST_DATE_LEN: usize = 16;
pub const ADS_OEM_CHAR_NAME_LEN: usize = 16;
pub const ADS_ANSI_CHAR_NAME_LEN: usize = 16;
pub const ADS_SERIAL_NUM_LEN: usize = 16;
pub const ADS_MGMT_MAX_PATH: usize = 260;
pub const ADS_MAX_USER_NAME: usize = 50;
pub const ADS_MAX_ADDRESS_SIZE: usize = 30;
pub const ADS_MAX_MGMT_APPID_SIZE: usize = 70;
pub const ADS_DD_PROPERTY_NOT_AVAIL: usize = 0xFFFF;
pub const ADS_DD_MAX_PROPERTY_LEN: usize = 0xFFFE;
pub const ADS_DD_MAX_OBJECT_NAME_LEN: usize = 200;

// Field type
pub const ADS_TYPE_UNKNOWN: u16 = 0;
pub const ADS_LOGICAL: u16 = 1;
pub const ADS_NUMERIC: u16 = 2;
pub const ADS_DATE: u16 = 3;
pub const ADS_STRING: u16 = 4;
pub const ADS_MEMO: u16 = 5;
pub const ADS_BINARY: u16 = 6;
pub const ADS_IMAGE: u16 = 7;
pub const ADS_VARCHAR: u16 = 8;
pub const ADS_COMPACTDATE: u16 = 9;
pub const ADS_DOUBLE: u16 = 10;
pub const ADS_INTEGER: u16 = 11;
pub const ADS_SHORTINT: u16 = 12;
pub const ADS_TIME: u16 = 13;
pub const ADS_TIMESTAMP: u16 = 14;
pub const ADS_AUTOINC: u16 = 15;
pub const ADS_RAW: u16 = 16;
pub const ADS_CURDOUBLE: u16 = 17;
pub const ADS_MONEY: u16 = 18;
pub const ADS_LONGINT: u16 = 19;
pub const ADS_LONGLONG: u16 = 19;
pub const ADS_CISTRING: u16 = 20;
pub const ADS_ROWVERSION: u16 = 21;
pub const ADS_MODTIME: u16 = 22;
pub const ADS_VARCHAR_FOX: u16 = 23;
pub const ADS_VARBINARY_FOX: u16 = 24;
pub const ADS_SYSTEM_FIELD: u16 = 25;
pub const ADS_NCHAR: u16 = 26;
pub const ADS_NVARCHAR: u16 = 27;
pub const ADS_NMEMO: u16 = 28;
pub const ADS_GUID: u16 = 29;

// Udf type
pub const ADS_INDEX_UDF: u16 = 1;

// Management server type
pub const ADS_MGMT_NETWARE_SERVER: u16 = 1;
pub const ADS_MGMT_NETWARE4_OR_OLDER_SERVER: u16 = 1;
pub const ADS_MGMT_NT_SERVER: u16 = 2;
pub const ADS_MGMT_LOCAL_SERVER: u16 = 3;
pub const ADS_MGMT_WIN9X_SERVER: u16 = 4;
pub const ADS_MGMT_NETWARE5_OR_NEWER_SERVER: u16 = 5;
pub const ADS_MGMT_LINUX_SERVER: u16 = 6;
pub const ADS_MGMT_NT_SERVER_64_BIT: u16 = 7;
pub const ADS_MGMT_LINUX_SERVER_64_BIT: u16 = 8;

// Management lock kind
pub const ADS_MGMT_NO_LOCK: u16 = 1;
pub const ADS_MGMT_RECORD_LOCK: u16 = 2;
pub const ADS_MGMT_FILE_LOCK: u16 = 3;

// Management lock mode
pub const ADS_MGMT_PROPRIETARY_LOCKING: u16 = 1;
pub const ADS_MGMT_CDX_LOCKING: u16 = 2;
pub const ADS_MGMT_NTX_LOCKING: u16 = 3;
pub const ADS_MGMT_ADT_LOCKING: u16 = 4;
pub const ADS_MGMT_COMIX_LOCKING: u16 = 5;

// Management kill option
pub const ADS_PROPERTY_UNSPECIFIED: u16 = 0x0000;
pub const ADS_DONT_KILL_APPID: u16 = 0x0001;
pub const ADS_RESTRICT_KILL: u16 = 0x0002;

// Field length option
pub const ADS_CODEUNIT_LENGTH: u32 = 0;
pub const ADS_BYTE_LENGTH: u32 = 0x0000_0001;
pub const ADS_BYTE_LENGTH_IN_BUFFER: u32 = 0x0000_0002;

// Find servers option
pub const ADS_FS_MULTICAST_ONLY: u32 = 0x0000_0001;
pub const ADS_FS_CONNECT_ALL: u32 = 0x0000_0002;

// Table cache
pub const ADS_TABLE_CACHE_NONE: u16 = 0x0000;
pub const ADS_TABLE_CACHE_READS: u16 = 0x0001;
pub const ADS_TABLE_CACHE_WRITES: u16 = 0x0002;

// Connect string value
pub const ADS_ENCRYPT_STRING_RC4: &str = "RC4";
pub const ADS_ENCRYPT_STRING_AES128: &str = "AES128";
pub const ADS_ENCRYPT_STRING_AES256: &str = "AES256";
pub const ADS_CIPHER_SUITE_STRING_RC4: &str = "RC4-MD5";
pub const ADS_CIPHER_SUITE_STRING_AES128: &str = "AES128-SHA";
pub const ADS_CIPHER_SUITE_STRING_AES256: &str = "AES256-SHA";
pub const ADS_ROOT_DD_ALIAS: &str = "__rootdd";

// Key filter option
pub const ADS_FILTER_FORMAT_ODATA: u32 = 0x0000_0001;
pub const ADS_FILTER_ENCODE_UTF8: u32 = 0x0000_0002;
