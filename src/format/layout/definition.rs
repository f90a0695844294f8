//! The field list of `AdsCreateTable`: `name,type,length,decimals;` for each field.

use rustc_hash::FxHashSet;

use super::{COUNT_LENGTH, Layout, MONEY_DECIMALS, NUMERIC_LIMIT, RECORD_LIMIT, folded};
use crate::codes::AE_INVALID_FIELDDEF;
use crate::error::Result;
use crate::fail;
use crate::format::adm::COMPRESSED_REFERENCE_LENGTH;
use crate::format::adt::PREFIX_LENGTH;
use crate::value::{CodePage, Field, FieldType};

/// The vendor's bound on the number of fields: each costs its name's length and `FIELD_COST`.
const FIELD_COST_LIMIT: usize = 65_135;
const FIELD_COST: usize = 10;
const VARIABLE_LIMIT: usize = 65_000;
const UNICODE_LIMIT: usize = 32_500;
const DECIMALS_LIMIT: usize = NUMERIC_LIMIT - 2;

/// Besides each type's own name. The letters are those of xBase, which would be ambiguous as abbreviations.
const OTHER_TYPE_NAMES: [(&str, FieldType); 9] = [
    ("C", FieldType::Character),
    ("D", FieldType::Date),
    ("I", FieldType::Integer),
    ("L", FieldType::Logical),
    ("M", FieldType::Memo),
    ("N", FieldType::Numeric),
    ("AutoIncrement", FieldType::AutoInc),
    ("VarCharFox", FieldType::VarChar),
    ("VarBinaryFox", FieldType::VarBinary),
];

impl Layout {
    /// `VarChar` means the same as `VarCharFox`: the obsolete type of that name is never created.
    pub fn parse(definition: &str, code_page: CodePage) -> Result<Self> {
        Ok(Self::parse_with_first_auto_inc(definition, code_page)?.0)
    }

    /// Also gives the first AutoInc value, which is 67 for `id,AutoInc,67` and otherwise 1.
    pub fn parse_with_first_auto_inc(definition: &str, code_page: CodePage) -> Result<(Self, u32)> {
        let mut first_auto_inc = 1;
        let texts = definition.split(';').map(str::trim).filter(|text| !text.is_empty());
        let fields = texts.map(|text| {
            let field = parse_field(text, &mut first_auto_inc);
            let field = field.and_then(|field| code_page.encode(&field.name).map(drop).map(|()| field));
            field.map_err(|error| error.within(format_args!("field definition \"{text}\"")))
        });
        let layout = Self::of(fields.collect::<Result<_>>()?, code_page)?;
        Ok((layout, first_auto_inc))
    }

    /// Gives the fields their offsets.
    pub fn of(fields: Vec<Field>, code_page: CodePage) -> Result<Self> {
        let mut layout = Self { fields: Vec::new(), record_length: PREFIX_LENGTH, code_page };
        let (mut names, mut cost) = (FxHashSet::default(), 0);
        for mut field in fields {
            field.offset = layout.record_length;
            cost += FIELD_COST + code_page.encode(&field.name).map_err(|error| error.within(&field.name))?.len();
            if cost > FIELD_COST_LIMIT {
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
            layout.record_length = layout.record_length.saturating_add(field.size);
            layout.fields.push(field);
        }
        layout.validate().map(|()| layout)
    }
}

fn parse_field(text: &str, first_auto_inc: &mut u32) -> Result<Field> {
    let mut parts = text.split(',').map(str::trim);
    let name = unquoted(parts.next().unwrap_or_default()).to_owned();
    let kind = parse_type(parts.next().unwrap_or_default())?;
    let mut numbers = Vec::new();
    let mut is_compressed = false;
    for part in parts.filter(|part| !part.is_empty()) {
        let can_compress = matches!(kind, FieldType::Memo | FieldType::Binary | FieldType::NMemo);
        match part.parse::<u32>() {
            Ok(number) if numbers.len() < 2 => numbers.push(number as usize),
            _ if can_compress && part.eq_ignore_ascii_case("compressed") => is_compressed = true,
            _ => fail!(AE_INVALID_FIELDDEF, "\"{part}\" is not a length, decimals or an option of {}", kind.name()),
        }
    }
    let length = |least: usize, limit: usize| match numbers.first() {
        Some(&length) if (least..=limit).contains(&length) => Ok(length),
        _ => fail!(AE_INVALID_FIELDDEF, "{} needs a length of {least} to {limit}", kind.name()),
    };
    let size = match (kind, kind.fixed_size()) {
        _ if is_compressed => COMPRESSED_REFERENCE_LENGTH,
        (_, Some(size)) => size,
        (FieldType::Numeric, _) => length(2, NUMERIC_LIMIT)?,
        (FieldType::VarChar | FieldType::VarBinary, _) => length(1, VARIABLE_LIMIT)? + COUNT_LENGTH,
        (FieldType::NChar, _) => length(1, UNICODE_LIMIT)? * 2,
        (FieldType::NVarChar, _) => length(1, UNICODE_LIMIT)? * 2 + COUNT_LENGTH,
        _ => length(1, RECORD_LIMIT - PREFIX_LENGTH)?,
    };
    let decimals_up_to = |given: Option<&usize>, limit: usize| match given.copied().unwrap_or(0) {
        decimals if decimals <= limit => Ok(decimals as u16),
        _ => fail!(AE_INVALID_FIELDDEF, "the field can have at most {limit} decimals"),
    };
    let decimals = match kind {
        FieldType::Numeric => decimals_up_to(numbers.get(1), size - 2)?,
        FieldType::Double | FieldType::CurDouble => decimals_up_to(numbers.last(), DECIMALS_LIMIT)?,
        FieldType::Money => MONEY_DECIMALS,
        _ => 0,
    };
    if let (FieldType::AutoInc, Some(&first)) = (kind, numbers.first()) {
        *first_auto_inc = (first as u32).max(1);
    }
    Ok(Field { name, kind, offset: 0, size, decimals })
}

pub(super) fn unquoted(name: &str) -> &str {
    let between = |open, close| name.strip_prefix(open)?.strip_suffix(close);
    between('[', ']').or_else(|| between('"', '"')).unwrap_or(name)
}

/// A whole name, or as much of its start as tells it from the others.
fn parse_type(text: &str) -> Result<FieldType> {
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
        fail!(AE_INVALID_FIELDDEF, "an ADT table has no type \"{text}\"");
    };
    match candidates.iter().find(|other| other.1 != kind) {
        Some((other, _)) => fail!(AE_INVALID_FIELDDEF, "\"{text}\" could mean {name} or {other}"),
        None => Ok(kind),
    }
}
