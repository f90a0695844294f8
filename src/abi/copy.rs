//! Copying and converting tables. The handle of an index gives the records in its order.

use super::callbacks::copy_progress;
use super::client::{copy_contents, copy_table};
use super::guard::guard;
use super::navigation::respect;
use super::pointers::path_text;
use super::types::AdsHandle;
use crate::codes::AE_INVALID_TABLETYPE;
use crate::fail;
use crate::format::TableFormat;
use crate::storage::Progress;

/// Partial: RowVersion and ModTime fields get new values.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCopyTable(object: AdsHandle, filter_option: u16, file: *const u8) -> u32 {
    guard(|| copy_table(object, &unsafe { path_text(file) }?, None, Some(respect(filter_option)?), &copy_progress()))
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsCopyTableStructure(table: AdsHandle, file: *const u8) -> u32 {
    guard(|| copy_table(table, &unsafe { path_text(file) }?, None, None, &Progress::default()))
}

/// Partial: the widths of the new fields may differ from the vendor's.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsConvertTable(
    object: AdsHandle,
    filter_option: u16,
    file: *const u8,
    table_type: u16,
) -> u32 {
    guard(|| match TableFormat::from_code(table_type.into()) {
        None => fail!(AE_INVALID_TABLETYPE, "{table_type} is not a table type"),
        format => {
            copy_table(object, &unsafe { path_text(file) }?, format, Some(respect(filter_option)?), &copy_progress())
        }
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn AdsCopyTableContents(object: AdsHandle, target: AdsHandle, filter_option: u16) -> u32 {
    guard(|| copy_contents(object, target, respect(filter_option)?, &copy_progress()))
}
