//! A tag, with the compiled rule that gives each record its key.

use std::path::PathBuf;
use std::sync::Arc;

use super::store::FileId;
use super::{OrderDefinition, OrderId, OrderInfo};
use crate::codes::{AE_INDEX_COLLATION_MISMATCH, AE_INVALID_INDEX_TYPE, AE_INVALID_OPTION};
use crate::error::{Error, Result};
use crate::expr::{self, Dialect, Filter, KeyMaker};
use crate::fail;
use crate::format::index::{Collation, Format, IndexFile, Tag, TagSpec};
use crate::format::{Layout, MemoryFile, TableFormat};

pub struct KeyRule {
    pub maker: KeyMaker,
    condition: Option<Filter>,
    /// Present for a candidate tag, in which the placeholders of a DBF would be duplicates.
    placeholder: Option<Vec<u8>>,
}

impl KeyRule {
    pub fn compile(definition: &OrderDefinition, layout: &Arc<Layout>) -> Result<Self> {
        let condition = Some(definition.condition.trim()).filter(|text| !text.is_empty());
        let maker = KeyMaker::compile(&definition.expression, layout)?;
        Ok(Self {
            maker: if definition.unique { maker.without_nulls() } else { maker },
            placeholder: (definition.unique && layout.format.is_dbf()).then(|| layout.placeholder()),
            condition: condition
                .map(|text| Filter::compile_in(&Dialect::of_index(layout), text, layout))
                .transpose()?,
        })
    }

    pub fn fitted_to(self, spec: &TagSpec) -> Result<Self> {
        Ok(Self { maker: self.maker.fitted_to(spec)?, ..self })
    }

    /// False if the tag leaves this record out.
    pub fn key(&self, number: u32, record: &[u8], out: &mut Vec<u8>) -> Result<bool> {
        if self.placeholder.as_deref() == Some(record) {
            return Ok(false);
        }
        if let Some(condition) = &self.condition
            && !condition.passes_at(Some(number), record)?
        {
            return Ok(false);
        }
        self.maker.key_at(Some(number), record, out).map(|()| true)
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
    /// Its order need not be checked before it is written.
    pub is_vetted: bool,
}

impl CompiledTag {
    pub fn new(mut tag: Tag, collation: Collation, layout: &Arc<Layout>, file_name: &str) -> Self {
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
            skips_duplicates: spec.skips_duplicates,
            descending: spec.descending,
            custom: spec.custom,
        };
        let compile = || {
            if let Some(cause) = &tag.unsupported {
                return Err(Error::new(AE_INVALID_INDEX_TYPE, cause));
            }
            let rule = KeyRule::compile(&definition, layout)?;
            rule.fits(collation)?;
            rule.fitted_to(spec)
        };
        let rule = compile().map_err(|error| error.within(format_args!("tag {} of {file_name}", spec.name)));
        if matches!(layout.format, TableFormat::Cdx | TableFormat::Vfp) {
            // Only the expression tells how the keys are padded, and so how they compare.
            tag.spec.pad = rule.as_ref().map_or(tag.spec.pad, |rule| rule.maker.pad());
            tag.tree = if rule.is_ok() { tag.tree.with_pad(tag.spec.pad) } else { tag.tree.in_foreign_order() };
        }
        Self { tag, definition, rule, is_vetted: layout.format.is_adt() }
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
    pub format: Format,
    pub page_size: usize,
    pub compiled: CompiledTag,
}

impl Order {
    /// Given one layout, the definition settles the segments, if there are any.
    pub fn is_as_in(&self, info: &OrderInfo) -> bool {
        let CompiledTag { tag, definition, rule, .. } = &self.compiled;
        (self.id, definition, &tag.spec, rule.is_err())
            == (info.id, &info.definition, &info.spec, info.segments.is_empty())
    }

    pub fn info(&self) -> OrderInfo {
        OrderInfo {
            id: self.id,
            definition: self.compiled.definition.clone(),
            path: self.path.clone(),
            page_size: self.page_size,
            key_length: self.compiled.tag.tree.key_length,
            segments: self.compiled.rule.as_ref().map(|rule| rule.maker.segments()).unwrap_or_default(),
            spec: self.compiled.tag.spec.clone(),
            is_compound: self.format.is_compound(),
            is_full_text: self.compiled.tag.is_full_text(),
        }
    }
}

impl OrderInfo {
    /// The vendor's options of an index, from `ADS_UNIQUE` to `ADS_CANDIDATE`.
    pub fn option_bits(&self, table: crate::format::TableFormat) -> u32 {
        let it = &self.definition;
        let options = [
            (it.unique || it.skips_duplicates, 0x1),
            (self.is_compound, 0x2),
            (it.custom, 0x4),
            (it.descending, 0x8),
            (self.is_full_text, 0x20),
            (it.unique && table.is_dbf(), 0x800),
        ];
        options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).sum()
    }

    /// The vendor's number for a logical, numeric, date, text or raw key.
    pub fn key_type(&self) -> u16 {
        use crate::value::FieldType::*;
        match self.segments[..] {
            [Logical] => 1,
            [Numeric | ShortInt | Integer | LongInt | AutoInc | RowVersion | Double | CurDouble | Money] => 2,
            [Date] => 3,
            [Character | CiCharacter | VarChar | ObsoleteVarChar | Memo | NChar | NVarChar | NMemo] => 4,
            _ => 16,
        }
    }

    /// Whether it has a key for every record, and Deuce can make those.
    pub fn is_complete(&self) -> bool {
        self.spec.holds_every_record() && !self.segments.is_empty()
    }

    pub fn maker(&self, layout: &Arc<Layout>) -> Result<KeyMaker> {
        KeyMaker::compile(&self.definition.expression, layout)?.fitted_to(&self.spec)
    }
}

impl OrderDefinition {
    /// Whether a table of another format than the one that it was made for can have such a tag.
    pub fn suits(&self, layout: &Arc<Layout>) -> bool {
        let spec = |rule: KeyRule| TagSpec {
            name: self.tag.clone(),
            expression: self.expression.clone().into(),
            condition: self.condition.clone().into(),
            key_length: rule.maker.key_length(),
            ..TagSpec::default()
        };
        let build = |file: &mut MemoryFile| {
            IndexFile::create(file, Format::of(layout.format, true), 0)?
                .add_tag(file, spec(KeyRule::compile(self, layout)?))
        };
        self.check_options(layout.format).is_ok()
            && (layout.format.is_adt() || build(&mut MemoryFile::default()).is_ok())
    }

    /// Refuses an option that the indexes of such a table do not have.
    pub fn check_options(&self, table: TableFormat) -> Result<()> {
        match table {
            TableFormat::Adt if self.skips_duplicates => fail!(AE_INVALID_OPTION, "an ADI cannot leave out duplicates"),
            TableFormat::Cdx | TableFormat::Ntx if self.unique => {
                fail!(AE_INVALID_OPTION, "a candidate index needs an ADT or a Visual FoxPro table")
            }
            TableFormat::Vfp | TableFormat::Ntx if self.custom => {
                fail!(AE_INVALID_OPTION, "a custom index needs a table of the type ADS_ADT or ADS_CDX")
            }
            _ => Ok(()),
        }
    }
}
