//! A tag, with the compiled rule that gives each record its key.

use std::path::PathBuf;
use std::sync::Arc;

use super::store::FileId;
use super::{OrderDefinition, OrderId, OrderInfo};
use crate::codes::{AE_INDEX_COLLATION_MISMATCH, AE_INVALID_INDEX_TYPE};
use crate::error::{Error, Result};
use crate::expr::{self, Filter, KeyMaker};
use crate::fail;
use crate::format::Layout;
use crate::format::adi::{Collation, Tag};

pub struct KeyRule {
    pub maker: KeyMaker,
    condition: Option<Filter>,
}

impl KeyRule {
    pub fn compile(definition: &OrderDefinition, layout: &Arc<Layout>) -> Result<Self> {
        let condition = Some(definition.condition.trim()).filter(|text| !text.is_empty());
        Ok(Self {
            maker: KeyMaker::compile(&definition.expression, layout)?,
            condition: condition.map(|text| Filter::compile(text, layout)).transpose()?,
        })
    }

    pub fn with_length(self, key_length: usize) -> Result<Self> {
        Ok(Self { maker: self.maker.with_length(key_length)?, ..self })
    }

    /// False if the tag leaves this record out.
    pub fn key(&self, record: &[u8], out: &mut Vec<u8>) -> Result<bool> {
        if let Some(condition) = &self.condition
            && !condition.passes(record)?
        {
            return Ok(false);
        }
        self.maker.key(record, out).map(|()| true)
    }

    /// Keys made in byte order must never join those of another collation.
    pub fn fits(&self, collation: Collation) -> Result<()> {
        if let (Collation::Foreign(crc), true) = (collation, self.maker.has_text()) {
            fail!(AE_INDEX_COLLATION_MISMATCH, "the file is ordered by a collation that Deuce lacks (CRC {crc:08X})");
        }
        Ok(())
    }
}

/// A tag as its file describes it.
pub struct CompiledTag {
    pub tag: Tag,
    pub definition: OrderDefinition,
    /// Or why its keys cannot be made, which leaves it fit for walking only.
    pub rule: Result<KeyRule>,
}

impl CompiledTag {
    pub fn new(tag: Tag, collation: Collation, layout: &Arc<Layout>, file_name: &str) -> Self {
        let spec = &tag.spec;
        let named = |stored: &[u8]| match stored {
            [] => String::new(),
            _ => expr::from_stored(stored, layout).unwrap_or_else(|_| layout.code_page.decode(stored).into_owned()),
        };
        let definition = OrderDefinition {
            tag: spec.name.clone(),
            expression: named(&spec.expression),
            condition: named(&spec.condition),
            unique: spec.unique,
            descending: spec.descending,
            custom: spec.custom,
        };
        let compile = || {
            if let Some(cause) = &tag.unsupported {
                return Err(Error::new(AE_INVALID_INDEX_TYPE, cause));
            }
            let rule = KeyRule::compile(&definition, layout)?;
            rule.fits(collation)?;
            rule.with_length(spec.key_length)
        };
        let rule = compile().map_err(|error| error.within(format_args!("tag {} of {file_name}", spec.name)));
        Self { tag, definition, rule }
    }

    pub fn rule(&self) -> Result<&KeyRule> {
        self.rule.as_ref().map_err(Error::clone)
    }

    /// A custom tag holds what the program puts in it.
    pub fn is_maintained(&self) -> bool {
        !self.definition.custom
    }
}

pub struct Order {
    pub id: OrderId,
    pub file: FileId,
    pub path: PathBuf,
    pub page_size: usize,
    pub compiled: CompiledTag,
}

impl Order {
    pub fn info(&self) -> OrderInfo {
        OrderInfo {
            id: self.id,
            definition: self.compiled.definition.clone(),
            path: self.path.clone(),
            page_size: self.page_size,
            key_length: self.compiled.tag.tree.key_length,
            segments: self.compiled.rule.as_ref().map(|rule| rule.maker.segments()).unwrap_or_default(),
        }
    }
}
