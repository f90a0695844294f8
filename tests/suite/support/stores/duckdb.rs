//! A DuckDB file, read through DuckDB's C interface.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use super::{Rows, duckdb_library};

type Handle = *mut c_void;
/// `duckdb_result`.
type Answer = [usize; 6];

static LIBRARY: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new(duckdb_library()).unwrap() });

macro_rules! call {
    ($name:ident($($argument:expr => $kind:ty),*) -> $result:ty) => {
        LIBRARY.get::<unsafe extern "C" fn($($kind),*) -> $result>(stringify!($name)).unwrap()($($argument),*)
    };
}

/// The file is open only meanwhile.
pub fn query(file: &Path, sql: &str) -> Result<Rows, String> {
    let (file, sql) = (CString::new(file.as_os_str().as_bytes()).unwrap(), CString::new(sql).unwrap());
    let (mut database, mut connection, mut failure) = (null_mut(), null_mut(), null_mut());
    let mut answer = Answer::default();
    unsafe {
        let status = call!(duckdb_open_ext(
            file.as_ptr() => *const c_char, &mut database => *mut Handle, null_mut() => Handle, &mut failure => *mut *mut c_char
        ) -> u32);
        if status != 0 {
            return Err(take_text(failure).unwrap_or_default());
        }
        assert_eq!(call!(duckdb_connect(database => Handle, &mut connection => *mut Handle) -> u32), 0);
        let status =
            call!(duckdb_query(connection => Handle, sql.as_ptr() => *const c_char, &mut answer => *mut Answer) -> u32);
        let outcome = if status == 0 {
            Ok(rows_of(&mut answer))
        } else {
            let text = call!(duckdb_result_error(&mut answer => *mut Answer) -> *const c_char);
            Err(CStr::from_ptr(text).to_string_lossy().into_owned())
        };
        call!(duckdb_destroy_result(&mut answer => *mut Answer) -> ());
        call!(duckdb_disconnect(&mut connection => *mut Handle) -> ());
        call!(duckdb_close(&mut database => *mut Handle) -> ());
        outcome
    }
}

unsafe fn rows_of(answer: *mut Answer) -> Rows {
    unsafe {
        let rows = call!(duckdb_row_count(answer => *mut Answer) -> u64);
        let columns = call!(duckdb_column_count(answer => *mut Answer) -> u64);
        let cell = |row, column| {
            take_text(call!(duckdb_value_varchar(answer => *mut Answer, column => u64, row => u64) -> *mut c_char))
        };
        (0..rows).map(|row| (0..columns).map(|column| cell(row, column)).collect()).collect()
    }
}

unsafe fn take_text(text: *mut c_char) -> Option<String> {
    unsafe {
        let copy = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
        call!(duckdb_free(text => *mut c_char) -> ());
        copy
    }
}
