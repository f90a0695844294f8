//! Unwritten exports for the objects of a dictionary.

missing! {
    AdsDDAutoCreateIndex(connection: AdsHandle, table_name: *mut u8, index_name: *mut u8, collation: *mut u8);
    AdsDDAutoCreateTable(connection: AdsHandle, table_name: *mut u8, collation: *mut u8);
    AdsDDCreateFunction100(dictionary: AdsHandle, name: *mut u8, return_type: *mut u8, input_param_cnt: u16, input_params: *mut u8, func_body: *mut u8, comments: *mut u8, encoding: u32, options: u32);
    AdsDDDeployDatabase(destination: *mut u8, destination_password: *mut u8, source: *mut u8, source_password: *mut u8, server_types: u16, validate_option: u16, backup_files: u16, options: u32);
    AdsDDExecuteProcedure(dictionary: AdsHandle, proc_name: *mut u8, input: *mut u8, output: *mut u8, rows_affected: *mut u32, invoke_type: u32);
    AdsDDGetObjectProperty100(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16, encoding: *mut u32);
    AdsDDGetProcInterfaceVersion(dictionary: AdsHandle, proc_name: *mut u8, interface_version: *mut u32);
    AdsDDSetObjectProperty100(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16, encoding: u32);
}
