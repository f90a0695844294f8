//! Reading results, a chunk of rows at a time.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::{io, slice};

use super::api::{self, Api, RawResult, RawString, SUCCESS};
use super::{Cell, Connection, Owned, failure};

struct Vector {
    kind: u32,
    data: *const c_void,
    /// A bit for each row, or null if none is NULL.
    validity: *const u64,
}

pub struct Rows<'a> {
    api: &'a Api,
    result: RawResult,
    statement: Owned,
    chunk: Owned,
    vectors: Vec<Vector>,
    /// Rows of the chunk.
    length: usize,
    taken: usize,
}

impl<'a> Rows<'a> {
    fn empty(api: &'a Api) -> Self {
        Self {
            api,
            result: RawResult { counts: [0; 3], pointers: [null_mut(); 3] },
            statement: Owned(null_mut(), api.destroy_prepare),
            chunk: Owned(null_mut(), api.destroy_data_chunk),
            vectors: Vec::new(),
            length: 0,
            taken: 0,
        }
    }

    pub(super) fn execute(connection: &'a mut Connection, statements: &str) -> io::Result<Self> {
        let (mut rows, text) = (Self::empty(&connection.database.api), CString::new(statements)?);
        // SAFETY: the connection outlives the result, which is filled in also on a failure.
        unsafe {
            match (rows.api.query)(connection.handle.0, text.as_ptr(), &mut rows.result) {
                SUCCESS => Ok(rows),
                _ => Err(failure((rows.api.result_error)(&mut rows.result))),
            }
        }
    }

    pub(super) fn stream(connection: &'a mut Connection, statement: &str) -> io::Result<Self> {
        let (mut rows, text) = (Self::empty(&connection.database.api), CString::new(statement)?);
        // SAFETY: as in `execute`, and likewise for the statement.
        unsafe {
            if (rows.api.prepare)(connection.handle.0, text.as_ptr(), &mut rows.statement.0) != SUCCESS {
                return Err(failure((rows.api.prepare_error)(rows.statement.0)));
            }
            match (rows.api.execute_prepared_streaming)(rows.statement.0, &mut rows.result) {
                SUCCESS => Ok(rows),
                _ => Err(failure((rows.api.result_error)(&mut rows.result))),
            }
        }
    }

    pub(super) fn changed(mut self) -> u64 {
        // SAFETY: the result is live.
        unsafe { (self.api.rows_changed)(&mut self.result) }
    }

    /// False at the end.
    fn fetch_chunk(&mut self) -> io::Result<bool> {
        let api = self.api;
        (self.length, self.taken) = (0, 0);
        self.chunk = Owned(null_mut(), api.destroy_data_chunk);
        // SAFETY: the result is live, and a chunk has a vector for each of its columns.
        unsafe {
            self.chunk.0 = (api.fetch_chunk)(self.result);
            if self.chunk.0.is_null() {
                let reason = (api.result_error)(&mut self.result);
                return if reason.is_null() { Ok(false) } else { Err(failure(reason)) };
            }
            self.vectors.clear();
            for column in 0..(api.column_count)(&mut self.result) {
                let vector = (api.data_chunk_get_vector)(self.chunk.0, column);
                let (data, validity) = ((api.vector_get_data)(vector), (api.vector_get_validity)(vector));
                self.vectors.push(Vector { kind: (api.column_type)(&mut self.result, column), data, validity });
            }
            self.length = (api.data_chunk_get_size)(self.chunk.0) as usize;
        }
        Ok(true)
    }

    pub fn next_row(&mut self) -> io::Result<Option<Vec<Cell<'_>>>> {
        while self.taken == self.length {
            if !self.fetch_chunk()? {
                return Ok(None);
            }
        }
        self.taken += 1;
        self.vectors.iter().map(|vector| self.cell(vector, self.taken - 1)).collect::<io::Result<_>>().map(Some)
    }

    fn cell(&self, &Vector { kind, data, validity }: &Vector, row: usize) -> io::Result<Cell<'_>> {
        // SAFETY: the row lies within the chunk, whose vectors are arrays of their types, and which lives as long as
        // `self` is borrowed.
        unsafe {
            if !validity.is_null() && *validity.add(row / 64) & (1 << (row % 64)) == 0 {
                return Ok(Cell::Null);
            }
            let bytes = || {
                let string = data.cast::<RawString>().add(row);
                slice::from_raw_parts((self.api.string_t_data)(string), (self.api.string_t_length)(*string) as usize)
            };
            Ok(match kind {
                api::BOOLEAN => Cell::Logical(*data.cast::<u8>().add(row) != 0),
                api::SMALLINT => Cell::Integer((*data.cast::<i16>().add(row)).into()),
                api::INTEGER => Cell::Integer((*data.cast::<i32>().add(row)).into()),
                api::BIGINT => Cell::Integer(*data.cast::<i64>().add(row)),
                api::DOUBLE => Cell::Double(*data.cast::<f64>().add(row)),
                api::DATE => Cell::Date(*data.cast::<i32>().add(row)),
                api::TIME => Cell::Time(*data.cast::<i64>().add(row)),
                api::TIMESTAMP => Cell::Timestamp(*data.cast::<i64>().add(row)),
                api::VARCHAR => Cell::Text(str::from_utf8(bytes()).map_err(io::Error::other)?),
                api::BLOB => Cell::Bytes(bytes()),
                _ => return Err(io::Error::other(format!("a column of type {kind} cannot be read"))),
            })
        }
    }
}

impl Drop for Rows<'_> {
    fn drop(&mut self) {
        // SAFETY: the result is ours alone, or all zeros.
        unsafe { (self.api.destroy_result)(&mut self.result) }
    }
}
