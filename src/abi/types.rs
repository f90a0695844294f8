//! The vendor's types. Structures keep its names, and are packed to one byte as it packs them.

#![allow(non_camel_case_types, non_snake_case)]

/// `ADSHANDLE`. It is as wide as a pointer, but every handle fits 31 bits.
pub type AdsHandle = usize;
/// `WCHAR`: a UTF-16 unit on every platform.
pub type WideChar = u16;

pub type ADS_PLAIN_CALLBACK = Option<unsafe extern "system" fn() -> u32>;
pub type ADS_PROGRESS_CALLBACK = Option<unsafe extern "system" fn(percent: u16) -> u32>;
pub type ADS_CALLBACK = Option<unsafe extern "system" fn(percent: u16, id: u32) -> u32>;
pub type ADS_CALLBACK_101 = Option<unsafe extern "system" fn(percent: u16, id: i64) -> u32>;

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_COMM_STATS {
    pub dPercentCheckSums: f64,
    pub ulTotalPackets: u32,
    pub ulRcvPktOutOfSeq: u32,
    pub ulNotLoggedIn: u32,
    pub ulRcvReqOutOfSeq: u32,
    pub ulCheckSumFailures: u32,
    pub ulDisconnectedUsers: u32,
    pub ulPartialConnects: u32,
    pub ulInvalidPackets: u32,
    pub ulRecvFromErrors: u32,
    pub ulSendToErrors: u32,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_CONFIG_PARAMS {
    pub ulNumConnections: u32,
    pub ulNumWorkAreas: u32,
    pub ulNumTables: u32,
    pub ulNumIndexes: u32,
    pub ulNumLocks: u32,
    pub ulUserBufferSize: u32,
    pub ulStatDumpInterval: u32,
    pub ulErrorLogMax: u32,
    pub ulNumTPSHeaderElems: u32,
    pub ulNumTPSVisibilityElems: u32,
    pub ulNumTPSMemoTransElems: u32,
    pub usNumReceiveECBs: u16,
    pub usNumSendECBs: u16,
    pub usNumBurstPackets: u16,
    pub usNumWorkerThreads: u16,
    pub ulSortBuffSize: u32,
    pub aucErrorLog: [u8; 256],
    pub aucSemaphore: [u8; 256],
    pub aucTransaction: [u8; 256],
    pub ucReserved3: u8,
    pub ucReserved4: u8,
    pub usSendIPPort: u16,
    pub usReceiveIPPort: u16,
    pub ucUseIPProtocol: u8,
    pub ucFlushEveryUpdate: u8,
    pub ulGhostTimeout: u32,
    pub ulFlushFrequency: u32,
    pub ulKeepAliveTimeOut: u32,
    pub ucDisplayNWLoginNames: u8,
    pub ucUseSemaphoreFiles: u8,
    pub ucUseDynamicAOFs: u8,
    pub ucUseInternet: u8,
    pub usInternetPort: u16,
    pub usMaxConnFailures: u16,
    pub ulInternetKeepAlive: u32,
    pub usCompressionLevel: u16,
    pub ulNumQueries: u32,
    pub usReceiveSSLPort: u16,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_CONFIG_MEMORY {
    pub ulTotalConfigMem: u32,
    pub ulConnectionMem: u32,
    pub ulWorkAreaMem: u32,
    pub ulTableMem: u32,
    pub ulIndexMem: u32,
    pub ulLockMem: u32,
    pub ulUserBufferMem: u32,
    pub ulTPSHeaderElemMem: u32,
    pub ulTPSVisibilityElemMem: u32,
    pub ulTPSMemoTransElemMem: u32,
    pub ulReceiveEcbMem: u32,
    pub ulSendEcbMem: u32,
    pub ulWorkerThreadMem: u32,
    pub ulQueryMem: u32,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_INSTALL_INFO {
    pub ulUserOption: u32,
    pub aucRegisteredOwner: [u8; 36],
    pub aucVersionStr: [u8; 16],
    pub aucInstallDate: [u8; 16],
    pub aucOemCharName: [u8; 16],
    pub aucAnsiCharName: [u8; 16],
    pub aucEvalExpireDate: [u8; 16],
    pub aucSerialNumber: [u8; 16],
    pub ulMaxStatefulUsers: u32,
    pub ulMaxStatelessUsers: u32,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_UPTIME_INFO {
    pub usDays: u16,
    pub usHours: u16,
    pub usMinutes: u16,
    pub usSeconds: u16,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_USAGE_INFO {
    pub ulInUse: u32,
    pub ulMaxUsed: u32,
    pub ulRejected: u32,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_ACTIVITY_INFO {
    pub ulOperations: u32,
    pub ulLoggedErrors: u32,
    pub stUpTime: ADS_MGMT_UPTIME_INFO,
    pub stUsers: ADS_MGMT_USAGE_INFO,
    pub stConnections: ADS_MGMT_USAGE_INFO,
    pub stWorkAreas: ADS_MGMT_USAGE_INFO,
    pub stTables: ADS_MGMT_USAGE_INFO,
    pub stIndexes: ADS_MGMT_USAGE_INFO,
    pub stLocks: ADS_MGMT_USAGE_INFO,
    pub stTpsHeaderElems: ADS_MGMT_USAGE_INFO,
    pub stTpsVisElems: ADS_MGMT_USAGE_INFO,
    pub stTpsMemoElems: ADS_MGMT_USAGE_INFO,
    pub stWorkerThreads: ADS_MGMT_USAGE_INFO,
    pub stQueries: ADS_MGMT_USAGE_INFO,
    pub stStatefulUsers: ADS_MGMT_USAGE_INFO,
    pub stStatelessUsers: ADS_MGMT_USAGE_INFO,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_USER_INFO {
    pub aucUserName: [u8; 50],
    pub usConnNumber: u16,
    pub aucAuthUserName: [u8; 50],
    pub aucAddress: [u8; 30],
    pub aucOSUserLoginName: [u8; 50],
    pub aucTSAddress: [u8; 30],
    pub aucApplicationID: [u8; 70],
    pub ulAveRequestCost: u32,
    pub usReserved1: u16,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_TABLE_INFO {
    pub aucTableName: [u8; 260],
    pub usLockType: u16,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_INDEX_INFO {
    pub aucIndexName: [u8; 260],
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_RECORD_INFO {
    pub ulRecordNumber: u32,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_MGMT_THREAD_ACTIVITY {
    pub ulThreadNumber: u32,
    pub usOpCode: u16,
    pub aucUserName: [u8; 50],
    pub usConnNumber: u16,
    pub usReserved1: u16,
    pub aucOSUserLoginName: [u8; 50],
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADS_GUID_DATA {
    pub Data1: u32,
    pub Data2: u16,
    pub Data3: u16,
    pub Data4: u64,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct ADD_FIELD_DESC {
    pub usFieldType: u16,
    pub usFieldLength: u16,
    pub usFieldDecimal: u16,
}
