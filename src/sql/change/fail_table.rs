//! The free table that takes the rows which a new rule turns out.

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

impl Execution<'_> {
    /// Afterwards the rows are on the disk. An empty `file` lies beside the table, and a relative one starts at the
    /// dictionary's folder.
    pub(super) fn save_rows(&mut self, table: &TableInfo, numbers: &[u32], file: &str, appends: bool) -> Result<()> {
        // Anyone can read a free table.
        let editor = self.editor()?;
        let authority = editor.site.dictionary()?.authority(&editor.user);
        let mut columns = table.layout.fields.iter().map(|field| Securable::Column(&table.name, &field.name));
        columns.try_for_each(|column| authority.require(column, Rights::SELECT))?;

        let usual = folder_of(&table.path).join(USUAL_NAME).with_extension(table.layout.format.table_extension());
        let file = if file.is_empty() { relative(self.host.folder(), &usual, "/") } else { file.to_owned() };
        let target = self.open_fail_table(table, file, appends)?;
        let copied = self.copy_rows(table, &target, numbers);
        let flushed = copied.and_then(|()| self.host.locate(target.cursor)?.database.flush());
        flushed.and(self.host.close_cursor(target.cursor))
    }

    fn open_fail_table(&mut self, table: &TableInfo, file: String, appends: bool) -> Result<TableInfo> {
        let (format, oem) = (table.layout.format, table.options.oem);
        let options = OpenOptions { oem, format: Some(format), ..OpenOptions::default() };
        match appends.then(|| self.host.open_cursor(&file, options)) {
            Some(Err(error)) if error.code == DEUCE_NO_SUCH_FILE => {}
            Some(opened) => return opened,
            None => {}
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

    fn copy_rows(&mut self, table: &TableInfo, target: &TableInfo, numbers: &[u32]) -> Result<()> {
        let (layout, path) = (&target.layout, target.path.display());
        if target.in_dictionary {
            fail!(AE_CANNOT_OPEN_DATABASE_TABLE, "{path} belongs to a dictionary, and only a free table will do");
        }
        let place_of = |field: &Field| match layout.find(&field.name) {
            Some(place) if layout.fields[place].kind == field.kind => Ok(place),
            _ => fail!(AE_INVALID_FIELDDEF, "{path} has no column {} of type {}", field.name, field.kind.name()),
        };
        let places = table.layout.fields.iter().map(place_of).collect::<Result<Vec<_>>>()?;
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
