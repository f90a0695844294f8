//! What a connection can do with tables. A client holds the current record and edits it itself.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::format::FieldLists;
pub use crate::sql::{NewTable, TableInfo};
use crate::storage::{
    CursorId, MemoEdit, Move, OpenOptions, OrderDefinition, OrderId, OrderInfo, Rework, Row, SeekKey, SeekMode,
};

/// A record number of 0 means the row's own wherever a [`Row`] is passed with it.
pub trait Tables {
    /// `name` is a dictionary's table, or a file. The extension of its format is implied.
    fn open_table(&mut self, name: &str, options: OpenOptions) -> Result<TableInfo>;
    /// Returns the table opened exclusively. On a dictionary connection it joins the dictionary, as
    /// `object_name` or else its file's stem, unless `free` is set.
    fn create_table(&mut self, table: &NewTable) -> Result<TableInfo>;
    /// Changes that a transaction made through the cursor stay part of it.
    fn close_table(&mut self, cursor: CursorId) -> Result<()>;
    /// Whether moves stop on the deleted records of a DBF. At first they do not.
    fn show_deleted(&mut self, cursor: CursorId, shows_deleted: bool) -> Result<()>;
    /// Records, or the keys of an order. The deleted records of a DBF count.
    fn count(&mut self, cursor: CursorId, order: Option<OrderId>) -> Result<u32>;
    /// The highest record number in use, by a live record or a deleted one.
    fn last_number(&mut self, cursor: CursorId) -> Result<u32>;
    /// As the header has it.
    fn next_auto_inc(&mut self, cursor: CursorId) -> Result<u32>;
    /// The local day on which the table was last written.
    fn last_update(&mut self, cursor: CursorId) -> Result<i32>;
    /// Puts all that was committed on the disk.
    fn flush(&mut self, cursor: CursorId) -> Result<()>;

    /// Zaps, packs or reindexes a table that is open exclusively. Returns the size of a memo block afterwards.
    fn rework(&mut self, cursor: CursorId, work: &Rework) -> Result<u32>;
    /// For a table that nobody has open. A `memo_block_size` of 0 keeps the one it has.
    fn restructure(&mut self, name: &str, how: OpenOptions, lists: &FieldLists, memo_block_size: u32) -> Result<()>;

    /// Drops an unwritten edit, with its implicit lock or reserved slot.
    fn go(&mut self, cursor: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()>;
    fn seek(&mut self, cursor: CursorId, order: OrderId, key: SeekKey, mode: SeekMode, row: &mut Row) -> Result<()>;
    /// The stored bytes of a memo field of the current record; none for NULL.
    fn read_memo(&mut self, cursor: CursorId, field: usize, row: &Row) -> Result<Vec<u8>>;

    /// Starts a new, blank record with its AutoInc value.
    fn append(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;
    /// Like `append`, but the AutoInc value is the caller's to set. Without one, the write gives it the next.
    fn append_unnumbered(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;
    /// Gives an appended record its number before it is written.
    fn reserve(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;
    /// Comes before the first change to an existing record: locks it, and reads it again.
    fn edit(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;
    /// Stores the appended or edited record. In a DBF that includes its deletion mark. After a failure the edit is
    /// still open.
    fn write(&mut self, cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()>;
    /// Drops the open edit, and reads the record that was current before it.
    fn cancel(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;
    /// The cursor stays on the deleted record until it moves.
    fn delete(&mut self, cursor: CursorId, row: &mut Row) -> Result<()>;

    /// Locking the current record reads it again, unless it is being edited.
    fn lock_record(&mut self, cursor: CursorId, number: u32, row: &mut Row) -> Result<()>;
    fn unlock_record(&mut self, cursor: CursorId, number: u32) -> Result<()>;
    fn lock_table(&mut self, cursor: CursorId) -> Result<()>;
    /// Releases the table lock and every record lock of this cursor.
    fn unlock_table(&mut self, cursor: CursorId) -> Result<()>;
    fn is_table_locked(&mut self, cursor: CursorId) -> Result<bool>;
    /// This cursor's record locks, explicit and implicit, in ascending order.
    fn locked_records(&mut self, cursor: CursorId) -> Result<Vec<u32>>;

    /// In the order of opening, and within a file in the order of creation.
    fn orders(&mut self, cursor: CursorId) -> Result<Vec<OrderInfo>>;
    /// The tag, if the dictionary gives the table one.
    fn primary_key(&mut self, table: &str) -> Result<Option<String>>;
    /// An empty `file` is the table's own. A tag of the same name is replaced. A `page_size` of 0
    /// is the default; it counts only for a new file. A tag without a name gets an IDX, where the table can have one.
    fn create_order(
        &mut self,
        cursor: CursorId,
        file: &str,
        definition: &OrderDefinition,
        page_size: usize,
    ) -> Result<OrderId>;
    /// Gives a key only to `records`, which ascend.
    fn create_partial_order(
        &mut self,
        cursor: CursorId,
        file: &str,
        definition: &OrderDefinition,
        records: &[u32],
    ) -> Result<OrderId>;
    /// Puts the key of a stored record in a custom tag, or takes it out.
    fn set_custom_key(&mut self, cursor: CursorId, order: OrderId, number: u32, is_wanted: bool) -> Result<()>;
    fn delete_order(&mut self, cursor: CursorId, order: OrderId) -> Result<()>;
    fn open_index_file(&mut self, cursor: CursorId, file: &str) -> Result<Vec<OrderId>>;
    /// Closes the file that holds `order`. One that opens with the table is refused, with 5089.
    fn close_index_file(&mut self, cursor: CursorId, order: OrderId) -> Result<()>;

    /// Transactions nest: only the outermost commit stores anything, and a rollback ends them all.
    fn begin(&mut self) -> Result<()>;
    /// A commit that fails has rolled the transaction back, unless its text says otherwise.
    fn commit(&mut self) -> Result<()>;
    fn rollback(&mut self) -> Result<()>;
    /// Replaces one of the same name at this level of nesting.
    fn create_savepoint(&mut self, name: &str) -> Result<()>;
    /// The savepoint stays, and later ones end. Open edits are dropped.
    fn roll_back_to(&mut self, savepoint: &str) -> Result<()>;
    /// Finishes the commits that dead processes left, which the next write would do anyway.
    fn recover(&mut self) -> Result<()>;
    fn transaction_depth(&self) -> u32;
}

/// The files of free tables. A relative name starts at the connection's folder.
pub trait Files {
    /// Where a name leads, whether or not it exists.
    fn resolve(&mut self, name: &str) -> Result<PathBuf>;
    fn file_exists(&mut self, name: &str) -> Result<bool>;
    /// The files whose names fit the last part of `mask`, which may have `*` and `?`, in any case. They are sorted.
    fn find_files(&mut self, mask: &str) -> Result<Vec<String>>;
    /// Deletes a free table that nobody has open, with its memo file, its own index and `index_files`.
    fn delete_table(&mut self, path: &Path, index_files: &[PathBuf]) -> Result<()>;
    /// Deletes one file. If it is a table's, that must be a free one which nobody has open.
    fn delete_file(&mut self, path: &Path) -> Result<()>;
}
