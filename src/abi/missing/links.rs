//! Unwritten exports for links to other dictionaries.

missing! {
    AdsDDCreateLink(db_connection: AdsHandle, link_alias: *mut u8, linked_dictionary_path: *mut u8, user_name: *mut u8, password: *mut u8, options: u32);
    AdsDDDropLink(db_connection: AdsHandle, linked_dictionary: *mut u8, drop_global: u16);
    AdsDDModifyLink(db_connection: AdsHandle, link_alias: *mut u8, linked_dictionary_path: *mut u8, user_name: *mut u8, password: *mut u8, options: u32);
    AdsDDSetActiveDictionary(connection: AdsHandle, link_name: *mut u8, dictionary: *mut AdsHandle);
    AdsGetActiveLinkInfo(db_connection: AdsHandle, link_number: u16, link_info: *mut u8, buffer_length: *mut u16);
    AdsGetNumActiveLinks(db_connection: AdsHandle, number_links: *mut u16);
}
