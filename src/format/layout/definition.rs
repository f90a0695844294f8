//! The field list of `AdsCreateTable`: `name,type,length,decimals;` for each field.

use rustc_hash::FxHashSet;

use super::{COUNT_LENGTH, Layout, MONEY_DECIMALS, NUMERIC_LIMIT, RECORD_LIMIT, folded, xbase};
use crate::codes::AE_INVALID_FIELDDEF;
use crate::error::Result;
use crate::fail;
use crate::format::adm::COMPRESSED_REFERENCE_LENGTH;
use crate::format::{TableFormat, adt, dbf};
use crate::value::{CodePage, DbfTraits, Field, FieldType};

/// The vendor's bound on the number of fields: each costs its name's length and `FIELD_COST`.
const FIELD_COST_LIMIT: usize = 65_135;
const FIELD_COST: usize = 10;
const VARIABLE_LIMIT: usize = 65_000;
const UNICODE_LIMIT: usize = 32_500;
const SHORT_DATE: &str = "ShortDate";
const DECIMALS_LIMIT: usize = NUMERIC_LIMIT - 2;

/// Besides each type's own name. The letters are those of xBase, which would be ambiguous as abbreviations.
const OTHER_TYPE_NAMES: [(&str, FieldType); 10] = [
    ("C", FieldType::Character),
    ("D", FieldType::Date),
    ("I", FieldType::Integer),
    ("L", FieldType::Logical),
    ("M", FieldType::Memo),
    ("N", FieldType::Numeric),
    ("LongLong", FieldType::LongInt),
    ("AutoIncrement", FieldType::AutoInc),
    ("VarCharFox", FieldType::VarChar),
    ("VarBinaryFox", FieldType::VarBinary),
];

impl Layout {
    /// For an ADT. `VarChar` means the same as `VarCharFox`: the obsolete type of that name is never created.
    pub fn parse(definition: &str, code_page: CodePage) -> Result<Self> {
        Ok(Self::parse_with_first_auto_inc(definition, code_page, TableFormat::Adt)?.0)
    }

    /// Also gives the first AutoInc value, which is 67 for `id,AutoInc,67` and otherwise 1.
    pub fn parse_with_first_auto_inc(
        definition: &str,
        code_page: CodePage,
        format: TableFormat,
    ) -> Result<(Self, u32)> {
        let mut first_auto_inc = 1;
        let texts = definition.split(';').map(str::trim).filter(|text| !text.is_empty());
        let fields = texts.map(|text| {
            let field = parse_field(text, format, &mut first_auto_inc);
            let field = field.and_then(|field| code_page.encode(&field.name).map(drop).map(|()| field));
            field.map_err(|error| error.within(format_args!("field definition \"{text}\"")))
        });
        let layout = Self::of(fields.collect::<Result<_>>()?, code_page, format)?;
        Ok((layout, first_auto_inc))
    }

    /// Takes fields of any table, and gives them the sizes and offsets that they have in `format`.
    pub fn of(fields: Vec<Field>, code_page: CodePage, format: TableFormat) -> Result<Self> {
        let mut layout = Self { fields: Vec::new(), record_length: 0, code_page, format };
        let (mut names, mut cost) = (FxHashSet::default(), 0);
        for field in fields {
            let field = xbase::adapted(field, format)?;
            cost += FIELD_COST + code_page.encode(&field.name).map_err(|error| error.within(&field.name))?.len();
            if cost > FIELD_COST_LIMIT || (format.is_dbf() && layout.fields.len() == dbf::FIELD_LIMIT) {
                fail!(AE_INVALID_FIELDDEF, "too many fields: with these names, {} fit", layout.fields.len());
            }
            if !names.insert(folded(&field.name).collect::<String>()) {
                fail!(AE_INVALID_FIELDDEF, "two fields are named {}", field.name);
            }
            // The header has one counter for each.
            let is_counted = matches!(field.kind, FieldType::AutoInc | FieldType::RowVersion);
            if is_counted && layout.fields.iter().any(|other| other.kind == field.kind) {
                fail!(AE_INVALID_FIELDDEF, "field {} is the table's second {}", field.name, field.kind.name());
            }
            layout.fields.push(field);
        }
        layout.arrange();
        layout.validate().map(|()| layout)
    }

    /// The layout of a table with only these of the fields.
    pub fn select(&self, fields: &[usize]) -> Self {
        let mut layout = Self { fields: fields.iter().map(|field| self.fields[*field].clone()).collect(), ..*self };
        layout.arrange();
        layout
    }

    fn arrange(&mut self) {
        let mut end = self.prefix_length();
        for field in &mut self.fields {
            field.offset = end;
            end = end.saturating_add(field.size).min(RECORD_LIMIT + 1);
        }
        self.record_length = end + self.assign_bits(end);
    }
}

fn parse_field(text: &str, format: TableFormat, first_auto_inc: &mut u32) -> Result<Field> {
    let mut parts = text.split(',').map(str::trim);
    let name = unquoted(parts.next().unwrap_or_default()).to_owned();
    let type_name = parts.next().unwrap_or_default();
    let is_short_date = format.is_dbf()
        && type_name.len() > "Short".len()
        && SHORT_DATE.get(..type_name.len()).is_some_and(|start| start.eq_ignore_ascii_case(type_name));
    let kind = if is_short_date { FieldType::Date } else { parse_type(type_name, format)? };
    let (is_vfp, mut dbf) = (format == TableFormat::Vfp, DbfTraits::default());
    let mut numbers = Vec::new();
    let mut is_compressed = false;
    for part in parts.filter(|part| !part.is_empty()) {
        let can_compress = format.is_adt() && matches!(kind, FieldType::Memo | FieldType::Binary | FieldType::NMemo);
        match part.parse::<u32>() {
            Ok(number) if numbers.len() < 2 => numbers.push(number as usize),
            _ if can_compress && part.eq_ignore_ascii_case("compressed") => is_compressed = true,
            _ if is_vfp && kind != FieldType::AutoInc && part.eq_ignore_ascii_case("null") => dbf.null_bit = Some(0),
            _ if format.is_dbf() && part.eq_ignore_ascii_case("not null") => dbf.null_bit = None,
            _ if is_vfp && part.eq_ignore_ascii_case("nocptrans") => dbf.is_untranslated = kind.has_code_page(),
            _ => fail!(AE_INVALID_FIELDDEF, "\"{part}\" is not a length, decimals or an option of {}", kind.name()),
        }
    }
    let length = |least: usize, limit: usize| match numbers.first() {
        Some(&length) if (least..=limit).contains(&length) => Ok(length),
        _ => fail!(AE_INVALID_FIELDDEF, "{} needs a length of {least} to {limit}", kind.name()),
    };
    let size = match (kind, kind.fixed_size()) {
        _ if is_compressed => COMPRESSED_REFERENCE_LENGTH,
        _ if is_short_date => dbf::SHORT_DATE_SIZE,
        (_, Some(size)) => size,
        (FieldType::Numeric, _) => length(if format.is_dbf() { 1 } else { 2 }, NUMERIC_LIMIT)?,
        (FieldType::VarChar | FieldType::VarBinary, _) => length(1, VARIABLE_LIMIT)? + COUNT_LENGTH,
        (FieldType::NChar, _) => length(1, UNICODE_LIMIT)? * 2,
        (FieldType::NVarChar, _) => length(1, UNICODE_LIMIT)? * 2 + COUNT_LENGTH,
        _ => length(1, RECORD_LIMIT - if format.is_dbf() { dbf::PREFIX_LENGTH } else { adt::PREFIX_LENGTH })?,
    };
    let decimals_up_to = |given: Option<&usize>, limit: usize| match given.copied().unwrap_or(0) {
        decimals if decimals <= limit => Ok(decimals as u16),
        _ => fail!(AE_INVALID_FIELDDEF, "the field can have at most {limit} decimals"),
    };
    let decimals = match kind {
        FieldType::Numeric => decimals_up_to(numbers.get(1), size.saturating_sub(2))?,
        FieldType::Double | FieldType::CurDouble => decimals_up_to(numbers.last(), DECIMALS_LIMIT)?,
        FieldType::Money => MONEY_DECIMALS,
        _ => 0,
    };
    if let (FieldType::AutoInc, Some(&first)) = (kind, numbers.first()) {
        *first_auto_inc = (first as u32).max(1);
    }
    if let (FieldType::AutoInc, true, Some(&step)) = (kind, is_vfp, numbers.get(1)) {
        let Ok(step) = u8::try_from(step) else { fail!(AE_INVALID_FIELDDEF, "the step can be at most {}", u8::MAX) };
        dbf.step = step;
    }
    Ok(Field { name, kind, offset: 0, size, decimals, dbf })
}

pub(super) fn unquoted(name: &str) -> &str {
    let between = |open, close| name.strip_prefix(open)?.strip_suffix(close);
    between('[', ']').or_else(|| between('"', '"')).unwrap_or(name)
}

/// A whole name, or as much of its start as tells it from the others.
fn parse_type(text: &str, format: TableFormat) -> Result<FieldType> {
    if text.is_empty() {
        fail!(AE_INVALID_FIELDDEF, "the type is missing");
    }
    let creatable = FieldType::ALL.into_iter().filter(|&kind| kind != FieldType::ObsoleteVarChar);
    let candidates: Vec<_> = creatable
        .map(|kind| (kind.name(), kind))
        .chain(OTHER_TYPE_NAMES)
        .filter(|(name, _)| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text)))
        .collect();
    if let Some(&(_, kind)) = candidates.iter().find(|(name, _)| name.len() == text.len()) {
        return Ok(kind);
    }
    let Some(&(name, kind)) = candidates.first() else {
        let table = if format.is_dbf() { "a DBF" } else { "an ADT" };
        fail!(AE_INVALID_FIELDDEF, "{table} table has no type \"{text}\"");
    };
    match candidates.iter().find(|other| other.1 != kind) {
        Some((other, _)) => fail!(AE_INVALID_FIELDDEF, "\"{text}\" could mean {name} or {other}"),
        None => Ok(kind),
    }
}
