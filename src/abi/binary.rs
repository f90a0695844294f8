//! Binary and image fields: in pieces, and to and from files.

use std::path::{Path, PathBuf};

use super::client::{Input, Piece, with_table};
use super::constants::{ADS_BINARY, ADS_IMAGE};
use super::getters::get;
use super::guard::guard;
use super::host;
use super::pointers::{Buffer, FieldName, bytes, path_text, wide_text};
use super::setters::set;
use super::types::{AdsHandle, WideChar};
use crate::codes::{AE_BINARY_FILE_ERROR, AE_DATA_TOO_LONG, AE_INVALID_BINARY_OFFSET, AE_INVALID_DATA_TYPE};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::adm::MEMO_LIMIT;
use crate::os::{Access, paths};

fn check_type(binary_type: u16) -> Result<()> {
    match binary_type {
        ADS_BINARY | ADS_IMAGE => Ok(()),
        _ => fail!(AE_INVALID_DATA_TYPE, "{binary_type} is neither ADS_BINARY nor ADS_IMAGE"),
    }
}

fn host_file(name: &str) -> PathBuf {
    paths::resolve(&*host::os(), Path::new("."), name)
}

fn file_error(action: &str, path: &Path, cause: std::io::Error) -> Error {
    Error::new(AE_BINARY_FILE_ERROR, format!("cannot {action} {}: {cause}", path.display()))
}

unsafe fn load(object: AdsHandle, field: *const u8, binary_type: u16, name: &str) -> Result<()> {
    check_type(binary_type)?;
    let path = host_file(name);
    let unreadable = |cause| file_error("read", &path, cause);
    let file = host::os().open(&path, Access::Read).map_err(unreadable)?;
    let size = file.stat().map_err(unreadable)?.size;
    if size > MEMO_LIMIT as u64 {
        fail!(AE_DATA_TOO_LONG, "{} has {size} bytes, over the limit of {MEMO_LIMIT}", path.display());
    }
    let mut content = vec![0; size as usize];
    let total_length = file.read_at(0, &mut content).map_err(unreadable)?;
    unsafe { set(object, field, Input::Binary(Piece { total_length, offset: 0, bytes: &content[..total_length] })) }
}

unsafe fn save(table: AdsHandle, field: *const u8, name: &str) -> Result<()> {
    let path = host_file(name);
    with_table(table, |open| {
        let content = open.binary(unsafe { FieldName::new(field) }?)?;
        let file = host::os().open(&path, Access::Create);
        file.and_then(|file| file.write_at(0, content).and_then(|()| file.set_size(content.len() as u64)))
            .map_err(|cause| file_error("write", &path, cause))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBinaryLength(table: AdsHandle, field: *const u8, length: *mut u32) -> u32 {
    unsafe { get(table, field, length, |open, field| Ok(open.binary(field)?.len() as u32)) }
}

/// Returns as much as fits, without an error.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsGetBinary(
    table: AdsHandle,
    field: *const u8,
    offset: u32,
    buffer: *mut u8,
    length: *mut u32,
) -> u32 {
    guard(|| {
        with_table(table, |open| {
            let (buffer, content) = unsafe { (Buffer::new(buffer, length)?, open.binary(FieldName::new(field)?)?) };
            match content.get(offset as usize..) {
                Some(rest) => buffer.put(&rest[..rest.len().min(buffer.capacity())]),
                None => fail!(AE_INVALID_BINARY_OFFSET, "offset {offset} is past a value of {} bytes", content.len()),
            }
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsSetBinary(
    object: AdsHandle,
    field: *const u8,
    binary_type: u16,
    total_length: u32,
    offset: u32,
    piece: *const u8,
    length: u32,
) -> u32 {
    guard(|| unsafe {
        check_type(binary_type)?;
        let (total_length, offset, bytes) = (total_length as usize, offset as usize, bytes(piece, length as usize)?);
        set(object, field, Input::Binary(Piece { total_length, offset, bytes }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFileToBinary(
    object: AdsHandle,
    field: *const u8,
    binary_type: u16,
    file: *const u8,
) -> u32 {
    guard(|| unsafe { load(object, field, binary_type, &path_text(file)?) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsFileToBinaryW(
    object: AdsHandle,
    field: *const u8,
    binary_type: u16,
    file: *const WideChar,
) -> u32 {
    guard(|| unsafe { load(object, field, binary_type, &wide_text(file, None)?) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsBinaryToFile(table: AdsHandle, field: *const u8, file: *const u8) -> u32 {
    guard(|| unsafe { save(table, field, &path_text(file)?) })
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn AdsBinaryToFileW(table: AdsHandle, field: *const u8, file: *const WideChar) -> u32 {
    guard(|| unsafe { save(table, field, &wide_text(file, None)?) })
}
