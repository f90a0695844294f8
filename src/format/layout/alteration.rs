//! The three field lists of `AdsRestructureTable`, and the layout that they lead to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Layout;
use super::definition::unquoted;
use crate::codes::{AE_INVALID_FIELDDEF, AE_INVALID_FIELDNAME};
use crate::error::{Error, Result};
use crate::fail;
use crate::value::{Field, FieldType};

/// In the vendor's form, each split by `;`.
#[derive(Clone, Debug, Default)]
pub struct FieldLists {
    /// `name,type,length,decimals,(position)`
    pub add: String,
    pub delete: String,
    /// `old name,new name,type,length,decimals,(position)`
    pub change: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alteration {
    pub old: Arc<Layout>,
    pub new: Arc<Layout>,
    /// For each new field, the old one whose values it takes.
    pub origins: Vec<Option<usize>>,
    /// For a field that becomes AutoInc.
    pub first_auto_inc: u32,
}

struct Column {
    field: Field,
    origin: Option<usize>,
    /// From 1.
    position: Option<usize>,
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim).filter(|item| !item.is_empty())
}

fn split_position(item: &str) -> Result<(&str, Option<usize>)> {
    let Some((rest, last)) = item.rsplit_once(',') else { return Ok((item, None)) };
    let Some(inside) = last.trim().strip_prefix('(').and_then(|last| last.strip_suffix(')')) else {
        return Ok((item, None));
    };
    match inside.trim().parse() {
        Ok(position @ 1..) => Ok((rest, Some(position))),
        _ => fail!(AE_INVALID_FIELDDEF, "the position in \"{item}\" must be a number from 1 on"),
    }
}

impl Alteration {
    pub fn none(layout: &Arc<Layout>) -> Self {
        let origins = (0..layout.fields.len()).map(Some).collect();
        Self { old: layout.clone(), new: layout.clone(), origins, first_auto_inc: 1 }
    }

    /// Each field is given with its origin. Its offset does not matter.
    pub fn to(old: &Arc<Layout>, columns: impl IntoIterator<Item = (Field, Option<usize>)>) -> Result<Self> {
        let (fields, origins): (Vec<_>, _) = columns.into_iter().unzip();
        Ok(Self {
            old: old.clone(),
            new: Layout::of(fields, old.code_page, old.format)?.into(),
            origins,
            first_auto_inc: 1,
        })
    }

    pub fn parse(old: &Arc<Layout>, lists: &FieldLists) -> Result<Self> {
        let mut first_auto_inc = 1;
        let mut define = |text: &str| -> Result<Field> {
            let (mut layout, first) = Layout::parse_with_first_auto_inc(text, old.code_page, old.format)?;
            let field = layout.fields.swap_remove(0);
            if field.kind == FieldType::AutoInc {
                first_auto_inc = first;
            }
            Ok(field)
        };
        let mut is_named = vec![false; old.fields.len()];
        let mut take = |name: &str| {
            let name = unquoted(name.trim());
            let index =
                old.find(name).ok_or_else(|| Error::new(AE_INVALID_FIELDNAME, format!("there is no field {name}")))?;
            if std::mem::replace(&mut is_named[index], true) {
                fail!(AE_INVALID_FIELDDEF, "field {name} is deleted or changed twice");
            }
            Ok(index)
        };
        let unchanged =
            |(index, field): (usize, &Field)| Column { field: field.clone(), origin: Some(index), position: None };
        let mut columns: Vec<_> = old.fields.iter().enumerate().map(unchanged).map(Some).collect();
        for name in items(&lists.delete) {
            columns[take(name)?] = None;
        }
        for item in items(&lists.change) {
            let (item, position) = split_position(item)?;
            let (name, rest) = item.split_once(',').unwrap_or((item, ""));
            let index = take(name)?;
            // The manual also shows a change that leaves the new name out.
            let field = define(rest).or_else(|error| define(item).map_err(|_| error))?;
            columns[index] = Some(Column { field, origin: Some(index), position });
        }
        for item in items(&lists.add) {
            let (item, position) = split_position(item)?;
            columns.push(Some(Column { field: define(item)?, origin: None, position }));
        }
        let (mut placed, mut columns): (Vec<_>, Vec<_>) =
            columns.into_iter().flatten().partition(|column| column.position.is_some());
        placed.sort_by_key(|column| column.position);
        let mut least = 0;
        for column in placed {
            let index = (column.position.unwrap_or(1) - 1).max(least).min(columns.len());
            columns.insert(index, column);
            least = index + 1;
        }
        let columns = columns.into_iter().map(|column| (column.field, column.origin));
        Ok(Self { first_auto_inc, ..Self::to(old, columns)? })
    }

    /// Where an old field goes. `None` if it is dropped.
    pub fn successor(&self, old: usize) -> Option<usize> {
        self.origins.iter().position(|origin| *origin == Some(old))
    }
}
