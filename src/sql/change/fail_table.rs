//! The table that takes the rows which a new rule turns out.
//!
//! Anyone can read a free table, so a dictionary that is not open to all readers takes it in before it has a row.

use crate::codes::{AE_CANNOT_OPEN_DATABASE_TABLE, AE_INVALID_FIELDDEF, DEUCE_NO_SUCH_FILE};
use crate::dictionary::{Rights, Securable};
use crate::error::Result;
use crate::fail;
use crate::format::Layout;
use crate::os::paths::{folder_of, relative};
use crate::sql::script::Execution;
use crate::sql::{Located, NewTable, TableInfo};
use crate::storage::{MemoEdit, OpenOptions, Row};
use crate::value::{Field, Value};

const USUAL_NAME: &str = "savefail";

/// Where each field of the table goes.
fn places_in(table: &TableInfo, target: &TableInfo) -> Result<Vec<usize>> {
    let (layout, path) = (&target.layout, target.path.display());
    let place_of = |field: &Field| match layout.find(&field.name) {
        Some(place) if layout.fields[place].kind == field.kind => Ok(place),
        _ => fail!(AE_INVALID_FIELDDEF, "{path} has no column {} of type {}", field.name, field.kind.name()),
    };
    table.layout.fields.iter().map(place_of).collect()
}

impl Execution<'_> {
    /// Afterwards the rows are on the disk. An empty `file` lies beside the table, and a relative one starts at the
    /// dictionary's folder.
    pub(super) fn save_rows(&mut self, table: &TableInfo, numbers: &[u32], file: &str, appends: bool) -> Result<()> {
        let editor = self.editor()?;
        let authority = editor.site.dictionary()?.authority(&editor.user);
        let mut columns = table.layout.fields.iter().map(|field| Securable::Column(&table.name, &field.name));
        columns.try_for_each(|column| authority.require(column, Rights::SELECT))?;

        let usual = folder_of(&table.path).join(USUAL_NAME).with_extension(table.layout.format.table_extension());
        let file = if file.is_empty() { relative(self.host.folder(), &usual, "/") } else { file.to_owned() };
        let mut target = self.open_fail_table(table, file, appends)?;
        if !target.in_dictionary && self.is_private()? && !target.name.starts_with('#') {
            self.host.close_cursor(target.cursor)?;
            target = self.take_in(table, &target)?;
        }
        let copied = self.copy_rows(table, &target, numbers);
        let flushed = copied.and_then(|()| self.host.locate(target.cursor)?.database.flush());
        flushed.and(self.host.close_cursor(target.cursor))
    }

    fn open_fail_table(&mut self, table: &TableInfo, mut file: String, appends: bool) -> Result<TableInfo> {
        let (format, oem) = (table.layout.format, table.options.oem);
        let options = OpenOptions { oem, format: Some(format), ..OpenOptions::default() };
        match self.host.open_cursor(&file, options) {
            Err(error) if appends && error.code != DEUCE_NO_SUCH_FILE => return Err(error),
            Err(_) => {}
            Ok(found) => {
                let allowed = self.require_fail_table(table, &found, appends);
                if appends && allowed.is_ok() {
                    return Ok(found);
                }
                allowed.and(self.host.close_cursor(found.cursor))?;
                if found.in_dictionary {
                    self.editor()?.remove_table(&found.name, true)?;
                    file = found.path.to_string_lossy().into_owned();
                }
            }
        }
        self.host.administration()?.add_table(&NewTable {
            file,
            layout: Some((Layout::clone(&table.layout), 1)),
            text_from: Some(table.cursor),
            oem,
            format,
            memo_block_size: table.memo_block_size,
            free: true,
            never_replaces: appends,
            ..NewTable::default()
        })
    }

    fn is_private(&mut self) -> Result<bool> {
        let dictionary = self.editor()?.site.dictionary()?;
        Ok(dictionary.verifies_rights() || dictionary.is_login_required())
    }

    /// For one that exists. Whoever may read it must not come to see the rows of another table.
    fn require_fail_table(&mut self, table: &TableInfo, found: &TableInfo, appends: bool) -> Result<()> {
        if appends {
            places_in(table, found)?;
        }
        let is_linked = self.host.linked(found.cursor).is_some();
        let mut editor = self.editor()?;
        let (dictionary, path) = (editor.site.dictionary()?, found.path.display());
        match dictionary.failed_rows_of(&found.name).filter(|_| found.in_dictionary) {
            None if found.in_dictionary || is_linked => {
                fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{path} belongs to a dictionary, and is no fail table")
            }
            Some(source) if appends && source != dictionary.require_table(&table.name)?.object_id => {
                fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{path} holds the rows of another table; name a new one")
            }
            Some(_) if appends => editor.require(Securable::table(&found.name), Rights::INSERT),
            _ => Ok(()),
        }
    }

    /// Makes a free table the dictionary's, with every right for this user, and opens it again.
    fn take_in(&mut self, table: &TableInfo, free: &TableInfo) -> Result<TableInfo> {
        let (editor, options) = (self.editor()?, OpenOptions { exclusive: false, ..free.options });
        let comment = format!("Rows of {} that broke a new rule", table.name);
        editor.site.add_table(&free.name, &free.path.to_string_lossy(), options, &[], &comment)?;
        editor.site.change(|it| it.set_failed_rows_of(&free.name, it.require_table(&table.name)?.object_id))?;
        editor.site.hand_table_to(&editor.user, &free.name)?;
        self.host.open_cursor(&free.name, options)
    }

    fn copy_rows(&mut self, table: &TableInfo, target: &TableInfo, numbers: &[u32]) -> Result<()> {
        let (layout, places) = (&target.layout, places_in(table, target)?);
        let (mut source, mut row) = (Row::default(), Row::default());
        self.atomically(|execution| {
            for number in numbers {
                let Located { database, id, .. } = execution.located(table.cursor)?;
                database.fetch(id, *number, &mut source)?;
                let (values, mut memos) = (database.values(id, &source, &[], true)?, Vec::new());
                let Located { database, overseer, id } = execution.host.locate_to_write(target.cursor)?;
                database.begin_record(id, &mut row)?;
                for (&field, value) in places.iter().zip(&values) {
                    if layout.fields[field].kind.is_memo() {
                        memos.push(MemoEdit { field, content: layout.memo_bytes(field, value)? });
                        layout.mark_null(&mut row.record, field, *value == Value::Null);
                    } else {
                        layout.set(&mut row.record, field, value)?;
                    }
                }
                database.write(id, &mut row, &memos, overseer)?;
            }
            Ok(())
        })
    }
}
