//! CREATE INDEX and DROP INDEX.

use crate::codes::{AE_INDEX_EXISTS, AE_INVALID_INDEX_ORDER_NAME, AE_NOT_IMPLEMENTED};
use crate::dictionary::same_name;
use crate::error::Result;
use crate::expr::collated;
use crate::fail;
use crate::format::{Layout, TableFormat};
use crate::sql::codes::{BAD_INDEX_NAME, BAD_INDEX_OPTION, NOT_INDEXABLE, UNKNOWN_COLUMN};
use crate::sql::script::{Execution, table_name};
use crate::sql::syntax::{CreateIndex, IndexColumn, Name, QualifiedName};
use crate::sql::{Located, TableInfo};
use crate::storage::{OrderDefinition, OrderInfo};
use crate::value::{Field, FieldType};

/// The key of a DBF's index is one value, so several columns are joined as texts.
fn as_text(field: &Field) -> Option<String> {
    let Field { name, size, decimals, .. } = field;
    Some(match field.kind {
        FieldType::Character => name.clone(),
        FieldType::Numeric => format!("STR({name},{size},{decimals})"),
        FieldType::Integer | FieldType::AutoInc | FieldType::ShortInt => format!("STR({name},11,0)"),
        FieldType::Date => format!("DTOS({name})"),
        FieldType::Logical => format!("IIF({name},'T','F')"),
        _ => return None,
    })
}

fn segment(column: &IndexColumn, layout: &Layout, is_alone: bool, is_reversed: bool) -> Result<String> {
    use FieldType::*;
    let name = &column.name;
    let field = layout.find(&name.text).map(|position| &layout.fields[position]);
    let field = field.ok_or_else(|| name.at.error(UNKNOWN_COLUMN, format!("the table has no column {name}")))?;
    let refusal = |cause| name.at.error(NOT_INDEXABLE, format!("{name} is {}, which {cause}", field.kind.name()));
    let text = match layout.format.is_dbf() && !is_alone {
        _ if field.kind.is_memo() => return Err(refusal("no index can hold")),
        true => as_text(field).ok_or_else(|| refusal("in a DBF needs an index of its own"))?,
        false if field.name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') => field.name.clone(),
        false => format!("[{}]", field.name),
    };
    match field.kind {
        _ if !is_reversed => Ok(text),
        Character | Integer | AutoInc | ShortInt | Double | CurDouble | Date | Logical => {
            Ok(format!("DESCEND({text})"))
        }
        Numeric if layout.format.is_dbf() => Ok(format!("DESCEND({text})")),
        _ => Err(refusal("cannot descend in an index whose other columns ascend")),
    }
}

/// The expression and the direction.
pub fn key_definition(columns: &[IndexColumn], layout: &Layout) -> Result<OrderDefinition> {
    let descending = columns.iter().all(|column| column.is_descending);
    let segments = columns.iter().map(|it| segment(it, layout, columns.len() == 1, it.is_descending != descending));
    let expression = segments.collect::<Result<Vec<_>>>()?.join(if layout.format.is_dbf() { "+" } else { ";" });
    Ok(OrderDefinition { expression: collated(&expression, layout, "")?, descending, ..OrderDefinition::default() })
}

/// In a DBF, what is merely unique leaves duplicates out and does not refuse them.
pub fn with_uniqueness(
    definition: OrderDefinition,
    format: TableFormat,
    is_unique: bool,
    is_candidate: bool,
) -> OrderDefinition {
    let unique = is_candidate || (is_unique && format.is_adt());
    OrderDefinition { unique, skips_duplicates: is_unique && !unique, ..definition }
}

impl Execution<'_> {
    pub(super) fn order_named(&mut self, table: &TableInfo, tag: &str) -> Result<Option<OrderInfo>> {
        let Located { database, id, .. } = self.host.locate(table.cursor)?;
        Ok(database.orders(id)?.into_iter().find(|order| same_name(&order.definition.tag, tag)))
    }

    pub(super) fn add_order(
        &mut self,
        table: &TableInfo,
        file: &str,
        definition: &OrderDefinition,
        page_size: u32,
    ) -> Result<()> {
        if self.order_named(table, &definition.tag)?.is_some() {
            fail!(AE_INDEX_EXISTS, "{} has an index named {} already", table.name, definition.tag);
        }
        self.host.administration()?.add_order(table.cursor, file, definition, page_size as usize)
    }

    pub(super) fn create_index(&mut self, index: &CreateIndex) -> Result<()> {
        if index.is_full_text {
            fail!(AE_NOT_IMPLEMENTED, "full-text indexes are not implemented");
        }
        if index.name.text.trim().is_empty() {
            return Err(index.name.at.error(BAD_INDEX_NAME, "an index needs a name"));
        }
        self.with_table(&table_name(&index.table)?, false, |execution, table| {
            let format = table.layout.format;
            if !table.in_dictionary && (index.file.is_some() || format == TableFormat::Ntx) {
                fail!(BAD_INDEX_OPTION, "an index in a file of its own would not open with a free table");
            }
            let definition = OrderDefinition {
                tag: index.name.text.clone(),
                condition: if index.omits_deleted && format.is_dbf() { "!DELETED()".to_owned() } else { String::new() },
                ..key_definition(&index.columns, &table.layout)?
            };
            let definition = with_uniqueness(definition, format, index.is_unique, index.is_candidate);
            execution.add_order(table, index.file.as_deref().unwrap_or(""), &definition, index.page_size.unwrap_or(0))
        })
    }

    pub(super) fn drop_index(&mut self, table: &QualifiedName, index: &Name) -> Result<()> {
        self.with_table(&table_name(table)?, false, |execution, table| {
            let missing =
                || index.at.error(AE_INVALID_INDEX_ORDER_NAME, format!("{} has no index {index}", table.name));
            let order = execution.order_named(table, &index.text)?.ok_or_else(missing)?;
            execution
                .host
                .locate(table.cursor)
                .and_then(|at| at.database.delete_order(at.id, order.id, at.overseer))?;
            execution.host.dictionary_site().map_or(Ok(()), |site| site.follow_deleted_index(&table.path, &index.text))
        })
    }

    pub(super) fn primary_key(&mut self, table: &TableInfo) -> Result<Option<String>> {
        let Some(site) = self.host.dictionary_site().filter(|_| table.in_dictionary) else { return Ok(None) };
        Ok(site.dictionary()?.require_table(&table.name)?.primary_key)
    }
}
