//! Conditions on a record: filters, the conditions of tags, and replication's row filters.

mod plan;

use std::sync::Arc;

pub use plan::{Optimization, Search};

use super::datum::check_length;
use super::evaluate::Row;
use super::functions::ambient::Surroundings;
use super::operators::check_logical;
use super::parser::parse;
use super::quote;
use super::tree::Node;
use crate::codes::DEUCE_KEY_UNKNOWN_OPERATOR;
use crate::error::{Error, Result};
use crate::fail;
use crate::format::Layout;

/// The vendor numbers each fault of a filter this much above the same fault of a key.
const FILTER_CODE_OFFSET: u32 = 100;

/// The settings of a program that change what its expressions mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Dialect {
    /// `AdsSetExact`. Without it, `name = 'Sm'` holds for every name that starts so. With it, the whole of both
    /// texts is compared, apart from trailing spaces.
    pub is_exact: bool,
    /// Like `MM/DD/CCYY`. Without one, `CTOD`, `CTOTS` and `DTOC(date)` are refused.
    pub date_format: Option<String>,
    /// The first of the hundred years that two digits can mean.
    pub epoch: u16,
    /// Without them, the functions of the clock, `RECNO` and `NEWID` are refused.
    pub surroundings: Option<Surroundings>,
    /// Allows `RECNO` all the same.
    pub knows_record_number: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self { is_exact: false, date_format: None, epoch: 1900, surroundings: None, knows_record_number: false }
    }
}

impl Dialect {
    /// For keys and the conditions of tags. Only a DBF's may use the record number, as xBase programs do.
    pub fn of_index(layout: &Layout) -> Self {
        Self { knows_record_number: layout.format.is_dbf(), ..Self::default() }
    }
}

pub struct Filter {
    text: String,
    layout: Arc<Layout>,
    condition: Node,
}

impl Filter {
    pub fn compile(text: &str, layout: &Arc<Layout>) -> Result<Self> {
        Self::compile_in(&Dialect::default(), text, layout)
    }

    pub fn compile_in(dialect: &Dialect, text: &str, layout: &Arc<Layout>) -> Result<Self> {
        let condition = parse_condition(text, layout, dialect).map_err(|error| in_filter(error, text))?;
        Ok(Self { text: text.into(), layout: layout.clone(), condition })
    }

    /// A condition that comes out as NULL does not pass.
    pub fn passes(&self, record: &[u8]) -> Result<bool> {
        self.passes_at(None, record)
    }

    /// `number` is what `RECNO()` gives.
    pub fn passes_at(&self, number: Option<u32>, record: &[u8]) -> Result<bool> {
        check_length(&self.layout, record)?;
        let truth = Row { layout: &self.layout, record, number }.truth(&self.condition);
        Ok(truth.map_err(|error| in_filter(error, &self.text))? == Some(true))
    }
}

fn parse_condition(text: &str, layout: &Layout, dialect: &Dialect) -> Result<Node> {
    let Ok([condition]) = <[Node; 1]>::try_from(parse(text, layout, dialect)?) else {
        fail!(DEUCE_KEY_UNKNOWN_OPERATOR, "a semicolon joins the segments of a key, and means nothing here");
    };
    check_logical("a filter", &condition)?;
    Ok(condition)
}

#[cold]
fn in_filter(mut error: Error, text: &str) -> Error {
    if matches!(error.code, 3000..3100 | 4000..4100) {
        error.code += FILTER_CODE_OFFSET;
    }
    error.within(format_args!("filter {}", quote(text)))
}
