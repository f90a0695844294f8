//! Unwritten exports for users, groups and permissions.

missing! {
    AdsDDAddUserToGroup(dictionary: AdsHandle, group_name: *mut u8, user_name: *mut u8);
    AdsDDCreateUserGroup(dictionary: AdsHandle, group_name: *mut u8, description: *mut u8);
    AdsDDDeleteUserGroup(dictionary: AdsHandle, group_name: *mut u8);
    AdsDDGetPermissions(db_connection: AdsHandle, grantee: *mut u8, object_type: u16, object_name: *mut u8, parent_name: *mut u8, get_inherited: u16, permissions: *mut u32);
    AdsDDGrantPermission(admin_connection: AdsHandle, object_type: u16, object_name: *mut u8, parent_name: *mut u8, grantee: *mut u8, permissions: u32);
    AdsDDRemoveUserFromGroup(dictionary: AdsHandle, group_name: *mut u8, user_name: *mut u8);
    AdsDDRevokePermission(admin_connection: AdsHandle, object_type: u16, object_name: *mut u8, parent_name: *mut u8, grantee: *mut u8, permissions: u32);
    AdsDDSetObjectAccessRights(dictionary: AdsHandle, object_name: *mut u8, accessor_name: *mut u8, allowed_access: *mut u8);
    AdsDDVerifyUserRights(object: AdsHandle, table_name: *mut u8, user_rights: *mut u32);
    AdsGetColumnPermissions(table: AdsHandle, field_number: u16, permissions: *mut u8);
}
