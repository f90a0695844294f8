//! Unwritten exports for the objects of a dictionary.

missing! {
    AdsDDAddProcedure(dictionary: AdsHandle, name: *mut u8, container: *mut u8, proc_name: *mut u8, invoke_option: u32, in_params: *mut u8, out_params: *mut u8, comments: *mut u8);
    AdsDDAddProcedure100(dictionary: AdsHandle, name: *mut u8, container: *mut WideChar, proc_name: *mut u8, invoke_option: u32, in_params: *mut u8, out_params: *mut u8, comments: *mut u8);
    AdsDDAddView(dictionary: AdsHandle, name: *mut u8, comments: *mut u8, sql: *mut u8);
    AdsDDAddView100(dictionary: AdsHandle, name: *mut u8, comments: *mut u8, sql: *mut WideChar);
    AdsDDAutoCreateIndex(connection: AdsHandle, table_name: *mut u8, index_name: *mut u8, collation: *mut u8);
    AdsDDAutoCreateTable(connection: AdsHandle, table_name: *mut u8, collation: *mut u8);
    AdsDDCreateFunction(dictionary: AdsHandle, name: *mut u8, return_type: *mut u8, input_param_cnt: u16, input_params: *mut u8, func_body: *mut u8, comments: *mut u8);
    AdsDDCreateFunction100(dictionary: AdsHandle, name: *mut u8, return_type: *mut u8, input_param_cnt: u16, input_params: *mut u8, func_body: *mut u8, comments: *mut u8, encoding: u32, options: u32);
    AdsDDCreatePackage(dictionary: AdsHandle, name: *mut u8, comments: *mut u8);
    AdsDDCreateTrigger(dictionary: AdsHandle, name: *mut u8, table_name: *mut u8, trigger_type: u32, event_types: u32, container_type: u32, container: *mut u8, function_name: *mut u8, priority: u32, comments: *mut u8, options: u32);
    AdsDDCreateTrigger100(dictionary: AdsHandle, name: *mut u8, table_name: *mut u8, trigger_type: u32, event_types: u32, container_type: u32, container: *mut WideChar, function_name: *mut u8, priority: u32, comments: *mut u8, options: u32);
    AdsDDDeleteIndex(dictionary: AdsHandle, table_name: *mut u8, index_name: *mut u8);
    AdsDDDeployDatabase(destination: *mut u8, destination_password: *mut u8, source: *mut u8, source_password: *mut u8, server_types: u16, validate_option: u16, backup_files: u16, options: u32);
    AdsDDDisableTriggers(dictionary: AdsHandle, object_name: *mut u8, parent: *mut u8, options: u32);
    AdsDDDropFunction(dictionary: AdsHandle, name: *mut u8);
    AdsDDDropPackage(dictionary: AdsHandle, name: *mut u8);
    AdsDDEnableTriggers(dictionary: AdsHandle, object_name: *mut u8, parent: *mut u8, options: u32);
    AdsDDExecuteProcedure(dictionary: AdsHandle, proc_name: *mut u8, input: *mut u8, output: *mut u8, rows_affected: *mut u32, invoke_type: u32);
    AdsDDFreeTable(table_name: *mut u8, password: *mut u8);
    AdsDDGetIndexFileProperty(object: AdsHandle, table_name: *mut u8, index_file_name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDGetIndexProperty(object: AdsHandle, table_name: *mut u8, index_name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDGetObjectProperty(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDGetObjectProperty100(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16, encoding: *mut u32);
    AdsDDGetProcInterfaceVersion(dictionary: AdsHandle, proc_name: *mut u8, interface_version: *mut u32);
    AdsDDGetProcedureProperty(object: AdsHandle, proc_name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDGetTriggerProperty(object: AdsHandle, trigger_name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDGetViewProperty(object: AdsHandle, view_name: *mut u8, property_id: u16, property: *mut c_void, property_length: *mut u16);
    AdsDDMoveObjectFile(dictionary: AdsHandle, object_type: u16, object_name: *mut u8, new_path: *mut u8, index_files: *mut u8, parent: *mut u8, options: u32);
    AdsDDOpen(dictionary_path: *mut u8, password: *mut u8, dictionary: *mut AdsHandle);
    AdsDDRemoveIndexFile(dictionary: AdsHandle, table_name: *mut u8, index_file_name: *mut u8, delete_file: u16);
    AdsDDRemoveProcedure(dictionary: AdsHandle, name: *mut u8);
    AdsDDRemoveTrigger(dictionary: AdsHandle, name: *mut u8);
    AdsDDRemoveView(dictionary: AdsHandle, name: *mut u8);
    AdsDDRenameObject(dictionary: AdsHandle, object_name: *mut u8, new_object_name: *mut u8, object_type: u16, options: u32);
    AdsDDSetIndexProperty(admin_connection: AdsHandle, table_name: *mut u8, index_name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16);
    AdsDDSetObjectProperty(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16);
    AdsDDSetObjectProperty100(dictionary: AdsHandle, object_type: u16, parent: *mut u8, name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16, encoding: u32);
    AdsDDSetProcedureProperty(dictionary: AdsHandle, procedure_name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16);
    AdsDDSetTriggerProperty(dictionary: AdsHandle, trigger_name: *mut u8, property_id: u16, property: *mut u8, property_length: u16);
    AdsDDSetViewProperty(dictionary: AdsHandle, view_name: *mut u8, property_id: u16, property: *mut c_void, property_length: u16);
}
