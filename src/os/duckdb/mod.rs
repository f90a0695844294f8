//! DuckDB's own shared library, behind safe calls. Only the program uses it, so the linker leaves it out of the DLL.

mod api;
mod appender;
mod rows;

use std::ffi::{CStr, CString, c_char};
use std::io;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use api::{Api, Handle, SUCCESS};
pub use appender::Appender;
pub use rows::Rows;

use super::shared_library;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Logical(bool),
    Integer(i64),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 1970.
    Timestamp(i64),
}

/// One of DuckDB's objects, with the call that ends it. Each such call takes a null handle too.
struct Owned(Handle, unsafe extern "C" fn(*mut Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and of the kind that this call ends.
        unsafe { (self.1)(&mut self.0) }
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn failure(text: *const c_char) -> io::Error {
    if text.is_null() {
        return io::Error::other("it gave no reason");
    }
    // SAFETY: as the caller promises.
    io::Error::other(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

pub struct Library(Arc<Api>);

impl Library {
    pub fn load(path: &Path) -> io::Result<Self> {
        Ok(Self(Api::find_in(shared_library::load(path)?)?.into()))
    }

    /// Creates a file that is absent. DuckDB's lock keeps other processes out, but not this one: open no file twice.
    pub fn open(&self, file: &Path, options: &[(&str, &str)]) -> io::Result<Arc<Database>> {
        let api = &self.0;
        let file = CString::new(file.to_str().ok_or_else(|| io::Error::other("its path is not Unicode"))?)?;
        let (mut config, mut database) = (Owned(null_mut(), api.destroy_config), Owned(null_mut(), api.close));
        // SAFETY: each handle is used only once the call that makes it has succeeded, and each text is a C string.
        unsafe {
            if (api.create_config)(&mut config.0) != SUCCESS {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            for &(name, value) in options {
                if (api.set_config)(config.0, CString::new(name)?.as_ptr(), CString::new(value)?.as_ptr()) != SUCCESS {
                    return Err(io::Error::other(format!("it refuses the option {name} = {value}")));
                }
            }
            let mut reason = null_mut();
            if (api.open_ext)(file.as_ptr(), &mut database.0, config.0, &mut reason) != SUCCESS {
                let error = failure(reason);
                (api.free)(reason);
                return Err(error);
            }
        }
        Ok(Arc::new(Database { api: api.clone(), handle: database }))
    }
}

pub struct Database {
    api: Arc<Api>,
    handle: Owned,
}

// SAFETY: DuckDB lets any threads connect to one database, and close it.
unsafe impl Send for Database {}
// SAFETY: as above.
unsafe impl Sync for Database {}

impl Database {
    pub fn connect(self: &Arc<Self>) -> io::Result<Connection> {
        let mut handle = Owned(null_mut(), self.api.disconnect);
        // SAFETY: the database is open.
        match unsafe { (self.api.connect)(self.handle.0, &mut handle.0) } {
            SUCCESS => Ok(Connection { handle, database: self.clone() }),
            _ => Err(io::Error::other("it takes no connection")),
        }
    }
}

pub struct Connection {
    handle: Owned,
    database: Arc<Database>,
}

// SAFETY: a connection is bound to no thread, and each call needs it exclusively.
unsafe impl Send for Connection {}

impl Connection {
    /// Runs statements, and returns the number of rows that the last one changed.
    pub fn execute(&mut self, statements: &str) -> io::Result<u64> {
        Ok(Rows::execute(self, statements)?.changed())
    }

    /// Its columns must have the types of [`Cell`]. Rows are made as they are read.
    pub fn query(&mut self, statement: &str) -> io::Result<Rows<'_>> {
        Rows::stream(self, statement)
    }

    /// `place` is catalog, schema and table. The table's other columns get their defaults.
    pub fn appender(&mut self, place: [&str; 3], columns: &[&str]) -> io::Result<Appender<'_>> {
        Appender::new(self, place, columns)
    }
}
