//! Unwritten exports for referential integrity.

missing! {
    AdsDDCreateRefIntegrity(dictionary: AdsHandle, ri_name: *mut u8, fail_table: *mut u8, parent_table_name: *mut u8, parent_tag_name: *mut u8, child_table_name: *mut u8, child_tag_name: *mut u8, update_rule: u16, delete_rule: u16);
    AdsDDCreateRefIntegrity62(dictionary: AdsHandle, ri_name: *mut u8, fail_table: *mut u8, parent_table_name: *mut u8, parent_tag_name: *mut u8, child_table_name: *mut u8, child_tag_name: *mut u8, update_rule: u16, delete_rule: u16, no_primary_error: *mut u8, cascade_error: *mut u8);
    AdsDDRemoveRefIntegrity(dictionary: AdsHandle, ri_name: *mut u8);
}
