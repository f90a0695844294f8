//! Unwritten exports for management.

missing! {
    AdsMgConnect(server_name: *mut u8, user_name: *mut u8, password: *mut u8, mgmt_handle: *mut AdsHandle);
    AdsMgDisconnect(mgmt_handle: AdsHandle);
    AdsMgDumpInternalTables(mgmt_handle: AdsHandle);
    AdsMgGetActivityInfo(mgmt_handle: AdsHandle, activity_info: *mut ADS_MGMT_ACTIVITY_INFO, struct_size: *mut u16);
    AdsMgGetCommStats(mgmt_handle: AdsHandle, comm_stats: *mut ADS_MGMT_COMM_STATS, struct_size: *mut u16);
    AdsMgGetConfigInfo(mgmt_handle: AdsHandle, config_values: *mut ADS_MGMT_CONFIG_PARAMS, config_values_struct_size: *mut u16, config_memory: *mut ADS_MGMT_CONFIG_MEMORY, config_memory_struct_size: *mut u16);
    AdsMgGetInstallInfo(mgmt_handle: AdsHandle, install_info: *mut ADS_MGMT_INSTALL_INFO, struct_size: *mut u16);
    AdsMgGetLockOwner(mgmt_handle: AdsHandle, table_name: *mut u8, record_number: u32, user_info: *mut ADS_MGMT_USER_INFO, struct_size: *mut u16, lock_type: *mut u16);
    AdsMgGetLocks(mgmt_handle: AdsHandle, table_name: *mut u8, user_name: *mut u8, connection_number: u16, record_info: *mut ADS_MGMT_RECORD_INFO, array_length: *mut u16, struct_size: *mut u16);
    AdsMgGetOpenIndexes(mgmt_handle: AdsHandle, table_name: *mut u8, user_name: *mut u8, connection_number: u16, open_index_info: *mut ADS_MGMT_INDEX_INFO, array_length: *mut u16, struct_size: *mut u16);
    AdsMgGetOpenTables(mgmt_handle: AdsHandle, user_name: *mut u8, connection_number: u16, open_table_info: *mut ADS_MGMT_TABLE_INFO, array_length: *mut u16, struct_size: *mut u16);
    AdsMgGetServerType(mgmt_handle: AdsHandle, server_type: *mut u16);
    AdsMgGetUserNames(mgmt_handle: AdsHandle, file_name: *mut u8, user_info: *mut ADS_MGMT_USER_INFO, array_length: *mut u16, struct_size: *mut u16);
    AdsMgGetWorkerThreadActivity(mgmt_handle: AdsHandle, worker_thread_activity: *mut ADS_MGMT_THREAD_ACTIVITY, array_length: *mut u16, struct_size: *mut u16);
    AdsMgKillUser(mgmt_handle: AdsHandle, user_name: *mut u8, connection_number: u16);
    AdsMgKillUser90(mgmt_handle: AdsHandle, user_name: *mut u8, connection_number: u16, property_id: u16, property: *mut c_void, property_length: u16);
    AdsMgResetCommStats(mgmt_handle: AdsHandle);
}
