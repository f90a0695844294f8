//! The part of `duckdb.h` that is used.

use std::ffi::{c_char, c_void};
use std::io;

use libloading::Library;

/// Any of DuckDB's opaque objects.
pub type Handle = *mut c_void;
pub type State = u32;
pub const SUCCESS: State = 0;

pub const BOOLEAN: u32 = 1;
pub const SMALLINT: u32 = 3;
pub const INTEGER: u32 = 4;
pub const BIGINT: u32 = 5;
pub const DOUBLE: u32 = 11;
pub const TIMESTAMP: u32 = 12;
pub const DATE: u32 = 13;
pub const TIME: u32 = 14;
pub const VARCHAR: u32 = 17;
pub const BLOB: u32 = 18;

/// A struct of one member, as dates and times are passed.
#[repr(C)]
pub struct Wrapped<T>(pub T);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawResult {
    pub counts: [u64; 3],
    pub pointers: [Handle; 3],
}

/// A text or blob in a vector. A short one lies within these bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawString([u32; 4]);

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn find_in(library: &'static Library) -> io::Result<Self> {
                let absent = |name| io::Error::other(format!("it lacks {name}, so it is not DuckDB 1.2 or later"));
                Ok(Self {
                    $($name: {
                        let name = concat!("duckdb_", stringify!($name));
                        // SAFETY: DuckDB keeps the signatures of its C interface, and the library stays loaded.
                        let found = unsafe { library.get::<unsafe extern "C" fn($($argument),*) $(-> $result)?>(name) };
                        *found.map_err(|_| absent(name))?
                    },)*
                })
            }
        }
    };
}

functions! {
    free(*mut c_char);
    create_config(*mut Handle) -> State;
    set_config(Handle, *const c_char, *const c_char) -> State;
    destroy_config(*mut Handle);
    open_ext(*const c_char, *mut Handle, Handle, *mut *mut c_char) -> State;
    close(*mut Handle);
    connect(Handle, *mut Handle) -> State;
    disconnect(*mut Handle);

    query(Handle, *const c_char, *mut RawResult) -> State;
    prepare(Handle, *const c_char, *mut Handle) -> State;
    prepare_error(Handle) -> *const c_char;
    destroy_prepare(*mut Handle);
    execute_prepared_streaming(Handle, *mut RawResult) -> State;
    result_error(*mut RawResult) -> *const c_char;
    rows_changed(*mut RawResult) -> u64;
    column_count(*mut RawResult) -> u64;
    column_type(*mut RawResult, u64) -> u32;
    destroy_result(*mut RawResult);
    fetch_chunk(RawResult) -> Handle;
    data_chunk_get_size(Handle) -> u64;
    data_chunk_get_vector(Handle, u64) -> Handle;
    destroy_data_chunk(*mut Handle);
    vector_get_data(Handle) -> *mut c_void;
    vector_get_validity(Handle) -> *const u64;
    string_t_length(RawString) -> u32;
    string_t_data(*const RawString) -> *const u8;

    appender_create_ext(Handle, *const c_char, *const c_char, *const c_char, *mut Handle) -> State;
    appender_add_column(Handle, *const c_char) -> State;
    appender_end_row(Handle) -> State;
    appender_flush(Handle) -> State;
    appender_error(Handle) -> *const c_char;
    appender_destroy(*mut Handle) -> State;
    append_null(Handle) -> State;
    append_bool(Handle, bool) -> State;
    append_int64(Handle, i64) -> State;
    append_double(Handle, f64) -> State;
    append_date(Handle, Wrapped<i32>) -> State;
    append_time(Handle, Wrapped<i64>) -> State;
    append_timestamp(Handle, Wrapped<i64>) -> State;
    append_varchar_length(Handle, *const u8, u64) -> State;
    append_blob(Handle, *const u8, u64) -> State;
}
