//! Unwritten exports for links to other dictionaries.

missing! {
    AdsDDSetActiveDictionary(connection: AdsHandle, link_name: *mut u8, dictionary: *mut AdsHandle);
}
