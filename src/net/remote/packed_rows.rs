//! A list of rows that stays in the form in which it crosses, so that no row costs an allocation at either end.

use super::codec::{Input, Output, Pack};
use crate::error::Result;
use crate::storage::Row;

/// In a message it is a `Vec<Row>`.
#[derive(Default)]
pub struct PackedRows {
    count: u32,
    bytes: Vec<u8>,
    /// Where the first of the rows that are left starts.
    start: usize,
}

/// A row, with its record still in the message.
type Packed<'m> = (u32, &'m [u8], ((bool, bool), (bool, bool)));

#[inline]
fn take_row<'m>(input: &mut Input<'m>) -> Result<Packed<'m>> {
    Ok((Pack::take(input)?, input.counted()?, Pack::take(input)?))
}

impl PackedRows {
    pub fn with_capacity(capacity_bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity_bytes), ..Self::default() }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn push(&mut self, row: &Row) {
        row.put(&mut Output { bytes: &mut self.bytes, spelling: None });
        self.count += 1;
    }

    /// Replaces `row` with the first, and removes that. False, with `row` as it was, if there is none or its record has
    /// another length.
    #[inline]
    pub fn pop_into(&mut self, row: &mut Row) -> bool {
        let mut input = Input::new(&self.bytes[self.start..]);
        let Ok((number, record, (ends, marks))) = take_row(&mut input) else { return false };
        if record.len() != row.record.len() {
            return false;
        }
        row.record.copy_from_slice(record);
        (row.number, (row.at_bof, row.at_eof), (row.found, row.is_new)) = (number, ends, marks);
        (self.start, self.count) = (self.bytes.len() - input.rest().len(), self.count - 1);
        true
    }
}

impl Pack for PackedRows {
    fn put(&self, out: &mut Output) {
        self.count.put(out);
        out.bytes.extend_from_slice(&self.bytes[self.start..]);
    }

    fn take(input: &mut Input) -> Result<Self> {
        let (count, all) = (u32::take(input)?, input.rest());
        (0..count).try_for_each(|_| take_row(input).map(drop))?;
        Ok(Self { count, bytes: all[..all.len() - input.rest().len()].to_vec(), start: 0 })
    }
}

#[test]
fn packed_rows_are_a_list_of_rows() {
    let row_of = |number: u32| Row { number, record: vec![number as u8; 5], found: number == 2, ..Row::default() };
    let mut message = Vec::new();
    (vec![row_of(1), row_of(2)], 7_u8).put(&mut Output { bytes: &mut message, spelling: None });
    let (mut rows, last): (PackedRows, u8) = Pack::take(&mut Input::new(&message)).unwrap();
    assert!(PackedRows::take(&mut Input::new(&message[..message.len() - 2])).is_err());

    let mut row = row_of(9);
    assert!(!rows.pop_into(&mut Row::default()));
    for number in [1, 2] {
        assert!(rows.pop_into(&mut row));
        assert_eq!((row.number, &row.record, row.found), (number, &row_of(number).record, number == 2));
    }
    assert_eq!((rows.pop_into(&mut row), last), (false, 7));
}
